"""What `lithier select` prints and draws."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lithier.cli import show
from lithier.errors import warn

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from lithier.formats.feature_table import FeatureTable
    from lithier.selection.check import Checked
    from lithier.selection.columns import ColumnSelector
    from lithier.selection.comparison import Trial


def print_selection(
    method: str, selector: "ColumnSelector", data: "FeatureTable", checked: "Checked | None", as_json: bool
) -> None:
    """The ranking and its check, and then a warning if the kept columns do clearly worse than all."""
    if as_json:
        show.as_json(_selection_as_json(method, selector, data, checked))
    else:
        columns = _ranking_table(selector, data, checked)
        rows = [
            [rank, *(cells[j] for cells in columns.values())] for rank, j in enumerate(selector.ranking_, 1)
        ]
        click.echo(show.table(["rank", *columns], rows))
        click.echo(
            f"\n{method} keeps {selector.n_features_} of {selector.n_features_in_} columns "
            f"for {data.target!r}, on {len(data.frame):,} rows."
        )
        if n_added := len(getattr(selector, "added_", ())):
            click.echo(
                f"It had to widen the set from {selector.n_features_ - n_added} significant columns to "
                f"{selector.n_features_}, so as to lose nothing."
            )
        if checked:
            click.echo(
                f"A random forest scores {checked.kept:.1%} with the kept columns and {checked.all:.1%} with "
                f"all.\nIts mean recall of the classes is {checked.recall_kept:.1%} and "
                f"{checked.recall_all:.1%}.\n{_how_checked(checked, data)}"
            )
    n_set_aside = len(selector.ids_) + len(selector.constants_)
    if checked and checked.is_clearly_worse and selector.n_features_ + n_set_aside < selector.n_features_in_:
        warn(f"{_describe_loss(method, checked)} {_what_to_try(method, selector)}")


def _selection_as_json(
    method: str, selector: "ColumnSelector", data: "FeatureTable", checked: "Checked | None"
) -> dict[str, object]:
    names = data.frame.columns
    ranking = names[selector.ranking_].tolist()
    result: dict[str, object] = {
        "method": method,
        "target": data.target,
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
    selector: "ColumnSelector", data: "FeatureTable", checked: "Checked | None"
) -> dict[str, Sequence[object]]:
    """Each heading's cells, in the order of the table's columns."""
    from lithier.selection.forest import N_FOLDS

    read_as = ["categories" if dtype == "category" else "numbers" for dtype in data.frame.dtypes]
    for places, kind in (selector.ids_, "an id"), (selector.constants_, "a constant"):
        for place in places:
            read_as[place] = kind
    cells: dict[str, Sequence[object]] = {
        "column": data.frame.columns.tolist(),
        "read as": read_as,
        selector.score_name: selector.scores_.tolist(),
        "kept": ["yes" if is_kept else "" for is_kept in selector.support_],
    }
    if checked:
        cells["in folds"] = [f"{times} of {N_FOLDS}" if times else "" for times in checked.times_kept]
    if hasattr(selector, "partners_"):
        cells["matters"] = [_how_it_matters(selector, place) for place in range(len(read_as))]
    return cells


def _how_it_matters(selector: Any, place: int) -> str:
    if place in selector.redundant_:
        return "but is redundant"
    if place in getattr(selector, "added_", ()):
        return "added to lose nothing"
    if place not in selector.partners_:
        return ""
    partners = " and ".join(selector.feature_names_in_[list(selector.partners_[place])])
    if not partners:
        return "alone"
    return f"alone, and more with {partners}" if selector.matters_alone_[place] else f"with {partners}"


def _how_checked(checked: "Checked", data: "FeatureTable") -> str:
    from lithier.selection.forest import N_FOLDS

    sample = f" on a sample of {checked.rows:,} rows" if checked.rows < len(data.frame) else ""
    return f"That is by {N_FOLDS}-fold cross-validation{sample}, selecting anew inside each fold."


def _describe_loss(method: str, checked: "Checked") -> str:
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


def _what_to_try(method: str, selector: "ColumnSelector") -> str:
    if method == "auto":
        return "Try a higher --fdr, or --compare to see every method; or keep all columns."
    if selector.get_params().get("smallest"):
        return "Try it without --smallest, or --compare to see every method."
    return "Try --method auto, or --compare to see every method."


def print_comparison(trials: Sequence["Trial"], data: "FeatureTable", as_json: bool) -> None:
    """A row for each method, under one for all columns."""
    checked, (n_rows, n_columns) = trials[0].checked, data.frame.shape
    if as_json:
        table = {"target": data.target, "rows": n_rows, "columns": n_columns}
        methods = [_trial_as_json(trial) for trial in trials]
        show.as_json(table | {"check": {"all": checked.all, "rows": checked.rows}, "methods": methods})
        return
    rows = [["all columns", n_columns, checked.all, "", "", ""], *map(_trial_as_row, trials)]
    click.echo(show.table(["method", "columns", "accuracy", "stability", "seconds", ""], rows))
    click.echo(f"\nAccuracy is a random forest's. {_how_checked(checked, data)}")
    click.echo("Stability is the overlap of two folds' sets, from 0 to 1.")


def _trial_as_json(trial: "Trial") -> dict[str, object]:
    return {
        "method": trial.method,
        "size": len(trial.selected),
        "accuracy": trial.checked.kept,
        "stability": trial.checked.stability,
        "seconds": trial.seconds,
        "clearly_worse": trial.checked.is_clearly_worse,
        "selected": trial.selected,
    }


def _trial_as_row(trial: "Trial") -> list[object]:
    checked = trial.checked
    remark = "clearly worse" if checked.is_clearly_worse else ""
    return [trial.method, len(trial.selected), checked.kept, checked.stability, trial.seconds, remark]


def draw_selection(path: Path, selector: "ColumnSelector") -> None:
    """Write MHCC's cut, or another method's scores."""
    from lithier.report import diagrams

    outline = selector.outline()
    if "distances" in outline:
        _save(path, diagrams.cut(outline))
    else:
        _save(path, diagrams.scores(outline, selector.scores_[selector.ranking_], selector.score_name))


def draw_comparison(path: Path, trials: Sequence["Trial"], data: "FeatureTable") -> None:
    """Write the plot of accuracy against the number of columns."""
    from lithier.report import diagrams

    _save(path, diagrams.comparison(trials, data.frame.shape[1]))


def _save(path: Path, figure: "Figure") -> None:
    from lithier.files import write_all
    from lithier.report.charts import render

    write_all({path: render(figure, path.suffix[1:].lower())})
