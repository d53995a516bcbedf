"""Run a config from Python."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from lithier.config.plan import make_plan
from lithier.errors import warn
from lithier.report.index import make_reports
from lithier.study.folders import check_folder, write_results
from lithier.study.running import RunOptions, run_plans


@dataclass(frozen=True)
class Study:
    """The results of a config, as the frames that `runs.csv` and `tables/verdicts.csv` hold."""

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

    `config` is a YAML file, the name of a shipped config, or the mapping that such a file would hold. The
    report is written only if `out` names a folder. `overrides` are the `KEY=VALUE`s of `--set`, and the other
    arguments are the flags of their names. If a cell fails, `LithierError` is raised once the others are
    cached and written.
    """
    plan = make_plan(config, overrides)
    if out is not None:
        check_folder(Path(out), plan)
    ran = run_plans([plan], RunOptions(jobs, scheduler, force=force))
    reports = make_reports([results for results in ran.results if results.finished])
    for report in reports:
        if out is not None:
            write_results({Path(out): report})
        for note in report.notes:
            warn(note)
    ran.raise_for_problems()
    verdicts = reports[0].tests
    return Study(
        ran.results[0].runs(), pd.DataFrame() if verdicts is None else verdicts.reset_index(drop=True)
    )
