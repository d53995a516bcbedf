import json

import pytest
from openpyxl import load_workbook

from lithier.files import shipped

MONK3 = shipped("data", "uci", "monk3.csv")
AWKWARD = "id;=cmd;noise;class\r\n" + "".join(
    f"{i};{['=SUM(A1)', ' 001'][i % 2]};1,50;{'ab'[i % 2]}\r\n" for i in range(20)
)


def test_json_and_the_readable_table(lithier):
    result = json.loads(lithier("select", MONK3, "--categorical", "all", "--json").stdout)
    assert result["selected"] == result["ranking"][:3] == ["a2", "a5", "a1"]
    assert (
        "hwang keeps 2 of 6 columns"
        in lithier("select", MONK3, "--categorical", "all", "--method", "hwang").stdout
    )


@pytest.mark.parametrize("method", ["mhcc", "hwang", "zhou", "mohammadi", "logistic_regression"])
def test_every_method_plots_and_keeping_none_is_handled(lithier, tmp_path, write, method):
    flat = write("flat.csv", "$x$,y,class\n" + "1,2,a\n1,2,b\n" * 5)
    for path in MONK3, flat:
        result = lithier(
            "select", path, "--method", method, "--plot", tmp_path / "p.svg", "--out", tmp_path / "o.csv"
        )
        assert b"<svg" in (tmp_path / "p.svg").read_bytes()
    assert "keeps 0 of 2" in result.stdout and "one bin" in result.stderr
    assert (tmp_path / "o.csv").read_text().split()[:2] == ["class", "a"]


def test_an_id_ranks_last_aloud_even_where_it_tells_the_class(lithier, write):
    path = write("a.csv", "row,x,class\n" + "".join(f"{i},{i // 25},{i // 20}\n" for i in range(40)))
    result = lithier("select", path, "--json")
    assert json.loads(result.stdout)["ranking"] == ["x", "row"] and "'row'" in result.stderr


def test_the_reduced_table_has_its_cells_as_they_were(lithier, write, tmp_path):
    for name in "o.csv", "o.xlsx", "o.jsonl":
        lithier("select", write("a.csv", AWKWARD), "--out", tmp_path / name)
    assert (tmp_path / "o.csv").read_bytes() == b"=cmd;class\r\n" + b"=SUM(A1);a\r\n 001;b\r\n" * 10
    cell = load_workbook(tmp_path / "o.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=SUM(A1)", "s")
    assert json.loads((tmp_path / "o.jsonl").read_text().splitlines()[1]) == {"=cmd": " 001", "class": "b"}


@pytest.mark.parametrize("name", ["o.tsv.gz", "o.xlsx", "o.jsonl", "o.json", "o.arff", "o.csv.zip"])
def test_what_is_written_reads_back(lithier, tmp_path, name):
    first = lithier("select", shipped("data", "uci", "breast_cancer.csv"), "--json", "--out", tmp_path / name)
    assert lithier("select", tmp_path / name, "--json").stdout == first.stdout != ""


def test_the_input_is_never_written_over(lithier, write):
    path = write("a.csv", AWKWARD)
    assert "also an input" in lithier("select", path, "--out", path).stderr
    assert path.read_bytes() == AWKWARD.encode()


def test_one_class_is_an_error(lithier, write):
    result = lithier("select", write("a.csv", "x,class\n1,a\n2,a\n"))
    assert result.exit_code == 1 and "only one class, 'a'" in result.stderr


def test_a_best_column_that_may_be_an_id_and_a_doubtful_class_are_named(lithier, write):
    rows = "".join(f"{1000 + i * i},{i // 10},{i % 3}\n" for i in range(20))
    warnings = lithier("select", write("a.csv", "patient_no,category,churn\n" + rows)).stderr
    assert "best column, 'patient_no'" in warnings and "'category' is taken as the class" in warnings
