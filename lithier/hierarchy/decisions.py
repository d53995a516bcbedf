"""What a search's `Routes` decide: a margin for every class, or a set of labels."""

import numpy as np

from lithier.hierarchy.routing import Routes

MOST_RANKED = 256  # how many classes to search for, where a margin for every class is wanted
LEAST_MARGIN_IN_SET = -0.1  # chosen on validation data: docs/benchmarks/labels.md


def decision_values(routes: Routes, n_classes: int, exclusive: bool = True) -> np.ndarray:
    """Each row's margin for each class, as scikit-learn's `decision_function` gives them.

    A class that the search did not reach gets 1 less than the worst that it did. For two classes that
    exclude each other there is one value a row, positive for the second.
    """
    reached = routes.classes >= 0
    floors = routes.margins.min(axis=1, where=reached, initial=np.inf) - 1
    values = np.repeat(floors[:, None], n_classes, axis=1)
    values[np.nonzero(reached)[0], routes.classes[reached]] = routes.margins[reached]
    return (values[:, 1] - values[:, 0]) / 2 if exclusive and n_classes == 2 else values


def in_label_set(routes: Routes, at_least_one: bool = True) -> np.ndarray:
    """Which places of each row's ranking are among its predicted labels. They are always the first few.

    Give `at_least_one=False` if some training rows had no label, so that the set can be empty.
    """
    chosen = routes.margins >= LEAST_MARGIN_IN_SET
    if at_least_one:
        chosen[:, 0] = True
    return chosen
