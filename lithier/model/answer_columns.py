"""The columns of answers that `lithier predict` writes and `TextClassifier.predict_table` returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from typing import Any

import numpy as np

from lithier.errors import LithierError
from lithier.formats.lines import Coded, Column, Lists, Objects, joined_items
from lithier.formats.mark import MARK, check_prefix, coded_column, label_separator
from lithier.hierarchy.settings import check_count
from lithier.model.model import FLAGS, Answers, Model
from lithier.text.inputs import Inputs

Maker = Callable[[Answers], Column]

_TERMS_SHOWN = 5
_NUMERIC = ("score", "probability")  # how the names of the columns of numbers start


@dataclass
class AnswerColumns:
    """What is asked of a model, and the columns that answer it. The fields are `predict`'s flags."""

    model: Model
    output_format: str = "csv"
    top_k: int = 1
    precision: float | None = None
    threshold: float = 0.0
    explain: bool = False
    prefix: str = ""

    def __post_init__(self) -> None:
        check_count("top_k", self.top_k)
        check_prefix(self.prefix)
        if not isinstance(self.threshold, Real) or not 0 <= self.threshold <= 1:
            raise LithierError(f"The threshold is a score from 0 to 1, not {self.threshold!r}.")
        self.top_k = min(self.top_k, len(self.model.classes))
        self._thresholds: np.ndarray | None = None
        if self.precision is not None:
            self._thresholds = self.model.thresholds(self.precision)
        self._is_json: bool = self.output_format == "jsonl"

    def answer(self, inputs: Inputs, n_jobs: int | None) -> Answers:
        """Return the model's answers, with all that the columns need."""
        n_terms = _TERMS_SHOWN if self.explain else 0
        answers = self.model.predict(inputs, self.top_k, n_jobs, n_terms)
        return answers.accepting(self._thresholds, self.threshold)

    @property
    def names(self) -> list[str]:
        """The name of each column."""
        return [self.prefix + name for name in self._makers]

    @property
    def numeric(self) -> list[str]:
        """The names of the columns of numbers."""
        return [self.prefix + name for name in self._makers if name.startswith(_NUMERIC)]

    def of(self, answers: Answers) -> list[Column]:
        """Return the cells of each column."""
        made = {make: make(answers) for make in set(self._makers.values())}  # the mark repeats a column
        return [made[make] for make in self._makers.values()]

    @cached_property
    def _makers(self) -> dict[str, Maker]:
        """The function that makes each column, in order. JSON has lists where CSV has plain cells."""
        model = self.model
        makers: dict[str, Maker] = {"label": lambda answers: Coded(self._codes, answers.label_nodes)}
        if model.titles:
            makers["title"] = lambda answers: Coded(model.node_titles, answers.label_nodes)
        makers["score"] = lambda answers: answers.routes.scores[:, 0]
        if model.calibration:
            makers["probability"] = Answers.label_probabilities
        keys_of_a_rank = list(makers)
        makers["flag"] = lambda answers: Coded(FLAGS, answers.flags)
        if model.sets:
            makers["labels"] = self._label_sets
        if not self._is_json:
            for rank in range(1, self.top_k):
                for key in keys_of_a_rank:
                    makers[f"{key}_{rank + 1}"] = partial(self._ranked, key, np.s_[:, rank])
        elif self.top_k > 1:
            makers["top"] = partial(self._top, keys_of_a_rank)
        if self.explain:
            makers["terms"] = self._terms
        if self.precision is not None or self.threshold > 0:
            makers["guess"] = lambda answers: Coded(self._codes, answers.guess_nodes)
            if model.titles:
                makers["guess_title"] = lambda answers: Coded(model.node_titles, answers.guess_nodes)
        if self.output_format == "xlsx":
            makers = {name: makers[name] for name in sorted(makers, key=_place_in_sheet)}
        makers[MARK + coded_column(model.layout)] = makers.get("labels", makers["label"])
        return makers

    @cached_property
    def _codes(self) -> np.ndarray:
        """The name of each class and ancestor, and last that of none."""
        names = self.model.ancestors.names
        if self.output_format in ("xlsx", "parquet"):  # a model from Python may have numbers as classes
            texts = [str(name) for name in names[:-1]]
            return np.array([*texts, ""], object)
        return names

    def _ranked(self, key: str, places: Any, answers: Answers) -> Column:
        """Return the label, title, score or probability at these rows and ranks, if the search reached it."""
        classes = answers.routes.classes[places]
        if key == "label":
            return Coded(self._codes, classes)
        if key == "title":
            return Coded(self.model.node_titles, classes)
        scores = answers.routes.scores if key == "score" else answers.probabilities
        return np.where(classes >= 0, scores[places], np.nan)

    def _top(self, keys: Sequence[str], answers: Answers) -> Column:
        is_reached = answers.routes.classes[:, : self.top_k] >= 0
        places = np.nonzero(is_reached)
        records = Objects(keys, [self._ranked(key, places, answers) for key in keys])
        return Lists(records, is_reached.sum(axis=1))

    def _label_sets(self, answers: Answers) -> Column:
        is_accepted = answers.steps >= 0
        classes = answers.routes.classes[is_accepted]
        sizes = is_accepted.sum(axis=1)
        if self._is_json:
            return Lists(Coded(self._codes, classes), sizes)
        labels = [str(label) for label in self._codes[classes].tolist()]
        return joined_items(labels, sizes, label_separator(self.model.layout))

    def _terms(self, answers: Answers) -> Column:
        assert answers.terms is not None and answers.term_shares is not None
        is_filled = answers.term_shares > 0
        terms = answers.terms[is_filled].tolist()
        sizes = is_filled.sum(axis=1)
        if self._is_json:
            weights = answers.term_shares[is_filled].round(4)
            return Lists(Objects(["term", "weight"], [terms, weights]), sizes)
        return joined_items(terms, sizes, "; ")


def _place_in_sheet(name: str) -> int:
    """Rank a column, so that a reviewer has the codes to choose from beside the text, and figures later."""
    if name in ("label", "title", "labels"):
        return 0
    if name.startswith("guess"):
        return 1
    if name.startswith(("label_", "title_")):
        return 2
    return 3
