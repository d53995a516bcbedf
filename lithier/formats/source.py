"""Read a path or a pipe as text: decompress it, enforce size limits and detect its encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import stat
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import IO, Any, Literal, NamedTuple

import chardet

from lithier.errors import LithierError, quoted_list, warn
from lithier.files import standard_input
from lithier.formats.table import Table

STDIN = Path("-")
# By preference: a validation folder is the test part only where there is no test folder.
_PART_NAMES = {"train": ["train(ing)?"], "test": ["test(ing)?", "val(id(ation)?)?|dev"]}
BROKEN_ARCHIVE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
BLOCK_BYTES = 4_000_000
PARTS_OF_BLOCK = 8  # for a reader that must keep its memory low, since a block's cells take 20 times its size
MAX_BYTES = 250_000_000
_MAX_RATIO = 100  # real tables shrink 3 to 20 times
_PIPE_BYTES = 65_536
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")
_SAMPLE_BYTES = 200_000
# Turns each byte that `_is_beyond_ascii` looks for into a zero, and each line end into a line feed.
_MARKS = bytes.maketrans(b"\r\x1b" + bytes(range(128, 256)), b"\n" + bytes(129))
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,15}[^\x00-\x7f]\w{0,15}")
_WORD_BYTES = re.compile(rb"[A-Za-z\x80-\xff]+")
_BAD_BYTES = "\udfff"  # a lone surrogate, which sound text cannot decode to
codecs.register_error("lithier-mark", lambda error: (_BAD_BYTES, error.end))


@dataclass
class Recovery:
    """Lets a reader go on after a malformed line.

    The reader gives a row for that line, whose cells mean nothing, and notes why in `errors`. Whoever answers
    the row takes the note out.
    """

    columns: Sequence[str]  # those that the caller needs, for as long as the input has named none
    n_inputs: int  # the first so many of them are read, and the others only copied
    answer_early: Callable[[Table], None] | None = None  # takes the rows that come before any column's name
    errors: dict[int, str] = field(default_factory=dict)  # by the line on which the row starts


def reject(line: int, error: LithierError, recovery: Recovery | None) -> None:
    """Raise the error of a malformed line or, with a `recovery`, note it. A line keeps its first error."""
    if recovery is None:
        raise error
    recovery.errors.setdefault(line, str(error))


class Source(NamedTuple):
    """A path, and the options for reading it."""

    path: Path
    encoding: str | None = None
    sheet: str | None = None
    format: str | None = None
    header: bool | None = None  # whether the first row names the columns; None leaves it to the reader
    header_row: int | None = None  # the line, or the row of a sheet, that names the columns; from 1
    keep_unnamed: bool = False  # whether every column without a name is kept, however few cells it has
    predicted: bool | None = None  # whether it is the output of `predict`; None leaves that to its mark
    keep_empty: bool = False  # whether an empty row of a table counts as a row
    part: Literal["train", "test"] = "train"  # which half of a split folder is read
    whole: bool = False  # whether all rows are needed before any is used, as in training
    recovery: Recovery | None = None  # without one, a malformed line ends the reading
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
        return -(-BLOCK_BYTES // PARTS_OF_BLOCK) if self.in_small_blocks else BLOCK_BYTES

    @property
    def errors(self) -> dict[int, str]:
        """The messages for the malformed lines that have been read, and not yet answered."""
        return self.recovery.errors if self.recovery else {}

    def raise_noted_error(self, before_line: float = float("inf")) -> None:
        """Raise the first noted error, in a part of the input where no row can stand for a line."""
        if self.errors and min(self.errors) < before_line:
            raise LithierError(self.errors[min(self.errors)])


def is_split_folder(path: Path) -> bool:
    """Return whether this folder contains a training folder, with one folder per class, and a test folder."""
    train = part_folder(path, "train")
    return bool(train and part_folder(path, "test") and any(child.is_dir() for child in train.iterdir()))


def part_folder(path: Path, part: str) -> Path | None:
    """Return the folder inside `path` that is named as this part, such as `train` or `news-Train`."""
    inside = sorted(child for child in path.iterdir() if child.is_dir()) if path.is_dir() else []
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
    return path.with_suffix("") if is_compressed(path) else path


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
            yield stack.enter_context(OPENERS.get(path.suffix.lower(), open)(path, "rb"))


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
    remaining, line = unpacked_size_limit(source.path.stat().st_size), 1
    for block in blocks:
        remaining -= len(block)
        if remaining < 0:
            raise too_large(f"{source.name}, line {line}")
        line += block.count(b"\n")
        yield block


def pipe_blocks(stream: IO[bytes], source: Source) -> Iterator[bytes]:
    """Yield everything that has arrived on a pipe so far, waiting only when nothing has.

    A pipe's buffer is small, so a thread keeps draining it: a fast writer then gives blocks as large as a
    file's.
    """
    arrived: Queue[bytes | OSError] = Queue(source.block_bytes // _PIPE_BYTES)
    Thread(target=_drain, args=(os.dup(stream.fileno()), arrived), daemon=True).start()
    while True:
        pieces = [arrived.get() for _ in range(max(1, arrived.qsize()))]
        if block := b"".join(piece for piece in pieces if isinstance(piece, bytes)):
            yield block
        if isinstance(pieces[-1], OSError):
            raise pieces[-1]
        if not pieces[-1]:
            return


def _drain(descriptor: int, arrived: "Queue[bytes | OSError]") -> None:
    # Unbuffered, since Python cannot exit while another thread holds the lock of a buffered stream.
    with io.FileIO(descriptor) as pipe:
        try:
            while piece := pipe.read(_PIPE_BYTES):
                arrived.put(piece)
            arrived.put(b"")
        except OSError as error:
            arrived.put(error)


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


class Chunk(NamedTuple):
    """Whole lines of a file, with their original line endings."""

    first_line: int
    text: str

    def lines(self) -> list[str]:
        """Return the lines, which end at a line feed, a carriage return or both."""
        return io.StringIO(self.text, newline="").readlines()

    def first_lines(self, most: int) -> list[str]:
        """Return the first few lines, without splitting the rest."""
        return [line[0] for line in islice(_LINE.finditer(self.text), most)]

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Iterate over (line number, line) pairs."""
        return enumerate(self.lines(), self.first_line)


@contextmanager
def open_chunks(source: Source, named: set[str] | None = None) -> Iterator[Iterator[Chunk]]:
    """Open a file as chunks of text. From a live pipe, each chunk comes as soon as it has arrived.

    A guessed encoding causes a warning, unless it is among those already `named`.
    """
    with open_bytes(source.path) as stream:
        if source.is_pipe and not is_compressed(source.path):
            blocks = pipe_blocks(stream, source)
            first = next(blocks, b"")
            encoding, blocks = source.encoding or _detect_encoding([first]), chain([first], blocks)
        else:
            rewindable = stream if source.is_regular_file else _read_into_memory(stream, source)
            encoding, blocks = _scan_file(rewindable, source)
        chunks = _whole_lines(blocks, _codec(encoding), source)
        is_guess = not source.encoding and not encoding.startswith(("utf", "ascii"))
        yield _with_warning(chunks, encoding, source.name, named) if is_guess else chunks


def read_text(path: Path, encoding: str | None = None, named: set[str] | None = None) -> str:
    """Read a whole file as text."""
    with open_chunks(Source(path, encoding, whole=True), named) as chunks:
        return "".join(chunk.text for chunk in chunks)


def _detect_encoding(blocks: Iterable[bytes]) -> str:
    # If the code pages of DOS and old Macs were candidates, short Windows files would be mistaken for them.
    found = chardet.detect(
        _without_stray_bytes(_lines_beyond_ascii(blocks)),
        max_bytes=_SAMPLE_BYTES,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _without_stray_bytes(sample: bytes) -> bytes:
    """Leave out the few bytes that keep a sample from being UTF-8, as chardet rules that out for one.

    In a code page most bytes beyond ASCII would have to go, and then all stay. Each word counts once, since
    a label that happens to be UTF-8 may fill a column.
    """
    if b"\0" in sample:  # UTF-16 or UTF-32
        return sample
    words = b" ".join(set(_WORD_BYTES.findall(sample)))
    decoded = words.decode("utf-8", "ignore")
    n_stray_bytes = len(words) - len(decoded.encode())
    n_sound_characters = len(decoded) - len(decoded.encode("ascii", "ignore"))
    if n_stray_bytes > n_sound_characters:
        return sample
    return sample.decode("utf-8", "ignore").encode()


def _lines_beyond_ascii(blocks: Iterable[bytes]) -> bytes:
    """Return the first non-ASCII lines. The others would dilute the evidence for the encoding."""
    sample, unfinished = bytearray(), b""
    for block in blocks:
        text = unfinished + block
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        # A line as long as the sample is judged in pieces.
        whole, unfinished = (text[:end], text[end:]) if len(text) - end < _SAMPLE_BYTES else (text, b"")
        for line in _marked_lines(whole) if _is_beyond_ascii(whole) else ():
            # Only the file's own start may be read as a byte-order mark.
            sample += line if sample or text.startswith(line) else b"\n" + line
            if len(sample) > _SAMPLE_BYTES:
                return bytes(sample)
    return bytes(sample + unfinished if _is_beyond_ascii(unfinished) else sample)


def _marked_lines(content: bytes) -> Iterator[bytes]:
    """Yield the lines that are beyond ASCII, without a look at each of the many others."""
    marks, end = content.translate(_MARKS), 0
    while (found := marks.find(0, end)) >= 0:
        start, end = marks.rfind(b"\n", 0, found) + 1, marks.find(b"\n", found) + 1 or len(marks)
        end += content.startswith(b"\r\n", end - 1)
        yield content[start:end]


def _is_beyond_ascii(content: bytes) -> bool:
    # UTF-16 without a mark may show only in its zero bytes, and ISO-2022 in its escapes.
    return not content.isascii() or b"\0" in content or b"\x1b" in content


def _read_into_memory(stream: IO[bytes], source: Source) -> IO[bytes]:
    return io.BytesIO(b"".join(blocks_of(stream, source)))


def _scan_file(stream: IO[bytes], source: Source) -> tuple[str, Iterator[bytes]]:
    """Return a file's encoding and its blocks, after a first pass that checks its unpacked size."""
    start, first_pass = stream.tell(), blocks_of(stream, source)
    encoding = source.encoding or _detect_encoding(first_pass)
    if is_compressed(source.path):
        deque(first_pass, maxlen=0)
    stream.seek(start)
    return encoding, blocks_of(stream, source)


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)  # which refuses the codecs that are not for text, such as hex
    except (LookupError, ValueError):
        raise LithierError(f"There is no text encoding named {encoding!r}.") from None
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name in ("ascii", "utf-8") else name


def _whole_lines(blocks: Iterable[bytes], codec: str, source: Source) -> Iterator[Chunk]:
    def undecodable(line: int) -> LithierError:
        return LithierError(
            f"{source.name}, line {line}: this is not {codec.removesuffix('-sig')} text. "
            "Mend the line or, if the whole file has another encoding, name that with --encoding."
        )

    def checked(chunk: Chunk) -> Chunk:
        if _BAD_BYTES not in chunk.text:
            return chunk
        for number, text in chunk.numbered():
            if _BAD_BYTES in text:
                reject(number, undecodable(number), source.recovery)
        return Chunk(chunk.first_line, chunk.text.replace(_BAD_BYTES, "\ufffd"))

    line, unfinished = 1, list[str]()
    try:
        for text in codecs.iterdecode(blocks, codec, "lithier-mark" if source.recovery else "strict"):
            # A last carriage return may be the first half of a line end.
            end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
            if end:
                chunk = Chunk(line, "".join([*unfinished, text[:end]]))
                line, unfinished = line + (chunk.text.count("\n") or chunk.text.count("\r")), []
                yield checked(chunk)
            unfinished.append(text[end:])
            if sum(map(len, unfinished)) > MAX_BYTES:
                message = f"{source.name}, line {line}: it is past the limit of {MAX_BYTES:,} characters."
                reject(line, LithierError(message), source.recovery)
                unfinished = ["\ufffd"]  # not blank, so that the line still gives a row
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            before = error.object[: error.start].decode(error.encoding, "replace")
            line += before.count("\n") or before.count("\r")
        raise undecodable(line) from error
    if any(unfinished):
        yield checked(Chunk(line, "".join(unfinished)))


def _with_warning(
    chunks: Iterator[Chunk], encoding: str, name: str, named: set[str] | None
) -> Iterator[Chunk]:
    """Yield the chunks, and warn with the first non-ASCII word, so that a wrong guess can be spotted."""
    named = set() if named is None else named
    for chunk in chunks:
        if encoding not in named and not chunk.text.isascii():
            line, text = next((line, text) for line, text in chunk.numbered() if not text.isascii())
            warn(
                f"{name} is not UTF-8, and is read as {encoding}: line {line} then has "
                f"{_FOREIGN_WORD.findall(text)[0]!r}. If that is garbled, name the encoding with --encoding."
            )
            named.add(encoding)
        yield chunk
