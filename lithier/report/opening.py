"""How a report opens: what was run, on which data, and what came out."""

import pandas as pd

from lithier.config.axes import AXES
from lithier.config.cell import BASE
from lithier.escape import markdown
from lithier.experiment.machine import hardware
from lithier.experiment.results import Results
from lithier.report.display import Grid, number
from lithier.report.frames import sign_of
from lithier.report.verdicts import tally

_SPLITS = {
    "holdout": "holdout",
    "folds": "cross-validation",
    "fixed": "fixed",
    "yacob2012": "the paper's: selection on all rows",
}
_MOST_DATA_SETS = 20


def opening(results: Results, tests: pd.DataFrame | None) -> str:
    plan = results.plan
    methods = [
        f"{axis} {', '.join(labels)}"
        for axis in AXES[1:]
        if (labels := [choice.label for choice in plan.choices(axis)]) != ["none"]
    ]
    facts = {
        "Run": f"{len(results.finished):,} cells; {plan.config.repeats} repeat(s) of {'; '.join(methods)}.",
        "Changed on the command line": ", ".join(plan.overrides),
        "Data": "; ".join(dict.fromkeys(used.description for used in results.data.values())) + ".",
        "Left out, as their files are absent": ", ".join(results.left_out),
        "Failed": f"{len(results.failures):,} cells, which no table includes." * bool(results.failures),
        "Timed on": f"one thread of {hardware()['processor']}." * bool(plan.config.timing),
        "Verdicts": "" if tests is None else f"{tally(tests)}.",
    }
    listed = "\n".join(f"- **{name}:** {markdown(fact)}" for name, fact in facts.items() if fact)
    parts = [
        f"# {markdown(plan.config.title or plan.name)}",
        markdown(plan.config.description.strip()),
        listed,
    ]
    return "\n\n".join(filter(None, [*parts, _by_data_set(results)]))


def _by_data_set(results: Results) -> str:
    frame = results.frame()
    if frame.empty or not (frame := frame[frame["variant"] == BASE]).size:
        return ""
    metric, rows = "f1" if "f1" in frame else "rmse", []
    for name, cells in list(frame.dropna(subset=metric).groupby("dataset", sort=False))[:_MOST_DATA_SETS]:
        varying = [axis for axis in AXES[1:] if cells[axis].nunique() > 1] or ["classifier"]
        means = cells.groupby(varying, sort=False)[metric].mean().reset_index()
        best = means.loc[(sign_of(metric) * means[metric]).idxmax()]
        sizes = [_span(cells[column]) for column in ("n_classes", "instances", "n_test")]
        top = f"{number(best[metric])} ({', '.join(best[varying])})"
        rows.append([name, *sizes[:2], _SPLITS[cells["split"].iloc[0]], sizes[2], top])
    return Grid(
        ["data set", "classes", "rows drawn", "split", "test rows", f"best mean {metric}"], rows
    ).markdown()


def _span(counts: pd.Series) -> str:
    return f"{counts.min():,}" + f" to {counts.max():,}" * bool(counts.max() > counts.min())
