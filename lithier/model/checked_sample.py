"""Calibrate a model on a random sample of the real work that a person has labelled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError, warn
from lithier.model.calibration import N_RANKED, Calibration
from lithier.model.drift import Drift
from lithier.model.evaluation import asked_precisions
from lithier.model.fingerprints import hash_words
from lithier.model.model import Answers, Model
from lithier.model.provenance import InputFile, Provenance
from lithier.model.thresholds import USUAL_PRECISIONS, SampleAnswers
from lithier.statistics.metrics import wilson
from lithier.text.inputs import Inputs
from lithier.text.words import LATEST

_ROWS_OF_ONE_DRAW = 10  # no two draws start with so many equal texts


class Reach(NamedTuple):
    """What `predict --precision` accepts of the sample. A precision that is out of reach has no coverage."""

    asked: float
    coverage: float = 0.0
    by_ancestors: float = 0.0  # part of `coverage`
    precision: float | None = None
    # About how many more checked rows it needs, or None if none would do. Where only ancestors are accepted,
    # this is for the classes.
    more_rows: int | None = 0


@dataclass(frozen=True)
class SampleReport:
    """The results of a calibration. For multi-label data, `accuracy` is that of the best label."""

    accuracy: float
    low: float  # of the 95% interval
    high: float
    unknown_labels: int  # the rows with a label that is not a class, which count as errors
    precisions: list[Reach]


def calibrate_model(
    model: Model,
    inputs: Inputs,
    label_sets: Sequence[tuple[str, ...]],
    files: Sequence[InputFile] = (),
    n_jobs: int | None = -1,
) -> tuple[Model, SampleReport]:
    """Return the model with probabilities and thresholds from this sample alone, and what they achieve."""
    fair = _fair_rows(model, inputs, files, n_jobs)
    inputs = inputs.take(fair)
    label_sets = [label_sets[row] for row in fair]
    answers = model.predict(inputs, N_RANKED, n_jobs)
    Drift.of(answers).warn_of_categories(model)
    right, right_by_step = answers.against(label_sets)

    calibration = Calibration.fit(answers.routes.margins, right, exclusive=not model.sets)
    model = replace(model, calibration=calibration)
    answers = replace(answers, model=model)
    if not answers.is_acceptable.any():
        raise LithierError("The model gives no row of the sample a label, so there is nothing to calibrate.")
    known = answers.as_known(SampleAnswers, right_by_step).subsampled()
    calibrated_on = Provenance(rows=len(inputs), rows_by_people=len(inputs), files=tuple(files))
    model = replace(model, known_answers=known, calibrated_on=calibrated_on)
    answers = replace(answers, model=model)

    accuracy = float(right[:, 0].mean())
    low, high = wilson(accuracy, len(inputs), 0.95)
    classes = {str(name) for name in model.classes}
    report = SampleReport(
        accuracy=accuracy,
        low=float(low),
        high=float(high),
        unknown_labels=sum(not classes.issuperset(labels) for labels in label_sets),
        precisions=_usual_reaches(answers, right_by_step, known),
    )
    return model, report


def _usual_reaches(answers: Answers, right_by_step: np.ndarray, known: SampleAnswers) -> list[Reach]:
    """Return what the calibrated model accepts of the sample at each of the usual precisions."""
    in_reach = {row["asked"]: row for row in asked_precisions(answers, right_by_step)}
    reaches = []
    for asked in USUAL_PRECISIONS:
        if asked not in in_reach:
            reach = Reach(asked, more_rows=known.more_rows_needed(asked))
        elif np.isfinite(answers.model.thresholds(asked)[0]):
            reach = Reach(**in_reach[asked], more_rows=0)
        else:  # only ancestors are accepted
            reach = Reach(**in_reach[asked], more_rows=known.more_rows_needed(asked, slice(1)))
        reaches.append(reach)
    return reaches


def _fair_rows(model: Model, inputs: Inputs, files: Sequence[InputFile], n_jobs: int | None) -> np.ndarray:
    """Return the rows that are like new work. Raise an error if a file repeats another's draw."""
    names = [file.name for file in files] or ["The sample"]
    bounds = [0, *accumulate(file.rows for file in files[:-1]), len(inputs)]
    parts = [(name, inputs.take(slice(*ends))) for name, ends in zip(names, pairwise(bounds), strict=True)]
    for (name, part), (other_name, other) in combinations(parts, 2):
        size = min(len(part), len(other))
        is_same = hash_words(part, LATEST, n_jobs)[:size] == hash_words(other, LATEST, n_jobs)[:size]
        if size >= _ROWS_OF_ONE_DRAW and is_same.mean() > 0.9:
            raise LithierError(
                f"{name} and {other_name} start with the same rows, which would count twice. "
                "Give only the longer one, or draw more rows with another --seed."
            )
    if model.fingerprints is None:
        warn("This model does not record its training texts. Be sure that the sample is not drawn from them.")
        return np.arange(len(inputs))
    is_fair = [model.fingerprints.fair_rows(part, name, n_jobs) for name, part in parts]
    return np.flatnonzero(np.concatenate(is_fair))
