from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lithier.selection.quantiles import frequency_bins, quantile_bins


def by_search(values, n_bins):
    """Each cut is the value below the change that is nearest to its quantile."""
    known = sorted(value for value in values if not np.isnan(value))
    changes = [row for row in range(1, len(known)) if known[row] != known[row - 1]]
    if len(changes) >= n_bins:
        quantiles = [i * len(known) / n_bins for i in range(1, n_bins)]
        changes = {min(changes, key=lambda row: abs(row - quantile)) for quantile in quantiles}
    cuts = [known[row - 1] for row in changes]
    return [len(cuts) + 1 if np.isnan(value) else sum(value > cut for cut in cuts) for value in values]


@given(st.lists(st.integers(0, 25).map(float) | st.just(np.nan), min_size=1, max_size=60))
def test_quantile_bins_agree_with_a_search(values):
    columns = np.array([values, -np.array(values)])
    expected = [[by_search(column, n_bins) for column in columns] for n_bins in (2, 4, 16)]
    assert quantile_bins(columns, [2, 4, 16]).tolist() == expected


def test_the_rarest_of_many_categories_share_a_bin():
    columns = np.random.default_rng(0).integers([[3], [400]], size=(2, 2000))
    for column, bins in zip(columns, frequency_bins(columns, [256])[0], strict=True):
        commonest = [code for code, _ in Counter(sorted(column)).most_common()]
        assert bins.tolist() == [min(commonest.index(code), 255) for code in column]
