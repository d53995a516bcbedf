"""Find the text, label and id columns, and read labelled texts."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import NamedTuple

from lithier.errors import LithierError, some, warn
from lithier.tables.names import LABEL_NAMES, TEXT_NAMES, is_id_name
from lithier.tables.reader import Source, open_table
from lithier.tables.table import Row, Table, Typed, clean, fold

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]{2,}")


class LabelledTexts(NamedTuple):
    texts: list[str]
    labels: list[str]
    text_column: str
    label_column: str


def read_texts(
    source: Source, text: str | None = None, label: str | None = None, likely: Sequence[str] = ()
) -> LabelledTexts:
    """`likely` holds the names of the text and label columns that a model was trained on."""
    with open_table(source) as table:
        at_label = table.find(label) if label else None
        at_text = text_column(table, text, likely[:1], taken=[at_label])
        if at_label is None:
            at_label = _label_column(table, likely[1:], at_text)
        if at_text == at_label:
            raise LithierError(f"{table.source}: the text and the label must be two columns. {table.found()}")
        rows = (Row(row.line, [row.cells[at_text], row.cells[at_label]]) for row in table.rows)
        kept, labels = with_labels(rows, 1, table.source)
    return LabelledTexts(
        [row.cells[0] for row in kept], labels, table.columns[at_text], table.columns[at_label]
    )


def text_column(
    table: Table, name: str | None, likely: Sequence[str], taken: Sequence[int | None] = ()
) -> int:
    position = table.find(name) if name else table.first_of([*likely, *TEXT_NAMES], taken)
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


def _label_column(table: Table, likely: Sequence[str], at_text: int) -> int:
    position = table.first_of([*likely, *LABEL_NAMES], [at_text])
    if position is not None:
        return position
    others = [place for place in range(len(table.columns)) if place != at_text]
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


def check_classes(labels: Iterable[str], source: str, column: str) -> Counter[str]:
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
