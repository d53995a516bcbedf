"""Read the labelled texts of one file."""

from collections.abc import Collection, Sequence
from itertools import chain, compress
from typing import Any, NamedTuple

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.answers import (
    LabelColumn,
    answer_positions,
    find_marks,
    original_name,
    warn_of_earlier_form,
)
from lithier.formats.json_lines import cell_of_json
from lithier.formats.labels import (
    LabelSet,
    check_all_labelled,
    check_shared_labels,
    count_classes,
    indicated_labels,
    label_sets,
    labelled_cells,
    labelled_rows,
    refuse_lists,
    refuse_objects,
    split_known,
)
from lithier.formats.layout import resolve_layout
from lithier.formats.reader import open_table
from lithier.formats.reviewed import Review
from lithier.formats.signatures import ACCEPTED
from lithier.formats.source import Source
from lithier.formats.spelling import apply_changes, respell
from lithier.formats.table import UNNAMED, Layout, Table, fold
from lithier.formats.workbooks.cut import is_cut


class LabelledTexts(NamedTuple):
    """The labelled rows of a file. `columns` has the cells of each of `layout.inputs`."""

    columns: list[list[str]]
    labels: list[str]  # of a text with several labels, the first; empty for one to which none applies
    layout: Layout
    label_sets: list[tuple[str, ...]] | None  # None unless texts may have several labels
    rows: list[int]  # each text's number among the file's rows, from 1, counting those without a label
    header: Sequence[str] = ()  # the names of all the file's columns, if it names them
    groups: Sequence[str] = ()  # the cells of the column of groups, if one was named
    is_assigned: Sequence[bool] = ()  # in the output of `predict`: whether each label is still the model's
    lines: Sequence[int] = ()  # of each row, in the output of `predict`
    known_labels: frozenset[str] = frozenset()  # those that no reviewer typed
    coded: str | None = None  # the column that the labels stand for, if it is not the one that was read

    @property
    def model_layout(self) -> Layout:
        """The columns that a model of these texts is said to be trained on."""
        return self.layout._replace(label=self.coded or self.layout.label)

    @property
    def texts(self) -> list[str]:
        """The first column of texts."""
        return self.columns[0]

    @property
    def all_labels(self) -> list[str]:
        """Every label of every text."""
        if self.label_sets:
            return list(chain(*self.label_sets))
        return self.labels

    @property
    def as_sets(self) -> list[tuple[str, ...]]:
        """Each text's labels, even where each has just one."""
        return self.label_sets or list(zip(self.labels))

    def take(self, positions: Sequence[int]) -> "LabelledTexts":
        """Return a copy with only these rows."""

        def taken(cells: Any) -> Any:
            if not cells:  # a field that this file does not have
                return cells
            return [cells[position] for position in positions]

        return self._replace(
            columns=[taken(cells) for cells in self.columns],
            labels=taken(self.labels),
            label_sets=taken(self.label_sets),
            rows=taken(self.rows),
            groups=taken(self.groups),
            is_assigned=taken(self.is_assigned),
            lines=taken(self.lines),
        )

    def spelled_like(self, codes: Collection[str], source: str) -> "LabelledTexts":
        """Return a copy whose labels are written as these codes are, where saving or typing changed them."""
        return self.with_spellings(respell(self.all_labels, codes, source))

    def with_spellings(self, new: dict[str, str]) -> "LabelledTexts":
        """Return a copy with these labels respelled."""
        if not new:
            return self
        sets = self.label_sets
        if sets:
            sets = [tuple(map(new.get, labels, labels)) for labels in sets]
        return self._replace(labels=apply_changes(self.labels, new), label_sets=sets)

    def with_lists_split(self, classes: Collection[str]) -> "LabelledTexts":
        """Return a copy in which the known labels that a person has joined by any sign are several."""
        if not self.label_sets:
            return self
        whole = set(classes)
        for labels in compress(self.label_sets, self.is_assigned):
            whole.update(labels)
        known = whole.union(self.all_labels)
        parts: dict[str, LabelSet] = {label: (label,) for label in whole}
        parts |= {label: split_known(label, known) for label in known - whole}
        sets = []
        for labels in self.label_sets:
            split = (part for label in labels for part in parts[label])
            sets.append(tuple(dict.fromkeys(split)))
        return self._replace(labels=[_first_label(labels) for labels in sets], label_sets=sets)


def _first_label(labels: LabelSet) -> str:
    return labels[0] if labels else ""


def read_texts(
    source: Source,
    named: Layout = UNNAMED,
    trained_on: Layout = UNNAMED,
    classes: Collection[str] = (),
    *,
    is_sample: bool = False,
) -> LabelledTexts:
    """Read the columns that the user `named`, else those that a model was `trained_on`, else guess them.

    A cell that is one of that model's `classes` is one label, even if it looks like a list. In a checked
    sample `label` comes first, and every row must have one.
    """
    data = read_file(source, named, trained_on, classes, is_sample=is_sample)
    if is_sample or data.is_assigned:
        data = data.with_lists_split(data.known_labels.union(classes))
    if classes:
        data = data.spelled_like(classes, source.name)
    if data.layout.label_separator is None and not data.label_sets:
        refuse_lists(data.labels, source.name, data.known_labels.union(classes))
    if classes:
        check_shared_labels(data.all_labels, sorted(classes), source.name)
    return data


def read_file(
    source: Source,
    named: Layout,
    trained_on: Layout,
    classes: Collection[str] = (),
    group: str | None = None,
    *,
    is_one_of_several: bool = False,
    is_sample: bool = False,
) -> LabelledTexts:
    """Read one file. The column `group` is read too, and is never taken for another.

    One of several files may have `label` in place of the named column.
    """
    is_training = source.part == "train"
    with open_table(source._replace(whole=True)) as table:
        group_positions = [table.find(group)] if group else []
        if is_one_of_several and _may_stand_in(table, named.label):
            named = named._replace(label=None)
            trained_on = trained_on._replace(label="label")
        layout, label_column = resolve_layout(
            table,
            named,
            trained_on,
            is_test=source.part == "test",
            aside=group_positions,
            is_sample=is_sample,
        )
        by_position, lines, verdict_column = _read_columns(table, layout, label_column, group_positions)
    cells_of = {table.columns[position]: cells for position, cells in by_position.items()}

    # In the output of `predict`, tell people's labels from the model's own.
    review = None
    is_assigned: list[bool] = []
    if label_column.mark:
        warn_of_earlier_form(table, label_column.mark)
        column = str(layout.label)
        review = Review(
            table=table,
            mark=label_column.mark,
            position=table.find(column),
            cells=by_position,
            separator=layout.label_separator,
        )
        if label_column.earlier is None:
            is_assigned = review.assigned_rows()
        else:
            cells_of[column], is_assigned = review.with_earlier_codes(label_column.earlier)

    # Parse the labels, and choose the rows that can be used.
    cells, sets = _read_labels(cells_of, lines, layout, classes, table.source)
    if is_sample:
        check_all_labelled(cells, sets, lines, table.source)
    kept = labelled_rows(cells, sets, lines, table.source)
    if verdict_column:
        kept = _accepted_rows(kept, cells_of[verdict_column], table.source)
    if is_training:
        kept = _whole_rows(kept, [cells_of[name] for name in layout.text], table.source)
    if review and is_training:
        review.check_changes_are_read(is_named=bool(named.label))
        if is_assigned:
            kept = _without_ancestors(kept, review.ancestor_rows(is_assigned), table.source)

    data = LabelledTexts(
        columns=[cells_of[name] for name in layout.inputs],
        labels=_first_labels(cells, sets),
        layout=_as_before_predicting(table, layout),
        label_sets=_sets_by_row(cells, sets, layout.label_separator),
        rows=list(range(1, len(cells) + 1)),
        is_assigned=is_assigned,
        coded=label_column.coded,
    )
    if table.has_names:
        data = data._replace(header=table.columns)
    if group_positions:
        data = data._replace(groups=by_position[group_positions[0]])
    if review:
        data = data._replace(lines=lines, known_labels=review.known_labels())
    if len(kept) < len(cells):
        data = data.take(kept)
    return data


def _read_columns(
    table: Table, layout: Layout, label_column: LabelColumn, group_positions: list[int]
) -> tuple[dict[int, list[str]], Sequence[int], str | None]:
    """Return the cells of the needed columns by position, each row's line, and any column of verdicts.

    That column is Prodigy's, and says whether a person accepted the row.
    """
    own_labels = _own_labels(table, layout, label_column)
    namesakes = _repeats_of(table, own_labels, label_column)
    verdict_column = table.verdicts if own_labels else None  # they say nothing of a model's answers
    positions = group_positions + _positions_to_read(
        table, layout, label_column, [*namesakes, verdict_column]
    )
    block = table.read(positions)
    by_position = dict(zip(positions, block.columns, strict=True))
    if own_labels and namesakes:
        columns = [by_position[table.find(name)] for name in (own_labels, *namesakes)]
        by_position[table.find(own_labels)] = _gathered(columns, layout.label_separator)
        warn(f"{table.source}: the {len(columns)} columns named {own_labels!r} all hold labels.")
    return by_position, block.lines, verdict_column


def _positions_to_read(
    table: Table, layout: Layout, label_column: LabelColumn, others: Sequence[str | None]
) -> list[int]:
    """Return the positions of the layout's columns, of the `others` that are named, and of any answers."""
    positions = [table.columns.index(name) for name in (*layout.inputs, *layout.label_columns)]
    positions += [table.find(name) for name in others if name]
    if label_column.mark:
        positions += label_column.mark.positions
    if label_column.earlier is not None:
        positions.append(label_column.earlier)
    return positions


def _first_labels(cells: list[str], sets: dict[str, LabelSet]) -> list[str]:
    """Return the first label of each row, given the labels of each distinct cell."""
    firsts = {cell: _first_label(labels) for cell, labels in sets.items()}
    are_clean = all(type(cell) is str and cell == label for cell, label in firsts.items())
    if are_clean:
        return cells
    return [firsts.get(cell, "") for cell in cells]


def _sets_by_row(cells: list[str], sets: dict[str, LabelSet], separator: str | None) -> list[LabelSet] | None:
    """Return the labels of each row, or None unless a text may have several."""
    if separator or any(len(labels) != 1 for labels in sets.values()):
        return [sets.get(cell, ()) for cell in cells]
    return None


def _may_stand_in(table: Table, named: str | tuple[str, ...] | None) -> bool:
    """Return whether a file lacks the named column of labels, but it or the file's own is a `label`."""
    if not isinstance(named, str) or table.first_of([named]) is not None:
        return False
    if find_marks(table):  # which say for themselves what they stand for
        return False
    return fold(named).endswith("label") or table.first_of(["label"]) is not None


def _read_labels(
    cells_of: dict[str, list[str]],
    lines: Sequence[int],
    layout: Layout,
    classes: Collection[str],
    source: str,
) -> tuple[list[str], dict[str, LabelSet]]:
    """Return one cell for each row, and the labels of each distinct cell that is not missing."""
    columns = [cells_of[name] for name in layout.label_columns]
    if len(columns) == 1:
        refuse_objects(columns[0], lines, source, classes)
        return columns[0], labelled_cells(columns[0], layout.label_separator, classes)
    spellings = {fold(name): name for name in classes}  # columns are found whatever their letter case
    names = [spellings.get(fold(name), name) for name in layout.label_columns]
    return indicated_labels(names, columns, lines, source)


def _own_labels(table: Table, layout: Layout, label_column: LabelColumn) -> str | None:
    """Return the one column of labels that is read and that `predict` did not write, if there is one."""
    if label_column.earlier is not None:
        return table.columns[label_column.earlier]
    if not isinstance(layout.label, str) or table.find(layout.label) in answer_positions(table):
        return None
    return layout.label


def _repeats_of(table: Table, name: str | None, label_column: LabelColumn) -> Sequence[str]:
    """Return the later columns that had this name. `predict` copies them under their place's number."""
    if name is None or not label_column.mark:
        return table.repeats.get(name or "", [])
    return [column for number, column in enumerate(table.columns, 1) if column == f"{name}.{number}"]


def _gathered(columns: Sequence[Sequence[str]], separator: str | None) -> list[str]:
    """Return a list of labels for each row, from all the columns that Jira writes under one name."""
    sets = label_sets(chain(*columns), separator)
    rows = zip(*columns, strict=True)
    lists = ([label for cell in row for label in sets[cell]] for row in rows)
    return [cell_of_json(labels or None) for labels in lists]


def _leave_out(
    rows: Sequence[int], unfit: Collection[int], source: str, why: str, if_all: str
) -> Sequence[int]:
    """Return the rows that are not `unfit`, and warn of the others. Raise an error if none is left."""
    if not unfit:
        return rows
    kept = [row for row in rows if row not in unfit]
    if not kept:
        raise LithierError(f"{source} {if_all}")
    if len(kept) < len(rows):
        warn(f"{source}: {len(rows) - len(kept):,} row(s) {why}, and are left out.")
    return kept


def _accepted_rows(rows: Sequence[int], verdicts: Sequence[str], source: str) -> Sequence[int]:
    others = {row for row, verdict in enumerate(verdicts) if verdict != ACCEPTED}
    if_all = f"has no rows whose answer is {ACCEPTED!r}."
    return _leave_out(rows, others, source, "were rejected or ignored", if_all)


def _whole_rows(rows: Sequence[int], texts: Sequence[Sequence[str]], source: str) -> Sequence[int]:
    cut = {row for cells in texts for row, cell in enumerate(cells) if is_cut(cell)}
    if_all = "has only texts that were cut to fit a sheet. Review them as CSV."
    return _leave_out(rows, cut, source, "have a text that was cut to fit a sheet", if_all)


def _without_ancestors(rows: Sequence[int], is_ancestor: Sequence[bool], source: str) -> Sequence[int]:
    ancestors = {row for row in rows if is_ancestor[row]}
    if_all = "has no rows with a label, except for ancestors that the model assigned."
    return _leave_out(rows, ancestors, source, "still have the model's ancestor", if_all)


def _as_before_predicting(table: Table, layout: Layout) -> Layout:
    """Return the layout with the names that its columns had before `predict` copied them."""
    if not answer_positions(table):
        return layout
    text = tuple(original_name(table, name) for name in layout.text)
    category = tuple(original_name(table, name) for name in layout.category)
    return layout._replace(text=text, category=category)


def check_training_texts(data: LabelledTexts, source: str, has_book: bool = False) -> None:
    """Warn of empty texts. Unless a book adds examples, refuse one class, and warn of classes of one text."""
    if not has_book:
        sizes = count_classes(data.all_labels, source, str(data.layout.label))
        single = [name for name, size in sizes.items() if size == 1]
        if single:
            warn(f"{len(single):,} class(es) have one example, which is kept: {quoted_list(single, most=5)}.")
    texts = zip(*data.columns[: len(data.layout.text)], strict=True)
    n_empty = sum(not "".join(row).strip() for row in texts)
    if n_empty:
        warn(f"{n_empty:,} text(s) are empty.")
