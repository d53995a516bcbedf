"""The study of Wang and Manning 2012, which is added as a user would add one."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "configs/wang2012"


def test_the_package_does_not_name_the_paper():
    sources = [path.read_text("utf-8") for path in (ROOT / "lithier").rglob("*.py")]
    assert sources and not any(re.search(r"\bwang(\b|\d)|manning|nbsvm", text, re.I) for text in sources)


def test_nbsvm_blends_naive_bayes_ratios_with_the_svm():
    NBSVM = runpy.run_path(FOLDER / "methods.py")["NBSVM"]
    X, y = sparse.csr_matrix([[1, 0, 1], [1, 1, 0], [0, 1, 0], [0, 1, 0.0]]), np.array(["p", "p", "n", "n"])
    ratios = np.log(np.array([3, 2, 2]) / 7) - np.log(np.array([1, 3, 1]) / 5)
    svm = LinearSVC(random_state=0).fit(X.toarray() * ratios, y)
    own = NBSVM(beta=1, random_state=0).fit(X, y).decision_function(X)
    bayes = NBSVM(beta=0, random_state=0).fit(X, y).decision_function(X)
    assert own == pytest.approx(svm.decision_function(X.toarray() * ratios))
    assert bayes == pytest.approx(X @ ratios * np.abs(svm.coef_).mean())


def check_table_and_verdicts(folder):
    runs, table, verdicts = (
        pd.read_csv(folder / f"{name}.csv") for name in ("runs", "tables/table2", "tables/verdicts")
    )
    means = runs[runs["variant"] == "base"].groupby(["system", "dataset"])["accuracy"].mean()
    printed = pd.read_csv(FOLDER / "wang2012_table2.csv").set_index(["system", "dataset"])["value"] / 100
    table = table.set_index(["system", "dataset"])
    assert table["published"].to_dict() == pytest.approx(printed.to_dict())
    assert (
        table.loc[~table["quoted"], "value"].to_dict() == pytest.approx(means.to_dict()) and len(means) == 24
    )
    # From the printed table: the mean of MNB's two rows less that of the SVM's, and on MPQA the reverse.
    assert verdicts["published"][:4].tolist() == pytest.approx([0.015, 0, 0.0185, 0.006])


def test_it_runs_on_any_texts_in_the_place_of_its_four_sets(lithier, corpus, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    for name in "rt_polarity", "mpqa", "customer_reviews", "subjectivity":
        path = tmp_path / f"lithier-data/text/{name}/all.jsonl.gz"
        path.parent.mkdir(parents=True)
        pd.read_csv(corpus(["neg", "pos"])).to_json(path, orient="records", lines=True)
    changes = ["--set", "repeats=1", "--set", "dataset.folds=2", "--set", "report.figure_formats=svg"]
    result = lithier("run", FOLDER / "wang2012.yaml", "--out", tmp_path / "out", "-j", 1, *changes)
    assert result.exit_code == 0, result.output
    check_table_and_verdicts(tmp_path / "out")


def test_the_committed_table_follows_from_the_committed_runs():
    check_table_and_verdicts(ROOT / "results/wang2012")
