import numpy as np
import pandas as pd
import pytest

from lithier import ConditionalSelector
from lithier.datasets.catalogue import CATALOGUE
from lithier.errors import LithierWarning
from lithier.files import shipped


def kept(X, y, **settings):
    return ConditionalSelector(**settings).fit(X, y).get_support(indices=True).tolist()


def test_an_xor_of_two_columns_is_found_among_500_by_any_number_of_threads():
    X = np.random.default_rng(0).normal(size=(2000, 500))
    y = (X[:, 3] > 0) ^ (X[:, 477] > 0)
    one, two = (ConditionalSelector(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2))
    assert one.partners_ == {3: (477,), 477: (3,)} and not one.matters_alone_.any()
    assert one.scores_.tolist() == two.scores_.tolist()


def test_a_column_that_needs_two_partners_names_both():
    a, b, c, noise = np.random.default_rng(0).integers(2, size=(4, 600))
    selector = ConditionalSelector().fit(np.column_stack([a, b, c, noise]), a ^ b ^ c)
    assert {column: set(given) for column, given in selector.partners_.items()} == {
        0: {1, 2},
        1: {0, 2},
        2: {0, 1},
    }


NOISE = {
    "numbers": lambda random: (random.normal(size=(300, 10)), random.integers(2, size=300)),
    "rare values and a rare class": lambda random: (
        random.random((500, 20)) < 0.02,
        random.random(500) < 0.04,
    ),
    "thin strata": lambda random: (random.normal(size=(100, 6)), random.integers(12, size=100)),
}


@pytest.mark.parametrize("kind", NOISE)
def test_pure_noise_seldom_has_anything_kept(kind):
    draws = (NOISE[kind](np.random.default_rng(seed)) for seed in range(200))
    assert sum(bool(kept(X * 1.0, y, n_jobs=1)) for X, y in draws) <= 14


def test_a_higher_rate_keeps_more():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 20))
    y = X @ np.linspace(0, 1, 20) > 0
    assert set(kept(X, y, fdr=0.001)) < set(kept(X, y)) < set(kept(X, y, fdr=0.5))


@pytest.mark.filterwarnings("ignore:Set aside")
def test_categories_and_missing_values_can_be_partners():
    random = np.random.default_rng(0)
    colour, size = random.choice(["red", "green", None], 400), random.normal(size=400)
    is_missing = random.random(400) < 0.5
    X = pd.DataFrame({"same": 0, "colour": colour, "noise": size, "size": np.where(is_missing, np.nan, size)})
    assert ConditionalSelector().fit(X, is_missing ^ pd.isna(colour)).partners_ == {1: (3,), 3: (1,)}


def test_a_column_of_thousands_of_categories_is_tested():
    random = np.random.default_rng(0)
    town, other = random.integers(3000, size=(2, 12_000))
    assert kept(np.column_stack([other, town]), town % 2, categorical="all") == [1]


def test_a_wide_table_is_screened_aloud_and_a_silent_partner_is_still_found():
    X = np.random.default_rng(0).normal(size=(1000, 200))
    y = (X[:, 150] > 0) ^ (X[:, 199] > 0.5)  # 150 tells alone, and 199 only beside it
    with pytest.warns(LithierWarning, match="200 columns, more than 100, so it is screened.*the 50 best"):
        assert kept(X, y, screen_above=100) == [150, 199]


def test_smallest_drops_copies_and_proxies_but_no_needed_column():
    random = np.random.default_rng(0)
    X = random.normal(size=(500, 7))
    y = X[:, :3].sum(axis=1) > 0
    X[:, 3:6] = X[:, :3] + random.normal(size=(500, 3)) * [0, 0.5, 1]
    selector = ConditionalSelector(smallest=True).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [0, 1, 2] and set(selector.redundant_) == {3, 4, 5}


def test_smallest_is_not_judged_on_copies_of_its_training_rows():
    # Judged on copies, one column is enough to recall each row, and the other seems redundant.
    X = np.random.default_rng(0).normal(size=(150, 4)).repeat(12, axis=0)
    assert kept(X, X[:, 0] + 0.7 * X[:, 1] > 0, smallest=True)[:2] == [0, 1]


def test_monk1():
    X = pd.read_csv(shipped("data", "uci", "monk1.csv"))
    y = X.pop("class")
    assert kept(X, y) == kept(X, y, categorical="all") == [0, 1, 4]


def test_madelon(real_data):
    X = pd.read_csv(real_data("tabular/madelon.csv.gz"))
    y, true = X.pop("class"), set(CATALOGUE["madelon"].relevant)
    found = set(X.columns[kept(X, y)])
    assert len(found & true) >= 19 and len(found - true) <= 1


def test_corral(real_data):
    table = np.loadtxt(real_data("tabular/corral.arff"), delimiter=",", comments=["%", "@"])
    assert kept(table[:, :-1], table[:, -1]) == [0, 1, 2, 3, 5]
    assert kept(table[:, :-1], table[:, -1], smallest=True) == [0, 1, 2, 3]


def test_thin_categories_do_not_leak_the_class_of_a_sorted_table():
    y = np.repeat([0, 1], 300)
    draws = (np.random.default_rng(seed).integers(600, size=(600, 1)) for seed in range(20))
    assert sum(len(kept(X, y, categorical="all")) for X in draws) <= 1
