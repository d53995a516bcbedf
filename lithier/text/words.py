"""Split texts of any script into words: compiled in `split_words`, and in plain Python in `spaced_words`."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel

# Scripts whose characters are words or syllables, written without spaces: Han, hiragana, katakana.
_SYLLABIC = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
# Alphabetic scripts without spaces between words: Thai, Lao, Myanmar, Khmer.
UNSPACED_SCRIPTS = re.compile("[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]")
# Optional characters in Hebrew and Arabic: vowel marks, and the stroke that stretches a word (tatweel).
_OPTIONAL = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]")
_ZERO_WIDTH_SPACE = "\u200b"
SPACE, _PLUS, _HASH, _A, _Z = map(ord, " +#az")
_N_ASCII, _N_CODE_POINTS = 0x80, 0x110000


class Tokeniser(IntEnum):
    """The version of the tokenising rules. A model must predict with the version that it was trained with."""

    FIRST = 1
    SECOND = 2  # keeps C++ and C# whole; folds the Turkish i's, and Arabic and Hebrew vowel marks


class Role(IntEnum):
    """What a character does to the words around it."""

    LETTER = 1
    GAP = 2
    WORD = 3  # a word by itself
    IGNORED = 4
    SIGN = 5  # a gap, except in the name of a language such as C++ or C#


class TokenizedTexts(NamedTuple):
    """Texts as concatenated code points, each text in the form ` word word `."""

    codes: np.ndarray
    starts: np.ndarray

    def sizes(self) -> np.ndarray:
        """Return the number of code points in each text."""
        return self.starts[1:] - self.starts[:-1]

    def texts(self) -> list[str]:
        """Return the texts as strings."""
        joined = str(self.codes.data, "utf-32-le")
        return [joined[start:end] for start, end in pairwise(self.starts.tolist())]


def split_words(texts: Sequence[str], tokeniser: Tokeniser) -> TokenizedTexts:
    """Split each text into words."""
    folded = [fold(text, tokeniser) for text in texts]
    codes = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), np.uint32)
    roles, rare = _known_roles(tokeniser), codes[codes >= _N_ASCII]
    for code in set(rare[roles[rare] == 0].tolist()):
        roles[code] = role(chr(code), tokeniser)
    # At worst every character is a word. Unused capacity costs no memory.
    words = TokenizedTexts(
        np.empty(2 * (len(codes) + len(texts)), np.uint32), np.zeros(len(texts) + 1, np.int64)
    )
    _split(codes, np.fromiter(map(len, folded), np.int64, len(folded)), roles, words)
    return words._replace(codes=words.codes[: words.starts[-1]])


def spaced_words(text: str, tokeniser: Tokeniser = Tokeniser.SECOND) -> str:
    """Return the text's words, case-folded, with one space between them.

    A word is a run of letters, marks and digits. A Han or kana character, a currency sign and a symbol
    such as an emoji are each a word by themselves. A word of one Latin letter keeps its ++ or #.

    >>> spaced_words("हिन्दी भाषा: Vitamin-C 是的! C++/C#")
    'हिन्दी भाषा vitamin c 是 的 c++ c#'
    """
    folded = fold(text, tokeniser)
    spellings = {Role.LETTER: "{}", Role.GAP: " ", Role.WORD: " {} ", Role.IGNORED: "", Role.SIGN: "{}"}
    table = {ord(char): spellings[role(char, tokeniser)].format(char) for char in set(folded)}
    return " ".join(re.findall(r"[a-z](?:\+\+|#)|[^ +#]+", folded.translate(table)))


@cache
def role(character: str, tokeniser: Tokeniser) -> Role:
    """Return the role of a character of folded text."""
    category = unicodedata.category(character)
    if (category == "Cf" and character != _ZERO_WIDTH_SPACE) or "\ufe00" <= character <= "\ufe0f":
        return Role.IGNORED  # joiners, soft hyphens and variation selectors
    if category in ("Sc", "So") or _SYLLABIC.match(character):
        return Role.WORD
    if tokeniser >= Tokeniser.SECOND and _OPTIONAL.match(character):
        return Role.IGNORED
    if tokeniser >= Tokeniser.SECOND and character in "+#":
        return Role.SIGN
    return Role.LETTER if category[0] in "LMN" else Role.GAP


def fold(text: str, tokeniser: Tokeniser) -> str:
    """Return the text without differences of letter case, width or composition."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", text).casefold()
    if tokeniser >= Tokeniser.SECOND:  # İ folds to i and a dot, and I is the capital of both i and ı
        return folded.replace("i\u0307", "i").replace("ı", "i")
    return folded


@cache
def _known_roles(tokeniser: Tokeniser) -> np.ndarray:
    """Return the table of each code point's role, which is 0 until the code point is first seen."""
    roles = np.zeros(_N_CODE_POINTS, np.uint8)
    roles[:_N_ASCII] = [role(chr(code), tokeniser) for code in range(_N_ASCII)]
    return roles


@kernel
def _split(codes: np.ndarray, sizes: np.ndarray, roles: np.ndarray, words: TokenizedTexts) -> None:
    """Fill `words` from folded texts of these sizes, which are concatenated in `codes`."""
    out, end, first = words.codes, 0, 0
    for text in range(len(sizes)):
        out[end] = SPACE
        end += 1
        pending_plus = (
            False  # the last character was a + after a word of one letter, and the word is still open
        )
        for position in range(first, first + sizes[text]):
            code = codes[position]
            code_role = roles[code]
            if code_role == Role.IGNORED:
                continue
            if pending_plus:
                pending_plus = False
                if code == _PLUS:
                    out[end] = out[end + 1] = _PLUS
                    end += 2
                end = _close_word(out, end)
            if code_role == Role.LETTER:
                out[end] = code
                end += 1
                continue
            if code_role == Role.SIGN and _A <= out[end - 1] <= _Z and out[end - 2] == SPACE:
                if code == _PLUS:
                    pending_plus = True
                    continue
                out[end] = _HASH
                end += 1
            end = _close_word(out, end)
            if code_role == Role.WORD:
                out[end] = code
                end = _close_word(out, end + 1)
        end = _close_word(out, end)
        words.starts[text + 1] = end
        first += sizes[text]


@kernel(inline="always")
def _close_word(out: np.ndarray, end: int) -> int:
    """Append a space unless the output already ends in one, and return the new end."""
    out[end] = SPACE
    return end if out[end - 1] == SPACE else end + 1
