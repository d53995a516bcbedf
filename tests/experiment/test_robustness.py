"""Real processes: several workers, kills, a full disk and a cluster. Every server here is on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

# While the file `hold` exists, cells of the later repeats wait, so that a test can act mid-run.
GATED = """
import os, time
from pathlib import Path
from sklearn.tree import DecisionTreeClassifier

class Gated(DecisionTreeClassifier):
    def fit(self, X, y):
        here = Path(__file__).parent
        (here / f"fit-{time.time_ns()}").touch()
        while (here / "hold").exists() and len(list(here.glob("fit-*"))) > 3:
            (here / f"waiting-{os.getpid()}").touch()
            time.sleep(0.05)
        return super().fit(X, y)
"""
CONFIG = "dataset: {path: corpus.csv}\nclassifier: [rh, gated.Gated]\nrepeats: 8\n"


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def expected(run, corpus, write, tmp_path, monkeypatch):
    """runs.csv from one process, with a cache of its own."""
    corpus(), write("gated.py", GATED)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "gated", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    with monkeypatch.context() as patch:
        patch.setenv("LITHIER_CACHE", str(tmp_path / "other-cache"))
        runs = (run(CONFIG, out="expected").out / "runs.csv").read_bytes()
    for path in tmp_path.glob("fit-*"):
        path.unlink()
    return runs


@pytest.fixture
def start(tmp_path):
    """Start a module as a process, which is ended with the test."""
    with ExitStack() as stack:

        def popen(*arguments, **options):
            command = [sys.executable, "-m", *map(str, arguments)]
            options = {
                "cwd": tmp_path,
                "stderr": subprocess.PIPE,
                "text": True,
                "start_new_session": True,
                # A shell's background job ignores Ctrl-C, and hands that down to its children.
                "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            } | options
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        yield popen


def finish(process, tmp_path, out="out"):
    errors = process.communicate(timeout=300)[1]
    assert process.returncode == 0, errors
    return (tmp_path / out / "runs.csv").read_bytes(), errors


def test_two_runs_at_once_with_two_workers_each_give_one_workers_scores(expected, start, tmp_path):
    runs = [start("lithier", "run", "study.yaml", "--out", "out", "--jobs", 2) for _ in range(2)]
    assert [finish(each, tmp_path)[0] for each in runs] == [expected] * 2
    assert not list(tmp_path.rglob("*.part"))


@pytest.mark.parametrize("interrupt", ["ctrl-c", "term", "kill"])
def test_an_interrupted_run_leaves_no_worker_and_resumes(expected, start, write, run, tmp_path, interrupt):
    hold = write("hold", "")
    process = start("lithier", "run", "study.yaml", "--out", "out", "--jobs", 2)
    until(lambda: len(list(tmp_path.glob("waiting-*"))) == 2)
    children = psutil.Process(process.pid).children(recursive=True)
    if interrupt == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.send_signal(signal.SIGTERM if interrupt == "term" else signal.SIGKILL)
    errors = process.communicate(timeout=60)[1]
    until(lambda: all(map(is_gone, children)), 30)
    assert process.returncode != 0 and "Traceback" not in errors and not (tmp_path / "out").exists()
    hold.unlink()
    result = run(CONFIG)
    assert "16 cells, 0 cached" not in result.stderr and "16 cached" not in result.stderr
    assert (result.out / "runs.csv").read_bytes() == expected


def test_damaged_cache_entries_run_again(expected, run, tmp_path):
    run(CONFIG)
    entries = sorted(path for path in (tmp_path / "lithier-cache").rglob("*") if path.is_file())
    entries[0].write_bytes(b"")
    entries[1].write_bytes(b"\xff\x00")
    entries[2].write_bytes(entries[2].read_bytes().replace(b'"f1": ', b'"f1": -', 1))
    entries[3].write_bytes(entries[4].read_bytes())
    result = run(CONFIG)
    assert "16 cells, 12 cached" in result.stderr and (result.out / "runs.csv").read_bytes() == expected


@pytest.mark.parametrize("room", [100, 2500])  # too little for a cell, and for the report
def test_a_full_disk_leaves_the_earlier_results_whole(expected, start, run, tmp_path, room):
    import resource

    before = {path: path.read_bytes() for path in run(CONFIG, "--set", "repeats=1").out.rglob("*.*")}
    limit = (resource.RLIMIT_FSIZE, (room, room))
    process = start(
        "lithier", "run", "study.yaml", "--out", "out", "-j", 1, preexec_fn=lambda: resource.setrlimit(*limit)
    )
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and "File too large" in errors and "Traceback" not in errors
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")} == before
    assert not list(tmp_path.rglob("*.part"))
    assert (run(CONFIG).out / "runs.csv").read_bytes() == expected


def test_a_cluster_that_loses_the_worker_with_the_data_gives_the_local_scores(
    expected, start, write, tmp_path
):
    hold, elsewhere = write("hold", ""), write("elsewhere/.keep", "").parent
    apart = {
        "cwd": elsewhere,
        "stderr": subprocess.DEVNULL,
        "env": os.environ | {"LITHIER_CACHE": str(elsewhere / "cache")},
    }
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", "--port", 0, "--scheduler-file", "scheduler.json", *local, **apart)
    announced = elsewhere / "scheduler.json"
    until(lambda: announced.exists() and announced.read_text().rstrip().endswith("}"))
    address = json.loads(announced.read_text())["address"]
    worker = ["dask", "worker", address, "--nthreads", 1, "--no-nanny", *local]
    only_worker = start(*worker, **apart)
    process = start("lithier", "run", "study.yaml", "--out", "out", "--scheduler", address)
    until(lambda: (tmp_path / f"waiting-{only_worker.pid}").exists() or process.poll() is not None)
    assert process.poll() is None, process.stderr.read()
    until(lambda: list((tmp_path / "lithier-cache").glob("cells/*/*")))  # cached as they arrive
    only_worker.kill()
    only_worker.wait()
    hold.unlink()
    start(*worker, **apart)
    assert finish(process, tmp_path)[0] == expected
    assert not (elsewhere / "cache").exists()


def test_a_lost_scheduler_gets_one_message_and_the_finished_cells_are_kept(expected, start, write, tmp_path):
    write("hold", "")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    announced = tmp_path / "scheduler.json"
    quiet = {"stderr": subprocess.DEVNULL}
    scheduler = start("dask", "scheduler", "--port", 0, "--scheduler-file", announced, *local, **quiet)
    until(lambda: announced.exists() and announced.read_text().rstrip().endswith("}"))
    address = json.loads(announced.read_text())["address"]
    worker = start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *local, **quiet)
    process = start("lithier", "run", "study.yaml", "--out", "out", "--scheduler", address)
    until(lambda: (tmp_path / f"waiting-{worker.pid}").exists() or process.poll() is not None)
    until(lambda: list((tmp_path / "lithier-cache").glob("cells/*/*")))
    scheduler.kill()
    progress, *messages = process.communicate(timeout=120)[1].splitlines()
    assert process.returncode == 1
    assert progress.endswith("0 cached")
    assert len(messages) == 1
    assert messages[0].startswith(f"Error: The connection to the Dask cluster at {address} was lost.")


@pytest.mark.parametrize("lacking", ["worker", "scheduler"])
def test_a_cluster_without_lithier_gets_one_message(run, start, write, tmp_path, lacking):
    bare = write("bare/lithier.py", "raise ModuleNotFoundError(\"No module named 'lithier'\")").parent
    places = {"worker": tmp_path, "scheduler": tmp_path, lacking: bare}  # `python -m` looks there first
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    options = {role: {"cwd": place, "stderr": subprocess.DEVNULL} for role, place in places.items()}
    announced = tmp_path / "scheduler.json"
    start("dask", "scheduler", "--port", 0, "--scheduler-file", announced, *local, **options["scheduler"])
    until(lambda: announced.exists() and announced.read_text().rstrip().endswith("}"))
    address = json.loads(announced.read_text())["address"]
    start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *local, **options["worker"])
    result = run("dataset: iris", "--scheduler", address, fails=True)
    assert "lithier cannot be imported at 'tcp://127.0.0.1" in result.stderr
    assert "No module named 'lithier'" in result.stderr


def test_an_unreachable_scheduler_gets_a_clear_error(run):
    with socket.socket() as held:  # bound, so that the port is ours, and not listening
        held.bind(("127.0.0.1", 0))
        result = run("dataset: iris", "--scheduler", f"tcp://127.0.0.1:{held.getsockname()[1]}", fails=True)
    assert "No Dask scheduler answers at tcp://127.0.0.1" in result.stderr
