"""Configs that were written for earlier releases give the cells and tables that they gave then."""

import pytest

from lithier import LithierWarning
from lithier.config.plan import make_plan

OLD = """
dataset: iris
selection: [none, mhcc]
classifier: naive_bayes
repeats: 2
report: {names: {method: Selector}, figure_formats: svg}
tables:
  scores: {rows: [n_classes, metric], columns: method, metrics: [accuracy, classes]}
  kept: {kind: features, rows: [dataset, method], where: {method: mhcc}}
claims:
  fewer: {subject: {method: mhcc}, against: {method: none}, metric: n_features, relative: true, margin: 0.05}
"""
NEW = OLD.replace("method", "selection").replace(", classes]", ", n_classes]").replace("0.05", "5%")


def test_old_names_give_the_tables_that_the_new_ones_give(run):
    old, new = run(OLD, out="old"), run(NEW, out="new")
    for name in "scores.csv", "scores.md", "kept.md", "verdicts.csv":
        assert (old.out / "tables" / name).read_text() == (new.out / "tables" / name).read_text()
    assert "Selector" in (old.out / "tables/kept.md").read_text()
    assert old.table("tables/scores").query("metric == 'n_classes'")["value"].tolist() == [3, 3]
    assert "Write 5% there" in old.stderr and "margin" not in new.stderr


@pytest.mark.parametrize(("margin", "percent"), [(0.05, 5), ("0.5", 50), (1, 1), (20, 20)])
def test_a_bare_relative_margin_keeps_its_meaning(margin, percent):
    claim = {"subject": {"classifier": "svm"}, "against": {"classifier": "naive_bayes"}, "relative": True}
    config = {
        "dataset": "iris",
        "classifier": ["svm", "naive_bayes"],
        "claims": {"a": claim | {"margin": margin}},
    }
    with pytest.warns(LithierWarning, match=f"read as {percent}%"):
        assert make_plan(config).config.claims["a"].margin_of_effect == percent


def test_ngrams_under_dataset_keep_their_labels_and_scores(run, corpus):
    corpus()
    old = run("dataset: {path: corpus.csv, ngrams: [1, 2]}\ntables: {t: {rows: dataset.ngrams}}", out="old")
    new = run("dataset: {path: corpus.csv}\nfeatures: {name: bag_of_words, ngrams: [1, 2]}", out="new")
    assert old.table()["dataset"].tolist() == ["corpus_ngrams=1", "corpus_ngrams=2"]
    columns = ["features.ngrams", "n_features", "accuracy"]
    assert old.table()[columns].equals(new.table()[columns])
    assert old.table()["n_features"].is_unique and len(old.table("tables/t")) == 2


def test_term_counts_have_no_ngrams(run):
    assert "ngrams" in run("dataset: rcv1\nfeatures: {name: bag_of_words, ngrams: 2}", fails=True).stderr


def test_ngrams_under_dataset_stay_a_dimension_of_other_features_and_overrule_no_new_key(run, corpus):
    corpus()
    config = "dataset: {path: corpus.csv, ngrams: [1, 2]}\nclassifier: svm\n"
    tables = "features: [bag_of_words, words]\ntables: {t: {rows: dataset.ngrams, columns: features}}"
    assert len(run(config + tables).table("tables/t")) == 4
    assert "Delete the one under `dataset`" in run(config, "--set", "features.ngrams=3", fails=True).stderr


@pytest.mark.parametrize(
    "features",
    [
        "features: {name: bag_of_words, ngrams: 1}",
        "features: [words, {name: bag_of_words, ngrams: [1, 2]}]",
        "features: {name: bag_of_words, tune: {ngrams: [1, 2]}}",
        "variants: {single: {features.ngrams: 1}}",
    ],
)
def test_ngrams_under_dataset_do_not_overrule_a_written_default(run, features):
    message = run("dataset: {path: a.csv, ngrams: 2}\n" + features, "--dry-run", fails=True).stderr
    assert "line 1: `ngrams` is given under both" in message


@pytest.mark.parametrize("keys", [{}, {"ngrams": 2}])
def test_ngrams_under_dataset_keep_the_other_keys_of_the_features(keys):
    features = {"name": "bag_of_words", "min_df": 3, **keys}
    [cell] = make_plan({"dataset": {"path": "a.csv", "ngrams": 2}, "features": features}).cells
    assert cell.features.parameters == {"ngrams": 2, "min_df": 3}


def test_libsvm_runs_with_its_old_key(run):
    config = "dataset: iris\nclassifier: [{name: libsvm, precomputed: true}]\n"
    runs = run(config + "variants: {plain: {classifier.precomputed: false}}").table()
    assert runs["classifier"].tolist() == ["libsvm"] * 2 and runs["accuracy"].min() > 0.8
