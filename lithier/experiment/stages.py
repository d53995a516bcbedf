"""Take a cell through its stages, after choosing any parameters under `tune` on its training part."""

import threading
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from lithier.baselines.network import pooled_rmse
from lithier.config.cells import METHOD_AXES, Cell, Dimensions, as_dimension
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.build_hierarchy import build_graph, count_evaluations, drawing_of, shape_of
from lithier.experiment.evaluate import class_scores, evaluate
from lithier.experiment.results import CellMetrics, CellResult
from lithier.experiment.split import Split, make_split, split_key
from lithier.experiment.timing import MAX_IN_TURNS, Stopwatch, prediction_stopwatch, time_in_turns, warm_up
from lithier.experiment.train import make_problem, train
from lithier.experiment.vectorize import Memo, Vectorizer
from lithier.statistics.scorers import CellAnswers
from lithier.text.embeddings import remember

# Warning filters are process-wide, so the threads of a Dask worker must not run cells concurrently.
_ONE_CELL_AT_A_TIME = threading.Lock()


def run_cells(dataset: Dataset, cells: Sequence[Cell], until: str) -> Iterator[CellResult]:
    """Yield each cell's result. Consecutive cells share common stages, and a failure stops no other cell.

    Either none of the cells is timed, or they are the timed cells of one split.
    """
    splits = Memo()
    timing = cells[0].timing
    remember(dataset.encoded.values())
    n_together = MAX_IN_TURNS if timing else 1
    with threadpool_limits(1):  # BLAS sums in an order that depends on its number of threads
        for first in range(0, len(cells), n_together):
            with _ONE_CELL_AT_A_TIME:
                timed: list[tuple[CellResult, Stopwatch]] = []
                results = [
                    _run_cell(dataset, cell, until, splits, timed)
                    for cell in cells[first : first + n_together]
                ]
                if timing:
                    medians = time_in_turns([stopwatch for _, stopwatch in timed], timing.runs)
                    for (result, _), seconds in zip(timed, medians, strict=True):
                        result.metrics["predict_seconds"] = seconds
            yield from results


def _run_cell(
    dataset: Dataset, cell: Cell, until: str, splits: Memo, timed: list[tuple[CellResult, Stopwatch]]
) -> CellResult:
    """Run one cell, and catch its errors and warnings. If it is to be timed, it joins `timed`."""

    def make_vectorizer() -> Vectorizer:
        return Vectorizer(dataset, make_split(dataset, cell))

    result = CellResult()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        warnings.simplefilter("ignore", DeprecationWarning)
        try:
            vectorizer = splits.get("split", split_key(cell), make_vectorizer)
            for stage in _run_stages(vectorizer, cell, result, timed):
                if stage == until:
                    break
        except LithierError as error:
            return CellResult(error=str(error))
        except Exception as error:
            return CellResult(error=f"{type(error).__name__}: {error}")
    result.warnings = list(dict.fromkeys(str(warning.message) for warning in caught))
    return result


def _run_stages(
    vectorizer: Vectorizer, cell: Cell, result: CellResult, timed: list[tuple[CellResult, Stopwatch]]
) -> Iterator[str]:
    """Fill in the result, yielding each stage's name when it ends. A cell to be timed joins `timed`."""
    dataset = vectorizer.dataset
    split = vectorizer.split
    is_first_split = cell.repeat == cell.fold == 0
    if cell.is_tuned:
        cell, result.tuned = tune(dataset, split, cell)
    vectors = vectorizer.vectorize(cell)
    result.metrics |= vectorizer.memo.get("sizes", None, partial(_split_sizes, split, dataset))
    result.metrics |= vectors.metrics
    if is_first_split:
        result.outline = vectors.outline
    if cell.timing and vectors.select_seconds is not None:
        result.metrics["select_seconds"] = vectors.select_seconds
    yield "vectorize"

    if cell.dataset.keys.protocol:  # the protocol's cross-validation both trains and tests
        yield "build-hierarchy"
        result.metrics["rmse"] = pooled_rmse(vectors.train, split.train.labels, **cell.classifier.parameters)
        return
    problem = make_problem(cell, vectors, dataset, split)
    if cell.timing:
        warm_up(problem)
    start = perf_counter()
    if graph := build_graph(problem):
        result.metrics |= shape_of(graph)
        if is_first_split:
            names = split.classes if dataset.multilabel else problem.classifier.classes_.tolist()
            result.hierarchy = drawing_of(graph, names, dataset.titles)
    yield "build-hierarchy"

    train(problem, graph)
    if cell.timing:
        result.metrics["fit_seconds"] = perf_counter() - start
    yield "train"

    scored = evaluate(problem, split)  # this also warms up the timing
    result.by_class = scored.by_class
    result.predictions = scored.predictions
    result.metrics |= scored.metrics | count_evaluations(problem)
    result.class_scores = class_scores(problem, split, cell.keeps)
    if cell.timing:
        timed.append((result, prediction_stopwatch(problem, split, cell.timing)))


def _split_sizes(split: Split, dataset: Dataset) -> CellMetrics:
    train = split.train
    test = split.test
    is_multilabel = train.labels.ndim == 2
    n_classes = len(split.classes) if is_multilabel else len({*train.labels, *test.labels})
    sizes = CellMetrics(
        split=split.kind,
        n_classes=n_classes,
        instances=len(train.rows),
        n_train=len(train.rows),
        n_test=len(test.rows),
    )
    if test is not train:  # a protocol makes its own folds
        sizes["instances"] += len(test.rows)
        sizes["n_test_copies"] = dataset.count_copies(test.rows, train.rows)
    return sizes


def tune(dataset: Dataset, split: Split, cell: Cell) -> tuple[Cell, Dimensions]:
    """Return the cell with its best candidates, and the chosen values. No test row is used."""
    candidates = []
    for choices in product(*(getattr(cell, axis).candidate_choices() for axis in METHOD_AXES)):
        by_axis = dict(zip(METHOD_AXES, choices, strict=True))
        candidates.append(cell._replace(**by_axis))
    scores = []
    for inner in split.inner_splits(cell.tuning.folds, dataset.groups):
        vectorizer = Vectorizer(dataset.validation or dataset, inner)
        scores.append([_score_candidate(vectorizer, candidate) for candidate in candidates])
    if not scores:
        raise LithierError("`tune` needs a class with two or more different training rows.")
    defined = [of_split for of_split in scores if not np.isnan(of_split).all()]
    if not defined:
        raise LithierError(
            f"{cell.tuning.metric} is undefined on the rows that `tune` scores on. They may lack a class."
        )
    means = np.mean(defined, axis=0).round(12)
    means = np.where(np.isnan(means), -np.inf, means)
    best = candidates[int(means.argmax())]
    return best, _tuned_values(cell, best)


def _tuned_values(cell: Cell, best: Cell) -> Dimensions:
    """Return the best candidate's value of each parameter that the cell has under `tune`."""
    values = {}
    for axis in METHOD_AXES:
        candidates = getattr(cell, axis).candidates
        if candidates:
            for key in candidates[0]:
                values[f"{axis}.{key}"] = as_dimension(getattr(best, axis).parameters[key])
    return values


def _score_candidate(vectorizer: Vectorizer, cell: Cell) -> float:
    problem = make_problem(cell, vectorizer.vectorize(cell), vectorizer.dataset, vectorizer.split)
    train(problem)
    scored = evaluate(problem, vectorizer.split)
    scorer = cell.tuning_scorer
    if scorer is None:
        metrics: Mapping[str, Any] = scored.metrics
        return metrics[cell.tuning.metric]
    scores = {}
    if scorer.needs != "labels":
        scores = class_scores(problem, vectorizer.split, [scorer.needs])
    answers = CellAnswers(scored.predictions, scores, vectorizer.dataset.multilabel)
    return scorer.sign * scorer.score(answers)
