"""The pivot table: means with their spreads, in which the best and those worse than it are marked."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lithier.config.cells import is_method, is_parameter, names_among
from lithier.config.published import SPREAD
from lithier.config.schema import COUNTS, SCORES, TIMES, TableSpec
from lithier.config.sides import SPLIT
from lithier.report import closeness
from lithier.report.display import DisplayTable, ReportTable, Style, TableCell, join_with_and
from lithier.report.display_names import DisplayNames
from lithier.report.frames import (
    METRIC_KEYS,
    NO_VALUE,
    averaged_over,
    lacked_parameters,
    sign_of,
    with_baselines,
    with_common_splits,
    with_equal_repeats,
)
from lithier.report.quoted import QUOTED, append_quoted
from lithier.report.t_test import (
    Contrast,
    PairedTests,
    SignificanceTest,
    contrast_key,
    describe_tests,
    methods_at,
)
from lithier.statistics.significance import ALPHA

_KEY_ORDER = ("variant", "system", "dataset", "n_classes", "features", "weighting", "selection", "classifier")


def pivot(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, paired_tests: PairedTests, style: Style
) -> ReportTable:
    """Tabulate the mean and standard deviation over splits, and mark the best among methods."""
    shown = [*spec.rows, *spec.columns]
    rows, on_baselines = _with_baselines(with_equal_repeats(rows), spec, style)
    by_metric = "quantity" if "quantity" in shown else "metric"
    printed_keys = []
    if printed is not None:
        printed_keys = [key for key in printed if key in (*rows, by_metric)]
    keys = sorted({*shown, by_metric, *printed_keys}, key=lambda key: (_column_rank(key), key))

    rows = with_common_splits(rows, keys)
    long = _to_long_format(rows, keys, spec.shown_metrics, by_metric)
    data = _means_over_splits(long, keys)
    nearness = None
    if printed is not None:
        printed = printed.rename(columns={"value": "published", SPREAD: "published_sd"})
        figures = [name for name in ("published", "published_sd") if name in printed]
        data = _merged(data, printed[[*printed_keys, *figures]], printed_keys)
        is_score = data[by_metric].isin([*SCORES, *style.shares])
        nearness = closeness.of_means(data["value"], data["published"], is_score)
    contrasts = _mark_lines(data, long, rows, keys, _compared_keys(spec), paired_tests, style)

    row_keys = _row_keys(spec, data, keys, by_metric)
    sentences = [
        *_describe_means(data, spec, averaged_over(rows, keys)),
        *_describe_layout(spec, row_keys, style),
        *on_baselines,
        *_describe_marks(data, spec, contrasts, style),
    ]
    if printed is not None and QUOTED in printed:
        quoted = printed[printed[QUOTED] & printed[by_metric].isin(spec.shown_metrics)]
        data = append_quoted(data, quoted, keys)
        sentences.append("A quoted method was not run here: it has only its printed values, and no test.")

    shown_data = data
    if not spec.spread:
        shown_data = data.drop(columns=["sd", "published_sd"], errors="ignore")
    grid = _pivot_grid(shown_data, row_keys, spec.columns, by_metric, style)
    return ReportTable(data, grid, " ".join(sentences), nearness)


def _means_over_splits(long: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the mean `value` for each combination of the keys, with its `sd` over the `n` splits."""
    split_keys = list(dict.fromkeys([*keys, *SPLIT]))
    by_split = long.groupby(split_keys, sort=False)["value"].mean().reset_index()
    return by_split.groupby(keys, sort=False)["value"].agg(value="mean", sd="std", n="size").reset_index()


def _compared_keys(spec: TableSpec) -> list[str]:
    """Return the dimensions among whose values the best is marked: the methods across a row or down a column.

    By default it is those across, unless they are only the parameters of the methods that the rows name.
    """
    down = [key for key in spec.rows if is_method(key)]
    across = [key for key in spec.columns if is_method(key)]
    if spec.best_of == "row":
        return across
    if spec.best_of:
        return down
    is_sweep = all(is_parameter(key) for key in across) and bool(names_among(down))
    if is_sweep or not across:
        return down
    return across


def _with_baselines(rows: pd.DataFrame, spec: TableSpec, style: Style) -> tuple[pd.DataFrame, list[str]]:
    """Repeat a baseline's score along a sweep that runs across it. Also return the legend's words."""
    shown = [*spec.rows, *spec.columns]
    sentences = []
    for key in lacked_parameters(rows, shown):
        other_side = spec.columns if key in spec.rows else spec.rows
        is_crossed = bool(names_among(other_side))
        rows = with_baselines(rows, key, shown, repeat=is_crossed)
        if is_crossed:
            sentences.append(
                f"A method without {DisplayNames(style).term(key)} has its one score under every value."
            )
    return rows, sentences


def _merged(data: pd.DataFrame, printed: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Add the printed figures. The keys are matched as objects, as a parameter may have numbers and words."""
    for key in keys:
        if printed[key].hasnans:  # a baseline's one value stands wherever its score does
            blank = printed[printed[key].isna()]
            copies = [blank.assign(**{key: value}) for value in data[key].unique()]
            printed = pd.concat([printed.dropna(subset=key), *copies]).drop_duplicates(keys)
    as_objects = dict.fromkeys(keys, object)
    return data.astype(as_objects).merge(printed.astype(as_objects), "left", on=keys)


def _key_tuples(frame: pd.DataFrame, keys: list[str]) -> Iterable[tuple]:
    return frame[keys].itertuples(index=False, name=None)


def _column_rank(key: str) -> int:
    """Return a key's position among the CSV columns: as in the published tables, with the metric last."""
    if key in _KEY_ORDER:
        return _KEY_ORDER.index(key)
    if key in METRIC_KEYS:
        return len(_KEY_ORDER) + 1
    return len(_KEY_ORDER)


def _to_long_format(rows: pd.DataFrame, keys: list[str], metrics: list[str], by_metric: str) -> pd.DataFrame:
    dimensions = [key for key in {*keys, *SPLIT} if key != by_metric]
    # Not `melt`, since `n_classes` may be both a dimension and a metric.
    long = pd.concat(
        rows[dimensions].assign(**{by_metric: metric, "value": rows[metric]}) for metric in metrics
    )
    return long.dropna(subset=["value", *keys]).sort_index(kind="stable")


def _row_keys(spec: TableSpec, data: pd.DataFrame, keys: list[str], by_metric: str) -> list[str]:
    """Return the row keys: any published key that varies, then the spec's rows, then the metric if needed."""
    shown = [*spec.rows, *spec.columns]
    row_keys = list(spec.rows)
    if by_metric not in shown and (len(spec.shown_metrics) > 1 or not row_keys):
        row_keys.append(by_metric)
    left_out = [key for key in keys if key not in (*row_keys, *shown)]
    varying = [key for key in left_out if data.groupby(shown or keys)[key].nunique().max() > 1]
    return varying + row_keys


def _mark_lines(
    data: pd.DataFrame,
    long: pd.DataFrame,
    rows: pd.DataFrame,
    keys: list[str],
    compared: Sequence[str],
    paired_tests: PairedTests,
    style: Style,
) -> list[Contrast]:
    """Add the columns `best` and `worse`, for each line of means that differ only in the `compared` keys."""
    data["best"] = data["worse"] = False
    if not compared:
        return []
    cells = defaultdict(list)
    for key, position in zip(_key_tuples(long, keys), rows.index.get_indexer(long.index), strict=True):
        cells[key].append(position)
    contrasts = []
    for _, line in data.groupby([key for key in keys if key not in compared], sort=False):
        methods = [np.array(cells[key]) for key in _key_tuples(line, keys)]
        metric = line.filter(METRIC_KEYS).iloc[0, 0]
        contrasts += _mark_best_and_worse(data, line, metric, rows, methods, paired_tests, style)
    return contrasts


def _mark_best_and_worse(
    data: pd.DataFrame,
    line: pd.DataFrame,
    metric: str,
    rows: pd.DataFrame,
    columns: Sequence[np.ndarray],
    paired_tests: PairedTests,
    style: Style,
) -> list[Contrast]:
    """Mark a line's best value and those significantly worse. As the data picks the best, test all pairs.

    `columns` has the positions in `rows` of each compared method's cells.
    """
    if len(line) < 2 or metric in COUNTS:
        return []
    signed_means = (sign_of(metric, style.losses) * line["value"]).round(12).to_numpy()
    data.loc[line.index, "best"] = signed_means == signed_means.max()
    if line["n"].max() == 1 and "cell" not in rows:  # one split of scores by class has no test
        return []
    rows = rows.iloc[np.concatenate(columns)]  # so that a line's cost does not grow with the whole table
    ends = np.cumsum([len(positions) for positions in columns])
    columns = np.split(np.arange(len(rows)), ends[:-1])
    p, contrasts = paired_tests.test_all_pairs(rows, columns, metric)

    methods = methods_at(rows, columns)
    first, second = np.triu_indices(len(line), 1)
    sides = [contrast_key(methods[a], methods[b], metric) for a, b in zip(first, second, strict=True)]
    adjusted = paired_tests.holm(p[first, second].tolist(), sides)
    p[first, second] = adjusted
    p[second, first] = adjusted
    differs_from_best = p[signed_means.argmax()] < ALPHA
    data.loc[line.index, "worse"] = differs_from_best & (signed_means < signed_means.max())
    return contrasts


def _pivot_grid(
    data: pd.DataFrame, row_keys: list[str], column_keys: list[str], by_metric: str, style: Style
) -> DisplayTable:
    own = data[data["n"].notna()]
    own_labels = {key: set(own[key]) for key in (*row_keys, *column_keys)}

    def heading(row: Mapping[str, Any], key: str) -> object:
        if row.get(QUOTED) and row[key] not in (*own_labels[key], "", NO_VALUE):
            return f"{style.name(row[key])} (quoted)"
        return row[key]

    cells: dict[tuple, dict[tuple, TableCell]] = {}
    for row in data.to_dict("records"):
        row_key = tuple(heading(row, key) for key in row_keys)
        column_key = tuple(heading(row, key) for key in column_keys)
        cells.setdefault(row_key, {})[column_key] = _mean_cell(row, row[by_metric], style)
    grid = DisplayTable.crossed(row_keys, cells, style)
    if not _is_sweep_of_names(row_keys, column_keys):
        return grid
    parameter = DisplayNames(style).term(column_keys[0])
    row_headings = grid.header[: len(row_keys)]
    column_headings = [f"{parameter} = {value}" for value in grid.header[len(row_keys) :]]
    return grid._replace(header=[*row_headings, *column_headings])


def _is_sweep_of_names(row_keys: Sequence[str], column_keys: Sequence[str]) -> bool:
    return len(column_keys) == 1 and is_parameter(column_keys[0]) and bool(names_among(row_keys))


def _mean_cell(row: Mapping[str, Any], metric: str, style: Style) -> TableCell:
    def with_spread(mean_key: str, spread_key: str) -> str:
        mean = _format_value(row.get(mean_key, np.nan), metric, style)
        spread = _format_value(row.get(spread_key, np.nan), metric, style)
        if spread:
            return f"{mean} ± {spread}"
        return mean

    printed = with_spread("published", "published_sd")
    return TableCell(with_spread("value", "sd"), best=row["best"], worse=row["worse"], printed=printed)


def _format_value(value: float, metric: str, style: Style) -> str:
    if metric not in (*COUNTS, *TIMES) or np.isnan(value):
        return style.score(value)
    if metric in TIMES:
        return f"{value:.3g}"
    return f"{value:.1f}".removesuffix(".0")


def _describe_means(data: pd.DataFrame, spec: TableSpec, averaged: Sequence[str]) -> list[str]:
    sentences = []
    if data["n"].max() > 1:
        ends = sorted({data["n"].min(), data["n"].max()})
        counts = " to ".join(str(end) for end in ends)
        mean = "Mean ± standard deviation" if spec.spread else "Mean"
        sentences.append(f"{mean} over {counts} splits.")
    if averaged:
        sentences.append(f"Averaged over {' and '.join(averaged)}.")
    return sentences


def _describe_layout(spec: TableSpec, row_keys: Sequence[str], style: Style) -> list[str]:
    """Name the metric and the parameters across the table, where its headings do not."""
    sentences = []
    if not {*row_keys, *spec.columns}.intersection(METRIC_KEYS):
        sentences.append(f"The metric is {DisplayNames(style).term(spec.shown_metrics[0])}.")
    parameters = [style.name(key) for key in spec.columns if is_parameter(key)]
    if parameters and not _is_sweep_of_names(row_keys, spec.columns):
        sentences.append(f"The columns go by {join_with_and(parameters)}.")
    return sentences


def _describe_marks(
    data: pd.DataFrame, spec: TableSpec, contrasts: Sequence[Contrast], style: Style
) -> list[str]:
    if not data["best"].any():
        return []
    compared = _compared_keys(spec)
    if compared[0] in spec.columns:
        line = "row"
        shown = spec.columns
    else:
        line = "column"
        shown = spec.rows
    sentences = []
    if losses := [style.name(metric) for metric in spec.shown_metrics if metric in style.losses]:
        sentences.append(f"For {join_with_and(losses)}, lower is better.")
    if others := [DisplayNames(style).term(key) for key in shown if key not in compared]:
        sentences.append(f"The best of each {line}, for each {join_with_and(others)}, is bold.")
    else:
        sentences.append(f"The best of each {line} is bold.")
    tests = describe_tests(contrasts, style.name)
    if data["worse"].any():
        sentences.append(
            f"† is significantly worse than it, by {tests}, with Holm's correction over the {line}'s pairs; "
            "a pair that is also a claim has the claim's p."
        )
    elif any(contrast.test is not SignificanceTest.NONE for contrast in contrasts):
        sentences.append(f"None is significantly worse than it, by {tests}.")
    return sentences
