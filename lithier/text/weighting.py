"""Term weights: TF*IDF and the Least Information weights of Du et al. 2018."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from lithier.text.information import TermWeights, check_scheme


class LeastInformationTransformer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Turn term counts into weights (Du et al. 2018, eq. 7-9).

    With N training documents of total length L, a term that is in n_t of them F_t times in all, and tf
    times in a document of length L_d, weighs:

    - ``"tfidf"``: tf ln(N / n_t)
    - ``"lib"``: 1 - g(n_t / N)
    - ``"lif"``: g(tf / L_d) - g(F_t / L), which can be negative
    - ``"lib_lif"``: lib * lif

    The paper gives an absent term -g(.). Here it weighs 0, which keeps the matrix sparse;
    `absent_weights` has the printed values. A term that no training document holds weighs 0 too.

    Parameters
    ----------
    scheme : one of the four names above.
    norm : ``"l2"``, ``"l1"`` or None; how each row is scaled.
    sublinear_tf : for ``"tfidf"``, use 1 + ln tf in place of tf.
    shifted : for ``"lib_lif"``, use (lib + 1)(lif + 1), the form known from retrieval.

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
        """Learn in how many documents, and how often in all, each term occurs."""
        check_scheme(self.scheme)
        counts = self._counts(X, reset=True)
        self.weights_ = TermWeights.of(counts, self.scheme, self.sublinear_tf, self.shifted)
        return self

    def transform(self, X: Any) -> sparse.csr_matrix:
        """Return the weights of these counts, as a sparse matrix even if they were dense."""
        check_is_fitted(self)
        weights = self.weights_.weigh(self._counts(X, reset=False))
        return normalize(weights, self.norm, copy=False) if self.norm else weights

    def absent_weights(self) -> np.ndarray:
        """What equations 8 and 9 give each term in a document that lacks it."""
        check_is_fitted(self)
        return self.weights_.absent()

    def _counts(self, X: Any, reset: bool) -> sparse.csr_matrix:
        """X with one stored entry for each term that is present."""
        floats = [np.float64, np.float32]
        X = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=floats, ensure_non_negative=True)
        counts = X if isinstance(X, sparse.csr_matrix) else sparse.csr_matrix(X)
        if not (counts.has_canonical_format and counts.data.all()):
            counts = counts.copy()
            counts.sum_duplicates()
            counts.eliminate_zeros()
        return counts

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
