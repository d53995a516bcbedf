"""Cut many texts into words in one compiled pass. `words.spaced_words` says the same in plain Python."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel
from lithier.text.words import Role, Tokeniser, fold, role

SPACE, _PLUS, _HASH, _A, _Z = map(ord, " +#az")
_N_ASCII, _N_CODE_POINTS = 0x80, 0x110000


class Words(NamedTuple):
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


def split_words(texts: Sequence[str], tokeniser: Tokeniser) -> Words:
    """The words of each text."""
    folded = [fold(text, tokeniser) for text in texts]
    codes = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), np.uint32)
    roles, rare = _known_roles(tokeniser), codes[codes >= _N_ASCII]
    for code in set(rare[roles[rare] == 0].tolist()):
        roles[code] = role(chr(code), tokeniser)
    # At worst every character is a word. The room that stays unused costs no memory.
    words = Words(np.empty(2 * (len(codes) + len(texts)), np.uint32), np.zeros(len(texts) + 1, np.int64))
    _split(codes, np.fromiter(map(len, folded), np.int64, len(folded)), roles, words)
    return words._replace(codes=words.codes[: words.starts[-1]])


@cache
def _known_roles(tokeniser: Tokeniser) -> np.ndarray:
    """Each code point's role, or 0 until it is met."""
    roles = np.zeros(_N_CODE_POINTS, np.uint8)
    roles[:_N_ASCII] = [role(chr(code), tokeniser) for code in range(_N_ASCII)]
    return roles


@kernel
def _split(codes: np.ndarray, sizes: np.ndarray, roles: np.ndarray, words: Words) -> None:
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
