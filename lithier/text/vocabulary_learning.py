"""Learn the vocabularies of a column of texts, and count their n-grams in it.

Each batch of texts is counted by itself, on any core, with terms of its own. Then the batches' terms are
merged, and their counts renumbered.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lithier.compiled.hashing import number
from lithier.compiled.sparse import CsrArrays, column_totals, move_columns, ranges, stack
from lithier.text.inputs import Inputs
from lithier.text.ngrams import Ngrams, Vocabulary
from lithier.text.words import TokenizedTexts
from lithier.threads import thread_map, thread_stream

_CHARACTERS_PER_BATCH = 2_000_000


class _Batch(NamedTuple):
    """The counts of one type of n-gram in some texts, and a record of each of their terms."""

    texts: np.ndarray  # a hash of each
    codes: np.ndarray
    counts: CsrArrays
    keys: np.ndarray
    begins: np.ndarray  # this and the next place the term's first occurrence in `codes`
    sizes: np.ndarray
    df: np.ndarray  # the document frequency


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

    def count(batch: Inputs) -> list[_Batch]:
        return [_count_batch(ngrams, batch.words(0, ngrams.tokeniser)) for ngrams in ngram_types]

    def learn(i: int) -> tuple[Vocabulary, CsrArrays]:
        batches = by_type[i]
        terms, firsts = number(keys := np.concatenate([batch.keys for batch in batches]))
        keys, df = keys[firsts], np.bincount(terms, np.concatenate([batch.df for batch in batches]))
        is_kept = _most_frequent(keys, df, max_terms)
        is_spelled = is_kept & (df - np.bincount(terms, _df_in_copies(batches)) >= min_texts_to_store_term)
        lengths = np.zeros(len(keys), np.int64)
        spellings, lengths[is_spelled] = _spell(batches, firsts[is_spelled])
        vocabulary = Vocabulary(column, ngram_types[i], keys[is_kept], spellings, lengths[is_kept])
        capacity = sum(len(batch.counts.values) for batch in batches)
        return vocabulary, stack(_renumbered(batches, terms, is_kept), capacity)

    cells = Inputs([inputs.columns[column]])
    by_batch = thread_stream(lambda span: count(cells.take(span)), cells.spans(n_jobs, _CHARACTERS_PER_BATCH), n_jobs)
    by_type = list(map(list, zip(*by_batch, strict=True)))
    return thread_map(learn, range(len(ngram_types)), n_jobs)


def _count_batch(ngrams: Ngrams, texts: TokenizedTexts) -> _Batch:
    occurrences = ngrams.find(texts)
    terms, firsts = number(occurrences.spans.keys)
    counts = occurrences.count(terms, len(firsts))
    keys, begins, sizes = (array[firsts] for array in occurrences.spans[1:])
    df = column_totals(counts)[0].astype(np.uint32)
    return _Batch(texts.keys, texts.codes, counts, keys, begins.astype(np.uint32), sizes, df)


def _df_in_copies(batches: Sequence[_Batch]) -> np.ndarray:
    """Return each record's document frequency among the texts that have the words of an earlier one."""
    texts = np.concatenate([batch.texts for batch in batches])
    is_copy = np.ones(len(texts), bool)
    is_copy[number(texts)[1]] = False
    by_batch = np.split(is_copy, np.cumsum([len(batch.texts) for batch in batches])[:-1])
    return np.concatenate([column_totals(batch.counts, marks)[0] for batch, marks in zip(batches, by_batch, strict=True)])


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


def _spell(batches: Sequence[_Batch], records: np.ndarray) -> tuple[str, np.ndarray]:
    """Return the joined texts and the lengths of these records, which are numbered across the batches."""
    spellings, lengths, first = [], [], 0
    for batch in batches:
        low, high = np.searchsorted(records, [first, first + len(batch.keys)])
        chosen = records[low:high] - first
        lengths.append(batch.sizes[chosen].astype(np.int64))
        positions = ranges(batch.begins[chosen].astype(np.int64), lengths[-1])
        spellings.append(str(batch.codes[positions].data, "utf-32-le"))
        first += len(batch.keys)
    return "".join(spellings), np.concatenate(lengths)


def _renumbered(batches: list[_Batch], terms: np.ndarray, is_kept: np.ndarray) -> Iterator[CsrArrays]:
    """Yield each batch's counts of the kept terms, and free it. `terms` has the term of each record."""
    columns, n_kept = np.cumsum(is_kept, dtype=np.uint32) - is_kept, int(is_kept.sum())
    while batches:
        counts = batches.pop(0).counts
        in_batch, terms = terms[: counts.n_columns], terms[counts.n_columns :]
        yield move_columns(counts, columns[in_batch], is_kept[in_batch], n_kept)
