"""`lithier calibrate`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lithier import escape
from lithier.cli import options
from lithier.errors import quoted_list
from lithier.formats.table import Layout

if TYPE_CHECKING:
    from lithier.model.checked_sample import Reach, SampleReport


@click.command("calibrate")
@click.argument("model_path", metavar="MODEL", type=options.FILE)
@click.argument("files", metavar="FILE...", type=options.INPUT, nargs=-1, required=True)
@click.option("--out", type=options.FILE, required=True, help="The model to write; it may be MODEL itself.")
@options.columns
@options.as_json
@options.jobs
@options.reading_texts
def command(
    model_path: Path,
    files: Sequence[Path],
    out: Path,
    named: Layout,
    as_json: bool,
    jobs: int | None,
    source: options.SourceOf,
) -> None:
    """Fit a model's probabilities and thresholds to a checked sample.

    Each FILE is a random sample of the real work, as `sample` draws it, in which a person has labelled every
    row. `predict --precision` then holds on that work with 90% confidence.
    """
    from lithier.formats.corpora import join_corpora
    from lithier.formats.sample import read_sample
    from lithier.model.checked_sample import calibrate_model
    from lithier.model.provenance import InputFile
    from lithier.model.storage import load_model, save_model
    from lithier.text.inputs import Inputs

    options.check_model_output(out, *files)
    model = load_model(model_path)
    named = options.check_columns(model.layout, named)
    sources = [source(file) for file in files]
    parts = [read_sample(file, named, model.layout, model.codes) for file in sources]
    data = join_corpora(parts)
    inputs = Inputs.of_columns(data.columns, len(data.layout.text))
    described = [InputFile.of(file, len(part.rows)) for file, part in zip(sources, parts, strict=True)]
    model, report = calibrate_model(model, inputs, data.as_sets, described, jobs or -1)
    save_model(out, model)
    if as_json:
        options.print_json(vars(report) | {"precisions": [reach._asdict() for reach in report.precisions]})
        return
    n_rows = model.calibrated_on.rows if model.calibrated_on else 0
    columns = quoted_list(dict.fromkeys(name for part in parts for name in part.layout.label_columns))
    click.echo(f"Calibrated on {n_rows:,} checked rows ({columns}), and wrote {out}.")
    click.echo(_format_report(report, several_labels=bool(model.sets), has_tree=bool(model.taxonomy)))


def _format_report(report: SampleReport, several_labels: bool, has_tree: bool) -> str:
    measure = "Precision at 1" if several_labels else "Accuracy"
    lines = [f"{measure}: {report.accuracy:.4f} (95% interval {report.low:.4f} to {report.high:.4f})."]
    if report.unknown_labels:
        lines.append(
            f"{report.unknown_labels:,} row(s) have a label that is not a class, and count as errors."
        )
    shares = ["asked", "coverage"]
    if has_tree:
        shares.append("by_ancestors")
    rows = []
    for reach in report.precisions:
        cells = [getattr(reach, name) for name in shares]
        precision = "" if reach.precision is None else reach.precision
        rows.append([*cells, precision, _remark(reach)])
    table = escape.terminal_table([*shares, "precision", ""], rows)
    return "\n".join([*lines, "", "What predict --precision accepts of the sample", table])


def _remark(reach: Reach) -> str:
    if reach.more_rows == 0:
        return ""
    problem = "full codes are out of reach" if reach.coverage else "out of reach"
    if reach.more_rows:
        return f"{problem}: about {reach.more_rows:,} more rows would do"
    return f"{problem}: more rows would not help"
