"""Score a model on labelled texts: overall, by class, by level, and by how many rows are accepted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NotRequired, TypedDict

import numpy as np

from lithier.codes import factorize
from lithier.errors import LithierError, quoted_list, warn
from lithier.hierarchy.graph import Graph
from lithier.hierarchy.search import label_matrix
from lithier.hierarchy.settings import check_count
from lithier.model.drift import Drift
from lithier.model.model import Answers, Model
from lithier.model.taxonomy import Taxonomy
from lithier.model.thresholds import USUAL_PRECISIONS
from lithier.statistics.metrics import (
    ScoresByClass,
    calibration_error,
    indicators,
    score_predictions,
    thresholds_by_tenths,
)
from lithier.text.inputs import Inputs

_PRECISION_BY_CLASS = 0.95
_N_CONFUSIONS = 10


class Confusion(TypedDict):
    """How often one class was taken for another."""

    true: str
    predicted: str
    count: int


class LevelErrors(TypedDict):
    """The errors that were made at one level of the learned hierarchy."""

    level: int
    errors: int
    share: float


class LevelAccuracy(TypedDict):
    """The accuracy at one level of the taxonomy, over the texts whose true code is at least that deep."""

    level: int
    texts: int
    accuracy: float


class ScoreCoverage(TypedDict):
    """The coverage and accuracy of `predict --threshold` at one threshold."""

    threshold: float
    coverage: float
    accuracy: float


class AskedPrecision(TypedDict):
    """The coverage and precision of `predict --precision`. `by_ancestors` is part of `coverage`."""

    asked: float
    coverage: float
    by_ancestors: float
    precision: float | None


class AcceptedClass(TypedDict):
    """The rows that `predict --precision` accepts with one label, and the share of them that are right."""

    label: str
    accepted: int
    precision: float
    title: NotRequired[str]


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
    accepted_at: float  # the precision that was asked for the next
    accepted_by_class: list[AcceptedClass]
    coverage: list[ScoreCoverage]
    confusions: list[Confusion]
    per_class: list[ClassScores]


def evaluate(
    model: Model,
    inputs: Inputs,
    label_sets: Sequence[tuple[str, ...]],
    k: int,
    n_jobs: int | None = -1,
    precision: float | None = None,
) -> Evaluation:
    """Score the model on labelled texts.

    A label not seen in training counts as an error. Macro averages are over the true and predicted classes.
    The accepted rows are scored by class at `precision`: by default 0.95, or the nearest below it in reach.
    """
    check_count("top_k", k)
    if precision is not None:
        model.thresholds(precision)  # fail before the work
    # The classes are the model's own, and then those that only the test labels have.
    classes = [str(name) for name in model.classes.tolist()]
    codes, names = factorize([*classes, *chain.from_iterable(label_sets)])
    set_sizes = list(map(len, label_sets))
    truth = indicators(codes[len(classes) :], len(names), set_sizes)
    n_ranked = max(k, 5) if model.sets else k  # for the precision at 5
    answers = model.predict(inputs, n_ranked, n_jobs)
    Drift.of(answers).warn_of_categories(model)
    ranked = answers.routes.classes
    chosen = answers.chosen
    right, right_by_step = answers.against(label_sets)
    n_unseen = int(np.count_nonzero(truth[:, len(model.classes) :].getnnz(1)))
    _warn_of_unseen(n_unseen, names[len(model.classes) :], answers.has_word)
    report = score_predictions(truth, label_matrix(answers.routes, chosen, len(names)), names, ranked)
    scores = Evaluation(
        n=len(ranked),
        accuracy=report.accuracy,
        top_k=min(k, ranked.shape[1]),
        top_k_accuracy=float(right[:, :k].any(axis=1).mean()),
        macro_precision=report.precision,
        macro_recall=report.recall,
        macro_f1=report.f1,
        unseen_labels=n_unseen,
        no_known_word=int(np.sum(~answers.has_word)),
    )
    if model.sets:
        scores |= Evaluation(
            micro_f1=report.micro_f1,
            precision_at_1=report.precision_at[1],
            precision_at_3=report.precision_at[3],
            precision_at_5=report.precision_at[5],
        )
    else:
        scores |= _single_label_scores(model, answers, truth.indices, names)
    if model.calibration and chosen.any():
        scores |= _calibrated_scores(answers, right, right_by_step, precision)
    return scores | Evaluation(per_class=_class_rows(report.by_class))


def _calibrated_scores(
    answers: Answers, right: np.ndarray, right_by_step: np.ndarray, precision: float | None
) -> Evaluation:
    probabilities = answers.probabilities[answers.chosen]
    scores = Evaluation(
        calibration_error=calibration_error(probabilities, right[answers.chosen]),
        mean_probability=float(probabilities.mean()),
        asked_precisions=asked_precisions(answers, right_by_step, precision),
    )
    if not precision:
        in_reach = [row["asked"] for row in scores["asked_precisions"] if row["asked"] <= _PRECISION_BY_CLASS]
        precision = max(in_reach, default=None)
    if precision:
        scores["accepted_at"] = precision
        scores["accepted_by_class"] = accepted_by_class(answers, right_by_step, precision)
    return scores


def _class_rows(scores: ScoresByClass) -> list[ClassScores]:
    rows = zip(
        scores["names"], scores["precision"], scores["recall"], scores["f1"], scores["support"], strict=True
    )
    return [
        ClassScores(label=label, precision=precision, recall=recall, f1=f1, support=support)
        for label, precision, recall, f1, support in rows
    ]


def _warn_of_unseen(n_unseen: int, unseen: Sequence[str], has_word: np.ndarray) -> None:
    if n_unseen:
        warn(
            f"{n_unseen:,} text(s) have labels not seen in training, and count as errors: "
            f"{quoted_list(unseen)}."
        )
    if not has_word.all():
        warn(f"{np.sum(~has_word):,} text(s) are empty or have no known word.")


def _single_label_scores(model: Model, answers: Answers, true: np.ndarray, names: list[str]) -> Evaluation:
    best = answers.routes.classes[:, 0]
    wrong = best != true
    confusions = _count(true[wrong], best[wrong])
    scores = Evaluation(
        errors_by_level=errors_by_level(model.graph, true[wrong], answers.routes.leaves[wrong, 0]),
        coverage=coverage_by_score(answers.routes.scores[:, 0], ~wrong),
        confusions=[
            Confusion(true=names[true_code], predicted=names[best_code], count=count)
            for (true_code, best_code), count in confusions.most_common(_N_CONFUSIONS)
        ],
    )
    if model.taxonomy:
        pairs = {
            (names[true_code], names[best_code]): n
            for (true_code, best_code), n in _count(true, best).items()
        }
        scores["accuracy_by_level"] = accuracy_by_level(model.taxonomy, pairs)
    return scores


def _count(firsts: np.ndarray, seconds: np.ndarray) -> Counter[tuple[int, int]]:
    return Counter(zip(firsts.tolist(), seconds.tolist(), strict=True))


def errors_by_level(graph: Graph, true: np.ndarray, leaves: np.ndarray) -> list[LevelErrors]:
    """Count the errors by level. An error is made at the last node on its path that has the true class.

    The root is level 1. A label that the model lacks counts at level 0. An error above a leaf is what the
    paper calls blocking.
    """
    paths = graph.paths()
    node_classes = [set(graph.classes(node).tolist()) for node in range(graph.n_nodes)]
    levels = Counter[int]()
    for (code, leaf), count in _count(true, leaves).items():
        level = sum(code in node_classes[node] for node in paths[leaf])
        levels[level] += count
    first = 0 if levels[0] else 1
    deepest = max(len(path) for path in paths)
    return [
        LevelErrors(level=level, errors=levels[level], share=levels[level] / max(len(true), 1))
        for level in range(first, deepest + 1)
    ]


def accuracy_by_level(taxonomy: Taxonomy, pairs: Mapping[tuple[str, str], int]) -> list[LevelAccuracy]:
    """Return the accuracy per taxonomy level, from counts of (true, predicted) codes. The top is level 1."""
    texts = Counter[int]()
    right = Counter[int]()
    lineage = cache(taxonomy.lineage)
    for (true, predicted), count in pairs.items():
        above_prediction = lineage(predicted)
        for level, code in enumerate(reversed(lineage(true)), 1):
            texts[level] += count
            if code in above_prediction:
                right[level] += count
    return [
        LevelAccuracy(level=level, texts=n, accuracy=right[level] / n) for level, n in sorted(texts.items())
    ]


def coverage_by_score(scores: np.ndarray, right: np.ndarray) -> list[ScoreCoverage]:
    """Return the coverage and accuracy at thresholds that each accept about a tenth fewer rows."""
    thresholds = np.floor(thresholds_by_tenths(scores) * 1e4) / 1e4
    rows = []
    for threshold in np.unique(thresholds).tolist():
        kept = scores >= threshold
        if kept.any():
            accuracy = float(right[kept].mean())
            rows.append(ScoreCoverage(threshold=threshold, coverage=float(kept.mean()), accuracy=accuracy))
    return rows


def asked_precisions(
    answers: Answers, right_by_step: np.ndarray, also: float | None = None
) -> list[AskedPrecision]:
    """Score each of the usual precisions that the model can reach, and `also` another."""
    precisions = set(USUAL_PRECISIONS)
    if also:
        precisions.add(also)
    rows = []
    for asked in sorted(precisions):
        try:
            steps, _, right = _accepted(answers, right_by_step, asked)
        except LithierError:  # it is out of reach
            continue
        precision = float(right.mean()) if len(right) else None
        rows.append(
            AskedPrecision(
                asked=asked,
                coverage=len(steps) / len(right_by_step),
                by_ancestors=int(np.sum(steps > 0)) / len(right_by_step),
                precision=precision,
            )
        )
    return rows


def accepted_by_class(answers: Answers, right_by_step: np.ndarray, precision: float) -> list[AcceptedClass]:
    """Score the accepted rows of each label that the model gives, the worst first."""
    steps, classes, right = _accepted(answers, right_by_step, precision)
    names, nodes, _ = answers.model.ancestors
    given = nodes[classes, steps]
    n_accepted = np.bincount(given)
    n_right = np.bincount(given, right)
    rows = []
    for node in np.flatnonzero(n_accepted):
        label = str(names[node])
        count = int(n_accepted[node])
        rows.append(AcceptedClass(label=label, accepted=count, precision=float(n_right[node] / count)))
        if answers.model.titles:
            rows[-1]["title"] = answers.model.titles.get(label, "")
    return sorted(rows, key=lambda row: (row["precision"], -row["accepted"]))


def _accepted(answers: Answers, right_by_step: np.ndarray, precision: float) -> tuple[np.ndarray, ...]:
    """Return the step and the class of each answer that is accepted, and whether it is right."""
    steps = answers.steps_at(answers.model.thresholds(precision))[answers.chosen]
    accepted = np.flatnonzero(steps >= 0)
    classes = answers.routes.classes[answers.chosen]
    return steps[accepted], classes[accepted], right_by_step[accepted, steps[accepted]]
