import json

import numpy as np
import pytest
from openpyxl import load_workbook

from lithier.files import shipped
from lithier.report import selection
from lithier.selection.check import CheckResult

MONK3 = shipped("data", "uci", "monk3.csv")
AWKWARD = "id;=cmd;noise;class\r\n" + "".join(
    f"{i};{['=SUM(A1)', ' 001'][i % 2]};1,50;{'ab'[i % 2]}\r\n" for i in range(20)
)


def test_json_and_the_readable_table(lithier):
    result = json.loads(lithier("select", MONK3, "--categorical", "all", "--method", "mhcc", "--json").stdout)
    assert result["selected"] == result["ranking"][:3] == ["a2", "a5", "a1"]
    assert (
        "hwang keeps 2 of 6 columns"
        in lithier("select", MONK3, "--categorical", "all", "--method", "hwang", "--no-check").stdout
    )


@pytest.mark.parametrize(
    "method", ["auto", "mhcc", "hwang", "zhou", "mohammadi", "logistic_regression", "conditional"]
)
def test_every_method_plots_and_keeping_none_is_handled(lithier, tmp_path, write, method):
    flat = write("flat.csv", "$x$,y,class\n" + "1,2,a\n1,2,b\n" * 5)
    for path in MONK3, flat:
        result = lithier(
            "select",
            path,
            "--no-check",
            "--method",
            method,
            "--plot",
            tmp_path / "p.svg",
            "--out",
            tmp_path / "o.csv",
        )
        assert b"<svg" in (tmp_path / "p.svg").read_bytes()
    assert "keeps 0 of 2" in result.stdout and "'$x$', 'y', with the same value" in result.stderr
    assert (tmp_path / "o.csv").read_text().split()[:2] == ["class", "a"]


def test_an_id_ranks_last_aloud_even_where_it_tells_the_class(lithier, write):
    path = write("a.csv", "row,x,class\n" + "".join(f"{i},{i // 25},{i // 20}\n" for i in range(40)))
    result = lithier("select", path, "--json", "--no-check")
    assert json.loads(result.stdout)["ranking"] == ["x", "row"] and "'row'" in result.stderr


def test_the_reduced_table_has_its_cells_as_they_were(lithier, write, tmp_path):
    for name in "o.csv", "o.xlsx", "o.jsonl":
        lithier("select", write("a.csv", AWKWARD), "--no-check", "--out", tmp_path / name)
    assert (tmp_path / "o.csv").read_bytes() == b"'=cmd;class\n" + b"'=SUM(A1);a\n 001;b\n" * 10
    cell = load_workbook(tmp_path / "o.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=SUM(A1)", "s")
    assert json.loads((tmp_path / "o.jsonl").read_text().splitlines()[1]) == {"=cmd": " 001", "class": "b"}


@pytest.mark.parametrize("name", ["o.tsv.gz", "o.xlsx", "o.jsonl", "o.json", "o.arff", "o.csv.zip"])
def test_what_is_written_reads_back(lithier, tmp_path, name):
    first = lithier(
        "select",
        shipped("data", "uci", "breast_cancer.csv"),
        "--json",
        "--no-check",
        "--out",
        tmp_path / name,
    )
    assert lithier("select", tmp_path / name, "--json", "--no-check").stdout == first.stdout != ""


def test_the_input_is_never_written_over(lithier, write):
    path = write("a.csv", AWKWARD)
    assert "also an input" in lithier("select", path, "--out", path).stderr
    assert path.read_bytes() == AWKWARD.encode()


def test_a_lack_of_memory_is_one_message(lithier, monkeypatch):
    monkeypatch.setattr("lithier.formats.feature_table.read_features", lambda *_, **__: np.empty(2**58))
    result = lithier("select", MONK3)
    assert result.exit_code == 1 and "There is not enough memory (Unable to allocate" in result.stderr


def test_one_class_is_an_error(lithier, write):
    result = lithier("select", write("a.csv", "x,class\n1,a\n2,a\n"))
    assert result.exit_code == 1 and "only one class, 'a'" in result.stderr


def test_a_doubtful_class_is_named(lithier, write):
    rows = "".join(f"{1000 + i * i},{i // 10},{i % 3}\n" for i in range(20))
    path = write("a.csv", "patient_no,category,churn\n" + rows)
    assert "the class may be 'category'" in lithier("select", path, "--no-check").stderr


@pytest.fixture
def xor(write):
    """The class is a XOR b; `hint` agrees with it in three rows of four."""
    a, b, noise, *luck = np.random.default_rng(0).integers(2, size=(5, 200))
    rows = zip(a, b, noise, a ^ b ^ (luck[0] & luck[1]), a ^ b, strict=True)
    return write(
        "xor.csv", "a,b,noise,hint,class\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    )


def test_the_check_warns_where_the_kept_columns_lose(lithier, xor):
    result = lithier("select", xor, "--method", "mhcc", "--json")
    check = json.loads(result.stdout)["check"]
    assert check["all"] == 1 and 0.7 < check["kept"] < 0.8 and check["clearly_worse"]
    assert check["times_kept"] == {"hint": 5, "a": 0, "b": 0, "noise": 0}
    assert f"lose {100 - 100 * check['kept']:.1f} points" in result.stderr
    assert "--method auto" in result.stderr
    skipped = lithier("select", xor, "--method", "mhcc", "--json", "--no-check")
    assert json.loads(skipped.stdout)["check"] is None and not skipped.stderr


def _csv(names, *columns):
    return "".join(",".join(map(str, row)) + "\n" for row in [names.split(), *zip(*columns, strict=True)])


def test_the_default_loses_nothing_even_without_the_check(lithier, xor, tmp_path):
    result = lithier("select", xor, "--no-check", "--out", tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_text().split()[0] == "a,b,hint,class"
    assert "auto keeps 3 of 4" in result.stdout and "widen" not in result.stdout


def test_the_default_says_when_it_had_to_widen(lithier):
    monk2 = shipped("data", "uci", "monk2.csv")
    result = lithier("select", monk2, "--no-check")
    assert "widen the set from 0 significant columns to 6" in result.stdout
    assert result.stdout.count("added to lose nothing") == 6
    assert len(json.loads(lithier("select", monk2, "--no-check", "--json").stdout)["added"]) == 6


def test_the_default_keeps_the_columns_of_a_rare_class_and_the_check_misses_them(lithier, write):
    random = np.random.default_rng(3)
    size, (a, b) = random.random(3000).round(3), random.integers(2, size=(2, 3000))
    classes = np.where((size < 0.018) & (a != b), "rare", np.where(size < 0.5, "small", "large"))
    path = write("a.csv", _csv("size a b class", size, a, b, classes))
    assert len(json.loads(lithier("select", path, "--no-check", "--json").stdout)["selected"]) == 3
    assert "points of mean recall" in lithier("select", path, "--method", "mhcc").stderr


def test_auto_is_a_selection_in_configs(run):
    result = run("dataset: monk1\nselection: {name: auto, fdr: 0.01}\nclassifier: naive_bayes\nrepeats: 1")
    assert set(result.table()["n_features"]) == {3}


def test_conditional_names_the_partners_and_needs_no_warning(lithier, xor):
    result = lithier("select", xor, "--method", "conditional")
    lines = {line.split()[1]: line for line in result.stdout.splitlines()[2:6]}
    assert lines["a"].endswith("5 of 5      with b") and lines["hint"].endswith("alone")
    assert "100.0% with the kept columns" in result.stdout and not result.stderr
    smallest = lithier("select", xor, "--method", "conditional", "--smallest", "--no-check", "--json")
    found = json.loads(smallest.stdout)
    assert found["partners"] == {"a": ["b"], "b": ["a"]} and found["redundant"] == ["hint"]


def test_compare_shows_every_method(lithier, xor, tmp_path):
    result = json.loads(lithier("select", xor, "--compare", "--json", "--plot", tmp_path / "p.svg").stdout)
    methods = {each["method"]: (each["size"], each["clearly_worse"]) for each in result["methods"]}
    assert len(methods) == 8 and methods["auto"] == (3, False) and methods["mhcc"] == (1, True)
    assert methods["conditional"] == (3, False) and methods["conditional --smallest"] == (2, False)
    assert "conditional (3)" in (tmp_path / "p.svg").read_text()


def test_compare_names_a_method_that_it_leaves_out(lithier, write):
    rows = "".join(f"t{i % 250},1,{'ab'[i % 3 > 0]}\n" for i in range(500))
    result = lithier("select", write("a.csv", "town,site,class\n" + rows), "--compare")
    assert "logistic_regression is left out" in result.stderr and "all columns" in result.stdout
    assert result.stderr.count("Set aside: 'site'") == 1


@pytest.mark.parametrize(
    "flags",
    [["--smallest"], ["--tolerance", "0.1"], ["--compare", "--no-check"], ["--compare", "--method", "mhcc"]],
)
def test_flags_that_would_do_nothing_are_refused(lithier, flags):
    result = lithier("select", MONK3, *flags)
    assert result.exit_code == 1 and f"{flags[0]} " in result.stderr
    assert "applies only to" in result.stderr or "cannot be combined with" in result.stderr


@pytest.mark.parametrize("price", ["{}.5", "{},25", "{}00"])
def test_a_continuous_target_is_refused_unless_it_is_named_as_categories(lithier, write, price):
    path = write("a.csv", "x;target\n" + "".join(f"{i % 3};{price.format(i % 30)}\n" for i in range(90)))
    result = lithier("select", path)
    assert result.exit_code == 1 and "'target' is continuous" in result.stderr
    assert lithier("select", path, "--categorical", "Target", "--no-check").exit_code == 0


@pytest.mark.parametrize("labels", [["2.1", "2.10", "0.5"], list(range(30))])
def test_numbered_classes_are_classes(lithier, write, labels):
    rows = "".join(f"{place},{label}\n" for place, label in enumerate(labels))
    assert "keeps 1 of 1" in lithier("select", write("a.csv", "x,class\n" + rows * 10), "--no-check").stdout


def test_a_table_too_short_to_check_is_still_ranked(lithier, write):
    result = lithier("select", write("a.csv", "x,class\n" + "u,a\nv,b\n" * 2))
    assert "keeps 1 of 1" in result.stdout and "cannot be checked" in result.stderr


def test_an_output_that_cannot_be_written_is_refused_before_the_work(lithier, write):
    blocker = write("file", "")
    for flag, name in ("--out", "o.csv"), ("--plot", "p.png"):
        assert "Nothing can be written" in lithier("select", MONK3, flag, blocker / name).stderr


def test_arff_output_declares_the_class_and_the_categories_nominal(lithier, tmp_path):
    lithier("select", MONK3, "--categorical", "a2", "--no-check", "--out", tmp_path / "o.arff")
    lines = (tmp_path / "o.arff").read_text().splitlines()
    declared = dict(line.split(maxsplit=2)[1:] for line in lines if line.upper().startswith("@ATTRIBUTE"))
    assert (
        declared["a2"].startswith("{") and declared["class"].startswith("{") and declared["a5"] == "NUMERIC"
    )


def test_an_svmlight_file_is_a_table(lithier, write):
    path = write("a.svm", "1 1:0.5 3:1\n-1 1:0.5 2:1\n1 3:1\n-1 2:0\n" * 10)
    assert json.loads(lithier("select", path, "--json", "--no-check").stdout)["ranking"][0] == "3"


SHUFFLED = np.random.default_rng(0).permutation(100).tolist()


@pytest.mark.parametrize(
    ("name", "cells", "is_id"),
    [
        ("id", [0, *range(99)], True),
        ("id", ["", *range(99)], True),
        ("line", [*range(50), *range(51, 101)], True),
        ("key", [f"k{i}" if i % 6 else "" for i in range(100)], True),
        ("user_id", [10**18 + i for i in range(100)], True),
        ("userid", SHUFFLED, True),
        ("Unnamed: 0", SHUFFLED, True),
        ("order_no", range(5001, 5101), True),
        ("InvoiceNo", range(5001, 5101), True),
        ("paid", [i * 37 for i in SHUFFLED], False),
        ("month", [i % 12 for i in range(100)], False),
        ("note", ["" if i % 5 else f"k{i}" for i in range(100)], False),
    ],
)
def test_an_id_is_known_in_spite_of_blemishes(lithier, write, name, cells, is_id):
    rows = "".join(f"{cell},{i // 40},{i // 50}\n" for i, cell in enumerate(cells))
    result = lithier("select", write("a.csv", f"{name},x,class\n{rows}"), "--json", "--no-check")
    assert json.loads(result.stdout)["ids"] == ([name] if is_id else [])


def test_a_table_of_codes_can_have_a_continuous_target_or_many_small_classes(lithier, write):
    prices = write("a.csv", "x,target\n" + "".join(f"{i % 3},{i}.5\n" for i in range(90)))
    assert "is continuous" in lithier("select", prices, "--categorical", "all").stderr
    numbered = write("b.csv", "x,target\n" + "".join(f"{i % 3},{i % 30 + 1}\n" for i in range(90)))
    assert "keeps 1 of 1" in lithier("select", numbered, "--no-check").stdout


def test_a_loss_within_its_error_is_said_to_be_so():
    checked = CheckResult(0.6, 0.5, 0.08, 0.5, 40, None, 1, 0.6, 0.5, 0.08)
    assert "on 40 rows may be chance" in selection._describe_loss("mhcc", checked)
    assert "chance" not in selection._describe_loss("mhcc", checked._replace(standard_error=0.02))
