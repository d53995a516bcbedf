"""Learn the vocabularies of a column of texts, and count their n-grams in it.

Each batch of texts is counted by itself, on any core, and gets a column for each of its terms. Then the
columns of equal terms are merged.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lithier.compiled.hashing import number
from lithier.compiled.sparse import CsrArrays, Stack, column_totals, move_columns, ranges
from lithier.text.inputs import Inputs
from lithier.text.ngrams import Ngrams, Vocabulary
from lithier.text.rare_terms import MIN_TEXTS, RareTerms, can_be_tried, is_rare
from lithier.text.words import TokenizedTexts, split_words
from lithier.threads import thread_map, thread_stream

CHARACTERS_PER_BATCH = 1_000_000


class CountedBatch(NamedTuple):
    """The distinct n-grams of a batch of texts, and what is kept of those texts."""

    keys: np.ndarray
    begins: np.ndarray  # this and the next place the term's first occurrence in `codes`
    sizes: np.ndarray
    codes: np.ndarray
    text_keys: np.ndarray


class _BatchCounts(NamedTuple):
    """The counts of one type of n-gram, with a column for each term of each batch."""

    ngrams: Ngrams
    counts: CsrArrays
    batches: list[CountedBatch]


class _DistinctTerms(NamedTuple):
    """The distinct terms among the columns of `_BatchCounts`."""

    keys: np.ndarray
    first_columns: np.ndarray
    term_of_column: np.ndarray

    @staticmethod
    def of(batches: Sequence[CountedBatch]) -> "_DistinctTerms":
        column_keys = np.concatenate([batch.keys for batch in batches])
        terms, firsts = number(column_keys)
        terms = terms.astype(np.intp)  # or each use as an index would convert it
        return _DistinctTerms(column_keys[firsts], firsts, terms)

    def frequencies(self, counts: CsrArrays, is_counted: np.ndarray) -> np.ndarray:
        """Return how many of the marked rows have each term."""
        return np.bincount(self.term_of_column, column_totals(counts, is_counted)[0])

    def merge_columns(self, counts: CsrArrays, kept: np.ndarray) -> CsrArrays:
        """Return the counts with one column for each of the kept terms, in their order."""
        targets = np.full(len(self.keys), -1, np.int32)
        targets[kept] = np.arange(len(kept))
        targets = targets[self.term_of_column]
        return move_columns(counts, targets, targets >= 0, len(kept))


def count_ngrams(
    inputs: Inputs,
    column: int,
    ngram_types: Sequence[Ngrams],
    max_terms: int,
    n_jobs: int | None,
    rare_terms: RareTerms,
    n_public: int = 0,
) -> list[tuple[Vocabulary, CsrArrays]]:
    """Return the vocabulary and the counts of a text column, for each type of n-gram.

    A vocabulary has the `max_terms` n-grams of highest document frequency, in the order in which they first
    occur, or by frequency where rare terms are dropped. The last `n_public` texts keep all their n-grams.
    """
    n_private = len(inputs) - n_public if rare_terms.are_dropped else 0
    is_public = np.arange(len(inputs)) >= n_private
    min_texts_to_spell = MIN_TEXTS if rare_terms.are_hashed else 0

    def learn(counted: _BatchCounts) -> tuple[Vocabulary, CsrArrays]:
        ngrams, counts, batches = counted
        terms = _DistinctTerms.of(batches)
        is_copy = _mark_copies(batches)
        text_frequencies = terms.frequencies(counts, ~is_copy)
        row_frequencies = text_frequencies + terms.frequencies(counts, is_copy)

        if n_private:
            is_dropped = is_rare(text_frequencies, row_frequencies)
            if n_public:
                is_dropped &= terms.frequencies(counts, is_public) == 0
            if not ngrams.of_characters:
                # A rare word stays, as a hash, unless someone could find it by trying all its spellings.
                rare = np.flatnonzero(is_dropped)
                is_dropped[rare] = _can_be_tried(batches, terms.first_columns[rare])
            kept = np.flatnonzero(~is_dropped)
            kept = kept[_most_frequent(terms.keys[kept], row_frequencies[kept], max_terms)]
            kept = kept[_by_frequency(terms.keys[kept], row_frequencies[kept])]
        else:
            kept = np.flatnonzero(_most_frequent(terms.keys, row_frequencies, max_terms))

        is_spelled = text_frequencies[kept] >= min_texts_to_spell
        lengths = np.zeros(len(kept), np.int64)
        spellings, lengths[is_spelled] = _spell(batches, terms.first_columns[kept[is_spelled]])
        vocabulary = Vocabulary(column, ngrams, terms.keys[kept], spellings, lengths)
        return vocabulary, terms.merge_columns(counts, kept)

    texts = Inputs([inputs.columns[column]])
    by_type = _count_batches(texts, ngram_types, n_private, n_jobs)
    return thread_map(learn, by_type, n_jobs)


def _count_batches(
    cells: Inputs, ngram_types: Sequence[Ngrams], n_private: int, n_jobs: int | None
) -> list[_BatchCounts]:
    """Count each type of n-gram, batch by batch.

    The first `n_private` texts are counted without their long numbers.
    """
    tokeniser = ngram_types[0].tokeniser  # new vocabularies all have the latest

    def count(span: slice) -> list[tuple[CsrArrays, CountedBatch]]:
        texts = split_words(cells.columns[0][span], tokeniser, n_private - span.start)
        return [count_batch(ngrams, texts) for ngrams in ngram_types]

    n_characters = int(cells.sizes().sum())
    stacks = [Stack(n_characters * ngrams.n_sizes) for ngrams in ngram_types]
    batches: list[list[CountedBatch]] = [[] for _ in ngram_types]
    widths = [0] * len(ngram_types)
    for counted in thread_stream(count, cells.spans(n_jobs, CHARACTERS_PER_BATCH), n_jobs):
        for i, (counts, batch) in enumerate(counted):
            stacks[i].append(counts, shift=widths[i])
            batches[i].append(batch)
            widths[i] += counts.n_columns
    return [
        _BatchCounts(ngrams, stacks[i].rows(widths[i]), batches[i]) for i, ngrams in enumerate(ngram_types)
    ]


def count_batch(ngrams: Ngrams, texts: TokenizedTexts) -> tuple[CsrArrays, CountedBatch]:
    """Return the texts' counts, with a column for each of their n-grams, in the order of first occurrence."""
    occurrences = ngrams.find(texts)
    spans = occurrences.spans
    terms, firsts = number(spans.keys)
    batch = CountedBatch(
        keys=spans.keys[firsts],
        begins=spans.begins[firsts].astype(np.uint32),
        sizes=spans.sizes[firsts],
        codes=texts.codes,
        text_keys=texts.keys,
    )
    return occurrences.tally(terms, len(firsts)), batch


def _mark_copies(batches: Sequence[CountedBatch]) -> np.ndarray:
    """Mark the texts that have the words of an earlier one."""
    text_keys = np.concatenate([batch.text_keys for batch in batches])
    is_copy = np.ones(len(text_keys), bool)
    _, firsts = number(text_keys)
    is_copy[firsts] = False
    return is_copy


def _most_frequent(keys: np.ndarray, df: np.ndarray, n: int) -> np.ndarray:
    """Mark the `n` most frequent terms.

    Ties are broken by hash, because position would favour the classes at the top of a sorted file.
    """
    if len(keys) <= n:
        return np.ones(len(keys), bool)
    least = np.partition(df, -n)[-n]
    above = df > least
    tied = df == least
    last = n - np.count_nonzero(above) - 1
    last_key = np.partition(keys[tied], last)[last]
    return above | (tied & (keys <= last_key))


def _by_frequency(keys: np.ndarray, df: np.ndarray) -> np.ndarray:
    """Return the terms' order by falling frequency, and then by hash.

    In order of first occurrence, even the common n-grams of a rare name would stand together, and spell it.
    """
    rarity = ~np.minimum(df, 0xFFFF).astype(np.uint64) << np.uint64(48)
    return np.argsort(rarity | (keys >> np.uint64(16)))


def _spans_by_batch(
    batches: Sequence[CountedBatch], columns: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each batch's code points, and the begins and sizes of its terms among these ascending columns."""
    first = 0
    for batch in batches:
        low, high = np.searchsorted(columns, [first, first + len(batch.keys)])
        chosen = columns[low:high] - first
        yield batch.codes, batch.begins[chosen].astype(np.int64), batch.sizes[chosen].astype(np.int64)
        first += len(batch.keys)


def _can_be_tried(batches: Sequence[CountedBatch], columns: np.ndarray) -> np.ndarray:
    return np.concatenate([can_be_tried(*spans) for spans in _spans_by_batch(batches, columns)])


def _spell(batches: Sequence[CountedBatch], columns: np.ndarray) -> tuple[str, np.ndarray]:
    """Return the joined texts and the lengths of the terms in these columns."""
    ascending = np.argsort(columns)
    spans = list(_spans_by_batch(batches, columns[ascending]))
    letters = np.concatenate([codes[ranges(begins, sizes)] for codes, begins, sizes in spans])
    lengths = np.concatenate([sizes for _, _, sizes in spans])
    starts = np.cumsum(lengths) - lengths
    order = np.argsort(ascending)
    in_order = letters[ranges(starts[order], lengths[order])]
    return str(in_order.data, "utf-32-le"), lengths[order]
