from pathlib import Path
from typing import Any

import click

from lithier.cli import options
from lithier.errors import some, warn


@click.command("train")
@click.argument("file", type=options.INPUT)
@click.option("--model", "path", type=options.FILE, required=True, help="The file to write.")
@options.text
@options.label
@click.option(
    "--delta",
    type=float,
    help="In (0, 1]; a smaller one puts more classes in several groups.  [default: 0.6]",
)
@click.option("--beam", type=int, help="How many groups a text may visit.  [default: 4]")
@click.option("--cost", "C", type=float, help="The SVMs' C.  [default: 2]")
@click.option("--prune", type=float, help="Drop weights of this size or less.  [default: 0.02]")
@click.option("--features-per-class", type=int, help="Keep only this many features a class at each node.")
@click.option(
    "--no-characters", is_flag=True, help="Use words alone: quicker and smaller, and less accurate."
)
@click.option(
    "--max-memory", type=float, metavar="GB", help="Refuse a job that needs more.  [default: what is free]"
)
@click.option("--seed", "random_state", type=click.IntRange(0, 2**32 - 1), help="[default: 0]")
@options.jobs
@options.reading
def command(
    file: Path,
    path: Path,
    text: str | None,
    label: str | None,
    no_characters: bool,
    jobs: int | None,
    source: options.SourceOf,
    **parameters: Any,
) -> None:
    """Train a text classifier.

    FILE is a table (CSV, TSV, JSON Lines, xlsx or ARFF, compressed or not), a file in fastText's format,
    or a folder with a folder of texts for each class.
    """
    from lithier.formats.labelled import count_classes, read_texts
    from lithier.formats.layout import Layout
    from lithier.model.archive import save
    from lithier.model.text_classifier import TextClassifier

    options.refuse_to_overwrite(path, file)
    data = read_texts(source(file), Layout((text,) if text else (), label=label))
    sizes = count_classes(data.labels, str(file), str(data.layout.label))
    if single := [name for name, size in sizes.items() if size == 1]:
        warn(f"{len(single):,} class(es) have one example, which is kept: {some(single, most=5)}.")
    if n_empty := sum(not each.strip() for each in data.texts):
        warn(f"{n_empty:,} text(s) are empty.")
    given = {key: value for key, value in parameters.items() if value is not None}
    if no_characters:
        given["characters"] = None
    model = TextClassifier(n_jobs=jobs or -1, **given).fit(data.texts, data.labels).model_
    save(path, model._replace(layout=data.layout))
    click.echo(
        f"Trained on {len(data.texts):,} texts ({data.layout.text[0]!r}) in {len(sizes):,} classes "
        f"({str(data.layout.label)!r}), and wrote {path} ({path.stat().st_size / 1e6:.1f} MB)."
    )
