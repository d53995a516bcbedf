"""The keys of a config. Their docstrings become the reference in docs/ and the JSON Schema."""

from typing import Any, Literal

from pydantic import Field

from lithier.config.validation import Name, Strict
from lithier.config.views import ClaimSpec, FigureSpec, FileName, Filter, ReportSpec, TableSpec
from lithier.parameters import Count


class Timing(Strict):
    """How times are measured."""

    documents: Count = 500
    """How many test documents the prediction is timed on."""
    runs: Count = 3
    """How many timings the median is taken of."""
    where: Filter = {}
    """Time only these cells. They run after the others."""


class Tuning(Strict):
    """How the parameters under a method's `tune` are chosen, inside each training part."""

    folds: int = Field(default=3, ge=2)
    """The folds of the cross-validation that judges each candidate."""
    metric: Literal["accuracy", "precision", "recall", "f1"] = "f1"
    """What the best candidate has most of. A tie goes to the one that is listed first."""


class Config(Strict):
    """A study: a grid of cells, and what to show of them."""

    title: Name | None = None
    """The report's heading; by default the file's name."""
    description: Name = ""
    """A paragraph under it."""
    paper: Literal["du2018", "yacob2012"] | None = None
    """The paper that is tested. Configs of one paper that run together share Holm's correction."""
    dataset: Any
    """The data: a name, a mapping, or a list of either."""
    features: Any = "bag_of_words"
    """How the texts of a corpus become columns."""
    weighting: Any = "tfidf"
    """How terms are weighted. Tables are not; nor, by default, are imported features or svmlight files."""
    selection: Any = "none"
    """How features are selected."""
    classifier: Any = "rh"
    """What is trained."""
    repeats: Count = 1
    """How many times the data is drawn and split anew."""
    claim_repeats: Count | None = None
    """More repeats for the cells that claims compare. `--set repeats=N` drops it."""
    seed: int = Field(0, ge=0)
    """With the repeat's number, it gives every random choice."""
    timing: Timing | None = None
    """Measure times, one cell at a time on one thread. `{}` takes the defaults."""
    tuning: Tuning = Tuning()
    """How the candidates under a method's `tune` are judged."""
    variants: dict[str, dict[str, Any]] = {}
    """Named sets of changes, each run beside the grid itself, as in `{few: {selection.k: 500}}`."""
    only: list[Filter] = []
    """Run only the cells that fit one of these filters."""
    report: ReportSpec = ReportSpec()
    """How the results are tested and shown."""
    tables: dict[FileName, TableSpec] = {}
    """The tables by name; by default one of the main scores."""
    figures: dict[FileName, FigureSpec] = {}
    """The figures by name."""
    claims: dict[str, ClaimSpec] = {}
    """The claims to judge, by name."""

    @property
    def most_repeats(self) -> int:
        """How many repeats the cells that claims compare get."""
        return max(self.repeats, self.claim_repeats or 0)
