"""The formulas of the term weights (Du et al. 2018, eq. 6-9). `weighting.py` describes them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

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
    sublinear_tf: bool = True
    shifted: bool = False

    @staticmethod
    def of(counts: sparse.csr_matrix, scheme: str) -> "TermWeights":
        n_documents, n_terms = counts.shape
        document_share = np.bincount(counts.indices, minlength=n_terms) / n_documents
        occurrences = np.bincount(counts.indices, counts.data, n_terms)
        return TermWeights(
            -np.log(np.where(document_share > 0, document_share, 1)).astype(counts.dtype),
            least_information(document_share).astype(counts.dtype),
            least_information(occurrences / (occurrences.sum() or 1)).astype(counts.dtype),
            scheme,
        )

    def weigh(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        weights = counts.copy()
        weights.data[:] = self._present(counts)
        weights.eliminate_zeros()
        return weights

    def absent(self) -> np.ndarray:
        if self.scheme == "tfidf":
            return np.zeros_like(self.idf)
        return self._combine(-self.document_information, -self.token_information)

    def _present(self, counts: sparse.csr_matrix) -> np.ndarray:
        tf, terms = counts.data, counts.indices
        if self.scheme == "tfidf":
            return (1 + np.log(tf) if self.sublinear_tf else tf) * self.idf[terms]
        lengths = np.repeat(np.asarray(counts.sum(axis=1)).ravel(), np.diff(counts.indptr))
        in_collection = self.document_information[terms]
        lif = least_information(tf / lengths) - self.token_information[terms]
        return self._combine(1 - in_collection, lif) * (in_collection > 0)

    def _combine(self, lib: np.ndarray, lif: np.ndarray) -> np.ndarray:
        if self.scheme == "lib_lif":
            return (lib + 1) * (lif + 1) if self.shifted else lib * lif
        return lib if self.scheme == "lib" else lif


def check_scheme(scheme: str) -> None:
    if scheme not in SCHEMES:
        raise LithierError(f"Unknown scheme {scheme!r}. {suggest(str(scheme), SCHEMES)}")
