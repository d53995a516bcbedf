"""Estimate the memory that a training needs, and refuse one that would not fit.

The sizes in bytes are a little above those that `make scale` measures: see docs/benchmarks/memory.md.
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
from lithier.text.words import LATEST
from lithier.threads import count_threads

_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 1000, 200_000
_MARGIN = 1.15
_MAX_EXPANSION = 18  # of a character under NFKC


class _Growth(NamedTuple):
    """How the counts of one type of n-gram grow with the characters of text."""

    entries: float  # for each character
    factor: float  # this and the next are those of Heaps' law
    exponent: float

    def terms(self, n_characters: float) -> float:
        """Return the number of distinct n-grams in this much text."""
        return self.factor * n_characters**self.exponent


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
        allowed = psutil.virtual_memory().available if limit_gb is None else limit_gb * 2**30
        sizes = [ngrams.longest - ngrams.shortest + 1 for ngrams in self.features.ngram_types()]
        all_new = [_Growth(size, size, 1) for size in sizes]
        if self._bytes(all_new, _MAX_EXPANSION) <= allowed:  # it fits whatever the texts are like
            return
        if (needed := self._bytes(*self._sampled_growth())) > allowed:
            remedy = ", or --no-characters, which needs far less" if self.features.characters else ""
            raise LithierError(
                f"Training on {self.inputs.sizes().sum():,} characters needs up to {needed / 2**30:.3g} GB "
                f"of memory, and {allowed / 2**30:.3g} GB is {'free' if limit_gb is None else 'allowed'}. "
                f"Use fewer or shorter texts, or fewer --jobs{remedy}; or raise --max-memory."
            )

    def _sampled_growth(self) -> tuple[list[_Growth], float]:
        """Count the n-grams in a sample of the texts, and in half of it. A long text is likelier in it.

        Also return the code points that a character becomes once the texts are split into words.
        """
        ends = np.cumsum(self.inputs.sizes())
        n_texts = min(_SAMPLED_TEXTS, 20 + _SAMPLED_CHARACTERS * len(ends) // max(1, int(ends[-1])))
        rows = np.unique(np.searchsorted(ends, np.linspace(0, ends[-1], n_texts)))
        columns = self.inputs.take(rows).columns[: self.inputs.n_texts]
        texts = [" ".join(cells)[:_SAMPLED_CHARACTERS] for cells in zip(*columns, strict=True)]
        sample, growths = Inputs([texts[::2] + texts[1::2]]), []
        sizes = np.cumsum(sample.sizes() + 1)
        for ngrams in self.features.ngram_types():
            counts = count_batch(ngrams, sample.words(0, ngrams.tokeniser))[0]
            half = np.searchsorted(sizes, sizes[-1] / 2, "right")  # terms are numbered as they first occur
            in_half = counts.columns[: counts.starts[half]].max(initial=0) + 1
            is_measured = half and counts.n_columns and sizes[half - 1] > sizes[-1] / 4
            exponent = math.log(counts.n_columns / in_half, sizes[-1] / sizes[half - 1]) if is_measured else 1
            exponent = min(1, exponent)
            growths.append(
                _Growth(len(counts.values) / sizes[-1], counts.n_columns / sizes[-1] ** exponent, exponent)
            )
        return growths, max(1, len(sample.words(0, LATEST).codes) / sizes[-1])

    def _bytes(self, growths: Sequence[_Growth], expansion: float) -> float:
        """Return the bytes at the peak, above those that the program needs to start."""
        sizes, n_threads = self.inputs.sizes(), count_threads(self.hierarchy.n_jobs)
        n_characters, n_rows = max(1, int(sizes.sum())), len(sizes)
        n_entries = n_characters * sum(growth.entries for growth in growths) + n_rows * self.n_dense
        # A library costs the same for any data: a format's reader, parts of SciPy, and the encoder.
        libraries = 25e6 + min(25e6, 300 * n_characters) + 30e6 * bool(self.labels.sets)
        libraries += 40e6 * self.cross_validates + 220e6 * bool(self.n_dense)
        texts = 5 * n_characters + 300 * n_rows + 16 * n_rows * self.n_dense
        matrices = 17 * n_entries  # the counts and the weighted rows; later, those rows and the root's copy

        batch = max(min(CHARACTERS_PER_BATCH, n_characters / n_threads), int(sizes.max()), 1)
        batches_terms = sum(growth.terms(batch) for growth in growths) * n_characters / batch
        in_flight = min(n_characters, (n_threads + 1) * batch)
        counting = 80 * batches_terms + expansion * (4 * n_characters + 50 * in_flight)

        weights, solving = self._hierarchy_bytes(growths, n_characters, n_entries, n_threads)
        # The allocator keeps about half of what counting took, and the nodes' weights are joined by a copy.
        total = libraries + texts + matrices + max(counting, counting / 2 + 2 * weights + solving)
        return _MARGIN * (1.2 * total + weights + 1000 * n_rows if self.cross_validates else total)

    def _hierarchy_bytes(
        self, growths: Sequence[_Growth], n_characters: int, n_entries: float, n_threads: int
    ) -> tuple[float, float]:
        """Return the bytes of the trained weights, and those of the nodes that are in training at once."""

        def n_features(share_of_rows: float) -> float:
            terms = (growth.terms(n_characters * share_of_rows) for growth in growths)
            return self.inputs.n_texts * sum(min(n, self.features.max_terms) for n in terms) + self.n_dense

        settings, n_classes, n_rows = self.hierarchy, len(self.labels.classes), len(self.inputs)
        labels_per_row = max(1, self.labels.y.nnz / n_rows) if self.labels.sets else 1
        if is_flat(n_classes, n_rows * labels_per_row / n_classes, settings.leaf_size):
            n_leaves, width, share, widening = 0.0, float(n_classes), 1.0, 1.0
        else:  # relaxing puts a class in more than one leaf, and in yet more under a smaller delta
            widening = max(1, 2 - settings.delta / HierarchySettings.delta)
            n_leaves, width = 1.5 * n_classes / settings.leaf_size, 1.2 * settings.leaf_size
            share = min(1, 1.5 * widening * labels_per_row / n_leaves)
        # Beyond those of the default, the share of weights that is kept is about inverse to `prune`.
        kept = max(0, HierarchySettings.prune / settings.prune - 1) / 40 if settings.prune else 1
        per_feature = widening * (20 + 8 * math.log2(labels_per_row) + 4 * width * min(1, kept))  # in a node
        bitmaps = n_leaves * n_features(1) / 4
        weights = (n_features(1) + n_leaves * n_features(share)) * per_feature + bitmaps

        other_nodes = min(n_threads - 1, n_leaves)
        solvers = 64 * n_features(1) * min(n_threads, 1 + width / 16) + 8 * n_entries * share * other_nodes
        packing = 4 * per_feature * n_features(share) * (1 + other_nodes)
        return weights, solvers + packing + 300e6 * bool(settings.features_per_class)
