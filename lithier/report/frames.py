"""Pick rows from the frame of results, pair them, and find the paper's numbers for them."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from lithier.config.axes import AXES
from lithier.config.cell import BASE
from lithier.config.views import Filter
from lithier.datasets.published import published, published_names
from lithier.experiment.results import Results

SPLIT = ["repeat", "fold"]
SCORES = ("accuracy", "error", "precision", "recall", "f1", "rmse", "recovered", "exact")
_MORE_IS_BETTER = ("accuracy", "precision", "recall", "f1", "recovered", "exact")


class NothingToShow(Exception):
    """No finished cell has what a table or figure asks for."""


def for_reports(results: Results) -> pd.DataFrame:
    frame = results.frame()
    papers = {label: used.paper or "" for label, used in results.data.items()}
    return frame.assign(method=frame["selection"], paper=frame["dataset"].map(papers))


def sign_of(metric: str) -> int:
    return 1 if metric in _MORE_IS_BETTER else -1


def having(frame: pd.DataFrame, wanted: Filter) -> pd.DataFrame:
    for key, values in wanted.items():
        frame = frame[frame[key].isin([*values, *map(str, values)])] if key in frame else frame[:0]
    return frame


def view(
    frame: pd.DataFrame, where: Filter, shown: Collection[str], needed: Collection[str] = ()
) -> pd.DataFrame:
    """The rows of a table or figure. Variants stay out unless it mentions them."""
    rows = having(frame, where if "variant" in shown else {"variant": [BASE], **where})
    if lacking := [name for name in needed if name not in rows or rows[name].isna().all()]:
        raise NothingToShow(f"no cell that it covers has {lacking[0]!r}")
    if rows.empty:
        raise NothingToShow("no cell fits its `where`")
    return rows


def averaged_over(rows: pd.DataFrame, shown: Sequence[str]) -> list[str]:
    """The axes that still vary once the shown dimensions are fixed."""
    groups = rows.assign(_all=0).groupby([name for name in shown if name in rows] or "_all", dropna=False)
    return [axis for axis in AXES if axis not in shown and groups[axis].nunique().max() > 1]


def overlap(*sides: pd.DataFrame) -> float:
    """The largest n_test / n_train; NaN where the splits are not drawn anew, and so give no test."""
    if not all(rows["split"].isin(["holdout", "folds"]).all() for rows in sides):
        return np.nan
    return max((rows["n_test"] / rows["n_train"]).mean() for rows in sides)


def pair(subject: pd.DataFrame, rival: pd.DataFrame, by: Sequence[str], value: str) -> pd.DataFrame:
    """The two sides' means for each value of `by`, over the cells that have a partner on the other side."""
    common = [axis for axis in AXES if axis in subject and set(subject[axis]) & set(rival[axis])]
    means = [
        side.groupby(list(dict.fromkeys([*by, *common])), sort=False)[value].mean()
        for side in (subject, rival)
    ]
    pairs = pd.concat(means, axis=1, keys=["subject", "rival"]).dropna()
    return pairs.groupby(list(by), sort=False).mean()


def printed_beside(name: str, rows: pd.DataFrame) -> pd.DataFrame | None:
    """A printed table, provided that these results are on that paper's data."""
    is_its_data = (rows["paper"] == name.partition("_")[0]).all()
    return published(name) if name in published_names() and is_its_data else None
