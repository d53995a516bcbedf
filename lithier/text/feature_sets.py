"""The features that a config can name. Each function's arguments are its keys."""

import sys
from dataclasses import replace
from typing import Annotated

from annotated_types import Ge, Le

from lithier.registry import Count, Positive
from lithier.text.features import EMBEDDING_WEIGHT, LONGEST_NGRAM, FeatureSettings
from lithier.text.rare_terms import RareTerms

ENGLISH_ENCODER = "Xenova/all-MiniLM-L6-v2"
NgramSize = Annotated[int, Ge(1), Le(LONGEST_NGRAM)]


def bag_of_words(ngrams: Annotated[int, Ge(1), Le(5)] = 1, min_df: Count = 1) -> FeatureSettings:
    """Count each word, or each n-gram of up to `ngrams` words, as the papers do. A term in fewer than
    `min_df` training rows is not a feature, but counts towards a text's length.

    Here and below, a study drops those terms after weighting, as it does the terms that are not selected.
    """
    return FeatureSettings(words=(1, ngrams), characters=None, max_terms=sys.maxsize)


def words(
    longest: NgramSize = 2, max_terms: Count = 500_000, min_df: Count = 1, keep_rare_terms: bool = True
) -> FeatureSettings:
    """Count n-grams of up to `longest` words.

    Here and below, `keep_rare_terms: false` drops what `lithier train` drops for privacy. These are then the
    features of `train --no-characters`.
    """
    rare_terms = RareTerms(are_dropped=not keep_rare_terms)
    return FeatureSettings(words=(1, longest), characters=None, max_terms=max_terms, rare_terms=rare_terms)


def words_and_characters(
    longest: NgramSize = 2, max_terms: Count = 500_000, min_df: Count = 1, keep_rare_terms: bool = True
) -> FeatureSettings:
    """Count word n-grams and the character 3-5-grams within words: the features of `lithier train`."""
    return replace(words(longest, max_terms, min_df, keep_rare_terms), characters=(3, 5))


def embeddings(
    model: str = ENGLISH_ENCODER,
    weight: Positive = EMBEDDING_WEIGHT,
    ngrams: bool = True,
    keep_rare_terms: bool = True,
) -> FeatureSettings:
    """Use a sentence encoder's vector, plus word and character n-grams unless `ngrams` is false: the features
    of `lithier train --embeddings`.
    """
    rare_terms = RareTerms(are_dropped=not keep_rare_terms)
    features = FeatureSettings(encoder=model, embedding_weight=weight, rare_terms=rare_terms)
    if ngrams:
        return features
    return replace(features, words=None, characters=None)
