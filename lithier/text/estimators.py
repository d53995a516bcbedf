"""The text features as scikit-learn transformers."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix
from lithier.text.features import FeatureSettings, fit_features
from lithier.text.inputs import Inputs
from lithier.text.weighting import AUTO, SCHEMES, TermWeights, Weighting, check_scheme


class TextVectorizer(TransformerMixin, BaseEstimator):
    """Convert texts of any script to weighted word and character n-grams.

    Words and characters are two blocks of columns. Each block is weighted and scaled to unit length, and then
    the whole row is scaled to unit length.

    Parameters
    ----------
    words : tuple of (int, int) or None, default=(1, 2)
        The shortest and the longest word n-gram, from 1 to 10, or None for no words.
    characters : tuple of (int, int) or None, default=(3, 5)
        The shortest and the longest character n-gram, from 1 to 10, or None for none. They stay within a word
        and the space on each side of it.
    scheme : {"auto", "tfidf", "lib", "lif", "lib_lif"}, default="auto"
        How terms are weighted; `LeastInformationTransformer` gives the formulas. ``"auto"`` is ``"tfidf"``
        with sublinear tf where the median training text has 25 words or more, and else ``"lib_lif"``.
    max_terms : int, default=500000
        The most n-grams that each block keeps: those of highest document frequency.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores.
    sublinear_tf : bool, default=False
        For ``scheme="tfidf"``, use 1 + ln tf in place of tf.

    Attributes
    ----------
    scheme_ : str
        The scheme that is used. It is never ``"auto"``.
    space_ : FeatureSpace
        The n-grams of each block, and their weights.

    Examples
    --------
    >>> vectorizer = TextVectorizer(characters=None).fit(["Tree feller", "Tree surgeon"])
    >>> vectorizer.get_feature_names_out().tolist()
    ['tree', 'tree feller', 'feller', 'tree surgeon', 'surgeon']
    """

    def __init__(
        self,
        words: tuple[int, int] | None = (1, 2),
        characters: tuple[int, int] | None = (3, 5),
        scheme: str = AUTO,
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
        """Learn the n-grams of the texts, and their weights.

        Parameters
        ----------
        X : iterable of str
            The training texts.
        y : any, default=None
            Ignored. It is there for scikit-learn's pipelines.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> sparse.csr_matrix:
        """Learn from the texts, and return their features.

        Parameters
        ----------
        X : iterable of str
            The training texts.
        y : any, default=None
            Ignored. It is there for scikit-learn's pipelines.
        """
        check_scheme(self.scheme)
        inputs = Inputs.of_texts(X)
        features = FeatureSettings(words=self.words, characters=self.characters, max_terms=self.max_terms)
        counted = features.count(inputs, self.n_jobs)
        weighting = Weighting(self.scheme, self.sublinear_tf).chosen(inputs.median_words)
        self.space_, rows = fit_features(counted, weighting, self.n_jobs)
        self.scheme_ = weighting.scheme
        return as_matrix(rows)

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        """Return one row of unit length per text. A text with no known n-gram gets an empty row.

        Parameters
        ----------
        X : iterable of str
            The texts to convert.
        """
        check_is_fitted(self)
        return self.space_.transform(Inputs.of_texts(X), self.n_jobs)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the n-grams. Character n-grams are in brackets, where a space marks a word boundary.

        Parameters
        ----------
        input_features : any, default=None
            Ignored. It is there for scikit-learn's pipelines.
        """
        check_is_fitted(self)
        terms = [self.space_.term(feature) for feature in range(self.space_.n_features)]
        return np.array(terms, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


class LeastInformationTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn term counts into weights (Du et al. 2018, eq. 7-9).

    Given N training documents of total length L, a term with document frequency n_t and total count F_t,
    which occurs tf times in a document of length L_d, has this weight, where g(p) = p (1 - ln p):

    - ``"tfidf"``: tf ln(N / n_t)
    - ``"lib"``: 1 - g(n_t / N)
    - ``"lif"``: g(tf / L_d) - g(F_t / L), which can be negative
    - ``"lib_lif"``: lib * lif

    The paper gives an absent term the weight -g(.). Here it is 0, which keeps the matrix sparse;
    `absent_weights` returns the paper's values. A term not seen in training also has weight 0.

    Parameters
    ----------
    scheme : {"tfidf", "lib", "lif", "lib_lif"}, default="lib_lif"
        Which of the four weights above to use.
    norm : {"l2", "l1"} or None, default="l2"
        The norm under which each row is scaled to 1, or None to leave the rows unscaled.
    sublinear_tf : bool, default=False
        For ``"tfidf"``, use 1 + ln tf in place of tf.
    shifted : bool, default=False
        For ``"lib_lif"``, use (lib + 1)(lif + 1), the form known from retrieval.

    Attributes
    ----------
    weights_ : TermWeights
        Each term's statistics in the training documents.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if `X` was a data frame whose column names are all strings.

    Examples
    --------
    >>> LeastInformationTransformer("lib", norm=None).fit_transform([[2, 1], [0, 3]]).toarray().round(3)
    array([[0.153, 0.   ],
           [0.   , 0.   ]])
    """

    def __init__(
        self,
        scheme: str = "lib_lif",
        norm: str | None = "l2",
        sublinear_tf: bool = False,
        shifted: bool = False,
    ) -> None:
        self.scheme = scheme
        self.norm = norm
        self.sublinear_tf = sublinear_tf
        self.shifted = shifted

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each term's document frequency and total count.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The count of each term in each training document.
        y : any, default=None
            Ignored. It is there for scikit-learn's pipelines.
        """
        check_scheme(self.scheme, list(SCHEMES))
        counts = self._counts(X, reset=True)
        self.weights_ = TermWeights.of(counts, self.scheme, self.sublinear_tf, self.shifted)
        return self

    def transform(self, X: Any) -> sparse.csr_matrix:
        """Return the weights of these counts, as a sparse matrix even if they were dense.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The count of each term in each document.
        """
        check_is_fitted(self)
        weights = as_matrix(self.weights_.weigh(self._counts(X, reset=False))).copy()
        weights.eliminate_zeros()
        if self.norm:
            return normalize(weights, self.norm, copy=False)
        return weights

    def absent_weights(self) -> np.ndarray:
        """Return the weight that equations 8 and 9 give each term in a document that lacks it."""
        check_is_fitted(self)
        return self.weights_.absent()

    def _counts(self, X: Any, reset: bool) -> CsrArrays:
        """Validate X, and return it with one stored entry per term that is present."""
        floats = [np.float64, np.float32]
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=floats, ensure_non_negative=True)
        counts = X if isinstance(X, sparse.csr_matrix) else sparse.csr_matrix(X)
        if not (counts.has_canonical_format and counts.data.all()):
            counts = counts.copy()
            counts.sum_duplicates()
            counts.eliminate_zeros()
        return as_csr_arrays(counts, counts.dtype)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
