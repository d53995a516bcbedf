"""A study measures the model that `train` fits, and takes any estimator on any axis."""

import json
import sys
from random import Random

import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import lithier as package
from lithier import LithierError
from lithier.config.plan import make_plan
from lithier.errors import LithierWarning
from lithier.experiment import fetch
from lithier.experiment.split import make_split
from lithier.experiment.vectorize import Vectorizer

FIXED = "dataset: {path: train.csv, test: test.csv}\n"


def hard_texts(n_rows, n_classes, seed):
    """Classes overlap and words are misspelt, so that any change of the pipeline changes some label."""
    random, lines = Random(seed), ["text,label"]
    for row in range(n_rows):
        words = [f"w{(row + random.randrange(4)) % n_classes}{random.choice('abcdefgh')}" for _ in range(4)]
        lines.append(f"{' '.join(words)} x{random.randrange(5000)},c{row % n_classes}")
    return "\n".join(lines)


@pytest.fixture
def parts(write):
    return write("train.csv", hard_texts(900, 130, 0)), write("test.csv", hard_texts(1500, 130, 1))


@pytest.mark.parametrize(
    ("methods", "flags"),
    [
        ("classifier: {name: lithier.TextClassifier, random_state: 0}", []),
        (
            "features: {name: words, keep_rare_terms: false}\nweighting: lib_lif\n"
            "classifier: {name: wide, random_state: 0}",
            ["--no-characters"],
        ),
        (None, []),
    ],
)
def test_a_cell_has_exactly_the_scores_of_train_then_evaluate(lithier, run, parts, tmp_path, methods, flags):
    lithier("train", parts[0], "--model", tmp_path / "m", *flags)
    expected = json.loads(lithier("evaluate", tmp_path / "m", parts[1], "--json").stdout)
    if methods:
        runs = run(FIXED + methods).table()
    else:
        lithier("init", parts[0], "--out", tmp_path / "own.yaml")
        runs = run(
            (tmp_path / "own.yaml").read_text(), "--set", f"dataset.test={parts[1]}", "--set", "repeats=1"
        )
        runs = runs.table().query("weighting == 'lib_lif' and classifier == 'wide_0.6'")
    assert 0.1 < expected["accuracy"] < 0.9
    assert runs[["accuracy", "f1"]].to_numpy().tolist() == [
        pytest.approx([expected["accuracy"], expected["macro_f1"]], abs=1e-9)
    ]


@pytest.mark.parametrize(
    ("methods", "vectorizer"),
    [
        ("weighting: none\nclassifier: sklearn.naive_bayes.MultinomialNB", CountVectorizer()),
        (
            "features: {name: sklearn.feature_extraction.text.TfidfVectorizer, ngram_range: [[1, 2]]}\n"
            "classifier: sklearn.naive_bayes.MultinomialNB",
            TfidfVectorizer(ngram_range=(1, 2)),
        ),
        (
            "features: sklearn.feature_extraction.text.CountVectorizer\n"
            "weighting: sklearn.feature_extraction.text.TfidfTransformer\n"
            "classifier: sklearn.naive_bayes.MultinomialNB",
            TfidfVectorizer(),
        ),
        (
            "classifier:\n  name: sklearn.pipeline.Pipeline\n  tfidfvectorizer__ngram_range: [[1, 2]]\n"
            "  steps: [sklearn.feature_extraction.text.TfidfVectorizer,\n"
            "    {name: sklearn.naive_bayes.MultinomialNB}]",
            TfidfVectorizer(ngram_range=(1, 2)),
        ),
    ],
)
def test_imported_parts_score_as_scikit_learns_own_pipeline(run, parts, methods, vectorizer):
    train, test = map(pd.read_csv, parts)
    oracle = make_pipeline(vectorizer, MultinomialNB()).fit(train["text"], train["label"])
    expected = oracle.score(test["text"], test["label"])
    assert run(FIXED + methods).table()["accuracy"][0] == pytest.approx(expected, abs=0.002)


def test_nested_estimators_and_the_features_axis_in_results(run, corpus):
    corpus()
    config = """
        dataset: {path: corpus.csv}
        features: [words, words_and_characters]
        classifier:
          - {name: sklearn.calibration.CalibratedClassifierCV, cv: 2, estimator: {name: svm, C: 2}}
          - {name: sklearn.multiclass.OneVsRestClassifier, estimator: lithier.TextClassifier}
        """
    runs = run(config).table()[["features", "weighting", "accuracy"]]
    assert runs[["features", "weighting"]].to_numpy().tolist() == [
        ["words", "tfidf"],
        ["words_and_characters", "tfidf"],
        ["none", "none"],
    ]
    assert runs["accuracy"].min() > 0.7


def test_text_without_spaces_is_studied_by_its_characters(lithier, run, write, tmp_path):
    random, clues = Random(0), {"good": "อร่อยมาก", "bad": "แย่ที่สุด"}
    lines = [f"{''.join(random.choices('กขคงจฉ', k=6))}{clues[name]},{name}" for name in [*clues] * 20]
    lithier("init", write("thai.csv", "\n".join(["text,label", *lines])), "--out", tmp_path / "thai.yaml")
    assert run((tmp_path / "thai.yaml").read_text()).table()["accuracy"].min() == 1


@pytest.mark.parametrize(
    "methods", ["features: words\nclassifier: svm", "classifier: lithier.TextClassifier", ""]
)
def test_several_columns_and_files(run, write, methods):
    kinds = "ann {},bob,mail,out", "bob {},ann,mail,in", "ann {},ann,phone,call", "ann {},ann,mail,note"
    words = "x y z", "x z y", "y x z", "y z x", "z x y", "z y x"
    lines = "".join(kind.format(word) + "\n" for word in words for kind in kinds)
    write("a.csv", "from,to,by,label\n" + lines), write("b.csv", "from,to,by,label\n" + lines)
    runs = run(f"dataset: {{path: [[a.csv, b.csv]], text: [[from, to]], category: by}}\n{methods}").table()
    assert runs[["instances", "accuracy"]].to_numpy().tolist() == [[48, 1]]


def test_several_labels(run, write):
    write("train.csv", "text,label\n" + "water,water\nroads,roads\nwater roads,water|roads\ntax,tax\n" * 5)
    write("test.csv", "text,label\nwater roads,water|roads\ntax,tax|new\nroads,water\n")
    config = """
        dataset: {path: train.csv, test: test.csv, label_separator: "|"}
        classifier:
          - wide
          - lithier.TextClassifier
          - {name: sklearn.multiclass.OneVsRestClassifier, estimator: sklearn.svm.LinearSVC}
        """
    scores = run(config).table()[["accuracy", "micro_f1", "precision_at_1"]].to_numpy()
    assert scores.tolist() == [pytest.approx([1 / 3, 2 / 3, 2 / 3])] * 3


def test_an_svmlight_file_is_taken_as_it_is(run, write):
    write("train.svm", "1 1:-2 3:1\n2 1:2 3:1\n" * 4), write("test.svm", "1 1:-1\n2 1:1 4:5\n")
    runs = run("dataset: {path: train.svm, test: test.svm}\nselection: [none, mhcc]\nclassifier: svm").table()
    assert runs[["weighting", "attributes", "n_features", "accuracy"]].to_numpy().tolist() == [
        ["none", 4, 2, 1],
        ["none", 4, 1, 1],
    ]


def test_tune_chooses_on_the_training_part_and_records_it(run, write):
    # On the test file the depth that suits the training file is the worse one.
    write("train.csv", "a,b,class\n" + "0,0,x\n0,1,y\n1,0,y\n1,1,x\n" * 6)
    write("test.csv", "a,b,class\n0,1,x\n1,0,x\n")
    config = "dataset: {path: train.csv, test: test.csv, target: class}\n"
    runs = run(
        config + "classifier: {name: sklearn.tree.DecisionTreeClassifier, tune: {max_depth: [1, 2]}}"
    ).table()
    assert runs[["classifier.max_depth", "tuned.classifier.max_depth", "accuracy"]].to_numpy().tolist() == [
        ["tuned", 2, 0]
    ]


def test_a_learning_curve_keeps_its_test_rows_and_its_classes(run):
    runs = run("dataset: {name: iris, train_size: [3, 30, 500]}\nclassifier: naive_bayes").table()
    assert runs[["n_train", "n_test"]].to_numpy().tolist() == [[3, 45], [30, 45], [105, 45]]
    assert runs["accuracy"][0] > 2 / 3  # so each class had one of the three rows


def test_shuffled_columns_and_stability(run):
    config = "dataset: {name: iris, noise_columns: 6}\nselection: [none, hwang]\n"
    config += "classifier: naive_bayes\nrepeats: 3"
    means = run(config).table().groupby("selection")[["attributes", "noise_kept", "stability"]].mean()
    assert means.loc["none"].tolist() == [10, 6, 1] and means.loc["hwang", "noise_kept"] == 0


def test_only_the_cells_of_claims_get_more_repeats(run):
    config = """
        dataset: iris
        classifier: [rh, svm, naive_bayes]
        repeats: 2
        claim_repeats: 4
        claims: {c: {subject: {classifier: rh_0.6}, against: {classifier: svm}}}
        """
    assert run(config).table()["classifier"].value_counts().to_dict() == {
        "rh_0.6": 4,
        "svm": 4,
        "naive_bayes": 2,
    }
    assert len(run(config, "--set", "repeats=1").table()) == 3


BARE_SELECTOR = """
from sklearn.base import BaseEstimator, TransformerMixin

class Bare(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        from settings.kept import COLUMNS
        self.columns_ = COLUMNS
        return self

    def transform(self, X):
        return X[:, self.columns_]
"""


def test_a_users_selector_shows_its_set_and_runs_again_when_a_helper_is_edited(
    run, write, tmp_path, monkeypatch
):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write("bare.py", BARE_SELECTOR)

    def run_with(columns):
        write("settings/kept.py", f"COLUMNS = {columns}")
        result = run("dataset: iris\nselection: bare.Bare\nclassifier: naive_bayes")
        for name in "bare", "settings", "settings.kept":
            sys.modules.pop(name, None)
        return result

    assert run_with([3, 1]).table()["kept"][0] == "2 4"
    assert "1 cached" in run_with([3, 1]).stderr
    assert run_with([2, 0]).table()["kept"][0] == "1 3"
    assert "Bare keeps no feature of iris" in run_with([]).stderr


def test_replacing_the_results_of_another_command_is_said(run):
    config = "dataset: iris\nclassifier: naive_bayes"
    assert "replace" not in run(config).stderr + run(config).stderr
    said = run(config, "--set", "repeats=2").stderr
    assert "study as it is written, and those of study with repeats=2 replace them" in said


def test_python_runs_a_mapping_and_writes_only_where_it_is_told(corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    claim = {"subject": {"classifier": "svm"}, "against": {"classifier": "DummyClassifier"}}
    config = {
        "dataset": {"path": corpus()},
        "classifier": ["svm", "sklearn.dummy.DummyClassifier"],
        "repeats": 6,
    }
    study = package.run(config | {"claims": {"c": claim}}, jobs=1)
    assert study.verdicts["verdict"].tolist() == ["supported"] and not (tmp_path / "results").exists()
    assert package.run(config, tmp_path / "out", jobs=1).verdicts.empty
    assert pd.read_csv(tmp_path / "out/runs.csv")["f1"].tolist() == pytest.approx(study.runs["f1"].tolist())
    with pytest.raises(LithierError, match="Did you mean 'repeats'"):
        package.run({"dataset": "iris", "repeat": 2})


def test_a_warning_of_a_shared_stage_stays_with_each_cell_that_shares_it():
    config = {"dataset": "wine", "selection": "logistic_regression"}
    with pytest.warns(LithierWarning, match="separate perfectly|keeps no feature"):
        package.run(config | {"classifier": ["svm", "naive_bayes"]}, jobs=1)
    with pytest.warns(LithierWarning) as caught:
        package.run(config | {"classifier": "naive_bayes"}, jobs=1)
    assert any("separate perfectly" in str(each.message) for each in caught)


@pytest.mark.parametrize(
    "classifier",
    [
        "{name: lithier.TextClassifier, taxonomy: [tree.csv, null]}",
        "{name: sklearn.pipeline.Pipeline, steps: [{name: lithier.TextClassifier, taxonomy: tree.csv}]}",
    ],
)
def test_a_taxonomy_is_relative_to_the_config_and_its_edits_count(run, corpus, write, tmp_path, classifier):
    corpus()
    config = f"dataset: {{path: corpus.csv}}\nclassifier: {classifier}\nrepeats: 1"
    write("tree.csv", "code,parent,title\ntop,,\nsport,top,ball\nfood,top,meal\nlaw,top,court\n")
    result = run(config)
    assert str(tmp_path) not in " ".join(result.table()["classifier"])
    n_cells = len(result.table())
    assert f"{n_cells} cached" in run(config).stderr
    write("tree.csv", "code,parent,title\ntop,,\nsport,top,goal\nfood,top,meal\nlaw,top,court\n")
    assert f"{n_cells - 1} cached" in run(config).stderr


@pytest.mark.parametrize(("key", "length"), [("", 3.0), (", rescale: l2", 1.0)])
def test_an_imported_weighting_is_scaled_only_on_request(write, key, length):
    write("texts.csv", "text,label\n" + "".join(f"{w * 2} {w * 2} {w * 2},{w in 'abc'}\n" for w in "abcdef"))
    weighting = f"{{name: sklearn.feature_extraction.text.TfidfTransformer, norm: null, use_idf: false{key}}}"
    [cell] = make_plan(write("study.yaml", f"dataset: {{path: texts.csv}}\nweighting: {weighting}")).cells
    dataset = fetch.with_word_counts(fetch.load_dataset(cell.dataset), [cell])
    assert set(Vectorizer(dataset, make_split(dataset, cell)).vectorize(cell).train.data) == {length}
