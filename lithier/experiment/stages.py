"""Take a cell through vectorize, build-hierarchy, train and evaluate."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from statistics import median
from time import perf_counter
from timeit import Timer
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.svm import SVC
from sklearn.utils import _safe_indexing
from threadpoolctl import threadpool_limits

from lithier.baselines.table_v import pooled_rmse
from lithier.config.cell import Cell
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.drawing import drawing_of
from lithier.experiment.memo import Memo
from lithier.experiment.outcome import Measures, Outcome
from lithier.experiment.partition import Split, make_split, split_key
from lithier.experiment.scoring import evaluate
from lithier.experiment.shared_stages import Problem, SharedStages
from lithier.experiment.tuning import is_tuned, tune
from lithier.hierarchy.classifier import RelaxedHierarchyClassifier
from lithier.text.embeddings.vectors import remember

# Warnings are caught for the whole process, so the threads of a Dask worker must take turns.
_ONE_CELL_AT_A_TIME = threading.Lock()


def run_cells(dataset: Dataset, cells: Iterable[Cell], until: str) -> Iterator[Outcome]:
    """Each cell's outcome. Neighbours share their common stages, and a cell that fails spares the others."""
    memo = Memo()
    remember(dataset.encoded.values())
    with threadpool_limits(1):  # BLAS sums in an order that depends on its number of threads
        for cell in cells:
            with _ONE_CELL_AT_A_TIME:
                outcome = _guarded(dataset, cell, until, memo)
            yield outcome


def _guarded(dataset: Dataset, cell: Cell, until: str, memo: Memo) -> Outcome:
    outcome = Outcome()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        warnings.simplefilter("ignore", DeprecationWarning)
        try:
            shared = memo.get(
                "split", split_key(cell), lambda: SharedStages(dataset, make_split(dataset, cell))
            )
            for stage in _stages(shared, cell, outcome):
                if stage == until:
                    break
        except LithierError as error:
            return Outcome(error=str(error))
        except Exception as error:
            return Outcome(error=f"{type(error).__name__}: {error}")
    outcome.warnings = list(dict.fromkeys(str(each.message) for each in caught))
    return outcome


def _stages(shared: SharedStages, cell: Cell, outcome: Outcome) -> Iterator[str]:
    """Fill in the outcome, giving each stage's name as it ends."""
    split, is_first_split = shared.split, cell.repeat == cell.fold == 0
    if is_tuned(cell):
        cell, outcome.tuned = tune(shared.dataset, split, cell)
    vectors = shared.vectors(cell)
    outcome.measures |= _sizes(split, shared.dataset.originals) | vectors.measures
    outcome.outline = vectors.outline if is_first_split else None
    if cell.timing and vectors.select_seconds is not None:
        outcome.measures["select_seconds"] = vectors.select_seconds
    yield "vectorize"

    if cell.dataset.keys.protocol:  # its folds train and test in one go
        yield "build-hierarchy"
        outcome.measures["rmse"] = pooled_rmse(
            vectors.train, split.train.labels, **cell.classifier.parameters
        )
        return
    classifier, train, labels, test = problem = shared.problem(cell)
    if cell.timing:
        _compile_kernels(problem)
    start, built = perf_counter(), {}
    if isinstance(classifier, RelaxedHierarchyClassifier):
        built["graph"] = graph = classifier.build(train, labels)
        shape = graph.summary()
        outcome.measures |= Measures(
            nodes=shape["nodes"], depth=shape["depth"], largest_leaf=shape["largest_leaf"]
        )
        if is_first_split:
            outcome.hierarchy = drawing_of(graph, _class_titles(classifier, shared))
    yield "build-hierarchy"

    classifier.fit(train, labels, **built)
    if cell.timing:
        outcome.measures["fit_seconds"] = perf_counter() - start
    yield "train"

    scores, outcome.by_class, outcome.predictions = evaluate(classifier, test, split)  # also warms up
    outcome.measures |= scores | _evaluations(classifier, test)
    if cell.timing:
        rows = np.random.default_rng(split.seed).permutation(len(split.test.rows))[: cell.timing.documents]
        timed = _safe_indexing(test, rows)
        outcome.measures["predict_seconds"] = _seconds(lambda: classifier.predict(timed), cell.timing.runs)


def _sizes(split: Split, originals: np.ndarray) -> Measures:
    train, test = split.train, split.test
    n_classes = len(split.classes) if train.labels.ndim == 2 else len({*train.labels, *test.labels})
    sizes = Measures(
        split=split.kind,
        n_classes=n_classes,
        classes=n_classes,
        instances=len(np.union1d(train.rows, test.rows)),
        n_train=len(train.rows),
        n_test=len(test.rows),
    )
    if test is not train:  # a protocol makes its own folds
        sizes["n_test_copies"] = int(np.isin(originals[test.rows], originals[train.rows]).sum())
    return sizes


def _compile_kernels(problem: Problem) -> None:
    """Fit lithier's own classifiers once beforehand, so that the timed fit does not load their kernels."""
    if hasattr(problem.classifier, "predict_top_k"):
        clone(problem.classifier).fit(problem.train, problem.labels)


def _class_titles(classifier: RelaxedHierarchyClassifier, shared: SharedStages) -> list[str]:
    names = shared.split.classes if shared.dataset.multilabel else classifier.classes_.tolist()
    return [f"{name} {shared.dataset.titles.get(name, '')}".strip() for name in names]


def _evaluations(classifier: Any, X: Any) -> Measures:
    """How many SVMs a document meets."""
    if isinstance(classifier, RelaxedHierarchyClassifier):
        return Measures(evaluations=float(classifier.route(X).evaluations.mean()))
    return (
        Measures(evaluations=float(len(classifier.intercept_))) if isinstance(classifier, SVC) else Measures()
    )


def _seconds(call: Callable[[], object], runs: int) -> float:
    """The median time of a call. One too quick for the clock is repeated for a fifth of a second."""
    timings = (Timer(call).autorange() for _ in range(runs))
    return median(seconds / n_calls for n_calls, seconds in timings)
