"""Figures of fitted models: a class hierarchy, MHCC's cut, a ranking, scores, and selectors side by side."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter
from numpy.polynomial import Polynomial

from lithier import escape
from lithier.report.figures import BLUE, ORANGE

if TYPE_CHECKING:
    from lithier.experiment.results import Drawing, DrawnNode
    from lithier.selection.check import Trial
    from lithier.selection.columns import ColumnSelector, RankingSummary

_MAX_LINES_PER_NODE = 12
_MAX_FEATURES = 40
_BOX_WIDTH = 0.8
_MARKERS = "os^vDPX*<>"


def hierarchy(drawing: "Drawing") -> Figure:
    """Draw a box of classes for each node, with the levels from left to right."""
    nodes = drawing["nodes"]
    n_levels = max(node["level"] for node in nodes) + 1
    levels = [[node for node in nodes if node["level"] == level] for level in range(n_levels)]
    tallest = max(sum(_height(node) + 1.5 for node in level) for level in levels)
    figure = Figure(figsize=(2.5 * n_levels, min(0.17 * tallest + 0.6, 200)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.05, n_levels - 0.15), ylim=(tallest + 1, -2))
    middles = _lay_out(levels, tallest)
    for node in nodes:
        x, y = middles[node["node"]]
        _draw_box(axes, node, drawing["names"], y - _height(node) / 2)
        for child in node["children"]:
            if child in middles:
                child_x, child_y = middles[child]
                axes.plot([x + _BOX_WIDTH, child_x], [y, child_y], color="grey", linewidth=0.8, zorder=0)
    note = "* goes down more than one branch."
    if len(nodes) < drawing["n_nodes"]:
        note += f" The first {len(nodes)} of {drawing['n_nodes']} nodes."
    axes.text(0, -1, note)
    axes.axis("off")
    return figure


def _height(node: "DrawnNode") -> int:
    return min(len(node["classes"]), _MAX_LINES_PER_NODE + 1)


def _lay_out(levels: Sequence[Sequence["DrawnNode"]], tallest: float) -> dict[int, tuple[int, float]]:
    """Return the middle of each node's left edge. Nodes are spread evenly per level, near their parents."""
    middles: dict[int, tuple[int, float]] = {}
    nodes = [node for level in levels for node in level]

    def mean_parent_y(node: "DrawnNode") -> float:
        parents = [middles[parent["node"]][1] for parent in nodes if node["node"] in parent["children"]]
        return float(np.mean(parents)) if parents else 0.0

    for x, level in enumerate(levels):
        filled = sum(_height(node) for node in level)
        gap = (tallest - filled) / len(level)
        top = gap / 2
        for node in sorted(level, key=mean_parent_y):
            middles[node["node"]] = x, top + _height(node) / 2
            top += _height(node) + gap
    return middles


def _draw_box(axes: Axes, node: "DrawnNode", names: Sequence[str], top: float) -> None:
    x = node["level"]
    height = _height(node)
    fill = "white" if node["children"] else "#eef4f8"
    axes.add_patch(Rectangle((x, top - 0.2), _BOX_WIDTH, height + 0.4, facecolor=fill, edgecolor="grey"))
    codes = node["classes"]
    if len(codes) > height:
        codes = codes[: height - 1]  # the last line counts the rest
    for line, code in enumerate(codes):
        text = escape.figure(names[code][:30])
        colour = "black"
        if code in node["shared"]:
            text += " *"
            colour = ORANGE
        axes.text(x + 0.02, top + line + 0.5, text, va="center", size=8, color=colour)
    if n_more := len(node["classes"]) - len(codes):
        axes.text(x + 0.02, top + height - 0.5, f"and {n_more} more", va="center", size=8)


def cut(outline: "RankingSummary", n_printed: float | None = None) -> Figure:
    """Plot MHCC's accumulated distances, the polynomial fitted to them, our cut-off and any printed one."""
    distances = outline["distances"]
    names = outline["ranking"]
    n_kept = outline["n_kept"]
    figure = Figure(figsize=(6.4, 3.6))
    axes = figure.subplots()
    x = np.arange(1, len(distances) + 1)
    fine = np.linspace(1, max(len(distances), 1), 200)
    axes.plot(x, np.round(distances, 9), "o", color=BLUE, markersize=4, label="accumulated distance")
    axes.plot(fine, Polynomial(outline["curve"])(fine).round(9), color="grey", label="fitted polynomial")
    axes.axvline(n_kept, color=ORANGE, linestyle="--", label=f"keep {n_kept} of {len(names)}")
    if n_printed is not None:  # wide and pale, so that it shows behind ours where the two agree
        axes.axvline(
            n_printed, color="lightgrey", linewidth=7, zorder=0, label=f"the paper keeps {n_printed:g}"
        )
    if len(names) <= _MAX_FEATURES:
        axes.set_xticks(range(1, len(names) + 1), _tick_labels(names), rotation=40, ha="right", size=8)
    axes.set(xlabel="features, best first", ylabel="bits")
    axes.legend(edgecolor="none", framealpha=0.9)
    return figure


def ranking(outline: "RankingSummary") -> Figure:
    """Draw the ranked features as a dendrogram: each joins the cluster of all those ranked above it."""
    names = outline["ranking"][:_MAX_FEATURES]
    n_kept = outline["n_kept"]
    figure = Figure(figsize=(max(4, 0.45 * len(names)), 3.2))
    axes = figure.subplots()
    cluster = 0.0
    for rank in range(1, len(names)):
        colour = BLUE if rank < n_kept else "lightgrey"
        axes.plot([cluster, cluster, rank, rank], [rank - 1, rank, rank, 0], color=colour)
        cluster = (cluster + rank) / 2
    axes.axhline(min(n_kept, len(names)) - 0.5, color=ORANGE, linestyle="--", label=f"keep {n_kept}")
    axes.set_xticks(range(len(names)), _tick_labels(names), rotation=40, ha="right", size=8)
    axes.set(ylim=(0, len(names)), yticks=[], xlabel="features, best first")
    axes.legend(frameon=False, loc="upper left")
    return figure


def scores(outline: "RankingSummary", best_first: np.ndarray, score_name: str) -> Figure:
    """Draw a bar chart of the best features' scores."""
    names = outline["ranking"][:_MAX_FEATURES]
    n_kept = outline["n_kept"]
    figure = Figure(figsize=(max(4, 0.25 * len(names)), 3.2))
    axes = figure.subplots()
    colours = [BLUE if rank < n_kept else "lightgrey" for rank in range(len(names))]
    axes.bar(range(len(names)), best_first[: len(names)], color=colours)
    axes.set_xticks(range(len(names)), _tick_labels(names), rotation=40, ha="right", size=8)
    title = f"keep {n_kept:,} of {len(outline['ranking']):,}"
    axes.set(title=title, xlabel="features, best first", ylabel=score_name)
    return figure


def comparison(trials: Sequence["Trial"], n_columns: int) -> Figure:
    """Plot each method's cross-validated accuracy against the number of columns that it keeps."""
    figure = Figure(figsize=(6.4, 4))
    axes = figure.subplots()
    axes.axhline(trials[0].checked.all, color="grey", linestyle="--", label=f"all {n_columns:,} columns")
    for index, trial in enumerate(trials):
        size = len(trial.selected)
        marker = _MARKERS[index % len(_MARKERS)]
        # Hollow markers, since methods that keep the same set overlap.
        axes.plot(size, trial.checked.kept, marker, fillstyle="none", ms=9, label=f"{trial.method} ({size})")
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)  # a method may keep none
    round_numbers = [step * 10**power for power in range(7) for step in (1, 2, 5)]
    ticks = [0] + [number for number in round_numbers if number <= n_columns]
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(-0.3, 1.2 * n_columns), xlabel="columns kept", ylabel="a random forest's accuracy")
    axes.grid(alpha=0.3)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def selection(selector: "ColumnSelector") -> Figure:
    """Draw MHCC's cut-off, or another method's scores."""
    outline = selector.outline()
    if "distances" in outline:
        return cut(outline)
    return scores(outline, selector.scores_[selector.ranking_], selector.score_name)


def _tick_labels(names: Sequence[object]) -> list[str]:
    return [escape.figure(str(name)[:30]) for name in names]
