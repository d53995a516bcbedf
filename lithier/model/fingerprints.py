"""Recognise a model's training texts, which would flatter it in a checked sample."""

import zlib
from collections import Counter
from functools import reduce
from typing import NamedTuple

import numpy as np
import scipy

from lithier.codes import mix_bits
from lithier.errors import LithierError, warn
from lithier.text.inputs import Inputs
from lithier.text.words import Tokeniser, split_words
from lithier.threads import thread_map

_CHANCE = 0.01  # that a sample of new work has as many training texts as are taken for too many
_REFUSED_UNDER = 0.1  # the share of a sample that must be left without them
_MOST_COPIES_OF_THE_DATA = 5


class Fingerprints(NamedTuple):
    """A 32-bit hash of each training row's texts."""

    hashes: np.ndarray  # of the coded rows, and then of a book's texts; each part sorted
    n_rows: int  # the coded ones
    of_words: bool = True  # or else of the texts as they were written

    @staticmethod
    def of(inputs: Inputs, file_of_row: np.ndarray, n_jobs: int | None) -> "Fingerprints":
        """Record the training texts: the coded rows, whose files are numbered, and then a book's.

        Files may overlap, as cumulative exports do, so a text counts as often as any one file has it.
        """
        hashes = hash_words(inputs, n_jobs)
        coded, of_book = np.split(hashes, [len(file_of_row)])
        by_file = [np.sort(coded[file_of_row == file]) for file in np.unique(file_of_row)]
        rows = reduce(_union, by_file) if by_file else coded
        return Fingerprints(np.concatenate([rows, np.sort(of_book)]), len(rows))

    def fair_rows(self, sample: Inputs, name: str, n_jobs: int | None) -> np.ndarray:
        """Mark a sample's rows, but for the training texts beyond the share that recurs by nature."""
        hashes = hash_words(sample, n_jobs) if self.of_words else _hash_texts(sample)
        # Real work may quote a book at any rate, so only a sample that is nothing else is refused.
        _excess_rows(self.hashes[self.n_rows :], hashes, name)
        excess = _excess_rows(self.hashes[: self.n_rows], hashes, name)
        if len(excess):
            warn(
                f"{name}: {len(excess):,} of its {len(hashes):,} rows are left out. They are training texts, "
                "beyond the share that would recur in new work."
            )
        is_fair = np.ones(len(hashes), bool)
        is_fair[excess] = False
        return is_fair


def hash_words(inputs: Inputs, n_jobs: int | None) -> np.ndarray:
    """Hash each row's words. Long numbers are left out, or they could be solved for."""

    def hash_batch(span: slice) -> np.ndarray:
        n_rows = span.stop - span.start
        keys = np.zeros(n_rows, np.uint64)
        for column in inputs.columns[: inputs.n_texts]:
            keys = mix_bits(keys ^ split_words(column[span], Tokeniser.SECOND, n_private=n_rows).keys)
        return keys.astype(np.uint32)

    return np.concatenate(thread_map(hash_batch, inputs.spans(n_jobs), n_jobs))


def _union(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Merge sorted hashes, so that each is there as often as in the array that has more of it."""
    n_before = np.arange(len(second)) - np.searchsorted(second, second)
    n_in_first = np.searchsorted(first, second, "right") - np.searchsorted(first, second)
    return np.sort(np.concatenate([first, second[n_before >= n_in_first]]))


def _hash_texts(inputs: Inputs) -> np.ndarray:
    rows = zip(*inputs.columns[: inputs.n_texts], strict=True)
    texts = ("\0".join(cell.strip() for cell in row).replace("\r", "") for row in rows)
    return np.array([zlib.crc32(text.encode("utf-8", "replace")) for text in texts], np.uint32)


def _excess_rows(training: np.ndarray, sample: np.ndarray, name: str) -> np.ndarray:
    """Return random rows of the sample that are training texts, so many that the rest are like new work."""
    if not len(training):
        return np.zeros(0, int)
    counts = Counter(training.tolist())
    unseen_share = _unseen_share(counts)
    seen = _rows_among(counts, sample)
    n_unseen = len(sample) - len(seen)
    if scipy.special.bdtr(n_unseen, len(sample), unseen_share) >= _CHANCE:
        return np.zeros(0, int)
    n_fair = round(n_unseen / unseen_share)
    if n_fair < _REFUSED_UNDER * len(sample):
        raise LithierError(
            f"{name}: {len(seen):,} of its {len(sample):,} texts are training texts, so it was drawn from a "
            "training file, and the model knows its answers. "
            "Draw a sample of work that the model was not trained on."
        )
    return np.random.default_rng(0).permutation(seen)[: len(sample) - n_fair]


def _unseen_share(counts: Counter[int]) -> float:
    """Estimate the share of new rows that training lacks, as that of its rows that occur once (Good 1953)."""
    sizes = np.fromiter(counts.values(), int)
    usual = np.bincount(sizes).argmax()
    once = usual if usual <= _MOST_COPIES_OF_THE_DATA else 1  # most rows may have been given twice
    return float(sizes[sizes <= once].sum() / sizes.sum())


def _rows_among(counts: Counter[int], sample: np.ndarray) -> np.ndarray:
    """Return the rows that may have been drawn from training: of each text, as many as training has."""
    drawn = Counter[int]()
    rows = []
    for row, key in enumerate(sample.tolist()):
        drawn[key] += 1
        if drawn[key] <= counts[key]:
            rows.append(row)
    return np.array(rows, int)
