"""Clean the titles, examples and definitions of a code book into texts to train on."""

import re
from collections.abc import Sequence

from lithier.model.code_book.layout import one_line

_BULLET = re.compile(r"(?:[-\u2013\u2014*.]+\s+|[•·▪◦~]\s*|-(?=[^\W\d])|\(?(?:[a-z]|\d{1,2})\)\s+)+")
_HEADING_END = re.compile(r"(:|\s[-\u2013\u2014]+|--)$")
_OPENING = re.compile(r"(?i)^(?:[\w-]+ ){0,10}?(?:includes?|examples?)(?: [\w-]+){0,5} ?:\s*")
_EXCLUSIONS = re.compile(
    r"(?i)cross-references?\b|(?:[\w-]+ ){0,5}(?:exclu[ds](?!iv)\w+|classified elsewhere)[\w ]{0,30}(?::|--)"
)
_SENTENCE_END = re.compile(r"(?<=[.;])\s+")
_FOOTNOTE_MARK = re.compile(r"(?<=[a-z)])\s?T$")  # on the titles in the US Census Bureau's NAICS files


def clean_titles(cells: Sequence[str]) -> list[str]:
    """Return the titles without bullets, and without a mark for a footnote that many of them have."""
    titles = [_without_bullet(one_line(cell)) for cell in cells]
    if sum(bool(re.search("[a-z)]T$", title)) for title in titles) > len(titles) / 10:
        return [_FOOTNOTE_MARK.sub("", title) for title in titles]
    return titles


def clean_definition(cell: str) -> str:
    """Return a definition as one line."""
    return " ".join(_lines(cell))


def split_examples(cell: str) -> list[str]:
    """Split a list that has an item on each line, or else semicolons or bars between its items."""
    items = _lines(cell)
    if "\n" not in cell:
        items = [part for item in items for part in re.split(r"[;|](?![^()]*\))", item)]
    items = [item.strip(" ;:,") for item in items]
    return [item for item in items if item]


def _lines(cell: str) -> list[str]:
    """Return a cell's lines without headings and bullets, up to any list of what the code excludes."""
    lines = [one_line(line) for line in cell.splitlines() if line.strip()]
    kept = []
    for line in lines:
        starts = [0, *(end.end() for end in _SENTENCE_END.finditer(line))]
        cut = next((start for start in starts if _EXCLUSIONS.match(line, start)), None)
        line = line[:cut].rstrip()
        is_heading = _HEADING_END.search(line) and not _BULLET.match(line) and len(line.split()) <= 15
        if not is_heading and line != "NULL":
            kept.append(_without_bullet(_OPENING.sub("", line)))
        if cut is not None:
            break
    return [line for line in kept if line]


def _without_bullet(line: str) -> str:
    if bullet := _BULLET.match(line):
        return line[bullet.end() :]
    return line
