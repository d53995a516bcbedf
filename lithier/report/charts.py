"""Figures of numbers: a metric along a dimension, and the effects behind the verdicts."""

import io
import textwrap
import warnings

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lithier import escape
from lithier.config.cell import BASE
from lithier.config.views import FigureSpec
from lithier.report.claims import CONTRADICTED, SUPPORTED
from lithier.report.display import label
from lithier.report.frames import SPLIT
from lithier.report.verdicts import title_of

_AXIS_NAMES = {
    "classifier.delta": "δ",
    "n_classes": "classes",
    "f1": "F1",
    "predict_seconds": "seconds to predict",
    "evaluations": "SVM evaluations a document",
}
_COLOURS = {SUPPORTED: "#0072b2", CONTRADICTED: "#d55e00"}


def render(figure: Figure, file_format: str = "png") -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of glyphs that the font lacks
        figure.savefig(content, format=file_format, dpi=110, bbox_inches="tight")
    return content.getvalue()


def lines(spec: FigureSpec, rows: pd.DataFrame) -> Figure:
    """The means, with a bar of one standard error of the splits to each side."""
    figure = Figure(figsize=(6.4, 4))
    axes, drawn = figure.subplots(), {}
    rows = rows.dropna(subset=[spec.x, spec.y])
    if not pd.api.types.is_numeric_dtype(rows[spec.x]):
        rows = rows.assign(**{spec.x: rows[spec.x].map(label)})
    for key, line in rows.groupby(spec.lines, sort=False) if spec.lines else [((), rows)]:
        splits = line.groupby(list(dict.fromkeys([spec.x, *SPLIT])))[spec.y].mean()
        points = splits.groupby(spec.x).agg(["mean", "sem"])
        x = [escape.figure(value) if isinstance(value, str) else value for value in points.index]
        name = escape.figure(", ".join(map(label, key)))
        drawn[name] = axes.errorbar(x, points["mean"], points["sem"].fillna(0), marker="o", capsize=3)
    if pd.api.types.is_numeric_dtype(rows[spec.x]) and not rows[spec.x].max() > 30 * rows[spec.x].min() > 0:
        axes.set_xticks(rows[spec.x].unique())
    elif pd.api.types.is_numeric_dtype(rows[spec.x]):
        axes.set_xscale("log")
    axes.set(xlabel=_AXIS_NAMES.get(spec.x, spec.x), ylabel=_AXIS_NAMES.get(spec.y, spec.y))
    axes.set_yscale("log" if spec.log else "linear")
    axes.grid(alpha=0.3)
    if spec.lines:
        axes.legend(drawn.values(), drawn.keys(), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def effects(tests: pd.DataFrame) -> Figure:
    """Our effects with their intervals, and the paper's. Each measure has a panel, as their scales differ."""
    panels = [
        (measure, group.to_dict("records"))
        for measure, group in tests[(tests["variant"] == BASE) & tests["effect"].notna()].groupby(
            "measure", sort=False
        )
    ]
    heights = [len(records) + 0.6 for _, records in panels] or [1]
    figure = Figure(figsize=(10, 0.34 * sum(heights) + 0.6 * len(heights) + 0.5), layout="constrained")
    all_axes = figure.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    for axes, (measure, records) in zip(all_axes, panels, strict=False):
        for place, test in enumerate(records):
            colour = _COLOURS.get(test["verdict"], "grey")
            axes.plot([test["low"], test["high"]], [place, place], color=colour, linewidth=2)
            axes.plot(test["effect"], place, "o", color=colour)
            axes.plot(test["published"] if test["published_measure"] == measure else np.nan, place, "kx")
        names = [title_of(test) + f" [vs {test['against']}]" * bool(test["against"]) for test in records]
        wrapped = [textwrap.fill(escape.figure(name), 60) for name in names]
        axes.set_yticks(range(len(records)), wrapped, size=8)
        axes.set(ylim=(len(records) - 0.3, -0.7), xlabel=measure)
        axes.locator_params("x", nbins=7)
        axes.axvline(0, color="black", linewidth=0.6)
    key = "● ours, with its 95% interval: blue supported, orange contradicted, grey inconclusive"
    key += "     × the paper's" * bool(tests["published"].notna().any())
    figure.suptitle(f"{key}\nAn effect to the right of zero favours the claim.", size=9)
    return figure
