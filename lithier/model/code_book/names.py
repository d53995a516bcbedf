"""What the name of a book's column says, and what its cells look like."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")

# What a column's name says, without accents and in lower case. The first match counts, so that "Excluded
# occupations" are no examples, "Tasks include" is a definition and "Code title" is a title.
_KINDS = {
    "unused": r"exclu|esclu|ausschl|\b(not|nicht|pas|no incl\w+|except|elsewhere|see|cross)\b"
    r"|\brelated\b(?! (job )?titles)",
    "parent": r"\b(parent|broader\b|padre\b|pai\b|eltern|ubergeordnet|ouder\b|bovenliggend|nadrzedn)",
    "definition": r"\b(defini|tasks?\b|scope\b|erlauterung)",
    "examples": r"\b(ex[ae]mpl|ejempl|esempi|beispiel|inclu|synonym|alt(ernat\w+)? |umfasst|comprend"
    r"|related)",
    "notes": r"\b((foot)?not[ea]s?|remarks?|comments?|rulings?|references?|anmerkung\w*|sources?)\b",
    "title": r"title|\b(names?|tit(el|re|ulo|olo)|libelles?|intitules?|no(m|me|mbre)|naam|nazwa|heading)\b"
    r"|bezeichnung|denomina|\w label\b|\blabel \w",
    "description": r"\bdesc|beschreibung|omschrijving|\bopis\b",
    "level": r"\b(level|lvl|depth|niveau|nivel|livello|ebene|poziom)\b",
    "position": r"\b(seq\w*|order|sort\w*|row)\b",
    "code": r"codes?\b|\b(cod|codigo|codice|kode?|koodi|notation|код)\b|schlussel",
}
# A section's code may have its level's name in it, as SECTION A and Chapter 1 have.
SECTION = re.compile(r"[^\W\d_]{4,} (?:[A-Z]|[IVXL]+|\d{1,2})")
NUMBER_BEFORE_PATH = re.compile(r"^\d+ - ")  # as in Google's product taxonomy
_CODE = re.compile(rf"(?=.*\d)\S{{1,20}}( [\d.]+)*|[A-Z]{{1,5}}|{SECTION.pattern}")
_LINK_OR_NUMBER = re.compile(r"https?://\S+|(?=.*\d)[A-Z\d.\-_/]+")
_WORD = re.compile(r"[^\W\d_]{2}")
_DIGIT = re.compile("[0-9]")
_SAMPLE_SIZE = 2000


def words_of(name: str) -> str:
    """Return the words of a column's name: `hs code` for `HS_Code2022`, `libelle` for `Libellé`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    decomposed = unicodedata.normalize("NFKD", spaced).casefold()
    plain = "".join(character for character in decomposed if not unicodedata.combining(character))
    return " ".join(re.findall(r"[^\W\d_]+", plain))


def kinds_of(name: str) -> list[str]:
    """Return each kind of column that a name speaks of, the one that counts first."""
    words = words_of(name)
    return [kind for kind, pattern in _KINDS.items() if re.search(pattern, words)]


def kind_of(name: str) -> str | None:
    """Return the kind of column that has this name, or None if the name does not say."""
    return next(iter(kinds_of(name)), None)


def is_code(cell: str) -> bool:
    """Return whether a cell is written as most codes are."""
    return bool(_CODE.fullmatch(cell))


def is_text(cell: str) -> bool:
    """Return whether a cell has a word, and is neither a link nor a code."""
    return bool(_WORD.search(cell)) and not _LINK_OR_NUMBER.fullmatch(cell)


def has_digit(cell: str) -> bool:
    """Return whether a cell has one of the digits 0 to 9."""
    return bool(_DIGIT.search(cell))


def mostly(items: Iterable[Item], test: Callable[[Item], object]) -> bool:
    """Return whether some items are not empty, and two in three of those pass the test."""
    filled = [item for item in items if item]
    sample = filled[:: len(filled) // _SAMPLE_SIZE + 1]
    n_passed = sum(bool(test(item)) for item in sample)
    return bool(sample) and 3 * n_passed >= 2 * len(sample)
