from pathlib import Path
from typing import Any

import click

from lithier.cli import options, show
from lithier.errors import LithierError, warn
from lithier.registry import Kind, of_kind

_METHODS = of_kind(Kind.COLUMN_SELECTOR)
_PLOTS = (".png", ".svg", ".pdf")


@click.command("select")
@click.argument("file", type=options.INPUT)
@click.option("--target", metavar="COL", help="The class column.  [default: the obvious one, or the last]")
@click.option(
    "--categorical", metavar="COLS|all", help="Columns, with commas between, whose numbers are categories."
)
@click.option("--method", type=click.Choice(list(_METHODS)), default="mhcc", show_default=True)
@click.option(
    "--tolerance", type=float, help="For mhcc: a slope of at most this counts as level.  [default: 0]"
)
@options.as_json
@click.option("--plot", type=options.FILE, help="Draw the cut or the ranking, as .png, .svg or .pdf.")
@click.option("--out", type=options.FILE, help="Write the kept columns and the class, each cell as it was.")
@options.reading
def command(
    file: Path,
    target: str | None,
    categorical: str | None,
    method: str,
    tolerance: float | None,
    as_json: bool,
    plot: Path | None,
    out: Path | None,
    source: options.SourceOf,
) -> None:
    """Rank a table's columns by what they tell of its class, and choose how many to keep.

    FILE is CSV, TSV, JSON Lines, xlsx or ARFF, compressed or not.
    """
    from lithier.formats.feature_table import read_features
    from lithier.formats.writer import write_columns

    _check(file, method, tolerance, plot, out)
    named = "all" if categorical == "all" else [name for name in (categorical or "").split(",") if name]
    data = read_features(source(file), target, named)
    selector = _METHODS[method].load()(**{} if tolerance is None else {"tolerance": tolerance})
    selector.fit(data.frame, data.labels)
    if getattr(selector, "separated_", False):
        warn("The columns separate classes perfectly, so the p-values are doubtful.")
    ranking = data.frame.columns[selector.ranking_].tolist()
    result = {
        "method": method,
        "target": data.target,
        "rows": len(data.frame),
        "ranking": ranking,
        "selected": ranking[: selector.n_features_],
        "scores": dict(zip(ranking, selector.scores_[selector.ranking_].tolist(), strict=True)),
        "categorical": [name for name in ranking if data.frame[name].dtype == "category"],
    }
    if out:
        write_columns(out, data.table, data.rows, [*result["selected"], data.target])
    if plot:
        _draw(plot, selector.outline())
    if as_json:
        show.as_json(result)
    else:
        click.echo(_readable(result, selector.score_name))


def _check(file: Path, method: str, tolerance: float | None, plot: Path | None, out: Path | None) -> None:
    from lithier.formats.writer import output_format

    options.refuse_to_overwrite(out, file)
    if out:
        output_format(out)
    if plot and plot.suffix.lower() not in _PLOTS:
        raise LithierError(f"{plot}: end the name with one of {', '.join(_PLOTS)}.")
    if tolerance is not None and method != "mhcc":
        raise LithierError("--tolerance goes with --method mhcc alone.")


def _draw(path: Path, outline: dict[str, Any]) -> None:
    from lithier.files import write_all
    from lithier.report import charts, diagrams

    figure = diagrams.cut(outline) if "distances" in outline else diagrams.ranking(outline)
    write_all(path.parent, {path.name: charts.render(figure, path.suffix[1:].lower())})


def _readable(result: dict[str, Any], score_name: str) -> str:
    n_kept = len(result["selected"])
    rows = [
        [
            rank,
            name,
            "categories" if name in result["categorical"] else "numbers",
            score,
            "yes" if rank <= n_kept else "",
        ]
        for rank, (name, score) in enumerate(result["scores"].items(), 1)
    ]
    summary = "{method} keeps {0} of {1} columns for {target!r}, on {rows:,} rows.".format(
        n_kept, len(rows), **result
    )
    return f"{show.table(['rank', 'column', 'read as', score_name, 'kept'], rows)}\n\n{summary}"
