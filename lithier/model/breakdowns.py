"""The tables of an evaluation: where errors are made, and what is gained by answering fewer rows."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TypedDict

import numpy as np

from lithier.errors import LithierError
from lithier.hierarchy.graph import Graph
from lithier.model.answers import Answers
from lithier.model.lineages import Lineages
from lithier.model.model import Model
from lithier.model.taxonomy import Taxonomy
from lithier.statistics.proportions import thresholds_by_tenths

_PRECISIONS = (0.8, 0.9, 0.95, 0.99)


class Confusion(TypedDict):
    """How often one class was taken for another."""

    true: str
    predicted: str
    count: int


class LevelErrors(TypedDict):
    """The errors that were made at one level of the learned hierarchy."""

    level: int
    errors: int
    share: float


class LevelAccuracy(TypedDict):
    """The accuracy at one level of the code tree, over the texts whose true code is that deep."""

    level: int
    texts: int
    accuracy: float


class ScoreCoverage(TypedDict):
    """What `predict --threshold` would answer, and how well."""

    threshold: float
    coverage: float
    accuracy: float


class AskedPrecision(TypedDict):
    """What `predict --precision` would accept, and how well. `by_ancestors` is part of `coverage`."""

    asked: float
    coverage: float
    by_ancestors: float
    precision: float | None


def errors_by_level(graph: Graph, true: np.ndarray, leaves: np.ndarray) -> list[LevelErrors]:
    """Where each error was made: at the last node on its path that still held the true class.

    The root is level 1. A label that the model lacks is lost at level 0. An error above a leaf is what the
    paper calls blocking.
    """
    paths, held = graph.paths(), [set(graph.classes(node).tolist()) for node in range(graph.n_nodes)]
    levels = Counter(
        sum(code in held[node] for node in paths[leaf]) for code, leaf in zip(true, leaves, strict=True)
    )
    return [
        LevelErrors(level=level, errors=levels[level], share=levels[level] / max(len(true), 1))
        for level in range(0 if levels[0] else 1, max(map(len, paths)) + 1)
    ]


def accuracy_by_level(taxonomy: Taxonomy, pairs: Sequence[tuple[str, str]]) -> list[LevelAccuracy]:
    """From pairs of a true and a predicted code. The top of the tree is level 1."""
    texts, right = Counter[int](), Counter[int]()
    for (true, predicted), count in Counter(pairs).items():
        above_prediction = taxonomy.lineage(predicted)
        for level, code in enumerate(reversed(taxonomy.lineage(true)), 1):
            texts[level] += count
            right[level] += count if code in above_prediction else 0
    return [
        LevelAccuracy(level=level, texts=n, accuracy=right[level] / n) for level, n in sorted(texts.items())
    ]


def coverage_by_score(scores: np.ndarray, right: np.ndarray) -> list[ScoreCoverage]:
    """At thresholds that answer about a tenth fewer rows each."""
    thresholds = np.floor(thresholds_by_tenths(scores) * 1e4) / 1e4
    return [
        ScoreCoverage(threshold=threshold, coverage=float(kept.mean()), accuracy=float(right[kept].mean()))
        for threshold in np.unique(thresholds).tolist()
        if (kept := scores >= threshold).any()
    ]


def asked_precisions(
    model: Model, answers: Answers, right: np.ndarray, label_sets: Sequence[Sequence[str]]
) -> list[AskedPrecision]:
    """At the usual precisions that the model can reach. `right` marks the true places of rankings."""
    lineages, held = Lineages.of(model.classes.tolist(), model.taxonomy), right[answers.chosen][:, None]
    if model.taxonomy:
        above_truth = [model.taxonomy.lineage(labels[0]) for labels in label_sets]
        above_best = lineages.nodes[answers.routes.classes[:, 0]].tolist()
        pairs = zip(above_best, above_truth, strict=True)
        held = np.array([[str(lineages.names[node]) in true for node in nodes] for nodes, true in pairs])
    rows = []
    for asked in _PRECISIONS:
        with suppress(LithierError):
            steps = answers.accepted(lineages, model.thresholds(asked))[answers.chosen]
            accepted = np.flatnonzero(steps >= 0)
            rows.append(
                AskedPrecision(
                    asked=asked,
                    coverage=len(accepted) / len(steps),
                    by_ancestors=float(np.mean(steps > 0)),
                    precision=float(held[accepted, steps[accepted]].mean()) if len(accepted) else None,
                )
            )
    return rows
