"""Check a config for mistakes that involve several keys, before anything runs."""

from collections.abc import Collection, Iterator, Sequence
from typing import NoReturn

import pandas as pd

from lithier.config import imported
from lithier.config.cells import BASE, NAMES, NONE, TUNED, Cell, Choice, Dimensions, fits, is_method
from lithier.config.schema import KEYS_OF_DIMENSIONS, ClaimSpec, Config, FigureSpec, Filter, TableSpec
from lithier.config.sides import (
    METHOD,
    as_planned,
    describe_filter,
    having,
    planned_cases,
    planned_frame,
    why_no_partners,
)
from lithier.config.sources import ACROSS_DATA_SETS
from lithier.config.yaml_file import YamlMapping
from lithier.errors import LithierError, suggest

_SINGLE_LABEL_CLASSIFIERS = ("libsvm", "naive_bayes", "bayes_net", "network")
_MULTILABEL_ADVICE = (
    "Use rh, wide or svm at its defaults, or put it in sklearn.multiclass.OneVsRestClassifier as `estimator`."
)
_RESERVED_BY_CLAIMS = ("tables", "verdicts"), ("tables", "sensitivity"), ("figures", "effects")


def check_names(
    config: Config, written: YamlMapping, cells: Sequence[Dimensions], replaced: Sequence[Dimensions]
) -> None:
    """Check that every dimension and label that the config refers to exists.

    No claim may compare a cell with itself. Names may also refer to the `replaced` cells, which do not run.
    """
    _check_dimensions(config, written, [*cells, *replaced])
    _check_labels(config, written, [*cells, *replaced])
    _check_claims(config, written, cells)


def _check_dimensions(config: Config, written: YamlMapping, cells: Sequence[Dimensions]) -> None:
    tuned = {f"tuned.{key}" for cell in cells for key, value in cell.items() if value == TUNED and "." in key}
    keys = {key for cell in cells for key in cell}
    known = sorted({*keys, *tuned, "n_classes"})
    for path, names in _dimensions_used(config):
        in_layout = path[0] == "tables" and path[-1] in ("rows", "columns")
        allowed = known
        if in_layout:
            allowed = [*known, "metric", "quantity", "class"]
        for name in names:
            if name not in allowed:
                location = written.location_of(path)
                raise LithierError(f"{location}: results have no {name!r}. {suggest(name, allowed)}")


def _check_labels(config: Config, written: YamlMapping, cells: Sequence[Dimensions]) -> None:
    labels = {}
    for key in *METHOD, *NAMES:
        labels[key] = list(dict.fromkeys(str(cell[key]) for cell in cells if key in cell))
    for path, wanted in _dimensions_used(config):
        if not isinstance(wanted, dict) or path[0] == "only":
            continue
        # A table may quote methods from its printed file, against which they are checked.
        may_quote = path[0] == "tables" and bool(config.tables[path[1]].published)
        for axis, values in wanted.items():
            if axis not in labels or (may_quote and is_method(axis)):
                continue
            absent = sorted(str(value) for value in values if str(value) not in labels[axis])
            if absent:
                hint = suggest(absent[0], labels[axis])
                raise LithierError(
                    f"{written.location_of(path)}: no cell has the {axis} {absent[0]!r}. {hint}"
                )


def _check_claims(config: Config, written: YamlMapping, cells: Sequence[Dimensions]) -> None:
    for section, name in _RESERVED_BY_CLAIMS:
        if config.claims and name in getattr(config, section):
            location = written.location_of([section, name])
            raise LithierError(f"{location}: the claims use the name {name!r}. Choose another.")
    for name, claim in config.claims.items():
        for change in claim.changes():
            if _share_a_cell([claim.where, claim.subject_filter(BASE), claim.rival(change)], cells):
                raise LithierError(
                    f"{written.location_of(['claims', name, 'against'])}: the claim {name!r} sets a cell "
                    f"against itself, since its subject also fits the rival, {describe_filter(change)}. "
                    f"Give the subject a {next(iter(change))} that is not among the rivals."
                )


def _share_a_cell(filters: Sequence[Filter], cells: Sequence[Dimensions]) -> bool:
    """Return whether some cell matches all filters. `n_classes` is not known yet, so any value may occur."""
    counts = [{str(count) for count in wanted["n_classes"]} for wanted in filters if "n_classes" in wanted]
    if counts and not set.intersection(*counts):
        return False
    others = [{key: values for key, values in wanted.items() if key != "n_classes"} for wanted in filters]
    return any(all(fits(cell, wanted) for wanted in others) for cell in cells)


def _dimensions_used(config: Config) -> Iterator[tuple[list[str], Collection[str]]]:
    """Yield the path of each key that names dimensions, with its filter or list of dimensions."""
    for wanted in config.only:
        yield ["only"], wanted
    if config.timing:
        yield ["timing", "where"], config.timing.where
    for section in "tables", "figures", "claims":
        for name, spec in getattr(config, section).items():
            for key in KEYS_OF_DIMENSIONS:
                value = getattr(spec, key, None)
                if not value:
                    continue
                if key == "x" and spec.kind not in ("lines", "critical_difference"):
                    continue  # other figures ignore its default
                names = [value] if isinstance(value, str) else value
                yield [section, name, key], names


def check_comparisons(config: Config, written: YamlMapping, cells: Sequence[Cell]) -> None:
    """Raise an error if a claim has nothing to compare, or a test across data sets has only one."""
    across = []
    for section in "tables", "figures":
        for name, spec in getattr(config, section).items():
            if _is_across_data_sets(spec):
                across.append((section, name, spec))
    if not across and not config.claims:
        return
    planned = planned_frame(cells)
    for section, name, spec in across:
        covered = having(planned, as_planned(spec.where))
        if why := _why_one_source(covered):
            raise LithierError(f"{written.location_of([section, name])}: {name!r} {why}")
    for name, claim in config.claims.items():
        location = written.location_of(["claims", name])
        for change in claim.changes() or [{}]:
            if why := _why_untestable(claim, change, planned):
                raise LithierError(f"{location}: the claim {name!r} {why}")


def _is_across_data_sets(spec: TableSpec | FigureSpec) -> bool:
    return spec.kind in ("ranks", "critical_difference") or getattr(spec, "pairs", None) in ACROSS_DATA_SETS


def _why_untestable(claim: ClaimSpec, change: Filter, planned: pd.DataFrame) -> str:
    """Say why no case against one rival can be tested, or return an empty string if one can.

    One is enough: under a variant or a value of `each`, the rival may lack partners.
    """
    of_rival = claim.model_copy(update={"against": change})
    first_problem = ""
    for variant in planned["variant"].unique():
        for case in planned_cases(of_rival, planned, variant):
            problem = ""
            if why := why_no_partners(claim, case):
                problem = f"compares nothing: {why}."
            elif claim.over in ACROSS_DATA_SETS:
                problem = _why_one_source(case.subject)
            if not problem:
                return ""
            first_problem = first_problem or problem
    return first_problem


def _why_one_source(cells: pd.DataFrame) -> str:
    if cells["source"].nunique() != 1:
        return ""
    return (
        f"tests across data sets, and all its cells are on one source, {cells['source'].iloc[0]}. Its sizes, "
        "samples and copies share their rows, so they count once. Add other data sets, or test each one by "
        "itself with `each: dataset`."
    )


def check_one_label(config: Config, cells: Sequence[Cell]) -> None:
    """Raise an error if a cell's method needs one label per row, and its data is known to have several."""
    distinct = {(id(cell.dataset), id(cell.selection), id(cell.classifier)): cell for cell in cells}
    for cell in distinct.values():
        if cell.dataset.why_multilabel:
            _check_takes_label_sets(cell)
    metrics = [claim.metric for claim in config.claims.values()]
    metrics += [metric for table in config.tables.values() for metric in table.metrics]
    if "mcc" in metrics and all(cell.dataset.why_multilabel for cell in cells):
        raise LithierError(f"mcc is for one label per row, and {cells[0].dataset.label} has several. Use f1.")


def _check_takes_label_sets(cell: Cell) -> None:
    problem = f"{cell.dataset.label} has several labels per row, by {cell.dataset.why_multilabel}, and"

    def refuse(choice: Choice, advice: str) -> NoReturn:
        raise LithierError(f"{choice.location}: {problem} {choice.label} takes only one. {advice}")

    if cell.selection.name != NONE.name:
        refuse(cell.selection, "Use `selection: none`.")
    if _needs_one_label(cell.classifier):
        refuse(cell.classifier, _MULTILABEL_ADVICE)
    if cell.is_tuned and cell.tuning.metric == "mcc":
        raise LithierError(f"{problem} `tuning.metric: mcc` is for one. Use f1.")


def _needs_one_label(classifier: Choice) -> bool:
    """Return whether a classifier is known to fail on label sets. Only scikit-learn's own tags are sure."""
    if classifier.name in ("rh", "svm"):  # they take label sets only with lithier's own solver
        return any(
            choice.parameters["dense"] or choice.parameters["solver"] != "squared_hinge"
            for choice in classifier.candidate_choices()
        )
    if not classifier.name.startswith("sklearn."):
        return classifier.name in _SINGLE_LABEL_CLASSIFIERS
    from sklearn.utils import get_tags  # slow to import

    estimator = classifier.candidate_choices()[0].build("classifier")
    if any(key in estimator.get_params() for key in ("estimator", *imported.NAMED_STEPS)):
        return False
    tags = get_tags(estimator)
    if not tags.classifier_tags:
        return False
    return not tags.classifier_tags.multi_label and not tags.target_tags.multi_output
