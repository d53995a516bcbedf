"""Calibrate a model on a random sample of the real work that a person has labelled."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError, warn
from lithier.model.calibration import N_RANKED, Calibration
from lithier.model.evaluation import asked_precisions
from lithier.model.model import Model
from lithier.model.provenance import InputFile, Provenance, fingerprints
from lithier.model.thresholds import USUAL_PRECISIONS, SampleAnswers
from lithier.statistics.metrics import wilson
from lithier.text.inputs import Inputs

# Of the unseen texts that new work would have, a sample with under these shares is refused, or doubted.
_REFUSED_UNDER, _DOUBTED_UNDER = 0.1, 0.6
_MIN_EXPECTED_UNSEEN = 5  # with fewer, that none is unseen may be chance
_MOST_COPIES_OF_A_FILE = 3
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
    label_sets: Sequence[Sequence[str]],
    files: Sequence[InputFile] = (),
    n_jobs: int | None = -1,
) -> tuple[Model, SampleReport]:
    """Return the model with probabilities and thresholds from this sample alone, and what they achieve."""
    _check_draws(model, fingerprints(inputs), files)
    answers = model.predict(inputs, N_RANKED, n_jobs)
    right, right_by_step = answers.against(label_sets)
    model = replace(model, calibration=Calibration.fit(answers.routes.margins, right, not model.sets))
    answers = replace(answers, model=model)
    if not (acceptable := answers.is_acceptable).any():
        raise LithierError("The model gives no row of the sample a label, so there is nothing to calibrate.")
    known = SampleAnswers(answers.probabilities_by_step[acceptable], right_by_step[acceptable]).subsampled()
    model = replace(
        model, known_answers=known, calibrated_on=Provenance(len(inputs), len(inputs), tuple(files))
    )

    in_reach = {row["asked"]: row for row in asked_precisions(replace(answers, model=model), right_by_step)}

    def reach(asked: float) -> Reach:
        if asked not in in_reach:
            return Reach(asked, more_rows=known.more_rows_needed(asked))
        has_classes = np.isfinite(known.thresholds(asked)[0])
        return Reach(
            **in_reach[asked], more_rows=0 if has_classes else known.more_rows_needed(asked, slice(1))
        )

    accuracy, classes = float(right[:, 0].mean()), set(map(str, model.classes))
    low, high = wilson(accuracy, len(inputs), 0.95)
    n_unknown = sum(not classes.issuperset(labels) for labels in label_sets)
    return model, SampleReport(
        accuracy, float(low), float(high), n_unknown, list(map(reach, USUAL_PRECISIONS))
    )


def _check_draws(model: Model, hashes: np.ndarray, files: Sequence[InputFile]) -> None:
    """Raise an error if a file was drawn from the training rows, or repeats another's draw."""
    names = [file.name for file in files] or ["The sample"]
    parts = list(
        zip(names, np.split(hashes, np.cumsum([file.rows for file in files[:-1]], dtype=int)), strict=True)
    )
    for (name, first), (other, second) in combinations(parts, 2):
        size = min(len(first), len(second))
        if size >= _ROWS_OF_ONE_DRAW and np.mean(first[:size] == second[:size]) > 0.9:
            raise LithierError(
                f"{name} and {other} start with the same rows, which would count twice. "
                "Give only the longer one, or draw more rows with another --seed."
            )
    if model.fingerprints is None or model.trained_on is None:
        warn("This model does not record its training texts. Be sure that the sample is not drawn from them.")
        return
    # A book's texts are nearly all different, and say nothing of how often the texts of the work recur.
    for training in filter(len, np.split(model.fingerprints, [model.trained_on.rows])):
        for name, part in parts:
            _check_unseen(training, part, name)


def _check_unseen(training: np.ndarray, sample: np.ndarray, name: str) -> None:
    """Raise an error if nearly all texts are training texts, and that is not in the nature of the work.

    The share of new rows that training has not seen is about the share of its own rows that occur only once
    (Good 1953). A text that the sample has more often than training cannot have been drawn from it.
    """
    counts, drawn = Counter(training.tolist()), Counter(sample.tolist())
    once = min(*counts.values(), _MOST_COPIES_OF_A_FILE)  # a file may have been given twice
    expected = len(sample) * once * list(counts.values()).count(once) / len(training)
    n_unseen = (drawn - counts).total()
    found = f"{name}: {len(sample) - n_unseen:,} of its {len(sample):,} texts are training texts"
    if expected >= _MIN_EXPECTED_UNSEEN and n_unseen < _REFUSED_UNDER * expected:
        raise LithierError(
            f"{found}, so it was drawn from a training file, and the model knows its answers. "
            "Draw a sample of work that the model was not trained on."
        )
    if expected >= _MIN_EXPECTED_UNSEEN and n_unseen < _DOUBTED_UNDER * expected:
        warn(f"{found}. The precision holds only for work in which they recur as often.")
