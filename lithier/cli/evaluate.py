from pathlib import Path
from typing import Any

import click

from lithier.cli import options, show

_MOST_CLASSES_SHOWN = 30


@click.command("evaluate")
@click.argument("model_path", metavar="MODEL", type=options.FILE)
@click.argument("file", type=options.INPUT)
@options.text
@options.label
@click.option(
    "--top-k", type=click.IntRange(1), default=5, show_default=True, help="The k of top-k accuracy."
)
@options.as_json
@options.jobs
@options.reading
def command(
    model_path: Path,
    file: Path,
    text: str | None,
    label: str | None,
    top_k: int,
    as_json: bool,
    jobs: int | None,
    source: options.SourceOf,
) -> None:
    """Score a model on labelled texts that it was not trained on."""
    from lithier.formats.labelled import read_texts
    from lithier.formats.layout import Layout
    from lithier.model.archive import load
    from lithier.model.evaluation import evaluate

    model = load(model_path)
    data = read_texts(
        source(file),
        Layout((text,) if text else (), label=label),
        model.layout,
    )
    scores = evaluate(model, data.texts, data.labels, top_k, jobs or -1)
    if as_json:
        show.as_json(scores)
    else:
        click.echo(_readable(scores))


def _readable(scores: dict[str, Any]) -> str:
    totals = {
        "texts": scores["n"],
        "accuracy": scores["accuracy"],
        f"top-{scores['top_k']} accuracy": scores["top_k_accuracy"],
        **{f"macro {key}": scores[f"macro_{key}"] for key in ("precision", "recall", "f1")},
    }
    classes = sorted(scores["per_class"], key=lambda each: -each["support"])
    more = f", the {_MOST_CLASSES_SHOWN} largest (--json has all)" * (len(classes) > _MOST_CLASSES_SHOWN)
    sections = {
        "Errors by level (1 is the root; 0 is a label that the model lacks)": scores["errors_by_level"],
        "Accuracy against coverage (see predict --threshold)": scores["coverage"],
        "Commonest confusions": scores["confusions"],
        f"Classes{more}": classes[:_MOST_CLASSES_SHOWN],
    }
    tables = [
        f"{title}\n{show.table(list(rows[0]), (list(row.values()) for row in rows))}"
        for title, rows in sections.items()
        if rows
    ]
    return "\n\n".join([show.table([], totals.items()), *tables])
