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

# Scripts whose characters are words or syllables and stand without spaces: Han, hiragana, katakana.
_SYLLABIC = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
# Scripts whose letters run on from word to word: Thai, Lao, Myanmar, Khmer.
UNSPACED_SCRIPTS = re.compile("[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]")
# What Hebrew and Arabic writers may add or leave out: vowel marks, and the stroke that stretches it.
_OPTIONAL = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]")
_ZERO_WIDTH_SPACE = "\u200b"
SPACE, _PLUS, _HASH, _A, _Z = map(ord, " +#az")
_N_ASCII, _N_CODE_POINTS = 0x80, 0x110000


class Tokeniser(IntEnum):
    """The rules that a model was trained under. It must be asked under the same."""

    FIRST = 1
    SECOND = 2  # keeps C++ and C# whole; folds the Turkish i's, and Arabic and Hebrew vowel marks


class Role(IntEnum):
    """What a character does to the words around it."""

    LETTER = 1
    GAP = 2
    WORD = 3  # is one by itself
    IGNORED = 4
    SIGN = 5  # a gap, except in the name of a language such as C++ or C#


@cache
def role(character: str, tokeniser: Tokeniser) -> Role:
    """The role of a character of folded text."""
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
    """The text without differences of letter case, width or composition."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", text).casefold()
    if tokeniser >= Tokeniser.SECOND:  # İ folds to i and a dot, and I is the capital of both i and ı
        return folded.replace("i\u0307", "i").replace("ı", "i")
    return folded


def spaced_words(text: str, tokeniser: Tokeniser = Tokeniser.SECOND) -> str:
    """The text's words, case-folded, with one space between them.

    A word is a run of letters, marks and digits. A Han or kana character, a currency sign and a symbol
    such as an emoji are each a word by themselves. A word of one Latin letter keeps its ++ or #.

    >>> spaced_words("हिन्दी भाषा: Vitamin-C 是的! C++/C#")
    'हिन्दी भाषा vitamin c 是 的 c++ c#'
    """
    folded = fold(text, tokeniser)
    spellings = {Role.LETTER: "{}", Role.GAP: " ", Role.WORD: " {} ", Role.IGNORED: "", Role.SIGN: "{}"}
    table = {ord(each): spellings[role(each, tokeniser)].format(each) for each in set(folded)}
    return " ".join(re.findall(r"[a-z](?:\+\+|#)|[^ +#]+", folded.translate(table)))


class TokenizedTexts(NamedTuple):
    """Texts as code points, each in the form ` word word `, end to end."""

    codes: np.ndarray
    starts: np.ndarray

    def sizes(self) -> np.ndarray:
        """How many code points each text has."""
        return self.starts[1:] - self.starts[:-1]

    def texts(self) -> list[str]:
        """The texts as strings."""
        joined = str(self.codes.data, "utf-32-le")
        return [joined[start:end] for start, end in pairwise(self.starts.tolist())]


def split_words(texts: Sequence[str], tokeniser: Tokeniser) -> TokenizedTexts:
    """The words of each text."""
    folded = [fold(text, tokeniser) for text in texts]
    codes = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), np.uint32)
    roles, rare = _known_roles(tokeniser), codes[codes >= _N_ASCII]
    for code in set(rare[roles[rare] == 0].tolist()):
        roles[code] = role(chr(code), tokeniser)
    # At worst every character is a word. The room that stays unused costs no memory.
    words = TokenizedTexts(
        np.empty(2 * (len(codes) + len(texts)), np.uint32), np.zeros(len(texts) + 1, np.int64)
    )
    _split(codes, np.fromiter(map(len, folded), np.int64, len(folded)), roles, words)
    return words._replace(codes=words.codes[: words.starts[-1]])


@cache
def _known_roles(tokeniser: Tokeniser) -> np.ndarray:
    """Each code point's role, or 0 until it is met."""
    roles = np.zeros(_N_CODE_POINTS, np.uint8)
    roles[:_N_ASCII] = [role(chr(code), tokeniser) for code in range(_N_ASCII)]
    return roles


@kernel
def _split(codes: np.ndarray, sizes: np.ndarray, roles: np.ndarray, words: TokenizedTexts) -> None:
    """Fill `words` from folded texts of these sizes, which stand end to end in `codes`."""
    out, end, first = words.codes, 0, 0
    for text in range(len(sizes)):
        out[end] = SPACE
        end += 1
        held_plus = False  # the last character was a + after a word of one letter, and the word is still open
        for at in range(first, first + sizes[text]):
            code = codes[at]
            own = roles[code]
            if own == Role.IGNORED:
                continue
            if held_plus:
                held_plus = False
                if code == _PLUS:
                    out[end] = out[end + 1] = _PLUS
                    end += 2
                end = _close_word(out, end)
            if own == Role.LETTER:
                out[end] = code
                end += 1
                continue
            if own == Role.SIGN and _A <= out[end - 1] <= _Z and out[end - 2] == SPACE:
                if code == _PLUS:
                    held_plus = True
                    continue
                out[end] = _HASH
                end += 1
            end = _close_word(out, end)
            if own == Role.WORD:
                out[end] = code
                end = _close_word(out, end + 1)
        end = _close_word(out, end)
        words.starts[text + 1] = end
        first += sizes[text]


@kernel(inline="always")
def _close_word(out: np.ndarray, end: int) -> int:
    """Put a space at the end, unless one is there, and give the new end."""
    out[end] = SPACE
    return end if out[end - 1] == SPACE else end + 1
