"""A short coded field as a block of indicators."""

from __future__ import annotations

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np
import scipy

from lithier.text.blocks import Extractor
from lithier.text.inputs import Inputs

_HASH_MARK = "SHA-256:"  # values are case-folded, so none starts with this


class Categories(Extractor):
    """A feature for each value that training met, whatever its letter case and the space around it."""

    def __init__(self, column: int, values: list[str]) -> None:
        self.column, self.values = column, values
        self._features = {value: feature for feature, value in enumerate(values)}

    @staticmethod
    def of(inputs: Inputs, column: int, fewest_to_name: int) -> Categories:
        """The values in a column, as hashes where too few different rows hold them. An empty cell is none."""
        holders = Counter(_plain(row[column]) for row in set(zip(*inputs.columns, strict=True)))
        values = (value if n >= fewest_to_name else _hashed(value) for value, n in holders.items() if value)
        return Categories(column, sorted(values))

    def __len__(self) -> int:
        return len(self.values)

    def extract(self, inputs: Inputs) -> scipy.sparse.csr_matrix:
        """A 1 for each row's value, and an empty row where training did not meet it."""
        features = np.array([self._feature(_plain(cell)) for cell in inputs.columns[self.column]])
        known = features >= 0
        arrays = np.ones(known.sum(), np.float32), features[known], np.cumsum([0, *known])
        return scipy.sparse.csr_matrix(arrays, shape=(len(inputs), len(self)))

    def term(self, feature: int) -> str:
        """The value."""
        return "" if self.values[feature].startswith(_HASH_MARK) else self.values[feature]

    def terms_in(self, inputs: Inputs) -> Callable[[int], str]:
        """The values as the rows have them."""
        values = map(_plain, set(inputs.columns[self.column]))
        return {self._feature(value): value for value in values}.__getitem__

    def _feature(self, value: str) -> int:
        return self._features[value] if value in self._features else self._features.get(_hashed(value), -1)


def _hashed(value: str) -> str:
    return _HASH_MARK + hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()[:16]


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().casefold()
