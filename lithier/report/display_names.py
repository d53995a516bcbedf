"""Put labels, dimensions and metrics into words, for figures and prose."""

from collections.abc import Collection, Sequence
from pathlib import PurePath
from typing import Any

from lithier.config.cells import ALL, AXES, NAMES, SIZES, Cell, Choice, DataChoice, is_parameter
from lithier.config.schema import Filter
from lithier.report.display import Style, join_with_and, label
from lithier.text.weighting import SCHEMES

_TERMS = {
    "f1": "F1",
    "micro_f1": "micro F1",
    "mcc": "MCC",
    "rmse": "RMSE",
    "roc_auc": "ROC AUC",
    "n_classes": "classes",
    "n_train": "training rows",
    "n_test": "test rows",
    "n_features": "features kept",
    "recovered": "share of the true features kept",
    "noise_kept": "noise columns kept",
    "evaluations": "SVM evaluations per document",
    "select_seconds": "seconds to select",
    "fit_seconds": "seconds to fit",
    "predict_seconds": "seconds to predict",
    "dataset": "data set",
    "delta": "δ",
    "train_size": "training rows",
    "per_class": "rows per class",
}
_METHODS = {
    **SCHEMES,
    "chi2": "chi-square",
    "ig": "IG",
    "lig": "LIG",
    "mhcc": "MHCC",
    "hwang": "Hwang",
    "zhou": "Zhou",
    "mohammadi": "Mohammadi",
    "rh": "hierarchy",
    "wide": "wide hierarchy",
    "svm": "flat SVM",
    "libsvm": "one-vs-one SVM",
    "naive_bayes": "naive Bayes",
    "bayes_net": "Bayes net",
    "rcv1": "RCV1",
}
_NAMES_OF_NONE = {"weighting": "no weighting", "selection": "all features"}


class DisplayNames:
    """Display names for the dimensions and values of some cells. The config's names take precedence."""

    def __init__(self, style: Style, cells: Sequence[Cell] = ()) -> None:
        self.style = style
        self._choices: dict[tuple[str, Any], Choice | DataChoice] = {}  # by axis and label
        for cell in cells:
            for axis in AXES:
                choice = getattr(cell, axis)
                self._choices[axis, choice.label] = choice

    def for_tables(self) -> Style:
        """Return the style, with a display name for each label whose name the config renames."""
        derived = {
            text: self.value(axis, text)
            for (axis, text), choice in self._choices.items()
            if choice.family in self.style.names
        }
        return self.style._replace(names=derived | dict(self.style.names))

    def term(self, name: str) -> str:
        """Return the display name of a dimension or a metric.

        >>> [DisplayNames(Style()).term(name) for name in ("classifier.delta", "precision_at_1")]
        ['δ', 'precision at 1']
        """
        if name in NAMES and name not in self.style.names:
            name = name.partition(".")[0]
        key = name.rpartition(".")[2]
        return self.style.names.get(name, _TERMS.get(key, key.replace("_", " ")))

    def value(self, dimension: str, value: object, without: Collection[str] = ()) -> str:
        """Return the display name of a dimension's value, omitting the parameters in `without`."""
        if str(value) in self.style.names:
            return self.style.name(value)
        if choice := self._choices.get((dimension, value)):
            return self._describe_choice(dimension, choice, without)
        has_path = dimension == "dataset.name" and "=" in str(value)  # as files of one name do
        if has_path:
            for (axis, _), choice in self._choices.items():
                if axis == "dataset" and choice.family == value:
                    return self._describe_choice("dataset", choice, choice.parameters.keys() - {"path"})
        if dimension in NAMES:
            return self._describe_family(dimension.partition(".")[0], str(value))
        if "." in dimension or dimension == "n_classes":
            return f"{self.term(dimension)} = {label(value)}"
        return label(value).replace("_", " ")

    def conditions(self, where: Filter) -> str:
        """Say which parameters a filter fixes, since no heading shows them.

        >>> DisplayNames(Style()).conditions({"selection.k": [100], "classifier": ["svm"]})
        'k = 100'
        """
        phrases = []
        for key, values in where.items():
            if not is_parameter(key) or len(values) != 1:
                continue
            [value] = values
            if key in SIZES and value in (ALL, "none"):
                phrases.append(self._describe_parameter(key, None))
            else:
                phrases.append(self._describe_parameter(key, value))
        return join_with_and(phrases)

    def _describe_family(self, axis: str, family: str) -> str:
        if family == "none":
            return self.style.names.get(family, _NAMES_OF_NONE.get(axis, family))
        return self.style.names.get(family, _METHODS.get(family, family.replace("_", " ")))

    def _describe_choice(self, axis: str, choice: Choice | DataChoice, without: Collection[str]) -> str:
        """Describe a choice by splitting its label into the method's name and its parameters."""
        stem = choice.label
        details = []
        for key, value in {"name": choice.name, **choice.parameters}.items():
            if f"_{key}={value}" in stem:
                stem = stem.replace(f"_{key}={value}", "", 1)
                if key not in without:
                    details.append(self._describe_parameter(key, value))
        delta = choice.parameters.get("delta")
        if delta and stem == f"{choice.name}_{delta}":
            stem = choice.name
            details.insert(0, self._describe_parameter("delta", delta))
        classes = choice.parameters.get("classes")
        if classes and stem.endswith(f"_{classes}"):
            stem = stem.removesuffix(f"_{classes}")
            details.insert(0, f"{classes} classes")
        name = self._describe_family(axis, stem)
        if details:
            name += f" ({', '.join(details)})"
        return name

    def _describe_parameter(self, key: str, value: object) -> str:
        if value is None and f"dataset.{key.removeprefix('dataset.')}" in SIZES:
            return f"all {self.term(key)}"
        if key not in ("path", "test") or not isinstance(value, str | list):
            return f"{self.term(key)} = {label(value)}"
        # Show only the parts of a path that distinguish it from the other data sets' paths.
        paths = [PurePath(str(choice.parameters.get(key) or value)) for choice in self._choices.values()]
        last_file = value if isinstance(value, str) else value[-1]
        last_path = PurePath(last_file)
        distinctive = [part for part in last_path.parts[1:] if not all(part in path.parts for path in paths)]
        return " ".join(distinctive[-2:]) or last_path.name
