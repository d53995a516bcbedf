"""A table of means and spreads."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from lithier.config.axes import METHOD_AXES
from lithier.config.views import TableSpec
from lithier.report.display import Built, Grid, GridRow, Shown, Style
from lithier.report.evidence import Contrast, Evidence, methods_in, sides_of, tests_in_words
from lithier.report.frames import SCORES, SPLIT, averaged_over, on_equal_terms, sign_of
from lithier.statistics.significance import ALPHA

_KEY_ORDER = ("variant", "dataset", "n_classes", "features", "weighting", "selection", "method", "classifier")
_COMPARED = (*METHOD_AXES, "method", "variant")
METRIC_KEYS = ("metric", "quantity")


def metrics_of(spec: TableSpec) -> list[str]:
    """The metrics that a table shows."""
    by_metric = set(METRIC_KEYS) & {*spec.rows, *spec.columns}
    return list(spec.metrics) or (["precision", "recall", "f1"] if by_metric else ["f1"])


def pivot(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, evidence: Evidence, style: Style
) -> Built:
    """The mean and spread over the splits. Where the columns are methods, each row's best is marked."""
    rows, shown = on_equal_terms(rows), [*spec.rows, *spec.columns]
    by_metric = "quantity" if "quantity" in shown else "metric"
    printed_keys = [] if printed is None else [key for key in printed if key in (*rows, by_metric)]
    keys = sorted({*shown, by_metric, *printed_keys}, key=lambda key: (_place(key), key))
    long = _a_row_a_value(rows, keys, metrics_of(spec), by_metric)
    splits = long.groupby(list(dict.fromkeys([*keys, *SPLIT])), sort=False)["value"].mean().reset_index()
    data = splits.groupby(keys, sort=False)["value"].agg(value="mean", sd="std", n="size").reset_index()
    if printed is not None:
        beside = printed.rename(columns={"value": "published"})[[*printed_keys, "published"]]
        data = data.merge(beside, "left", on=printed_keys)
    data["best"] = data["worse"] = False
    contrasts = []
    if spec.columns and all(key.partition(".")[0] in _COMPARED for key in spec.columns):
        cells = dict(iter(long.groupby(keys, sort=False)))
        for _, line in data.groupby([key for key in keys if key not in spec.columns], sort=False):
            columns = [rows.loc[cells[key].index] for key in line[keys].itertuples(index=False, name=None)]
            contrasts += _mark(data, line, line[by_metric].iloc[0], columns, evidence)
    grid = _grid(data, _down_the_side(spec, data, keys, by_metric), spec.columns, by_metric, style)
    return Built(data, grid, _legend(data, averaged_over(rows, keys), contrasts))


def _place(key: str) -> int:
    """Where a key stands among the CSV file's columns: as in the printed tables, with the metric last."""
    if key in _KEY_ORDER:
        return _KEY_ORDER.index(key)
    return len(_KEY_ORDER) + 1 if key in METRIC_KEYS else len(_KEY_ORDER)


def _a_row_a_value(rows: pd.DataFrame, keys: list[str], metrics: list[str], by_metric: str) -> pd.DataFrame:
    dimensions = [key for key in {*keys, *SPLIT} if key != by_metric]
    long = rows.melt(dimensions, metrics, by_metric, ignore_index=False)
    return long.dropna(subset=["value", *keys]).sort_index(kind="stable")


def _down_the_side(spec: TableSpec, data: pd.DataFrame, keys: list[str], by_metric: str) -> list[str]:
    """The table's rows; before them any printed key that varies, and after them the metric if need be."""
    shown, down = [*spec.rows, *spec.columns], list(spec.rows)
    if by_metric not in shown and (len(metrics_of(spec)) > 1 or not down):
        down.append(by_metric)
    left_out = [key for key in keys if key not in (*down, *shown)]
    return [key for key in left_out if data.groupby(shown or keys)[key].nunique().max() > 1] + down


def _mark(
    data: pd.DataFrame, line: pd.DataFrame, metric: str, columns: Sequence[pd.DataFrame], evidence: Evidence
) -> list[Contrast]:
    """Mark a line's best, and those significantly worse. As the data picks the best, all pairs are tested."""
    if len(line) < 2 or not (metric in SCORES or metric.endswith("_seconds")):
        return []
    merit = (sign_of(metric) * line["value"]).round(12).to_numpy()
    data.loc[line.index, "best"] = merit == merit.max()
    if line["n"].max() == 1 and "cell" not in columns[0]:  # one split of scores by class has no test
        return []
    values, methods = (
        [evidence.means(each, metric, SPLIT) for each in columns],
        list(map(methods_in, columns)),
    )
    pairs = list(combinations(range(len(line)), 2))
    contrasts = [
        evidence.judge(values[a] - values[b], pd.concat([columns[a], columns[b]]), metric, None)
        for a, b in pairs
    ]
    sides = [sides_of(methods[a], methods[b], metric) for a, b in pairs]
    for both, p in zip(pairs, evidence.holm([each.estimate.p for each in contrasts], sides), strict=True):
        if p < ALPHA and merit.argmax() in both:
            data.loc[line.index[min(both, key=merit.__getitem__)], "worse"] = True
    return contrasts


def _grid(data: pd.DataFrame, down: list[str], across: list[str], by_metric: str, style: Style) -> Grid:
    cells: dict[tuple, dict[tuple, Shown]] = {}
    for _, row in data.astype(object).iterrows():
        cells.setdefault(tuple(row[down]), {})[tuple(row[across])] = _shown(row, row[by_metric], style)
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    header = [", ".join(map(style.name, column)) or "value" for column in columns]
    rows: list[GridRow] = [
        [*map(style.name, key), *(cells[key].get(column, Shown("")) for column in columns)]
        for key in _nested(list(cells))
    ]
    return Grid([*map(style.name, down), *header], rows)


def _nested(keys: list[tuple]) -> list[tuple]:
    """In the order of first appearance, but with the keys that start alike together."""
    prefixes = dict.fromkeys(key[: i + 1] for key in keys for i in range(len(key)))
    places = {prefix: place for place, prefix in enumerate(prefixes)}
    return sorted(keys, key=lambda key: [places[key[: i + 1]] for i in range(len(key))])


def _shown(row: pd.Series, metric: str, style: Style) -> Shown:
    mean, spread, printed = (
        _figure(row.get(key, np.nan), metric, style) for key in ("value", "sd", "published")
    )
    return Shown(f"{mean} ± {spread}" if spread else mean, row["best"], row["worse"], printed)


def _figure(value: float, metric: str, style: Style) -> str:
    if metric in SCORES or np.isnan(value):
        return style.score(value)
    return f"{value:.3g}" if metric.endswith("_seconds") else f"{value:.1f}".removesuffix(".0")


def _legend(data: pd.DataFrame, averaged: Sequence[str], contrasts: Sequence[Contrast]) -> str:
    sentences = []
    if data["n"].max() > 1:
        counts = " to ".join(map(str, sorted({data["n"].min(), data["n"].max()})))
        sentences.append(f"Mean ± standard deviation over {counts} splits.")
    if averaged:
        sentences.append(f"Averaged over {' and '.join(averaged)}.")
    if data["best"].any():
        sentences.append("The best of each row is bold.")
    if data["worse"].any():
        sentences.append(
            f"† is significantly worse than it, by {tests_in_words(contrasts)}, with Holm's correction over "
            "the row's pairs; a pair that is also a claim has the claim's p."
        )
    return " ".join(sentences)
