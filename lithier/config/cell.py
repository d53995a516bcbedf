"""A cell: one combination of methods on one split of one data set."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lithier.config.axes import AXES
from lithier.config.choice import Choice, DataChoice
from lithier.config.schema import Timing, Tuning
from lithier.config.views import Filter

BASE = "base"  # the variant that changes nothing
Dimensions = Mapping[str, str | int | float]

_NOT_DIMENSIONS = (
    "path",
    "test",
    "pool",
    "categorical",
    "relevant",
    "optional",
    "encoding",
    "format",
    "header",
)


class Cell(NamedTuple):
    """All that a row of results depends on, but for the data and the code."""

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

    def dimensions(self) -> Dimensions:
        """What tells this cell's row of results from the others."""
        labels = {axis: getattr(self, axis).label for axis in AXES}
        parameters = {
            f"{axis}.{key}": as_dimension(value)
            for axis in AXES
            for key, value in getattr(self, axis).parameters.items()
            if axis != "dataset" or (value is not None and key not in _NOT_DIMENSIONS)
        }
        return {**labels, "variant": self.variant, "repeat": self.repeat, "fold": self.fold, **parameters}

    def __str__(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.dimensions().items())


def as_dimension(value: Any) -> str | int | float:
    """A parameter's value as a table can hold it."""
    if value is None:
        return "none"
    return value if isinstance(value, str | int | float) else str(value)


def fits(dimensions: Dimensions, wanted: Filter) -> bool:
    """Whether each dimension that the filter names has one of its values."""
    return all(dimensions.get(key) in [*values, *map(str, values)] for key, values in wanted.items())
