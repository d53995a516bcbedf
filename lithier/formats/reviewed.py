"""Recognise the output of `predict` when it comes back, and tell people's labels from the model's own."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import compress

from lithier.errors import LithierError
from lithier.escape import PLAIN_NUMBER
from lithier.formats.labels import label_sets
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import Table, fold
from lithier.formats.values import parse_number

KEPT_PREFIX = "input_"  # before the name of a copied column, where `predict` writes one of that name
LABEL_SEPARATOR = ";"  # between several labels, unless the model has its own
_ANSWER_NAME = re.compile(
    r"(label|title|score|probability)(_[0-9]+)?|labels|flag|top|terms|guess|guess_title|assigned"
)
_UNMISTAKABLE_FLAGS = {"ancestor", "no_known_word", "abstained"}
_FLAGS_OF_REJECTED = {"review", "abstained", "no_known_word", "empty"}  # beside a guess, there was no label
_FLAGS = {"error", *_UNMISTAKABLE_FLAGS, *_FLAGS_OF_REJECTED}
_ROWS_OF_A_COPY = 100  # a column of true labels differs from so many answers somewhere


def answer_columns(table: Table) -> dict[str, int]:
    """Return the position of each column that `predict` wrote, by the name that it gave. Others have none.

    A reviewer may have moved, deleted or renamed columns, so the cells count as well as the names.
    """
    found = {fold(name): i for i, name in enumerate(table.columns) if _ANSWER_NAME.fullmatch(fold(name))}
    if not found.keys() & {"flag", "assigned"}:
        return {}
    sample = table.peek()
    is_output = _has_scores_or_flags({name: sample[position] for name, position in found.items()})
    if "assigned" in found:
        shares = _shares_of_assigned(sample, found["assigned"])
        if is_output and "label" not in found:  # it has been renamed
            others = {i: share for i, share in enumerate(shares) if share and i not in found.values()}
            found |= {"label": max(reversed(others), key=others.__getitem__)} if others else {}
        is_output = is_output or any(shares[found[name]] > 0.1 for name in {"label", "labels"} & found.keys())
    if not is_output or "label" not in found:
        return {}

    def is_copied(name: str) -> bool:
        """Copied columns stand before the answers, and one of them may be a job's `title`."""
        if name in ("label", "score", "flag", "guess", "assigned") or kept_name(table, name) != name:
            return False
        if name == "title" and "guess_title" in found:
            return False
        if name == "title" and "assigned" in found:  # a code has one title
            pairs = set(zip(sample[found["assigned"]], sample[found[name]], strict=True))
            return len(pairs) > len(dict(pairs)) or found[name] < found["label"]
        return found[name] < found["label"]

    return {name: position for name, position in found.items() if not is_copied(name)}


def _has_scores_or_flags(columns: Mapping[str, Sequence[str]]) -> bool:
    """Return whether the columns of these names hold what `predict` writes, and not a user's own values."""
    flags = [fold(cell) for cell in columns.get("flag", ()) if cell.strip()]
    scores = (parse_number(cell) for cell in set(columns.get("score", ())) if cell.strip())
    has_scores = "score" in columns and all(
        any(n is not None and 0 <= n <= 1 for n in score) for score in scores
    )
    has_flags = "flag" in columns and 2 * sum(flag in _FLAGS for flag in flags) >= len(flags)
    n_signs = has_scores + has_flags + ("assigned" in columns) + ("guess" in columns)
    return (n_signs > 1 and (has_scores or "guess" in columns)) or not _UNMISTAKABLE_FLAGS.isdisjoint(flags)


def _shares_of_assigned(sample: Sequence[Sequence[str]], position: int) -> list[float]:
    """Return, for each column, the share of the filled cells of `assigned` that it repeats."""
    assigned = [(row, comparable([cell])) for row, cell in enumerate(sample[position]) if cell.strip()][:1000]
    return [
        sum(comparable([cells[row]]) == answer for row, answer in assigned) / max(len(assigned), 1)
        for cells in sample
    ]


def kept_name(table: Table, name: str) -> str:
    """Return the name under which `predict` has copied this column of its input."""
    position = table.first_of([KEPT_PREFIX + name])
    return name if position is None or not _ANSWER_NAME.fullmatch(name) else table.columns[position]


def original_name(name: str) -> str:
    """Undo `kept_name`."""
    original = name.removeprefix(KEPT_PREFIX)
    return original if _ANSWER_NAME.fullmatch(original) else name


def find_assigned(
    labels: Sequence[str], answers: Mapping[str, Sequence[str]], separator: str | None, is_kept: bool = False
) -> tuple[list[bool], list[bool]]:
    """Mark the labels that the model assigned and nobody changed, and those of them that are ancestors.

    `answers` has the cells of the `answer_columns`. Where the labels are a column that `is_kept` from the
    input, both lists are empty, unless it only copies the answers.
    """
    blank = [""] * len(labels)
    flags, guesses = (list(map(fold, answers.get(key, blank))) for key in ("flag", "guess"))
    if "assigned" in answers:
        is_assigned = _are_unchanged(labels, answers["assigned"], separator)
        given = list(compress(is_assigned, map(str.strip, answers["assigned"])))
        is_kept = is_kept and not (len(given) >= _ROWS_OF_A_COPY and all(given))
    else:  # only a label that the model cannot have given is known to be a person's
        classes = {fold(label) for label, guess in zip(labels, guesses, strict=True) if not guess}.union(
            guesses
        )
        is_assigned = [
            (flag not in _FLAGS_OF_REJECTED and fold(label) not in classes) if guess else flag != "review"
            for label, flag, guess in zip(labels, flags, guesses, strict=True)
        ]
    if is_kept:
        return [], []
    rows = zip(is_assigned, flags, guesses, strict=True)
    return is_assigned, [same and (flag == "ancestor" or bool(guess)) for same, flag, guess in rows]


def _are_unchanged(labels: Sequence[str], assigned: Sequence[str], separator: str | None) -> list[bool]:
    forms = {cell: comparable(names) for cell, names in label_sets([*labels, *assigned], separator).items()}
    codes = set(assigned)  # 2.1 and 2.10 are two codes, if the model gives both
    return [
        label == answer or (forms[label] == forms[answer] and label not in codes)
        for label, answer in zip(labels, assigned, strict=True)
    ]


def count_unread_changes(labels: Sequence[str], answers: Mapping[str, Sequence[str]]) -> int:
    """Count the rows in which a person wrote a `label` that the column which is read does not have."""

    def has(cell: str, label: str) -> bool:
        is_in_set = "labels" in answers and label.strip() in cell  # whatever separates a set's labels
        return label == cell or is_in_set or comparable([label]) == comparable([cell])

    rows = zip(answers["label"], answers.get("assigned", answers["label"]), labels, strict=True)
    return sum(
        bool(label.strip()) and not has(answer, label) and not has(read, label)
        for label, answer, read in rows
    )


def holds_peoples_labels(source: Source) -> bool:
    """Return whether a file is a table in whose `label` someone has written."""
    with suppress(LithierError), warnings.catch_warnings(action="ignore"), open_table(source) as table:
        positions = answer_columns(table)
        if not positions:
            blocks = filter(None, table.blocks) if "label" in table.columns else ()
            return any(any(map(str.strip, block.columns[table.find("label")])) for block in blocks)
        names = list(positions.keys() & {"label", "labels", "assigned", "flag", "guess"})
        distinct: set[tuple[str, ...]] = set()  # few, however many rows the file has
        for block in filter(None, table.blocks):
            distinct.update(zip(*(block.columns[positions[name]] for name in names), strict=True))
        answers = {name: [row[i] for row in distinct] for i, name in enumerate(names)}
        labels = answers.get("labels", answers["label"])
        is_assigned, _ = find_assigned(labels, answers, LABEL_SEPARATOR)
        is_changed = (label.strip() and not same for label, same in zip(labels, is_assigned, strict=True))
        return any(is_changed) or count_unread_changes(labels, answers) > 0
    return False


def comparable(labels: Iterable[str]) -> set[str | float]:
    """Return a row's labels in a form that saving cannot change, as it may turn 07 into 7 or 7.0."""

    def form(label: str) -> str | float:
        number = label.strip().replace(",", ".")
        return float(number) if PLAIN_NUMBER.fullmatch(number) else fold(label)

    return set(map(form, labels))
