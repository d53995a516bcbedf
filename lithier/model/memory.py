"""Estimate the memory that a training needs, and refuse one that would not fit.

The sizes in bytes are a little above those that `make scale` measures: see results/benchmarks/memory.md.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import psutil

from lithier.errors import LithierError
from lithier.hierarchy.building import is_flat
from lithier.hierarchy.labels import Labels
from lithier.hierarchy.settings import HierarchySettings
from lithier.text.counting import CHARACTERS_PER_BATCH, count_batch
from lithier.text.features import FeatureSettings
from lithier.text.inputs import Inputs
from lithier.text.ngrams import Ngrams
from lithier.text.words import LATEST
from lithier.threads import count_threads

_SAMPLED_TEXTS = 1000
_SAMPLED_CHARACTERS = 200_000
_MARGIN = 1.15
_MAX_EXPANSION = 18  # of a character under NFKC
_BYTES_PER_ENTRY = 17  # the counts and the weighted rows; later, those rows and the root's copy
_BYTES_PER_BATCH_TERM = 80  # each batch keeps its own terms until they are merged
_SOLVER_BYTES_PER_FEATURE = 64  # sixteen weights of 32 bits


class _Growth(NamedTuple):
    """How the counts of one type of n-gram grow with the characters of text."""

    entries: float  # for each character
    factor: float  # this and the next are those of Heaps' law
    exponent: float

    def terms(self, n_characters: float) -> float:
        """Return the number of distinct n-grams in this much text."""
        return self.factor * n_characters**self.exponent


def _measure_growth(ngrams: Ngrams, sample: Inputs, ends: np.ndarray) -> _Growth:
    """Fit the growth to the terms of a sample, and of its first half. `ends` are the texts' running sizes."""
    counts = count_batch(ngrams, sample.words(0, ngrams.tokeniser))[0]
    n_characters = ends[-1]
    n_terms = counts.n_columns
    half = np.searchsorted(ends, n_characters / 2, "right")
    exponent: float = 1
    if half and n_terms and ends[half - 1] > n_characters / 4:
        # Terms are numbered as they first occur.
        n_terms_in_half = counts.columns[: counts.starts[half]].max(initial=0) + 1
        exponent = min(1, math.log(n_terms / n_terms_in_half, n_characters / ends[half - 1]))
    return _Growth(
        entries=len(counts.values) / n_characters, factor=n_terms / n_characters**exponent, exponent=exponent
    )


class Job(NamedTuple):
    """What decides the memory of a training."""

    inputs: Inputs
    labels: Labels
    features: FeatureSettings
    hierarchy: HierarchySettings
    n_dense: int = 0  # an embedding's values in each row
    cross_validates: bool = False

    def check_memory(self, limit_gb: float | None) -> None:
        """Raise an error if training would need more memory than the limit (by default, the free memory)."""
        if limit_gb is None:
            allowed: float = psutil.virtual_memory().available
            how_limited = "free"
        else:
            allowed = limit_gb * 2**30
            how_limited = "allowed"

        # Most jobs would fit even if every n-gram were new, which spares the sampling.
        sizes = [ngrams.n_sizes for ngrams in self.features.ngram_types()]
        all_new = [_Growth(entries=size, factor=size, exponent=1) for size in sizes]
        if self._peak_bytes(all_new, _MAX_EXPANSION) <= allowed:
            return

        growths, expansion = self._sampled_growth()
        needed = self._peak_bytes(growths, expansion)
        if needed > allowed:
            remedy = ""
            if self.features.characters:
                remedy = ", or --no-characters, which needs far less"
            raise LithierError(
                f"Training on {self.inputs.sizes().sum():,} characters needs up to {needed / 2**30:.3g} GB "
                f"of memory, and {allowed / 2**30:.3g} GB is {how_limited}. "
                f"Use fewer or shorter texts, or fewer --jobs{remedy}; or raise --max-memory."
            )

    def _sampled_growth(self) -> tuple[list[_Growth], float]:
        """Measure the growth of each type of n-gram on a sample of the texts.

        Also return the code points that a character becomes once the texts are split into words.
        """
        sample = self._sample()
        ends = np.cumsum(sample.sizes() + 1)
        growths = [_measure_growth(ngrams, sample, ends) for ngrams in self.features.ngram_types()]
        n_code_points = len(sample.words(0, LATEST).codes)
        return growths, max(1, n_code_points / ends[-1])

    def _sample(self) -> Inputs:
        """Take texts at even steps through all the characters, so that a long text is likelier."""
        ends = np.cumsum(self.inputs.sizes())
        n_characters = max(1, int(ends[-1]))
        n_texts = min(_SAMPLED_TEXTS, 20 + _SAMPLED_CHARACTERS * len(ends) // n_characters)
        steps = np.linspace(0, ends[-1], n_texts)
        rows = np.unique(np.searchsorted(ends, steps))
        columns = self.inputs.take(rows).columns[: self.inputs.n_text_columns]
        texts = [" ".join(cells)[:_SAMPLED_CHARACTERS] for cells in zip(*columns, strict=True)]
        return Inputs([texts[::2] + texts[1::2]])  # so that each half spans the whole file

    def _peak_bytes(self, growths: Sequence[_Growth], expansion: float) -> float:
        """Return the bytes at the peak, above those that the program needs to start."""
        sizes = self.inputs.sizes()
        n_threads = count_threads(self.hierarchy.n_jobs)
        n_characters = max(1, int(sizes.sum()))
        n_rows = len(sizes)
        n_entries = n_characters * sum(growth.entries for growth in growths) + n_rows * self.n_dense
        # A library costs the same for any data: a format's reader, parts of SciPy, and the encoder.
        libraries = 25e6 + min(25e6, 300 * n_characters) + 30e6 * bool(self.labels.sets)
        libraries += 40e6 * self.cross_validates + 220e6 * bool(self.n_dense)
        texts = 5 * n_characters + 300 * n_rows + 16 * n_rows * self.n_dense
        matrices = _BYTES_PER_ENTRY * n_entries

        # Counting takes the texts in batches of so many characters, about one for each thread at a time.
        batch = max(min(CHARACTERS_PER_BATCH, n_characters / n_threads), int(sizes.max()), 1)
        terms_of_all_batches = sum(growth.terms(batch) for growth in growths) * n_characters / batch
        characters_in_flight = min(n_characters, (n_threads + 1) * batch)
        counting = _BYTES_PER_BATCH_TERM * terms_of_all_batches + expansion * (
            4 * n_characters + 50 * characters_in_flight
        )

        weights, solving = self._hierarchy_bytes(growths, n_characters, n_entries, n_threads)
        # The allocator keeps about half of what counting took, and the nodes' weights are joined by a copy.
        total = libraries + texts + matrices + max(counting, counting / 2 + 2 * weights + solving)
        if self.cross_validates:
            total = 1.2 * total + weights + 1000 * n_rows
        return _MARGIN * total

    def _hierarchy_bytes(
        self, growths: Sequence[_Growth], n_characters: int, n_entries: float, n_threads: int
    ) -> tuple[float, float]:
        """Return the bytes of the trained weights, and those of the nodes that are in training at once."""

        def n_features(share_of_rows: float) -> float:
            terms = (growth.terms(n_characters * share_of_rows) for growth in growths)
            return (
                self.inputs.n_text_columns * sum(min(n, self.features.max_terms) for n in terms)
                + self.n_dense
            )

        settings = self.hierarchy
        n_classes = len(self.labels.classes)
        n_rows = len(self.inputs)
        labels_per_row = max(1, self.labels.y.nnz / n_rows) if self.labels.sets else 1
        if is_flat(n_classes, n_rows * labels_per_row / n_classes, settings.leaf_size):
            widening = 1.0
            n_leaves = 0.0
            width = float(n_classes)  # the SVMs of a node
            share = 1.0  # of the rows that train a node
        else:  # relaxing puts a class in more than one leaf, and in yet more under a smaller delta
            widening = max(1, 2 - settings.delta / HierarchySettings.delta)
            n_leaves = 1.5 * n_classes / settings.leaf_size
            width = 1.2 * settings.leaf_size
            share = min(1, 1.5 * widening * labels_per_row / n_leaves)
        kept = 1.0
        if settings.prune:
            # Beyond those of the default, the share of weights that is kept is about inverse to `prune`.
            kept = max(0, HierarchySettings.prune / settings.prune - 1) / 40
        per_feature = widening * (20 + 8 * math.log2(labels_per_row) + 4 * width * min(1, kept))  # in a node
        bitmaps = n_leaves * n_features(1) / 4
        weights = (n_features(1) + n_leaves * n_features(share)) * per_feature + bitmaps

        other_nodes = min(n_threads - 1, n_leaves)  # those that train at the same time
        n_solvers = min(n_threads, 1 + width / 16)
        solver_weights = _SOLVER_BYTES_PER_FEATURE * n_features(1) * n_solvers
        copied_rows = 8 * n_entries * share * other_nodes
        unpacked_weights = 4 * per_feature * n_features(share) * (1 + other_nodes)
        selection = 300e6 if settings.features_per_class else 0
        return weights, solver_weights + copied_rows + unpacked_weights + selection
