"""Several labels a text: lithier beside its peers on RCV1's topics, with identical features."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import click
import numpy as np
from corpora import fetched
from joblib import cpu_count
from measure import apart, seconds, silence
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC
from systems import Hierarchy, NapkinXC, Omikuji, System
from tabulate import tabulate

from lithier.datasets.rcv1 import load_rcv1
from lithier.experiment.machine import hardware
from lithier.files import write_text
from lithier.hierarchy.search import MIN_MARGIN_IN_SET

MOST_LABELS = 16
MARGINS, PROBABILITIES = np.linspace(-0.5, 0.2, 15).round(2), np.linspace(0.05, 0.75, 15).round(2)
HEADER = ["system", "micro F1", "macro F1", "precision at 1", "fit, s", "predict, µs a text", "threshold"]
PAGE = """# Several labels a text

Written by `make bench`, on {cores} cores of {processor}, by
[the method](../../docs/benchmarks.md#method) of the other pages.
The data is {description}, with its {n_topics} topics.
A random 70% is for training, and the features are sublinear TF-IDF.

Each system predicts its best label, and any other whose score reaches a threshold. Each gets the threshold
with the best micro F1 on a fifth of the training part, after training on the rest. That is how lithier's
default, a margin of {default}, was chosen, and its rows use the default.
Prediction is of the best {most} labels.

{table}
"""


class Part(NamedTuple):
    """Rows, and a matrix of 0 and 1 with a column a topic."""

    X: sparse.csr_matrix
    Y: np.ndarray


class LithierSets(Hierarchy):
    def scores(self, X: Any, n_labels: int) -> np.ndarray:
        routes = self.model.route(X, MOST_LABELS)
        scores = np.full((X.shape[0], n_labels + 1), -np.inf)  # the last column takes unfilled places
        np.put_along_axis(scores, routes.classes, routes.margins, axis=1)
        return scores[:, :-1]


class LiblinearSets(System):
    def training_input(self, X: Any, y: np.ndarray) -> tuple:
        return X.astype(np.float64), y

    def warm_up(self, *data: Any) -> None:
        self.fit(np.eye(4 * cpu_count()), np.eye(4 * cpu_count(), dtype=int))  # starts the workers

    def estimator(self) -> Any:
        return OneVsRestClassifier(LinearSVC(tol=0.1, random_state=0), n_jobs=-1)

    def scores(self, X: Any, n_labels: int) -> np.ndarray:
        return self.model.decision_function(X)


class NapkinSets(NapkinXC):
    def scores(self, X: Any, n_labels: int) -> np.ndarray:
        return _as_scores(self.model.predict_proba(X, top_k=MOST_LABELS), n_labels)


class OmikujiSets(Omikuji):
    def scores(self, X: Any, n_labels: int) -> np.ndarray:
        return _as_scores(self.rank(X, MOST_LABELS), n_labels)


def _as_scores(rankings: list[list[tuple[int, float]]], n_labels: int) -> np.ndarray:
    scores = np.zeros((len(rankings), n_labels))
    for row, ranking in zip(scores, rankings, strict=True):
        for label, score in ranking:
            row[label] = score
    return scores


SYSTEMS = {  # with the thresholds to choose from
    "lithier": (LithierSets, np.array([MIN_MARGIN_IN_SET])),
    "lithier, C = 1": (partial(LithierSets, C=1), np.array([MIN_MARGIN_IN_SET])),
    "LinearSVC, one-vs-rest": (LiblinearSets, MARGINS),
    "napkinXC": (NapkinSets, PROBABILITIES),
    "Omikuji": (partial(OmikujiSets, trees=3), PROBABILITIES),
    "Omikuji, 1 tree": (partial(OmikujiSets, trees=1), PROBABILITIES),
}


def divide(whole: Part, share: float) -> tuple[Part, Part]:
    """The first rows and the others, weighted by the first."""
    cut = int(share * len(whole.Y))
    weigh = TfidfTransformer(sublinear_tf=True).fit(whole.X[:cut]).transform
    first, second = (Part(weigh(whole.X[rows]), whole.Y[rows]) for rows in (slice(cut), slice(cut, None)))
    return first, second


def label_sets(scores: np.ndarray, threshold: float) -> np.ndarray:
    """Each row's best label, and those that reach the threshold."""
    return scores >= np.minimum(threshold, scores.max(axis=1, keepdims=True))


def run(make: Callable, train: Part, test: Part, patience: float) -> tuple[np.ndarray, float, float]:
    """A system's scores for the test part, its seconds to fit, and its microseconds a text to predict."""
    with TemporaryDirectory() as folder:
        system = make(Path(folder))
        data, queries = system.training_input(*train), system.test_input(test.X)
        system.warm_up(*data)
        fit = seconds(lambda: system.refit(*data), patience)
        system.save()
        scores = partial(system.scores, queries, test.Y.shape[1])
        return scores(), fit, 1e6 * seconds(scores, patience) / len(test.Y)


def measure(name: str, counts: Part) -> list:
    """One system's row of the table."""
    from joblib.externals.loky import get_reusable_executor

    silence()
    (make, thresholds), (train, test) = SYSTEMS[name], divide(counts, 0.7)
    known, held_out = divide(Part(counts.X[: len(train.Y)], train.Y), 0.8)
    trial = run(make, known, held_out, patience=0)[0]
    threshold = max(
        thresholds, key=lambda each: f1_score(held_out.Y, label_sets(trial, each), average="micro")
    )
    scores, fit, predict = run(make, train, test, patience=2)
    get_reusable_executor().shutdown()  # joblib's idle workers would keep this process from ending
    predicted = label_sets(scores, threshold)
    f1s = [f1_score(test.Y, predicted, average=mean, zero_division=0) for mean in ("micro", "macro")]
    return [name, *f1s, test.Y[np.arange(len(scores)), scores.argmax(axis=1)].mean(), fit, predict, threshold]


@click.command(help=__doc__)
@click.option("--out", type=Path, default="results/benchmarks/labels.md", show_default=True)
def main(out: Path) -> None:
    corpus = load_rcv1(fetched({"dataset": "rcv1"})["rcv1"])
    Y = np.zeros((corpus.n_rows, len(corpus.members)), np.int8)
    for topic, rows in enumerate(corpus.members.values()):
        Y[rows, topic] = 1
    order = np.random.default_rng(0).permutation(len(Y))
    counts = Part(corpus.X[order].astype(np.float32), Y[order])
    rows = [apart(measure, name, counts) for name in SYSTEMS]
    table = tabulate(rows, HEADER, "pipe", floatfmt=["", ".4f", ".4f", ".4f", ".2f", ".1f", ".2f"])
    facts = {"description": corpus.description, "n_topics": Y.shape[1], "default": MIN_MARGIN_IN_SET}
    write_text(out, PAGE.format(table=table, most=MOST_LABELS, **facts, **hardware()))


if __name__ == "__main__":
    main()
