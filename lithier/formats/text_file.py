"""Read a file or a pipe as chunks of whole lines. From a live pipe, each comes as soon as it has arrived."""

import codecs
import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue
from threading import Event, Thread
from types import MappingProxyType
from typing import IO, NamedTuple, cast

from lithier.errors import LithierError, warn
from lithier.formats.encoding import infer_encoding
from lithier.formats.source import Source, blocks_of, is_compressed, open_bytes

MAX_LINE_LENGTH = 250_000_000
_PIPE_BYTES = 65_536
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|.+")
_NONEMPTY_LINE = re.compile(r"[^\r\n]++(?:\r\n?|\n)?")
_LONE_RETURN = re.compile(r"\r(?!\n)")
_FOREIGN_WORD = re.compile(r"[A-Za-z]{0,15}[^\x00-\x7f]\w{0,15}")
# Lone surrogates, which sound text cannot decode to, mark the faults until their line is known.
_BAD_BYTES = "\udfff"
_TOO_LONG = "\udffe"
codecs.register_error("lithier-mark", lambda error: (_BAD_BYTES, error.end))


class Chunk(NamedTuple):
    """Whole lines of a file, with their original line endings."""

    first_line: int
    text: str
    errors: Mapping[int, str] = MappingProxyType({})  # the message for each line that could not be read

    def lines(self) -> list[str]:
        """Return the lines, which end at a line feed, a carriage return or both."""
        return io.StringIO(self.text, newline="").readlines()

    def first_lines(self, most: int) -> list[str]:
        """Return the first few lines, without splitting the rest."""
        return [line[0] for line in islice(_LINE.finditer(self.text), most)]

    def filled_lines(self) -> Iterator[str]:
        """Iterate over the lines that are not blank, without splitting the rest."""
        return (line[0] for line in _NONEMPTY_LINE.finditer(self.text) if not line[0].isspace())

    def numbered(self) -> Iterator[tuple[int, str]]:
        """Iterate over (line number, line) pairs."""
        return enumerate(self.lines(), self.first_line)


class TextFile:
    """An open file. It can be looked through as often as needed, and is then read once."""

    def __init__(self, source: Source, stream: io.TextIOWrapper, encoding: str, named: set[str]) -> None:
        self.source = source
        self._stream = stream
        self._encoding = encoding
        self._named = named
        self._seen: list[Chunk] = []  # of a pipe, which gives nothing twice
        self._arriving: Iterator[Chunk] | None = None
        if _is_read_as_it_arrives(source):
            self._arriving = _numbered(_as_they_arrive(stream, source.block_bytes))
        else:
            self._start = stream.tell()

    def preview(self, has_enough: Callable[[Chunk], bool] = bool) -> Iterator[Chunk]:
        """Yield the whole of a file, unchecked. Of a pipe, yield what has come once it `has_enough`."""
        if self._arriving is None:
            yield from self._from_start()
            return
        while not self._seen or not has_enough(joined(self._seen)):
            following = next(self._arriving, None)
            if following is None:
                break
            self._seen.append(following)
        yield joined(self._seen)

    def may_contain(self, part: str) -> bool:
        """Return whether the `preview` may have this ASCII text. Its bytes show that far sooner."""
        if self._arriving is not None:
            return part in self.opening().text
        if not part.encode(_codec(self._encoding)).endswith(part.encode()):  # as in UTF-16
            return True
        self._stream.seek(self._start)
        wanted = part.encode()
        end = b""  # of the block before
        for block in blocks_of(cast(IO[bytes], self._stream.buffer), self.source):
            if wanted in block or wanted in end + block[: len(wanted)]:
                return True
            end = block[-len(wanted) :]
        return False

    def opening(self) -> Chunk:
        """Return the first chunk of the `preview`."""
        return next(self.preview(), Chunk(1, ""))

    def chunks(self, with_errors: bool = False) -> Iterator[Chunk]:
        """Yield the chunks. A line that cannot be read is an error, or is noted in its chunk's `errors`."""
        for chunk in self._from_start():
            if _BAD_BYTES in chunk.text or _TOO_LONG in chunk.text:
                chunk = self._with_errors_noted(chunk)
            if chunk.errors and not with_errors:
                line = min(chunk.errors)
                sound_lines = chunk.first_lines(line - chunk.first_line)
                yield Chunk(chunk.first_line, "".join(sound_lines))
                raise LithierError(chunk.errors[line])
            self._warn_of_guess(chunk)
            yield chunk

    def _from_start(self) -> Iterator[Chunk]:
        if self._arriving is not None:
            return chain(self._seen, self._arriving)
        self._stream.seek(self._start)
        return _numbered(_whole_lines(self._stream, self.source.block_bytes))

    def _with_errors_noted(self, chunk: Chunk) -> Chunk:
        errors = {}
        for number, line in chunk.numbered():
            place = f"{self.source.name}, line {number}"
            if _TOO_LONG in line:
                errors[number] = f"{place}: it is past the limit of {MAX_LINE_LENGTH:,} characters."
            elif _BAD_BYTES in line:
                errors[number] = f"{place}: {_undecodable(self._encoding)}"
        text = chunk.text.replace(_BAD_BYTES, "\ufffd").replace(_TOO_LONG, "\ufffd")
        return Chunk(chunk.first_line, text, errors)

    def _warn_of_guess(self, chunk: Chunk) -> None:
        """Show the first word beyond ASCII in a code page that was inferred, so that a wrong one is seen."""
        is_certain = self.source.encoding or self._encoding.startswith(("utf", "ascii"))
        if is_certain or self._encoding in self._named or chunk.text.isascii():
            return
        number, line = next((number, line) for number, line in chunk.numbered() if not line.isascii())
        warn(
            f"{self.source.name} is not UTF-8, and is read as {self._encoding}: line {number} then has "
            f"{_FOREIGN_WORD.findall(line)[0]!r}. If that is garbled, name the encoding with --encoding."
        )
        self._named.add(self._encoding)


@contextmanager
def open_text(source: Source, named: set[str] | None = None) -> Iterator[TextFile]:
    """Open a file as text. An inferred code page gets a warning, unless it is among those `named`."""
    if named is None:
        named = set()
    with open_bytes(source.path) as stream:
        if _is_read_as_it_arrives(source):
            # Its own descriptor, since Python cannot exit while another thread holds the lock of stdin.
            pipe = io.BufferedReader(io.FileIO(os.dup(stream.fileno())), _PIPE_BYTES)
            encoding = source.encoding or infer_encoding([pipe.peek()])
            with _decoding_errors(source, encoding):
                yield TextFile(source, _decoded(pipe, encoding), encoding, named)
            return
        if not source.is_regular_file:
            stream = io.BytesIO(b"".join(blocks_of(stream, source)))
        encoding = _scan(stream, source)
        text = _decoded(stream, encoding)
        try:
            with _decoding_errors(source, encoding):
                yield TextFile(source, text, encoding, named)
        finally:
            text.detach()  # or it would close standard input


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """Join chunks that follow each other."""
    errors = {line: message for chunk in chunks for line, message in chunk.errors.items()}
    first_line = chunks[0].first_line if chunks else 1
    text = "".join(chunk.text for chunk in chunks)
    return Chunk(first_line, text, errors)


def read_text(path: Path, encoding: str | None = None, named: set[str] | None = None) -> str:
    """Read a whole file as text."""
    with open_text(Source(path, encoding, whole=True), named) as file:
        return "".join(chunk.text for chunk in file.chunks())


def _is_read_as_it_arrives(source: Source) -> bool:
    return source.is_pipe and not is_compressed(source.path)


def _scan(stream: IO[bytes], source: Source) -> str:
    """Return a file's encoding, from a first pass that also checks its unpacked size."""
    start = stream.tell()
    first_pass = blocks_of(stream, source)
    encoding = source.encoding or infer_encoding(first_pass)
    if is_compressed(source.path):
        deque(first_pass, maxlen=0)
    stream.seek(start)
    return encoding


def _decoded(stream: IO[bytes], encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, _codec(encoding), "lithier-mark", newline="")


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)  # which refuses the codecs that are not for text, such as hex
    except (LookupError, ValueError):
        raise LithierError(f"There is no text encoding named {encoding!r}.") from None
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name in ("ascii", "utf-8") else name


def _undecodable(encoding: str) -> str:
    return (
        f"this is not {_codec(encoding).removesuffix('-sig')} text. "
        "Mend the line or, if the whole file has another encoding, name that with --encoding."
    )


@contextmanager
def _decoding_errors(source: Source, encoding: str) -> Iterator[None]:
    """Report a codec that refuses the file as a whole, as UTF-16 does without a byte-order mark."""
    try:
        yield
    except UnicodeEncodeError:  # which is no fault of the input
        raise
    except UnicodeError as error:
        raise LithierError(f"{source.name}, line 1: {_undecodable(encoding)}") from error


def _whole_lines(stream: IO[str], n_characters: int) -> Iterator[str]:
    """Yield so many characters at a time, and then the rest of their last line."""
    while True:
        start = stream.read(n_characters)
        rest = stream.readline(MAX_LINE_LENGTH)
        if len(rest) == MAX_LINE_LENGTH:
            yield start + _TOO_LONG + "\n"
            while rest and not rest.endswith(("\n", "\r")):
                rest = stream.readline(MAX_LINE_LENGTH)
        elif start or rest:
            yield start + rest
        else:
            return


def _as_they_arrive(stream: IO[str], most_characters: int) -> Iterator[str]:
    """Yield all the lines that have arrived on a pipe, waiting only when none has.

    A thread keeps reading, so that a fast writer gives chunks as large as a file's.
    """
    arrived: SimpleQueue[str | Exception | None] = SimpleQueue()
    was_emptied = Event()

    def read() -> None:
        n_characters = 0
        try:
            with stream:
                for line in _whole_lines(stream, 0):
                    arrived.put(line)
                    n_characters += len(line)
                    if n_characters > most_characters:
                        was_emptied.wait()
                        was_emptied.clear()
                        n_characters = 0
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    Thread(target=read, daemon=True).start()
    while True:
        was_emptied.set()
        items = [arrived.get()]
        items += [arrived.get() for _ in range(arrived.qsize())]
        text = "".join([item for item in items if isinstance(item, str)])
        if text:
            yield text
        if isinstance(items[-1], Exception):
            raise items[-1]
        if items[-1] is None:
            return


def _numbered(texts: Iterable[str]) -> Iterator[Chunk]:
    line = 1
    for text in texts:
        yield Chunk(line, text)
        line += text.count("\n")
        if "\r" in text:
            line += len(_LONE_RETURN.findall(text))
