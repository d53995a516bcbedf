"""One config's report, with every file beside it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd
from matplotlib.figure import Figure

from lithier.config.cell import BASE
from lithier.config.schema import Config
from lithier.config.views import FigureSpec, TableSpec
from lithier.escape import markdown
from lithier.experiment.results import Results
from lithier.report import charts, conclusion, diagrams, kept_predictions, sensitivity, verdicts
from lithier.report.claims import Examiner
from lithier.report.display import Built, Grid, Style, as_csv, latex_document
from lithier.report.draws import Draws
from lithier.report.evidence import Evidence
from lithier.report.findings import Finding, as_frame, judge, of_base
from lithier.report.frames import NothingToShow, for_reports, view
from lithier.report.opening import opening
from lithier.report.ranks import critical_difference
from lithier.report.tables import build_table, default_table, tuned_choices
from lithier.report.wording import Wording

_MOST_ITEMS_LISTED = 50


class Report:
    """Made in two steps, as claims are judged together with other configs': `measure`, then `compose`."""

    def __init__(self, results: Results) -> None:
        self.results, self.config = results, results.plan.config
        self.findings: list[Finding] = []  # the judged claims
        self.summary = ""  # what came out, in a sentence or two
        self.titles: dict[str, str] = {}  # of the tables and figures, by file
        self.notes: list[str] = []
        self._frame = for_reports(results)
        self._style = Style(self.config.report.names, self.config.report.decimals)
        self._wording = Wording(self._style, [cell for cell, _ in results.finished])
        self._evidence = Evidence(Draws(results, self.config.report.test))
        self._files: dict[str, bytes] = {}
        self._figures: dict[str, Figure] = {}  # rendered only if the report is written
        self._sections: list[str] = []
        self._latex: list[str] = []

    @property
    def tests(self) -> pd.DataFrame | None:
        """The judged claims as `verdicts.csv` has them; None if there are none."""
        return as_frame(self.findings) if self.findings else None

    def measure(self) -> list[Finding]:
        """The config's claims, not yet judged."""
        examiner = Examiner(self.results.plan.name, self._frame, self._evidence, self._wording)
        return examiner.measure(self.config.claims)

    def compose(self, family: Sequence[Finding], with_tests: bool) -> None:
        """Make the sections. `family` is all the findings that were judged together, ours among them."""
        self.findings = [each for each in family if each.config == self.results.plan.name]
        if self.findings:
            self._add_verdicts(family)
        elif with_tests and self.config.claims and self.config.report.sensitivity:
            self._add_shifts(judge(self.measure()))
        self._add_tables(with_tests)
        self._add_figures()

    def files(self) -> dict[str, bytes]:
        """The content of each file, by its path in the results folder."""
        files = self._files | {
            "runs.csv": as_csv(self.results.runs()).encode(),
            "report.md": self._text().encode(),
        }
        for name, figure in self._figures.items():
            files |= {
                f"{name}.{kind}": charts.render(figure, kind) for kind in self.config.report.figure_formats
            }
        if self._latex:
            files["tables.tex"] = latex_document(self._latex).encode()
        if predictions := kept_predictions.packed(self.results):
            files[kept_predictions.FILE] = predictions
        return files

    def _text(self) -> str:
        parts = [
            opening(self.results, self._frame, conclusion.tally(self.findings), self._style),
            _listed("Failed cells", [f"{cell}: {error}" for cell, error in self.results.failures]),
            *self._sections,
            _listed("Notes", [*self.results.warnings, *self.notes]),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def _add_verdicts(self, family: Sequence[Finding]) -> None:
        findings, base = self.findings, of_base(self.findings)
        self._evidence.holm_of_claims = {each.sides: each.holm_p for each in findings if not each.spec.over}
        self.notes += verdicts.notes(findings)
        if base:
            self.summary = conclusion.summary(findings)
            self._sections += ["## Conclusion", conclusion.conclusion(findings)]
        legend = f"{verdicts.legend(findings)} {verdicts.family(family)}".strip()
        grid = verdicts.verdict_grid(findings, self._style)
        self._add_table("verdicts", TableSpec(title="Verdicts"), Built(as_frame(findings), grid, legend))
        self._add_figure(
            "effects", FigureSpec(title="The effects behind the verdicts"), charts.forest(findings)
        )
        if 0 < len(base) < len(findings):
            self._sections += [
                "## Which verdicts depend on which choice",
                sensitivity.turned_verdicts(findings),
            ]
            self._add_variants(sensitivity.verdicts_by_variant(findings, self._style))

    def _add_shifts(self, findings: Sequence[Finding]) -> None:
        """The verdicts are in the CSV files alone, for programs that read them."""
        self._files["tables/verdicts.csv"] = as_csv(as_frame(findings)).encode()
        shifts = sensitivity.shifts_of(findings, self._evidence)
        self.notes += verdicts.notes(findings)
        self.summary = sensitivity.shifts_summary(shifts)
        self._sections += ["## Which effects depend on which choice", markdown(self.summary)]
        self._sections.append(sensitivity.shifts_in_words(shifts, self._style))
        self._add_variants(sensitivity.shifts_table(shifts, self._style))

    def _add_variants(self, effects: Built) -> None:
        changes = [(name, json.dumps(change)) for name, change in self.config.variants.items()]
        self._sections.append(Grid(["variant", "what it changes"], changes).markdown())
        self._add_table("sensitivity", TableSpec(title="Effects under each variant"), effects)

    def _add_tables(self, with_tests: bool) -> None:
        for name, spec in (self.config.tables or {"scores": default_table(self._frame)}).items():
            if with_tests or spec.kind != "ttest":
                with self._noting(f"The table {name}"):
                    file, built = build_table(
                        name, spec, self._frame, self.results, self._evidence, self._style
                    )
                    if file != name:
                        self.notes.append(f"{name} is written as {file}: this is not the paper's data.")
                    self._add_table(file, spec, built)
        if "tuned" not in self.config.tables and (choices := tuned_choices(self._frame, self._style)):
            self._add_table("tuned", TableSpec(title="What tuning chose"), choices)

    def _add_figures(self) -> None:
        for name, spec in self.config.figures.items():
            with self._noting(f"The figure {name}"):
                self._add_figure(name, spec, self._draw(spec))
        rows = self._frame[self._frame["variant"] == BASE]
        has_sizes = "dataset.train_size" in rows and rows["dataset.train_size"].nunique(dropna=False) > 1
        if has_sizes and "f1" in rows and "learning_curve" not in self.config.figures:
            spec = FigureSpec(title="Learning curve", note="The bars are standard errors over the splits.")
            self._add_figure("learning_curve", spec, charts.learning_curve(rows, self._wording))

    def _draw(self, spec: FigureSpec) -> Figure:
        if spec.kind in ("lines", "critical_difference"):
            shown, draw = [spec.x, *spec.lines], charts.lines if spec.kind == "lines" else critical_difference
            return draw(spec, view(self._frame, spec.where, shown, [*shown, spec.y]), self._wording)
        for cell in view(self._frame, spec.where, [])["cell"]:
            outcome = self.results.finished[cell][1]
            if spec.kind == "hierarchy" and outcome.hierarchy:
                return diagrams.hierarchy({"hierarchy": outcome.hierarchy})
            if spec.kind == "cut" and outcome.outline and "distances" in outcome.outline:
                return diagrams.cut(outcome.outline)
            if spec.kind == "ranking" and outcome.outline:
                return diagrams.ranking(outcome.outline)
        raise NothingToShow(f"no first split that it covers has a {spec.kind}")

    def _add_table(self, name: str, spec: TableSpec, built: Built) -> None:
        title, legend = (
            spec.title or name,
            " ".join(filter(None, [built.summary, spec.note.strip(), built.legend])),
        )
        table, file = built.grid.markdown(), f"tables/{name}"
        label = spec.label or (f"tab:{name}" if name.isascii() else "")
        self._latex.append(built.grid.latex(spec.caption or f"{title.rstrip('.')}. {legend}", label))
        self.titles[f"{file}.csv"] = title
        self.summary = f"{self.summary} {built.summary}".strip()
        self._files[f"{file}.csv"] = as_csv(built.data).encode()
        self._files[f"{file}.md"] = f"# {markdown(title)}\n\n{markdown(legend)}\n\n{table}\n".encode()
        self._files[f"{file}.tex"] = self._latex[-1].encode()
        links = f"[CSV]({file}.csv), [LaTeX]({file}.tex)"
        self._sections += [f"## {markdown(title)}", f"{markdown(legend)} {links}".strip(), table]

    def _add_figure(self, name: str, spec: FigureSpec, figure: Figure) -> None:
        title, file, formats = spec.title or name, f"figures/{name}", self.config.report.figure_formats
        self._figures[file] = figure
        self.titles[f"{file}.{formats[0]}"] = title
        links = ", ".join(f"[{kind.upper()}]({file}.{kind})" for kind in formats)
        self._sections += [f"## {markdown(title)}", f"{markdown(spec.note.strip())} {links}".strip()]
        if images := [kind for kind in formats if kind != "pdf"]:
            self._sections.append(f"![{markdown(title)}]({file}.{images[0]})")

    @contextmanager
    def _noting(self, what: str) -> Iterator[None]:
        try:
            yield
        except NothingToShow as reason:
            self.notes.append(f"{what} is left out: {reason}.")


def _listed(heading: str, items: list[str]) -> str:
    lines = [f"- {markdown(item)}" for item in items[:_MOST_ITEMS_LISTED]]
    if len(items) > len(lines):
        lines.append(f"- And {len(items) - len(lines)} more.")
    return "\n".join([f"## {heading}\n", *lines]) if items else ""


def expected_files(config: Config) -> list[str]:
    """The files that a report of this config has, as far as that is known before it runs."""
    tables = [*(config.tables or ["scores"]), *(["verdicts"] if config.claims else [])]
    figures = [*config.figures, *(["effects"] if config.claims else [])]
    return [
        *("report.md", "runs.csv", "tables.tex", kept_predictions.FILE),
        *(f"tables/{name}.{kind}" for name in tables for kind in ("csv", "md", "tex")),
        *(f"figures/{name}.{kind}" for name in figures for kind in config.report.figure_formats),
    ]
