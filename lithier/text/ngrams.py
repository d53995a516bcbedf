"""A vocabulary of word or character n-grams, and the counting of them in texts."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.compiled.hashing import fetch_keys, find_slot, slots_of
from lithier.compiled.instructions import count_ones, lowest_one
from lithier.compiled.rows import Rows, as_matrix, stack
from lithier.text.blocks import Extractor
from lithier.text.census import take_census
from lithier.text.inputs import Inputs, batches
from lithier.text.spans import SPAN, Ngrams, find_spans
from lithier.text.splitting import Words
from lithier.threads import thread_map, thread_stream

CHARACTERS_A_BATCH = 50_000  # so that what is made of a batch stays in the processor's cache


class Vocabulary(Extractor):
    """The known n-grams of one kind: their hashes, and end to end the texts of those that have a name."""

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
        """The n-gram. One of characters is in brackets, in which a space marks a word's edge."""
        spelling = self[feature]
        return f"[{spelling}]" if spelling and self.ngrams.of_characters else spelling[1:-1]

    def terms_in(self, inputs: Inputs) -> Callable[[int], str]:
        """The rows spell their own n-grams, even those that the vocabulary knows by their hashes alone."""
        census = take_census(inputs.words(self.column, self.ngrams.tokeniser), self.ngrams, sys.maxsize, 1)
        found = Vocabulary(self.column, self.ngrams, *census)
        places = {key: place for place, key in enumerate(census.keys.tolist())}
        return lambda feature: found.term(places[int(self.keys[feature])])

    def extract(self, inputs: Inputs) -> scipy.sparse.csr_matrix:
        """How often each text holds each known n-gram."""
        return as_matrix(self.rows(inputs))

    def rows(self, inputs: Inputs) -> Rows:
        """The same as the kernels take it."""
        return self.count(inputs.words(self.column, self.ngrams.tokeniser))

    def count(self, words: Words) -> Rows:
        """The same, of texts that are already cut into words."""
        most = self.ngrams.most_in(words.sizes())
        counts = Rows.with_room(len(most), np.minimum(most, len(self)).sum(), len(self))
        _count(words, self.ngrams, np.empty(most.max(), SPAN), self._slots, self.keys, counts)
        return counts.trimmed()


def count_ngrams(
    inputs: Inputs,
    column: int,
    kinds: Sequence[Ngrams],
    max_terms: int,
    fewest_to_name: int,
    n_jobs: int | None,
) -> list[tuple[Vocabulary, scipy.sparse.csr_matrix]]:
    """For each kind of n-gram, the vocabulary of a column of texts and its counts."""
    texts = Inputs([inputs.columns[column]])  # so that the caller's inputs do not keep the words
    words = [texts.words(0, kind.tokeniser) for kind in kinds]

    def learn(i: int) -> Vocabulary:
        return Vocabulary(column, kinds[i], *take_census(words[i], kinds[i], max_terms, fewest_to_name))

    vocabularies = thread_map(learn, range(len(kinds)), n_jobs)
    return [(each, _count_all(each, own, n_jobs)) for each, own in zip(vocabularies, words, strict=True)]


def _count_all(vocabulary: Vocabulary, words: Words, n_jobs: int | None) -> scipy.sparse.csr_matrix:
    def count(span: slice) -> Rows:
        return vocabulary.count(words._replace(starts=words.starts[span.start : span.stop + 1]))

    room = np.minimum(vocabulary.ngrams.most_in(words.sizes()), len(vocabulary)).sum()
    return as_matrix(stack(thread_stream(count, batches(words.sizes(), CHARACTERS_A_BATCH), n_jobs), room))


@kernel
def _count(
    words: Words, ngrams: Ngrams, spans: np.ndarray, slots: np.ndarray, keys: np.ndarray, counts: Rows
) -> None:
    """Fill `counts` with how often each text holds each known n-gram, the terms in rising order.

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
