"""Learn a vocabulary of word or character n-grams, and count them in texts.

N-grams are never built as strings: each is a span of code points, identified by a 64-bit hash. Among a
million terms, the chance that any two share a hash is about 3 in 100 million.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.hashing import SEED, extend, fetch_keys, find_slot, number, slots_of
from lithier.compiled.intrinsics import count_ones, lowest_one
from lithier.compiled.sparse import CsrArrays, stack
from lithier.text.blocks import Extractor
from lithier.text.inputs import Inputs, batches
from lithier.text.words import SPACE, Tokeniser, TokenizedTexts
from lithier.threads import thread_map, thread_stream

SPAN = np.dtype([("key", "u8"), ("begin", "u4"), ("size", "u4")], align=True)  # `begin` is within the text
# `df` is the document frequency. `distinct_df` leaves out texts that have the same words as an earlier one.
_TERM = np.dtype([("df", "u4"), ("distinct_df", "u4"), ("last_text", "u4"), ("begin", "u8"), ("size", "u4")])
CHARACTERS_PER_BATCH = 50_000  # so that a batch's intermediate arrays stay in the processor's cache


class Ngrams(NamedTuple):
    """A type of n-gram: of words, or of the characters within a word and the space on each side of it."""

    of_characters: bool
    shortest: int
    longest: int
    tokeniser: Tokeniser = Tokeniser.SECOND

    def max_count(self, sizes: np.ndarray) -> np.ndarray:
        """Return the maximum number of n-grams in texts with these numbers of code points."""
        return (sizes if self.of_characters else sizes // 2) * (self.longest - self.shortest + 1)


def count_ngrams(
    inputs: Inputs,
    column: int,
    ngram_types: Sequence[Ngrams],
    max_terms: int,
    min_texts_to_store_term: int,
    n_jobs: int | None,
) -> list[tuple[Vocabulary, CsrArrays]]:
    """Return the vocabulary and the counts of a text column, for each type of n-gram."""
    texts = Inputs([inputs.columns[column]])  # so that the caller's inputs do not keep the words
    words = [texts.words(0, ngram_type.tokeniser) for ngram_type in ngram_types]

    def learn(i: int) -> Vocabulary:
        return Vocabulary(
            column, ngram_types[i], *learn_terms(words[i], ngram_types[i], max_terms, min_texts_to_store_term)
        )

    vocabularies = thread_map(learn, range(len(ngram_types)), n_jobs)
    return [
        (vocabulary, _count_all(vocabulary, split, n_jobs))
        for vocabulary, split in zip(vocabularies, words, strict=True)
    ]


def _count_all(vocabulary: Vocabulary, words: TokenizedTexts, n_jobs: int | None) -> CsrArrays:
    def count(span: slice) -> CsrArrays:
        return vocabulary.count(words._replace(starts=words.starts[span.start : span.stop + 1]))

    capacity = np.minimum(vocabulary.ngrams.max_count(words.sizes()), len(vocabulary)).sum()
    return stack(thread_stream(count, batches(words.sizes(), CHARACTERS_PER_BATCH), n_jobs), capacity)


class Vocabulary(Extractor):
    """The known n-grams of one type: their hashes, and the concatenated texts of those stored by name."""

    gives_counts = True

    def __init__(
        self, column: int, ngrams: Ngrams, keys: np.ndarray, spellings: str, lengths: np.ndarray
    ) -> None:
        self.column = column
        self.ngrams, self.keys, self.spellings, self.lengths = ngrams, keys, spellings, lengths
        self._slots = slots_of(keys, len(keys))
        if np.count_nonzero(self._slots) < len(keys):
            raise ValueError("two terms have one hash")

    def __reduce__(self) -> tuple:
        return Vocabulary, (self.column, self.ngrams, self.keys, self.spellings, self.lengths)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, term: int) -> str:
        return self.spellings[self._ends[term] - self.lengths[term] : self._ends[term]]

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum(self.lengths, dtype=np.int64)

    def term(self, feature: int) -> str:
        """Return the n-gram. A character n-gram is in brackets, where a space marks a word boundary."""
        spelling = self[feature]
        return f"[{spelling}]" if spelling and self.ngrams.of_characters else spelling[1:-1]

    def terms_in(self, inputs: Inputs) -> Callable[[int], str]:
        """Return a function that names n-grams from these rows, even those stored only as hashes."""
        terms = learn_terms(inputs.words(self.column, self.ngrams.tokeniser), self.ngrams, sys.maxsize, 1)
        vocabulary = Vocabulary(self.column, self.ngrams, *terms)
        indices = {key: index for index, key in enumerate(terms.keys.tolist())}
        return lambda feature: vocabulary.term(indices[int(self.keys[feature])])

    def extract(self, inputs: Inputs) -> CsrArrays:
        """Count the known n-grams in each text."""
        return self.count(inputs.words(self.column, self.ngrams.tokeniser))

    def count(self, words: TokenizedTexts) -> CsrArrays:
        """Count the known n-grams in texts that are already split into words."""
        most = self.ngrams.max_count(words.sizes())
        counts = CsrArrays.allocate(len(most), np.minimum(most, len(self)).sum(), len(self))
        _count(words, self.ngrams, np.empty(most.max(), SPAN), self._slots, self.keys, counts)
        return counts.trimmed()


@kernel
def _count(
    words: TokenizedTexts,
    ngrams: Ngrams,
    spans: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    counts: CsrArrays,
) -> None:
    """Fill `counts` with each text's count of each known n-gram, with the terms in ascending order.

    Nothing is sorted. A term sets its bit in `marks`, and that word's bit in `summary`; reading the bits
    back gives each term once and in order.
    """
    tallies, marks = np.zeros(len(keys), np.uint32), np.zeros(len(keys) // 64 + 1, np.uint64)
    summary = np.zeros(len(marks) // 64 + 1, np.uint64)
    end, one, bits = np.uint64(0), np.uint64(1), np.uint64(64)
    for text in range(len(words.starts) - 1):
        n_spans = find_spans(words, text, ngrams, spans)
        fetch_keys(slots, keys, spans[:n_spans])
        for i in range(n_spans):
            known = slots[find_slot(slots, keys, spans[i].key)]
            if known:
                term = np.uint64(known) - one
                tallies[term] += 1
                marks[term // bits] |= one << (term % bits)
                summary[term // bits // bits] |= one << (term // bits % bits)
        for group in range(np.uint64(len(summary))):
            marked_words, summary[group] = summary[group], 0
            for _ in range(count_ones(marked_words)):
                word = group * bits + lowest_one(marked_words)
                marked_words &= marked_words - one
                marked, marks[word] = marks[word], 0
                for _ in range(count_ones(marked)):
                    term = word * bits + lowest_one(marked)
                    marked &= marked - one
                    counts.columns[end], counts.values[end], tallies[term] = term, tallies[term], 0
                    end += one
        counts.starts[text + 1] = end


class Terms(NamedTuple):
    """N-grams, in the order in which they first occur."""

    keys: np.ndarray  # their hashes
    spellings: str  # their texts, concatenated
    lengths: np.ndarray  # 0 for an n-gram that is stored only as a hash


def learn_terms(words: TokenizedTexts, ngrams: Ngrams, max_terms: int, min_texts_to_store_term: int) -> Terms:
    """Return the `max_terms` n-grams of highest document frequency.

    Those in fewer than `min_texts_to_store_term` distinct texts are stored only as hashes.
    """
    keys, terms = _all_terms(words, ngrams)
    if len(keys) > max_terms:
        kept = _most_frequent(keys, terms["df"], max_terms)
        keys, terms = keys[kept], terms[kept]
    lengths = np.where(terms["distinct_df"] >= min_texts_to_store_term, terms["size"], 0).astype(np.int64)
    codes = _join_spans(words.codes, terms["begin"].astype(np.int64), lengths)
    return Terms(keys.copy(), str(codes.data, "utf-32-le"), lengths)


def _all_terms(words: TokenizedTexts, ngrams: Ngrams) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash and record of every distinct n-gram. The table grows whenever it is full."""
    longest = int(ngrams.max_count(words.sizes().max()))
    spans, keys, terms = np.empty(longest, SPAN), np.empty(0, np.uint64), np.empty(0, _TERM)
    is_original = np.zeros(len(words.starts) - 1, np.uint32)
    is_original[number(_hash_texts(words))[1]] = 1
    text = 0
    while text < len(words.starts) - 1:
        n_terms, capacity = len(keys), max(4 * len(keys), len(keys) + longest, 2**17)
        keys, terms = _grow(keys, capacity), _grow(terms, capacity)
        text, n_terms = _add_terms(
            words, is_original, text, ngrams, spans, slots_of(keys[:n_terms], capacity), keys, terms, n_terms
        )
        keys, terms = keys[:n_terms], terms[:n_terms]
    return keys, terms


def _grow(array: np.ndarray, size: int) -> np.ndarray:
    larger = np.empty(size, array.dtype)
    larger[: len(array)] = array
    return larger


def _most_frequent(keys: np.ndarray, df: np.ndarray, n: int) -> np.ndarray:
    """Mark the `n` most frequent terms.

    Ties are broken by hash, because position would favour the classes at the top of a sorted file.
    """
    least = np.partition(df, -n)[-n]
    above, tied = df > least, df == least
    last = n - np.count_nonzero(above) - 1
    return above | (tied & (keys <= np.partition(keys[tied], last)[last]))


@kernel
def _hash_texts(words: TokenizedTexts) -> np.ndarray:
    hashes = np.empty(len(words.starts) - 1, np.uint64)
    for text in range(len(hashes)):
        key = SEED
        for position in range(words.starts[text], words.starts[text + 1]):
            key = extend(key, words.codes[position])
        hashes[text] = key
    return hashes


@kernel
def _add_terms(
    words: TokenizedTexts,
    is_original: np.ndarray,
    first: int,
    ngrams: Ngrams,
    spans: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    terms: np.ndarray,
    n_terms: int,
) -> tuple[int, int]:
    """Add the n-grams of the texts from `first` on, while they fit. Return the next text and `n_terms`."""
    for text in range(first, len(words.starts) - 1):
        n_spans = find_spans(words, text, ngrams, spans)
        if n_terms + np.int64(n_spans) > len(keys):
            return text, n_terms
        fetch_keys(slots, keys, spans[:n_spans])
        for i in range(n_spans):
            slot = find_slot(slots, keys, spans[i].key)
            if not slots[slot]:
                keys[n_terms], term = spans[i].key, terms[n_terms]
                term.df, term.distinct_df, term.last_text = 1, 1, text
                term.begin, term.size = words.starts[text] + spans[i].begin, spans[i].size
                n_terms += 1
                slots[slot] = n_terms
            term = terms[np.uint32(slots[slot] - 1)]
            term.df += 1 if term.last_text != text else 0
            term.distinct_df += is_original[text] if term.last_text != text else 0
            term.last_text = text
    return len(words.starts) - 1, n_terms


@kernel
def _join_spans(codes: np.ndarray, begins: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate these spans of the code points."""
    joined, end = np.empty(lengths.sum(), np.uint32), 0
    for term in range(len(begins)):
        for position in range(begins[term], begins[term] + lengths[term]):
            joined[end] = codes[position]
            end += 1
    return joined


@kernel(inline="always")
def find_spans(words: TokenizedTexts, text: int, ngrams: Ngrams, spans: np.ndarray) -> np.uint64:
    """Write a text's n-grams to `spans`, ordered by start and then by size, and return their number."""
    codes = words.codes[words.starts[text] : words.starts[text + 1]]
    n_codes, found, one = np.uint64(len(codes)), np.uint64(0), np.uint64(1)
    for begin in range(n_codes - one):
        if not (ngrams.of_characters or codes[begin] == SPACE):
            continue
        key, units = extend(SEED, codes[begin]), 1 if ngrams.of_characters else 0
        if units >= ngrams.shortest:
            spans[found].key, spans[found].begin, spans[found].size = key, begin, 1
            found += one
        position = begin + one
        while units < ngrams.longest and position < n_codes:
            key, closes_word = extend(key, codes[position]), codes[position] == SPACE
            position += one
            if ngrams.of_characters or closes_word:
                units += 1
                if units >= ngrams.shortest:
                    spans[found].key, spans[found].begin, spans[found].size = key, begin, position - begin
                    found += one
                if ngrams.of_characters and closes_word:
                    break
    return found
