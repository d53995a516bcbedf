"""Measure a command, or one system on one set. Each measurement has its own process, so its memory shows.

This file is also that process's script. It imports nothing of lithier's, so a peer's own Python can run it.
"""

import os
import pickle
import resource
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

_RUNS, _INTERLEAVED_RUNS = 3, 5
PATIENCE = 6.0


class Measured(NamedTuple):
    """One system's row of a table."""

    accuracy: float
    macro_f1: float
    fit: float  # seconds
    predict: float  # microseconds a document
    size: float  # MB
    memory: float  # MB


class Cost(NamedTuple):
    """What a whole command takes."""

    seconds: float
    memory: float  # its peak, in MB


def apart(work: Callable, *arguments: Any) -> Any:
    """The result of a call that is made in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def seconds(work: Callable[[], object], patience: float = PATIENCE) -> float:
    """The median of three runs, or of more if they are very quick. None starts after `patience` seconds."""
    times: list[float] = []
    while _needs_another_run(times, _RUNS, patience):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


def interleaved(
    jobs: Mapping[str, Callable[[], Sequence[float]]], patience: float = PATIENCE
) -> dict[str, list[float]]:
    """The medians of each job's figures, of which the first is its seconds.

    The jobs take turns, so that a slow spell of the machine falls on all. Each runs five times, or more or
    fewer as in `seconds`.
    """
    runs: dict[str, list[Sequence[float]]] = {name: [] for name in jobs}

    def is_unfinished(name: str) -> bool:
        return _needs_another_run([figures[0] for figures in runs[name]], _INTERLEAVED_RUNS, patience)

    while unfinished := list(filter(is_unfinished, jobs)):
        for name in unfinished:
            runs[name].append(jobs[name]())
    return {name: np.median(figures, axis=0).tolist() for name, figures in runs.items()}


def _needs_another_run(times: Sequence[float], n_runs: int, patience: float) -> bool:
    return not times or (sum(times) < patience and (len(times) < n_runs or sum(times) < 0.5))


def python(*arguments: object, **environment: str) -> Cost:
    """The cost of running this Python with these arguments, from the start of its process."""
    command = [sys.executable, *map(str, arguments)]
    stopwatch = [sys.executable, "-S", Path(__file__).with_name("stopwatch.py")]
    as_installed = {"PYTHONDONTWRITEBYTECODE": ""}  # pip compiles a package's modules
    process = subprocess.run(
        [*stopwatch, *command], capture_output=True, env=os.environ | as_installed | environment
    )
    if process.returncode:
        raise RuntimeError(f"{' '.join(command)} failed:\n{process.stderr.decode(errors='replace')[-2000:]}")
    time, usage = pickle.loads(process.stdout)
    return Cost(time, megabytes(usage))


def lithier(*arguments: object, **environment: str) -> Cost:
    """The cost of one of lithier's commands. `-P` keeps the current folder from hiding a `PYTHONPATH`."""
    return python("-P", "-m", "lithier", *arguments, **environment)


def silence() -> None:
    """Send all that this process prints, such as a peer's progress bars, nowhere."""
    for stream in 1, 2:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


def megabytes(usage: Any) -> float:
    """The peak memory in a record from `resource`."""
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def measure(python: Path, make: Callable, data: Path, patience: float) -> Measured:
    """Run a system under this Python, on a pickle of (train, test, train labels, test labels)."""
    with TemporaryDirectory() as scratch:
        Path(scratch, "job").write_bytes(pickle.dumps((make, data, patience)))
        process = subprocess.run([python, __file__, scratch], capture_output=True)  # peers print progress
        if process.returncode:
            raise RuntimeError(f"{make} failed:\n{process.stderr.decode(errors='replace')[-2000:]}")
        return Measured(*np.load(Path(scratch, "result.npy")).tolist())


def _measure_here(folder: Path) -> list[float]:
    from joblib.externals.loky import get_reusable_executor
    from sklearn.metrics import f1_score

    make, path, patience = pickle.loads((folder / "job").read_bytes())
    train, test, train_labels, test_labels = pickle.loads(path.read_bytes())
    system = make(folder)
    data = system.training_input(train, train_labels)
    system.warm_up(*data)
    fit = seconds(lambda: system.refit(*data), patience)
    system.save()
    queries = system.test_input(test)
    predicted = np.array(system.predict(queries))
    predict = 1e6 * seconds(lambda: system.predict(queries), patience) / len(test_labels)
    get_reusable_executor().shutdown()  # joblib's idle workers would keep this process from ending
    accuracy = np.mean(predicted == test_labels)
    macro_f1 = f1_score(test_labels, predicted, average="macro", zero_division=0)
    memory = megabytes(resource.getrusage(resource.RUSAGE_SELF))
    return [accuracy, macro_f1, fit, predict, system.size() / 1e6, memory]


if __name__ == "__main__":
    np.save(Path(sys.argv[1], "result.npy"), _measure_here(Path(sys.argv[1])))
