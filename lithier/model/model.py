"""A trained text classifier, as plain arrays. It needs no scikit-learn, which takes a second to import."""

from typing import Any, NamedTuple

import numpy as np

from lithier.errors import LithierError
from lithier.formats.layout import Layout
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.routing import Weights
from lithier.model.calibration import Calibration
from lithier.model.search import Search, search
from lithier.model.taxonomy import Taxonomy
from lithier.model.track_record import TrackRecord
from lithier.text.feature_space import FeatureSpace
from lithier.text.inputs import Inputs


class NotCalibrated(LithierError, AttributeError):
    """Probabilities were asked of a model that has none. To `hasattr`, it has no `predict_proba`."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "This model has no probabilities, as it was not cross-validated. "
            "Train it again with --cv 5, or in Python with cv=5."
        )


class SetShape(NamedTuple):
    """Where texts have several labels: how many a training text had, and the form that they came in."""

    fewest: int
    most: int
    form: str  # lists, dense or sparse


class Model(NamedTuple):
    """All that a model file holds."""

    space: FeatureSpace
    graph: Graph
    weights: Weights
    classes: np.ndarray
    parameters: dict[str, Any]  # of `TextClassifier`, as its `get_params` gives them
    layout: Layout  # the columns that it was trained on
    sets: SetShape | None = None  # None where a text has one label
    taxonomy: Taxonomy | None = None
    calibration: Calibration | None = None  # this and the next come from a cross-validation
    track_record: TrackRecord | None = None

    def search(self, inputs: Inputs, k: int, n_jobs: int | None) -> Search:
        """Each row's `k` best classes, or all of them if there are fewer."""
        k = min(k, len(self.classes))
        return search(self.space, self.graph, self.weights, inputs, self.parameters["beam"], k, n_jobs)

    def thresholds(self, precision: float) -> np.ndarray:
        """The least probability at which a class, and then each of its ancestors, keeps this precision."""
        if self.track_record is None:
            raise NotCalibrated
        return self.track_record.thresholds(precision)
