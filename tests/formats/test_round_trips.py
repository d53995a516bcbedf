"""Random tables, written by other libraries and by lithier, come back whole."""

import csv
import io
import json
import sys

import arff
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from sklearn.datasets import dump_svmlight_file

from lithier import LithierError, escape
from lithier.formats import source
from lithier.formats.feature_table import plain_numbers
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.svmlight import read_svmlight
from lithier.formats.table import StoredRows
from lithier.formats.writer import write_columns
from lithier.outputs import Output

pytestmark = pytest.mark.filterwarnings("ignore::lithier.errors.LithierWarning")
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

NAMES = ["id", "text", "label"]
# Reading CSV takes off what looks like our guard against formulas, whoever wrote it.
CELLS = st.text("ab01 ,;|\t\"'\\\n%{}?=_é日😀", max_size=10).filter(
    lambda cell: escape.unguarded(cell) == cell
)
TABLES = st.lists(st.tuples(CELLS, st.sampled_from(["x", "NA", "001", "2.10"])), min_size=1, max_size=8).map(
    lambda rows: [[f"r{number}", *row] for number, row in enumerate(rows)]
)


def rows_of(path):
    with open_table(Source(path)) as table:
        return [table.columns, *(row.cells for row in table.rows)]


def as_csv(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows([NAMES, *rows])
    return text.getvalue()


def as_xlsx(rows):
    book = Workbook()
    for line, row in enumerate([NAMES, *rows], 1):
        for place, text in enumerate(row, 1):
            book.active.cell(line, place, text).data_type = "s"
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_arff(rows):
    def quoted(cell):  # liac-arff leaves these bare, which WEKA misreads
        return f"'{cell}'" if cell == arff.encode_string(cell) else arff.encode_string(cell)

    head = arff.dumps({"relation": "r", "attributes": [(name, "STRING") for name in NAMES]})
    return head + "".join(",".join(map(quoted, row)) + "\n" for row in rows)


WRITERS = {
    "a.csv": as_csv,
    "a.tsv": lambda rows: as_csv(rows, delimiter="\t", lineterminator="\n").encode("utf-16"),
    "quoted.csv": lambda rows: as_csv(rows, delimiter=";", quoting=csv.QUOTE_ALL),
    "spaces.txt": lambda rows: as_csv(rows, delimiter=" ", quoting=csv.QUOTE_ALL),
    "a.jsonl": lambda rows: "\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in rows),
    "a.json": lambda rows: pd.DataFrame(rows, columns=NAMES).to_json(orient="records", indent=1),
    "a.parquet": lambda rows: pd.DataFrame(rows, columns=NAMES, index=[9] * len(rows)).to_parquet(),
    "a.xlsx": as_xlsx,
    "a.arff": as_arff,
}


@pytest.mark.parametrize("name", WRITERS)
@in_one_folder
@given(rows=TABLES)
def test_what_another_library_writes_is_read_whole(write, name, rows):
    expected = rows
    if name == "a.xlsx":  # openpyxl does not mark a cell of spaces alone as one to preserve
        expected = [[cell if cell.strip() else "" for cell in row] for row in rows]
    read = rows_of(write(name, WRITERS[name](rows)))
    assert read in ([NAMES, *rows], [NAMES, *expected])


@pytest.mark.parametrize("name", ["b.csv.gz", "b.tsv", "b.jsonl", "b.json", "b.xlsx", "b.parquet", "b.arff"])
@in_one_folder
@given(rows=TABLES)
def test_what_lithier_writes_is_read_whole(write, tmp_path, name, rows):
    with open_table(Source(write("a.csv", as_csv(rows)))) as table:
        write_columns(Output(tmp_path / name), table, StoredRows(table), NAMES, categorical=NAMES)
    # A category is what it is without the space around it, and that is what ARFF declares.
    expected = [[cell.strip() for cell in row] for row in rows] if name == "b.arff" else rows
    assert rows_of(tmp_path / name) == [NAMES, *expected]


@in_one_folder
@given(TABLES)
def test_texts_without_a_header_are_read_whole(write, tmp_path_factory, rows):
    pairs = [[" ".join(text.split()), label] for _, text, label in rows]
    assert (
        rows_of(write("a.txt", "".join(f"__label__{label} {text}\n" for text, label in pairs)))[1:] == pairs
    )
    with open_table(
        Source(write("b.txt", "".join(f"{text}\n" for text, _ in pairs)), format="lines")
    ) as table:
        assert [row.cells for row in table.rows] == [[text] for text, _ in pairs]
    folder = tmp_path_factory.mktemp("classes")
    for name, text, label in rows:
        write(folder / label / name, text)
    assert rows_of(folder)[1:] == sorted([f"{label}/{name}", text, label] for name, text, label in rows)


@in_one_folder
@given(st.lists(st.lists(st.sampled_from([0, 0, 1, -2.5, 1e-7]), min_size=3, max_size=3)), st.booleans())
def test_svmlight_is_read_whole(tmp_path, rows, zero_based):
    matrix = np.array([[1, 1, 1], *rows], float)
    dump_svmlight_file(matrix, np.arange(len(matrix)), str(path := tmp_path / "a.svm"), zero_based=zero_based)
    data = read_svmlight([Source(path)])
    assert data.matrix.toarray().tolist() == matrix.tolist()
    assert data.labels == list(map(str, range(len(matrix))))


@in_one_folder
@given(TABLES, st.integers(1, 60), st.sampled_from(",;\t"))
def test_rows_and_lines_are_the_same_however_the_text_is_cut(write, monkeypatch, rows, size, delimiter):
    path = write("a.csv", f"sep={delimiter}\n" + as_csv(rows, delimiter=delimiter))
    lines = np.cumsum([3] + [1 + text.count("\n") for _, text, _ in rows])[:-1]
    monkeypatch.setattr(source, "BLOCK_BYTES", size)
    with open_table(Source(path)) as table:
        assert [row[:2] for row in table.rows] == list(zip(lines, rows, strict=True))


@settings(in_one_folder, max_examples=400)
@given(
    st.lists(st.sampled_from(["a", ",", ",", '"', '"b,\n"', '""', "\n", "\r\n", "\r", " ", "\\"])),
    st.integers(1, 20),
)
def test_a_declared_dialect_reads_what_the_csv_module_does_or_refuses_with_it(
    write, monkeypatch, pieces, size
):
    text = "x,y,z\n1,2,3\n" + "".join(pieces)
    monkeypatch.setattr(source, "BLOCK_BYTES", size)
    declared = Source(write("a.csv", text.encode()), delimiter=",", quoting="double", header_row=1)
    try:
        records = list(csv.reader(io.StringIO(text, newline=""), strict=True))[1:]
    except csv.Error:
        records = None
    if records is None or any("".join(record[3:]).strip() for record in records):
        with pytest.raises(LithierError, match=r"line \d+: "), open_table(declared) as table:
            list(table.rows)
    else:
        with open_table(declared) as table:
            read = [row.cells for row in table.rows]
        assert read == [[*record, "", ""][:3] for record in records if "".join(record).strip()]


@given(st.floats().map(repr) | st.text("0159+-.eE", max_size=5) | st.sampled_from(["?", "NA", "9" * 30]))
def test_a_long_column_has_the_numbers_of_a_short_one(cell):
    short, long = plain_numbers([cell, "1.5"]), plain_numbers([cell, "1.5"] * 1500)
    if short is None:
        assert long is None
    else:
        np.testing.assert_allclose(long, np.tile(short, 1500), rtol=1e-15)


def test_values_that_json_or_excel_cannot_hold(write, tmp_path):
    record = '{"id": 12345678901234567890, "x": NaN, "note": "a\\r\\nb_x000D_"}\n'
    with open_table(Source(write("a.jsonl", record))) as table:
        rows = StoredRows(table)
    for name in ("b.jsonl", "b.xlsx"):
        write_columns(Output(tmp_path / name), table, rows, table.columns)
    assert (tmp_path / "b.jsonl").read_text() == record.replace("NaN", "null")
    assert load_workbook(tmp_path / "b.xlsx").active["A2"].value == "12345678901234567890"


def test_parquet_keeps_its_types_and_names_its_extra(write, monkeypatch):
    frame = pd.DataFrame({"n": [1, None], "kind": pd.Categorical(["3", "4"]), "tags": [["a", "b"], []]})
    path = write("a.parquet", frame.to_parquet())
    assert rows_of(path)[1:] == [["1", "3", '["a", "b"]'], ["", "4", "[]"]]
    with open_table(Source(path)) as table:
        assert table.nominal == {"kind"}
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(LithierError, match="`parquet` extra"):
        rows_of(path)
