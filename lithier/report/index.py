"""Build the index page of configs that ran together: the papers' tables, the verdicts, and the reports."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lithier.escape import markdown
from lithier.report import details
from lithier.report.display import Style, as_csv, link, paragraphs
from lithier.report.document import Report, holm_families
from lithier.report.findings import Finding, as_frame, in_base_variant
from lithier.report.mirrors import Mirror, mirror_table
from lithier.report.opening import describe_data, overrides_notice
from lithier.report.verdicts import verdict_table

_MARK = "<!-- Written by `lithier run`; changes are lost at the next run. -->"
_FORMATS = ("png", "pdf", "svg")
# Written only if there are claims.
INDEX_FILES = (*(f"{name}.{kind}" for name in ("effects", "readings") for kind in _FORMATS), "verdicts.csv")
_FIGURE_TITLES = {"effects": "The effects", "readings": "The effects under each reading"}
_ON_VERDICTS = (
    "Each claim was declared in a config. Where a paper leaves a choice open we made one, and a reading is "
    "another way to make it. An inconclusive verdict does not show that there is no effect."
)


def index_page(folder: Path) -> str:
    """Return the file name for the index in this folder. A user's README is not overwritten."""
    is_free = not (folder / "README.md").exists() or "README.md" in existing_index_files(folder)
    return "README.md" if is_free else "lithier-results.md"


def existing_index_files(folder: Path) -> set[str]:
    """Return the files of an earlier index in this folder: a page with our marker, and the files it links."""
    names = set()
    for name in "README.md", "lithier-results.md":
        if not (folder / name).is_file():
            continue
        page = (folder / name).read_bytes()
        if page.startswith(_MARK.encode()):
            names.add(name)
            names.update(file for file in INDEX_FILES if f"({file})".encode() in page)
    return names


def index_files(folder: Path, reports: Sequence[Report], missing: Sequence[str]) -> dict[str, bytes]:
    """Return the index page, and the figures and the CSV file of all verdicts that it links."""
    parts = [_MARK, "# Results", overrides_notice(reports[0].results.plan.overrides)]
    if missing:
        parts.append(
            markdown(f"These configs could not run, so nothing here is from them: {', '.join(missing)}.")
        )
    families = holm_families([report for report in reports if not report.config.report.sensitivity])
    papers = {members[0].config.paper or members[0].results.plan.name: members for members in families}
    for paper, members in papers.items():
        parts += _mirror_section(paper, members)

    files: dict[str, bytes] = {}
    findings = [finding for report in reports for finding in report.findings]
    if findings:
        from lithier.report.effect_figures import effects_plot, readings_plot  # slow to import
        from lithier.report.figures import render

        judged = _findings_by_paper(papers)
        parts += _verdict_section(judged, reports)
        figures = {"effects": effects_plot(findings), "readings": readings_plot(judged)}
        for name, figure in figures.items():
            if figure:
                parts += _figure_section(name)
                files |= {f"{name}.{kind}": content for kind, content in render(figure, _FORMATS).items()}
        files["verdicts.csv"] = as_csv(as_frame(findings)).encode()
    parts += _reports_section(folder, reports)
    if findings:
        parts += _tests_section(judged, reports[0].config.report.decimals)
    page = paragraphs(parts) + "\n"
    return {index_page(folder): page.encode(), **files}


def _findings_by_paper(papers: Mapping[str, Sequence[Report]]) -> dict[str, list[Finding]]:
    by_paper = {}
    for paper, members in papers.items():
        findings = in_base_variant(finding for report in members for finding in report.findings)
        if findings:
            by_paper[paper] = findings
    return by_paper


def _mirror_section(paper: str, members: Sequence[Report]) -> list[str]:
    mirrors = [mirror for report in members for mirror in report.mirrors]
    for report in members:
        for name, why in report.config.report.not_mirrored.items():
            mirrors.append(Mirror(name, remark=f"No counterpart. {why}"))
    if not mirrors:
        return []
    parts = [f"## {markdown(paper)}", mirror_table(mirrors).markdown()]
    mirrored = [report.results for report in members if report.mirrors]
    if data := describe_data(*mirrored):
        parts.append(markdown(f"Data: {data}."))
    return parts


def _verdict_section(papers: Mapping[str, Sequence[Finding]], reports: Sequence[Report]) -> list[str]:
    problems = dict.fromkeys(problem for report in reports for problem in report.describe_readings_problems())
    parts = ["## Verdicts", _ON_VERDICTS, verdict_table(papers).markdown()]
    return parts + [markdown(problem) for problem in problems]


def _figure_section(name: str) -> list[str]:
    title = _FIGURE_TITLES[name]
    return [f"## {title}", f"[PDF]({name}.pdf), [SVG]({name}.svg)", f"![{title}]({name}.png)"]


def _reports_section(folder: Path, reports: Sequence[Report]) -> list[str]:
    titles = {report.results.plan.name: report.config.title for report in reports}
    parts = ["## Reports", _report_links(titles)]
    if others := {name: title for name, title in _titles_in(folder) if name not in titles}:
        parts += ["These were run by commands of their own:", _report_links(others)]
    return parts


def _report_links(titles: Mapping[str, str | None]) -> str:
    links = [link(title or name, f"{name}/report.md") for name, title in titles.items()]
    return "\n".join(f"- {text}" for text in links)


def _titles_in(folder: Path) -> Iterator[tuple[str, str | None]]:
    """Yield the name and the title of each report in the folder."""
    for path in sorted(folder.glob("*/manifest.json")):
        with suppress(OSError, ValueError, KeyError, TypeError):  # a manifest of something else
            manifest = json.loads(path.read_text("utf-8"))
            if "report.md" in manifest["files"]:
                yield path.parent.name, manifest["config"]["title"]


def _tests_section(papers: Mapping[str, Sequence[Finding]], decimals: int) -> list[str]:
    findings = [finding for found in papers.values() for finding in found]
    sentences = [
        details.legend(findings),
        *(details.family(found) for found in papers.values()),
        "A config that is run alone gives the same effects, but a smaller family for that correction.",
    ]
    legend = markdown(" ".join(sentence for sentence in sentences if sentence))
    table = details.tests_table(findings, Style(decimals=decimals))
    return ["## The tests", f"{legend} [CSV](verdicts.csv)", table.markdown()]
