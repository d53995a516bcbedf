"""What the stages of a cell give, and the one frame of all cells that reports read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from scipy import sparse

from lithier.config.cells import Cell, Dimensions
from lithier.config.plan import Plan
from lithier.config.sides import METHOD
from lithier.statistics.metrics import ClassScores, Predictions, ScoresByClass
from lithier.text.encoder_files import EncoderId

FORMAT_VERSION = 3  # of a folder of results


class CellMetrics(TypedDict, total=False):
    """A cell's row of results, with only the metrics that apply. See docs/reference/studies.md."""

    split: str
    n_classes: int
    instances: int
    attributes: int
    n_train: int
    n_test: int
    n_test_copies: int  # the test rows that have a copy in training
    chosen_weighting: str  # what `auto` stood for
    n_features: int
    kept: str  # the numbers of the kept columns, from 1
    ranked: bool  # whether `kept` is ordered best first
    recovered: float
    spurious: int
    exact: int
    noise_kept: int
    nodes: int
    depth: int
    largest_leaf: int
    accuracy: float
    error: float
    precision: float
    recall: float
    f1: float
    micro_f1: float
    mcc: float
    precision_at_1: float
    precision_at_3: float
    precision_at_5: float
    rmse: float
    evaluations: float
    select_seconds: float
    fit_seconds: float
    predict_seconds: float


class Vectors(NamedTuple):
    """The training and the test rows: matrices, or texts for a classifier that makes its own features."""

    train: Any
    test: Any
    metrics: CellMetrics
    select_seconds: float | None = None
    outline: Mapping[str, Any] | None = None
    embedding_columns: np.ndarray | tuple[()] = ()


def kept_metrics(kept: np.ndarray, ranked: bool) -> CellMetrics:
    """Return a selector's metrics, given the positions of the columns that it kept."""
    numbers = " ".join(str(number) for number in (kept + 1).tolist())
    return CellMetrics(n_features=len(kept), kept=numbers, ranked=ranked)


class DrawnNode(TypedDict):
    """A node of a hierarchy. Classes are positions in the drawing's `names`."""

    node: int
    level: int
    classes: list[int]
    shared: list[int]
    children: list[int]


class Drawing(TypedDict):
    """The top of a hierarchy that has `n_nodes` in all."""

    names: list[str]
    nodes: list[DrawnNode]
    n_nodes: int


@dataclass
class CellResult:
    """A cell's result, filled in stage by stage. A cell that failed has only an `error`."""

    metrics: CellMetrics = field(default_factory=CellMetrics)
    tuned: Dimensions = field(default_factory=dict)  # the chosen values, by keys such as `classifier.C`
    hierarchy: Drawing | None = None  # only for the first split, for figures
    outline: Mapping[str, Any] | None = None  # likewise, from `ColumnSelector.outline`
    by_class: ScoresByClass | None = None
    predictions: Predictions | None = None  # for multilabel data, each label set counts as one class
    class_scores: dict[str, ClassScores] = field(default_factory=dict)  # by the classifier's method
    added_metrics: dict[str, float] = field(default_factory=dict)  # computed from the two above, at each run
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


class DatasetInfo(NamedTuple):
    """The facts about a data set that reports and manifests give."""

    description: str
    checksums: dict[str, str]
    relevant: str  # the numbers of the true features, from 1, if they are known
    multilabel: bool
    originals: np.ndarray  # for each row, the first of its copies
    group: str | None = None  # the column whose groups count as copies
    n_validation: int = 0  # the rows of its validation part
    n_validation_copies: int = 0  # those that have a copy in training or test


@dataclass
class Results:
    """The outcome of running a plan."""

    plan: Plan
    data: dict[str, DatasetInfo] = field(default_factory=dict)  # by label
    encoders: list[EncoderId] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # optional data sets that are absent
    warnings: list[str] = field(default_factory=list)
    finished: list[tuple[Cell, CellResult]] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)  # the finished cells' hashes of settings, data and code
    failures: list[tuple[Cell, str]] = field(default_factory=list)

    def frame(self) -> pd.DataFrame:
        """Return a frame with one row per finished cell, indexed by its position in `finished`.

        Its columns are the axes' labels, any `system`, `variant`, `repeat` and `fold`; the metrics; the
        names and parameters, as in `classifier.delta`; and what `tune` chose, as in `tuned.classifier.C`.
        """
        dimensions = pd.DataFrame([cell.dimensions() for cell, _ in self.finished])
        metrics = pd.DataFrame([result.metrics for _, result in self.finished])
        metrics = metrics[[name for name in CellMetrics.__annotations__ if name in metrics]]
        tuned = pd.DataFrame([result.tuned for _, result in self.finished]).add_prefix("tuned.")
        parameters = [column for column in dimensions if "." in column]
        added = pd.DataFrame([result.added_metrics for _, result in self.finished])
        frame = pd.concat([dimensions.drop(columns=parameters), metrics, added], axis=1)
        if "kept" in frame:
            same_method = frame.dropna(subset="kept").groupby([key for key in METHOD if key in frame])
            frame["stability"] = same_method["kept"].transform(_stability).astype(float)
        return pd.concat([frame, dimensions[parameters], tuned], axis=1)


def _stability(kept: Sequence[str]) -> np.ndarray:
    """Return each kept set's mean Jaccard overlap with the others. Two empty sets count as equal."""
    sets = [np.array(numbers.split(), int) for numbers in kept]
    if len(sets) < 2:
        return np.full(len(sets), np.nan)
    sizes = np.array([len(indices) for indices in sets])
    columns = np.concatenate(sets)
    starts = np.cumsum([0, *sizes])
    shape = len(sets), columns.max(initial=0) + 1
    members = sparse.csr_matrix((np.ones(len(columns)), columns, starts), shape=shape)
    in_both = (members @ members.T).toarray()
    in_either = sizes + sizes[:, None] - in_both
    overlaps = np.divide(in_both, in_either, out=np.ones_like(in_both), where=in_either > 0)
    return (overlaps.sum(axis=1) - 1) / (len(sets) - 1)
