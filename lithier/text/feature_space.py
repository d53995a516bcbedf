"""Fitted blocks of features, weighted and joined into rows of unit length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from lithier.compiled import kernel
from lithier.text.blocks import Block, Extractor
from lithier.text.features import Features
from lithier.text.information import TermWeights, check_scheme
from lithier.text.inputs import Inputs, batches
from lithier.text.ngrams import CHARACTERS_A_BATCH, Vocabulary
from lithier.text.stacking import side_by_side, stack_rows
from lithier.text.words import RUN_ON
from lithier.threads import thread_map, thread_stream

_ENTRIES_A_BATCH = 200_000


class FeatureSpace(NamedTuple):
    """Everything that turns a row of inputs into a row of features."""

    blocks: Sequence[Block]

    @staticmethod
    def fit(
        features: Features, scheme: str, inputs: Inputs, n_jobs: int | None
    ) -> tuple["FeatureSpace", sparse.csr_matrix]:
        """The space that the training rows span, and those rows in it."""
        check_scheme(scheme)
        learned = features.learn(inputs, n_jobs)

        def block(pair: tuple[Extractor, sparse.csr_matrix]) -> Block:
            extractor, matrix = pair
            return Block(extractor, TermWeights.of(matrix, scheme) if extractor.gives_counts else None)

        space = FeatureSpace(thread_map(block, learned, n_jobs))
        spans = batches(np.sum([np.diff(matrix.indptr) for _, matrix in learned], axis=0), _ENTRIES_A_BATCH)
        parts = thread_stream(
            lambda span: space._join([matrix[span] for _, matrix in learned]), spans, n_jobs
        )
        return space, stack_rows(parts, sum(matrix.nnz for _, matrix in learned))

    @property
    def n_features(self) -> int:
        """The width of a row."""
        return sum(len(block.extractor) for block in self.blocks)

    def transform(self, inputs: Inputs, n_jobs: int | None) -> sparse.csr_matrix:
        """The features of any rows."""
        parts = thread_map(lambda part: self.read(part)[0], inputs.in_batches(CHARACTERS_A_BATCH), n_jobs)
        return sparse.vstack(parts, "csr")

    def read(self, inputs: Inputs) -> tuple[sparse.csr_matrix, np.ndarray]:
        """The features of one batch of rows, and whether each row has a word that training met."""
        extracted = [block.extractor.extract(inputs) for block in self.blocks]
        has_word = self._has_word(inputs, [np.diff(part.indptr) > 0 for part in extracted])
        return self._join(extracted), has_word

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

    def _join(self, extracted: Sequence[sparse.csr_matrix]) -> sparse.csr_matrix:
        parts = [block.weigh(part) for block, part in zip(self.blocks, extracted, strict=True)]
        return join_blocks(parts, [block.extractor.length for block in self.blocks])


def join_blocks(parts: Sequence[sparse.csr_matrix], lengths: Sequence[float]) -> sparse.csr_matrix:
    """Scale each block's rows to its length, in place, and give them side by side in rows of length 1."""
    for part, length in zip(parts, lengths, strict=True):
        _scale_rows(part.indptr, part.data, float(length))
    whole = side_by_side(parts)
    _scale_rows(whole.indptr, whole.data, 1.0)
    return whole


@kernel
def _scale_rows(starts: np.ndarray, values: np.ndarray, length: float) -> None:
    """Scale each row of a CSR matrix that is not all 0 to this length, in place."""
    for row in range(len(starts) - 1):
        span, square = values[starts[row] : starts[row + 1]], 0.0
        for value in span:
            square += np.float64(value) ** 2
        if square > 0:
            span *= np.float32(length / np.sqrt(square))
