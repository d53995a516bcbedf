"""The opening of a report: what was run, on which data, and how that was split."""

from collections.abc import Sequence

import pandas as pd

from lithier.config.cells import BASE, METHOD_AXES
from lithier.config.plan import Plan
from lithier.escape import markdown
from lithier.experiment.machine import hardware
from lithier.experiment.results import Results
from lithier.report.display import DisplayRow, DisplayTable, Style, paragraphs, pluralize
from lithier.report.frames import averaged_over, sign_of, with_equal_repeats
from lithier.report.protocol import describe_protocol

_MAX_DATA_SETS = 40
_SPLIT_NAMES = {
    "holdout": "holdout",
    "folds": "cross-validation",
    "given_folds": "given folds",
    "fixed": "fixed",
    "yacob2012": "the paper's: selection on all rows",
}


def opening(results: Results, frame: pd.DataFrame) -> str:
    """Return the report's opening in Markdown. Overrides come first, since the description ignores them."""
    plan = results.plan
    facts = {"Run": _describe_run(results), "Data": f"{describe_data(results)}."}
    if results.left_out:
        facts["Left out, as their files are absent"] = ", ".join(results.left_out)
    facts |= describe_protocol(results, frame)
    if results.failures:
        facts["Failed"] = f"{pluralize(len(results.failures), 'cell')}, which no table includes."
    if plan.config.timing:
        facts["Timed on"] = f"one thread of {hardware()['processor']}."
    parts = [
        f"# {markdown(plan.config.title or plan.name)}",
        overrides_notice(plan.overrides),
        markdown(plan.config.description.strip()),
        "\n".join(f"- **{name}:** {markdown(fact)}" for name, fact in facts.items()),
    ]
    return paragraphs(parts)


def overrides_notice(overrides: Sequence[str]) -> str:
    """Return a line that says what `--set` changed, or an empty string."""
    if not overrides:
        return ""
    return f"> **Changed on the command line:** {markdown(', '.join(overrides))}"


def describe_data(*study: Results) -> str:
    """Join the descriptions of the data sets, without duplicates."""
    descriptions = [used.description for results in study for used in results.data.values()]
    return "; ".join(dict.fromkeys(descriptions))


def _describe_run(results: Results) -> str:
    config = results.plan.config
    n_cells = pluralize(len(results.finished), "cell")
    n_repeats = pluralize(config.repeats, "repeat")
    text = f"{n_cells}; {n_repeats} of {_describe_methods(results.plan)}."
    if config.claims and config.max_repeats > config.repeats:
        text += f" The cells that claims compare have {config.max_repeats} repeats."
    return text


def _describe_methods(plan: Plan) -> str:
    if plan.config.systems:
        return f"the systems {', '.join(plan.config.systems)}"
    phrases = []
    for axis in METHOD_AXES:
        labels = [choice.label for choice in plan.choices(axis)]
        if labels != ["none"]:
            phrases.append(f"{axis} {', '.join(labels)}")
    return "; ".join(phrases)


def data_set_table(frame: pd.DataFrame, style: Style) -> str:
    """Return the size and split of each data set, with its best score, in Markdown."""
    frame = frame[frame["variant"] == BASE]
    if frame.empty:
        return ""
    metric = "f1" if "f1" in frame else "rmse"
    data_sets = list(frame.dropna(subset=metric).groupby("dataset", sort=False))[:_MAX_DATA_SETS]
    header = ["data set", "classes", "rows drawn", "split", "test rows", f"best mean {style.name(metric)}"]
    rows = [
        [style.name(name), *_size_columns(cells), _best_score(cells, metric, style)]
        for name, cells in data_sets
    ]
    return DisplayTable(header, rows).markdown()


def _size_columns(cells: pd.DataFrame) -> DisplayRow:
    split = _SPLIT_NAMES[cells["split"].iloc[0]]
    return [
        _format_range(cells["n_classes"]),
        _format_range(cells["instances"]),
        split,
        _format_range(cells["n_test"]),
    ]


def _best_score(cells: pd.DataFrame, metric: str, style: Style) -> str:
    varying = [axis for axis in METHOD_AXES if cells[axis].nunique() > 1] or ["classifier"]
    if cells["system"].any():
        varying = ["system", *averaged_over(cells, ["system"])]
    means = with_equal_repeats(cells).groupby(varying, sort=False)[metric].mean().reset_index()
    best = means.loc[(sign_of(metric) * means[metric]).idxmax()]
    names = [style.name(name) for name in best[varying] if name != "none" or varying[0] != "system"]
    return f"{style.score(best[metric])} ({', '.join(names)})"


def _format_range(counts: pd.Series) -> str:
    least = counts.min()
    most = counts.max()
    if most > least:
        return f"{least:,} to {most:,}"
    return f"{least:,}"
