import json
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.multiclass import OneVsRestClassifier

from lithier import LithierError, TextClassifier
from lithier.hierarchy.labels import Labels
from lithier.model import storage
from lithier.model.cross_validation import folds_of_texts
from lithier.text.inputs import Inputs

STORED = Path(__file__).parents[1] / "stored"
TEXTS = [f"kind{i % 3} filler{i}" for i in range(30)]
LABELS = [f"c{i % 3}" for i in range(30)]
SETS = [["red", "hot"], ["red"], ["cold"], ["cold", "blue"]] * 5


@pytest.mark.parametrize("wrap", [lambda inner: CalibratedClassifierCV(inner, cv=2), OneVsRestClassifier])
def test_scikit_learns_wrappers_take_it(wrap):
    assert wrap(TextClassifier()).fit(TEXTS, LABELS).predict(["kind1", "kind2"]).tolist() == ["c1", "c2"]


def test_pandas_output_set_for_scikit_learn_changes_nothing():
    with sklearn.config_context(transform_output="pandas"):
        assert TextClassifier().fit(TEXTS, LABELS).predict(["kind1"]).tolist() == ["c1"]


def test_dates_as_labels_are_refused_on_saving(tmp_path):
    model = TextClassifier().fit(["a b", "c d"], np.array(["2024-01-01", "2024-01-02"], "datetime64[D]"))
    with pytest.raises(LithierError, match="strings or numbers"):
        model.save(tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_probabilities_need_a_cross_validation_and_then_sum_to_one(tmp_path):
    assert not hasattr(TextClassifier(), "predict_proba")
    with pytest.raises(LithierError, match="cv=5"):
        TextClassifier().fit(TEXTS, LABELS).predict_proba(TEXTS)
    texts, labels = [f"kind{i % 40} filler{i}" for i in range(200)], [i % 40 for i in range(200)]
    model = TextClassifier(cv=2).fit(texts, labels)
    model.save(tmp_path / "m")
    probabilities = TextClassifier.load(tmp_path / "m").predict_proba([*texts, ""])
    assert np.array_equal(probabilities, model.predict_proba([*texts, ""]))
    assert probabilities.sum(axis=1) == pytest.approx(1) and probabilities.min() > 0
    assert probabilities[:-1].argmax(axis=1).tolist() == labels


def test_duplicates_share_a_fold_and_classes_are_spread():
    texts = [*TEXTS, *(text.upper() + "!" for text in TEXTS)]
    labels, random = Labels.of_single(LABELS * 2), np.random.RandomState(0)
    folds = folds_of_texts(Inputs([texts]), labels, np.arange(60), 5, random).fold_of_row
    assert (folds[:30] == folds[30:]).all()
    assert (pd.crosstab(folds, np.array(LABELS * 2)) == 4).all(axis=None)


def test_duplicates_do_not_flatter_the_cross_validation():
    texts, labels = [f"w{i:03}x" for i in range(100)], np.random.default_rng(0).integers(4, size=100).tolist()
    assert TextClassifier(cv=5).fit(texts * 4, labels * 4).validation_.accuracy < 0.5


def test_texts_that_differ_only_in_their_numbers_do_not_flatter_it_either():
    random = np.random.default_rng(0)
    normalized_texts = ["".join(random.choice(list("abcdefghijkl"), 8)) for _ in range(100)]
    texts = [
        f"{wording}, no. {random.integers(10**6)} of INV{i}x"
        for i, wording in enumerate(normalized_texts * 3)
    ]
    found = TextClassifier(cv=5).fit(texts, random.integers(4, size=100).tolist() * 3).validation_
    assert found.accuracy < 0.45
    assert found.high - found.low > 0.13  # as of 100 texts, and not of 300


def test_a_fit_without_cv_drops_the_findings_of_the_last_one():
    model = TextClassifier(cv=3).fit(TEXTS, LABELS)
    assert not hasattr(model.set_params(cv=None).fit(TEXTS, LABELS), "validation_")


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_an_indicator_matrix_comes_back_as_one(form, tmp_path):
    indicators = [[name in each for name in ("red", "hot", "cold", "unused")] for each in SETS]
    TextClassifier().fit([" ".join(each) for each in SETS], form(indicators)).save(tmp_path / "m")
    predicted = TextClassifier.load(tmp_path / "m").predict(["red hot", "cold"])
    assert sparse.issparse(predicted) == (form is not np.array)
    assert sparse.csr_matrix(predicted).toarray().tolist() == [[1, 1, 0, 0], [0, 0, 1, 0]]


def test_lists_of_labels_come_back_as_lists():
    model = TextClassifier(cv=2).fit([f"{' '.join(each)} {i}" for i, each in enumerate(SETS)], SETS)
    assert list(map(sorted, model.predict(["red hot", "cold"]))) == [["hot", "red"], ["cold"]]
    assert (model.predict_proba(["red hot"]) > 0.5).tolist() == [[False, False, True, True]]


def test_each_column_is_a_block_of_its_own_and_is_found_by_name():
    frame = pd.DataFrame({"sender": ["ann", "bob"] * 4, "receiver": ["bob", "ann"] * 4, "line": 7})
    model = TextClassifier(category=["line"]).fit(frame, ["out", "in"] * 4)
    asked = pd.DataFrame({"receiver": ["ann", None], "line": [7, None], "sender": ["bob", "ann"], "more": 0})
    assert model.predict(asked).tolist() == ["in", "out"]
    with pytest.raises(LithierError, match="DataFrame with the columns 'sender', 'receiver', 'line'"):
        model.predict(["ann"])


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({"cv": 1}, LABELS, "cv must be"),
        ({"cv": 31}, LABELS, "31 folds need as many different texts"),
        ({"cv": 2}, ["a"] * 29 + ["b"], "two classes need two different texts"),
        ({"levels": [0]}, LABELS, "lengths of prefixes"),
        ({"levels": [3], "taxonomy": {"c1": "c"}}, LABELS, "has the length 3"),
        ({"levels": [1]}, [["a", "b"]] * 30, "one label per text"),
        ({"taxonomy": {"a": "b", "b": "a"}}, LABELS, "its own ancestor"),
        ({"category": ["x"]}, LABELS, "as a DataFrame"),
        ({}, LABELS[1:], "each needs one label"),
        ({}, [["c1"], *LABELS[1:]], "each needs one label"),
        ({}, dict(enumerate(LABELS)), "each needs one label"),
        ({}, [None] * 30, "no rows with a label"),
    ],
)
def test_a_mistake_is_named(settings, labels, message):
    with pytest.raises(LithierError, match=message):
        TextClassifier(**settings).fit(TEXTS, labels)


@pytest.mark.parametrize("classes", [["c0", "c1", "c2", "extra"], ["c0", "c1", "c1"]])
def test_a_file_with_extra_or_repeated_classes_is_refused(tmp_path, classes):
    model = TextClassifier().fit(TEXTS, LABELS).model_
    storage.save_model(tmp_path / "m", replace(model, classes=np.array(classes, object)))
    with pytest.raises(LithierError, match="damaged"):
        TextClassifier.load(tmp_path / "m")


@pytest.mark.parametrize("name", ["model_v2", "model_v3", "model_v4"])
def test_a_stored_model_still_predicts_as_it_did(name):
    expected = json.loads((STORED / f"{name}.json").read_text("utf-8"))
    model, rows = TextClassifier.load(STORED / f"{name}.lithier"), pd.DataFrame(expected["rows"])
    labels, scores = model.predict_top_k(rows, 1)
    assert labels[:, 0].tolist() == expected["labels"]
    assert scores[:, 0] == pytest.approx(expected["scores"], abs=1e-5)
    assert model.predict_proba(rows).max(axis=1) == pytest.approx(expected["probabilities"], abs=1e-5)
    assert model.predict(rows, precision=0.9).tolist() == expected["at_precision_0.9"]


def test_a_frame_of_one_column_holds_a_label_a_row():
    assert TextClassifier().fit(TEXTS, pd.DataFrame({"label": LABELS})).predict(["kind1"]).tolist() == ["c1"]


def test_an_empty_text_is_never_sure_enough():
    model = TextClassifier(cv=2).fit(TEXTS, LABELS)
    assert model.predict(["kind1", " "], precision=0.1).tolist() == ["c1", None]


def test_a_parent_may_be_zero_and_a_root_has_a_missing_one():
    model = TextClassifier(taxonomy={1: 0, 2: 0, 0: np.nan}).fit(TEXTS, [1, 2] * 15)
    assert dict(model.model_.taxonomy.parents) == {"1": "0", "2": "0"}


def test_lists_of_labels_are_scored_as_sets():
    model = TextClassifier().fit([" ".join(labels) for labels in SETS], SETS)
    assert model.score(["red hot", "cold"], [["hot", "red"], ["blue"]]) == 0.5


def test_a_mapping_of_codes_may_have_parents_of_any_type_and_missing_ones():
    taxonomy = {"c0": Decimal(5), "c1": 5, "c2": "top", "5": pd.NA, "top": np.nan, "other": None}
    model = TextClassifier(taxonomy=taxonomy).fit(TEXTS, LABELS).model_
    assert model.taxonomy.parents == {"c0": "5", "c1": "5", "c2": "top"}
