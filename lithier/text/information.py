"""The formulas of the term weights (Du et al. 2018, eq. 6-9). `weighting.py` describes them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.errors import LithierError, suggest

SCHEMES = ("tfidf", "lib", "lif", "lib_lif")


def least_information(p: np.ndarray) -> np.ndarray:
    """g(p) = p (1 - ln p), with g(0) = 0 (eq. 6)."""
    return p * (1 - np.log(np.where(p > 0, p, 1)))


class TermWeights(NamedTuple):
    """A collection's statistics by term, and how to weigh by them. Counts store each present term once."""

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
        """The statistics of these training documents."""
        holders, occurrences = _totals(counts.indices, counts.data, counts.shape[1])
        document_share = holders / counts.shape[0]
        return TermWeights(
            -np.log(np.where(document_share > 0, document_share, 1)).astype(counts.dtype),
            least_information(document_share).astype(counts.dtype),
            least_information(occurrences / (occurrences.sum() or 1)).astype(counts.dtype),
            scheme,
            bool(sublinear_tf),
            shifted,
        )

    def weigh(self, counts: scipy.sparse.csr_matrix) -> scipy.sparse.csr_matrix:
        """The weight of each term that is present. One that weighs 0 is not stored."""
        values = self.present(counts.indptr, counts.indices, counts.data).astype(counts.dtype, copy=False)
        weights = scipy.sparse.csr_matrix((values, counts.indices.copy(), counts.indptr.copy()), counts.shape)
        if not values.all():
            weights.eliminate_zeros()
        return weights

    def absent(self) -> np.ndarray:
        """The weight that the paper gives each term where it is absent."""
        if self.scheme == "tfidf":
            return np.zeros_like(self.idf)
        return self._combine(-self.document_information, -self.token_information)

    def present(self, starts: np.ndarray, terms: np.ndarray, tf: np.ndarray) -> np.ndarray:
        """The weight of each entry, from the three arrays of a CSR matrix of counts."""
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
    """How many entries each term has, and their sum. `np.bincount` would copy both at twice the size."""
    holders, occurrences = np.zeros(n_terms), np.zeros(n_terms)
    for i in range(len(terms)):
        holders[np.uint64(terms[i])] += 1
        occurrences[np.uint64(terms[i])] += counts[i]
    return holders, occurrences


def check_scheme(scheme: str) -> None:
    """Refuse a name that is not one of `SCHEMES`."""
    if scheme not in SCHEMES:
        raise LithierError(f"Unknown scheme {scheme!r}. {suggest(str(scheme), SCHEMES)}")
