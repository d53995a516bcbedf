"""What a cell gives. The typed dictionaries are JSON as they are, which is how the cache keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypedDict

from lithier.config.cell import Dimensions
from lithier.statistics.predictions import Predictions


class Measures(TypedDict, total=False):
    """A cell's row of results. It has what applies to the cell; docs/configs.md gives the meanings."""

    split: str
    n_classes: int
    classes: int
    instances: int
    attributes: int
    n_train: int
    n_test: int
    n_test_copies: int  # the test rows that have a copy in training
    n_features: int
    kept: str  # the numbers of the kept columns, from 1
    ranked: bool  # whether those stand best first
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
    precision_at_1: float
    precision_at_3: float
    precision_at_5: float
    rmse: float
    evaluations: float
    select_seconds: float
    fit_seconds: float
    predict_seconds: float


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


class ScoresByClass(TypedDict):
    """The scores of each class that a test row has or was given."""

    names: list[str]
    precision: list[float]
    recall: list[float]
    f1: list[float]


@dataclass
class Outcome:
    """Filled in stage by stage. A cell that failed has an `error` and nothing else."""

    measures: Measures = field(default_factory=Measures)
    tuned: Dimensions = field(default_factory=dict)  # the chosen values, by keys such as `classifier.C`
    hierarchy: Drawing | None = None  # of the first split alone, for figures
    outline: Mapping[str, Any] | None = None  # likewise, from `ColumnSelector.outline`
    by_class: ScoresByClass | None = None
    predictions: Predictions | None = None  # where rows have several labels, a class is a whole set of them
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
