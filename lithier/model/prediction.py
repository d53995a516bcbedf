"""Label batches of rows, and flag those that a person should look at."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from lithier.errors import warn
from lithier.model.answers import Answers
from lithier.model.lineages import Lineages
from lithier.model.model import Model
from lithier.text.inputs import Inputs

EMPTY, NO_KNOWN_WORD, ABSTAINED, REVIEW, ANCESTOR = (
    "empty",
    "no_known_word",
    "abstained",
    "review",
    "ancestor",
)
_FEWEST_ROWS_TO_SEE_DRIFT, _DRIFT = 200, 0.02


class Ranked(NamedTuple):
    """One of a row's best classes."""

    label: Any
    score: float
    probability: float | None


class Prediction(NamedTuple):
    """What is said of one row."""

    label: Any  # the accepted class or ancestor; None if nothing is accepted
    score: float  # of the best class
    probability: float | None  # of `label`, or of the best class if there is none
    flag: str | None
    guess: Any  # the best class, where it is not the label
    labels: list[Any]  # the accepted classes, where texts have several
    top: list[Ranked]
    terms: list[tuple[str, float]]


class Request(NamedTuple):
    """The options of `lithier predict`."""

    top_k: int = 1
    threshold: float = 0.0
    precision: float | None = None
    n_terms: int = 0
    n_jobs: int = -1


@dataclass
class Predictor:
    """Answers a request batch by batch, and keeps count for the summary at the end."""

    model: Model
    request: Request
    flags: Counter[str] = field(default_factory=Counter)
    _n_answers: int = 0
    _summed_probability: float = 0.0

    def __post_init__(self) -> None:
        model, request = self.model, self.request
        self._lineages = Lineages.of(model.classes.tolist(), model.taxonomy)
        self._thresholds = None if request.precision is None else model.thresholds(request.precision)
        if request.n_terms:
            from lithier.model.explanation import Explainer  # needs SciPy, which is slow to import

            self._explainer = Explainer(model)

    def predict(self, inputs: Inputs) -> Iterator[Prediction]:
        """A prediction for each row, in order."""
        answers = Answers.of(self.model, inputs, self.request.top_k, self.request.n_jobs)
        steps = self._accepted(answers)
        flags = self._flags(answers, steps[:, 0])
        self.flags.update(filter(None, flags))
        names, ranked, step = self._lineages.names, answers.routes.classes, steps[:, 0]
        nodes = np.where(step >= 0, self._lineages.nodes[ranked[:, 0], step], -1)
        columns = (
            [names[node] if node >= 0 else None for node in nodes.tolist()],
            answers.routes.scores[:, 0].tolist(),
            self._probabilities(answers, step),
            flags,
            [
                names[code] if own else None
                for code, own in zip(ranked[:, 0].tolist(), step.tolist(), strict=True)
            ],
            self._label_sets(ranked, steps),
            self._top(answers),
            self._terms(inputs, answers),
        )
        return map(Prediction, *columns)

    def warn_of_findings(self) -> None:
        """Say how many rows were flagged, and whether the texts seem harder than those of training."""
        if self.flags:
            warn(
                "Flagged rows: " + ", ".join(f"{count:,} {flag}" for flag, count in self.flags.items()) + "."
            )
        if self.model.track_record and self._n_answers >= _FEWEST_ROWS_TO_SEE_DRIFT:
            known, seen = (
                self.model.track_record.probabilities[:, 0],
                self._summed_probability / self._n_answers,
            )
            if seen < known.mean() - max(_DRIFT, 3 * known.std() / np.sqrt(self._n_answers)):
                warn(
                    f"The mean probability is {seen:.3f}, against {known.mean():.3f} in cross-validation. "
                    "These texts differ from those of training, so a precision may not hold. Check a sample."
                )

    def _accepted(self, answers: Answers) -> np.ndarray:
        """As `Answers.accepted`, under the request's threshold of scores as well."""
        if self._thresholds is None:
            steps = np.where(answers.chosen, 0, -1)
        else:
            steps = answers.accepted(self._lineages, self._thresholds)
        return np.where(answers.routes.scores >= self.request.threshold, steps, -1)

    def _flags(self, answers: Answers, step: np.ndarray) -> list[str | None]:
        is_low = answers.routes.scores[:, 0] < self.request.threshold
        cases = {
            EMPTY: answers.is_empty,
            ANCESTOR: step > 0,
            NO_KNOWN_WORD: ~answers.has_word,
            ABSTAINED: is_low,
            REVIEW: (step < 0) & answers.chosen[:, 0],
        }
        return np.select(list(cases.values()), np.array(list(cases), object), np.array(None)).tolist()

    def _probabilities(self, answers: Answers, step: np.ndarray) -> list[float | None]:
        if answers.probabilities is None:
            return [None] * len(step)
        self._n_answers += int(answers.chosen.sum())
        self._summed_probability += float(answers.probabilities[answers.chosen].sum())
        of_steps = self._lineages.probabilities(answers.routes.classes, answers.probabilities)
        return of_steps[np.arange(len(step)), step.clip(0)].tolist()

    def _label_sets(self, ranked: np.ndarray, steps: np.ndarray) -> list[list[Any]]:
        if not self.model.sets:
            return [[]] * len(ranked)
        return [self.model.classes[row[own >= 0]].tolist() for row, own in zip(ranked, steps, strict=True)]

    def _top(self, answers: Answers) -> list[list[Ranked]]:
        routes, k, names = answers.routes, self.request.top_k, self._lineages.names
        if k == 1:
            return [[]] * len(routes.classes)
        probabilities = (
            np.full(routes.scores.shape, None) if answers.probabilities is None else answers.probabilities
        )
        rows = zip(
            *(each[:, :k].tolist() for each in (routes.classes, routes.scores, probabilities)), strict=True
        )
        return [
            [Ranked(names[code], *figures) for code, *figures in zip(*row, strict=True) if code >= 0]
            for row in rows
        ]

    def _terms(self, inputs: Inputs, answers: Answers) -> list[list[tuple[str, float]]]:
        if not self.request.n_terms:
            return [[]] * len(inputs)
        return list(self._explainer.drivers(inputs, answers.routes, self.request.n_terms))
