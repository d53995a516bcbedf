"""Find a config, read it, apply `--set` and its variants, and expand it into cells."""

import json
import shlex
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from lithier.config.cells import AXES, BASE, METHOD_AXES, Cell, Choice, DataChoice, fits
from lithier.config.checks import check_names, check_one_label
from lithier.config.data_keys import ORIGIN_KEYS, REMOTE_KEYS, FileData, NamedData, needs_of, stated_kind
from lithier.config.grid import (
    Methods,
    accepts_key,
    count_combinations,
    data_choices,
    data_keys,
    method_choices,
    parse_entries,
    values_of,
)
from lithier.config.migration import upgrade_cell, upgrade_config
from lithier.config.published import PublishedTable, load_published
from lithier.config.schema import ClaimSpec, Config
from lithier.config.yaml_file import ResolvedPath, YamlMapping, parse, validate
from lithier.datasets.dataset import MissingData
from lithier.datasets.download import Downloader
from lithier.datasets.needs import explain, obtain
from lithier.errors import LithierError, suggest, warn
from lithier.files import shipped
from lithier.formats.source import read_text

MAX_CELLS = 100_000
OVERRIDE = "--set "
_DATA_PATH_KEYS = ("path", "test", "validation")
_METHOD_PATH_KEYS = ("taxonomy", "embeddings", "model")  # treated as paths only if the path exists


@dataclass(frozen=True)
class Plan:
    """A checked config, and the cells that it asks for."""

    name: str
    config: Config
    cells: list[Cell]
    overrides: Sequence[str]  # as `--set` gave them
    path: Path | None  # of the config's file
    given: str  # the file or name as the user gave it
    published: Mapping[str, PublishedTable]  # by the names that tables and claims give them

    @property
    def command(self) -> str:
        """The command line that runs this plan."""
        return shlex.join(
            ["lithier", "run", self.given, *(part for change in self.overrides for part in ("--set", change))]
        )

    def choices(self, axis: str, variant: str = BASE) -> list[Choice | DataChoice]:
        """Return the distinct choices on an axis."""
        chosen = (getattr(cell, axis) for cell in self.cells if cell.variant == variant)
        return list({choice.label: choice for choice in chosen}.values())


def make_plan(config: str | PathLike | Mapping[str, Any], overrides: Sequence[str] = ()) -> Plan:
    """Read and expand a config, given as a file, the name of a shipped config, or a mapping."""
    path, written = _read(config)
    current = upgrade_config(apply_overrides(written, overrides))
    _fetch_unknown_kinds(_data_in(current, path))
    checked, cells = _expand(current, path)
    check_one_label(checked, cells)
    # References to a method or data set that --set has replaced are skipped, and are not errors.
    replaced = _cells_as_written(written, path) if overrides else []
    check_names(checked, current, *([cell.dimensions() for cell in group] for group in (cells, replaced)))
    published = load_published(checked, current, path.parent, cells, replaced)
    if isinstance(config, Mapping):
        return Plan(path.stem, checked, cells, overrides, None, path.stem, published)
    return Plan(path.stem, checked, cells, overrides, path, fspath(config), published)


def data_of(config: str | PathLike | Mapping[str, Any]) -> list[tuple[str, NamedData]]:
    """Return the name and the keys of each data set in a config, whether or not its files are there."""
    path, written = _read(config)
    return _data_in(upgrade_config(written), path)


def _read(config: str | PathLike | Mapping[str, Any]) -> tuple[Path, YamlMapping]:
    if isinstance(config, Mapping):
        text = json.dumps(config, default=_to_plain_value, ensure_ascii=False)
        return Path("config"), parse(text, "config", by_line=False)
    path = find_config(fspath(config))
    return path, read_config(path)


def _data_in(written: YamlMapping, path: Path) -> list[tuple[str, NamedData]]:
    _, variants = _checked_variants(written, path)
    return data_keys([entry for variant in variants.values() for entry in axis_entries(variant, "dataset")])


def _fetch_unknown_kinds(data: Sequence[tuple[str, NamedData]]) -> None:
    """Download the files that the grid depends on: for their folds, or a kind of data that no key states."""
    unknown = [
        keys.remote
        for _, keys in data
        if isinstance(keys, FileData) and keys.remote and (keys.fold or not stated_kind(keys))
    ]
    required = [need for name, keys in data if not keys.optional for need in needs_of(name, keys)]
    downloader = Downloader()
    if obtain(unknown, downloader).keys().isdisjoint(required):
        return
    if failures := obtain(required, downloader):  # so that one message covers all that the config lacks
        raise MissingData(explain(failures))


def _cells_as_written(written: YamlMapping, path: Path) -> list[Cell]:
    """Return the config's cells without `--set`, or no cells if it is valid only with the overrides."""
    with suppress(LithierError), warnings.catch_warnings(action="ignore"):
        return _expand(upgrade_config(written), path)[1]
    return []


def _checked_variants(written: YamlMapping, path: Path) -> tuple[Config, dict[str, YamlMapping]]:
    config = validate(Config, written)
    variants = _apply_variants(written, config)
    if (n_cells := config.max_repeats * sum(map(_count_cells, variants.values()))) > MAX_CELLS:
        raise LithierError(
            f"{path} expands to {n_cells:,} cells, and the limit is {MAX_CELLS:,}. Shorten a list."
        )
    return config, variants


def _expand(written: YamlMapping, path: Path) -> tuple[Config, list[Cell]]:
    config, variants = _checked_variants(written, path)
    cells = [
        cell
        for variant, changes in variants.items()
        for cell in _make_cells(changes, variant, config, path)
        if _is_wanted(cell, config)
    ]
    if not cells:
        raise LithierError(f"{written.location_of(['only'])}: no cell fits `only`.")
    return config, cells


def _apply_variants(written: YamlMapping, config: Config) -> dict[str, YamlMapping]:
    variants = {BASE: written}
    for name in config.variants:
        variants[name] = written
        for key, value in written["variants"][name].items():
            location = written.location_of(["variants", name, key])
            if name == BASE or key.partition(".")[0] not in AXES:
                raise LithierError(
                    f"{location}: a variant changes {', '.join(AXES)}, and is not named {BASE!r}."
                )
            variants[name] = with_key_set(variants[name], key, value, location)
    return variants


def _count_cells(written: YamlMapping) -> int:
    """Count the cells in one repeat, without building them."""

    def n_splits(entry: YamlMapping) -> int:
        folds = values_of(entry).get("folds", [1])
        n_folds = sum(int(n) if str(n).split(".")[0].isdecimal() else 1 for n in folds)
        return count_combinations(entry) // len(folds) * n_folds

    n_methods = prod(sum(map(count_combinations, axis_entries(written, axis))) for axis in METHOD_AXES)
    return sum(map(n_splits, axis_entries(written, "dataset"))) * n_methods


def _make_cells(written: YamlMapping, variant: str, config: Config, path: Path) -> Iterator[Cell]:
    def entries(axis: str) -> list[YamlMapping]:
        return [resolve_paths(entry, path.parent, axis) for entry in axis_entries(written, axis)]

    features, weightings, selections, classifiers = (
        method_choices(axis, entries(axis)) for axis in METHOD_AXES
    )
    methods = Methods(features, weightings, selections, classifiers, "weighting" in written)
    for dataset in data_choices(entries("dataset")):
        try:
            combinations = methods.on(dataset)
        except LithierError as error:
            raise LithierError(f"{path}: {error}") from error
        if config.max_repeats * dataset.n_folds * len(combinations) > MAX_CELLS:  # only the file showed it
            raise LithierError(
                f"{path}: the {dataset.n_folds:,} folds of {dataset.label} take it past the limit of "
                f"{MAX_CELLS:,} cells. Shorten a list."
            )
        splits = product(range(config.max_repeats), range(dataset.n_folds))
        for (repeat, fold), chosen in product(splits, combinations):
            cell = upgrade_cell(
                Cell(dataset, *chosen, variant, repeat, fold, config.seed, None, config.tuning)
            )
            is_timed = config.timing and fits(cell.dimensions(), config.timing.where)
            yield cell._replace(timing=config.timing) if is_timed else cell


def _is_wanted(cell: Cell, config: Config) -> bool:
    if config.only and not any(fits(cell.dimensions(), wanted) for wanted in config.only):
        return False
    return cell.repeat < config.repeats or any(_may_compare(claim, cell) for claim in config.claims.values())


def _may_compare(claim: ClaimSpec, cell: Cell) -> bool:
    """Return whether a claim may compare the cell. `n_classes` is not known yet, so it excludes no cell."""
    known = cell.dimensions()
    sides = [claim.subject, *map(claim.rival, claim.changes())]
    return any(
        fits(known, {key: values for key, values in (claim.where | side).items() if key != "n_classes"})
        for side in sides
    )


def _to_plain_value(value: Any) -> Any:
    """Convert a path or a NumPy value in a config that was given as a mapping."""
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise LithierError(f"A config can contain names, numbers, lists and mappings, not {value!r}.")


def shipped_configs() -> dict[str, Path]:
    """Return the configs that come with lithier, by name."""
    return {path.stem: path for path in sorted(shipped("configs").glob("*.yaml"))}


def find_config(name: str) -> Path:
    """Return the file of that name, or else the shipped config."""
    if Path(name).is_file():
        return Path(name)
    configs = shipped_configs()
    bare = name.removeprefix("configs/").removesuffix(".yaml")
    if bare not in configs:
        raise LithierError(f"{name} is neither a file nor a shipped config. {suggest(bare, configs)}")
    return configs[bare]


def read_config(path: Path) -> YamlMapping:
    """Read a config file as a mapping."""
    written = parse(read_text(path), str(path))
    if not isinstance(written, YamlMapping):
        raise LithierError(
            f"{path} must contain keys, such as `dataset: newsgroups`. `lithier init` writes a config."
        )
    return written


def apply_overrides(written: YamlMapping, overrides: Sequence[str]) -> YamlMapping:
    """Return a copy with each `KEY=VALUE` of `--set` applied. A new `repeats` applies to claims too."""
    keys = {override.partition("=")[0].strip() for override in overrides}
    if "repeats" in keys and "claim_repeats" not in keys:
        written = written.with_key("claim_repeats", None, OVERRIDE)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise LithierError(f"{OVERRIDE}{override}: expected KEY=VALUE, as in classifier.delta=0.6.")
        location = OVERRIDE + override
        written = with_key_set(written, key.strip(), parse(text, location, by_line=False), location)
    return written


def with_key_set(written: YamlMapping, key: str, value: Any, location: str) -> YamlMapping:
    """Return a copy with one dotted key set. Under an axis, it is set in each entry that accepts it."""
    head, _, rest = key.partition(".")
    if not rest:
        return written.with_key(head, value, location)
    if head not in AXES:
        inner = written.get(head)
        return written.with_key(
            head,
            with_key_set(inner if isinstance(inner, YamlMapping) else YamlMapping(), rest, value, location),
            location,
        )
    entries = axis_entries(written, head)
    if head == "dataset" and rest in ORIGIN_KEYS:
        entries = [_without_old_origin(entry, rest).with_key("name", "file", location) for entry in entries]
    # If no entry accepts the key, set it in all of them, so that validation suggests the nearest key.
    accepts = [accepts_key(head, entry, rest) for entry in entries]
    entries = [
        _without_old_split(entry, rest).with_key(rest, value, location)
        if accepted or not any(accepts)
        else entry
        for entry, accepted in zip(entries, accepts, strict=True)
    ]
    return written.with_key(head, entries, written.location_of([head]))


def _without_old_origin(entry: YamlMapping, key: str) -> YamlMapping:
    """Remove what says where the entry's data is, as `key` takes its place."""
    old = {"path", *REMOTE_KEYS}
    if key == "url":
        old.remove("sha256")  # it may have been set first, or the same file may have moved
    kept = {name: value for name, value in entry.items() if name not in old}
    return YamlMapping(kept, entry.location, entry.key_locations)


def _without_old_split(entry: YamlMapping, key: str) -> YamlMapping:
    """Remove the entry's split options if `key` sets a new one."""
    ways = ("train_share", "folds", "fold", "test")
    if key in ways and entry.get("fold") and "text" not in entry:
        warn(f"`{key}` replaces `fold: {entry['fold']}`, so that column may now be a feature, or the class.")
    kept = {name: value for name, value in entry.items() if key not in ways or name not in ways}
    return YamlMapping(kept, entry.location, entry.key_locations)


def axis_entries(written: YamlMapping, axis: str) -> list[YamlMapping]:
    """Return the entries under an axis, or its default."""
    default = [] if axis == "dataset" else Config.model_fields[axis].default
    return parse_entries(axis, written.get(axis, default), written.location_of([axis]))


def resolve_paths(entry: YamlMapping, folder: Path, axis: str) -> YamlMapping:
    """Resolve an entry's paths against `folder`, or against the working directory if `--set` gave them."""
    keys = _DATA_PATH_KEYS if axis == "dataset" else _METHOD_PATH_KEYS

    def resolve(key: str, value: Any, base: Path) -> Any:
        if isinstance(value, list):
            return [resolve(key, item, base) for item in value]
        if isinstance(value, YamlMapping):
            return resolve_mapping(value, base)
        if not isinstance(value, str) or _unprefixed(key) not in keys:
            return value
        path = base / Path(value).expanduser()
        if axis == "dataset":
            return str(path)
        return ResolvedPath.of(str(path), value) if path.exists() else value

    def resolve_mapping(mapping: YamlMapping, base: Path) -> YamlMapping:
        values = {
            key: resolve(str(key), value, Path() if mapping.location_of([key]).startswith(OVERRIDE) else base)
            for key, value in mapping.items()
        }
        return YamlMapping(values, mapping.location, mapping.key_locations)

    return resolve_mapping(entry, folder)


def taxonomies_in(key: str, value: Any) -> Iterator[Path]:
    """Yield the taxonomy files that a parameter names, at any depth."""
    if isinstance(value, list):
        for item in value:
            yield from taxonomies_in(key, item)
    elif isinstance(value, dict):
        for inner_key, item in value.items():
            yield from taxonomies_in(str(inner_key), item)
    elif isinstance(value, str) and _unprefixed(key) == "taxonomy" and Path(value).is_file():
        yield Path(value)


def _unprefixed(key: str) -> str:
    """Return a parameter's name without the prefixes of enclosing estimators, as in `estimator__taxonomy`."""
    return key.rpartition("__")[2]
