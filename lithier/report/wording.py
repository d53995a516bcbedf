"""Labels, dimensions and metrics in words, for figures and for prose."""

from collections.abc import Collection, Sequence
from pathlib import PurePath

from lithier.config.axes import AXES
from lithier.config.cell import Cell
from lithier.config.choice import Choice, DataChoice
from lithier.report.display import Style, label

_TERMS = {
    "f1": "F1",
    "micro_f1": "micro F1",
    "rmse": "RMSE",
    "n_classes": "classes",
    "n_train": "training rows",
    "n_test": "test rows",
    "n_features": "features kept",
    "recovered": "share of the true features kept",
    "noise_kept": "noise columns kept",
    "evaluations": "SVM evaluations a document",
    "select_seconds": "seconds to select",
    "fit_seconds": "seconds to fit",
    "predict_seconds": "seconds to predict",
    "dataset": "data set",
    "delta": "δ",
    "train_size": "training rows",
    "per_class": "rows a class",
}
_METHODS = {
    "tfidf": "TF*IDF",
    "lib": "LIB",
    "lif": "LIF",
    "lib_lif": "LIB*LIF",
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
_NONE = {"weighting": "no weighting", "selection": "all features"}


class Wording:
    """Words for what these cells hold. The config's display names go before ours."""

    def __init__(self, style: Style, cells: Sequence[Cell] = ()) -> None:
        self.style = style
        self._choices = {(axis, getattr(c, axis).label): getattr(c, axis) for c in cells for axis in AXES}

    def term(self, name: str) -> str:
        """A dimension or a metric.

        >>> [Wording(Style()).term(each) for each in ("classifier.delta", "precision_at_1")]
        ['δ', 'precision at 1']
        """
        key = name.rpartition(".")[2]
        return self.style.names.get(name, _TERMS.get(key, key.replace("_", " ")))

    def value(self, dimension: str, value: object, without: Collection[str] = ()) -> str:
        """One value of a dimension. The parameters in `without` go unmentioned."""
        axis = "selection" if dimension == "method" else dimension
        if str(value) in self.style.names:
            return self.style.name(value)
        if choice := self._choices.get((axis, value)):
            return self._choice(axis, choice, without)
        if "." in dimension or dimension == "n_classes":
            return f"{self.term(dimension)} = {label(value)}"
        return label(value).replace("_", " ")

    def _choice(self, axis: str, choice: Choice | DataChoice, without: Collection[str]) -> str:
        """Take a label apart into the name and the parameters that it was made of."""
        stem, details = choice.label, []
        for key, value in {"name": choice.name, **choice.parameters}.items():
            if f"_{key}={value}" in stem:
                stem = stem.replace(f"_{key}={value}", "", 1)
                if key not in without:
                    details.append(self._parameter(key, value))
        if (delta := choice.parameters.get("delta")) and stem == f"{choice.name}_{delta}":
            stem, details = choice.name, [self._parameter("delta", delta), *details]
        if (classes := choice.parameters.get("classes")) and stem.endswith(f"_{classes}"):
            stem, details = stem.removesuffix(f"_{classes}"), [f"{classes} classes", *details]
        usual = _NONE.get(axis, stem) if stem == "none" else _METHODS.get(stem, stem.replace("_", " "))
        name = self.style.names.get(stem, usual)
        return f"{name} ({', '.join(details)})" if details else name

    def _parameter(self, key: str, value: object) -> str:
        if key not in ("path", "test") or not isinstance(value, str | list):
            return f"{self.term(key)} = {label(value)}"
        # Of a path, only what sets it apart from the other data sets' paths.
        paths = [PurePath(str(each.parameters.get(key) or value)) for each in self._choices.values()]
        own = PurePath(value if isinstance(value, str) else value[-1])
        telling = [part for part in own.parts[1:] if not all(part in path.parts for path in paths)]
        return " ".join(telling[-2:]) or own.name
