"""Build a config's tables by kind, and the table of what tuning chose."""

from collections.abc import Callable, Sequence

import pandas as pd

from lithier.config.cells import AXES, METHOD_AXES
from lithier.config.published import PublishedTable
from lithier.config.schema import TableSpec
from lithier.config.sides import METHOD
from lithier.experiment.results import Results
from lithier.report.comparisons import change, ttest
from lithier.report.display import (
    DisplayTable,
    ReportTable,
    Style,
    TableCell,
    label,
)
from lithier.report.feature_tables import distances, feature_sets
from lithier.report.frames import (
    MEANS_OVER_CLASSES,
    METRIC_KEYS,
    NothingToShow,
    averaged_over,
    published_for,
    view,
    with_equal_repeats,
)
from lithier.report.pivot import pivot
from lithier.report.quoted import with_quoted
from lithier.report.ranks import rank_table
from lithier.report.t_test import PairedTests


def build_table(
    name: str, spec: TableSpec, frame: pd.DataFrame, results: Results, paired_tests: PairedTests, style: Style
) -> tuple[str, ReportTable]:
    """Return the table's file name and the table. The paper's prefix is kept only on the paper's data."""
    shown = spec.shown
    measured = spec.shown_metrics
    if spec.kind in ("features", "distances"):
        measured = ["n_features"]
    dimensions = [key for key in shown if key not in (*METRIC_KEYS, "class")]
    rows = view(frame, spec.where, shown, [*dimensions, *measured])
    if not spec.claim_repeats:
        rows = rows[~rows["for_claims"]]
        # Without the claims' p, which are of other repeats.
        paired_tests = PairedTests(paired_tests.bootstrap)
    if spec.kind == "distances":
        rows = _first_with_distances(rows, results)
    if "class" in shown:
        if spec.kind != "pivot" or not set(measured) <= set(MEANS_OVER_CLASSES):
            raise NothingToShow("only a pivot of precision, recall or f1 can go by class")
        rows = _per_class_rows(rows, results)
    source = results.plan.published.get(spec.published or "")
    printed = None
    if source:
        printed = _printed_beside(spec, source, rows)
    if spec.decimals is not None:
        style = style._replace(decimals=spec.decimals)
    table = KINDS[spec.kind](spec, rows, printed, paired_tests, style)
    if source and printed is not None:
        return name, table._replace(data=_in_papers_terms(table.data, source.headings))
    if source and not rows["dataset"].isin(source.datasets).all():
        prefix = source.path.stem.partition("_")[0] + "_"
        name = name.removeprefix(prefix) or name
    return name, table


def _printed_beside(spec: TableSpec, source: PublishedTable, rows: pd.DataFrame) -> pd.DataFrame | None:
    if spec.kind != "pivot":
        return published_for(source, rows)
    printed = with_quoted(source.in_long_form(spec.shown_metrics[0]), spec, rows)
    if printed is None or "value" not in printed:
        return None
    if "quantity" in (*spec.rows, *spec.columns):
        return printed.rename(columns={"metric": "quantity"})
    return printed


def _in_papers_terms(data: pd.DataFrame, headings: dict[str, str]) -> pd.DataFrame:
    """Name a table's dimensions as the printed file does, so that the two line up."""
    dimensions = {ours: theirs for ours, theirs in headings.items() if ours != "metric"}
    if not dimensions:
        return data
    return data.rename(columns=dimensions).replace(dict.fromkeys(METRIC_KEYS, dimensions))


def default_table(frame: pd.DataFrame, is_multilabel: bool, added: Sequence[str]) -> TableSpec:
    """Return a table spec for the main scores. It has a row per system, or else a column per method."""
    usual = ["accuracy", "precision", "recall", "f1"]
    if is_multilabel:
        usual += ["micro_f1", "precision_at_1"]
    metrics = [metric for metric in (*usual, *added) if metric in frame] or ["rmse"]
    varying = [axis for axis in ("variant", *AXES) if frame[axis].nunique() > 1]
    if frame["system"].any():
        outer = [key for key in ("variant", "dataset") if key in varying]
        swept = averaged_over(frame, ["variant", "dataset", "system"])
        return TableSpec(title="Scores", rows=[*outer, "system", *swept], columns=["metric"], metrics=metrics)
    varying_methods = [axis for axis in METHOD_AXES if axis in varying]
    column_axis = varying_methods[-1] if varying_methods else "classifier"
    row_keys = [axis for axis in varying if axis != column_axis]
    return TableSpec(title="Scores", rows=[*row_keys, "metric"], columns=[column_axis], metrics=metrics)


def tuned_choices(frame: pd.DataFrame, style: Style) -> ReportTable | None:
    """Tabulate how often `tune` chose each value, or return None if nothing is tuned."""
    tuned = [column for column in frame if column.startswith("tuned.")]
    if not tuned:
        return None
    axes = {column.split(".")[1] for column in tuned}
    keys = [key for key in METHOD if frame[key].nunique() > 1 or key in axes]
    long = with_equal_repeats(frame).melt(keys, tuned, "parameter").dropna(subset="value")
    long = long.assign(parameter=long["parameter"].str.removeprefix("tuned."), value=long["value"].map(label))
    lines = long.groupby([*keys, "parameter"], sort=False)["value"]
    data = pd.concat({key: values.value_counts() for key, values in lines}, names=[*keys, "parameter"])
    data = data.reset_index(name="splits")
    rows = []
    for *labels, value, n_splits in data.to_numpy():
        names = [style.name(name) for name in labels]
        rows.append([*names, value, TableCell(str(n_splits))])
    header = [style.name(column) for column in data]
    legend = (
        "In how many splits each value won: on the validation rows if the data has any, and otherwise in "
        "the cross-validation inside the training part."
    )
    return ReportTable(data, DisplayTable(header, rows), legend)


def _first_with_distances(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Return the row of the first cell that has MHCC's distances, with its `outline`."""
    for cell in rows["cell"]:
        _, result = results.finished[cell]
        if result.outline and "distances" in result.outline:
            return rows.loc[[cell]].assign(outline=[result.outline])
    raise NothingToShow("no first split that it covers has MHCC's distances")


def _per_class_rows(rows: pd.DataFrame, results: Results) -> pd.DataFrame:
    """Return one row per cell and class. The rows have no `cell` column, so they get the corrected t-test."""
    parts = {}
    for cell in rows["cell"]:
        _, result = results.finished[cell]
        parts[cell] = pd.DataFrame(result.by_class)
    scores = pd.concat(parts).droplevel(1).rename(columns={"names": "class"})
    return rows.drop(columns=[*MEANS_OVER_CLASSES, "cell"]).join(scores, how="inner").reset_index(drop=True)


_TableBuilder = Callable[[TableSpec, pd.DataFrame, pd.DataFrame | None, PairedTests, Style], ReportTable]
KINDS: dict[str, _TableBuilder] = {
    "pivot": pivot,
    "ttest": ttest,
    "change": change,
    "features": feature_sets,
    "distances": distances,
    "ranks": rank_table,
}
