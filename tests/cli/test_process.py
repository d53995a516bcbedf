"""What every command shares as a process: signals, the encoding of its output, and places to write."""

import os
import signal
import subprocess
import sys
import time

import pytest

from lithier import LithierError
from lithier.cli import stopping_on_signals
from lithier.files import atomic, check_cache_writable
from lithier.outputs import Output


@pytest.fixture(params=[signal.SIGINT, signal.SIGTERM])
def stop(request):
    """Send a signal to this process."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    yield lambda: signal.raise_signal(request.param)
    signal.signal(signal.SIGINT, before)


def test_a_signal_during_a_write_leaves_the_old_file_alone(write, tmp_path, stop):
    path = write("model", "old")
    with pytest.raises(KeyboardInterrupt), stopping_on_signals(), atomic(path) as scratch:
        scratch.write_text("new")
        stop()
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_an_interrupt_that_a_library_swallows_comes_again(stop):
    steps = 0
    with pytest.raises(KeyboardInterrupt), stopping_on_signals():
        with pytest.raises(KeyboardInterrupt):
            stop()
        while steps < 1000:
            time.sleep(0.01)
            steps += 1
    assert steps < 1000


def test_tidying_up_is_not_interrupted_again(stop):
    tidied = False
    with pytest.raises(KeyboardInterrupt), stopping_on_signals():
        try:
            stop()
        finally:
            time.sleep(0.1)
            tidied = True
    assert tidied


def test_output_in_a_code_page_that_lacks_a_letter():
    command, settings = [sys.executable, "-m", "lithier", "list"], os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert rb"\u03b4" in subprocess.run(command, env=settings, capture_output=True, check=True).stdout


def test_places_that_cannot_be_written_are_refused(write, tmp_path, monkeypatch):
    Output(tmp_path / "new" / "folder" / "model")
    assert not list(tmp_path.iterdir())
    under_a_file = write("file", "") / "folder"  # which not even root can write
    with pytest.raises(LithierError, match="Nothing can be written"):
        Output(under_a_file / "model")
    monkeypatch.setenv("LITHIER_CACHE", str(under_a_file))
    with pytest.raises(LithierError, match="Set LITHIER_CACHE"):
        check_cache_writable()


@pytest.fixture
def model(lithier, corpus, tmp_path):
    lithier("train", corpus(), "--model", tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict model corpus.csv >&-", "Standard output is closed"),
        ("sample corpus.csv --rows 3 --out - >&-", "Standard output is closed"),
        ("predict model <&-", "Standard input is closed"),
        ("predict model --out empty.csv <&-", "Standard input is closed"),
        ("train - --model other <&-", "Standard input is closed"),
        ("--help >/dev/full", "No space left"),
        ("predict --help >/dev/full", "No space left"),
        ("predict model corpus.csv >/dev/full", "No space left"),
    ],
)
def test_a_closed_or_full_stream_gets_one_message(model, write, tmp_path, monkeypatch, arguments, message):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    write("empty.csv", "")
    command = ["sh", "-c", f'"$0" -m lithier {arguments}', sys.executable]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.returncode == 1
    [line] = process.stderr.splitlines()
    assert line.startswith("Error: ")
    assert message in line


INTERRUPTED_WHILE_ZIPPING = """
import signal, zipfile
from lithier.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)
zipfile.ZipFile.write = lambda *_: signal.raise_signal(signal.SIGINT)
main("predict model corpus.csv --out coded.xlsx".split())
"""


def test_ctrl_c_while_a_workbook_is_zipped_gets_one_message(model, tmp_path):
    command = [sys.executable, "-c", INTERRUPTED_WHILE_ZIPPING]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert process.stderr.strip() == "Aborted!"
    assert not list(tmp_path.glob("*coded*"))
