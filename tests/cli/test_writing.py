"""Tables that the commands write, and read back."""

import csv
import gzip
import io
import json

import pandas as pd
import pytest
from openpyxl import load_workbook

from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.outputs import Output

GUARDED = ["-Kq7", "+31 6 1234", "@ann", "=1+1", "'=2", "''-x", "'tis", "-4"]


def cells_of(path):
    with open_table(Source(path)) as table:
        return [table.columns, *(row.cells for row in table.rows)]


@pytest.fixture
def suspects(lithier, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = corpus()
    path.write_bytes(path.read_bytes() + b"=own0x1 own0x2 own0x3 own0x4,law\r\n")
    return lambda name: lithier("train", path, "--model", "m", "--cv", 3, "--suspects", name)


def test_suspects_are_written_as_their_name_says(suspects, tmp_path):
    suspects("s.xlsx"), suspects("s.jsonl")
    sheet = load_workbook(tmp_path / "s.xlsx").active
    assert [cell.value for cell in sheet[2]][:4] == [37, "=own0x1 own0x2 own0x3 own0x4", "law", "sport"]
    assert sheet["B2"].data_type == "s"
    record = json.loads((tmp_path / "s.jsonl").read_text().splitlines()[0])
    assert (record["row"], record["text"][:5]) == (37, "=own0")


def test_suspects_can_go_alone_to_standard_output(suspects, tmp_path):
    result = suspects("-")
    assert next(csv.DictReader(io.StringIO(result.stdout)))["text"].startswith("'=own0")
    assert "Trained on" in result.stderr and not (tmp_path / "-").exists()


def test_suspects_of_no_known_format_are_refused_before_training(suspects, tmp_path):
    assert "end the name with" in suspects("s.pdf").stderr and not (tmp_path / "m").exists()


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl", "a.xlsx", "a"])
@pytest.mark.parametrize("n_rows", [0, 2])
def test_a_frame_is_written_with_its_missing_values(tmp_path, name, n_rows):
    from lithier.formats.writer import write_rows

    frame = pd.DataFrame({"text": ["=a, b", None], "id": [1, 2], "score": [0.5, float("nan")]})[:n_rows]
    write_rows(Output(tmp_path / name), frame.columns, frame.itertuples(index=False))
    if n_rows or name != "a.jsonl":
        expected = [["text", "id", "score"], ["=a, b", "1", "0.5"], ["", "2", ""]]
        assert cells_of(tmp_path / name) == expected[: n_rows + 1]


@pytest.mark.parametrize("n_copies", [1, 500])  # a long file is split by other code
def test_the_output_of_predict_is_guarded_and_read_back_exactly(lithier, corpus, write, tmp_path, n_copies):
    lithier("train", corpus(), "--model", model := tmp_path / "m")
    new = write(
        "new.jsonl", "".join(json.dumps({"id": each, "text": "any1"}) + "\n" for each in GUARDED) * n_copies
    )
    lithier("predict", model, new, "--out", out := tmp_path / "out.csv")
    assert "\n'-Kq7," in out.read_text()
    assert [row[0] for row in cells_of(out)[1:]] == GUARDED * n_copies


def test_select_guards_texts_and_leaves_numbers(lithier, write, tmp_path):
    table = write("a.csv", "@x;class\n" + "-1,5;=low\n2,5;+high\n-0,5;=low\n3,5;+high\n" * 5)
    lithier("select", table, "--no-check", "--out", out := tmp_path / "out.csv")
    assert out.read_text().splitlines()[:3] == ["'@x;class", "-1,5;'=low", "2,5;'+high"]
    assert cells_of(out) == cells_of(table)


def test_a_gzip_file_holds_its_own_name(lithier, corpus, tmp_path):
    path = tmp_path / "drawn.csv.gz"
    lithier("sample", corpus(), "--rows", 3, "--out", path)
    assert gzip.decompress(path.read_bytes()).startswith(b"text,")
    assert path.read_bytes()[10:].startswith(b"drawn.csv\0")  # after the fixed header of RFC 1952
