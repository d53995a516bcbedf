"""A data set in the one form that experiments take."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from lithier.errors import LithierError


class MissingData(LithierError):
    """The data set's files are not on this machine."""


@dataclass(frozen=True)
class Dataset:
    X: sparse.csr_matrix | pd.DataFrame  # term counts, or typed columns
    members: dict[str, np.ndarray]  # each class's rows; a document of RCV1 can be in several
    checksums: dict[str, str]  # by file name
    description: str
    n_train: int | None = None  # with a fixed split, the test rows follow this many
    pool: tuple[str, ...] = ()  # the classes to draw from, if not all
    titles: dict[str, str] = field(default_factory=dict)  # longer names of classes
    relevant: tuple[str, ...] = ()  # the true features, where they are known

    @property
    def is_text(self) -> bool:
        return sparse.issparse(self.X)


def members_of(labels: Sequence[str] | np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each class, the classes in order of first appearance."""
    codes, names = pd.factorize(np.asarray(labels, object))
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(names, rows, strict=True))
