import io
import json
import ntpath
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import chi2
from sklearn.preprocessing import normalize

from lithier.config.plan import make_plan
from lithier.experiment import fetch, stages
from lithier.experiment.split import make_split
from lithier.experiment.vectorize import Vectorizer
from lithier.files import shipped
from lithier.selection.terms import TermSelector

GRID = """\
dataset: {path: corpus.csv}
weighting: [tfidf, lif]
selection: {name: ig, k: 12}
classifier: [rh, svm]
repeats: 3
"""
AWKWARD = (
    "=SUM(A1)",
    "a|b",
    "_x_ 50%",
    "<b>",
    '"q"',
    "$x$",
    "[red]",
    "*",
    "a&b#{c}\\d~^",
    "Þé«ß",
    "是 हि 😀",
)
STORED = Path(__file__).parents[1] / "stored"
IRIS = shipped("data", "uci", "iris.csv")


@pytest.fixture(autouse=True)
def texts(corpus):
    return corpus()


def test_a_run_writes_its_results_and_the_next_takes_them_from_the_cache(run):
    first = run(GRID)
    assert "12 cells, 0 cached" in first.stderr and first.table()["f1"].mean() > 0.7
    manifest = json.loads((first.out / "manifest.json").read_text())
    assert (
        manifest["data"]["corpus"]["documents"] == 36 and manifest["config"]["classifier"][0]["delta"] == 0.6
    )
    assert all((first.out / name).exists() for name in manifest["files"])
    again = run(
        "\n".join(reversed(GRID.replace("name: ig, k: 12", "k: 12, name: ig").splitlines())), out="again"
    )
    assert "12 cells, 12 cached" in again.stderr and again.table().equals(first.table())
    assert "0 cached" in run(GRID, "--force").stderr


def test_a_data_file_edited_in_place_runs_again(run, texts):
    run(GRID)
    texts.write_text(texts.read_text().replace("any1", "any2"))
    assert "0 cached" in run(GRID).stderr


def test_shared_stages_run_once(run, monkeypatch):
    calls = []
    for module, name in (stages, "make_split"), (TermSelector, "fit"):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *args, name=name, f=original: calls.append(name) or f(*args))
    run(GRID)
    assert calls == ["make_split", "fit"] * 3


def vectorizer_of(cell):
    dataset = fetch.with_word_counts(fetch.load_dataset(cell.dataset), [cell])
    return Vectorizer(dataset, make_split(dataset, cell))


def test_weights_and_selection_see_the_training_part_alone(write, texts):
    [cell] = make_plan(
        str(write("a.yaml", "dataset: {path: corpus.csv}\nselection: {name: chi2, k: 10}"))
    ).cells
    shared = vectorizer_of(cell)
    train, test, frame = shared.split.train, shared.split.test, pd.read_csv(texts)
    counter = CountVectorizer(vocabulary=dict.fromkeys(" ".join(frame["text"]).split()).keys())
    known, held_out = (counter.transform(frame["text"][part.rows]).toarray() for part in (train, test))
    kept = np.sort(np.argsort(-np.nan_to_num(chi2(known > 0, train.labels)[0]).round(9), kind="stable")[:10])
    expected = normalize(held_out[:, kept] * np.log(len(known) / (known[:, kept] > 0).sum(axis=0)))
    assert not set(train.rows) & set(test.rows)
    assert shared.vectorize(cell).test.toarray() == pytest.approx(expected, abs=1e-6)


def test_absent_terms_get_their_printed_weights(write):
    [cell] = make_plan(
        str(write("a.yaml", "dataset: {path: corpus.csv}\nweighting: {name: lib, absent: true, norm: none}"))
    ).cells
    weights = vectorizer_of(cell).vectorize(cell).train
    share = (weights > 0).mean(axis=0)
    assert weights == pytest.approx((weights > 0) - share * (1 - np.log(share)), abs=1e-6)


def test_a_failed_cell_is_reported_not_cached_and_spares_the_others(run):
    config = "dataset: {path: corpus.csv}\nclassifier: {name: sklearn.svm.LinearSVC, C: [1, -1]}"
    result = run(config, fails=True)
    assert "classifier.C=-1" in result.stderr and "InvalidParameterError" in result.stderr
    assert (
        result.table()["classifier.C"].tolist() == [1]
        and "Failed cells" in (result.out / "report.md").read_text()
    )
    assert "2 cells, 1 cached" in run(config, fails=True).stderr


def test_a_dry_run_and_early_stages(run):
    result = run(GRID, "--dry-run")
    assert "12 cells" in result.stdout and not result.out.exists()
    assert "nodes" not in run(GRID, "--until", "vectorize").table("vectorize")
    built = run(GRID, "--until", "build-hierarchy").table("build-hierarchy")
    assert "nodes" in built and "f1" not in built
    assert "0 cached" in run(GRID).stderr


def test_a_fixed_split_counts_unseen_labels_as_errors_and_claims_no_significance(run, write):
    write("test.csv", "label,text\nsport,own0x1 own0x2\nnew,own1x1\n")
    claim = "claims: {c: {subject: {classifier: svm}, against: {classifier: DummyClassifier}}}"
    result = run(
        "dataset: {path: corpus.csv, test: test.csv}\n"
        f"classifier: [svm, sklearn.dummy.DummyClassifier]\nrepeats: 5\n{claim}"
    )
    assert result.table()[["n_train", "n_test", "accuracy"]].iloc[0].tolist() == [36, 2, 0.5]
    assert "'new'" in result.stderr and result.table("tables/verdicts")["verdict"].tolist() == [
        "inconclusive"
    ]


def test_a_table_with_a_test_file_whose_columns_are_in_another_order(run, write):
    write("train.csv", "colour,size,class\n" + "red,1,a\nblue,?,b\n" * 6)
    write("test.csv", "class,size,colour\na,1,red\nb,,blue\nb,,green\n")
    runs = run(
        "dataset: {path: train.csv, test: test.csv, target: class}\nselection: [none, mhcc]\nclassifier: svm"
    ).table()
    assert runs["n_test"].tolist() == [3, 3] and (runs["accuracy"] >= 2 / 3 - 1e-9).all()


@pytest.mark.parametrize("dataset", ["{path: corpus.csv, folds: 2}", "{name: iris, folds: 2}"])
def test_any_estimator_by_its_import_path(run, dataset):
    config = f"""
        dataset: {dataset}
        selection:
          - name: sklearn.feature_selection.SelectKBest
            score_func: sklearn.feature_selection.chi2
            k: [1, 3]
          - name: sklearn.feature_selection.SelectFromModel
            estimator: {{name: sklearn.svm.LinearSVC}}
            max_features: 2
            threshold: 0
          - {{name: sklearn.decomposition.TruncatedSVD, n_components: 2}}
          - {{name: mutual_information, percentile: 100}}
        classifier: [sklearn.naive_bayes.GaussianNB, sklearn.ensemble.ExtraTreesClassifier]
        """
    runs = run(config, "--set", "classifier.n_estimators=3").table()
    assert runs["n_features"].tolist()[:8:2] == [1, 3, 2, 2]
    assert runs.equals(run(config, "--set", "classifier.n_estimators=3", "--force").table())


def test_a_selector_that_keeps_nothing_predicts_the_commonest_class(run):
    runs = run("dataset: {name: monk2, categorical: []}\nselection: mhcc\nclassifier: svm").table()
    assert runs["n_features"][0] == 0 and runs["accuracy"][0] == pytest.approx(105 / 169, abs=0.01)


def test_a_class_of_one_example_is_named(run, texts):
    texts.write_text(texts.read_text() + "own9,rare\n")
    assert "'rare' have one example" in run("dataset: {path: corpus.csv, folds: 3}").stderr


def test_files_of_an_earlier_run_go_and_the_users_stay(run, write):
    run(GRID + "tables: {old: {rows: weighting}}")
    mine = write("out/tables/mine.csv", "x")
    assert sorted(path.name for path in (run(GRID).out / "tables").glob("*.csv")) == [mine.name, "scores.csv"]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_config_still_gives_its_results(lithier, tmp_path, version):
    assert lithier("run", STORED / f"config_v{version}.yaml", "--out", tmp_path, "-j", 1).exit_code == 0
    stored, runs = pd.read_csv(STORED / f"runs_v{version}.csv"), pd.read_csv(tmp_path / "runs.csv")
    if version < 3:  # the changelog's steps
        stored = stored.drop(columns="classes")
        if "kept" in runs:
            runs["features"] = runs["kept"].fillna(
                runs["features"].where(lambda name: name != "bag_of_words")
            )
    pd.testing.assert_frame_equal(runs[stored.columns], stored, atol=0.03)


@pytest.mark.parametrize(("version", "features"), [(2, "words"), (3, "bag_of_words_ngrams=2")])
def test_stored_predictions_still_give_their_runs_accuracy(lithier, write, version, features):
    folder = write("run/predictions.npz", (STORED / f"predictions_v{version}.npz").read_bytes()).parent
    conditions = "--where", "dataset=news", "--where", f"features={features}", "--where", "classifier=svm"
    exported = pd.read_csv(io.StringIO(lithier("export", folder, *conditions).stdout))
    runs = pd.read_csv(STORED / f"runs_v{version}.csv").query("features == @features and classifier == 'svm'")
    assert [(exported["truth"] == exported["label"]).mean()] == pytest.approx(runs["accuracy"].tolist())


@pytest.mark.parametrize("file", [None, IRIS, "corpus.csv"])
def test_init_writes_a_config_that_runs_as_it_is(lithier, tmp_path, monkeypatch, file):
    monkeypatch.chdir(tmp_path)
    assert lithier("init", *[file] * bool(file), "--out", "deep/study.yaml").exit_code == 0
    result = lithier("run", "deep/study.yaml", "-j", 1)
    assert result.exit_code == 0 and "left out" not in result.stderr
    assert ("mhcc" in (tmp_path / "results/study/report.md").read_text()) == (file == IRIS)
    assert "exists" in lithier("init", "--out", "deep/study.yaml").stderr


def test_awkward_class_names_stay_text_in_every_format(lithier, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lithier("init", corpus([*AWKWARD, *range(35)], per_class=5, name="my data.csv"))
    assert lithier("run", "my data.yaml", "-j", 1, "--set", "figures={h: {kind: hierarchy}}").exit_code == 0
    out = tmp_path / "results/my data"
    assert {"'=SUM(A1)", *AWKWARD[1:]} < set(pd.read_csv(out / "tables/by_class.csv")["class"])
    assert all(
        name in (out / "report.md").read_text("utf-8") for name in (r"a\|b", r"\<b\>", r"\$x\$", r"\_x\_ 50%")
    )
    if not shutil.which("pdflatex"):
        pytest.skip("needs LaTeX")
    compiled = subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "tables.tex"], cwd=out, capture_output=True
    )
    assert compiled.returncode == 0, compiled.stdout[-2000:]


def test_a_folder_that_is_relabelled_runs_again(run, write, tmp_path):
    for i in range(8):
        write(f"folder/{'ab'[i // 4]}/{i}.txt", f"word{i // 4} {'x' * i}")
    run("dataset: {path: folder}")
    (tmp_path / "folder/b").rename(tmp_path / "folder/z")
    assert "0 cached" in run("dataset: {path: folder}").stderr


def test_null_and_mixed_values_keep_their_place_in_tables_figures_and_claims(run):
    config = """
        dataset: {name: iris, folds: 2}
        classifier: {name: sklearn.tree.DecisionTreeClassifier, max_features: [sqrt, 0.5, null]}
        tables: {t: {columns: classifier.max_features}}
        figures: {f: {x: classifier.max_features}}
        claims: {c: {subject: {classifier.max_features: 0.5}, against: {classifier.max_features: null}}}
        """
    result = run(config)
    assert result.table("tables/t")["classifier.max_features"].tolist() == ["sqrt", "0.5", "none"]
    assert result.table("tables/verdicts")["n"][0] == 2 and (result.out / "figures/f.png").exists()


def test_a_test_file_is_read_as_its_training_file_is(run, write):
    write("train.csv", "day,class\n" + "01/20/2024,a\n11/20/2024,b\n" * 4)
    write("test.csv", "day,class\n01/11/2024,a\n")
    assert run("dataset: {path: train.csv, test: test.csv, target: class}").table()["accuracy"][0] == 1


def test_init_names_a_file_on_another_drive_by_its_whole_path(lithier, texts, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("D:/data.csv", "C:/work"))
        lithier("init", texts, "--out", tmp_path / "own.yaml")
    assert f'path: "{texts.as_posix()}"' in (tmp_path / "own.yaml").read_text("utf-8")
