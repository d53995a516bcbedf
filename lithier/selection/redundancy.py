"""Drop the columns that the others make redundant.

A chi-square test given all the other columns would run out of rows beyond five or so, and bins would hide
that one column is nearly a copy of another. So the judge is a forest's error on rows that it did not see.
"""

from collections.abc import Sequence

import numpy as np
from sklearn.tree import ExtraTreeClassifier

from lithier.selection.forest import Sample
from lithier.threads import thread_map

_N_TREES = 64
_STANDARD_ERRORS = 1.0  # a rise within this is chance; at 2, tables of weak columns lose twice as much


def without_redundant(sample: Sample, columns: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Those of these columns of the sample that are needed. They come best first, and the worst go first.

    A block of columns is dropped if the error then stays level with the lowest so far, so small losses cannot
    add up. Otherwise its halves are tried, which takes few forests where few of many columns are needed.
    """
    if len(columns) < 2:
        return columns
    X, y = sample.ranks[columns].T.astype(np.float32), sample.classes
    bags = [
        ~sample.folds(3, seed)[seed % 3] for seed in range(_N_TREES)
    ]  # two thirds of the rows for each tree
    kept = sorted(np.unique(X, axis=1, return_index=True)[1].tolist())  # an exact copy needs no trial
    lowest, blocks = _out_of_bag_errors(X[:, kept], y, bags, n_jobs), _halves(kept)
    while blocks:
        block = blocks.pop()
        if rest := [column for column in kept if column not in block]:
            errors = _out_of_bag_errors(X[:, rest], y, bags, n_jobs)
            rise = errors - lowest
            if rise.mean() <= _STANDARD_ERRORS * rise.std() / np.sqrt(len(rise)):
                kept, lowest = rest, min(lowest, errors, key=np.mean)
                continue
        blocks += _halves(block)
    return columns[kept]


def _halves(block: list[int]) -> list[list[int]]:
    middle = len(block) // 2
    return [block[:middle], block[middle:]] if middle else []


def _out_of_bag_errors(
    X: np.ndarray, y: np.ndarray, bags: Sequence[np.ndarray], n_jobs: int | None
) -> np.ndarray:
    """Each row's Brier score, by the votes of the extremely randomised trees that did not train on it.

    Every call has the same rows for each tree, so that two sets of columns differ by little else. Every
    column is a candidate at each split, so that a copy does not help merely by being drawn more often.
    """

    def vote(seed: int) -> tuple[np.ndarray, np.ndarray]:
        seen = bags[seed]
        tree = ExtraTreeClassifier(max_features=None, random_state=seed).fit(X[seen], y[seen])
        return np.flatnonzero(~seen), tree.predict(X[~seen])

    votes = np.zeros((len(y), y.max() + 1))
    for rows, predicted in thread_map(vote, range(_N_TREES), n_jobs):
        votes[rows, predicted] += 1
    shares = votes / votes.sum(axis=1, keepdims=True).clip(1)
    shares[np.arange(len(y)), y] -= 1
    return (shares**2).sum(axis=1)
