"""A table of means and spreads."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.views import TableSpec
from lithier.report.display import Grid, Shown, label, number
from lithier.report.frames import SCORES, SPLIT, averaged_over, overlap, sign_of
from lithier.statistics.significance import ALPHA, holm, paired

_KEY_ORDER = ("variant", "dataset", "n_classes", "weighting", "selection", "method", "classifier")
_COMPARED = ("weighting", "selection", "method", "classifier", "variant")
METRIC_KEYS = ("metric", "quantity")


class Built(NamedTuple):
    data: pd.DataFrame
    grid: Grid
    legend: str


def metrics_of(spec: TableSpec) -> list[str]:
    by_metric = set(METRIC_KEYS) & {*spec.rows, *spec.columns}
    return list(spec.metrics) or (["precision", "recall", "f1"] if by_metric else ["f1"])


def pivot(spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None) -> Built:
    metrics, shown = metrics_of(spec), [*spec.rows, *spec.columns]
    by_metric = "quantity" if "quantity" in shown else "metric"
    down = [*spec.rows, *[by_metric] * (by_metric not in shown and (len(metrics) > 1 or not spec.rows))]
    printed_keys = [] if printed is None else [key for key in printed if key in (*rows, by_metric)]
    keys = sorted({*shown, by_metric, *printed_keys}, key=lambda key: (_rank(key), key))
    long = rows.melt(
        [key for key in {*keys, *SPLIT} if key != by_metric], metrics, by_metric, ignore_index=False
    )
    long = long.dropna(subset=["value", *keys]).sort_index(kind="stable")
    splits = long.groupby(list(dict.fromkeys([*keys, *SPLIT])), sort=False)["value"].mean().reset_index()
    data = splits.groupby(keys, sort=False)["value"].agg(value="mean", sd="std", n="size").reset_index()
    if printed is not None:
        beside = printed.rename(columns={"value": "published"})[[*printed_keys, "published"]]
        data = data.merge(beside, "left", on=printed_keys)
        # A printed key that the layout leaves out goes down the side if it varies.
        down = [
            key
            for key in keys
            if key not in (*down, *shown) and data.groupby(shown or keys)[key].nunique().max() > 1
        ] + down
    data["best"] = data["worse"] = False
    if spec.columns and all(key.partition(".")[0] in _COMPARED for key in spec.columns):
        _mark(data, splits, [key for key in keys if key not in spec.columns], spec.columns, overlap(rows))
    return Built(data, _grid(data, down, spec.columns), _legend(data, averaged_over(rows, keys)))


def _rank(key: str) -> int:
    return _KEY_ORDER.index(key) if key in _KEY_ORDER else len(_KEY_ORDER) + (key in METRIC_KEYS)


def _mark(
    data: pd.DataFrame, splits: pd.DataFrame, down: list[str], across: list[str], shared: float
) -> None:
    """Each row's best, and those significantly worse. As the data picks the best, all pairs are tested."""
    by_row = splits.groupby(down, sort=False)
    for key, row in data.groupby(down, sort=False):
        metric = row["quantity" if "quantity" in row else "metric"].iloc[0]
        if len(row) < 2 or not (metric in SCORES or metric.endswith("_seconds")):
            continue
        merit = (sign_of(metric) * row["value"]).round(12).to_numpy()
        data.loc[row.index, "best"] = merit == merit.max()
        scores = by_row.get_group(key).groupby(across, sort=False)
        columns = (
            pd.concat([each.set_index(SPLIT)["value"] for _, each in scores], axis=1).dropna().to_numpy()
        )
        pairs = list(combinations(range(len(row)), 2))
        adjusted = holm([paired(columns[:, a] - columns[:, b], shared).p for a, b in pairs])
        for both, p in zip(pairs, adjusted, strict=True):
            if p < ALPHA and merit.argmax() in both:
                data.loc[row.index[min(both, key=merit.__getitem__)], "worse"] = True


def _grid(data: pd.DataFrame, down: Sequence[str], across: Sequence[str]) -> Grid:
    cells: dict[tuple, dict[str, Shown]] = {}
    for record in data.to_dict("records"):
        spread = "" if np.isnan(record["sd"]) else f" ± {_figure(record['sd'], record)}"
        printed = _figure(record.get("published", np.nan), record)
        shown = Shown(_figure(record["value"], record) + spread, record["best"], record["worse"], printed)
        column = ", ".join(label(record[key]) for key in across) or "value"
        cells.setdefault(tuple(label(record[key]) for key in down), {})[column] = shown
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    firsts = [list(dict.fromkeys(key[: i + 1] for key in cells)) for i in range(len(down))]
    places = [{prefix: place for place, prefix in enumerate(level)} for level in firsts]
    order = sorted(cells, key=lambda key: [level[key[: i + 1]] for i, level in enumerate(places)])
    return Grid(
        [*down, *columns], [[*key, *(cells[key].get(c, Shown("")) for c in columns)] for key in order]
    )


def _figure(value: float, record: dict) -> str:
    metric = record.get("metric") or record["quantity"]
    if metric in SCORES or np.isnan(value):
        return number(value)
    return f"{value:.3g}" if metric.endswith("_seconds") else f"{value:.1f}".removesuffix(".0")


def _legend(data: pd.DataFrame, averaged: Sequence[str]) -> str:
    sentences = [
        f"Mean ± standard deviation over {data['n'].max()} splits." * bool(data["n"].max() > 1),
        f"Averaged over {' and '.join(averaged)}." * bool(averaged),
        "The best of each row is bold." * bool(data["best"].any()),
        "† is significantly worse than it (corrected resampled t-test, Holm over the row's pairs)."
        * bool(data["worse"].any()),
    ]
    return " ".join(filter(None, sentences))
