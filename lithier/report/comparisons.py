"""Tables that set values against a baseline: paired tests, and the share of a cost that is saved."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from lithier.config.views import TableSpec
from lithier.report.display import Grid, Shown, label, number, p_value
from lithier.report.frames import SPLIT, NothingToShow, overlap, pair
from lithier.report.pivot import METRIC_KEYS, Built, metrics_of
from lithier.statistics.significance import holm, paired

_SOUND = "the corrected resampled t-test over the splits, with Holm's correction over this table"


def ttest(spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None) -> Built:
    records = []
    for metric in metrics_of(spec):
        for names, subject, rival in _comparisons(spec, rows):
            sound = own = paired(_differences(subject, rival, SPLIT, metric), overlap(subject, rival))
            if spec.pairs:
                own = paired(_differences(subject, rival, [spec.pairs], metric))
            test = {"metric": metric, "df": own.df, "t": own.t, "p": own.p, "difference": sound.effect}
            records.append(names | test | {"low": sound.low, "high": sound.high, "corrected_p": sound.p})
    data = _frame(records)
    data["holm_p"] = holm(data["corrected_p"])
    keys = list(data.columns[: data.columns.get_loc("metric") + 1])
    data = _beside(data, printed, keys, {"t": "published", "p": "published_p"})

    def shown(test: dict[str, Any]) -> list[Shown | str]:
        paper = [number(test["published"]), number(test["published_p"])] if "published" in test else ["", ""]
        own = [Shown(number(test["t"]), printed=paper[0]), Shown(p_value(test["p"]), printed=paper[1])]
        sound = Shown(interval(test["difference"], test["low"], test["high"])), Shown(p_value(test["holm_p"]))
        return [
            *(label(test[key]) for key in keys),
            Shown(label(test["df"]).replace("nan", "")),
            *own,
            *sound,
        ]

    header = [*keys, "df", "t", "p", "difference [95% interval]", "corrected p (Holm)"]
    legend = f"t and p are from {_SOUND} in the last column."
    if spec.pairs:
        legend = (
            f"t and p pair the mean scores of each {spec.pairs}, as Du et al. do. Those share their test "
            f"sets, so this test overstates the evidence. The last two columns are from {_SOUND}."
        )
    return Built(data, Grid(header, [shown(test) for test in data.to_dict("records")]), legend)


def change(spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None) -> Built:
    metric = metrics_of(spec)[0]
    saved = "time_reduction_percent" if metric.endswith("_seconds") else "reduction_percent"
    records = []
    for keys, subject, rival in _comparisons(spec, rows):
        means = pair(subject, rival, SPLIT, metric).mean()
        down = {key: keys.pop(key) for key in spec.rows if key in keys}
        sides = {metric: means["subject"], f"baseline_{metric}": means["rival"]}
        records.append(down | {saved: 100 * (1 - means["subject"] / means["rival"])} | keys | sides)
    data = _beside(_frame(records), printed, list(spec.rows), {saved: "published"})
    labels = [*(key for key in spec.rows if key in data), spec.columns[0], "baseline"]

    def shown(row: dict[str, Any]) -> list[Shown | str]:
        paper = f"{row['published']:.2f}" if pd.notna(row.get("published")) else ""
        sides = [Shown(f"{row[key]:.3g}") for key in (metric, f"baseline_{metric}")]
        return [*(label(row[key]) for key in labels), *sides, Shown(f"{row[saved]:.2f}", printed=paper)]

    grid = Grid(
        [*labels, metric, f"baseline's {metric}", "saved, %"], [shown(r) for r in data.to_dict("records")]
    )
    return Built(data, grid, "A negative saving is a greater cost than the baseline's.")


def interval(effect: float, low: float, high: float) -> str:
    bounds = f" [{number(low, signed=True)}, {number(high, signed=True)}]" * bool(pd.notna(low))
    return number(effect, signed=True) + bounds


def _comparisons(spec: TableSpec, rows: pd.DataFrame) -> Iterator[tuple[dict, pd.DataFrame, pd.DataFrame]]:
    axis, down = spec.columns[0], [key for key in spec.rows if key not in METRIC_KEYS]
    for values, group in rows.groupby(down, sort=False) if down else [((), rows)]:
        key = group[axis].map(label)
        for baseline in filter(set(key).__contains__, spec.baseline):
            for name, subject in group[~key.isin(spec.baseline)].groupby(axis, sort=False):
                keys = dict(zip(down, values, strict=True)) | {"baseline": baseline, axis: name}
                yield keys, subject, group[key == baseline]


def _differences(subject: pd.DataFrame, rival: pd.DataFrame, by: list[str], metric: str) -> pd.Series:
    pairs = pair(subject, rival, by, metric)
    return pairs["subject"] - pairs["rival"]


def _frame(records: list[dict]) -> pd.DataFrame:
    if not records:
        raise NothingToShow("its baseline, or anything to compare with it, was not run")
    return pd.DataFrame(records)


def _beside(
    data: pd.DataFrame, printed: pd.DataFrame | None, keys: list[str], names: dict[str, str]
) -> pd.DataFrame:
    shared = [] if printed is None else [key for key in printed if key not in ("df", *names)]
    if printed is None or not set(shared) <= set(keys) or not names.keys() <= set(printed):
        return data
    return data.merge(printed[[*shared, *names]].rename(columns=names), "left", on=shared)
