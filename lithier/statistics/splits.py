"""Split rows into training and test parts, with the copies of a text or a row on one side.

A model that is tested on a copy of a training row shows its memory, and not its skill. So every split is made
of groups: rows with equal numbers in `groups` stay together. docs/configs.md says what counts as a copy.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse, stats

_WORD_WITH_DIGIT = re.compile(r"(?<!\S)[^\s\d]*+\d\S*")
_FEWEST_DIFFERENT = 10
_USUAL_REPEATS = 10  # of a row; copying seldom makes as many
# Rows are equal by nature up to so many times as often as by chance, and so many rows more.
_TIMES_CHANCE, _ROWS_OVER_CHANCE = 1.5, 3


def fold_numbers(
    labels: np.ndarray,
    n_folds: int,
    random: np.random.Generator | np.random.RandomState,
    groups: np.ndarray | None = None,
    test_all: bool = False,
) -> np.ndarray:
    """Each row's stratified fold. A class's only group gets -1 and is never tested, unless `test_all`.

    >>> fold_numbers(np.array(list("aaab")), 2, np.random.default_rng(0), np.array([7, 7, 8, 9])).tolist()
    [0, 0, 1, -1]
    """
    group_of_row, classes = _groups_by_class(labels, groups)
    folds = np.full(sum(map(len, classes)), -1)
    if tested := [random.permutation(members) for members in classes if test_all or len(members) > 1]:
        order = np.concatenate(tested)
        folds[order] = np.arange(len(order)) % n_folds
    return folds[group_of_row]


def holdout(
    labels: np.ndarray, train_share: float, random: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """True for the test rows. Each class keeps a group for training, and gives one if it has two."""
    group_of_row, classes = _groups_by_class(labels, groups)
    is_test = np.zeros(sum(map(len, classes)), bool)
    for members in classes:
        n_train = max(1, min(round(train_share * len(members)), len(members) - 1))
        is_test[random.permutation(members)[n_train:]] = True
    return is_test[group_of_row]


def members_of(labels: Sequence[str] | np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each class, the classes in order of first appearance."""
    codes, names = pd.factorize(np.asarray(labels, object))
    rows = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(names, rows, strict=True))


def copies_of_texts(texts: Sequence[str]) -> np.ndarray:
    """A group for each text, shared by those that have the same words, or differ only in their numbers.

    The texts are words with spaces between them. A number is a word of digits, or a word with a digit that
    no other text has, such as an invoice's reference. Empty texts are copies of nothing.
    """
    exact, distinct = pd.factorize(np.array(texts, object))
    holders = Counter(word for text in distinct for word in set(_WORD_WITH_DIGIT.findall(text)))
    numbers = {word for word, count in holders.items() if count == 1 or word.isdecimal()}
    wordings = [" ".join(word for word in text.split() if word not in numbers) or text for text in distinct]
    by_wording, different = pd.factorize(np.array(wordings, object))
    # Where hardly anything else tells texts apart, as in "error 404", their numbers are what they say.
    groups = by_wording[exact] if len(different) >= _FEWEST_DIFFERENT else exact
    return _set_apart(groups, np.array([not text.strip() for text in distinct], bool)[exact])


def copies_of_rows(frame: pd.DataFrame) -> np.ndarray:
    """A group for each row of a table, shared by equal rows, unless the table has those by nature."""
    groups = _equal_rows(frame)
    if _are_equal_by_nature(frame, groups):
        return np.arange(len(frame))
    # A row that is far commoner than the others, such as one of zeros, is a case that recurs.
    sizes = np.bincount(groups)
    return _set_apart(groups, sizes[groups] >= _USUAL_REPEATS * np.median(sizes))


def copies_of_vectors(matrix: sparse.csr_matrix) -> np.ndarray:
    """A group for each row of term counts or weights, shared by equal rows that are not empty."""
    projected = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    return _set_apart(pd.factorize(projected)[0], matrix.getnnz(axis=1) == 0)


def _groups_by_class(labels: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each row's group, numbered from 0, and each class's groups. A group has the class of its first row."""
    group_of_row = np.arange(len(labels)) if groups is None else pd.factorize(groups)[0]
    first_rows = np.unique(group_of_row, return_index=True)[1]
    return group_of_row, list(members_of(np.asarray(labels)[first_rows]).values())


def _set_apart(groups: np.ndarray, is_alone: np.ndarray) -> np.ndarray:
    """The groups, numbered from 0, with one for each of the marked rows."""
    return pd.factorize(np.where(is_alone, -1 - np.arange(len(groups)), groups))[0]


def _equal_rows(frame: pd.DataFrame) -> np.ndarray:
    hashes = np.zeros(len(frame), np.uint64)
    for _, cells in frame.items():
        hashes = pd.util.hash_array(hashes) + pd.util.hash_pandas_object(cells, index=False).to_numpy()
    return pd.factorize(hashes)[0]


def _are_equal_by_nature(frame: pd.DataFrame, groups: np.ndarray) -> bool:
    """Whether rows repeat because there are few cases, as in a table of few small categories."""
    sizes = np.bincount(groups)
    n_repeats = len(frame) - len(sizes)
    if n_repeats <= _ROWS_OVER_CHANCE or len(sizes) < _FEWEST_DIFFERENT:
        return True
    counts = [np.bincount(pd.factorize(cells, use_na_sentinel=False)[0]) for _, cells in frame.items()]
    if len(sizes) == math.prod(map(len, counts)):  # every combination is there, so no new row could differ
        return True
    if np.gcd.reduce(sizes) > 1:
        return False
    if sizes.mean() >= _USUAL_REPEATS:
        return True
    # Shuffling one half of the columns against the other undoes any copying. Shuffling each by itself would
    # also undo what holds neighbours together, as it does a category's indicators.
    information = np.cumsum([stats.entropy(each) for each in counts])
    middle = int(np.abs(information - information[-1] / 2).argmin()) + 1
    left, right = _equal_rows(frame.iloc[:, :middle]), _equal_rows(frame.iloc[:, middle:])
    n_different = len(np.unique(left * len(frame) + np.random.default_rng(0).permutation(right)))
    return n_repeats <= _TIMES_CHANCE * (len(frame) - n_different) + _ROWS_OVER_CHANCE
