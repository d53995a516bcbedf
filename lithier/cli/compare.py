"""`lithier compare`."""

from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lithier import escape
from lithier.cli import options

if TYPE_CHECKING:
    from lithier.study.compare import Comparison


@click.command("compare")
@click.argument("a", type=options.INPUT)
@click.argument("b", type=options.INPUT)
@click.option(
    "--metric",
    type=click.Choice(["accuracy", "macro_f1", "mcc"]),
    default="accuracy",
    show_default=True,
    help="The score to compare.",
)
@click.option("--truth", metavar="COL", help="The column of true labels, in two outputs of `predict`.")
@options.label_separator
@options.as_json
@options.reading_texts
def command(
    a: Path,
    b: Path,
    metric: str,
    truth: str | None,
    label_separator: str | None,
    as_json: bool,
    source: options.SourceOf,
) -> None:
    """Test whether the predictions in A are better than those in B.

    Both are tables with the columns id, truth and label, plus repeat if documents were tested more than once.
    They can come from `lithier export` or from any other tool. With --truth they are outputs of `predict`.
    """
    from lithier.study.compare import compare

    result = compare(source(a), source(b), metric, label_separator, truth)
    if as_json:
        options.print_json(result._asdict())
    else:
        click.echo(_format_comparison(result, a, b))


def _format_comparison(result: "Comparison", a: Path, b: Path) -> str:
    scores = escape.terminal_table(
        ["", "file", result.metric], [("A", str(a), result.a), ("B", str(b), result.b)]
    )
    interval = "no interval"
    if not isnan(result.low):
        interval = f"95% interval {result.low:+.4f} to {result.high:+.4f}"
    p = "p < 0.0001" if result.p < 0.0001 else f"p = {result.p:.4f}"
    basis = f"By the bootstrap over {result.documents:,} documents"
    if result.repeats > 1:
        basis += f" and {result.repeats:,} repeats."
    else:
        basis += ". With one repeat, this holds for the two models as they were trained."
    return f"{scores}\n\nA - B = {result.effect:+.4f} ({interval}, {p}). {_verdict(result)}\n{basis}"


def _verdict(result: "Comparison") -> str:
    if result.low > 0:
        return "A is better."
    if result.high < 0:
        return "B is better."
    return "Neither is shown to be better."
