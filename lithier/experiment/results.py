"""The outcomes of a plan's cells, and the one frame of them that reports read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from lithier.config.axes import AXES
from lithier.config.cell import Cell
from lithier.config.plan import Plan
from lithier.experiment.outcome import Measures, Outcome
from lithier.text.embeddings.files import Identity


class DataUsed(NamedTuple):
    """What a report and a manifest say of a data set."""

    description: str
    checksums: dict[str, str]
    paper: str | None  # whose printed numbers may stand beside results on it
    multilabel: bool
    originals: np.ndarray  # for each row, the first of its copies


@dataclass
class Results:
    """All that came of running a plan."""

    plan: Plan
    data: dict[str, DataUsed] = field(default_factory=dict)  # by label
    encoders: list[Identity] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # optional data sets that are absent
    warnings: list[str] = field(default_factory=list)
    finished: list[tuple[Cell, Outcome]] = field(default_factory=list)
    failures: list[tuple[Cell, str]] = field(default_factory=list)

    def frame(self) -> pd.DataFrame:
        """A row for each finished cell, indexed by its place in `finished`.

        Its columns are the axes' labels, `variant`, `repeat` and `fold`; the `Measures`, and `stability`;
        the parameters, as in `classifier.delta`; and what `tune` chose, as in `tuned.classifier.C`.
        """
        dimensions = pd.DataFrame([cell.dimensions() for cell, _ in self.finished])
        measures = pd.DataFrame([outcome.measures for _, outcome in self.finished])
        measures = measures[[name for name in Measures.__annotations__ if name in measures]]
        tuned = pd.DataFrame([outcome.tuned for _, outcome in self.finished]).add_prefix("tuned.")
        parameters = [column for column in dimensions if "." in column]
        frame = pd.concat([dimensions.drop(columns=parameters), measures], axis=1)
        if "kept" in frame:
            same_method = frame.dropna(subset="kept").groupby([*AXES, "variant"])
            frame["stability"] = same_method["kept"].transform(_stability).astype(float)
        return pd.concat([frame, dimensions[parameters], tuned], axis=1)

    def runs(self) -> pd.DataFrame:
        """The frame as `runs.csv` has it, where `features` says what the classifier was given.

        For a table that is the kept columns, and for a corpus the label on the config's `features` axis.
        """
        frame = self.frame()
        on_axis = frame["features"].where(frame["features"] != "none")
        if set(on_axis.dropna()) <= {"bag_of_words"} and "features" not in self.plan.config.model_fields_set:
            on_axis = on_axis.where(np.zeros(len(frame), bool))
        frame = frame.drop(columns="features").rename(columns={"kept": "features"})
        if on_axis.notna().any():
            frame["features"] = on_axis.fillna(frame["features"]) if "features" in frame else on_axis
        return frame


def _stability(kept: Sequence[str]) -> np.ndarray:
    """For each split's kept set, its mean Jaccard overlap with the others. Two empty sets agree."""
    sets = [np.array(each.split(), int) for each in kept]
    if len(sets) < 2:
        return np.full(len(sets), np.nan)
    sizes, columns = np.array([len(each) for each in sets]), np.concatenate(sets)
    arrays = np.ones(len(columns)), columns, np.cumsum([0, *sizes])
    members = sparse.csr_matrix(arrays, shape=(len(sets), columns.max(initial=0) + 1))
    in_both = (members @ members.T).toarray()
    in_either = sizes + sizes[:, None] - in_both
    overlaps = np.divide(in_both, in_either, out=np.ones_like(in_both), where=in_either > 0)
    return (overlaps.sum(axis=1) - 1) / (len(sets) - 1)
