"""What `lithier run` writes, through the real command."""

import re
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import font_manager
from matplotlib.figure import Figure
from scipy import stats

from lithier.errors import LithierWarning
from lithier.report import figures
from lithier.report.figures import render

TWO = "dataset: {name: diabetes}\nclassifier: [svm, naive_bayes]\n"
CLAIM = "claims: {c: {subject: {classifier: svm}, against: {classifier: naive_bayes}}}\n"
SVG = "report: {figure_formats: svg}\n"


def text(result, name="report.md"):
    return (result.out / name).read_text("utf-8")


def words_in(result, figure):
    return re.findall("<!-- (.*) -->", text(result, f"figures/{figure}.svg"))


@pytest.mark.parametrize(
    "sides",
    [
        "subject: {classifier: rh_0.6}, against: {classifier: [svm, rh_0.6]}",
        "subject: {classifier.delta: 0.6}, against: {classifier: rh_0.6}",
        "subject: {dataset: iris}, against: {method: none}",
    ],
)
def test_a_claim_that_sets_a_cell_against_itself_is_refused(run, sides):
    config = f"dataset: iris\nclassifier: [rh, svm]\nclaims:\n  c: {{kind: no_worse, {sides}}}"
    result = run(config, "--dry-run", fails=True)
    assert "line 4" in result.stderr and "against itself" in result.stderr


def test_a_config_of_the_first_release_writes_every_column_that_it_did(run):
    result = run((Path(__file__).parents[1] / "stored/config_v1.yaml").read_text() + SVG)
    released = {
        "verdicts": "config variant claim text kind on against measure margin n effect low high df t p "
        "published published_measure holm_p test_verdict verdict",
        "sensitivity": "variant claim on against effect low high holm_p verdict",
        "scores": "dataset classifier metric value sd n best worse",
        "tests": "dataset baseline classifier metric df t p difference low high difference_p holm_p",
    }
    for name, columns in released.items():
        assert " ".join(result.table(f"tables/{name}")).startswith(columns)


def test_overrides_stand_under_the_title(run):
    result = run(f"description: About it.\n{TWO}", "--set", "repeats=2")
    _, first, second, *_ = text(result).split("\n\n")
    assert "repeats=2" in first and second == "About it."


def test_a_table_gets_the_corrected_t_and_the_bootstrap_if_asked(run):
    config = f"{TWO}{CLAIM}{SVG}repeats: 4"
    result = run(config, "--set", "report.test=bootstrap")
    found, scores = result.table("tables/verdicts").iloc[0], result.table().groupby("classifier")["f1"]
    differences = scores.get_group("svm").to_numpy() - scores.get_group("naive_bayes").to_numpy()
    assert found["test"] == "bootstrap" and "documents-and-repeats" in text(result, "tables/verdicts.md")
    assert (found["effect"], found["se_repeats"]) == pytest.approx(
        (differences.mean(), stats.sem(differences))
    )
    assert 0.005 < found["se_documents"] < 0.03
    result = run(config)
    assert result.table("tables/verdicts")["df"][0] == 3 and "bootstrap" not in text(result)


def test_a_corpus_gets_the_bootstrap_and_the_corrected_t_if_asked(run, corpus):
    corpus()
    config = TWO.replace("name: diabetes", "path: corpus.csv, folds: 2") + CLAIM + SVG + "repeats: 2"
    assert run(config).table("tables/verdicts")["test"][0] == "bootstrap"
    assert (
        run(config, "--set", "report.test=corrected_t").table("tables/verdicts")["test"][0] == "corrected_t"
    )


def test_one_fixed_split_gets_a_verdict(run, corpus):
    corpus(), corpus(name="test.csv")
    config = "dataset: {path: corpus.csv, test: test.csv}\nclassifier: [svm, sklearn.dummy.DummyClassifier]\n"
    result = run(config + SVG + CLAIM.replace("naive_bayes", "DummyClassifier"))
    assert result.table("tables/verdicts")["verdict"][0] == "supported"
    assert "holds for that training set" in text(result)


def test_a_collapsed_hierarchy_supports_nothing(run, corpus):
    corpus()
    config = "dataset: {path: corpus.csv}\nrepeats: 8\nclassifier: [{name: rh, max_nodes: 1}, svm]\n"
    result = run(f"{config}{SVG}claims: {{c: {{kind: no_worse, subject: {{classifier: rh_0.6}}, "
                 "against: {classifier: svm}}}")  # fmt: skip
    assert result.table("tables/verdicts")["verdict"][0] == "inconclusive" and "collapsed" in text(result)


def test_tables_keep_to_the_repeats_that_all_their_cells_have_and_agree_with_the_claims(run):
    config = TWO.replace("svm,", "svm, bayes_net,") + CLAIM + SVG + "repeats: 2\nclaim_repeats: 4\n"
    config += """tables:
      all: {columns: classifier}
      claimed: {columns: classifier, where: {classifier: [svm, naive_bayes]}}
      tests: {kind: ttest, columns: classifier, baseline: naive_bayes, metrics: [f1, recall, precision]}"""
    result = run(config)
    assert set(result.table("tables/all")["n"]) == {2} and set(result.table("tables/claimed")["n"]) == {4}
    claim, test = result.table("tables/verdicts").iloc[0], result.table("tables/tests").iloc[0]
    assert claim[["low", "holm_p"]].tolist() == test[["low", "holm_p"]].tolist() and claim["holm_p"] < 1


def test_a_table_can_leave_out_the_repeats_of_claims(run):
    tables = """tables:
      means: &few {columns: classifier, claim_repeats: false}
      tests: {<<: *few, kind: ttest, baseline: naive_bayes}"""
    result = run(f"{TWO}{CLAIM}{SVG}repeats: 2\nclaim_repeats: 4\n{tables}")
    test = result.table("tables/tests").iloc[0]
    assert set(result.table("tables/means")["n"]) == {2} and test["df"] == 1
    assert test["holm_p"] == test["p"] != result.table("tables/verdicts")["holm_p"][0]


def test_a_report_has_the_papers_tables_first_and_each_verdict_once(run):
    tables = (
        "tables: {mine: {columns: classifier}, theirs: {mirrors: Table 1, title: F1, columns: classifier}}\n"
    )
    result = run(f"{TWO}{CLAIM}{SVG}{tables}repeats: 4")
    headings = re.findall("^## (.*)", text(result), re.M)
    assert headings[:3] == ["Table 1: F1", "mine", "Verdicts"] and headings[-1] == "The tests"
    assert text(result).count(result.table("tables/verdicts")["verdict"][0]) == 1


def test_the_legend_of_pairs_names_the_test_of_each_column(run):
    config = TWO.replace("diabetes", "[iris, wine, thyroid]") + "repeats: 2\n"
    result = run(config + "tables: {t: {kind: ttest, columns: classifier, baseline: svm, pairs: dataset}}")
    legend = text(result, "tables/t.md")
    assert "paired t-test of the mean scores for each dataset" in legend and "share" not in legend
    assert result.table("tables/t")["df"][0] == 2 and "tested by the corrected resampled" in legend


def test_pairs_cannot_be_columns_too(run):
    table = "{kind: ttest, columns: [dataset, classifier], baseline: svm, pairs: dataset}"
    assert "cannot go by them" in run(f"{TWO}tables: {{t: {table}}}", "--dry-run", fails=True).stderr


def test_a_table_of_kept_sets_says_what_it_cannot_list(run):
    config = """
        dataset: iris
        classifier: svm
        selection:
          - mhcc
          - {name: sklearn.feature_selection.SelectKBest, k: 2}
          - {name: sklearn.decomposition.PCA, n_components: 2}
          - {name: hwang, k: 99}
        tables: {kept: {kind: features}, unranked: {kind: features, where: {selection: SelectKBest}}}
        """
    result = run(config)
    kept = result.table("tables/kept").set_index("selection")
    assert kept["features"]["SelectKBest"] == "3 4" and "no set to list" in kept["note"]["PCA"]
    assert "(no feature is kept)" in text(result) and "but for SelectKBest" in text(result, "tables/kept.md")
    assert "best first" not in text(result, "tables/unranked.md")


def test_names_decimals_captions_and_labels_come_from_the_config(run):
    config = """
        dataset: iris
        classifier: [{name: rh, delta: [0.6, 1.0]}, svm]
        report: {names: {svm: Ours, f1: Macro F1}, decimals: 2}
        tables:
          short: {columns: classifier, caption: 50% done, label: "tab:mine"}
          long: {columns: classifier, decimals: 5}
        figures: {f: {x: dataset, lines: classifier}}
        """
    result = run(config)
    short = text(result, "tables/short.tex")
    assert "\\caption{50\\% done}\n\\label{tab:mine}" in short and "& Ours" in short and "Macro F1 &" in short
    assert re.search(r"\d\.\d\d\b", short) and re.search(r"\d\.\d{5}\b", text(result, "tables/long.tex"))
    assert "svm" in result.table("tables/short")["classifier"].tolist()
    assert {"hierarchy (δ = 0.6)", "Ours", "Macro F1", "data set"} < set(words_in(result, "f"))
    assert (result.out / "figures/f.pdf").read_bytes().startswith(b"%PDF")


def test_a_learning_curve_is_drawn_unasked_and_names_no_path(run, corpus):
    corpus(name="north/texts.csv"), corpus(name="south/texts.csv", per_class=13)
    result = run(f"dataset: {{path: [north/texts.csv, south/texts.csv], train_size: [6, 12]}}\n{SVG}")
    words = words_in(result, "learning_curve")
    assert {"training rows", "6", "12", "texts (north)", "texts (south)"} < set(words)


def test_the_choices_of_tuning_are_shown(run):
    result = run("dataset: iris\nrepeats: 3\nclassifier: [{name: svm, tune: {C: [0.0001, 10]}}, naive_bayes]")
    assert result.table("tables/tuned").to_numpy().tolist() == [["svm", "classifier.C", 10, 3]]


def test_documents_with_several_labels_are_bootstrapped_in_accuracy_alone(run, write):
    rows = [f"w{i % 3} w{i % 2 + 3} x{i % 7},{'abc'[i % 3]};{'de'[i % 2]}\n" for i in range(42)]
    write("texts.csv", "text,label\n" + "".join(rows))
    config = 'dataset: {path: texts.csv, label_separator: ";"}\nrepeats: 3\n'
    config += "classifier: [sklearn.tree.DecisionTreeClassifier, sklearn.dummy.DummyClassifier]\n"
    config += "tables: {t: {kind: ttest, columns: classifier, baseline: DummyClassifier, "
    tests = run(config + "metrics: [accuracy, f1, micro_f1]}}").table("tables/t")
    assert tests["test"].tolist() == ["bootstrap", "corrected_t", "corrected_t"]


def test_the_index_links_studies_that_ran_apart(lithier, write, tmp_path):
    other = write("other.yaml", f"title: Apart\ndescription: As Du et al. do. More.\n{TWO}{CLAIM}{SVG}")
    lithier("run", other, "--out", tmp_path / "out/other", "-j", 1)
    write("out/mine/manifest.json", "[]")
    lithier("run", write("a.yaml", TWO), write("b.yaml", TWO), "--out", tmp_path / "out", "-j", 1)
    index = (tmp_path / "out/README.md").read_text("utf-8")
    assert "[Apart](other/report.md)" in index and "mine" not in index
    assert pd.read_csv(tmp_path / "out/a/runs.csv").shape[0] == 2


@pytest.fixture
def only_matplotlibs_fonts(monkeypatch):
    """As if the one installed font were STIX, which has the Japanese の that the usual font lacks."""
    stix = font_manager.findfont("STIXGeneral", fallback_to_default=False)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [stix])
    figures._fonts_for.cache_clear()
    yield
    figures._fonts_for.cache_clear()


def figure_with(label):
    figure = Figure()
    figure.subplots().set_xticks([0], [label])
    return figure


def test_a_figure_borrows_a_font_that_has_its_characters(only_matplotlibs_fonts, recwarn):
    assert b"STIXGeneral" in render(figure_with("の"), ["svg"])["svg"] and not recwarn.list


def test_characters_that_no_font_has_are_named(only_matplotlibs_fonts):
    with pytest.warns(LithierWarning, match="No installed font has '好', '评'"):
        render(figure_with("好评"), ["png"])


def test_a_sensitivity_study_gives_effects_and_no_verdicts(run):
    config = f"{TWO}{CLAIM}repeats: 3\nvariants: {{small: {{dataset.train_share: 0.5}}}}\n"
    result = run(config + "report: {sensitivity: true, figure_formats: svg}")
    effects = result.table("tables/sensitivity")
    assert effects["variant"].tolist() == ["base", "small"]
    assert not (result.out / "tables/verdicts.csv").exists() and "Verdicts" not in text(result)


def test_a_relative_margin_has_its_unit_and_a_stored_bare_one_keeps_its_meaning(run):
    claim = "subject: {classifier: svm}, against: {classifier: rh_0.6}, kind: no_worse"
    margins = {"a": "0.99%", "b": "1%", "c": 0.99, "d": 1}
    claims = "".join(
        f"  {name}: {{{claim}, relative: true, margin: {each}}}\n" for name, each in margins.items()
    )
    result = run(f"dataset: iris\nclassifier: [rh, svm]\n{SVG}claims:\n{claims}")
    assert result.table("tables/verdicts")["margin"].tolist() == [0.99, 1, 99, 1]
    assert "0.99 is read as 99%. Write 99%" in result.stderr
    config = f"dataset: iris\nclassifier: [rh, svm]\nclaims:\n  c: {{{claim}, margin: 5%}}"
    assert "Add `relative: true`" in run(config, fails=True).stderr


def test_a_misspelt_label_is_an_error_under_set_too_and_a_replaced_one_is_not(run):
    misspelt = TWO + CLAIM.replace("naive_bayes", "naive_bays")
    assert "Did you mean 'naive_bayes'" in run(misspelt, "--set", "repeats=2", fails=True).stderr
    assert "cells" in run(TWO + CLAIM, "--set", "classifier=svm", "--dry-run").stdout


def test_a_curve_says_that_it_is_a_mean_over_data_sets(run, figures_in):
    config = f"dataset: [iris, wine]\nclassifier: {{name: svm, C: [1, 10]}}\n{SVG}"
    result = run(config + "figures: {both: {x: classifier.C}, apart: {x: classifier.C, lines: dataset}}")
    [label] = (words for words in words_in(result, "both") if words.startswith("F1"))
    assert figures_in(label) == [2]
    assert "F1" in words_in(result, "apart")


def test_readings_come_from_the_named_study_and_are_said_to_be_absent_or_stale(lithier, write, tmp_path):
    timed = TWO + "timing: {runs: 1}\n"  # the variants then take turns with the base cells
    main = write("main.yaml", f"{timed}{CLAIM}repeats: 4\nreport: {{readings: slow, figure_formats: svg}}")
    variants = "variants: {weak: {classifier.C: 0.00001}, idle: {weighting: lib}}\n"
    slow = write("slow.yaml", f"{timed}{CLAIM}{variants}repeats: 4\nreport: {{sensitivity: true}}")

    def report(*arguments, out="out/main"):
        assert lithier("run", *arguments, "--out", tmp_path / out, "-j", 1).exit_code == 0
        return (tmp_path / "out/main/report.md").read_text("utf-8")

    def readings():
        verdicts = pd.read_csv(tmp_path / "out/main/tables/verdicts.csv")
        return verdicts[["readings", "readings_holding", "turned_by"]].dropna().to_numpy().tolist()

    assert re.search(r"\bslow\b.*absent", report(main)) and readings() == []
    assert "weak" in report(main, slow, out="out") and readings() == [[1, 0, "weak"]]
    assert "weak" in report(main) and readings() == [[1, 0, "weak"]]
    index = (tmp_path / "out/README.md").read_text("utf-8")
    assert "weak" in index and "(readings.png)" in index
    stale = report(main, "--set", "classifier.C=2")
    assert re.search(r"\bslow\b.*stale", stale) and "weak" not in stale and readings() == []


@pytest.mark.parametrize("file", ["slow.yaml", "slow.yml"])
def test_readings_are_stale_once_the_slow_config_has_other_variants(lithier, write, tmp_path, file):
    shared = f"{TWO}{CLAIM}repeats: 3\n"
    main = write("main.yaml", shared + "report: {readings: slow, figure_formats: svg}")
    weak = "weak: {classifier.C: 0.00001}"
    small = "small: {dataset.train_share: 0.5}"

    def write_slow(variants, more=""):
        return write(file, f"{shared}report: {{sensitivity: true}}\nvariants: {{{variants}}}\n{more}")

    def is_stale():
        assert lithier("run", main, "--out", tmp_path / "out/main", "-j", 1).exit_code == 0
        report = (tmp_path / "out/main/report.md").read_text("utf-8")
        has_readings = pd.read_csv(tmp_path / "out/main/tables/verdicts.csv")["readings"].notna().any()
        assert has_readings != ("stale" in report)
        return not has_readings

    slow = write_slow(f"{weak}, {small}")
    assert lithier("run", main, slow, "--out", tmp_path / "out", "-j", 1).exit_code == 0
    assert not is_stale()  # which also caches the report
    for variants, more in [
        (f"{weak}, {small}, strong: {{classifier.C: 9}}", ""),
        (f"weak: {{classifier.C: 0.1}}, {small}", ""),
        (weak, ""),
        (f"{weak}, {small}", "only: [{variant: [base, weak]}]"),
        (f"{weak}, {small}", "not: [YAML"),
    ]:
        write_slow(variants, more)
        assert is_stale()
    write_slow(f"{small}, {weak}", "title: Reworded")
    assert not is_stale()
    slow.unlink()
    assert not is_stale()
    write_slow(weak)
    write("out/slow/manifest.json", '{"config": {}}')
    assert not is_stale()
