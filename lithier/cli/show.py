"""Print to the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

import click

from lithier import escape


def as_json(value: Any) -> None:
    """Print JSON, which is UTF-8 whatever the terminal's encoding."""
    click.echo(escape.json_text(value, indent=1).encode())


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """A table in plain text. Text stays as it is, even where it looks like a number."""
    from tabulate import tabulate

    def cell(value: Any) -> str:
        return f"{value:.4f}" if isinstance(value, float) else escape.terminal(str(value))

    listed = list(rows)
    alignment = ["left" if isinstance(value, str) else "right" for value in listed[0]] if listed else None
    return tabulate(
        [list(map(cell, row)) for row in listed], header, disable_numparse=True, colalign=alignment
    )
