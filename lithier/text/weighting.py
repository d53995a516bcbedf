"""Du et al.'s formulas: term weights (eq. 6-9) and the scores that select terms (eq. 10-11).

`LeastInformationTransformer` documents the weights. The arguments of `tfidf`, `lib`, `lif`, `lib_lif` and
`unweighted` are the keys that a config gives those weightings.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.compiled.sparse import CsrArrays
from lithier.errors import LithierError, suggest

SCHEMES = ("tfidf", "lib", "lif", "lib_lif")
Norm = Literal["l2", "l1", "none", None]
Divergence = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Terms are scored in blocks of this many class-by-term cells, which bounds memory with many classes.
_BLOCK_CELLS = 1 << 22


def least_information(p: np.ndarray) -> np.ndarray:
    """Return g(p) = p (1 - ln p), with g(0) = 0 (eq. 6)."""
    return p * (1 - np.log(np.where(p > 0, p, 1)))


class FittedWeighting(Protocol):
    """`TermWeights`, or a study's imported transformer."""

    def weigh(self, counts: CsrArrays) -> CsrArrays:
        """Return the weights of these counts."""


class TermWeights(NamedTuple):
    """A collection's statistics per term, and the weighting scheme. Counts must store each term only once."""

    idf: np.ndarray
    document_information: np.ndarray
    token_information: np.ndarray
    scheme: str
    sublinear_tf: bool
    shifted: bool = False

    @staticmethod
    def of(
        counts: scipy.sparse.csr_matrix, scheme: str, sublinear_tf: bool, shifted: bool = False
    ) -> TermWeights:
        """Compute the statistics of these training documents."""
        document_frequencies, occurrences = _totals(counts.indices, counts.data, counts.shape[1])
        document_share = document_frequencies / counts.shape[0]
        return TermWeights(
            -np.log(np.where(document_share > 0, document_share, 1)).astype(counts.dtype),
            least_information(document_share).astype(counts.dtype),
            least_information(occurrences / (occurrences.sum() or 1)).astype(counts.dtype),
            scheme,
            bool(sublinear_tf),
            shifted,
        )

    def weigh(self, counts: CsrArrays) -> CsrArrays:
        """Replace each stored count by its weight."""
        return counts._replace(
            values=self.present(counts.starts.view(np.int64), counts.columns, counts.values)
        )

    def absent(self) -> np.ndarray:
        """Return the weight that the paper gives each term where it is absent."""
        if self.scheme == "tfidf":
            return np.zeros_like(self.idf)
        return self._combine(-self.document_information, -self.token_information)

    def present(self, starts: np.ndarray, terms: np.ndarray, tf: np.ndarray) -> np.ndarray:
        """Return the weight of each entry, from the three arrays of a CSR matrix of counts."""
        terms = terms.astype(np.intp)
        if self.scheme == "tfidf":
            return (1 + np.log(tf) if self.sublinear_tf else tf) * self.idf.take(terms)
        filled = np.flatnonzero(sizes := starts[1:] - starts[:-1])
        lengths = np.add.reduceat(tf, starts[filled]).repeat(sizes[filled])
        in_collection = self.document_information.take(terms)
        lif = least_information(tf / lengths) - self.token_information.take(terms)
        return self._combine(1 - in_collection, lif) * (in_collection > 0)

    def _combine(self, lib: np.ndarray, lif: np.ndarray) -> np.ndarray:
        if self.scheme == "lib_lif":
            return (lib + 1) * (lif + 1) if self.shifted else lib * lif
        return lib if self.scheme == "lib" else lif


@kernel
def _totals(terms: np.ndarray, counts: np.ndarray, n_terms: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's number of entries and their sum. `np.bincount` would copy both at twice the size."""
    document_frequencies, occurrences = np.zeros(n_terms), np.zeros(n_terms)
    for i in range(len(terms)):
        document_frequencies[np.uint64(terms[i])] += 1
        occurrences[np.uint64(terms[i])] += counts[i]
    return document_frequencies, occurrences


def check_scheme(scheme: str) -> None:
    """Raise an error if the name is not one of `SCHEMES`."""
    if scheme not in SCHEMES:
        raise LithierError(f"Unknown scheme {scheme!r}. {suggest(str(scheme), SCHEMES)}")


@dataclass(frozen=True)
class Weighting:
    """How to weight term counts, and how to scale the rows once terms have been selected."""

    scheme: str | None  # None leaves the counts as they are
    sublinear_tf: bool = False
    shifted: bool = False
    norm: Norm = "l2"
    absent: bool = False  # whether a term that a document lacks gets the paper's weight instead of 0

    def fit(self, counts: scipy.sparse.csr_matrix, labels: Any) -> FittedWeighting | None:
        """Learn the collection's statistics from the training counts."""
        return TermWeights.of(counts, self.scheme, self.sublinear_tf, self.shifted) if self.scheme else None


def tfidf(norm: Norm = "l2", sublinear_tf: bool = False) -> Weighting:
    """Weight terms by TF*IDF. `norm` scales the rows after selection."""
    return Weighting("tfidf", sublinear_tf, norm=norm)


def lib(norm: Norm = "l2", absent: bool = False) -> Weighting:
    """Weight terms by Least Information Binary (LIB). `absent` gives absent terms the paper's weights, in a
    dense matrix.
    """
    return Weighting("lib", norm=norm, absent=absent)


def lif(norm: Norm = "l2", absent: bool = False) -> Weighting:
    """Weight terms by Least Information Frequency (LIF)."""
    return Weighting("lif", norm=norm, absent=absent)


def lib_lif(norm: Norm = "l2", absent: bool = False, shifted: bool = False) -> Weighting:
    """Weight terms by the product of LIB and LIF; `shifted` adds 1 to each factor."""
    return Weighting("lib_lif", shifted=shifted, norm=norm, absent=absent)


def unweighted(norm: Norm = "none") -> Weighting:
    """Leave the counts, or an imported transformer's columns, unweighted."""
    return Weighting(None, norm=norm)


def chi_square(X: Any, y: Any) -> np.ndarray:
    """Return scikit-learn's chi-square statistic on the 0/1 matrix of term presence."""

    def pearson(seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
        return (seen - expected) ** 2 / expected

    return _score_terms(X, y, pearson, count_absence=False) * len(y)


def information_gain(X: Any, y: Any) -> np.ndarray:
    """Return the mutual information, in nats, of each term's presence and the class (Du et al. 2018, eq. 10).

    >>> information_gain([[1, 1], [0, 1]], ["a", "b"]).round(3)
    array([0.693, 0.   ])
    """
    return _score_terms(X, y, scipy.special.rel_entr)


def least_information_gain(X: Any, y: Any) -> np.ndarray:
    """Return each term's sum of |g(joint) - g(product of marginals)| over classes, present and absent.

    This is eq. 11 of Du et al. 2018, whose last "=" is read as "+".

    >>> least_information_gain([[1, 1], [0, 1]], ["a", "b"]).round(3)
    array([1.693, 0.   ])
    """
    return _score_terms(
        X, y, lambda joint, product: abs(least_information(joint) - least_information(product))
    )


def _score_terms(X: Any, y: Any, divergence: Divergence, count_absence: bool = True) -> np.ndarray:
    counts, class_sizes = _class_by_term(X, y)
    n_documents = class_sizes.sum()
    priors = class_sizes / n_documents
    document_frequencies = np.asarray(counts.sum(axis=0)).ravel()
    varying = np.flatnonzero((document_frequencies > 0) & (document_frequencies < n_documents))
    scores = np.zeros(len(document_frequencies))
    step = max(1, _BLOCK_CELLS // len(class_sizes))
    for start in range(0, len(varying), step):
        terms = varying[start : start + step]
        present = counts[:, terms].toarray()
        for cells in (present, class_sizes - present) if count_absence else (present,):
            parts = divergence(cells / n_documents, priors * (cells.sum(axis=0) / n_documents))
            # Sorted, so that terms with the same counts in other classes tie to the last bit.
            scores[terms] += np.sort(parts, axis=0).sum(axis=0)
    return scores


def _class_by_term(X: Any, y: Any) -> tuple[scipy.sparse.csc_matrix, np.ndarray]:
    """Count the documents of each class that contain each term. Also return the class sizes as a column."""
    X = scipy.sparse.csr_matrix(X if scipy.sparse.issparse(X) else np.asarray(X, float))
    codes = np.unique(np.ravel(y), return_inverse=True)[1]
    if X.shape[0] != len(codes) or not np.isfinite(X.data).all():
        raise LithierError(f"X must contain finite numbers, in one row for each of {len(codes):,} labels.")
    members = scipy.sparse.csr_matrix((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    return (members @ (X != 0)).tocsc(), np.bincount(codes)[:, None]
