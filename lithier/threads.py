"""Thread pools for kernels that release the GIL."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from threading import Thread
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def count_threads(n_jobs: int | None) -> int:
    """Return the number of threads that `n_jobs` stands for. None follows `joblib.parallel_config`."""
    from joblib import effective_n_jobs  # slow to import, and one text needs no threads

    return effective_n_jobs(n_jobs)


def in_background(work: Callable[[Item], Result], item: Item) -> Callable[[], Result]:
    """Start the work in a thread, and return the function that waits for its result."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work(item))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=run, daemon=True).start()  # a pool's thread would be waited for, even after Ctrl-C
    return future.result


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None) -> list[Result]:
    """Apply `work` to each item in threads, and return the results in order.

    joblib is not used because its threads poll every 10 ms, which is longer than most batches take.
    """
    return list(thread_stream(work, items, n_jobs if len(items) > 1 else 1, most_ahead=len(items)))


def thread_stream(
    work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None, most_ahead: int = 1
) -> Generator[Result, None, None]:
    """Yield `work(item)` for each item in order, taking only `most_ahead` more items than there are threads.

    If taking an item raises an error, the results of the earlier ones come first.
    """
    rest = iter(items)
    first = list(islice(rest, 1))
    if not first or n_jobs == 1 or (n_threads := count_threads(n_jobs)) == 1:
        yield from map(work, chain(first, rest))
        return
    pool = ThreadPoolExecutor(n_threads)
    pending = deque([pool.submit(work, first.pop())])
    try:
        while True:
            try:
                pending.append(pool.submit(work, next(rest)))
            except Exception as error:
                while pending:
                    yield pending.popleft().result()
                if isinstance(error, StopIteration):
                    return
                raise
            if len(pending) >= n_threads + most_ahead:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
