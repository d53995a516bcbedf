import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

from lithier import LithierError, LithierWarning, TextClassifier
from lithier.model.thresholds import SampleAnswers, most_accepted

STORED = Path(__file__).parent.parent / "stored"


def sample_of(right):
    """Answers of falling probability, all of which are over 0.99."""
    return SampleAnswers(
        np.linspace(1, 0.99, len(right))[:, None], np.array(right)[:, None], np.arange(len(right))
    )


def test_forty_five_right_answers_show_a_precision_of_95_percent():
    assert 0.95**45 < 0.1 < 0.95**44
    assert sample_of([True] * 45).thresholds(0.95).tolist() == [0]
    with pytest.raises(LithierError, match="About 10 more checked rows"):
        sample_of([True] * 44).thresholds(0.95)
    with pytest.raises(LithierError, match="would not help"):
        sample_of([True] * 500).thresholds(1)


def test_the_threshold_is_the_last_that_passes_the_exact_binomial_test():
    sample = sample_of([row % 50 != 49 for row in range(300)] + [False] * 200)
    accepted = sample.right[sample.probabilities >= sample.thresholds(0.95)[0]]
    assert len(accepted) == 282  # the next test, of 306 rows, bears 10 errors and meets 12
    assert binomtest(int(accepted.sum()), 282, 0.95, "greater").pvalue < 0.1


def test_a_failed_test_ends_the_sequence():
    errors = np.cumsum([row < 5 for row in range(500)])  # the first test, of 158 rows, bears 4
    assert most_accepted(lambda n: (n, errors[n - 1]), 500, 0.95, 0.1) == 0


@pytest.mark.parametrize("n_steps", [1, 3])
def test_a_precision_that_is_just_missed_is_accepted_one_time_in_ten_at_most(n_steps):
    random, n_accepted = np.random.default_rng(0), 0
    for _ in range(1000):
        probabilities = np.sort(random.random((300, n_steps)), axis=1)
        sample = SampleAnswers(probabilities, random.random((300, n_steps)) < 0.899, np.arange(300))
        n_accepted += np.isfinite(sample._thresholds(0.9)).any()
    assert 60 < n_accepted < 120


def test_about_so_many_more_rows_do_bring_a_precision_within_reach():
    def rows(n):
        return SampleAnswers(
            np.full((n, 1), 0.97) - np.arange(n)[:, None] * 1e-9,
            (np.arange(n) % 33 != 0)[:, None],
            np.arange(n),
        )

    more = rows(100).more_rows_needed(0.95)
    assert rows(100 + 2 * more).thresholds(0.95).tolist() == [0]
    with pytest.raises(LithierError, match="out of reach"):
        rows(100 + more // 3).thresholds(0.95)
    assert rows(100).more_rows_needed(0.975) is None


def texts_and_codes(n_rows, seed):
    random = np.random.default_rng(seed)
    codes = random.integers(1, 4, n_rows)
    fillers = ["".join(random.choice(list("bcdfghk"), 8)) for _ in codes]
    return [f"{f'kind{code}x' * (row % 3 > 0)} {fillers[row]}" for row, code in enumerate(codes)], codes


def test_calibrate_gives_probabilities_that_are_saved_and_that_a_new_fit_drops(tmp_path):
    model, (texts, codes) = TextClassifier().fit(*texts_and_codes(200, 0)), texts_and_codes(600, 2)
    assert not hasattr(model, "predict_proba")
    model.calibrate(*texts_and_codes(400, 1)).save(tmp_path / "m")
    assert model.calibration_.precisions[2].precision >= 0.95
    answers = TextClassifier.load(tmp_path / "m").predict(texts, precision=0.95)
    assert answers.tolist() == model.predict(texts, precision=0.95).tolist()
    accepted = np.array([answer is not None for answer in answers])
    assert accepted.mean() > 0.6 and np.mean(answers[accepted] == codes[accepted]) > 0.95
    assert model.predict_proba(texts).max(axis=1).mean() == pytest.approx(model.score(texts, codes), abs=0.05)
    with pytest.raises(LithierError, match="drawn from a training file"):
        model.calibrate(*texts_and_codes(200, 0))
    assert not hasattr(model.fit(texts, codes), "calibration_") and not hasattr(model, "predict_proba")


def test_sets_of_labels_are_calibrated():
    def with_sets(n_rows, seed):
        texts, codes = texts_and_codes(n_rows, seed)
        return texts, [[f"c{code}", *["odd"] * (code % 2)] for code in codes.tolist()]

    model = TextClassifier().fit(*with_sets(200, 0)).calibrate(*with_sets(400, 1))
    assert sorted(model.predict(["kind1x"], precision=0.9)[0]) == ["c1", "odd"]


def test_work_in_which_all_texts_recur_is_not_taken_for_the_training_file():
    model = TextClassifier().fit(["nurse", "teacher"] * 50, ["a", "b"] * 50)
    assert model.calibrate(["nurse", "teacher"] * 30, ["a", "b"] * 30).calibration_.accuracy == 1


def test_assigned_labels_train_but_are_not_tested():
    random = np.random.default_rng(0)
    texts, codes = texts_and_codes(300, 0)
    noise = ["".join(random.choice(list("lmnpqrs"), 8)) for _ in range(100)]
    labels, assigned = [*codes, *random.integers(1, 4, 100)], [*codes, *[None] * 100]
    model = TextClassifier(cv=5).fit(texts + noise, labels, assigned=assigned)
    assert (
        model.validation_.accuracy
        < 0.5
        < TextClassifier(cv=5).fit(texts + noise, labels).validation_.accuracy
    )
    assert min(suspect.row for suspect in model.validation_.suspects) >= 300
    assert model.predict(["kind2x"]).tolist() == [2]


def test_an_assigned_ancestor_is_no_class_and_a_book_alone_trains(write):
    book = write("book.csv", "code,title\n1,Food\n11,Bread\n12,Milk\n2,Wood\n21,Logs\n")
    with pytest.warns(LithierWarning, match="1 row.* ancestor"):
        model = TextClassifier(taxonomy=book).fit(["rye", "timber"], ["11", "2"], assigned=[None, "2"])
    assert model.classes_.tolist() == ["11", "12", "21"]
    assert model.fit().titles_[model.predict(["milk"])[0]] == "Milk"


def test_a_stored_model_with_a_book_and_a_calibration_opens_whole():
    expected = json.loads((STORED / "model_v3_calibrated.json").read_text("utf-8"))
    model = TextClassifier.load(STORED / "model_v3_calibrated.lithier")
    texts = expected["texts"]
    assert model.predict(texts, precision=0.95).tolist() == expected["at_precision_0.95"]
    assert model.predict_proba(texts).max(axis=1) == pytest.approx(expected["probabilities"], abs=1e-5)
    assert model.titles_ == expected["titles"]
    assert model.model_.trained_on.as_json() == expected["trained_on"]
    assert model.model_.calibrated_on.as_json() == expected["calibrated_on"]
    with pytest.raises(LithierError, match="drawn from a training file"):
        model.calibrate(*zip(*expected["training_rows"], strict=True))


def test_a_model_of_an_earlier_format_is_calibrated_with_a_warning(tmp_path):
    model = TextClassifier.load(STORED / "model_v1.lithier")
    texts = json.loads((STORED / "model_v1.json").read_text("utf-8"))["texts"]
    with pytest.warns(LithierWarning, match="does not record its training texts"):
        model.calibrate(texts, model.predict(texts)).save(tmp_path / "m")
    assert TextClassifier.load(tmp_path / "m").predict_proba(texts) == pytest.approx(
        model.predict_proba(texts)
    )


def test_a_sample_of_the_book_or_of_a_doubled_file_is_refused(write):
    texts, codes = texts_and_codes(100, 0)
    index = write("index.csv", "code,title\n" + "".join(map("{},{}\n".format, codes, texts)))
    for model in TextClassifier(taxonomy=index).fit(), TextClassifier().fit(texts * 2, [*codes, *codes]):
        with pytest.raises(LithierError, match="drawn from a training file"):
            model.calibrate(texts[:50], codes[:50])
        model.calibrate(texts[:10] * 9, [*codes[:10]] * 9)  # work that repeats a few entries is no such draw


def test_a_book_that_quotes_the_coded_rows_does_not_flatter_the_cross_validation(write):
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(list("bcdfghk"), 8)) for _ in range(100)]
    codes = random.choice(["1", "2", "3", "4"], 100).tolist()
    index = write("index.csv", "code,title\n" + "".join(map("{},{}\n".format, codes, texts)))
    assert TextClassifier(taxonomy=index, cv=5).fit(texts, codes).validation_.accuracy < 0.5


def test_labels_are_spelled_as_the_book_in_fit_and_score(write):
    model, rows = (
        TextClassifier(taxonomy={"J45.0": "J45", "E11.9": "E11"}),
        (["wheeze", "sugar"], ["J450", "E119"]),
    )
    with pytest.warns(LithierWarning, match="'E119' is read as the code 'E11.9'"):
        assert model.fit(*rows).score(*rows) == 1


def test_a_flat_book_takes_prefixes_and_an_ancestor_of_all_classes_is_never_given(write):
    book = write("book.csv", "code,title\n711,Bread\n712,Milk\n721,Logs\n")
    model = TextClassifier(taxonomy=book, levels=[1, 2]).fit().model_
    assert model.taxonomy.lineage("711") == ["711", "71", "7"]
    by_step = model.ancestors.probabilities(np.array([[0, 1, 2]]), np.array([[0.5, 0.25, 0.25]]))
    np.testing.assert_equal(by_step, [[0.5, 0.75, np.nan]])


def test_none_is_a_label_beside_numbers_and_a_missing_one_is_refused():
    model, (texts, codes) = TextClassifier().fit(*texts_and_codes(100, 0)), texts_and_codes(50, 1)
    assert model.calibrate(texts, ["none", *codes[1:]]).calibration_.unknown_labels == 1
    with pytest.raises(LithierError, match="have no label, from row 0"):
        model.calibrate(texts, [None, *codes[1:]])


def test_a_books_texts_do_not_make_recurring_work_look_like_the_training_file(write):
    texts, codes = texts_and_codes(300, 0)
    index = write("index.csv", "code,title\n" + "".join(map("{},{}\n".format, codes, texts)))
    model = TextClassifier(taxonomy=index).fit(["nurse", "teacher"] * 50, ["1", "2"] * 50)
    assert model.calibrate(["nurse", "teacher"] * 30, ["1", "2"] * 30).calibration_.accuracy == 1


def test_assigned_sets_may_be_empty():
    model = TextClassifier(cv=2).fit(["a x", "b y", "a z", "b w"], [["a"], ["b"]] * 2, assigned=[[]] * 4)
    assert model.model_.trained_on.rows_by_people == 4
