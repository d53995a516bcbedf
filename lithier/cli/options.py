"""The options that several commands share, and the printing of JSON."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lithier import escape
from lithier.errors import LithierError, quoted_list
from lithier.files import check_destination
from lithier.formats.table import Layout

if TYPE_CHECKING:
    from lithier.formats.source import Source
SourceOf = Callable[..., "Source"]  # takes a path, and other fields of `Source` as keywords


def _parse_label(
    context: click.Context, option: click.Parameter, names: tuple[str, ...]
) -> str | tuple[str, ...] | None:
    if len(names) > 1:
        return names
    return next(iter(names), None)


def _parse_names(context: click.Context, option: click.Parameter, text: str | None) -> list[str]:
    if text is None:
        return []
    return [name for name in text.split(",") if name]


def _parse_names_or_all(context: click.Context, option: click.Parameter, text: str | None) -> str | list[str]:
    if text == "all":
        return text
    return _parse_names(context, option, text)


INPUT = click.Path(exists=True, allow_dash=True, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)
jobs = click.option(
    "--jobs", "-j", type=click.IntRange(1), help="The number of threads.  [default: all cores]"
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
overwrite = click.option(
    "--overwrite",
    is_flag=True,
    help="Replace an output file that was changed, or that lithier did not write.",
)
text = click.option(
    "--text",
    metavar="COL",
    multiple=True,
    help="The column of texts; repeat it for several columns.  [default: detected]",
)
category = click.option(
    "--category", metavar="COL", multiple=True, help="A categorical column to use too; may be repeated."
)
_label = click.option(
    "--label",
    metavar="COL",
    multiple=True,
    callback=_parse_label,
    help="The column of labels; or, if repeated, one 0/1 column per label.  [default: detected]",
)
label_separator = click.option(
    "--label-separator",
    metavar="SEP",
    help="The separator between labels, if a text can have several; `none` if a;b is one class.",
)
categorical = click.option(
    "--categorical",
    metavar="COLS|all",
    callback=_parse_names_or_all,
    help="Comma-separated columns whose numbers are categories, or all.",
)
numeric = click.option(
    "--numeric",
    metavar="COLS",
    callback=_parse_names,
    help="Comma-separated columns whose numbers are measures, though they look like ids.",
)
group = click.option(
    "--group",
    metavar="COL",
    help="The column whose equal values stay in one fold, or '' for none.  [default: a repeated id]",
)


def reading(command: Callable) -> Callable:
    """Add the options for reading a file. The command gets `source`, which applies them to a path."""

    @wraps(command)
    def with_source(input_format: str | None, **others: Any) -> None:
        from lithier.formats.source import DECLARED, Source

        declared = {key: others.pop(key) for key in DECLARED}
        command(source=partial(Source, format=input_format, **declared), **others)

    formats = click.Choice(
        ["csv", "jsonl", "xlsx", "xls", "ods", "parquet", "arff", "svmlight", "fasttext", "lines"]
    )
    decorated: Callable = with_source
    for option in (
        click.option(
            "--header-row",
            type=click.IntRange(1),
            metavar="N",
            help="The line, or the sheet's row, on which the table starts.  [default: below any title]",
        ),
        click.option(
            "--header/--no-header",
            default=None,
            help="Whether the first row names the columns.  [default: unless it looks like data]",
        ),
        click.option(
            "--quoting",
            type=click.Choice(["double", "backslash", "none"]),
            help='A quote in a cell is "" (double) or \\" (backslash), or plain (none).  [default: detected]',
        ),
        click.option(
            "--delimiter",
            metavar="C",
            help="What separates the cells: a character, tab, space, spaces or none.  [default: detected]",
        ),
        click.option("--input-format", type=formats, help="The file's format.  [default: from its name]"),
        click.option("--sheet", help="The sheet of a workbook.  [default: the first with a table]"),
        click.option("--encoding", help="The text encoding.  [default: detected]"),
    ):
        decorated = option(decorated)
    return decorated


def reading_texts(command: Callable) -> Callable:
    """Add the options of `reading`, and the one that says whether a file is the output of `predict`."""

    @wraps(command)
    def with_declaration(source: SourceOf, predicted: bool | None, **others: Any) -> None:
        command(source=partial(source, predicted=predicted), **others)

    option = click.option(
        "--predicted/--not-predicted",
        default=None,
        help="Whether columns such as label, score and flag are a model's answers.  [default: by their mark]",
    )
    return reading(option(with_declaration))


def columns(command: Callable) -> Callable:
    """Add --text, --category, --label and --label-separator. The command gets them as a `Layout`, `named`."""

    @wraps(command)
    def with_layout(**values: Any) -> None:
        from lithier.formats.labels import declared_separator

        fields = {field: values.pop(field) for field in Layout._fields}
        fields["label_separator"] = declared_separator(fields["label_separator"])
        command(named=Layout(**fields), **values)

    return text(category(_label(label_separator(with_layout))))


def check_columns(trained_on: Layout, named: Layout) -> Layout:
    """Return the named columns, after checking that there are as many as the model was trained on."""
    for flag, expected, given in (
        ("--text", trained_on.text, named.text),
        ("--category", trained_on.category, named.category),
    ):
        if given and len(given) != len(expected):
            has = "no such column"
            if expected:
                has = f"{len(expected)} such column(s): {quoted_list(expected)}"
            raise LithierError(f"{flag} is given {len(given)} time(s), and the model reads {has}.")
    return named


def check_model_output(path: Path, *inputs: Path) -> None:
    """Raise an error, before any work starts, if a model cannot be written there."""
    from lithier.model.array_file import check_replaceable

    if str(path) == "-":
        raise LithierError("A model cannot be written to standard output. Give it a file name.")
    check_destination(path, inputs)
    check_replaceable(path)


def print_json(value: Any) -> None:
    """Print JSON as UTF-8, whatever the terminal's encoding."""
    click.echo(escape.json_text(value, indent=1).encode())
