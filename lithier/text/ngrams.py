"""Count word or character n-grams without making a Python string of any.

A batch of texts is one array of code points, an n-gram is a span of it, and a span is known by a 64-bit
hash. Among a million terms, the chance that any two share a hash is about 3 in 100 million.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from lithier.compiled import kernel
from lithier.text.blocks import Extractor
from lithier.text.inputs import Inputs
from lithier.text.words import Tokeniser, spaced_words
from lithier.threads import thread_map

CHARACTERS_A_BATCH = 100_000
_SPACE = ord(" ")


class Batch(NamedTuple):
    """Texts as ` word word `, end to end."""

    codes: np.ndarray
    starts: np.ndarray

    @staticmethod
    def of(texts: Sequence[str], tokeniser: Tokeniser = Tokeniser.SECOND) -> "Batch":
        padded = [f" {spaced_words(text, tokeniser)} " for text in texts]
        codes = np.frombuffer("".join(padded).encode("utf-32-le"), np.uint32)
        return Batch(codes, np.cumsum([0, *map(len, padded)]))


class Ngrams(NamedTuple):
    """Which n-grams: of words, or of the characters within a word and the space on each side of it."""

    of_characters: bool
    shortest: int
    longest: int
    tokeniser: Tokeniser = Tokeniser.SECOND


class Vocabulary(Extractor):
    """The known n-grams of one kind: their hashes, and their texts end to end."""

    gives_counts = True

    def __init__(
        self, column: int, ngrams: Ngrams, keys: np.ndarray, spellings: str, lengths: np.ndarray
    ) -> None:
        self.column = column
        self.ngrams, self.keys, self.spellings, self.lengths = ngrams, keys, spellings, lengths
        self._ends = np.cumsum(lengths, dtype=np.int64)
        self._index = pd.Index(keys)
        if not self._index.is_unique:  # also builds the hash table now, before threads share it
            raise ValueError("two terms have one hash")

    def __reduce__(self) -> tuple:
        return Vocabulary, (self.column, self.ngrams, self.keys, self.spellings, self.lengths)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, term: int) -> str:
        return self.spellings[self._ends[term] - self.lengths[term] : self._ends[term]]

    def term(self, feature: int) -> str:
        """The n-gram. One of characters is in brackets, in which a space marks a word's edge."""
        return f"[{self[feature]}]" if self.ngrams.of_characters else self[feature][1:-1]

    def extract(self, inputs: Inputs) -> sparse.csr_matrix:
        """How often each text holds each known n-gram."""
        keys, _, starts = _find(Batch.of(inputs.columns[self.column], self.ngrams.tokeniser), self.ngrams)
        return _tally(self._index.get_indexer(keys), starts, len(self))


class Census(NamedTuple):
    """One batch, counted over its own n-grams."""

    keys: np.ndarray
    spellings: np.ndarray
    lengths: np.ndarray
    counts: sparse.csr_matrix

    @staticmethod
    def of(batch: Batch, ngrams: Ngrams) -> "Census":
        keys, spans, starts = _find(batch, ngrams)
        terms, distinct = pd.factorize(keys)
        begins, ends = spans[_firsts(terms)].T
        lengths = ends - begins
        spellings = _concatenate(batch.codes, begins, lengths)
        return Census(distinct, spellings, lengths, _tally(terms, starts, len(distinct)))


def count_ngrams(
    inputs: Inputs, column: int, kinds: Sequence[Ngrams], max_terms: int, n_jobs: int | None
) -> list[tuple[Vocabulary, sparse.csr_matrix]]:
    """For each kind of n-gram, the vocabulary of a column of texts and its counts."""

    def count(part: Inputs) -> list[Census]:
        batch = Batch.of(part.columns[column])
        return [Census.of(batch, kind) for kind in kinds]

    censuses = list(zip(*thread_map(count, inputs.in_batches(CHARACTERS_A_BATCH), n_jobs), strict=True))
    return thread_map(lambda i: merge(censuses[i], column, kinds[i], max_terms), range(len(kinds)), n_jobs)


def merge(
    censuses: Sequence[Census], column: int, ngrams: Ngrams, max_terms: int
) -> tuple[Vocabulary, sparse.csr_matrix]:
    """One vocabulary of the n-grams that most documents hold, and the counts of all batches over it."""
    terms, keys = pd.factorize(np.concatenate([census.keys for census in censuses]))
    holders = np.concatenate([np.bincount(c.counts.indices, minlength=len(c.keys)) for c in censuses])
    kept = np.arange(len(keys))
    if len(keys) > max_terms:
        # Ties go by hash, not by position, which would favour the classes at the top of a sorted file.
        kept = np.sort(np.lexsort((keys, -np.bincount(terms, holders)))[:max_terms])
    numbers = np.full(len(keys), -1)
    numbers[kept] = np.arange(len(kept))

    lengths = np.concatenate([census.lengths for census in censuses])
    firsts = _firsts(terms)[kept]
    spellings = np.concatenate([census.spellings for census in censuses])
    spellings = _concatenate(spellings, (np.cumsum(lengths) - lengths)[firsts], lengths[firsts])
    vocabulary = Vocabulary(
        column, ngrams, keys[kept], spellings.tobytes().decode("utf-32-le"), lengths[firsts]
    )

    renumberings = np.split(numbers[terms], np.cumsum([len(census.keys) for census in censuses])[:-1])
    parts = [
        _tally(renumber[census.counts.indices], census.counts.indptr, len(kept), census.counts.data)
        for census, renumber in zip(censuses, renumberings, strict=True)
    ]
    return vocabulary, sparse.vstack(parts, format="csr")


def _firsts(terms: np.ndarray) -> np.ndarray:
    """Where each term first occurs, given that terms are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(terms), prepend=-1))


def _concatenate(codes: np.ndarray, begins: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return codes[np.repeat(begins - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())]


def _tally(
    terms: np.ndarray, starts: np.ndarray, n_terms: int, counts: np.ndarray | None = None
) -> sparse.csr_matrix:
    """A count matrix from each document's terms, -1 standing for an unknown one."""
    counts = np.ones(len(terms), np.float32) if counts is None else counts
    arrays = counts * (terms >= 0), terms.clip(0).astype(np.int32), starts.astype(np.int32)
    matrix = sparse.csr_matrix(arrays, shape=(len(starts) - 1, max(n_terms, 1)))
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    matrix.resize(len(starts) - 1, n_terms)
    return matrix


@kernel
def _find(batch: Batch, ngrams: Ngrams) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hash and span of every n-gram, and where each document's n-grams start."""
    codes = batch.codes
    n_units = len(codes) if ngrams.of_characters else np.count_nonzero(codes == _SPACE)
    room = n_units * (ngrams.longest - ngrams.shortest + 1)
    keys, spans = np.empty(room, np.uint64), np.empty((room, 2), np.int32)
    starts = np.zeros(len(batch.starts), np.int64)
    found = 0
    for document in range(len(starts) - 1):
        stop = batch.starts[document + 1]
        for begin in range(batch.starts[document], stop - 1):
            opens_word = codes[begin] == _SPACE and codes[begin + 1] != _SPACE
            if not (opens_word or (ngrams.of_characters and codes[begin] != _SPACE)):
                continue
            key, units = np.uint64(0xCBF29CE484222325), 0
            for at in range(begin, stop):
                key = (key ^ np.uint64(codes[at])) * np.uint64(0x9E3779B97F4A7C15)
                key ^= key >> np.uint64(29)
                closes_word = at > begin and codes[at] == _SPACE
                if ngrams.of_characters or closes_word:
                    units += 1
                    if units >= ngrams.shortest:
                        keys[found], spans[found, 0], spans[found, 1] = key, begin, at + 1
                        found += 1
                    if units == ngrams.longest or (ngrams.of_characters and closes_word):
                        break
        starts[document + 1] = found
    return keys[:found], spans[:found], starts
