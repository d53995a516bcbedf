"""Du et al.'s formulas: term weights (eq. 6-9) and the scores that select terms (eq. 10-11).

`LeastInformationTransformer` documents the weights. The arguments of `tfidf`, `lib`, `lif`, `lib_lif`, `auto`
and `unweighted` are the keys that a config gives those weightings.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.compiled.sparse import CsrArrays, column_totals
from lithier.errors import LithierError, suggest

SCHEMES = {"tfidf": "TF*IDF", "lib": "LIB", "lif": "LIF", "lib_lif": "LIB*LIF"}
AUTO = "auto"
MIN_WORDS_OF_LONG_TEXT = 25  # chosen on validation parts: see results/benchmarks/validation.md
Norm = Literal["l2", "l1", "none", None]
Divergence = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Terms are scored in blocks of this many class-by-term cells, which bounds memory with many classes.
_BLOCK_CELLS = 1 << 22
_ROUNDINGS = 8  # a difference within this many rounding errors is 0, or scaling a row could blow it up
# The forms of a weight's dependence on tf: 1, tf, 1 + ln tf, and g(tf / length).
_CONSTANT, _LINEAR, _SUBLINEAR, _INFORMATION = range(4)


def least_information(p: np.ndarray) -> np.ndarray:
    """Return g(p) = p (1 - ln p), with g(0) = 0 (eq. 6)."""
    return p * (1 - np.log(np.where(p > 0, p, 1)))


class FittedWeighting(Protocol):
    """`TermWeights`, or a study's imported transformer."""

    def weigh(self, counts: CsrArrays) -> CsrArrays:
        """Return the weights of these counts."""


@dataclass(frozen=True, eq=False)
class TermWeights:
    """A collection's statistics per term, and the weighting scheme. Counts must store each term only once."""

    idf: np.ndarray
    document_information: np.ndarray
    token_information: np.ndarray
    scheme: str
    sublinear_tf: bool
    shifted: bool = False

    @staticmethod
    def of(counts: CsrArrays, scheme: str, sublinear_tf: bool, shifted: bool = False) -> TermWeights:
        """Compute the statistics of these training documents."""
        document_frequencies, occurrences = column_totals(counts)
        document_share = document_frequencies / (len(counts.starts) - 1)
        token_share = occurrences / (occurrences.sum() or 1)
        dtype = counts.values.dtype
        return TermWeights(
            idf=-np.log(np.where(document_share > 0, document_share, 1)).astype(dtype),
            document_information=least_information(document_share).astype(dtype),
            token_information=least_information(token_share).astype(dtype),
            scheme=scheme,
            sublinear_tf=bool(sublinear_tf),
            shifted=shifted,
        )

    @property
    def name(self) -> str:
        """The weighting, in words."""
        return name_of(self.scheme, self.sublinear_tf)

    def weigh(self, counts: CsrArrays) -> CsrArrays:
        """Replace each stored count by its weight."""
        weights = np.log(counts.values)  # NumPy's logarithm is vectorised, and a kernel's is not
        noise = _ROUNDINGS * float(np.finfo(weights.dtype).eps)
        _weigh(counts, self._form, self._lines, noise, weights)
        return counts._replace(values=weights)

    def absent(self) -> np.ndarray:
        """Return the weight that the paper gives each term where it is absent."""
        lib = -self.document_information
        lif = -self.token_information
        both = (lib + 1) * (lif + 1) if self.shifted else lib * lif
        return {"tfidf": np.zeros_like(lib), "lib": lib, "lif": lif, "lib_lif": both}[self.scheme]

    @property
    def _form(self) -> int:
        """The form of f in `_lines`."""
        if self.scheme == "tfidf" and self.sublinear_tf:
            return _SUBLINEAR
        if self.scheme == "tfidf":
            return _LINEAR
        if self.scheme == "lib":
            return _CONSTANT
        return _INFORMATION

    @cached_property
    def _lines(self) -> np.ndarray:
        """Each term's slope and root: every scheme is slope * (f(tf) - root), with f of one of four forms."""
        is_seen = self.document_information > 0
        lib = 1 - self.document_information
        lines = np.zeros((len(self.idf), 2), self.idf.dtype)
        slopes, roots = lines.T
        if self.scheme == "tfidf":
            slopes[:] = self.idf
        elif self.scheme == "lib":
            slopes[:] = lib * is_seen
        elif self.scheme == "lif":
            slopes[:] = is_seen
            roots[:] = self.token_information
        else:
            slopes[:] = (lib + self.shifted) * is_seen
            roots[:] = self.token_information - self.shifted
        return lines


@kernel(error_model="numpy", fastmath={"reassoc"})
def _weigh(counts: CsrArrays, form: int, lines: np.ndarray, noise: float, weights: np.ndarray) -> None:
    """Turn `weights`, which holds the logarithm of each count, into the weights."""
    starts, terms, tf, _ = counts
    for row in range(len(starts) - 1):
        first, end = starts[row], starts[row + 1]
        # f is base + per_log * ln tf, times tf in the forms that grow with it.
        base, per_log = 1.0, 1.0 if form == _SUBLINEAR else 0.0
        if form == _INFORMATION:
            length = 0.0
            for entry in range(first, end):
                length += tf[entry]
            base, per_log = (1 + np.log(length)) / length, -1 / length
        grows = (form == _LINEAR) | (form == _INFORMATION)
        for entry in range(first, end):
            weights[entry] = (base + per_log * weights[entry]) * (tf[entry] if grows else 1.0)
        for entry in range(first, end):  # apart from the loop above, which the compiler can vectorise
            slope, root = lines[terms[entry], 0], lines[terms[entry], 1]
            difference = weights[entry] - root
            weights[entry] = slope * difference if abs(difference) > noise * abs(root) else 0


def name_of(scheme: str, sublinear_tf: bool) -> str:
    """Return a weighting in words."""
    name = SCHEMES[scheme]
    if scheme == "tfidf" and sublinear_tf:
        name += " with sublinear tf"
    return name


def check_scheme(scheme: str, choices: Sequence[str] = (AUTO, *SCHEMES)) -> None:
    """Raise an error if the name is not one of the choices."""
    if scheme not in choices:
        raise LithierError(f"Unknown scheme {scheme!r}. {suggest(str(scheme), choices)}")


@dataclass(frozen=True)
class Weighting:
    """How to weight term counts, and how to scale the rows once terms have been selected."""

    scheme: str | None  # None leaves the counts as they are
    sublinear_tf: bool = False
    shifted: bool = False
    norm: Norm = "l2"
    absent: bool = False  # whether a term that a document lacks gets the paper's weight instead of 0

    def chosen(self, median_words: Callable[[], float]) -> Weighting:
        """Return the weighting that `auto` stands for on texts of this length, or any other as it is."""
        if self.scheme != AUTO:
            return self
        if median_words() >= MIN_WORDS_OF_LONG_TEXT:
            return replace(self, scheme="tfidf", sublinear_tf=True)
        return replace(self, scheme="lib_lif", sublinear_tf=False)

    def fit(self, counts: CsrArrays, labels: Any) -> FittedWeighting | None:
        """Learn the collection's statistics from the training counts."""
        if not self.scheme:
            return None
        return TermWeights.of(counts, self.scheme, self.sublinear_tf, self.shifted)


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


def auto(norm: Norm = "l2") -> Weighting:
    """Choose as `lithier train` does: TF*IDF with sublinear tf where the median training text has 25 words or
    more, and else LIB*LIF.
    """
    return Weighting(AUTO, norm=norm)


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

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_terms)
        The counts or weights of the terms. A term is present where its value is not 0.
    y : array-like of shape (n_samples,)
        The class of each row.

    Examples
    --------
    >>> information_gain([[1, 1], [0, 1]], ["a", "b"]).round(3)
    array([0.693, 0.   ])
    """
    return _score_terms(X, y, scipy.special.rel_entr)


def least_information_gain(X: Any, y: Any) -> np.ndarray:
    """Return each term's sum of |g(joint) - g(product of marginals)| over classes, present and absent.

    This is eq. 11 of Du et al. 2018, whose last "=" is read as "+".

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_terms)
        The counts or weights of the terms. A term is present where its value is not 0.
    y : array-like of shape (n_samples,)
        The class of each row.

    Examples
    --------
    >>> least_information_gain([[1, 1], [0, 1]], ["a", "b"]).round(3)
    array([1.693, 0.   ])
    """

    def distance(joint: np.ndarray, product: np.ndarray) -> np.ndarray:
        return abs(least_information(joint) - least_information(product))

    return _score_terms(X, y, distance)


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
        tables = [present]
        if count_absence:
            tables.append(class_sizes - present)
        for cells in tables:
            marginals = cells.sum(axis=0) / n_documents
            parts = divergence(cells / n_documents, priors * marginals)
            # Sorted, so that terms with the same counts in other classes tie to the last bit.
            scores[terms] += np.sort(parts, axis=0).sum(axis=0)
    return scores


def _class_by_term(X: Any, y: Any) -> tuple[scipy.sparse.csc_matrix, np.ndarray]:
    """Count the documents of each class that contain each term. Also return the class sizes as a column."""
    if not scipy.sparse.issparse(X):
        X = np.asarray(X, float)
    X = scipy.sparse.csr_matrix(X)
    _, codes = np.unique(np.ravel(y), return_inverse=True)
    if X.shape[0] != len(codes) or not np.isfinite(X.data).all():
        raise LithierError(f"X must contain finite numbers, in one row for each of {len(codes):,} labels.")
    members = scipy.sparse.csr_matrix((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    return (members @ (X != 0)).tocsc(), np.bincount(codes)[:, None]
