"""Check a config for mistakes that involve several keys, before anything runs."""

from collections.abc import Collection, Iterator, Sequence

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
    known = sorted({*(key for cell in cells for key in cell), *tuned, "n_classes"})
    for path, names in _dimensions_used(config):
        in_layout = path[0] == "tables" and path[-1] in ("rows", "columns")
        allowed = [*known, "metric", "quantity", "class"] if in_layout else known
        for name in names:
            if name not in allowed:
                location = written.location_of(path)
                raise LithierError(f"{location}: results have no {name!r}. {suggest(name, allowed)}")


def _check_labels(config: Config, written: YamlMapping, cells: Sequence[Dimensions]) -> None:
    labels = {
        key: list(dict.fromkeys(str(cell[key]) for cell in cells if key in cell)) for key in (*METHOD, *NAMES)
    }
    for path, wanted in _dimensions_used(config):
        if not isinstance(wanted, dict) or path[0] == "only":
            continue
        may_quote = path[0] == "tables" and config.tables[path[1]].published  # whose file checks its methods
        for axis in filter(labels.__contains__, wanted):
            if may_quote and is_method(axis):
                continue
            if absent := sorted(set(map(str, wanted[axis])) - set(labels[axis])):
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
    counts = [set(map(str, wanted["n_classes"])) for wanted in filters if "n_classes" in wanted]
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
                if value and (key != "x" or spec.kind in ("lines", "critical_difference")):
                    yield [section, name, key], [value] if isinstance(value, str) else value


def check_comparisons(config: Config, written: YamlMapping, cells: Sequence[Cell]) -> None:
    """Raise an error if a claim has nothing to compare, or a test across data sets has only one."""
    across = [
        *(("tables", name, spec) for name, spec in config.tables.items() if _is_across_data_sets(spec)),
        *(("figures", name, spec) for name, spec in config.figures.items() if _is_across_data_sets(spec)),
    ]
    if not across and not config.claims:
        return
    planned = planned_frame(cells)
    for section, name, spec in across:
        covered = having(planned, as_planned(spec.where))
        if why := _why_one_source(covered):
            raise LithierError(f"{written.location_of([section, name])}: {name!r} {why}")
    for name, claim in config.claims.items():
        _check_partners(claim, planned, f"{written.location_of(['claims', name])}: the claim {name!r}")


def _is_across_data_sets(spec: TableSpec | FigureSpec) -> bool:
    return spec.kind in ("ranks", "critical_difference") or getattr(spec, "pairs", None) in ACROSS_DATA_SETS


def _check_partners(claim: ClaimSpec, planned: pd.DataFrame, what: str) -> None:
    """A rival needs partners in one case at least. Under a variant or a value of `each` it may lack them."""
    for change in claim.changes() or [{}]:
        of_rival = claim.model_copy(update={"against": change})
        problems = []
        for case in (
            c for name in planned["variant"].unique() for c in planned_cases(of_rival, planned, name)
        ):
            if why := why_no_partners(claim, case):
                problems.append(f"compares nothing: {why}.")
            elif claim.over in ACROSS_DATA_SETS and (why := _why_one_source(case.subject)):
                problems.append(why)
            else:
                problems = []
                break
        if problems:
            raise LithierError(f"{what} {problems[0]}")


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
    for cell in {
        (id(cell.dataset), id(cell.selection), id(cell.classifier)): cell for cell in cells
    }.values():
        if not (why := cell.dataset.why_multilabel):
            continue
        problem = f"{cell.dataset.label} has several labels per row, by {why}, and"
        for choice, is_unfit, mend in (
            (cell.selection, cell.selection.name != NONE.name, "Use `selection: none`."),
            (cell.classifier, _needs_one_label(cell.classifier), _MULTILABEL_ADVICE),
        ):
            if is_unfit:
                raise LithierError(f"{choice.location}: {problem} {choice.label} takes only one. {mend}")
        if cell.is_tuned and cell.tuning.metric == "mcc":
            raise LithierError(f"{problem} `tuning.metric: mcc` is for one. Use f1.")
    metrics = [claim.metric for claim in config.claims.values()]
    metrics += [metric for table in config.tables.values() for metric in table.metrics]
    if "mcc" in metrics and all(cell.dataset.why_multilabel for cell in cells):
        raise LithierError(f"mcc is for one label per row, and {cells[0].dataset.label} has several. Use f1.")


def _needs_one_label(classifier: Choice) -> bool:
    """Return whether a classifier is known to fail on label sets. Only scikit-learn's own tags are sure."""
    if not classifier.name.startswith("sklearn."):
        is_dense = classifier.name in ("rh", "svm") and any(
            choice.parameters["dense"] or choice.parameters["solver"] != "squared_hinge"
            for choice in classifier.candidate_choices()
        )
        return is_dense or classifier.name in _SINGLE_LABEL_CLASSIFIERS
    from sklearn.utils import get_tags  # slow to import

    estimator = classifier.candidate_choices()[0].build("classifier")
    if any(key in estimator.get_params() for key in ("estimator", *imported.NAMED_STEPS)):
        return False
    tags = get_tags(estimator)
    return bool(
        tags.classifier_tags and not tags.classifier_tags.multi_label and not tags.target_tags.multi_output
    )
