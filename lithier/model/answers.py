"""What a model makes of a batch of rows: its ranking, with probabilities and what is accepted of it."""

from typing import NamedTuple

import numpy as np

from lithier.hierarchy.decisions import in_label_set
from lithier.hierarchy.routing import Routes
from lithier.model.calibration import N_RANKED
from lithier.model.lineages import Lineages
from lithier.model.model import Model, NotCalibrated
from lithier.model.track_record import first_sure_step
from lithier.text.inputs import Inputs


class Answers(NamedTuple):
    """A row an input row, and in all but `has_word` and `is_empty` a column for each place of its ranking."""

    routes: Routes
    has_word: np.ndarray
    is_empty: np.ndarray
    chosen: np.ndarray  # whether the class is predicted: the best alone, or each of a set of labels
    probabilities: np.ndarray | None  # None if the model is not calibrated

    @staticmethod
    def of(model: Model, inputs: Inputs, k: int, n_jobs: int | None) -> "Answers":
        """With at least the k best classes, and as many more as sets and probabilities need."""
        routes, has_word = model.search(inputs, max(k, places_needed(model)), n_jobs)
        return Answers.of_routes(model, routes, has_word, inputs.are_empty())

    @staticmethod
    def of_routes(model: Model, routes: Routes, has_word: np.ndarray, is_empty: np.ndarray) -> "Answers":
        """From a search that has been made."""
        chosen = np.zeros(routes.classes.shape, bool)
        chosen[:, 0] = True
        if model.sets:
            chosen = in_label_set(routes, at_least_one=model.sets.fewest > 0)
            chosen[:, model.sets.most :] = False
        probabilities = model.calibration.probabilities(routes.margins) if model.calibration else None
        return Answers(routes, has_word, is_empty, chosen, probabilities)

    def chances(self, lineages: Lineages) -> np.ndarray:
        """A row for each predicted class, in order: its probability, and then those of its ancestors."""
        if self.probabilities is None:
            raise NotCalibrated
        if lineages.nodes.shape[1] == 1:
            return self.probabilities[self.chosen][:, None].astype(np.float32)
        return lineages.probabilities(self.routes.classes, self.probabilities).astype(np.float32)

    def accepted(self, lineages: Lineages, thresholds: np.ndarray) -> np.ndarray:
        """For each place, how many steps above its class the accepted code is; -1 where none is accepted.

        This is the one rule of `predict`, `evaluate` and Python. An empty row is never accepted.
        """
        steps = np.full(self.chosen.shape, -1)
        steps[self.chosen] = first_sure_step(self.chances(lineages), thresholds)
        steps[self.is_empty] = -1
        return steps


def places_needed(model: Model) -> int:
    """How many classes of a row a search must rank."""
    return max(model.sets.most if model.sets else 1, N_RANKED if model.calibration else 1)
