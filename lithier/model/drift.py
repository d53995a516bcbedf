"""Notice texts that are unlike those that a model knows: by their probabilities, or their categories."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from lithier.errors import LithierError, quoted_list, warn
from lithier.model.model import Answers, Model
from lithier.text.blocks import Categories

MIN_ROWS = 200
# Of the expected mean probability. With a fifth of the rows out of scope it is about 0.9.
REFUSED_UNDER = 0.8
_NOTABLE_FALL = 0.02


@dataclass(frozen=True)
class Drift:
    """Sums over a model's answers. Those of several batches can be added."""

    n_rows: int = 0  # this and the next two are of a calibrated model, and leave out empty rows
    n_answers: int = 0
    summed_probability: float = 0.0
    unknown: Counter[tuple[int, str]] = field(default_factory=Counter)  # rows, by column and category

    @staticmethod
    def of(answers: Answers) -> Drift:
        """Sum up one batch."""
        unknown = _unknown_categories(answers)
        if not answers.model.calibration:
            return Drift(unknown=unknown)
        is_counted = answers.chosen & ~answers.is_empty[:, None]
        probabilities = answers.probabilities[is_counted]
        return Drift(
            n_rows=int(is_counted.any(axis=1).sum()),
            n_answers=len(probabilities),
            summed_probability=float(probabilities.sum()),
            unknown=unknown,
        )

    def __add__(self, other: Drift) -> Drift:
        return Drift(
            n_rows=self.n_rows + other.n_rows,
            n_answers=self.n_answers + other.n_answers,
            summed_probability=self.summed_probability + other.summed_probability,
            unknown=self.unknown + other.unknown,
        )

    @property
    def mean_probability(self) -> float:
        """That of the predicted labels."""
        return self.summed_probability / self.n_answers

    def refuse_if_far(self, model: Model) -> None:
        """Raise an error if a cross-validation can say nothing of the precision on these rows."""
        if model.calibrated_on or not model.known_answers or self.n_rows < MIN_ROWS:
            return
        expected = model.known_answers.probabilities[:, 0].mean()
        if self.mean_probability < REFUSED_UNDER * expected:
            raise LithierError(
                f"The mean probability is {self.mean_probability:.3f}, where {expected:.3f} was expected. "
                "These texts are too unlike those of training for the cross-validation's precision to hold. "
                "Have a person code some of them with `sample`, and give those to `calibrate`."
            )

    def warn_if_less_sure(self, model: Model) -> None:
        """Warn if the texts seem harder than those whose answers are known."""
        if not model.known_answers or self.n_rows < MIN_ROWS:
            return
        expected = model.known_answers.probabilities[:, 0]
        error = expected.std() * np.sqrt(1 / self.n_answers + 1 / len(expected))
        if self.mean_probability < expected.mean() - max(_NOTABLE_FALL, 3 * error):
            known = "the checked sample" if model.calibrated_on else "training"
            warn(
                f"The mean probability is {self.mean_probability:.3f}, where {expected.mean():.3f} was "
                f"expected. These texts differ from those of {known}, so a precision may not hold. "
                "Check some with `sample` and `calibrate`."
            )

    def warn_of_categories(self, model: Model) -> None:
        """Warn of each column that has categories which the model does not know."""
        for column, name in enumerate(model.layout.inputs):
            counts = {value: n for (position, value), n in self.unknown.most_common() if position == column}
            if counts:
                warn(
                    f"{sum(counts.values()):,} row(s) have a value of {name!r} that the model does not know, "
                    f"and are labelled without it: {quoted_list(counts, most=5)}."
                )


def _unknown_categories(answers: Answers) -> Counter[tuple[int, str]]:
    unknown = Counter[tuple[int, str]]()
    for extractor in answers.model.space.extractors:
        if isinstance(extractor, Categories):
            for value, n_rows in extractor.unknown(answers.inputs).items():
                unknown[extractor.column, value] = n_rows
    return unknown
