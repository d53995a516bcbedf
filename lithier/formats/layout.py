"""Find the columns of a corpus: its texts, categories, labels and ids."""

import re
import warnings
from collections.abc import Iterable, Sequence

from lithier.errors import LithierError, quoted_list
from lithier.formats.answers import LabelColumn, answer_positions, choose_labels, find_marks, kept_name
from lithier.formats.labels import labelled_cells
from lithier.formats.mark import LABEL_SEPARATOR, MARK, written_marks
from lithier.formats.reader import format_of, open_table
from lithier.formats.source import Source
from lithier.formats.table import LABEL_NAMES, TEXT_NAMES, UNNAMED, Layout, Table, fold
from lithier.formats.values import is_id_name

_WORD = re.compile(r"[\u3040-\u9fff]|[\u0e00-\u0eff]{2,4}|[^\W\d_]{2,}")


def resolve_layout(
    table: Table,
    named: Layout,
    trained_on: Layout,
    is_test: bool,
    aside: Sequence[int],
    is_sample: bool = False,
) -> tuple[Layout, LabelColumn]:
    """Return the columns to read, as the table spells them, and what its marks say of the labels.

    Those `aside` are not among them.
    """
    stated = _stated_label_columns(table, named, trained_on, aside)
    marks = find_marks(table)
    if marks and len(stated) <= 1:
        marked = choose_labels(table, marks, next(iter(stated), None), trained_on, is_test)
        label_positions = [] if marked.position is None else [marked.position]
    else:
        marked = LabelColumn(position=None, mark=None)
        label_positions = [table.find(name) for name in stated]

    not_inputs = [*label_positions, *aside]
    if marked.earlier is not None:
        not_inputs.append(marked.earlier)
    text_positions, category_positions = input_columns(table, named, trained_on, taken=not_inputs)
    taken = [*text_positions, *category_positions, *aside]
    if not label_positions:
        unfit = [*taken, *answer_positions(table)]
        label_positions = [_find_label_column(table, trained_on.label_columns, unfit, is_sample)]
    _check_distinct(table, [*taken, *label_positions], n_groups=len(aside))

    separator = named.label_separator
    if separator is None:
        separator = trained_on.label_separator
    if marked.mark and label_positions == [marked.mark.answers.get("labels")]:
        separator = separator or LABEL_SEPARATOR
    labels = tuple(table.columns[i] for i in label_positions)
    label = labels if len(labels) > 1 else labels[0]
    layout = Layout(
        text=tuple(table.columns[i] for i in text_positions),
        category=tuple(table.columns[i] for i in category_positions),
        label=label,
        label_separator=separator,
    )
    return layout, marked


def _stated_label_columns(
    table: Table, named: Layout, trained_on: Layout, aside: Sequence[int]
) -> tuple[str, ...]:
    """Return the columns of labels that the user or the file names, or a model's columns of 0 and 1."""
    has_target = table.target and table.find(table.target) not in aside
    if named.label_columns:
        return named.label_columns
    if has_target:
        return (str(table.target),)
    trained = trained_on.label_columns
    if len(trained) > 1 and table.first_of(trained) is not None:
        return trained
    return ()


def _check_distinct(table: Table, positions: list[int], n_groups: int) -> None:
    if len(set(positions)) < len(positions):
        twice = table.columns[max(positions, key=positions.count)]
        roles = ", ".join(["text", "category"] + ["group"] * n_groups)
        raise LithierError(
            f"{table.source}: {twice!r} is given twice, where each {roles} "
            f"and label must be a column of its own. {table.found()}"
        )


def input_columns(
    table: Table, named: Layout, trained_on: Layout, taken: Sequence[int] = ()
) -> tuple[list[int], list[int]]:
    """Return the positions of the text columns, and those of the category columns."""
    answers = answer_positions(table)
    if answers:
        named = _as_kept(table, named)
        trained_on = _as_kept(table, trained_on)
    categories = [table.find(name) for name in named.category or trained_on.category]
    if answers and {*answers, *taken, *categories, id_column(table)} >= set(range(len(table.columns))):
        raise LithierError(
            f"{table.source} is the output of `predict`, without its texts. "
            "Predict with --keep and the column of texts, or write .xlsx, which has them."
        )
    if named.text or len(trained_on.text) > 1:
        texts = [table.find(name) for name in named.text or trained_on.text]
    else:
        texts = [_find_text_column(table, trained_on, [*taken, *categories, *answers])]
    mistaken = [table.columns[i] for i in texts if i in answers]
    if mistaken:
        raise LithierError(
            f"{table.source}: {mistaken[0]!r} is a column that `predict` wrote, and not a text."
        )
    return texts, categories


def _as_kept(table: Table, layout: Layout) -> Layout:
    text = tuple(kept_name(table, name) for name in layout.text)
    category = tuple(kept_name(table, name) for name in layout.category)
    return layout._replace(text=text, category=category)


def _find_text_column(table: Table, trained_on: Layout, taken: Sequence[int]) -> int:
    names = list(trained_on.text)
    was_unnamed = all(re.fullmatch(r"column\d+", name) for name in names)
    if was_unnamed:
        names += TEXT_NAMES
    position = table.first_of(names, taken)
    if position is not None:
        return position
    if trained_on.text and table.names_may_be_data:  # with a row lost, every answer would be one line off
        raise LithierError(
            f"{table.source}: the first row, {quoted_list(table.columns, most=4)}, may be names or data, "
            f"and lacks {trained_on.text[0]!r}. Give --header or --no-header."
        )
    label = table.first_of([*trained_on.label_columns, *LABEL_NAMES])
    excluded = {*taken, label, id_column(table)} if len(table.columns) > 1 else set()
    others = [i for i in range(len(table.columns)) if i not in excluded]
    if len(others) == 1:
        return others[0]
    sample = table.peek()
    if trained_on.text and table.has_names:
        possible = [i for i in others if _may_be_texts(table.columns[i], sample[i])]
        if len(possible) != 1:
            raise LithierError(
                f"{table.source} has no column {trained_on.text[0]!r}, which held the texts in training. "
                f"Name the column of texts with --text. {table.found()}"
            )
        return possible[0]
    return _column_of_most_letters(table, sample, others)


def _column_of_most_letters(table: Table, sample: Sequence[list[str]], candidates: Sequence[int]) -> int:
    """Return the candidate that has clearly the most letters, or raise an error if none has."""
    letters = {i: _count_letters(sample[i]) for i in candidates}
    if len(candidates) == 2 and max(letters.values()) <= 1.5 * min(letters.values()):  # the labels repeat
        letters = {i: _count_letters(set(sample[i])) for i in candidates}
    ranked = sorted(letters, key=letters.__getitem__, reverse=True)
    if not ranked or letters[ranked[0]] <= 1.5 * letters[ranked[1]]:
        raise LithierError(f"{table.source}: name the column of texts with --text. {table.found()}")
    return ranked[0]


def _count_letters(cells: Iterable[str]) -> int:
    return sum(map(str.isalpha, "".join(cells)))


def _may_be_texts(name: str, cells: Sequence[str]) -> bool:
    """Return whether a column may contain texts, and not only numbers or a few repeated single words."""
    distinct = set(cells)
    most_words = max((len(_WORD.findall(cell)) for cell in distinct), default=0)
    return fold(name) in TEXT_NAMES or most_words > 1 or (most_words == 1 and len(distinct) > len(cells) / 2)


def _find_label_column(table: Table, likely: Sequence[str], taken: Sequence[int], is_sample: bool) -> int:
    position = table.first_of([*likely, *LABEL_NAMES], taken)
    if position is not None:
        added = table.first_of(["label"], taken)
        if added is None or added == position:
            return position
        return _choose_earlier_or_added(table, position, added, is_sample)
    others = [i for i in range(len(table.columns)) if i not in taken]
    if len(others) > 1:
        sample = table.peek()
        others = [i for i in others if 1 < len(set(sample[i])) < len(sample[i])]
    if len(others) != 1:
        raise LithierError(f"{table.source}: name the column of labels with --label. {table.found()}")
    return others[0]


def _choose_earlier_or_added(table: Table, earlier: int, added: int, is_sample: bool) -> int:
    """Choose between a column of codes, which may be empty or outdated, and the `label` of `sample`."""
    sample = table.peek()
    old = [cell.strip() for cell in sample[earlier]]
    new = [cell.strip() for cell in sample[added]]
    if any(new) and (is_sample or not any(old)):
        return added
    shared = set(old).intersection(new) - {""}
    if added == len(table.columns) - 1 and old != new and shared:
        raise LithierError(
            f"{table.source}: both {table.columns[earlier]!r} and {table.columns[added]!r} hold labels, "
            "and they differ. Choose one with --label."
        )
    return earlier


def id_column(table: Table) -> int | None:
    """Return the position of the column named `id`, or else of the first with a name such as `ticket_id`."""
    exact = table.first_of(["id"])
    if exact is not None:
        return exact
    for position, name in enumerate(table.columns):
        if is_id_name(name) and MARK not in name:
            return position
    return None


def starts_with_label_sets(source: Source, named: Layout, group: str | None = None) -> bool:
    """Return whether one of the corpus's first rows has a list of other than one label."""
    with warnings.catch_warnings(action="ignore"), open_table(source) as table:
        aside = [table.find(group)] if group else []
        layout, _ = resolve_layout(table, named, UNNAMED, is_test=False, aside=aside)
        cells = table.peek()[table.columns.index(layout.label_columns[0])]
    return any(len(labels) != 1 for labels in labelled_cells(cells).values())


def is_corpus(source: Source, group: str | None = None) -> bool:
    """Return whether the file contains texts, rather than a table of features. `group` is neither."""
    with warnings.catch_warnings(action="ignore"):
        if format_of(source) == "svmlight":
            return False
        with open_table(source) as table:
            aside = [table.find(group)] if group else []
            sample = [column for i, column in enumerate(table.peek()) if i not in aside]
    if table.first_of(["text"], aside) is not None or written_marks(table):
        return True
    most_words = 0.0  # in the mean distinct cell of a column whose cells vary
    for column in sample:
        distinct = set(column)
        if len(distinct) > len(column) / 4:
            n_words = sum(len(_WORD.findall(cell)) for cell in distinct)
            most_words = max(most_words, n_words / len(distinct))
    is_named = table.first_of(TEXT_NAMES, aside) is not None
    return most_words >= 8 or (len(sample) <= 4 and (is_named or most_words >= 1.5))
