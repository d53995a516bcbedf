from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import argrelmax
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from lithier import HwangSelector, LithierError, MHCCSelector, MohammadiSelector, ZhouSelector
from lithier.datasets.catalogue import printed_features
from lithier.errors import LithierWarning
from lithier.files import shipped
from lithier.registry import Kind, of_kind, on_axis
from lithier.selection.bins import Contingency, mdl_cuts
from lithier.selection.logistic import LogisticSelector

EIGHT = ["iris", "thyroid", "diabetes", "breast_cancer", "wine", "monk1", "monk2", "monk3"]


def uci(name):
    frame = pd.read_csv(shipped("data", "uci", f"{name}.csv"))
    return frame, frame.pop("class")


def fitted(selector, name):
    return selector(categorical="all" if name.startswith("monk") else None).fit(*uci(name))


@pytest.mark.parametrize(
    ("name", "cuts"),
    [
        ("iris", [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]),
        ("diabetes", [[6.5], [99.5, 127.5, 154.5], [], [], [14.5, 121], [27.85], [0.5275], [28.5]]),
    ],
)
def test_mdl_cuts_as_weka_does(name, cuts):
    X, y = uci(name)
    assert [mdl_cuts(X[column].to_numpy(float), pd.factorize(y)[0]).round(6).tolist() for column in X] == cuts


def test_measures_worked_by_hand():
    # Bin 0 holds classes 0, 0, 1 and bin 1 holds class 1.
    table = Contingency(np.array([[0], [0], [0], [1]]), np.array([0, 0, 1, 1]))
    assert table.gini_gain() == pytest.approx(1 / 2 - 3 / 4 * 4 / 9)
    assert table.mutual_information() == pytest.approx(1 - 3 / 4 * 0.918296, abs=1e-6)
    assert table.gain_ratio() == pytest.approx(0.311278 / 0.811278, abs=1e-6)
    assert table.symmetrical_tau() == pytest.approx((3 / 4 + 2 / 3 - 5 / 8 - 1 / 2) / (2 - 5 / 8 - 1 / 2))


@pytest.mark.parametrize(
    ("name", "order"), [("monk1", [5, 1, 4]), ("monk2", [5, 4, 6, 1, 2, 3]), ("monk3", [2, 5, 1])]
)
def test_the_monk_sets_give_the_printed_order_and_hwangs_sets(name, order):
    assert (fitted(MHCCSelector, name).ranking_[: len(order)] + 1).tolist() == order
    assert set(fitted(HwangSelector, name).get_support(indices=True)) == set(printed_features(name, "hwang"))


@pytest.mark.parametrize(
    ("selector", "counts"),
    [
        (MHCCSelector, [4, 3, 1, 9, 13, 6, 6, 3]),
        (ZhouSelector, [3, 3, 6, 7, 7, 3, 2, 2]),
        (MohammadiSelector, [1, 3, 4, 4, 3, 6, 6, 4]),
    ],
)
def test_the_counts_are_those_of_an_independent_prototype(selector, counts):
    assert [fitted(selector, name).get_support().sum() for name in EIGHT] == counts


def test_a_slope_tolerance_cuts_monk1():
    assert MHCCSelector("all", tolerance=0.001).fit(*uci("monk1")).n_features_ < 6


def test_mhcc_keeps_only_relevant_features_of_madelon(real_data):
    from lithier.datasets.catalogue import CATALOGUE

    frame = pd.read_csv(real_data("tabular/madelon.csv.gz"))
    kept = MHCCSelector().fit(frame.drop(columns="class"), frame["class"]).get_feature_names_out()
    assert len(kept) == 13 and set(kept) <= set(CATALOGUE["madelon"].relevant)


def test_logistic_p_values_agree_with_statsmodels():
    X, y = uci("diabetes")
    likelihoods = [sm.Logit(y, sm.add_constant(X.drop(columns=gone))).fit(disp=0).llf for gone in [[], *X]]
    selector = LogisticSelector().fit(X, y)
    assert 1 - selector.scores_ == pytest.approx(
        chi2.sf(2 * (likelihoods[0] - np.array(likelihoods[1:])), 1), abs=0.005
    )
    assert not selector.separated_
    assert fitted(LogisticSelector, "iris").separated_ and fitted(LogisticSelector, "wine").separated_


@pytest.mark.parametrize("method", ["mhcc", "hwang", "zhou", "mohammadi", "conditional"])
def test_twins_keep_their_order_and_ids_and_constants_come_last(method):
    y = np.arange(40) % 2
    signal = np.where(y, "yes", "no")
    X = pd.DataFrame({"same": 1.0, "id": [f"r{i}" for i in range(40)], "first": signal, "twin": signal})
    X["noise"] = list("aabb") * 10
    with pytest.warns(LithierWarning) as said:
        selector = on_axis("selection")[method].load()().fit(X, y)
    assert [str(each.message).split(",")[0] for each in said] == ["Set aside: 'id'", "Set aside: 'same'"]
    assert X.columns[selector.ranking_].tolist() == ["first", "twin", "noise", "id", "same"]
    assert selector.get_support().tolist()[:3] == [False, False, True]


@pytest.mark.filterwarnings("ignore:Set aside")
@pytest.mark.parametrize("name", ["thyroid", "wine"])
@pytest.mark.parametrize("method", of_kind(Kind.COLUMN_SELECTOR))
def test_ids_and_constants_change_no_other_columns_fate(method, name):
    X, y = uci(name)
    useless = pd.DataFrame(
        {"row": range(len(X)), "site": 1, "empty": np.nan, "key": X.index.map("k{}".format)}
    )
    useless["patient_id"] = np.random.default_rng(0).permutation(len(X)) * 7
    plain, padded = (
        on_axis("selection")[method].load()().fit(table, y) for table in (X, pd.concat([useless, X], axis=1))
    )
    assert padded.outline()["ranking"] == [
        *plain.outline()["ranking"],
        "row",
        "key",
        "patient_id",
        "site",
        "empty",
    ]
    assert padded.get_feature_names_out().tolist() == plain.get_feature_names_out().tolist()
    assert padded.scores_[5:].tolist() == plain.scores_.tolist()


def test_mhccs_open_choices_do_what_they_say():
    X, y = uci("wine")
    paper = MHCCSelector().fit(X, y)
    bits = paper.scores_[paper.ranking_]
    assert paper.distances_ == pytest.approx(bits[0] - bits[1:])
    assert MHCCSelector(differences="absolute").fit(X, y).distances_ == pytest.approx(
        np.cumsum(abs(np.diff(bits)))
    )
    by_information = MHCCSelector(order="information").fit(X, y)
    assert paper.scores_[by_information.ranking_].tolist() == sorted(bits, reverse=True) != bits.tolist()
    assert MHCCSelector(degree=2).fit(X, y).curve_ == pytest.approx(
        np.polyfit(range(1, 13), paper.distances_, 2)[::-1]
    )
    with pytest.raises(LithierError, match="Did you mean 'quantiles'"):
        MHCCSelector(discretiser="quantile").fit(X, y)


@pytest.mark.parametrize("origin", [False, True])
@pytest.mark.parametrize("name", EIGHT)
def test_mhccs_cuts_are_those_read_off_a_fine_grid(name, origin):
    by_slope, by_maximum = (
        fitted(partial(MHCCSelector, cut=cut, origin=origin), name) for cut in ("slope", "maximum")
    )
    bits = by_slope.scores_[by_slope.ranking_]
    x = np.arange(0 if origin else 1, len(bits))
    curve = np.polyfit(x, bits[0] - bits[x], min(3, len(x) - 1))
    assert by_slope.curve_ == pytest.approx(curve[::-1], abs=1e-9)
    n_usable = len(bits) - (name == "diabetes") * 2  # MDL leaves two of its columns in one bin
    level = [point for point in range(1, len(bits)) if np.polyval(np.polyder(curve), point) <= 0]
    assert by_slope.n_features_ == min([*level, n_usable])
    grid = np.linspace(x[0], x[-1], 10_000)
    peaks = grid[argrelmax(np.polyval(curve, grid))]
    assert by_maximum.n_features_ == min([*(max(1, int(peak)) for peak in peaks), n_usable])


def test_mhccs_maximum_is_rounded_down_and_moves_with_the_tolerance():
    X, y = uci("diabetes")  # the cubic has a minimum at 1.6 and a maximum at 6.7
    assert MHCCSelector(cut="maximum").fit(X, y).n_features_ == 6
    assert MHCCSelector("all", cut="maximum").fit(*uci("monk1")).n_features_ == 6  # its least slope is 0.0004
    assert MHCCSelector("all", cut="maximum", tolerance=0.001).fit(*uci("monk1")).n_features_ == 3
    with pytest.raises(LithierError, match="Did you mean 'maximum'"):
        MHCCSelector(cut="maximun").fit(X, y)


@pytest.mark.parametrize(("discretiser", "bits"), [("quantiles", 1), ("widths", 0.311278)])
def test_mhcc_cuts_numbers_as_asked(discretiser, bits):
    selector = MHCCSelector(discretiser=discretiser, bins=2).fit([[0.0], [1.0], [2.0], [9.0]], [0, 0, 1, 1])
    assert selector.scores_ == pytest.approx([bits], abs=1e-6)


def test_a_logistic_regression_past_the_limit_is_refused_with_its_cause():
    X = pd.DataFrame({"town": [f"t{i % 2000}" for i in range(6000)], "x": np.arange(6000) % 7})
    with pytest.raises(LithierError, match=r"2,000 categories in 'town', has 2,000 coefficients.*1,500"):
        LogisticSelector().fit(X, np.arange(6000) % 3 > 0)


def test_a_continuous_target_is_refused():
    X, _ = uci("iris")
    with pytest.raises(LithierError, match="y is continuous"):
        MHCCSelector().fit(X, X["petal_width"])


@pytest.mark.parametrize(
    "missing", [[np.nan, 1.0], [None, "a"], pd.array([None, 1], "Int64"), pd.Categorical([None, "a"])]
)
def test_missing_values_are_a_bin(missing):
    X = pd.DataFrame(
        {"noise": [1, 1, 2, 2] * 5, "gaps": pd.concat([pd.Series(missing)] * 10, ignore_index=True)}
    )
    assert MHCCSelector().fit(X, [0, 1] * 10).get_feature_names_out().tolist() == ["gaps"]


def test_a_table_of_one_bin_columns_keeps_none_and_says_why():
    with pytest.warns(LithierWarning, match="'a1'.*one bin.*categorical"):
        assert not MHCCSelector().fit(*uci("monk2")).get_support().any()


@pytest.mark.parametrize("categorical", ["all", list(range(6)), [True] * 6, [f"a{i}" for i in range(1, 7)]])
def test_categorical_columns_can_be_named_in_each_way(categorical):
    assert MHCCSelector(categorical).fit(*uci("monk2")).ranking_.tolist() == [4, 3, 5, 0, 1, 2]


def test_an_unknown_column_is_named():
    with pytest.raises(LithierError, match=r"no column 'a11'\. Did you mean 'a1'"):
        MHCCSelector(["a11"]).fit(*uci("monk2"))


def test_a_selector_works_in_a_pipeline():
    pipeline = (
        make_pipeline(MohammadiSelector(), LogisticRegression())
        .set_output(transform="pandas")
        .fit(*uci("iris"))
    )
    assert pipeline[-1].feature_names_in_.tolist() == ["petal_width"]
