"""The options that name the columns of a file."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from lithier.errors import LithierError, some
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
_label = click.option(
    "--label",
    metavar="COL",
    multiple=True,
    callback=lambda context, option, names: names if len(names) > 1 else next(iter(names), None),
    help="The column of labels; or, given several times, a column of 0 and 1 for each label.  "
    "[default: the obvious one]",
)
label_separator = click.option(
    "--label-separator", metavar="SEP", help="What stands between labels, where a text may have several."
)
categorical = click.option(
    "--categorical",
    metavar="COLS|all",
    callback=lambda context, option, text: (
        text if text == "all" else list(filter(None, (text or "").split(",")))
    ),
    help="Columns, with commas between, whose numbers are categories.",
)


def options(command: Callable) -> Callable:
    """Add all four options. The command gets their values as one `Layout`, called `named`."""

    @wraps(command)
    def with_layout(**values: Any) -> None:
        command(named=Layout(*(values.pop(field) for field in Layout._fields)), **values)

    return text(category(_label(label_separator(with_layout))))


def matching(trained_on: Layout, named: Layout) -> Layout:
    """The named columns, provided that they stand one for one in the places of a model's own."""
    for flag, own, given in (
        ("--text", trained_on.text, named.text),
        ("--category", trained_on.category, named.category),
    ):
        if given and len(given) != len(own):
            has = f"{len(own)} such column(s): {some(own)}" if own else "no such column"
            raise LithierError(f"{flag} is given {len(given)} time(s), and the model reads {has}.")
    return named
