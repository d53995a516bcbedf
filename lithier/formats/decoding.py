"""From bytes to text, in chunks of whole lines."""

import codecs
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import chardet

from lithier.errors import LithierError, warn
from lithier.formats.source import Source
from lithier.formats.streams import MOST_BYTES, arrivals, blocks_of, is_compressed, open_bytes

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")
_SAMPLE_BYTES = 200_000
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,15}[^\x00-\x7f]\w{0,15}")


class Chunk(NamedTuple):
    """Whole lines of a file, with their ends as they are."""

    first_line: int
    text: str

    def lines(self) -> list[str]:
        """The lines, which end at a line feed, a carriage return or both."""
        return io.StringIO(self.text, newline="").readlines()

    def first_lines(self, most: int) -> list[str]:
        """The first few lines, without splitting the rest."""
        return [line[0] for line in islice(_LINE.finditer(self.text), most)]

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Each line after its number in the file."""
        return enumerate(self.lines(), self.first_line)


@contextmanager
def open_chunks(source: Source, named: set[str] | None = None) -> Iterator[Iterator[Chunk]]:
    """A file's text; from a live pipe, each chunk as soon as it has arrived.

    An encoding that had to be guessed gets a warning, unless it is among those already `named`.
    """
    with open_bytes(source.path) as stream:
        if source.is_live and not stream.seekable():
            blocks = arrivals(stream)
            first = next(blocks, b"")
            encoding, blocks = source.encoding or _detect([first]), chain([first], blocks)
        else:
            encoding, blocks = _survey(
                stream if _can_rewind(stream, source) else _held(stream, source), source
            )
        chunks = _whole_lines(blocks, _codec(encoding), source.name)
        is_guess = not source.encoding and not encoding.startswith(("utf", "ascii"))
        yield _with_warning(chunks, encoding, source.name, named) if is_guess else chunks


def read_text(path: Path, encoding: str | None = None, named: set[str] | None = None) -> str:
    """All of a file's text."""
    with open_chunks(Source(path, encoding, whole=True), named) as chunks:
        return "".join(chunk.text for chunk in chunks)


def _detect(blocks: Iterable[bytes]) -> str:
    # With the code pages of DOS and old Macs in the running, short Windows files are taken for those.
    found = chardet.detect(
        _lines_beyond_ascii(blocks),
        max_bytes=_SAMPLE_BYTES,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def _lines_beyond_ascii(blocks: Iterable[bytes]) -> bytes:
    """The first lines that are not plain ASCII. The others would drown what these tell of the encoding."""
    sample, unfinished = bytearray(), b""
    for block in blocks:
        text = unfinished + block
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        # A line as long as the sample is judged in pieces.
        whole, unfinished = (text[:end], text[end:]) if len(text) - end < _SAMPLE_BYTES else (text, b"")
        for line in filter(_is_beyond_ascii, whole.splitlines(True) if _is_beyond_ascii(whole) else ()):
            sample += line
            if len(sample) > _SAMPLE_BYTES:
                return bytes(sample)
    return bytes(sample + unfinished if _is_beyond_ascii(unfinished) else sample)


def _is_beyond_ascii(content: bytes) -> bool:
    # UTF-16 without a mark may show only in its zero bytes, and ISO-2022 in its escapes.
    return not content.isascii() or b"\0" in content or b"\x1b" in content


def _can_rewind(stream: IO[bytes], source: Source) -> bool:
    return source.path.is_file() if is_compressed(source.path) else stream.seekable()


def _held(stream: IO[bytes], source: Source) -> IO[bytes]:
    return io.BytesIO(b"".join(blocks_of(stream, source)))


def _survey(stream: IO[bytes], source: Source) -> tuple[str, Iterator[bytes]]:
    """A file's encoding and its blocks, after a first pass that refuses one that unpacks too far."""
    start, first_pass = stream.tell(), blocks_of(stream, source)
    encoding = source.encoding or _detect(first_pass)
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


def _whole_lines(blocks: Iterable[bytes], codec: str, name: str) -> Iterator[Chunk]:
    line, unfinished = 1, list[str]()
    try:
        for text in codecs.iterdecode(blocks, codec):
            # A last carriage return may be the first half of a line end.
            end = text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1
            if end:
                chunk = Chunk(line, "".join([*unfinished, text[:end]]))
                line, unfinished = line + (chunk.text.count("\n") or chunk.text.count("\r")), []
                yield chunk
            unfinished.append(text[end:])
            if sum(map(len, unfinished)) > MOST_BYTES:
                raise LithierError(f"{name}, line {line}: it is past the limit of {MOST_BYTES:,} characters.")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            before = error.object[: error.start].decode(error.encoding, "replace")
            line += before.count("\n") or before.count("\r")
        raise LithierError(
            f"{name}, line {line}: this is not {codec.removesuffix('-sig')} text. "
            "Save it as UTF-8, or name its encoding with --encoding."
        ) from error
    if any(unfinished):
        yield Chunk(line, "".join(unfinished))


def _with_warning(
    chunks: Iterator[Chunk], encoding: str, name: str, named: set[str] | None
) -> Iterator[Chunk]:
    """The chunks as they are. The first word beyond ASCII is shown, so that a wrong guess can be seen."""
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
