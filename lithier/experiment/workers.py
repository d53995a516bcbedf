"""Run groups of cells in processes on this machine, or on a Dask cluster.

A cluster needs lithier on every machine, and no shared disk.
"""

import logging
import os
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from functools import cache, partial
from math import ceil
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

import psutil
from joblib import Parallel, delayed

from lithier.compiled import NOTICE
from lithier.config.cells import Cell
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError, quoted_list
from lithier.experiment.cache import Cache, code_digest
from lithier.experiment.fetch import source_key
from lithier.experiment.forks import can_fork, run_in_forks
from lithier.experiment.results import CellResult
from lithier.experiment.split import split_key
from lithier.experiment.stages import run_cells

Finished = tuple[str, CellResult]
_CONNECT_SECONDS = 8
_WAIT_FOR_WORKERS_SECONDS = 60
_TASKS_PER_WORKER = 4  # keeps tasks small, so that little is lost if a worker dies
_MAX_ATTEMPTS = 4


class Task(NamedTuple):
    """Cells that one worker runs in sequence."""

    dataset: Dataset
    cells: dict[str, Cell]  # by cache key
    until: str


class Workers(Protocol):
    """The interface for running tasks, on local processes or on a cluster."""

    @property
    def n_tasks(self) -> int:
        """The number of tasks needed to keep the workers busy."""

    def run(self, tasks: Sequence[Task], store: Cache | None) -> Iterator[Finished]:
        """Yield each cell's result, in any order, after storing it."""


def make_tasks(
    cells: Mapping[str, Cell], datasets: Mapping[str, Dataset], until: str, min_tasks: int
) -> list[Task]:
    """Make one task per split, so that shared stages run once. Split further only to keep workers busy."""
    # From coarse to fine: a whole split, the cells that share their matrices, and single cells.
    groupings: list[Callable[[Cell], object]] = [
        lambda _: "",
        lambda cell: (cell.features, cell.weighting, cell.selection),
        repr,
    ]
    for within_split in groupings:
        groups: dict[str, Task] = {}
        for key, cell in cells.items():
            group = f"{split_key(cell)} {within_split(cell)}"
            if group not in groups:
                groups[group] = Task(datasets[source_key(cell.dataset)], {}, until)
            groups[group].cells[key] = cell
        if len(groups) >= min_tasks:
            break
    return _with_last_round_filled(list(groups.values()), min_tasks)


def _with_last_round_filled(tasks: list[Task], min_tasks: int) -> list[Task]:
    """Divide the tasks of the last round among the workers that it would leave idle."""
    n_in_last_round = len(tasks) % min_tasks
    if not n_in_last_round:
        return tasks
    n_parts = min_tasks // n_in_last_round
    parts = [part for task in tasks[-n_in_last_round:] for part in _divide(task, n_parts)]
    return tasks[:-n_in_last_round] + parts


def _divide(task: Task, n_parts: int) -> list[Task]:
    """Cut a task into runs of consecutive cells, since those share the most stages."""
    cells = list(task.cells.items())
    size = ceil(len(cells) / n_parts)
    return [task._replace(cells=dict(cells[first : first + size])) for first in range(0, len(cells), size)]


def work(task: Task, store: Cache | None) -> Iterator[Finished]:
    """Run a task in this process, storing each cell as it ends."""
    results = run_cells(task.dataset, list(task.cells.values()), task.until)
    for key, result in zip(task.cells, results, strict=True):
        if store:
            store.put(key, result)
        yield key, result


class LocalWorkers(NamedTuple):
    """A pool of `n_tasks` processes on this machine."""

    n_tasks: int

    def run(self, tasks: Sequence[Task], store: Cache | None) -> Iterator[Finished]:
        """Yield each cell's result, in any order, after storing it."""
        if min(self.n_tasks, len(tasks)) <= 1:
            for task in tasks:
                yield from work(task, store)
            return
        # The tasks are alike, so if the first has to compile, it gives the notice for all.
        jobs = []
        for number, task in enumerate(tasks):
            is_quiet = NOTICE.is_given or number > 0
            jobs.append(partial(_work_in_subprocess, task, store, os.getpid(), is_quiet))
        paths = {path for task in tasks for cell in task.cells.values() for path in cell.import_paths()}
        run_jobs = run_in_forks if can_fork(paths) else _run_in_new_processes
        try:
            with closing(run_jobs(jobs, self.n_tasks)) as results:
                for finished in results:
                    yield from finished
        except BrokenProcessPool as error:
            raise LithierError(
                "A worker was killed, most likely for lack of memory. "
                "The finished cells are kept; run again, with fewer --jobs."
            ) from error


def _run_in_new_processes(
    jobs: Sequence[Callable[[], list[Finished]]], n_processes: int
) -> Generator[list[Finished], None, None]:
    parallel = Parallel(n_processes, return_as="generator_unordered", batch_size=1)
    return parallel(delayed(job)() for job in jobs)


def _work_in_subprocess(task: Task, store: Cache | None, parent: int, is_quiet: bool) -> list[Finished]:
    _exit_with_parent(parent)
    NOTICE.is_given |= is_quiet
    return list(work(task, store))


@cache
def _exit_with_parent(parent: int) -> None:
    """Exit when the parent process dies, since a killed parent cannot stop its workers."""

    def watch() -> None:
        while psutil.pid_exists(parent) and os.getppid() == first_parent:
            time.sleep(0.5)
        os._exit(1)

    first_parent = os.getppid()
    if parent != os.getpid():  # joblib runs tasks in the parent if it cannot start processes
        threading.Thread(target=watch, daemon=True).start()


class Cluster(NamedTuple):
    """The workers of a Dask scheduler."""

    client: Any

    @property
    def n_tasks(self) -> int:
        """The number of tasks needed to keep the workers busy. Each worker runs one cell at a time."""
        return _TASKS_PER_WORKER * max(1, len(self.client.nthreads()))

    def run(self, tasks: Sequence[Task], store: Cache | None) -> Iterator[Finished]:
        """Yield each cell's result, in any order, after storing it."""
        for key, result in self._run_with_retries(tasks, _MAX_ATTEMPTS):
            if store:
                store.put(key, result)
            yield key, result

    def _run_with_retries(self, tasks: Sequence[Task], attempts_left: int) -> Iterator[Finished]:
        """Run the tasks, resubmitting those that Dask cancels because their data was lost with a worker."""
        from distributed import as_completed

        pending = self._submit(tasks)
        cancelled = []
        for future in as_completed(list(pending), loop=self.client.loop):
            task = pending.pop(future)
            try:
                yield from future.result()
            except Exception as error:
                if isinstance(error, CancelledError) and attempts_left > 1:
                    cancelled.append(task)
                else:
                    cause = f"The cluster could not run it: {type(error).__name__}: {error}"
                    yield from ((key, CellResult(error=cause)) for key in task.cells)
        if cancelled:
            _wait_for_a_worker(self.client)
            yield from self._run_with_retries(cancelled, attempts_left - 1)

    def _submit(self, tasks: Sequence[Task]) -> dict[Any, Task]:
        _require_lithier(self.client)  # again, as workers may have joined
        datasets = {id(task.dataset): task.dataset for task in tasks}
        sent = {
            key: self.client.scatter([dataset], broadcast=True, hash=False)[0]
            for key, dataset in datasets.items()
        }
        pending = {}
        for task in tasks:
            dataset = sent[id(task.dataset)]
            future = self.client.submit(
                _work_on_cluster, dataset, task.cells, task.until, code_digest(), pure=False
            )
            pending[future] = task
        return pending


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Connect to the scheduler at this address, and wait until it has a worker."""
    try:
        from distributed import Client
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise LithierError("--scheduler needs Dask. Install lithier with its `cluster` extra.") from error
    for name in "distributed", "distributed.client":  # Dask gives the second a level of its own
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LithierError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from error
    with client:
        try:
            _wait_for_a_worker(client)
            _require_lithier(client)
            yield Cluster(client)
        except Exception as error:  # its type depends on the call that the loss interrupts
            if client.status == "running" and not isinstance(error, CommClosedError):
                raise
            raise LithierError(
                f"The connection to the Dask cluster at {address} was lost. "
                "The finished cells are kept; run again once its scheduler is back."
            ) from error


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
    except TimeoutError as error:
        raise LithierError(
            "The scheduler has no workers. Start some with "
            f"`dask worker {client.scheduler.address} --nworkers auto --nthreads 1`."
        ) from error


def _require_lithier(client: Any) -> None:
    """Check that the scheduler and all workers can import lithier, since both unpickle tasks.

    The probe is a standard-library function, so it can be unpickled without lithier.
    """
    probe = f"{__name__}:__name__"
    answers = client.run(resolve_name, probe, on_error="return")
    try:
        client.run_on_scheduler(resolve_name, probe)
    except ImportError as error:
        answers[client.scheduler.address] = error
    errors = {address: answer for address, answer in answers.items() if isinstance(answer, Exception)}
    if errors:
        raise LithierError(
            f"lithier cannot be imported at {quoted_list(errors, most=3)} "
            f"({next(iter(errors.values()))}). Install "
            "this version, with its `cluster` extra, for the scheduler and every worker, and restart them."
        )


def _work_on_cluster(
    dataset: Dataset, cells: dict[str, Cell], until: str, expected_code: str
) -> list[Finished]:
    if code_digest() != expected_code:  # its results would be cached as this machine's
        raise LithierError(
            "A worker has another version of lithier, or of a numerical library, than this machine."
        )
    return list(work(Task(dataset, cells, until), None))
