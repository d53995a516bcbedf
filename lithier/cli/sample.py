"""`lithier sample`."""

from pathlib import Path

import click

from lithier.cli import options
from lithier.outputs import Output


@click.command("sample")
@click.argument("file", type=options.INPUT)
@click.option("--rows", "n_rows", type=click.IntRange(1), required=True, metavar="N", help="How many rows.")
@click.option(
    "--out",
    type=options.FILE,
    required=True,
    help="The file to write, as .csv, .tsv, .xlsx or .jsonl; - prints CSV.",
)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="The random seed.")
@options.reading_texts
def command(file: Path, n_rows: int, out: Path, overwrite: bool, seed: int, source: options.SourceOf) -> None:
    """Draw random rows for a person to code.

    The copy has an empty column `label`. Once that is filled in, `calibrate` reads it.
    """
    from lithier.formats.sample import write_sample
    from lithier.formats.writer import output_format

    output_format(out, ".csv")
    # Even an unchanged sample may be open on someone's screen, half filled in.
    output = Output(out, [file], overwrite=overwrite, must_be_new=True)
    n_drawn, n_all = write_sample(source(file)._replace(part="test"), output, n_rows, seed)
    click.echo(
        f"Wrote {n_drawn:,} of {n_all:,} rows to {output}. Fill in `label` in every row, "
        "with `none` where no code fits.",
        err=output.is_stdout,
    )
