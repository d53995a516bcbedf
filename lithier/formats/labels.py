"""Parse the cells of a label column into labels or sets of labels, and check them."""

import ast
import json
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Collection, Container, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np

from lithier.errors import LithierError, quoted_list, warn
from lithier.escape import PLAIN_NUMBER
from lithier.formats.table import QUOTED_STRING, TypedCell, clean, fold, is_missing_value

LabelSet = tuple[str, ...]
NO_SEPARATOR = "none"
_INSIDE_NAMES = set("._-")  # as in 1.2, beside the codes 1 and 2
_RARE_INSIDE_LABELS = ";|"
_INDICATORS = {"0": 0, "0.": 0, "0.0": 0, "false": 0, "1": 1, "1.": 1, "1.0": 1, "true": 1}
# A list, tuple, set or array, as JSON, Python or NumPy prints it. NumPy puts no commas between the items.
_NUMBER = r"-?[0-9]++(?:\.[0-9]*+)?"
_ITEM = rf"(?:np\.\w++\()?({QUOTED_STRING}|{_NUMBER}|[Tt]rue|[Ff]alse|None|null|nan)(?:\)(?=.))?"
_ITEMS = rf"\s*+(?:{_ITEM}(?:[,\s]++|(?=.$)))*+"
_COLLECTION = re.compile(rf"\[{_ITEMS}\]|\{{{_ITEMS}\}}|\((?=\)|.*,){_ITEMS}\)|set\(\)", re.DOTALL)
_OPENS_OBJECT = re.compile(rf"\s*+\{{\s*+({QUOTED_STRING}|\d++)\s*+:")
_OPENS_OBJECTS = re.compile(r"\s*+\[" + _OPENS_OBJECT.pattern)
_MAX_NUMBERED_CLASSES = 20  # with more, it takes many rows per value to show that they are classes
_MIN_ROWS_PER_CLASS = 5
CLASSES_ONLY_ADVICE = "lithier works with classes only, so group the values into a few classes first."


def label_sets(
    cells: Iterable[str], separator: str | None = None, classes: Container[str] = ()
) -> dict[str, LabelSet]:
    """Return the labels in each distinct cell. Only an empty cell has none; one of `classes` is never split.

    >>> list(label_sets(["['a' 'b']", "[red]", ""]).values())
    [('a', 'b'), ('[red]',), ()]
    """
    distinct = dict.fromkeys(cells)
    whole = {cell for cell in distinct if classes and clean(cell) in classes}
    lists = _parse_lists([cell for cell in distinct if cell not in whole])
    sets = {}
    for cell in distinct:
        if cell in lists:
            parts = lists[cell]
        elif separator and cell not in whole:
            parts = cell.split(separator)
        else:
            parts = [cell]
        sets[cell] = clean_labels(parts)
    return sets


def clean_labels(labels: Iterable[Any]) -> tuple[Any, ...]:
    """Return one row's distinct labels, without invisible differences, and without empty or missing ones.

    >>> clean_labels(["020 ", "", "020", None, 0])
    ('020', 0)
    """
    distinct: dict[Any, None] = {}
    for label in labels:
        if is_missing_value(label):
            continue
        if isinstance(label, str):
            label = clean(label)
        if label != "":
            distinct[label] = None
    return tuple(distinct)


def labelled_cells(
    cells: Iterable[str], separator: str | None = None, classes: Container[str] = ()
) -> dict[str, LabelSet]:
    """Return the labels of each distinct cell that is not missing.

    In a column of 0/1 lists of equal length, the labels are the positions of the ones. A list or an object of
    zeros is not missing: it means that no label applies.

    >>> labelled_cells(["[1, 0, 1]", "[0, 0, 0]", ""])
    {'[1, 0, 1]': ('0', '2'), '[0, 0, 0]': ()}
    """
    given = [cell for cell in dict.fromkeys(cells) if clean(cell)]
    unknown = [cell for cell in given if clean(cell) not in classes]
    without_any = {cell: () for cell, value in _objects_in(unknown).items() if 0 in value.values()}
    lists = _parse_lists(unknown)
    rows = {}
    for cell, items in lists.items():
        if items:
            rows[cell] = [_INDICATORS.get(item.lower()) for item in items]
    widths = {len(row) for row in rows.values()}
    are_indicators = len(lists) == len(given) and len(widths) == 1 and widths != {1}
    if are_indicators and not any(None in row for row in rows.values()):
        return {cell: _positions_of_ones(row) for cell, row in rows.items()}
    sets = {cell: labels for cell, labels in label_sets(given, separator, classes).items() if labels}
    return without_any | sets


def _positions_of_ones(digits: Iterable[int | None]) -> LabelSet:
    return tuple(str(position) for position, digit in enumerate(digits) if digit)


def indicated_labels(
    names: Sequence[str], columns: Sequence[Sequence[str]], lines: Sequence[int], source: str
) -> tuple[list[str], dict[str, LabelSet]]:
    """Combine one 0/1 column per label into one cell per row. Return those cells and their labels."""
    digits = []
    for name, column in zip(names, columns, strict=True):
        digit_of = {}
        for cell in dict.fromkeys(column):
            if not clean(cell):
                digit_of[cell] = "-"
            elif fold(cell) in _INDICATORS:
                digit_of[cell] = str(_INDICATORS[fold(cell)])
            else:
                raise LithierError(
                    f"{source}, line {lines[column.index(cell)]}: the column {name!r} holds {cell[:40]!r}. "
                    "Give --label once, or else once for each column of 0 and 1 that stands for a label."
                )
        digits.append([digit_of[cell] for cell in column])
    cells = list(map("".join, zip(*digits, strict=True)))
    sets = {}
    for cell in dict.fromkeys(cells):
        if cell.strip("-"):  # a row of blanks has not been labelled, while a blank beside a 1 is a 0
            sets[cell] = tuple(name for name, digit in zip(names, cell, strict=True) if digit == "1")
    return cells, sets


def _parse_lists(cells: Collection[str]) -> dict[str, list[str]]:
    """Return the items of each cell that is a list."""
    lists: dict[str, list[str]] = {}
    number_lists = {}
    objects = _objects_in(cells)
    are_all_indicators = all(_is_of_indicators(value) for value in objects.values())
    for cell in cells:
        if isinstance(cell, TypedCell) and isinstance(cell.value, list):
            lists[cell] = [str(item) for item in cell.value if item is not None]
        elif cell in objects:
            lists[cell] = _labels_of_object(objects[cell], are_all_indicators) or []
        elif _COLLECTION.fullmatch(cell.strip()):
            items = [item for item in re.findall(_ITEM, cell.strip()) if item not in ("None", "null", "nan")]
            if items and not any(item[0] in "'\"" for item in items):
                number_lists[cell] = items
            else:
                lists[cell] = [_unquote(item) for item in items]
    # [0, 5] is also how a range is written, so numbers in brackets are lists only in a column of such lists.
    others = (clean(cell) for cell in cells if cell not in lists and cell not in number_lists)
    are_all_numbers = number_lists and all(re.fullmatch(f"({_NUMBER})?", cell) for cell in others)
    if are_all_numbers and not _are_ranges(number_lists.values()):
        return lists | number_lists
    return lists


def _objects_in(cells: Iterable[str]) -> dict[str, dict[Any, Any]]:
    objects = {}
    for cell in cells:
        value = _object_in(cell)
        if value is not None:
            objects[cell] = value
    return objects


def _is_of_indicators(value: dict[Any, Any]) -> bool:
    return all(item in (0, 1, None) for item in value.values())


def _object_in(cell: str) -> dict[Any, Any] | None:
    """Return the object that a cell holds, or spells as JSON or Python does."""
    if isinstance(cell, TypedCell):
        return cell.value if isinstance(cell.value, dict) else None
    if not _OPENS_OBJECT.match(cell):
        return None
    for parse in json.loads, ast.literal_eval:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            with warnings.catch_warnings(action="ignore"):  # about a backslash that escapes nothing
                value = parse(cell.strip())
            return value if isinstance(value, dict) else None
    return None


def _labels_of_object(value: dict[Any, Any], among_indicators: bool = True) -> list[str] | None:
    """Return the keys that are on, as spaCy gives labels, or the one value, as Label Studio does; or None.

    Only its column shows whether {"id": 1} has the label `id` or the label 1.

    >>> _labels_of_object({"roof": 1.0, "lift": 0.0}), _labels_of_object({"choices": ["roof", "lift"]})
    (['roof'], ['roof', 'lift'])
    """
    if _is_of_indicators(value) and (among_indicators or len(value) != 1 or None in value.values()):
        return [str(key) for key, item in value.items() if item]
    if len(value) > 1:
        return None
    (only,) = value.values()
    items = only if isinstance(only, list) else [only]
    if not all(isinstance(item, str | int) for item in items):
        return None
    return [str(item) for item in items]


def refuse_objects(
    cells: Sequence[str], lines: Sequence[int], source: str, classes: Container[str] = ()
) -> None:
    """Raise an error if a cell of labels holds an object, or a list of them, that gives no labels."""
    for cell in dict.fromkeys(cells):
        value = _object_in(cell)
        is_unread = value is not None and _labels_of_object(value) is None
        if (is_unread or _OPENS_OBJECTS.match(cell)) and clean(cell) not in classes:
            raise LithierError(
                f"{source}, line {lines[cells.index(cell)]}: {cell[:60]!r} is no label. An object of labels "
                "has 0 or 1 for each, or has one key with a label or a list of them."
            )


def _are_ranges(lists: Collection[list[str]]) -> bool:
    """Return whether each list is an ascending pair of numbers, and no two overlap."""
    if not all(len(items) == 2 and all(re.fullmatch(_NUMBER, item) for item in items) for items in lists):
        return False
    pairs = sorted({(float(low), float(high)) for low, high in lists})
    return all(low < high for low, high in pairs) and all(one[1] <= two[0] for one, two in pairwise(pairs))


def _unquote(item: str) -> str:
    if item[0] not in "'\"":
        return item
    if "\\" not in item:
        return item[1:-1]
    for parse in json.loads, ast.literal_eval:  # their escapes differ
        try:
            with warnings.catch_warnings(action="ignore"):  # about a backslash that escapes nothing
                return str(parse(item)).encode(errors="replace").decode()
        except (ValueError, SyntaxError):
            continue
    return item[1:-1]


def labelled_rows(
    cells: Sequence[Any], sets: dict[Any, LabelSet], lines: Sequence[int], source: str, unit: str = "line"
) -> Sequence[int]:
    """Return the positions of the rows whose cell is in `sets`, and warn about the others."""
    if not any(sets.values()):
        lacking = "rows with a label" if cells else "rows"
        raise LithierError(f"{source} has no {lacking}.")
    warn_of_similar_values((label for labels in sets.values() for label in labels), f"{source}: the labels")
    if sets.keys() >= set(cells):
        return range(len(cells))
    kept = [row for row, cell in enumerate(cells) if cell in sets]
    first = next(line for line, cell in zip(lines, cells, strict=True) if cell not in sets)
    warn(f"{source}: {len(cells) - len(kept):,} row(s) have no label and are left out, from {unit} {first}.")
    return kept


def check_all_labelled(
    cells: Sequence[Any], sets: Collection[Any], lines: Sequence[int], source: str, unit: str = "line"
) -> None:
    """Raise an error unless the cell of every row of a checked sample is in `sets`."""
    blank = [line for line, cell in zip(lines, cells, strict=True) if cell not in sets]
    if blank:
        raise LithierError(
            f"{source}: {len(blank):,} row(s) have no label, from {unit} {blank[0]}. Leaving out the hard "
            "rows would make the model look better than it is. Write `none` where no code fits, and delete "
            "only the last rows, if nobody has come to them."
        )


def check_shared_labels(labels: Collection[str], classes: Collection[str], source: str) -> None:
    """Raise an error if no test label is a class. A score of 0 would say nothing about the model."""
    if set(labels).isdisjoint(classes):
        raise LithierError(
            f"{source}: none of the labels, such as {quoted_list(dict.fromkeys(labels), most=3)}, is among "
            f"those of training, such as {quoted_list(dict.fromkeys(classes), most=3)}. "
            "Check the column, and their spelling."
        )


def warn_of_similar_values(values: Iterable[str], what: str) -> None:
    """Warn about the first two values that differ only in letter case, or in a trailing `.` or `.0`."""
    first: dict[str, str] = {}
    for value in dict.fromkeys(values):
        stem = re.sub(r"(?<=\w)\.0?$", "", fold(value))
        other = first.setdefault(stem, value)
        if other != value:
            warn(f"{what} {other!r} and {value!r} look alike, and are kept apart.")
            return


def declared_separator(given: str | None) -> str | None:
    """Return the separator that a flag or a key gives. A word means none, as a shell may drop a blank."""
    return "" if given == NO_SEPARATOR else given


def refuse_lists(labels: Iterable[str], source: str, classes: Collection[str] = ()) -> None:
    """Raise an error if labels that are not known to be `classes` look like lists of labels."""
    doubtful = [label for label in dict.fromkeys(labels) if label not in classes]
    for separator in _signs("".join(doubtful)):
        if example := _find_list_label(doubtful, separator, classes):
            raise LithierError(
                f"{source}: labels such as {example[:60]!r} look like lists. If a text can have several "
                f"labels, give --label-separator {separator!r}. If each is one class, give --label-separator "
                f"{NO_SEPARATOR}."
            )


def split_known(label: str, known: Container[str]) -> LabelSet:
    """Return the known labels that any one sign joins into this label, or else the label itself.

    >>> split_known("roof, lift", {"lift", "roof"}), split_known("roof, loft", {"lift", "roof"})
    (('roof', 'lift'), ('roof, loft',))
    """
    for separator in [*_signs(label), " - "]:
        parts = label_sets([label], separator)[label]
        if len(parts) > 1 and all(part in known for part in parts):
            return parts
    return (label,)


def _signs(text: str) -> list[str]:
    """Return the characters that could separate labels. Space comes last, as it also pads the others."""
    signs = {character for character in set(text) if unicodedata.category(character)[0] in "PSZC"}
    return sorted(signs - _INSIDE_NAMES, key=lambda sign: (sign.isspace(), sign))


def _find_list_label(labels: Sequence[str], separator: str, classes: Collection[str]) -> str | None:
    """Return a label that is a list, if most of those with this separator seem to be.

    An item of a list can appear anywhere: first, later or alone. The parts of a name such as "Smith, John" or
    of a path such as "Sport/Tennis" keep their positions.
    """
    split = label_sets((label for label in labels if separator in label), separator)
    compounds = {label: parts for label, parts in split.items() if len(parts) > 1}
    alone = {*labels, *classes} - set(compounds)
    first = {parts[0] for parts in compounds.values()}
    movable = {part for parts in compounds.values() for part in parts[1:]} & (alone | first)
    items = alone | movable
    lists = [
        label
        for label, parts in compounds.items()
        if movable.intersection(parts) and (separator in _RARE_INSIDE_LABELS or items.issuperset(parts))
    ]
    if lists and len(lists) >= len(compounds) / 2:
        return lists[0]
    return None


def count_classes(labels: Iterable[str], source: str, column: str) -> Counter[str]:
    """Return the size of each class. Raise an error if there are fewer than two classes."""
    sizes = Counter(labels)
    if len(sizes) < 2:
        raise LithierError(
            f"{source}: the column {column!r} has only one class, {quoted_list(sizes)}. It needs two."
        )
    return sizes


def refuse_continuous(
    labels: Collection[str], description: str, override: str, among_codes: bool = False
) -> None:
    """Raise an error if a file's labels are a quantity, such as a price, and not the names of classes.

    `description` names the column in the message, and `override` says how to insist that they are classes.
    With `among_codes` (the table's numbers are declared as codes), they are rejected only if few repeat.
    """
    values = [label.replace(",", ".").strip() for label in set(labels)]
    numbers = np.array([value for value in values if PLAIN_NUMBER.fullmatch(value)], float)
    if len(numbers) < 0.9 * len(values):  # a few cells may be words for a missing value
        return
    is_many = len(values) > _MAX_NUMBERED_CLASSES
    has_fractions = (numbers != np.floor(numbers)).any()
    rows_per_value = len(labels) / len(values)
    run_from_one = not has_fractions and numbers.min() in (0, 1) and np.ptp(numbers) < len(values)
    if rows_per_value < 2:
        is_quantity = is_many or has_fractions
    else:
        is_thin = rows_per_value < _MIN_ROWS_PER_CLASS and not run_from_one
        is_quantity = is_many and (has_fractions or is_thin) and not among_codes
    if is_quantity:
        raise LithierError(
            f"{description} is continuous: it holds {len(values):,} different numbers in {len(labels):,} "
            f"rows. {CLASSES_ONLY_ADVICE} If each number does name a class, {override}."
        )
