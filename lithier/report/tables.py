"""Build any declared table from the results."""

from collections.abc import Callable

import pandas as pd

from lithier.config.axes import AXES
from lithier.config.views import Metric, TableSpec
from lithier.datasets.published import published_names
from lithier.experiment.results import Results
from lithier.report.comparisons import change, ttest
from lithier.report.feature_sets import feature_sets
from lithier.report.frames import NothingToShow, printed_beside, view
from lithier.report.pivot import METRIC_KEYS, Built, metrics_of, pivot

KINDS: dict[str, Callable[[TableSpec, pd.DataFrame, pd.DataFrame | None], Built]] = {
    "pivot": pivot,
    "ttest": ttest,
    "change": change,
    "features": feature_sets,
}
_BY_CLASS = ["precision", "recall", "f1"]


def build_table(name: str, spec: TableSpec, frame: pd.DataFrame, results: Results) -> tuple[str, Built]:
    """The table and its file's name, which is the paper's only if the data is."""
    shown = [*spec.rows, *spec.columns, *filter(None, [spec.pairs])]
    measured = ["kept"] if spec.kind == "features" else metrics_of(spec)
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
    return name, KINDS[spec.kind](spec, rows, printed)


def default_table(frame: pd.DataFrame) -> TableSpec:
    varying = [axis for axis in ("variant", *AXES) if frame[axis].nunique() > 1]
    across = next((axis for axis in AXES[:0:-1] if axis in varying), "classifier")
    metrics: list[Metric] = ["accuracy", "precision", "recall", "f1"] if "f1" in frame else ["rmse"]
    down = [axis for axis in varying if axis != across]
    return TableSpec(title="Scores", rows=[*down, "metric"], columns=[across], metrics=metrics)


def _by_class(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    parts = {i: pd.DataFrame(results.finished[i][1].by_class) for i in rows.index}
    scores = pd.concat(parts).droplevel(1).rename(columns={"names": "class"})
    return rows.drop(columns=_BY_CLASS).join(scores, how="inner").reset_index(drop=True)
