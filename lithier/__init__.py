"""A many-class text classifier, feature selectors, and an experiment runner that reproduces two papers."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

# Each name is imported on first use, so that the command line starts without scikit-learn and numba.
_MODULES = {
    "AutoSelector": "selection.auto",
    "ConditionalSelector": "selection.conditional",
    "HwangSelector": "selection.rivals",
    "LeastInformationTransformer": "text.estimators",
    "LithierError": "errors",
    "LithierWarning": "errors",
    "MHCCSelector": "selection.mhcc",
    "MohammadiSelector": "selection.rivals",
    "RelaxedHierarchyClassifier": "hierarchy.estimator",
    "TextClassifier": "model.estimator",
    "TextVectorizer": "text.estimators",
    "ZhouSelector": "selection.rivals",
    "check_selection": "selection.check",
    "compare": "study.compare",
    "fetch": "study.fetch",
    "information_gain": "text.weighting",
    "least_information_gain": "text.weighting",
    "run": "study.run",
}

if TYPE_CHECKING:
    from lithier.errors import LithierError as LithierError
    from lithier.errors import LithierWarning as LithierWarning
    from lithier.hierarchy.estimator import RelaxedHierarchyClassifier as RelaxedHierarchyClassifier
    from lithier.model.estimator import TextClassifier as TextClassifier
    from lithier.selection.auto import AutoSelector as AutoSelector
    from lithier.selection.check import check_selection as check_selection
    from lithier.selection.conditional import ConditionalSelector as ConditionalSelector
    from lithier.selection.mhcc import MHCCSelector as MHCCSelector
    from lithier.selection.rivals import HwangSelector as HwangSelector
    from lithier.selection.rivals import MohammadiSelector as MohammadiSelector
    from lithier.selection.rivals import ZhouSelector as ZhouSelector
    from lithier.study.compare import compare as compare
    from lithier.study.fetch import fetch as fetch
    from lithier.study.run import run as run
    from lithier.text.estimators import LeastInformationTransformer as LeastInformationTransformer
    from lithier.text.estimators import TextVectorizer as TextVectorizer
    from lithier.text.weighting import information_gain as information_gain
    from lithier.text.weighting import least_information_gain as least_information_gain
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'lithier' has no attribute {name!r}")
        return getattr(import_module(f"lithier.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
