"""The documents-and-repeats bootstrap, of claims, tables and `compare`. docs/methods.md calibrates it.

A difference between two methods is uncertain because the documents at hand are a sample, and because each
repeat draws a split and seeds. The first part is measured by giving each document a random weight and scoring
the stored predictions again, so nothing is fitted anew. The second is the spread of the repeats.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from lithier.statistics.metrics import Scores
from lithier.statistics.predictions import Predictions
from lithier.statistics.significance import NOISE, Estimate, t_estimate

DRAWS = 1000
_FEW_DOCUMENTS = 25
_WEIGHTS_AT_A_TIME = 2**22  # 32 MB
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)  # of SplitMix64


def reweighted_scores(predictions: Sequence[Predictions], separator: str | None = None) -> np.ndarray:
    """Each set of predictions scored under each draw of weights, as an array [set, field of `Scores`, draw].

    In one draw a document has one weight, from Exp(1), in every set that tests it. The weight follows from
    the document's number alone, so a comparison gets the same interval wherever it is made, and whatever
    else is scored with it. `separator` is as in `Predictions.scores`.
    """
    documents = np.unique(np.concatenate([each.documents for each in predictions]))
    at_a_time = max(1, _WEIGHTS_AT_A_TIME // len(documents))
    scored = np.empty((len(predictions), len(Scores._fields), DRAWS))
    for draws in np.split(np.arange(DRAWS), range(at_a_time, DRAWS, at_a_time)):
        weights = _weights(documents, draws)
        last, tested = documents, weights
        for place, each in enumerate(predictions):
            if not np.array_equal(each.documents, last):  # neighbours mostly share their split
                last, tested = each.documents, weights[np.searchsorted(documents, each.documents)]
            scored[place][:, draws] = each.scores(tested, separator)
    return scored


def count_differing(splits: Iterable[Sequence[Predictions]], measure: str) -> int:
    """How many documents the methods ever differ on. Each split has their predictions for its documents."""

    def answers(predictions: Predictions) -> np.ndarray:
        if measure in ("accuracy", "error"):
            return predictions.label == predictions.truth
        return np.array(predictions.classes, object)[predictions.label]

    differing = []
    for first, *others in splits:
        differing += [first.documents[answers(first) != answers(each)] for each in others] or [
            first.documents
        ]
    return len(np.unique(np.concatenate(differing)))


def documents_and_repeats(
    of_repeats: np.ndarray, of_draws: np.ndarray, n_tested: int, n_differing: int
) -> Estimate:
    """The mean of a difference over the repeats, with both parts of its error.

    `of_repeats` is the difference in each repeat, `of_draws` their mean under each draw of weights, and
    `n_tested` how many documents a repeat tests. The degrees of freedom are Satterthwaite's.

    Only the `n_differing` documents on which the methods differ are evidence. Where they are few they set the
    degrees of freedom, and the error is widened until p is no less than that of their sign test.
    """
    effect, n_repeats = float(np.mean(of_repeats)), len(of_repeats)
    df = float(max(min(n_differing + 1, n_tested - 1, len(of_draws) - 1), 1))
    largest_t = stats.t.isf(0.5 ** max(n_differing, 2), df) if n_differing <= _FEW_DOCUMENTS else np.inf
    documents = float(max(np.var(of_draws, ddof=1), (effect / largest_t) ** 2))
    repeats = float(np.var(of_repeats, ddof=1)) / n_repeats if n_repeats > 1 else 0.0
    se = (documents + repeats) ** 0.5
    if se >= NOISE and n_repeats > 1:
        df = se**4 / (documents**2 / df + repeats**2 / (n_repeats - 1))
    return t_estimate(effect, se, df)._replace(se_documents=documents**0.5, se_repeats=repeats**0.5)


def _weights(documents: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """[document, draw], each from its own place in one stream of random numbers."""
    places = (documents.astype(np.uint64)[:, None] * np.uint64(DRAWS) + draws.astype(np.uint64)) + np.uint64(
        1
    )
    bits = pd.util.hash_array((places * _GOLDEN_STEP).ravel()).reshape(places.shape)
    return -np.log((bits + 0.5) / 2**64)
