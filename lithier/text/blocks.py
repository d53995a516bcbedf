"""A block of features: what one column becomes. A model's features are its blocks, side by side."""

from __future__ import annotations

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np
import scipy

from lithier.compiled.rows import Rows, as_rows
from lithier.text.information import TermWeights
from lithier.text.inputs import Inputs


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

    def extract(self, inputs: Inputs) -> scipy.sparse.csr_matrix:
        """A float32 row for each row of the inputs."""
        raise NotImplementedError

    def rows(self, inputs: Inputs) -> Rows:
        """The same as the kernels take it. An extractor that can make it without SciPy starts sooner."""
        return as_rows(self.extract(inputs))

    def term(self, feature: int) -> str:
        """A feature's name, for people; empty where too few training texts held it for it to be kept."""
        raise NotImplementedError

    def terms_in(self, inputs: Inputs) -> Callable[[int], str]:
        """As `term`, for the features of these rows, none of which then lacks a name."""
        return self.term


class Block(NamedTuple):
    """An extractor, with the weighting of its counts if it gives any."""

    extractor: Extractor
    weights: TermWeights | None

    def weigh(self, rows: Rows) -> Rows:
        """The features, from what the extractor gave."""
        if not self.weights:
            return rows
        return rows._replace(
            values=self.weights.present(rows.starts.view(np.int64), rows.columns, rows.values)
        )
