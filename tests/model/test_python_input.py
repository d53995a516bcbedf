"""The forms in which Python gives texts, labels and a code book."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from lithier import LithierError, LithierWarning, TextClassifier, compare
from lithier.model.taxonomy import Ancestors
from lithier.model.thresholds import OutOfFoldAnswers

TEXTS = [f"kind{i % 3} filler{i}" for i in range(30)]
CODES = [f"0{i % 3 + 1}0" for i in range(30)]


@pytest.fixture(scope="module")
def model():
    return TextClassifier(cv=2, levels=(2,)).fit(TEXTS, CODES)


@pytest.mark.parametrize(
    "X",
    [
        ["kind1", None],
        ["kind1", np.nan],
        iter(["kind1", ""]),
        np.array(["kind1", ""]),
        pd.Series(["kind1", None]),
        pd.Series(["kind1", pd.NA], dtype="string"),
        pd.DataFrame({"any name": ["kind1", None]}),
        pd.DataFrame([[1, 1, "kind1"], [2, 2, None]], columns=["id", "id", "text"]),
        pl.Series(["kind1", None]),
        pl.DataFrame({"id": [1, 2], "text": ["kind1", None]}),
        {"id": [1, 2], "text": ["kind1", None]},
        [{"id": 1, "text": "kind1"}, {"id": 2}],
    ],
)
def test_every_form_of_texts_gives_the_same_rows(model, X):
    table = model.predict_table(X)
    assert table["label"][0] == "020" and table["flag"].tolist() == [None, "empty"]


def test_a_mapping_of_single_values_is_one_row(model):
    assert model.predict({"text": "kind2", "id": 7, "sender": {"name": "x"}}).tolist() == ["030"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("kind1", "list of strings"),
        (None, "list of strings"),
        ([1, 2], "list of strings"),
        ([["kind1"]], "list of strings"),
        (pl.LazyFrame({"text": ["kind1"]}), "list of strings"),
        ([], "no texts"),
        (pd.DataFrame({"text": []}), "no texts"),
        ({}, "one value for each column"),
        ({"text": ["a", "b"], "id": 1}, "one value for each column"),
        ({"text": ["a", "b"], "id": [1]}, "lists of one length"),
        ({"17": "kind1", "18": "kind2"}, "one column 'text'"),
        (pd.DataFrame({"text": ["a", "b"]}).to_dict(), "'text' holds a dict"),
        ([{"text": ["a", "b"]}], "'text' holds a list"),
        (pd.Series({"id": 7, "text": "kind1"}), "list of strings"),
    ],
)
def test_other_texts_are_refused(model, X, message):
    with pytest.raises(LithierError, match=message):
        model.predict(X)


def test_the_table_keeps_the_index_and_the_type_of_labels():
    model = TextClassifier().fit(TEXTS, np.arange(30) % 3)
    table = model.predict_table(pd.Series(["kind2", ""], index=[9, 9]), threshold=0.6)
    assert list(table) == ["label", "score", "flag", "guess", "lithier:label"]
    assert table.index.tolist() == [9, 9] and repr(table["label"].tolist()) == "[2, None]"


@pytest.mark.parametrize(
    "options", [{"top_k": 0}, {"threshold": 2}, {"precision": 90}, {"precision": "0.9"}, {"prefix": "input_"}]
)
def test_the_table_checks_its_options(model, options):
    with pytest.raises(LithierError, match=next(iter(options))):
        model.predict_table(["kind1"], **options)


@pytest.mark.parametrize("y", [["10", "20", "30"], [10, 20, 30], pl.Series([10.0, 20.0, 30.0])])
def test_labels_that_lost_their_zeros_are_scored_as_their_codes(model, y):
    with pytest.warns(LithierWarning, match="read as the code '010'"):
        assert model.score(TEXTS[:3], y) == model.evaluate(TEXTS[:3], y)["accuracy"] == 1


def test_compare_reads_them_so_too():
    a = pl.DataFrame({"id": [1, 2, 3], "truth": [10, 20, 30], "label": ["010", "020", "020"]})
    b = pd.DataFrame({"id": [1, 2, 3], "truth": [10, 20, 30], "label": ["010 ", "020", "030"]})
    with pytest.warns(LithierWarning, match="read as the code"):
        assert compare(a, b)[1:3] == pytest.approx((2 / 3, 1))


@pytest.mark.parametrize(
    ("truths", "wrong"),
    [
        (["1.1", "2.1", "3"], "1.10"),
        (["1.1", "2.1", "3"], "11"),
        (["0101", "2", "3"], "101"),
        (["1.20", "1.1", "1.10"], "1.2"),
        (["111", "1.11", "11.1"], "1.11"),
        (["Sport", "Art", "News"], "sport"),
    ],
)
def test_compare_does_not_respell_a_wrong_answer_into_a_right_one(truths, wrong):
    right = pd.DataFrame({"id": [1, 2, 3], "truth": truths, "label": truths})
    mistaken = right.assign(label=[wrong, *truths[1:]])
    assert compare(mistaken, right)[1:3] == pytest.approx((2 / 3, 1))


def test_compare_leaves_truths_that_still_have_zeros():
    a = pd.DataFrame({"id": [1, 2], "truth": ["2.1", "3.10"], "label": ["2.10", "3.10"]})
    assert compare(a, a)[1:3] == (0.5, 0.5)


@pytest.mark.parametrize(
    ("form", "first"),
    [
        (lambda y: pd.Series(y, dtype="Int64"), 10**17),
        (pl.Series, 10**17),
        (lambda y: pl.DataFrame({"code": y}), 10**17),
        (pd.Series, 210),
    ],
)
def test_a_missing_label_does_not_turn_codes_into_floats(form, first):
    labels = form([None, *(first + i % 3 for i in range(1, 30))])
    with pytest.warns(LithierWarning, match="no label"):
        model = TextClassifier().fit(TEXTS, labels)
    assert [repr(code) for code in model.classes_.tolist()] == [str(first + i) for i in range(3)]


def test_a_matrix_of_labels_is_scored_by_its_ones():
    matrix = sparse.csr_matrix(np.ones((30, 3)))
    matrix.data = np.eye(3)[np.arange(30) % 3].ravel()  # its zeros are stored
    model = TextClassifier().fit(TEXTS, matrix)
    assert model.score(TEXTS, matrix) == 1
    assert model.score(TEXTS[:2], np.zeros((2, 3))) == 0
    with pytest.raises(LithierError, match="2 columns, and the model has 3 classes"):
        model.score(TEXTS, matrix[:, :2])
    with pytest.raises(ValueError, match="inconsistent"):
        model.score(TEXTS, matrix, sample_weight=np.ones(31))


def test_lists_of_labels_are_pythons_own_values_and_are_not_mixed_with_single_ones():
    model = TextClassifier().fit(TEXTS, pl.Series([[i % 3, 5] for i in range(30)]))
    assert repr(sorted(model.predict(["kind1"])[0])) == "[1, 5]"
    with pytest.raises(LithierError, match="or each a list"):
        TextClassifier().fit(TEXTS, [["a", "b"], *CODES[1:]])
    with pytest.raises(LithierError):
        TextClassifier().fit(TEXTS, [[]] * 30)


@pytest.mark.parametrize("missing", ["", " ", None, np.nan, pd.NA])
def test_a_row_without_a_label_is_left_out_and_spaces_are_no_part_of_one(missing):
    labels = [missing, "020 ", *CODES[2:-1], "010"]
    with pytest.warns(LithierWarning, match="1 row.s. have no label and are left out, from row 0"):
        model = TextClassifier(cv=3).fit(TEXTS, labels)
        assert model.score(TEXTS[:3], [missing, "020", "010"], sample_weight=[9, 3, 1]) == 0.75
    assert model.classes_.tolist() == ["010", "020", "030"]
    assert model.validation_.suspects[0].row == 29


def test_a_label_that_equals_a_class_is_that_class():
    model = TextClassifier().fit(TEXTS, [i % 3 == 0 for i in range(30)])
    assert model.score(TEXTS[:2], [1, 0]) == 1


def test_a_fold_without_a_known_class_scores_zero(model):
    assert model.score(["kind1"], ["other"]) == 0
    with pytest.raises(LithierError, match="none of the labels"):
        model.evaluate(["kind1"], ["other"])


def test_weights_are_not_taken_for_answers():
    with pytest.raises(TypeError):
        TextClassifier().fit(TEXTS, CODES, np.ones(30))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame, lambda y: np.array(list(y.values())).T])
def test_two_columns_of_codes_are_refused(form):
    with pytest.raises(LithierError, match="a model for each column"):
        TextClassifier().fit(TEXTS, form({"industry": CODES, "job": CODES[::-1]}))


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_a_frame_serves_as_a_code_book(form, tmp_path):
    book = form({"code": [1, 11, 12], "parent": [None, 1, 1], "title": ["Farms", "Rye", "Goats"]})
    TextClassifier(taxonomy=book).fit().save(tmp_path / "model")
    model = TextClassifier.load(tmp_path / "model")
    assert model.taxonomy == {"11": "1", "12": "1"}
    assert model.predict_table(["goats"])[["label", "title"]].to_numpy().tolist() == [["12", "Goats"]]


@pytest.mark.parametrize(
    ("settings", "flags"),
    [
        ({"sublinear_tf": True}, ["--sublinear-tf"]),
        ({"embedding_weight": 2}, ["--embedding-weight", 2]),
        ({"parents": "zeros"}, ["--parents", "zeros"]),
    ],
)
def test_a_setting_that_would_be_ignored_gets_the_commands_error(lithier, corpus, tmp_path, settings, flags):
    with pytest.raises(LithierError) as error:
        TextClassifier(**settings).fit(TEXTS, CODES)
    assert str(error.value) in lithier("train", corpus(), "--model", tmp_path / "m", *flags).stderr


def test_thresholds_and_ancestors_are_worked_out_once(model, monkeypatch):
    first = model.predict(["kind1"], precision=0.8).tolist()
    monkeypatch.delattr(OutOfFoldAnswers, "thresholds")
    monkeypatch.delattr(Ancestors, "of")
    assert model.predict(["kind1"], precision=0.8).tolist() == first == ["020"]


def test_calibrating_replaces_the_thresholds():
    model = TextClassifier(cv=2).fit(TEXTS, CODES)
    model.predict(["kind1"], precision=0.8)
    with warnings.catch_warnings(action="ignore"):
        model.calibrate([f"kind{i % 3} new{i}" for i in range(30)], sorted(CODES))
    with pytest.raises(LithierError, match="out of reach of the checked sample"):
        model.predict(["kind1"], precision=0.8)
