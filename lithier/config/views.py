"""The keys of a config's tables, figures and claims. Their docstrings become the reference in docs/."""

import math
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lithier.config.validation import Name, Names, Strict, listed
from lithier.errors import warn

Metric = Literal[
    "accuracy", "error", "precision", "recall", "f1", "rmse",
    "micro_f1", "precision_at_1", "precision_at_3", "precision_at_5",
    "n_train", "n_test", "n_test_copies", "n_features", "instances", "attributes", "classes",
    "recovered", "spurious", "exact", "noise_kept", "stability",
    "nodes", "depth", "largest_leaf", "evaluations", "select_seconds", "fit_seconds", "predict_seconds",
]  # fmt: skip
Metrics = Annotated[list[Metric], BeforeValidator(listed, json_schema_input_type=Metric | list[Metric])]


def _as_values(written: Any) -> list:
    return ["none" if value is None else value for value in listed(written)]


Values = Annotated[list[str | int | float | bool], BeforeValidator(_as_values, json_schema_input_type=Any)]
Filter = dict[str, Values]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,99}$")]
Decimals = Annotated[int, Field(ge=0, le=10)]
FigureFormat = Literal["png", "pdf", "svg"]
FigureFormats = Annotated[
    list[FigureFormat], BeforeValidator(listed, json_schema_input_type=FigureFormat | list[FigureFormat])
]


def _checked_margin(written: Any) -> Any:
    with suppress(ValueError):
        if 0 < float(str(written).removesuffix("%")) < math.inf:
            return written if str(written).endswith("%") else float(written)
    raise ValueError("it should be a number above 0, or with `relative` a percentage such as 5%")


Margin = Annotated[float | str, BeforeValidator(_checked_margin)]


class ReportSpec(Strict):
    """How the results are tested and shown."""

    test: Literal["bootstrap", "corrected_t"] | None = None
    """The test of scores. By default the bootstrap, but the corrected t-test for the splits of a table."""
    sensitivity: bool = False
    """Give the claims no verdicts, and test instead whether each variant shifts their effects."""
    names: dict[Name, Name] = {}
    """What to show for a label, a dimension or a metric, as in `{rh_0.6: Ours}`; not in CSV files."""
    decimals: Decimals = 4
    """How many decimals a score is shown with."""
    figure_formats: FigureFormats = Field(default=["png", "pdf", "svg"], min_length=1)
    """The formats in which each figure is written."""


class View(Strict):
    """What tables and figures have in common."""

    title: Name | None = None
    """The heading; by default the name."""
    note: Name = ""
    """A paragraph under it."""
    where: Filter = {}
    """Use only the cells with these values, as in `{weighting: [lib, lif]}`."""


class TableSpec(View):
    """One table."""

    kind: Literal["pivot", "ttest", "change", "features", "ranks"] = "pivot"
    """Means; paired tests; the percentage of a metric saved; the kept features; or ranks over data sets."""
    rows: Names = []
    """What tells the rows apart: dimensions, `metric`, or `class` for scores by class."""
    columns: Names = []
    """What tells the columns apart. A `ttest`, `change` or `ranks` table compares along its one column."""
    metrics: Metrics = []
    """By default precision, recall and f1 if `metric` is a row or column, and otherwise f1."""
    baseline: Names = []
    """For `ttest` and `change`: the values that the others are compared with."""
    pairs: Name | None = None
    """For `ttest`: pair the means over this dimension's values, as Du et al. do, instead of the splits."""
    published: Name | None = None
    """The printed table to show beside ours; by default the one of this table's name."""
    decimals: Decimals | None = None
    """How many decimals a score is shown with; by default `report.decimals`."""
    caption: Name | None = None
    """The caption in LaTeX, as plain text; by default the title and the legend."""
    label: Annotated[str, Field(pattern=r"^[A-Za-z0-9:._-]+$")] | None = None
    """The label in LaTeX; by default `tab:` and the table's name."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind in ("ttest", "change") and (len(self.columns) != 1 or not self.baseline):
            raise ValueError(f"a {self.kind} table needs one dimension as `columns`, and a `baseline`")
        if self.kind == "ranks" and (len(self.columns) != 1 or self.rows or "dataset" in self.columns):
            raise ValueError("a ranks table needs one dimension as `columns`; its rows are the data sets")
        if wrong := {"metric", "quantity", "class"}.intersection(self._only_dimensions()):
            raise ValueError(f"a {self.kind} table cannot have `{min(wrong)}` there")
        if len({*self.rows, *self.columns}) < len(self.rows) + len(self.columns):
            raise ValueError("a dimension can stand only once among the rows and columns")
        return self

    def _only_dimensions(self) -> list[str | None]:
        """The places in which only a dimension of the cells can stand."""
        if self.kind == "pivot":
            return []
        return [*self.rows, *self.columns] if self.kind == "features" else [*self.columns, self.pairs]


class FigureSpec(View):
    """One figure."""

    kind: Literal["lines", "critical_difference", "hierarchy", "cut", "ranking"] = "lines"
    """A metric along `x`; ranks over data sets; or the first cell's hierarchy, MHCC curve or ranking."""
    x: Name = "classifier.delta"
    """For `lines`: the horizontal axis. For `critical_difference`: the dimension that is ranked."""
    y: Metric = "f1"
    """For those two: the metric."""
    lines: Names = []
    """For `lines`: the dimensions that get a line each."""
    log: bool = False
    """For `lines`: a logarithmic vertical axis."""


class ClaimSpec(Strict):
    """One claim, declared before the results are seen."""

    text: Name | None = None
    """The claim in words; by default its name."""
    kind: Literal["beats", "no_worse", "grows", "finds"] = "beats"
    """Better than each rival; within `margin` of each; a lead that rises with `over`; the true features."""
    subject: Filter = Field(min_length=1)
    """The cells that the claim is about, as in `{classifier: rh_0.6}`."""
    against: Filter = {}
    """One dimension and its rivals, as in `{classifier: [rh_0.8, rh_1.0]}`. Each rival is one test."""
    metric: Metric = "f1"
    """What is compared. For errors, times and sizes, less is better."""
    where: Filter = {}
    """Use only these cells. Dimensions that still vary are averaged within each split."""
    each: Name | None = None
    """A dimension whose values each get a verdict of their own."""
    over: Name | None = None
    """Pair on this dimension's values instead of the splits. `dataset` gives Wilcoxon's test across sets."""
    relative: bool = False
    """Measure the effect as the percentage of the rival's value that is saved."""
    margin: Margin = 0.01
    """The difference that still counts as none. With `relative` it is written as `5%`; 1% by default."""
    published: Names = []
    """The printed tables that give the paper's effect."""

    @property
    def margin_of_effect(self) -> float:
        """The margin in the unit of the effect, which is a percentage under `relative`."""
        if isinstance(self.margin, str):
            return float(self.margin.removesuffix("%"))
        # Stored configs have bare relative margins, which were shares below 1 and percentages from there on.
        return 100 * self.margin if self.relative and self.margin < 1 else self.margin

    def own_cells(self, base: str) -> Filter:
        """The subject. Against a variant, it is the variant `base` unless it names another."""
        return {"variant": [base], **self.subject} if "variant" in self.against else self.subject

    def changes(self) -> list[Filter]:
        """What sets each rival apart from the subject: one dimension and one value."""
        return [{dimension: [value]} for dimension, values in self.against.items() for value in values]

    def rival(self, change: Filter) -> Filter:
        """The subject with one thing changed. A label fixes its parameters, so the two never go together."""

        def clashes(key: str) -> bool:
            return any(key.partition(".")[0] == other or key == other.partition(".")[0] for other in change)

        return {key: values for key, values in self.subject.items() if not clashes(key)} | change

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind != "finds" and len(self.against) != 1:
            raise ValueError("`against` must name one dimension and its rivals")
        if self.over in ("repeat", "fold"):
            raise ValueError("splits are paired anyway, with the correction that they need; leave `over` out")
        if self.kind == "grows" and not self.over:
            raise ValueError("a `grows` claim needs `over`")
        if isinstance(self.margin, str) and not self.relative:
            raise ValueError(
                f"a margin of {self.margin} is a share of the rival's value. Add `relative: true`"
            )
        if self.relative and "margin" in self.model_fields_set and not isinstance(self.margin, str):
            percentage = f"{self.margin_of_effect:g}%"
            warn(f"The relative margin {self.margin:g} is read as {percentage}. Write {percentage} there.")
        return self
