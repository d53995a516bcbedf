"""Hand groups of cells to an existing Dask cluster. It needs lithier throughout, and no shared disk."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any, NamedTuple

from lithier.config.cell import Cell
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError, some
from lithier.experiment.cache import Cache
from lithier.experiment.code_digest import code_digest
from lithier.experiment.outcome import Outcome
from lithier.experiment.workers import Finished, Task, work

_CONNECT_SECONDS = 8
_WAIT_FOR_WORKERS_SECONDS = 60
_TASKS_A_WORKER = 4  # a task that is lost with its worker should be a small one
_MOST_SENDINGS = 4


class Cluster(NamedTuple):
    """The workers of a Dask scheduler."""

    client: Any

    @property
    def n_tasks(self) -> int:
        """How many tasks it takes to keep the workers busy. Each runs one cell at a time."""
        return _TASKS_A_WORKER * max(1, len(self.client.nthreads()))

    def run(self, tasks: Sequence[Task], store: Cache | None) -> Iterator[Finished]:
        """Each cell's outcome, in any order, once it is in the store."""
        for key, outcome in self._outcomes(tasks, _MOST_SENDINGS):
            if store:
                store.put(key, outcome)
            yield key, outcome

    def _outcomes(self, tasks: Sequence[Task], sendings_left: int) -> Iterator[Finished]:
        """Dask reruns a lost worker's tasks, but cancels them if their data went too. Those are sent anew."""
        from distributed import as_completed

        pending, cancelled = self._submit(tasks), []
        for future in as_completed(list(pending), loop=self.client.loop):
            task = pending.pop(future)
            try:
                yield from future.result()
            except Exception as error:
                if isinstance(error, CancelledError) and sendings_left > 1:
                    cancelled.append(task)
                else:
                    cause = f"The cluster could not run it: {type(error).__name__}: {error}"
                    yield from ((key, Outcome(error=cause)) for key in task.cells)
        if cancelled:
            _wait_for_a_worker(self.client)
            yield from self._outcomes(cancelled, sendings_left - 1)

    def _submit(self, tasks: Sequence[Task]) -> dict[Any, Task]:
        _require_lithier(self.client)  # again, as workers may have joined
        datasets = {id(task.dataset): task.dataset for task in tasks}
        sent = {
            key: self.client.scatter([each], broadcast=True, hash=False)[0] for key, each in datasets.items()
        }
        return {
            self.client.submit(
                _work, sent[id(task.dataset)], task.cells, task.until, code_digest(), pure=False
            ): task
            for task in tasks
        }


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """The cluster of the scheduler at this address, once it has a worker."""
    try:
        from distributed import Client
    except ImportError as error:
        raise LithierError("--scheduler needs Dask. Install lithier with its `cluster` extra.") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LithierError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from error
    with client:
        _wait_for_a_worker(client)
        _require_lithier(client)
        yield Cluster(client)


def _wait_for_a_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
    except TimeoutError as error:
        raise LithierError(
            "The scheduler has no workers. Start some with "
            f"`dask worker {client.scheduler.address} --nworkers auto --nthreads 1`."
        ) from error


def _require_lithier(client: Any) -> None:
    """Dask unpickles a task on the scheduler and on the worker. The probe is one that needs no lithier."""
    probe = f"{__name__}:__name__"
    answers = client.run(resolve_name, probe, on_error="return")
    try:
        client.run_on_scheduler(resolve_name, probe)
    except ImportError as error:
        answers[client.scheduler.address] = error
    if errors := {address: answer for address, answer in answers.items() if isinstance(answer, Exception)}:
        raise LithierError(
            f"lithier cannot be imported at {some(errors, most=3)} ({next(iter(errors.values()))}). Install "
            "this version, with its `cluster` extra, for the scheduler and every worker, and restart them."
        )


def _work(dataset: Dataset, cells: dict[str, Cell], until: str, expected_code: str) -> list[Finished]:
    if code_digest() != expected_code:  # its results would be cached as this machine's
        raise LithierError(
            "A worker has another version of lithier, or of a numerical library, than this machine."
        )
    return list(work(Task(dataset, cells, until), None))
