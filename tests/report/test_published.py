"""A paper's printed values beside ours, through the real command."""

import re

import pandas as pd
import pytest

STUDY = """
paper: Any name
dataset: [iris, wine]
classifier: [{name: svm, C: [1, 10]}, naive_bayes]
repeats: 3
report: {figure_formats: svg}
tables:
  t: {rows: dataset, columns: classifier, metrics: accuracy, published: printed.csv}
claims:
  c:
    subject: {classifier: svm_C=10.0}
    against: {classifier: naive_bayes}
    metric: accuracy
    published: printed.csv
"""
PRINTED = """dataset,classifier,metric,value
iris,svm_C=10.0,accuracy,0.95
iris,naive_bayes,accuracy,0.94
wine,svm_C=10.0,accuracy,0.99
wine,naive_bayes,accuracy,0.96
"""


@pytest.mark.parametrize(
    "printed",
    [
        PRINTED,
        "\ufeff" + PRINTED.replace(",", ";").replace(";0.", ";0,").replace("\n", "\r\n"),
        PRINTED.replace(",0.", ",").replace("accuracy", "Accuracy").replace("value", "Value "),
        re.sub(r",0\.(\d+)", r",\1%", PRINTED),
        PRINTED.replace("\n", ",7\n").replace("value,7", "value,page"),
        PRINTED.replace("metric,", "").replace("accuracy,", "") + "iris,svm_C=1.0,-\n",
        PRINTED.replace("naive_bayes", "Naive Bayes").replace("iris", "IRIS").replace("svm_C", "SVM-c"),
        PRINTED.replace("0.95", "0.95 ± 0.0012").replace("0.94", "94+/-1%"),
    ],
    ids=["plain", "excel", "percent", "percent_sign", "remarks", "no_metric", "spelling", "spread"],
)
def test_the_values_stand_beside_ours_however_the_file_is_saved(run, write, printed):
    write("printed.csv", printed)
    result = run(STUDY)
    table, claim = result.table("tables/t"), result.table("tables/verdicts").iloc[0]
    assert table["published"].fillna(0).tolist() == [0, 0.95, 0.94, 0, 0.99, 0.96]
    assert claim["published"] == pytest.approx(0.02) and claim["published_effect"] == "consistent"


def test_the_index_says_how_close_any_table_with_printed_values_is(lithier, write, tmp_path):
    write("printed.csv", PRINTED.replace("0.94", "0.5"))
    study = STUDY.replace("published: printed.csv}", "published: printed.csv, cause: Too naive.}")
    other = "paper: Any name\ndataset: iris\nclassifier: svm\nreport: {not_mirrored: {Figure 1: A sketch.}}\n"
    other += "tables: {b: {mirrors: Table 10}, a: {mirrors: Table IX}, c: {mirrors: Table 11, metrics: rmse}}"
    lithier("run", write("a b.yaml", study), write("c.yaml", other), "--out", tmp_path / "out", "-j", 1)
    table = pd.read_csv(tmp_path / "out/a b/tables/t.csv").dropna(subset="published")
    gaps = 100 * (table["value"] - table["published"]).abs()
    index = (tmp_path / "out/README.md").read_text("utf-8")
    rows = [re.split(r" *\| *", line)[1:-1] for line in index.split("\n\n")[3].splitlines()[2:]]
    link, command, close, mean, largest, cause = rows[0]
    assert (link, cause) == ("[t](a%20b/tables/t.md)", "Too naive.") and command.endswith("a b.yaml'`")
    assert close == f"{sum(gaps <= 2)} of 4 are within 2 points" and 0 < sum(gaps <= 2) < 4
    assert [float(gap.split()[0]) for gap in (mean, largest)] == [round(gaps.mean(), 1), round(gaps.max(), 1)]
    assert [row[0] for row in rows[1:]] == [
        "[Table IX](c/tables/a.md)",
        "[Table 10](c/tables/b.md)",
        "Table 11",
        "Figure 1",
    ]
    assert close in (tmp_path / "out/a b/report.md").read_text("utf-8")


def test_a_parameter_is_matched_as_a_number(run, write):
    write("printed.csv", "classifier.C,value\n1,0.8\n1e1,0.9\n")
    config = "dataset: iris\nclassifier: [{name: svm, C: [1, 10]}, naive_bayes]\n"
    result = run(config + "tables: {t: {columns: classifier.C, published: printed.csv}}")
    assert result.table("tables/t")["published"].tolist() == [0.8, 0.9]


@pytest.mark.parametrize(
    ("printed", "words"),
    [
        (PRINTED.replace("svm_C=10.0", "SVM").replace("naive_bayes", "NB"), ["'SVM', 'NB'", "'naive_bayes'"]),
        (PRINTED.replace("classifier", "classifer"), ["Did you mean 'classifier'"]),
        (PRINTED.replace("value", "score"), ["needs a column 'value'"]),
        (PRINTED.replace("0.94", "0.94 or so"), ["line 3", "not a number"]),
        (PRINTED.replace("wine", "iris"), ["line 4", "an earlier row"]),
        (PRINTED.replace("accuracy", "f1"), ["has 'f1'", "'accuracy'"]),
        ("classifier,value\nnaive_bayes,0.9\n", ["needs a column 'dataset'"]),
        ("dataset,classifier,value\n", ["no values"]),
        (PRINTED.replace("0.95", "9.5"), ["line 2", "the score 9.5"]),
        (None, ["there is no file"]),
    ],
)
def test_a_file_that_does_not_fit_is_refused_before_the_run(run, write, printed, words):
    if printed:
        write("printed.csv", printed)
    result = run(STUDY, "--dry-run", fails=True)
    assert all(word in result.stderr for word in ["printed.csv", *words]), result.stderr


def test_a_claim_with_an_unprinted_cell_gets_no_printed_effect_and_the_label_is_named(run, write):
    write("printed.csv", PRINTED.replace("wine,naive_bayes", "wine,naive_bays"))
    result = run(STUDY)
    assert result.table("tables/verdicts")["published"].isna().all()
    assert (
        "No cell has the classifier 'naive_bays'" in result.stderr
        and "has no printed effect" in result.stderr
    )


def test_the_values_are_left_out_for_data_that_set_puts_in(run, write):
    write("printed.csv", PRINTED)
    result = run(STUDY, "--set", "dataset={name: thyroid, as: iris}")
    assert (
        "published" not in result.table("tables/t")
        and result.table("tables/verdicts")["published"].isna().all()
    )


def test_the_printed_file_is_never_overwritten(lithier, write, tmp_path):
    printed = write("runs.csv", PRINTED)
    result = lithier("run", write("a.yaml", STUDY.replace("printed.csv", "runs.csv")), "--out", tmp_path)
    assert result.exit_code == 1 and printed.read_text() == PRINTED


def test_a_stored_config_still_finds_a_shipped_table_by_its_name(run):
    config = """
        paper: yacob2012
        dataset: {name: [monk2, monk3], protocol: yacob2012}
        selection: mhcc
        classifier: {name: network, epochs: 1}
        report: {figure_formats: svg}
        tables: {yacob2012_table5: {rows: dataset, columns: method, metrics: rmse}}
        claims:
          sets: &sets {kind: finds, subject: {method: mhcc}, each: dataset, published: yacob2012_table4}
          sizes: {<<: *sets, metric: n_features}
        """
    result = run(config)
    assert result.table("tables/yacob2012_table5")["published"].tolist() == [0.5659, 0.3325]
    verdicts = result.table("tables/verdicts")
    assert verdicts["effect"].tolist() == verdicts["published"].tolist() == [1, 0, 1, 1]
    assert verdicts["published_effect"].isna().all()  # no set is consistent with another for being wrong too
    assert "keeps columns 1 2 5 (true: 2 4 5)" in (result.out / "report.md").read_text("utf-8")


def test_percentages_below_one_are_known_by_the_rest_of_the_file(run, write):
    printed = PRINTED.replace("accuracy", "error").replace("0.95", "4.0").replace("0.94", "4.4")
    write("printed.csv", printed.replace("0.99", "0.5").replace("0.96", "0.9"))
    result = run(STUDY.replace("accuracy", "error") + "    each: dataset")
    assert result.table("tables/verdicts")["published"].tolist() == pytest.approx([0.004, 0.004])


def test_a_printed_saving_belongs_to_its_baseline(run, write):
    rows = "iris,rh_0.6,svm,10\niris,rh_0.6,libsvm,80\n"
    write("printed.csv", "dataset,classifier,baseline,reduction_percent\n" + rows)
    config = """
        dataset: iris
        classifier: [rh, svm, libsvm]
        report: {figure_formats: svg}
        tables:
          t:
            {kind: change, columns: classifier, baseline: [svm, libsvm], metrics: evaluations,
             published: printed.csv}
        claims:
          c:
            {subject: {classifier: rh_0.6}, against: {classifier: [libsvm, svm]}, metric: evaluations,
             relative: true, published: printed.csv}
        """
    result = run(config)
    assert result.table("tables/t")["published"].tolist() == [10, 80]
    assert result.table("tables/verdicts")["published"].tolist() == pytest.approx([80, 10])


def test_a_claim_over_more_than_the_file_tells_apart_is_refused(run, write):
    write("printed.csv", "classifier,value\nsvm_C=10.0,0.9\nnaive_bayes,0.8\n")
    result = run(re.sub("tables:\n.*\n", "", STUDY), "--dry-run", fails=True)
    assert "needs a column 'dataset'" in result.stderr


def test_a_label_that_is_nearly_right_gets_one_warning(run, write):
    write("printed.csv", PRINTED + "iriss,naive_bayes,f1,0.9\n")
    assert run(STUDY, "--dry-run").stderr.count("No cell has the dataset 'iriss'") == 1


def test_a_printed_spread_stands_beside_its_value(run, write):
    write("printed.csv", "dataset,classifier,value\niris,naive_bayes,93.74 ± 0.12\niris,svm_C=10.0,95\n")
    result = run(STUDY)
    assert result.table("tables/t")["published_sd"].dropna().tolist() == [0.0012]
    assert "(paper: 0.9374 ± 0.0012)" in (result.out / "tables/t.md").read_text("utf-8")


@pytest.mark.parametrize("total", ["Total,,accuracy,3.84", "Total,,,3.84", "wine,Total,accuracy,1.95"])
def test_a_row_of_totals_is_refused_by_its_own_line(run, write, total):
    write("printed.csv", f"{PRINTED}{total}\n")
    message = run(STUDY, "--dry-run", fails=True).stderr
    assert "printed.csv, line 6" in message and "study.yaml" not in message


QUOTING = """
dataset: [iris, wine]
systems: {mine: {classifier: svm}, bayes: {classifier: naive_bayes}}
repeats: 3
tables:
  t: {rows: system, columns: dataset, metrics: accuracy, published: printed.csv}
"""


def test_a_system_that_is_only_in_print_is_quoted_and_never_marked(run, write):
    write("printed.csv", "system,dataset,value\nBig Net,iris,100\nBig Net,sonar,90\nbayes,wine,97\n")
    result = run(QUOTING)
    table = result.table("tables/t")
    [quoted] = table[table["quoted"]].to_dict("records")
    assert (quoted["system"], quoted["dataset"], quoted["published"]) == ("Big Net", "iris", 1)
    assert pd.isna(quoted["value"]) and not quoted["best"] and not quoted["worse"]
    assert set(table.loc[table["best"], "dataset"]) == {"iris", "wine"} and not result.stderr.count("Warning")
    assert re.search(
        r"Big Net \(quoted\) *\| \(paper: 1.0000\)", (result.out / "report.md").read_text("utf-8")
    )
    assert "Big Net (quoted) & (paper: 1.0000)" in (result.out / "tables/t.tex").read_text("utf-8")
    claim = "claims: {c: {subject: {system: mine}, against: {system: Big Net}}}"
    assert "no cell has the system 'Big Net'" in run(QUOTING + claim, "--dry-run", fails=True).stderr


def test_a_file_may_hold_only_quoted_systems_and_where_leaves_them_out(run, write):
    write("printed.csv", "system,dataset,value\nBig Net,iris,0.9\n")
    assert run(QUOTING).table("tables/t")["quoted"].tolist() == [False] * 4 + [True]
    chosen = run(QUOTING.replace("rows:", "where: {system: mine}, rows:"))
    assert set(chosen.table("tables/t")["system"]) == {"mine"}


def test_where_chooses_among_quoted_systems_and_a_mean_is_none(run, write):
    write("printed.csv", "system,dataset,value\nmine,iris,90\nmine*,iris,91\nBig Net,iris,92\nMean,iris,91\n")
    table = run(QUOTING).table("tables/t")
    assert table.loc[table["quoted"], "system"].tolist() == ["mine*", "Big Net"]
    chosen = QUOTING.replace("rows:", "where: {system: [mine, Big Net]}, rows:")
    assert set(run(chosen).table("tables/t")["system"]) == {"mine", "Big Net"}
    assert (
        "Did you mean 'Big Net'" in run(chosen.replace("Big Net", "Big Nit"), "--dry-run", fails=True).stderr
    )


def test_a_scorer_under_another_name_may_be_printed_in_percent(run, write):
    write("printed.csv", "system,dataset,value\nmine,iris,93.1\n")
    result = run(QUOTING.replace("accuracy", "auc") + "metrics: {name: roc_auc, as: auc}")
    assert result.table("tables/t")["published"].dropna().tolist() == [0.931]
    assert "within 2 points" in (result.out / "report.md").read_text("utf-8")


def test_a_blank_parameter_is_the_printed_value_of_a_baseline(run, write):
    write("printed.csv", "system,classifier.C,value\nmine,1,0.9\nmine,2,0.95\nbayes,,0.8\n")
    result = run(
        """
dataset: iris
systems: {mine: {classifier: {name: svm, C: [1, 2]}}, bayes: {classifier: naive_bayes}}
tables: {t: {rows: system, columns: classifier.C, published: printed.csv}}
claims: {c: {subject: {system: mine}, against: {system: bayes}, each: classifier.C, published: printed.csv}}
"""
    )
    assert result.table("tables/t")["published"].tolist() == [0.9, 0.95, 0.8, 0.8]
    assert result.table("tables/verdicts")["published"].tolist() == pytest.approx([0.1, 0.15])
    write("printed.csv", "system,classifier.C,value\nmine,,0.9\nbayes,,0.8\n")
    again = run((result.out.parent / "study.yaml").read_text())
    assert again.table("tables/t")["published"].fillna(0).tolist() == [0, 0, 0.8, 0.8]
