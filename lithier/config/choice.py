"""One value of an axis of the grid."""

from dataclasses import dataclass, replace
from typing import Any

from lithier.config import imported
from lithier.config.data_keys import NamedData
from lithier.config.imported import Parameters
from lithier.datasets.dataset import DataKind
from lithier.registry import on_axis

TUNED = "tuned"  # stands for a parameter's value until the training part has chosen it


@dataclass(frozen=True)
class Choice:
    """A method with every parameter resolved, and the label by which tables and claims refer to it."""

    name: str
    parameters: Parameters
    label: str
    candidates: tuple[Parameters, ...] = ()  # under `tune`, the values that the tuned parameters may take

    def build(self, axis: str) -> Any:
        """A new, unfitted estimator."""
        if imported.is_import_path(self.name):
            own = [imported.RESCALE] if axis == "weighting" else []
            parameters = {key: value for key, value in self.parameters.items() if key not in own}
            return imported.instantiate(self.name, parameters)
        return on_axis(axis)[self.name].load()(**self.parameters)

    def settled(self) -> list["Choice"]:
        """A choice for each candidate, or this one alone if nothing is tuned."""
        each = [
            replace(self, parameters={**self.parameters, **one}, candidates=()) for one in self.candidates
        ]
        return each or [self]


@dataclass(frozen=True)
class DataChoice:
    """A data set, with how it is drawn and split. `parameters` are its `keys`, as results list them."""

    name: str
    parameters: Parameters
    label: str
    keys: NamedData
    kind: DataKind


NONE = Choice("none", {}, "none")  # on an axis that does not apply to a cell
