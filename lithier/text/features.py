"""From texts to a matrix of features: count the terms, weight them, select some, and scale the rows.

`lithier train`, `TextVectorizer` and a study's cells all call `FeatureSettings.count` and `fit_features`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy

from lithier.compiled import kernel
from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix, sort_rows, squared_norms, stack
from lithier.errors import LithierError
from lithier.text.blocks import Block, Categories, Extractor
from lithier.text.counting import count_ngrams
from lithier.text.embeddings import Embedding
from lithier.text.encoder_files import EncoderId, identify
from lithier.text.inputs import Inputs, batches
from lithier.text.ngrams import Ngrams, Vocabulary
from lithier.text.rare_terms import KEPT_AND_SPELLED, RareTerms
from lithier.text.weighting import Norm, TermWeights, Weighting
from lithier.text.words import UNSPACED_SCRIPTS
from lithier.threads import thread_map, thread_stream

LONGEST_NGRAM = 10
Sizes = tuple[int, int]  # the shortest and the longest n-gram
EMBEDDING_WEIGHT = 1.4  # the best on validation parts: see results/benchmarks/embeddings.md
_ENTRIES_PER_BATCH = 100_000
Counted = tuple[Extractor, CsrArrays]  # an extractor, with its output for the training rows


@dataclass(frozen=True)
class FeatureSettings:
    """Which blocks to build: word and character n-grams and any embedding per text, and one per category."""

    words: Sizes | None = (1, 2)
    characters: Sizes | None = (3, 5)
    max_terms: int = 500_000
    encoder: EncoderId | str | None = None  # a name is looked up when the blocks are learned
    embedding_weight: float = EMBEDDING_WEIGHT
    rare_terms: RareTerms = KEPT_AND_SPELLED

    def ngram_types(self) -> list[Ngrams]:
        """Return the types of n-gram, each of which gives a block for each text column."""
        types = []
        if self.words is not None:
            types.append(_parse_ngram_sizes(self.words, of_characters=False))
        if self.characters is not None:
            types.append(_parse_ngram_sizes(self.characters, of_characters=True))
        return types

    def count(self, inputs: Inputs, n_jobs: int | None, n_public: int = 0) -> list[Counted]:
        """Fit and apply each block's extractor to the training rows. Blocks without features are dropped.

        The last `n_public` rows are a code book's, whose rare terms are no secret.
        """
        ngram_types = self.ngram_types()
        counted: list[Counted] = []
        if ngram_types:
            for column in range(inputs.n_text_columns):
                counted += count_ngrams(
                    inputs, column, ngram_types, self.max_terms, n_jobs, self.rare_terms, n_public
                )
        if self.encoder:
            encoder = self.encoder
            if isinstance(encoder, str):
                encoder = identify(encoder)
            embeddings = Embedding.of(inputs, encoder, self.embedding_weight, n_jobs)
            counted += [(embedding, embedding.extract(inputs)) for embedding in embeddings]
        counted += count_categories(inputs, self.rare_terms)
        if not any(len(counts.values) for _, counts in counted):
            problem = "The texts hold no words to learn from."
            if self.rare_terms.are_dropped and "".join(inputs.normalized_texts()).strip():
                problem += " Rare and long numbers are left out, unless you give --keep-rare-terms."
            raise LithierError(problem)
        return [(extractor, counts) for extractor, counts in counted if len(extractor)]


def count_categories(inputs: Inputs, rare_terms: RareTerms = KEPT_AND_SPELLED) -> list[Counted]:
    """Fit and apply an extractor for each column of categories."""
    columns = range(inputs.n_text_columns, len(inputs.columns))
    extractors = [Categories.of(inputs, column, rare_terms) for column in columns]
    return [(extractor, extractor.extract(inputs)) for extractor in extractors]


def _parse_ngram_sizes(sizes: Sequence[int], of_characters: bool) -> Ngrams:
    if len(sizes) != 2 or not 1 <= sizes[0] <= sizes[1] <= LONGEST_NGRAM:
        raise LithierError(
            f"N-gram sizes are a shortest and a longest from 1 to {LONGEST_NGRAM}, not {sizes!r}."
        )
    return Ngrams(of_characters, int(sizes[0]), int(sizes[1]))


def fit_features(
    counted: Sequence[Counted],
    weighting: Weighting,
    n_jobs: int | None,
    labels: Any = None,
    select: Callable[[FeatureSpace], np.ndarray] | None = None,
    by_block: bool = True,
) -> tuple[FeatureSpace, CsrArrays]:
    """Fit the weighting to the training counts. Return the fitted features and the training matrix.

    `labels` are for a weighting that is supervised. `select` is given the weighted features, and returns the
    numbers of the terms to keep. See `FeatureSpace` for `by_block`.
    """

    def fit_block(pair: Counted) -> Block:
        extractor, counts = pair
        if extractor.gives_counts:
            return Block(extractor, weighting.fit(counts, labels))
        return Block(extractor)

    blocks = thread_map(fit_block, counted, n_jobs)
    space = FeatureSpace(blocks, norm=weighting.norm, by_block=by_block, absent=weighting.absent)
    if select:
        space = space.keeping(select(space))
    return space, space.combine([counts for _, counts in counted], n_jobs)


class FeatureSpace(NamedTuple):
    """The fitted features: everything that turns a row of inputs into a row of the matrix."""

    blocks: Sequence[Block]
    norm: Norm = "l2"
    by_block: bool = True  # under l2, scale each block before the whole row; the papers scale only the row
    absent: bool = False  # see `Weighting`

    @property
    def extractors(self) -> list[Extractor]:
        """Each block's extractor."""
        return [block.extractor for block in self.blocks]

    @property
    def n_features(self) -> int:
        """The number of features before any selection."""
        return sum(len(extractor) for extractor in self.extractors)

    @property
    def embedding_columns(self) -> np.ndarray:
        """The columns of the matrix that hold embeddings."""
        widths = [block.width for block in self.blocks]
        is_embedding = [isinstance(extractor, Embedding) for extractor in self.extractors]
        return np.flatnonzero(np.repeat(is_embedding, widths))

    @property
    def term_weights(self) -> TermWeights | None:
        """The first block's weights of terms, whose scheme is every block's."""
        for block in self.blocks:
            if isinstance(block.weights, TermWeights):
                return block.weights
        return None

    def prepare(self, inputs: Inputs, n_jobs: int | None) -> None:
        """Precompute each block's expensive features for all rows, before they are read in batches."""
        for block in self.blocks:
            block.extractor.prepare(inputs, n_jobs)

    def transform(self, inputs: Inputs, n_jobs: int | None) -> scipy.sparse.csr_matrix:
        """Return the feature matrix of the inputs."""

        def transform_batch(span: slice) -> CsrArrays:
            rows, _ = self.read(inputs.take(span))
            return sort_rows(rows)

        self.prepare(inputs, n_jobs)
        parts = thread_map(transform_batch, inputs.spans(n_jobs), n_jobs)
        n_entries = sum(len(part.values) for part in parts)
        return as_matrix(stack(parts, n_entries))

    def read(self, inputs: Inputs) -> tuple[CsrArrays, np.ndarray]:
        """Return the features of one batch, unsorted, and whether each row has a word seen in training."""
        extracted = [block.extractor.extract(inputs) for block in self.blocks]
        features = self._combine(extracted)
        found = [rows.sizes() > 0 for rows in extracted]
        return features, self._has_word(inputs, found)

    def combine(self, counts: Sequence[CsrArrays], n_jobs: int | None = 1) -> CsrArrays:
        """Turn each block's counts into the final matrix."""
        # Batches save memory, but only `TermWeights` is known to keep the entries and treat rows separately.
        if self.absent or not all(isinstance(block.weights, TermWeights | None) for block in self.blocks):
            return sort_rows(self._combine(counts))

        def combine_batch(span: slice) -> CsrArrays:
            batch = [block.part(span) for block in counts]
            return sort_rows(self._combine(batch))

        sizes = np.sum([block.sizes() for block in counts], axis=0)
        parts = thread_stream(combine_batch, batches(sizes, _ENTRIES_PER_BATCH), n_jobs)
        return stack(parts, sizes.sum())

    def keeping(self, terms: np.ndarray) -> FeatureSpace:
        """Return the space with only these terms, which are sorted and numbered across all blocks."""
        blocks = []
        first = 0
        for block in self.blocks:
            end = first + len(block.extractor)
            kept = terms[(first <= terms) & (terms < end)] - first
            if len(kept) < len(block.extractor):
                blocks.append(block._replace(kept=kept))
            else:
                blocks.append(block._replace(kept=None))
            first = end
        return self._replace(blocks=blocks)

    def locate(self, feature: int) -> tuple[Extractor, int]:
        """Return the extractor that a feature comes from, and the feature's index within it."""
        for extractor in self.extractors:
            if feature < len(extractor):
                return extractor, feature
            feature -= len(extractor)
        raise IndexError(feature)

    def term(self, feature: int) -> str:
        """Return a feature's readable name."""
        extractor, number = self.locate(feature)
        return extractor.term(number)

    def _has_word(self, inputs: Inputs, found: Sequence[np.ndarray]) -> np.ndarray:
        """Mark the rows that have a known word. `found` marks, per block, the rows with any feature.

        In a script without spaces between words, a known part of a word is enough.
        """
        pairs = zip(self.extractors, found, strict=True)
        vocabularies = [(extractor, rows) for extractor, rows in pairs if isinstance(extractor, Vocabulary)]
        of_words = [rows for vocabulary, rows in vocabularies if not vocabulary.ngrams.of_characters]
        if not of_words:
            return np.logical_or.reduce(found)
        has_word = np.logical_or.reduce(of_words)
        for vocabulary, rows in vocabularies:
            for row in np.flatnonzero(rows & ~has_word):
                has_word[row] = bool(UNSPACED_SCRIPTS.search(inputs.columns[vocabulary.column][row]))
        return has_word

    def _combine(self, counts: Sequence[CsrArrays]) -> CsrArrays:
        parts = [block.weigh(rows, self.absent) for block, rows in zip(self.blocks, counts, strict=True)]
        if self.by_block and self.norm == "l2":
            return _scale_by_block(parts, [extractor.length for extractor in self.extractors])
        return _scale_whole_rows(parts, self.norm)


def _scale_whole_rows(parts: Sequence[CsrArrays], norm: Norm) -> CsrArrays:
    """Join the blocks, and then scale each row to a norm of 1."""
    matrix = scipy.sparse.hstack([as_matrix(part) for part in parts], format="csr")
    matrix.eliminate_zeros()
    rows = as_csr_arrays(matrix)
    if norm in (None, "none"):
        return rows
    values = rows.values
    row = rows.row_of_entry()
    if norm == "l2":
        squares = np.bincount(row, values * values)
        norms = np.sqrt(squares)
    else:
        norms = np.bincount(row, abs(values))
    divisors = np.where(norms > 0, norms, 1)
    return rows._replace(values=(values / divisors[row]).astype(np.float32))


def _scale_by_block(parts: Sequence[CsrArrays], lengths: Sequence[float]) -> CsrArrays:
    """Scale each block's rows to its length, join the blocks, and scale the whole rows to length 1."""
    capacity = sum(len(part.values) for part in parts)
    n_columns = sum(part.n_columns for part in parts)
    whole = CsrArrays.allocate(len(parts[0].starts) - 1, capacity, n_columns)
    for part in parts:
        np.add(whole.starts, part.starts, out=whole.starts)

    # Both scalings in one factor, by block and row. An empty block takes no share of its row.
    squares = np.array([squared_norms(part) for part in parts])
    wanted_squares = np.square(lengths)[:, None] * (squares > 0)
    divisors = np.where(squares > 0, squares * wanted_squares.sum(axis=0), 1)
    factors = np.sqrt(wanted_squares / divisors).astype(np.float32)

    ends = whole.starts[:-1].copy()
    shift = 0
    for part, block_factors in zip(parts, factors, strict=True):
        _append_block(part, block_factors, shift, whole, ends)
        shift += part.n_columns
    return whole.trimmed()


@kernel
def _append_block(
    part: CsrArrays, factors: np.ndarray, shift: int, whole: CsrArrays, ends: np.ndarray
) -> None:
    """Append a block's rows to `whole`, times their `factors` and with their columns shifted by `shift`."""
    for row in range(len(ends)):
        first, size, end = part.starts[row], part.starts[row + 1] - part.starts[row], ends[row]
        factor = factors[row]
        for i in range(size):
            whole.columns[end + i] = part.columns[first + i] + shift
        for i in range(size):
            whole.values[end + i] = part.values[first + i] * factor
        ends[row] += size
