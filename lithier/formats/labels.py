"""From the cells of a column to labels, and to sets of labels."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress

from lithier.errors import LithierError, some, warn
from lithier.formats.table import Typed, clean, fold

LabelSet = tuple[str, ...]

_LIST_SEPARATORS = ";|,/+ "
_SELDOM_IN_A_LABEL = ";|"
_WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)(\.0)?")


def label_sets(
    cells: Iterable[str], separator: str | None = None, classes: Container[str] = ()
) -> dict[str, LabelSet]:
    """The labels in each distinct cell. Only an empty cell has none, and one of `classes` is never split."""
    sets = {}
    for cell in dict.fromkeys(cells):
        parts = [cell] if classes and clean(cell) in classes else _parts(cell, separator)
        sets[cell] = tuple(dict.fromkeys(filter(None, map(clean, parts))))
    return sets


def _parts(cell: str, separator: str | None) -> list[str]:
    if isinstance(cell, Typed) and isinstance(cell.value, list):
        return [str(each) for each in cell.value if each is not None]
    if re.match(r"""\[\s*["'\]]""", cell):  # a list of strings, as JSON or pandas writes it into a CSV cell
        for spelling in (cell, cell.replace("'", '"')):
            with suppress(ValueError, RecursionError):
                return [str(each).encode(errors="replace").decode() for each in json.loads(spelling)]
    return cell.split(separator) if separator else [cell]


def respellings(labels: Iterable[str], like: Iterable[str]) -> dict[str, str]:
    """The new spelling of each label that must change to agree with the labels of another file.

    One empty cell makes pandas write a whole column as 4.0 for 4. So where one side writes all its whole
    numbers with `.0` and the other none, they are the same labels. A side that has both forms means both.

    >>> respellings(["4.0", "2.10"], like=["4", "5"]), respellings(["4"], like=["4.0", "5"])
    ({'4.0': '4'}, {})
    """
    ours, theirs = (list(filter(None, map(_WHOLE_NUMBER.fullmatch, set(side)))) for side in (labels, like))
    our_endings, their_endings = ({number[2] or "" for number in side} for side in (ours, theirs))
    if len(our_endings) != 1 or len(their_endings) != 1 or our_endings == their_endings:
        return {}
    (ending,) = their_endings
    return {number[0]: number[1] + ending for number in ours}


def labelled_rows(
    cells: Sequence[str], sets: dict[str, LabelSet], lines: Sequence[int], source: str
) -> Sequence[int]:
    """The positions of the rows that have a label. The others are counted in a warning."""
    if not any(sets.values()):
        raise LithierError(f"{source} has no rows{' with a label' if cells else ''}.")
    warn_of_lookalikes((label for each in sets.values() for label in each), f"{source}: the labels")
    if all(sets.values()):
        return range(len(cells))
    kept = [row for row, cell in enumerate(cells) if sets[cell]]
    first = next(line for line, cell in zip(lines, cells, strict=True) if not sets[cell])
    warn(f"{source}: {len(cells) - len(kept):,} row(s) have no label and are left out, from line {first}.")
    return kept


def warn_of_lookalikes(values: Iterable[str], what: str) -> None:
    """Name the first two values that differ only in letter case, or in a last `.` or `.0`."""
    first: dict[str, str] = {}
    for value in dict.fromkeys(values):
        other = first.setdefault(re.sub(r"(?<=\w)\.0?$", "", fold(value)), value)
        if other != value:
            warn(f"{what} {other!r} and {value!r} look alike, and are kept apart.")
            return


def warn_of_lists(labels: Iterable[str], source: str) -> None:
    """Name --label-separator if the distinct labels look like lists of labels."""
    distinct = list(labels)
    for separator in _LIST_SEPARATORS:
        if example := _list_among(distinct, separator):
            warn(
                f"{source}: labels such as {example[:60]!r} look like lists, and each counts as one class. "
                f"If a text can have several labels, give --label-separator {separator!r}."
            )
            return


def _list_among(labels: Sequence[str], separator: str) -> str | None:
    """A label that is a list, if most of those with this separator seem to be.

    An item of a list may stand anywhere: first, later or alone. The parts of a name such as "Smith, John" or
    of a path such as "Sport/Tennis" keep their places.
    """
    split = {label: [part.strip() for part in label.split(separator)] for label in labels}
    compounds = {label: parts for label, parts in split.items() if len(parts) > 1}
    alone = set(labels) - set(compounds)
    first = {parts[0] for parts in compounds.values()}
    movable = {part for parts in compounds.values() for part in parts[1:]} & (alone | first)
    items = alone | movable
    lists = [
        label
        for label, parts in compounds.items()
        if movable.intersection(parts) and (separator in _SELDOM_IN_A_LABEL or items.issuperset(parts))
    ]
    return lists[0] if lists and len(lists) >= len(compounds) / 2 else None


def count_classes(labels: Iterable[str], source: str, column: str) -> Counter[str]:
    """The size of each class. There must be two classes."""
    sizes = Counter(labels)
    if len(sizes) < 2:
        raise LithierError(
            f"{source}: the column {column!r} has only one class, {some(sizes)}. It needs two."
        )
    return sizes
