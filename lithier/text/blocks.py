"""Blocks of features. Each input column becomes one or more blocks, which are joined side by side.

The extractors of n-grams and of embeddings are in `ngrams` and `embeddings`.
"""

from __future__ import annotations

import hashlib
import unicodedata
from collections import Counter
from itertools import compress
from typing import ClassVar, NamedTuple

import numpy as np

from lithier.codes import factorize
from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix, to_dense
from lithier.escape import WHOLE_NUMBER
from lithier.text.inputs import Inputs
from lithier.text.rare_terms import MIN_TEXTS, RareTerms, are_secret
from lithier.text.terms import Terms
from lithier.text.weighting import FittedWeighting, TermWeights

_HASH_MARK = "SHA-256:"  # values are case-folded, so none starts with this


class Extractor:
    """A fitted transformer that turns one input column into a matrix of fixed width."""

    gives_counts: ClassVar[bool] = False  # whether a term weighting applies to the matrix
    length: float = 1.0  # the norm to which the block is scaled, before the whole row is scaled to 1
    column: int

    def __len__(self) -> int:
        """Return the number of features."""
        raise NotImplementedError

    def prepare(self, inputs: Inputs, n_jobs: int | None) -> None:
        """Precompute expensive features, such as embeddings, for all rows at once."""

    def extract(self, inputs: Inputs) -> CsrArrays:
        """Return a row of counts or features for each input row."""
        raise NotImplementedError

    def term(self, feature: int) -> str:
        """Return a feature's readable name, which is empty if it was too rare in training to be stored."""
        raise NotImplementedError

    def terms_in(self, inputs: Inputs, column_name: str) -> Terms:
        """Return the terms of these rows. The rows spell them, so even the rare ones have names."""
        raise NotImplementedError


class Block(NamedTuple):
    """An extractor, with the weighting of its counts and the terms that selection kept."""

    extractor: Extractor
    weights: FittedWeighting | None = None
    kept: np.ndarray | None = None  # None keeps all

    @property
    def width(self) -> int:
        """The number of features that the block has in the matrix."""
        if self.kept is None:
            return len(self.extractor)
        return len(self.kept)

    def weigh(self, counts: CsrArrays, absent: bool = False) -> CsrArrays:
        """Weight the extractor's output and drop the unselected terms. See `Weighting` for `absent`."""
        rows = self.weights.weigh(counts) if self.weights else counts
        kept: slice | np.ndarray = slice(None)
        if self.kept is not None:
            kept = self.kept
            rows = as_csr_arrays(as_matrix(rows)[:, kept])
        if absent and isinstance(self.weights, TermWeights):
            dense = to_dense(as_matrix(rows)) + self.weights.absent()[kept]
            dense[rows.row_of_entry(), rows.columns] = rows.values
            return as_csr_arrays(dense)
        return rows


class Categories(Extractor):
    """One feature per value seen in training, ignoring letter case and surrounding space."""

    def __init__(self, column: int, values: list[str]) -> None:
        self.column = column
        self.values = values
        self._features = {value: feature for feature, value in enumerate(values)}

    @staticmethod
    def of(inputs: Inputs, column: int, rare_terms: RareTerms) -> Categories:
        """Learn a column's non-empty values."""
        n_rows = Counter(_normalise(cell) for cell in inputs.columns[column])
        distinct_rows = set(zip(*inputs.columns, strict=True))
        n_texts = Counter(_normalise(row[column]) for row in distinct_rows)
        values = [value for value in n_rows if value]
        if rare_terms.are_dropped:
            text_counts = np.array([n_texts[value] for value in values])
            row_counts = np.array([n_rows[value] for value in values])
            is_secret = are_secret(values, text_counts, row_counts)
            values = list(compress(values, ~is_secret))
        if rare_terms.are_hashed:
            for position, value in enumerate(values):
                if n_texts[value] < MIN_TEXTS:
                    values[position] = _hash_value(value)
        return Categories(column, sorted(values))

    def __len__(self) -> int:
        return len(self.values)

    def extract(self, inputs: Inputs) -> CsrArrays:
        """Return a 1 for each row's value. A value not seen in training gives an empty row."""
        cells = inputs.columns[self.column]
        feature_of = {cell: self._feature(_normalise(cell)) for cell in set(cells)}
        features = np.array([feature_of[cell] for cell in cells])
        known = features >= 0
        starts = np.cumsum([0, *known]).astype(np.uint64)
        return CsrArrays(
            starts=starts,
            columns=features[known].astype(np.uint32),
            values=np.ones(known.sum(), np.float32),
            n_columns=len(self),
        )

    def term(self, feature: int) -> str:
        """Return the category's value, or "" if only its hash is stored."""
        value = self.values[feature]
        return "" if value.startswith(_HASH_MARK) else value

    def terms_in(self, inputs: Inputs, column_name: str) -> Terms:
        """Return each row's value as a term, such as `channel=mail`."""
        of_rows, cells = factorize(inputs.columns[self.column])
        values = [_normalise(cell) for cell in cells]
        features = np.array([[self._feature(value)] for value in values])
        features[features < 0] = len(self)
        names = [f"{column_name}={value}" for value in values]
        return Terms.one_in_each_row(of_rows, names, features, len(self))

    def unknown(self, inputs: Inputs) -> Counter[str]:
        """Count the rows of each value that has no feature."""
        unknown: Counter[str] = Counter()
        for cell, n_rows in Counter(inputs.columns[self.column]).items():
            if cell.strip() and self._feature(_normalise(cell)) < 0:
                unknown[cell] = n_rows
        return unknown

    def _feature(self, value: str) -> int:
        spellings = [value]
        # One empty cell makes pandas write a whole column as 7.0 for 7.
        if whole := WHOLE_NUMBER.fullmatch(value):
            spellings += [whole[1], f"{whole[1]}.0"]
        for spelling in spellings:
            feature = self._features.get(spelling)
            if feature is None:
                feature = self._features.get(_hash_value(spelling))
            if feature is not None:
                return feature
        return -1


def _hash_value(value: str) -> str:
    return _HASH_MARK + hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()[:16]


def _normalise(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().casefold()
