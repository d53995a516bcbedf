"""Options that several commands share."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lithier.files import check_not_an_input, check_writable

if TYPE_CHECKING:
    from lithier.formats.reader import Source

SourceOf = Callable[..., "Source"]  # takes a path, and further fields of `Source` by name

INPUT = click.Path(exists=True, allow_dash=True, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)

jobs = click.option("--jobs", "-j", type=click.IntRange(1), help="Threads.  [default: all cores]")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def reading(command: Callable) -> Callable:
    """Add the options on how to read a file. The command gets `source`, which applies them to a path."""

    @wraps(command)
    def with_source(
        encoding: str | None, sheet: str | None, input_format: str | None, header: bool | None, **others: Any
    ) -> None:
        from lithier.formats.reader import Source

        source = partial(Source, encoding=encoding, sheet=sheet, format=input_format, header=header)
        command(source=source, **others)

    formats = click.Choice(["csv", "jsonl", "xlsx", "parquet", "arff", "svmlight", "fasttext", "lines"])
    decorated: Callable = with_source
    for option in (
        click.option(
            "--header/--no-header",
            default=None,
            help="Whether the first row names the columns.  [default: unless it looks like data]",
        ),
        click.option("--input-format", type=formats, help="The file's format.  [default: by its name]"),
        click.option("--sheet", help="The sheet of a workbook.  [default: the first with a table]"),
        click.option("--encoding", help="The text encoding.  [default: detected]"),
    ):
        decorated = option(decorated)
    return decorated


def check_output(output: Path | None, *inputs: Path) -> None:
    """Before the work starts, refuse an output file that is also an input or that cannot be written."""
    if output is None or str(output) == "-":
        return
    check_not_an_input(output, inputs)
    if output.is_file() or not output.exists():  # a pipe or a device is written in place
        check_writable(output.resolve().parent)
