"""Hand groups of cells to processes on this machine."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import NamedTuple, Protocol

import psutil
from joblib import Parallel, delayed

from lithier.config.cell import Cell
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.cache import Cache
from lithier.experiment.fetch import source_key
from lithier.experiment.outcome import Outcome
from lithier.experiment.partition import split_key
from lithier.experiment.stages import run_cells

Finished = tuple[str, Outcome]


class Task(NamedTuple):
    """Cells that one worker runs in a row."""

    dataset: Dataset
    cells: dict[str, Cell]  # by cache key
    until: str


class Workers(Protocol):
    """Whatever runs tasks: local processes, or a cluster."""

    @property
    def n_tasks(self) -> int:
        """How many tasks it takes to keep them busy."""

    def run(self, tasks: Sequence[Task], store: Cache | None) -> Iterator[Finished]:
        """Each cell's outcome, in any order, once it is in the store."""


def make_tasks(
    cells: Mapping[str, Cell], datasets: Mapping[str, Dataset], until: str, fewest: int
) -> list[Task]:
    """A task a split, so that shared stages run once; finer only where workers would stand idle."""
    groupings: list[Callable[[Cell], object]] = [
        lambda _: "",
        lambda cell: (cell.features, cell.weighting, cell.selection),
        repr,
    ]
    for within_split in groupings:
        groups: dict[str, Task] = {}
        for key, cell in cells.items():
            task = Task(datasets[source_key(cell.dataset)], {}, until)
            groups.setdefault(f"{split_key(cell)} {within_split(cell)}", task).cells[key] = cell
        if len(groups) >= fewest:
            break
    return list(groups.values())


def work(task: Task, store: Cache | None) -> Iterator[Finished]:
    """Run a task in this process, storing each cell as it ends."""
    for key, outcome in zip(
        task.cells, run_cells(task.dataset, [*task.cells.values()], task.until), strict=True
    ):
        if store:
            store.put(key, outcome)
        yield key, outcome


class LocalWorkers(NamedTuple):
    """This many processes on this machine."""

    n_tasks: int

    def run(self, tasks: Sequence[Task], store: Cache | None) -> Iterator[Finished]:
        """Each cell's outcome, in any order, once it is in the store."""
        if min(self.n_tasks, len(tasks)) <= 1:
            for task in tasks:
                yield from work(task, store)
            return
        parallel = Parallel(self.n_tasks, return_as="generator_unordered", batch_size=1)
        try:
            for finished in parallel(delayed(_work_apart)(task, store, os.getpid()) for task in tasks):
                yield from finished
        except BrokenProcessPool as error:
            raise LithierError(
                "A worker was ended from outside, most likely for lack of memory. "
                "The finished cells are kept; run again, with fewer --jobs."
            ) from error


def _work_apart(task: Task, store: Cache | None, parent: int) -> list[Finished]:
    _end_with(parent)
    return list(work(task, store))


@cache
def _end_with(parent: int) -> None:
    """A parent that is killed outright cannot end its workers, so they watch for it."""

    def watch() -> None:
        while psutil.pid_exists(parent) and os.getppid() == first_parent:
            time.sleep(0.5)
        os._exit(1)

    first_parent = os.getppid()
    if parent != os.getpid():  # joblib runs tasks in place where it cannot start processes
        threading.Thread(target=watch, daemon=True).start()
