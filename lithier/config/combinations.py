"""Combine the choices on the axes of methods, as far as they suit each other and a data set.

An axis that does not apply to a cell is `none` there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from lithier.config import imported
from lithier.config.cells import BAG_OF_WORDS, NONE, Choice, DataChoice
from lithier.config.data_keys import FileData
from lithier.config.grid import differing_by_label, with_unique_labels
from lithier.datasets.data_files import DataKind
from lithier.errors import LithierError
from lithier.registry import Kind, of_kind


class Combination(NamedTuple):
    """The methods of one cell."""

    features: Choice
    weighting: Choice
    selection: Choice
    classifier: Choice


class Methods(NamedTuple):
    """The choices on each axis, and whether the config names a weighting or leaves it to the default."""

    features: Sequence[Choice]
    weightings: Sequence[Choice]
    selections: Sequence[Choice]
    classifiers: Sequence[Choice]
    names_a_weighting: bool

    def on(self, dataset: DataChoice) -> list[Combination]:
        """Return the combinations for a data set. Raise an error if a method cannot take its kind of data."""
        if dataset.kind is not DataKind.UNKNOWN:
            self._check(dataset)
        text_classifiers = [choice for choice in self.classifiers if takes_texts(choice)]
        matrix_classifiers = [choice for choice in self.classifiers if choice not in text_classifiers]
        if text_classifiers and dataset.kind not in (DataKind.TEXTS, DataKind.UNKNOWN):
            raise LithierError(f"{text_classifiers[0].label} takes texts, and {_describe_kind(dataset)}.")
        combinations = []
        for features, weighting in self._features_and_weightings(dataset):
            for selection, classifier in product(self.selections, matrix_classifiers):
                combinations.append(Combination(features, weighting, selection, classifier))
        for classifier in text_classifiers:
            combinations.append(Combination(NONE, NONE, NONE, classifier))
        return combinations

    def _features_and_weightings(self, dataset: DataChoice) -> Iterator[tuple[Choice, Choice]]:
        """Yield each pair of features and weighting. The default weighting applies only to counts."""
        if dataset.kind is DataKind.TABLE:
            yield NONE, NONE
            return
        all_features = [NONE] if dataset.kind is DataKind.MATRIX else self.features
        for features in all_features:
            are_counts = features is not NONE and not imported.is_import_path(features.name)
            weightings: Sequence[Choice]
            if _has_no_terms(features, dataset):
                weightings = self._scalings()
            elif are_counts or self.names_a_weighting:
                weightings = self.weightings
            else:
                weightings = [NONE]
            for weighting in weightings:
                yield features, weighting

    def _scalings(self) -> list[Choice]:
        """Return what is left of the weightings where there are no terms: each norm of rows."""
        is_whole = all(selection.name == NONE.name for selection in self.selections)
        norms: dict[str, str] = {}
        for weighting in self.weightings:
            key = imported.RESCALE if imported.is_import_path(weighting.name) else "norm"
            norm = weighting.candidate_choices()[0].parameters.get(key) or "none"
            if norm == "none" and is_whole:  # a whole vector has length 1 already
                norms.setdefault("l2", norm)
            else:
                norms.setdefault(norm, norm)
        scalings = [replace(NONE, parameters={"norm": norm}) for norm in norms.values()]
        return with_unique_labels(scalings, differing_by_label(scalings))

    def _check(self, dataset: DataChoice) -> None:
        if dataset.kind is DataKind.COUNTS:
            for features in self.features:
                _check_needs_no_texts(features, dataset)
        for selection in self.selections:
            _check_can_select(selection, dataset)
        is_table = dataset.kind is DataKind.TABLE
        are_networks = all(classifier.name == "network" for classifier in self.classifiers)
        if dataset.keys.protocol and not (is_table and are_networks):
            raise LithierError("that protocol takes a table of features and `classifier: network`.")
        if dataset.keys.noise_columns and not is_table:
            raise LithierError(f"{_describe_kind(dataset)}, and `noise_columns` is for a table of features.")


def _check_needs_no_texts(features: Choice, dataset: DataChoice) -> None:
    if features.name != BAG_OF_WORDS:
        raise LithierError(f"{_describe_kind(dataset)}, without the texts that {features.label} needs.")
    if any(candidate.parameters["ngrams"] != 1 for candidate in features.candidate_choices()):
        raise LithierError(f"{_describe_kind(dataset)}, without the texts that `ngrams` needs.")


def _check_can_select(selection: Choice, dataset: DataChoice) -> None:
    is_table = dataset.kind is DataKind.TABLE
    if is_table:
        fitting = of_kind(Kind.COLUMN_SELECTOR)
        unfitting = of_kind(Kind.TERM_SELECTOR)
    else:
        fitting = of_kind(Kind.TERM_SELECTOR)
        unfitting = of_kind(Kind.COLUMN_SELECTOR)
    if selection.name in unfitting and dataset.kind is not DataKind.MATRIX:
        raise LithierError(
            f"{_describe_kind(dataset)}, which {selection.name} cannot select from. "
            f"Use one of: {', '.join(fitting)}."
        )
    if selection.name == "printed" and not (dataset.is_from_paper and is_table):
        raise LithierError(f"the paper prints no features for {dataset.label}.")


def _describe_kind(dataset: DataChoice) -> str:
    return f"{dataset.label} is {dataset.kind.value}"


def _has_no_terms(features: Choice, dataset: DataChoice) -> bool:
    """Return whether the columns are embeddings alone, which no weighting changes."""
    has_categories = isinstance(dataset.keys, FileData) and bool(dataset.keys.category)
    return features.name == "embeddings" and not features.parameters["ngrams"] and not has_categories


def takes_texts(classifier: Choice) -> bool:
    """Return whether a classifier extracts features from texts itself, as `TextClassifier` does."""
    if not imported.is_import_path(classifier.name):  # the registry's classifiers all take a matrix
        return False
    return _reads_texts(classifier.candidate_choices()[0].build("classifier"))


def _reads_texts(estimator: Any) -> bool:
    """Return whether an estimator takes texts. For a meta-estimator, ask the first estimator inside it."""
    from sklearn.utils import get_tags  # slow to import

    for key in imported.NAMED_STEPS:
        steps = getattr(estimator, key, None)
        if isinstance(steps, list) and steps:
            return _reads_texts(steps[0][1])
    inner = getattr(estimator, "estimator", None)
    if hasattr(inner, "fit"):
        return _reads_texts(inner)
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    tags = get_tags(estimator).input_tags
    return tags.string and not tags.two_d_array
