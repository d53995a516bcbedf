"""A model's classes with their ancestors, as an array, so that many rows can climb the tree at once."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lithier.model.calibration import N_RANKED
from lithier.model.taxonomy import Taxonomy


class Lineages(NamedTuple):
    """`nodes` has a row a class: the class, its parent and so on, as positions in `names`, and then -1."""

    names: list[Any]  # the classes first, and then the other ancestors
    nodes: np.ndarray

    @staticmethod
    def of(classes: Sequence[Any], taxonomy: Taxonomy | None) -> "Lineages":
        """Without a taxonomy, each class stands alone."""
        if taxonomy is None:
            return Lineages(list(classes), np.arange(len(classes))[:, None])
        numbers = {str(name): code for code, name in enumerate(classes)}
        lineages = [taxonomy.lineage(str(name)) for name in classes]
        nodes = np.full((len(classes), max(map(len, lineages))), -1)
        for code, lineage in enumerate(lineages):
            nodes[code, : len(lineage)] = [numbers.setdefault(each, len(numbers)) for each in lineage]
        return Lineages([*classes, *list(numbers)[len(classes) :]], nodes)

    def holds(self, best: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each row and step, whether that ancestor of its `best` class has its other class under it."""
        ancestors = self.nodes[best]
        return (ancestors[:, :, None] == self.nodes[others][:, None, :]).any(axis=2) & (ancestors >= 0)

    def probabilities(self, ranked: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """For each row and step up from its best class, the summed probability of the classes under it."""
        if self.nodes.shape[1] == 1:
            return probabilities[:, :1]
        best, total = ranked[:, 0], np.zeros((len(ranked), self.nodes.shape[1]))
        for place in range(min(ranked.shape[1], N_RANKED)):
            total += probabilities[:, place, None] * self.holds(best, ranked[:, place])
        return np.where(self.nodes[best] >= 0, total, np.nan)
