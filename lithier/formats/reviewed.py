"""Tell people's labels from the model's own in reviewed output, and catch the slips among them."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from lithier.errors import LithierError, warn
from lithier.escape import PLAIN_NUMBER
from lithier.formats.labels import label_sets
from lithier.formats.mark import ANY_COLUMN, Mark
from lithier.formats.migration import assigned_without_copy
from lithier.formats.table import Table, fold

NO_CODE = "none"  # what a person writes where no code fits
_ROWS_OF_A_COPY = 100  # a column of true labels differs from so many answers somewhere
_SLIPS_SHOWN = 10


class Review(NamedTuple):
    """The cells of a table's labels, beside those of one model's answers."""

    table: Table
    mark: Mark
    position: int  # of the labels
    cells: Mapping[int, Sequence[str]]  # by the position of their column
    separator: str | None

    def assigned_rows(self) -> list[bool]:
        """Mark the labels that the model gave and nobody changed. People's own column gives no list."""
        labels = self.cells[self.position]
        is_another = self.mark.reviewed is not None and self.position != self.mark.reviewed
        if self.mark.copy is None:
            if is_another:
                return []
            return assigned_without_copy(labels, self._folded("flag"), self._folded("guess"))
        if is_another and not self._holds_answers():
            return []
        return _are_unchanged(labels, self.cells[self.mark.copy], self.separator)

    def with_earlier_codes(self, earlier: int) -> tuple[list[str], list[bool]]:
        """Return the labels, and which are the model's, where a row's earlier code goes before its answer."""
        labels = list(self.cells[self.position])
        is_assigned = self.assigned_rows()
        is_pasted = self._is_pasted(earlier)
        for row, code in enumerate(self.cells[earlier]):
            repeats_answer = is_pasted and labels[row].strip()
            if is_assigned[row] and code.strip() and not repeats_answer:
                labels[row] = code
                is_assigned[row] = False
        return labels, is_assigned

    def _holds_answers(self) -> bool:
        """Return whether the labels, which are not in the reviewed column, were copied from it."""
        assert self.mark.reviewed is not None and self.mark.copy is not None
        if self.table.predicted is False:
            return False
        # `predict` copies columns before its answers, and a reviewer adds them after.
        if self.position < self.mark.reviewed:
            return self._is_pasted(self.position)
        column = self.table.columns[self.position]
        if self.table.predicted or self.mark.fits(column):
            return True
        if set(self.cells[self.position]).intersection(self.cells[self.mark.copy]) - {""}:
            raise LithierError(
                f"{self.table.source}: {column!r} stands after a model's answers for {self.mark.coded!r}, "
                "and has some of the same labels. If it was copied from them, give --predicted; and else "
                "--not-predicted. In a config, that is `predicted`."
            )
        return False

    def _is_pasted(self, position: int) -> bool:
        """Return whether a column repeats every answer, as no column of true labels would."""
        assert self.mark.copy is not None
        copies = self.cells[self.mark.copy]
        is_same = _are_unchanged(self.cells[position], copies, self.separator)
        answered = [same for same, copy in zip(is_same, copies, strict=True) if copy.strip()]
        return len(answered) >= _ROWS_OF_A_COPY and all(answered)

    def ancestor_rows(self, is_assigned: Sequence[bool]) -> list[bool]:
        """Mark the rows that still have the ancestor which the model gave in place of a class."""
        rows = zip(is_assigned, self._folded("flag"), self._folded("guess"), strict=True)
        return [same and (flag == "ancestor" or bool(guess)) for same, flag, guess in rows]

    def known_labels(self) -> frozenset[str]:
        """Return the labels that the model is seen to have: none is a slip, or a list."""
        positions = [self.mark.answers.get("guess")]
        if "labels" in self.mark.answers:  # whose cells are lists, joined by a sign that may be unknown
            positions.append(self.mark.answers.get("label"))
        else:
            positions.append(self.mark.copy)
        cells: list[str] = []
        for position in positions:
            if position is not None:
                cells += set(self.cells[position])
        return frozenset(label for labels in label_sets(cells).values() for label in labels)

    def check_changes_are_read(self, is_named: bool) -> None:
        """Raise an error if people corrected a column other than the one that the labels are read from."""
        reads_answers = self.position == self.mark.reviewed
        if reads_answers:
            unread = self.mark.answers.get("label")  # beside `labels`
        elif self.mark.is_for(ANY_COLUMN):
            unread = self.mark.reviewed
        else:
            return
        if unread is None or unread == self.position:
            return
        n_rows = self._count_changes(unread)
        if not n_rows:
            return
        changed = self.table.columns[unread]
        problem = (
            f"{self.table.source}: {n_rows:,} row(s) were changed in {changed!r}, but the labels are read "
            f"from {self.table.columns[self.position]!r}."
        )
        if reads_answers:
            raise LithierError(f"{problem} Make the changes there.")
        if not is_named:
            raise LithierError(f"{problem} Choose one with --label.")
        warn(f"{problem} To read the changes, give --label {changed}.")

    def _count_changes(self, unread: int) -> int:
        """Count the rows in which that column has a label that is neither the answer nor the one read."""
        if self.mark.copy is None:
            return 0
        reads_sets = self.position == self.mark.reviewed

        def has(cell: str, label: str) -> bool:
            is_in_set = reads_sets and label.strip() in cell  # whatever separates a set's labels
            return label == cell or is_in_set or comparable([label]) == comparable([cell])

        rows = zip(self.cells[unread], self.cells[self.mark.copy], self.cells[self.position], strict=True)
        return sum(
            bool(label.strip()) and not has(answer, label) and not has(read, label)
            for label, answer, read in rows
        )

    def _folded(self, name: str) -> list[str]:
        if name not in self.mark.answers:
            return [""] * len(self.cells[self.position])
        return [fold(cell) for cell in self.cells[self.mark.answers[name]]]


def _are_unchanged(labels: Sequence[str], assigned: Sequence[str], separator: str | None) -> list[bool]:
    sets = label_sets([*labels, *assigned], separator)
    forms = {cell: comparable(names) for cell, names in sets.items()}
    codes = set(assigned)  # 2.1 and 2.10 are two codes, if the model gives both
    return [
        label == answer or (forms[label] == forms[answer] and label not in codes)
        for label, answer in zip(labels, assigned, strict=True)
    ]


def comparable(labels: Iterable[str]) -> set[str | float]:
    """Return a row's labels in a form that saving cannot change, as it may turn 07 into 7 or 7.0."""

    def form(label: str) -> str | float:
        number = label.strip().replace(",", ".")
        if PLAIN_NUMBER.fullmatch(number):
            return float(number)
        return fold(label)

    return {form(label) for label in labels}


def refuse_slips(typed: Mapping[str, str], known: Collection[str], source: str) -> None:
    """Raise an error if a reviewer typed labels that are not `known`. `typed` has them by their places."""
    slips = [
        f"{label[:40]!r} ({place})"
        for place, label in typed.items()
        if label not in known and fold(label) != NO_CODE
    ]
    if slips:
        shown = ", ".join(slips[:_SLIPS_SHOWN])
        if len(slips) > _SLIPS_SHOWN:
            shown += f" and {len(slips) - _SLIPS_SHOWN:,} more"
        raise LithierError(
            f"{source}: {len(slips):,} changed label(s) fit no code of the book, and would become classes: "
            f"{shown}. Give each a code, or `{NO_CODE}` where none fits, or clear it. "
            "A new code goes into the book first."
        )
