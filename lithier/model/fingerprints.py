"""Recognise a model's training texts, which would flatter it in a checked sample."""

import zlib
from typing import NamedTuple

import numpy as np
import scipy

from lithier.codes import mix_bits
from lithier.errors import LithierError, warn
from lithier.text.inputs import Inputs
from lithier.text.words import LATEST, Tokeniser, split_words
from lithier.threads import thread_map

_SIGNIFICANCE = 0.01  # the chance that a sample of new work seems to have too many training texts
_MIN_FAIR_SHARE = 0.1  # of a sample, that must be left without them
_HARDLY_ANY = 0.01  # a share of the distinct texts
_MOST_COPIES_OF_THE_DATA = 4


class Fingerprints(NamedTuple):
    """A 32-bit hash of each training row's texts."""

    hashes: np.ndarray  # of the coded rows, and then of a book's texts; each part sorted
    n_rows: int  # the coded ones
    tokeniser: Tokeniser | None = LATEST  # of their words; without one, they are of the texts as written

    @staticmethod
    def of(inputs: Inputs, file_of_row: np.ndarray, n_jobs: int | None) -> "Fingerprints":
        """Record the training texts: the coded rows, whose files are numbered, and then a book's.

        A file may contain others, as a cumulative export does. Its copies would pass for texts that recur.
        """
        all_hashes = hash_words(inputs, LATEST, n_jobs)
        coded, of_book = np.split(all_hashes, [len(file_of_row)])
        rows = coded[:0]
        for file in np.unique(file_of_row):
            hashes = np.sort(coded[file_of_row == file])
            if _is_drawn_from(rows, hashes) or _is_drawn_from(hashes, rows):
                hashes = np.delete(hashes, _rows_among(rows, hashes))
            rows = np.sort(np.concatenate([rows, hashes]))
        return Fingerprints(np.concatenate([rows, np.sort(of_book)]), len(rows))

    def fair_rows(self, sample: Inputs, name: str, n_jobs: int | None) -> np.ndarray:
        """Mark a sample's rows, but for the training texts beyond the share that recurs by nature."""
        hashes = self._hash(sample, n_jobs)
        coded, of_book = np.split(self.hashes, [self.n_rows])
        # Real work may quote a book at any rate, so only a sample that is nothing else is refused.
        for training in coded, of_book:
            if _is_drawn_from(training, hashes):
                raise LithierError(
                    f"{name}: {len(_rows_among(training, hashes)):,} of its {len(hashes):,} texts are "
                    "training texts, so it was drawn from a training file, and the model knows its answers. "
                    "Draw a sample of work that the model was not trained on."
                )
        excess = _excess_rows(coded, hashes)
        if len(excess):
            warn(
                f"{name}: {len(excess):,} of its {len(hashes):,} rows are left out. They are training texts, "
                "beyond the share that would recur in new work."
            )
        is_fair = np.ones(len(hashes), bool)
        is_fair[excess] = False
        return is_fair

    def _hash(self, sample: Inputs, n_jobs: int | None) -> np.ndarray:
        """Hash a sample's rows as the training rows were hashed."""
        if self.tokeniser:
            return hash_words(sample, self.tokeniser, n_jobs)
        return _hash_texts(sample)


def hash_words(inputs: Inputs, tokeniser: Tokeniser, n_jobs: int | None) -> np.ndarray:
    """Hash each row's words. Long numbers are left out, or they could be solved for."""

    def hash_batch(span: slice) -> np.ndarray:
        n_rows = span.stop - span.start
        keys = np.zeros(n_rows, np.uint64)
        for column in inputs.columns[: inputs.n_text_columns]:
            words = split_words(column[span], tokeniser, n_private=n_rows)
            keys = mix_bits(keys ^ words.keys)
        return keys.astype(np.uint32)

    return np.concatenate(thread_map(hash_batch, inputs.spans(n_jobs), n_jobs))


def _hash_texts(inputs: Inputs) -> np.ndarray:
    hashes = []
    for cells in zip(*inputs.columns[: inputs.n_text_columns], strict=True):
        text = "\0".join(cell.strip() for cell in cells).replace("\r", "")
        hashes.append(zlib.crc32(text.encode("utf-8", "replace")))
    return np.array(hashes, np.uint32)


def _is_drawn_from(training: np.ndarray, sample: np.ndarray) -> bool:
    """Return whether hardly any of the sample would be left without its `_excess_rows`."""
    return len(_excess_rows(training, sample)) > (1 - _MIN_FAIR_SHARE) * len(sample)


def _excess_rows(training: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Return random rows of the sample that the sorted `training` has, until the rest are like new work."""
    if not len(training) or not len(sample):
        return np.zeros(0, int)
    unseen_share = _unseen_share(training)
    seen = _rows_among(training, sample)
    n_unseen = len(sample) - len(seen)
    if scipy.special.bdtr(n_unseen, len(sample), unseen_share) >= _SIGNIFICANCE:
        return np.zeros(0, int)
    n_fair = round(n_unseen / unseen_share)
    return np.random.default_rng(0).permutation(seen)[: len(sample) - n_fair]


def _unseen_share(training: np.ndarray) -> float:
    """Estimate the share of new rows that training lacks, as that of its rows that occur once (Good 1953)."""
    _, sizes = np.unique(training, return_counts=True)
    # Where hardly any text occurs once, all rows may have been given twice.
    once = min(np.quantile(sizes, _HARDLY_ANY, method="lower"), _MOST_COPIES_OF_THE_DATA)
    return float(sizes[sizes <= once].sum() / sizes.sum())


def _rows_among(training: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Return the rows that may have been drawn from training: of each text, as many as training has."""
    order = np.argsort(sample, kind="stable")
    hashes = sample[order]
    n_before = np.arange(len(hashes)) - np.searchsorted(hashes, hashes)
    n_in_training = np.searchsorted(training, hashes, "right") - np.searchsorted(training, hashes)
    return np.sort(order[n_before < n_in_training])
