import arff
import pytest

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.formats.feature_table import read_features
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.writer import write_columns
from lithier.outputs import Output

HEAD = """% a note
@relation 'the yard'
@attribute depth REAL [0, 9.5]
@attribute\twidth\tinteger % in metres
@attribute path string
@attribute 'the kind' { t, 'a b' , 5%} % a note with a ' in it
@data
"""


def rows_of(path):
    with open_table(Source(path)) as table:
        return [table.columns, *(row.cells for row in table.rows)]


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ("1.5,2,x,t % checked", ["1.5", "2", "x", "t"]),
        ("1.5\t2\t'x\ty'\t'a b'", ["1.5", "2", "x\ty", "a b"]),
        (r"?, 2.5, 'C:\data', 5%", ["", "2.5", r"C:\data", "5%"]),
        (r"""1,2,"it\'s 5\% \"on\"\n\\",t,""", ["1", "2", 'it\'s 5% "on"\n\\', "t"]),
        ("1,,'?',?", ["1", "", "?", ""]),
        ("{1 7, 2 '{x}'}", ["0", "7", "{x}", "t"]),
    ],
)
def test_rows_are_split_as_weka_splits_them(write, line, cells):
    assert rows_of(write("a.arff", f"{HEAD}{line}\n")) == [["depth", "width", "path", "the kind"], cells]


def test_weights_are_left_out_with_a_warning(write):
    with pytest.warns(LithierWarning, match="line 8: the weights"):
        rows = rows_of(write("a.arff", HEAD + "1,2,x,t, {5}\n{0 1, 1 2, 2 x}, {0.5}\n"))
    assert rows[1:] == [["1", "2", "x", "t"]] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [("1,2,x", "3 values for 4"), ("1,two,x,t", "'two'"), ("1,2,'x,t", "not closed"), ("{9 1}", "index 9")],
)
def test_a_faulty_row_gets_its_line_and_cause(write, line, cause):
    with pytest.raises(LithierError, match=f"line 8: .*{cause}"):
        rows_of(write("a.arff", f"{HEAD}{line}\n"))


@pytest.mark.parametrize("name", ["weather.nominal", "ReutersCorn-test"])
def test_real_files_read_as_liac_arff_reads_them(real_data, name):
    path = real_data(f"arff/{name}.arff")
    assert rows_of(path)[1:] == arff.loads(path.read_text())["data"]


def test_what_is_written_is_the_table_that_was_read(write, tmp_path):
    content = "size;floor;mark;class\n1,5;1;{e};0\n?;2;it's;1\n2;1;;?\n"
    data = read_features(Source(write("a.csv", content)), categorical=["floor"])
    write_columns(
        Output(path := tmp_path / "b.arff"), data.table, data.rows, data.table.columns, ["floor", "class"]
    )
    written = arff.loads(path.read_text())
    assert [kind for _, kind in written["attributes"]] == [
        "NUMERIC",
        ["1", "2"],
        ["{e}", "it's"],
        list("01?"),
    ]
    assert written["data"] == [[1.5, "1", "{e}", "0"], [None, "2", "it's", "1"], [2, "1", None, "?"]]
    again = read_features(Source(path))
    assert again.frame.equals(data.frame) and again.labels.tolist() == data.labels.tolist()
