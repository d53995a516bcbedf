from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lithier import escape
from lithier.errors import LithierError, some, warn

if TYPE_CHECKING:
    from lithier.config.plan import Plan
    from lithier.experiment.results import Results
    from lithier.experiment.workers import Finished
    from lithier.study.running import Ran

STAGES = ("fetch", "vectorize", "build-hierarchy", "train", "evaluate", "t-test")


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
    from lithier.config.plan import make_plan
    from lithier.study.folders import check_folder, check_index, check_stage_file
    from lithier.study.running import RunOptions, run_plans

    plans = [make_plan(config, overrides) for config in configs]
    names = [plan.name for plan in plans]
    if len(set(names)) < len(names):
        raise LithierError(f"Two configs would write to one folder: {some(names)}. Rename one.")
    if dry_run:
        click.echo("\n\n".join(map(_grid_of, plans)))
        return
    root, writes_reports = out or Path("results"), until in ("evaluate", "t-test")
    folders = {name: out if out and len(plans) == 1 else root / name for name in names}
    for plan in plans:
        if writes_reports:
            check_folder(folders[plan.name], plan)
        elif until != "fetch":
            check_stage_file(folders[plan.name] / f"{until}.csv", plan)
    if has_index := writes_reports and len(plans) > 1:
        check_index(root, plans)
    ran = run_plans(plans, RunOptions(jobs, scheduler, until, force), _bar)
    if writes_reports:
        commands = {name: _command(config, overrides) for name, config in zip(names, configs, strict=True)}
        _write_reports(ran, folders, until == "t-test", root if has_index else None, commands)
    else:
        _write_stage(ran.results, folders, until)
    ran.raise_for_problems()


def _command(config: str, overrides: Sequence[str]) -> str:
    return shlex.join(["lithier", "run", config, *(part for each in overrides for part in ("--set", each))])


def _grid_of(plan: Plan) -> str:
    from lithier.config.axes import AXES

    config = plan.config
    lines = {axis: ", ".join(choice.label for choice in plan.choices(axis)) for axis in AXES}
    lines["repeats"] = str(config.repeats)
    if config.most_repeats > config.repeats:
        lines["repeats"] += f", and {config.most_repeats} for the cells of claims"
    lines |= {key: ", ".join(getattr(config, key)) for key in ("variants", "tables", "figures", "claims")}
    listed = [f"  {key + ':':12}{escape.terminal(text)}" for key, text in lines.items() if text]
    return "\n".join([f"{plan.name}: {len(plan.cells)} cells", *listed])


def _bar(name: str, finished: Iterator[Finished], n_cached: int, n_cells: int) -> Iterable[Finished]:
    from tqdm import tqdm

    click.echo(f"{name}: {n_cells} cells, {n_cached} cached", err=True)
    return tqdm(finished, name, n_cells, leave=False, initial=n_cached, unit="cell", disable=None)


def _write_stage(study: Sequence[Results], folders: Mapping[str, Path], stage: str) -> None:
    """What a run that stopped early found goes under the stage's name, to spare a full run's files."""
    from lithier.files import write_text
    from lithier.report.display import as_csv

    for results in study:
        if stage == "fetch":
            click.echo("\n".join(f"{name}: {used.description}" for name, used in results.data.items()))
        elif results.finished:
            write_text(path := folders[results.plan.name] / f"{stage}.csv", as_csv(results.runs()))
            click.echo(path)


def _write_reports(
    ran: Ran, folders: Mapping[str, Path], with_tests: bool, root: Path | None, commands: Mapping[str, str]
) -> None:
    """With an index in `root`, if any. A run in which every cell failed leaves an earlier report as it is."""
    from lithier.report.index import index_files, index_page, make_reports
    from lithier.study.folders import write_results

    reports = make_reports([results for results in ran.results if results.finished], with_tests)
    placed = {folders[report.results.plan.name]: report for report in reports}
    index = (root, index_files(root, reports, commands, list(ran.missing))) if root and reports else None
    write_results(placed, index)
    for folder, report in placed.items():
        for note in report.notes:
            warn(note)
        click.echo(folder / "report.md")
    if root and reports:
        click.echo(root / index_page(root))
