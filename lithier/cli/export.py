"""`lithier export`."""

from collections.abc import Sequence
from pathlib import Path

import click

from lithier.cli import options
from lithier.errors import LithierError
from lithier.outputs import Output


@click.command("export")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--where",
    "conditions",
    metavar="KEY=VALUE",
    multiple=True,
    help="Export only the matching cells, as in classifier=svm; may be repeated.",
)
@click.option("--confusions", is_flag=True, help="Write the confusion matrices instead.")
@click.option(
    "--out", type=options.FILE, default="-", help="The CSV file to write.  [default: standard output]"
)
@options.overwrite
def command(folder: Path, conditions: Sequence[str], confusions: bool, out: Path, overwrite: bool) -> None:
    """Write a run's predictions, or its confusion matrices, as CSV.

    FOLDER is where `lithier run` wrote a config's report. To get a file for `lithier compare`, choose one
    method and one data set with --where.
    """
    from lithier.study.export import PREDICTIONS_FILE, chosen_cells, confusion_lines, prediction_lines

    if out.suffix.lower() not in ("", ".csv", ".txt"):
        raise LithierError(f"{out}: an export is CSV. End the name with .csv.")
    output = Output(out, [folder / PREDICTIONS_FILE], overwrite=overwrite)
    cells = chosen_cells(folder, conditions)
    parts = confusion_lines(cells) if confusions else prediction_lines(cells)
    with output.open() as stream:
        for part in parts:
            stream.write(part.encode())
