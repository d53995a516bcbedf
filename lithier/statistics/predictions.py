"""What a classifier said of each test document."""

from typing import NamedTuple

import numpy as np


class Predictions(NamedTuple):
    """A row a test document. `truth` and `label` are positions in `classes`, which is sorted."""

    documents: np.ndarray  # each one's row in its data set, from 0: the same in every repeat
    truth: np.ndarray
    label: np.ndarray
    classes: list[str]

    @staticmethod
    def of(documents: np.ndarray, truth: np.ndarray, label: np.ndarray) -> "Predictions":
        """From the names of the true and the predicted classes, in the narrowest types that hold them."""
        classes, codes = np.unique(np.array([truth, label], str), return_inverse=True)
        codes = codes.reshape(2, -1).astype(np.min_scalar_type(len(classes)))
        return Predictions(documents.astype(np.uint32), codes[0], codes[1], classes.tolist())
