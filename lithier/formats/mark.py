"""The mark by which `predict`'s output is known, and the names of the columns that go with it.

The mark is the last column, `PREFIXlithier:COL`. Its cells copy the answers, COL is the column of labels that
the model was trained on, and every column of that run has the same prefix.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from lithier.errors import LithierError
from lithier.formats.table import Layout, Table, clean, fold

MARK = "lithier:"
ANY_COLUMN = "label"  # a mark for this column fits every other
KEPT_PREFIX = "input_"  # before the name of a copied column, where `predict` writes one of that name
LABEL_SEPARATOR = ";"  # between several labels, unless the model has its own
_ANSWER_NAME = re.compile(
    r"(label|title|score|probability)(_[0-9]+)?|labels|flag|top|terms|guess|guess_title"
)
_ALWAYS_WRITTEN = ("label", "score", "flag")
_MADE_UP_NAME = re.compile(r"column[0-9]+")  # in a file without a header


class Mark(NamedTuple):
    """The columns that one run of `predict` wrote into a table."""

    prefix: str
    coded: str  # the column of labels that the model was trained on
    answers: dict[str, int]  # each column's position, by its name without the prefix
    copy: int | None  # the position of the mark itself, which the earliest outputs lack
    is_written: bool = True  # or else the columns are known by their names alone
    is_certain: bool = True  # or else these may be columns of the user's own

    @staticmethod
    def of(table: Table, prefix: str, coded: str, copy: int | None, written: Collection[str] = ()) -> "Mark":
        """Find the answers that have this prefix. Those named as `written` are never copies of the input."""
        found: dict[str, int] = {}
        for position, column in enumerate(table.columns):
            name = fold(column[len(prefix) :])
            has_prefix = fold(column[: len(prefix)]) == fold(prefix)
            # The column that is spelled as `predict` writes it goes before a `Label`.
            is_taken = name in found and table.columns[found[name]] == prefix + name
            if has_prefix and _ANSWER_NAME.fullmatch(name) and not is_taken:
                found[name] = position
        known = {*_ALWAYS_WRITTEN, *written}
        known.update(name for name in found if table.first_of([KEPT_PREFIX + prefix + name]) is not None)
        if "guess_title" in found:
            known.update(["title", "guess", "guess_title"])
        # Copied columns stand before the answers, and one of them may be a job's `title`.
        known_positions = [position for name, position in found.items() if name in known]
        start = min(known_positions, default=copy or 0)
        answers = {name: position for name, position in found.items() if position >= start}
        return Mark(prefix=prefix, coded=coded, answers=answers, copy=copy)

    @property
    def positions(self) -> list[int]:
        """Those of the answers and of the mark."""
        positions = list(self.answers.values())
        if self.copy is not None:
            positions.append(self.copy)
        return positions

    @property
    def reviewed(self) -> int | None:
        """The position of the column that people correct, unless it has been renamed."""
        return self.answers.get("labels", self.answers.get("label"))

    def is_for(self, column: str) -> bool:
        """Return whether the mark names this very column of labels."""
        return fold(self.coded) == fold(column)

    def fits(self, column: str) -> bool:
        """Return whether the answers may be taken as labels for this column."""
        return self.is_for(column) or ANY_COLUMN in (fold(self.coded), fold(column))


def coded_column(layout: Layout) -> str:
    """Return the column that the mark of a model with this layout names."""
    if isinstance(layout.label, str) and not _MADE_UP_NAME.fullmatch(layout.label):
        return layout.label
    return ANY_COLUMN


def label_separator(layout: Layout) -> str:
    """Return what stands between the labels that a model with this layout gives one row."""
    return layout.label_separator or LABEL_SEPARATOR


def check_prefix(prefix: str) -> None:
    """Raise an error unless columns with this prefix can be told apart when they are read again."""
    if MARK in fold(prefix) or fold(prefix) == KEPT_PREFIX or clean(f"{prefix}label") != f"{prefix}label":
        raise LithierError(f"The prefix {prefix!r} could not be read back. Give a name such as industry_.")


def written_marks(table: Table) -> list[Mark]:
    """Return a `Mark` for each column that is named as one."""
    marks = []
    for position, column in enumerate(table.columns):
        if named := re.fullmatch(f"(.*?){MARK}(.+)", column, re.IGNORECASE | re.DOTALL):
            marks.append(Mark.of(table, prefix=named[1], coded=named[2], copy=position))
    return marks
