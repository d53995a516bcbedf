"""`dataset: {openml: ID}`, against the recorded replies that scikit-learn installs."""

import io
import re
import shutil
from pathlib import Path
from urllib.error import HTTPError, URLError

import pytest
import sklearn.datasets

from lithier.config.plan import make_plan
from lithier.experiment.fetch import load_dataset

RECORDED = Path(sklearn.datasets.__file__).parent / "tests/data/openml"
FILES = {
    r"json/data/(\d+)$": "api-v1-jd-{}.json.gz",
    r"features/(\d+)$": "api-v1-jdf-{}.json.gz",
    r"qualities/(\d+)$": "api-v1-jdq-{}.json.gz",
    r"download/(\d+)": "data-v1-dl-{}.arff.gz",
}


class Reply(io.BytesIO):
    def info(self):
        return {"Content-Encoding": "gzip"}


@pytest.fixture
def asked(monkeypatch):
    """Answer scikit-learn from its recordings, and list the addresses that it asks for."""
    if not RECORDED.is_dir():
        pytest.skip("needs the recorded replies among scikit-learn's tests")
    urls = []

    def urlopen(request):
        urls.append(request.full_url)
        for pattern, name in FILES.items():
            if found := re.search(pattern, request.full_url):
                for path in RECORDED.glob(f"*/{name.format(found[1])}"):
                    return Reply(path.read_bytes())
        raise HTTPError(request.full_url, 412, "Precondition Failed", None, io.BytesIO())

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
    monkeypatch.delenv("LITHIER_OFFLINE")
    return urls


def test_it_is_a_table_that_works_offline_once_fetched(run, asked, stored, tmp_path, monkeypatch):
    config = "dataset: {openml: 61, folds: 3}\nselection: mhcc\nclassifier: svm"
    assert "3 cells" in run(config, "--dry-run").stdout and asked == []
    result = run(config)
    runs = result.table()
    assert set(runs["dataset"]) == {"openml_61"} and runs["n_test"].sum() == 150
    assert runs["accuracy"].mean() > 0.85 and stored() == ["openml/openml_61.arff"]
    assert "iris (OpenML data set 61)" in (result.out / "report.md").read_text()
    assert str(tmp_path) not in (result.out / "manifest.json").read_text()
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    assert run(config, "--force").table()["accuracy"].equals(runs["accuracy"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("data_id", [62, 292, 40945, 42585])
def test_the_rows_are_those_of_scikit_learn(lithier, write, asked, tmp_path, data_id):
    """These have an id, sparse rows, strings, gaps, and a class that is not last."""
    config = write("study.yaml", f"dataset: {{openml: {data_id}, group: ''}}")
    assert lithier("fetch", config).exit_code == 0
    ours = load_dataset(make_plan(config).cells[0].dataset)
    theirs = sklearn.datasets.fetch_openml(
        data_id=data_id, data_home=str(tmp_path / "sklearn"), parser="liac-arff"
    )
    assert list(ours.table) == theirs.feature_names and ours.table.shape == theirs.data.shape
    for label, rows in ours.members.items():
        assert set(theirs.target[rows].astype(str)) <= {label, f"{label}.0"}
    for name in theirs.data.select_dtypes("number") if theirs.frame is not None else ():
        assert ours.table[name].tolist() == pytest.approx(theirs.data[name].tolist(), nan_ok=True)


def test_the_other_targets_are_no_features(lithier, write, asked):
    config = write("study.yaml", "dataset: {openml: 40589, target: amazed.suprised}")
    assert lithier("fetch", config).exit_code == 0
    columns = load_dataset(make_plan(config).cells[0].dataset).table.columns
    assert len(columns) == 72 and "happy.pleased" not in columns


def test_text_makes_it_a_corpus(run, asked):
    runs = run("dataset: {openml: 40945, text: name}\nclassifier: svm").table()
    assert runs["features"].tolist() == ["bag_of_words"] and runs["n_classes"].tolist() == [2]


@pytest.mark.parametrize(
    ("data_id", "message"),
    [(42074, "no default target"), (40589, "has the targets"), (999_999, "999999 not found")],
)
def test_a_set_that_cannot_serve_gets_one_message(run, asked, data_id, message):
    assert message in run(f"dataset: {{openml: {data_id}}}", fails=True).stderr


def test_without_a_network_it_is_tried_for_one_set_only(run, asked, stored, monkeypatch):
    def unreachable(request):
        asked.append(request.full_url)
        raise URLError("no route")

    monkeypatch.setattr("sklearn.datasets._openml.urlopen", unreachable)
    monkeypatch.setattr("sklearn.datasets._openml.time.sleep", lambda _: None)
    said = run("dataset: {openml: [61, 62]}", fails=True).stderr
    assert "openml_61, openml_62 could not be fetched: OpenML does not answer" in said
    assert len(set(asked)) == 1 and "Warning" not in said and stored() == []


def test_offline_it_is_not_asked(run, asked, home, monkeypatch):
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    assert str(home / "openml/openml_61.arff") in run("dataset: {openml: 61}", fails=True).stderr
    assert asked == []


def test_a_mirror_serves_a_copy_in_its_place(lithier, write, asked, serve, home, stored, tmp_path):
    config = write("study.yaml", "dataset: {openml: 61}")
    lithier("fetch", config)
    shutil.move(home, tmp_path / "site")
    asked.clear()
    assert lithier("fetch", config, "--mirror", serve(tmp_path / "site").address).exit_code == 0
    assert stored() == ["openml/openml_61.arff"] and asked == []


def test_a_column_of_it_gives_the_folds(run, asked):
    """The Titanic's passengers by their class of travel."""
    runs = run("dataset: {openml: 40945, text: name, fold: pclass}\nclassifier: svm").table()
    assert runs["n_test"].tolist() == [323, 277, 709]
