"""Learn the weighted n-grams of a corpus, and put texts into them."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from lithier.errors import LithierError
from lithier.text.information import TermWeights
from lithier.text.ngrams import Batch, Census, Ngrams, Vocabulary, merge
from lithier.threads import thread_map

MAX_TEXT_LENGTH = 10_000_000
_CHARACTERS_A_BATCH = 100_000
_ENTRIES_A_BATCH = 2_000_000


class Block(NamedTuple):
    vocabulary: Vocabulary
    weights: TermWeights


class FeatureSpace(NamedTuple):
    blocks: Sequence[Block]

    @property
    def n_features(self) -> int:
        return sum(len(block.vocabulary) for block in self.blocks)

    def transform(self, texts: Iterable[str], n_jobs: int | None) -> sparse.csr_matrix:
        def vectorize(part: Sequence[str]) -> sparse.csr_matrix:
            batch = Batch.of(part)
            return self._join([block.vocabulary.count(batch) for block in self.blocks])

        return sparse.vstack(thread_map(vectorize, _text_batches(texts), n_jobs), format="csr")

    def weigh(self, counts: list[sparse.csr_matrix], n_jobs: int | None) -> sparse.csr_matrix:
        """From the counts of each block, which are let go of to make room."""
        spans = batches(sum(np.diff(block.indptr) for block in counts), _ENTRIES_A_BATCH)
        parts = thread_map(lambda rows: self._join([block[rows] for block in counts]), spans, n_jobs)
        counts.clear()
        return sparse.vstack(parts, format="csr")

    def term(self, column: int) -> str:
        """A column's n-gram. One of characters is in brackets, in which a space marks a word's edge."""
        for vocabulary, _ in self.blocks:
            if column < len(vocabulary):
                spelling = vocabulary[column]
                return f"[{spelling}]" if vocabulary.ngrams.of_characters else spelling[1:-1]
            column -= len(vocabulary)
        raise IndexError(column)

    def _join(self, counts: Sequence[sparse.csr_matrix]) -> sparse.csr_matrix:
        parts = [block.weights.weigh(part) for block, part in zip(self.blocks, counts, strict=True)]
        for part in parts:
            _scale_to_unit_length(part.indptr, part.data)
        whole = sparse.hstack(parts, format="csr")
        _scale_to_unit_length(whole.indptr, whole.data)
        return whole


def count_ngrams(
    texts: Iterable[str], kinds: Sequence[Ngrams], max_terms: int, n_jobs: int | None
) -> list[tuple[Vocabulary, sparse.csr_matrix]]:
    """A vocabulary and a count matrix for each kind of n-gram that the texts hold."""

    def count(part: Sequence[str]) -> list[Census]:
        batch = Batch.of(part)
        return [Census.of(batch, kind) for kind in kinds]

    censuses = list(zip(*thread_map(count, _text_batches(texts), n_jobs), strict=True))
    counted = thread_map(lambda i: merge(censuses[i], kinds[i], max_terms), range(len(kinds)), n_jobs)
    if not any(len(vocabulary) for vocabulary, _ in counted):
        raise LithierError("The texts hold no words to learn from.")
    return [pair for pair in counted if len(pair[0])]


def as_texts(X: Iterable[str]) -> list[str]:
    texts = list(X)
    if isinstance(X, str) or getattr(X, "ndim", 1) != 1 or not all(isinstance(text, str) for text in texts):
        raise LithierError("Expected a list of strings, one for each document.")
    if not texts:
        raise LithierError("There are no texts.")
    if len(longest := max(texts, key=len)) > MAX_TEXT_LENGTH:
        raise LithierError(
            f"A text has {len(longest):,} characters, and the limit is {MAX_TEXT_LENGTH:,}. "
            f"Shorten or split the one that starts {longest[:40]!r}."
        )
    return texts


def _text_batches(X: Iterable[str]) -> list[Sequence[str]]:
    texts = as_texts(X)
    return [texts[span] for span in batches(np.fromiter(map(len, texts), np.int64) + 2, _CHARACTERS_A_BATCH)]


def batches(sizes: Any, budget: int) -> list[slice]:
    """Runs of neighbours whose sizes come to about the budget."""
    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // budget)) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts, len(sizes)])]


@njit(cache=True, nogil=True)
def _scale_to_unit_length(starts: np.ndarray, values: np.ndarray) -> None:
    for row in range(len(starts) - 1):
        span, square = values[starts[row] : starts[row + 1]], 0.0
        for value in span:
            square += np.float64(value) ** 2
        if square > 0:
            span *= np.float32(1 / np.sqrt(square))
