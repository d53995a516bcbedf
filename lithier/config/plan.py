"""Expand a config into its cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from lithier.config import axes, loading
from lithier.config.axes import AXES, Choice
from lithier.config.cross_checks import check_fit, check_names
from lithier.config.schema import Config, Timing
from lithier.config.validation import validate
from lithier.config.views import Filter
from lithier.config.yaml_file import Placed
from lithier.datasets.catalogue import CATALOGUE
from lithier.errors import LithierError
from lithier.formats.labelled import is_corpus
from lithier.formats.reader import Source

MAX_CELLS = 100_000
BASE = "base"
_UNWEIGHTED = Choice("none", {}, "none")


class Cell(NamedTuple):
    dataset: Choice
    weighting: Choice
    selection: Choice
    classifier: Choice
    variant: str
    repeat: int
    fold: int
    seed: int
    timing: Timing | None

    def dimensions(self) -> dict[str, Any]:
        """What tells this cell's row of results from the others."""
        labels = {axis: getattr(self, axis).label for axis in AXES}
        parameters = {
            f"{axis}.{key}": value
            if isinstance(value, str | int | float)
            else "none"
            if value is None
            else str(value)
            for axis in AXES
            for key, value in getattr(self, axis).parameters.items()
            if axis != "dataset" or (value is not None and key not in _NOT_DIMENSIONS)
        }
        return {**labels, "variant": self.variant, "repeat": self.repeat, "fold": self.fold, **parameters}

    def __str__(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.dimensions().items())


_NOT_DIMENSIONS = ("path", "test", "pool", "categorical", "relevant", "optional", "encoding", "is_text")


@dataclass(frozen=True)
class Plan:
    name: str
    config: Config
    cells: list[Cell]
    folder: Path  # that the config is in
    overrides: Sequence[str]

    def choices(self, axis: str, variant: str = BASE) -> list[Choice]:
        chosen = (getattr(cell, axis) for cell in self.cells if cell.variant == variant)
        return list({choice.label: choice for choice in chosen}.values())


def make_plan(name: str, overrides: Sequence[str] = ()) -> Plan:
    path = loading.find(name)
    written = loading.read(path, overrides)
    config = validate(Config, written)
    grids = {
        variant: {axis: loading.axis_entries(each, axis) for axis in AXES}
        for variant, each in _variants(written, config).items()
    }
    if (n_cells := config.repeats * sum(map(_size, grids.values()))) > MAX_CELLS:
        raise LithierError(
            f"{path} expands to {n_cells:,} cells, and the limit is {MAX_CELLS:,}. Shorten a list."
        )
    cells = [
        cell
        for variant, grid in grids.items()
        for cell in _cells(grid, variant, config, path)
        if not config.only or any(fits(cell.dimensions(), each) for each in config.only)
    ]
    if not cells:
        raise LithierError(f"{written.place_of(['only'])}: no cell fits `only`.")
    # Once --set has replaced a method or a data set, what referred to it is left out, and is no mistake.
    check_names(config, written, [cell.dimensions() for cell in cells], strict=not overrides)
    return Plan(path.stem, config, cells, path.parent, overrides)


def fits(dimensions: Mapping[str, Any], wanted: Filter) -> bool:
    return all(dimensions.get(key) in [*values, *map(str, values)] for key, values in wanted.items())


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


def _size(grid: Mapping[str, list[Placed]]) -> int:
    def splits(entry: Placed) -> int:
        folds = axes.grid(entry).get("folds", [1])
        return (
            axes.size(entry)
            // len(folds)
            * sum(int(n) if str(n).split(".")[0].isdecimal() else 1 for n in folds)
        )

    return sum(map(splits, grid["dataset"])) * prod(sum(map(axes.size, grid[axis])) for axis in AXES[1:])


def _cells(grid: Mapping[str, list[Placed]], variant: str, config: Config, path: Path) -> Iterator[Cell]:
    located = [_located(entry, path.parent) for entry in grid["dataset"]]
    weightings, selections, classifiers = (axes.choices(axis, grid[axis]) for axis in AXES[1:])
    for dataset in axes.choices("dataset", located):
        is_text = _is_text(dataset)
        dataset = dataset._replace(parameters={**dataset.parameters, "is_text": is_text})
        check_fit(dataset, selections, classifiers, path)
        methods = list(product(weightings if is_text else [_UNWEIGHTED], selections, classifiers))
        for repeat, fold in product(range(config.repeats), range(dataset.parameters["folds"] or 1)):
            for chosen in methods:
                cell = Cell(dataset, *chosen, variant, repeat, fold, config.seed, config.timing)
                yield (
                    cell._replace(timing=None)
                    if cell.timing and not fits(cell.dimensions(), cell.timing.where)
                    else cell
                )


def _located(entry: Placed, folder: Path) -> Placed:
    """With paths that hold from anywhere. One typed on the command line is relative to where it was typed."""
    for key in {"path", "test"} & entry.keys():
        place = entry.place_of([key])
        base = Path() if place.startswith(loading.OVERRIDE) else folder
        paths = [str(base / Path(p).expanduser()) if isinstance(p, str) else p for p in axes.grid(entry)[key]]
        entry = entry.having(key, paths, place)
    return entry


def _is_text(dataset: Choice) -> bool:
    keys = dataset.parameters
    if dataset.name != "file":
        return CATALOGUE[dataset.name].is_text
    if keys["text"] or keys["target"] or keys["categorical"] or not Path(keys["path"]).exists():
        return bool(keys["text"]) or not (keys["target"] or keys["categorical"])
    return is_corpus(Source(Path(keys["path"]), keys["encoding"], keys["sheet"]))
