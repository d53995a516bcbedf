"""Score a model on labelled texts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from scipy import sparse

from lithier.errors import LithierError, some, warn
from lithier.model.answers import Answers
from lithier.model.breakdowns import (
    AskedPrecision,
    Confusion,
    LevelAccuracy,
    LevelErrors,
    ScoreCoverage,
    accuracy_by_level,
    asked_precisions,
    coverage_by_score,
    errors_by_level,
)
from lithier.model.model import Model
from lithier.statistics.metrics import Tallies, exact_sets, hits, precision_at
from lithier.statistics.proportions import calibration_error
from lithier.text.inputs import Inputs

_N_CONFUSIONS = 10


class ClassScores(TypedDict):
    """The scores of one class. `support` is the number of texts that have it."""

    label: str
    precision: float
    recall: float
    f1: float
    support: int


class Evaluation(TypedDict, total=False):
    """What `lithier evaluate --json` prints. It has the keys that apply to the model."""

    n: int
    accuracy: float
    top_k: int
    top_k_accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    micro_f1: float
    precision_at_1: float
    precision_at_3: float
    precision_at_5: float
    calibration_error: float
    mean_probability: float
    unseen_labels: int
    no_known_word: int
    errors_by_level: list[LevelErrors]
    accuracy_by_level: list[LevelAccuracy]
    asked_precisions: list[AskedPrecision]
    coverage: list[ScoreCoverage]
    confusions: list[Confusion]
    per_class: list[ClassScores]


class _Truth(NamedTuple):
    """The test labels as indicators over `names`: the model's classes, and then those that it lacks."""

    names: list[str]
    indicators: sparse.csr_matrix

    @staticmethod
    def of(label_sets: Sequence[Sequence[str]], model: Model) -> "_Truth":
        numbers = {str(name): code for code, name in enumerate(model.classes.tolist())}
        codes = [numbers.setdefault(label, len(numbers)) for labels in label_sets for label in labels]
        arrays = np.ones(len(codes), int), codes, np.cumsum([0, *map(len, label_sets)])
        return _Truth(list(numbers), sparse.csr_matrix(arrays, shape=(len(label_sets), len(numbers))))


def evaluate(
    model: Model, inputs: Inputs, label_sets: Sequence[Sequence[str]], k: int, n_jobs: int = -1
) -> Evaluation:
    """A label that training never met counts as an error. Macro means run over true and predicted classes."""
    if not model.sets and any(len(labels) > 1 for labels in label_sets):
        raise LithierError("Some texts have several labels, and this model was trained on one a text.")
    names, truth = _Truth.of(label_sets, model)
    answers = Answers.of(model, inputs, max(k, 5) if model.sets else k, n_jobs)
    ranked, chosen = answers.routes.classes, answers.chosen
    right = hits(truth, ranked)
    predicted = sparse.csr_matrix(
        (chosen[chosen].astype(int), (np.nonzero(chosen)[0], ranked[chosen])), truth.shape
    )
    tallies = Tallies.of_sets(truth, predicted)
    n_unseen = int(np.count_nonzero(truth[:, len(model.classes) :].getnnz(1)))
    _warn_of_strangers(n_unseen, names[len(model.classes) :], answers.has_word)
    _, precision, recall, f1 = map(float, tallies.scores())
    scores = Evaluation(
        n=len(ranked),
        accuracy=exact_sets(truth, predicted),
        top_k=min(k, ranked.shape[1]),
        top_k_accuracy=float(right[:, :k].any(axis=1).mean()),
        macro_precision=precision,
        macro_recall=recall,
        macro_f1=f1,
        unseen_labels=n_unseen,
        no_known_word=int(np.sum(~answers.has_word)),
    )
    if model.sets:
        scores |= Evaluation(
            micro_f1=tallies.micro_f1(),
            precision_at_1=precision_at(1, truth, ranked),
            precision_at_3=precision_at(3, truth, ranked),
            precision_at_5=precision_at(5, truth, ranked),
        )
    else:
        scores |= _of_one_label(model, answers, truth.indices, names)
    if answers.probabilities is not None and chosen.any():
        scores["calibration_error"] = calibration_error(answers.probabilities[chosen], right[chosen])
        scores["mean_probability"] = float(answers.probabilities[chosen].mean())
        scores["asked_precisions"] = asked_precisions(model, answers, right, label_sets)
    return scores | Evaluation(per_class=_by_class(tallies, names))


def _warn_of_strangers(n_unseen: int, unseen: Sequence[str], has_word: np.ndarray) -> None:
    if n_unseen:
        warn(
            f"{n_unseen:,} text(s) have labels that training never met, and count as errors: {some(unseen)}."
        )
    if not has_word.all():
        warn(f"{np.sum(~has_word):,} text(s) are empty or have no known word.")


def _of_one_label(model: Model, answers: Answers, true: np.ndarray, names: list[str]) -> Evaluation:
    best = answers.routes.classes[:, 0]
    wrong = best != true
    confusions = Counter(zip(true[wrong].tolist(), best[wrong].tolist(), strict=True))
    scores = Evaluation(
        errors_by_level=errors_by_level(model.graph, true[wrong], answers.routes.leaves[wrong, 0]),
        coverage=coverage_by_score(answers.routes.scores[:, 0], ~wrong),
        confusions=[
            Confusion(true=names[own], predicted=names[other], count=count)
            for (own, other), count in confusions.most_common(_N_CONFUSIONS)
        ],
    )
    if model.taxonomy:
        pairs = [(names[own], names[other]) for own, other in zip(true, best, strict=True)]
        scores["accuracy_by_level"] = accuracy_by_level(model.taxonomy, pairs)
    return scores


def _by_class(tallies: Tallies, names: list[str]) -> list[ClassScores]:
    precision, recall, f1 = (each.tolist() for each in tallies.by_class())
    return [
        ClassScores(
            label=names[i], precision=precision[i], recall=recall[i], f1=f1[i], support=int(tallies.true[i])
        )
        for i in np.flatnonzero(tallies.present)
    ]
