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
