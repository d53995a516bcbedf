"""Select rows from the frame of results, and find the published numbers for them."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from lithier.config.cells import AXES, Cell, is_method, is_parameter
from lithier.config.published import PublishedTable, comparable
from lithier.config.schema import LESS_IS_BETTER, Filter
from lithier.config.sides import METHOD, covered_by, is_baseline, with_cell_facts
from lithier.experiment.results import CellResult, Results
from lithier.report.display import join_with_and, pluralize

_PLURALS = {"dataset": "data sets", "features": "kinds of features"}
METRIC_KEYS = ("metric", "quantity")
NO_VALUE = "n/a"  # of a parameter, for a method that lacks it
MEANS_OVER_CLASSES = ("precision", "recall", "f1")


class NothingToShow(Exception):
    """No finished cell has what a table or figure asks for."""


def for_reports(results: Results) -> pd.DataFrame:
    """Return the frame of results, with the columns that only reports need.

    `cell` is the row's index in `results.finished`, `key` its hash, and `relevant` the numbers of
    the true features. `for_claims` marks the repeats that only claims get.
    """
    frame = with_cell_facts(results.frame(), [cell for cell, _ in results.finished])
    return frame.assign(
        cell=frame.index,
        key=results.keys,
        n_train_uncut=[_uncut_training_size(cell, result) for cell, result in results.finished],
        relevant=frame["dataset"].map({label: used.relevant for label, used in results.data.items()}),
        for_claims=frame["repeat"] >= results.plan.config.repeats,
        collapsed=[_has_collapsed(cell, result) for cell, result in results.finished],
    )


def _uncut_training_size(cell: Cell, result: CellResult) -> float:
    """Return about how many rows the training part had before `train_size` or `per_class` cut it."""
    keys = cell.dataset.keys
    n_train = result.metrics["n_train"]
    is_cut = n_train == keys.train_size or (keys.per_class and result.metrics["split"] == "given_folds")
    if not is_cut:
        return n_train
    n_folds = cell.dataset.n_folds
    if n_folds > 1:
        rows_per_test_row: float = n_folds - 1
    else:
        rows_per_test_row = keys.train_share / (1 - keys.train_share)
    return max(n_train, result.metrics["n_test"] * rows_per_test_row)


def _has_collapsed(cell: Cell, result: CellResult) -> bool:
    """Return whether the paper's hierarchy is one node, a flat SVM. The wide one may be flat by design."""
    is_the_papers = cell.classifier.name == "rh" or cell.classifier.parameters.get("split") == "documents"
    return is_the_papers and result.metrics.get("nodes") == 1


def names_classifiers(dimension: str) -> bool:
    """Return whether the values of this dimension may be different classifiers."""
    return dimension.partition(".")[0] in ("classifier", "system")


def sign_of(metric: str, losses: Collection[str] = ()) -> int:
    """Return -1 for errors, times, sizes and the config's `losses`, and 1 where higher is better."""
    if metric in LESS_IS_BETTER or metric in losses:
        return -1
    return 1


def view(
    frame: pd.DataFrame, where: Filter, shown: Collection[str], needed: Collection[str] = ()
) -> pd.DataFrame:
    """Return the rows for a table or figure. Variants are excluded unless it mentions them."""
    rows = covered_by(frame, where, shown)
    if rows.empty:
        raise NothingToShow("no cell fits its `where`")
    for name in needed:
        if name not in rows or rows[name].isna().all():
            raise NothingToShow(f"no cell that it covers has {name!r}")
    return rows


def with_equal_repeats(rows: pd.DataFrame) -> pd.DataFrame:
    """Drop the extra repeats that only claims get, unless every method in the rows has them."""
    if not rows["for_claims"].any() or rows.groupby(METHOD)["for_claims"].any().all():
        return rows
    return rows[~rows["for_claims"]]


def lacked_parameters(rows: pd.DataFrame, shown: Sequence[str]) -> list[str]:
    """Return the parameters among these dimensions that some method, named by the others, lacks."""
    parameters = [key for key in shown if is_method(key) and is_parameter(key)]
    return [key for key in parameters if is_baseline(rows, key, shown).any()]


def with_baselines(rows: pd.DataFrame, key: str, shown: Sequence[str], repeat: bool) -> pd.DataFrame:
    """Give the methods without this parameter each of its values, or else `NO_VALUE`."""
    is_lacking = is_baseline(rows, key, shown)
    values = rows[key].dropna().unique().tolist() if repeat else [NO_VALUE]
    copies = [rows[is_lacking].assign(**{key: value}) for value in values]
    return pd.concat([rows[~is_lacking], *copies], ignore_index=True)


def with_common_splits(rows: pd.DataFrame, shown: Sequence[str] = ()) -> pd.DataFrame:
    """Give averaged data sets one number of folds, or the one with most would outweigh the rest.

    It is the fewest of any cross-validation. Finer folds are merged, and a holdout stands in each fold. Rows
    are repeated so that all folds of a data set, and all data sets, weigh alike.
    """
    if "dataset" not in rows or rows["dataset"].nunique() < 2:
        return rows
    rows = rows.reset_index(drop=True)
    n_folds = rows.groupby("dataset")["fold"].transform("max") + 1
    groups = [rows[key] for key in shown if key in rows] or np.zeros(len(rows))
    if n_folds.groupby(groups, dropna=False).nunique().max() < 2:
        return rows
    n_slots = np.lcm.reduce(n_folds.unique())
    slots_per_fold = n_slots // n_folds
    copies = rows.loc[rows.index.repeat(slots_per_fold)]
    slots = copies["fold"] * slots_per_fold[copies.index] + copies.groupby(level=0).cumcount()
    n_common = n_folds[n_folds > 1].min()
    return copies.assign(fold=slots * n_common // n_slots).reset_index(drop=True)


def averaged_over(rows: pd.DataFrame, shown: Sequence[str]) -> list[str]:
    """Return the axes that still vary once the shown dimensions are fixed."""
    fixed = [name for name in shown if name in rows]
    groups = rows.assign(_all=0).groupby(fixed or "_all", dropna=False)
    return [axis for axis in AXES if axis not in shown and groups[axis].nunique().max() > 1]


def describe_mean(rows: pd.DataFrame, shown: Sequence[str] = ()) -> str:
    """Say what a figure that shows these dimensions is a mean over, other than splits; empty if nothing."""
    axes = averaged_over(rows, shown)
    if not axes:
        return ""
    counts = join_with_and(_count_values(rows, axis) for axis in axes)
    return f"mean over {counts}"


def _count_values(rows: pd.DataFrame, axis: str) -> str:
    n_values = rows[axis].nunique()
    if axis == "dataset" and rows["source"].nunique() < n_values:
        return f"{n_values} samples of {pluralize(rows['source'].nunique(), 'data set')}"
    plural = _PLURALS.get(axis, f"{axis}s")
    return f"{n_values} {plural}"


def published_for(
    table: PublishedTable, rows: pd.DataFrame, unmatched: Collection[str] = ()
) -> pd.DataFrame | None:
    """Return the printed values that belong to some of these rows, labelled as the rows are.

    Return None if there are none, or if any row is on other data than the values speak of. The
    `unmatched` columns may have any labels.
    """
    if not rows["dataset"].isin(table.datasets).all():
        return None
    values = table.values
    for key in table.label_columns:
        if key in unmatched:
            continue
        if key in rows:
            values = _with_our_labels(values, key, rows[key])
        elif key not in ("metric", "baseline"):
            return None
    keys = [key for key in table.label_columns if key in rows and key not in unmatched]
    if values[keys].isna().any(axis=None):
        values = values[_are_among(values[keys], rows[keys])]
    if values.empty:
        return None
    return values


def _with_our_labels(values: pd.DataFrame, key: str, labels: pd.Series) -> pd.DataFrame:
    """Keep the printed values whose `key` is among our labels, and spell it as we do."""
    ours = {comparable(label): label for label in labels.dropna().unique()}
    if is_parameter(key) and labels.hasnans:
        ours[""] = np.nan  # a blank is for the methods that lack it
    theirs = values[key].map(comparable)
    values = values[theirs.isin(ours)]
    respelled = [ours.get(label) for label in theirs[values.index]]
    return values.assign(**{key: pd.Series(respelled, values.index, labels.dtype)})


def _are_among(labels: pd.DataFrame, others: pd.DataFrame) -> np.ndarray:
    """Mark the rows of labels that the others have too. A missing value equals another."""
    distinct = others.astype(object).drop_duplicates()
    found = labels.astype(object).merge(distinct, "left", indicator=True)
    return (found["_merge"] == "both").to_numpy()
