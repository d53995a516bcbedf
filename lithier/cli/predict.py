"""`lithier predict`."""

from __future__ import annotations

import io
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from lithier.cli import options
from lithier.errors import LithierError
from lithier.formats.table import Layout, Table
from lithier.outputs import Output

if TYPE_CHECKING:
    from lithier.formats.source import Source

_FORMATS = {
    **dict.fromkeys(["", ".csv", ".txt"], "csv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    ".tsv": "tsv",
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".xlsx": "xlsx",
}


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=options.FILE)
@click.argument("file", type=options.INPUT, default="-")
@options.text
@options.category
@click.option(
    "--id", "id_name", metavar="COL", help="The id column to copy to the output.  [default: detected]"
)
@click.option("--keep", metavar="COL", multiple=True, help="Copy this column to the output too.")
@click.option("--keep-all", is_flag=True, help="Copy every column to the output.")
@click.option(
    "--prefix",
    metavar="P",
    default="",
    help="Put this before each new column's name, so that several models can fill one sheet.",
)
@click.option("--keep-empty", is_flag=True, help="Also write an output row for each empty row of a table.")
@click.option("--top-k", type=click.IntRange(1), default=1, metavar="N", help="Give the N best labels.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="Accept as many rows as possible at this precision, and flag the rest. Needs `train --cv` or "
    "`calibrate`.",
)
@click.option("--threshold", type=click.FloatRange(0, 1), default=0.0, help="Give no label below this score.")
@click.option("--explain", is_flag=True, help="Show the terms that drove each prediction.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["csv", "tsv", "jsonl"]),
    help="The output format.  [default: from the name of --out, or csv]",
)
@click.option(
    "--out",
    type=options.FILE,
    default="-",
    help="Write to this .csv, .tsv, .jsonl, .parquet or .xlsx file. A workbook has the texts too.",
)
@options.overwrite
@options.jobs
@options.reading_texts
def command(
    model_path: Path,
    file: Path,
    text: tuple[str, ...],
    category: tuple[str, ...],
    id_name: str | None,
    keep: Sequence[str],
    keep_all: bool,
    prefix: str,
    keep_empty: bool,
    top_k: int,
    precision: float | None,
    threshold: float,
    explain: bool,
    output_format: str | None,
    out: Path,
    overwrite: bool,
    jobs: int | None,
    source: options.SourceOf,
) -> None:
    """Label texts, writing one output row per input row, in order.

    FILE is anything that `train` reads, or plain lines. If it is omitted or -, standard input is read, and
    each line is labelled as it arrives. There, a malformed line of JSON or of plain text gets a row with the
    flag `error`, and the exit status is 1 at the end.
    """
    from lithier.formats.parquet import import_pyarrow
    from lithier.formats.reader import start_opening

    output_format = output_format or _format_from_suffix(out)
    if output_format == "parquet":
        import_pyarrow(str(out))
    output = Output(out, [file, model_path], overwrite=overwrite)
    rows = source(file)._replace(part="test", keep_empty=keep_empty, in_small_blocks=True)
    open_table = start_opening(rows)  # before the imports, which take as long as a large workbook does

    from lithier.formats.answers import check_prefix_is_free
    from lithier.formats.layout import input_columns
    from lithier.formats.source import Dialogue
    from lithier.formats.table import TEXT_NAMES
    from lithier.model.answer_columns import AnswerColumns
    from lithier.model.output import PredictionWriter
    from lithier.model.storage import load_model

    model = load_model(model_path)
    named = options.check_columns(model.layout, Layout(text, category))

    def answer(table: Table) -> None:
        texts, categories = input_columns(table, named, model.layout)
        carried = _columns_to_copy(table, id_name, keep, keep_all)
        check_prefix_is_free(table, carried, prefix)
        if output_format == "xlsx":
            writer.write_workbook(table, texts + categories, carried, output)
        elif output_format == "parquet":
            writer.write_parquet(table, texts + categories, carried, output)
        else:
            with _open_text(output, output_format) as stream:
                writer.write(table, texts + categories, carried, stream)

    is_live = rows.is_live and not file.is_dir()
    if is_live:
        needed = [*(named.text or model.layout.text), *(named.category or model.layout.category)]
        needed += [name for name in (id_name, *keep) if name]
        # Nobody waits for a row of a file, so there the first rows can wait until the columns are known.
        early = answer if output.is_stdout else None
        dialogue = Dialogue(
            columns=list(dict.fromkeys(needed)), n_inputs=len(model.layout.inputs), answer_early=early
        )
        rows = rows._replace(dialogue=dialogue)
    columns = AnswerColumns(
        model,
        output_format=output_format,
        top_k=top_k,
        precision=precision,
        threshold=threshold,
        explain=explain,
        prefix=prefix,
    )
    writer = PredictionWriter(columns, jobs or -1, is_live)
    # A one-column model also accepts plain lines, unless the first line is a known column name.
    headers = None
    if not text and len(model.layout.inputs) == 1:
        headers = [*model.layout.text, *TEXT_NAMES]
    if output_format == "xlsx" and not is_live:
        _check_rows_fit_a_sheet(rows, headers)
    with open_table(rows, headers) as table:
        answer(table)
    writer.warn_of_flags_and_drift()
    writer.raise_if_malformed()


def _columns_to_copy(table: Table, id_name: str | None, keep: Sequence[str], keep_all: bool) -> list[int]:
    """Return the positions of the columns that go to the output. Each that is named must exist."""
    from lithier.formats.layout import id_column

    id_position = table.find(id_name) if id_name else id_column(table)
    kept = [table.find(name) for name in keep]
    if keep_all:
        return list(range(len(table.columns)))
    if id_position is None:
        return kept
    return [id_position, *kept]


def _check_rows_fit_a_sheet(rows: Source, headers: Collection[str] | None) -> None:
    """Count the rows before any is labelled, since that takes a fiftieth of the time that writing does."""
    from lithier.formats.reader import WORKBOOK_FORMATS, format_of, open_table
    from lithier.formats.workbooks.writer import check_size

    with warnings.catch_warnings(action="ignore"):  # they come when the file is read again
        if format_of(rows) in WORKBOOK_FORMATS:
            return
        with open_table(rows, headers) as table:
            for n_rows in accumulate(len(block) for block in table.blocks):
                check_size(n_rows, 0)


def _format_from_suffix(out: Path) -> str:
    suffix = out.suffix.lower()
    if suffix not in _FORMATS:
        raise LithierError(
            f"{out}: end the name with .csv, .tsv, .jsonl, .parquet or .xlsx, or give --format."
        )
    return _FORMATS[suffix]


@contextmanager
def _open_text(output: Output, output_format: str) -> Iterator[IO[str]]:
    if output.is_stdout:
        stream = click.open_file("-", "w", encoding="utf-8")
        yield stream
        stream.flush()
        return
    is_json = output_format == "jsonl"  # which allows no byte-order mark, whatever the file's name
    with (
        output.open(exact=is_json) as binary,
        io.TextIOWrapper(binary, encoding="utf-8", newline="") as stream,
    ):
        yield stream
