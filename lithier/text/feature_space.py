"""Fitted blocks of features, weighted and joined into rows of unit length."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.compiled.rows import Rows, as_matrix, as_rows, stack
from lithier.text.blocks import Block, Extractor
from lithier.text.information import TermWeights, check_scheme
from lithier.text.inputs import Inputs, batches
from lithier.text.ngrams import CHARACTERS_A_BATCH, Vocabulary
from lithier.text.words import RUN_ON
from lithier.threads import thread_map, thread_stream

if TYPE_CHECKING:  # predicting does not need it
    from lithier.text.features import Features

_ENTRIES_A_BATCH = 100_000


class FeatureSpace(NamedTuple):
    """Everything that turns a row of inputs into a row of features."""

    blocks: Sequence[Block]

    @staticmethod
    def fit(
        features: Features, scheme: str, sublinear_tf: bool, inputs: Inputs, n_jobs: int | None
    ) -> tuple[FeatureSpace, scipy.sparse.csr_matrix]:
        """The space that the training rows span, and those rows in it."""
        check_scheme(scheme)
        learned = features.learn(inputs, n_jobs)

        def block(pair: tuple[Extractor, scipy.sparse.csr_matrix]) -> Block:
            extractor, matrix = pair
            weights = TermWeights.of(matrix, scheme, sublinear_tf) if extractor.gives_counts else None
            return Block(extractor, weights)

        space = FeatureSpace(thread_map(block, learned, n_jobs))
        extracted = [as_rows(matrix) for _, matrix in learned]
        sizes = np.array([rows.sizes() for rows in extracted]).sum(axis=0)
        spans = batches(sizes, _ENTRIES_A_BATCH)
        parts = thread_stream(
            lambda span: space._join([rows.part(span) for rows in extracted]), spans, n_jobs
        )
        return space, as_matrix(stack(parts, sizes.sum()))

    @property
    def n_features(self) -> int:
        """The width of a row."""
        return sum(len(block.extractor) for block in self.blocks)

    def prepare(self, inputs: Inputs, n_jobs: int | None) -> None:
        """Let each block see all the rows, before they are read in batches."""
        for block in self.blocks:
            block.extractor.prepare(inputs, n_jobs)

    def transform(self, inputs: Inputs, n_jobs: int | None) -> scipy.sparse.csr_matrix:
        """The features of any rows."""
        self.prepare(inputs, n_jobs)
        spans = batches(inputs.sizes(), CHARACTERS_A_BATCH)
        parts = thread_map(lambda span: self.read(inputs.take(span))[0], spans, n_jobs)
        return as_matrix(stack(parts, sum(len(part.values) for part in parts)))

    def read(self, inputs: Inputs) -> tuple[Rows, np.ndarray]:
        """The features of one batch of rows, and whether each row has a word that training met."""
        extracted = [block.extractor.rows(inputs) for block in self.blocks]
        return self._join(extracted), self._has_word(inputs, [rows.sizes() > 0 for rows in extracted])

    def locate(self, feature: int) -> tuple[Extractor, int]:
        """The extractor that a feature comes from, and its number there."""
        for extractor, _ in self.blocks:
            if feature < len(extractor):
                return extractor, feature
            feature -= len(extractor)
        raise IndexError(feature)

    def term(self, feature: int) -> str:
        """A feature's name, for people."""
        extractor, number = self.locate(feature)
        return extractor.term(number)

    def _has_word(self, inputs: Inputs, found: Sequence[np.ndarray]) -> np.ndarray:
        """From the rows in which each block found anything. Where words run on, a part of one counts."""
        pairs = [
            (each, rows)
            for (each, _), rows in zip(self.blocks, found, strict=True)
            if isinstance(each, Vocabulary)
        ]
        of_words = [rows for each, rows in pairs if not each.ngrams.of_characters]
        if not of_words:
            return np.logical_or.reduce(found)
        has_word = np.logical_or.reduce(of_words)
        for each, rows in pairs:
            for row in np.flatnonzero(rows & ~has_word):
                has_word[row] = bool(RUN_ON.search(inputs.columns[each.column][row]))
        return has_word

    def _join(self, extracted: Sequence[Rows]) -> Rows:
        parts = [block.weigh(part) for block, part in zip(self.blocks, extracted, strict=True)]
        return _join_rows(parts, [block.extractor.length for block in self.blocks])


def join_blocks(
    parts: Sequence[scipy.sparse.csr_matrix], lengths: Sequence[float]
) -> scipy.sparse.csr_matrix:
    """Scale each block's rows to its length, and give them side by side in float32 rows of length 1."""
    return as_matrix(_join_rows([as_rows(part) for part in parts], lengths))


def _join_rows(parts: Sequence[Rows], lengths: Sequence[float]) -> Rows:
    room, n_columns = sum(len(part.values) for part in parts), sum(part.n_columns for part in parts)
    whole = Rows.with_room(len(parts[0].starts) - 1, room, n_columns)
    for part in parts:
        np.add(whole.starts, part.starts, out=whole.starts)
    ends, shift = whole.starts[:-1].copy(), 0
    for part, length in zip(parts, lengths, strict=True):
        _append(part, float(length), shift, whole, ends)
        shift += part.n_columns
    _to_unit_length(whole)
    return whole.trimmed()


@kernel
def _append(part: Rows, length: float, shift: int, whole: Rows, ends: np.ndarray) -> None:
    """Put each row of a block, at this length and with its columns shifted, at the end of that row so far."""
    for row in range(len(ends)):
        first, size, end = part.starts[row], part.starts[row + 1] - part.starts[row], ends[row]
        factor = _factor(part.values, first, first + size, length)
        for i in range(size):
            whole.columns[end + i] = part.columns[first + i] + shift
        for i in range(size):
            whole.values[end + i] = part.values[first + i] * factor
        ends[row] += size


@kernel
def _to_unit_length(rows: Rows) -> None:
    """Scale each row to length 1 in place, and close it up over any entries of 0."""
    first = end = np.uint64(0)
    for row in range(len(rows.starts) - 1):
        factor = _factor(rows.values, first, rows.starts[row + 1], 1.0)
        for at in range(first, rows.starts[row + 1]):
            value = rows.values[at] * factor
            rows.columns[end], rows.values[end] = rows.columns[at], value
            end += np.uint64(value != 0)
        first, rows.starts[row + 1] = rows.starts[row + 1], end


@kernel(inline="always")
def _factor(values: np.ndarray, first: np.uint64, end: np.uint64, length: float) -> np.float32:
    """What brings the values first..end to this length."""
    square = 0.0
    for at in range(first, end):
        square += np.float64(values[at]) ** 2
    return np.float32(length / np.sqrt(square) if square > 0 else 1.0)
