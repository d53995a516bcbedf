"""What is known of a data set before it is loaded: its kind and its files. A plan needs no more."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from lithier.errors import LithierError
from lithier.formats.plain import checksum_of_input
from lithier.formats.source import Source


class MissingData(LithierError):
    """The data set's files are not on this machine."""


class DataKind(Enum):
    """The kind of rows in a data set. The value is its name in messages."""

    TEXTS = "a corpus"
    COUNTS = "a corpus of term counts"
    TABLE = "a table of features"
    MATRIX = "a matrix of ready-made features"
    UNKNOWN = "absent"  # no key states the kind, and the file is not there to show it; such cells never run


class Files(NamedTuple):
    """A data set's files, whose rows are joined in this order."""

    training: Sequence[Source]
    test: Source | None = None
    validation: Source | None = None

    @property
    def held_out(self) -> list[Source]:
        """The files whose rows never train."""
        return [source for source in (self.test, self.validation) if source]

    @property
    def sources(self) -> list[Source]:
        """All the files."""
        return [*self.training, *self.held_out]

    @property
    def description(self) -> str:
        """What reports call the data set."""
        names = " and ".join(source.path.name for source in self.training)
        return f"{names}, tested on {self.test.path.name}" if self.test else names

    def checksums(self) -> dict[str, str]:
        """Return each file's checksum, by its name. Raise an error if one is absent."""
        roles = [*enumerate(self.training, 1), ("test", self.test), ("validation", self.validation)]
        checksums: dict[str, str] = {}
        for role, source in roles:
            if source is None:
                continue
            if not source.path.exists():
                raise MissingData(f"{source.path} does not exist.")
            name = source.path.name
            if name in checksums:
                name += f" ({role})"
            checksums[name] = checksum_of_input(source.path)
        return checksums
