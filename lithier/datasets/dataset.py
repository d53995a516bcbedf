"""A data set in the one form that experiments take."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import pandas as pd
from scipy import sparse

from lithier.errors import LithierError
from lithier.formats.layout import UNNAMED, Layout
from lithier.statistics.splits import members_of
from lithier.text.embeddings.vectors import Encoded
from lithier.text.inputs import Inputs


class MissingData(LithierError):
    """The data set's files are not on this machine."""


class DataKind(Enum):
    """What a data set's rows are. The value is how a message names it."""

    TEXTS = "a corpus"
    COUNTS = "a corpus of term counts"
    TABLE = "a table of features"
    MATRIX = "a matrix of ready-made features"


@dataclass(frozen=True)
class Dataset:
    """Rows, the classes that they belong to, and where they came from."""

    X: Inputs | sparse.csr_matrix | pd.DataFrame  # raw texts, counts or features, or typed columns
    members: dict[str, np.ndarray]  # each class's rows; a row can be in several
    checksums: dict[str, str]  # by file name
    description: str
    n_train: int | None = None  # with a fixed split, the test rows follow this many
    pool: tuple[str, ...] = ()  # the classes to draw from, if not all
    titles: dict[str, str] = field(default_factory=dict)  # longer names of classes
    relevant: tuple[str, ...] = ()  # the true features, where they are known
    multilabel: bool = False  # whether a row's classes are all to be predicted
    layout: Layout = UNNAMED  # the names of the columns of raw texts
    ids: tuple[int, ...] = ()  # the columns of a table that only name its rows
    originals: np.ndarray = field(default_factory=lambda: np.arange(0))  # each row's first copy, once fetched
    is_split_as_published: bool = False  # whether copies may be parted, as they were in a paper
    word_counts: tuple[sparse.csr_matrix, ...] = ()  # of raw texts as bags of words, if a cell wants them
    encoded: dict[str, Encoded] = field(default_factory=dict)  # their vectors too, by the encoder's name

    @property
    def table(self) -> pd.DataFrame:
        """The typed columns of a table of features."""
        assert isinstance(self.X, pd.DataFrame)
        return self.X

    @property
    def groups(self) -> np.ndarray:
        """A number for each row. Rows with equal numbers stay on one side of a split."""
        return np.arange(self.n_rows) if self.is_split_as_published else self.originals

    @property
    def n_rows(self) -> int:
        """The number of rows, training and test together."""
        return len(self.X) if isinstance(self.X, Inputs) else self.X.shape[0]


def members_of_sets(label_sets: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
    """The rows of each class, where a row may have several."""
    rows = np.repeat(np.arange(len(label_sets)), [len(labels) for labels in label_sets])
    places = members_of([label for labels in label_sets for label in labels])
    return {name: rows[own] for name, own in places.items()}
