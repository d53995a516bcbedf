"""Methods across data sets: a table of their ranks, and the critical-difference diagram."""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from lithier import escape
from lithier.config.views import FigureSpec, TableSpec
from lithier.report.display import Built, Grid, GridRow, Shown, Style, enumeration, p_value
from lithier.report.evidence import Evidence
from lithier.report.frames import NothingToShow, on_equal_terms, sign_of
from lithier.report.pivot import metrics_of
from lithier.report.wording import Wording
from lithier.statistics.across_sets import Standings, ranking, signed_ranks
from lithier.statistics.significance import ALPHA


class _Ranked(NamedTuple):
    scores: pd.DataFrame  # a row a data set, a column a method
    ranking: Standings
    left_out: str  # a sentence on the data sets that take no part


def _ranked(rows: pd.DataFrame, compared: str, metric: str) -> _Ranked:
    rows = on_equal_terms(rows)
    every, methods = rows["dataset"].unique(), rows[compared].dropna().unique()
    if compared.partition(".")[0] == "classifier":
        rows = rows[~rows["collapsed"]]
    scores = rows.pivot_table(metric, "dataset", compared, sort=False).reindex(columns=methods).dropna()
    if min(scores.shape) < 2:
        raise NothingToShow("ranks need two or more methods that all ran on two or more data sets")
    absent = enumeration(name for name in every if name not in scores.index)
    left_out = (
        f"Left out, as a method did not run there or its hierarchy collapsed: {absent}." if absent else ""
    )
    return _Ranked(scores, ranking(sign_of(metric) * scores.to_numpy()), left_out)


def rank_table(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, evidence: Evidence, style: Style
) -> Built:
    """Each method's score on each data set and its mean rank. The CSV file has a row for each two methods."""
    compared, metric = spec.columns[0], metrics_of(spec)[0]
    scores, ranks, left_out = _ranked(rows, compared, metric)
    records = []
    for a, b in combinations(range(scores.shape[1]), 2):
        test = signed_ranks((scores.iloc[:, a] - scores.iloc[:, b]).to_numpy())
        names = {compared: scores.columns[a], "rival": scores.columns[b], "metric": metric, "n": len(scores)}
        places = {"mean_rank": ranks.ranks[a], "rival_mean_rank": ranks.ranks[b], "friedman_p": ranks.p}
        tests = {"difference": test.effect, "low": test.low, "high": test.high, "p": test.p}
        records.append(names | places | tests | {"holm_p": ranks.pairwise[a, b]})
    shown = [
        _shown(style.name(name), row.to_numpy(), sign_of(metric), style) for name, row in scores.iterrows()
    ]
    shown.append(_shown("mean rank", ranks.ranks, -1, Style(decimals=2)))
    grid = Grid([style.name("dataset"), *map(style.name, scores.columns)], shown)
    legend = f"The mean {style.name(metric)}; the best of each row is bold. {_tests(scores, ranks, style)}"
    return Built(pd.DataFrame(records), grid, f"{legend} {left_out}".strip(), _summary(scores, ranks, style))


def _summary(scores: pd.DataFrame, ranks: Standings, style: Style) -> str:
    names = list(map(style.name, scores.columns))
    is_ahead = ranks.differ() & np.less.outer(ranks.ranks, ranks.ranks)
    wins = enumeration(f"{names[a]} is better than {names[b]}" for a, b in np.argwhere(is_ahead))
    return (
        f"Across {len(scores)} data sets, {wins or f'no two of {enumeration(names)} differ significantly'}."
    )


def _shown(name: str, values: np.ndarray, sign: int, style: Style) -> GridRow:
    merits = (sign * values).round(12)
    return [name, *map(Shown, map(style.score, values), merits == merits.max())]


def _tests(scores: pd.DataFrame, ranks: Standings, style: Style) -> str:
    (n_sets, n_methods), names = scores.shape, list(map(style.name, scores.columns))
    pairs = "; ".join(
        f"{names[a]} against {names[b]}, {p_value(ranks.pairwise[a, b])}"
        for a, b in combinations(range(n_methods), 2)
    )
    text = f"Wilcoxon's signed-rank test across the {n_sets} data sets gives Holm's p of: {pairs}."
    if n_methods > 2:
        text = f"Friedman's test of any difference gives p = {p_value(ranks.p)}. {text}"
    if comb(n_methods, 2) * 2.0 ** (1 - n_sets) >= ALPHA:
        text += " With so few data sets, not even a method that wins on each can be significantly better."
    return text


def critical_difference(spec: FigureSpec, rows: pd.DataFrame, wording: Wording) -> Figure:
    """Each method at its mean rank. A bar joins neighbours among which no two differ significantly."""
    scores, ranks, _ = _ranked(rows, spec.x, spec.y)
    order = np.argsort(ranks.ranks, kind="stable")
    means, groups = ranks.ranks[order], _alike(ranks.differ()[np.ix_(order, order)])
    n_methods, depth = len(order), len(groups) + len(order) + 1
    figure = Figure(figsize=(6.4, 0.28 * depth + 0.8))
    axes = figure.subplots()
    for level, (first, last) in enumerate(groups, 1):
        axes.plot(means[[first, last]] + [-0.02, 0.02], [level, level], color="black", linewidth=4)
    for place, method in enumerate(order):
        level, name = depth - 1 - place, wording.value(spec.x, scores.columns[method])
        axes.plot([means[place], means[place], n_methods], [0, level, level], color="dimgrey", linewidth=1)
        axes.text(n_methods, level, f" {escape.figure(name)} ({means[place]:.2f})", va="center")
    axes.set(xlim=(1, n_methods), xticks=range(1, n_methods + 1), ylim=(depth, 0), yticks=[])
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.xaxis.tick_top()
    axes.set_title(
        escape.figure(f"mean rank in {wording.term(spec.y)} over {len(scores)} data sets"), size=10
    )
    axes.set_xlabel(
        "A bar joins methods that do not differ significantly (Friedman; Wilcoxon with Holm).", size=8
    )
    return figure


def _alike(differ: np.ndarray) -> list[tuple[int, int]]:
    """The first and last place of each longest run of methods in which no two differ.

    >>> _alike(np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]], bool))
    [(0, 1), (1, 2)]
    """
    runs, reached = [], 0
    for first in range(len(differ)):
        last = max(
            end for end in range(first, len(differ)) if not differ[first : end + 1, first : end + 1].any()
        )
        if last > max(first, reached):
            runs.append((first, last))
            reached = last
    return runs
