"""Which terms a model of confidential texts must not hold.

A hash hides only what cannot be tried in full. There are few enough character n-grams, numbers and pairs of
Han characters to try them all, and the rare ones would then spell out a name or a card number.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel
from lithier.text.words import LATEST, SYLLABIC_RANGES, digits, split_words

MIN_TEXTS = 3
MIN_ROWS = 10
_DIGIT = 2  # which is as telling as two syllables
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
    marks = np.empty(len(begins), bool)
    _mark_spans(codes, begins, sizes, _kinds(), marks)
    return marks


def are_secret(values: Sequence[str], n_texts: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """Mark the values of a category that are rare and can be tried in full, or that hold a long number."""
    texts = split_words(values, LATEST)
    without_long_numbers = split_words(values, LATEST, n_private=len(values))
    has_long_number = texts.keys != without_long_numbers.keys
    begins = texts.starts[:-1].astype(np.int64)
    is_guessable = can_be_tried(texts.codes, begins, texts.sizes())
    return has_long_number | (is_rare(n_texts, n_rows) & is_guessable)


@cache
def _kinds() -> np.ndarray:
    """Return `_DIGIT`, `_SYLLABLE` or 0 for each code point."""
    kinds = digits() * np.uint8(_DIGIT)
    for first, last in SYLLABIC_RANGES:
        kinds[first : last + 1] = _SYLLABLE
    return kinds


@kernel
def _mark_spans(
    codes: np.ndarray, begins: np.ndarray, sizes: np.ndarray, kinds: np.ndarray, marks: np.ndarray
) -> None:
    for span in range(len(marks)):
        total = 0
        for position in range(begins[span], begins[span] + sizes[span]):
            total += kinds[codes[position]]
        marks[span] = total >= _DIGIT
