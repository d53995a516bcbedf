"""Files that Excel opens rightly, and workbooks that could be misread."""

import gzip
import json
import subprocess
import sys
from codecs import BOM_UTF8
from datetime import date

import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from lithier.report.readings import stored_effects

LABELS = ["żłobek", "école", "plain"]
TABLE = "a,b,class\n" + "".join(f"{n % 2},{n % 5},{LABELS[n % 2]}\n" for n in range(40))


@pytest.fixture
def model(lithier, corpus, tmp_path):
    assert lithier("train", corpus(LABELS), "--model", tmp_path / "model").exit_code == 0
    return tmp_path / "model"


def has_one_mark(path):
    content = path.read_bytes()
    return content.startswith(BOM_UTF8) and content.count(BOM_UTF8) == 1


@pytest.mark.parametrize("name", ["out.csv", "out.TSV"])
def test_predict_marks_a_file_whose_first_accent_comes_late(lithier, model, write, tmp_path, name):
    plain = "own2x1 own2x2\n" * 60_000
    path = tmp_path / name
    lithier("predict", model, write("new.txt", plain), "--out", path)
    assert path.read_bytes().isascii()

    texts = write("new.txt", plain + "own0x1 own0x2\n")
    assert lithier("predict", model, texts, "--out", path).exit_code == 0
    printed = lithier("predict", model, texts, "--format", name[-3:].lower()).stdout_bytes
    assert path.read_bytes() == BOM_UTF8 + printed
    assert lithier("predict", model, texts, "--out", path).exit_code == 0  # it is still known as ours


def test_json_lines_have_no_mark_whatever_their_name(lithier, model, corpus, tmp_path):
    path = tmp_path / "out.csv"
    lithier("predict", model, corpus(LABELS), "--out", path, "--format", "jsonl")
    assert json.loads(path.read_text("utf-8").splitlines()[0])["label"] == "żłobek"


def test_marked_output_is_read_back(lithier, model, corpus, tmp_path):
    path = tmp_path / "out.csv"
    lithier("predict", model, corpus(LABELS), "--keep", "text", "--out", path)
    assert has_one_mark(path)
    result = lithier("train", corpus(LABELS), path, "--model", model)
    assert "72 texts ('text') in 3 classes" in result.stdout


def test_the_other_commands_mark_their_tables(lithier, corpus, write, tmp_path):
    texts = corpus(LABELS)
    texts.write_bytes(texts.read_bytes() + "own0x1 own0x2 own0x3 own0x4,école\r\n".encode())
    commands = [
        ["select", write("table.csv", TABLE), "--method", "mhcc", "--no-check", "--out"],
        ["sample", texts, "--rows", 30, "--out"],
        ["train", texts, "--model", tmp_path / "model", "--cv", 3, "--suspects"],
    ]
    for command in commands:
        path = tmp_path / f"{command[0]}.csv"
        lithier(*command, path)
        assert has_one_mark(path), command[0]
    assert not lithier(*commands[1], "-").stdout_bytes.startswith(BOM_UTF8)


def test_a_study_and_its_export_are_marked_and_read_back(lithier, run, write, tmp_path):
    write("table.csv", TABLE)
    config = "dataset: {path: table.csv, as: żłobki}\nclassifier: naive_bayes\n"
    out = run(config).out
    assert has_one_mark(out / "runs.csv")
    assert not (out / "report.md").read_bytes().startswith(BOM_UTF8)
    for _ in range(2):  # the second run must know the first one's file
        assert has_one_mark(run(config, "--until", "train").out / "train.csv")

    exported = tmp_path / "exported.csv"
    lithier("export", out, "--out", exported)
    assert exported.read_bytes() == BOM_UTF8 + lithier("export", out).stdout_bytes
    assert lithier("compare", exported, exported).exit_code == 0


def test_stored_effects_are_read_with_their_mark(write, tmp_path):
    write("tables/sensitivity.csv", BOM_UTF8 + "variant,claim\nδ,gain\n".encode())
    assert stored_effects(tmp_path)["variant"].tolist() == ["δ"]
