"""How a report opens: what was run, and on which data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lithier.config.axes import METHOD_AXES
from lithier.config.cell import BASE
from lithier.escape import markdown
from lithier.experiment.machine import hardware
from lithier.experiment.results import Results
from lithier.report.display import Grid, GridRow, Style, counted
from lithier.report.frames import on_equal_terms, sign_of

_SPLITS = {
    "holdout": "holdout",
    "folds": "cross-validation",
    "fixed": "fixed",
    "yacob2012": "the paper's: selection on all rows",
}
_MOST_DATA_SETS = 20


def opening(results: Results, frame: pd.DataFrame, tally: str, style: Style) -> str:
    """In Markdown. What `--set` changed comes first, as the description speaks of the unchanged config."""
    plan = results.plan
    facts = {"Run": _what_was_run(results), "Data": f"{describe_data(results)}."}
    if results.left_out:
        facts["Left out, as their files are absent"] = ", ".join(results.left_out)
    if copies := " ".join(filter(None, [_copies_together(results, frame), _copies_across(frame)])):
        facts["Copies"] = copies
    if results.failures:
        facts["Failed"] = f"{counted(len(results.failures), 'cell')}, which no table includes."
    if plan.config.timing:
        facts["Timed on"] = f"one thread of {hardware()['processor']}."
    if tally:
        facts["Verdicts"] = f"{tally}."
    parts = [
        f"# {markdown(plan.config.title or plan.name)}",
        overrides_notice(plan.overrides),
        markdown(plan.config.description.strip()),
        "\n".join(f"- **{name}:** {markdown(fact)}" for name, fact in facts.items()),
        _by_data_set(frame[frame["variant"] == BASE], style),
    ]
    return "\n\n".join(filter(None, parts))


def overrides_notice(overrides: Sequence[str]) -> str:
    """A line that says what `--set` changed; empty if nothing."""
    return f"> **Changed on the command line:** {markdown(', '.join(overrides))}" if overrides else ""


def describe_data(*study: Results) -> str:
    """Each data set's description, once."""
    return "; ".join(dict.fromkeys(used.description for results in study for used in results.data.values()))


def _what_was_run(results: Results) -> str:
    plan, config = results.plan, results.plan.config
    labels = {axis: [choice.label for choice in plan.choices(axis)] for axis in METHOD_AXES}
    methods = "; ".join(f"{axis} {', '.join(own)}" for axis, own in labels.items() if own != ["none"])
    text = f"{counted(len(results.finished), 'cell')}; {counted(config.repeats, 'repeat')} of {methods}."
    if config.claims and config.most_repeats > config.repeats:
        text += f" The cells that claims compare have {config.most_repeats} repeats."
    return text


def _copies_together(results: Results, frame: pd.DataFrame) -> str:
    drawn = map(results.data.__getitem__, frame.loc[frame["split"] != "fixed", "dataset"].unique())
    counts = {
        used.description: len(used.originals) - len(np.unique(used.originals))
        for used in drawn
        if not used.paper
    }
    found = "; ".join(f"{count:,} in {name}" for name, count in counts.items() if count)
    return f"Rows that copy an earlier one stay on its side of each split: {found}." if found else ""


def _copies_across(frame: pd.DataFrame) -> str:
    if "n_test_copies" not in frame or (cells := frame[frame["n_test_copies"] > 0]).empty:
        return ""
    most = cells.loc[cells.groupby("dataset", sort=False)["n_test_copies"].idxmax()]
    counts = (f"{cell.n_test_copies:,.0f} of {cell.n_test:,} in {cell.dataset}" for cell in most.itertuples())
    return (
        "A given split, or a paper's, may part the copies of a row, which flatters the scores. The most test "
        f"rows with a copy in training are {', '.join(counts)}."
    )


def _by_data_set(frame: pd.DataFrame, style: Style) -> str:
    if frame.empty:
        return ""
    metric = "f1" if "f1" in frame else "rmse"
    data_sets = list(frame.dropna(subset=metric).groupby("dataset", sort=False))[:_MOST_DATA_SETS]
    header = ["data set", "classes", "rows drawn", "split", "test rows", f"best mean {style.name(metric)}"]
    rows = [[style.name(name), *_sizes(cells), _best(cells, metric, style)] for name, cells in data_sets]
    return Grid(header, rows).markdown()


def _sizes(cells: pd.DataFrame) -> GridRow:
    split = _SPLITS[cells["split"].iloc[0]]
    return [_span(cells["n_classes"]), _span(cells["instances"]), split, _span(cells["n_test"])]


def _best(cells: pd.DataFrame, metric: str, style: Style) -> str:
    varying = [axis for axis in METHOD_AXES if cells[axis].nunique() > 1] or ["classifier"]
    means = on_equal_terms(cells).groupby(varying, sort=False)[metric].mean().reset_index()
    best = means.loc[(sign_of(metric) * means[metric]).idxmax()]
    return f"{style.score(best[metric])} ({', '.join(map(style.name, best[varying]))})"


def _span(counts: pd.Series) -> str:
    least, most = counts.min(), counts.max()
    return f"{least:,} to {most:,}" if most > least else f"{least:,}"
