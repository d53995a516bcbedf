"""`lithier select`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from lithier.cli import options
from lithier.errors import LithierError, warn
from lithier.outputs import Output
from lithier.registry import Kind, of_kind

if TYPE_CHECKING:
    from lithier.formats.feature_table import FeatureTable
    from lithier.selection.check import CheckResult
    from lithier.selection.columns import ColumnSelector

_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_METHODS_OF_SETTING = {"tolerance": ["mhcc"], "fdr": ["auto", "conditional"], "smallest": ["conditional"]}


@click.command("select")
@click.argument("file", type=options.INPUT)
@click.option("--target", metavar="COL", help="The class column.  [default: detected, or else the last]")
@options.categorical
@options.numeric
@options.group
@click.option(
    "--method",
    type=click.Choice(list(of_kind(Kind.COLUMN_SELECTOR))),
    help="auto keeps the significant columns, and any others that a random forest needs.  [default: auto]",
)
@click.option(
    "--tolerance", type=float, help="For mhcc: the largest slope that counts as flat.  [default: 0]"
)
@click.option(
    "--fdr",
    type=click.FloatRange(0, 1, min_open=True),
    help="For auto and conditional: the false discovery rate.  [default: 0.05]",
)
@click.option(
    "--smallest", is_flag=True, default=None, help="For conditional: drop columns that others make redundant."
)
@click.option("--compare", is_flag=True, help="Check every method, and show them side by side.")
@click.option(
    "--check/--no-check", default=True, help="Cross-validate a forest on the kept columns.  [default: check]"
)
@options.jobs
@options.as_json
@click.option(
    "--plot", type=options.FILE, help="Draw the cut-off, the scores or the comparison, as .png, .svg or .pdf."
)
@click.option(
    "--out", type=options.FILE, help="Write the kept columns, the group and the class, values unchanged."
)
@options.overwrite
@options.reading
def command(
    file: Path,
    target: str | None,
    categorical: list[str] | Literal["all"],
    numeric: list[str],
    group: str | None,
    method: str | None,
    compare: bool,
    check: bool,
    jobs: int | None,
    as_json: bool,
    plot: Path | None,
    out: Path | None,
    overwrite: bool,
    source: options.SourceOf,
    **settings: Any,
) -> None:
    """Rank a table's columns by relevance to the class, choose how many to keep, and check the choice.

    FILE is CSV, TSV, JSON Lines, a workbook, ARFF, svmlight or Parquet, compressed or not.
    """
    from lithier.formats.feature_table import read_features
    from lithier.report.selection import selection_as_json, selection_as_text, warn_of_loss

    settings = {name: value for name, value in settings.items() if value is not None}
    if compare and (method or settings or out or not check):
        raise LithierError(
            "--compare checks every method at its defaults, so it cannot be combined with "
            "--method, --tolerance, --fdr, --smallest, --out or --no-check."
        )
    method = method or "auto"
    n_jobs = jobs or -1
    _check_settings(method, settings)
    _check_suffixes(plot, out)
    table_output = Output(out, [file], overwrite=overwrite) if out else None
    plot_output = Output(plot, [file], overwrite=overwrite) if plot else None
    data = read_features(source(file), target, categorical, group=group, numeric=numeric)
    if not out:
        data.rows.clear()  # only --out needs the original text of the cells
    if compare:
        _compare_methods(data, n_jobs, as_json, plot_output)
        return
    selector = _fit_selector(method, settings, data, n_jobs)
    checked = _cross_validate(selector, data, n_jobs) if check else None
    if table_output:
        _write_kept_columns(table_output, selector, data)
    if plot_output:
        from lithier.report import diagrams, figures  # Matplotlib is slow to import

        figures.save_figure(plot_output, diagrams.selection(selector))
    if as_json:
        options.print_json(selection_as_json(method, selector, data, checked))
    else:
        click.echo(selection_as_text(method, selector, data, checked))
    if checked:
        warn_of_loss(method, selector, checked)


def _check_settings(method: str, settings: dict[str, Any]) -> None:
    for name in settings:
        methods = _METHODS_OF_SETTING[name]
        if method not in methods:
            raise LithierError(f"--{name} applies only to --method {' or '.join(methods)}.")


def _check_suffixes(plot: Path | None, out: Path | None) -> None:
    from lithier.formats.writer import output_format

    if out:
        output_format(out)
    if plot and plot.suffix.lower() not in _PLOT_SUFFIXES:
        raise LithierError(f"{plot}: end the name with one of {', '.join(_PLOT_SUFFIXES)}.")


def _fit_selector(
    method: str, settings: dict[str, Any], data: "FeatureTable", n_jobs: int
) -> "ColumnSelector":
    from lithier.selection.check import ids_of_file, make_selector

    selector = make_selector(method, n_jobs, **settings)
    selector.fit_as_read(data.frame, data.labels, ids_of_file(data))
    if getattr(selector, "separated_", False):
        warn("The columns separate classes perfectly, so the p-values are doubtful.")
    return selector


def _cross_validate(selector: "ColumnSelector", data: "FeatureTable", n_jobs: int) -> "CheckResult | None":
    from lithier.selection.check import SelectionChecker
    from lithier.selection.forest import MIN_ROWS

    if len(data.frame) < MIN_ROWS:
        warn(f"With fewer than {MIN_ROWS} rows, the selection cannot be checked.")
        return None
    return SelectionChecker.of_file(data, n_jobs).check(selector)


def _write_kept_columns(output: Output, selector: "ColumnSelector", data: "FeatureTable") -> None:
    from lithier.formats.writer import write_columns

    # Without its groups, the reduced table would flatter the next model.
    group = [data.group.column] if data.group else []
    names = [*group, *data.frame.columns[selector.support_], data.target]
    categorical = [*group, *data.frame.select_dtypes("category"), data.target]
    write_columns(output, data.table, data.rows, names, categorical)


def _compare_methods(data: "FeatureTable", n_jobs: int, as_json: bool, plot: Output | None) -> None:
    from tqdm import tqdm

    from lithier.report.selection import comparison_as_json, comparison_as_text
    from lithier.selection.check import all_selectors, compare_selectors

    selectors = all_selectors(n_jobs)
    running = compare_selectors(selectors, data, n_jobs)
    with warnings.catch_warnings(record=True) as caught:
        trials = list(tqdm(running, "methods", len(selectors), leave=False, disable=None))
    messages = dict.fromkeys(str(warning.message) for warning in caught)  # the methods repeat most warnings
    for message in messages:
        warn(message)
    if plot:
        from lithier.report import diagrams, figures  # Matplotlib is slow to import

        figures.save_figure(plot, diagrams.comparison(trials, data.frame.shape[1]))
    if as_json:
        options.print_json(comparison_as_json(trials, data))
    else:
        click.echo(comparison_as_text(trials, data))
