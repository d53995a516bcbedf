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
from lithier.text.words import RUN_ON
from lithier.threads import thread_map

_ENTRIES_A_BATCH = 2_000_000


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
        parts = thread_map(lambda rows: space._join([matrix[rows] for _, matrix in learned]), spans, n_jobs)
        learned.clear()  # to make room for the whole matrix
        return space, sparse.vstack(parts, format="csr")

    @property
    def n_features(self) -> int:
        """The width of a row."""
        return sum(len(block.extractor) for block in self.blocks)

    def transform(self, inputs: Inputs, n_jobs: int | None) -> sparse.csr_matrix:
        """The features of any rows."""

        def vectorize(part: Inputs) -> sparse.csr_matrix:
            return self._join([block.extractor.extract(part) for block in self.blocks])

        return sparse.vstack(thread_map(vectorize, inputs.in_batches(CHARACTERS_A_BATCH), n_jobs), "csr")

    def has_word(self, inputs: Inputs, features: sparse.csr_matrix) -> np.ndarray:
        """Whether each row has a known word. Where words run on, as in Thai, a part of one counts."""
        vocabularies = [each for each, _ in self.blocks if isinstance(each, Vocabulary)]
        if not vocabularies:
            return features.getnnz(axis=1) > 0
        only_characters = all(each.ngrams.of_characters for each in vocabularies)
        known, first = np.zeros(len(inputs), bool), 0
        for extractor, _ in self.blocks:
            if isinstance(extractor, Vocabulary):
                found = features[:, first : first + len(extractor)].getnnz(axis=1) > 0
                if extractor.ngrams.of_characters and not only_characters:
                    found &= [bool(RUN_ON.search(text)) for text in inputs.columns[extractor.column]]
                known |= found
            first += len(extractor)
        return known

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

    def _join(self, extracted: Sequence[sparse.csr_matrix]) -> sparse.csr_matrix:
        parts = [block.weigh(part) for block, part in zip(self.blocks, extracted, strict=True)]
        return join_blocks(parts, [block.extractor.length for block in self.blocks])


def join_blocks(parts: Sequence[sparse.csr_matrix], lengths: Sequence[float]) -> sparse.csr_matrix:
    """Scale each block's rows to its length, in place, and give them side by side in rows of length 1."""
    for part, length in zip(parts, lengths, strict=True):
        _scale_rows(part.indptr, part.data, length)
    whole = sparse.hstack(parts, format="csr")
    _scale_rows(whole.indptr, whole.data, 1.0)
    return whole


@kernel
def _scale_rows(starts: np.ndarray, values: np.ndarray, length: float) -> None:
    for row in range(len(starts) - 1):
        span, square = values[starts[row] : starts[row + 1]], 0.0
        for value in span:
            square += np.float64(value) ** 2
        if square > 0:
            span *= np.float32(length / np.sqrt(square))
