"""From raw text to a label: the vectoriser and the many-class hierarchy as one estimator."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lithier.errors import LithierError
from lithier.hierarchy.classifier import RelaxedHierarchyClassifier, check_class_count, check_count
from lithier.hierarchy.routing import Routes
from lithier.model import archive
from lithier.model.memory import check_memory
from lithier.model.model import Model
from lithier.text.inputs import Inputs, as_texts
from lithier.text.vectorizer import TextVectorizer

_OF_THE_MACHINE = ("n_jobs", "max_memory")


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Sort texts of any script into many classes. This is what `lithier train` fits and saves.

    Parameters
    ----------
    words, characters, scheme, max_terms : as in `TextVectorizer`.
    delta, beam, C, prune, features_per_class, n_jobs, random_state : as in `RelaxedHierarchyClassifier`.
    max_memory : in GB; a job that would need more is refused at once. By default, what is free.

    Attributes
    ----------
    classes_ : the labels.
    model_ : the fitted n-grams, hierarchy and weights.

    >>> model = TextClassifier().fit(["tree feller", "tax adviser"], ["forestry", "finance"])
    >>> model.predict(["felling trees"]).tolist()
    ['forestry']
    """

    def __init__(
        self,
        *,
        words: tuple[int, int] | None = (1, 2),
        characters: tuple[int, int] | None = (3, 5),
        scheme: str = "lib_lif",
        max_terms: int = 500_000,
        delta: float = 0.6,
        beam: int = 4,
        C: float = 2.0,
        prune: float = 0.02,
        features_per_class: int | None = None,
        max_memory: float | None = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.words = words
        self.characters = characters
        self.scheme = scheme
        self.max_terms = max_terms
        self.delta = delta
        self.beam = beam
        self.C = C
        self.prune = prune
        self.features_per_class = features_per_class
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Iterable[str], y: Any) -> Self:
        texts, labels = as_texts(X), np.asarray(y, object)
        if labels.shape != (len(texts),) or pd.isna(labels).any():
            raise LithierError(f"There are {len(texts):,} texts, and each needs one label.")
        if not any(isinstance(label, str) for label in labels):
            labels = np.asarray(y)
        vectorizer = _configured(TextVectorizer(), self.get_params())
        hierarchy = _configured(RelaxedHierarchyClassifier(), self.get_params())
        hierarchy.check_parameters()
        check_class_count(pd.unique(labels))
        check_memory(sum(map(len, texts)), self.characters is not None, self.max_memory)
        hierarchy.fit(vectorizer.fit_transform(texts), labels)
        parameters = {key: value for key, value in self.get_params().items() if key not in _OF_THE_MACHINE}
        self.model_ = Model(
            vectorizer.space_, hierarchy.graph_, hierarchy.weights_, hierarchy.classes_, parameters
        )
        return self

    @property
    def classes_(self) -> np.ndarray:
        return self.model_.classes

    def predict(self, X: Iterable[str]) -> np.ndarray:
        best = self._routes(X, 1).classes[:, 0]
        return self.classes_[best]

    def predict_top_k(self, X: Iterable[str], k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Each text's k best labels and their scores; None and 0 where the beam reached fewer than k."""
        routes = self._routes(X, k)
        return np.append(self.classes_.astype(object), [None])[routes.classes], routes.scores

    def save(self, path: str | PathLike) -> None:
        """Write one file of JSON and arrays, atomically."""
        archive.save(Path(path), self._model())

    @classmethod
    def load(cls, path: str | PathLike) -> Self:
        """Read a saved model. No code in the file is run, and every index in it is checked."""
        model, classifier = archive.load(Path(path)), cls()
        classifier.model_ = model
        return _configured(classifier, model.parameters)

    def _routes(self, X: Iterable[str], k: int) -> Routes:
        check_count("k", k)
        return self._model().search(Inputs.of_texts(X), k, self.n_jobs)[0]

    def _model(self) -> Model:
        """With the beam as it is now, since it may be changed after training."""
        check_is_fitted(self)
        check_count("beam", self.beam)
        return self.model_._replace(parameters=self.model_.parameters | {"beam": self.beam})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _configured(estimator: Any, parameters: dict[str, Any]) -> Any:
    return estimator.set_params(
        **{key: parameters[key] for key in estimator.get_params() if key in parameters}
    )
