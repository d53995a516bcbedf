"""One config's report, with every file beside it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from lithier.config.cell import BASE
from lithier.config.views import FigureSpec
from lithier.escape import markdown
from lithier.experiment.manifest import manifest
from lithier.experiment.results import Results
from lithier.files import write_all
from lithier.report import charts, diagrams, verdicts
from lithier.report.claims import NOT_RUN
from lithier.report.display import Grid, as_csv, latex_document
from lithier.report.frames import NothingToShow, for_reports, view
from lithier.report.opening import opening
from lithier.report.tables import build_table, default_table

_DIAGRAMS = {
    "hierarchy": (diagrams.hierarchy, "hierarchy"),
    "cut": (diagrams.cut, "distances"),
    "ranking": (diagrams.ranking, "ranking"),
}


class Report:
    """`tests` are the config's judged claims, and `family` says what Holm's correction ran over."""

    def __init__(self, results: Results, tests: pd.DataFrame | None, family: str, with_tests: bool) -> None:
        self.results, self.tests, self.config = results, tests, results.plan.config
        self.files: dict[str, bytes] = {}
        self.titles: dict[str, str] = {}  # of the tables and figures, by file
        self.notes: list[str] = []
        self._sections: list[str] = []
        self._latex: list[str] = []
        if results.finished:
            self._frame = for_reports(results)
            self.files["runs.csv"] = as_csv(results.runs()).encode()
            if tests is not None:
                self._add_verdicts(tests, family)
            self._add_tables(with_tests)
            self._add_figures()

    def write(self, folder: Path) -> None:
        failures = [f"{cell}: {error}" for cell, error in self.results.failures]
        parts = [
            opening(self.results, self.tests),
            _listed("Failed cells", failures),
            *self._sections,
            _listed("Notes", [*self.results.warnings, *self.notes]),
        ]
        files = self.files | {"report.md": ("\n\n".join(filter(None, parts)) + "\n").encode()}
        if self._latex:
            files["tables.tex"] = latex_document(self._latex).encode()
        record = manifest(self.results) | {"files": sorted(files)}
        stale = _written_before(folder) - files.keys()
        write_all(
            folder, {"manifest.json": (json.dumps(record, indent=1, default=str) + "\n").encode(), **files}
        )
        for name in stale:
            (folder / name).unlink()

    def _add_verdicts(self, tests: pd.DataFrame, family: str) -> None:
        self._add_table(
            "verdicts", "Verdicts", f"{verdicts.RULES} {family}", tests, verdicts.verdict_grid(tests)
        )
        not_run = tests.loc[tests["test_verdict"] == NOT_RUN, "claim"].unique()
        self.notes += [
            f"The claim {name} is not judged in full: some of its cells did not run." for name in not_run
        ]
        self._add_figure("effects", "The effects behind the verdicts", "", charts.effects(tests))
        if (tests["variant"] != BASE).any() and (tests["variant"] == BASE).any():
            changes = {name: json.dumps(change) for name, change in self.config.variants.items()}
            self._sections += [f"## Which verdicts depend on which choice\n\n{verdicts.dependence(tests)}"]
            self._sections += [Grid(["variant", "what it changes"], list(changes.items())).markdown()]
            legend = "Each variant is a family of its own. A verdict that differs from the base's is bold."
            data = tests[["variant", "claim", "on", "against", "effect", "low", "high", "holm_p", "verdict"]]
            self._add_table(
                "sensitivity", "Effects under each variant", legend, data, verdicts.sensitivity_grid(tests)
            )

    def _add_tables(self, with_tests: bool) -> None:
        for name, spec in (self.config.tables or {"scores": default_table(self._frame)}).items():
            if with_tests or spec.kind != "ttest":
                with self._noting(f"The table {name}"):
                    file_name, built = build_table(name, spec, self._frame, self.results)
                    if file_name != name:
                        self.notes.append(f"{name} is written as {file_name}: this is not the paper's data.")
                    legend = f"{spec.note.strip()} {built.legend}".strip()
                    self._add_table(file_name, spec.title or file_name, legend, built.data, built.grid)

    def _add_figures(self) -> None:
        for name, spec in self.config.figures.items():
            with self._noting(f"The figure {name}"):
                self._add_figure(name, spec.title or name, spec.note, self._draw(spec))

    def _draw(self, spec: FigureSpec) -> Figure:
        if spec.kind == "lines":
            shown = [spec.x, *spec.lines]
            return charts.lines(spec, view(self._frame, spec.where, shown, [*shown, spec.y]))
        draw, needed = _DIAGRAMS[spec.kind]
        for row in view(self._frame, spec.where, []).index:
            outcome = self.results.finished[row][1]
            details = {"hierarchy": outcome.hierarchy} if outcome.hierarchy else {}
            if needed in (details := details | dict(outcome.outline or {})):
                return draw(details)
        raise NothingToShow(f"no first split that it covers has a {spec.kind}")

    def _add_table(self, name: str, title: str, legend: str, data: pd.DataFrame, grid: Grid) -> None:
        self._latex.append(grid.latex(f"{title.rstrip('.')}. {legend}"))
        self.titles[f"tables/{name}.csv"] = title
        self.files[f"tables/{name}.csv"] = as_csv(data).encode()
        self.files[f"tables/{name}.md"] = (
            f"# {markdown(title)}\n\n{markdown(legend)}\n\n{grid.markdown()}\n".encode()
        )
        self.files[f"tables/{name}.tex"] = self._latex[-1].encode()
        links = f"[CSV](tables/{name}.csv), [LaTeX](tables/{name}.tex)"
        self._sections += [f"## {markdown(title)}", f"{markdown(legend)} {links}".strip(), grid.markdown()]

    def _add_figure(self, name: str, title: str, note: str, figure: Figure) -> None:
        self.titles[f"figures/{name}.png"] = title
        self.files[f"figures/{name}.png"] = charts.render(figure)
        parts = [f"## {markdown(title)}", markdown(note.strip()), f"![{markdown(title)}](figures/{name}.png)"]
        self._sections.append("\n\n".join(filter(None, parts)))

    @contextmanager
    def _noting(self, what: str) -> Iterator[None]:
        try:
            yield
        except NothingToShow as reason:
            self.notes.append(f"{what} is left out: {reason}.")


def _listed(heading: str, items: list[str], most: int = 50) -> str:
    lines = [f"- {markdown(item)}" for item in items[:most]] + [f"- And {len(items) - most} more."] * (
        len(items) > most
    )
    return "\n".join([f"## {heading}\n", *lines]) if items else ""


def _written_before(folder: Path) -> set[str]:
    """The files of an earlier run that are still there. Anything else in the folder is the user's."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        present = {path.relative_to(folder).as_posix() for path in [*folder.glob("*"), *folder.glob("*/*")]}
        return present & set(json.loads((folder / "manifest.json").read_text("utf-8"))["files"])
    return set()
