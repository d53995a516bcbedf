"""The vectorize stage: split, weigh and select. Everything is fitted on the training part alone."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_selection import mutual_info_classif
from sklearn.preprocessing import normalize
from sklearn.utils import get_tags

from lithier.config.axes import Choice
from lithier.config.plan import Cell
from lithier.datasets.dataset import Dataset
from lithier.datasets.published import printed_features
from lithier.datasets.sampling import Sample, class_pool, draw, fold_numbers, holdout
from lithier.errors import LithierError, warn
from lithier.experiment.encoding import coded, encoded, raw
from lithier.selection.columns import ColumnSelector
from lithier.selection.terms import TermSelector

MAX_DENSE_VALUES = 200_000_000


class Features(NamedTuple):
    train: Any
    test: Any
    values: dict[str, Any]  # for the cell's row of results
    details: dict[str, Any]  # for figures


class Split:
    """One draw of a data set, with the stages that its cells share."""

    def __init__(self, dataset: Dataset, cell: Cell) -> None:
        self.dataset, self._cell = dataset, cell
        self.seed = int(np.random.default_rng([cell.seed, cell.repeat, cell.fold, 1]).integers(2**31))
        self._kept: dict[str, tuple[str, Any]] = {}

    @property
    def kind(self) -> str:
        keys = self._cell.dataset.parameters
        return keys["protocol"] or (
            "fixed" if self.dataset.n_train else "folds" if keys["folds"] else "holdout"
        )

    @cached_property
    def parts(self) -> tuple[Sample, Sample]:
        """The training and the test part. The paper's protocol has all rows in both."""
        keys, dataset = self._cell.dataset.parameters, self.dataset
        random = np.random.default_rng([self._cell.seed, self._cell.repeat])
        pool = class_pool(dataset, keys["pool"], keys["classes"])
        sample = draw(dataset, pool, keys["classes"], keys["per_class"], keys["single_topic"], random)
        if self.kind == "fixed":
            is_test = sample.rows >= (dataset.n_train or 0)
        elif self.kind == "folds":
            is_test = fold_numbers(sample.labels, keys["folds"], random) == self._cell.fold
        elif self.kind == "holdout":
            is_test = holdout(sample.labels, keys["train_share"], random)
        else:
            return sample, sample
        if not is_test.any():
            raise LithierError("No row is left for testing. Draw more rows of each class.")
        return sample.part(~is_test), sample.part(is_test)

    def features(self, cell: Cell) -> Features:
        make = self._of_texts if self.dataset.is_text else self._of_table
        return self._once("features", [cell.weighting, cell.selection], lambda: make(cell))

    def _once(self, slot: str, key: object, compute: Callable[[], Any]) -> Any:
        """A slot holds its latest result alone, which is enough, as cells come in the grid's order."""
        if slot not in self._kept or self._kept[slot][0] != repr(key):
            self._kept[slot] = repr(key), compute()
        return self._kept[slot][1]

    @cached_property
    def _counts(self) -> list[sparse.csr_matrix]:
        return [self.dataset.X[part.rows].astype(np.float32) for part in self.parts]

    def _of_texts(self, cell: Cell) -> Features:
        transformer, norm, absent = cell.weighting.build("weighting")
        transformer, weights = self._once("weights", cell.weighting, lambda: self._weigh(transformer))
        selector, labels = self._selector(cell.selection), self.parts[0].labels
        terms = np.unique(self._counts[0].indices)
        if isinstance(selector, TermSelector):  # works on presence, so every weighting shares its result
            terms = self._once(
                repr(cell.selection), "", lambda: terms[_kept(selector, self._counts[0][:, terms], labels)]
            )
        elif selector is not None:
            seen = [as_taken(selector, normalize(part[:, terms])) for part in weights]
            if not hasattr(selector, "get_support"):
                return _transformed(selector, seen, labels)
            terms = terms[_kept(selector, seen[0], labels)]
        parts = [part[:, terms] for part in weights]
        if absent:
            lacking = transformer.absent_weights()[terms]
            parts = [
                np.where(_dense(n[:, terms]) > 0, _dense(w), lacking)
                for n, w in zip(self._counts, parts, strict=True)
            ]
        if norm not in (None, "none") and len(terms):
            parts = [normalize(part, norm) for part in parts]
        return Features(parts[0], parts[1], {"n_features": len(terms)}, {})

    def _weigh(self, transformer: Any) -> tuple[Any, list[sparse.csr_matrix]]:
        transformer.fit(self._counts[0])
        return transformer, [transformer.transform(counts) for counts in self._counts]

    def _of_table(self, cell: Cell) -> Features:
        frames, labels = [self.dataset.X.iloc[part.rows] for part in self.parts], self.parts[0].labels
        selector, names, details = self._selector(cell.selection), self.dataset.X.columns, {}
        if selector is None:
            kept = np.arange(len(names))
        elif isinstance(selector, str):
            kept = np.array(printed_features(cell.dataset.name, selector))
        elif isinstance(selector, ColumnSelector):
            kept = selector.fit(frames[0], labels).ranking_[: selector.n_features_]
            details = selector.outline() if not (cell.repeat or cell.fold) else {}
            if getattr(selector, "separated_", False):
                warn(f"{cell.dataset.label}: classes separate perfectly, so logistic p-values are doubtful.")
        elif hasattr(selector, "get_support"):
            kept = _kept(selector, coded(frames[0]), labels)
        else:
            return _transformed(selector, encoded(frames), labels)
        chosen = [frame.iloc[:, np.sort(kept)] for frame in frames]
        train, test = (
            [raw(frame) for frame in chosen] if cell.dataset.parameters["protocol"] else encoded(chosen)
        )
        values = {"n_features": len(kept), "features": " ".join(map(str, kept + 1))}
        return Features(
            train, test, values | _recovery(set(names[kept]), set(self.dataset.relevant)), details
        )

    def _selector(self, choice: Choice) -> Any:
        selector = choice.build("selection")
        if mutual_info_classif == getattr(selector, "score_func", None):  # takes these as arguments alone
            discrete = "auto" if self.dataset.is_text else (self.dataset.X.dtypes == "category").to_numpy()
            if choice.name == "mutual_information" and self.dataset.is_text:
                selector.score_func = lambda X, y: mutual_info_classif(X != 0, y)
            else:
                selector.score_func = partial(
                    mutual_info_classif, discrete_features=discrete, random_state=self.seed
                )
        return seeded(selector, self.seed, choice)


def seeded(estimator: Any, seed: int, choice: Choice) -> Any:
    """Give the cell's seed to every `random_state` that the config has not set."""
    if hasattr(estimator, "get_params"):
        for key, value in estimator.get_params().items():
            is_ours = key == "random_state" and key not in choice.parameters
            if key.endswith("random_state") and (value is None or is_ours):
                estimator.set_params(**{key: seed})
    return estimator


def as_taken(estimator: Any, matrix: Any) -> Any:
    """The matrix, made dense if the estimator takes no sparse one."""
    takes_sparse = not hasattr(estimator, "__sklearn_tags__") or get_tags(estimator).input_tags.sparse
    return matrix if takes_sparse or not sparse.issparse(matrix) else _dense(matrix)


def _dense(matrix: sparse.csr_matrix) -> np.ndarray:
    if (size := matrix.shape[0] * matrix.shape[1]) > MAX_DENSE_VALUES:
        raise LithierError(
            f"A dense matrix of {size:,} values is past the limit of {MAX_DENSE_VALUES:,}. Keep fewer terms."
        )
    return matrix.toarray()


def _kept(selector: Any, X: Any, labels: np.ndarray) -> np.ndarray:
    return np.flatnonzero(selector.fit(X, labels).get_support())


def _transformed(transformer: Any, parts: list, labels: np.ndarray) -> Features:
    train = transformer.fit_transform(parts[0], labels)
    return Features(train, transformer.transform(parts[1]), {"n_features": train.shape[1]}, {})


def _recovery(kept: set[str], relevant: set[str]) -> dict[str, float]:
    if not relevant:
        return {}
    return {
        "recovered": len(kept & relevant) / len(relevant),
        "spurious": len(kept - relevant),
        "exact": int(kept == relevant),
    }
