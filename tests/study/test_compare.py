"""`lithier compare`, and `lithier export`, which writes what it reads."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, f1_score
from statsmodels.stats.contingency_tables import mcnemar

from lithier import compare
from lithier.files import shipped

HEADER = "id,truth,label\n"
STUDY = """
    dataset: {path: wine.csv, target: class}
    classifier: [svm, bayes_net]
    repeats: 5
    report: {test: bootstrap, figure_formats: svg}
    claims: {c: {subject: {classifier: svm}, against: {classifier: bayes_net}}}
    """


def predictions(right):
    return pd.DataFrame({"id": range(len(right)), "truth": "a", "label": np.where(right, "a", "b")})


@pytest.mark.parametrize(("only_a", "only_b"), [(60, 40), (100, 100), (25, 50), (90, 80)])
def test_on_one_split_it_is_mcnemars_test(only_a, only_b):
    counts = [1500, only_a, only_b, 300]
    found = compare(*(predictions(np.repeat(right, counts)) for right in ([1, 1, 0, 0], [1, 0, 1, 0])))
    oracle = mcnemar(np.reshape(counts, (2, 2)), exact=False, correction=False)
    assert found.effect == pytest.approx((only_a - only_b) / sum(counts))
    # A thousand draws give a standard error to within 2.2%.
    assert abs(found.effect) / found.se == pytest.approx(np.sqrt(oracle.statistic), rel=0.07)
    assert found.p == pytest.approx(oracle.pvalue, abs=0.03)


def test_the_order_of_rows_and_columns_and_the_format_do_not_matter(lithier, write):
    a = write("a.csv", HEADER + "1,x,x\n2,y,y\n3,y,x\n4,'=z,'=z\n")
    rows = [("=z", 4, "=z"), ("", 3, "y"), ("x", 2, "y"), ("x", 1, "x")]
    b = write(
        "b.jsonl", "\n".join(json.dumps(dict(zip(["Label", "ID", "truth"], r, strict=True))) for r in rows)
    )
    found = json.loads(lithier("compare", a, b, "--json").stdout)
    assert (found["a"], found["b"], found["effect"]) == (0.75, 0.5, 0.25) and found["low"] < 0 < found["high"]
    found = json.loads(lithier("compare", a, a, "--json", "--metric", "macro_f1").stdout)
    assert found["a"] == pytest.approx(f1_score([*"xyyz"], [*"xyxz"], average="macro")) and found["p"] == 1
    assert found["high"] == 3 / 4  # agreeing on four documents shows little
    assert "Neither is shown to be better" in lithier("compare", a, b).stdout


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (HEADER + "1,x,x\n3,y,y\n", "a.csv, line 3: the id '2' is not in"),
        (HEADER + "1,x,x\n2,y,y\n3,y,y\n9,y,y\n", "b.csv, line 5: the id '9' is not in"),
        (HEADER + "3,z,x\n2,z,y\n1,x,y\n", "The truth of the id '2' is both 'y'"),
        (HEADER + "1,x,x\n1,x,y\n", "has the id '1' twice"),
        (HEADER + "1,x,x\n2,,y\n", "line 3: the truth is empty"),
        ("id,truth,label,repeat\n1,x,x,0\n1,x,x,1\n", "b.csv has several repeats"),
        ("id,truth,guess\n1,x,x\n", "has no column 'label'"),
        (HEADER, "has no rows"),
    ],
)
def test_the_first_difference_is_named(lithier, write, other, message):
    result = lithier("compare", write("a.csv", HEADER + "1,x,x\n2,y,y\n3,y,x\n"), write("b.csv", other))
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize(("copies", "split"), [(1, []), (3, []), (1, ["--set", "dataset.folds=4"])])
def test_exports_give_the_runs_scores_and_its_claims_test(run, lithier, write, tmp_path, copies, split):
    header, *rows = shipped("data", "uci", "wine.csv").read_text().splitlines()
    write("wine.csv", "\n".join([header, *rows * copies]))
    result = run(STUDY, *split)
    for name in "svm", "bayes_net":
        lithier("export", result.out, "--where", f"classifier={name}", "--out", tmp_path / f"{name}.csv")
    found = compare(tmp_path / "svm.csv", tmp_path / "bayes_net.csv", "macro_f1")
    claim, runs = result.table("tables/verdicts").iloc[0], result.table()
    assert found.a == pytest.approx(runs.loc[runs["classifier"] == "svm", "f1"].mean())
    assert (found.effect, found.se_repeats) == pytest.approx((claim["effect"], claim["se_repeats"]))
    assert (found.low, found.high, found.p) == pytest.approx(claim[["low", "high", "p"]].tolist(), rel=1e-4)
    assert found.repeats == 5 and found.se_documents > 0.004  # copies are no more evidence than one of them


def test_an_export_names_each_documents_row_and_its_confusions_add_up(run, lithier, corpus):
    texts = pd.read_csv(corpus(["a,b", 'say "no"', "是"]))
    out = run("dataset: {path: corpus.csv, folds: 3}\nclassifier: [svm, sklearn.dummy.DummyClassifier]").out
    rows = pd.read_csv(io.StringIO(lithier("export", out).stdout))
    assert list(rows) == ["classifier", "repeat", "fold", "id", "truth", "label"] and len(rows) == 2 * 36
    assert rows["truth"].tolist() == texts["label"][rows["id"] - 1].tolist()
    counts = pd.read_csv(io.StringIO(lithier("export", out, "--confusions").stdout))
    for name, own in rows.groupby("classifier"):
        matrix = confusion_matrix(own["truth"], own["label"])
        assert counts.loc[counts["classifier"] == name, "count"].tolist() == matrix[matrix > 0].tolist()


def test_what_cannot_be_exported_gets_a_message(run, lithier, tmp_path):
    out = run("dataset: iris\nclassifier: svm").out
    assert "Did you mean 'svm'" in lithier("export", out, "--where", "classifier=svn").stderr
    assert "DIMENSION=VALUE" in lithier("export", out, "--where", "svm").stderr
    assert "an export is CSV" in lithier("export", out, "--out", tmp_path / "a.xlsx").stderr
    assert "has no predictions.npz" in lithier("export", tmp_path).stderr
    (out / "predictions.npz").write_bytes((out / "predictions.npz").read_bytes()[:300])
    assert "is damaged" in lithier("export", out).stderr


def test_sets_of_labels_are_scored_label_by_label_in_any_order(lithier, write):
    rows = [("a;b", "b; a", "a"), ("a", "a", "a;b"), ("b", "", "b"), ("b;c", "c", "b;c")] * 5
    a, b = (
        write(f"{side}.csv", HEADER + "".join(f"{i},{row[0]},{row[side]}\n" for i, row in enumerate(rows)))
        for side in (1, 2)
    )
    assert "--label-separator ';'" in lithier("compare", a, b).stderr
    assert compare(a, b, label_separator=";").a == 0.5
    found = json.loads(
        lithier("compare", a, b, "--label-separator", ";", "--metric", "macro_f1", "--json").stdout
    )
    assert (found["a"], found["b"]) == pytest.approx(((1 + 1 / 2 + 1) / 3, (1 + 2 / 3 + 1) / 3))
    assert found["low"] < found["effect"] < found["high"]


@pytest.mark.parametrize("truth", ["x", "z"])
def test_one_row_never_decides_macro_f1(truth):
    """B gives it a class that no row has, or it is the only row of its class."""
    a = pd.DataFrame({"id": range(400), "truth": [truth, *"xy" * 199, "y"]}).assign(
        label=lambda a: a["truth"]
    )
    found = compare(a, a.assign(label=["other", *a["label"][1:]]), "macro_f1")
    assert found.p > 0.3 and found.low < 0 < found.high
    assert found.effect == pytest.approx(1 / 3 if truth == "z" else (1 - 398 / 399) / 2)


@pytest.mark.parametrize(("only_a", "n"), [(2, 3), (4, 400), (5, 6), (6, 400), (8, 8)])
def test_where_few_rows_differ_p_is_no_less_than_the_exact_tests(only_a, n):
    found = compare(predictions([1] * (n + 1)), predictions([0] * only_a + [1] * (n + 1 - only_a)))
    exact = mcnemar([[0, only_a], [0, 0]], exact=True).pvalue
    assert found.p > exact - 1e-9 and (found.p < 0.05) == (exact < 0.05) == (found.low > 0)


def test_whole_numbers_agree_however_a_file_writes_them(lithier, write):
    a = write("a.csv", HEADER + "1,4,4.0\n2,5,5.0\n3,5,\n4,4,5.0\n")
    b = write("b.csv", HEADER + "1.0,4.0,4\n2.0,5.0,5\n3.0,5.0,5\n4.0,4.0,5\n")
    assert compare(a, b)[1:3] == (0.5, 0.75)
    result = lithier("compare", a, write("c.csv", HEADER + "1,4,four\n2,5,five\n3,5,five\n4,4,four\n"))
    assert result.exit_code == 1 and "none of the labels ('four', 'five')" in result.stderr


def test_an_export_can_be_chosen_by_what_tuning_chose(lithier, run):
    result = run("dataset: iris\nclassifier: {name: svm, tune: {C: [0.00001, 1]}}\nrepeats: 1")
    assert len(lithier("export", result.out, "--where", "tuned.classifier.C=1").stdout.splitlines()) > 10
