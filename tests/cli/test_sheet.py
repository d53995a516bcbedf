"""The workbooks and Parquet files that `predict` writes."""

import errno
import io
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from datetime import date, datetime, time, timedelta

import pandas as pd
import pyarrow.parquet as pq
import pytest
from openpyxl import load_workbook

from lithier import TextClassifier
from lithier.errors import LithierError
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.workbooks import writer as workbook_writer
from lithier.formats.workbooks.cut import is_cut
from lithier.formats.workbooks.writer import write_workbook
from lithier.model.model import Model

CODES = [f"{group:02}{member}" for group in range(1, 31) for member in range(1, 4)]


def rows_of(path):
    with open_table(Source(path)) as table:
        return [row.cells for row in table.rows]


@pytest.fixture
def model(cli, corpus, write):
    cli(f"train {corpus().name} --model m")
    write("new.csv", "id,text\n007,own0x1 own0x2\n8,own1x1\n")


@pytest.fixture
def coded(cli, write):
    """Two answers, by a model whose book has far more codes."""
    groups = "".join(f"{group:02},,Group {group}\n" for group in range(1, 31))
    write("book.csv", "code,parent,title\n" + groups + "".join(f"{c},{c[:2]},Job w{c}x\n" for c in CODES))
    cli("train --taxonomy book.csv --text job --label isco --model m")
    write("new.csv", "id,job\n1,w011x\n2,w302x\n")
    cli("predict m new.csv --threshold 0.01 --top-k 2 --out coded.xlsx")


def test_the_sheet_is_laid_out_for_a_reviewer(coded):
    sheet, codes = load_workbook("coded.xlsx")
    assert [cell.value for cell in sheet[1]] == [
        *("id", "job", "label", "title", "guess", "guess_title", "label_2", "title_2"),
        *("score", "flag", "score_2", "lithier:isco"),
    ]
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:L3")
    assert sheet["B2"].alignment.wrap_text and sheet["C2"].number_format == "@"
    listed = list(codes.values)
    assert codes.title == "lithier codes" and len(listed) == 122
    assert listed[1] == ("01", "Group 1") and listed[-1][0] == "none"
    [check] = sheet.data_validations.dataValidation
    assert (str(check.sqref), check.formula1) == ("C2:C3", "'lithier codes'!$A$2:$A$122")
    assert check.showErrorMessage and check.errorStyle in (None, "stop")


@pytest.mark.parametrize("suffix", [None, "xlsx", "ods", "xls"])
def test_the_list_of_codes_is_never_taken_for_the_data(cli, coded, tmp_path, suffix):
    name = "coded.xlsx"
    if suffix:
        program = shutil.which("soffice") or pytest.skip("needs LibreOffice")
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [program, profile, "--headless", "--convert-to", suffix, "--outdir", "saved", name]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        name = f"saved/coded.{suffix}"
    result = cli(f"train {name} --taxonomy book.csv --model again")
    assert "People labelled 0 of" in result.stdout and "sheet" not in result.stderr
    assert [row[2] for row in rows_of(tmp_path / name)] == ["011", "302"]


def test_without_a_book_a_new_class_is_only_queried(cli, model):
    cli("predict m new.csv --prefix p_ --out out.xlsx")
    sheet, codes = load_workbook("out.xlsx")
    assert [code for (code,) in codes.values] == ["code", "food", "law", "sport", "none"]
    [check] = sheet.data_validations.dataValidation
    assert (sheet["C1"].value, str(check.sqref), check.errorStyle) == ("p_label", "C2:C3", "warning")


def test_several_labels_are_not_blocked(cli, write):
    write("sets.csv", "text,label\n" + "red ball,red;round\nred box,red\nblue ball,round\n" * 5)
    cli("train sets.csv --label-separator ; --model m")
    cli("predict m sets.csv --out out.xlsx")
    sheet = load_workbook("out.xlsx").active
    [check] = sheet.data_validations.dataValidation
    assert (sheet["C1"].value, str(check.sqref), check.showErrorMessage) == ("labels", "C2:C16", False)


def test_a_row_is_as_high_as_its_wrapped_text(tmp_path):
    with (tmp_path / "a.xlsx").open("wb") as stream:
        write_workbook(stream, ["text"], [["short"], ["word " * 20], ["a\nb"], ["word " * 2000]])
    rows = load_workbook(tmp_path / "a.xlsx").active.row_dimensions
    assert [rows[number].height for number in (2, 3, 4, 5)] == [None, 45, 30, 405]


def test_every_cell_reads_back(tmp_path):
    texts = [
        "=1+1",
        "http://a.b",
        " ",
        "a\r\nb\x00\x1f\uffff",
        "_x0041_x0042_",
        "_x0041\x01",
        "<r>a</r>",
        "é" * 300,
    ]
    moments = [datetime(1900, 1, 1, 6), datetime(2020, 1, 2), time(6, 30), timedelta(hours=36), timedelta(0)]
    values = [*texts, True, 1.5, 10**15, date(1815, 12, 10), *moments, float("nan"), None]
    with (tmp_path / "a.xlsx").open("wb") as stream:
        write_workbook(stream, ["id", "value"], enumerate(values))
    assert [value for _, value in rows_of(tmp_path / "a.xlsx")] == [
        *texts,
        *("TRUE", "1.5", "1000000000000000", "1815-12-10", "1900-01-01 06:00:00", "2020-01-02"),
        *("06:30:00", "1 day, 12:00:00", "0:00:00", "", ""),
    ]
    cells = load_workbook(tmp_path / "a.xlsx").active["B"][1:]
    assert {cell.data_type for cell in cells[: len(texts)]} == {"s"}
    assert [cell.value for cell in cells[-7:-2]] == moments


def test_a_long_text_is_cut_counted_and_marked(cli, model, write, tmp_path):
    texts = ["any1 " * 7000, "😀" * 20_000, "a" * 32_767]
    write("long.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts))
    assert "2 cell(s), from A2, were cut" in cli("predict m long.jsonl --out out.xlsx").stderr
    kept = [row[0] for row in rows_of(tmp_path / "out.xlsx")]
    assert [is_cut(text) for text in kept] == [True, True, False]
    assert all(32_766 <= len(text.encode("utf-16-le")) / 2 <= 32_767 for text in kept)


def test_a_cut_text_is_never_trained_on(cli, model, write):
    texts = ["own0x1 " * 7000, "own0x1 own0x2", "own1x1 own1x2"]
    write("long.jsonl", "".join(json.dumps({"text": text}) + "\n" for text in texts))
    cli("predict m long.jsonl --out out.xlsx")
    result = cli("train out.xlsx --keep-rare-terms --model again")
    assert "Trained on 2 texts" in result.stdout
    assert "1 row(s) have a text that was cut" in result.stderr


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_ROWS", "fewer than 2 rows"), ("MAX_COLUMNS", "2 columns, and there are 6")]
)
def test_too_large_a_table_is_refused_before_any_row_is_labelled(
    cli, model, monkeypatch, tmp_path, limit, message
):
    monkeypatch.setattr(workbook_writer, limit, 2)
    monkeypatch.delattr(Model, "predict")
    assert message in cli("predict m new.csv --out out.xlsx", fails=True).stderr
    assert not list(tmp_path.glob("*out.xlsx*"))


def test_too_long_a_pipe_leaves_the_old_workbook(lithier, cli, model, monkeypatch, tmp_path):
    monkeypatch.setattr(workbook_writer, "MAX_ROWS", 5)
    cli("predict m new.csv --out out.xlsx")
    before = (tmp_path / "out.xlsx").read_bytes()
    assert "fewer than 5 rows" in lithier("predict", "m", "--out", "out.xlsx", input="any1\n" * 5).stderr
    assert (tmp_path / "out.xlsx").read_bytes() == before and not list(tmp_path.glob("*.part"))


@pytest.mark.parametrize("error", [KeyboardInterrupt(), LithierError("bad"), OSError(errno.ENOSPC, "full")])
@pytest.mark.parametrize("while_zipping", [False, True])
def test_no_text_is_left_in_a_scratch_file(tmp_path, monkeypatch, error, while_zipping):
    def fail(*_):
        raise error

    def rows():
        yield from [["private"]] * 500
        if not while_zipping:
            fail()

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(zipfile.ZipFile, "write", fail)
    with pytest.raises(type(error)):
        write_workbook(io.BytesIO(), ["text"], rows())
    assert not list(tmp_path.iterdir())


def test_parquet_has_what_csv_has_under_one_schema(cli, model, write):
    records = [{"id": n, "text": "own0x1"} for n in range(21_000)] + [{"id": "last", "text": ""}]
    write("new.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    for name in "out.csv", "out.parquet":
        cli(f"predict m new.jsonl --keep text --top-k 2 --out {name}")
    assert pq.ParquetFile("out.parquet").num_row_groups > 1
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), pd.read_csv("out.csv"), check_dtype=False)
    assert "People labelled 36 of" in cli("train corpus.csv out.parquet --model again").stdout


def test_parquet_of_no_rows_of_malformed_rows_and_of_numbers_as_classes(lithier, cli, write):
    TextClassifier().fit(["red ball", "blue box"] * 3, [1, 2] * 3).save("m")
    write("none.csv", "id,text\n")
    cli("predict m none.csv --out none.parquet")
    lithier("predict", "m", "--out", "out.parquet", input='{"id": 1, "text": "red"}\n{"id\n')
    assert pq.read_schema("none.parquet") == pq.read_schema("out.parquet")
    written = pq.read_table("out.parquet").to_pydict()
    assert (written["label"], written["flag"]) == (["1", None], [None, "error"])


def test_a_missing_pyarrow_is_told_before_the_work(cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    write("new.csv", "")
    for line in "predict absent new.csv --out a.parquet", "sample new.csv --rows 1 --out a.parquet":
        assert "`parquet` extra" in cli(line, fails=True).stderr


@pytest.mark.parametrize("name", ["a.xls", "a.ods"])
def test_formats_that_are_only_read_are_not_written(cli, model, name):
    for line in "predict m new.csv", "sample new.csv --rows 1":
        assert "end the name with" in cli(f"{line} --out {name}", fails=True).stderr
