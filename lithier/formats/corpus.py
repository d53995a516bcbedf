"""Read the labelled texts of one file, or of several that are used together."""

from collections.abc import Collection, Sequence
from itertools import chain, combinations, compress
from typing import Any, NamedTuple

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.labels import (
    LabelSet,
    check_shared_labels,
    count_classes,
    has_outer_zeros,
    indicated_labels,
    labelled_cells,
    labelled_rows,
    respell,
    spelling_changes,
    warn_of_lists,
)
from lithier.formats.layout import resolve_layout
from lithier.formats.reader import open_table
from lithier.formats.reviewed import answer_columns, count_unread_changes, find_assigned, original_name
from lithier.formats.source import Source
from lithier.formats.table import UNNAMED, Layout, Table, fold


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

    @property
    def texts(self) -> list[str]:
        """The first column of texts."""
        return self.columns[0]

    @property
    def all_labels(self) -> list[str]:
        """Every label of every text."""
        return list(chain(*self.label_sets)) if self.label_sets else self.labels

    @property
    def as_sets(self) -> list[tuple[str, ...]]:
        """Each text's labels, even where each has just one."""
        return self.label_sets or list(zip(self.labels))

    def take(self, positions: Sequence[int]) -> "LabelledTexts":
        """Return a copy with only these rows."""

        def taken(cells: Any) -> Any:
            return cells and [cells[position] for position in positions]

        by_row = ("labels", "label_sets", "rows", "groups", "is_assigned")
        return self._replace(
            columns=list(map(taken, self.columns)), **{name: taken(getattr(self, name)) for name in by_row}
        )

    def spelled_like(self, codes: Collection[str], source: str) -> "LabelledTexts":
        """Return a copy whose labels are written as these codes are, where saving or typing changed them."""
        return self.with_spellings(respell(self.all_labels, codes, source))

    def with_spellings(self, new: dict[str, str]) -> "LabelledTexts":
        """Return a copy with these labels respelled."""
        if not new:
            return self
        sets = self.label_sets and [tuple(map(new.get, labels, labels)) for labels in self.label_sets]
        return self._replace(labels=list(map(new.get, self.labels, self.labels)), label_sets=sets)


def read_corpora(
    sources: Sequence[Source], named: Layout, group: str | None = None, codes: Collection[str] = ()
) -> list[LabelledTexts]:
    """Read each file's texts from the same columns, and spell their labels alike, and as a book's `codes`."""
    parts: list[LabelledTexts] = []
    for source in sources:
        # The columns are those of the first file that names any.
        like = next((part.layout for part in parts if part.header), parts[0].layout) if parts else UNNAMED
        part = read_texts(source, named, like, group=group, is_one_of_several=len(sources) > 1)
        parts.append(part.spelled_like(codes, source.name) if codes else part)
    if len(parts) == 1:
        return parts
    for column in range(len(parts[0].layout.text), len(parts[0].columns)):
        for part, new in zip(parts, _common_spellings([part.columns[column] for part in parts]), strict=True):
            part.columns[column] = list(map(new.get, part.columns[column], part.columns[column]))
    parts = [
        part._replace(groups=list(map(new.get, part.groups, part.groups)))
        for part, new in zip(parts, _common_spellings([part.groups for part in parts]), strict=True)
    ]
    spellings = _common_spellings([part.all_labels for part in parts])
    parts = list(map(LabelledTexts.with_spellings, parts, spellings))
    parts = parts if codes else _with_zeros_restored(parts, sources)
    _check_same_columns(parts, sources, named)
    return parts


def read_texts(
    source: Source,
    named: Layout = UNNAMED,
    trained_on: Layout = UNNAMED,
    classes: Collection[str] = (),
    group: str | None = None,
    *,
    is_one_of_several: bool = False,
    is_sample: bool = False,
) -> LabelledTexts:
    """Read the columns that the user `named`, else those that a model was `trained_on`, else guess them.

    A cell that is one of that model's `classes` is one label, even if it looks like a list. The column
    `group` is read too, and is never taken for another. One of several files may have `label` in place of the
    named column. In a checked sample `label` comes first, and every row must have one.
    """
    with open_table(source._replace(whole=True)) as table:
        aside = [table.find(group)] if group else []
        if is_one_of_several and _may_stand_in(table, named.label):
            named, trained_on = named._replace(label=None), trained_on._replace(label="label")
        layout = resolve_layout(table, named, trained_on, source.part == "test", aside, is_sample)
        answers = {name: table.columns[position] for name, position in answer_columns(table).items()}
        names = [*(table.columns[i] for i in aside), *layout.inputs, *layout.label_columns, *answers.values()]
        block = table.read(list(map(table.columns.index, names)))
    cells_of = dict(zip(names, block.columns, strict=True))
    cells, sets = _read_labels(cells_of, block.lines, layout, classes, table.source)
    if is_sample:
        _check_all_labelled(cells, sets, block.lines, table.source)
    kept = labelled_rows(cells, sets, block.lines, table.source)
    is_assigned: list[bool] = []
    if answers and isinstance(layout.label, str):
        answered = {name: cells_of[column] for name, column in answers.items()}
        # `predict` copies columns before its answers, and a reviewer adds them after.
        is_kept = table.find(layout.label) < table.find(answers["label"])
        is_assigned, is_ancestor = find_assigned(cells, answered, layout.label_separator, is_kept)
        if source.part == "train" and (n_lost := count_unread_changes(cells, answered)):
            _report_unread_changes(n_lost, layout.label, bool(named.label), table.source)
        if any(is_ancestor) and source.part == "train":
            kept = _without_ancestors(kept, is_ancestor, table.source)
    firsts = {cell: labels[0] if labels else "" for cell, labels in sets.items()}
    has_several = layout.label_separator or any(len(labels) != 1 for labels in sets.values())
    if not has_several or (answers and all(len(labels) == 1 for labels in sets.values())):
        warn_of_lists(firsts.values(), table.source)
    are_clean = all(type(cell) is str and cell == label for cell, label in firsts.items())
    data = LabelledTexts(
        [cells_of[name] for name in layout.inputs],
        cells if are_clean else [firsts.get(cell, "") for cell in cells],
        _as_before_predicting(layout) if answers else layout,
        [sets.get(cell, ()) for cell in cells] if has_several else None,
        list(range(1, len(cells) + 1)),
        table.columns if table.has_names else (),
        block.columns[0] if aside else (),
        is_assigned,
    )
    if len(kept) < len(cells):
        data = data.take(kept)
    if classes:
        data = data.spelled_like(classes, table.source)
        check_shared_labels(data.all_labels, sorted(classes), table.source)
    return data


def _may_stand_in(table: Table, named: str | tuple[str, ...] | None) -> bool:
    """Return whether a file lacks the named column of labels, but it or the file's own is `label`."""
    is_absent = isinstance(named, str) and table.first_of([named]) is None
    return is_absent and (named == "label" or table.first_of(["label"]) is not None)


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
        return columns[0], labelled_cells(columns[0], layout.label_separator, classes)
    spellings = {fold(name): name for name in classes}  # columns are found whatever their letter case
    names = [spellings.get(fold(name), name) for name in layout.label_columns]
    return indicated_labels(names, columns, lines, source)


def _check_all_labelled(
    cells: Sequence[str], sets: Collection[str], lines: Sequence[int], source: str
) -> None:
    if blank := [line for line, cell in zip(lines, cells, strict=True) if cell not in sets]:
        raise LithierError(
            f"{source}: {len(blank):,} row(s) have no label, from line {blank[0]}. Leaving out the hard rows "
            "would make the model look better than it is. Write `none` where no code fits, and delete only "
            "the last rows, if nobody has come to them."
        )


def _report_unread_changes(n_rows: int, column: str, is_named: bool, source: str) -> None:
    problem = f"{source}: {n_rows:,} row(s) were changed in 'label', but the labels are read from {column!r}."
    if fold(column) == "labels":
        raise LithierError(f"{problem} Make the changes there.")
    if not is_named:
        raise LithierError(f"{problem} Choose one with --label.")
    warn(f"{problem} To read the changes, give --label label.")


def _without_ancestors(rows: Sequence[int], is_ancestor: Sequence[bool], source: str) -> list[int]:
    kept = [row for row in rows if not is_ancestor[row]]
    if not kept:
        raise LithierError(
            f"{source} has no rows with a label, except for ancestors that the model assigned."
        )
    if len(kept) < len(rows):
        warn(f"{source}: {len(rows) - len(kept):,} row(s) still have the model's ancestor, and are left out.")
    return kept


def _as_before_predicting(layout: Layout) -> Layout:
    return layout._replace(
        text=tuple(map(original_name, layout.text)), category=tuple(map(original_name, layout.category))
    )


def join_corpora(parts: Sequence[LabelledTexts]) -> LabelledTexts:
    """Concatenate the parts' rows. If a text of any part has several labels, all get label sets."""
    if len(parts) == 1:
        return parts[0]
    label_sets = None
    if any(part.label_sets for part in parts):
        label_sets = [labels for part in parts for labels in part.as_sets]
    return LabelledTexts(
        [list(chain(*columns)) for columns in zip(*(part.columns for part in parts), strict=True)],
        [label for part in parts for label in part.labels],
        parts[0].layout,
        label_sets,
        [row for part in parts for row in part.rows],
        groups=[cell for part in parts for cell in part.groups],
        is_assigned=[flag for part in parts for flag in part.is_assigned or [False] * len(part.rows)],
    )


def check_training_texts(data: LabelledTexts, source: str, has_book: bool = False) -> None:
    """Warn of empty texts. Unless a book adds examples, refuse one class, and warn of classes of one text."""
    sizes = {} if has_book else count_classes(data.all_labels, source, str(data.layout.label))
    if single := [name for name, size in sizes.items() if size == 1]:
        warn(f"{len(single):,} class(es) have one example, which is kept: {quoted_list(single, most=5)}.")
    texts = zip(*data.columns[: len(data.layout.text)], strict=True)
    if n_empty := sum(not "".join(row).strip() for row in texts):
        warn(f"{n_empty:,} text(s) are empty.")


def _with_zeros_restored(parts: Sequence[LabelledTexts], sources: Sequence[Source]) -> list[LabelledTexts]:
    """Give back the zeros that a spreadsheet took from a reviewed file's codes, if other files have them."""
    labels = [set(part.all_labels) for part in parts]
    have_zeros = [any(map(has_outer_zeros, distinct)) for distinct in labels]
    codes = {label for distinct in compress(labels, have_zeros) for label in distinct}
    return [
        part.spelled_like(codes, source.name) if codes and part.is_assigned and not has_zeros else part
        for part, source, has_zeros in zip(parts, sources, have_zeros, strict=True)
    ]


def _common_spellings(columns: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """Return the `spelling_changes` of each file's column. 4.0 becomes 4, whichever file comes first."""
    distinct = list(map(set, columns))
    return [
        {
            old: new
            for other in distinct
            for old, new in spelling_changes(cells, other).items()
            if len(new) < len(old)
        }
        for cells in distinct
    ]


def _check_same_columns(parts: Sequence[LabelledTexts], sources: Sequence[Source], named: Layout) -> None:
    label_columns = {fold(name) for part in parts for name in part.layout.label_columns}
    if isinstance(named.label, str) and fold(named.label) not in label_columns:
        raise LithierError(
            f"No file has the column {named.label!r}. The first has {quoted_list(parts[0].header)}."
        )
    with_names = [(part, source.name) for part, source in zip(parts, sources, strict=True) if part.header]
    for (first, first_file), (later, later_file) in combinations(with_names, 2):
        compared = [("texts", "--text", first.layout.text, later.layout.text)]
        if not _is_filled_in_for(first, later) and not _is_filled_in_for(later, first):
            compared.append(("labels", "--label", first.layout.label_columns, later.layout.label_columns))
        for what, flag, first_names, later_names in compared:
            if list(map(fold, first_names)) != list(map(fold, later_names)):
                raise LithierError(
                    f"The {what} would come from {quoted_list(first_names)} in {first_file}, and from "
                    f"{quoted_list(later_names)} in {later_file}. "
                    f"Name a column that both have with {flag}, or give the two one name."
                )


def _is_filled_in_for(part: LabelledTexts, other: LabelledTexts) -> bool:
    """Return whether a part's `label` stands for the other's column, as in a sample or a review."""
    names = set(map(fold, other.layout.label_columns))
    if part.is_assigned:
        return True
    may_be_sample = fold(part.header[-1]) == "label" or names.isdisjoint(map(fold, part.header))
    is_label = fold(str(part.layout.label)) == "label"
    return is_label and may_be_sample and not set(part.all_labels).isdisjoint(other.all_labels)
