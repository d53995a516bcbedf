"""The documents-and-repeats bootstrap. docs/methods.md gives its calibration.

A difference between two methods is uncertain because the documents at hand are a sample, and because each
repeat draws a split and seeds. The first part is measured by giving each document a random weight and scoring
the stored predictions again, so nothing is fitted anew. The second is the spread of the repeats.
"""

import zlib
from collections.abc import Sequence

import numpy as np

from lithier.statistics.metrics import Scores
from lithier.statistics.predictions import Predictions
from lithier.statistics.significance import NOISE, Estimate, t_estimate

DRAWS = 1000
_WEIGHTS_AT_A_TIME = 2**23  # 64 MB


def reweighted_scores(
    predictions: Sequence[Predictions], n_documents: int, corpus: str = "", separator: str | None = None
) -> np.ndarray:
    """Each set of predictions scored under each draw of weights, as an array [set, field of `Scores`, draw].

    In one draw a document has one weight, from Exp(1), in every set that tests it. The weights follow from
    the name and the size of the corpus: they are independent of another corpus's, and a comparison gets the
    same interval whatever else was scored with it. `separator` is as in `Predictions.scores`.
    """
    random = np.random.default_rng(zlib.crc32(corpus.encode()))
    at_a_time = max(1, _WEIGHTS_AT_A_TIME // n_documents)
    scored = np.empty((len(predictions), len(Scores._fields), DRAWS))
    for first in range(0, DRAWS, at_a_time):
        draws = slice(first, min(first + at_a_time, DRAWS))
        weights = random.standard_exponential((n_documents, draws.stop - first))
        documents, tested = np.arange(n_documents), weights
        for place, each in enumerate(predictions):
            if not np.array_equal(each.documents, documents):  # neighbours mostly share their split
                documents, tested = each.documents, weights[each.documents]
            scored[place, :, draws] = each.scores(tested, separator)
    return scored


def documents_and_repeats(of_repeats: np.ndarray, of_draws: np.ndarray, n_tested: int) -> Estimate:
    """The mean of a difference over the repeats, with both parts of its error.

    `of_repeats` is the difference in each repeat, `of_draws` their mean under each draw of weights, and
    `n_tested` how many documents a repeat tests. The degrees of freedom are Satterthwaite's.
    """
    n_repeats = len(of_repeats)
    documents = float(np.var(of_draws, ddof=1))
    repeats = float(np.var(of_repeats, ddof=1)) / n_repeats if n_repeats > 1 else 0.0
    se, df = (documents + repeats) ** 0.5, max(min(n_tested, len(of_draws)) - 1.0, 1.0)
    if se >= NOISE and n_repeats > 1:
        df = se**4 / (documents**2 / df + repeats**2 / (n_repeats - 1))
    estimate = t_estimate(float(np.mean(of_repeats)), se, df)
    return estimate._replace(se_documents=documents**0.5, se_repeats=repeats**0.5)
