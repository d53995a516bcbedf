"""Run several plans on one set of workers, and gather what went wrong."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

from joblib import cpu_count

from lithier.config.plan import Plan
from lithier.datasets.dataset import MissingData
from lithier.errors import LithierError, warn
from lithier.experiment.cache import Cache
from lithier.experiment.cluster import connect
from lithier.experiment.results import Results
from lithier.experiment.runner import run_plan
from lithier.experiment.workers import Finished, LocalWorkers, Workers
from lithier.files import cache_home, check_cache_writable

NamedProgress = Callable[[str, Iterator[Finished], int, int], Iterable[Finished]]  # first the plan's name
_MOST_FAILURES_SHOWN = 10


class RunOptions(NamedTuple):
    """The flags of `lithier run` that say where and how far the cells run."""

    jobs: int | None = None
    scheduler: str | None = None
    until: str = "t-test"
    force: bool = False


class Ran(NamedTuple):
    """The results of the plans that could run, and by name why the others could not."""

    results: list[Results]
    missing: dict[str, str]

    def raise_for_problems(self) -> None:
        """Raise one error for all missing data and failed cells, if there are any."""
        problems = [
            f"{', '.join(name for name, own in self.missing.items() if own == cause)} did not run. {cause}"
            for cause in dict.fromkeys(self.missing.values())
        ]
        if failures := [f"{cell}\n    {error}" for each in self.results for cell, error in each.failures]:
            heading = f"{len(failures)} cell(s) failed, among them:"
            problems.append("\n  ".join([heading, *failures[:_MOST_FAILURES_SHOWN]]))
        if problems:
            raise LithierError("\n".join(problems))


def _silently(name: str, finished: Iterator[Finished], n_cached: int, n_cells: int) -> Iterable[Finished]:
    return finished


def run_plans(plans: Sequence[Plan], options: RunOptions, progress: NamedProgress = _silently) -> Ran:
    """Run each plan in turn. One whose data is missing does not stop the others."""
    check_cache_writable()
    ran, cache = Ran([], {}), Cache(cache_home())
    with _workers(options) as workers:
        for plan in plans:
            try:
                results = run_plan(
                    plan, workers, cache, options.until, options.force, partial(progress, plan.name)
                )
                ran.results.append(results)
            except MissingData as error:
                ran.missing[plan.name] = str(error)
    for results in ran.results:
        for message in results.warnings + [f"{name} is absent, and left out." for name in results.left_out]:
            warn(message)
    return ran


def _workers(options: RunOptions) -> AbstractContextManager[Workers]:
    if options.scheduler:
        return connect(options.scheduler)
    return nullcontext(LocalWorkers(options.jobs or cpu_count()))
