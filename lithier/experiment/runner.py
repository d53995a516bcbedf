"""Run a plan's cells, or take them from the cache, and gather one frame of results."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from lithier.config.plan import Cell, Plan
from lithier.datasets.catalogue import CATALOGUE
from lithier.datasets.dataset import Dataset, MissingData
from lithier.experiment.cache import Cache, key_of
from lithier.experiment.fetch import check_classes, load, source_of
from lithier.experiment.stages import Outcome
from lithier.experiment.workers import Finished, LocalWorkers, Workers, make_tasks

Progress = Callable[[Iterator[Finished], int, int], Iterable[Finished]]  # also told the cached and all cells


class DataUsed(NamedTuple):
    description: str
    n_rows: int
    checksums: dict[str, str]
    paper: str | None


@dataclass
class Results:
    plan: Plan
    data: dict[str, DataUsed] = field(default_factory=dict)  # by label
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    finished: list[tuple[Cell, Outcome]] = field(default_factory=list)
    failures: list[tuple[Cell, str]] = field(default_factory=list)

    def frame(self) -> pd.DataFrame:
        """A row for each finished cell, indexed by its place in `finished`."""
        dimensions = pd.DataFrame([cell.dimensions() for cell, _ in self.finished])
        values = pd.DataFrame([outcome.values for _, outcome in self.finished])
        parameters = [column for column in dimensions if "." in column]
        return pd.concat([dimensions.drop(columns=parameters), values, dimensions[parameters]], axis=1)


def run(plan: Plan, workers: Workers, cache: Cache, until: str, force: bool, progress: Progress) -> Results:
    results = Results(plan)
    datasets = _fetch(results)
    if until == "fetch":
        return results
    cells = [cell for cell in plan.cells if cell.dataset.label not in results.left_out]
    keys = [key_of(cell, datasets[source_of(cell.dataset)]) for cell in cells]
    distinct = dict(zip(keys, cells, strict=True))
    store = cache if until in ("evaluate", "t-test") else None  # a cell stopped early is not finished
    outcomes = {key: found for key in distinct if store and not force and (found := store.get(key))}

    def computed() -> Iterator[Finished]:
        for timed, team in (False, workers), (True, LocalWorkers(1)):  # nothing runs beside a timed cell
            waiting = {
                key: cell
                for key, cell in distinct.items()
                if key not in outcomes and timed == bool(cell.timing)
            }
            yield from team.run(make_tasks(waiting, datasets, until, team.n_tasks), store)

    outcomes.update(progress(computed(), len(outcomes), len(distinct)))
    for cell, key in zip(cells, keys, strict=True):
        if error := outcomes[key].error:
            results.failures.append((cell, error))
        else:
            results.finished.append((cell, outcomes[key]))
    of_cells = (message for _, outcome in results.finished for message in outcome.warnings)
    results.warnings = list(dict.fromkeys([*results.warnings, *of_cells]))
    return results


def _fetch(results: Results) -> dict[str, Dataset]:
    datasets: dict[str, Dataset] = {}
    choices = {repr(cell.dataset): cell.dataset for cell in results.plan.cells}
    with warnings.catch_warnings(record=True, action="default") as caught:
        for choice in choices.values():
            source = source_of(choice)
            try:
                datasets[source] = dataset = datasets.get(source) or load(choice)
            except MissingData:
                if not choice.parameters["optional"]:
                    raise
                results.left_out += [choice.label] * (choice.label not in results.left_out)
                continue
            check_classes(choice, dataset)
            paper = CATALOGUE[choice.name].paper if choice.name in CATALOGUE else None
            results.data[choice.label] = DataUsed(
                dataset.description, dataset.X.shape[0], dataset.checksums, paper
            )
    if not datasets:
        raise MissingData(f"None of the data sets is there: {', '.join(results.left_out)}.")
    results.warnings += [str(each.message) for each in caught or ()]
    return datasets
