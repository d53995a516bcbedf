"""Read the labelled texts of one file, or of several that are used together."""

from collections.abc import Collection, Sequence
from itertools import chain, combinations, compress
from typing import Any, NamedTuple

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.answers import answer_positions, find_marks
from lithier.formats.labels import (
    LabelSet,
    check_shared_labels,
    count_classes,
    has_outer_zeros,
    indicated_labels,
    labelled_cells,
    labelled_rows,
    refuse_lists,
    respell,
    spelling_changes,
    split_known,
)
from lithier.formats.layout import resolve_layout
from lithier.formats.mark import ANY_COLUMN, coded_column, original_name
from lithier.formats.reader import open_table
from lithier.formats.reviewed import Review, refuse_slips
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
    lines: Sequence[int] = ()  # of each row, in the output of `predict`
    model_labels: frozenset[str] = frozenset()  # those that its model is seen to have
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
        return list(chain(*self.label_sets)) if self.label_sets else self.labels

    @property
    def as_sets(self) -> list[tuple[str, ...]]:
        """Each text's labels, even where each has just one."""
        return self.label_sets or list(zip(self.labels))

    def take(self, positions: Sequence[int]) -> "LabelledTexts":
        """Return a copy with only these rows."""

        def taken(cells: Any) -> Any:
            return cells and [cells[position] for position in positions]

        by_row = ("labels", "label_sets", "rows", "groups", "is_assigned", "lines")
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

    def with_lists_split(self, classes: Collection[str]) -> "LabelledTexts":
        """Return a copy in which known labels are several, whatever sign a person has joined them by."""
        if not self.label_sets:
            return self
        labels = set(self.all_labels)
        known = labels.union(classes)
        parts = {label: (label,) if label in classes else split_known(label, known) for label in labels}
        sets = [
            tuple(dict.fromkeys(part for label in row for part in parts[label])) for row in self.label_sets
        ]
        return self._replace(labels=[row[0] if row else "" for row in sets], label_sets=sets)


def read_corpora(
    sources: Sequence[Source], named: Layout, group: str | None = None, codes: Collection[str] = ()
) -> list[LabelledTexts]:
    """Read each file's texts from the same columns, and spell their labels alike, and as a book's `codes`."""
    parts: list[LabelledTexts] = []
    for source in sources:
        # The columns are those of the first file that names any.
        like = next((part for part in parts if part.header), parts[0]).model_layout if parts else UNNAMED
        part = _read_file(source, named, like, group=group, is_one_of_several=len(sources) > 1)
        parts.append(part.spelled_like(codes, source.name) if codes else part)
    if len(parts) > 1:
        parts = _spelled_alike(parts)
        parts = parts if codes else _with_zeros_restored(parts, sources)
        _check_same_columns(parts, sources, named)
    if sources[0].predicted and not any(part.is_assigned for part in parts):
        raise LithierError(
            "No file's labels are beside a `flag` or a mark, by which a model's own would be known. "
            "Leave out --predicted."
        )
    return _checked_labels(parts, sources, named, codes)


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
    data = _read_file(source, named, trained_on, classes, is_sample=is_sample)
    if classes or data.is_assigned:
        data = data.with_lists_split(data.model_labels.union(classes))
    if classes:
        data = data.spelled_like(classes, source.name)
    if data.layout.label_separator is None and not data.label_sets:
        refuse_lists(data.labels, source.name, data.model_labels.union(classes))
    if classes:
        check_shared_labels(data.all_labels, sorted(classes), source.name)
    return data


def _read_file(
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
    with open_table(source._replace(whole=True)) as table:
        aside = [table.find(group)] if group else []
        if is_one_of_several and _may_stand_in(table, named.label):
            named = named._replace(label=None)
            trained_on = trained_on._replace(label="label")
        layout, mark, coded = resolve_layout(
            table, named, trained_on, source.part == "test", aside, is_sample
        )
        positions = [*aside, *map(table.columns.index, (*layout.inputs, *layout.label_columns))]
        positions += mark.positions if mark else []
        block = table.read(positions)
    cells_of = {
        table.columns[position]: cells for position, cells in zip(positions, block.columns, strict=True)
    }
    cells, sets = _read_labels(cells_of, block.lines, layout, classes, table.source)
    if is_sample:
        _check_all_labelled(cells, sets, block.lines, table.source)
    kept = labelled_rows(cells, sets, block.lines, table.source)
    firsts = {cell: labels[0] if labels else "" for cell, labels in sets.items()}
    has_several = layout.label_separator or any(len(labels) != 1 for labels in sets.values())
    are_clean = all(type(cell) is str and cell == label for cell, label in firsts.items())
    data = LabelledTexts(
        [cells_of[name] for name in layout.inputs],
        cells if are_clean else [firsts.get(cell, "") for cell in cells],
        _as_before_predicting(table, layout) if answer_positions(table) else layout,
        [sets.get(cell, ()) for cell in cells] if has_several else None,
        list(range(1, len(cells) + 1)),
        table.columns if table.has_names else (),
        block.columns[0] if aside else (),
        coded=coded,
    )
    if mark:
        by_position = dict(zip(positions, block.columns, strict=True))
        review = Review(table, mark, table.find(str(layout.label)), by_position, layout.label_separator)
        is_assigned = review.assigned_rows()
        data = data._replace(is_assigned=is_assigned, lines=block.lines, model_labels=review.model_labels())
        if source.part == "train":
            review.check_changes_are_read(is_named=bool(named.label))
        if source.part == "train" and is_assigned:
            kept = _without_ancestors(kept, review.ancestor_rows(is_assigned), table.source)
    return data.take(kept) if len(kept) < len(cells) else data


def _may_stand_in(table: Table, named: str | tuple[str, ...] | None) -> bool:
    """Return whether a file lacks the named column of labels, but it or the file's own is a `label`."""
    if not isinstance(named, str) or table.first_of([named]) is not None:
        return False
    if find_marks(table):  # which say for themselves what they stand for
        return False
    return fold(named).endswith("label") or table.first_of(["label"]) is not None


def _spelled_alike(parts: Sequence[LabelledTexts]) -> list[LabelledTexts]:
    """Write the whole numbers among the files' categories, groups and labels in one way."""
    for column in range(len(parts[0].layout.text), len(parts[0].columns)):
        for part, new in zip(parts, _common_spellings([part.columns[column] for part in parts]), strict=True):
            part.columns[column] = list(map(new.get, part.columns[column], part.columns[column]))
    parts = [
        part._replace(groups=list(map(new.get, part.groups, part.groups)))
        for part, new in zip(parts, _common_spellings([part.groups for part in parts]), strict=True)
    ]
    spellings = _common_spellings([part.all_labels for part in parts])
    return list(map(LabelledTexts.with_spellings, parts, spellings))


def _checked_labels(
    parts: Sequence[LabelledTexts], sources: Sequence[Source], named: Layout, codes: Collection[str]
) -> list[LabelledTexts]:
    """Split what reviewers joined, and refuse the lists and the slips that would become classes."""
    classes = set(codes).union(*(part.model_labels for part in parts))
    coded = {label for part in parts if not part.is_assigned for label in set(part.all_labels)}
    checked = []
    for part, source in zip(parts, sources, strict=True):
        if part.is_assigned:
            part = part.with_lists_split(classes | coded)
        if named.label_separator is None and (part.is_assigned or not part.label_sets):
            others = {label for other in checked for label in set(other.all_labels)}
            refuse_lists(part.all_labels, source.name, classes | others)
        if codes and part.is_assigned:
            rows = zip(part.lines, part.labels, part.is_assigned, strict=True)
            typed = {f"line {line}": label for line, label, is_assigned in rows if not is_assigned}
            refuse_slips(typed, classes | coded, source.name)
        checked.append(part)
    return checked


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


def _without_ancestors(rows: Sequence[int], is_ancestor: Sequence[bool], source: str) -> list[int]:
    kept = [row for row in rows if not is_ancestor[row]]
    if not kept:
        raise LithierError(
            f"{source} has no rows with a label, except for ancestors that the model assigned."
        )
    if len(kept) < len(rows):
        warn(f"{source}: {len(rows) - len(kept):,} row(s) still have the model's ancestor, and are left out.")
    return kept


def _as_before_predicting(table: Table, layout: Layout) -> Layout:
    text = tuple(original_name(table, name) for name in layout.text)
    category = tuple(original_name(table, name) for name in layout.category)
    return layout._replace(text=text, category=category)


def join_corpora(parts: Sequence[LabelledTexts]) -> LabelledTexts:
    """Concatenate the parts' rows. If a text of any part has several labels, all get label sets."""
    if len(parts) == 1:
        return parts[0]
    label_sets = None
    if any(part.label_sets for part in parts):
        label_sets = [labels for part in parts for labels in part.as_sets]
    named = [part for part in parts if fold(coded_column(part.model_layout)) != ANY_COLUMN]
    return LabelledTexts(
        [list(chain(*columns)) for columns in zip(*(part.columns for part in parts), strict=True)],
        [label for part in parts for label in part.labels],
        parts[0].layout,
        label_sets,
        [row for part in parts for row in part.rows],
        groups=[cell for part in parts for cell in part.groups],
        is_assigned=[flag for part in parts for flag in part.is_assigned or [False] * len(part.rows)],
        coded=coded_column(named[0].model_layout) if named else parts[0].coded,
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
    label_columns = {fold(name) for part in parts for name in (*part.layout.label_columns, part.coded or "")}
    if isinstance(named.label, str) and fold(named.label) not in label_columns:
        raise LithierError(
            f"No file has the column {named.label!r}. The first has {quoted_list(parts[0].header)}."
        )
    with_names = [(part, source.name) for part, source in zip(parts, sources, strict=True) if part.header]
    for (first, first_file), (later, later_file) in combinations(with_names, 2):
        compared = [("texts", "--text", first.layout.text, later.layout.text)]
        if not _is_filled_in_for(first, later) and not _is_filled_in_for(later, first):
            compared.append(
                ("labels", "--label", first.model_layout.label_columns, later.model_layout.label_columns)
            )
        for what, flag, first_names, later_names in compared:
            if list(map(fold, first_names)) != list(map(fold, later_names)):
                raise LithierError(
                    f"The {what} would come from {quoted_list(first_names)} in {first_file}, and from "
                    f"{quoted_list(later_names)} in {later_file}. "
                    f"Name a column that both have with {flag}, or give the two one name."
                )


def _is_filled_in_for(part: LabelledTexts, other: LabelledTexts) -> bool:
    """Return whether a part's `label` stands for the other's column, as in a sample or a review."""
    names = set(map(fold, other.model_layout.label_columns))
    if part.coded:
        return fold(part.coded) == ANY_COLUMN
    may_be_sample = fold(part.header[-1]) == "label" or names.isdisjoint(map(fold, part.header))
    is_label = fold(str(part.layout.label)) == "label"
    return is_label and may_be_sample and not set(part.all_labels).isdisjoint(other.all_labels)
