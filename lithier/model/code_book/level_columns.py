"""Recognise a column for each level of a tree: side by side, as a staircase, or with a row for each leaf."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from lithier.formats.spelling import CODE_SEPARATORS
from lithier.model.code_book.names import is_code, mostly

_WITHOUT_SEPARATORS = str.maketrans("", "", CODE_SEPARATORS)


class Levels(NamedTuple):
    """Columns of which each divides the one before it."""

    names: tuple[str, ...]
    have_own_rows: bool = False  # whether each inner code has a row to itself, which no other table has
    share_digits: bool = False  # whether the codes of some level start with those of the level above


def code_cells(cells: Mapping[str, list[str]], names: Sequence[str]) -> dict[str, list[str]]:
    """Return the codes in those of these columns that hold codes. In a staircase they hold titles too."""
    left_of = {right: cells[left] for left, right in pairwise(cells)}
    found = {}
    for name in names:
        column = cells[name]
        indented = [cell for left, cell in zip(left_of.get(name, ()), column, strict=False) if not left]
        if mostly(column, is_code) or mostly(indented, is_code):
            found[name] = [cell if is_code(cell) else "" for cell in column]
    return found


def find_levels(columns: Mapping[str, list[str]]) -> Levels:
    """Return the longest run of these columns that are levels, the top first. It may be empty."""
    runs = [Levels(())]
    for upper, lower in pairwise(columns):
        pairs = _pairs(columns[upper], columns[lower])
        have_own_rows = _have_own_rows(pairs, columns[upper], columns[lower])
        if not have_own_rows and not _branches(pairs):
            runs.append(Levels(()))
            continue
        run = runs.pop()
        names = (*(run.names or [upper]), lower)
        share_digits = mostly(pairs, _starts_with_upper)
        runs.append(
            Levels(
                names,
                have_own_rows=run.have_own_rows or have_own_rows,
                share_digits=run.share_digits or share_digits,
            )
        )
    return max(runs, key=lambda run: (run.have_own_rows, len(run.names)))


def _pairs(upper: Sequence[str], lower: Sequence[str]) -> list[tuple[str, str]]:
    """Return each cell of `lower` with the latest of `upper`; or nothing, if one comes before any such."""
    pairs = []
    latest = ""
    for above, below in zip(upper, lower, strict=True):
        latest = above or latest
        if below and not latest:
            return []
        if below:
            pairs.append((latest, below))
    return pairs


def _have_own_rows(pairs: Sequence[tuple[str, str]], upper: Sequence[str], lower: Sequence[str]) -> bool:
    n_own_rows = Counter(above for above, below in zip(upper, lower, strict=True) if not below)
    parents = dict.fromkeys(above for above, _ in pairs)
    return mostly(parents, lambda parent: n_own_rows[parent] == 1)


def _starts_with_upper(pair: tuple[str, str]) -> bool:
    upper, lower = pair
    stem = upper.translate(_WITHOUT_SEPARATORS).rstrip("0") or "0"
    return lower.translate(_WITHOUT_SEPARATORS).startswith(stem)


def _branches(pairs: Sequence[tuple[str, str]]) -> bool:
    """Return whether the lower codes divide the upper ones, and are not another edition of them."""
    parents = {above for above, _ in pairs}
    children = {below for _, below in pairs}
    has_one_parent_each = len(set(pairs)) == len(children)
    is_edition = mostly(parents, children.__contains__)
    return has_one_parent_each and 1 < len(parents) < len(children) and not is_edition
