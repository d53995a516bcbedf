"""Apply `--set` and its variants to a config, and expand it into cells."""

from __future__ import annotations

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
from typing import TYPE_CHECKING, Any

from lithier.config.cells import BASE, METHOD_AXES, Cell, Choice, DataChoice, fits
from lithier.config.changes import OVERRIDE, apply_overrides, apply_systems, apply_variants, axis_entries
from lithier.config.checks import check_comparisons, check_names, check_one_label
from lithier.config.combinations import Methods
from lithier.config.data_keys import FileData, NamedData, needs_of, stated_kind
from lithier.config.finding import find_config, read_config
from lithier.config.grid import count_combinations, data_choices, data_keys, method_choices, values_of
from lithier.config.metrics import check_answers, scorers_of, with_directions
from lithier.config.migration import upgrade_cell, upgrade_config
from lithier.config.published import PublishedTable
from lithier.config.published_checks import load_published
from lithier.config.schema import Config
from lithier.config.sides import METHOD, method_of, planned_cases, planned_frame
from lithier.config.yaml_file import ResolvedPath, YamlMapping, parse, validate
from lithier.datasets.data_files import MissingData
from lithier.datasets.download import Downloader
from lithier.datasets.needs import explain, obtain
from lithier.errors import LithierError, quoted_list

if TYPE_CHECKING:
    from lithier.statistics.scorers import Scorer

MAX_CELLS = 100_000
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
    scorers: Mapping[str, Scorer]  # the metrics that are not lithier's own, by name

    @property
    def command(self) -> str:
        """The command line that runs this plan."""
        words = ["lithier", "run", self.given]
        for change in self.overrides:
            words += ["--set", change]
        return shlex.join(words)

    def choices(self, axis: str, variant: str = BASE) -> list[Choice | DataChoice]:
        """Return the distinct choices on an axis."""
        chosen = (getattr(cell, axis) for cell in self.cells if cell.variant == variant)
        return list({choice.label: choice for choice in chosen}.values())


def make_plan(config: str | PathLike | Mapping[str, Any], overrides: Sequence[str] = ()) -> Plan:
    """Read and expand a config, given as a file, the name of a shipped config, or a mapping."""
    path, as_written = _read(config)
    document = upgrade_config(apply_overrides(as_written, overrides))  # the YAML, with its lines for errors
    _fetch_unknown_kinds(_data_in(document, path))
    validated, cells = _expand(document, path)
    scorers = scorers_of(validated, document)
    validated = with_directions(validated, scorers)
    cells = _with_scorers(cells, validated, scorers)

    check_one_label(validated, cells)
    # References to a method or data set that --set has replaced are skipped, and are not errors.
    cells_as_written = []
    if overrides:
        cells_as_written = _cells_as_written(as_written, path)
    dimensions = [cell.dimensions() for cell in cells]
    dimensions_as_written = [cell.dimensions() for cell in cells_as_written]
    check_names(validated, document, dimensions, dimensions_as_written)
    check_comparisons(validated, document, [*cells, *cells_as_written])
    check_answers(validated, document, scorers, cells)
    published = load_published(validated, document, path.parent, cells, cells_as_written, scorers)

    file = None
    given = path.stem
    if not isinstance(config, Mapping):
        file = path
        given = fspath(config)
    return Plan(
        name=path.stem,
        config=validated,
        cells=cells,
        overrides=overrides,
        path=file,
        given=given,
        published=published,
        scorers=scorers,
    )


def results_folders(plans: Sequence[Plan], out: Path | None) -> dict[str, Path]:
    """Return each plan's folder by its name: `out` itself for a single plan, or else a folder inside it."""
    names = [plan.name for plan in plans]
    if len(set(names)) < len(names):
        raise LithierError(f"Two configs would write to one folder: {quoted_list(names)}. Rename one.")
    if out and len(plans) == 1:
        return {names[0]: out}
    parent = out or Path("results")
    return {name: parent / name for name in names}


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
    entries = [entry for variant in variants.values() for entry in axis_entries(variant, "dataset")]
    return data_keys(entries)


def _fetch_unknown_kinds(data: Sequence[tuple[str, NamedData]]) -> None:
    """Download the files that the grid depends on: for their folds, or a kind of data that no key states."""
    unknown = [
        keys.remote
        for _, keys in data
        if isinstance(keys, FileData) and keys.remote and (keys.fold or not stated_kind(keys))
    ]
    required = [need for name, keys in data if not keys.optional for need in needs_of(name, keys)]
    downloader = Downloader()
    failures = obtain(unknown, downloader)
    if failures.keys().isdisjoint(required):
        return
    failures = obtain(required, downloader)  # so that one message covers all that the config lacks
    if failures:
        raise MissingData(explain(failures))


def _cells_as_written(written: YamlMapping, path: Path) -> list[Cell]:
    """Return the config's cells without `--set`, or no cells if it is valid only with the overrides."""
    with suppress(LithierError), warnings.catch_warnings(action="ignore"):
        _, cells = _expand(upgrade_config(written), path)
        return cells
    return []


def _checked_variants(written: YamlMapping, path: Path) -> tuple[Config, dict[str, YamlMapping]]:
    config = validate(Config, written)
    variants = apply_variants(written)
    n_cells = config.max_repeats * sum(_count_cells(variant) for variant in variants.values())
    if n_cells > MAX_CELLS:
        raise LithierError(
            f"{path} expands to {n_cells:,} cells, and the limit is {MAX_CELLS:,}. Shorten a list."
        )
    return config, variants


def _expand(written: YamlMapping, path: Path) -> tuple[Config, list[Cell]]:
    config, variants = _checked_variants(written, path)
    cells = []
    for variant, changed in variants.items():
        for cell in _make_cells(changed, variant, config, path):
            if not config.only or any(fits(cell.dimensions(), wanted) for wanted in config.only):
                cells.append(cell)
    if not cells:
        raise LithierError(f"{written.location_of(['only'])}: no cell fits `only`.")
    return config, _without_unclaimed_repeats(cells, config)


def _count_cells(written: YamlMapping) -> int:
    """Count the cells in one repeat, without building them."""
    n_methods = 0
    for grid in apply_systems(written).values():
        n_methods += prod(_count_choices(grid, axis) for axis in METHOD_AXES)
    n_splits = sum(_count_splits(entry) for entry in axis_entries(written, "dataset"))
    return n_splits * n_methods


def _count_choices(written: YamlMapping, axis: str) -> int:
    return sum(count_combinations(entry) for entry in axis_entries(written, axis))


def _count_splits(entry: YamlMapping) -> int:
    """Count the splits of all the data sets of one entry, which is not validated yet."""
    folds = values_of(entry).get("folds", [1])
    n_folds = 0
    for value in folds:
        is_number = str(value).split(".")[0].isdecimal()
        n_folds += int(value) if is_number else 1
    return count_combinations(entry) // len(folds) * n_folds


def _make_cells(written: YamlMapping, variant: str, config: Config, path: Path) -> Iterator[Cell]:
    systems = _methods_by_system(written, path.parent)
    for dataset in data_choices(_resolved_entries(written, "dataset", path.parent)):
        try:
            combinations = [
                (system, chosen) for system, methods in systems.items() for chosen in methods.on(dataset)
            ]
        except LithierError as error:
            raise LithierError(f"{path}: {error}") from error
        if config.max_repeats * dataset.n_folds * len(combinations) > MAX_CELLS:  # only the file showed it
            raise LithierError(
                f"{path}: the {dataset.n_folds:,} folds of {dataset.label} take it past the limit of "
                f"{MAX_CELLS:,} cells. Shorten a list."
            )
        splits = product(range(config.max_repeats), range(dataset.n_folds))
        for (repeat, fold), (system, chosen) in product(splits, combinations):
            cell = Cell(
                dataset=dataset,
                features=chosen.features,
                weighting=chosen.weighting,
                selection=chosen.selection,
                classifier=chosen.classifier,
                variant=variant,
                repeat=repeat,
                fold=fold,
                seed=config.seed,
                timing=None,
                tuning=config.tuning,
                system=system,
            )
            cell = upgrade_cell(cell)
            if config.timing and fits(cell.dimensions(), config.timing.where):
                cell = cell._replace(timing=config.timing)
            yield cell


def _methods_by_system(written: YamlMapping, folder: Path) -> dict[str | None, Methods]:
    grids = apply_systems(written)
    choices = {}  # by axis, and then by system
    for axis in METHOD_AXES:
        entries = [_resolved_entries(grid, axis, folder) for grid in grids.values()]
        choices[axis] = dict(zip(grids, method_choices(axis, entries), strict=True))
    return {
        system: Methods(
            features=choices["features"][system],
            weightings=choices["weighting"][system],
            selections=choices["selection"][system],
            classifiers=choices["classifier"][system],
            names_a_weighting="weighting" in grid,
        )
        for system, grid in grids.items()
    }


def _resolved_entries(written: YamlMapping, axis: str, folder: Path) -> list[YamlMapping]:
    return [resolve_paths(entry, folder, axis) for entry in axis_entries(written, axis)]


def _without_unclaimed_repeats(cells: Sequence[Cell], config: Config) -> list[Cell]:
    """Keep the further repeats of `claim_repeats` only for the methods that a claim may compare."""
    if config.max_repeats == config.repeats:
        return list(cells)
    planned = planned_frame(cells)
    compared = set()
    for claim in config.claims.values():
        whole_claim = claim.model_copy(update={"each": []})
        for variant in planned["variant"].unique():
            for case in planned_cases(whole_claim, planned, variant):
                for side in case.subject, case.rival:
                    compared.update(side[METHOD].itertuples(index=False, name=None))
    return [cell for cell in cells if cell.repeat < config.repeats or method_of(cell) in compared]


def _with_scorers(cells: Sequence[Cell], config: Config, scorers: Mapping[str, Scorer]) -> list[Cell]:
    if not scorers:
        return list(cells)
    keeps = tuple(sorted({scorer.needs for scorer in scorers.values()} - {"labels"}))
    tuning_scorer = scorers.get(config.tuning.metric)
    return [cell._replace(keeps=keeps, tuning_scorer=tuning_scorer) for cell in cells]


def _to_plain_value(value: Any) -> Any:
    """Convert a path or a NumPy value in a config that was given as a mapping."""
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise LithierError(f"A config can contain names, numbers, lists and mappings, not {value!r}.")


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
        if path.exists():
            return ResolvedPath.of(str(path), value)
        return value

    def resolve_mapping(mapping: YamlMapping, base: Path) -> YamlMapping:
        values = {}
        for key, value in mapping.items():
            if mapping.location_of([key]).startswith(OVERRIDE):
                values[key] = resolve(str(key), value, Path())
            else:
                values[key] = resolve(str(key), value, base)
        return mapping.with_items(values)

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
