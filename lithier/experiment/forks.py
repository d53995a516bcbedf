"""Run jobs in copies of this process, which start at once, with its imports and its data.

`concurrent.futures` is not used, as it waits for ever if a worker is killed while it sends a result.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import numpy as np
import psutil
from joblib import parallel_config

Result = TypeVar("Result")
_STATELESS_PACKAGES = ("lithier.", "sklearn.")


def can_fork(import_paths: Iterable[str]) -> bool:
    """Return whether copies can safely run the code at these import paths.

    They share the files that a module has open, repeat the draws of its generators, and end without
    flushing its buffers, so only code that is known to keep none of these is run in them. And a copy has no
    other thread, so it would wait for any lock that one holds.
    """
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return False
    if not all(path.startswith(_STATELESS_PACKAGES) for path in import_paths):
        return False
    return psutil.Process().num_threads() == 1  # counts those of compiled libraries too


def run_in_forks(jobs: Sequence[Callable[[], Result]], n_processes: int) -> Generator[Result, None, None]:
    """Yield each job's result, in any order. If a process dies, raise `BrokenProcessPool`."""
    with ExitStack() as stack:
        idle = [stack.enter_context(_fork(jobs)) for _ in range(min(n_processes, len(jobs)))]
        busy: list[Connection] = []
        n_started = 0
        while busy or n_started < len(jobs):
            while idle and n_started < len(jobs):
                busy.append(idle.pop())
                with suppress(ConnectionError):  # `_receive` reports it
                    busy[-1].send(n_started)
                n_started += 1
            ready = wait(busy)
            idle = [connection for connection in busy if connection in ready]
            for connection in idle:
                busy.remove(connection)
                yield _receive(connection)


@contextmanager
def _fork(jobs: Sequence[Callable[[], object]]) -> Iterator[Connection]:
    """Start a process that runs the jobs whose numbers it is sent, and kill it afterwards."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(jobs, theirs, ours))
    with ours:
        with theirs:  # once only the process has this end, its death ends our reading
            process.start()
        try:
            yield ours
        finally:
            process.kill()
            process.join()


def _serve(jobs: Sequence[Callable[[], object]], connection: Connection, parents_end: Connection) -> None:
    parents_end.close()
    _become_worker()
    # As in joblib's own workers, an estimator's `n_jobs` starts threads and no further processes.
    with parallel_config("threading"), suppress(EOFError, ConnectionError):  # the parent is gone
        while True:
            job = jobs[connection.recv()]
            try:
                outcome = job()
            except Exception as error:
                outcome = error
            print(end="", flush=True)  # what the job printed, since the process will be killed
            connection.send(outcome)


def _become_worker() -> None:
    """Set what a new worker of joblib's would start with."""
    for number in signal.SIGINT, signal.SIGTERM:
        if callable(signal.getsignal(number)):  # the parent reports an interrupt
            signal.signal(number, signal.SIG_DFL)
    np.random.seed()  # or an unseeded estimator would draw the same numbers in every process
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # the other workers have the other cores


def _receive(connection: Connection) -> Any:
    try:
        outcome = connection.recv()
    except (EOFError, OSError) as error:
        raise BrokenProcessPool from error
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
