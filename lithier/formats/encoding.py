"""Infer a file's encoding, by one call of chardet on the bytes that can show it."""

import re
from collections.abc import Iterable, Iterator

import chardet

_SAMPLE_BYTES = 200_000
# Turns each byte that `_is_beyond_ascii` looks for into a zero, and each line end into a line feed.
_MARKS = bytes.maketrans(b"\r\x1b" + bytes(range(128, 256)), b"\n" + bytes(129))
_WORD_BYTES = re.compile(rb"[A-Za-z\x80-\xff]+")


def infer_encoding(blocks: Iterable[bytes]) -> str:
    """Return the encoding of the file that starts with these blocks."""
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
    sample = bytearray()
    unfinished = b""
    for block in blocks:
        text = unfinished + block
        end = max(text.rfind(b"\n"), text.rfind(b"\r")) + 1
        if len(text) - end >= _SAMPLE_BYTES:  # a line as long as the sample is judged in pieces
            end = len(text)
        whole = text[:end]
        unfinished = text[end:]
        if not _is_beyond_ascii(whole):
            continue
        for line in _marked_lines(whole):
            if not sample and not text.startswith(line):
                sample += b"\n"  # only the file's own start may be read as a byte-order mark
            sample += line
            if len(sample) > _SAMPLE_BYTES:
                return bytes(sample)
    if _is_beyond_ascii(unfinished):
        sample += unfinished
    return bytes(sample)


def _marked_lines(content: bytes) -> Iterator[bytes]:
    """Yield the lines that are beyond ASCII, without a look at each of the many others."""
    marks = content.translate(_MARKS)
    found = marks.find(0)
    while found >= 0:
        start = marks.rfind(b"\n", 0, found) + 1
        end = marks.find(b"\n", found) + 1
        if not end:  # the last line has no ending
            end = len(marks)
        if content.startswith(b"\r\n", end - 1):
            end += 1
        yield content[start:end]
        found = marks.find(0, end)


def _is_beyond_ascii(content: bytes) -> bool:
    # UTF-16 without a mark may show only in its zero bytes, and ISO-2022 in its escapes.
    return not content.isascii() or b"\0" in content or b"\x1b" in content
