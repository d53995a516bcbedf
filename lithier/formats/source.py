"""A path or a pipe, with the options for reading it, and its bytes: decompressed, within a limit."""

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

from lithier.errors import LithierError, quoted_list
from lithier.files import standard_input
from lithier.formats.table import Table

STDIN = Path("-")
DECLARED = ("encoding", "sheet", "delimiter", "quoting", "header", "header_row")  # each is a flag and a key
# By preference: a validation folder is the test part only where there is no test folder.
_PART_NAMES = {"train": ["train(ing)?"], "test": ["test(ing)?", "val(id(ation)?)?|dev"]}
BROKEN_ARCHIVE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
BLOCK_BYTES = 4_000_000
PARTS_OF_BLOCK = 8  # for a reader that must keep its memory low, since a block's cells take 20 times its size
MAX_BYTES = 250_000_000
_MAX_RATIO = 100  # real tables shrink 3 to 20 times


class Dialogue(NamedTuple):
    """What `predict` asks of a live input in which a line is a record, so that each line is answered at once.

    A malformed line then gives an empty row with its message, and the reading goes on.
    """

    columns: Sequence[str]  # those that the caller needs, for as long as the input has named none
    n_inputs: int  # the first so many of them are read, and the others only copied
    answer_early: Callable[[Table], None] | None = None  # takes the rows that come before any column's name


class Source(NamedTuple):
    """A path, and the options for reading it."""

    path: Path
    encoding: str | None = None
    sheet: str | None = None
    format: str | None = None
    header: bool | None = None  # whether the first row names the columns; None leaves it to the reader
    header_row: int | None = None  # the line, or the row of a sheet, that names the columns; from 1
    delimiter: str | None = None  # as `delimited.declared_delimiter` takes it
    quoting: str | None = None  # double, backslash or none
    keep_unnamed: bool = False  # whether every column without a name is kept, however few cells it has
    predicted: bool | None = None  # whether it is the output of `predict`; None leaves that to its mark
    keep_empty: bool = False  # whether an empty row of a table counts as a row
    part: Literal["train", "test"] = "train"  # which half of a split folder is read
    whole: bool = False  # whether all rows are needed before any is used, as in training
    dialogue: Dialogue | None = None  # without one, a malformed line ends the reading
    in_small_blocks: bool = False
    without: tuple[str, ...] = ()  # columns that are read as if they were absent, so that no guess takes them
    sheet_flag: str = "--sheet (in a config, `sheet`)"  # how messages tell the user to choose one

    @property
    def name(self) -> str:
        """The name to use in messages."""
        return "standard input" if self.path == STDIN else str(self.path)

    @property
    def is_live(self) -> bool:
        """Whether its writer may be waiting for the answer to one row before it sends the next."""
        return not self.whole and (self.path == STDIN or not self.path.is_file())

    @property
    def is_pipe(self) -> bool:
        """Whether it is live, and not just a file on standard input, so that reading ahead could wait."""
        return self.is_live and not self.is_regular_file

    @property
    def is_regular_file(self) -> bool:
        """Whether it can be read twice. `seekable` cannot tell: on Windows, a pipe says that it is."""
        if self.path != STDIN:
            return self.path.is_file()
        try:
            status = os.fstat(standard_input().fileno())
        except io.UnsupportedOperation:  # a caller from Python has put a stream in memory there
            return standard_input().seekable()
        return stat.S_ISREG(status.st_mode)

    @property
    def block_bytes(self) -> int:
        """How much is read at a time."""
        if self.in_small_blocks:
            return -(-BLOCK_BYTES // PARTS_OF_BLOCK)
        return BLOCK_BYTES


def is_split_folder(path: Path) -> bool:
    """Return whether this folder contains a training folder, with one folder per class, and a test folder."""
    train = part_folder(path, "train")
    return bool(train and part_folder(path, "test") and any(child.is_dir() for child in train.iterdir()))


def part_folder(path: Path, part: str) -> Path | None:
    """Return the folder inside `path` that is named as this part, such as `train` or `news-Train`."""
    if not path.is_dir():
        return None
    inside = sorted(child for child in path.iterdir() if child.is_dir())
    for name in _PART_NAMES[part]:
        for folder in inside:
            if re.fullmatch(rf"(?i)(.*[-_. ])?({name})", folder.name):
                return folder
    return None


def is_compressed(path: Path) -> bool:
    """Return whether the name says that the file is compressed."""
    return path.suffix.lower() in (*OPENERS, ".zip")


def inner_path(path: Path) -> Path:
    """Return the name of the file inside a compressed file, and any other path as it is."""
    if path.suffix.lower() == ".zip":
        with _archive_errors(path), zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive))
    if is_compressed(path):
        return path.with_suffix("")
    return path


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file or standard input as bytes, decompressing them as they are read."""
    with _archive_errors(path), ExitStack() as stack:
        if path == STDIN:
            yield standard_input()
        elif path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            yield stack.enter_context(_open_member(archive))
        else:
            open_file = OPENERS.get(path.suffix.lower(), open)
            yield stack.enter_context(open_file(path, "rb"))


def read_bytes(source: Source) -> bytes:
    """Read a whole file, for formats that need random access."""
    with open_bytes(source.path) as stream:
        return b"".join(blocks_of(stream, source))


def unpacked_size_limit(n_packed: int) -> int:
    """Return the maximum unpacked size, in bytes, of a compressed file or workbook of this size."""
    return max(MAX_BYTES, _MAX_RATIO * n_packed)


def too_large(location: str) -> LithierError:
    """Return the error for a file that exceeds `unpacked_size_limit`."""
    return LithierError(
        f"{location}: the file unpacks past the limit, which is {MAX_BYTES // 10**6} MB or {_MAX_RATIO} "
        "times its own size, whichever is more. If it is sound, give its table as an uncompressed CSV file."
    )


def blocks_of(stream: IO[bytes], source: Source) -> Iterator[bytes]:
    """Yield the stream's bytes in blocks. Raise an error if a compressed file exceeds the size limit."""
    blocks = iter(partial(stream.read, source.block_bytes), b"")
    if not is_compressed(source.path):
        yield from blocks
        return
    remaining = unpacked_size_limit(source.path.stat().st_size)
    line = 1
    for block in blocks:
        remaining -= len(block)
        if remaining < 0:
            raise too_large(f"{source.name}, line {line}")
        line += block.count(b"\n")
        yield block


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise LithierError(
            f"{archive.filename} must hold one file, and holds {quoted_list(names) or 'none'}. Unpack it."
        )
    return names[0]


def _open_member(archive: zipfile.ZipFile) -> IO[bytes]:
    try:
        return archive.open(_only_member(archive))
    except RuntimeError as error:  # a password, or a method of compression that Python lacks
        raise LithierError(f"{archive.filename} cannot be opened ({error}). Unpack it.") from error


@contextmanager
def _archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (*BROKEN_ARCHIVE, OSError, NotImplementedError) as error:
        # bz2 raises an OSError without an errno.
        if getattr(error, "errno", None) or not is_compressed(path):
            raise
        raise LithierError(f"{path} is damaged, or not what its name says ({error}).") from error
