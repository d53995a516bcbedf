"""How cells are shared among processes."""

import subprocess
import sys

import pytest

from lithier.config.plan import make_plan
from lithier.experiment.fetch import source_key
from lithier.experiment.workers import make_tasks

# `Witness` notes whether another process imported it, and a draw that has no seed.
WITNESS = """
import os, signal
from pathlib import Path
import numpy as np
from sklearn.dummy import DummyClassifier

IMPORTED_IN = os.getpid()

class Witness(DummyClassifier):
    def fit(self, X, y):
        with Path("seen").open("a") as seen:
            print(IMPORTED_IN != os.getpid(), np.random.random(), file=seen)
        print("fitting")
        return super().fit(X, y)

class Crashing(DummyClassifier):
    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGTERM)

class Locking(DummyClassifier):
    def fit(self, X, y):
        Path(os.environ["LITHIER_CACHE"], "cells").touch()
        return super().fit(X, y)
"""
# A signature makes numba compile at import, which is before the workers start.
PARALLEL = """
import numba
import numpy as np
from sklearn.dummy import DummyClassifier

@numba.njit({signature} parallel=True)
def total(values):
    return values.sum()

class Parallel(DummyClassifier):
    def fit(self, X, y):
        print("total:", total(np.ones(100)), "threads:", numba.get_num_threads())
        return super().fit(X, y)
"""
A_THREAD = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
STARTS = pytest.mark.parametrize("has_thread", [False, True])


@pytest.fixture
def run_with(write, tmp_path):
    def run(classifier, has_thread, source=WITNESS):
        write("witness.py", source)
        write("study.yaml", f"dataset: {{name: iris, folds: 4}}\nclassifier: witness.{classifier}\n")
        script = f"{A_THREAD * has_thread}\nfrom lithier.cli import main; main('run study.yaml -j2'.split())"
        return subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)

    return run


@STARTS
def test_workers_are_forked_only_on_linux_from_a_process_with_one_thread(run_with, tmp_path, has_thread):
    process = run_with("Witness", has_thread)
    assert process.returncode == 0, process.stderr
    are_forked, draws = zip(*map(str.split, (tmp_path / "seen").read_text().splitlines()), strict=True)
    assert set(are_forked) == {str(sys.platform == "linux" and not has_thread)}
    assert len(set(draws)) == process.stdout.count("fitting") == 4


@STARTS
def test_a_worker_that_dies_ends_the_run_with_one_message(run_with, has_thread):
    process = run_with("Crashing", has_thread)
    assert process.returncode == 1
    assert "A worker was killed" in process.stderr and "Traceback" not in process.stderr


@STARTS
def test_a_workers_error_in_storing_a_cell_is_reported(run_with, has_thread):
    process = run_with("Locking", has_thread)
    assert process.returncode == 1
    assert "cells" in process.stderr.splitlines()[-1] and "Traceback" not in process.stderr


def test_an_estimator_may_compile_a_parallel_loop_as_it_is_imported(run_with):
    process = run_with("Parallel", False, PARALLEL.format(signature="'f8(f8[:])',"))
    assert process.returncode == 0, process.stderr
    assert process.stdout.count("total: 100.0") == 4


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_a_parallel_loop_gets_one_thread_in_a_forked_worker(run_with):
    process = run_with("Parallel", False, PARALLEL.format(signature=""))
    assert process.stdout.count("threads: 1\n") == 4, process.stderr


@pytest.mark.parametrize(
    ("n_workers", "sizes"),
    [(1, [6] * 5), (2, [6, 6, 6, 6, 3, 3]), (3, [6] * 5), (4, [6, 6, 6, 6, 2, 2, 2]), (5, [6] * 5)],
)
def test_the_splits_of_the_last_round_are_shared_among_idle_workers(n_workers, sizes):
    plan = make_plan(
        {"dataset": {"name": "iris", "folds": 5}, "classifier": {"name": "svm", "C": [*range(1, 7)]}}
    )
    cells = {str(number): cell for number, cell in enumerate(plan.cells)}
    tasks = make_tasks(cells, {source_key(plan.cells[0].dataset): None}, "evaluate", n_workers)
    assert [len(task.cells) for task in tasks] == sizes
    assert [key for task in tasks for key in task.cells] == list(cells)
