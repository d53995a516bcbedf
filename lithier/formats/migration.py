"""Know the outputs that `predict` wrote before it had a mark. No other code knows those forms.

The later form ends in `assigned`, a copy of the answer as the mark is. The earlier one has no such copy, and
its columns may as well be a user's own.
"""

from collections.abc import Sequence

from lithier.formats.mark import ANY_COLUMN, Mark
from lithier.formats.table import Table, fold

_FLAGS_OF_REJECTED = {"review", "abstained", "no_known_word", "empty"}  # beside a guess, there was no label


def earlier_mark(table: Table) -> Mark | None:
    """Return the columns of an output without a mark, which are known by their names alone."""
    names = {fold(column) for column in table.columns}
    is_declared = bool(table.predicted)
    if "assigned" in names and (names & {"score", "flag", "guess"} or is_declared):
        return Mark.of(table, "", ANY_COLUMN, table.find("assigned"), ["guess"])._replace(is_written=False)
    if names >= {"label", "flag"} and (names & {"score", "guess"} or is_declared):
        mark = Mark.of(table, "", ANY_COLUMN, None, ["guess"])
        return mark._replace(is_written=False, is_certain=is_declared)
    return None


def assigned_without_copy(labels: Sequence[str], flags: Sequence[str], guesses: Sequence[str]) -> list[bool]:
    """Mark the labels that may be the model's. Only one that it cannot have given is surely a person's."""
    classes = {fold(label) for label, guess in zip(labels, guesses, strict=True) if not guess}.union(guesses)
    is_assigned = []
    for label, flag, guess in zip(labels, flags, guesses, strict=True):
        if guess:  # the model gave an ancestor, or nothing
            is_assigned.append(flag not in _FLAGS_OF_REJECTED and fold(label) not in classes)
        else:
            is_assigned.append(flag != "review")
    return is_assigned
