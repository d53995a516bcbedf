import json

import pandas as pd
import pytest

from lithier.config.loading import shipped_configs
from lithier.datasets.published import published, published_names

TINY = ["repeats=2", "selection.k=40", "classifier.trees=3"]
ONE_FORMAT = "report.figure_formats=svg"
SUBSETS = {
    "demo": [*TINY, "dataset.per_class=10", "timing.runs=1"],
    "rcv1_delta": TINY[:2],
    "rcv1_libsvm": TINY[:2],
    "rcv1_weighting": TINY,
    "rcv1_selection": TINY,
    "rcv1_timing": ["timing.runs=1"],
    "rcv1_sensitivity": TINY[:1],
    "travel": ["dataset={name: newsgroups, classes: [3, 4], per_class: 10}"],
    "selectors": ["dataset={name: [monk1], folds: 2}", "repeats=1", "classifier.trees=3"],
    "mhcc_sensitivity": ["dataset.name=[iris, monk1]", "classifier.epochs=3"],
    "rcv1_multilabel": ["repeats=1"],
    "mhcc": [],
    "mhcc_extended": ["repeats=1", "dataset.folds=2", "classifier.epochs=3", "selection.trees=3"],
}


def sets(*overrides):
    return [part for override in overrides for part in ("--set", override)]


@pytest.mark.parametrize("name", shipped_configs())
def test_each_runs_and_its_tables_have_the_printed_columns_and_labels(lithier, tiny_rcv1, tmp_path, name):
    result = lithier("run", name, "--out", tmp_path / "out", *sets(*SUBSETS[name], ONE_FORMAT))
    assert result.exit_code == 0 and "is left out:" not in result.stderr, result.output
    assert "not run" not in (tmp_path / "out/report.md").read_text("utf-8")
    for path in (tmp_path / "out/tables").glob("*.csv"):
        ours, source = pd.read_csv(path), path.stem.replace("demo", "du2018").removesuffix("_printed_sets")
        assert ("published" in ours) == (
            source in published_names() and name != "demo"
        ) or path.stem == "verdicts"
        if source in published_names():
            printed = published(source)
            assert list(ours)[: printed.shape[1]] == list(printed)
            labels = [
                key
                for key in printed
                if key not in ("value", "t", "p", "features", "n_features", "time_reduction_percent")
            ]
            assert name == "demo" or set(ours[labels].itertuples(False)) == set(
                printed[labels].itertuples(False)
            )
    if name == "mhcc":
        check_table_v(pd.read_csv(tmp_path / "out/tables/yacob2012_table5_printed_sets.csv"))
    if name == "mhcc_extended":
        assert json.loads((tmp_path / "out/manifest.json").read_text())["left_out"] == [
            "corral",
            "madelon",
            "sonar",
            "ionosphere",
        ]


def check_table_v(table):
    differing = table[table["value"].round(4) != table["published"]]
    # What WEKA 3.6.14 gives for the five cells that the paper's own sets do not reproduce.
    assert dict(
        zip(differing["dataset"] + " " + differing["method"], differing["value"].round(4), strict=True)
    ) == {
        "diabetes mhcc": 0.4460,
        "wine zhou": 0.2414,
        "wine hwang": 0.1541,
        "wine mohammadi": 0.5912,
        "wine mhcc": 0.0948,
    }


def test_other_data_never_stands_beside_the_papers_numbers(lithier, tmp_path):
    changes = sets("dataset={name: newsgroups, classes: 3, per_class: 10, as: rcv1_10}", "repeats=2")
    assert lithier("run", "rcv1_delta", "--out", tmp_path, "-j", 1, *changes).exit_code == 0
    assert not list(tmp_path.glob("tables/du2018*")) and "published" not in pd.read_csv(
        tmp_path / "tables/table2.csv"
    )
    assert pd.read_csv(tmp_path / "tables/verdicts.csv")["published"].isna().all()


def test_without_rcv1_the_rest_is_finished_and_indexed(lithier, tmp_path):
    result = lithier("run", "rcv1_delta", "mhcc", "--out", tmp_path, "-j", 1, *sets("repeats=1"))
    assert result.exit_code == 1 and "rcv1_delta did not run" in result.stderr
    index = (tmp_path / "README.md").read_text("utf-8")
    assert (
        "could not run" in index
        and "mhcc/tables/yacob2012_table5.csv" in index
        and "lithier run mhcc" in index
    )


def test_configs_of_one_paper_share_holms_correction_and_spare_the_users_readme(
    lithier, write, corpus, tmp_path
):
    corpus()
    config = "paper: du2018\ndataset: {path: corpus.csv}\nrepeats: 4\n"
    config += "classifier: [svm, sklearn.dummy.DummyClassifier]\n"
    config += "claims: {c: {subject: {classifier: svm}, against: {classifier: DummyClassifier}}}"
    readme = write("out/README.md", "mine")
    lithier("run", write("a.yaml", config), write("b.yaml", config), "--out", tmp_path / "out", "-j", 1)
    test = pd.read_csv(tmp_path / "out/a/tables/verdicts.csv").iloc[0]
    assert test["holm_p"] == pytest.approx(2 * test["p"]) and test["p"] > 0
    assert readme.read_text() == "mine" and (tmp_path / "out/lithier-results.md").exists()


def test_list_names_them(lithier):
    listed = lithier("list").stdout
    assert all(name in listed for name in [*shipped_configs(), "lib_lif", "[absent]"])
