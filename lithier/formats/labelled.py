"""Find the text, label and id columns, and read labelled texts."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

from lithier.errors import LithierError, some, warn
from lithier.formats.layout import UNNAMED, Layout
from lithier.formats.names import LABEL_NAMES, TEXT_NAMES, is_id_name
from lithier.formats.reader import Source, open_table
from lithier.formats.table import Row, Table, Typed, clean, fold

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]{2,}")


class LabelledTexts(NamedTuple):
    """The labelled rows of a file. `columns` has the cells of each of `layout.inputs`."""

    columns: list[list[str]]
    labels: list[str]  # of a text with several labels, the first
    layout: Layout
    label_sets: list[tuple[str, ...]] | None  # None unless texts may have several labels
    rows: list[int]  # each text's number among the file's rows, from 1, counting those without a label

    @property
    def texts(self) -> list[str]:
        """The first column of texts."""
        return self.columns[0]


def read_texts(source: Source, named: Layout = UNNAMED, trained_on: Layout = UNNAMED) -> LabelledTexts:
    """Read the columns that the user `named`, or else those that a model was `trained_on`, or the obvious."""
    with open_table(source) as table:
        at_label = table.find(named.label) if named.label else None
        at_texts, at_categories = input_columns(table, named, trained_on, taken=[at_label])
        if at_label is None:
            at_label = _label_column(table, trained_on.label, at_texts + at_categories)
        places = [*at_texts, *at_categories, at_label]
        if len(set(places)) < len(places):
            raise LithierError(f"{table.source}: the text and the label must be two columns. {table.found()}")
        rows = [Row(row.line, [row.cells[place] for place in places]) for row in table.rows]
    separator = named.label_separator or trained_on.label_separator
    sets = [_label_set(row.cells[-1], separator) for row in rows]
    for row, own in zip(rows, sets, strict=True):
        row.cells[-1] = own[0] if own else ""
    kept, labels = with_labels(rows, -1, table.source)
    texts, categories = (tuple(table.columns[place] for place in part) for part in (at_texts, at_categories))
    several = separator or any(len(each) > 1 for each in sets)
    return LabelledTexts(
        [[row.cells[place] for row in kept] for place in range(len(places) - 1)],
        labels,
        Layout(texts, categories, table.columns[at_label], separator),
        [each for each in sets if each] if several else None,
        [number for number, each in enumerate(sets, 1) if each],
    )


def input_columns(
    table: Table, named: Layout, trained_on: Layout, taken: Sequence[int | None] = ()
) -> tuple[list[int], list[int]]:
    """The positions of the columns of texts, and of those of categories."""
    categories = [table.find(name) for name in named.category or trained_on.category]
    if named.text or len(trained_on.text) > 1:
        return [table.find(name) for name in named.text or trained_on.text], categories
    return [_text_column(table, trained_on.text, [*taken, *categories])], categories


def _label_set(cell: str, separator: str | None) -> tuple[str, ...]:
    if isinstance(cell, Typed) and isinstance(cell.value, list):
        parts = [str(each) for each in cell.value]
    else:
        parts = cell.split(separator) if separator else [cell]
    return tuple(dict.fromkeys(filter(None, map(clean, parts))))


def _text_column(table: Table, likely: Sequence[str], taken: Sequence[int | None]) -> int:
    position = table.first_of([*likely, *TEXT_NAMES], taken)
    if position is not None:
        return position
    if len(table.columns) == 1 and table.delimiter:
        warn(f"{table.source}: {some(table.columns)} is taken as the header. See --input-format lines.")
    sample = peek(table)
    aside = {*taken, table.first_of(LABEL_NAMES), id_column(table)} if len(table.columns) > 1 else set()
    lengths = {
        place: sum(sum(map(str.isalpha, row.cells[place])) for row in sample)
        for place in range(len(table.columns))
        if place not in aside
    }
    ranked = sorted(lengths, key=lengths.__getitem__, reverse=True)
    if not ranked or (ranked[1:] and lengths[ranked[0]] <= 1.5 * lengths[ranked[1]]):
        raise LithierError(f"{table.source}: name the column of texts with --text. {table.found()}")
    return ranked[0]


def _label_column(table: Table, likely: str | None, taken: Sequence[int]) -> int:
    position = table.first_of([likely, *LABEL_NAMES] if likely else LABEL_NAMES, taken)
    if position is not None:
        return position
    others = [place for place in range(len(table.columns)) if place not in taken]
    if len(others) > 1:
        sample = peek(table)
        others = [place for place in others if 1 < len({row.cells[place] for row in sample}) < len(sample)]
    if len(others) != 1:
        raise LithierError(f"{table.source}: name the column of labels with --label. {table.found()}")
    return others[0]


def id_column(table: Table) -> int | None:
    exact = table.first_of(["id"])
    return (
        exact if exact is not None else next((i for i, n in enumerate(table.columns) if is_id_name(n)), None)
    )


def peek(table: Table) -> list[Row]:
    """The first rows, which stay in the table."""
    sample = list(islice(table.rows, 5000))
    table.rows = chain(sample, table.rows)
    return sample


def with_labels(rows: Iterable[Row], place: int, source: str) -> tuple[list[Row], list[str]]:
    """The rows that have a label, and their labels. Only an empty label is missing."""
    kept, labels, unlabelled = [], [], []
    for row in rows:
        if label := _label(row, place, source):
            kept.append(row)
            labels.append(label)
        else:
            unlabelled.append(row.line)
    if not kept:
        raise LithierError(f"{source} has no rows{' with a label' if unlabelled else ''}.")
    if unlabelled:
        warn(
            f"{source}: {len(unlabelled):,} row(s) have no label and are left out, from line {unlabelled[0]}."
        )
    warn_of_lookalikes(labels, f"{source}: the labels")
    return kept, labels


def _label(row: Row, place: int, source: str) -> str:
    cell = row.cells[place]
    if isinstance(cell, Typed) and isinstance(cell.value, list):
        if len(cell.value) > 1:
            raise LithierError(f"{source}, line {row.line}: a row has {len(cell.value)} labels. Keep one.")
        cell = "".join(map(str, cell.value))
    return clean(cell)


def warn_of_lookalikes(values: Iterable[str], what: str) -> None:
    first: dict[str, str] = {}
    for value in dict.fromkeys(values):
        other = first.setdefault(re.sub(r"(?<=\w)\.0?$", "", fold(value)), value)
        if other != value:
            warn(f"{what} {other!r} and {value!r} look alike, and are kept apart.")
            return


def count_classes(labels: Iterable[str], source: str, column: str) -> Counter[str]:
    sizes = Counter(labels)
    if len(sizes) < 2:
        raise LithierError(
            f"{source}: the column {column!r} has only one class, {some(sizes)}. It needs two."
        )
    return sizes


def is_corpus(source: Source) -> bool:
    """Whether the file holds texts, rather than a table of features."""
    with warnings.catch_warnings(action="ignore"), open_table(source) as table:
        sample = peek(table)
    if table.first_of(["text"]) is not None:
        return True
    columns = [set(column) for column in zip(*(row.cells for row in sample), strict=True)]
    free_text = [
        column
        for column in columns
        if len(column) > len(sample) / 4 and sum(len(_WORD.findall(c)) for c in column) >= 1.5 * len(column)
    ]
    long_text = any(
        sum(len(_WORD.findall(cell)) for cell in column) >= 8 * len(column) for column in free_text
    )
    named = table.first_of(TEXT_NAMES) is not None
    return long_text or (len(columns) <= 4 and (named or bool(free_text)))
