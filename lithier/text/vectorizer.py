"""From raw text to weighted word and character n-grams."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from lithier.errors import LithierError
from lithier.text.ngrams import Batch, Census, Ngrams, Vocabulary, merge
from lithier.text.weighting import LeastInformationTransformer
from lithier.threads import thread_map

MAX_TEXT_LENGTH = 10_000_000
_CHARACTERS_A_BATCH = 100_000


class Block(NamedTuple):
    vocabulary: Vocabulary
    weighting: LeastInformationTransformer


class TextVectorizer(TransformerMixin, BaseEstimator):
    """Weigh the word and character n-grams of texts in any script.

    Words and characters are two blocks of columns. Each is weighted and scaled to unit length by itself,
    and then the whole row is.

    Parameters
    ----------
    words, characters : the shortest and longest n-gram, or None for none. Character n-grams stay within
        a word and the space on each side of it.
    scheme : the weighting, as in `LeastInformationTransformer`; ``"tfidf"`` is sublinear here.
    max_terms : the most n-grams in a block; those in most documents are kept.
    n_jobs : threads; -1 uses all cores.

    >>> vectorizer = TextVectorizer(characters=None).fit(["Tree feller", "Tree surgeon"])
    >>> vectorizer.get_feature_names_out().tolist()
    ['tree', 'tree feller', 'feller', 'tree surgeon', 'surgeon']
    """

    def __init__(
        self,
        words: tuple[int, int] | None = (1, 2),
        characters: tuple[int, int] | None = (3, 5),
        scheme: str = "lib_lif",
        max_terms: int = 500_000,
        n_jobs: int | None = -1,
    ) -> None:
        self.words = words
        self.characters = characters
        self.scheme = scheme
        self.max_terms = max_terms
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        self._learn(X)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> sparse.csr_matrix:
        counts = self._learn(X)
        spans = batches(sum(np.diff(block.indptr) for block in counts), 20 * _CHARACTERS_A_BATCH)
        parts = thread_map(lambda rows: self._weigh([block[rows] for block in counts]), spans, self.n_jobs)
        counts.clear()
        return sparse.vstack(parts, format="csr")

    def transform(self, X: Iterable[str]) -> sparse.csr_matrix:
        check_is_fitted(self)

        def vectorize(texts: Sequence[str]) -> sparse.csr_matrix:
            batch = Batch.of(texts)
            return self._weigh([block.vocabulary.count(batch) for block in self.blocks_])

        return sparse.vstack(thread_map(vectorize, _text_batches(X), self.n_jobs), format="csr")

    def term(self, column: int) -> str:
        """A column's n-gram. One of characters is in brackets, in which a space marks a word's edge."""
        for vocabulary, _ in self.blocks_:
            if column < len(vocabulary):
                return (
                    f"[{vocabulary[column]}]" if vocabulary.ngrams.of_characters else vocabulary[column][1:-1]
                )
            column -= len(vocabulary)
        raise IndexError(column)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        n_columns = sum(len(block.vocabulary) for block in self.blocks_)
        return np.array([self.term(column) for column in range(n_columns)], dtype=object)

    def _learn(self, X: Iterable[str]) -> list[sparse.csr_matrix]:
        kinds = [_ngrams(False, self.words), _ngrams(True, self.characters)]
        counted = count_ngrams(X, [kind for kind in kinds if kind], self.max_terms, self.n_jobs)
        weightings = thread_map(
            lambda pair: LeastInformationTransformer(self.scheme, sublinear_tf=True).fit(pair[1]),
            counted,
            self.n_jobs,
        )
        self.blocks_ = [
            Block(pair[0], weighting) for pair, weighting in zip(counted, weightings, strict=True)
        ]
        return [counts for _, counts in counted]

    def _weigh(self, counts: Sequence[sparse.csr_matrix]) -> sparse.csr_matrix:
        parts = [block.weighting.transform(part) for block, part in zip(self.blocks_, counts, strict=True)]
        return normalize(sparse.hstack(parts, format="csr"), copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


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


def _ngrams(of_characters: bool, sizes: Sequence[int] | None) -> Ngrams | None:
    if sizes is None:
        return None
    if len(sizes) != 2 or not 1 <= sizes[0] <= sizes[1] <= 10:
        raise LithierError(f"N-gram sizes are a shortest and a longest from 1 to 10, not {sizes!r}.")
    return Ngrams(of_characters, int(sizes[0]), int(sizes[1]))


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
