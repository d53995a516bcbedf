"""Format the output of `lithier select`, for one selection or a comparison of methods, as text or JSON."""

from collections.abc import Sequence
from typing import Any

from lithier import escape
from lithier.errors import warn
from lithier.formats.feature_table import FeatureTable
from lithier.selection.check import CheckResult, Trial
from lithier.selection.columns import ColumnSelector
from lithier.selection.forest import N_FOLDS


def selection_as_text(
    method: str, selector: ColumnSelector, data: FeatureTable, checked: CheckResult | None
) -> str:
    """Format the ranking as a table, followed by what was kept and how it scored in the check."""
    columns = _ranking_table(selector, data, checked)
    rows = []
    for rank, column in enumerate(selector.ranking_, 1):
        rows.append([rank, *(cells[column] for cells in columns.values())])
    lines = [
        escape.terminal_table(["rank", *columns], rows),
        f"\n{method} keeps {selector.n_features_} of {selector.n_features_in_} columns "
        f"for {data.target!r}, on {len(data.frame):,} rows.",
    ]
    lines += _describe_groups(data)
    if n_added := len(getattr(selector, "added_", ())):
        lines.append(
            f"It had to widen the set from {selector.n_features_ - n_added} significant columns to "
            f"{selector.n_features_}, so as to lose nothing."
        )
    if checked:
        lines += [
            f"A random forest scores {checked.kept:.1%} with the kept columns "
            f"and {checked.all:.1%} with all.",
            f"Its mean recall of the classes is {checked.recall_kept:.1%} and {checked.recall_all:.1%}.",
            _describe_check(checked, data),
        ]
    return "\n".join(lines)


def warn_of_loss(method: str, selector: ColumnSelector, checked: CheckResult) -> None:
    """Warn if some usable columns were dropped, and the kept ones do clearly worse than all."""
    n_set_aside = len(selector.ids_) + len(selector.constants_)
    if checked.is_clearly_worse and selector.n_features_ + n_set_aside < selector.n_features_in_:
        warn(f"{_describe_loss(method, checked)} {_suggest_next_step(method, selector)}")


def selection_as_json(
    method: str, selector: ColumnSelector, data: FeatureTable, checked: CheckResult | None
) -> dict[str, object]:
    """Return what `select --json` prints."""
    names = data.frame.columns
    ranking = names[selector.ranking_].tolist()
    result: dict[str, object] = {
        "method": method,
        "target": data.target,
        "group": _group_name(data),
        "rows": len(data.frame),
        "ranking": ranking,
        "selected": ranking[: selector.n_features_],
        "scores": dict(zip(ranking, selector.scores_[selector.ranking_].tolist(), strict=True)),
        "categorical": [name for name in ranking if data.frame[name].dtype == "category"],
        "ids": names[selector.ids_].tolist(),
        "constants": names[selector.constants_].tolist(),
        "check": None,
    }
    if checked:
        times_kept = dict(zip(ranking, checked.times_kept[selector.ranking_].tolist(), strict=True))
        result["check"] = checked._asdict() | {
            "times_kept": times_kept,
            "clearly_worse": checked.is_clearly_worse,
        }
    if hasattr(selector, "partners_"):
        result["partners"] = {
            names[j]: names[list(given)].tolist() for j, given in selector.partners_.items()
        }
        result["redundant"] = names[selector.redundant_].tolist()
    if hasattr(selector, "added_"):
        result["added"] = names[selector.added_].tolist()
    return result


def _ranking_table(
    selector: ColumnSelector, data: FeatureTable, checked: CheckResult | None
) -> dict[str, Sequence[object]]:
    """Return the cells under each heading, in the order of the data's columns."""
    read_as = ["categories" if dtype == "category" else "numbers" for dtype in data.frame.dtypes]
    for columns, kind in (selector.ids_, "an id"), (selector.constants_, "a constant"):
        for column in columns:
            read_as[column] = kind
    cells: dict[str, Sequence[object]] = {
        "column": data.frame.columns.tolist(),
        "read as": read_as,
        selector.score_name: selector.scores_.tolist(),
        "kept": ["yes" if is_kept else "" for is_kept in selector.support_],
    }
    if checked:
        cells["in folds"] = [_describe_times_kept(times) for times in checked.times_kept]
    if hasattr(selector, "partners_"):
        cells["matters"] = [_describe_relevance(selector, column) for column in range(len(read_as))]
    return cells


def _describe_times_kept(times: int) -> str:
    if not times:
        return ""
    return f"{times} of {N_FOLDS}"


def _describe_relevance(selector: Any, column: int) -> str:
    if column in selector.redundant_:
        return "but is redundant"
    if column in getattr(selector, "added_", ()):
        return "added to lose nothing"
    if column not in selector.partners_:
        return ""
    partners = " and ".join(selector.feature_names_in_[list(selector.partners_[column])])
    if not partners:
        return "alone"
    if selector.matters_alone_[column]:
        return f"alone, and more with {partners}"
    return f"with {partners}"


def _group_name(data: FeatureTable) -> str | None:
    return data.group.column if data.group else None


def _describe_groups(data: FeatureTable) -> list[str]:
    if not data.group:
        return []
    return [
        f"The rows are in {data.group.n_groups:,} groups by {data.group.column!r}, and no fold splits one."
    ]


def _describe_check(checked: CheckResult, data: FeatureTable) -> str:
    sample = ""
    if checked.rows < len(data.frame):
        sample = f" on a sample of {checked.rows:,} rows"
    return f"That is by {N_FOLDS}-fold cross-validation{sample}, selecting again inside each fold."


def _describe_loss(method: str, checked: CheckResult) -> str:
    if not checked.loses_accuracy:
        return (
            f"The kept columns lose {100 * (checked.recall_all - checked.recall_kept):.1f} points of mean "
            f"recall ({checked.recall_kept:.1%} against {checked.recall_all:.1%} with all), which accuracy "
            "hides where a class is rare."
        )
    worse = min(checked.kept, checked.final)
    points = 100 * (checked.all - worse)
    loss = f"{points:.1f} points of accuracy ({worse:.1%} against {checked.all:.1%} with all)"
    if checked.all - worse < 2 * checked.standard_error:
        loss += f", which on {checked.rows:,} rows may be chance"
    if checked.final >= checked.all:
        return f"{method} is unreliable here: this set holds up, but its sets in the folds lose {loss}."
    if checked.final < checked.kept:
        return f"The columns kept on the whole table lose {loss}."
    return f"The kept columns lose {loss}."


def _suggest_next_step(method: str, selector: ColumnSelector) -> str:
    if method == "auto":
        return "Try a higher --fdr, or --compare to see every method; or keep all columns."
    if selector.get_params().get("smallest"):
        return "Try it without --smallest, or --compare to see every method."
    return "Try --method auto, or --compare to see every method."


def comparison_as_text(trials: Sequence[Trial], data: FeatureTable) -> str:
    """Format a table with a row for all columns, followed by one row per method."""
    checked = trials[0].checked
    rows: list[list[object]] = [["all columns", data.frame.shape[1], checked.all, "", "", ""]]
    rows += [_trial_as_row(trial) for trial in trials]
    lines = [
        escape.terminal_table(["method", "columns", "accuracy", "stability", "seconds", ""], rows),
        f"\nAccuracy is a random forest's. {_describe_check(checked, data)}",
        *_describe_groups(data),
        "Stability is the overlap of two folds' sets, from 0 to 1.",
    ]
    return "\n".join(lines)


def comparison_as_json(trials: Sequence[Trial], data: FeatureTable) -> dict[str, object]:
    """Return what `select --compare --json` prints."""
    checked = trials[0].checked
    n_rows, n_columns = data.frame.shape
    return {
        "target": data.target,
        "group": _group_name(data),
        "rows": n_rows,
        "columns": n_columns,
        "check": {"all": checked.all, "rows": checked.rows},
        "methods": [_trial_as_json(trial) for trial in trials],
    }


def _trial_as_json(trial: Trial) -> dict[str, object]:
    return {
        "method": trial.method,
        "size": len(trial.selected),
        "accuracy": trial.checked.kept,
        "stability": trial.checked.stability,
        "seconds": trial.seconds,
        "clearly_worse": trial.checked.is_clearly_worse,
        "selected": trial.selected,
    }


def _trial_as_row(trial: Trial) -> list[object]:
    checked = trial.checked
    remark = "clearly worse" if checked.is_clearly_worse else ""
    return [trial.method, len(trial.selected), checked.kept, checked.stability, trial.seconds, remark]
