"""Figures of one fitted model: a class hierarchy, MHCC's cut, and a ranking of features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.polynomial import Polynomial

from lithier import escape

_KEPT, _MARKED = "#0072b2", "#d55e00"
_MOST_LINES_A_NODE = 12
_MOST_FEATURES = 40
_BOX_WIDTH = 0.8


def hierarchy(details: dict[str, Any]) -> Figure:
    """Levels run from left to right."""
    names, nodes = details["hierarchy"]["names"], details["hierarchy"]["nodes"]
    heights = {node["node"]: min(len(node["classes"]), _MOST_LINES_A_NODE + 1) for node in nodes}
    levels = [
        [node for node in nodes if node["level"] == i] for i in range(max(n["level"] for n in nodes) + 1)
    ]
    tallest = max(sum(heights[node["node"]] + 1.5 for node in level) for level in levels)
    figure = Figure(figsize=(2.5 * len(levels), min(0.17 * tallest + 0.6, 200)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.05, len(levels) - 0.15), ylim=(tallest + 1, -2))
    middles: dict[int, tuple[int, float]] = {}

    def near_parents(node: dict) -> float:
        return float(np.mean([middles[n["node"]][1] for n in nodes if node["node"] in n["children"]] or [0]))

    for x, level in enumerate(levels):
        gap = (tallest - sum(heights[node["node"]] for node in level)) / len(level)
        top = gap / 2
        for node in sorted(level, key=near_parents):
            middles[node["node"]] = x, top + heights[node["node"]] / 2
            _box(axes, node, names, x, top, heights[node["node"]])
            top += heights[node["node"]] + gap
    for node in nodes:
        x, y = middles[node["node"]]
        for child_x, child_y in (middles[child] for child in node["children"] if child in middles):
            axes.plot([x + _BOX_WIDTH, child_x], [y, child_y], color="grey", linewidth=0.8, zorder=0)
    shown = f" The first {len(nodes)} of {details['hierarchy']['n_nodes']} nodes."
    axes.text(
        0, -1, "* goes down more than one branch." + shown * (len(nodes) < details["hierarchy"]["n_nodes"])
    )
    axes.axis("off")
    return figure


def _box(axes: Any, node: dict, names: Sequence[str], x: int, top: float, height: int) -> None:
    fill = "white" if node["children"] else "#eef4f8"
    axes.add_patch(Rectangle((x, top - 0.2), _BOX_WIDTH, height + 0.4, facecolor=fill, edgecolor="grey"))
    codes = node["classes"] if len(node["classes"]) == height else node["classes"][: height - 1]
    for line, code in enumerate(codes):
        shared = code in node["shared"]
        text = escape.figure(names[code][:30]) + " *" * shared
        axes.text(x + 0.02, top + line + 0.5, text, va="center", size=8, color=_MARKED if shared else "black")
    if len(codes) < height:
        axes.text(
            x + 0.02, top + height - 0.5, f"and {len(node['classes']) - len(codes)} more", va="center", size=8
        )


def cut(details: dict[str, Any]) -> Figure:
    """The accumulated distances, the polynomial fitted to them, and where the ranking is cut."""
    distances, names, n_kept = details["distances"], details["ranking"], details["n_kept"]
    figure = Figure(figsize=(6.4, 3.6))
    axes = figure.subplots()
    x, fine = np.arange(1, len(distances) + 1), np.linspace(1, max(len(distances), 1), 200)
    axes.plot(x, distances, "o", color=_KEPT, markersize=4, label="accumulated distance")
    axes.plot(fine, Polynomial(details["curve"])(fine), color="grey", label="fitted polynomial")
    axes.axvline(n_kept, color=_MARKED, linestyle="--", label=f"keep {n_kept} of {len(names)}")
    if len(names) <= _MOST_FEATURES:
        axes.set_xticks(range(1, len(names) + 1), _ticks(names), rotation=40, ha="right", size=8)
    axes.set(xlabel="features, best first", ylabel="bits")
    axes.legend(frameon=False)
    return figure


def ranking(details: dict[str, Any]) -> Figure:
    """The ranked features as a hierarchy: each joins the cluster of all that rank above it."""
    names, n_kept = details["ranking"][:_MOST_FEATURES], details["n_kept"]
    figure = Figure(figsize=(max(4, 0.45 * len(names)), 3.2))
    axes, cluster = figure.subplots(), 0.0
    for place in range(1, len(names)):
        colour = _KEPT if place < n_kept else "lightgrey"
        axes.plot([cluster, cluster, place, place], [place - 1, place, place, 0], color=colour)
        cluster = (cluster + place) / 2
    axes.axhline(min(n_kept, len(names)) - 0.5, color=_MARKED, linestyle="--", label=f"keep {n_kept}")
    axes.set_xticks(range(len(names)), _ticks(names), rotation=40, ha="right", size=8)
    axes.set(ylim=(0, len(names)), yticks=[], xlabel="features, best first")
    axes.legend(frameon=False, loc="upper left")
    return figure


def _ticks(names: Sequence[object]) -> list[str]:
    return [escape.figure(str(name)[:30]) for name in names]
