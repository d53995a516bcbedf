"""The input of a text classifier: for each row, one or more texts and any categories."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from lithier.errors import LithierError
from lithier.text.words import LATEST, Tokeniser, TokenizedTexts, split_words
from lithier.threads import count_threads

MAX_TEXT_LENGTH = 10_000_000
# A large batch has fewer distinct words for its size, and a small one stays in the processor's cache.
_MAX_CHARACTERS_PER_BATCH = 800_000
_MIN_CHARACTERS_PER_THREAD = 20_000
_SIZE_OF_EMPTY_ROW = 2
_ROWS_TO_MEASURE = 500


@dataclass(frozen=True)
class Inputs:
    """Columns of equal length. The first `n_text_columns` contain free text, and the others categories."""

    columns: Sequence[list[str]]
    n_text_columns: int = 1
    _words: dict[tuple[int, Tokeniser], TokenizedTexts] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @staticmethod
    def of_texts(texts: Iterable[str]) -> "Inputs":
        """Check and wrap one column of texts."""
        return Inputs([as_texts(texts)])

    @staticmethod
    def of_columns(columns: Iterable[Iterable[str]], n_text_columns: int) -> "Inputs":
        """Check and wrap several columns, the first `n_text_columns` of which contain free text."""
        return Inputs([as_texts(column) for column in columns], n_text_columns)

    def __len__(self) -> int:
        return len(self.columns[0])

    def take(self, rows: slice | np.ndarray) -> "Inputs":
        """Return these rows of every column."""
        if isinstance(rows, slice):
            return Inputs([column[rows] for column in self.columns], self.n_text_columns)
        columns = []
        for column in self.columns:
            columns.append([column[row] for row in rows.tolist()])
        return Inputs(columns, self.n_text_columns)

    def spans(self, n_jobs: int | None, most_characters: int = _MAX_CHARACTERS_PER_BATCH) -> list[slice]:
        """Split the rows into batches of about one size, so that each thread gets as many."""
        sizes = self.sizes()
        total = int(sizes.sum()) + _SIZE_OF_EMPTY_ROW * len(sizes)
        most_threads = total // _MIN_CHARACTERS_PER_THREAD
        n_threads = 1
        if most_threads > 1:
            n_threads = min(count_threads(n_jobs), most_threads)
        n_batches = n_threads * (1 + total // (n_threads * most_characters))
        return batches(sizes, total // n_batches + 1)

    def words(self, column: int, tokeniser: Tokeniser) -> TokenizedTexts:
        """Return a column of texts split into words. It is split only once for all blocks that read it."""
        if (column, tokeniser) not in self._words:
            self._words[column, tokeniser] = split_words(self.columns[column], tokeniser)
        return self._words[column, tokeniser]

    def median_words(self) -> float:
        """Return the median number of words in a row's texts, over rows at even distances."""
        sample = self.take(slice(None, None, 1 + len(self) // _ROWS_TO_MEASURE))
        by_column = (sample.words(column, LATEST).words.starts for column in range(self.n_text_columns))
        n_words = sum(np.diff(starts) for starts in by_column)
        return float(np.sort(n_words)[len(sample) // 2])

    def normalized_texts(self) -> list[str]:
        """Return each row's case-folded words, separated by spaces. This form is used to detect copies."""
        texts: list[str] = []
        for span in self.spans(n_jobs=1):
            batch = self.take(span)
            columns = (batch.words(column, LATEST).texts() for column in range(self.n_text_columns))
            texts += map("".join, zip(*columns, strict=True))
        return texts

    def empty_rows(self) -> np.ndarray:
        """Mark the rows that contain only white space in all columns."""
        if all(map(str.strip, self.columns[0])):  # as is usual, and quicker to find
            return np.zeros(len(self), bool)
        is_filled = np.zeros(len(self), bool)
        for column in self.columns:
            stripped = map(str.strip, column)
            is_filled |= np.fromiter(map(bool, stripped), bool, len(column))
        return ~is_filled

    def sizes(self) -> np.ndarray:
        """Return the total number of characters in each row."""
        by_column = [np.fromiter(map(len, column), np.int64, len(column)) for column in self.columns]
        return np.sum(by_column, axis=0)


def as_texts(X: Iterable[str]) -> list[str]:
    """Return the texts as a list. Raise an error unless all are strings within the length limit."""
    texts = list(X)
    types = set(map(type, texts))
    is_flat = not isinstance(X, str) and getattr(X, "ndim", 1) == 1
    if not is_flat or not all(issubclass(kind, str) for kind in types):
        raise LithierError("Expected a list of strings, one for each document.")
    if not texts:
        raise LithierError("There are no texts.")
    longest = max(texts, key=len)
    if len(longest) > MAX_TEXT_LENGTH:
        raise LithierError(
            f"A text has {len(longest):,} characters, and the limit is {MAX_TEXT_LENGTH:,}. "
            f"Shorten or split the one that starts {longest[:40]!r}."
        )
    return texts


def batches(sizes: np.ndarray, budget: int) -> list[slice]:
    """Return slices of consecutive rows whose sizes sum to about `budget`. Empty rows count a little."""
    numbers = np.cumsum(sizes + _SIZE_OF_EMPTY_ROW) // budget
    cuts = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1
    return [slice(*ends) for ends in pairwise([0, *cuts.tolist(), len(sizes)])]
