"""Which blocks of features texts become. `train`, `TextVectorizer` and the runner all learn them here."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from scipy import sparse

from lithier.errors import LithierError
from lithier.parameters import Count
from lithier.text.blocks import Extractor
from lithier.text.categories import Categories
from lithier.text.inputs import Inputs
from lithier.text.ngrams import Ngrams, count_ngrams

Sizes = tuple[int, int]  # the shortest and the longest n-gram
Learned = tuple[Extractor, sparse.csr_matrix]  # with what it extracts from the training rows


@dataclass(frozen=True)
class Features:
    """A block of word n-grams and one of character n-grams for each text, and a block for each category."""

    words: Sizes | None = (1, 2)
    characters: Sizes | None = (3, 5)
    max_terms: int = 500_000

    def learn(self, inputs: Inputs, n_jobs: int | None) -> list[Learned]:
        """Fit each block to the training rows. One that would have no feature is left out."""
        kinds = [kind for kind in (_ngrams(False, self.words), _ngrams(True, self.characters)) if kind]
        learned: list[Learned] = []
        for column in range(inputs.n_texts):
            learned += count_ngrams(inputs, column, kinds, self.max_terms, n_jobs)
        for column in range(inputs.n_texts, len(inputs.columns)):
            categories = Categories.of(inputs, column)
            learned.append((categories, categories.extract(inputs)))
        if not any(len(extractor) for extractor, _ in learned):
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


def _ngrams(of_characters: bool, sizes: Sequence[int] | None) -> Ngrams | None:
    if sizes is None:
        return None
    if len(sizes) != 2 or not 1 <= sizes[0] <= sizes[1] <= 10:
        raise LithierError(f"N-gram sizes are a shortest and a longest from 1 to 10, not {sizes!r}.")
    return Ngrams(of_characters, int(sizes[0]), int(sizes[1]))
