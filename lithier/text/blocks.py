"""Blocks of features. Each column of the input becomes one or more blocks, which stand side by side.

The extractors of n-grams and of embeddings are in `ngrams` and `embeddings`.
"""

from __future__ import annotations

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix, to_dense
from lithier.text.inputs import Inputs
from lithier.text.weighting import FittedWeighting, TermWeights

_HASH_MARK = "SHA-256:"  # values are case-folded, so none starts with this


class Extractor:
    """Turns one column of the inputs into a matrix. It has been fitted, and has a fixed width."""

    gives_counts: ClassVar[bool] = False  # whether a term weighting applies to the matrix
    length: float = 1.0  # to which the block is scaled, before the whole row is scaled to 1
    column: int

    def __len__(self) -> int:
        """The number of features."""
        raise NotImplementedError

    def prepare(self, inputs: Inputs, n_jobs: int | None) -> None:
        """Do for all rows at once whatever is dear to do batch by batch. Most extractors have nothing."""

    def extract(self, inputs: Inputs) -> CsrArrays:
        """Return a row of counts or features for each input row."""
        raise NotImplementedError

    def term(self, feature: int) -> str:
        """A feature's name, for people; empty where too few training texts held it for it to be kept."""
        raise NotImplementedError

    def terms_in(self, inputs: Inputs) -> Callable[[int], str]:
        """As `term`, for the features of these rows, none of which then lacks a name."""
        return self.term


class Block(NamedTuple):
    """An extractor, with the weighting of its counts and the terms that selection kept."""

    extractor: Extractor
    weights: FittedWeighting | None = None
    kept: np.ndarray | None = None  # None keeps all

    def weigh(self, counts: CsrArrays, absent: bool = False) -> CsrArrays:
        """Weight the extractor's output and drop the unselected terms. See `Weighting` for `absent`."""
        rows = self.weights.weigh(counts) if self.weights else counts
        kept = slice(None) if self.kept is None else self.kept
        if self.kept is not None:
            rows = as_csr_arrays(as_matrix(rows)[:, kept])
        if absent and isinstance(self.weights, TermWeights):
            dense = to_dense(as_matrix(rows)) + self.weights.absent()[kept]
            dense[rows.row_of_entry(), rows.columns] = rows.values
            return as_csr_arrays(dense)
        return rows


class Categories(Extractor):
    """A feature for each value that training met, whatever its letter case and the space around it."""

    def __init__(self, column: int, values: list[str]) -> None:
        self.column, self.values = column, values
        self._features = {value: feature for feature, value in enumerate(values)}

    @staticmethod
    def of(inputs: Inputs, column: int, min_texts_to_store_term: int) -> Categories:
        """The values in a column, as hashes where too few different rows hold them. An empty cell is none."""
        holders = Counter(_plain(row[column]) for row in set(zip(*inputs.columns, strict=True)))
        values = (
            value if n >= min_texts_to_store_term else _hashed(value) for value, n in holders.items() if value
        )
        return Categories(column, sorted(values))

    def __len__(self) -> int:
        return len(self.values)

    def extract(self, inputs: Inputs) -> CsrArrays:
        """Return a 1 for each row's value. A value that training never met gives an empty row."""
        features = np.array([self._feature(_plain(cell)) for cell in inputs.columns[self.column]])
        known = features >= 0
        starts = np.cumsum([0, *known]).astype(np.uint64)
        return CsrArrays(
            starts, features[known].astype(np.uint32), np.ones(known.sum(), np.float32), len(self)
        )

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
