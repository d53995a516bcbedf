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
from lithier.report.document import RenderedReport, Report, make_reports
from lithier.report.index import index_files, index_page
from lithier.study.folders import check_folder, check_index, check_stage_file, write_results
from lithier.study.report_cache import cached_report

# As the runner's `Progress`, with the plan's name first.
NamedProgress = Callable[[str, Iterator[Finished], int, int], Iterable[Finished]]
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

    If a cell fails, `LithierError` is raised after the other cells are cached and written.

    Parameters
    ----------
    config : str, path or mapping
        A YAML file, the name of a shipped config, or a mapping with the same content as such a file.
    out : str, path or None, default=None
        The folder to write the report to. Without one, no report is written.
    overrides : sequence of str, default=()
        Changes to the config, each a `KEY=VALUE` as for `--set`.
    jobs : int or None, default=None
        The number of worker processes; by default, one for each core.
    force : bool, default=False
        Whether to compute cached cells again.
    scheduler : str or None, default=None
        The address of a Dask scheduler to send the cells to.
    """
    plan = make_plan(config, overrides)
    folders = {}
    if out is not None:
        folders[plan.name] = Path(out)
    options = RunOptions(jobs=jobs, scheduler=scheduler, force=force, needs_verdicts=True)
    study = run_study([plan], folders, options)
    study.raise_for_problems()
    verdicts = study.reports[0].verdicts
    if verdicts is None:
        verdicts = pd.DataFrame()
    return Study(runs=study.results[0].frame(), verdicts=verdicts)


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
        problems = []
        for cause in dict.fromkeys(self.missing.values()):
            names = [name for name, why in self.missing.items() if why == cause]
            problems.append(f"{', '.join(names)} did not run. {cause}")
        failures = [f"{cell}\n    {error}" for results in self.results for cell, error in results.failures]
        if failures:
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
    index_folder = None
    if has_reports and len(folders) > 1:
        index_folder = folders[plans[0].name].parent
    if folders:
        for plan in plans:
            if has_reports:
                check_folder(folders[plan.name], plan)
            elif options.until != "fetch":
                check_stage_file(_stage_file(folders[plan.name], options), plan)
    if index_folder:
        check_index(index_folder, plans)

    study = _run_plans(plans, options, progress)
    # A plan in which every cell failed leaves its earlier report as it is.
    finished = [results for results in study.results if results.finished]
    if has_reports and finished:
        _report(study, finished, folders, index_folder, options)
    elif folders and not has_reports:
        for results in finished:
            path = _stage_file(folders[results.plan.name], options)
            write_all({path: as_csv(results.frame()).encode()})
            study.written.append(path)
    return study


def _stage_file(folder: Path, options: RunOptions) -> Path:
    """Return the output of `--until`. It is named after the stage, so that a full run's files are kept."""
    return folder / f"{options.until}.csv"


def _run_plans(plans: Sequence[Plan], options: RunOptions, progress: NamedProgress) -> StudyRun:
    """Run each plan in turn. A plan whose data is missing does not stop the others."""
    check_cache_writable()
    study = StudyRun()
    cache = Cache(cache_home())
    with _start_workers(options) as workers:
        for plan in plans:
            plan_progress = partial(progress, plan.name)
            try:
                results = run_plan(plan, workers, cache, options.until, options.force, plan_progress)
            except MissingData as error:
                study.missing[plan.name] = str(error)
            else:
                study.results.append(results)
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
    with_tests = options.until == "t-test"
    if not folders:
        study.reports = make_reports(finished, with_tests, None)
        _warn_of_notes(study.reports)
        return

    paths = [folders[results.plan.name] for results in finished]

    def render_all() -> list[RenderedReport]:
        study.reports = make_reports(finished, with_tests, paths[0].parent)
        return [report.render() for report in study.reports]

    if index_folder or options.force or options.needs_verdicts:
        rendered = render_all()
    else:  # there is one plan, and only its files are needed
        rendered = [cached_report(finished[0], paths[0], options.until, lambda: render_all()[0])]

    study.written = [path / "report.md" for path in paths]
    index = None
    if index_folder:
        index = index_folder, index_files(index_folder, study.reports, list(study.missing))
        study.written.append(index_folder / index_page(index_folder))
    write_results(dict(zip(paths, rendered, strict=True)), index)
    _warn_of_notes(rendered)


def _warn_of_notes(reports: Iterable[Report | RenderedReport]) -> None:
    for report in reports:
        for note in report.notes:
            warn(note)


def _start_workers(options: RunOptions) -> AbstractContextManager[Workers]:
    if options.scheduler:
        return connect(options.scheduler)
    return nullcontext(LocalWorkers(options.jobs or cpu_count()))
