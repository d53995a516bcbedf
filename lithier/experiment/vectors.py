"""What the vectorize stage hands to the classifier."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from lithier.experiment.outcome import Measures


class Vectors(NamedTuple):
    """The training and the test rows: matrices, or texts for a classifier that makes its own features."""

    train: Any
    test: Any
    measures: Measures
    select_seconds: float | None = None
    outline: Mapping[str, Any] | None = None


def kept_measures(kept: np.ndarray, ranked: bool) -> Measures:
    """A selector's result, from the positions of the columns that it kept."""
    return Measures(n_features=len(kept), kept=" ".join(map(str, kept + 1)), ranked=ranked)
