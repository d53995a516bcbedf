"""Learn the vocabularies of a column of texts, and count their n-grams in it.

Each batch of texts is counted by itself, on any core, and gets a column for each of its terms. Then the
columns of equal terms are merged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lithier.compiled.hashing import number
from lithier.compiled.sparse import CsrArrays, Stack, column_totals, move_columns, ranges
from lithier.text.inputs import Inputs
from lithier.text.ngrams import Ngrams, Vocabulary
from lithier.text.words import TokenizedTexts
from lithier.threads import thread_map, thread_stream

CHARACTERS_PER_BATCH = 1_000_000


class CountedBatch(NamedTuple):
    """The distinct n-grams of a batch of texts, and what is kept of those texts."""

    keys: np.ndarray
    begins: np.ndarray  # this and the next place the term's first occurrence in `codes`
    sizes: np.ndarray
    codes: np.ndarray
    text_keys: np.ndarray


def count_ngrams(
    inputs: Inputs,
    column: int,
    ngram_types: Sequence[Ngrams],
    max_terms: int,
    min_texts_to_store_term: int,
    n_jobs: int | None,
) -> list[tuple[Vocabulary, CsrArrays]]:
    """Return the vocabulary and the counts of a text column, for each type of n-gram.

    A vocabulary has the `max_terms` n-grams of highest document frequency, in the order in which they first
    occur. Those in fewer than `min_texts_to_store_term` distinct texts are stored only as hashes.
    """

    def learn(i: int) -> tuple[Vocabulary, CsrArrays]:
        counts, batches = by_type[i]
        terms, firsts = number(keys := np.concatenate([batch.keys for batch in batches]))
        keys, is_copy = keys[firsts], _mark_copies(batches)
        distinct_df = np.bincount(terms, column_totals(counts, ~is_copy)[0])
        df = distinct_df + np.bincount(terms, column_totals(counts, is_copy)[0])
        is_kept = _most_frequent(keys, df, max_terms)
        is_spelled, lengths = (
            is_kept & (distinct_df >= min_texts_to_store_term),
            np.zeros(len(keys), np.int64),
        )
        spellings, lengths[is_spelled] = _spell(batches, firsts[is_spelled])
        vocabulary = Vocabulary(column, ngram_types[i], keys[is_kept], spellings, lengths[is_kept])
        targets = np.cumsum(is_kept, dtype=np.uint32) - is_kept
        return vocabulary, move_columns(counts, targets[terms], is_kept[terms], len(vocabulary))

    by_type = _count_batches(Inputs([inputs.columns[column]]), ngram_types, n_jobs)
    return thread_map(learn, range(len(ngram_types)), n_jobs)


def _count_batches(
    cells: Inputs, ngram_types: Sequence[Ngrams], n_jobs: int | None
) -> list[tuple[CsrArrays, list[CountedBatch]]]:
    """Return, for each type of n-gram, the counts and the batches, whose terms are its columns."""

    def count(span: slice) -> list[tuple[CsrArrays, CountedBatch]]:
        batch = cells.take(span)
        return [count_batch(ngrams, batch.words(0, ngrams.tokeniser)) for ngrams in ngram_types]

    n_characters = int(cells.sizes().sum())
    stacks = [Stack(n_characters * (ngrams.longest - ngrams.shortest + 1)) for ngrams in ngram_types]
    terms: list[list[CountedBatch]] = [[] for _ in ngram_types]
    widths = [0] * len(ngram_types)
    for counted in thread_stream(count, cells.spans(n_jobs, CHARACTERS_PER_BATCH), n_jobs):
        for i, (counts, batch_terms) in enumerate(counted):
            stacks[i].append(counts, shift=widths[i])
            terms[i].append(batch_terms)
            widths[i] += counts.n_columns
    return list(zip(map(Stack.rows, stacks, widths), terms, strict=True))


def count_batch(ngrams: Ngrams, texts: TokenizedTexts) -> tuple[CsrArrays, CountedBatch]:
    """Return the texts' counts, with a column for each of their n-grams, in the order of first occurrence."""
    occurrences = ngrams.find(texts)
    terms, firsts = number(occurrences.spans.keys)
    keys, begins, sizes = (array[firsts] for array in occurrences.spans[1:])
    counts = occurrences.tally(terms, len(firsts))
    return counts, CountedBatch(keys, begins.astype(np.uint32), sizes, texts.codes, texts.keys)


def _mark_copies(batches: Sequence[CountedBatch]) -> np.ndarray:
    """Mark the texts that have the words of an earlier one."""
    text_keys = np.concatenate([batch.text_keys for batch in batches])
    is_copy = np.ones(len(text_keys), bool)
    is_copy[number(text_keys)[1]] = False
    return is_copy


def _most_frequent(keys: np.ndarray, df: np.ndarray, n: int) -> np.ndarray:
    """Mark the `n` most frequent terms.

    Ties are broken by hash, because position would favour the classes at the top of a sorted file.
    """
    if len(keys) <= n:
        return np.ones(len(keys), bool)
    least = np.partition(df, -n)[-n]
    above, tied = df > least, df == least
    last = n - np.count_nonzero(above) - 1
    return above | (tied & (keys <= np.partition(keys[tied], last)[last]))


def _spell(batches: Sequence[CountedBatch], columns: np.ndarray) -> tuple[str, np.ndarray]:
    """Return the joined texts and the lengths of the terms in these columns, which are in ascending order."""
    spellings, lengths, first = [], [], 0
    for batch in batches:
        low, high = np.searchsorted(columns, [first, first + len(batch.keys)])
        chosen = columns[low:high] - first
        lengths.append(batch.sizes[chosen].astype(np.int64))
        positions = ranges(batch.begins[chosen].astype(np.int64), lengths[-1])
        spellings.append(str(batch.codes[positions].data, "utf-32-le"))
        first += len(batch.keys)
    return "".join(spellings), np.concatenate(lengths)
