"""Build any declared table from the results, and those that a report has unasked."""

from collections.abc import Callable

import pandas as pd

from lithier.config.axes import AXES, METHOD_AXES
from lithier.config.views import Metric, TableSpec
from lithier.datasets.published import published_names
from lithier.experiment.results import Results
from lithier.report.comparisons import change, ttest
from lithier.report.display import Built, Grid, Shown, Style, label
from lithier.report.evidence import Evidence
from lithier.report.feature_sets import feature_sets
from lithier.report.frames import NothingToShow, on_equal_terms, printed_beside, view
from lithier.report.pivot import METRIC_KEYS, metrics_of, pivot
from lithier.report.ranks import rank_table

KINDS: dict[str, Callable[[TableSpec, pd.DataFrame, pd.DataFrame | None, Evidence, Style], Built]] = {
    "pivot": pivot,
    "ttest": ttest,
    "change": change,
    "features": feature_sets,
    "ranks": rank_table,
}
_BY_CLASS = ["precision", "recall", "f1"]


def build_table(
    name: str, spec: TableSpec, frame: pd.DataFrame, results: Results, evidence: Evidence, style: Style
) -> tuple[str, Built]:
    """The table and its file's name, which is the paper's only if the data is."""
    shown = [*spec.rows, *spec.columns, *filter(None, [spec.pairs])]
    measured = ["n_features"] if spec.kind == "features" else metrics_of(spec)
    dimensions = [key for key in shown if key not in (*METRIC_KEYS, "class")]
    rows = view(frame, spec.where, shown, [*dimensions, *measured])
    if "class" in shown:
        if spec.kind != "pivot" or not set(measured) <= set(_BY_CLASS):
            raise NothingToShow("only a pivot of precision, recall or f1 can go by class")
        rows = _by_class(rows, results)
    printed = printed_beside(spec.published or name, rows)
    if printed is None and (spec.published or name) in published_names():
        name = name.removeprefix((spec.published or name).partition("_")[0] + "_")
    elif printed is not None and spec.kind == "pivot" and "value" not in printed:
        printed = None
    if spec.decimals is not None:
        style = style._replace(decimals=spec.decimals)
    return name, KINDS[spec.kind](spec, rows, printed, evidence, style)


def default_table(frame: pd.DataFrame) -> TableSpec:
    """The main scores, with the last axis that varies across the top."""
    varying = [axis for axis in ("variant", *AXES) if frame[axis].nunique() > 1]
    across = next((axis for axis in reversed(METHOD_AXES) if axis in varying), "classifier")
    usual: list[Metric] = ["accuracy", "precision", "recall", "f1", "micro_f1", "precision_at_1"]
    metrics: list[Metric] = [metric for metric in usual if metric in frame] or ["rmse"]
    down = [axis for axis in varying if axis != across]
    return TableSpec(title="Scores", rows=[*down, "metric"], columns=[across], metrics=metrics)


def tuned_choices(frame: pd.DataFrame, style: Style) -> Built | None:
    """How often `tune` chose each value; None if nothing is tuned."""
    tuned = [column for column in frame if column.startswith("tuned.")]
    if not tuned:
        return None
    axes = {column.split(".")[1] for column in tuned}
    keys = [key for key in ("variant", *AXES) if frame[key].nunique() > 1 or key in axes]
    long = on_equal_terms(frame).melt(keys, tuned, "parameter").dropna(subset="value")
    long = long.assign(parameter=long["parameter"].str.removeprefix("tuned."), value=long["value"].map(label))
    lines = long.groupby([*keys, "parameter"], sort=False)["value"]
    data = pd.concat({key: values.value_counts() for key, values in lines}, names=[*keys, "parameter"])
    data = data.reset_index(name="splits")
    rows = [[*map(style.name, row[:-2]), row[-2], Shown(str(row[-1]))] for row in data.to_numpy()]
    legend = "In how many splits each value won the cross-validation inside the training part."
    return Built(data, Grid(list(map(style.name, data)), rows), legend)


def _by_class(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """A row for each class of each cell. Without the column `cell`, they get the corrected t-test."""
    parts = {i: pd.DataFrame(results.finished[i][1].by_class) for i in rows["cell"]}
    scores = pd.concat(parts).droplevel(1).rename(columns={"names": "class"})
    return rows.drop(columns=[*_BY_CLASS, "cell"]).join(scores, how="inner").reset_index(drop=True)
