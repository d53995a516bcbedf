"""The cross-validation that gives Yacob et al.'s Table V digit for digit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from lithier.baselines.java_random import JavaRandom
from lithier.baselines.network import NetworkClassifier, NetworkRegressor

_N_FOLDS = 10


def pooled_rmse(X: np.ndarray, labels: np.ndarray, **network: Any) -> float:
    """Labels that are numbers are regressed on, as the paper did, so the error is then in their units."""
    X = X if X.size else np.zeros((len(X), 1))
    try:
        y, nominal = labels.astype(float), False
    except ValueError:
        y, nominal = np.unique(labels, return_inverse=True)[1], True
    errors = []
    for train, test in folds(y, nominal):
        if nominal:
            model = NetworkClassifier(**network).fit(X[train], y[train])
            wrong = np.eye(y.max() + 1)[y[test]]
            wrong[:, model.classes_] -= model.predict_proba(X[test])
        else:
            wrong = y[test] - NetworkRegressor(**network).fit(X[train], y[train]).predict(X[test])
        errors.append(wrong.ravel())
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def folds(y: np.ndarray, nominal: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training and test rows of each of the ten folds, in the order in which WEKA deals them."""
    random = JavaRandom(1)
    order = random.shuffled(np.arange(len(y)))
    if nominal:
        grouped = _grouped(order.tolist(), y)
        order = np.concatenate([grouped[start::_N_FOLDS] for start in range(_N_FOLDS)]).astype(int)
    parts = np.array_split(order, _N_FOLDS)
    for fold, test in enumerate(parts):
        yield random.shuffled(np.concatenate(parts[:fold] + parts[fold + 1 :])), test


def _grouped(order: list[int], y: np.ndarray) -> list[int]:
    """Rows of a class together. A stable sort would order them otherwise than these swaps do."""
    place = 1
    while place < len(order):
        current = y[order[place - 1]]
        for other in range(place, len(order)):
            if y[order[other]] == current:
                order[place], order[other] = order[other], order[place]
                place += 1
        place += 1
    return order
