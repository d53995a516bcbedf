"""`lithier evaluate`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lithier import escape
from lithier.cli import options
from lithier.formats.table import Layout

if TYPE_CHECKING:
    from lithier.model.evaluation import Evaluation

_MAX_CLASSES_SHOWN = 30
_OTHER_TOTALS = (
    "macro_precision",
    "macro_recall",
    "macro_f1",
    "micro_f1",
    "calibration_error",
    "mean_probability",
    "precision_at_1",
    "precision_at_3",
    "precision_at_5",
)


@click.command("evaluate")
@click.argument("model_path", metavar="MODEL", type=options.FILE)
@click.argument("file", type=options.INPUT)
@options.columns
@click.option(
    "--top-k", type=click.IntRange(1), default=5, show_default=True, help="The k of top-k accuracy."
)
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="Score by class the rows that are accepted at this precision.  [default: 0.95, if it is in reach]",
)
@options.as_json
@options.jobs
@options.reading_texts
def command(
    model_path: Path,
    file: Path,
    named: Layout,
    top_k: int,
    precision: float | None,
    as_json: bool,
    jobs: int | None,
    source: options.SourceOf,
) -> None:
    """Score a model on labelled texts that it was not trained on."""
    from lithier.formats.corpus import read_texts
    from lithier.model.evaluation import evaluate
    from lithier.model.storage import load_model
    from lithier.text.inputs import Inputs

    model = load_model(model_path)
    named = options.check_columns(model.layout, named)
    data = read_texts(source(file)._replace(part="test"), named, model.layout, model.codes)
    inputs = Inputs.of_columns(data.columns, len(data.layout.text))
    scores = evaluate(model, inputs, data.as_sets, top_k, jobs or -1, precision)
    if as_json:
        options.print_json(scores)
    else:
        click.echo(_format_scores(scores))


def _format_scores(scores: Evaluation) -> str:
    classes = sorted(scores["per_class"], key=lambda row: -row["support"])
    more = ""
    if len(classes) > _MAX_CLASSES_SHOWN:
        more = f", the {_MAX_CLASSES_SHOWN} largest (--json has all)"
    accepted = scores.get("accepted_by_class", [])
    worst = "the worst first"
    if len(accepted) > _MAX_CLASSES_SHOWN:
        worst = f"the {_MAX_CLASSES_SHOWN} worst"
    sections: dict[str, Sequence[Mapping[str, object]] | None] = {
        "Accuracy at each level of the code tree (1 is the top)": scores.get("accuracy_by_level"),
        "What predict --precision accepts": scores.get("asked_precisions"),
        f"Accepted rows by class at {scores.get('accepted_at')}, {worst}": accepted[:_MAX_CLASSES_SHOWN],
        "Errors by level (1 is the root; 0 is a label that the model lacks)": scores.get("errors_by_level"),
        "Accuracy against coverage (see predict --threshold)": scores.get("coverage"),
        "Commonest confusions": scores.get("confusions"),
        f"Classes{more}": classes[:_MAX_CLASSES_SHOWN],
    }
    tables = [_format_totals(scores)]
    for title, rows in sections.items():
        if rows:
            header = list(rows[0])
            cells = [list(row.values()) for row in rows]
            tables.append(f"{title}\n{escape.terminal_table(header, cells)}")
    return "\n\n".join(tables)


def _format_totals(scores: Evaluation) -> str:
    accuracy = "exact sets" if "micro_f1" in scores else "accuracy"
    names = {"n": "texts", "accuracy": accuracy, "top_k_accuracy": f"top-{scores['top_k']} accuracy"}
    names |= {key: key.replace("_", " ") for key in _OTHER_TOTALS}
    totals = [(name, scores.get(key)) for key, name in names.items() if key in scores]
    return escape.terminal_table([], totals)
