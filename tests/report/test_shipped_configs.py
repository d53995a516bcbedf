import json
import re
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest
import yaml
from scipy import stats

from lithier.config.cells import fits
from lithier.config.plan import make_plan

ROOT = Path(__file__).parents[2]
CONFIGS = {path.stem: path for path in sorted(ROOT.glob("configs/*.yaml"))}
PUBLISHED = {path.stem: path for path in ROOT.glob("data/published/*.csv")}
TINY = ["repeats=2", "selection.k=40", "classifier.trees=3"]
ONE_FORMAT = "report.figure_formats=svg"
SUBSETS = {
    "demo": [*TINY, "dataset.per_class=10", "timing.runs=1"],
    "rcv1_delta": TINY[:2],
    "rcv1_libsvm": TINY[:2],
    "rcv1_weighting": TINY,
    "rcv1_selection": TINY,
    "rcv1_timing": ["timing.runs=1", "repeats=2"],
    "rcv1_sensitivity": ["repeats=1", "classifier.trees=3"],
    "travel": ["dataset={name: [newsgroups, rcv1], classes: 3, per_class: 10}"],
    "selectors": ["dataset={name: [monk1], folds: 2}", "repeats=1", "classifier.trees=3"],
    "mhcc_sensitivity": ["dataset.name=[monk1, monk2, monk3]", "classifier.epochs=3"],
    "mhcc_error_sensitivity": ["repeats=1", "dataset.folds=2", "classifier.epochs=3"],
    "rcv1_multilabel": ["repeats=1"],
    "mhcc": [],
    "mhcc_extended": ["repeats=1", "dataset.folds=2", "classifier.epochs=3", "selection.trees=3"],
}

# The table of t-tests, what it compares, and the table that each weighting's tests follow from.
T_TESTS = {
    "rcv1_weighting": (4, "weighting", {"lib": 3, "lif": 3, "lib_lif": 3}),
    "rcv1_selection": (9, "selection", {"tfidf": 5, "lib": 6, "lif": 7, "lib_lif": 8}),
}


def sets(*overrides):
    return [part for override in overrides for part in ("--set", override)]


@pytest.mark.parametrize("name", sorted({*CONFIGS, *SUBSETS}))
def test_each_runs_and_its_tables_have_the_printed_columns_and_labels(lithier, tiny_rcv1, tmp_path, name):
    result = lithier("run", name, "--out", tmp_path / "out", "-j", 1, *sets(*SUBSETS[name], ONE_FORMAT))
    assert result.exit_code == 0 and "is left out:" not in result.stderr, result.output
    config = yaml.safe_load(CONFIGS[name].read_text("utf-8"))
    check_declared_tables(config, tmp_path / "out")
    for table, spec in config["tables"].items():
        ours = pd.read_csv(tmp_path / f"out/tables/{table}.csv")
        assert ("published" in ours and ours["published"].notna().any()) == ("published" in spec), table
        if source := PUBLISHED.get(re.sub("_printed_sets|_origin", "", table.replace("demo", "du2018"))):
            printed = pd.read_csv(source)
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
        left_out = json.loads((tmp_path / "out/manifest.json").read_text())["left_out"]
        assert left_out[:3] == ["corral", "sonar", "ionosphere"] and len(left_out) == 3 + 26


def check_declared_tables(config, out):
    """Each table is written in every format, with the rows and values that follow from runs.csv."""
    runs = pd.read_csv(out / "runs.csv")
    repeats = json.loads((out / "manifest.json").read_text("utf-8"))["config"]["repeats"]
    report, latex = ((out / file).read_text("utf-8") for file in ("report.md", "tables.tex"))
    assert config["tables"]
    for name, spec in config["tables"].items():
        table = pd.read_csv(out / f"tables/{name}.csv")
        if "yacob2012" in spec.get("published", ""):  # these have the paper's names
            table = table.rename(columns={"method": "selection"}).replace("classes", "n_classes")
        assert (out / f"tables/{name}.md").read_text("utf-8").split("\n\n")[-1].strip() in report, name
        assert f"tables/{name}.csv" in report and f"{{tab:{name}}}" in latex, name
        assert (out / f"tables/{name}.tex").read_text("utf-8").strip() in latex, name
        cells = cells_of(spec, runs, repeats)
        assert len(cells) and len(table), name
        CHECKS[spec.get("kind", "pivot")](table, spec, cells)
    if "claims" in config:
        name = "sensitivity" if config.get("report", {}).get("sensitivity") else "verdicts"
        found = pd.read_csv(out / f"tables/{name}.csv").query("variant == 'base'")
        assert set(found["claim"]) == set(config["claims"])
        absent = {claim for claim, spec in config["claims"].items() if spec.get("over") == "dataset"}
        assert set(found.query("verdict == 'not run'")["claim"]) == absent  # the 26 tables are not embedded


def listed(spec, key):
    value = spec.get(key, [])
    return value if isinstance(value, list) else [value]


def cells_of(spec, runs, repeats):
    """The rows of runs.csv that a table covers. Claims' further repeats count only if all have them."""
    where = spec.get("where", {})
    if "variant" not in listed(spec, "rows") + listed(spec, "columns"):
        where = {"variant": "base"} | where
    for key in where:
        runs = runs[runs[key].isin(listed(where, key))]
    if spec.get("claim_repeats") is False:
        return runs[runs["repeat"] < repeats]
    methods = runs.groupby(list(runs.loc[:, :"variant"]))
    return runs if methods["repeat"].max().min() >= repeats else runs[runs["repeat"] < repeats]


def metrics_of(spec):
    by_metric = "metric" in listed(spec, "rows") + listed(spec, "columns")
    return listed(spec, "metrics") or (["precision", "recall", "f1"] if by_metric else ["f1"])


def by_keys(cells, spec, keys):
    """The cells' values, grouped by these keys, among which `metric` may be."""
    long = cells.melt([key for key in keys if key != "metric"], metrics_of(spec), "metric")
    return long.dropna().groupby(keys)["value"]


def check_pivot(table, spec, cells):
    table = table.rename(columns={"quantity": "metric"})
    keys = list(table.loc[:, :"metric"])
    assert {*listed(spec, "rows"), *listed(spec, "columns")} - {"quantity"} <= set(keys)
    values, table = by_keys(cells, spec, keys), table.set_index(keys)
    assert table["value"].to_dict() == pytest.approx(values.mean().to_dict())
    assert table["n"].to_dict() == values.size().to_dict() and table.index.is_unique


def check_ttest(table, spec, cells):
    keys = [*reversed(listed(spec, "columns")), *listed(spec, "rows")]
    means = by_keys(cells, spec, keys).mean()
    expected = {
        key: mean - means[spec["baseline"], *key[1:]]
        for key, mean in means.items()
        if key[0] != spec["baseline"]
    }
    assert table.set_index(keys)["difference"].to_dict() == pytest.approx(expected, abs=1e-8)


def check_change(table, spec, cells):
    keys, baselines = [*listed(spec, "rows"), *listed(spec, "columns")], listed(spec, "baseline")
    means = by_keys(cells, spec, keys).mean()
    expected = {
        (row, column, baseline): 100 * (1 - mean / means[row, baseline])
        for (row, column), mean in means.items()
        for baseline in baselines
        if column not in baselines
    }
    saved = table.set_index([*keys, "baseline"])["time_reduction_percent"]
    assert saved.to_dict() == pytest.approx(expected, abs=1e-3)


def check_features(table, spec, cells):
    table, cells = (frame.set_index(["dataset", "selection"]) for frame in (table, cells))
    assert table["n_features"].to_dict() == cells["n_features"].to_dict()
    ours, kept = (sets.drop("none", level=1, errors="ignore") for sets in (table["features"], cells["kept"]))
    assert ours.fillna("").to_dict() == kept.fillna("").to_dict()


def check_distances(table, spec, cells):
    assert " ".join(map(str, table["feature"])).startswith(cells["kept"].item())
    falls = -table["information"].diff().dropna().to_numpy()
    assert table["difference"].dropna().to_numpy() == pytest.approx(falls, abs=1e-8)
    assert table["distance"].dropna().to_numpy() == pytest.approx(falls.cumsum(), abs=1e-8)
    assert table["published"][:4].tolist() == [7, 10, 6, 13]  # as Table I prints them


def check_ranks(table, spec, cells):
    compared = spec["columns"]
    ranks = by_keys(cells, spec, ["dataset", compared]).mean().unstack().rank(axis=1, ascending=False).mean()
    pairs = table[[compared, "rival"]].to_numpy()
    assert sorted(map(sorted, pairs)) == sorted(map(sorted, combinations(ranks.index, 2)))
    assert table["mean_rank"].tolist() == pytest.approx(ranks[table[compared]].tolist())
    assert table["rival_mean_rank"].tolist() == pytest.approx(ranks[table["rival"]].tolist())


CHECKS = {
    "pivot": check_pivot,
    "ttest": check_ttest,
    "change": check_change,
    "features": check_features,
    "distances": check_distances,
    "ranks": check_ranks,
}


def check_t_tests(out, number, compared, sources):
    """Each t and p is SciPy's paired t-test of the four hierarchies' cells in another table's CSV file."""

    def table(number):
        return pd.read_csv(next(out.glob(f"tables/*table{number}.csv")))

    tests = table(number)
    assert len(tests) == 3 * len(sources)
    for test in tests.to_dict("records"):
        scores = table(sources[test["weighting"]])
        cells = scores[scores["classifier"].str.startswith("rh_") & (scores["metric"] == test["metric"])]
        sides = cells.pivot(index="classifier", columns=compared, values="value")
        differences = sides[test[compared]] - sides[test["baseline"]]
        if differences.std() > 1e-9:
            oracle = stats.ttest_1samp(differences, 0)
            assert [test["df"], test["t"], test["p"]] == pytest.approx([3, *oracle], rel=1e-4)
    assert tests["t"].abs().between(0.01, 1000).any()


@pytest.mark.parametrize("name", T_TESTS)
def test_the_t_tests_follow_from_the_tables_though_claims_have_more_repeats(lithier, tmp_path, name):
    data = "dataset={name: newsgroups, classes: 5, per_class: 20}"
    slow = "classifier=[{name: rh, delta: [0.4, 0.6, 0.8, 1.0]}, naive_bayes]"
    changes = sets(data, slow, "selection.k=100", "repeats=1", "claim_repeats=2", ONE_FORMAT)
    assert lithier("run", name, "--out", tmp_path, "-j", 1, *changes).exit_code == 0
    check_t_tests(tmp_path, *T_TESTS[name])


@pytest.mark.parametrize("name", T_TESTS)
def test_the_committed_t_tests_follow_from_the_committed_tables(name):
    check_t_tests(ROOT / "results" / name, *T_TESTS[name])


def test_the_committed_index_leads_to_each_printed_table_and_figure_in_one_click():
    index = (ROOT / "results/README.md").read_text("utf-8")
    du, yacob = index.split("\n## ")[1:3]
    printed = {
        du: [*(f"Table {n}" for n in range(2, 11)), "Figure 3", "Figure 4"],
        yacob: [
            *(f"Table {n}" for n in ["I", "II", "III", "IV", "V", "VI"]),
            *(f"Figure {n}" for n in range(1, 8)),
        ],
    }
    for section, names in printed.items():
        links = re.findall(r"^\| \[([^:]+):.*?\]\((\S+)\)", section, re.M)
        assert list(dict.fromkeys(name for name, _ in links)) == names
        for name, file in links:
            content = (ROOT / "results" / file).read_bytes()
            assert content.startswith(f"# {name}:".encode() if "Table" in name else b"\x89PNG")
    prose = [line for line in index.splitlines() if not line.startswith("|")]
    assert len(" ".join(prose).split()) <= 1500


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


@pytest.mark.parametrize("name", ["rcv1_delta", "rcv1_weighting", "rcv1_selection", "mhcc", "mhcc_extended"])
def test_the_readings_vary_the_very_claims_and_cells_of_the_verdicts(name):
    def tests_of(plan, claim):
        spec = plan.config.claims[claim]
        rule = spec.model_dump(exclude={"text", "section", "ours", "published", "where"})
        first = [cell for cell in plan.cells if (cell.variant, cell.repeat, cell.fold) == ("base", 0, 0)]
        sides = [spec.where | side for side in [spec.subject, *map(spec.rival, spec.changes())]]
        return rule, [sorted(str(cell) for cell in first if fits(cell.dimensions(), side)) for side in sides]

    plan = make_plan(name)
    readings = make_plan(plan.config.report.readings)
    for claim in plan.config.claims:
        rule, sides = tests_of(plan, claim)
        assert all(sides) and (rule, sides) == tests_of(readings, claim), claim


def test_other_data_never_stands_beside_the_papers_numbers(lithier, tmp_path):
    changes = sets(
        "dataset={name: newsgroups, classes: 3, per_class: 10, as: rcv1_10}", "repeats=2", ONE_FORMAT
    )
    assert lithier("run", "rcv1_delta", "--out", tmp_path, "-j", 1, *changes).exit_code == 0
    assert not list(tmp_path.glob("tables/du2018*")) and "published" not in pd.read_csv(
        tmp_path / "tables/table2.csv"
    )
    assert pd.read_csv(tmp_path / "tables/verdicts.csv")["published"].isna().all()


def test_without_rcv1_the_rest_is_finished_and_indexed(lithier, write, tmp_path, monkeypatch):
    config = yaml.safe_load(CONFIGS["mhcc"].read_text("utf-8"))
    quick = config | {"classifier": {"name": "network", "epochs": 1}, "figures": {}}
    monkeypatch.chdir(write("configs/mhcc.yaml", yaml.safe_dump(quick)).parent)
    result = lithier("run", "rcv1_delta", "mhcc.yaml", "--out", tmp_path, "-j", 1, *sets("repeats=1"))
    assert result.exit_code == 1 and "rcv1_delta did not run" in result.stderr
    index = (tmp_path / "README.md").read_text("utf-8")
    assert (
        "could not run" in index
        and "mhcc/tables/yacob2012_table5.md" in index
        and "lithier run mhcc.yaml" in index
    )


def test_configs_of_one_paper_share_holms_correction_and_spare_the_users_readme(
    lithier, write, corpus, tmp_path
):
    corpus()
    config = "paper: Any paper\ndataset: {path: corpus.csv}\nrepeats: 4\n"
    config += "classifier: [svm, sklearn.dummy.DummyClassifier]\n"
    config += "claims: {c: {subject: {classifier: svm}, against: {classifier: DummyClassifier}}}"
    readme = write("out/README.md", "mine")
    lithier("run", write("a.yaml", config), write("b.yaml", config), "--out", tmp_path / "out", "-j", 1)
    test = pd.read_csv(tmp_path / "out/a/tables/verdicts.csv").iloc[0]
    assert test["holm_p"] == pytest.approx(2 * test["p"]) and test["p"] > 0
    assert readme.read_text() == "mine" and (tmp_path / "out/lithier-results.md").exists()


def test_list_names_them(lithier):
    listed = lithier("list").stdout
    assert all(name in listed for name in [*CONFIGS, "lib_lif", "[absent]"])
