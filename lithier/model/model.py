"""A trained text classifier, and its answers. Neither needs scikit-learn, which takes a second to import."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from lithier.codes import factorize
from lithier.compiled.sparse import CsrArrays
from lithier.errors import LithierError
from lithier.formats.table import Layout
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.labels import LabelSets
from lithier.hierarchy.search import Routes, choose_labels, route
from lithier.hierarchy.shares import path_shares
from lithier.hierarchy.weights import Weights
from lithier.model.calibration import N_RANKED, Calibration
from lithier.model.fingerprints import Fingerprints
from lithier.model.provenance import Provenance
from lithier.model.taxonomy import Ancestors, Taxonomy
from lithier.model.thresholds import Known, KnownAnswers, first_accepted_step
from lithier.statistics.metrics import hits, indicators
from lithier.text.features import FeatureSpace
from lithier.text.inputs import Inputs
from lithier.text.terms import top_terms
from lithier.threads import thread_map

# The reasons why a row needs review, of which it gets the first that applies.
FLAGS = np.array(["empty", "ancestor", "no_known_word", "abstained", "review", None], object)


class NotCalibrated(LithierError, AttributeError):
    """Probabilities were requested from an uncalibrated model. `hasattr` then finds no `predict_proba`."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "This model has no probabilities, as it was neither cross-validated nor calibrated. Train it "
            "again with --cv 5 (in Python, cv=5), or give `calibrate` a checked sample."
        )


class _Batch(NamedTuple):
    """What `Model.predict` finds for one batch of rows. `Answers` describes each field."""

    routes: Routes
    has_word: np.ndarray
    terms: np.ndarray | None = None
    term_shares: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that a model file contains. `train_model` creates one."""

    space: FeatureSpace
    graph: Graph
    weights: Weights
    classes: np.ndarray
    parameters: dict[str, Any]  # the `TrainingSettings` that it was trained with
    layout: Layout  # the columns that it was trained on
    sets: LabelSets | None = None  # None for single-label data
    taxonomy: Taxonomy | None = None
    calibration: Calibration | None = None  # this and the next come from a cross-validation or a sample
    known_answers: KnownAnswers | None = None
    trained_on: Provenance | None = None  # None where its file does not say
    fingerprints: Fingerprints | None = None
    calibrated_on: Provenance | None = None  # a checked sample
    _thresholds: dict[float, np.ndarray] = field(default_factory=dict, init=False, repr=False)  # by precision

    def predict(self, inputs: Inputs, k: int = 1, n_jobs: int | None = -1, n_terms: int = 0) -> Answers:
        """Rank each row's `k` best classes, and as many more as label sets and probabilities need.

        With `n_terms`, also find the terms that add most to the margins on the path to the best.
        """
        if self.sets:
            k = max(k, self.sets.most)
        if self.calibration:
            k = max(k, N_RANKED)
        k = min(max(k, 1), len(self.classes))

        def predict_batch(span: slice) -> _Batch:
            batch = inputs.take(span)
            features, has_word = self.space.read(batch)
            routes = route(features, self.graph, self.weights, self.parameters["beam"], k, n_jobs=1)
            if not n_terms:
                return _Batch(routes, has_word)
            terms, term_shares = self._top_terms(batch, features, routes, n_terms)
            return _Batch(routes, has_word, terms, term_shares)

        self.space.prepare(inputs, n_jobs)
        batches = thread_map(predict_batch, inputs.spans(n_jobs), n_jobs)
        terms = None
        term_shares = None
        if n_terms:
            terms = np.concatenate([batch.terms for batch in batches])
            term_shares = np.concatenate([batch.term_shares for batch in batches])
        return Answers(
            model=self,
            inputs=inputs,
            routes=Routes.join([batch.routes for batch in batches]),
            has_word=np.concatenate([batch.has_word for batch in batches]),
            terms=terms,
            term_shares=term_shares,
        )

    def _top_terms(
        self, inputs: Inputs, features: CsrArrays, routes: Routes, n_terms: int
    ) -> tuple[np.ndarray, np.ndarray]:
        shares = path_shares(features, routes, self.graph, self._parents, self.weights)
        names = self.layout.inputs
        blocks = [extractor.terms_in(inputs, names[extractor.column]) for extractor in self.space.extractors]
        return top_terms(blocks, shares, n_terms)

    @cached_property
    def _parents(self) -> np.ndarray:
        return self.graph.parents()

    @cached_property
    def uncalibrated(self) -> Model:
        """The model without its probabilities. It gives the same labels, and ranks no more than are asked."""
        return replace(self, calibration=None, known_answers=None)

    def thresholds(self, precision: float) -> np.ndarray:
        """Return the minimum probability at which a class, then each ancestor, meets this precision."""
        if self.known_answers is None:
            raise NotCalibrated
        if not isinstance(precision, Real) or not 0 < precision <= 1:
            raise LithierError(f"The precision is a share, such as 0.95, not {precision!r}.")
        if precision not in self._thresholds:
            self._thresholds[precision] = self.known_answers.thresholds(precision)
        return self._thresholds[precision]

    @cached_property
    def titles(self) -> Mapping[str, str]:
        """The title of each code, if the code book has titles."""
        if not self.taxonomy:
            return {}
        return {code: title for code, title in self.taxonomy.titles.items() if title}

    @cached_property
    def node_titles(self) -> np.ndarray:
        """The title of each of the `ancestors`' names, or None."""
        titles = [self.titles.get(str(name)) for name in self.ancestors.names[:-1]]
        return np.array([*titles, None], object)

    @cached_property
    def codes(self) -> set[str]:
        """The classes, their ancestors and the other codes of the book, as text."""
        codes = {str(name) for name in self.ancestors.names[:-1]}
        if self.taxonomy:
            codes.update(self.taxonomy.codes)
        return codes

    @cached_property
    def ancestors(self) -> Ancestors:
        """Each class's ancestors in the taxonomy."""
        return Ancestors.of(self.classes.tolist(), self.taxonomy)


@dataclass(frozen=True, eq=False)
class Answers:
    """A model's answers for some rows. `predict`, `evaluate`, `train --cv` and Python all read these.

    A two-dimensional array has a row for each input row, and a column for each rank.
    """

    model: Model
    inputs: Inputs
    routes: Routes  # the ranked classes and their scores
    has_word: np.ndarray  # whether the row has a word seen in training
    terms: np.ndarray | None = None  # this and the next explain the best class, as `top_terms` gives them
    term_shares: np.ndarray | None = None
    thresholds: np.ndarray | None = None  # this and the next say what is accepted: see `accepting`
    min_score: float = 0.0

    def accepting(self, thresholds: np.ndarray | None, min_score: float = 0.0) -> Answers:
        """Return a copy that accepts only answers that reach `thresholds` (see `Model`) and `min_score`."""
        return replace(self, thresholds=thresholds, min_score=min_score)

    @cached_property
    def is_empty(self) -> np.ndarray:
        """Whether each row contains only white space."""
        return self.inputs.empty_rows()

    @cached_property
    def chosen(self) -> np.ndarray:
        """Which ranks are predicted: only the first, or each label of a set."""
        return choose_labels(self.routes, self.model.sets)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """The probability of the class at each rank."""
        if self.model.calibration is None:
            raise NotCalibrated
        return self.model.calibration.probabilities(self.routes.margins)

    @cached_property
    def probabilities_by_step(self) -> np.ndarray:
        """One row per predicted label, in order: its probability, and then those of its ancestors."""
        if self.model.sets:
            return self.probabilities[self.chosen][:, None]
        return self.model.ancestors.probabilities(self.routes.classes, self.probabilities)

    @cached_property
    def steps(self) -> np.ndarray:
        """What is accepted at each rank: 0 for the class, 1 for its parent and so on, and -1 for nothing."""
        return np.where(self.routes.scores >= self.min_score, self.steps_at(self.thresholds), -1)

    def steps_at(self, thresholds: np.ndarray | None) -> np.ndarray:
        """Return the `steps` under these thresholds alone."""
        steps = np.where(self.chosen, 0, -1)
        if thresholds is not None:
            # In float32, as are the answers that the thresholds were set on.
            probabilities = self.probabilities_by_step.astype(np.float32)
            steps[self.chosen] = first_accepted_step(probabilities, thresholds)
            steps[self.is_empty] = -1
        return steps

    @cached_property
    def label_nodes(self) -> np.ndarray:
        """Each row's best class, or the ancestor that is accepted in its place, or -1. See `Ancestors`."""
        step = self.steps[:, 0]
        best = self.routes.classes[:, 0]
        return np.where(step >= 0, self.model.ancestors.nodes[best, step], -1)

    @cached_property
    def guess_nodes(self) -> np.ndarray:
        """Each row's best class where that is not its label, and -1 where it is."""
        return np.where(self.steps[:, 0] != 0, self.routes.classes[:, 0], -1)

    def label_sets(self) -> list[list[Any]]:
        """Return each row's accepted classes, best first."""
        rows = zip(self.routes.classes, self.steps >= 0, strict=True)
        return [self.model.classes[ranked[accepted]].tolist() for ranked, accepted in rows]

    def label_probabilities(self) -> np.ndarray:
        """Return the probability of each row's label, or of its best class where it has no label."""
        if self.model.sets:
            return self.probabilities[:, 0]
        step = self.steps[:, 0].clip(0)
        return self.probabilities_by_step[np.arange(len(step)), step]

    @cached_property
    def flags(self) -> np.ndarray:
        """Each row's position in `FLAGS`."""
        step = self.steps[:, 0]
        reasons = [
            self.is_empty,
            step > 0,
            ~self.has_word,
            self.routes.scores[:, 0] < self.min_score,
            (step < 0) & self.chosen[:, 0],
        ]
        return np.select(reasons, range(len(reasons)), default=len(reasons))

    def against(self, label_sets: Sequence[tuple[str, ...]]) -> tuple[np.ndarray, np.ndarray]:
        """Mark the ranks that have a true class, and the right steps of each row of `probabilities_by_step`.

        A class is right only if it is the true label, though it be that label's parent too. An ancestor is
        right if the true label is under it, even if that label is not one of the classes.
        """
        model = self.model
        ranked = self.routes.classes
        set_of_row, distinct = factorize(label_sets)
        if not model.sets and any(len(labels) != 1 for labels in distinct):
            raise LithierError(
                "Some texts have several labels, and this model was trained on one label per text."
            )
        names = [str(name) for name in model.ancestors.names[:-1]]

        def among(nodes: np.ndarray, truths: Sequence[Sequence[str]]) -> np.ndarray:
            """Mark each row's nodes that are among the truths of its distinct label set."""
            codes, known = factorize([*names, *chain.from_iterable(truths)])
            set_sizes = [len(labels) for labels in truths]
            by_set = indicators(codes[len(names) :], len(known), set_sizes)
            return hits(by_set[set_of_row], nodes)

        right = among(ranked, distinct)
        if not model.taxonomy:
            return right, right[self.chosen][:, None]
        lineages = [model.taxonomy.lineage(label) for (label,) in distinct]
        right_by_step = among(model.ancestors.nodes[ranked[:, 0]], lineages)
        right_by_step[:, 0] = right[:, 0]
        return right, right_by_step

    def are_exact(self, label_sets: Sequence[tuple[str, ...]]) -> np.ndarray:
        """Mark the rows whose predicted labels are the true ones, and no others."""
        right, _ = self.against(label_sets)
        n_true = np.array([len(labels) for labels in label_sets])
        n_right = (right & self.chosen).sum(axis=1)
        return (n_right == n_true) & (n_right == self.chosen.sum(axis=1))

    @property
    def rows(self) -> np.ndarray:
        """The input row of each row of `probabilities_by_step`."""
        return np.nonzero(self.chosen)[0]

    @property
    def is_acceptable(self) -> np.ndarray:
        """Mark the rows of `probabilities_by_step` that a threshold can accept. An empty text's it cannot."""
        return ~self.is_empty[self.rows]

    def as_known(self, kind: type[Known], right_by_step: np.ndarray) -> Known:
        """Return the answers that a threshold can accept, with their truth."""
        kept = self.is_acceptable
        probabilities = self.probabilities_by_step[kept].astype(np.float32)
        return kind(probabilities, right_by_step[kept], self.rows[kept])
