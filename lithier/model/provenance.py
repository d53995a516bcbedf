"""What a model was trained and calibrated on, for an auditor."""

from typing import Any, NamedTuple

from lithier import __version__
from lithier.formats.plain import checksum_of_input
from lithier.formats.source import STDIN, Source


class InputFile(NamedTuple):
    """A file, and the number of texts that it gave."""

    name: str  # without its folder, which would tell of the user's machine
    sha256: str | None  # a pipe cannot be read again
    rows: int

    @staticmethod
    def of(source: Source, n_rows: int) -> "InputFile":
        """Describe a file that has been read."""
        path = source.path
        if path == STDIN:
            return InputFile(source.name, None, n_rows)
        checksum = None
        if path.is_file() or path.is_dir():
            checksum = checksum_of_input(path)
        return InputFile(path.absolute().name, checksum, n_rows)


class Provenance(NamedTuple):
    """The rows of a training or a calibration. Rows that are given in Python have no `files`."""

    rows: int  # without the book's texts
    rows_by_people: int  # the others have labels that a model assigned
    files: tuple[InputFile, ...] = ()
    book: InputFile | None = None
    version: str = __version__  # of lithier

    def as_json(self) -> dict[str, Any]:
        """Return the fields, and those of the files, as dictionaries."""
        files = [file._asdict() for file in self.files]
        book = self.book._asdict() if self.book else None
        return self._asdict() | {"files": files, "book": book}
