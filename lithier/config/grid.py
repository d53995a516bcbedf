"""Expand a config's entries on each axis into single choices, each with a label of its own."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import product
from math import prod
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, create_model

from lithier.config import imported
from lithier.config.cells import TUNED, Choice, DataChoice
from lithier.config.data_keys import (
    LISTED_IF_GIVEN,
    ONE_VALUE_KEYS,
    ORIGIN_KEYS,
    REMOTE_KEYS,
    FileData,
    NamedData,
    check_keys,
    kind_of,
    short_name,
    training_sources,
    with_fold_columns,
)
from lithier.config.declarations import arguments_of, description_of
from lithier.config.imported import Parameters
from lithier.config.migration import RETIRED_KEYS, StoredFileData
from lithier.config.schema import Strict
from lithier.config.yaml_file import ResolvedPath, YamlMapping, as_written, listed, validate
from lithier.datasets.catalogue import CATALOGUE
from lithier.errors import LithierError, suggest
from lithier.registry import on_axis

MAX_CANDIDATES = 1000
_DIGITS_IN_LABEL = 8
_SET_BY_THE_RUNNER = ("categorical", "numeric", "n_jobs")
_NEEDED_METHODS = {  # an imported estimator must have one of them
    "features": ["transform"],
    "weighting": ["transform"],
    "selection": ["transform", "get_support"],
    "classifier": ["predict"],
}
AnyChoice = TypeVar("AnyChoice", Choice, DataChoice)


class _MethodKeys(Strict):
    model_config = ConfigDict(use_attribute_docstrings=False)  # searching for the source would take a second


def names_on(axis: str) -> list[str]:
    """Return the names that a config can give on an axis, besides import paths."""
    if axis == "dataset":
        return [*(name for name, entry in CATALOGUE.items() if entry.kind), "file"]
    return list(on_axis(axis))


@cache
def keys_of(axis: str, name: str) -> type[BaseModel]:
    """Return the keys that go with one of those names."""
    if axis == "dataset":
        return FileData if name == "file" else NamedData
    method = on_axis(axis)[name]
    fields: dict[str, Any] = {
        key: tuple(argument)
        for key, argument in arguments_of(method).items()
        if key not in _SET_BY_THE_RUNNER
    }
    return create_model(name, __base__=_MethodKeys, __doc__=description_of(method), **fields)


def parse_entries(axis: str, written: Any, location: str) -> list[YamlMapping]:
    """Parse the value of an axis into mappings that each have one known name."""
    entries = []
    for entry in listed(written):
        if not isinstance(entry, YamlMapping):
            name = "none" if entry is None else entry
            entry = YamlMapping({"name": name}, location)
        if "name" not in entry and not any(key in entry for key in ORIGIN_KEYS):
            needed = "a `name`"
            if axis == "dataset":
                needed = "a `name`, `path`, `url` or `openml`"
            raise LithierError(f"{entry.location}: {axis} needs {needed}.")
        if axis == "dataset":
            entry = with_fold_columns(entry)
        for name in listed(entry.get("name", "file")):
            named = entry.with_key("name", name, entry.location_of(["name"]))
            _check_name(axis, named)
            entries.append(named)
    if not entries:
        raise LithierError(f"{location}: {axis} is an empty list.")
    return entries


def _check_name(axis: str, entry: YamlMapping) -> None:
    name = entry["name"]
    location = entry.location_of(["name"])
    if isinstance(name, str) and imported.is_import_path(name) and axis != "dataset":
        with _errors_at(location):
            cls = imported.estimator_class(name)
            needed = _NEEDED_METHODS[axis]
            if not any(hasattr(cls, method) for method in needed):
                raise LithierError(f"{name} has no method `{needed[0]}`, which it needs under `{axis}`.")
    elif axis == "dataset" and isinstance(name, str) and name in CATALOGUE and not CATALOGUE[name].kind:
        raise LithierError(
            f"{location}: {name} is not a data set to run. "
            f"`lithier fetch {name}` gets its files; give one as `path`."
        )
    elif not isinstance(name, str) or name not in names_on(axis):
        hint = ""
        if axis == "dataset":
            hint = " For a file of your own, give `path`."
        raise LithierError(
            f"{location}: there is no {axis} {name!r}. {suggest(str(name), names_on(axis))}{hint}"
        )


def accepts_key(axis: str, entry: YamlMapping, key: str) -> bool:
    """Return whether the entry's method or data set has such a key."""
    if key in ("name", "as") or (key == "tune" and axis != "dataset"):
        return True
    if imported.is_import_path(entry["name"]):
        return (axis, key) == ("weighting", imported.RESCALE) or imported.takes(entry["name"], key)
    if entry["name"] == "file":
        return key in StoredFileData.model_fields
    return key in keys_of(axis, entry["name"]).model_fields


def values_of(entry: YamlMapping) -> dict[str, list]:
    """Return the list of values that each key takes in the grid."""
    values = {}
    for key, value in entry.items():
        is_one_value = key in ONE_VALUE_KEYS or imported.is_one_list_of_steps(key, value)
        values[key] = [value] if is_one_value else listed(value)
        if not values[key]:
            raise LithierError(f"{entry.location_of([key])}: {key} is an empty list.")
    return values


def count_combinations(entry: YamlMapping) -> int:
    """Count the combinations of values in an entry."""
    return prod(len(values) for values in values_of(entry).values())


def method_choices(axis: str, systems: Sequence[Sequence[YamlMapping]]) -> list[list[Choice]]:
    """Return the distinct methods in each system's entries on an axis. A label means the same in all."""
    by_system = []
    for entries in systems:
        by_system.append(
            [_method_choice(axis, values) for entry in entries for values in _combinations(entry)]
        )
    differing = differing_by_label([choice for choices in by_system for choice in choices])
    return [with_unique_labels(choices, differing) for choices in by_system]


def data_choices(written: Sequence[YamlMapping]) -> list[DataChoice]:
    """Return each distinct combination of a data set and its sampling options."""
    choices = [_data_choice(values) for entry in written for values in _combinations(entry)]
    validations = [choice.parameters.get("validation") for choice in choices]
    paths = {path for path in validations if isinstance(path, str)}
    choices = [_with_validation_named(choice, paths) for choice in choices]
    differing = differing_by_label(choices)
    named = [_with_unique_family(choice, differing[choice.label]) for choice in choices]
    return with_unique_labels(named, differing)


def _with_validation_named(choice: DataChoice, paths: Collection[str]) -> DataChoice:
    """Shorten that path in the parameters, as labels and manifests must not show the user's folders."""
    path = choice.parameters.get("validation")
    if not isinstance(path, str):
        return choice
    return replace(choice, parameters={**choice.parameters, "validation": short_name(path, paths)})


def data_keys(written: Sequence[YamlMapping]) -> list[tuple[str, NamedData]]:
    """Return the name and the keys of each combination, without a look at any file."""
    return [_checked_data_keys(values) for entry in written for values in _combinations(entry)]


def _combinations(entry: YamlMapping) -> Iterator[YamlMapping]:
    values = values_of(entry)
    for combination in product(*values.values()):
        yield entry.with_items(zip(values, combination, strict=True))


def _checked_data_keys(given: YamlMapping) -> tuple[str, NamedData]:
    name = given["name"]
    values = {key: value for key, value in given.items() if key not in ("name", "as")}
    if name in CATALOGUE:
        values.setdefault("copies", CATALOGUE[name].copies)
    model = StoredFileData if name == "file" else NamedData
    return name, validate(model, given.with_items(values), "dataset")


def _data_choice(given: YamlMapping) -> DataChoice:
    name, keys = _checked_data_keys(given)
    kind = kind_of(keys) if isinstance(keys, FileData) else CATALOGUE[name].kind
    assert kind, "a set without a kind is refused by its name"
    check_keys(keys, kind, given)
    family = _stem(name, keys)
    label = family
    if keys.classes:
        label = f"{family}_{keys.classes}"
    if given.get("as") is not None:
        family = label = str(given["as"])
    unused = {key for key in (*LISTED_IF_GIVEN, *RETIRED_KEYS) if getattr(keys, key, None) is None}
    return DataChoice(
        name=name,
        parameters=keys.model_dump(exclude=unused),
        label=label,
        keys=keys,
        kind=kind,
        family=family,
    )


def _stem(name: str, keys: NamedData) -> str:
    if not isinstance(keys, FileData):
        return name
    return training_sources(keys)[0].path.name.partition(".")[0] or name


def _method_choice(axis: str, given: YamlMapping) -> Choice:
    location = given.location_of(["name"])
    name = given.pop("name")
    shown_as = given.pop("as", None)
    tuning_grid = _pop_tuning_grid(given)
    resolved = []
    for values in tuning_grid:
        merged = YamlMapping(given | values, given.location, given.key_locations | values.key_locations)
        resolved.append(_resolve_parameters(axis, name, merged))

    tuned_keys = list(tuning_grid[0])
    parameters = {**resolved[0], **dict.fromkeys(tuned_keys, TUNED)}
    candidates = []
    if tuned_keys:
        candidates = [{key: candidate[key] for key in tuned_keys} for candidate in resolved]

    if shown_as is None:
        label = _default_label(name, parameters)
        family = name.rpartition(".")[2]
    else:
        label = family = str(shown_as)
    return Choice(
        name=name,
        parameters=parameters,
        label=label,
        candidates=tuple(candidates),
        location=location,
        family=family,
    )


def _pop_tuning_grid(given: YamlMapping) -> list[YamlMapping]:
    """Remove `tune` from an entry, and return each combination of its values, or one empty combination."""
    location = given.location_of(["tune"])
    tune = given.pop("tune", YamlMapping())
    if not isinstance(tune, YamlMapping):
        raise LithierError(f"{location}: `tune` takes parameters and their values, as in `{{C: [0.1, 1]}}`.")
    if count_combinations(tune) > MAX_CANDIDATES:
        raise LithierError(
            f"{location}: `tune` has {count_combinations(tune):,} candidates; "
            f"the limit is {MAX_CANDIDATES:,}."
        )
    return list(_combinations(tune))


def _resolve_parameters(axis: str, name: str, given: YamlMapping) -> Parameters:
    """Validate the parameters, and add the defaults of a registered method."""
    if not imported.is_import_path(name):
        paths = {key: value for key, value in given.items() if isinstance(value, ResolvedPath)}
        return validate(keys_of(axis, name), given, axis).model_dump() | paths
    norm = given.get(imported.RESCALE)
    if axis == "weighting" and norm not in ("l2", "l1", "none", None):
        raise LithierError(
            f"{given.location_of([imported.RESCALE])}: rescale is l2, l1 or none, not {norm!r}."
        )
    with _errors_at(given.location):
        Choice(name, given, name).build(axis)
    return dict(given)


def _default_label(name: str, parameters: Parameters) -> str:
    if name == "printed":
        return parameters["method"]
    if imported.is_import_path(name):
        return name.rpartition(".")[2]
    if parameters.get("delta"):
        return f"{name}_{parameters['delta']}"
    return name


def differing_by_label(choices: Sequence[Choice | DataChoice]) -> dict[str, list[str]]:
    """Return, for each label, the keys in which the choices that have it differ."""
    by_label: dict[str, list[Parameters]] = {}
    for choice in choices:
        by_label.setdefault(choice.label, []).append(_settings(choice))
    return {label: _differing_keys(settings) for label, settings in by_label.items()}


def with_unique_labels(choices: Sequence[AnyChoice], differing: Mapping[str, list[str]]) -> list[AnyChoice]:
    """Drop duplicate choices, and extend equal labels with the parameters in which the choices differ."""
    distinct = {}
    for choice in choices:
        identity = json.dumps([choice.label, _settings(choice)], sort_keys=True, default=str)
        distinct[identity] = choice
    labelled = []
    for choice in distinct.values():
        label = _extended(choice.label, choice, differing[choice.label])
        labelled.append(replace(choice, label=label))
    return labelled


def _with_unique_family(choice: DataChoice, differing: Sequence[str]) -> DataChoice:
    """Tell apart the `dataset.name` of different files that have one name, unless `as` gave it."""
    if choice.family != _stem(choice.name, choice.keys):
        return choice
    origins = [key for key in differing if key in ("path", *REMOTE_KEYS)]
    return replace(choice, family=_extended(choice.family, choice, origins))


def _extended(text: str, choice: Choice | DataChoice, keys: Sequence[str]) -> str:
    """Append the choice's values of these keys to a label, as in `svm_C=10`."""
    values = as_written(_settings(choice))
    details = [f"{key}={values[key]}" for key in keys if key in values]
    return "_".join([text, *details])


def _settings(choice: Choice | DataChoice) -> Parameters:
    """Return what tells a choice from others. An address is long, so its checksum's start stands for it."""
    settings = {"name": choice.name, **choice.parameters}
    if isinstance(choice, DataChoice) and isinstance(choice.keys, FileData):
        if choice.keys.sha256:
            del settings["url"]
            settings["sha256"] = choice.keys.sha256[:_DIGITS_IN_LABEL]
        if choice.keys.remote_test:
            settings["test"] = choice.keys.remote_test.sha256[:_DIGITS_IN_LABEL]
        if choice.keys.remote_validation:
            settings["validation"] = choice.keys.remote_validation.sha256[:_DIGITS_IN_LABEL]
    return settings


def _differing_keys(settings: Sequence[Parameters]) -> list[str]:
    keys = dict.fromkeys(key for values in settings for key in values)
    differing = []
    for key in keys:
        distinct = {repr(values.get(key, ...)) for values in settings}  # `...` stands for an absent key
        if len(distinct) > 1:
            differing.append(key)
    return differing


@contextmanager
def _errors_at(location: str) -> Iterator[None]:
    try:
        yield
    except LithierError as error:
        raise LithierError(f"{location}: {error}") from error
