"""A short coded field as a block of indicators."""

from __future__ import annotations

import unicodedata

import numpy as np
import scipy

from lithier.text.blocks import Extractor
from lithier.text.inputs import Inputs


class Categories(Extractor):
    """A feature for each value that training met, whatever its letter case and the space around it."""

    def __init__(self, column: int, values: list[str]) -> None:
        self.column, self.values = column, values
        self._features = {value: feature for feature, value in enumerate(values)}

    @staticmethod
    def of(inputs: Inputs, column: int) -> Categories:
        """The values in a column. An empty cell is no value."""
        return Categories(column, sorted(set(map(_plain, set(inputs.columns[column]))) - {""}))

    def __len__(self) -> int:
        return len(self.values)

    def extract(self, inputs: Inputs) -> scipy.sparse.csr_matrix:
        """A 1 for each row's value, and an empty row where training did not meet it."""
        features = np.array([self._features.get(_plain(cell), -1) for cell in inputs.columns[self.column]])
        known = features >= 0
        arrays = np.ones(known.sum(), np.float32), features[known], np.cumsum([0, *known])
        return scipy.sparse.csr_matrix(arrays, shape=(len(inputs), len(self)))

    def term(self, feature: int) -> str:
        """The value."""
        return self.values[feature]


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().casefold()
