"""What Windows does differently, simulated: its pipes, its open files and its forbidden folders."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from lithier.cli import main

STUDY = "dataset: iris\nclassifier: [svm, naive_bayes]\n"
ADVICE = "If it is open in Excel or another program, close it"


@pytest.fixture
def model(lithier, corpus, tmp_path):
    lithier("train", corpus(), "--model", tmp_path / "model")
    return tmp_path / "model"


class WindowsPipe(io.FileIO):
    """It says that it is seekable, and a seek succeeds and does nothing."""

    def seekable(self):
        return True

    def seek(self, *_):
        return 0

    def tell(self):
        return 0


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_a_pipe_that_says_it_is_seekable_is_read_once(lithier, model, corpus, monkeypatch, capsys, command):
    expected = lithier(command, model, corpus()).stdout
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pipe.write(corpus().read_bytes())
    with WindowsPipe(reading) as pipe:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe, seekable=pipe.seekable))
        main([command, str(model), "-"], standalone_mode=False)
    assert capsys.readouterr().out == expected


@pytest.fixture
def hold_open(monkeypatch):
    """Make a file one that cannot be renamed, replaced or deleted."""

    def hold(held):
        def refusing(function):
            def call(*paths, **options):
                if held in map(Path, paths):
                    raise PermissionError(errno.EACCES, "Access is denied", str(paths[0]))
                return function(*paths, **options)

            return call

        for name in "replace", "rename", "unlink":
            monkeypatch.setattr(os, name, refusing(getattr(os, name)))

    return hold


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["runs.csv", "report.md", "tables/old.csv"])
def test_a_result_that_is_open_is_named_and_the_old_folder_stands_whole(run, hold_open, name):
    out = run(STUDY + "tables: {old: {columns: classifier}}").out
    before = contents(out)
    hold_open(out / name)
    result = run(STUDY + "repeats: 2\ntables: {new: {columns: classifier}}", fails=True)
    assert contents(out) == before
    assert f"{out / name}: Access is denied. {ADVICE}" in result.stderr


def test_an_output_that_is_open_is_named(lithier, model, corpus, tmp_path, hold_open):
    path = tmp_path / "out" / "coded.xlsx"
    lithier("predict", model, corpus(), "--out", path)
    before = contents(path.parent)
    hold_open(path)
    result = lithier("predict", model, corpus(), "--out", path, "--top-k", 2)
    assert f"{path}: Access is denied. {ADVICE}" in result.stderr
    assert contents(path.parent) == before


FORBIDDING = """
import errno, os, sys, tempfile, types

attempts = []
open_file = os.open

def refuse(path, *arguments, **options):
    if "forbidden" not in str(path):
        return open_file(path, *arguments, **options)
    attempts.append(path)
    if len(attempts) > 1000:
        sys.exit("It hangs.")
    raise PermissionError(errno.EACCES, "Permission denied", str(path))

os.open = refuse
tempfile._os = types.SimpleNamespace(**vars(os) | {"name": "nt"})

from lithier.cli import main
main(sys.argv[1:])
"""


def run_beside_a_forbidden_folder(folder, arguments):
    (folder / "forbidden").mkdir()
    command = [sys.executable, "-c", FORBIDDING, *arguments.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_a_forbidden_folder_is_an_error(tmp_path):
    process = run_beside_a_forbidden_folder(tmp_path, "init --out forbidden/study.yaml")
    assert "Nothing can be written" in process.stderr


def test_a_forbidden_folder_for_kernels_is_passed_over(model, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "forbidden"))
    process = run_beside_a_forbidden_folder(tmp_path, "predict model corpus.csv")
    assert process.returncode == 0, process.stderr
