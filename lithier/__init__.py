"""Relaxed class hierarchies, Least Information weights and MHCC selection, as scikit-learn estimators."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `lithier --help` does not wait for scikit-learn and numba.
_EXPORTS = {
    "AutoSelector": "selection.auto",
    "ConditionalSelector": "selection.conditional",
    "HwangSelector": "selection.hwang",
    "LeastInformationTransformer": "text.weighting",
    "LithierError": "errors",
    "MHCCSelector": "selection.mhcc",
    "MohammadiSelector": "selection.mohammadi",
    "RelaxedHierarchyClassifier": "hierarchy.classifier",
    "TextClassifier": "model.text_classifier",
    "TextVectorizer": "text.vectorizer",
    "ZhouSelector": "selection.zhou",
    "check_selection": "selection.check",
    "information_gain": "selection.terms",
    "least_information_gain": "selection.terms",
    "compare": "study.compare",
    "run": "study.api",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'lithier' has no attribute {name!r}")
    return getattr(import_module(f"lithier.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
