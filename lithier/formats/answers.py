"""Find the answers of `predict` in a table, and choose the column of labels among them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from lithier.errors import LithierError, quoted_list
from lithier.formats.mark import ANY_COLUMN, KEPT_PREFIX, MARK, Mark, coded_column, written_marks
from lithier.formats.migration import earlier_mark
from lithier.formats.table import Layout, Table, fold

_IF_OWN = "If its columns are all your own, give --not-predicted (in a config, `predicted: false`)."


class LabelColumn(NamedTuple):
    """Where a marked table's labels are, and the answers that they are compared with."""

    position: int | None  # None if the reviewed column has been renamed, and is still to be found
    mark: Mark | None
    coded: str | None = None  # the column that they stand for, if they are the reviewed answers


def find_marks(table: Table) -> list[Mark]:
    """Return a mark for each run of `predict` that wrote into the table."""
    if table.predicted is False:
        return []
    marks = written_marks(table)
    prefixes = [fold(mark.prefix) for mark in marks]
    if len(set(prefixes)) < len(prefixes):
        raise LithierError(
            f"{table.source} has the answers of two models under the same names. "
            f"Predict with a --prefix for each. {table.found()}"
        )
    if "" not in prefixes and (earlier := earlier_mark(table)):
        marks.insert(0, earlier)
    return marks


def answer_positions(table: Table) -> list[int]:
    """Return the positions of all columns that `predict` is known to have written."""
    return [position for mark in find_marks(table) if mark.is_certain for position in mark.positions]


def kept_name(table: Table, name: str) -> str:
    """Return the name under which `predict` has copied this column of its input."""
    position = table.first_of([KEPT_PREFIX + name])
    return name if position is None or not _is_answer(table, name) else table.columns[position]


def original_name(table: Table, name: str) -> str:
    """Undo `kept_name`."""
    original = name.removeprefix(KEPT_PREFIX)
    return original if _is_answer(table, original) else name


def _is_answer(table: Table, name: str) -> bool:
    return any(table.first_of([name]) in mark.positions for mark in find_marks(table))


def check_prefix_is_free(table: Table, carried: Collection[int], prefix: str) -> None:
    """Raise an error if copying these columns would put two models' answers under one prefix."""
    for mark in find_marks(table):
        if fold(mark.prefix) != fold(prefix) or mark.copy is None or mark.copy not in carried:
            continue
        if mark.reviewed in carried or MARK in fold(table.columns[mark.copy]):
            raise LithierError(
                f"{table.source} has a model's answers under the names that these would get. "
                "Tell them apart with a new --prefix, such as --prefix second_."
            )


def check_certain(table: Table, mark: Mark) -> None:
    """Raise an error if these columns may be a model's answers or the user's own."""
    if not mark.is_certain:
        names = quoted_list(table.columns[position] for position in mark.positions)
        raise LithierError(
            f"{table.source} has the columns {names}, as `predict` writes them, but no mark. If they are a "
            f"model's answers, give --predicted (in a config, `predicted: true`). {_IF_OWN}"
        )


def mark_for(table: Table, marks: Sequence[Mark], column: str) -> Mark:
    """Return the one mark whose answers are for this column of labels."""
    fitting = [mark for mark in marks if mark.is_for(column) and fold(column) != ANY_COLUMN]
    fitting = fitting or [mark for mark in marks if mark.fits(column)]
    if not fitting:
        raise LithierError(
            f"{table.source} holds a model's answers for {quoted_list(mark.coded for mark in marks)}, which "
            f"are no labels for {column!r}. If they are the same codes, rename its column "
            f"'{marks[0].prefix}{MARK}{marks[0].coded}' to '{marks[0].prefix}{MARK}{column}'."
        )
    if len(fitting) > 1:
        names = [mark.coded for mark in fitting]
        if len(set(names)) < len(names) or ANY_COLUMN in names:
            names = [f"{mark.prefix}label" for mark in fitting]
        raise LithierError(
            f"{table.source} holds the answers of {len(fitting)} models. Choose one with --label: "
            f"{quoted_list(names)}."
        )
    return fitting[0]


def choose_labels(
    table: Table, marks: Sequence[Mark], named: str | None, trained_on: Layout, is_test: bool
) -> LabelColumn:
    """Choose the labels of a marked table. A test takes a model's answers only if their column is named."""
    position = table.first_of([named]) if named else None
    if named and position is not None:
        return _named_column(table, marks, table.find(named), trained_on, is_test)
    if not named and (earlier := _earlier_labels(table, marks, trained_on, is_test)) is not None:
        return _named_column(table, marks, earlier, trained_on, is_test)
    if named and not any(mark.is_certain for mark in marks):
        return LabelColumn(table.find(named), None)
    mark = mark_for(table, marks, named or coded_column(trained_on))
    check_certain(table, mark)
    if is_test and mark.reviewed is not None:
        column = table.columns[mark.reviewed]
        raise LithierError(
            f"{table.source} is the output of `predict`, so {column!r} holds a model's own answers. Name the "
            f"column of true labels with --label; that is {column!r} only if each was checked. "
            f"{table.found()}{_doubt(table, mark)}"
        )
    if not named and not mark.prefix and f"{KEPT_PREFIX}label" in table.columns:
        raise LithierError(
            f"{table.source} has a model's answers in 'label', and earlier labels in 'input_label'. "
            "Choose one with --label."
        )
    if not mark.is_for(ANY_COLUMN):
        return LabelColumn(mark.reviewed, mark, mark.coded)
    return LabelColumn(mark.reviewed, mark, None if mark.reviewed is None else named or ANY_COLUMN)


def _doubt(table: Table, mark: Mark) -> str:
    """Return the way out, if the columns were known by their names alone."""
    return "" if mark in written_marks(table) else f" {_IF_OWN}"


def _earlier_labels(table: Table, marks: Sequence[Mark], trained_on: Layout, is_test: bool) -> int | None:
    """Find a column of true labels that was copied from the input."""
    answers = [position for mark in marks for position in mark.positions]
    if is_test:
        kept = [KEPT_PREFIX + name for name in (*trained_on.label_columns, "label")]
        return table.first_of([*kept, *trained_on.label_columns], answers)
    return table.first_of(trained_on.label_columns, answers)


def _named_column(
    table: Table, marks: Sequence[Mark], position: int, trained_on: Layout, is_test: bool
) -> LabelColumn:
    name = table.columns[position]
    if owner := next((mark for mark in marks if position in mark.positions), None):
        check_certain(table, owner)
        if position not in (owner.answers.get("label"), owner.reviewed):
            raise LithierError(f"{table.source}: {name!r} is a column that `predict` wrote. {_IF_OWN}")
        mark_for(table, [owner], coded_column(trained_on))
        return LabelColumn(owner.reviewed, owner, owner.coded)
    certain = [mark for mark in marks if mark.is_certain]
    fitting = [mark for mark in certain if mark.is_for(name)] or [mark for mark in certain if mark.fits(name)]
    is_empty = not "".join(table.peek()[position]).strip()
    if fitting and is_empty and not is_test:  # the sheet came with a column to be filled
        mark = mark_for(table, fitting, name)
        return LabelColumn(mark.reviewed, mark, name)
    if renamed := [mark for mark in certain if mark.reviewed is None]:
        return LabelColumn(position, renamed[0], None if renamed[0].is_for(ANY_COLUMN) else renamed[0].coded)
    # `predict` copies columns before its answers, so one that stands after them may be a copy of those.
    before = [mark for mark in certain if mark.positions[0] < position]
    return LabelColumn(position, next(iter(fitting or reversed(before)), None))
