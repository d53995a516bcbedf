"""Recognise the output of `predict` when it comes back, and tell people's labels from the model's own."""

import re
from collections.abc import Iterable, Mapping, Sequence

from lithier.escape import PLAIN_NUMBER
from lithier.formats.labels import label_sets
from lithier.formats.table import Table, clean, fold

KEPT_PREFIX = "input_"  # before the name of a copied column, where `predict` writes one of that name
LABEL_SEPARATOR = ";"  # between several labels, unless the model has its own
REVIEW_COLUMNS = ("assigned", "flag", "guess")
_ANSWER_NAME = re.compile(
    r"(label|title|score|probability)(_[0-9]+)?|labels|titles|flag|top|terms|guess|guess_title|assigned"
)
_FLAGS_WITHOUT_LABEL = ("review", "abstained")


def answer_columns(table: Table) -> list[int]:
    """Return the positions of the columns that `predict` wrote. Any other table has none."""
    names = table.columns
    if not {"label", "score", "flag"} <= set(names) and not _repeats_labels(table):
        return []
    # Copied columns stand before the answers, and one of them may be a job's `title`.
    is_certain = {"label", "score", *REVIEW_COLUMNS, *(["title"] if "guess_title" in names else [])}
    return [
        position
        for position, name in enumerate(names)
        if _ANSWER_NAME.fullmatch(name)
        and (position > names.index("label") or name in is_certain or KEPT_PREFIX + name in names)
    ]


def _repeats_labels(table: Table) -> bool:
    """Return whether `assigned` is a model's answer, in a file from which a reviewer has deleted columns."""
    if not {"label", "assigned"} <= set(table.columns):
        return False
    labels, assigned = (table.peek()[table.columns.index(name)] for name in ("label", "assigned"))
    return any(clean(label) and label == answer for label, answer in zip(labels, assigned, strict=True))


def kept_name(table: Table, name: str) -> str:
    """Return the name under which `predict` has copied this column of its input."""
    position = table.first_of([KEPT_PREFIX + name])
    return name if position is None or not _ANSWER_NAME.fullmatch(name) else table.columns[position]


def original_name(name: str) -> str:
    """Undo `kept_name`."""
    original = name.removeprefix(KEPT_PREFIX)
    return original if _ANSWER_NAME.fullmatch(original) else name


def find_assigned(
    labels: Sequence[str], review: Mapping[str, Sequence[str]], separator: str | None
) -> tuple[list[bool], list[bool]]:
    """Mark the labels that the model assigned and nobody changed, and those of them that are ancestors.

    `review` has the cells of the `REVIEW_COLUMNS` that the file still has.
    """
    flags, guesses = ([*map(clean, review.get(name, [""] * len(labels)))] for name in ("flag", "guess"))
    gave_ancestor = [flag == "ancestor" or bool(guess) for flag, guess in zip(flags, guesses, strict=True)]
    if "assigned" in review:
        sets = label_sets([*labels, *review["assigned"]], separator)
        forms = {cell: comparable(names) for cell, names in sets.items()}
        pairs = zip(labels, review["assigned"], strict=True)
        is_assigned = [forms[label] == forms[answer] for label, answer in pairs]
    else:  # only a label that the model cannot have given is known to be a person's
        classes = {label for label, flag in zip(labels, flags, strict=True) if not flag}.union(guesses)
        is_assigned = [
            label not in classes if flag == "ancestor" else flag not in _FLAGS_WITHOUT_LABEL
            for label, flag in zip(labels, flags, strict=True)
        ]
    return is_assigned, list(map(bool.__and__, is_assigned, gave_ancestor))


def comparable(labels: Iterable[str]) -> set[str | float]:
    """Return a row's labels in a form that saving cannot change, as it may turn 07 into 7 or 7.0."""

    def form(label: str) -> str | float:
        number = label.replace(",", ".")
        return float(number) if PLAIN_NUMBER.fullmatch(number) else fold(label)

    return set(map(form, labels))
