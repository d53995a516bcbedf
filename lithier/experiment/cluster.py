"""Hand groups of cells to an existing Dask cluster. Its workers need lithier, and no shared disk."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from lithier.config.cell import Cell
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.cache import Cache
from lithier.experiment.code_digest import code_digest
from lithier.experiment.outcome import Outcome
from lithier.experiment.workers import Finished, Task, work

_CONNECT_SECONDS = 8
_WAIT_FOR_WORKERS_SECONDS = 60
_TASKS_A_THREAD = 4  # a task that is lost with its worker should be a small one


class Cluster(NamedTuple):
    client: Any

    @property
    def n_tasks(self) -> int:
        return _TASKS_A_THREAD * max(1, sum(self.client.nthreads().values()))

    def run(self, tasks: Sequence[Task], store: Cache | None) -> Iterator[Finished]:
        from distributed import as_completed

        datasets = {id(task.dataset): task.dataset for task in tasks}
        sent = {
            key: self.client.scatter([each], broadcast=True, hash=False)[0] for key, each in datasets.items()
        }
        pending = {
            self.client.submit(
                _work, sent[id(task.dataset)], task.cells, task.until, code_digest(), pure=False
            ): task
            for task in tasks
        }
        for future in as_completed(list(pending), loop=self.client.loop):
            for key, outcome in _result(future, pending.pop(future)):
                if store:
                    store.put(key, outcome)
                yield key, outcome


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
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
        try:
            client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS_SECONDS)
        except TimeoutError as error:
            raise LithierError(
                f"The scheduler has no workers. Start some with `dask worker {address}`."
            ) from error
        yield Cluster(client)


def _work(dataset: Dataset, cells: dict[str, Cell], until: str, expected_code: str) -> list[Finished]:
    if code_digest() != expected_code:  # its results would be cached as this machine's
        raise LithierError(
            "A worker has another version of lithier, or of a numerical library, than this machine."
        )
    return list(work(Task(dataset, cells, until), None))


def _result(future: Any, task: Task) -> list[Finished]:
    try:
        return future.result()
    except Exception as error:
        cause = f"The cluster could not run it: {type(error).__name__}: {error}"
        return [(key, Outcome(error=cause)) for key in task.cells]
