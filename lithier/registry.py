"""Every method that has a name. Configs, their schema, `list`, `select --method` and the reference read this.

A line points at an estimator class, or at a function that returns an estimator. Its typed arguments are the
method's keys in a config, and the first paragraph of its docstring describes it. Nothing is imported until
it is used, so that `lithier select --help` stays quick.
"""

from collections.abc import Callable
from enum import Enum
from pkgutil import resolve_name
from typing import Any, NamedTuple


class Kind(Enum):
    """What a method does. The first word of the value is the config axis that it stands on."""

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
    """One line of the registry. `target` is `module:name`, inside this package."""

    name: str
    kind: Kind
    target: str

    def load(self) -> Callable[..., Any]:
        """The class or function that makes the estimator."""
        return resolve_name(f"lithier.{self.target}")

    def description(self) -> str:
        """The first paragraph of the docstring, on one line."""
        return " ".join(str(self.load().__doc__).partition("\n\n")[0].split())


METHODS = (
    Method("bag_of_words", Kind.FEATURES, "text.features:bag_of_words"),
    Method("words", Kind.FEATURES, "text.features:words"),
    Method("words_and_characters", Kind.FEATURES, "text.features:words_and_characters"),
    Method("embeddings", Kind.FEATURES, "text.features:embeddings"),
    Method("tfidf", Kind.WEIGHTING, "text.named_weightings:tfidf"),
    Method("lib", Kind.WEIGHTING, "text.named_weightings:lib"),
    Method("lif", Kind.WEIGHTING, "text.named_weightings:lif"),
    Method("lib_lif", Kind.WEIGHTING, "text.named_weightings:lib_lif"),
    Method("none", Kind.WEIGHTING, "text.named_weightings:unweighted"),
    Method("none", Kind.SELECTOR, "selection.library:keep_all"),
    Method("chi2", Kind.TERM_SELECTOR, "selection.terms:by_chi_square"),
    Method("ig", Kind.TERM_SELECTOR, "selection.terms:by_information_gain"),
    Method("lig", Kind.TERM_SELECTOR, "selection.terms:by_least_information_gain"),
    Method("auto", Kind.COLUMN_SELECTOR, "selection.auto:AutoSelector"),
    Method("mhcc", Kind.COLUMN_SELECTOR, "selection.mhcc:MHCCSelector"),
    Method("hwang", Kind.COLUMN_SELECTOR, "selection.hwang:HwangSelector"),
    Method("zhou", Kind.COLUMN_SELECTOR, "selection.zhou:ZhouSelector"),
    Method("mohammadi", Kind.COLUMN_SELECTOR, "selection.mohammadi:MohammadiSelector"),
    Method("logistic_regression", Kind.COLUMN_SELECTOR, "selection.logistic:LogisticSelector"),
    Method("conditional", Kind.COLUMN_SELECTOR, "selection.conditional:ConditionalSelector"),
    Method("printed", Kind.PRINTED_SETS, "datasets.published:printed"),
    Method("mutual_information", Kind.SELECTOR, "selection.library:mutual_information"),
    Method("forest_importance", Kind.SELECTOR, "selection.library:forest_importance"),
    Method("rh", Kind.CLASSIFIER, "hierarchy.presets:rh"),
    Method("wide", Kind.CLASSIFIER, "hierarchy.presets:wide"),
    Method("svm", Kind.CLASSIFIER, "hierarchy.presets:svm"),
    Method("libsvm", Kind.CLASSIFIER, "baselines.presets:libsvm"),
    Method("naive_bayes", Kind.CLASSIFIER, "baselines.bayes:NaiveBayes"),
    Method("bayes_net", Kind.CLASSIFIER, "baselines.bayes:BayesNet"),
    Method("random_forest", Kind.CLASSIFIER, "baselines.presets:random_forest"),
    Method("network", Kind.CLASSIFIER, "baselines.presets:network"),
)


def on_axis(axis: str) -> dict[str, Method]:
    """The methods that a config can name under this key, by name."""
    return {method.name: method for method in METHODS if method.kind.axis == axis}


def of_kind(kind: Kind) -> dict[str, Method]:
    """The methods of one kind, by name."""
    return {method.name: method for method in METHODS if method.kind is kind}
