import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from lithier import escape
from lithier.cli import options
from lithier.errors import LithierError, warn

Records = Iterable[dict[str, Any]]
_FORMATS = {"": "csv", ".csv": "csv", ".txt": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_OWN_KEYS = ("label", "score", "flag", "top", "terms")


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=options.FILE)
@click.argument("file", type=options.INPUT, default="-")
@options.text
@click.option(
    "--id", "id_name", metavar="COL", help="The id column to carry through.  [default: the obvious one]"
)
@click.option("--keep", metavar="COL", multiple=True, help="Carry this column through too.")
@click.option("--top-k", type=click.IntRange(1), default=1, metavar="N", help="Give the N best labels.")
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
    text: str | None,
    id_name: str | None,
    keep: Sequence[str],
    top_k: int,
    threshold: float,
    explain: bool,
    output_format: str | None,
    out: Path | None,
    jobs: int | None,
    source: options.SourceOf,
) -> None:
    """Label texts: one row out for each row in, in order.

    FILE is anything that `train` reads, or plain lines. Without it, or as -, it is standard input.
    """
    from lithier.formats.labelled import id_column, input_columns
    from lithier.formats.layout import Layout
    from lithier.formats.names import TEXT_NAMES
    from lithier.formats.reader import open_table
    from lithier.model.archive import load
    from lithier.model.prediction import Predictor

    options.refuse_to_overwrite(out, file, model_path)
    output_format = output_format or _format_of(out)
    as_json = output_format == "jsonl"
    model = load(model_path)
    predictor = Predictor(
        model, min(top_k, len(model.classes)), threshold, n_terms=5 * explain, n_jobs=jobs or -1
    )
    headers = None if text else [*model.layout.text, *TEXT_NAMES]
    with open_table(source(file), headers) as table, _output(out) as stream:
        [at_text], _ = input_columns(table, Layout((text,) if text else ()), model.layout)
        places = [table.find(id_name) if id_name else id_column(table), *map(table.find, keep)]
        carried = {_free_name(table.columns[place]): place for place in places if place is not None}
        records = (
            {
                name: _typed(row.cells[place]) if as_json else row.cells[place]
                for name, place in carried.items()
            }
            | record
            for row, record in predictor.predict(table.rows, at_text)
        )
        if as_json:
            stream.writelines(
                json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records
            )
        else:
            _write_csv(
                stream,
                records,
                list(carried),
                predictor.top_k,
                explain,
                "\t" if output_format == "tsv" else ",",
            )
    if predictor.flags:
        warn(
            "Flagged rows: " + ", ".join(f"{count:,} {flag}" for flag, count in predictor.flags.items()) + "."
        )


def _format_of(out: Path | None) -> str:
    suffix = out.suffix.lower() if out else ""
    if suffix not in _FORMATS:
        raise LithierError(f"{out}: end the name with .csv, .tsv or .jsonl, or give --format.")
    return _FORMATS[suffix]


def _free_name(column: str) -> str:
    return f"input_{column}" if column in _OWN_KEYS else column


def _typed(cell: str) -> Any:
    return getattr(cell, "value", cell)


@contextmanager
def _output(path: Path | None) -> Iterator[IO[str]]:
    from lithier.files import atomic

    if path is None or str(path) == "-":
        yield (stream := click.open_file("-", "w", encoding="utf-8"))
        stream.flush()
    else:
        with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
            yield stream


def _write_csv(
    stream: IO[str], records: Records, carried: list[str], top_k: int, explain: bool, delimiter: str
) -> None:
    def write(cells: list) -> None:
        shown = (
            [escape.terminal(each) if isinstance(each, str) else each for each in cells]
            if to_terminal
            else cells
        )
        stream.write(escape.csv_line(shown, delimiter))

    to_terminal = stream.isatty()
    first = [*carried, "label", "score", "flag"]
    runners_up = [f"{key}_{rank}" for rank in range(2, top_k + 1) for key in ("label", "score")]
    write(first + runners_up + ["terms"] * explain)
    for record in records:
        others = [value for each in record.get("top", [])[1:] for value in each.values()]
        terms = ["; ".join(each["term"] for each in record["terms"])] if explain else []
        write([*map(record.get, first), *others, *[None] * (len(runners_up) - len(others)), *terms])
