"""`lithier sample`."""

from pathlib import Path

import click

from lithier.cli import options
from lithier.errors import LithierError


@click.command("sample")
@click.argument("file", type=options.INPUT)
@click.option("--rows", "n_rows", type=click.IntRange(1), required=True, metavar="N", help="How many rows.")
@click.option(
    "--out",
    type=options.FILE,
    required=True,
    help="The file to write, as .csv, .tsv, .xlsx or .jsonl; - prints CSV.",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="The random seed.")
@options.reading
def command(file: Path, n_rows: int, out: Path, seed: int, source: options.SourceOf) -> None:
    """Draw random rows for a person to code.

    The copy has an empty column `label`. Once that is filled in, `calibrate` reads it.
    """
    from lithier.formats.sample import write_sample
    from lithier.formats.writer import output_format

    output_format(out, ".csv")
    options.check_output(out, file)
    if out.is_file() and out.stat().st_size:
        raise LithierError(
            f"{out} exists, and may hold a person's labels. Write to another file, or delete it."
        )
    n_drawn, n_all = write_sample(source(file)._replace(part="test"), out, n_rows, seed)
    where = "standard output" if str(out) == "-" else out
    click.echo(
        f"Wrote {n_drawn:,} of {n_all:,} rows to {where}. Fill in `label` in every row, "
        "with `none` where no code fits.",
        err=str(out) == "-",
    )
