"""`lithier run`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lithier import escape
from lithier.experiment import STAGES

if TYPE_CHECKING:
    from lithier.config.plan import Plan
    from lithier.experiment.workers import Finished

# Only a process with one thread can be forked, which spares each worker the imports. Cells use neither pool.
_NO_IDLE_THREADS = {"OPENBLAS_NUM_THREADS": "1", "JE_ARROW_MALLOC_CONF": "background_thread:false"}


@click.command("run")
@click.argument("configs", metavar="CONFIG...", nargs=-1, required=True)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The output folder; with several configs, each gets a subfolder.  [default: results/NAME]",
)
@click.option("--jobs", "-j", type=click.IntRange(1), help="Worker processes.  [default: all cores]")
@click.option(
    "--set", "overrides", metavar="KEY=VALUE", multiple=True, help="Override a config key, as in repeats=2."
)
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
    for name, value in _NO_IDLE_THREADS.items():  # libraries read these as they are imported
        os.environ.setdefault(name, value)
    from lithier.config.plan import make_plan, results_folders

    plans = [make_plan(config, overrides) for config in configs]
    folders = results_folders(plans, out)
    if dry_run:
        click.echo("\n\n".join(_format_grid(plan) for plan in plans))
        return
    from lithier.study.run import RunOptions, run_study

    options = RunOptions(jobs=jobs, scheduler=scheduler, until=until, force=force)
    study = run_study(plans, folders, options, _progress_bar)
    if until == "fetch":
        for results in study.results:
            click.echo("\n".join(f"{name}: {data.description}" for name, data in results.data.items()))
    for path in study.written:
        click.echo(path)
    study.raise_for_problems()


def _format_grid(plan: Plan) -> str:
    from lithier.config.cells import AXES

    config = plan.config
    lines = {}
    for axis in AXES:
        lines[axis] = ", ".join(choice.label for choice in plan.choices(axis))
    lines["repeats"] = str(config.repeats)
    if config.max_repeats > config.repeats:
        lines["repeats"] += f", and {config.max_repeats} for the cells of claims"
    for key in "systems", "variants", "tables", "figures", "claims":
        lines[key] = ", ".join(getattr(config, key))
    listed = [f"  {key + ':':12}{escape.terminal(text)}" for key, text in lines.items() if text]
    return "\n".join([f"{plan.name}: {len(plan.cells)} cells", *listed])


def _progress_bar(name: str, finished: Iterator[Finished], n_cached: int, n_cells: int) -> Iterable[Finished]:
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread, as above
    click.echo(f"{name}: {n_cells} cells, {n_cached} cached", err=True)
    return tqdm(
        finished,
        desc=name,
        total=n_cells,
        leave=False,
        initial=n_cached,
        unit="cell",
        miniters=1,
        disable=None,
    )
