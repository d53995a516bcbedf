"""The registry of named methods, and the types of their parameters.

Configs, their schema, `lithier list`, `select --method` and the reference all read `METHODS`. Each entry
points at a class or function that makes an estimator, or the settings of features or a weighting. Its typed
arguments are the method's keys in a config, and the first paragraph of its docstring describes it. Nothing
is imported until it is used.
"""

from collections.abc import Callable
from enum import Enum
from pkgutil import resolve_name
from typing import Annotated, Any, NamedTuple

from annotated_types import Ge, Gt, Le

Count = Annotated[int, Ge(1)]
Positive = Annotated[float, Gt(0)]
Share = Annotated[float, Gt(0), Le(1)]
Percentage = Annotated[float, Gt(0), Le(100)]
Seed = Annotated[int, Ge(0), Le(2**32 - 1)]


class Kind(Enum):
    """What a method does. The first word of the value is the config axis that it belongs to."""

    FEATURES = "features"
    WEIGHTING = "weighting"
    SELECTOR = "selection"
    TERM_SELECTOR = "selection of terms"
    COLUMN_SELECTOR = "selection of a table's columns"
    PRINTED_SETS = "selection as a paper prints it"
    CLASSIFIER = "classifier"

    @property
    def axis(self) -> str:
        """The key under which a config names a method of this kind."""
        return self.value.split()[0]


class Method(NamedTuple):
    """One entry of the registry. `target` is `module:name`, relative to this package."""

    name: str
    kind: Kind
    target: str

    def load(self) -> Callable[..., Any]:
        """Import and return the class or function that creates the estimator."""
        return resolve_name(f"lithier.{self.target}")


METHODS = (
    Method("bag_of_words", Kind.FEATURES, "text.feature_sets:bag_of_words"),
    Method("words", Kind.FEATURES, "text.feature_sets:words"),
    Method("words_and_characters", Kind.FEATURES, "text.feature_sets:words_and_characters"),
    Method("embeddings", Kind.FEATURES, "text.feature_sets:embeddings"),
    Method("tfidf", Kind.WEIGHTING, "text.weighting:tfidf"),
    Method("lib", Kind.WEIGHTING, "text.weighting:lib"),
    Method("lif", Kind.WEIGHTING, "text.weighting:lif"),
    Method("lib_lif", Kind.WEIGHTING, "text.weighting:lib_lif"),
    Method("auto", Kind.WEIGHTING, "text.weighting:auto"),
    Method("none", Kind.WEIGHTING, "text.weighting:unweighted"),
    Method("none", Kind.SELECTOR, "selection.terms:keep_all"),
    Method("chi2", Kind.TERM_SELECTOR, "selection.terms:by_chi_square"),
    Method("ig", Kind.TERM_SELECTOR, "selection.terms:by_information_gain"),
    Method("lig", Kind.TERM_SELECTOR, "selection.terms:by_least_information_gain"),
    Method("auto", Kind.COLUMN_SELECTOR, "selection.auto:AutoSelector"),
    Method("mhcc", Kind.COLUMN_SELECTOR, "selection.mhcc:MHCCSelector"),
    Method("hwang", Kind.COLUMN_SELECTOR, "selection.rivals:HwangSelector"),
    Method("zhou", Kind.COLUMN_SELECTOR, "selection.rivals:ZhouSelector"),
    Method("mohammadi", Kind.COLUMN_SELECTOR, "selection.rivals:MohammadiSelector"),
    Method("logistic_regression", Kind.COLUMN_SELECTOR, "selection.logistic:LogisticSelector"),
    Method("conditional", Kind.COLUMN_SELECTOR, "selection.conditional:ConditionalSelector"),
    Method("printed", Kind.PRINTED_SETS, "datasets.catalogue:printed"),
    Method("mutual_information", Kind.SELECTOR, "selection.terms:mutual_information"),
    Method("forest_importance", Kind.SELECTOR, "selection.terms:forest_importance"),
    Method("rh", Kind.CLASSIFIER, "hierarchy.estimator:rh"),
    Method("wide", Kind.CLASSIFIER, "hierarchy.estimator:wide"),
    Method("svm", Kind.CLASSIFIER, "hierarchy.estimator:svm"),
    Method("libsvm", Kind.CLASSIFIER, "hierarchy.estimator:libsvm"),
    Method("naive_bayes", Kind.CLASSIFIER, "baselines.classifiers:NaiveBayes"),
    Method("bayes_net", Kind.CLASSIFIER, "baselines.classifiers:BayesNet"),
    Method("random_forest", Kind.CLASSIFIER, "baselines.classifiers:random_forest"),
    Method("network", Kind.CLASSIFIER, "baselines.classifiers:network"),
)


def on_axis(axis: str) -> dict[str, Method]:
    """Return the methods that a config can name under this key, by name."""
    return {method.name: method for method in METHODS if method.kind.axis == axis}


def of_kind(kind: Kind) -> dict[str, Method]:
    """Return the methods of one kind, by name."""
    return {method.name: method for method in METHODS if method.kind is kind}
