"""A precision means what it says: for parents, sets of labels, training rows and texts of another kind."""

import json
import warnings
from random import Random

import numpy as np
import pandas as pd
import pytest

from lithier import LithierError, LithierWarning, TextClassifier
from lithier.model.thresholds import OutOfFoldAnswers, SampleAnswers


def filler(random):
    return "".join(random.choices("bcdfghklmnp", k=8))


def barrows(n_rows, seed):
    """310 is a class and the parent of 311, and no text tells the two apart."""
    random = Random(seed)
    codes = random.choices(["310", "311", "400"], [3, 1, 4], k=n_rows)
    return [f"{'sledge' if code == '400' else 'barrow'} {filler(random)}" for code in codes], np.array(codes)


@pytest.mark.parametrize("has_sample", [False, True])
def test_a_class_that_is_a_parent_too_is_not_right_for_its_children(has_sample):
    model = TextClassifier(cv=3, taxonomy={"311": "310", "310": "300"}).fit(*barrows(600, 0))
    texts, truth = barrows(1000, 2)
    if has_sample:
        model.calibrate(*barrows(600, 1))
        assert model.calibration_.precisions[2].by_ancestors > 0.3
    labels = model.predict(texts, precision=0.95)
    is_class = np.isin(labels, model.classes_) & (labels == model.predict(texts))
    assert is_class.mean() > 0.4 and np.mean(labels[is_class] == truth[is_class]) > 0.95


def answers(kind, right, n_labels):
    """Rows of falling probability, whose labels are all right or all wrong."""
    probabilities = np.linspace(1, 0.99, len(right)).repeat(n_labels)[:, None]
    return kind(probabilities, np.repeat(right, n_labels)[:, None], np.arange(len(right)).repeat(n_labels))


@pytest.mark.parametrize("kind", [SampleAnswers, OutOfFoldAnswers])
def test_three_labels_a_row_show_no_more_than_one(kind):
    right = np.random.default_rng(0).random(400) < np.linspace(1, 0.7, 400)
    assert answers(kind, right, 3).thresholds(0.9) == pytest.approx(answers(kind, right, 1).thresholds(0.9))
    with pytest.raises(LithierError, match="out of reach"):
        answers(kind, [True] * 20, 3).thresholds(0.95)


def test_with_rows_of_any_size_a_precision_that_is_just_missed_passes_one_time_in_ten_at_most():
    random = np.random.default_rng(0)
    n_passed = 0
    for _ in range(600):
        sample = answers(SampleAnswers, random.random(300) < 0.899, random.choice([1, 2, 8], 300))
        n_passed += np.isfinite(sample._thresholds(0.9)).any()
    assert 20 < n_passed <= 72


def coded(n_rows, seed):
    random = Random(seed)
    codes = random.choices("abc", k=n_rows)
    return [f"{f'kind{code} ' * (random.random() < 0.7)}{filler(random)}" for code in codes], codes


def test_a_saved_model_knows_which_answers_share_a_row(tmp_path):
    def with_parents(n_rows, seed):
        texts, codes = coded(n_rows, seed)
        return texts, [[code, f"{code}1", f"{code}2"] for code in codes]

    model = TextClassifier().fit(*with_parents(200, 0))
    texts, label_sets = zip(
        *[row for row in zip(*with_parents(60, 1), strict=True) if "kind" in row[0]][:20], strict=True
    )
    model.calibrate(texts, label_sets).save(tmp_path / "m")  # 60 right labels, of only 20 rows
    for each in model, TextClassifier.load(tmp_path / "m"):
        assert each.predict(["kinda"], precision=0.8) != [[]]
        with pytest.raises(LithierError, match="out of reach"):
            each.predict(["kinda"], precision=0.95)


def test_training_rows_are_left_out_of_a_sample_whatever_their_case_and_signs():
    texts, codes = coded(300, 0)
    new, new_codes = coded(130, 1)
    rewritten = [f"{text.upper()}!" for text in texts]
    model = TextClassifier().fit(texts, codes)
    expected = model.calibrate(new, new_codes).calibration_
    with pytest.warns(LithierWarning, match="70 of its 200 rows are left out"):
        assert model.calibrate(rewritten[:70] + new, codes[:70] + new_codes).calibration_ == expected
    with pytest.raises(LithierError, match="drawn from a training file"):
        model.calibrate(rewritten, codes)


def test_the_share_of_texts_that_recurs_by_nature_stays(lithier, write, tmp_path):
    def work(n_rows, seed):
        rows = zip(*coded(n_rows, seed), strict=True)
        return [
            f"usual {code},{code}\n" if row % 2 else f"{text},{code}\n"
            for row, (text, code) in enumerate(rows)
        ]

    def calibrated(rows):
        sample = write("sample.csv", "".join(["text,label\n", *rows]))
        return lithier("calibrate", tmp_path / "m", sample, "--out", tmp_path / "c")

    lithier("train", write("a.csv", "".join(["text,label\n", *work(600, 0)])), "--model", tmp_path / "m")
    result = calibrated(work(200, 1))
    assert "on 200 checked rows" in result.stdout and not result.stderr
    result = calibrated(work(120, 1) + work(600, 0)[:80])
    assert "on 120 checked rows" in result.stdout and "80 of its 200 rows are left out" in result.stderr


@pytest.fixture
def validated(tmp_path):
    TextClassifier(cv=3).fit(*coded(600, 0)).save(tmp_path / "m")
    return tmp_path / "m"


def strange(n_rows):
    return [filler(Random(row)) for row in range(n_rows)]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_a_batch_far_from_the_cross_validation_gets_an_error_and_no_file(lithier, write, validated, name):
    far, out = write("far.txt", "\n".join(strange(200))), validated.with_name(name)
    result = lithier("predict", validated, far, "--precision", 0.9, "--out", out)
    assert result.exit_code == 1 and "`calibrate`" in result.stderr and not out.exists()
    piped = lithier("predict", validated, "--precision", 0.9, input=far.read_text())
    assert piped.exit_code == 1 and len(piped.stdout.splitlines()) == 201
    assert not lithier("predict", validated, far, "--out", out).exit_code


def test_python_refuses_that_batch_but_not_a_small_an_empty_or_a_calibrated_one(validated):
    model = TextClassifier.load(validated)
    with pytest.raises(LithierError, match="calibrate"):
        model.predict(strange(200), precision=0.9)
    assert len(model.predict(strange(199), precision=0.9)) == 199
    assert len(model.predict(coded(300, 1)[0] + [""] * 900, precision=0.9)) == 1200
    assert len(model.calibrate(*coded(300, 1)).predict(strange(200), precision=0.9)) == 200


@pytest.mark.parametrize(("trained", "tested"), [("{}", "{}.0"), ("{}.0", "{}")])
def test_a_whole_number_is_one_category_with_or_without_its_point(lithier, write, tmp_path, trained, tested):
    def desks(name, spelling, numbers=(4, 5, 6)):
        rows = [
            f"help {filler(Random(row))},{spelling.format(desk)},team{desk}\n"
            for row, desk in enumerate(numbers * 9)
        ]
        return write(name, "".join(["text,desk,label\n", *rows]))

    model = tmp_path / "m"
    lithier("train", desks("a.csv", trained), "--category", "desk", "--model", model)
    result = lithier("evaluate", model, desks("b.csv", tested, (6, 4, 5)), "--json")
    assert json.loads(result.stdout)["accuracy"] == 1 and not result.stderr
    for command in "predict", "evaluate":
        assert (
            "9 row(s) have a value of 'desk'" in lithier(command, model, desks("c.csv", "{}", (4, 8))).stderr
        )
    with pytest.warns(LithierWarning, match="1 row.* 'desk' .*: '8'"):
        TextClassifier.load(model).predict(pd.DataFrame({"text": ["help"] * 3, "desk": [4, 8, None]}))
    with warnings.catch_warnings(action="error"):
        assert TextClassifier.load(model).predict(pd.DataFrame({"text": ["help"], "desk": [5]})) == "team5"


def test_files_that_overlap_do_not_make_training_rows_look_like_recurring_work(lithier, write, tmp_path):
    rows = [f"{text},{code}\n" for text, code in zip(*coded(600, 0), strict=True)]
    new = [f"{text},{code}\n" for text, code in zip(*coded(130, 1), strict=True)]
    first, both, sample = (
        write(f"{name}.csv", "".join(["text,label\n", *part]))
        for name, part in {"first": rows[:250], "both": rows, "sample": rows[:70] + new}.items()
    )
    lithier("train", first, both, "--model", tmp_path / "m")
    assert (
        "on 130 checked rows" in lithier("calibrate", tmp_path / "m", sample, "--out", tmp_path / "c").stdout
    )


@pytest.mark.parametrize("weights", [[1 / rank for rank in range(1, 801)], None], ids=["skewed", "even"])
def test_texts_that_recur_across_many_small_files_recur_by_nature(lithier, write, tmp_path, weights):
    random = Random(0)
    usual = [f"{text},{code}\n" for text, code in zip(*coded(800, 0), strict=True)]

    def month(name, n_rows):
        rows = random.choices(usual, weights, k=n_rows)
        return write(f"{name}.csv", "".join(["text,label\n", *rows]))

    lithier("train", *(month(number, 100) for number in range(24)), "--model", tmp_path / "m")
    result = lithier("calibrate", tmp_path / "m", month("fresh", 500), "--out", tmp_path / "c")
    assert "on 500 checked rows" in result.stdout
