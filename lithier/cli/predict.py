from __future__ import annotations

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click

from lithier.cli import columns, options
from lithier.errors import LithierError
from lithier.formats.layout import Layout

_FORMATS = {"": "csv", ".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_TERMS_SHOWN = 5
_ROWS_A_BATCH, _SCORES_A_BATCH, _CHARACTERS_A_BATCH = 20_000, 200_000, 1_000_000


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=options.FILE)
@click.argument("file", type=options.INPUT, default="-")
@columns.text
@columns.category
@click.option(
    "--id", "id_name", metavar="COL", help="The id column to carry through.  [default: the obvious one]"
)
@click.option("--keep", metavar="COL", multiple=True, help="Carry this column through too.")
@click.option("--keep-empty", is_flag=True, help="Give a row out for each empty row of a table, too.")
@click.option("--top-k", type=click.IntRange(1), default=1, metavar="N", help="Give the N best labels.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="Accept as many rows as keep this precision, and flag the rest. Needs a model trained with --cv.",
)
@click.option("--threshold", type=click.FloatRange(0, 1), default=0.0, help="Give no label under this score.")
@click.option("--explain", is_flag=True, help="Show the terms that drove each prediction.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["csv", "tsv", "jsonl"]),
    help="[default: csv, or by --out]",
)
@click.option("--out", type=options.FILE, help="Write here instead of to standard output.")
@options.jobs
@options.reading
def command(
    model_path: Path,
    file: Path,
    text: tuple[str, ...],
    category: tuple[str, ...],
    id_name: str | None,
    keep: Sequence[str],
    keep_empty: bool,
    top_k: int,
    precision: float | None,
    threshold: float,
    explain: bool,
    output_format: str | None,
    out: Path | None,
    jobs: int | None,
    source: options.SourceOf,
) -> None:
    """Label texts: one row out for each row in, in order.

    FILE is anything that `train` reads, or plain lines. Without it, or as -, it is standard input, where each
    line is answered as it arrives.
    """
    gc.disable()  # collecting among the libraries' new objects would take a tenth of the start-up
    click.get_current_context().call_on_close(gc.enable)
    from lithier.cli.prediction_lines import PredictionLines
    from lithier.formats.labelled import id_column, input_columns
    from lithier.formats.names import TEXT_NAMES
    from lithier.formats.reader import open_table
    from lithier.model.archive import load
    from lithier.model.prediction import Predictor, Request
    from lithier.text.inputs import Inputs, as_texts

    options.check_output(out, file, model_path)
    output_format = output_format or _format_of(out)
    model = load(model_path)
    named = columns.matching(model.layout, Layout(text, category))
    n_terms = _TERMS_SHOWN if explain else 0
    request = Request(min(top_k, len(model.classes)), threshold, precision, n_terms, jobs or -1)
    predictor = Predictor(model, request)
    gc.freeze()
    gc.enable()
    # A model of one column also takes plain lines, unless the first of them is a header that it knows.
    headers = None if text or len(model.layout.inputs) > 1 else [*model.layout.text, *TEXT_NAMES]
    rows = source(file)._replace(part="test", keep_empty=keep_empty)
    with open_table(rows, headers) as table, _output(out) as stream:
        at_texts, at_categories = input_columns(table, named, model.layout)
        places = [table.find(id_name) if id_name else id_column(table), *map(table.find, keep)]
        carried = {table.columns[place]: place for place in places if place is not None}
        lines = PredictionLines(model, request, carried, output_format, stream.isatty())
        stream.write(lines.header())
        for batch in table.batches(
            min(_ROWS_A_BATCH, 1 + _SCORES_A_BATCH // request.top_k), _CHARACTERS_A_BATCH
        ):
            cells = [as_texts([row.cells[place] for row in batch]) for place in at_texts + at_categories]
            predictions = predictor.predict(Inputs(cells, len(at_texts)))
            stream.write("".join(map(lines.line, batch, predictions)))
            stream.flush()
    predictor.warn_of_findings()


def _format_of(out: Path | None) -> str:
    suffix = out.suffix.lower() if out else ""
    if suffix not in _FORMATS:
        raise LithierError(f"{out}: end the name with .csv, .tsv or .jsonl, or give --format.")
    return _FORMATS[suffix]


@contextmanager
def _output(path: Path | None) -> Iterator[IO[str]]:
    from lithier.files import atomic

    if path is None or str(path) == "-":
        yield (stream := click.open_file("-", "w", encoding="utf-8"))
        stream.flush()
    else:
        with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
            yield stream
