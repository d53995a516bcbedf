"""Which methods go together on a data set. An axis that does not apply to a cell is `none` there."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from sklearn.utils import get_tags

from lithier.config import imported
from lithier.config.choice import NONE, Choice, DataChoice
from lithier.datasets.catalogue import CATALOGUE
from lithier.datasets.dataset import DataKind
from lithier.errors import LithierError
from lithier.registry import Kind, of_kind

BAG_OF_WORDS = "bag_of_words"
Combination = tuple[Choice, Choice, Choice, Choice]  # features, weighting, selection and classifier


class Methods(NamedTuple):
    """The choices on each axis, and whether the config names a weighting or leaves it to the default."""

    features: Sequence[Choice]
    weightings: Sequence[Choice]
    selections: Sequence[Choice]
    classifiers: Sequence[Choice]
    names_a_weighting: bool

    def on(self, dataset: DataChoice) -> list[Combination]:
        """The combinations that run on a data set. A method that cannot take its kind of data is an error."""
        self._check(dataset)
        of_texts = [each for each in self.classifiers if takes_texts(each)]
        of_columns = [each for each in self.classifiers if each not in of_texts]
        if of_texts and dataset.kind is not DataKind.TEXTS:
            raise LithierError(
                f"{of_texts[0].label} takes texts, and {dataset.label} is {dataset.kind.value}."
            )
        return [
            (*front, selection, classifier)
            for front, selection, classifier in product(self._fronts(dataset), self.selections, of_columns)
        ] + [(NONE, NONE, NONE, classifier) for classifier in of_texts]

    def _fronts(self, dataset: DataChoice) -> Iterator[tuple[Choice, Choice]]:
        """Each kind of features with each weighting. The default weighting is for counts alone."""
        if dataset.kind is DataKind.TABLE:
            yield NONE, NONE
            return
        for features in [NONE] if dataset.kind is DataKind.MATRIX else self.features:
            are_counts = features is not NONE and not imported.is_import_path(features.name)
            for weighting in self.weightings if are_counts or self.names_a_weighting else [NONE]:
                yield features, weighting

    def _check(self, dataset: DataChoice) -> None:
        what = f"{dataset.label} is {dataset.kind.value}"
        for features in self.features:
            if dataset.kind is DataKind.COUNTS and features.name != BAG_OF_WORDS:
                raise LithierError(f"{what}, without the texts that {features.label} needs.")
        for_terms, for_columns = of_kind(Kind.TERM_SELECTOR), of_kind(Kind.COLUMN_SELECTOR)
        is_table = dataset.kind is DataKind.TABLE
        for selection in self.selections:
            if (
                selection.name in (for_terms if is_table else for_columns)
                and dataset.kind is not DataKind.MATRIX
            ):
                fitting = ", ".join(for_columns if is_table else for_terms)
                raise LithierError(
                    f"{what}, which {selection.name} cannot select from. Use one of: {fitting}."
                )
            paper = CATALOGUE[dataset.name].paper if dataset.name in CATALOGUE else None
            if selection.name == "printed" and paper != "yacob2012":
                raise LithierError(f"the paper prints no features for {dataset.label}.")
        if dataset.keys.protocol and not (is_table and all(c.name == "network" for c in self.classifiers)):
            raise LithierError("that protocol takes a table of features and `classifier: network`.")
        if dataset.keys.noise_columns and not is_table:
            raise LithierError(f"{what}, and `noise_columns` is for a table of features.")


def takes_texts(classifier: Choice) -> bool:
    """Whether a classifier makes its own features from texts, as `TextClassifier` does."""
    return _reads_texts(classifier.settled()[0].build("classifier"))


def _reads_texts(estimator: Any) -> bool:
    """A pipeline, an ensemble or a wrapper reads what the first estimator inside it reads."""
    for key in imported.NAMED_STEPS:
        if isinstance(steps := getattr(estimator, key, None), list) and steps:
            return _reads_texts(steps[0][1])
    if hasattr(inner := getattr(estimator, "estimator", None), "fit"):
        return _reads_texts(inner)
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    tags = get_tags(estimator).input_tags
    return tags.string and not tags.two_d_array
