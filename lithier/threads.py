"""Thread pools for kernels that release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` stands for. None follows `joblib.parallel_config`."""
    from joblib import effective_n_jobs  # slow to import, and one text needs no threads

    return effective_n_jobs(n_jobs)


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None) -> list[Result]:
    """Apply `work` to each item in threads, and return the results in order.

    joblib is not used because its threads poll every 10 ms, which is longer than most batches take.
    """
    return list(thread_stream(work, items, n_jobs))


def thread_stream(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, so that the caller need not keep all results."""
    if len(items) <= 1 or n_jobs == 1 or (n_threads := count_threads(n_jobs)) == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(min(n_threads, len(items))) as pool:
        yield from pool.map(work, items)
