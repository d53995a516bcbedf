"""From raw text to weighted word and character n-grams."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lithier.text.feature_space import FeatureSpace
from lithier.text.features import Features
from lithier.text.inputs import Inputs


class TextVectorizer(TransformerMixin, BaseEstimator):
    """Weigh the word and character n-grams of texts in any script.

    Words and characters are two blocks of columns. Each is weighted and scaled to unit length by itself,
    and then the whole row is.

    Parameters
    ----------
    words, characters : the shortest and longest n-gram, or None for none. Character n-grams stay within
        a word and the space on each side of it.
    scheme, sublinear_tf : the weighting, as in `LeastInformationTransformer`.
    max_terms : the most n-grams in a block; those in most documents are kept.
    n_jobs : threads; -1 uses all cores.

    >>> vectorizer = TextVectorizer(characters=None).fit(["Tree feller", "Tree surgeon"])
    >>> vectorizer.get_feature_names_out().tolist()
    ['tree', 'tree feller', 'feller', 'tree surgeon', 'surgeon']
    """

    def __init__(
        self,
        words: tuple[int, int] | None = (1, 2),
        characters: tuple[int, int] | None = (3, 5),
        scheme: str = "lib_lif",
        max_terms: int = 500_000,
        n_jobs: int | None = -1,
        sublinear_tf: bool = False,
    ) -> None:
        self.words = words
        self.characters = characters
        self.scheme = scheme
        self.max_terms = max_terms
        self.n_jobs = n_jobs
        self.sublinear_tf = sublinear_tf

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        """Learn the n-grams of the texts, and their weights."""
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> sparse.csr_matrix:
        """Learn from the texts, and return their features."""
        features = Features(self.words, self.characters, self.max_terms)
        self.space_, matrix = FeatureSpace.fit(
            features, self.scheme, self.sublinear_tf, Inputs.of_texts(X), self.n_jobs
        )
        return matrix

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """Return a row of unit length for each text. One with no known n-gram gets an empty row."""
        check_is_fitted(self)
        return self.space_.transform(Inputs.of_texts(X), self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """An n-gram of characters is in brackets, in which a space marks a word's edge."""
        check_is_fitted(self)
        return np.array(list(map(self.space_.term, range(self.space_.n_features))), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
