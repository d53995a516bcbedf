"""From a path to bytes: through any compression, within a limit, or from a pipe as they arrive."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import IO, Any

from lithier.errors import LithierError, some
from lithier.formats.source import STDIN, Source

BROKEN_ARCHIVE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
BLOCK_BYTES = 4_000_000
MOST_BYTES = 250_000_000
_MOST_RATIO = 100  # real tables shrink 3 to 20 times
_PIPE_BYTES = 65_536


def is_compressed(path: Path) -> bool:
    """Whether the name says that the file is compressed."""
    return path.suffix.lower() in (*OPENERS, ".zip")


def inner_path(path: Path) -> Path:
    """The name of what a compressed file holds; any other path as it is."""
    if path.suffix.lower() == ".zip":
        with _archive_errors(path), zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive))
    return path.with_suffix("") if is_compressed(path) else path


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a file or of standard input, unpacked as they are read."""
    with _archive_errors(path), ExitStack() as stack:
        if path == STDIN:
            yield sys.stdin.buffer
        elif path.suffix.lower() == ".zip":
            archive = stack.enter_context(zipfile.ZipFile(path))
            yield stack.enter_context(_open_member(archive))
        else:
            yield stack.enter_context(OPENERS.get(path.suffix.lower(), open)(path, "rb"))


def read_bytes(source: Source) -> bytes:
    """All of a file's bytes, for the formats that cannot be read from start to end."""
    with open_bytes(source.path) as stream:
        return b"".join(blocks_of(stream, source))


def most_unpacked(n_packed: int) -> int:
    """How many bytes a compressed file or workbook of this size may unpack to."""
    return max(MOST_BYTES, _MOST_RATIO * n_packed)


def too_large(place: str) -> LithierError:
    """The error for a file that passes `most_unpacked`."""
    return LithierError(
        f"{place}: the file unpacks past the limit, which is {MOST_BYTES // 10**6} MB or {_MOST_RATIO} times "
        "its own size, whichever is more. If it is sound, give its table as an uncompressed CSV file."
    )


def blocks_of(stream: IO[bytes], source: Source) -> Iterator[bytes]:
    """The stream's bytes in blocks. A compressed file is refused on the way if it unpacks too far."""
    blocks = iter(partial(stream.read, BLOCK_BYTES), b"")
    if not is_compressed(source.path):
        yield from blocks
        return
    room, line = most_unpacked(source.path.stat().st_size), 1
    for block in blocks:
        room -= len(block)
        if room < 0:
            raise too_large(f"{source.name}, line {line}")
        line += block.count(b"\n")
        yield block


def arrivals(stream: IO[bytes]) -> Iterator[bytes]:
    """Each time, all that has come down a pipe so far. It waits only while nothing has.

    A pipe holds little, so a thread keeps emptying it: a fast writer then gives blocks as large as a file's.
    """
    arrived: Queue[bytes | OSError] = Queue(BLOCK_BYTES // _PIPE_BYTES)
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
            f"{archive.filename} must hold one file, and holds {some(names) or 'none'}. Unpack it."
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
        # bz2's complaint is an OSError without a number.
        if getattr(error, "errno", None) or not is_compressed(path):
            raise
        raise LithierError(f"{path} is damaged, or not what its name says ({error}).") from error
