"""Expand a config into its cells."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from lithier.config import axes, loading
from lithier.config.axes import AXES, METHOD_AXES
from lithier.config.cell import BASE, Cell, Dimensions, fits
from lithier.config.choice import Choice, DataChoice
from lithier.config.combinations import Methods
from lithier.config.cross_checks import check_names
from lithier.config.paths import with_paths_located
from lithier.config.schema import Config
from lithier.config.validation import validate
from lithier.config.views import ClaimSpec
from lithier.config.yaml_file import Placed, parse
from lithier.errors import LithierError

MAX_CELLS = 100_000


@dataclass(frozen=True)
class Plan:
    """A checked config, and the cells that it asks for."""

    name: str
    config: Config
    cells: list[Cell]
    overrides: Sequence[str]  # as `--set` gave them
    path: Path | None  # of the config's file

    def choices(self, axis: str, variant: str = BASE) -> list[Choice | DataChoice]:
        """The distinct choices on an axis."""
        chosen = (getattr(cell, axis) for cell in self.cells if cell.variant == variant)
        return list({choice.label: choice for choice in chosen}.values())


def make_plan(config: str | PathLike | Mapping[str, Any], overrides: Sequence[str] = ()) -> Plan:
    """Read and expand a config: a file, the name of a shipped one, or the mapping that a file would hold."""
    if isinstance(config, Mapping):
        path = Path("config")
        written = parse(json.dumps(config, default=_as_yaml, ensure_ascii=False), "config", by_line=False)
    else:
        path = loading.find(fspath(config))
        written = loading.read(path)
    changed = loading.overridden(written, overrides)
    checked, cells = _expanded(changed, path)
    # What referred to a method or a data set that --set has replaced is left out, and is no mistake.
    replaced = _cells_as_written(written, path) if overrides else []
    check_names(checked, changed, *([cell.dimensions() for cell in each] for each in (cells, replaced)))
    return Plan(path.stem, checked, cells, overrides, None if isinstance(config, Mapping) else path)


def _cells_as_written(written: Placed, path: Path) -> list[Cell]:
    """None where the config runs only once it is changed."""
    with suppress(LithierError), warnings.catch_warnings(action="ignore"):
        return _expanded(written, path)[1]
    return []


def _expanded(written: Placed, path: Path) -> tuple[Config, list[Cell]]:
    config = validate(Config, written)
    variants = _variants(written, config)
    if (n_cells := config.most_repeats * sum(map(_size, variants.values()))) > MAX_CELLS:
        raise LithierError(
            f"{path} expands to {n_cells:,} cells, and the limit is {MAX_CELLS:,}. Shorten a list."
        )
    cells = [
        cell
        for variant, changed in variants.items()
        for cell in _cells(changed, variant, config, path)
        if _is_wanted(cell, config)
    ]
    if not cells:
        raise LithierError(f"{written.place_of(['only'])}: no cell fits `only`.")
    return config, cells


def _variants(written: Placed, config: Config) -> dict[str, Placed]:
    variants = {BASE: written}
    for name in config.variants:
        variants[name] = written
        for key, value in written["variants"][name].items():
            place = written.place_of(["variants", name, key])
            if name == BASE or key.partition(".")[0] not in AXES:
                raise LithierError(
                    f"{place}: a variant changes {', '.join(AXES)}, and is not named {BASE!r}."
                )
            variants[name] = loading.changed(variants[name], key, value, place)
    return variants


def _size(written: Placed) -> int:
    """The number of cells in one repeat, without making them."""

    def n_splits(entry: Placed) -> int:
        folds = axes.values_of(entry).get("folds", [1])
        n_folds = sum(int(n) if str(n).split(".")[0].isdecimal() else 1 for n in folds)
        return axes.size(entry) // len(folds) * n_folds

    n_methods = prod(sum(map(axes.size, loading.axis_entries(written, axis))) for axis in METHOD_AXES)
    return sum(map(n_splits, loading.axis_entries(written, "dataset"))) * n_methods


def _cells(written: Placed, variant: str, config: Config, path: Path) -> Iterator[Cell]:
    def located(axis: str) -> list[Placed]:
        return [with_paths_located(entry, path.parent, axis) for entry in loading.axis_entries(written, axis)]

    features, weightings, selections, classifiers = (
        axes.method_choices(axis, located(axis)) for axis in METHOD_AXES
    )
    methods = Methods(features, weightings, selections, classifiers, "weighting" in written)
    for dataset in axes.data_choices(located("dataset")):
        try:
            combinations = methods.on(dataset)
        except LithierError as error:
            raise LithierError(f"{path}: {error}") from error
        splits = product(range(config.most_repeats), range(dataset.keys.folds or 1))
        for (repeat, fold), chosen in product(splits, combinations):
            cell = Cell(dataset, *chosen, variant, repeat, fold, config.seed, None, config.tuning)
            is_timed = config.timing and fits(cell.dimensions(), config.timing.where)
            yield cell._replace(timing=config.timing) if is_timed else cell


def _is_wanted(cell: Cell, config: Config) -> bool:
    if config.only and not any(fits(cell.dimensions(), each) for each in config.only):
        return False
    return cell.repeat < config.repeats or any(_uses(claim, cell) for claim in config.claims.values())


def _uses(claim: ClaimSpec, cell: Cell) -> bool:
    """Whether a claim may compare the cell. What only a result tells, such as `n_classes`, rules out none."""
    known: Dimensions = {**cell.dimensions(), "method": cell.selection.label}
    sides = [claim.subject, *map(claim.rival, claim.changes())]
    return any(
        fits(known, {key: values for key, values in (claim.where | side).items() if key != "n_classes"})
        for side in sides
    )


def _as_yaml(value: Any) -> Any:
    """A path or a NumPy value in a config that was given as a mapping."""
    if isinstance(value, PathLike):
        return fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise LithierError(f"A config holds names, numbers, lists and mappings, not {value!r}.")
