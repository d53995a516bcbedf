"""The options that name the columns of a file of texts."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from lithier.formats.layout import Layout

text = click.option(
    "--text",
    metavar="COL",
    multiple=True,
    help="The column of texts; give it again for each further one.  [default: the obvious one]",
)
category = click.option(
    "--category", metavar="COL", multiple=True, help="A column of short codes to read too; may be repeated."
)
_label = click.option("--label", metavar="COL", help="The column of labels.  [default: the obvious one]")
_label_separator = click.option(
    "--label-separator", metavar="SEP", help="What stands between labels, where a text may have several."
)


def options(command: Callable) -> Callable:
    """Add all four options. The command gets their values as one `Layout`, called `named`."""

    @wraps(command)
    def with_layout(**values: Any) -> None:
        command(named=Layout(*(values.pop(field) for field in Layout._fields)), **values)

    return text(category(_label(_label_separator(with_layout))))
