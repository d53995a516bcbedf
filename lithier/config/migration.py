"""Upgrade a config that was written for an earlier release. No other code knows the old key names."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, TypeAdapter
from pydantic.json_schema import SkipJsonSchema

from lithier.config.cells import BAG_OF_WORDS, Cell
from lithier.config.data_keys import FileData
from lithier.config.schema import KEYS_OF_DIMENSIONS
from lithier.config.yaml_file import YamlMapping, listed
from lithier.datasets.catalogue import shipped_tables
from lithier.errors import LithierError, warn

_METRICS = {"classes": "n_classes"}
_KEYS_OF_METRICS = ("metrics", "metric", "y")
RETIRED_KEYS = ("ngrams",)


class StoredFileData(FileData):
    """The keys of a user's data, with those that only stored configs have."""

    ngrams: SkipJsonSchema[Annotated[int, Field(ge=1, le=5)] | None] = None  # see `upgrade_cell`


def upgrade_config(written: YamlMapping) -> YamlMapping:
    """Return the config with the current names of dimensions and metrics, and relative margins in percent."""
    _check_ngrams(written)
    dimensions = {"method": "selection"}
    features = listed(written.get("features", BAG_OF_WORDS))
    names = [entry.get("name") if isinstance(entry, dict) else entry for entry in features]
    if all(name == BAG_OF_WORDS for name in names):
        dimensions["dataset.ngrams"] = "features.ngrams"  # other features have only the data set's key
    upgraded = {key: _upgrade_section(key, value, dimensions) for key, value in written.items()}
    return written.with_items(upgraded)


def upgrade_cell(cell: Cell) -> Cell:
    """Move `dataset.ngrams` to `bag_of_words`. Doing so cell by cell leaves every label unchanged."""
    ngrams = cell.dataset.parameters.get("ngrams")
    if not ngrams or cell.features.name != BAG_OF_WORDS:
        return cell
    parameters = {**cell.features.parameters, "ngrams": ngrams}
    return cell._replace(features=replace(cell.features, parameters=parameters))


def _check_ngrams(written: YamlMapping) -> None:
    """Refuse a `dataset.ngrams` that would overrule a written `features.ngrams`, in the grid or a variant."""
    all_changes = [YamlMapping()]  # the grid itself has none
    variants = written.get("variants")
    if isinstance(variants, dict):
        all_changes += variants.values()
    for changes in all_changes:
        if not isinstance(changes, YamlMapping):  # the schema will reject it
            continue
        new = _ngrams_of_features(written, changes)
        for entry in _entries(written, changes, "dataset"):
            if any(old and old != value for old in listed(entry.get("ngrams")) for value in new):
                raise LithierError(
                    f"{entry.location_of(['ngrams'])}: `ngrams` is given under both `dataset` and "
                    "`features`. Delete the one under `dataset`."
                )


def _ngrams_of_features(written: YamlMapping, changes: YamlMapping) -> list:
    """Return each value of `ngrams` that is written for `bag_of_words`, or under its `tune`."""
    values = []
    for entry in _entries(written, changes, "features"):
        if BAG_OF_WORDS not in listed(entry.get("name")):
            continue
        for keys in entry, entry.get("tune"):
            if isinstance(keys, dict) and "ngrams" in keys:
                values += listed(keys["ngrams"])
    return values


def _entries(written: YamlMapping, changes: YamlMapping, axis: str) -> Iterator[YamlMapping]:
    """Yield the entries of `dataset` or `features`, with a variant's changes. They are not validated yet."""
    for given in listed(changes.get(axis, written.get(axis, BAG_OF_WORDS))):
        entry = given if isinstance(given, YamlMapping) else YamlMapping({"name": given})
        for key, value in changes.items():
            if key.startswith(f"{axis}."):
                entry = entry.with_key(key.removeprefix(f"{axis}."), value, changes.location_of([key]))
        yield entry


def _upgrade_section(key: str, value: Any, dimensions: dict[str, str]) -> Any:
    if key == "only":
        return _rename(value, dimensions)
    if key in ("classifier", "variants"):
        return _without_precomputed(value)
    if not isinstance(value, YamlMapping):
        return value
    if key == "tables":
        value = value.with_items({name: _name_printed_table(name, spec) for name, spec in value.items()})
    if key in ("tables", "figures", "claims"):
        return value.with_items({name: _upgrade_spec(spec, dimensions) for name, spec in value.items()})
    if key == "report" and isinstance(value.get("names"), YamlMapping):
        names = value["names"]
        renamed = _rename(names, dimensions | _METRICS)
        return value.with_key("names", renamed | names, value.location_of(["names"]))
    if key == "timing":
        return _upgrade_spec(value, dimensions)
    return value


def _name_printed_table(name: str, spec: Any) -> Any:
    """Add `published` to a table that has the name of a shipped one, which used to imply it."""
    if isinstance(spec, YamlMapping) and "published" not in spec and name in shipped_tables():
        return spec.with_key("published", name, spec.location)
    return spec


def _without_precomputed(value: Any) -> Any:
    """Drop the key `precomputed` of `libsvm`, which only chose how to fit the same model."""
    if isinstance(value, list):
        return [_without_precomputed(item) for item in value]
    if not isinstance(value, YamlMapping):
        return value
    dropped = ["classifier.precomputed"]
    if "libsvm" in listed(value.get("name")):
        dropped.append("precomputed")
    kept = {key: _without_precomputed(item) for key, item in value.items() if key not in dropped}
    return value.with_items(kept)


def _upgrade_spec(spec: Any, dimensions: dict[str, str]) -> Any:
    if not isinstance(spec, YamlMapping):
        return spec
    upgraded = spec.with_items(spec)
    for keys, names in (KEYS_OF_DIMENSIONS, dimensions), (_KEYS_OF_METRICS, _METRICS):
        upgraded.update({key: _rename(spec[key], names) for key in keys if key in spec})
    # In format 2, a relative margin without % is a fraction if below 1, and otherwise a percentage.
    with suppress(KeyError, TypeError, ValueError):  # no margin, or one that the schema will reject
        is_relative = TypeAdapter(bool).validate_python(spec["relative"])
        if is_relative and float(spec["margin"]) > 0:
            margin = float(spec["margin"])
            amount = 100 * margin if margin < 1 else margin
            percent = f"{amount:g}%"
            upgraded["margin"] = percent
            warn(f"The relative margin {margin:g} is read as {percent}. Write {percent} there.")
    return upgraded


def _rename(value: Any, names: Mapping[str, str]) -> Any:
    """Rename a name, each name in a list, or the keys of a filter."""
    if isinstance(value, list):
        return [_rename(item, names) for item in value]
    if isinstance(value, YamlMapping):
        return value.with_items({names.get(key, key): item for key, item in value.items()})
    if isinstance(value, str):
        return names.get(value, value)
    return value
