"""The train stage: set up a cell's classifier, and fit it."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.dummy import DummyClassifier

from lithier.compiled.sparse import MAX_DENSE_VALUES, to_dense
from lithier.config.cells import Cell
from lithier.datasets.dataset import Dataset
from lithier.experiment.results import Vectors
from lithier.experiment.sparse_rows import densify_if_needed, sparse_first
from lithier.experiment.split import Split
from lithier.hierarchy.estimator import RelaxedHierarchyClassifier
from lithier.hierarchy.graph import Graph
from lithier.model.estimator import TextClassifier


class Problem(NamedTuple):
    """An unfitted classifier, and its rows and labels in the form that it takes."""

    classifier: Any
    train: Any
    labels: Any
    test: Any
    embedding_columns: np.ndarray | tuple[()] = ()


def make_problem(cell: Cell, vectors: Vectors, dataset: Dataset, split: Split) -> Problem:
    """Build the cell's classifier, and put its rows and labels in the form that it takes."""
    if vectors.metrics.get("n_features") == 0:
        classifier = DummyClassifier(strategy="most_frequent")
    else:
        classifier = cell.classifier.build_for_cell("classifier", split.seed)
    if isinstance(classifier, TextClassifier) and dataset.layout.category:
        classifier.set_params(category=dataset.layout.category)
    labels = split.train.labels
    if not sparse.issparse(labels):
        labels = labels.astype(str)
    elif labels.shape[0] * labels.shape[1] <= MAX_DENSE_VALUES:  # few estimators take sparse indicators
        labels = to_dense(labels)
    if sparse.issparse(vectors.train):
        classifier = sparse_first(classifier)
    return Problem(
        classifier=classifier,
        train=densify_if_needed(classifier, vectors.train),
        labels=labels,
        test=densify_if_needed(classifier, vectors.test),
        embedding_columns=vectors.embedding_columns,
    )


def train(problem: Problem, graph: Graph | None = None) -> None:
    """Fit the classifier, using the hierarchy from the build-hierarchy stage if there is one."""
    options: dict[str, Any] = {}
    if graph:
        options["graph"] = graph
    if isinstance(problem.classifier, RelaxedHierarchyClassifier) and len(problem.embedding_columns):
        options["embedding_columns"] = problem.embedding_columns
    problem.classifier.fit(problem.train, problem.labels, **options)
