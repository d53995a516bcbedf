"""The pivot table: means with their spreads, in which the best and those worse than it are marked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lithier.config.cells import METHOD_AXES
from lithier.config.schema import SCORES, TableSpec
from lithier.report import closeness
from lithier.report.display import DisplayTable, ReportTable, Style, TableCell
from lithier.report.frames import METRIC_KEYS, SPLIT, averaged_over, sign_of, with_equal_repeats
from lithier.report.t_test import Contrast, PairedTests, contrast_key, describe_tests, methods_at
from lithier.statistics.significance import ALPHA

_KEY_ORDER = ("variant", "dataset", "n_classes", "features", "weighting", "selection", "classifier")
_COMPARED = (*METHOD_AXES, "variant")


def pivot(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, paired_tests: PairedTests, style: Style
) -> ReportTable:
    """Tabulate the mean and standard deviation over splits. If the columns are methods, mark the best."""
    rows, shown = with_equal_repeats(rows), [*spec.rows, *spec.columns]
    by_metric = "quantity" if "quantity" in shown else "metric"
    printed_keys = [] if printed is None else [key for key in printed if key in (*rows, by_metric)]
    keys = sorted({*shown, by_metric, *printed_keys}, key=lambda key: (_column_rank(key), key))
    long = _to_long_format(rows, keys, spec.shown_metrics, by_metric)
    splits = long.groupby(list(dict.fromkeys([*keys, *SPLIT])), sort=False)["value"].mean().reset_index()
    data = splits.groupby(keys, sort=False)["value"].agg(value="mean", sd="std", n="size").reset_index()
    if printed is not None:
        published = printed.rename(columns={"value": "published"})[[*printed_keys, "published"]]
        data = data.merge(published, "left", on=printed_keys)
    data["best"] = data["worse"] = False
    contrasts = []
    if spec.columns and all(key.partition(".")[0] in _COMPARED for key in spec.columns):
        cells = defaultdict(list)
        for key, position in zip(_key_tuples(long, keys), rows.index.get_indexer(long.index), strict=True):
            cells[key].append(position)
        for _, line in data.groupby([key for key in keys if key not in spec.columns], sort=False):
            columns = [np.array(cells[key]) for key in _key_tuples(line, keys)]
            contrasts += _mark_best_and_worse(
                data, line, line[by_metric].iloc[0], rows, columns, paired_tests
            )
    grid = _pivot_grid(data, _row_keys(spec, data, keys, by_metric), spec.columns, by_metric, style)
    legend = _pivot_legend(data, averaged_over(rows, keys), contrasts)
    if printed is None:
        return ReportTable(data, grid, legend)
    return ReportTable(
        data, grid, legend, closeness.of_means(data["value"], data["published"], data[by_metric])
    )


def _key_tuples(frame: pd.DataFrame, keys: list[str]) -> Iterable[tuple]:
    return frame[keys].itertuples(index=False, name=None)


def _column_rank(key: str) -> int:
    """Return a key's position among the CSV columns: as in the published tables, with the metric last."""
    if key in _KEY_ORDER:
        return _KEY_ORDER.index(key)
    return len(_KEY_ORDER) + 1 if key in METRIC_KEYS else len(_KEY_ORDER)


def _to_long_format(rows: pd.DataFrame, keys: list[str], metrics: list[str], by_metric: str) -> pd.DataFrame:
    dimensions = [key for key in {*keys, *SPLIT} if key != by_metric]
    # Not `melt`, since `n_classes` may be both a dimension and a metric.
    long = pd.concat(
        rows[dimensions].assign(**{by_metric: metric, "value": rows[metric]}) for metric in metrics
    )
    return long.dropna(subset=["value", *keys]).sort_index(kind="stable")


def _row_keys(spec: TableSpec, data: pd.DataFrame, keys: list[str], by_metric: str) -> list[str]:
    """Return the row keys: any published key that varies, then the spec's rows, then the metric if needed."""
    shown, row_keys = [*spec.rows, *spec.columns], list(spec.rows)
    if by_metric not in shown and (len(spec.shown_metrics) > 1 or not row_keys):
        row_keys.append(by_metric)
    left_out = [key for key in keys if key not in (*row_keys, *shown)]
    return [key for key in left_out if data.groupby(shown or keys)[key].nunique().max() > 1] + row_keys


def _mark_best_and_worse(
    data: pd.DataFrame,
    line: pd.DataFrame,
    metric: str,
    rows: pd.DataFrame,
    columns: Sequence[np.ndarray],
    paired_tests: PairedTests,
) -> list[Contrast]:
    """Mark a row's best value and those significantly worse. As the data picks the best, test all pairs.

    `columns` has the positions in `rows` of each column's cells.
    """
    if len(line) < 2 or not (metric in SCORES or metric.endswith("_seconds")):
        return []
    signed_means = (sign_of(metric) * line["value"]).round(12).to_numpy()
    data.loc[line.index, "best"] = signed_means == signed_means.max()
    if line["n"].max() == 1 and "cell" not in rows:  # one split of scores by class has no test
        return []
    rows = rows.iloc[np.concatenate(columns)]  # so that a line's cost does not grow with the whole table
    columns = np.split(np.arange(len(rows)), np.cumsum(list(map(len, columns)))[:-1])
    p, contrasts = paired_tests.test_all_pairs(rows, columns, metric)
    methods, (first, second) = methods_at(rows, columns), np.triu_indices(len(line), 1)
    sides = [contrast_key(methods[a], methods[b], metric) for a, b in zip(first, second, strict=True)]
    p[first, second] = p[second, first] = paired_tests.holm(p[first, second].tolist(), sides)
    data.loc[line.index, "worse"] = (p[signed_means.argmax()] < ALPHA) & (signed_means < signed_means.max())
    return contrasts


def _pivot_grid(
    data: pd.DataFrame, row_keys: list[str], column_keys: list[str], by_metric: str, style: Style
) -> DisplayTable:
    cells: dict[tuple, dict[tuple, TableCell]] = {}
    for row in data.to_dict("records"):
        row_key, column_key = (tuple(map(row.get, keys)) for keys in (row_keys, column_keys))
        cells.setdefault(row_key, {})[column_key] = _mean_cell(row, row[by_metric], style)
    return DisplayTable.crossed(row_keys, cells, style)


def _mean_cell(row: Mapping[str, Any], metric: str, style: Style) -> TableCell:
    mean, spread, printed = (
        _format_value(row.get(key, np.nan), metric, style) for key in ("value", "sd", "published")
    )
    return TableCell(f"{mean} ± {spread}" if spread else mean, row["best"], row["worse"], printed)


def _format_value(value: float, metric: str, style: Style) -> str:
    if metric in SCORES or np.isnan(value):
        return style.score(value)
    return f"{value:.3g}" if metric.endswith("_seconds") else f"{value:.1f}".removesuffix(".0")


def _pivot_legend(data: pd.DataFrame, averaged: Sequence[str], contrasts: Sequence[Contrast]) -> str:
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
            f"† is significantly worse than it, by {describe_tests(contrasts)}, with Holm's correction over "
            "the row's pairs; a pair that is also a claim has the claim's p."
        )
    return " ".join(sentences)
