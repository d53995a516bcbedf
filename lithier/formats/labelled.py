"""Find the text, label and id columns, and read labelled texts."""

import re
import warnings
from collections.abc import Container, Sequence
from typing import NamedTuple

from lithier.errors import LithierError, some, warn
from lithier.formats.labels import count_classes, label_sets, labelled_rows, warn_of_lists
from lithier.formats.layout import UNNAMED, Layout
from lithier.formats.names import LABEL_NAMES, TEXT_NAMES
from lithier.formats.reader import Source, format_of, open_table
from lithier.formats.table import Table
from lithier.selection.id_names import is_id_name

__all__ = ["LabelledTexts", "count_classes", "id_column", "input_columns", "is_corpus", "read_texts"]

_WORD = re.compile(r"[\u3040-\u9fff]|[\u0e00-\u0eff]{2,4}|[^\W\d_]{2,}")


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


def read_texts(
    source: Source, named: Layout = UNNAMED, trained_on: Layout = UNNAMED, classes: Container[str] = ()
) -> LabelledTexts:
    """Read the columns that the user `named`, or else those that a model was `trained_on`, or the obvious.

    A cell that is one of that model's `classes` is one label, however much it looks like a list.
    """
    with open_table(source._replace(whole=True)) as table:
        layout = _layout(table, named, trained_on)
        block = table.read([table.columns.index(name) for name in (*layout.inputs, str(layout.label))])
    *columns, cells = block.columns
    sets = label_sets(cells, layout.label_separator, classes)
    kept = labelled_rows(cells, sets, block.lines, table.source)
    rows = list(range(1, len(cells) + 1))
    if len(kept) < len(cells):
        rows = [row + 1 for row in kept]
        *columns, cells = ([column[row] for row in kept] for column in block.columns)
    firsts = {cell: labels[0] for cell, labels in sets.items() if labels}
    has_several = layout.label_separator or any(len(labels) > 1 for labels in sets.values())
    if not has_several:
        warn_of_lists(firsts.values(), table.source)
    are_clean = all(type(cell) is str and cell == label for cell, label in firsts.items())
    return LabelledTexts(
        columns,
        cells if are_clean else list(map(firsts.__getitem__, cells)),
        layout,
        list(map(sets.__getitem__, cells)) if has_several else None,
        rows,
    )


def _layout(table: Table, named: Layout, trained_on: Layout) -> Layout:
    """The columns to read, as the table spells them."""
    label = named.label or table.target
    at_label = table.find(label) if label else None
    at_texts, at_categories = input_columns(table, named, trained_on, taken=[at_label])
    if at_label is None:
        at_label = _label_column(table, trained_on.label, at_texts + at_categories)
    places = [*at_texts, *at_categories, at_label]
    if len(set(places)) < len(places):
        twice = table.columns[max(places, key=places.count)]
        raise LithierError(
            f"{table.source}: {twice!r} is given twice, where each text, category and label must be a "
            f"column of its own. {table.found()}"
        )
    texts, categories = (tuple(table.columns[place] for place in part) for part in (at_texts, at_categories))
    separator = named.label_separator or trained_on.label_separator
    return Layout(texts, categories, table.columns[at_label], separator)


def input_columns(
    table: Table, named: Layout, trained_on: Layout, taken: Sequence[int | None] = ()
) -> tuple[list[int], list[int]]:
    """The positions of the columns of texts, and of those of categories."""
    categories = [table.find(name) for name in named.category or trained_on.category]
    if named.text or len(trained_on.text) > 1:
        return [table.find(name) for name in named.text or trained_on.text], categories
    return [_text_column(table, trained_on.text, [*taken, *categories])], categories


def _text_column(table: Table, likely: Sequence[str], taken: Sequence[int | None]) -> int:
    position = table.first_of([*likely, *TEXT_NAMES], taken)
    if position is not None:
        return position
    if len(table.columns) == 1 and table.delimiter and table.columns != ["column1"]:
        warn(f"{table.source}: {some(table.columns)} is taken as the header. If it is not, give --no-header.")
    aside = {*taken, table.first_of(LABEL_NAMES), id_column(table)} if len(table.columns) > 1 else set()
    others = [place for place in range(len(table.columns)) if place not in aside]
    if len(others) == 1:
        return others[0]
    sample = table.peek()
    letters = {place: sum(map(str.isalpha, "".join(sample[place]))) for place in others}
    ranked = sorted(letters, key=letters.__getitem__, reverse=True)
    if not ranked or letters[ranked[0]] <= 1.5 * letters[ranked[1]]:
        raise LithierError(f"{table.source}: name the column of texts with --text. {table.found()}")
    return ranked[0]


def _label_column(table: Table, likely: str | None, taken: Sequence[int]) -> int:
    position = table.first_of([likely, *LABEL_NAMES] if likely else LABEL_NAMES, taken)
    if position is not None:
        return position
    others = [place for place in range(len(table.columns)) if place not in taken]
    if len(others) > 1:
        sample = table.peek()
        others = [place for place in others if 1 < len(set(sample[place])) < len(sample[place])]
    if len(others) != 1:
        raise LithierError(f"{table.source}: name the column of labels with --label. {table.found()}")
    return others[0]


def id_column(table: Table) -> int | None:
    """The position of the column named `id`, or else of the first with a name such as `ticket_id`."""
    exact = table.first_of(["id"])
    if exact is not None:
        return exact
    return next((place for place, name in enumerate(table.columns) if is_id_name(name)), None)


def is_corpus(source: Source) -> bool:
    """Whether the file holds texts, rather than a table of features."""
    with warnings.catch_warnings(action="ignore"):
        if format_of(source) == "svmlight":
            return False
        with open_table(source) as table:
            sample = table.peek()
    if table.first_of(["text"]) is not None:
        return True
    varied = [set(column) for column in sample if len(set(column)) > len(column) / 4]
    most_words = max(
        (sum(len(_WORD.findall(cell)) for cell in cells) / len(cells) for cells in varied), default=0
    )
    is_named = table.first_of(TEXT_NAMES) is not None
    return most_words >= 8 or (len(sample) <= 4 and (is_named or most_words >= 1.5))
