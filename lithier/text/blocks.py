"""A block of features: what one column becomes. A model's features are its blocks, side by side."""

from typing import ClassVar, NamedTuple

from scipy import sparse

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

    def extract(self, inputs: Inputs) -> sparse.csr_matrix:
        """A float32 row for each row of the inputs."""
        raise NotImplementedError

    def term(self, feature: int) -> str:
        """A feature's name, for people."""
        raise NotImplementedError


class Block(NamedTuple):
    """An extractor, with the weighting of its counts if it gives any."""

    extractor: Extractor
    weights: TermWeights | None

    def weigh(self, matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        """The features, from what the extractor gave."""
        return self.weights.weigh(matrix) if self.weights else matrix
