"""From a path to bytes or text, through any compression."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from lithier.errors import LithierError, some

STDIN = Path("-")
BROKEN_ARCHIVE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

_ENCODINGS = {"utf_16": "utf-16", "utf_8": "utf-8-sig", "cp1252": "cp1252"}  # the first that fits is used
_SAMPLE = 1 << 20


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def inner_path(path: Path) -> Path:
    """The name of what a compressed file holds; any other path as it is."""
    if path.suffix.lower() == ".zip":
        with _archive_errors(path), zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive))
    return path.with_suffix("") if path.suffix.lower() in OPENERS else path


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    with _archive_errors(path):
        if path == STDIN:
            yield io.BufferedReader(sys.stdin.buffer, _SAMPLE)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_only_member(archive)) as stream:
                yield stream
        else:
            with OPENERS.get(path.suffix.lower(), open)(path, "rb") as stream:
                yield stream


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """The file's text, with its line ends as they are."""
    with open_bytes(path) as stream:
        encoding = encoding or _encoding(_sample(stream))
        try:
            text = io.TextIOWrapper(stream, encoding, newline="")
        except LookupError:
            raise LithierError(f"There is no text encoding named {encoding!r}.") from None
        try:
            yield text
        except UnicodeError as error:
            raise LithierError(
                f"{name_of(path)} is not {encoding.removesuffix('-sig')} text throughout. "
                "Save it as UTF-8, or name its encoding with --encoding."
            ) from error


def _encoding(sample: bytes) -> str:
    # No threshold: odd characters in a text must not rule its encoding out.
    matches = from_bytes(sample, cp_isolation=list(_ENCODINGS), threshold=1e9, preemptive_behaviour=False)
    fitting = {name for match in matches for name in match.could_be_from_charset}
    return next((codec for name, codec in _ENCODINGS.items() if name in fitting), "utf-8-sig")


def _sample(stream: Any) -> bytes:
    """Whole lines from the first stretch that is not plain ASCII, leaving the stream at its start."""
    if stream.seekable():
        while (chunk := stream.read(_SAMPLE) + stream.readline(_SAMPLE)) and chunk.isascii():
            pass
        stream.seek(0)
    else:
        chunk = stream.peek(_SAMPLE)
        chunk = chunk[: chunk.rfind(b"\n") + 1] or chunk
    return chunk[:1024][: len(chunk) // 2 * 2] if chunk[:2] in (b"\xff\xfe", b"\xfe\xff") else chunk


def _only_member(archive: zipfile.ZipFile) -> str:
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise LithierError(
            f"{archive.filename} must hold one file, and holds {some(names) or 'none'}. Unpack it."
        )
    return names[0]


@contextmanager
def _archive_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (*BROKEN_ARCHIVE, OSError) as error:
        if getattr(error, "errno", None):  # bz2's complaint is an OSError without a number
            raise
        raise LithierError(f"{path} is damaged, or not what its name says ({error}).") from error
