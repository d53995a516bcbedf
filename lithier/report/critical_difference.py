"""Draw the methods' mean ranks across data sets, and join those that do not differ."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lithier import escape
from lithier.config.schema import FigureSpec
from lithier.report.display_names import DisplayNames
from lithier.report.ranks import rank_methods


def critical_difference(spec: FigureSpec, rows: pd.DataFrame, display_names: DisplayNames) -> Figure:
    """Draw each method at its mean rank. A bar joins methods of which no two differ significantly."""
    scores, ranks, _ = rank_methods(rows, spec.x, spec.y, display_names.style)
    order = np.argsort(ranks.ranks, kind="stable")
    means = ranks.ranks[order]
    groups = _indistinguishable_runs(ranks.differ()[np.ix_(order, order)])
    n_methods = len(order)
    depth = len(groups) + n_methods + 1
    figure = Figure(figsize=(6.4, 0.28 * depth + 0.8))
    axes = figure.subplots()
    for level, (first, last) in enumerate(groups, 1):
        axes.plot(means[[first, last]] + [-0.02, 0.02], [level, level], color="black", linewidth=4)
    for rank, method in enumerate(order):
        level = depth - 1 - rank
        name = display_names.value(spec.x, scores.columns[method])
        axes.plot([means[rank], means[rank], n_methods], [0, level, level], color="dimgrey", linewidth=1)
        axes.text(n_methods, level, f" {escape.figure(name)} ({means[rank]:.2f})", va="center")
    axes.set(xlim=(1, n_methods), xticks=range(1, n_methods + 1), ylim=(depth, 0), yticks=[])
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.xaxis.tick_top()
    title = f"mean rank in {display_names.term(spec.y)} over {len(scores)} data sets"
    axes.set_title(escape.figure(title), size=10)
    axes.set_xlabel(
        "A bar joins methods that do not differ significantly (Friedman; Wilcoxon with Holm).", size=8
    )
    return figure


def _indistinguishable_runs(differ: np.ndarray) -> list[tuple[int, int]]:
    """Return the first and last index of each maximal run of methods in which no two differ.

    >>> _indistinguishable_runs(np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]], bool))
    [(0, 1), (1, 2)]
    """
    runs = []
    reached = 0
    for first in range(len(differ)):
        last = max(
            end for end in range(first, len(differ)) if not differ[first : end + 1, first : end + 1].any()
        )
        if last > max(first, reached):
            runs.append((first, last))
            reached = last
    return runs
