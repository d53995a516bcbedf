"""The metrics that a config adds to lithier's own: scikit-learn's scorers, and functions by import path.

`statistics.scorers` brings in scikit-learn, so it is imported only for a config that adds a metric.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import pandas as pd

from lithier.config import imported
from lithier.config.cells import AXES, BASE, Cell, Choice
from lithier.config.schema import OWN_METRICS, SHARES, Config, MetricSpec
from lithier.config.sides import METHOD, as_planned, covered_by, planned_cases, planned_frame
from lithier.config.yaml_file import YamlMapping
from lithier.errors import LithierError, suggest

if TYPE_CHECKING:
    from lithier.statistics.scorers import Needs, Scorer

_METRICS_FOR_TUNING = ("accuracy", "precision", "recall", "f1", "mcc")  # of lithier's own
_RESERVED = (*OWN_METRICS, *AXES, *METHOD, "repeat", "fold", "split", "kept", "ranked", "metric", "value")
# As scikit-learn names its functions, and their second arguments.
_ENDINGS_OF_LOSSES = ("_loss", "_error")
_NEEDS_BY_ARGUMENT: dict[str, Needs] = {
    "y_score": "scores",
    "y_scores": "scores",
    "pred_decision": "scores",
    "y_prob": "probabilities",
    "y_proba": "probabilities",
}
# Some releases of scikit-learn call the probabilities of these `y_pred`.
_OF_PROBABILITIES = ("sklearn.metrics.log_loss", "sklearn.metrics.d2_log_loss_score")


class _Use(NamedTuple):
    """A place where the config names a metric."""

    metric: str
    path: list[str]


def scorers_of(config: Config, written: YamlMapping) -> dict[str, Scorer]:
    """Return the added metrics by name: those under `metrics`, and those that the config names elsewhere."""
    scorers: dict[str, Scorer] = {}
    for spec in config.metrics:
        name = spec.shown_as or spec.name
        location = written.location_of(["metrics"])
        if name in scorers or (name in _RESERVED and spec != MetricSpec(name=name)):
            raise LithierError(f"{location}: the name {name!r} is taken. Give this metric another, as `as`.")
        if name not in OWN_METRICS:
            scorers[name] = _resolved(spec, location, ())
    for name, path in _uses(config):
        if name not in (*OWN_METRICS, *scorers):
            scorers[name] = _resolved(MetricSpec(name=name), written.location_of(path), list(scorers))
    if config.tuning.metric not in (*_METRICS_FOR_TUNING, *scorers):
        raise LithierError(
            f"{written.location_of(['tuning', 'metric'])}: `tune` cannot go by {config.tuning.metric}. "
            f"Use {', '.join(_METRICS_FOR_TUNING)}, a scorer or a function."
        )
    return scorers


def with_directions(config: Config, scorers: dict[str, Scorer]) -> Config:
    """Return the config with `direction: lower` on each claim that has none, if its metric is a loss."""
    claims = dict(config.claims)
    for name, claim in claims.items():
        if claim.direction is None and claim.metric in scorers and scorers[claim.metric].sign < 0:
            claims[name] = claim.model_copy(update={"direction": "lower"})
    return config.model_copy(update={"claims": claims})


def shares_among(scorers: Mapping[str, Scorer]) -> list[str]:
    """Return the names of the added metrics that are at most 1, which a paper may print in percent."""

    def is_share(target: str) -> bool:
        name = target.removeprefix("sklearn.metrics.").removesuffix("_score")
        return name in (*SHARES, "fbeta", "cohen_kappa")

    return [name for name, scorer in scorers.items() if is_share(scorer.target)]


def _uses(config: Config) -> Iterator[_Use]:
    yield _Use(config.tuning.metric, ["tuning", "metric"])
    for name, table in config.tables.items():
        for metric in table.metrics:
            yield _Use(metric, ["tables", name, "metrics"])
    for name, figure in config.figures.items():
        yield _Use(figure.y, ["figures", name, "y"])
    for name, claim in config.claims.items():
        yield _Use(claim.metric, ["claims", name, "metric"])


def _resolved(spec: MetricSpec, location: str, declared: Sequence[str]) -> Scorer:
    try:
        if imported.is_import_path(spec.name):
            return _imported_scorer(spec)
        return _named_scorer(spec, declared)
    except LithierError as error:
        raise LithierError(f"{location}: {error}") from error


def _named_scorer(spec: MetricSpec, declared: Sequence[str]) -> Scorer:
    from lithier.statistics.scorers import Scorer, needs_of_scorer, scorer_names

    if spec.name not in scorer_names():
        hint = suggest(spec.name, dict.fromkeys([*OWN_METRICS, *declared, *scorer_names()]))
        raise LithierError(f"there is no metric {spec.name!r}. {hint}")
    if spec.arguments or spec.needs or spec.better:
        raise LithierError(
            f"the scorer {spec.name} takes only `as` and `pos_label`. For other keys, name its function, "
            "as in sklearn.metrics.fbeta_score."
        )
    return Scorer(
        target=spec.name, needs=needs_of_scorer(spec.name), sign=1, pos_label=spec.pos_label, arguments={}
    )


def _imported_scorer(spec: MetricSpec) -> Scorer:
    from lithier.statistics.scorers import Scorer

    function = imported.imported_object(spec.name)
    if not callable(function) or isinstance(function, type):
        raise LithierError(f"{spec.name} is not a function.")
    signature = inspect.signature(function)
    if "estimator" in signature.parameters:
        raise LithierError(
            f"{spec.name} is a scorer. Name the function of the true and the predicted classes that it calls."
        )
    try:
        signature.bind("y_true", "y_pred", **spec.arguments)
    except TypeError as error:
        raise LithierError(
            f"{spec.name} cannot be called with the true classes, the predictions and these keys: {error}."
        ) from error
    if spec.pos_label and "pos_label" not in signature.parameters:
        raise LithierError(f"{spec.name} has no argument `pos_label`. Delete that key.")
    return Scorer(
        target=spec.name,
        needs=_needs_of_function(spec, signature),
        sign=_sign_of_function(spec),
        pos_label=spec.pos_label,
        arguments=spec.arguments,
    )


def _needs_of_function(spec: MetricSpec, signature: inspect.Signature) -> Needs:
    if spec.needs:
        return spec.needs
    if spec.name in _OF_PROBABILITIES:
        return "probabilities"
    arguments = list(signature.parameters)
    if len(arguments) < 2:  # it takes `*args`
        return "labels"
    return _NEEDS_BY_ARGUMENT.get(arguments[1], "labels")


def _sign_of_function(spec: MetricSpec) -> int:
    is_named_as_loss = spec.name.endswith(_ENDINGS_OF_LOSSES)
    if spec.better == "lower" or (spec.better is None and is_named_as_loss):
        return -1
    return 1


def check_answers(
    config: Config, written: YamlMapping, scorers: dict[str, Scorer], cells: Sequence[Cell]
) -> None:
    """Raise an error if a metric is asked of a classifier that does not give what it needs."""
    if not scorers:
        return
    planned = planned_frame(cells)
    uses = [use for use in _uses(config) if use.metric in scorers]
    used = {use.metric for use in uses}
    uses += [_Use(name, ["metrics"]) for name in scorers if name not in used or not config.tables]
    for use in uses:
        covered = [cells[row] for row in _rows_asked(config, use, planned)]
        if use.path[0] == "tuning":
            covered = [cell for cell in covered if cell.is_tuned]
        location = written.location_of(use.path)
        if any(cell.dataset.keys.protocol for cell in covered):
            raise LithierError(f"{location}: that protocol makes no predictions to give {use.metric}.")
        needs = scorers[use.metric].needs
        classifiers = {id(cell.classifier): cell.classifier for cell in covered}
        for classifier in classifiers.values():
            if not _gives(classifier, needs):
                _refuse(use, classifier, needs, location)


def _rows_asked(config: Config, use: _Use, planned: pd.DataFrame) -> list[int]:
    section = use.path[0]
    if section in ("tuning", "metrics"):
        return planned.index.tolist()
    spec: Any = getattr(config, section)[use.path[1]]
    if section == "claims":
        rows = []
        for case in planned_cases(spec, planned, BASE):
            rows += [*case.subject.index, *case.rival.index]
        return rows
    return covered_by(planned, as_planned(spec.where), spec.shown).index.tolist()


def _gives(classifier: Choice, needs: Needs) -> bool:
    from lithier.statistics.scorers import METHODS_FOR

    built = [candidate.build("classifier") for candidate in classifier.candidate_choices()]
    return all(any(hasattr(estimator, method) for method in METHODS_FOR[needs]) for estimator in built)


def _refuse(use: _Use, classifier: Choice, needs: Needs, location: str) -> NoReturn:
    from lithier.statistics.scorers import METHODS_FOR

    advice = "Leave that classifier out"
    if use.path[0] not in ("tuning", "metrics"):
        advice += " with `where`"
    if needs == "probabilities" and _gives(classifier, "scores"):
        advice += ", or put it in sklearn.calibration.CalibratedClassifierCV as `estimator`"
    raise LithierError(
        f"{location}: {use.metric} needs {needs}, and {classifier.label} gives none: it has no "
        f"{' or '.join(METHODS_FOR[needs])}. {advice}."
    )
