"""Run a study and then report on it. `lithier run` and `lithier.run` both call `run_study`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import cpu_count

from lithier.config.plan import Plan, make_plan
from lithier.datasets.data_files import MissingData
from lithier.errors import LithierError, warn
from lithier.experiment.cache import Cache
from lithier.experiment.results import Results
from lithier.experiment.runner import run_plan
from lithier.experiment.workers import Finished, LocalWorkers, Workers, connect
from lithier.files import cache_home, check_cache_writable, write_all
from lithier.report.display import as_csv
from lithier.report.document import Report, make_reports
from lithier.report.index import index_files, index_page
from lithier.study.folders import check_folder, check_index, check_stage_file, write_results
from lithier.study.report_cache import cached_report

NamedProgress = Callable[
    [str, Iterator[Finished], int, int], Iterable[Finished]
]  # takes the plan's name first
_MAX_FAILURES_SHOWN = 10


@dataclass(frozen=True)
class Study:
    """The results of a config: the contents of `runs.csv` and `tables/verdicts.csv` as data frames."""

    runs: pd.DataFrame
    verdicts: pd.DataFrame  # empty if the config has no claims


def run(
    config: str | PathLike | Mapping[str, Any],
    out: str | PathLike | None = None,
    *,
    overrides: Sequence[str] = (),
    jobs: int | None = None,
    force: bool = False,
    scheduler: str | None = None,
) -> Study:
    """Run a config, as `lithier run` does, and return its runs and verdicts.

    `config` is a YAML file, the name of a shipped config, or a mapping with the same content as such a file.
    The report is written only if `out` names a folder. `overrides` are the `KEY=VALUE`s of `--set`, and the
    other arguments match the flags of the same names. If a cell fails, `LithierError` is raised after the
    other cells are cached and written.
    """
    plan = make_plan(config, overrides)
    folders = {} if out is None else {plan.name: Path(out)}
    study = run_study([plan], folders, RunOptions(jobs, scheduler, force=force, needs_verdicts=True))
    study.raise_for_problems()
    verdicts = study.reports[0].verdicts
    return Study(study.results[0].frame(), pd.DataFrame() if verdicts is None else verdicts)


class RunOptions(NamedTuple):
    """The flags of `lithier run` that say where and how far the cells run."""

    jobs: int | None = None
    scheduler: str | None = None
    until: str = "t-test"
    force: bool = False
    needs_verdicts: bool = False  # as a frame, which a cached report does not have


@dataclass
class StudyRun:
    """The outcome of running one or more plans."""

    results: list[Results] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)  # why a plan could not run, by its name
    reports: list[Report] = field(default_factory=list)  # empty if the report came from the cache
    written: list[Path] = field(default_factory=list)  # the files to point the user to

    def raise_for_problems(self) -> None:
        """Raise one error for all missing data and failed cells, if there are any."""
        problems = [
            f"{', '.join(name for name, why in self.missing.items() if why == cause)} did not run. {cause}"
            for cause in dict.fromkeys(self.missing.values())
        ]
        if failures := [
            f"{cell}\n    {error}" for results in self.results for cell, error in results.failures
        ]:
            heading = f"{len(failures)} cell(s) failed, among them:"
            problems.append("\n  ".join([heading, *failures[:_MAX_FAILURES_SHOWN]]))
        if problems:
            raise LithierError("\n".join(problems))


def _no_progress(name: str, finished: Iterator[Finished], n_cached: int, n_cells: int) -> Iterable[Finished]:
    return finished


def run_study(
    plans: Sequence[Plan],
    folders: Mapping[str, Path],
    options: RunOptions,
    progress: NamedProgress = _no_progress,
) -> StudyRun:
    """Check the folders, run the plans, judge their claims, and write the reports.

    With no `folders`, nothing is written. Several plans also get an index, in their parent folder.
    """
    has_reports = options.until in ("evaluate", "t-test")
    index_folder = folders[plans[0].name].parent if has_reports and len(folders) > 1 else None
    for plan in plans if folders else ():
        if has_reports:
            check_folder(folders[plan.name], plan)
        elif options.until != "fetch":
            check_stage_file(folders[plan.name] / f"{options.until}.csv", plan)
    if index_folder:
        check_index(index_folder, plans)

    study = _run_plans(plans, options, progress)
    # A plan in which every cell failed leaves its earlier report as it is.
    finished = [results for results in study.results if results.finished]
    if has_reports and finished:
        _report(study, finished, folders, index_folder, options)
    elif folders and not has_reports:  # named after the stage, so that a full run's files are kept
        for results in finished:
            study.written.append(folders[results.plan.name] / f"{options.until}.csv")
            write_all({study.written[-1]: as_csv(results.frame()).encode()})
    return study


def _run_plans(plans: Sequence[Plan], options: RunOptions, progress: NamedProgress) -> StudyRun:
    """Run each plan in turn. A plan whose data is missing does not stop the others."""
    check_cache_writable()
    study, cache = StudyRun(), Cache(cache_home())
    with _start_workers(options) as workers:
        for plan in plans:
            try:
                plan_progress = partial(progress, plan.name)
                study.results.append(
                    run_plan(plan, workers, cache, options.until, options.force, plan_progress)
                )
            except MissingData as error:
                study.missing[plan.name] = str(error)
    for results in study.results:
        for message in results.warnings:
            warn(message)
    return study


def _report(
    study: StudyRun,
    finished: Sequence[Results],
    folders: Mapping[str, Path],
    index_folder: Path | None,
    options: RunOptions,
) -> None:
    """Judge the claims, and write each report and any index."""
    paths = [folders[results.plan.name] for results in finished] if folders else []

    def make() -> list[Report]:
        study.reports = make_reports(finished, options.until == "t-test", paths[0].parent if paths else None)
        return study.reports

    if paths and not (index_folder or options.force or options.needs_verdicts):
        rendered = [cached_report(finished[0], paths[0], options.until, lambda: make()[0].render())]
    else:
        rendered = [report.render() for report in make() if paths]
    study.written, index = [path / "report.md" for path in paths], None
    if index_folder:
        index = index_folder, index_files(index_folder, study.reports, list(study.missing))
        study.written.append(index_folder / index_page(index_folder))
    if paths:
        write_results(dict(zip(paths, rendered, strict=True)), index)
    for note in (note for report in rendered or study.reports for note in report.notes):
        warn(note)


def _start_workers(options: RunOptions) -> AbstractContextManager[Workers]:
    if options.scheduler:
        return connect(options.scheduler)
    return nullcontext(LocalWorkers(options.jobs or cpu_count()))
