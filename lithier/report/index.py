"""Build the reports of configs that ran together, and the index page with their conclusions."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from lithier.escape import markdown
from lithier.report import verdicts
from lithier.report.claims import Finding, as_frame, in_base_variant
from lithier.report.display import Style, as_csv
from lithier.report.document import Report, describe_data, holm_families, overrides_notice
from lithier.report.figures import effects_plot, render
from lithier.report.verdicts import conclusion

_MARK = "<!-- Written by `lithier run`; changes are lost at the next run. -->"
INDEX_FILES = (
    "effects.png",
    "effects.pdf",
    "effects.svg",
    "verdicts.csv",
)  # written only if there are claims
_PAPER_TITLES = {"du2018": "Du et al. 2018", "yacob2012": "Yacob et al. 2012"}
_INTRODUCTION = (
    "Each claim was declared in a config, and gets two answers: whether the effect has the claimed "
    "direction, and how its size stands to the published one. An inconclusive verdict does not show that "
    "there is no effect; the interval, in brackets, says how large a one is ruled out. "
    "An effect is positive where it favours the claim, and a point is 0.01 of a score."
)


def index_page(folder: Path) -> str:
    """Return the file name for the index in this folder. A user's README is not overwritten."""
    is_free = not (folder / "README.md").exists() or "README.md" in existing_index_files(folder)
    return "README.md" if is_free else "lithier-results.md"


def existing_index_files(folder: Path) -> set[str]:
    """Return the files of an earlier index in this folder: a page with our marker, and the files it links."""
    names = set()
    for name in "README.md", "lithier-results.md":
        if (folder / name).is_file() and (page := (folder / name).read_bytes()).startswith(_MARK.encode()):
            names |= {name, *(file for file in INDEX_FILES if f"({file})".encode() in page)}
            names |= {"verdicts.csv"} if "effects.png" in names else set()
    return names


def index_files(folder: Path, reports: Sequence[Report], missing: Sequence[str]) -> dict[str, bytes]:
    """Return the index files: conclusions, verdicts and their plot, and links to the folder's studies."""
    parts, files = [_MARK, "# Results", overrides_notice(reports[0].results.plan.overrides)], {}
    if missing:
        parts.append(
            markdown(f"These configs could not run, so nothing here is from them: {', '.join(missing)}.")
        )
    if findings := [finding for report in reports for finding in report.findings]:
        parts += _verdict_sections([report for report in reports if in_base_variant(report.findings)])
        figure = effects_plot(findings)
        files = {f"effects.{kind}": render(figure, kind) for kind in ("png", "pdf", "svg")}
        files["verdicts.csv"] = as_csv(as_frame(findings)).encode()
    if others := list(_other_studies(folder, [report.results.plan.name for report in reports])):
        parts += ["## Further studies", "These were run by commands of their own.", "\n".join(others)]
    parts += [
        "## Tables and figures",
        "A config that is run alone gives the same effects, but a smaller family for Holm's correction.",
        *map(_contents_section, reports),
    ]
    return {index_page(folder): ("\n\n".join(filter(None, parts)) + "\n").encode(), **files}


def _verdict_sections(reports: Sequence[Report]) -> list[str]:
    """Return each family's conclusion, then the plot of all effects, then each family's table."""
    conclusions, tables = [], []
    for members in holm_families(reports):
        first = members[0]
        heading = markdown(_PAPER_TITLES.get(first.config.paper or "", first.results.plan.name))
        findings: list[Finding] = [finding for report in members for finding in report.findings]
        data = describe_data(*(report.results for report in members))
        conclusions += [f"## Conclusion: {heading}", markdown(f"Data: {data}."), conclusion(findings)]
        legend = markdown(f"{verdicts.legend(findings)} {verdicts.family(findings)}".strip())
        grid = verdicts.verdict_grid(findings, Style(first.config.report.names, first.config.report.decimals))
        tables += [f"## Verdicts: {heading}", f"{legend} [CSV](verdicts.csv)", grid.markdown()]
    plot = ["## The effects", "[PDF](effects.pdf), [SVG](effects.svg)", "![A forest plot](effects.png)"]
    return [_INTRODUCTION, *conclusions, *plot, *tables]


def _other_studies(folder: Path, current_names: Collection[str]) -> Iterator[str]:
    """Yield a line for each other report in the folder, with its summary."""
    for path in sorted(folder.glob("*/manifest.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):  # a manifest of something else
            manifest, name = json.loads(path.read_text("utf-8")), path.parent.name
            if name not in current_names and "report.md" in manifest["files"]:
                title, description = manifest["config"]["title"] or name, manifest["config"]["description"]
                opening = re.split(r"(?<!et al)\.(?:\s|$)", description.strip())[0]
                blurb = f"{opening}. {manifest.get('summary', '')}".removeprefix(". ")
                yield f"- **[{markdown(title)}](<{name}/report.md>)** {markdown(blurb)}".strip()


def _contents_section(report: Report) -> str:
    name = report.results.plan.name
    links = [f"- [{markdown(title)}](<{name}/{file}>)" for file, title in report.titles.items()]
    heading = f"### [{markdown(report.config.title or name)}](<{name}/report.md>)"
    return "\n".join([heading, "", f"    {report.results.plan.command}", "", *links])
