"""The methods that a config can name. A function's arguments are the method's keys."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel, SelectPercentile, mutual_info_classif
from sklearn.svm import SVC

from lithier.baselines.bayes import BayesNet, NaiveBayes
from lithier.baselines.network import NetworkClassifier
from lithier.config.validation import Count
from lithier.hierarchy.classifier import RelaxedHierarchyClassifier
from lithier.selection.hwang import HwangSelector
from lithier.selection.logistic import LogisticSelector
from lithier.selection.mhcc import MHCCSelector
from lithier.selection.mohammadi import MohammadiSelector
from lithier.selection.terms import TermSelector, chi_square, information_gain, least_information_gain
from lithier.selection.zhou import ZhouSelector
from lithier.text.weighting import LeastInformationTransformer

Share = Annotated[float, Field(gt=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Norm = Literal["l2", "l1", "none", None]

# The paper's SVMs are solved to the end; the many-class path stops sooner and prunes.
_EXACT: dict[str, Any] = {"beam": 1, "prune": 0, "max_passes": 100, "n_jobs": 1}


class Weighting(NamedTuple):
    """Rows are scaled after selection, so the transformer itself scales none."""

    transformer: LeastInformationTransformer
    norm: Norm
    absent: bool = False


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
    """Their product; `shifted` adds 1 to each factor."""
    return Weighting(LeastInformationTransformer("lib_lif", None, shifted=shifted), norm, absent)


def keep_all() -> None:
    """Keep every feature."""


def chi2(k: Count = 2000) -> TermSelector:
    """Texts: the `k` terms of highest chi-square."""
    return TermSelector(chi_square, k)


def ig(k: Count = 2000) -> TermSelector:
    """Texts: by information gain."""
    return TermSelector(information_gain, k)


def lig(k: Count = 2000) -> TermSelector:
    """Texts: by Least Information Gain."""
    return TermSelector(least_information_gain, k)


def mhcc(tolerance: float = 0.0) -> MHCCSelector:
    """Tables: MHCC. A slope of at most `tolerance` counts as level."""
    return MHCCSelector(tolerance=tolerance)


def hwang(k: float = 0.0) -> HwangSelector:
    """Tables: a gain ratio above the mean plus `k` standard deviations."""
    return HwangSelector(k=k)


def zhou() -> ZhouSelector:
    """Tables: the features of a symmetrical-tau tree."""
    return ZhouSelector()


def mohammadi(share: Share = 0.95) -> MohammadiSelector:
    """Tables: the features that hold this share of a Gini tree's importance."""
    return MohammadiSelector(share=share)


def logistic_regression(alpha: Share = 0.05) -> LogisticSelector:
    """Tables: the features that are significant in a logistic regression."""
    return LogisticSelector(alpha=alpha)


def printed(method: Literal["zhou", "hwang", "mohammadi", "mhcc"]) -> str:
    """The eight sets of Yacob et al.: the features that the paper prints for a method."""
    return method


def mutual_information(percentile: Annotated[float, Field(gt=0, le=100)] = 50) -> SelectPercentile:
    """scikit-learn's `mutual_info_classif`, keeping the best `percentile`."""
    return SelectPercentile(mutual_info_classif, percentile=percentile)


def forest_importance(trees: Count = 100) -> SelectFromModel:
    """scikit-learn's `SelectFromModel` on a random forest: the features of more than mean importance."""
    return SelectFromModel(RandomForestClassifier(trees))


def rh(
    delta: Share = 0.6, C: Positive = 1.0, shared: Literal["drop", "both"] = "drop", max_nodes: Count = 2000
) -> RelaxedHierarchyClassifier:
    """The relaxed hierarchy of Du et al.: split by documents, one path, no pruning."""
    return RelaxedHierarchyClassifier(
        delta, split="documents", C=C, shared=shared, max_nodes=max_nodes, **_EXACT
    )


def wide(
    delta: Share = 0.6, C: Positive = 2.0, beam: Count = 4, features_per_class: Count | None = None
) -> RelaxedHierarchyClassifier:
    """The many-class hierarchy of `lithier train`."""
    return RelaxedHierarchyClassifier(delta, C=C, beam=beam, features_per_class=features_per_class, n_jobs=1)


def svm(C: Positive = 1.0) -> RelaxedHierarchyClassifier:
    """A flat one-vs-rest linear SVM, with the hierarchy's solver."""
    return RelaxedHierarchyClassifier(split="none", C=C, **_EXACT)


def libsvm(C: Positive = 1.0) -> SVC:
    """libsvm's one-vs-one SVM with a linear kernel."""
    return SVC(C=C, kernel="linear")


def naive_bayes() -> NaiveBayes:
    """Gaussian naive Bayes."""
    return NaiveBayes()


def bayes_net() -> BayesNet:
    """Naive Bayes over MDL bins."""
    return BayesNet()


def random_forest(trees: Count = 100) -> RandomForestClassifier:
    """A random forest with floor(log2 features) + 1 candidates a split."""
    return RandomForestClassifier(trees, criterion="entropy")


def network(epochs: Count = 500, max_hidden: Count | None = None) -> NetworkClassifier:
    """The network of Yacob et al.'s Table V."""
    return NetworkClassifier(epochs, max_hidden)


def _named(*methods: Callable) -> dict[str, Callable]:
    return {method.__name__: method for method in methods}


TERM_SELECTIONS = _named(chi2, ig, lig)
COLUMN_SELECTIONS = _named(mhcc, hwang, zhou, mohammadi, logistic_regression, printed)
METHODS: dict[str, dict[str, Callable]] = {
    "weighting": _named(tfidf, lib, lif, lib_lif),
    "selection": {
        "none": keep_all,
        **TERM_SELECTIONS,
        **COLUMN_SELECTIONS,
        **_named(mutual_information, forest_importance),
    },
    "classifier": _named(rh, wide, svm, libsvm, naive_bayes, bayes_net, random_forest, network),
}
