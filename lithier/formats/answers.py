"""Find the answers of `predict` in a table, and choose the column of labels among them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.mark import ANY_COLUMN, KEPT_PREFIX, MARK, Mark, coded_column, written_marks
from lithier.formats.migration import earlier_mark
from lithier.formats.table import Layout, Table, fold

_IF_OWN = "If its columns are all your own, give --not-predicted (in a config, `predicted: false`)."


class LabelColumn(NamedTuple):
    """Where a marked table's labels are, and the answers that they are compared with."""

    position: int | None  # None if it is still to be found, as in any table
    mark: Mark | None
    coded: str | None = None  # the column that they stand for, if they are the reviewed answers
    earlier: int | None = None  # the position of that column, if it was copied from the input


def find_marks(table: Table) -> list[Mark]:
    """Return a mark for each run of `predict` that wrote into the table."""
    marks = written_marks(table)
    prefixes = [fold(mark.prefix) for mark in marks]
    if len(set(prefixes)) < len(prefixes):
        raise LithierError(
            f"{table.source} has the answers of two models under the same names. "
            f"Predict with a --prefix for each. {table.found()}"
        )
    if "" in prefixes or table.predicted is False:
        return marks
    if earlier := earlier_mark(table):
        marks.insert(0, earlier)
    return marks


def warn_of_earlier_form(table: Table, mark: Mark) -> None:
    """Say so if only the names of its columns made the table an output of `predict`."""
    if not mark.is_written and table.predicted is None:
        warn(f"{table.source} is read as the output of `predict`, by its column 'assigned'. {_IF_OWN}")


def answer_positions(table: Table) -> list[int]:
    """Return the positions of all columns that `predict` is known to have written."""
    return [position for mark in find_marks(table) if mark.is_certain for position in mark.positions]


def kept_name(table: Table, name: str) -> str:
    """Return the name under which `predict` has copied this column of its input."""
    position = table.first_of([KEPT_PREFIX + name])
    if position is not None and _is_answer(table, name):
        return table.columns[position]
    return name


def original_name(table: Table, name: str) -> str:
    """Undo `kept_name`."""
    original = name.removeprefix(KEPT_PREFIX)
    if original != name and _is_answer(table, original):
        return original
    return name


def _is_answer(table: Table, name: str) -> bool:
    return any(table.first_of([name]) in mark.positions for mark in find_marks(table))


def check_prefix_is_free(table: Table, carried: Collection[int], prefix: str) -> None:
    """Raise an error if copying these columns would put two models' answers under one prefix."""
    for mark in find_marks(table):
        if fold(mark.prefix) != fold(prefix) or mark.copy is None or mark.copy not in carried:
            continue
        if mark.is_written or mark.reviewed in carried:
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


def mark_for(
    table: Table, marks: Sequence[Mark], column: str, remedy: str = "Choose one with --label"
) -> Mark:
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
            f"{table.source} holds the answers of {len(fitting)} models. {remedy}: {quoted_list(names)}."
        )
    return fitting[0]


def choose_labels(
    table: Table, marks: Sequence[Mark], named: str | None, trained_on: Layout, is_test: bool
) -> LabelColumn:
    """Choose the labels of a marked table. A test takes a model's answers only if their column is named."""
    if named and table.first_of([named]) is not None:
        return _named_column(table, marks, table.find(named), trained_on, is_test)
    if not named:
        earlier = _earlier_labels(table, marks, trained_on, is_test)
        if earlier is not None:
            return _named_column(table, marks, earlier, trained_on, is_test)
    mark = mark_for(table, marks, named or coded_column(trained_on))
    check_certain(table, mark)
    if mark.reviewed is None:
        if named or mark.is_written:
            raise LithierError(
                f"{table.source} is the output of `predict`, without its column '{mark.prefix}label'. Give "
                f"that column its name back, or name it with --label. {table.found()}"
            )
        return LabelColumn(None, mark)
    if is_test:
        column = table.columns[mark.reviewed]
        problem = (
            f"{table.source} is the output of `predict`, so {column!r} holds a model's own answers. Name the "
            f"column of true labels with --label; that is {column!r} only if each was checked. "
            f"{table.found()}"
        )
        raise _error_about(mark, problem)
    if not named and not mark.prefix and f"{KEPT_PREFIX}label" in table.columns:
        raise LithierError(
            f"{table.source} has a model's answers in 'label', and earlier labels in 'input_label'. "
            "Choose one with --label."
        )
    if mark.is_for(ANY_COLUMN):
        return LabelColumn(mark.reviewed, mark, named or ANY_COLUMN)
    earlier = table.first_of([mark.coded], mark.positions)
    return LabelColumn(mark.reviewed, mark, coded=mark.coded, earlier=earlier)


def _error_about(mark: Mark, problem: str) -> LithierError:
    """Return the error, with the way out if the answers are known by the names of their columns alone."""
    if mark.is_written:
        return LithierError(problem)
    return LithierError(f"{problem} {_IF_OWN}")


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
    for mark in marks:
        if position in mark.positions:
            return _named_answers(table, mark, position, trained_on)
    return _beside_answers(table, [mark for mark in marks if mark.is_certain], position, is_test)


def _named_answers(table: Table, mark: Mark, position: int, trained_on: Layout) -> LabelColumn:
    check_certain(table, mark)
    if position not in (mark.answers.get("label"), mark.reviewed):
        problem = f"{table.source}: {table.columns[position]!r} is a column that `predict` wrote."
        raise _error_about(mark, problem)
    mark_for(table, [mark], coded_column(trained_on))  # which refuses the answers for another column
    return LabelColumn(mark.reviewed, mark, mark.coded)


def _beside_answers(table: Table, marks: Sequence[Mark], position: int, is_test: bool) -> LabelColumn:
    """Find the answers that go with a column which `predict` did not write."""
    name = table.columns[position]
    for_any = [mark for mark in marks if mark.is_for(ANY_COLUMN)]
    for_this = [mark for mark in marks if mark.is_for(name) and mark not in for_any]
    is_empty = not "".join(table.peek()[position]).strip()
    if for_this or (for_any and is_empty):
        mark = mark_for(table, for_this or for_any, name)
        if is_test or mark.reviewed is None:
            return LabelColumn(position, mark)
        return LabelColumn(mark.reviewed, mark, name, earlier=position)
    # A column in the place of a model's answers, or after them, may hold them under another name.
    candidates = for_any or [mark for mark in marks if min(mark.positions) <= position + 1]
    if not candidates:
        return LabelColumn(position, None)
    return LabelColumn(position, candidates[-1])
