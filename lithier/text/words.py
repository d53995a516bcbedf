"""Split texts of any script into words."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lithier.compiled import inner, kernel
from lithier.compiled.hashing import SEED, extend
from lithier.compiled.sparse import resize

# Scripts whose characters are words or syllables, written without spaces: Han, hiragana, katakana.
SYLLABIC_RANGES = ((0x3040, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))
# Alphabetic scripts without spaces between words: Thai, Lao, Myanmar, Khmer.
UNSPACED_SCRIPTS = re.compile("[\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff]")
# Optional characters in Hebrew and Arabic: vowel marks, and the stroke that stretches a word (tatweel).
_OPTIONAL = re.compile("[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]")
# The spelling that stands for each character which another keyboard, or a hurried typist, spells otherwise.
_SPELLINGS = {
    **dict.fromkeys("\u06cc\u0649", "\u064a"),  # yeh: the Persian one, and the one without dots
    "\u06a9": "\u0643",  # the Persian kaf
    **dict.fromkeys("\u0622\u0623\u0625\u0671", "\u0627"),  # alef with madda, hamza or wasla
    **dict.fromkeys("\u0629\u06c0", "\u0647"),  # teh marbuta, and heh with a hamza
    **{chr(zero + digit): str(digit) for zero in (0x0660, 0x06F0) for digit in range(10)},
    "ё": "е",
    "ș": "ş",  # Romanian's comma below, for which older keyboards have a cedilla
    "ț": "ţ",
}
_HAS_OTHER_SPELLING = re.compile(f"[{''.join(_SPELLINGS)}]")
_ZERO_WIDTH_SPACE = "\u200b"
SPACE = ord(" ")
_PLUS = ord("+")
_HASH = ord("#")
_A = ord("a")
_Z = ord("z")
_CAPITAL_A = ord("A")
_DIGITS_OF_LONG_NUMBER = 9
_N_ASCII = 0x80
_N_CODE_POINTS = 0x110000


class Tokeniser(IntEnum):
    """The version of the tokenising rules. A model must predict with the version that it was trained with."""

    FIRST = 1
    SECOND = 2  # keeps C++ and C# whole; folds the Turkish i's, and Arabic and Hebrew vowel marks
    THIRD = 3  # folds the letters and digits that keyboards spell in two ways


LATEST = Tokeniser.THIRD  # for all that is trained from now on


class Role(IntEnum):
    """What a character does to the words around it."""

    LETTER = 1
    GAP = 2
    WORD = 3  # a word by itself
    IGNORED = 4
    SIGN = 5  # a gap, except in the name of a language such as C++ or C#


class Spans(NamedTuple):
    """Spans of code points, such as words or n-grams, in groups. Group i begins at `starts[i]`."""

    starts: np.ndarray
    keys: np.ndarray  # the hash of each span
    begins: np.ndarray
    sizes: np.ndarray

    @staticmethod
    def allocate(n_groups: int, capacity: int) -> "Spans":
        """Allocate spans for a kernel to fill. Unused capacity costs no memory."""
        return Spans(
            starts=np.zeros(n_groups + 1, np.uint64),
            keys=np.empty(capacity, np.uint64),
            begins=np.empty(capacity, np.uint64),
            sizes=np.empty(capacity, np.uint32),
        )

    def trimmed(self) -> "Spans":
        """Return the spans without the unused capacity at the end."""
        end = self.starts[-1]
        return Spans(
            starts=self.starts, keys=self.keys[:end], begins=self.begins[:end], sizes=self.sizes[:end]
        )


class TokenizedTexts(NamedTuple):
    """Texts as concatenated code points, each text in the form ` word word `."""

    codes: np.ndarray
    starts: np.ndarray
    keys: np.ndarray  # a hash of each text
    words: Spans  # by text, each with the space on both sides of it

    def sizes(self) -> np.ndarray:
        """Return the number of code points in each text."""
        return (self.starts[1:] - self.starts[:-1]).view(np.int64)

    def texts(self) -> list[str]:
        """Return the texts as strings."""
        joined = str(self.codes.data, "utf-32-le")
        return [joined[start:end] for start, end in pairwise(self.starts.tolist())]


def split_words(texts: Sequence[str], tokeniser: Tokeniser, n_private: int = 0) -> TokenizedTexts:
    """Split each text into words. The first `n_private` lose their long numbers, which signs do not end.

    A word is a run of letters, marks and digits. A Han or kana character, a currency sign and a symbol
    such as an emoji are each a word by themselves. A word of one Latin letter keeps its ++ or #.

    >>> split_words(["हिन्दी भाषा: Vitamin-C 是的! C++/C#"], LATEST).texts()
    [' हिन्दी भाषा vitamin c 是 的 c++ c# ']
    >>> split_words(["Card 4111-1111 1111-1111, error 404"], LATEST, n_private=1).texts()
    [' card error 404 ']
    """
    joined = "".join(texts)
    roles = _known_roles(tokeniser)
    is_ascii = joined.isascii()
    if not is_ascii:  # the kernel folds ASCII
        texts = [text if text.isascii() else fold(text, tokeniser) for text in texts]
        joined = "".join(texts)
    codes = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    if not is_ascii:
        rare = codes[codes >= _N_ASCII]
        for code in set(rare[roles[rare] == 0].tolist()):
            roles[code] = role(chr(code), tokeniser)
    n_texts = len(texts)
    split = TokenizedTexts(
        codes=np.empty(2 * (len(codes) + n_texts), np.uint32),  # at worst every character is a word
        starts=np.zeros(n_texts + 1, np.uint64),
        keys=np.empty(n_texts, np.uint64),
        words=Spans.allocate(n_texts, len(codes)),
    )
    sizes = np.fromiter(map(len, texts), np.uint64, n_texts)
    _split(codes, sizes, roles, digits(), n_private, split)
    resize(split.starts[-1], split.codes)
    return split._replace(words=split.words.trimmed())


@cache
def role(character: str, tokeniser: Tokeniser) -> Role:
    """Return the role of a character of folded text."""
    category = unicodedata.category(character)
    if (category == "Cf" and character != _ZERO_WIDTH_SPACE) or "\ufe00" <= character <= "\ufe0f":
        return Role.IGNORED  # joiners, soft hyphens and variation selectors
    if category in ("Sc", "So") or any(first <= ord(character) <= last for first, last in SYLLABIC_RANGES):
        return Role.WORD
    if tokeniser >= Tokeniser.SECOND and _OPTIONAL.match(character):
        return Role.IGNORED
    if tokeniser >= Tokeniser.SECOND and character in "+#":
        return Role.SIGN
    if category[0] in "LMN":
        return Role.LETTER
    return Role.GAP


def fold(text: str, tokeniser: Tokeniser) -> str:
    """Return the text without differences of letter case, width, composition or keyboard."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    if tokeniser >= Tokeniser.SECOND:  # İ folds to i and a dot, and I is the capital of both i and ı
        folded = folded.replace("i\u0307", "i").replace("ı", "i")
    if tokeniser >= Tokeniser.THIRD and _HAS_OTHER_SPELLING.search(folded):
        for character, spelling in _SPELLINGS.items():  # far quicker than `str.translate`
            folded = folded.replace(character, spelling)
    return folded


@cache
def _known_roles(tokeniser: Tokeniser) -> np.ndarray:
    """Return the table of each code point's role, which is 0 until the code point is first seen."""
    roles = np.zeros(_N_CODE_POINTS, np.uint8)
    roles[:_N_ASCII] = [role(chr(code), tokeniser) for code in range(_N_ASCII)]
    return roles


@cache
def digits() -> np.ndarray:
    """Return the table of whether each code point is a digit, in any script."""
    is_digit = np.zeros(_N_CODE_POINTS, bool)
    characters = np.arange(0x20000, dtype=np.uint32).view("U1")  # the later planes have none
    is_digit[: len(characters)] = np.strings.isdecimal(characters)
    return is_digit


@kernel
def _split(
    codes: np.ndarray,
    sizes: np.ndarray,
    roles: np.ndarray,
    is_digit: np.ndarray,
    n_private: int,
    split: TokenizedTexts,
) -> None:
    """Fill `split` from texts of these sizes, concatenated in `codes`. Those beyond ASCII are folded."""
    first = np.uint64(0)
    for text in range(len(sizes)):
        begin = split.starts[text]
        end = _write_spaced(codes, first, first + sizes[text], roles, split.codes, begin)
        if text < n_private:
            end = _drop_long_numbers(split.codes, begin, end, is_digit)
        split.words.starts[text + 1], split.keys[text] = _hash_words(
            split.codes, begin, end, split.words, split.words.starts[text]
        )
        split.starts[text + 1] = end
        first += sizes[text]


@inner
def _write_spaced(
    codes: np.ndarray, first: np.uint64, last: np.uint64, roles: np.ndarray, out: np.ndarray, end: np.uint64
) -> np.uint64:
    """Write `codes[first:last]` at `out[end]`, in the form ` word word `. Return the new end."""
    one, two = np.uint64(1), np.uint64(2)
    out[end], end = SPACE, end + one
    in_word = after_plus = False  # `after_plus`: a + followed a word of one letter, which is still open
    for position in range(first, last):
        code = codes[position]
        code_role = roles[code]
        if code_role > Role.GAP or after_plus:
            if code_role == Role.IGNORED:
                continue
            is_sign = code_role == Role.SIGN and _A <= out[end - one] <= _Z and out[end - two] == SPACE
            if is_sign and code == _PLUS and not after_plus:
                after_plus = True
                continue
            if after_plus and code == _PLUS:
                out[end], out[end + one], end = _PLUS, _PLUS, end + two
            elif is_sign and not after_plus:
                out[end], end = _HASH, end + one
            out[end], end = SPACE, end + np.uint64(in_word)
            in_word = after_plus = False
            if code_role == Role.WORD:
                out[end], out[end + one], end = code, SPACE, end + two
        # Where a word ends is unpredictable, so letters and gaps are written without a branch.
        is_letter = code_role == Role.LETTER
        lower = code + np.uint32(_A - _CAPITAL_A) * np.uint32(np.uint32(code - _CAPITAL_A) < 26)
        out[end] = lower if is_letter else np.uint64(SPACE)
        end += np.uint64(is_letter | in_word)
        in_word = is_letter
    out[end] = SPACE
    return end + np.uint64(in_word)


@inner
def _drop_long_numbers(
    codes: np.ndarray, begin: np.uint64, end: np.uint64, is_digit: np.ndarray
) -> np.uint64:
    """Put one space for each long run of digits and spaces in `codes[begin:end]`. Return the new end."""
    one = np.uint64(1)
    read = written = begin
    while read < end:
        if not is_digit[codes[read]]:
            codes[written] = codes[read]
            read += one
            written += one
            continue
        first, n_digits = written, 0
        while read < end and (is_digit[codes[read]] or codes[read] == SPACE):
            n_digits += is_digit[codes[read]]
            codes[written] = codes[read]
            read += one
            written += one
        if n_digits >= _DIGITS_OF_LONG_NUMBER:
            codes[first] = SPACE
            written = first + np.uint64(codes[first - one] != SPACE)
    return written


@inner
def _hash_words(
    codes: np.ndarray, begin: np.uint64, end: np.uint64, words: Spans, n_words: np.uint64
) -> tuple[np.uint64, np.uint64]:
    """Append the words of the text `codes[begin:end]`. Return the new `n_words`, and a hash of the text."""
    one, text_key = np.uint64(1), SEED
    while begin + one < end:
        key, position = extend(SEED, SPACE), begin + one
        while codes[position] != SPACE:
            key, position = extend(key, codes[position]), position + one
        key = extend(key, SPACE)
        words.keys[n_words], words.begins[n_words], words.sizes[n_words] = key, begin, position + one - begin
        n_words, begin, text_key = n_words + one, position, extend(text_key, key)
    return n_words, text_key
