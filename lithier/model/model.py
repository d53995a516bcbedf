"""A trained text classifier, and its answers. Neither needs scikit-learn, which takes a second to import."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from lithier.codes import factorize
from lithier.errors import LithierError
from lithier.formats.table import Layout
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.labels import LabelSets
from lithier.hierarchy.search import Routes, choose_labels, route
from lithier.hierarchy.weights import Weights
from lithier.model.calibration import N_RANKED, Calibration
from lithier.model.fingerprints import Fingerprints
from lithier.model.provenance import Provenance
from lithier.model.taxonomy import Ancestors, Taxonomy
from lithier.model.thresholds import Known, KnownAnswers, first_accepted_step
from lithier.statistics.metrics import hits, indicators
from lithier.text.features import FeatureSpace
from lithier.text.inputs import Inputs
from lithier.threads import thread_map


class NotCalibrated(LithierError, AttributeError):
    """Probabilities were requested from an uncalibrated model. `hasattr` then finds no `predict_proba`."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "This model has no probabilities, as it was neither cross-validated nor calibrated. Train it "
            "again with --cv 5 (in Python, cv=5), or give `calibrate` a checked sample."
        )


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

    def predict(self, inputs: Inputs, k: int = 1, n_jobs: int | None = -1) -> Answers:
        """Rank each row's `k` best classes, and as many more as label sets and probabilities need."""
        k = max(k, self.sets.most if self.sets else 1, N_RANKED if self.calibration else 1)
        k, beam = min(k, len(self.classes)), self.parameters["beam"]

        def predict_batch(span: slice) -> tuple[np.ndarray, ...]:
            features, has_word = self.space.read(inputs.take(span))
            return *route(features, self.graph, self.weights, beam, k, n_jobs=1), has_word

        self.space.prepare(inputs, n_jobs)
        results = thread_map(predict_batch, inputs.spans(n_jobs), n_jobs)
        *routes, has_word = map(np.concatenate, zip(*results, strict=True))
        return Answers(self, inputs, Routes(*routes), has_word)

    def thresholds(self, precision: float) -> np.ndarray:
        """Return the minimum probability at which a class, then each ancestor, meets this precision."""
        if self.known_answers is None:
            raise NotCalibrated
        return self.known_answers.thresholds(precision)

    @cached_property
    def titles(self) -> Mapping[str, str]:
        """The title of each code, if the code book has titles."""
        titles = self.taxonomy.titles if self.taxonomy else {}
        return {code: title for code, title in titles.items() if title}

    @cached_property
    def codes(self) -> set[str]:
        """The classes, their ancestors and the other codes of the book, as text."""
        return {*map(str, self.ancestors.names[:-1]), *(self.taxonomy.codes if self.taxonomy else ())}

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
        steps = np.where(self.chosen, 0, -1)
        if self.thresholds is not None:
            # In float32, as are the answers that the thresholds were set on.
            steps[self.chosen] = first_accepted_step(
                self.probabilities_by_step.astype(np.float32), self.thresholds
            )
            steps[self.is_empty] = -1
        return np.where(self.routes.scores >= self.min_score, steps, -1)

    def labels(self) -> np.ndarray:
        """Return each row's best class, or the ancestor that is accepted in its place, or None."""
        names, nodes, _ = self.model.ancestors
        step = self.steps[:, 0]
        return names[np.where(step >= 0, nodes[self.routes.classes[:, 0], step], -1)]

    def guesses(self) -> np.ndarray:
        """Return each row's best class where that is not its label, and None where it is."""
        return self.model.ancestors.names[np.where(self.steps[:, 0] != 0, self.routes.classes[:, 0], -1)]

    def label_sets(self) -> list[list[Any]]:
        """Return each row's accepted classes, best first."""
        rows = zip(self.routes.classes, self.steps >= 0, strict=True)
        return [self.model.classes[ranked[accepted]].tolist() for ranked, accepted in rows]

    def label_probabilities(self) -> np.ndarray:
        """Return the probability of each row's label, or of its best class where it has no label."""
        if self.model.sets:
            return self.probabilities[:, 0]
        return self.probabilities_by_step[np.arange(len(self.steps)), self.steps[:, 0].clip(0)]

    def flags(self) -> np.ndarray:
        """Return the first reason why each row needs manual review, or None."""
        step = self.steps[:, 0]
        reasons = {
            "empty": self.is_empty,
            "ancestor": step > 0,
            "no_known_word": ~self.has_word,
            "abstained": self.routes.scores[:, 0] < self.min_score,
            "review": (step < 0) & self.chosen[:, 0],
        }
        return np.select(list(reasons.values()), np.array(list(reasons), object), np.array(None))

    def against(self, label_sets: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
        """Mark the ranks that have a true class, and the right steps of each row of `probabilities_by_step`.

        A class is right only if it is the true label, though it be that label's parent too. An ancestor is
        right if the true label is under it, even if that label is not one of the classes.
        """
        model, ranked = self.model, self.routes.classes
        if not model.sets and any(len(labels) != 1 for labels in label_sets):
            raise LithierError(
                "Some texts have several labels, and this model was trained on one label per text."
            )
        names = list(map(str, model.ancestors.names[:-1]))

        def among(nodes: np.ndarray, truths: Sequence[Sequence[str]]) -> np.ndarray:
            codes, known = factorize([*names, *chain.from_iterable(truths)])
            return hits(indicators(codes[len(names) :], len(known), list(map(len, truths))), nodes)

        right = among(ranked, label_sets)
        if not model.taxonomy:
            return right, right[self.chosen][:, None]
        lineages = [model.taxonomy.lineage(label) for (label,) in label_sets]
        right_by_step = among(model.ancestors.nodes[ranked[:, 0]], lineages)
        right_by_step[:, 0] = right[:, 0]
        return right, right_by_step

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
