"""Recognise the output of `predict` when it comes back, and tell people's labels from the model's own."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat

from lithier.errors import LithierError, warn
from lithier.escape import PLAIN_NUMBER
from lithier.formats.labels import label_sets
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import Table, fold

KEPT_PREFIX = "input_"  # before the name of a copied column, where `predict` writes one of that name
LABEL_SEPARATOR = ";"  # between several labels, unless the model has its own
_ANSWER_NAME = re.compile(
    r"(label|title|score|probability)(_[0-9]+)?|labels|flag|top|terms|guess|guess_title|assigned"
)
_UNMISTAKABLE_FLAGS = {"ancestor", "no_known_word", "abstained"}
_FLAGS_OF_REJECTED = {"review", "abstained", "no_known_word", "empty"}  # beside a guess, there was no label
_FLAGS = {"", "error", *_UNMISTAKABLE_FLAGS, *_FLAGS_OF_REJECTED}
_ROWS_OF_A_COPY = 100  # a column of true labels differs from so many answers somewhere


def answer_columns(table: Table) -> dict[str, int]:
    """Return the position of each column that `predict` wrote, by the name that it gave. Others have none.

    A reviewer may have moved, deleted or renamed columns, so the cells count as well as the names.
    """
    found = {fold(name): i for i, name in enumerate(table.columns) if _ANSWER_NAME.fullmatch(fold(name))}
    if not found.keys() & {"flag", "assigned"}:
        return {}
    sample = table.peek()
    mirror = _find_mirror(sample, found) if "assigned" in found else None
    if mirror is not None:
        found.setdefault("label", mirror)
    if "label" not in found or (mirror is None and not _has_flags(sample, found)):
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


def _find_mirror(sample: Sequence[Sequence[str]], found: Mapping[str, int]) -> int | None:
    """Return the column that mostly equals `assigned`: the model's labels, whatever their name is now."""
    assigned = sample[found["assigned"]]
    rows = [row for row, cell in enumerate(assigned) if cell.strip()][:1000]
    others = [i for i in range(len(sample)) if i not in found.values()]
    candidates = [found[name] for name in ("label", "labels") if name in found] or others[::-1]
    n_equal = {
        i: sum(comparable([sample[i][row]]) == comparable([assigned[row]]) for row in rows)
        for i in candidates
    }
    return next((i for i, n in n_equal.items() if n == max(n_equal.values()) > len(rows) / 2), None)


def _has_flags(sample: Sequence[Sequence[str]], found: Mapping[str, int]) -> bool:
    """Return whether the column `flag` has the words of `predict`, and is not the user's own."""
    if "flag" not in found:
        return False
    flags = list(map(fold, sample[found["flag"]]))
    has_score = "score" in found and 2 * sum(flag in _FLAGS for flag in flags) >= len(flags)
    return has_score or not _UNMISTAKABLE_FLAGS.isdisjoint(flags)


def kept_name(table: Table, name: str) -> str:
    """Return the name under which `predict` has copied this column of its input."""
    position = table.first_of([KEPT_PREFIX + name])
    return name if position is None or not _ANSWER_NAME.fullmatch(name) else table.columns[position]


def original_name(name: str) -> str:
    """Undo `kept_name`."""
    original = name.removeprefix(KEPT_PREFIX)
    return original if _ANSWER_NAME.fullmatch(original) else name


def find_assigned(
    name: str, labels: Sequence[str], answers: Mapping[str, Sequence[str]], separator: str | None, source: str
) -> tuple[list[bool], list[bool]]:
    """Mark the labels that the model assigned and nobody changed, and those of them that are ancestors.

    `labels` are the cells of the column `name`, and `answers` those of the `answer_columns`. If it is a kept
    column of true labels, both lists are empty.
    """
    blank = [""] * len(labels)
    flags, guesses = (list(map(fold, answers.get(key, blank))) for key in ("flag", "guess"))
    is_answer = labels is answers["label"] or labels is answers.get("labels")
    if "assigned" in answers:
        is_assigned = _are_unchanged(labels, answers["assigned"], separator)
        given = [
            same for same, answer in zip(is_assigned, answers["assigned"], strict=True) if answer.strip()
        ]
        is_answer = is_answer or (len(given) >= _ROWS_OF_A_COPY and all(given))
        if labels is not answers["label"]:
            _check_unread_changes(name, answers, is_assigned if is_answer else None, separator, source)
    else:  # only a label that the model cannot have given is known to be a person's
        classes = {fold(label) for label, guess in zip(labels, guesses, strict=True) if not guess}.union(
            guesses
        )
        is_assigned = [
            (flag not in _FLAGS_OF_REJECTED and fold(label) not in classes) if guess else flag != "review"
            for label, flag, guess in zip(labels, flags, guesses, strict=True)
        ]
    if not is_answer:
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


def _check_unread_changes(
    name: str,
    answers: Mapping[str, Sequence[str]],
    is_assigned: Sequence[bool] | None,
    separator: str | None,
    source: str,
) -> None:
    """Tell of changes to `label` where another column is read: an error unless that column is the truth."""
    sets = label_sets([*answers["label"], *answers["assigned"]], separator or LABEL_SEPARATOR)
    rows = zip(answers["label"], answers["assigned"], is_assigned or repeat(True), strict=False)
    if n_lost := sum(
        same and not comparable(sets[label]) <= comparable(sets[answer]) for label, answer, same in rows
    ):
        problem = (
            f"{source}: {n_lost:,} row(s) were changed in 'label', but the labels are read from {name!r}."
        )
        if is_assigned:
            raise LithierError(f"{problem} Make the changes there.")
        warn(f"{problem} To read the changes, give --label label.")


def holds_peoples_labels(source: Source) -> bool:
    """Return whether a file is a table in whose `label` someone has written."""
    with suppress(LithierError), warnings.catch_warnings(action="ignore"), open_table(source) as table:
        positions = answer_columns(table)
        if not positions:
            return "label" in table.columns and any(
                map(str.strip, table.read([table.find("label")]).columns[0])
            )
        answers = dict(zip(positions, table.read(list(positions.values())).columns, strict=True))
        labels = answers.get("labels", answers["label"])
        try:
            is_assigned, _ = find_assigned("labels", labels, answers, LABEL_SEPARATOR, source.name)
        except LithierError:  # `label` was changed, and not `labels`
            return True
        return any(label.strip() and not same for label, same in zip(labels, is_assigned, strict=True))
    return False


def comparable(labels: Iterable[str]) -> set[str | float]:
    """Return a row's labels in a form that saving cannot change, as it may turn 07 into 7 or 7.0."""

    def form(label: str) -> str | float:
        number = label.strip().replace(",", ".")
        return float(number) if PLAIN_NUMBER.fullmatch(number) else fold(label)

    return set(map(form, labels))
