"""Tables that set values against a baseline: paired tests, and the share of a cost that is saved."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cell import Dimensions
from lithier.config.views import TableSpec
from lithier.report.display import Built, Grid, GridRow, Shown, Style, label, number, p_value
from lithier.report.evidence import ACTUAL, Contrast, Evidence, methods_in, sides_of, tests_in_words
from lithier.report.frames import NothingToShow, on_equal_terms
from lithier.report.pivot import METRIC_KEYS, metrics_of
from lithier.statistics.significance import paired


class _Comparison(NamedTuple):
    """One row of such a table."""

    down: Dimensions  # the values of the table's `rows`
    names: Dimensions  # the baseline, and what is compared with it
    subject: pd.DataFrame
    rival: pd.DataFrame


def ttest(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, evidence: Evidence, style: Style
) -> Built:
    """Each value against the baseline: by the report's test and, with `pairs`, by a t-test of those too."""
    records, contrasts, sides = [], [], []
    for metric in metrics_of(spec):
        for down, names, subject, rival in _comparisons(spec, rows):
            contrasts.append(evidence.contrast(subject, rival, metric))
            sides.append(sides_of(methods_in(subject), methods_in(rival), metric))
            own = sound = contrasts[-1].estimate
            if spec.pairs:
                ours, theirs = evidence.pair(subject, rival, metric, spec.pairs)
                own = paired((ours - theirs)[ACTUAL].to_numpy())
            tests = {"df": own.df, "t": own.t, "p": own.p, "difference": sound.effect}
            tests |= {"low": sound.low, "high": sound.high, "corrected_p": sound.p}
            records.append({**down, **names, "metric": metric, **tests})
    data = _frame(records)
    data["holm_p"] = evidence.holm(data["corrected_p"], sides)
    keys = list(data.columns[: data.columns.get_loc("metric") + 1])
    data = _beside(data, printed, keys, {"t": "published", "p": "published_p"})
    data["test"] = [contrast.test.name.lower() for contrast in contrasts]
    header = [*map(style.name, keys), "df", "t", "p", "difference [95% interval]", "p (Holm)"]
    grid = Grid(header, [_shown_test(row, keys, style) for _, row in data.iterrows()])
    return Built(data, grid, _legend_of_tests(spec.pairs, contrasts))


def _shown_test(row: pd.Series, keys: Sequence[str], style: Style) -> GridRow:
    return [
        *(style.name(row[key]) for key in keys),
        Shown(number(row["df"], decimals=0)),
        Shown(number(row["t"]), printed=number(row.get("published", np.nan))),
        Shown(p_value(row["p"]), printed=number(row.get("published_p", np.nan))),
        Shown(style.interval(row["difference"], row["low"], row["high"])),
        Shown(p_value(row["holm_p"])),
    ]


def _legend_of_tests(pairs: str | None, contrasts: Sequence[Contrast]) -> str:
    tests = tests_in_words(contrasts)
    holm = "Holm's correction is over this table; a row that is also a claim has the claim's p."
    if not pairs:
        return f"The figures are from {tests}. {holm}"
    legend = f"df, t and p are from a paired t-test of the mean scores for each {pairs}."
    if pairs != "dataset":
        legend += " Those share their documents, so that test overstates the evidence."
    return f"{legend} The last two columns are from {tests}. {holm}"


def change(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, evidence: Evidence, style: Style
) -> Built:
    """The percentage of the baseline's cost that each other value saves."""
    metric = metrics_of(spec)[0]
    saved = "time_reduction_percent" if metric.endswith("_seconds") else "reduction_percent"
    costs, records = [metric, f"baseline_{metric}"], []
    for down, names, subject, rival in _comparisons(spec, rows):
        ours, theirs = (np.float64(side[ACTUAL].mean()) for side in evidence.pair(subject, rival, metric))
        records.append({**down, saved: 100 * (1 - ours / theirs), **names, costs[0]: ours, costs[1]: theirs})
    data = _beside(_frame(records), printed, list(spec.rows), {saved: "published"})
    labels = [*(key for key in spec.rows if key in data), spec.columns[0], "baseline"]

    def shown(row: pd.Series) -> GridRow:
        paper = number(row.get("published", np.nan), decimals=2)
        sides = (Shown(f"{row[key]:.3g}") for key in costs)
        return [*(style.name(row[key]) for key in labels), *sides, Shown(f"{row[saved]:.2f}", printed=paper)]

    header = [*map(style.name, [*labels, metric]), f"baseline's {style.name(metric)}", "saved, %"]
    grid = Grid(header, [shown(row) for _, row in data.iterrows()])
    return Built(data, grid, "A negative saving is a greater cost than the baseline's.")


def _comparisons(spec: TableSpec, rows: pd.DataFrame) -> Iterator[_Comparison]:
    axis, keys = spec.columns[0], [key for key in spec.rows if key not in METRIC_KEYS]
    for values, group in rows.groupby(keys, sort=False) if keys else [((), rows)]:
        down, labels = dict(zip(keys, values, strict=True)), group[axis].map(label)
        for baseline in filter(set(labels).__contains__, spec.baseline):
            for name, subject in group[~labels.isin(spec.baseline)].groupby(axis, sort=False):
                both = on_equal_terms(pd.concat([subject, group[labels == baseline]]))
                is_subject = both.index.isin(subject.index)
                yield _Comparison(
                    down, {"baseline": baseline, axis: name}, both[is_subject], both[~is_subject]
                )


def _frame(records: Sequence[Dimensions]) -> pd.DataFrame:
    if not records:
        raise NothingToShow("its baseline, or anything to compare with it, was not run")
    return pd.DataFrame(records)


def _beside(
    data: pd.DataFrame, printed: pd.DataFrame | None, keys: list[str], names: dict[str, str]
) -> pd.DataFrame:
    """The data with the printed columns `names`, renamed, if the printed table has the same layout."""
    shared = [] if printed is None else [key for key in printed if key not in ("df", *names)]
    if printed is None or not set(shared) <= set(keys) or not names.keys() <= set(printed):
        return data
    return data.merge(printed[[*shared, *names]].rename(columns=names), "left", on=shared)
