"""Take a cell through vectorize, build-hierarchy, train and evaluate."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from statistics import median
from time import perf_counter
from timeit import Timer
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.metrics import precision_recall_fscore_support
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from lithier.baselines.table_v import pooled_rmse
from lithier.config.plan import Cell
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.vectorize import Features, Split, as_taken, seeded
from lithier.hierarchy.classifier import RelaxedHierarchyClassifier
from lithier.hierarchy.graph import Graph

_MOST_NODES_DRAWN = 40


class Outcome(NamedTuple):
    """All of it is JSON."""

    values: dict[str, Any]  # the cell's row of results
    details: dict[str, Any]  # for figures, and for tables by class
    warnings: list[str]
    error: str | None = None


def split_of(cell: Cell) -> str:
    return repr(
        [cell.dataset.name, sorted(cell.dataset.parameters.items()), cell.seed, cell.repeat, cell.fold]
    )


def run_cells(dataset: Dataset, cells: Sequence[Cell], until: str) -> Iterator[Outcome]:
    """Neighbours share the stages that they have in common. A cell that fails spares the others."""
    with threadpool_limits(1):  # BLAS sums in an order that depends on its number of threads
        for _, group in groupby(cells, split_of):
            neighbours = list(group)
            split = Split(dataset, neighbours[0])
            for cell in neighbours:
                yield _guarded(split, cell, until)


def _guarded(split: Split, cell: Cell, until: str) -> Outcome:
    outcome = Outcome({}, {}, [])
    with warnings.catch_warnings(record=True, action="default") as caught:
        warnings.simplefilter("ignore", DeprecationWarning)
        try:
            for stage in _stages(split, cell, outcome.values, outcome.details):
                if stage == until:
                    break
        except Exception as error:
            cause = str(error) if isinstance(error, LithierError) else f"{type(error).__name__}: {error}"
            return Outcome({}, {}, [], cause)
    return outcome._replace(warnings=list(dict.fromkeys(str(each.message) for each in caught or ())))


def _stages(split: Split, cell: Cell, values: dict[str, Any], details: dict[str, Any]) -> Iterator[str]:
    """Fill in the cell's results, giving each stage's name as it ends."""
    (train, test), features = split.parts, split.features(cell)
    values |= {"split": split.kind} | _sizes(split) | features.values
    details |= features.details
    yield "vectorize"

    if cell.dataset.parameters["protocol"]:  # its folds train and test in one go
        yield "build-hierarchy"
        values["rmse"] = pooled_rmse(features.train, train.labels, **cell.classifier.parameters)
        return
    model, graph = _model(split, cell, features), None
    X, y = as_taken(model, features.train), train.labels.astype(str)
    if cell.timing and isinstance(model, RelaxedHierarchyClassifier):
        clone(model).fit(X, y)  # compiles the kernels
    start = perf_counter()
    if isinstance(model, RelaxedHierarchyClassifier):
        graph = model.build(X, y)
        values |= graph.summary()
        if not (cell.repeat or cell.fold):
            details["hierarchy"] = _drawing(graph, model.classes_, split.dataset)
    yield "build-hierarchy"

    model.fit(X, y, **({"graph": graph} if graph else {}))
    if cell.timing:
        values["fit_seconds"] = perf_counter() - start
    yield "train"

    X, y = as_taken(model, features.test), test.labels.astype(str)
    scores, details["by_class"] = _scores(y, model.predict(X))  # also the warm-up for timing
    values |= scores | _evaluations(model, X)
    if cell.timing:
        timed = X[np.random.default_rng(split.seed).permutation(len(y))[: cell.timing.documents]]
        values["predict_seconds"] = _seconds(lambda: model.predict(timed), cell.timing.runs)


def _model(split: Split, cell: Cell, features: Features) -> Any:
    if not features.train.shape[1]:
        return DummyClassifier(strategy="most_frequent")
    return seeded(cell.classifier.build("classifier"), split.seed, cell.classifier)


def _sizes(split: Split) -> dict[str, int]:
    train, test = split.parts
    n_classes = len({*train.labels, *test.labels})
    return {
        "n_classes": n_classes,
        "classes": n_classes,
        "instances": len(np.union1d(train.rows, test.rows)),
        "attributes": split.dataset.X.shape[1],
        "n_train": len(train.rows),
        "n_test": len(test.rows),
    }


def _scores(true: np.ndarray, predicted: np.ndarray) -> tuple[dict[str, float], dict[str, list]]:
    """The means over classes, and the scores of each class."""
    classes, codes = np.unique(np.concatenate([true, np.asarray(predicted, str)]), return_inverse=True)
    *scores, _ = precision_recall_fscore_support(*codes.reshape(2, -1), zero_division=0)
    by_class = dict(zip(("precision", "recall", "f1"), (each.tolist() for each in scores), strict=True))
    accuracy = float(np.mean(true == predicted))
    means = {metric: float(np.mean(each)) for metric, each in by_class.items()}
    return {"accuracy": accuracy, "error": 1 - accuracy, **means}, {"class": classes.tolist(), **by_class}


def _evaluations(model: Any, X: Any) -> dict[str, float]:
    """How many SVMs a document meets."""
    if isinstance(model, RelaxedHierarchyClassifier):
        return {"evaluations": float(model.route(X).evaluations.mean())}
    return {"evaluations": float(len(model.intercept_))} if isinstance(model, SVC) else {}


def _seconds(call: Callable[[], object], runs: int) -> float:
    """The median time of a call. One too quick for the clock is repeated for a fifth of a second."""
    timings = (Timer(call).autorange() for _ in range(runs))
    return median(seconds / n_calls for n_calls, seconds in timings)


def _drawing(graph: Graph, classes: np.ndarray, dataset: Dataset) -> dict[str, Any]:
    """The top of the graph: as many whole levels as a figure can hold."""
    depths = np.array([len(path) for path in graph.paths()])
    n_levels = max(2, int(np.searchsorted(np.bincount(depths).cumsum(), _MOST_NODES_DRAWN, side="right")) - 1)
    nodes = [
        {
            "node": node,
            "level": int(depths[node]) - 1,
            "classes": graph.classes(node).tolist(),
            "shared": graph.shared_classes(node).tolist(),
            "children": graph.children(node).tolist(),
        }
        for node in np.flatnonzero(depths <= n_levels).tolist()
    ]
    names = [f"{name} {dataset.titles.get(name, '')}".strip() for name in classes.tolist()]
    return {"names": names, "nodes": nodes, "n_nodes": graph.n_nodes}
