"""Compare methods across data sets: their mean ranks, and their wins, ties and losses."""

from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.schema import TableSpec
from lithier.report.display import (
    DisplayRow,
    DisplayTable,
    ReportTable,
    Style,
    TableCell,
    join_with_and,
    label,
    p_value,
)
from lithier.report.frames import (
    NothingToShow,
    averaged_over,
    names_classifiers,
    sign_of,
    with_equal_repeats,
)
from lithier.report.t_test import PairedTests
from lithier.statistics.significance import (
    ALPHA,
    MeanRanks,
    mean_ranks,
    signed_ranks,
    wins_ties_losses,
)


class RankedMethods(NamedTuple):
    """The methods' scores per data set, and their mean ranks."""

    scores: pd.DataFrame  # one row per source, one column per method
    ranking: MeanRanks
    remarks: str  # on the data sets that are excluded, or that count as one


def rank_methods(rows: pd.DataFrame, compared: str, metric: str, style: Style) -> RankedMethods:
    """Rank the values of `compared` over the sources, on the data sets on which all of them ran."""
    rows = with_equal_repeats(rows)
    datasets = rows["dataset"].unique()
    methods = rows[compared].dropna().unique()
    if names_classifiers(compared):
        rows = rows[~rows["collapsed"]]
    by_dataset = rows.pivot_table(metric, ["source", "dataset"], compared, sort=False)
    by_dataset = by_dataset.reindex(columns=methods).dropna()
    scores = by_dataset
    if len(by_dataset):
        scores = by_dataset.groupby("source", sort=False).mean()
    if min(scores.shape) < 2:
        raise NothingToShow("ranks need two or more methods that all ran on two or more data sets")
    remarks = []
    if len(scores) < len(by_dataset):
        remarks.append("The sizes and samples of one data set count once, by their mean.")
    if averaged := averaged_over(rows.dropna(subset=compared), ["dataset", compared]):
        remarks.append(f"Averaged over {join_with_and(averaged)}.")
    complete = by_dataset.index.get_level_values("dataset")
    if absent := [name for name in datasets if name not in complete]:
        names = join_with_and(absent)
        remarks.append(f"Left out, as a method did not run there or its hierarchy collapsed: {names}.")
    ranking = mean_ranks(sign_of(metric, style.losses) * scores.to_numpy())
    return RankedMethods(scores, ranking, " ".join(remarks))


def rank_table(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, paired_tests: PairedTests, style: Style
) -> ReportTable:
    """Tabulate each method's score per data set, and its mean rank. The CSV has one row per method pair."""
    compared = spec.columns[0]
    metric = spec.shown_metrics[0]
    sign = sign_of(metric, style.losses)
    scores, ranks, remarks = rank_methods(rows, compared, metric, style)
    data = _pairs_frame(scores, ranks, compared, metric, sign)
    shown = [_rank_row(style.name(name), row.to_numpy(), sign, style) for name, row in scores.iterrows()]
    shown.append(_rank_row("mean rank", ranks.ranks, -1, Style(decimals=2)))
    counted = [method for method in scores if label(method) in spec.baseline] or list(scores)
    shown += [_wins_row(sign * scores, method, style) for method in counted]
    header = [style.name(name) for name in ["dataset", *scores.columns]]
    grid = DisplayTable(header, shown)
    sentences = [
        _rank_summary(scores, ranks, style),
        f"The mean {style.name(metric)}; the best of each row is bold.",
        "Wins, ties and losses are against each column, and go by those means, however small the gap.",
        _describe_rank_tests(scores, ranks, style),
        remarks,
    ]
    return ReportTable(data, grid, " ".join(sentences).strip())


def _pairs_frame(
    scores: pd.DataFrame, ranks: MeanRanks, compared: str, metric: str, sign: int
) -> pd.DataFrame:
    """Return a row for each pair of methods, with its tests."""
    records = []
    for a, b in combinations(range(scores.shape[1]), 2):
        differences = (scores.iloc[:, a] - scores.iloc[:, b]).to_numpy()
        test = signed_ranks(differences)
        wins, ties, losses = wins_ties_losses(sign * differences)
        record = {
            compared: scores.columns[a],
            "rival": scores.columns[b],
            "metric": metric,
            "n": len(scores),
            "mean_rank": ranks.ranks[a],
            "rival_mean_rank": ranks.ranks[b],
            "friedman_p": ranks.p,
            "difference": test.effect,
            "low": test.low,
            "high": test.high,
            "p": test.p,
            "holm_p": ranks.pairwise[a, b],
            "wins": wins,
            "ties": ties,
            "losses": losses,
        }
        records.append(record)
    return pd.DataFrame(records)


def _wins_row(signed_scores: pd.DataFrame, method: object, style: Style) -> DisplayRow:
    cells = []
    for rival in signed_scores:
        if rival == method:
            cells.append(TableCell(""))
            continue
        differences = signed_scores[method] - signed_scores[rival]
        wins, ties, losses = wins_ties_losses(differences.to_numpy())
        cells.append(TableCell(f"{wins}/{ties}/{losses}"))
    return [f"wins/ties/losses of {style.name(method)}", *cells]


def _rank_summary(scores: pd.DataFrame, ranks: MeanRanks, style: Style) -> str:
    names = [style.name(method) for method in scores.columns]
    is_ahead = ranks.differ() & np.less.outer(ranks.ranks, ranks.ranks)
    outcome = join_with_and(f"{names[a]} is better than {names[b]}" for a, b in np.argwhere(is_ahead))
    if not outcome:
        outcome = f"no two of {join_with_and(names)} differ significantly"
    return f"Across {len(scores)} data sets, {outcome}."


def _rank_row(name: str, values: np.ndarray, sign: int, style: Style) -> DisplayRow:
    signed_values = (sign * values).round(12)
    is_best = signed_values == signed_values.max()
    cells = [TableCell(style.score(value), best) for value, best in zip(values, is_best, strict=True)]
    return [name, *cells]


def _describe_rank_tests(scores: pd.DataFrame, ranks: MeanRanks, style: Style) -> str:
    n_sets, n_methods = scores.shape
    if comb(n_methods, 2) * 2.0 ** (1 - n_sets) >= ALPHA:
        return (
            "With so few data sets, not even a method that wins on each can be significantly better by "
            "Wilcoxon's signed-rank test. The CSV has the tests."
        )
    names = [style.name(method) for method in scores.columns]
    pairs = "; ".join(
        f"{names[a]} against {names[b]}, {p_value(ranks.pairwise[a, b])}"
        for a, b in combinations(range(n_methods), 2)
    )
    text = f"Wilcoxon's signed-rank test across the {n_sets} data sets gives Holm's p of: {pairs}."
    if n_methods > 2:
        return f"Friedman's test of any difference gives p = {p_value(ranks.p)}. {text}"
    return text
