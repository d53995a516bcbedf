"""Read several files of labelled texts that are used together, so that their columns and labels agree."""

from collections.abc import Collection, Sequence
from itertools import chain, combinations, compress

from lithier.errors import LithierError, quoted_list
from lithier.formats.corpus import LabelledTexts, read_file
from lithier.formats.labels import refuse_lists
from lithier.formats.mark import ANY_COLUMN, coded_column
from lithier.formats.reviewed import NO_CODE, refuse_slips
from lithier.formats.source import Source
from lithier.formats.spelling import apply_changes, has_outer_zeros, spelling_changes
from lithier.formats.table import UNNAMED, Layout, fold


def read_corpora(
    sources: Sequence[Source], named: Layout, group: str | None = None, codes: Collection[str] = ()
) -> list[LabelledTexts]:
    """Read each file's texts from the same columns, and spell their labels alike, and as a book's `codes`."""
    parts: list[LabelledTexts] = []
    for source in sources:
        like = _first_named_layout(parts)
        part = read_file(source, named, like, group=group, is_one_of_several=len(sources) > 1)
        if codes:
            part = part.spelled_like(codes, source.name)
        parts.append(part)
    if len(parts) > 1:
        parts = _spelled_alike(parts)
        if not codes:
            parts = _with_zeros_restored(parts, sources)
        _check_same_columns(parts, sources, named)
    if sources[0].predicted and not any(part.is_assigned for part in parts):
        raise LithierError(
            "No file's labels are beside a `flag` or a mark, by which a model's own would be known. "
            "Leave out --predicted."
        )
    return _checked_labels(parts, sources, named, codes)


def join_corpora(parts: Sequence[LabelledTexts]) -> LabelledTexts:
    """Concatenate the parts' rows. If a text of any part has several labels, all get label sets."""
    if len(parts) == 1:
        return parts[0]
    label_sets = None
    if any(part.label_sets for part in parts):
        label_sets = [labels for part in parts for labels in part.as_sets]
    by_column = zip(*(part.columns for part in parts), strict=True)
    is_assigned: list[bool] = []
    for part in parts:
        is_assigned += part.is_assigned or [False] * len(part.rows)
    return LabelledTexts(
        columns=[list(chain(*pieces)) for pieces in by_column],
        labels=[label for part in parts for label in part.labels],
        layout=parts[0].layout,
        label_sets=label_sets,
        rows=[row for part in parts for row in part.rows],
        groups=[cell for part in parts for cell in part.groups],
        is_assigned=is_assigned,
        coded=_first_coded_column(parts),
    )


def _first_named_layout(parts: Sequence[LabelledTexts]) -> Layout:
    """Return the columns of the first file that names any, or else of the first file."""
    if not parts:
        return UNNAMED
    for part in parts:
        if part.header:
            return part.model_layout
    return parts[0].model_layout


def _first_coded_column(parts: Sequence[LabelledTexts]) -> str | None:
    """Return the first column of labels that has a name of its own, and not just `label`."""
    for part in parts:
        column = coded_column(part.model_layout)
        if fold(column) != ANY_COLUMN:
            return column
    return parts[0].coded


def _spelled_alike(parts: Sequence[LabelledTexts]) -> list[LabelledTexts]:
    """Write the whole numbers among the files' categories, groups and labels in one way."""
    category_columns = range(len(parts[0].layout.text), len(parts[0].columns))
    for column in category_columns:
        spellings = _common_spellings([part.columns[column] for part in parts])
        for part, changes in zip(parts, spellings, strict=True):
            part.columns[column] = apply_changes(part.columns[column], changes)

    group_spellings = _common_spellings([part.groups for part in parts])
    label_spellings = _common_spellings([part.all_labels for part in parts])
    respelled = []
    for part, group_changes, label_changes in zip(parts, group_spellings, label_spellings, strict=True):
        part = part._replace(groups=apply_changes(part.groups, group_changes))
        respelled.append(part.with_spellings(label_changes))
    return respelled


def _common_spellings(columns: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """Return the `spelling_changes` of each file's column. 4.0 becomes 4, whichever file comes first."""
    distinct = [set(cells) for cells in columns]
    spellings = []
    for cells in distinct:
        shorter: dict[str, str] = {}
        for other in distinct:
            changes = spelling_changes(cells, other)
            shorter |= {old: new for old, new in changes.items() if len(new) < len(old)}
        spellings.append(shorter)
    return spellings


def _with_zeros_restored(parts: Sequence[LabelledTexts], sources: Sequence[Source]) -> list[LabelledTexts]:
    """Give back the zeros that a spreadsheet took from a reviewed file's codes, if other files have them."""
    labels = [set(part.all_labels) for part in parts]
    have_zeros = [any(has_outer_zeros(label) for label in distinct) for distinct in labels]
    codes = {label for distinct in compress(labels, have_zeros) for label in distinct}
    restored = []
    for part, source, has_zeros in zip(parts, sources, have_zeros, strict=True):
        if codes and part.is_assigned and not has_zeros:
            part = part.spelled_like(codes, source.name)
        restored.append(part)
    return restored


def _checked_labels(
    parts: Sequence[LabelledTexts], sources: Sequence[Source], named: Layout, codes: Collection[str]
) -> list[LabelledTexts]:
    """Split what reviewers joined, and refuse the lists and the slips that would become classes."""
    classes = set(codes).union(*(part.known_labels for part in parts))
    coded = {label for part in parts if not part.is_assigned for label in set(part.all_labels)}
    checked: list[LabelledTexts] = []
    earlier_labels: set[str] = set()
    for part, source in zip(parts, sources, strict=True):
        if part.is_assigned:
            part = part.with_lists_split(classes | coded)
            no_codes = {label for label in set(part.all_labels) - classes - coded if fold(label) == NO_CODE}
            part = part.with_spellings(dict.fromkeys(no_codes, NO_CODE))
        if named.label_separator is None and (part.is_assigned or not part.label_sets):
            refuse_lists(part.all_labels, source.name, classes | earlier_labels)
        if codes and part.is_assigned:
            rows = zip(part.lines, part.labels, part.is_assigned, strict=True)
            typed = {f"line {line}": label for line, label, is_assigned in rows if not is_assigned}
            refuse_slips(typed, classes | coded, source.name)
        checked.append(part)
        earlier_labels.update(part.all_labels)
    return checked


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
            if [fold(name) for name in first_names] != [fold(name) for name in later_names]:
                raise LithierError(
                    f"The {what} would come from {quoted_list(first_names)} in {first_file}, and from "
                    f"{quoted_list(later_names)} in {later_file}. "
                    f"Name a column that both have with {flag}, or give the two one name."
                )


def _is_filled_in_for(part: LabelledTexts, other: LabelledTexts) -> bool:
    """Return whether a part's `label` stands for the other's column, as in a sample or a review."""
    shares_labels = not set(part.all_labels).isdisjoint(other.all_labels)
    if part.is_assigned and part.coded:
        return fold(part.coded) == ANY_COLUMN
    if part.is_assigned:
        return shares_labels
    header = [fold(name) for name in part.header]
    has_other_column = any(fold(name) in header for name in other.model_layout.label_columns)
    may_be_sample = header[-1] == "label" or not has_other_column
    is_label = fold(str(part.layout.label)) == "label"
    return is_label and may_be_sample and shares_labels
