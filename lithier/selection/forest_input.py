"""A table as a forest takes it: few enough rows, and a plain number in every cell."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import rankdata

from lithier.selection.typed_column import Column

MOST_ROWS = 5000
_FEWEST_ROWS_A_CLASS = 5


def sample_rows(classes: np.ndarray) -> np.ndarray:
    """The rows, shuffled and then grouped by class. Of a long table, about `MOST_ROWS` of them.

    Each class keeps its share, and a rare one a few rows. The draw is the same every time.
    """
    shuffled = np.random.default_rng(0).permutation(len(classes))
    rows = shuffled[np.argsort(classes[shuffled], kind="stable")]
    sizes = np.bincount(classes)
    place_in_class = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    quotas = np.round(sizes * MOST_ROWS / len(rows)).clip(_FEWEST_ROWS_A_CLASS)
    return rows[place_in_class < quotas[classes[rows]]]


def rank_matrix(columns: Sequence[Column], rows: np.ndarray) -> np.ndarray:
    """Each value's rank among these rows, and 0 where it is missing. A category stands as its code's rank.

    Trees see only the order of values, and ranks keep it where float32 would not, as with timestamps.
    """
    matrix = np.zeros((len(rows), len(columns)), np.float32, order="F")
    for place, column in enumerate(columns):
        values = column.values[rows]
        known = ~np.isnan(values)
        matrix[known, place] = rankdata(values[known])
    return matrix
