"""Run a plan's cells, or take them from the cache. Work that all splits share is done once, beforehand."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lithier.config import imported
from lithier.config.cells import Cell, Choice
from lithier.config.plan import Plan
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.cache import Cache, key_of
from lithier.experiment.fetch import fetch, source_key, with_word_counts
from lithier.experiment.results import Results
from lithier.experiment.split import make_split, split_key
from lithier.experiment.workers import Finished, LocalWorkers, Workers, make_tasks
from lithier.model.estimator import TextClassifier
from lithier.text.embeddings import EncodedTexts, texts_of
from lithier.text.encoder_files import EncoderId, identify
from lithier.text.inputs import Inputs

Progress = Callable[[Iterator[Finished], int, int], Iterable[Finished]]  # also told the cached and all cells


def run_plan(
    plan: Plan, workers: Workers, cache: Cache, until: str, force: bool, progress: Progress
) -> Results:
    """Take each cell up to the stage `until`. With `force`, cached cells are computed again."""
    encoders = Encoders(plan.cells)
    results = Results(plan, encoders=list(encoders.identities.values()))
    datasets = fetch(results)
    if until == "fetch":
        return results
    cells = [cell for cell in plan.cells if cell.dataset.label not in results.left_out]
    keys = [key_of(cell, datasets[source_key(cell.dataset)], encoders.of(cell).values()) for cell in cells]
    distinct = dict(zip(keys, cells, strict=True))
    store = cache if until in ("evaluate", "t-test") else None  # a cell stopped early is not finished
    cell_results = {key: found for key in distinct if store and not force and (found := store.get(key))}
    waiting = {key: cell for key, cell in distinct.items() if key not in cell_results}
    datasets = _with_shared_work(datasets, waiting.values(), encoders)

    def computed() -> Iterator[Finished]:
        for timed, team in (False, workers), (True, LocalWorkers(1)):  # nothing runs beside a timed cell
            own = {key: cell for key, cell in waiting.items() if timed == bool(cell.timing)}
            yield from team.run(make_tasks(own, datasets, until, team.n_tasks), store)

    cell_results.update(progress(computed(), len(cell_results), len(distinct)))
    for cell, key in zip(cells, keys, strict=True):
        if error := cell_results[key].error:
            results.failures.append((cell, error))
        else:
            results.finished.append((cell, cell_results[key]))
    of_cells = (message for _, result in results.finished for message in result.warnings)
    results.warnings = list(dict.fromkeys([*results.warnings, *of_cells]))
    return results


class Encoders:
    """The encoders that a plan's cells name. All are found at once, so that a missing one stops the run."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        choices = {id(choice): choice for cell in cells for choice in (cell.features, cell.classifier)}
        self._names = {key: _names_in(choice) for key, choice in choices.items()}
        names = dict.fromkeys(name for own in self._names.values() for name in own)
        self.identities = {name: identify(name) for name in names}

    def of(self, cell: Cell) -> dict[str, EncoderId]:
        """A cell's encoders, by the names that it gives them."""
        names = self._names[id(cell.features)] + self._names[id(cell.classifier)]
        return {name: self.identities[name] for name in names}

    def with_vectors(self, dataset: Dataset, cells: Sequence[Cell]) -> Dataset:
        """The data set with the vectors of the rows that these cells draw from it."""
        encoded = {}
        for name, identity in self.identities.items():
            rows = _rows_drawn(dataset, [cell for cell in cells if name in self.of(cell)])
            if len(rows) and isinstance(dataset.X, Inputs):
                encoded[name] = EncodedTexts.of(identity, texts_of(dataset.X.take(rows)), n_jobs=-1)
        return replace(dataset, encoded=encoded)


def _with_shared_work(
    datasets: dict[str, Dataset], cells: Iterable[Cell], encoders: Encoders
) -> dict[str, Dataset]:
    """The cells' data sets, with what is the same for every split: bags of words, and embeddings."""
    by_source = defaultdict(list)
    for cell in cells:
        by_source[source_key(cell.dataset)].append(cell)
    return {
        source: with_word_counts(encoders.with_vectors(datasets[source], its_cells), its_cells)
        for source, its_cells in by_source.items()
    }


def _names_in(choice: Choice) -> list[str]:
    """On the `features` axis, or in a `TextClassifier` however deeply it is wrapped."""
    if choice.name == "embeddings":
        return [each.parameters["model"] for each in choice.candidate_choices()]
    if not imported.is_import_path(choice.name):
        return []
    built = [imported.instantiate(each.name, each.parameters) for each in choice.candidate_choices()]
    inner = [part for each in built if hasattr(each, "get_params") for part in each.get_params().values()]
    ours = [each for each in built + inner if isinstance(each, TextClassifier)]
    return [os.fspath(each.embeddings) for each in ours if each.embeddings]


def _rows_drawn(dataset: Dataset, cells: Sequence[Cell]) -> np.ndarray:
    drawn = np.zeros(dataset.n_rows, bool)
    for cell in {split_key(cell): cell for cell in cells}.values():
        with suppress(LithierError):  # the cell will report that
            split = make_split(dataset, cell)
            drawn[split.train.rows] = drawn[split.test.rows] = True
    return np.flatnonzero(drawn)
