"""The reports of configs that ran together, and an index of them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from lithier.config.cell import BASE
from lithier.escape import markdown
from lithier.experiment.results import Results
from lithier.files import write_all
from lithier.report import charts, verdicts
from lithier.report.claims import judge, measure
from lithier.report.display import as_csv
from lithier.report.frames import for_reports
from lithier.report.report import Report

_MARK = "<!-- Written by `lithier run`; changes are lost at the next run. -->"
_PAPERS = {"du2018": "Du et al. 2018", "yacob2012": "Yacob et al. 2012"}


def make_reports(study: Sequence[Results], with_tests: bool = True) -> list[Report]:
    """The claims of configs that name one paper are one family for Holm's correction."""
    families: dict[str, list[pd.DataFrame]] = {}
    for results in study:
        config, name = results.plan.config, results.plan.name
        if with_tests and config.claims and results.finished:
            tests = measure(name, config.claims, for_reports(results))
            if not tests.empty:
                families.setdefault(config.paper or f"/{name}", []).append(tests)
    judged: dict[str, tuple[pd.DataFrame, str]] = {}
    for members in families.values():
        tests = judge(pd.concat(members, ignore_index=True))
        names = tests["config"]
        n_tests = tests.loc[tests["variant"] == BASE, "p"].count()
        family = f"Holm's correction is over the {n_tests} test(s) of {', '.join(names.unique())}." * bool(
            n_tests
        )
        judged |= {name: (own, family) for name, own in tests.groupby(names)}
    return [Report(results, *judged.get(results.plan.name, (None, "")), with_tests) for results in study]


def write_index(
    folder: Path, reports: Sequence[Report], commands: Mapping[str, str], missing: Sequence[str]
) -> Path:
    parts, files = [_MARK, "# Results"], {}
    if missing:
        parts += [
            markdown(f"These configs could not run, so nothing here is from them: {', '.join(missing)}.")
        ]
    judged: dict[str, list[Report]] = {}
    for report in reports:
        if report.tests is not None:
            judged.setdefault(_PAPERS.get(report.config.paper or "", report.results.plan.name), []).append(
                report
            )
    for heading, members in judged.items():
        tests = pd.concat([report.tests for report in members])
        data = dict.fromkeys(used.description for report in members for used in report.results.data.values())
        summary = markdown(f"{verdicts.tally(tests)}. Data: {'; '.join(data)}.")
        parts += [f"## Verdicts: {markdown(heading)}", summary, verdicts.verdict_grid(tests).markdown()]
    if judged:
        tests = pd.concat([report.tests for members in judged.values() for report in members])
        files = {"verdicts.csv": as_csv(tests).encode(), "effects.png": charts.render(charts.effects(tests))}
        rules = f"{verdicts.RULES} Holm's correction is over each table. [CSV](verdicts.csv)"
        parts += [rules, "![The effects behind the verdicts](effects.png)"]
    parts += [
        "## Tables and figures",
        *(_contents(report, commands[report.results.plan.name]) for report in reports),
    ]
    index = folder / "README.md"
    if index.exists() and not index.read_bytes().startswith(_MARK.encode()):  # the user's own
        index = folder / "lithier-results.md"
    write_all(folder, {index.name: ("\n\n".join(parts) + "\n").encode(), **files})
    return index


def _contents(report: Report, command: str) -> str:
    name = report.results.plan.name
    links = [f"- [{markdown(title)}](<{name}/{file}>)" for file, title in report.titles.items()]
    heading = f"### [{markdown(report.config.title or name)}](<{name}/report.md>)"
    return "\n".join([heading, "", f"    {command}", "", *links])
