"""Which blocks of features texts become. `train`, `TextVectorizer` and the runner all learn them here."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy import sparse

from lithier.errors import LithierError
from lithier.parameters import Count, Positive
from lithier.text.blocks import Extractor
from lithier.text.categories import Categories
from lithier.text.embeddings.block import Embedding
from lithier.text.embeddings.files import Identity, identify
from lithier.text.inputs import Inputs
from lithier.text.ngrams import Ngrams, count_ngrams

Sizes = tuple[int, int]  # the shortest and the longest n-gram
Learned = tuple[Extractor, sparse.csr_matrix]  # with what it extracts from the training rows
ENGLISH_ENCODER = "Xenova/all-MiniLM-L6-v2"
EMBEDDING_WEIGHT = 1.4  # the best on validation parts: see docs/benchmarks/embeddings.md


@dataclass(frozen=True)
class Features:
    """For each text, blocks of word and character n-grams and any embedding; for each category, one."""

    words: Sizes | None = (1, 2)
    characters: Sizes | None = (3, 5)
    max_terms: int = 500_000
    encoder: Identity | str | None = None  # a name is looked up when the blocks are learned
    embedding_weight: float = EMBEDDING_WEIGHT
    fewest_to_name: int = 1  # a term that fewer different texts hold is known by its hash alone

    def learn(self, inputs: Inputs, n_jobs: int | None) -> list[Learned]:
        """Fit each block to the training rows. One that would have no feature is left out."""
        kinds = [kind for kind in (_ngrams(False, self.words), _ngrams(True, self.characters)) if kind]
        learned: list[Learned] = []
        for column in range(inputs.n_texts) if kinds else ():
            learned += count_ngrams(inputs, column, kinds, self.max_terms, self.fewest_to_name, n_jobs)
        if self.encoder:
            encoder = identify(self.encoder) if isinstance(self.encoder, str) else self.encoder
            blocks = Embedding.of(inputs, encoder, self.embedding_weight, n_jobs)
            learned += [(block, block.extract(inputs)) for block in blocks]
        for column in range(inputs.n_texts, len(inputs.columns)):
            categories = Categories.of(inputs, column, self.fewest_to_name)
            learned.append((categories, categories.extract(inputs)))
        if not any(matrix.nnz for _, matrix in learned):
            raise LithierError("The texts hold no words to learn from.")
        return [(extractor, matrix) for extractor, matrix in learned if len(extractor)]


def bag_of_words() -> Features:
    """The papers' features: a count of each word. One that training never met counts in a text's length."""
    return Features((1, 1), None, sys.maxsize)


def words(longest: Count = 2, max_terms: Count = 500_000) -> Features:
    """Runs of up to `longest` words: the features of `lithier train --no-characters`."""
    return Features((1, longest), None, max_terms)


def words_and_characters(longest: Count = 2, max_terms: Count = 500_000) -> Features:
    """Those, and the character 3-5-grams within words: the features of `lithier train`."""
    return Features((1, longest), (3, 5), max_terms)


def embeddings(
    model: str = ENGLISH_ENCODER, weight: Positive = EMBEDDING_WEIGHT, ngrams: bool = True
) -> Features:
    """A sentence encoder's vector, beside words and characters unless `ngrams` is false: the features of
    `lithier train --embeddings`.
    """
    features = Features(encoder=model, embedding_weight=weight)
    return features if ngrams else replace(features, words=None, characters=None)


def _ngrams(of_characters: bool, sizes: Sequence[int] | None) -> Ngrams | None:
    if sizes is None:
        return None
    if len(sizes) != 2 or not 1 <= sizes[0] <= sizes[1] <= 10:
        raise LithierError(f"N-gram sizes are a shortest and a longest from 1 to 10, not {sizes!r}.")
    return Ngrams(of_characters, int(sizes[0]), int(sizes[1]))
