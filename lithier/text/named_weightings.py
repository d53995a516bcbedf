"""The weightings that a config can name. A function's arguments are the weighting's keys."""

from typing import Any, Literal, NamedTuple

from lithier.text.weighting import LeastInformationTransformer

Norm = Literal["l2", "l1", "none", None]


class Weighting(NamedTuple):
    """A transformer of counts, and what is done to its weights once terms have been selected."""

    transformer: Any | None
    norm: Norm = "l2"  # how rows are scaled
    absent: bool = False  # whether absent terms get the transformer's `absent_weights`


def tfidf(norm: Norm = "l2", sublinear_tf: bool = False) -> Weighting:
    """TF*IDF. `norm` scales the rows after selection."""
    return Weighting(LeastInformationTransformer("tfidf", None, sublinear_tf), norm)


def lib(norm: Norm = "l2", absent: bool = False) -> Weighting:
    """Least Information, binary. `absent` gives absent terms their printed weights, in a dense matrix."""
    return Weighting(LeastInformationTransformer("lib", None), norm, absent)


def lif(norm: Norm = "l2", absent: bool = False) -> Weighting:
    """Least Information, frequency."""
    return Weighting(LeastInformationTransformer("lif", None), norm, absent)


def lib_lif(norm: Norm = "l2", absent: bool = False, shifted: bool = False) -> Weighting:
    """The product of the two; `shifted` adds 1 to each factor."""
    return Weighting(LeastInformationTransformer("lib_lif", None, shifted=shifted), norm, absent)


def unweighted(norm: Norm = "none") -> Weighting:
    """The counts, or an imported transformer's columns, as they are."""
    return Weighting(None, norm)
