"""Tables that compare methods: paired tests, and the share of a cost that is saved."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cells import Dimensions
from lithier.config.published import comparable, label_columns
from lithier.config.schema import TableSpec
from lithier.config.sources import ACROSS_DATA_SETS
from lithier.report import closeness
from lithier.report.bootstrap_scores import ACTUAL
from lithier.report.display import (
    DisplayTable,
    ReportTable,
    Style,
    TableCell,
    join_with_and,
    label,
    number,
    p_value,
)
from lithier.report.frames import (
    METRIC_KEYS,
    NothingToShow,
    lacked_parameters,
    with_baselines,
    with_equal_repeats,
)
from lithier.report.t_test import Contrast, PairedTests, contrast_key, describe_tests, methods_in
from lithier.statistics.significance import paired


class _Comparison(NamedTuple):
    """One cell of a `ttest` or `change` table."""

    group_values: Dimensions  # of the dimensions that are not compared
    names: Dimensions  # the baseline, and what is compared with it
    subject: pd.DataFrame
    rival: pd.DataFrame


class _Pair(NamedTuple):
    """What a column compares. Two pairs stay apart even if the config gives them one name."""

    subject: object
    baseline: str
    heading: str

    def __str__(self) -> str:
        return self.heading


def ttest(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, paired_tests: PairedTests, style: Style
) -> ReportTable:
    """Test each value against the baseline, by the report's test and, with `pairs`, also by a t-test."""
    records = []
    contrasts = []
    sides = []
    for metric in spec.shown_metrics:
        for group_values, names, subject, rival in _comparisons(spec, rows):
            contrast = paired_tests.contrast(subject, rival, metric)
            contrasts.append(contrast)
            sides.append(contrast_key(methods_in(subject), methods_in(rival), metric))
            report_test = contrast.estimate
            shown_test = report_test
            if spec.pairs:
                subject_values, rival_values = paired_tests.pair(subject, rival, metric, spec.pairs)
                differences = subject_values - rival_values
                shown_test = paired(differences[ACTUAL].to_numpy())
            record = {
                **group_values,
                **names,
                "metric": metric,
                "df": shown_test.df,
                "t": shown_test.t,
                "p": shown_test.p,
                "difference": report_test.effect,
                "low": report_test.low,
                "high": report_test.high,
                "difference_p": report_test.p,
            }
            records.append(record)

    data = _records_to_frame(records)
    data["holm_p"] = paired_tests.holm(data["difference_p"], sides)
    keys = list(data.columns[: data.columns.get_loc("metric") + 1])
    data = _merge_published(data, printed, keys, {"t": "published", "p": "published_p"})
    data["test"] = [contrast.test.name.lower() for contrast in contrasts]

    grid, compared = _comparison_grid(spec, data, partial(_test_cell, spec, style), style)
    legend = f"{compared} {_tests_legend(spec.pairs, contrasts, style)}".strip()
    if "published" not in data:
        return ReportTable(data, grid, legend)
    shown_p = data["p"] if spec.pairs else data["holm_p"]
    printed_p = data.get("published_p", pd.Series(np.nan, data.index))
    nearness = closeness.of_t_tests(data["t"], shown_p, data["published"], printed_p)
    return ReportTable(data, grid, legend, nearness)


def _test_cell(spec: TableSpec, style: Style, row: pd.Series) -> TableCell:
    printed = _describe_t(row.get("published", np.nan), row.get("published_p", np.nan))
    if spec.pairs:
        return TableCell(_describe_t(row["t"], row["p"]), printed=printed)
    text = style.interval(row["difference"], row["low"], row["high"])
    if t_test := _describe_t(row["t"], row["holm_p"]):
        text += f", {t_test}"
    return TableCell(text, printed=printed)


def _describe_t(t: float, p: float) -> str:
    parts = []
    if not np.isnan(t):
        parts.append(f"t = {number(t)}")
    if not np.isnan(p):
        parts.append(f"p = {p_value(p)}".replace("= <", "< "))
    return ", ".join(parts)


def _tests_legend(pairs: str | None, contrasts: Sequence[Contrast], style: Style) -> str:
    tests = describe_tests(contrasts, style.name)
    if not pairs:
        return (
            f"A cell has the difference, its 95% interval, t and p, from {tests}. The p has Holm's "
            "correction over this table, or is that of a claim on the same cells."
        )
    legend = f"t and p are from a paired t-test of the mean scores for each {style.name(pairs)}."
    if pairs not in ACROSS_DATA_SETS:
        legend += " Those share their documents, so that test overstates the evidence."
    return f"{legend} The CSV also has its degrees of freedom, and each difference as tested by {tests}."


def change(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, paired_tests: PairedTests, style: Style
) -> ReportTable:
    """Tabulate the percentage of the baseline's cost that each other value saves."""
    metric = spec.shown_metrics[0]
    saved = "reduction_percent"
    if metric.endswith("_seconds"):
        saved = "time_reduction_percent"
    records = []
    for group_values, names, subject, rival in _comparisons(spec, rows):
        subject_values, rival_values = paired_tests.pair(subject, rival, metric)
        cost = np.float64(subject_values[ACTUAL].mean())
        baseline_cost = np.float64(rival_values[ACTUAL].mean())
        percent = 100 * (1 - cost / baseline_cost)
        records.append(
            {**group_values, saved: percent, **names, metric: cost, f"baseline_{metric}": baseline_cost}
        )
    if printed is not None and "metric" in printed:
        printed = printed[printed["metric"] == metric].drop(columns="metric")
    keys = [*spec.rows, *spec.columns, "baseline"]
    data = _merge_published(_records_to_frame(records), printed, keys, {saved: "published"})

    def make_cell(row: pd.Series) -> TableCell:
        return TableCell(_percent(row[saved]), printed=_percent(row.get("published", np.nan)))

    shown = data.assign(metric=f"{style.name(metric)} saved")
    grid, compared = _comparison_grid(spec, shown, make_cell, style)
    legend = f"{compared} A negative saving is a greater cost than the baseline's.".strip()
    if "published" not in data:
        return ReportTable(data, grid, legend)
    nearness = closeness.of_percentages(data[saved], data["published"])
    return ReportTable(data, grid, legend, nearness)


def _percent(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:.2f}%"


def _comparison_grid(
    spec: TableSpec, data: pd.DataFrame, make_cell: Callable[[pd.Series], TableCell], style: Style
) -> tuple[DisplayTable, str]:
    """Lay out the comparisons. One that all columns share is named in a sentence, and not in each heading."""
    *groups, compared = spec.columns
    row_keys = [key for key in spec.rows if key not in METRIC_KEYS]
    if data["metric"].nunique() > 1 or not row_keys or len(row_keys) < len(spec.rows):
        row_keys.append("metric")
    pairs = [
        _Pair(name, baseline, f"{style.name(name)} against {style.name(baseline)}")
        for name, baseline in zip(data[compared], data["baseline"], strict=True)
    ]
    is_shared = bool(groups) and len(set(pairs)) == 1
    cells: dict[tuple, dict[tuple, TableCell]] = {}
    for pair, (_, row) in zip(pairs, data.iterrows(), strict=True):
        column = tuple(row[groups])
        if not is_shared:
            column = (*column, pair)
        line = cells.setdefault(tuple(row[row_keys]), {})
        line[column] = make_cell(row)
    sentence = ""
    if is_shared:
        group_names = join_with_and(style.name(group) for group in groups)
        sentence = f"The columns go by {group_names}, and each sets {pairs[0]}."
    return DisplayTable.crossed(row_keys, cells, style), sentence


def _comparisons(spec: TableSpec, rows: pd.DataFrame) -> Iterator[_Comparison]:
    """Yield each value of the last of the `columns` against each baseline, within each group of rows."""
    *groups, axis = spec.columns
    keys = [key for key in [*spec.rows, *groups] if key not in METRIC_KEYS]
    for key in lacked_parameters(rows, [*keys, axis]):
        rows = with_baselines(rows, key, [*keys, axis], repeat=True)
    grouped_rows = rows.groupby(keys, sort=False) if keys else [((), rows)]
    for values, group in grouped_rows:
        group_values = dict(zip(keys, values, strict=True))
        labels = group[axis].map(label)
        present = set(labels)
        subjects = group[~labels.isin(spec.baseline)]
        for baseline in spec.baseline:
            if baseline not in present:
                continue
            rival = group[labels == baseline]
            for name, subject in subjects.groupby(axis, sort=False):
                both = with_equal_repeats(pd.concat([subject, rival]))
                is_subject = both.index.isin(subject.index)
                yield _Comparison(
                    group_values=group_values,
                    names={"baseline": baseline, axis: name},
                    subject=both[is_subject],
                    rival=both[~is_subject],
                )


def _records_to_frame(records: Sequence[Dimensions]) -> pd.DataFrame:
    if not records:
        raise NothingToShow("its baseline, or anything to compare with it, was not run")
    return pd.DataFrame(records)


def _merge_published(
    data: pd.DataFrame, printed: pd.DataFrame | None, keys: list[str], names: dict[str, str]
) -> pd.DataFrame:
    """Add the published columns `names`, renamed, if `keys` tell the published rows apart."""
    if printed is None:
        return data
    names = {old: new for old, new in names.items() if old in printed}
    if not names:
        return data
    shared = [key for key in label_columns(printed) if key in keys and key in data]
    printed = printed[[*shared, *names]].rename(columns=names)
    if not shared or printed.duplicated(shared).any():
        return data
    if "baseline" in shared:
        ours = {comparable(baseline): baseline for baseline in data["baseline"]}
        baselines = [ours.get(comparable(text), text) for text in printed["baseline"]]
        printed = printed.assign(baseline=baselines)
    return data.merge(printed, "left", on=shared)
