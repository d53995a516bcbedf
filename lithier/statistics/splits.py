"""Split rows into training and test parts, keeping all copies of a text or row on the same side.

Testing on a copy of a training row measures memorisation, not generalisation. So every split takes `groups`,
and rows with equal group numbers stay together. docs/methods/statistics.md says what counts as a copy.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy

from lithier.codes import factorize, mix_bits

_WORD_WITH_DIGIT = re.compile(r"(?<!\S)[^\s\d]*+\d\S*")
_MIN_DIFFERENT = 10
_COLUMNS_IN_QUICK_CHECK = 10
_USUAL_REPEATS = 10  # a row that occurs this often is rarely the result of copying
# Repeats count as natural up to this multiple of the number expected by chance, plus this many rows.
_TIMES_CHANCE = 1.5
_ROWS_OVER_CHANCE = 3


def make_folds(
    labels: np.ndarray,
    n_folds: int,
    random: np.random.Generator | np.random.RandomState,
    groups: np.ndarray | None = None,
    test_all: bool = False,
) -> list[np.ndarray]:
    """Return a mask of the test rows for each stratified fold.

    A class with a single group is always in training, unless `test_all` is set.

    >>> folds = make_folds(np.array(list("aaab")), 2, np.random.default_rng(0), np.array([7, 7, 8, 9]))
    >>> [np.flatnonzero(fold).tolist() for fold in folds]
    [[0, 1], [2]]
    """
    group_of_row, classes = _groups_by_class(labels, groups)
    n_groups = sum(len(members) for members in classes)
    fold_of_group = np.full(n_groups, -1)
    tested = [random.permutation(members) for members in classes if test_all or len(members) > 1]
    if tested:
        order = np.concatenate(tested)
        fold_of_group[order] = np.arange(len(order)) % n_folds
    return [fold_of_group[group_of_row] == fold for fold in range(n_folds)]


def holdout(
    labels: np.ndarray, train_share: float, random: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """Return a mask of the test rows of a stratified split.

    Each class keeps at least one group for training, and has at least one tested if it has two.
    """
    group_of_row, classes = _groups_by_class(labels, groups)
    n_groups = sum(len(members) for members in classes)
    is_test = np.zeros(n_groups, bool)
    for members in classes:
        n_train = max(1, min(round(train_share * len(members)), len(members) - 1))
        is_test[random.permutation(members)[n_train:]] = True
    return is_test[group_of_row]


def rows_by_class(labels: Sequence[str] | np.ndarray) -> dict[str, np.ndarray]:
    """Return the rows of each class, with the classes in order of first appearance."""
    codes, names = factorize(labels)
    ends = np.cumsum(np.bincount(codes))
    rows = np.split(np.argsort(codes, kind="stable"), ends[:-1])
    return dict(zip(names, rows, strict=True))


def copies_of_texts(texts: Sequence[str]) -> np.ndarray:
    """Return a group number per text, shared by texts that have the same words except for numbers.

    The texts are space-separated words. A number is a word of digits, or a word with a digit that no other
    text contains, such as an invoice reference. Each empty text is a group of its own.
    """
    exact, distinct = factorize(texts)
    document_frequencies = Counter(word for text in distinct for word in set(_WORD_WITH_DIGIT.findall(text)))
    numbers = {word for word, count in document_frequencies.items() if count == 1 or word.isdecimal()}
    normalized_texts = [
        " ".join(word for word in text.split() if word not in numbers) or text for text in distinct
    ]
    by_wording, different = factorize(normalized_texts)
    # If little else distinguishes the texts, as in "error 404", the numbers are the content.
    groups = by_wording[exact] if len(different) >= _MIN_DIFFERENT else exact
    is_empty = np.array([not text.strip() for text in distinct], bool)
    return _split_off_rows(groups, is_empty[exact])


def copies_of_rows(columns: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """Return a group number per table row, shared by equal rows unless the table repeats rows naturally.

    Each column contains numbers or category codes.
    """
    # In most wide tables the first few columns already tell all rows apart.
    if _number_distinct_rows(columns[:_COLUMNS_IN_QUICK_CHECK], n_rows).max() + 1 == n_rows:
        return np.arange(n_rows)
    groups = _number_distinct_rows(columns, n_rows)
    if _are_repeats_natural(columns, groups):
        return np.arange(n_rows)
    # A row that is far more common than the others, such as all zeros, is a recurring case and not a copy.
    sizes = np.bincount(groups)
    return _split_off_rows(groups, sizes[groups] >= _USUAL_REPEATS * np.median(sizes))


def copies_of_vectors(matrix: scipy.sparse.csr_matrix) -> np.ndarray:
    """Return a group number per row of term counts or weights, shared by equal non-empty rows."""
    projected = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    return _split_off_rows(factorize(projected)[0], matrix.getnnz(axis=1) == 0)


def _groups_by_class(labels: np.ndarray, groups: np.ndarray | None) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return each row's group, from 0, and each class's groups. A group's first row sets its class."""
    if groups is None:
        group_of_row = np.arange(len(labels))
    else:
        group_of_row, _ = factorize(groups)
    _, first_rows = np.unique(group_of_row, return_index=True)
    class_of_group = np.asarray(labels)[first_rows]
    return group_of_row, list(rows_by_class(class_of_group).values())


def _split_off_rows(groups: np.ndarray, is_alone: np.ndarray) -> np.ndarray:
    """Give each marked row a group of its own, and renumber the groups from 0."""
    return factorize(np.where(is_alone, -1 - np.arange(len(groups)), groups))[0]


def _number_distinct_rows(columns: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    """Number the distinct rows, by a hash of each. Missing values equal each other."""
    hashes = np.zeros(n_rows, np.uint64)
    for values in columns:
        canonical = np.where(np.isnan(values), np.nan, values.astype(float) + 0.0)  # one NaN, and no -0
        hashes = mix_bits(hashes ^ canonical.view(np.uint64))
    return factorize(hashes)[0]


def _are_repeats_natural(columns: Sequence[np.ndarray], groups: np.ndarray) -> bool:
    """Return whether rows repeat because few are possible, as in a table of a few small categories."""
    sizes = np.bincount(groups)
    n_repeats = len(groups) - len(sizes)
    if n_repeats <= _ROWS_OVER_CHANCE or len(sizes) < _MIN_DIFFERENT:
        return True
    counts = [np.unique(values, return_counts=True)[1] for values in columns]
    n_possible = math.prod(len(of_column) for of_column in counts)
    if len(sizes) == n_possible:  # every combination is there, so no new row could differ
        return True
    if np.gcd.reduce(sizes) > 1:
        return False
    if sizes.mean() >= _USUAL_REPEATS:
        return True
    # Shuffling one half of the columns against the other undoes any copying. Shuffling each column separately
    # would also break dependencies between neighbours, such as a category's indicators.
    information = np.cumsum([scipy.special.entr(count / len(groups)).sum() for count in counts])
    middle = int(np.abs(information - information[-1] / 2).argmin()) + 1
    left = _number_distinct_rows(columns[:middle], len(groups))
    right = _number_distinct_rows(columns[middle:], len(groups))
    shuffled = left * len(groups) + np.random.default_rng(0).permutation(right)
    n_different = len(np.unique(shuffled))
    return n_repeats <= _TIMES_CHANCE * (len(groups) - n_different) + _ROWS_OVER_CHANCE
