"""Find a text's n-grams without making a string of any: each is a span of its code points, known by a hash.

Among a million terms, the chance that any two share their 64-bit hash is about 3 in 100 million.
"""

from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.hashing import SEED, extend
from lithier.text.splitting import SPACE, Words
from lithier.text.words import Tokeniser

SPAN = np.dtype([("key", "u8"), ("begin", "u4"), ("size", "u4")], align=True)  # `begin` is within the text


class Ngrams(NamedTuple):
    """Which n-grams: of words, or of the characters within a word and the space on each side of it."""

    of_characters: bool
    shortest: int
    longest: int
    tokeniser: Tokeniser = Tokeniser.SECOND

    def most_in(self, sizes: np.ndarray) -> np.ndarray:
        """The most n-grams that texts with so many code points can hold."""
        return (sizes if self.of_characters else sizes // 2) * (self.longest - self.shortest + 1)


@kernel(inline="always")
def find_spans(words: Words, text: int, ngrams: Ngrams, spans: np.ndarray) -> np.uint64:
    """Put a text's n-grams in `spans`, by where they begin and then by size, and say how many there are."""
    codes = words.codes[words.starts[text] : words.starts[text + 1]]
    n_codes, found, one = np.uint64(len(codes)), np.uint64(0), np.uint64(1)
    for begin in range(n_codes - one):
        if not (ngrams.of_characters or codes[begin] == SPACE):
            continue
        key, units = extend(SEED, codes[begin]), 1 if ngrams.of_characters else 0
        if units >= ngrams.shortest:
            spans[found].key, spans[found].begin, spans[found].size = key, begin, 1
            found += one
        at = begin + one
        while units < ngrams.longest and at < n_codes:
            key, closes_word = extend(key, codes[at]), codes[at] == SPACE
            at += one
            if ngrams.of_characters or closes_word:
                units += 1
                if units >= ngrams.shortest:
                    spans[found].key, spans[found].begin, spans[found].size = key, begin, at - begin
                    found += one
                if ngrams.of_characters and closes_word:
                    break
    return found
