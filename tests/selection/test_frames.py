import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.feature_selection import SelectKBest

from lithier import AutoSelector, ConditionalSelector, LithierError, MHCCSelector, check_selection

pytestmark = pytest.mark.filterwarnings("ignore::lithier.LithierWarning")

CLASSES = ["no", "no", "yes", "yes"] * 20
COLUMNS = {
    "ward": [i // 4 for i in range(80)],
    "code": [1, 3, 2, None] * 20,
    "colour": ["red", None, "blue", "blue"] * 20,
    "is_new": [True, False, None, True, False] * 16,
    "noise": np.random.default_rng(0).random(80).tolist(),
    "same": [1.5] * 80,
}


@pytest.mark.parametrize("make", [AutoSelector, ConditionalSelector, MHCCSelector])
def test_polars_is_selected_as_pandas_is(make):
    expected = make(categorical=["code"]).fit(pd.DataFrame(COLUMNS), CLASSES, groups="ward")
    frame = pl.DataFrame(COLUMNS).with_columns(pl.col("colour").cast(pl.Categorical))
    selector = make(categorical=["code"]).fit(frame, pl.Series(CLASSES), groups=frame["ward"])
    assert selector.ids_.tolist() == [0]
    assert selector.constants_.tolist() == [5]
    assert selector.scores_.tolist() == expected.scores_.tolist()
    assert selector.get_feature_names_out().tolist() == expected.get_feature_names_out().tolist()


def test_the_kept_columns_of_polars_keep_their_types():
    frame = pl.DataFrame(COLUMNS)
    kept = ConditionalSelector().set_output(transform="polars").fit_transform(frame, CLASSES)
    assert kept.to_dict(as_series=False) == {"code": COLUMNS["code"], "colour": COLUMNS["colour"]}
    assert kept["code"].dtype.is_numeric()


@pytest.mark.parametrize(
    ("selector", "names"),
    [(MHCCSelector(), ["ward", "colour", "noise"]), (SelectKBest(k=1), ["ward", "noise"])],
)
def test_polars_is_checked_as_pandas_is(selector, names):
    expected = check_selection(selector, pd.DataFrame(COLUMNS)[names], CLASSES, groups="ward")
    checked = check_selection(selector, pl.DataFrame(COLUMNS)[names], pl.Series(CLASSES), groups="ward")
    np.testing.assert_equal(tuple(checked), tuple(expected))


def test_a_missing_class_of_polars_is_refused():
    with pytest.raises(LithierError, match="a class for each"):
        MHCCSelector().fit(pl.DataFrame(COLUMNS), pl.Series([None, *CLASSES[1:]]))
