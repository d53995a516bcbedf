"""Build a config's tables: means with their spreads, the features that were kept, and what tuning chose."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from lithier.config.cells import AXES, METHOD_AXES
from lithier.config.schema import Metric, TableSpec
from lithier.datasets.catalogue import published_names
from lithier.experiment.results import Results
from lithier.report.comparisons import change, rank_table, ttest
from lithier.report.display import (
    DisplayRow,
    DisplayTable,
    ReportTable,
    Style,
    TableCell,
    join_with_and,
    label,
    number,
)
from lithier.report.frames import (
    METRIC_KEYS,
    SCORES,
    SPLIT,
    NothingToShow,
    averaged_over,
    in_papers_terms,
    matching_published_table,
    sign_of,
    view,
    with_equal_repeats,
)
from lithier.report.t_test import Contrast, PairedTests, contrast_key, describe_tests, methods_in
from lithier.statistics.significance import ALPHA

_PER_CLASS_METRICS = ["precision", "recall", "f1"]
_KEY_ORDER = ("variant", "dataset", "n_classes", "features", "weighting", "selection", "classifier")
_COMPARED = (*METHOD_AXES, "variant")
_PUBLISHED_COLUMNS = {"features": "published", "n_features": "published_n_features"}
_EMPTY, _UNLISTED = "no feature is kept", "no set to list: the columns are new ones, or terms"


def build_table(
    name: str, spec: TableSpec, frame: pd.DataFrame, results: Results, paired_tests: PairedTests, style: Style
) -> tuple[str, ReportTable]:
    """Return the table's file name and the table. The paper's prefix is kept only on the paper's data."""
    shown = [*spec.rows, *spec.columns, *filter(None, [spec.pairs])]
    measured = ["n_features"] if spec.kind == "features" else spec.shown_metrics
    dimensions = [key for key in shown if key not in (*METRIC_KEYS, "class")]
    rows = view(frame, spec.where, shown, [*dimensions, *measured])
    if "class" in shown:
        if spec.kind != "pivot" or not set(measured) <= set(_PER_CLASS_METRICS):
            raise NothingToShow("only a pivot of precision, recall or f1 can go by class")
        rows = _per_class_rows(rows, results)
    printed = matching_published_table(spec.published or name, rows)
    if printed is None and (spec.published or name) in published_names():
        name = name.removeprefix((spec.published or name).partition("_")[0] + "_")
    elif printed is not None and spec.kind == "pivot" and "value" not in printed:
        printed = None
    if spec.decimals is not None:
        style = style._replace(decimals=spec.decimals)
    table = KINDS[spec.kind](spec, rows, printed, paired_tests, style)
    if printed is not None:
        table = table._replace(data=in_papers_terms(table.data, spec.published or name))
    return name, table


def default_table(frame: pd.DataFrame) -> TableSpec:
    """Return a table spec for the main scores, with the last axis that varies as its columns."""
    varying = [axis for axis in ("variant", *AXES) if frame[axis].nunique() > 1]
    column_axis = next((axis for axis in reversed(METHOD_AXES) if axis in varying), "classifier")
    usual: list[Metric] = ["accuracy", "precision", "recall", "f1", "micro_f1", "precision_at_1"]
    metrics: list[Metric] = [metric for metric in usual if metric in frame] or ["rmse"]
    row_keys = [axis for axis in varying if axis != column_axis]
    return TableSpec(title="Scores", rows=[*row_keys, "metric"], columns=[column_axis], metrics=metrics)


def tuned_choices(frame: pd.DataFrame, style: Style) -> ReportTable | None:
    """Tabulate how often `tune` chose each value, or return None if nothing is tuned."""
    tuned = [column for column in frame if column.startswith("tuned.")]
    if not tuned:
        return None
    axes = {column.split(".")[1] for column in tuned}
    keys = [key for key in ("variant", *AXES) if frame[key].nunique() > 1 or key in axes]
    long = with_equal_repeats(frame).melt(keys, tuned, "parameter").dropna(subset="value")
    long = long.assign(parameter=long["parameter"].str.removeprefix("tuned."), value=long["value"].map(label))
    lines = long.groupby([*keys, "parameter"], sort=False)["value"]
    data = pd.concat({key: values.value_counts() for key, values in lines}, names=[*keys, "parameter"])
    data = data.reset_index(name="splits")
    rows = [[*map(style.name, row[:-2]), row[-2], TableCell(str(row[-1]))] for row in data.to_numpy()]
    legend = "In how many splits each value won the cross-validation inside the training part."
    return ReportTable(data, DisplayTable(list(map(style.name, data)), rows), legend)


def _per_class_rows(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Return one row per cell and class. The rows have no `cell` column, so they get the corrected t-test."""
    parts = {i: pd.DataFrame(results.finished[i][1].by_class) for i in rows["cell"]}
    scores = pd.concat(parts).droplevel(1).rename(columns={"names": "class"})
    return rows.drop(columns=[*_PER_CLASS_METRICS, "cell"]).join(scores, how="inner").reset_index(drop=True)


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
        cells = dict(iter(long.groupby(keys, sort=False)))
        for _, line in data.groupby([key for key in keys if key not in spec.columns], sort=False):
            columns = [rows.loc[cells[key].index] for key in line[keys].itertuples(index=False, name=None)]
            contrasts += _mark_best_and_worse(data, line, line[by_metric].iloc[0], columns, paired_tests)
    grid = _pivot_grid(data, _row_keys(spec, data, keys, by_metric), spec.columns, by_metric, style)
    return ReportTable(data, grid, _pivot_legend(data, averaged_over(rows, keys), contrasts))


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
    columns: Sequence[pd.DataFrame],
    paired_tests: PairedTests,
) -> list[Contrast]:
    """Mark a row's best value and those significantly worse. As the data picks the best, test all pairs."""
    if len(line) < 2 or not (metric in SCORES or metric.endswith("_seconds")):
        return []
    signed_means = (sign_of(metric) * line["value"]).round(12).to_numpy()
    data.loc[line.index, "best"] = signed_means == signed_means.max()
    if line["n"].max() == 1 and "cell" not in columns[0]:  # one split of scores by class has no test
        return []
    values, methods = (
        [paired_tests.means(column, metric, SPLIT) for column in columns],
        list(map(methods_in, columns)),
    )
    pairs = list(combinations(range(len(line)), 2))
    contrasts = [
        paired_tests.test_differences(
            values[a] - values[b], pd.concat([columns[a], columns[b]]), metric, None
        )
        for a, b in pairs
    ]
    sides = [contrast_key(methods[a], methods[b], metric) for a, b in pairs]
    for both, p in zip(
        pairs, paired_tests.holm([contrast.estimate.p for contrast in contrasts], sides), strict=True
    ):
        if p < ALPHA and signed_means.argmax() in both:
            data.loc[line.index[min(both, key=signed_means.__getitem__)], "worse"] = True
    return contrasts


def _pivot_grid(
    data: pd.DataFrame, row_keys: list[str], column_keys: list[str], by_metric: str, style: Style
) -> DisplayTable:
    cells: dict[tuple, dict[tuple, TableCell]] = {}
    for _, row in data.astype(object).iterrows():
        cells.setdefault(tuple(row[row_keys]), {})[tuple(row[column_keys])] = _mean_cell(
            row, row[by_metric], style
        )
    columns = list(dict.fromkeys(column for row in cells.values() for column in row))
    header = [", ".join(map(style.name, column)) or "value" for column in columns]
    rows: list[DisplayRow] = [
        [*map(style.name, key), *(cells[key].get(column, TableCell("")) for column in columns)]
        for key in _sort_nested(list(cells))
    ]
    return DisplayTable([*map(style.name, row_keys), *header], rows)


def _sort_nested(keys: list[tuple]) -> list[tuple]:
    """Sort keys by first appearance, keeping those with a common prefix together."""
    prefixes = dict.fromkeys(key[: i + 1] for key in keys for i in range(len(key)))
    ranks = {prefix: rank for rank, prefix in enumerate(prefixes)}
    return sorted(keys, key=lambda key: [ranks[key[: i + 1]] for i in range(len(key))])


def _mean_cell(row: pd.Series, metric: str, style: Style) -> TableCell:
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


def feature_sets(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, paired_tests: PairedTests, style: Style
) -> ReportTable:
    """Tabulate the features that each method kept in the first split, beside the paper's if it has them."""
    keys = [key for key in [*spec.rows, *spec.columns] if key != "features"] or ["dataset", "selection"]
    first_splits = rows.dropna(subset="n_features").drop_duplicates(keys).reset_index(drop=True)
    data = first_splits[[*keys, "n_features"]].assign(features=first_splits.get("kept"))
    legend = _describe_order(
        first_splits[data["features"].notna() & (first_splits["selection"] != "none")], style
    )
    if rows[SPLIT].to_numpy().any():
        legend += " These are the sets of the first split."
    if printed is not None and {"dataset", "selection", "features"} <= set(data) & set(printed):
        data = data.merge(printed.rename(columns=_PUBLISHED_COLUMNS), "left", on=["dataset", "selection"])
        data = data[[*keys, "n_features", "features", *_PUBLISHED_COLUMNS.values()]]
        data["overlap"] = list(map(_jaccard, data["features"], data["published"]))
        legend += " The overlap is the number of features in both sets over the number in either."
    data["ranked"] = first_splits.get("ranked")
    data["note"] = list(map(_feature_set_note, data["features"], data["n_features"]))
    if "selection" in keys:
        data["features"] = data["features"].mask(
            first_splits["selection"] == "none", ""
        )  # as the paper leaves it
    header = [*map(style.name, keys), "kept", "features"]
    if "published" in data:
        header += ["paper: kept", "paper: features", "overlap"]
    return ReportTable(
        data, DisplayTable(header, [_feature_set_row(row, keys, style) for _, row in data.iterrows()]), legend
    )


def _describe_order(sets: pd.DataFrame, style: Style) -> str:
    """Say how the listed features are ordered, since not every selector ranks them."""
    ranked = sets["ranked"].astype(bool) if "ranked" in sets else pd.Series(False, sets.index)
    if not ranked.any():
        return "Features are numbered from 1, and listed in the order of the columns."
    if ranked.all():
        return "Features are numbered from 1, best first."
    unranked = join_with_and(map(style.name, sets.loc[~ranked, "selection"].unique()))
    return f"Features are numbered from 1, best first; but for {unranked}, in the order of the columns."


def _feature_set_note(features: object, n_features: int) -> str:
    if n_features == 0:
        return _EMPTY
    return "" if isinstance(features, str) else _UNLISTED


def _feature_set_row(row: pd.Series, keys: Sequence[str], style: Style) -> DisplayRow:
    features = f"({row['note']})" if row["note"] else row["features"]
    cells: DisplayRow = [
        *(style.name(row[key]) for key in keys),
        TableCell(label(row["n_features"])),
        features,
    ]
    if "published" not in row:
        return cells
    if pd.isna(row["published"]):
        return [*cells, TableCell(""), "", TableCell("")]
    overlap = TableCell(number(row["overlap"], decimals=2))
    return [*cells, TableCell(label(row["published_n_features"])), row["published"], overlap]


def _jaccard(kept: object, published: object) -> float:
    if not isinstance(kept, str) or not isinstance(published, str) or not published:
        return np.nan
    first, second = set(kept.split()), set(published.split())
    return len(first & second) / len(first | second)


KINDS: dict[
    str, Callable[[TableSpec, pd.DataFrame, pd.DataFrame | None, PairedTests, Style], ReportTable]
] = {
    "pivot": pivot,
    "ttest": ttest,
    "change": change,
    "features": feature_sets,
    "ranks": rank_table,
}
