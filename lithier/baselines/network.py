"""The neural network and cross-validation of Yacob et al.'s Table V, with WEKA's defaults.

The table's digits depend on the exact row order and initial weights, so Java's random number generator is
reimplemented here.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lithier.compiled import kernel

_RATE = 0.3
_MOMENTUM = 0.2
_N_FOLDS = 10
_MULTIPLIER = 0x5DEECE66D
_MASK = (1 << 48) - 1


def pooled_rmse(X: np.ndarray, labels: np.ndarray, **network: Any) -> float:
    """Return the network's RMSE, pooled over ten folds.

    Numeric labels are treated as regression targets, as in the paper, so the error is then in their units.
    """
    if not X.size:
        X = np.zeros((len(X), 1))
    try:
        y = labels.astype(float)
        nominal = False
    except ValueError:
        _, y = np.unique(labels, return_inverse=True)
        nominal = True
    errors = []
    for train, test in folds(y, nominal):
        if nominal:
            classifier = NetworkClassifier(**network).fit(X[train], y[train])
            residuals = np.eye(y.max() + 1)[y[test]]
            residuals[:, classifier.classes_] -= classifier.predict_proba(X[test])
        else:
            regressor = NetworkRegressor(**network).fit(X[train], y[train])
            residuals = y[test] - regressor.predict(X[test])
        errors.append(residuals.ravel())
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def folds(y: np.ndarray, nominal: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the training and test rows of each of the ten folds, in WEKA's order."""
    random = JavaRandom(1)
    order = random.shuffled(np.arange(len(y)))
    if nominal:
        grouped = _group_by_class(order.tolist(), y)
        order = np.concatenate([grouped[start::_N_FOLDS] for start in range(_N_FOLDS)]).astype(int)
    parts = np.array_split(order, _N_FOLDS)
    for fold, test in enumerate(parts):
        yield random.shuffled(np.concatenate(parts[:fold] + parts[fold + 1 :])), test


def _group_by_class(order: list[int], y: np.ndarray) -> list[int]:
    """Group the rows by class with WEKA's swaps. A stable sort would give a different order."""
    position = 1
    while position < len(order):
        current = y[order[position - 1]]
        for other in range(position, len(order)):
            if y[order[other]] == current:
                order[position], order[other] = order[other], order[position]
                position += 1
        position += 1
    return order


class _Range(NamedTuple):
    """Scales columns to [-1, 1] by their training range; a missing value becomes 0."""

    middle: np.ndarray
    half: np.ndarray

    @staticmethod
    def of(values: np.ndarray) -> "_Range":
        low = np.nan_to_num(np.fmin.reduce(values))
        high = np.nan_to_num(np.fmax.reduce(values))
        return _Range((high + low) / 2, np.where(high > low, (high - low) / 2, 1))

    def scale(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.nan_to_num((values - self.middle) / self.half))


class _Network(BaseEstimator):
    """A network with (inputs + outputs) // 2 sigmoid hidden units, or `max_hidden` if that is fewer."""

    def __init__(self, epochs: int = 500, max_hidden: int | None = None, seed: int = 0) -> None:
        self.epochs = epochs
        self.max_hidden = max_hidden
        self.seed = seed

    def _train(self, X: np.ndarray, targets: np.ndarray, linear: bool) -> Self:
        random = JavaRandom(self.seed)
        order = random.shuffled(np.arange(len(X)))
        n_inputs = X.shape[1]
        n_outputs = targets.shape[1]
        n_hidden = min((n_inputs + n_outputs) // 2, self.max_hidden or n_inputs + n_outputs)

        def draw(n_rows: int, n_columns: int) -> np.ndarray:
            numbers = [random.next_double() * 0.1 - 0.05 for _ in range(n_rows * n_columns)]
            return np.reshape(numbers, (n_rows, n_columns))

        output_biases = draw(1, n_outputs)
        hidden_biases = draw(1, n_hidden)
        self.hidden_weights_ = np.vstack([hidden_biases, draw(n_inputs, n_hidden)])
        self.output_weights_ = np.vstack([output_biases, draw(n_hidden, n_outputs)])
        self.range_ = _Range.of(X)
        inputs = self.range_.scale(X[order])
        _descend(inputs, targets[order], self.hidden_weights_, self.output_weights_, linear, self.epochs)
        return self

    def _outputs(self, X: Any, linear: bool) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return _predict(self.range_.scale(X), self.hidden_weights_, self.output_weights_, linear)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class NetworkClassifier(ClassifierMixin, _Network):
    """A network with one sigmoid output per class, trained on 0/1 targets."""

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a numeric matrix, in which NaN marks a missing value."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        return self._train(X, np.eye(len(self.classes_))[classes], linear=False)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each class's output, scaled so that each row sums to 1."""
        outputs = self._outputs(X, linear=False).clip(1e-300)
        return outputs / outputs.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the largest output."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]


class NetworkRegressor(RegressorMixin, _Network):
    """A network with one linear output, trained on the target scaled to [-1, 1]."""

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a numeric matrix, in which NaN marks a missing value."""
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", y_numeric=True)
        targets = y.astype(float)[:, None]
        self.target_range_ = _Range.of(targets)
        return self._train(X, self.target_range_.scale(targets), linear=True)

    def predict(self, X: Any) -> np.ndarray:
        """Return the output, in the target's own units."""
        return self._outputs(X, linear=True)[:, 0] * self.target_range_.half + self.target_range_.middle


@kernel(allocates=True)
def _descend(
    inputs: np.ndarray, targets: np.ndarray, first: np.ndarray, second: np.ndarray, linear: bool, epochs: int
) -> None:
    """Backpropagate the squared error, one sample at a time. Row 0 of a layer contains its biases."""
    hidden, outputs = np.empty(first.shape[1]), np.empty(second.shape[1])
    hidden_deltas, output_deltas = np.empty(len(hidden)), np.empty(len(outputs))
    first_steps, second_steps = np.zeros(first.shape), np.zeros(second.shape)
    for _ in range(epochs):
        for row in range(len(inputs)):
            _layer(inputs[row], first, False, hidden)
            _layer(hidden, second, linear, outputs)
            for k in range(len(outputs)):
                slope = 1.0 if linear else outputs[k] * (1 - outputs[k])
                output_deltas[k] = (targets[row, k] - outputs[k]) * slope
            for j in range(len(hidden)):
                error = 0.0
                for k in range(len(outputs)):
                    error += output_deltas[k] * second[j + 1, k]
                hidden_deltas[j] = error * hidden[j] * (1 - hidden[j])
            _step(hidden, output_deltas, second, second_steps)
            _step(inputs[row], hidden_deltas, first, first_steps)


@kernel(allocates=True)
def _predict(inputs: np.ndarray, first: np.ndarray, second: np.ndarray, linear: bool) -> np.ndarray:
    """Return the outputs for each row of inputs, through both layers."""
    hidden, outputs = np.empty(first.shape[1]), np.empty((len(inputs), second.shape[1]))
    for row in range(len(inputs)):
        _layer(inputs[row], first, False, hidden)
        _layer(hidden, second, linear, outputs[row])
    return outputs


@kernel(inline="always")
def _layer(inputs: np.ndarray, weights: np.ndarray, linear: bool, units: np.ndarray) -> None:
    """Fill `units` with a layer's outputs for one row of inputs."""
    for j in range(len(units)):
        units[j] = weights[0, j]
    for i in range(len(inputs)):
        for j in range(len(units)):
            units[j] += inputs[i] * weights[i + 1, j]
    if not linear:
        for j in range(len(units)):
            if abs(units[j]) > 45:  # where WEKA's sigmoid is flat
                units[j] = 1.0 if units[j] > 0 else 0.0
            else:
                units[j] = 1 / (1 + np.exp(-units[j]))


@kernel(inline="always")
def _step(inputs: np.ndarray, deltas: np.ndarray, weights: np.ndarray, steps: np.ndarray) -> None:
    """Move a layer's weights along its deltas, with momentum. `steps` keeps the last move."""
    for i in range(len(weights)):
        signal = inputs[i - 1] if i else 1.0
        for j in range(len(deltas)):
            steps[i, j] = _RATE * deltas[j] * signal + _MOMENTUM * steps[i, j]
            weights[i, j] += steps[i, j]


class JavaRandom:
    """A random number generator that gives the same numbers as Java's for the same seed."""

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def next_int(self, bound: int) -> int:
        """Return an integer in [0, bound)."""
        if bound & (bound - 1) == 0:
            return (bound * self._next(31)) >> 31
        while True:
            bits = self._next(31)
            if bits - bits % bound + bound - 1 < 1 << 31:  # else the last, partial run of `bound` numbers
                return bits % bound

    def next_double(self) -> float:
        """Return a float in [0, 1)."""
        return ((self._next(26) << 27) + self._next(27)) / (1 << 53)

    def shuffled(self, items: np.ndarray) -> np.ndarray:
        """Return a shuffled copy, made by swaps from the last position down to the second."""
        order = list(range(len(items)))
        for last in range(len(order) - 1, 0, -1):
            other = self.next_int(last + 1)
            order[last], order[other] = order[other], order[last]
        return items[order]

    def _next(self, n_bits: int) -> int:
        self._state = (self._state * _MULTIPLIER + 0xB) & _MASK
        return self._state >> (48 - n_bits)
