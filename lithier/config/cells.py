"""The cell: one combination of methods on one split of one data set, with one choice per axis."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lithier.config import imported
from lithier.config.data_keys import REMOTE_KEYS, NamedData, given_folds, why_multilabel
from lithier.config.imported import Parameters
from lithier.config.schema import Filter, Timing, Tuning
from lithier.datasets.catalogue import CATALOGUE
from lithier.datasets.data_files import DataKind
from lithier.registry import on_axis

if TYPE_CHECKING:
    from lithier.statistics.scorers import Needs, Scorer

METHOD_AXES = ("features", "weighting", "selection", "classifier")
AXES = ("dataset", *METHOD_AXES)
NAMES = tuple(f"{axis}.name" for axis in AXES)  # the dimensions that a sweep of parameters leaves as they are
BAG_OF_WORDS = "bag_of_words"
TUNED = "tuned"  # placeholder for a parameter's value until tuning has chosen it
BASE = "base"  # the variant that changes nothing
SIZES = ("dataset.train_size", "dataset.per_class", "dataset.classes")
ALL = "all"  # a size that is not set
Dimensions = Mapping[str, str | int | float]
_NOT_DIMENSIONS = (
    "path",
    *REMOTE_KEYS,
    "test",
    "fold",
    "fold_columns",
    "validation",
    "pool",
    "categorical",
    "numeric",
    "relevant",
    "optional",
    "encoding",
    "format",
    "header",
    "header_row",
    "delimiter",
    "quoting",
    "predicted",
)


@dataclass(frozen=True)
class Choice:
    """A method with every parameter resolved, and the label by which tables and claims refer to it."""

    name: str
    parameters: Parameters
    label: str
    candidates: tuple[Parameters, ...] = ()  # under `tune`, the values that the tuned parameters may take
    location: str = field(default="", compare=False, repr=False)  # where the config names it, for messages
    family: str = field(default="none", compare=False, repr=False)  # the dimension `AXIS.name`
    applies: bool = field(default=True, compare=False, repr=False)  # false where the cell ignores the axis

    def written_values(self) -> list[tuple[str, Any]]:
        """Return the name, each parameter and each candidate's, as pairs of a key and a value."""
        settings = [{"name": self.name, **self.parameters}, *self.candidates]
        return [item for parameters in settings for item in parameters.items()]

    def import_paths(self) -> list[str]:
        """Return the method's import path, if it has one, and those in its parameters."""
        return [path for key, value in self.written_values() for path in imported.paths_in(key, value)]

    def build(self, axis: str) -> Any:
        """Return a new, unfitted estimator."""
        if imported.is_import_path(self.name):
            lithier_keys = []
            if axis == "weighting":
                lithier_keys = [imported.RESCALE]
            parameters = {key: value for key, value in self.parameters.items() if key not in lithier_keys}
            return imported.instantiate(self.name, parameters)
        return on_axis(axis)[self.name].load()(**self.parameters)

    def build_for_cell(self, axis: str, seed: int) -> Any:
        """Build the estimator, with the cell's seed as every `random_state` that the config leaves unset.

        lithier's own estimators get one thread, since the cells already run in parallel.
        """
        estimator = self.build(axis)
        if not hasattr(estimator, "get_params"):
            return estimator
        is_builtin = self.name.startswith("lithier.") or not imported.is_import_path(self.name)
        for key, value in estimator.get_params().items():
            is_unset = self.parameters.get(key) is None
            if key.endswith("random_state") and (value is None or (key == "random_state" and is_unset)):
                estimator.set_params(**{key: seed})
            if key == "n_jobs" and is_unset and is_builtin:
                estimator.set_params(n_jobs=1)
        return estimator

    def candidate_choices(self) -> list[Choice]:
        """Return one choice per tuning candidate, or only this choice if nothing is tuned."""
        if not self.candidates:
            return [self]
        return [
            replace(self, parameters={**self.parameters, **values}, candidates=())
            for values in self.candidates
        ]


@dataclass(frozen=True)
class DataChoice:
    """A data set, with how it is sampled and split. `parameters` are its `keys`, as results list them."""

    name: str
    parameters: Parameters
    label: str
    keys: NamedData
    kind: DataKind
    family: str  # the dimension `dataset.name`

    @property
    def is_from_paper(self) -> bool:
        """Whether the printed values that come with lithier are of this data set."""
        return self.name in CATALOGUE and CATALOGUE[self.name].is_from_paper

    @cached_property
    def n_folds(self) -> int:
        """The number of splits in each repeat."""
        folds = given_folds(self.keys)
        if folds:
            return len(folds.names)
        return self.keys.folds or 1

    @cached_property
    def why_multilabel(self) -> str | None:
        """What shows, before the data is fetched, that its rows have several labels; None if nothing does."""
        return why_multilabel(self.keys, self.kind)


NONE = Choice("none", {}, "none", applies=False)  # on an axis that does not apply to a cell


class Cell(NamedTuple):
    """Everything that a row of results depends on, except for the data and the code."""

    dataset: DataChoice
    features: Choice
    weighting: Choice
    selection: Choice
    classifier: Choice
    variant: str
    repeat: int
    fold: int
    seed: int
    timing: Timing | None
    tuning: Tuning
    system: str | None = None  # if the config has `systems`
    keeps: tuple[Needs, ...] = ()  # what the config's metrics need of the classifier, besides its labels
    tuning_scorer: Scorer | None = None  # if the metric of `tuning` is not lithier's own

    @property
    def is_tuned(self) -> bool:
        """Whether any of the cell's methods has parameters under `tune`."""
        return any(getattr(self, axis).candidates for axis in METHOD_AXES)

    def import_paths(self) -> list[str]:
        """Return the import paths of the code that the cell runs."""
        paths = [path for axis in METHOD_AXES for path in getattr(self, axis).import_paths()]
        if self.tuning_scorer and imported.is_import_path(self.tuning_scorer.target):
            paths.append(self.tuning_scorer.target)
        return paths

    def dimensions(self) -> Dimensions:
        """Return the values that identify this cell's row of results."""
        labels = {axis: getattr(self, axis).label for axis in AXES}
        if self.system is not None:
            labels["system"] = self.system
        place = {"variant": self.variant, "repeat": self.repeat, "fold": self.fold}
        names = {f"{axis}.name": getattr(self, axis).family for axis in AXES}
        parameters = {}
        for axis in AXES:
            for key, value in getattr(self, axis).parameters.items():
                if axis == "dataset" and (value is None or key in _NOT_DIMENSIONS):
                    continue
                parameters[f"{axis}.{key}"] = as_dimension(value)
        return {**labels, **place, **names, **parameters}

    def __str__(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.dimensions().items() if key not in NAMES)


def is_parameter(dimension: str) -> bool:
    """Return whether a dimension is a parameter, such as `selection.k`, and not a label or a name."""
    return "." in dimension and dimension not in NAMES


def is_method(dimension: str) -> bool:
    """Return whether a dimension tells methods apart, and not data or splits."""
    return dimension.partition(".")[0] in (*METHOD_AXES, "system", "variant")


def names_among(dimensions: Iterable[str]) -> list[str]:
    """Return those that name a method whatever its parameters."""
    return [key for key in dimensions if is_method(key) and key in ("system", *NAMES)]


def as_dimension(value: Any) -> str | int | float:
    """Convert a parameter's value to a string or a number, for the frame of results."""
    if value is None:
        return "none"
    if isinstance(value, str | int | float):
        return value
    return str(value)


def fits(dimensions: Dimensions, wanted: Filter) -> bool:
    """Return whether the dimensions match the filter: each one that it names has one of the listed values."""
    for key, values in wanted.items():
        unset = ALL if key in SIZES else None
        if dimensions.get(key, unset) not in accepted_values(key, values):
            return False
    return True


def accepted_values(dimension: str, values: list) -> list:
    """Return the values that a filter's condition accepts. It has `none` where the config has `null`."""
    accepted = values + [str(value) for value in values]
    if dimension in SIZES and "none" in values:
        accepted.append(ALL)
    return accepted
