"""The settings of a class hierarchy."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from lithier.errors import LithierError


@dataclass(eq=False, repr=False)  # the estimator that inherits these has scikit-learn's methods for both
class HierarchySettings:
    """How to build, train and search a hierarchy. `RelaxedHierarchyClassifier` documents each setting."""

    delta: float = 0.6
    _: KW_ONLY
    split: str = "classes"
    beam: int = 4
    C: float = 2.0
    prune: float = 0.02
    leaf_size: int = 100
    max_nodes: int = 2000
    shared: str = "drop"
    features_per_class: int | None = None
    tol: float = 0.1
    max_passes: int = 20
    n_jobs: int | None = -1
    random_state: Any = 0

    def check_parameters(self) -> None:
        """Raise an error that names the first invalid setting."""
        _require(isinstance(self.delta, Real) and 0 < self.delta <= 1, "delta", self.delta, "in (0, 1]")
        _require(isinstance(self.C, Real) and 0 < self.C < np.inf, "C", self.C, "above 0")
        splits = ("classes", "documents", "none")
        _require(self.split in splits, "split", self.split, f"one of {splits}")
        ways_to_share = ("drop", "both")
        _require(self.shared in ways_to_share, "shared", self.shared, f"one of {ways_to_share}")
        for name in "prune", "tol":
            value = getattr(self, name)
            _require(isinstance(value, Real) and not value < 0, name, value, "0 or more")
        for name in "beam", "leaf_size", "max_nodes", "max_passes":
            check_count(name, getattr(self, name))
        if self.features_per_class is not None:
            check_count("features_per_class", self.features_per_class)

    def draw_seed(self) -> int:
        """Return a seed for the clustering and the solver."""
        return int(random_generator(self.random_state).randint(2**31 - 1))


def random_generator(random_state: Any) -> Any:
    """Return the generator for a `random_state` as scikit-learn takes it: a seed, a generator or None."""
    if random_state is None or random_state is np.random:
        return np.random  # its functions draw from NumPy's global generator
    if isinstance(random_state, np.random.RandomState):
        return random_state
    _require(isinstance(random_state, Integral), "random_state", random_state, "a whole number")
    return np.random.RandomState(random_state)


def check_count(name: str, value: Any) -> None:
    """Raise an error unless the parameter is an integer of at least 1."""
    _require(isinstance(value, Integral) and int(value) >= 1, name, value, "a whole number of 1 or more")


def _require(is_valid: bool, name: str, value: Any, expected: str) -> None:
    if not is_valid:
        raise LithierError(f"{name} must be {expected}, not {value!r}.")
