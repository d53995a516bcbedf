"""The layout of a code book, and the flags that declare it."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lithier.errors import LithierError

ROLES = ("code", "parent", "id", "level", "path", "title", "examples", "definition")
RULES = ("prefix", "segments", "zeros", "order", "none")
FLAG = "--taxonomy-column"
NO_HEADER = 0
_MAX_READINGS = 8


@dataclass(frozen=True)
class BookLayout:
    """How to read a book. As a user declares it, what is None or absent is left to `infer_layout`."""

    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by role; () says there is none
    parents: str | None = None  # one of `RULES`; a book with a column of parents needs none
    header_row: int | None = None

    def of(self, role: str) -> tuple[str, ...]:
        """Return the columns that have this role."""
        return self.columns.get(role, ())

    def flags(self) -> str:
        """Return the flags that declare this layout, quoted for a shell.

        >>> BookLayout({"code": ("Unit\\nGroup",), "title": ()}, "none").flags()
        "--taxonomy-column 'code=Unit Group' --taxonomy-column title= --parents none"
        """
        words = []
        if self.header_row is not None:
            words += ["--taxonomy-header-row", str(self.header_row)]
        for role, names in self.columns.items():
            for name in names or [""]:
                words += [FLAG, f"{role}={one_line(name)}"]
        if self.parents:
            words += ["--parents", self.parents]
        return shlex.join(words)


def undecided(problem: str, readings: Iterable[BookLayout]) -> LithierError:
    """Return an error that has the flags for each reading on a line of their own."""
    lines = [f"\n  {reading.flags()}" for reading in readings]
    if not lines:
        return LithierError(problem)
    return LithierError(f"{problem} Add the line that fits the book:{''.join(lines[:_MAX_READINGS])}")


def one_line(text: str) -> str:
    """Return a name or a title with one space for each run of spaces and line breaks."""
    return " ".join(text.split())
