"""Which terms a model of confidential texts must not hold.

A hash hides only what cannot be tried in full. There are few enough character n-grams, numbers and pairs of
Han characters to try them all, and the rare ones would then spell out a name or a card number.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lithier.text.words import (
    N_CODE_POINTS,
    SPACE,
    SYLLABIC_RANGES,
    Tokeniser,
    TokenizedTexts,
    split_again,
    split_words,
)

MIN_TEXTS = 3
MIN_ROWS = 10
DIGITS_OF_LONG_NUMBER = 9
_DIGIT = 2
_SYLLABLE = 1


class RareTerms(NamedTuple):
    """What becomes of the terms that few training rows hold. By default they are features like any other."""

    are_dropped: bool = False  # if they can be tried in full; long numbers then go too, however common
    are_hashed: bool = False  # whether a term of fewer than `MIN_TEXTS` texts is stored without its spelling


KEPT_AND_SPELLED = RareTerms()


def is_rare(n_texts: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """Mark the rare terms, given how many different texts and how many rows hold each."""
    return (n_texts < MIN_TEXTS) & (n_rows < MIN_ROWS)


def can_be_tried(codes: np.ndarray, begins: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Mark the spans of words that have a digit, or two Han or kana characters."""
    kinds = _kinds()[codes]
    positions = np.flatnonzero(kinds != 0)
    sums = np.append(0, np.cumsum(kinds[positions], dtype=np.int64))
    begins = begins.astype(np.int64)
    before = sums[np.searchsorted(positions, begins)]
    after = sums[np.searchsorted(positions, begins + sizes)]
    return after - before >= _DIGIT


def _long_numbers(texts: TokenizedTexts) -> tuple[np.ndarray, np.ndarray]:
    """Return the position and the text of each digit in a long run, which spaces and signs do not end."""
    digits = np.flatnonzero(_kinds()[texts.codes] == _DIGIT)
    gaps = np.diff(digits, prepend=0)
    # Signs have become one space, and two stand between texts.
    goes_on = (gaps == 1) | ((gaps == 2) & (texts.codes[digits - 1] == SPACE))
    runs = np.cumsum(~goes_on)
    positions = digits[np.bincount(runs)[runs] >= DIGITS_OF_LONG_NUMBER]
    return positions, np.searchsorted(texts.starts.view(np.int64), positions, "right") - 1


def without_long_numbers(texts: TokenizedTexts, tokeniser: Tokeniser, n_private: int) -> TokenizedTexts:
    """Take the long numbers out of the first `n_private` texts.

    >>> texts = split_words(["Card 4111-1111 1111-1111, error 404"], Tokeniser.SECOND)
    >>> without_long_numbers(texts, Tokeniser.SECOND, 1).texts()
    [' card error 404 ']
    """
    positions, rows = _long_numbers(texts)
    positions = positions[rows < n_private]
    if not len(positions):
        return texts
    codes = texts.codes.copy()
    codes[positions] = SPACE
    return split_again(texts._replace(codes=codes), tokeniser)


def are_secret(values: Sequence[str], n_texts: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """Mark the values of a category that are rare and can be tried in full, or that hold a long number."""
    texts = split_words(values, Tokeniser.SECOND)
    is_secret = is_rare(n_texts, n_rows) & can_be_tried(texts.codes, texts.starts[:-1], texts.sizes())
    is_secret[_long_numbers(texts)[1]] = True
    return is_secret


@cache
def _kinds() -> np.ndarray:
    """Return `_DIGIT`, `_SYLLABLE` or 0 for each code point."""
    kinds = np.zeros(N_CODE_POINTS, np.uint8)
    characters = np.arange(0x20000, dtype=np.uint32).view("U1")  # the later planes have no digits
    kinds[np.flatnonzero(np.strings.isdecimal(characters))] = _DIGIT
    for first, last in SYLLABIC_RANGES:
        kinds[first : last + 1] = _SYLLABLE
    return kinds
