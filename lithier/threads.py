"""Threads for kernels that release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """How many threads `n_jobs` stands for now: None follows `joblib.parallel_config`."""
    from joblib import effective_n_jobs  # slow to import, and one text needs no threads

    return effective_n_jobs(n_jobs)


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None) -> list[Result]:
    """`work` on each item, in order. joblib's threads poll every 10 ms, longer than most batches take."""
    n_threads = min(count_threads(n_jobs), len(items)) if len(items) > 1 else 1
    if n_threads == 1:
        return [work(item) for item in items]
    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(work, items))
