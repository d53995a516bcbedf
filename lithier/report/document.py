"""Build one config's report: `report.md`, and its tables and figures.

The modules that draw are imported only for a figure, since Matplotlib is slow to import.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from lithier.config.cells import BASE
from lithier.config.metrics import shares_among
from lithier.config.published import n_features_in
from lithier.config.schema import Config, FigureSpec, TableSpec, View
from lithier.escape import markdown
from lithier.experiment.results import Results
from lithier.report import closeness, details, sensitivity
from lithier.report.bootstrap_scores import BootstrapScores
from lithier.report.claims import ClaimEvaluator
from lithier.report.closeness import Closeness
from lithier.report.display import DisplayTable, ReportTable, Style, as_csv, latex_document, paragraphs
from lithier.report.display_names import DisplayNames
from lithier.report.findings import Finding, as_frame, in_base_variant, judge
from lithier.report.frames import NothingToShow, for_reports, published_for, view
from lithier.report.mirrors import Mirror
from lithier.report.opening import data_set_table, describe_data, opening
from lithier.report.readings import describe_problems, stored_readings, with_readings
from lithier.report.remarks import remarks
from lithier.report.t_test import PairedTests
from lithier.report.tables import build_table, default_table, tuned_choices
from lithier.report.verdicts import verdict_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_ITEMS_LISTED = 50


class RenderedReport(NamedTuple):
    """A report that is ready to be written."""

    results: Results
    files: dict[str, bytes]  # by their paths in the results folder
    notes: list[str]


def make_reports(
    all_results: Sequence[Results], with_tests: bool = True, folder: Path | None = None
) -> list[Report]:
    """Build a report for each `Results`, all of which must have finished cells.

    Readings come from a sensitivity study among these, or else from its subfolder of `folder`.
    """
    reports = [Report(results) for results in all_results]
    sensitivity_studies = [report for report in reports if with_tests and report.config.report.sensitivity]
    readings_by_study = {}
    for study in sensitivity_studies:
        judged = judge(study.measure())
        readings_by_study[study.results.plan.name] = study.test_variants(judged)

    for family in holm_families(reports):
        findings = []
        for report in family:
            if with_tests and report not in sensitivity_studies:
                findings += report.measure()
        judged = judge(findings)
        for report in family:
            study_name = report.config.report.readings
            readings = readings_by_study.get(study_name or "")
            if folder and study_name not in readings_by_study:
                readings = stored_readings(report.results.plan, folder)
            report.compose(judged, with_tests, readings)
    return reports


def holm_families(reports: Sequence[Report]) -> list[list[Report]]:
    """Group the reports by paper. The claims of one group form one family for Holm's correction."""
    families: dict[object, list[Report]] = {}
    for report in reports:
        family = report.config.paper or report  # a config of no paper stands alone
        families.setdefault(family, []).append(report)
    return list(families.values())


class Report:
    """A config's report. It takes two steps, `measure` and `compose`, as configs are judged together."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.config = results.plan.config
        self.findings: list[Finding] = []  # the judged claims
        self.mirrors: list[Mirror] = []  # the tables and figures that stand beside a paper's
        self.notes: list[str] = []
        self._frame = for_reports(results)
        losses = [name for name, scorer in results.plan.scorers.items() if scorer.sign < 0]
        shares = shares_among(results.plan.scorers)
        style = Style(self.config.report.names, self.config.report.decimals, losses, shares)
        self._display_names = DisplayNames(style, [cell for cell, _ in results.finished])
        self._style = self._display_names.for_tables()
        self._paired_tests = PairedTests(BootstrapScores(results, self.config.report.test))
        self._shifts: list[sensitivity.Shift] = []
        self._files: dict[str, bytes] = {}
        self._figures: dict[str, Figure] = {}  # rendered only if the report is written
        self._mirror_sections: list[str] = []
        self._sections: list[str] = []
        self._tests_section = ""
        self._latex: list[str] = []

    @property
    def verdicts(self) -> pd.DataFrame | None:
        """The judged claims as the frame for `verdicts.csv`; None if there are none."""
        if not self.findings:
            return None
        return as_frame(self.findings)

    def measure(self) -> list[Finding]:
        """Return the findings for the config's claims, without verdicts."""
        evaluator = ClaimEvaluator(
            config=self.results.plan.name,
            frame=self._frame,
            paired_tests=self._paired_tests,
            display_names=self._display_names,
            published=self.results.plan.published,
            planned=self.results.plan.cells,
        )
        return evaluator.measure(self.config.claims)

    def test_variants(self, findings: Sequence[Finding]) -> pd.DataFrame | None:
        """Test how the variants shift these judged findings, and return the effects as a frame."""
        self._shifts = sensitivity.shifts_of(findings, self._paired_tests)
        if not findings:
            return None
        return sensitivity.shifts_frame(self._shifts)

    def compose(self, family: Sequence[Finding], with_tests: bool, readings: pd.DataFrame | None) -> None:
        """Build the sections.

        `family` is all findings that were judged together, including this report's. `readings` are the
        effects in the study that the config names for them.
        """
        findings = [finding for finding in family if finding.config == self.results.plan.name]
        has_own_variants = 0 < len(in_base_variant(findings)) < len(findings)
        if has_own_variants:
            findings = with_readings(findings, self.test_variants(findings))
        if self.config.report.readings:
            findings = with_readings(findings, readings)
        self.findings = findings
        self._paired_tests.holm_of_claims = {
            finding.sides: finding.holm_p for finding in self.findings if not finding.spec.over
        }
        self._add_tables(with_tests)
        self._add_figures()
        if self.findings:
            self._add_verdicts()
            self._add_tests(family)
        elif self._shifts:
            self._add_shifts()

    def describe_readings_problems(self) -> list[str]:
        """Say so if the readings that the config names are absent or stale."""
        return describe_problems(self.findings, self.config.report.readings or "")

    def render(self) -> RenderedReport:
        """Return the report as files."""
        files = self._files | {
            "runs.csv": as_csv(self.results.frame()).encode(),
            "report.md": self._as_markdown().encode(),
        }
        for name, figure in self._figures.items():
            from lithier.report.figures import render

            for kind, content in render(figure, self.config.report.figure_formats).items():
                files[f"{name}.{kind}"] = content
        if self._latex:
            files["tables.tex"] = latex_document(self._latex).encode()
        return RenderedReport(self.results, files, self.notes)

    def _as_markdown(self) -> str:
        failures = [f"{cell}: {error}" for cell, error in self.results.failures]
        notes = [*self.results.warnings, *self.notes, *remarks(self.results, self._frame)]
        parts = [
            opening(self.results, self._frame),
            _list_section("Failed cells", failures),
            *self._mirror_sections,
            *self._sections,
        ]
        if data_sets := data_set_table(self._frame, self._style):
            parts += ["## The data sets", data_sets]
        parts += [_list_section("Notes", notes), self._tests_section]
        return paragraphs(parts) + "\n"

    def _add_verdicts(self) -> None:
        from lithier.report.effect_figures import effects_plot, readings_plot

        base = in_base_variant(self.findings)
        self.notes += details.notes(self.findings)
        if base:
            self._sections += ["## Verdicts", verdict_table({"": base}).markdown()]
            self._sections += [markdown(problem) for problem in self.describe_readings_problems()]
        intervals = (
            "Each line is the 95% interval of an effect, from its own test and without Holm's correction."
        )
        spec = FigureSpec(title="The effects behind the verdicts", note=intervals)
        self._add_figure("effects", spec, effects_plot(base))
        if "readings" not in self.config.figures:
            figure = readings_plot({"": base})
            if figure:
                self._add_figure("readings", FigureSpec(title="The effects under each reading"), figure)
        if self._shifts:
            self._add_variants(sensitivity.verdicts_by_variant(self._shifts, self._style))

    def _add_tests(self, family: Sequence[Finding]) -> None:
        """Add the details of the tests. In their own files they have the verdicts, which the report has."""
        legend = f"{details.legend(self.findings)} {details.family(family)}".strip()
        grid = details.tests_table(self.findings, self._style, with_verdicts=True)
        whole = ReportTable(as_frame(self.findings), grid, legend)
        links = self._write_table("verdicts", TableSpec(title="Verdicts"), whole)
        tests = details.tests_table(self.findings, self._style).markdown()
        self._tests_section = paragraphs(["## The tests", f"{markdown(legend)} {links}", tests])

    def _add_shifts(self) -> None:
        shifts = self._shifts
        self.notes += details.notes([shift.finding for shift in shifts])
        self._sections += [
            "## Which effects depend on which choice",
            markdown(sensitivity.shifts_summary(shifts)),
            sensitivity.shifts_in_words(shifts),
        ]
        self._add_variants(sensitivity.shifts_table(shifts, self._style))

    def _add_variants(self, effects: ReportTable) -> None:
        changes = [
            (self._display_names.value("variant", name), name, json.dumps(change))
            for name, change in self.config.variants.items()
        ]
        self._sections.append(DisplayTable(["reading", "variant", "what it changes"], changes).markdown())
        self._add_table("sensitivity", TableSpec(title="Effects under each variant"), effects)

    def _add_tables(self, with_tests: bool) -> None:
        specs = self.config.tables
        if not specs:
            is_multilabel = any(used.multilabel for used in self.results.data.values())
            specs = {"scores": default_table(self._frame, is_multilabel, list(self.results.plan.scorers))}
        for name, spec in specs.items():
            if spec.kind == "ttest" and not with_tests:
                self._leave_out(spec, "the run stopped before the tests")
                continue
            with self._note_if_empty(f"The table {name}", spec):
                self._add_declared_table(name, spec)
        if "tuned" not in self.config.tables:
            choices = tuned_choices(self._frame, self._style)
            if choices:
                self._add_table("tuned", TableSpec(title="What tuning chose"), choices)

    def _add_declared_table(self, name: str, spec: TableSpec) -> None:
        file, built = build_table(name, spec, self._frame, self.results, self._paired_tests, self._style)
        if file != name:
            self.notes.append(f"{name} is written as {file}: this is not the paper's data.")
        elif spec.published and "published" not in built.data:
            self.notes.append(f"The table {name} has no printed values: none belongs to its cells.")
        legend = f"{self._describe_where(spec)} {built.legend}".strip()
        self._add_table(file, spec, built._replace(legend=legend))

    def _add_figures(self) -> None:
        for name, spec in self.config.figures.items():
            with self._note_if_empty(f"The figure {name}", spec):
                if spec.kind == "lines":
                    self._add_lines_plot(name, spec)
                else:
                    figure, nearness = self._draw(spec)
                    self._add_figure(name, spec, figure, nearness)
        self._add_learning_curve()

    def _add_learning_curve(self) -> None:
        """Add one unasked, if the study has several training sizes."""
        rows = self._frame[self._frame["variant"] == BASE]
        has_sizes = "dataset.train_size" in rows and rows["dataset.train_size"].nunique(dropna=False) > 1
        if has_sizes and "f1" in rows and "learning_curve" not in self.config.figures:
            from lithier.report.metric_plots import learning_curve

            spec = FigureSpec(title="Learning curve")
            with self._note_if_empty("The figure learning_curve", spec):
                plot = learning_curve(view(rows, {}, [], ["f1"]), self._display_names)
                self._add_figure("learning_curve", spec, plot.figure, explanation=plot.explanation)

    def _add_lines_plot(self, name: str, spec: FigureSpec) -> None:
        from lithier.report.metric_plots import lines_plot

        rows = view(self._frame, spec.where, spec.shown, [*spec.shown, spec.y])
        plot = lines_plot(spec, rows, self._display_names)
        explanation = f"{self._describe_where(spec)} {plot.explanation}".strip()
        self._add_figure(name, spec, plot.figure, explanation=explanation)

    def _describe_where(self, spec: View) -> str:
        conditions = self._display_names.conditions(spec.where)
        if not conditions:
            return ""
        return f"With {conditions}."

    def _draw(self, spec: FigureSpec) -> tuple[Figure, Closeness | None]:
        from lithier.report import diagrams
        from lithier.report.critical_difference import critical_difference

        if spec.kind == "critical_difference":
            rows = view(self._frame, spec.where, spec.shown, [*spec.shown, spec.y])
            return critical_difference(spec, rows, self._display_names), None
        for cell in view(self._frame, spec.where, [])["cell"]:
            _, result = self.results.finished[cell]
            if spec.kind == "hierarchy" and result.hierarchy:
                return diagrams.hierarchy(result.hierarchy), None
            if spec.kind == "cut" and result.outline and "distances" in result.outline:
                n_printed = self._printed_size(spec, cell)
                nearness = closeness.of_cut(result.outline["n_kept"], n_printed)
                return diagrams.cut(result.outline, n_printed), nearness
            if spec.kind == "ranking" and result.outline:
                return diagrams.ranking(result.outline), None
        raise NothingToShow(f"no first split that it covers has a {spec.kind}")

    def _printed_size(self, spec: FigureSpec, cell: int) -> float | None:
        """Return the number of features that the paper keeps for a cell, if the figure names its values."""
        if not spec.published:
            return None
        printed = published_for(self.results.plan.published[spec.published], self._frame.loc[[cell]])
        if printed is None:
            return None
        return n_features_in(printed).iloc[0]

    def _add_table(self, name: str, spec: TableSpec, built: ReportTable) -> None:
        links = self._write_table(name, spec, built)
        legend = f"{markdown(_legend(spec, built))} {links}".strip()
        body = [legend, built.grid.markdown(), _describe_gap(spec, built.closeness)]
        self._add_section(name, spec, f"tables/{name}.md", built.closeness, body)

    def _write_table(self, name: str, spec: TableSpec, built: ReportTable) -> str:
        """Keep a table's CSV, Markdown and LaTeX files, and return the report's links to them."""
        title = _title(name, spec)
        legend = _legend(spec, built)
        label = spec.label or ""
        if not label and name.isascii():
            label = f"tab:{name}"
        caption = spec.caption or f"{(spec.title or name).rstrip('.')}. {legend}"
        latex = built.grid.latex(caption, label)
        page = [f"# {markdown(title)}", markdown(legend), _describe_gap(spec, built.closeness)]
        if spec.mirrors or built.closeness:  # a reader comes here from the index, without the report
            data = markdown(f"The study's data: {describe_data(self.results)}.")
            page.append(f"{data} [CSV]({name}.csv), [LaTeX]({name}.tex), [the whole report](../report.md)")
        page.append(built.grid.markdown())
        file = f"tables/{name}"
        self._latex.append(latex)
        self._files[f"{file}.csv"] = as_csv(built.data).encode()
        self._files[f"{file}.md"] = f"{paragraphs(page)}\n".encode()
        self._files[f"{file}.tex"] = latex.encode()
        return f"[CSV]({file}.csv), [LaTeX]({file}.tex)"

    def _add_figure(
        self,
        name: str,
        spec: FigureSpec,
        figure: Figure,
        nearness: Closeness | None = None,
        explanation: str = "",
    ) -> None:
        file = f"figures/{name}"
        formats = self.config.report.figure_formats
        self._figures[file] = figure
        links = ", ".join(f"[{kind.upper()}]({file}.{kind})" for kind in formats)
        legend = f"{spec.note.strip()} {explanation}".strip()
        body = [f"{markdown(legend)} {links}".strip()]
        if images := [kind for kind in formats if kind != "pdf"]:
            body.append(f"![{markdown(_title(name, spec))}]({file}.{images[0]})")
        body.append(_describe_gap(spec, nearness))
        self._add_section(name, spec, f"{file}.{formats[0]}", nearness, body)

    def _add_section(
        self, name: str, spec: View, file: str, nearness: Closeness | None, body: Sequence[str]
    ) -> None:
        title = _title(name, spec)
        sections = self._mirror_sections if spec.mirrors else self._sections
        sections += [f"## {markdown(title)}", *body]
        if spec.mirrors or nearness:
            plan = self.results.plan
            mirror = Mirror(
                name=spec.mirrors or "",
                title=title,
                file=f"{plan.name}/{file}",
                command=plan.command,
                closeness=nearness,
                remark=spec.cause,
            )
            self.mirrors.append(mirror)

    @contextmanager
    def _note_if_empty(self, what: str, spec: View) -> Iterator[None]:
        try:
            yield
        except NothingToShow as reason:
            self.notes.append(f"{what} is left out: {reason}.")
            self._leave_out(spec, str(reason))

    def _leave_out(self, spec: View, reason: str) -> None:
        if spec.mirrors:
            self.mirrors.append(Mirror(spec.mirrors, remark=f"Left out: {reason}."))


def _title(name: str, spec: View) -> str:
    if spec.mirrors and spec.title:
        return f"{spec.mirrors}: {spec.title}"
    return spec.mirrors or spec.title or name


def _legend(spec: TableSpec, built: ReportTable) -> str:
    return f"{spec.note.strip()} {built.legend}".strip()


def _describe_gap(spec: View, nearness: Closeness | None) -> str:
    sentence = nearness.sentence() if nearness else ""
    return markdown(" ".join(f"{sentence} {spec.cause}".split()))


def _list_section(heading: str, items: list[str]) -> str:
    if not items:
        return ""
    lines = [f"- {markdown(item)}" for item in items[:_MAX_ITEMS_LISTED]]
    if len(items) > len(lines):
        lines.append(f"- And {len(items) - len(lines)} more.")
    return "\n".join([f"## {heading}\n", *lines])


def expected_files(config: Config) -> list[str]:
    """Return the files that this config's report will have, as far as they are known before it runs."""
    tables = list(config.tables) or ["scores"]
    figures = list(config.figures)
    if config.claims and not config.report.sensitivity:
        tables.append("verdicts")
        figures.append("effects")
    files = ["report.md", "runs.csv", "tables.tex"]
    files += [f"tables/{name}.{kind}" for name in tables for kind in ("csv", "md", "tex")]
    files += [f"figures/{name}.{kind}" for name in figures for kind in config.report.figure_formats]
    return files
