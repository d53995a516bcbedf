"""From raw text to a label: the vectoriser and the many-class hierarchy as one estimator."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lithier.errors import LithierError
from lithier.hierarchy.classifier import RelaxedHierarchyClassifier, check_class_count
from lithier.hierarchy.routing import Routes
from lithier.model import archive
from lithier.model.memory import check_memory
from lithier.text.vectorizer import TextVectorizer, as_texts, batches

_CHARACTERS_A_BATCH = 4_000_000


class Search(NamedTuple):
    features: sparse.csr_matrix
    routes: Routes
    has_word: np.ndarray  # whether each text has a word that training met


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
    vectorizer_, hierarchy_ : the two fitted parts.
    columns_ : the names of the text and label columns that `lithier train` read.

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
        vectorizer, hierarchy = self._part(TextVectorizer()), self._part(RelaxedHierarchyClassifier())
        hierarchy.check_parameters()
        check_class_count(pd.unique(labels))
        check_memory(sum(map(len, texts)), self.characters is not None, self.max_memory)
        hierarchy.fit(vectorizer.fit_transform(texts), labels)
        return self._made_of(vectorizer, hierarchy, ["text", "label"])

    def predict(self, X: Iterable[str]) -> np.ndarray:
        best = self._routes(X, 1).classes[:, 0]
        return self.classes_[best]

    def predict_top_k(self, X: Iterable[str], k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Each text's k best labels and their scores; None and 0 where the beam reached fewer than k."""
        routes = self._routes(X, k)
        return np.append(self.classes_.astype(object), [None])[routes.classes], routes.scores

    def search(self, X: Iterable[str], k: int = 1) -> Search:
        """The search in full, for texts that are few enough to vectorise at once."""
        check_is_fitted(self)
        self.vectorizer_.n_jobs = self.hierarchy_.n_jobs = self.n_jobs
        self.hierarchy_.beam = self.beam
        features = self.vectorizer_.transform(X)
        # Words are the first block, and a row's columns rise.
        firsts = np.append(features.indices, 0)[features.indptr[:-1]]
        has_word = (np.diff(features.indptr) > 0) & (firsts < len(self.vectorizer_.blocks_[0].vocabulary))
        return Search(features, self.hierarchy_.route(features, k), has_word)

    def save(self, path: str | PathLike) -> None:
        """Write one file of JSON and arrays, atomically."""
        check_is_fitted(self)
        archive.save(
            Path(path), archive.Parts(self.get_params(), self.vectorizer_, self.hierarchy_, self.columns_)
        )

    @classmethod
    def load(cls, path: str | PathLike) -> Self:
        """Read a saved model. No code in the file is run, and every index in it is checked."""
        parts = archive.load(Path(path))
        model = cls(**{key: value for key, value in parts.parameters.items() if key in cls().get_params()})
        return model._made_of(model._part(parts.vectorizer), model._part(parts.hierarchy), parts.columns)

    def _routes(self, X: Iterable[str], k: int) -> Routes:
        texts = as_texts(X)
        spans = batches([len(text) + 2 for text in texts], _CHARACTERS_A_BATCH)
        parts = [self.search(texts[span], k).routes for span in spans]
        return Routes(*map(np.concatenate, zip(*parts, strict=True)))

    def _part(self, part: Any) -> Any:
        return part.set_params(
            **{key: value for key, value in self.get_params().items() if key in part.get_params()}
        )

    def _made_of(
        self, vectorizer: TextVectorizer, hierarchy: RelaxedHierarchyClassifier, columns: list[str]
    ) -> Self:
        self.vectorizer_, self.hierarchy_, self.columns_ = vectorizer, hierarchy, columns
        self.classes_ = hierarchy.classes_
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
