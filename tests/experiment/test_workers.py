"""How cells are shared among processes."""

import subprocess
import sys

import pytest

from lithier.config.plan import make_plan
from lithier.experiment.fetch import source_key
from lithier.experiment.workers import make_tasks

# What a module keeps is each worker's own: a generator, and a file with a buffer.
WITNESS = """
import os, signal
import numpy as np
from sklearn.dummy import DummyClassifier

GENERATOR = np.random.default_rng()
LOG = open("draws", "a")

class Witness(DummyClassifier):
    def fit(self, X, y):
        print(GENERATOR.random(), file=LOG)
        return super().fit(X, y)

class Crashing(DummyClassifier):
    def fit(self, X, y):
        os.kill(os.getpid(), signal.SIGTERM)

def variances(X, y):
    return X.var(axis=0)
"""
A_THREAD = "threading.Thread(target=threading.Event().wait, daemon=True).start()"
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")


def after_a_fork(action):
    return f"os.register_at_fork(after_in_child=lambda: {action})"


@pytest.fixture
def run_with(write, tmp_path):
    def run(methods, *lines_before):
        write("witness.py", WITNESS)
        write("study.yaml", f"dataset: {{name: iris, folds: 4}}\n{methods}\n")
        command = "from lithier.cli import main; main('run study.yaml -j2'.split())"
        script = "\n".join(["import os, signal, threading", *lines_before, command])
        return subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)

    return run


@ON_LINUX
@pytest.mark.parametrize(
    ("methods", "before", "is_forked"),
    [
        ("classifier: [naive_bayes, sklearn.dummy.DummyClassifier]", "", True),
        ("classifier: naive_bayes", A_THREAD, False),
        (
            "classifier: {name: sklearn.pipeline.Pipeline, selectkbest__score_func: witness.variances,"
            " steps: [{name: sklearn.feature_selection.SelectKBest, k: 2}, sklearn.dummy.DummyClassifier]}",
            "",
            False,
        ),
    ],
)
def test_workers_are_forked_only_for_known_code_and_from_one_thread(
    run_with, tmp_path, methods, before, is_forked
):
    process = run_with(methods, before, after_a_fork("open('forked', 'w').close()"))
    assert process.returncode == 0, process.stderr
    assert (tmp_path / "forked").exists() == is_forked


def test_workers_do_not_share_what_a_users_module_keeps(run_with, tmp_path):
    process = run_with("classifier: witness.Witness")
    assert process.returncode == 0, process.stderr
    assert len(set((tmp_path / "draws").read_text().split())) == 4


@ON_LINUX
def test_forked_workers_draw_their_own_numbers():
    script = (
        "from numpy.random import random; from lithier.experiment.forks import run_in_forks;"
        "print(len(set(run_in_forks([random, random], 2))))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "2\n"


@ON_LINUX
@pytest.mark.parametrize("classifier", ["witness.Crashing", "naive_bayes"])
def test_a_worker_that_dies_ends_the_run_with_one_message(run_with, classifier):
    process = run_with(f"classifier: {classifier}", after_a_fork("os.kill(os.getpid(), signal.SIGKILL)"))
    assert process.returncode == 1
    assert "A worker was killed" in process.stderr and "Traceback" not in process.stderr


@ON_LINUX
def test_a_workers_error_in_storing_a_cell_is_reported(run_with):
    blocking = after_a_fork("open(os.environ['LITHIER_CACHE'] + '/cells', 'w').close()")
    process = run_with(
        "classifier: naive_bayes", "os.makedirs(os.environ['LITHIER_CACHE'], exist_ok=True)", blocking
    )
    assert process.returncode == 1
    assert "cells" in process.stderr.splitlines()[-1] and "Traceback" not in process.stderr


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
