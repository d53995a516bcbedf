"""What a word is, in any script."""

import re
import unicodedata
from enum import IntEnum
from functools import cache

# Scripts whose characters are words or syllables and stand without spaces: Han, hiragana, katakana.
_SYLLABIC = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")
# Scripts whose letters run on from word to word: Thai, Lao, Myanmar, Khmer.
RUN_ON = re.compile("[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]")
# What Hebrew and Arabic writers may add or leave out: vowel marks, and the stroke that stretches it.
_OPTIONAL = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]")
_ZERO_WIDTH_SPACE = "\u200b"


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
