"""A running number is set aside, and a repeated id groups the folds: in `select`, Python and studies."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest

from lithier import AutoSelector, ConditionalSelector, LithierError, MHCCSelector, check_selection

pytestmark = pytest.mark.filterwarnings("ignore:Set aside", "ignore:Every column")

RUN = np.arange(7301, 7391)
RUNNING_NUMBERS = {
    "plain": RUN,
    "descending": RUN[::-1],
    "with gaps": 7300 + np.random.default_rng(0).integers(1, 6, 90).cumsum(),
    "a series for each class": RUN + np.repeat([0, 20_000, 50_000], 30),
}
YEARS = np.arange(1931, 2021)
WIDE_GAPS = 7300 + np.random.default_rng(0).integers(1, 900, 90).cumsum()


def orders(numbers):
    """A table that is sorted by class, in which nothing but `order` tells the class."""
    weight = np.random.default_rng(1).random(90).round(3)
    return pd.DataFrame({"order": numbers, "weight": weight, "class": np.repeat(list("abc"), 30)})


def visits(n_people=60, name="person_id"):
    """Six visits of each person. The class is random, but the measures tell who it is."""
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(n_people), 6)
    traits = random.normal(size=(n_people, 4))[person] + random.normal(0, 0.01, (len(person), 4))
    frame = pd.DataFrame(traits.round(4), columns=["arm", "leg", "ear", "toe"])
    frame.insert(0, name, person + 100)
    frame["class"] = np.where(person % 2, "ill", "well")
    return frame


def sales(n_stores):
    """Rows of both classes in each store, in shares that depend on the store."""
    random = np.random.default_rng(0)
    store = random.integers(n_stores, size=600)
    is_sold = random.random(600) < np.where(store % 2, 0.9, 0.1)
    return pd.DataFrame({"store_id": store, "price": random.random(600).round(4), "class": is_sold})


@pytest.fixture
def save(write):
    return lambda frame: write("a.csv", frame.to_csv(index=False))


@pytest.fixture
def select(lithier, save):
    def call(frame, *flags):
        result = lithier("select", save(frame), "--json", *flags)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return call


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("kind", RUNNING_NUMBERS)
def test_a_running_number_is_set_aside(select, kind, shuffled):
    frame = orders(RUNNING_NUMBERS[kind])
    if shuffled:
        frame = frame.sample(frac=1, random_state=0)
    result = select(frame)
    assert result["ids"] == ["order"] and result["check"]["all"] < 0.5
    y = frame.pop("class")
    assert AutoSelector().fit(frame, y).ids_.tolist() == [0]
    assert check_selection(MHCCSelector(), frame, y).all < 0.5


@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_measure_in_distinct_whole_numbers_stays_without_a_warning(lithier, save, is_sorted):
    random = np.random.default_rng(0)
    people = random.lognormal(11, 1, 300).astype(int)
    frame = pd.DataFrame({"people": people, "class": people * random.lognormal(0, 0.3, 300) > 60_000})
    result = lithier("select", save(frame.sort_values("people") if is_sorted else frame))
    assert "keeps 1 of 1" in result.stdout and not result.stderr


@pytest.mark.parametrize(
    "cells",
    [pd.date_range("2024-01-01", periods=90), [f"${number}" for number in RUN]],
    ids=["days", "money"],
)
def test_dates_and_amounts_are_measures(select, cells):
    assert select(orders(cells))["selected"] == ["order"]


@pytest.mark.parametrize("numbers", [YEARS, WIDE_GAPS], ids=["years", "wide gaps"])
def test_numbers_that_may_be_either_need_a_flag(lithier, save, select, tmp_path, numbers):
    frame = orders(numbers)
    refused = lithier("select", save(frame))
    assert refused.exit_code == 1 and "--numeric" in refused.stderr and "--categorical" in refused.stderr
    assert select(frame, "--categorical", "order", "--out", tmp_path / "id.arff")["ids"] == ["order"]
    kept = select(frame, "--numeric", "order", "--out", tmp_path / "measure.arff")
    assert kept["selected"] == ["order"] and kept["check"]["kept"] > 0.9
    y = frame.pop("class")
    with pytest.raises(LithierError, match="`numeric` and `categorical`"):
        AutoSelector().fit(frame, y)
    assert check_selection(AutoSelector(numeric=["order"]), frame, y).kept > 0.9


def test_a_study_sets_a_running_number_aside_unless_it_is_numeric(run, save):
    save(orders(RUN))
    methods = "selection: [none, mhcc]\nclassifier: random_forest\nrepeats: 1"
    plain = run(f"dataset: {{path: a.csv, folds: 3}}\n{methods}")
    assert plain.table()["accuracy"].mean() < 0.5 and "'order' is set aside" in plain.stderr
    declared = run(f"dataset: {{path: a.csv, folds: 3, numeric: [order]}}\n{methods}", out="declared")
    assert declared.table()["accuracy"].min() > 0.8


def test_a_repeated_id_groups_the_folds_and_is_no_feature(lithier, save, select, tmp_path):
    result = select(visits(), "--out", tmp_path / "o.csv")
    assert result["group"] == "person_id" and "person_id" not in result["ranking"]
    assert result["selected"] == [] and max(result["check"]["all"], result["check"]["kept"]) < 0.65
    assert (tmp_path / "o.csv").read_text().split()[0] == "person_id,class"
    assert "60 groups by 'person_id'" in lithier("select", save(visits())).stdout


def test_compare_keeps_the_groups(select):
    result = select(visits(name="who"), "--group", "who", "--compare")
    assert result["group"] == "who"
    assert max(method["accuracy"] for method in result["methods"]) < 0.7


@pytest.mark.parametrize("flags", [["--group", ""], ["--categorical", "store_id"], ["--numeric", "store_id"]])
def test_a_repeated_id_can_be_declared_a_feature(select, flags):
    assert select(sales(12), "--no-check")["group"] == "store_id"
    result = select(sales(12), "--no-check", *flags)
    assert result["group"] is None and result["selected"][0] == "store_id"


def test_a_few_values_are_groups_only_if_each_has_one_class(select):
    assert select(sales(4), "--no-check")["group"] is None
    assert select(visits(8))["group"] == "person_id"


def test_of_several_repeated_ids_one_must_be_named(lithier, save, select):
    frame = visits().assign(doctor_id=np.arange(360) % 11)
    refused = lithier("select", save(frame))
    assert (
        refused.exit_code == 1
        and "'person_id', 'doctor_id'" in refused.stderr
        and "--group" in refused.stderr
    )
    assert "doctor_id" in select(frame, "--group", "person_id", "--no-check")["ranking"]


@pytest.mark.parametrize("method", [["auto"], ["conditional", "--smallest"]])
@pytest.mark.parametrize("n_people", [2, 4])
def test_too_few_groups_can_be_ranked_but_not_checked(lithier, save, n_people, method):
    path = save(visits(n_people))
    refused = lithier("select", path, "--method", *method)
    assert refused.exit_code == 1 and "group(s) to test, and the check's 5 folds" in refused.stderr
    assert lithier("select", path, "--no-check", "--method", *method).exit_code == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--group", "persn_id"], "Did you mean 'person_id'"),
        (["--numeric", "arm", "--categorical", "arm"], "both numeric and categorical"),
        (["--numeric", "town"], "too many cells are words"),
    ],
)
def test_mistakes(lithier, save, flags, message):
    assert message in lithier("select", save(visits().assign(town="Leeds")), *flags).stderr


@pytest.mark.parametrize("selector", [AutoSelector(), SelectKBest(k=2)])
@pytest.mark.filterwarnings("ignore:.*is a repeated id")
def test_the_check_takes_groups_in_python(selector):
    X = visits(name="who")
    y = X.pop("class")
    measures = X.drop(columns="who")
    assert check_selection(selector, measures, y).all > 0.95
    checked = check_selection(selector, measures, y, groups=X["who"].tolist())
    assert checked.all < 0.65 and checked.kept < 0.65
    assert check_selection(selector, X, y, groups="who").all == checked.all
    assert check_selection(selector, X, y, groups=X["who"]).all == checked.all
    assert check_selection(selector, X.rename(columns={"who": "person_id"}), y).all == checked.all
    with pytest.raises(LithierError, match="each of the 360 rows"):
        check_selection(selector, X, y, groups=[1, 2])


@pytest.mark.filterwarnings("ignore:.*is a repeated id")
def test_the_rows_of_a_group_are_no_new_evidence():
    X = visits()
    y = X.pop("class")
    assert ConditionalSelector(categorical="person_id").fit(X, y).support_.all()
    selector = ConditionalSelector().fit(X, y)
    assert selector.ids_.tolist() == [0] and not selector.support_.any()


def test_a_column_that_varies_within_a_few_large_groups_is_still_found():
    X = sales(10).drop(columns="class")
    y = X["price"] + np.random.default_rng(1).normal(size=600) > 0.5
    assert ConditionalSelector().fit(X[["price"]], y, groups=X["store_id"]).support_.all()


def test_a_study_and_its_selectors_take_the_groups(run, save):
    save(visits())
    methods = "selection: [none, conditional]\nclassifier: random_forest\nrepeats: 1"
    result = run(f"dataset: {{path: a.csv, folds: 3}}\n{methods}")
    runs = result.table().groupby("selection")[["accuracy", "n_features"]].mean()
    assert runs["accuracy"].max() < 0.65 and runs.loc["conditional", "n_features"] < 1
    assert "'person_id' is a repeated id" in result.stderr
    ungrouped = run(f"dataset: {{path: a.csv, folds: 3, group: ''}}\n{methods}", out="ungrouped")
    assert ungrouped.table()["accuracy"].min() > 0.9


def test_a_protocol_that_would_split_the_groups_is_refused(run, save):
    save(visits())
    result = run("dataset: {path: a.csv, protocol: yacob2012}\nclassifier: network", fails=True)
    assert "would split its groups" in result.stderr


def test_init_writes_the_group(lithier, save):
    assert '  group: "person_id"\n' in lithier("init", save(visits()), "--out", "-").stdout


@pytest.mark.parametrize("spelling", ["P{}", "50{:02}"])
def test_many_repeated_values_with_one_class_each_must_be_declared(lithier, write, spelling):
    rows = [f"{spelling.format(row // 4)},{row // 4 * 7 % 31},{'ab'[row >= 60]}\n" for row in range(120)]
    path = write("visits.csv", "".join(["patient,height,class\n", *rows]))
    assert "'patient' has many values, each with one class" in lithier("select", path).stderr
    for flags in ("--group", "patient"), ("--group", ""), ("--categorical", "patient"):
        assert lithier("select", path, *flags).exit_code == 0


def test_python_can_declare_the_columns_for_any_selector():
    X = pd.DataFrame({"year": np.arange(1901, 2021), "store_id": np.arange(120) % 12})
    y = X["store_id"] // 6
    with pytest.raises(LithierError, match="`numeric`"):
        check_selection(SelectKBest(k=2), X, y)
    assert check_selection(SelectKBest(k=2), X, y, groups="", numeric=["year"]).all > 0.9
