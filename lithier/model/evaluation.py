"""Score a model on labelled texts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_fscore_support

from lithier.errors import some, warn
from lithier.hierarchy.graph import Graph
from lithier.model.model import Model
from lithier.text.inputs import Inputs

_COVERAGES = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
_N_CONFUSIONS = 10


def evaluate(
    model: Model, texts: Sequence[str], labels: Sequence[str], k: int, n_jobs: int = -1
) -> dict[str, Any]:
    """A label that training never met counts as an error. Macro means run over true and predicted classes."""
    known = [str(name) for name in model.classes.tolist()]
    codes, names = pd.factorize(np.array([*known, *labels], object))
    true = codes[len(known) :]
    (ranked, scores, leaves, *_), has_word = model.search(Inputs.of_texts(texts), k, n_jobs)
    predicted, unseen = ranked[:, 0], true >= len(known)
    wrong = predicted != true
    if unseen.any():
        warn(
            f"{unseen.sum():,} text(s) have labels that training never met, and count as errors: "
            f"{some(names[len(known) :])}."
        )
    if not has_word.all():
        warn(f"{np.sum(~has_word):,} text(s) are empty or have no known word.")
    confusions = Counter(zip(names[true[wrong]], names[predicted[wrong]], strict=True)).most_common(
        _N_CONFUSIONS
    )
    by_class = _by_class(true, predicted, names)
    return {
        "n": len(true),
        "accuracy": float(np.mean(~wrong)),
        "top_k": ranked.shape[1],
        "top_k_accuracy": float((ranked == true[:, None]).any(axis=1).mean()),
        **{
            f"macro_{key}": float(np.mean([each[key] for each in by_class]))
            for key in ("precision", "recall", "f1")
        },
        "unseen_labels": int(unseen.sum()),
        "no_known_word": int(np.sum(~has_word)),
        "errors_by_level": errors_by_level(model.graph, true[wrong], leaves[wrong, 0]),
        "coverage": _coverage(scores[:, 0], ~wrong),
        "confusions": [{"true": pair[0], "predicted": pair[1], "count": count} for pair, count in confusions],
        "per_class": by_class,
    }


def errors_by_level(graph: Graph, true: np.ndarray, leaves: np.ndarray) -> list[dict[str, Any]]:
    """Where each error was made: at the last node on its path that still held the true class.

    The root is level 1. A label that the model lacks is lost at level 0. An error above a leaf is what the
    paper calls blocking.
    """
    paths, held = graph.paths(), [set(graph.classes(node).tolist()) for node in range(graph.n_nodes)]
    levels = Counter(
        sum(code in held[node] for node in paths[leaf]) for code, leaf in zip(true, leaves, strict=True)
    )
    shown = range(0 if levels[0] else 1, max(map(len, paths)) + 1)
    return [
        {"level": level, "errors": levels[level], "share": levels[level] / max(len(true), 1)}
        for level in shown
    ]


def _by_class(true: np.ndarray, predicted: np.ndarray, names: np.ndarray) -> list[dict[str, Any]]:
    present = np.union1d(true, predicted)
    scores = precision_recall_fscore_support(true, predicted, labels=present, zero_division=0)
    return [
        {"label": name, "precision": precision, "recall": recall, "f1": f1, "support": int(support)}
        for name, precision, recall, f1, support in zip(
            names[present], *(each.tolist() for each in scores), strict=True
        )
    ]


def _coverage(scores: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    """What `predict --threshold` would give at thresholds that answer about a tenth fewer each."""
    thresholds = np.floor(np.quantile(scores, 1 - np.array(_COVERAGES), method="lower") * 1e4) / 1e4
    return [
        {"threshold": threshold, "coverage": float(kept.mean()), "accuracy": float(right[kept].mean())}
        for threshold in np.unique(thresholds).tolist()
        if (kept := scores >= threshold).any()
    ]
