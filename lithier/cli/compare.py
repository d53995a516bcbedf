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
    type=click.Choice(["accuracy", "macro_f1"]),
    default="accuracy",
    show_default=True,
    help="What is compared.",
)
@options.label_separator
@options.as_json
@options.reading
def command(
    a: Path, b: Path, metric: str, label_separator: str | None, as_json: bool, source: options.SourceOf
) -> None:
    """Test whether the predictions in A are better than those in B.

    Both are tables with the columns id, truth and label, and repeat if documents were tested more than once:
    from `lithier export`, or from any other tool.
    """
    from lithier.study.compare import compare

    found = compare(source(a), source(b), metric, label_separator)
    if as_json:
        options.print_json(found._asdict())
    else:
        click.echo(_readable(found, a, b))


def _readable(found: "Comparison", a: Path, b: Path) -> str:
    scores = escape.terminal_table(
        ["", "file", found.metric], [("A", str(a), found.a), ("B", str(b), found.b)]
    )
    interval = "no interval" if isnan(found.low) else f"95% interval {found.low:+.4f} to {found.high:+.4f}"
    p = "p < 0.0001" if found.p < 0.0001 else f"p = {found.p:.4f}"
    basis = f"By the bootstrap over {found.documents:,} documents"
    if found.repeats > 1:
        basis += f" and {found.repeats:,} repeats."
    else:
        basis += ". With one repeat, this holds for the two models as they were trained."
    return f"{scores}\n\nA - B = {found.effect:+.4f} ({interval}, {p}). {_verdict(found)}\n{basis}"


def _verdict(found: "Comparison") -> str:
    if found.low > 0:
        return "A is better."
    return "B is better." if found.high < 0 else "Neither is shown to be better."
