"""`lithier train`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lithier import escape
from lithier.cli import options
from lithier.errors import LithierError, quoted_list
from lithier.formats.table import Layout

if TYPE_CHECKING:
    from lithier.model.cross_validation import Validation


def _parse_lengths(
    context: click.Context, option: click.Parameter, text: str | None
) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        return tuple(int(length) for length in text.split(","))
    except ValueError as error:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 2,4.") from error


@click.command("train")
@click.argument("files", metavar="FILE...", type=options.INPUT, nargs=-1, required=True)
@click.option("--model", "path", type=options.FILE, required=True, help="The file to write.")
@options.columns
@click.option(
    "--cv",
    type=click.IntRange(2),
    metavar="K",
    help="Cross-validate in K folds, which gives the model probabilities and `predict --precision`.",
)
@click.option(
    "--suspects",
    type=options.FILE,
    help="With --cv: write the rows whose label may be wrong, as .csv, .tsv, .xlsx or .jsonl; - prints CSV.",
)
@click.option(
    "--taxonomy",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A code hierarchy: a table with the columns code, parent and, optionally, title.",
)
@click.option(
    "--levels",
    metavar="N,N",
    callback=_parse_lengths,
    help="A code hierarchy given by prefix lengths, as in 2,4.",
)
@click.option(
    "--embeddings",
    metavar="MODEL",
    help="Add a sentence encoder's vectors: slower, and more accurate on short texts. A folder, or a name "
    "on the Hugging Face Hub, such as Xenova/all-MiniLM-L6-v2 for English.",
)
@click.option(
    "--embedding-weight", type=float, help="The embeddings' weight relative to the words.  [default: 1.4]"
)
@click.option(
    "--delta",
    type=float,
    help="In (0, 1]; a smaller value lets more classes join several groups of classes.  [default: 0.6]",
)
@click.option("--beam", type=int, help="How many groups of similar classes a text may visit.  [default: 4]")
@click.option("--cost", "C", type=float, help="The SVMs' C.  [default: 2]")
@click.option("--prune", type=float, help="Drop weights of this size or less.  [default: 0.02]")
@click.option("--features-per-class", type=int, help="Keep only this many features per class at each node.")
@click.option("--no-characters", is_flag=True, help="Use only words: faster and smaller, but less accurate.")
@click.option(
    "--max-memory", type=float, metavar="GB", help="Refuse a job that needs more.  [default: the free memory]"
)
@click.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), help="The random seed.  [default: 0]"
)
@options.jobs
@options.reading
def command(
    files: Sequence[Path],
    path: Path,
    named: Layout,
    suspects: Path | None,
    no_characters: bool,
    jobs: int | None,
    source: options.SourceOf,
    **parameters: Any,
) -> None:
    """Train a text classifier.

    Each FILE is a table (CSV, TSV, JSON Lines, xlsx, Parquet or ARFF, compressed or not), a file in
    fastText's format, or a folder with one subfolder of texts per class.
    """
    from lithier.formats.corpus import check_training_texts, join_corpora, read_corpora
    from lithier.hierarchy.labels import Labels
    from lithier.model.output import write_suspects
    from lithier.model.storage import save_model
    from lithier.model.training import TrainingSettings, train_model
    from lithier.text.embeddings import load_encoder
    from lithier.text.encoder_files import identify
    from lithier.text.inputs import Inputs

    given = {key: value for key, value in parameters.items() if value is not None}
    if no_characters:
        given["characters"] = None
    _check_outputs(path, suspects, [*files, *filter(None, [given.get("taxonomy")])], "cv" in given)
    if given.get("embeddings"):
        load_encoder(identify(given["embeddings"]))  # fail early, before the files are read
    elif "embedding_weight" in given:
        raise LithierError(
            "--embedding-weight is the weight of an encoder's vectors. Add --embeddings MODEL."
        )
    parts = read_corpora([source(file) for file in files], named)
    data = join_corpora(parts)
    check_training_texts(data, " and ".join(map(str, files)))
    inputs = Inputs.of_columns(data.columns, len(data.layout.text))
    labels = Labels.of_lists(data.label_sets) if data.label_sets else Labels.of_single(data.labels)
    settings = TrainingSettings(category=data.layout.category or None, n_jobs=jobs or -1, **given)
    model, validation = train_model(inputs, labels, data.layout, settings)
    save_model(path, model)
    echo = partial(click.echo, err=str(suspects) == "-")  # keep standard output for the table
    echo(
        f"Trained on {len(inputs):,} texts ({quoted_list(data.layout.inputs)}) "
        f"in {len(model.classes):,} classes "
        f"({quoted_list(data.layout.label_columns)}), and wrote {path} ({path.stat().st_size / 1e6:.1f} MB)."
    )
    if validation:
        echo(_format_validation(validation, several_labels=bool(data.label_sets)))
    if validation and suspects:
        origins = [str(file) for file, part in zip(files, parts, strict=True) for _ in part.rows]
        write_suspects(suspects, validation.suspects, data, origins if len(files) > 1 else None)
        where = "standard output" if str(suspects) == "-" else suspects
        n_suspects = len(validation.suspects)
        echo(f"\nWrote {n_suspects:,} rows whose label may be wrong to {where}, the likeliest first.")


def _check_outputs(model: Path, suspects: Path | None, inputs: Sequence[Path], validates: bool) -> None:
    from lithier.formats.writer import output_format
    from lithier.model.array_file import check_replaceable

    if str(model) == "-":
        raise LithierError("A model cannot be written to standard output. Give --model a file name.")
    if suspects:
        output_format(suspects, ".csv")
    if suspects and not validates:
        raise LithierError("--suspects comes from a cross-validation. Add --cv 5.")
    if suspects and suspects.resolve() == model.resolve():
        raise LithierError(f"--model and --suspects are both {model}. Name two files.")
    for output in model, suspects:
        options.check_output(output, *inputs)
    check_replaceable(model)


def _format_validation(validation: Validation, several_labels: bool) -> str:
    measure = "precision at 1" if several_labels else "accuracy"
    return (
        f"Cross-validated {measure}: {validation.accuracy:.4f} "
        f"(95% interval {validation.low:.4f} to {validation.high:.4f}).\n\n"
        "Precision against coverage (see predict --precision)\n"
        + escape.terminal_table(["least probability", "coverage", "precision"], validation.coverage)
    )
