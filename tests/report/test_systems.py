"""Names that survive a sweep, whole systems, and tests across data sets, through the real command."""

import shutil

import pandas as pd
import pytest
from scipy import stats

import lithier
from lithier.config.plan import make_plan
from lithier.config.sides import planned_cases, planned_frame
from lithier.datasets.catalogue import location
from lithier.errors import LithierError

SMALL = """
dataset: {name: newsgroups, classes: 4, per_class: 40}
repeats: 3
report: {figure_formats: svg}
"""
SYSTEMS = {
    "dataset": {"name": "newsgroups", "classes": 4, "per_class": 40},
    "classifier": "svm",
    "systems": {
        "ours": {"weighting": "lif", "selection": {"name": "lig", "k": [20, 200]}, "classifier.C": 10},
        "bayes": {"classifier": "naive_bayes"},
    },
}


def methods(plan, *keys):
    return list(dict.fromkeys(tuple(cell.dimensions().get(key) for key in keys) for cell in plan.cells))


def test_a_name_is_the_label_without_its_swept_parameters():
    plan = make_plan(
        {
            "dataset": {"name": "newsgroups", "classes": [3, 4]},
            "weighting": {"name": "tfidf", "as": "usual", "sublinear_tf": [True, False]},
            "classifier": [
                {"name": "rh", "delta": [0.6, 1.0]},
                {"name": "sklearn.svm.LinearSVC", "C": [1, 2]},
            ],
        }
    )
    assert len(plan.cells) == 16
    assert methods(plan, "dataset.name", "weighting.name", "selection.name", "classifier.name") == [
        ("newsgroups", "usual", "none", "rh"),
        ("newsgroups", "usual", "none", "LinearSVC"),
    ]


def test_two_files_of_one_name_are_two_data_sets(corpus):
    paths = [corpus(name="a/train.csv"), corpus(name="b/train.csv", per_class=13)]
    plan = make_plan({"dataset": {"path": paths, "train_size": [9, 18]}})
    assert len(methods(plan, "dataset")) == 4 and len(methods(plan, "dataset.name")) == 2


def test_a_sweep_gives_a_row_per_name_and_a_verdict_per_value(run, cli):
    result = run(
        SMALL
        + """
selection: {name: [chi2, ig, lig], k: [10, 20, 50, 200]}
classifier: svm
tables:
  by_k: {rows: selection.name, columns: selection.k, metrics: f1}
  best_k: {rows: selection.name, columns: selection.k, metrics: f1, best_of: row}
claims:
  lig: {subject: {selection.name: lig}, against: {selection.name: ig}, each: selection.k}
"""
    )
    means = result.table().pivot_table("f1", "selection.name", "selection.k")
    by_k, best_k = (result.table(f"tables/{name}") for name in ("by_k", "best_k"))
    assert by_k.pivot_table("value", "selection.name", "selection.k").values == pytest.approx(means.values)
    assert by_k["best"].equals(by_k["value"] == by_k.groupby("selection.k")["value"].transform("max"))
    assert best_k["best"].equals(by_k["value"] == by_k.groupby("selection.name")["value"].transform("max"))
    verdicts = result.table("tables/verdicts")
    assert verdicts["on"].tolist() == [10, 20, 50, 200]
    assert verdicts["effect"].tolist() == pytest.approx((means.loc["lig"] - means.loc["ig"]).tolist())
    assert "lig_k=20" in cli("export out --where selection.name=lig").stdout


def test_names_that_sweep_other_values_are_compared_on_those_that_they_share(run):
    result = run(
        SMALL
        + """
selection: [{name: chi2, k: [5, 20, 50]}, {name: ig, k: [20, 50, 900]}]
classifier: svm
claims:
  c: {subject: {selection.name: chi2}, against: {selection.name: ig}}
"""
    )
    means = result.table().pivot_table("f1", "selection.k", "selection.name").dropna().mean()
    claim = result.table("tables/verdicts").iloc[0]
    assert [claim["subject_mean"], claim["rival_mean"]] == pytest.approx(means.tolist())
    assert "only the cells that have a partner" in (result.out / "report.md").read_text("utf-8")


def test_a_claim_may_differ_in_several_dimensions_as_systems_do(run):
    crossed = run(
        SMALL
        + """
weighting: [tfidf, lif]
classifier: [svm, naive_bayes]
claims:
  c: {subject: {weighting: lif, classifier: svm}, against: {weighting: tfidf, classifier: naive_bayes}}
"""
    )
    means = crossed.table().groupby(["weighting", "classifier"])["f1"].mean()
    listed = run(
        SMALL
        + """
systems:
  ours: {weighting: lif, classifier: svm}
  theirs: {classifier: naive_bayes}
claims:
  c: {subject: {system: ours}, against: {system: theirs}}
""",
        out="listed",
    )
    first, second = (result.table("tables/verdicts").iloc[0] for result in (crossed, listed))
    assert first["effect"] == pytest.approx(means["lif", "svm"] - means["tfidf", "naive_bayes"])
    assert first[["effect", "p", "verdict"]].tolist() == second[["effect", "p", "verdict"]].tolist()
    assert listed.table()["system"].tolist() == ["ours", "theirs"] * 3


def test_a_change_reaches_each_system_that_takes_it():
    keys = "variant", "system", "classifier.name", "classifier.C"
    plan = make_plan(SYSTEMS | {"variants": {"bayes": {"classifier": "bayes_net"}}}, ["classifier.C=3"])
    assert methods(plan, *keys) == [
        ("base", "ours", "svm", 3),
        ("base", "bayes", "naive_bayes", None),
        ("bayes", "ours", "bayes_net", None),
        ("bayes", "bayes", "bayes_net", None),
    ]
    with pytest.raises(LithierError, match=r"there is no key 'classifier\.CC'"):
        make_plan(SYSTEMS, ["classifier.CC=3"])
    with pytest.raises(LithierError, match="Did you mean 'ours'"):
        make_plan(SYSTEMS, ["systems.our.classifier.C=3"])


def test_a_label_means_the_same_in_every_system():
    plan = make_plan(SYSTEMS | {"systems": {"soft": {"classifier.C": 0.1}, "usual": {}}})
    assert methods(plan, "system", "classifier") == [("soft", "svm_C=0.1"), ("usual", "svm_C=1.0")]


@pytest.mark.parametrize(
    ("systems", "message"),
    [
        ({"a": {"dataset": "iris"}}, "a system sets"),
        ({"a": "svm"}, "systems.a is 'svm'"),
        (["a"], "systems is"),
    ],
)
def test_a_system_of_another_form_is_refused(systems, message):
    with pytest.raises(LithierError, match=message):
        make_plan(SYSTEMS | {"systems": systems})


def test_a_baseline_without_the_parameter_stands_against_each_value(tmp_path):
    config = SYSTEMS | {
        "repeats": 2,
        "claim_repeats": 3,
        "tables": {
            "across": {"rows": "system", "columns": "selection.k"},
            "down": {"rows": ["system", "selection.k"]},
        },
        "claims": {
            "c": {"subject": {"system": "ours"}, "against": {"system": "bayes"}, "each": "selection.k"}
        },
    }
    study = lithier.run(config, tmp_path, jobs=1)
    ours = study.runs.groupby("selection.k")["f1"].mean()
    baseline = study.runs.loc[study.runs["system"] == "bayes", "f1"]
    assert len(baseline) == 3
    assert study.verdicts["effect"].tolist() == pytest.approx((ours - baseline.mean()).tolist())
    across, down = (pd.read_csv(tmp_path / f"tables/{name}.csv") for name in ("across", "down"))
    assert across["value"].tolist() == pytest.approx([*ours, baseline.mean(), baseline.mean()])
    assert down["value"].tolist() == pytest.approx([*ours, baseline.mean()])


def test_embeddings_alone_are_one_cell_and_a_rival_of_every_weighting(corpus):
    claim = {
        "subject": {"features": "bag_of_words"},
        "against": {"features": "embeddings"},
        "each": "weighting",
    }
    config = {
        "dataset": "newsgroups",
        "features": ["bag_of_words", {"name": "embeddings", "ngrams": False}],
        "weighting": ["tfidf", "lib", "lif"],
        "claims": {"c": claim},
    }
    plan = make_plan(config)
    assert methods(plan, "features", "weighting", "weighting.norm")[3:] == [("embeddings", "none", "l2")]
    cases = planned_cases(plan.config.claims["c"], planned_frame(plan.cells), "base")
    assert [(*case.on["weighting"], len(case.subject), len(case.rival)) for case in cases] == [
        ("tfidf", 1, 1),
        ("lib", 1, 1),
        ("lif", 1, 1),
    ]
    with_categories = {"path": corpus(), "text": "text", "category": "desk"}  # which are weighted
    assert len(make_plan(config | {"dataset": with_categories}).cells) == 6


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        (
            "only: [{weighting: lif, classifier: svm}, {weighting: tfidf, classifier: rh_0.6}]\n"
            "claims: {c: {subject: {weighting: lif, classifier: svm}, against: {weighting: tfidf}}}",
            "no cell has classifier svm and weighting tfidf",
        ),
        (
            "claims: {c: {subject: {classifier: rh_0.6}, against: {classifier: svm}, "
            "over: classifier.delta}}",
            "the cells of its rival have no classifier.delta",
        ),
    ],
)
def test_a_claim_without_partners_is_refused_before_the_run(run, rest, cause):
    config = f"{SMALL}weighting: [tfidf, lif]\nclassifier: [rh, svm]\n{rest}"
    assert cause in run(config, "--dry-run", fails=True).stderr


ACROSS = [
    "claims: {c: {subject: {classifier: svm}, against: {classifier: naive_bayes}, over: dataset}}",
    "tables: {t: {kind: ranks, columns: classifier}}",
    "tables: {t: {kind: ttest, columns: classifier, baseline: svm, pairs: dataset}}",
    "figures: {f: {kind: critical_difference, x: classifier}}",
]


@pytest.mark.parametrize("test", ACROSS)
@pytest.mark.parametrize(
    "dataset",
    [
        "{name: newsgroups, classes: [4, 6], train_size: [30, 60, 90]}",
        "[{name: iris, as: a}, {name: iris, as: b, folds: 3}, {path: flowers.csv}]",
    ],
)
def test_one_source_is_not_several_data_sets(run, tmp_path, dataset, test):
    shutil.copy(location("iris"), tmp_path / "flowers.csv")
    result = run(f"dataset: {dataset}\nclassifier: [svm, naive_bayes]\n{test}", "--dry-run", fails=True)
    assert "one source" in result.stderr


def test_a_test_across_data_sets_counts_each_source_once(run):
    datasets = "{name: [iris, wine, thyroid], train_size: [20, 40, 80]}"
    result = run(f"dataset: {datasets}\nclassifier: [svm, naive_bayes]\nrepeats: 2\n{ACROSS[0]}\n{ACROSS[1]}")
    means = result.table().pivot_table("f1", "dataset.name", "classifier")
    leads = means["svm"] - means["naive_bayes"]
    claim, ranks = (result.table(f"tables/{name}").iloc[0] for name in ("verdicts", "t"))
    assert claim["n"] == ranks["n"] == 3
    assert [claim["p"], ranks["p"]] == pytest.approx([stats.wilcoxon(leads).pvalue] * 2)
    counts = [sum(leads > 0), 0, sum(leads < 0)]
    assert ranks[["wins", "ties", "losses"]].tolist() == counts
    assert "/".join(map(str, counts)) in (result.out / "tables/t.md").read_text("utf-8")


def test_methods_as_rows_are_marked_as_in_columns(run):
    result = run(
        SMALL
        + """
classifier: [svm, naive_bayes, sklearn.dummy.DummyClassifier]
tables:
  across: {rows: metric, columns: classifier}
  down: {rows: classifier, columns: metric}
"""
    )
    across, down = (result.table(f"tables/{name}") for name in ("across", "down"))
    assert down.equals(across) and down["best"].sum() == 3 and down["worse"].sum() >= 3
    page = (result.out / "tables/down.md").read_text("utf-8")
    assert page.count("**") == 6 and "best of each column" in page


def test_the_report_shows_the_means_behind_an_effect_where_a_table_has_others(run, write):
    write("train.csv", "text,label\n" + "aa,a\nbb,b\ncc,c\n" * 3)
    write("test.csv", "text,label\naa,a\ncc x,a\nbb,b\n")
    result = run(
        """
dataset: {path: train.csv, test: test.csv}
classifier: [svm, {name: sklearn.dummy.DummyClassifier, as: first}]
claims: {c: {subject: {classifier: svm}, against: {classifier: first}}}
"""
    )
    # The SVM has F1 of 2/3 for a and 1 for b, and predicts c once. Always a has 4/5 and 0.
    assert result.table()["f1"].tolist() == pytest.approx([5 / 9, 2 / 5])
    claim = result.table("tables/verdicts").iloc[0]
    assert claim[["subject_mean", "rival_mean", "effect"]].tolist() == pytest.approx([5 / 6, 2 / 5, 13 / 30])
    report = (result.out / "report.md").read_text("utf-8")
    assert "0.8333 and 0.4000 (in a table, 0.5556 and 0.4000)" in report and "only predicted" in report


@pytest.mark.parametrize(("split", "overlap"), [("train_share: 0.6", 2 / 3), ("folds: 5", 1 / 4)])
def test_a_smaller_training_set_does_not_raise_the_correction_for_overlap(run, split, overlap):
    result = run(
        f"""
dataset: {{name: iris, train_size: 12, {split}}}
classifier: [svm, naive_bayes]
repeats: 4
claims: {{c: {{subject: {{classifier: svm}}, against: {{classifier: naive_bayes}}, metric: accuracy}}}}
"""
    )
    scores = result.table().pivot_table("accuracy", ["repeat", "fold"], "classifier")
    leads = scores["svm"] - scores["naive_bayes"]
    expected = ((1 / len(leads) + overlap) * leads.var()) ** 0.5
    assert result.table("tables/verdicts")["se"].item() == pytest.approx(expected)


def test_a_key_inside_one_system_is_set_on_what_it_inherits():
    plan = make_plan(SYSTEMS, ["systems.ours.classifier.C=3", "variants.few.selection.k=5"])
    assert methods(plan, "variant", "system", "classifier.name", "classifier.C", "selection.k") == [
        ("base", "ours", "svm", 3, 20),
        ("base", "ours", "svm", 3, 200),
        ("base", "bayes", "naive_bayes", None, None),
        ("few", "ours", "svm", 3, 5),
        ("few", "bayes", "naive_bayes", None, None),
    ]


def test_a_claim_says_that_its_rival_is_a_mean_and_a_baseline_is_tested_at_each_value(tmp_path):
    table = {
        "kind": "ttest",
        "rows": "selection.k",
        "columns": "system",
        "baseline": "bayes",
        "metrics": "f1",
    }
    claim = {"subject": {"system": "bayes"}, "against": {"system": "ours"}}
    study = lithier.run(SYSTEMS | {"tables": {"t": table}, "claims": {"c": claim}}, tmp_path, jobs=1)
    assert study.verdicts["mean_over"].item() == "against the rival's mean over 2 selections"
    *ours, baseline = study.runs["f1"]
    assert pd.read_csv(tmp_path / "tables/t.csv")["difference"].tolist() == pytest.approx(
        [f1 - baseline for f1 in ours]
    )


def test_data_sets_weigh_alike_whatever_their_folds(run):
    result = run(
        """
dataset: [{name: iris, folds: 3}, {name: wine, folds: 10}, thyroid]
classifier: [svm, naive_bayes]
repeats: 2
tables: {t: {columns: classifier, metrics: accuracy}}
claims: {c: {subject: {classifier: svm}, against: {classifier: naive_bayes}, metric: accuracy}}
"""
    )
    means = result.table().pivot_table("accuracy", "dataset", "classifier", sort=False).mean().tolist()
    assert result.table("tables/t")["value"].tolist() == pytest.approx(means)
    assert result.table("tables/verdicts").loc[0, ["subject_mean", "rival_mean"]].tolist() == pytest.approx(
        means
    )


def test_finer_folds_are_merged_and_tested_as_the_coarser_ones():
    claim = {"subject": {"classifier": "svm"}, "against": {"classifier": "naive_bayes"}, "metric": "accuracy"}
    datasets = [{"name": "iris", "folds": 5}, {"name": "wine", "folds": 10}]
    config = {"dataset": datasets, "classifier": ["svm", "naive_bayes"], "repeats": 2, "claims": {"c": claim}}
    study = lithier.run(config, jobs=1)
    runs = study.runs.assign(
        fold=lambda runs: runs["fold"].mask(runs["dataset"] == "wine", runs["fold"] // 2)
    )
    scores = runs.pivot_table("accuracy", ["dataset", "repeat", "fold"], "classifier")
    leads = (scores["svm"] - scores["naive_bayes"]).groupby(["repeat", "fold"]).mean()
    assert study.verdicts["se"].item() == pytest.approx(((1 / 10 + 1 / 4) * leads.var()) ** 0.5)
    partly = lithier.run(config | {"only": [{"classifier": "svm"}, {"dataset": "wine"}]}, jobs=1)
    on_wine = scores.loc["wine"].mean()
    assert partly.verdicts["effect"].item() == pytest.approx(on_wine["svm"] - on_wine["naive_bayes"])


def test_a_size_that_is_not_set_is_all_and_sizes_are_no_sample(run):
    config = """
dataset: {name: iris, train_size: [12, 30, null]}
classifier: [svm, naive_bayes]
tables: {t: {rows: classifier, columns: dataset.train_size}}
claims: {c: {subject: {classifier: svm}, against: {classifier: naive_bayes}, each: dataset.train_size}}
"""
    result = run(config)
    assert result.table("tables/verdicts")["on"].tolist() == ["12", "30", "all"]
    assert result.table("tables/t")["dataset.train_size"].unique().tolist() == ["12", "30", "all"]
    assert run(config, "--set", "only=[{dataset.train_size: all}]").table()["n_train"].tolist() == [105] * 2
    assert "share their rows" in run(config.replace("each:", "over:"), "--dry-run", fails=True).stderr


def test_a_baseline_stays_under_where_and_each_takes_several_dimensions(tmp_path):
    claim = {
        "subject": {"system": "ours"},
        "against": {"system": "bayes"},
        "each": ["dataset", "selection.k"],
    }
    config = SYSTEMS | {
        "dataset": SYSTEMS["dataset"] | {"classes": [3, 4]},
        "repeats": 2,
        "report": {"names": {"newsgroups": "News"}},
        "tables": {
            "t": {"rows": "system", "columns": "dataset", "where": {"selection.k": 20}, "spread": False}
        },
        "claims": {"c": claim},
    }
    study = lithier.run(config, tmp_path, jobs=1)
    means = study.runs.groupby(["dataset", "selection"], sort=False)["f1"].mean().unstack()
    assert study.verdicts["on"].tolist() == [f"newsgroups_{n} {k}" for n in (3, 4) for k in (20, 200)]
    leads = means[["lig_k=20", "lig_k=200"]].sub(means["none"], axis=0)
    assert study.verdicts["effect"].tolist() == pytest.approx(leads.to_numpy().ravel())
    table = pd.read_csv(tmp_path / "tables/t.csv")
    assert table["value"].tolist() == pytest.approx(means[["lig_k=20", "none"]].to_numpy().ravel())
    page = (tmp_path / "tables/t.md").read_text("utf-8")
    assert "News (3 classes)" in page and "±" not in page


@pytest.mark.parametrize("largest", [5000, "null"])
def test_a_lead_grows_along_the_rows_that_trained(run, largest):
    result = run(
        f"""
dataset: {{name: iris, train_size: [12, 30, {largest}]}}
classifier: [svm, naive_bayes]
tables: {{t: {{columns: classifier, where: {{dataset.train_size: {largest}}}}}}}
claims:
  c: {{kind: grows, subject: {{classifier: svm}}, against: {{classifier: naive_bayes}},
      over: dataset.train_size}}
"""
    )
    means = result.table().pivot_table("f1", "n_train", "classifier")
    line = stats.linregress([12, 30, 105], means["svm"] - means["naive_bayes"])
    assert result.table("tables/verdicts").loc[0, ["effect", "p"]].tolist() == pytest.approx(
        [line.slope, line.pvalue]
    )
    assert result.table("tables/t")["value"].tolist() == pytest.approx(
        means.loc[105, ["svm", "naive_bayes"]].tolist()
    )


def test_the_report_says_what_where_fixes_and_where_k_selects_nothing(run, corpus, figures_in):
    corpus()
    config = "dataset: {path: corpus.csv}\nselection: {name: chi2, k: [5, 900]}\n"
    result = run(config + "tables: {t: {where: {selection.k: 5}}}")
    n_terms = result.table().set_index("selection.k")["n_features"][900]
    lines = (result.out / "report.md").read_text("utf-8").splitlines()
    assert n_terms < 900
    assert any({900, n_terms} <= set(figures_in(line)) for line in lines)
    assert "k = 5" in (result.out / "tables/t.md").read_text("utf-8")


def test_a_holdout_beside_folds_counts_once_in_each_repeat(run):
    result = run(
        """
dataset: [iris, {name: wine, folds: 10}]
classifier: [svm, naive_bayes, sklearn.dummy.DummyClassifier]
repeats: 3
tables: {t: {columns: classifier, metrics: accuracy}}
claims: {c: {subject: {classifier: svm}, against: {classifier: naive_bayes}, metric: accuracy}}
"""
    )
    assert result.table("tables/verdicts").loc[0, ["test", "df"]].tolist() == ["corrected_t", 2]
    assert result.table("tables/t")["worse"].tolist() == [False, False, True]
