"""Every command replaces a file only while it is as lithier left it, or with --overwrite."""

import errno
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from openpyxl import load_workbook

from lithier.formats import sample
from lithier.model.model import Model

TABLE = "a,b,class\n" + "".join(f"{n % 2},{n % 5},{'xy'[n % 2]}\n" for n in range(40))


@pytest.fixture
def predict(lithier, corpus, tmp_path):
    lithier("train", corpus(), "--model", tmp_path / "model")
    return lambda out, *flags: lithier("predict", tmp_path / "model", corpus(), "--out", out, *flags)


@pytest.fixture(params=["predict", "select", "plot", "export", "suspects"])
def writing(request, lithier, corpus, write, run, tmp_path):
    """The path of an output, and a function that runs the command which writes it."""
    path = tmp_path / "written.csv"
    if request.param == "predict":
        lithier("train", corpus(), "--model", tmp_path / "model")
        command = ["predict", tmp_path / "model", corpus(), "--out"]
    elif request.param == "select":
        command = ["select", write("table.csv", TABLE), "--method", "mhcc", "--no-check", "--out"]
    elif request.param == "plot":
        path = tmp_path / "written.svg"
        command = ["select", write("table.csv", TABLE), "--method", "mhcc", "--no-check", "--plot"]
    elif request.param == "export":
        command = ["export", run("dataset: iris\nclassifier: naive_bayes").out, "--out"]
    else:
        command = ["train", corpus(), "--model", tmp_path / "model", "--cv", 2, "--suspects"]
    return path, lambda *flags: lithier(*command, path, *flags)


@pytest.fixture(params=["hard links", "no hard links"])
def file_system(request, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "Operation not permitted")

    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


def is_refused(result):
    return result.exit_code == 1 and "--overwrite" in result.stderr


def test_only_an_empty_or_unchanged_file_is_replaced(writing):
    path, command = writing
    path.write_text("a stranger's")
    assert is_refused(command())
    assert path.read_text() == "a stranger's"

    path.write_text("")
    assert command().exit_code == 0
    assert command().exit_code == 0

    edited = path.read_bytes() + b"a note\n"
    path.write_bytes(edited)
    assert is_refused(command())
    assert path.read_bytes() == edited

    assert command("--overwrite").exit_code == 0
    assert path.read_bytes() != edited
    assert command().exit_code == 0


def test_a_workbook_with_a_sheet_added_is_refused_before_the_work(predict, tmp_path, monkeypatch):
    path = tmp_path / "coded.xlsx"
    predict(path)
    book = load_workbook(path)
    book.create_sheet("Notes", 0).append(["ask Ann"])
    book.save(path)
    monkeypatch.delattr(Model, "predict")
    assert is_refused(predict(path))
    assert load_workbook(path).sheetnames[0] == "Notes"


@pytest.mark.parametrize("existed", [False, True])
def test_a_file_that_is_saved_during_the_work_is_kept(predict, tmp_path, monkeypatch, file_system, existed):
    path = tmp_path / "out" / "coded.csv"
    if existed:
        predict(path)
    answer = Model.predict

    def answer_while_someone_saves(*arguments):
        path.write_text("corrected")
        return answer(*arguments)

    monkeypatch.setattr(Model, "predict", answer_while_someone_saves)
    assert is_refused(predict(path))
    assert path.read_text() == "corrected"
    assert list(path.parent.iterdir()) == [path]


def test_of_two_samples_to_one_new_file_one_is_refused(lithier, corpus, tmp_path, monkeypatch, file_system):
    path = tmp_path / "sample.csv"
    command = ["sample", corpus(), "--out", path, "--rows"]
    write_rows = sample.write_rows

    def write_after_the_other(*arguments):
        monkeypatch.setattr(sample, "write_rows", write_rows)
        assert lithier(*command, 3).exit_code == 0
        write_rows(*arguments)

    monkeypatch.setattr(sample, "write_rows", write_after_the_other)
    assert is_refused(lithier(*command, 9))
    assert len(path.read_text().splitlines()) == 4


def test_sample_and_init_do_not_replace_even_their_own_files(lithier, corpus, tmp_path):
    drawing = ["sample", corpus(), "--rows", 3, "--out", tmp_path / "sample.csv"]
    starting = ["init", "--out", tmp_path / "study.yaml"]
    for command in drawing, starting:
        assert lithier(*command).exit_code == 0
        assert is_refused(lithier(*command))
        assert lithier(*command, "--overwrite").exit_code == 0
    assert lithier(*starting, "--force").exit_code == 0


def test_a_cache_that_cannot_be_written_fails_no_write(predict, write, tmp_path, monkeypatch):
    monkeypatch.setenv("LITHIER_CACHE", str(write("a file", "") / "cache"))
    path = tmp_path / "coded.csv"
    assert predict(path).exit_code == 0
    assert is_refused(predict(path))
    assert predict(path, "--overwrite").exit_code == 0


def test_overwrite_spares_inputs_and_what_is_no_model(predict, lithier, corpus, write):
    assert "is also an input" in predict(corpus(), "--overwrite").stderr
    notes = write("notes.txt", "mine")
    assert "not a lithier model" in lithier("train", corpus(), "--model", notes, "--overwrite").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links and named pipes")
def test_a_link_is_followed_and_a_pipe_is_written_into(predict, tmp_path):
    path = tmp_path / "coded.csv"
    link = tmp_path / "link.csv"
    link.symlink_to(path)
    assert predict(link).exit_code == 0
    assert predict(path).exit_code == 0
    assert predict(link).exit_code == 0
    assert link.is_symlink()

    pipe = tmp_path / "pipe.csv"
    os.mkfifo(pipe)
    with ThreadPoolExecutor() as reader:
        received = reader.submit(pipe.read_bytes)
        assert predict(pipe).exit_code == 0
    assert received.result() == path.read_bytes()
