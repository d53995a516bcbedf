"""The keys of a config. Their docstrings become the reference in docs/ and the JSON Schema."""

import math
import re
from contextlib import suppress
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)

from lithier.config.yaml_file import listed
from lithier.registry import Count

# The keys of tables, figures and claims whose values name dimensions of the results.
KEYS_OF_DIMENSIONS = (
    "where", "rows", "columns", "pairs", "x", "lines", "panels", "subject", "against", "each", "over",
)  # fmt: skip
_OWN_SHARES = (
    "accuracy", "precision", "recall", "f1", "micro_f1", "mcc",
    "precision_at_1", "precision_at_3", "precision_at_5", "recovered", "exact", "stability",
)  # fmt: skip
COUNTS = (
    "n_train", "n_test", "n_test_copies", "n_features", "instances", "attributes", "n_classes",
    "spurious", "noise_kept", "nodes", "depth", "largest_leaf", "evaluations",
)  # fmt: skip
TIMES = ("select_seconds", "fit_seconds", "predict_seconds")
LESS_IS_BETTER = ("error", "rmse", *COUNTS, *TIMES)
OWN_METRICS = (*_OWN_SHARES, *LESS_IS_BETTER)
_KINDS_OF_MEAN = ("macro", "micro", "weighted", "samples")
_SHARES_OF_SCORERS = (
    "roc_auc", "roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted",
    "average_precision", "balanced_accuracy", "top_k_accuracy", "matthews_corrcoef", "jaccard",
    *(f"{name}_{mean}" for name in ("precision", "recall", "f1", "jaccard") for mean in _KINDS_OF_MEAN),
)  # fmt: skip
SHARES = (*_OWN_SHARES, "error", *_SHARES_OF_SCORERS)  # at most 1, or 100 in percent
SCORES = (*SHARES, "rmse")  # a difference of 0.01 in one of these is a point; other metrics have other scales
Metric = Annotated[str, WithJsonSchema({"type": "string", "examples": list(OWN_METRICS)})]
Metrics = Annotated[list[Metric], BeforeValidator(listed, json_schema_input_type=Metric | list[Metric])]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,99}$")]
_MARGIN_OF_TIMES = 25.0  # percent: how far a ratio of times drifts between runs; see docs/methods/papers.md
Decimals = Annotated[int, Field(ge=0, le=10)]
FigureFormat = Literal["png", "pdf", "svg"]
FigureFormats = Annotated[
    list[FigureFormat], BeforeValidator(listed, json_schema_input_type=FigureFormat | list[FigureFormat])
]


class Strict(BaseModel):
    """An immutable group of config keys, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


def _as_name(value: Any) -> Any:
    if isinstance(value, bool | float) or value is None:
        raise ValueError("YAML does not read this as a name; put it in quotes")
    if isinstance(value, int):
        return str(value)
    return value


Name = Annotated[str, BeforeValidator(_as_name)]

Names = Annotated[list[Name], BeforeValidator(listed, json_schema_input_type=str | list[str | int])]


def _as_values(written: Any) -> list:
    return ["none" if value is None else value for value in listed(written)]


Values = Annotated[list[str | int | float | bool], BeforeValidator(_as_values, json_schema_input_type=Any)]

Filter = dict[str, Values]


def _validate_margin(written: Any) -> Any:
    with suppress(ValueError):
        text = str(written)
        if 0 < float(text.removesuffix("%")) < math.inf:
            return written if text.endswith("%") else float(written)
    raise ValueError("it should be a number above 0, or with `relative` a percentage such as 5%")


Margin = Annotated[float | str, BeforeValidator(_validate_margin)]


class MetricSpec(Strict):
    """A metric that is not lithier's own. Any further key is an argument of its function."""

    model_config = ConfigDict(extra="allow")

    name: str
    """A scikit-learn scorer, such as `roc_auc`, or the import path of a function `f(y_true, y_pred)`."""
    shown_as: Name | None = Field(default=None, alias="as")
    """The name by which tables, figures and claims refer to it."""
    needs: Literal["labels", "scores", "probabilities"] | None = None
    """A function's second argument; by default labels, but scores if it is named `y_score`, and
    probabilities if `y_proba`."""
    better: Literal["higher", "lower"] | None = None
    """For a function: by default higher, but lower if its name ends in `_loss` or `_error`."""
    pos_label: Name | None = None
    """Of two classes, the positive one; by default 1, or else the last in alphabetical order."""

    @property
    def arguments(self) -> dict[str, Any]:
        """The keys that go to the function."""
        return dict(self.model_extra or {})


def _as_metric_entries(written: Any) -> list:
    entries = []
    for entry in listed(written):
        if isinstance(entry, str):
            entry = {"name": entry}
        entries.append(entry)
    return entries


MetricEntries = Annotated[
    list[MetricSpec],
    BeforeValidator(
        _as_metric_entries, json_schema_input_type=Metric | MetricSpec | list[Metric | MetricSpec]
    ),
]


class ReportSpec(Strict):
    """How the results are tested and shown."""

    test: Literal["bootstrap", "corrected_t"] | None = None
    """The test of scores. By default the bootstrap, but the corrected t-test for the splits of a table."""
    sensitivity: bool = False
    """Instead of giving the claims verdicts, test whether each variant shifts their effects."""
    readings: Annotated[FileName, AfterValidator(lambda name: re.sub(r"\.ya?ml$", "", name))] | None = None
    """The name of a `sensitivity` study of the same claims, whose variants each verdict then counts."""
    names: dict[Name, Name] = {}
    """Display names for labels, variants, dimensions or metrics, as in `{rh_0.6: Ours}`."""
    not_mirrored: dict[Name, Name] = {}
    """For the index: the paper's items without a counterpart, and why, as in `{Figure 1: A sketch.}`."""
    decimals: Decimals = 4
    """The number of decimals shown for a score."""
    figure_formats: FigureFormats = Field(default=["png", "pdf", "svg"], min_length=1)
    """The formats in which each figure is written."""


class View(Strict):
    """The keys that tables and figures share."""

    title: Name | None = None
    """The heading; by default the name."""
    mirrors: Name | None = None
    """The paper's table or figure that this stands for, as in `Table 2`. It then comes first."""
    note: Name = ""
    """A paragraph under the heading."""
    published: Name | None = None
    """A CSV file of a paper's values, relative to the config, to show beside the results."""
    cause: Name = ""
    """The known cause of a gap between the results and the paper's values."""
    where: Filter = {}
    """Use only the cells with these values, as in `{weighting: [lib, lif]}`."""


class TableSpec(View):
    """One table."""

    kind: Literal["pivot", "ttest", "change", "features", "distances", "ranks"] = "pivot"
    """Means; paired tests; the percentage saved; the kept features; MHCC's sums; or ranks over data sets."""
    rows: Names = []
    """What the rows vary by: dimensions, `metric`, or `class` for per-class scores."""
    columns: Names = []
    """What the columns vary by. A `ttest`, `change` or `ranks` table compares along the last."""
    metrics: Metrics = []
    """By default precision, recall and f1 if `metric` is a row or column, and otherwise f1."""
    baseline: Names = []
    """For `ttest` and `change`: what the others are compared with. For `ranks`: whose wins to count."""
    pairs: Name | None = None
    """For `ttest`: pair the means over this dimension's values, as Du et al. do, instead of the splits."""
    best_of: Literal["row", "column"] | None = None
    """For `pivot`: mark the best method of each row or of each column; by default where the methods are."""
    spread: bool = True
    """For `pivot`: with `false`, show the means without their standard deviations."""
    claim_repeats: bool = True
    """With `false`, leave out the further repeats of claims, so as to follow from a table that lacks them."""
    decimals: Decimals | None = None
    """The number of decimals shown for a score; by default `report.decimals`."""
    caption: Name | None = None
    """The caption in LaTeX, as plain text; by default the title and the legend."""
    label: Annotated[str, Field(pattern=r"^[A-Za-z0-9:._-]+$")] | None = None
    """The label in LaTeX; by default `tab:` and the table's name."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind in ("ttest", "change") and not (self.columns and self.baseline):
            raise ValueError(f"a {self.kind} table needs a dimension as `columns`, and a `baseline`")
        if self.pairs in self.columns[:-1]:
            raise ValueError(f"a cell pairs the values of {self.pairs}, so `columns` cannot go by them too")
        if self.kind == "distances" and (self.rows or self.columns):
            raise ValueError("a distances table has no `rows` or `columns`; choose its cell with `where`")
        if self.kind == "ranks":
            has_one_column = len(self.columns) == 1 and not self.columns[0].startswith("dataset")
            if self.rows or not has_one_column:
                raise ValueError("a ranks table needs one dimension as `columns`; its rows are the data sets")
        if wrong := {"metric", "quantity", "class"}.intersection(self._dimension_only_keys()):
            raise ValueError(f"a {self.kind} table cannot have `{min(wrong)}` there")
        if len({*self.rows, *self.columns}) < len(self.rows) + len(self.columns):
            raise ValueError("a dimension can appear only once among the rows and columns")
        return self

    @property
    def shown(self) -> list[str]:
        """What the table goes by."""
        shown = [*self.rows, *self.columns]
        if self.pairs:
            shown.append(self.pairs)
        return shown

    @property
    def shown_metrics(self) -> list[str]:
        """The table's `metrics`, or their default."""
        if self.metrics:
            return list(self.metrics)
        if {"metric", "quantity"} & {*self.rows, *self.columns}:
            return ["precision", "recall", "f1"]
        return ["f1"]

    def _dimension_only_keys(self) -> list[str | None]:
        """Return the names that must be dimensions of the cells, and not `metric`, `quantity` or `class`."""
        if self.kind == "pivot":
            return []
        if self.kind == "features":
            return [*self.rows, *self.columns]
        return [*self.columns, self.pairs]


class FigureSpec(View):
    """One figure."""

    kind: Literal["lines", "critical_difference", "hierarchy", "cut", "ranking"] = "lines"
    """A metric along `x`; ranks over data sets; or the first cell's hierarchy, MHCC curve or ranking."""
    x: Name = "classifier.delta"
    """For `lines`: the horizontal axis. For `critical_difference`: the dimension that is ranked."""
    y: Metric = "f1"
    """For `lines` and `critical_difference`: the metric."""
    lines: Names = []
    """For `lines`: the dimensions whose values each get a line, or a bar if `x` is not a number."""
    panels: Names = []
    """For `lines`: the dimensions whose values each get a panel."""
    log: bool = False
    """For `lines`: a logarithmic vertical axis."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.published and self.kind != "cut":
            raise ValueError(f"a {self.kind} figure shows no printed values; only a cut does")
        if self.panels and self.kind != "lines":
            raise ValueError(f"a {self.kind} figure has no `panels`; declare one for each, with `where`")
        if self.x in self.panels:
            raise ValueError(f"{self.x} is the horizontal axis, `x`, so `panels` cannot go by it too")
        return self

    @property
    def shown(self) -> list[str]:
        """The dimensions that the figure goes by."""
        if self.kind in ("lines", "critical_difference"):
            return [self.x, *self.lines, *self.panels]
        return []


class ClaimSpec(Strict):
    """One claim, declared before the results are seen."""

    text: Name | None = None
    """The claim in words; by default its name."""
    section: Name | None = None
    """Where the paper makes the claim, as in `"5.2"`."""
    ours: bool = False
    """Mark a question that the paper does not ask."""
    kind: Literal["beats", "no_worse", "grows", "finds"] = "beats"
    """Better than each rival; at most `margin` worse; a lead that grows with `over`; or the true features."""
    subject: Filter = Field(min_length=1)
    """The cells that the claim is about, as in `{classifier: rh_0.6}`."""
    against: Filter = {}
    """What the rivals have instead, as in `{classifier: [rh_0.8, rh_1.0]}`. Each combination is one test."""
    metric: Metric = "f1"
    """The metric to compare. For `finds`, `n_features` asks only for the right number of features."""
    direction: Literal["higher", "lower"] | None = None
    """Which way the subject is claimed to differ; by default higher for scores, and lower for all else."""
    where: Filter = {}
    """Use only these cells. Dimensions that still vary are averaged within each split."""
    each: Annotated[Names, BeforeValidator(lambda written: [] if written is None else written)] = []
    """A dimension whose values each get a separate verdict, or several."""
    mostly: bool = False
    """With `each`: give one verdict, on whether the claim holds for more than half of the values."""
    over: Name | None = None
    """Pair on this dimension's values instead of the splits. `dataset` gives Wilcoxon's test across sets."""
    relative: bool = False
    """Measure the effect as the percentage of the rival's value that is saved."""
    margin: Margin = 0.01
    """The largest negligible difference. With `relative`, as in `5%`: 1% by default, 25% to beat a time."""
    by: Margin | None = None
    """For `beats`: the lead is claimed to be larger than this, as in `0.02`, or `10%` with `relative`."""
    published: Names = []
    """CSV files of the paper's values, relative to the config, from which its effect is computed."""

    @property
    def is_ratio_of_times(self) -> bool:
        """Whether the effect is one time relative to another."""
        return self.relative and self.metric.endswith("_seconds")

    @property
    def margin_of_effect(self) -> float:
        """The margin in the unit of the effect, which is a percentage under `relative`."""
        if self.is_ratio_of_times and self.kind != "no_worse" and "margin" not in self.model_fields_set:
            return _MARGIN_OF_TIMES
        return self._in_unit_of_effect(self.margin)

    @property
    def least_effect(self) -> float | None:
        """`by`, in the unit of the effect."""
        if self.by is None:
            return None
        return self._in_unit_of_effect(self.by)

    def _in_unit_of_effect(self, amount: float | str) -> float:
        if isinstance(amount, str):
            return float(amount.removesuffix("%"))
        if self.relative:
            return 100 * amount
        return amount

    def subject_filter(self, base: str) -> Filter:
        """Return the subject's filter. If the rivals are variants, its variant defaults to `base`."""
        if "variant" in self.against:
            return {"variant": [base], **self.subject}
        return self.subject

    def changes(self) -> list[Filter]:
        """Return, for each rival, the dimensions and values in which it differs from the subject."""
        if not self.against:
            return []
        changes = []
        for values in product(*self.against.values()):
            changes.append({key: [value] for key, value in zip(self.against, values, strict=True)})
        return changes

    def rival(self, change: Filter) -> Filter:
        """Return the subject's filter with one change applied.

        A label determines its parameters, so changing either one drops the other from the filter.
        """

        def clashes(key: str) -> bool:
            return any(key.partition(".")[0] == other or key == other.partition(".")[0] for other in change)

        return {key: values for key, values in self.subject.items() if not clashes(key)} | change

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.kind != "finds" and not self.changes():
            raise ValueError("`against` must name a dimension and its rivals")
        if self.over in ("repeat", "fold"):
            raise ValueError("splits are paired anyway, with the correction that they need; leave `over` out")
        if self.over in ("dataset.train_size", "dataset.per_class") and self.kind != "grows":
            raise ValueError(
                "the sizes of one data set share their rows, so they are no sample to test over. "
                "Leave `over` out to average them, or name them under `each`"
            )
        if self.mostly and not self.each:
            raise ValueError("`mostly` needs `each`, the dimension for most of whose values the claim holds")
        if self.kind == "grows" and not self.over:
            raise ValueError("a `grows` claim needs `over`")
        if isinstance(self.margin, str) and not self.relative:
            raise ValueError(
                f"a margin of {self.margin} is a share of the rival's value. Add `relative: true`"
            )
        if self.by is not None and self.kind != "beats":
            raise ValueError(f"`by` is for a `beats` claim, and this one is `{self.kind}`")
        if self.by is not None and isinstance(self.by, str) != self.relative:
            raise ValueError("`by` is a percentage, as in 10%, with `relative: true`, and else a number")
        return self


class Timing(Strict):
    """How times are measured."""

    documents: Count = 500
    """The number of test documents on which prediction is timed."""
    runs: Count = 9
    """The number of turns in which a split's cells are timed. Each cell's median is reported."""
    where: Filter = {}
    """Time only these cells. They run after the others."""


class Tuning(Strict):
    """How the parameters under a method's `tune` are chosen, inside each training part."""

    folds: int = Field(default=3, ge=2)
    """The number of cross-validation folds used to score each candidate."""
    metric: Metric = "f1"
    """The score to go by. A tie goes to the candidate that is listed first."""


class Config(Strict):
    """A study: a grid of cells, and how to report their results."""

    title: Name | None = None
    """The report's heading; by default the file's name."""
    description: Name = ""
    """A paragraph under the heading."""
    paper: Name | None = None
    """The name of the paper that is tested. Its configs share Holm's correction if they run together."""
    dataset: Any
    """The data: a name, a mapping, or a list of either."""
    features: Any = "bag_of_words"
    """How features are extracted from the texts of a corpus."""
    weighting: Any = "tfidf"
    """The term weighting. Not applied to tables, nor by default to imported features or svmlight files."""
    selection: Any = "none"
    """How features are selected."""
    classifier: Any = "rh"
    """The classifier to train."""
    systems: dict[str, dict[str, Any]] = {}
    """Named combinations in place of the cross product, as in `{ours: {weighting: lif, classifier: svm}}`."""
    metrics: MetricEntries = []
    """Further metrics for every cell. One that needs no keys can simply be named where it is used."""
    repeats: Count = 1
    """How many times the data is sampled and split."""
    claim_repeats: Count | None = None
    """A larger number of repeats for the cells that claims compare. `--set repeats=N` cancels it."""
    seed: int = Field(0, ge=0)
    """The random seed. Together with the repeat's number, it determines every random choice."""
    timing: Timing | None = None
    """Measure times, one cell at a time on one thread. `{}` takes the defaults."""
    tuning: Tuning = Tuning()
    """How the candidates under a method's `tune` are scored."""
    variants: dict[str, dict[str, Any]] = {}
    """Named sets of changes, each run in addition to the base grid, as in `{few: {selection.k: 500}}`."""
    only: list[Filter] = []
    """Run only the cells that match one of these filters."""
    report: ReportSpec = ReportSpec()
    """How the results are tested and shown."""
    tables: dict[FileName, TableSpec] = {}
    """The tables by name; by default a single table of the main scores."""
    figures: dict[FileName, FigureSpec] = {}
    """The figures by name."""
    claims: dict[str, ClaimSpec] = {}
    """The claims to judge, by name."""

    @property
    def max_repeats(self) -> int:
        """The number of repeats for the cells that claims compare."""
        return max(self.repeats, self.claim_repeats or 0)
