from __future__ import annotations

import shlex
import signal
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lithier import escape
from lithier.errors import LithierError, some, warn

if TYPE_CHECKING:
    from lithier.config.plan import Plan
    from lithier.experiment.runner import Results
    from lithier.experiment.workers import Finished, Workers
    from lithier.report.report import Report

STAGES = ("fetch", "vectorize", "build-hierarchy", "train", "evaluate", "t-test")
_MOST_FAILURES_SHOWN = 10


@click.command("run")
@click.argument("configs", metavar="CONFIG...", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write to; with several configs, each gets one inside it.  [default: results/NAME]",
)
@click.option("--jobs", "-j", type=click.IntRange(1), help="Worker processes.  [default: all cores]")
@click.option("--set", "overrides", metavar="KEY=VALUE", multiple=True, help="Change a key, as in repeats=2.")
@click.option("--until", type=click.Choice(STAGES), default=STAGES[-1], help="Stop after this stage.")
@click.option("--dry-run", is_flag=True, help="Check the config and show its grid; run nothing.")
@click.option("--force", is_flag=True, help="Compute cached cells again.")
@click.option("--scheduler", metavar="ADDRESS", help="Send the cells to this Dask scheduler.")
def command(
    configs: Sequence[str],
    out: Path | None,
    jobs: int | None,
    overrides: Sequence[str],
    until: str,
    dry_run: bool,
    force: bool,
    scheduler: str | None,
) -> None:
    """Run experiments, and write their tables and reports.

    A CONFIG is a YAML file, or the name of one that `lithier list` shows.
    """
    from joblib import cpu_count

    from lithier.config.plan import make_plan
    from lithier.experiment.cluster import connect
    from lithier.experiment.workers import LocalWorkers

    plans = [make_plan(config, overrides) for config in configs]
    names = [plan.name for plan in plans]
    if len(set(names)) < len(names):
        raise LithierError(f"Two configs would write to one folder: {some(names)}. Rename one.")
    if dry_run:
        click.echo("\n\n".join(map(_grid_of, plans)))
        return
    with connect(scheduler) if scheduler else nullcontext(LocalWorkers(jobs or cpu_count())) as workers:
        study, missing = _run_all(plans, workers, until, force)
    root = out or Path("results")
    folders = {name: out if out and len(plans) == 1 else root / name for name in names}
    options = [part for override in overrides for part in ("--set", override)]
    commands = {
        name: shlex.join(["lithier", "run", config, *options])
        for name, config in zip(names, configs, strict=True)
    }
    for results in study:
        for message in results.warnings + [f"{name} is absent, and left out." for name in results.left_out]:
            warn(message)
    reports = (_write_reports if until in STAGES[-2:] else _write_stage)(study, folders, until)
    if len(plans) > 1 and reports:
        from lithier.report.study import write_index

        click.echo(write_index(root, reports, commands, list(missing)))
    _end(study, missing)


def _grid_of(plan: Plan) -> str:
    from lithier.config.axes import AXES

    lines = {axis: ", ".join(choice.label for choice in plan.choices(axis)) for axis in AXES}
    lines |= {"repeats": str(plan.config.repeats)}
    lines |= {
        key: ", ".join(getattr(plan.config, key)) for key in ("variants", "tables", "figures", "claims")
    }
    listed = [f"  {key + ':':12}{escape.terminal(text)}" for key, text in lines.items() if text]
    return "\n".join([f"{plan.name}: {len(plan.cells)} cells", *listed])


def _run_all(
    plans: Sequence[Plan], workers: Workers, until: str, force: bool
) -> tuple[list[Results], dict[str, str]]:
    """The results of the plans that could run, and why the others could not."""
    from lithier.datasets.dataset import MissingData
    from lithier.experiment.cache import Cache
    from lithier.experiment.runner import run
    from lithier.files import cache_home

    study, missing = [], {}
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # ends the workers, as Ctrl-C does
    try:
        for plan in plans:
            try:
                study.append(run(plan, workers, Cache(cache_home()), until, force, partial(_bar, plan.name)))
            except MissingData as error:
                missing[plan.name] = str(error)
    finally:
        signal.signal(signal.SIGTERM, before)
    return study, missing


def _bar(name: str, finished: Iterator[Finished], n_cached: int, n_cells: int) -> Iterable[Finished]:
    from tqdm import tqdm

    click.echo(f"{name}: {n_cells} cells, {n_cached} cached", err=True)
    return tqdm(finished, name, n_cells, leave=False, initial=n_cached, unit="cell", disable=None)


def _write_stage(study: Sequence[Results], folders: dict[str, Path], stage: str) -> list[Report]:
    """What a run that stopped early found goes under the stage's name, to spare a full run's files."""
    from lithier.files import write_text
    from lithier.report.display import as_csv

    for results in study:
        if stage == "fetch":
            click.echo("\n".join(f"{name}: {used.description}" for name, used in results.data.items()))
        elif results.finished:
            write_text(path := folders[results.plan.name] / f"{stage}.csv", as_csv(results.frame()))
            click.echo(path)
    return []


def _write_reports(study: Sequence[Results], folders: dict[str, Path], stage: str) -> list[Report]:
    """A run in which every cell failed has nothing to put in the place of an earlier report."""
    from lithier.report.study import make_reports

    reports = make_reports([results for results in study if results.finished], with_tests=stage == "t-test")
    for report in reports:
        report.write(folder := folders[report.results.plan.name])
        for note in report.notes:
            warn(note)
        click.echo(folder / "report.md")
    return reports


def _end(study: Sequence[Results], missing: dict[str, str]) -> None:
    failures = [f"{cell}\n    {error}" for results in study for cell, error in results.failures]
    problems = [
        f"{', '.join(name for name in missing if missing[name] == cause)} did not run. {cause}"
        for cause in dict.fromkeys(missing.values())
    ]
    if failures:
        problems.append(
            "\n  ".join([f"{len(failures)} cell(s) failed, among them:", *failures[:_MOST_FAILURES_SHOWN]])
        )
    if problems:
        raise LithierError("\n".join(problems))
