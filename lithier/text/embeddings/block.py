"""A column of texts as a block of dense features."""

from __future__ import annotations

from itertools import chain

import numpy as np
import scipy

from lithier.compiled.rows import Rows, as_matrix
from lithier.text.blocks import Extractor
from lithier.text.embeddings.files import Identity
from lithier.text.embeddings.vectors import vectors_of
from lithier.text.inputs import Inputs


class Embedding(Extractor):
    """A feature for each dimension of a frozen encoder. `length` is its weight beside the other blocks."""

    def __init__(self, column: int, identity: Identity, width: int, length: float) -> None:
        self.column, self.identity, self.width, self.length = column, identity, width, length

    @staticmethod
    def of(inputs: Inputs, identity: Identity, length: float, n_jobs: int | None) -> list[Embedding]:
        """A block for each column of texts, which are encoded now."""
        width = len(vectors_of(identity, texts_of(inputs), n_jobs)[0])
        return [Embedding(column, identity, width, length) for column in range(inputs.n_texts)]

    def __len__(self) -> int:
        return self.width

    def prepare(self, inputs: Inputs, n_jobs: int | None) -> None:
        """Encode the texts of all rows and columns together, which fills the encoder's batches."""
        vectors_of(self.identity, texts_of(inputs), n_jobs)

    def extract(self, inputs: Inputs) -> scipy.sparse.csr_matrix:
        """Each text's vector, and an empty row for an empty text."""
        return as_matrix(self.rows(inputs))

    def rows(self, inputs: Inputs) -> Rows:
        """The same, as the kernels take it."""
        vectors = np.array(vectors_of(self.identity, inputs.columns[self.column], n_jobs=1))
        filled = vectors.any(axis=1)
        starts = np.append(0, np.cumsum(filled) * self.width).astype(np.uint64)
        columns = np.tile(np.arange(self.width, dtype=np.uint32), filled.sum())
        return Rows(starts, columns, vectors[filled].ravel(), self.width)

    def term(self, feature: int) -> str:
        """One name for all dimensions, since none means anything alone."""
        return "(embedding)"


def texts_of(inputs: Inputs) -> list[str]:
    """Every cell that holds free text."""
    return [*chain.from_iterable(inputs.columns[: inputs.n_texts])]
