"""Run a plan's cells, or take them from the cache. Work that all splits share is done once, beforehand."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256

import numpy as np

from lithier.config import imported
from lithier.config.cells import Cell, Choice
from lithier.config.plan import Plan
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.cache import Cache, key_of
from lithier.experiment.evaluate import with_added_metrics
from lithier.experiment.fetch import fetch, source_key, with_word_counts
from lithier.experiment.results import Results
from lithier.experiment.split import make_split, split_key
from lithier.experiment.workers import Finished, LocalWorkers, Workers, make_tasks
from lithier.files import data_home
from lithier.model.estimator import TextClassifier
from lithier.text.embeddings import EncodedTexts, texts_of
from lithier.text.encoder_files import EncoderId, identify
from lithier.text.inputs import Inputs

Progress = Callable[[Iterator[Finished], int, int], Iterable[Finished]]  # (results, n_cached, n_cells)


def run_plan(
    plan: Plan, workers: Workers, cache: Cache, until: str, force: bool, progress: Progress
) -> Results:
    """Take each cell up to the stage `until`. With `force`, cached cells are computed again."""
    encoders = Encoders(plan.cells)
    results = Results(plan, encoders=list(encoders.identities.values()))
    datasets = fetch(results)  # it also notes in `results` what was read or left out
    if until == "fetch":
        return results

    cells = [cell for cell in plan.cells if cell.dataset.label not in results.left_out]
    cell_keys = []
    for cell in cells:
        source = source_key(cell.dataset)
        cell_keys.append(key_of(cell, datasets[source], encoders.of(cell).values()))
    cache_keys = _with_timed_companions(cell_keys, cells)
    distinct = dict(zip(cache_keys, cells, strict=True))

    store = cache if until in ("evaluate", "t-test") else None  # a cell stopped early is not finished
    cell_results = {}
    if store and not force:
        for key in distinct:
            if cached := store.get(key):
                cell_results[key] = cached
    waiting = {key: cell for key, cell in distinct.items() if key not in cell_results}
    datasets = _precompute_features(datasets, waiting.values(), encoders)
    running = _run_waiting(waiting, datasets, until, workers, store)
    cell_results.update(progress(running, len(cell_results), len(distinct)))

    for cell, cache_key, cell_key in zip(cells, cache_keys, cell_keys, strict=True):
        is_multilabel = results.data[cell.dataset.label].multilabel
        result = with_added_metrics(cell_results[cache_key], plan.scorers, is_multilabel)
        if result.error:
            results.failures.append((cell, result.error))
        else:
            results.finished.append((cell, result))
            results.keys.append(cell_key)
    results.warnings = _distinct_warnings(results)
    return results


def _run_waiting(
    cells: dict[str, Cell], datasets: dict[str, Dataset], until: str, workers: Workers, store: Cache | None
) -> Iterator[Finished]:
    """Run the cells on the workers, and then the timed ones in this process, with nothing beside them."""
    untimed = {key: cell for key, cell in cells.items() if not cell.timing}
    timed = {key: cell for key, cell in cells.items() if cell.timing}
    for batch, pool in (untimed, workers), (timed, LocalWorkers(1)):
        yield from pool.run(make_tasks(batch, datasets, until, pool.n_tasks), store)


def _distinct_warnings(results: Results) -> list[str]:
    messages = list(results.warnings)
    for _, result in results.finished:
        messages += result.warnings
    # Reports are passed on, so they name a catalogue's files without this machine's folder.
    return list(dict.fromkeys(message.replace(f"{data_home()}{os.sep}", "") for message in messages))


def _with_timed_companions(keys: Sequence[str], cells: Sequence[Cell]) -> list[str]:
    """Make a timed cell's key cover those that it takes turns with, as other runs' times do not compare."""
    companions = defaultdict(set)
    for key, cell in zip(keys, cells, strict=True):
        if cell.timing:
            companions[split_key(cell)].add(key)
    joint = {split: "".join(sorted(group)) for split, group in companions.items()}
    covering = []
    for key, cell in zip(keys, cells, strict=True):
        if cell.timing:
            both = f"{key} {joint[split_key(cell)]}"
            key = sha256(both.encode()).hexdigest()[: len(key)]
        covering.append(key)
    return covering


class Encoders:
    """The sentence encoders that a plan's cells name. They are located up front, to fail early."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        choices = {id(choice): choice for cell in cells for choice in (cell.features, cell.classifier)}
        self._names = {key: _encoder_names(choice) for key, choice in choices.items()}
        names = dict.fromkeys(name for choice_names in self._names.values() for name in choice_names)
        self.identities = {name: identify(name) for name in names}

    def of(self, cell: Cell) -> dict[str, EncoderId]:
        """Return a cell's encoders, keyed by the names that it uses for them."""
        names = self._names[id(cell.features)] + self._names[id(cell.classifier)]
        return {name: self.identities[name] for name in names}

    def with_vectors(self, dataset: Dataset, cells: Sequence[Cell]) -> Dataset:
        """Return the data set with embeddings of the rows that these cells use."""
        encoded = {}
        all_rows = (dataset.validation or dataset).X
        for name, identity in self.identities.items():
            rows = _rows_drawn(dataset, [cell for cell in cells if name in self.of(cell)])
            if len(rows) and isinstance(all_rows, Inputs):
                encoded[name] = EncodedTexts.of(identity, texts_of(all_rows.take(rows)), n_jobs=-1)
        validation = dataset.validation
        if validation:
            validation = replace(validation, encoded=encoded)
        return replace(dataset, encoded=encoded, validation=validation)


def _precompute_features(
    datasets: dict[str, Dataset], cells: Iterable[Cell], encoders: Encoders
) -> dict[str, Dataset]:
    """Return the cells' data sets, with the features that all splits share: bags of words and embeddings."""
    by_source = defaultdict(list)
    for cell in cells:
        by_source[source_key(cell.dataset)].append(cell)
    prepared = {}
    for source, source_cells in by_source.items():
        dataset = encoders.with_vectors(datasets[source], source_cells)
        prepared[source] = with_word_counts(dataset, source_cells)
    return prepared


def _encoder_names(choice: Choice) -> list[str]:
    """Return the encoders named on the `features` axis, or by a `TextClassifier` at any depth."""
    if choice.name == "embeddings":
        return [candidate.parameters["model"] for candidate in choice.candidate_choices()]
    if not imported.is_import_path(choice.name):
        return []
    built = [
        imported.instantiate(candidate.name, candidate.parameters) for candidate in choice.candidate_choices()
    ]
    inner = [
        part
        for estimator in built
        if hasattr(estimator, "get_params")
        for part in estimator.get_params().values()
    ]
    text_classifiers = [estimator for estimator in built + inner if isinstance(estimator, TextClassifier)]
    return [os.fspath(estimator.embeddings) for estimator in text_classifiers if estimator.embeddings]


def _rows_drawn(dataset: Dataset, cells: Sequence[Cell]) -> np.ndarray:
    drawn = np.zeros((dataset.validation or dataset).n_rows, bool)
    if dataset.validation and any(cell.is_tuned for cell in cells):
        drawn[dataset.validation.rows] = True
    by_split = {split_key(cell): cell for cell in cells}
    for cell in by_split.values():
        with suppress(LithierError):  # the cell itself will report the error
            split = make_split(dataset, cell)
            drawn[split.train.rows] = True
            drawn[split.test.rows] = True
    return np.flatnonzero(drawn)
