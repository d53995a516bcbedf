"""Find word or character n-grams in texts, and count those of a vocabulary.

N-grams are never built as strings: each is a span of code points, identified by a 64-bit hash. Among a
million terms, the chance that any two share a hash is about 3 in 100 million.

A character n-gram lies within one word. So those of each distinct word are hashed and looked up once, and a
text's counts are summed from its words' lists of terms.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.hashing import SEED, HashTable, extend, number
from lithier.compiled.intrinsics import prefetch
from lithier.compiled.sparse import CsrArrays
from lithier.text.blocks import Extractor
from lithier.text.inputs import Inputs
from lithier.text.terms import Terms
from lithier.text.words import LATEST, Spans, Tokeniser, TokenizedTexts


class Ngrams(NamedTuple):
    """A type of n-gram: of words, or of the characters within a word and the space on each side of it."""

    of_characters: bool
    shortest: int
    longest: int
    tokeniser: Tokeniser = LATEST

    def find(self, texts: TokenizedTexts) -> Occurrences:
        """Return the texts' n-grams, ordered by start and then by size."""
        if self.of_characters:
            return self._find_in_words(texts)
        return self._find_in_texts(texts)

    @property
    def n_sizes(self) -> int:
        """The number of sizes, which is the most n-grams that start at one place."""
        return self.longest - self.shortest + 1

    def _find_in_texts(self, texts: TokenizedTexts) -> Occurrences:
        """Find the word n-grams. Each text is one group."""
        words = texts.words
        spans = Spans.allocate(len(texts.keys), len(words.keys) * self.n_sizes)
        _word_ngrams(texts.codes, words, self.shortest, self.longest, spans)
        starts = np.arange(len(words.starts), dtype=np.uint64)
        return Occurrences(
            spans=spans.trimmed(),
            starts=starts,
            groups=starts[:-1].astype(np.uint32),
            most=np.diff(spans.starts).view(np.int64),
        )

    def _find_in_words(self, texts: TokenizedTexts) -> Occurrences:
        """Find the character n-grams. Each distinct word is one group."""
        words = texts.words
        numbers, firsts = number(words.keys)
        begins = words.begins[firsts]
        sizes = words.sizes[firsts]
        spans = Spans.allocate(len(firsts), int(sizes.sum()) * self.n_sizes)
        _character_ngrams(texts.codes, begins, sizes, self.shortest, self.longest, spans)
        return Occurrences(
            spans=spans.trimmed(), starts=words.starts, groups=numbers, most=texts.sizes() * self.n_sizes
        )


class Occurrences(NamedTuple):
    """Groups of n-grams, and each text's list of groups. A group is a distinct word, or else a whole text."""

    spans: Spans
    starts: np.ndarray  # of each text's list
    groups: np.ndarray
    most: np.ndarray  # a bound on each text's number of n-grams

    def tally(self, terms: np.ndarray, n_terms: int) -> CsrArrays:
        """Count the terms of each text. `terms` has each span's term, or `n_terms` if it is unknown."""
        counts = CsrArrays.allocate(len(self.most), np.minimum(self.most, n_terms).sum(), n_terms)
        n_groups = len(self.spans.starts) - 1
        tallies = _Tallies(
            of_groups=np.zeros(n_groups, np.float32),
            of_terms=np.zeros(n_terms + 1, np.float32),
            groups=np.empty(n_groups + 1, np.uint32),
        )
        _tally(self.starts, self.groups, self.spans.starts, terms, tallies, counts)
        return counts.trimmed()


class Vocabulary(Extractor):
    """The known n-grams of one type: their hashes, and the concatenated texts of those stored by name."""

    gives_counts = True

    def __init__(
        self, column: int, ngrams: Ngrams, keys: np.ndarray, spellings: str, lengths: np.ndarray
    ) -> None:
        self._table = HashTable.of(keys)
        if len(self._table.keys) < len(keys):
            raise ValueError("two terms have one hash")
        self.column = column
        self.ngrams = ngrams
        self.keys = self._table.keys
        self.spellings = spellings
        self.lengths = lengths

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
        if spelling and self.ngrams.of_characters:
            return f"[{spelling}]"
        return spelling[1:-1]  # without the space on each side

    def terms_in(self, inputs: Inputs, column_name: str) -> Terms:
        """Return the word n-grams. For character n-grams, which nobody reads, return the words."""
        texts = inputs.words(self.column, self.ngrams.tokeniser)
        ngrams = self.ngrams.find(texts).spans
        named = texts.words if self.ngrams.of_characters else ngrams
        of_rows, firsts = number(named.keys)
        if self.ngrams.of_characters:
            feature_starts = ngrams.starts
            features = self._table.find(ngrams.keys)
        else:
            feature_starts = np.arange(len(firsts) + 1)
            features = self._table.find(ngrams.keys[firsts])
        return Terms(
            row_starts=named.starts,
            of_rows=of_rows,
            feature_starts=feature_starts,
            features=features,
            n_features=len(self),
            keys=named.keys[firsts],
            text=str(texts.codes.data, "utf-32-le"),
            begins=named.begins[firsts] + 1,  # without the space on each side
            sizes=named.sizes[firsts] - 2,
        )

    def extract(self, inputs: Inputs) -> CsrArrays:
        """Count the known n-grams in each text. A row's terms are not sorted."""
        texts = inputs.words(self.column, self.ngrams.tokeniser)
        occurrences = self.ngrams.find(texts)
        terms = self._table.find(occurrences.spans.keys)
        return occurrences.tally(terms, len(self))


@kernel
def _word_ngrams(codes: np.ndarray, words: Spans, shortest: int, longest: int, ngrams: Spans) -> None:
    """Fill `ngrams` with a group for each text."""
    found, one = np.uint64(0), np.uint64(1)
    for text in range(len(words.starts) - 1):
        text_end = words.starts[text + 1]
        for first in range(words.starts[text], text_end):
            key, begin, word = words.keys[first], words.begins[first], np.uint64(first)
            end = begin + words.sizes[first]
            for n_words in range(1, longest + 1):
                if n_words >= shortest:
                    ngrams.keys[found], ngrams.begins[found], ngrams.sizes[found] = key, begin, end - begin
                    found += one
                word += one
                if n_words == longest or word == text_end:
                    break
                for _ in range(words.sizes[word] - one):
                    key, end = extend(key, codes[end]), end + one
        ngrams.starts[text + 1] = found


@kernel
def _character_ngrams(
    codes: np.ndarray, begins: np.ndarray, sizes: np.ndarray, shortest: int, longest: int, ngrams: Spans
) -> None:
    """Fill `ngrams` with a group for each of the words that have these spans."""
    found, one = np.uint64(0), np.uint64(1)
    for word in range(len(begins)):
        end = begins[word] + sizes[word]
        for begin in range(begins[word], end - one):  # the last space is the next word's
            key = SEED
            for size in range(one, min(np.uint64(longest), end - begin) + one):
                key = extend(key, codes[begin + size - one])
                ngrams.keys[found], ngrams.begins[found], ngrams.sizes[found] = key, begin, size
                found += np.uint64(size >= np.uint64(shortest))
        ngrams.starts[word + 1] = found


class _Tallies(NamedTuple):
    """Working memory for one text at a time. The tallies are 0 between texts."""

    of_groups: np.ndarray
    of_terms: np.ndarray
    groups: np.ndarray  # the text's distinct groups


@kernel
def _tally(
    starts: np.ndarray,
    groups: np.ndarray,
    group_starts: np.ndarray,
    terms: np.ndarray,
    tallies: _Tallies,
    counts: CsrArrays,
) -> None:
    """Fill `counts` with the number of times that each text's groups have each term.

    Whether a group or a term is new to the text is unpredictable, so it is listed first and kept afterwards.
    """
    of_groups, of_terms, distinct = tallies
    end, one = np.uint64(0), np.uint64(1)
    for text in range(len(counts.starts) - 1):
        n_distinct = np.uint64(0)
        for i in range(starts[text], starts[text + 1]):
            group = distinct[n_distinct] = groups[i]
            n_distinct += np.uint64(of_groups[group] == 0)
            of_groups[group] += np.float32(1)
            prefetch(terms, group_starts[group])
        of_terms[counts.n_columns] = 1  # so that the unknown term is never new
        for i in range(n_distinct):
            group = distinct[i]
            times, of_groups[group] = of_groups[group], 0
            for position in range(group_starts[group], group_starts[group + one]):
                term = counts.columns[end] = terms[position]
                end += np.uint64(of_terms[term] == 0)
                of_terms[term] += times
        for entry in range(counts.starts[text], end):
            counts.values[entry], of_terms[counts.columns[entry]] = of_terms[counts.columns[entry]], 0
        counts.starts[text + 1] = end
