"""`lithier train`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from lithier import escape
from lithier.cli import options
from lithier.errors import LithierError, quoted_list
from lithier.formats.table import Layout
from lithier.model.code_book.layout import RULES
from lithier.outputs import Output

if TYPE_CHECKING:
    from lithier.formats.corpus import LabelledTexts
    from lithier.model.code_book.reader import CodeBook
    from lithier.model.cross_validation import Validation
    from lithier.model.model import Model
    from lithier.model.training import TrainingSettings
    from lithier.model.training_data import TrainingData

_FEW_TEXTS = 300  # see results/benchmarks/validation.md


def _parse_lengths(
    context: click.Context, option: click.Parameter, text: str | None
) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        return tuple(int(length) for length in text.split(","))
    except ValueError as error:
        raise click.BadParameter(f"{text!r} is not a list of whole numbers, such as 2,4.") from error


def _parse_roles(
    context: click.Context, option: click.Parameter, texts: Sequence[str]
) -> dict[str, list[str]] | None:
    roles: dict[str, list[str]] = {}
    for text in texts:
        role, equals, name = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not a role and a column, such as code=hscode.")
        roles.setdefault(role, []).append(name)
    return roles or None


def _only_book(context: click.Context, option: click.Parameter, paths: Sequence[Path]) -> Path | None:
    if len(paths) > 1:
        raise click.BadParameter(f"it is given {len(paths)} times, and a model has one code book. Join them.")
    return next(iter(paths), None)


@click.command("train")
@click.argument("files", metavar="[FILE]...", type=options.INPUT, nargs=-1)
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
    "--overwrite",
    is_flag=True,
    help="Replace a file of suspects that was changed, or that lithier did not write.",
)
@click.option(
    "--taxonomy",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="BOOK",
    multiple=True,  # or click would keep the last without a word
    callback=_only_book,
    help="A code book: a table of codes, with any parents, titles, examples and definitions.",
)
@click.option(
    "--taxonomy-column",
    "taxonomy_columns",
    metavar="ROLE=COL",
    multiple=True,
    callback=_parse_roles,
    help="Name a column of the book: its code, parent, id, level, path, title, examples or definition. With "
    "a column for each level, repeat code, the top level first.  [default: detected]",
)
@click.option("--taxonomy-sheet", metavar="NAME", help="The book's sheet.  [default: the first with a table]")
@click.option(
    "--taxonomy-header-row",
    type=click.IntRange(0),
    metavar="N",
    help="The line that names the book's columns, or 0 for none.  [default: detected]",
)
@click.option(
    "--parents",
    type=click.Choice(RULES),
    help="How the book's codes nest: by any prefix, by whole segments (2.1 above 2.1.11), by trailing zeros, "
    "by the order of rows that have levels, or not at all.  [default: as the book states]",
)
@click.option(
    "--levels",
    metavar="N,N",
    callback=_parse_lengths,
    help="The lengths of the codes that are ancestors, as in 2,4: prefixes, or else codes of the book.",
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
@click.option(
    "--weighting",
    "scheme",
    type=click.Choice(["auto", "tfidf", "lib", "lif", "lib_lif"]),
    help="How terms are weighted. auto is tfidf with --sublinear-tf for long texts, and lib_lif for short "
    "ones.  [default: auto]",
)
@click.option("--sublinear-tf", is_flag=True, help="With --weighting tfidf: use 1 + ln tf in place of tf.")
@click.option("--no-characters", is_flag=True, help="Use only words: faster and smaller, but less accurate.")
@click.option(
    "--keep-rare-terms",
    is_flag=True,
    help="Keep rare numbers and parts of words, for texts that are not confidential. It helps most with few "
    "texts, and the model then gives away their names and card numbers.",
)
@click.option(
    "--max-memory", type=float, metavar="GB", help="Refuse a job that needs more.  [default: the free memory]"
)
@click.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), help="The random seed.  [default: 0]"
)
@options.jobs
@options.reading_texts
def command(
    files: Sequence[Path],
    path: Path,
    named: Layout,
    suspects: Path | None,
    overwrite: bool,
    no_characters: bool,
    jobs: int | None,
    source: options.SourceOf,
    **parameters: Any,
) -> None:
    """Train a text classifier.

    Each FILE is a table (CSV, TSV, JSON Lines, a workbook, Parquet or ARFF, compressed or not), a file in
    fastText's format, or a folder with one subfolder of texts per class. It may be the reviewed output of
    `predict`. With a code book, no FILE is needed.
    """
    from lithier.compiled.helpers import compiling_meanwhile
    from lithier.formats.source import Source
    from lithier.hierarchy.rehearsal import REHEARSALS
    from lithier.model.storage import save_model
    from lithier.model.training import load_book, train_model
    from lithier.model.training_data import TrainingData
    from lithier.text.embeddings import load_encoder
    from lithier.text.encoder_files import identify

    book_path = parameters["taxonomy"]
    if not files and not book_path:
        raise click.UsageError("Give a FILE of coded texts, or a code book with --taxonomy.")
    settings = _make_settings(parameters, no_characters, jobs)
    inputs = [*files, book_path] if book_path else files
    _check_outputs(path, suspects, inputs, validates=settings.cv is not None)
    suspects_output = None
    if suspects:
        suspects_output = Output(suspects, inputs, overwrite=overwrite)
    if settings.embeddings:
        load_encoder(identify(settings.embeddings))  # fail early, before the files are read
    echo = partial(click.echo, err=str(suspects) == "-")  # keep standard output for the table

    # The options for reading a file apply to the book only where it is the one file.
    book_source = Source if files else source
    book = load_book(settings, book_source)
    if book:
        echo(_format_book(book, book_path))
    if files:
        data, coded = _read_coded_files(files, source, named, book)
    else:
        data = TrainingData.empty(named)
        coded = None
    settings.category = data.layout.category or None

    with compiling_meanwhile(REHEARSALS, settings.n_jobs):
        model, validation = train_model(data, settings, book)
    save_model(path, model)

    echo(_format_training(model, path, is_reviewed=coded is not None and coded.is_reviewed))
    if validation:
        echo(_format_validation(validation, several_labels=bool(model.sets)))
    if validation and suspects_output and coded:
        from lithier.model.output import write_suspects

        write_suspects(suspects_output, validation.suspects, coded.texts, coded.origins())
        n_suspects = len(validation.suspects)
        echo(
            f"\nWrote {n_suspects:,} rows whose label may be wrong to {suspects_output}, the likeliest first."
        )


def _make_settings(parameters: dict[str, Any], no_characters: bool, jobs: int | None) -> TrainingSettings:
    """Return the checked settings. An option that is not given keeps its default."""
    from lithier.model.training import TrainingSettings, check_settings

    given = {key: value for key, value in parameters.items() if value is not None}
    if no_characters:
        given["characters"] = None
    settings = TrainingSettings(n_jobs=jobs or -1, **given)
    check_settings(settings)
    return settings


class _CodedFiles(NamedTuple):
    """The files of coded texts, as they were read."""

    paths: Sequence[Path]
    parts: Sequence[LabelledTexts]  # one for each file
    texts: LabelledTexts  # the parts, joined

    @property
    def is_reviewed(self) -> bool:
        """Whether any file is the reviewed output of `predict`."""
        return any(part.is_assigned for part in self.parts)

    def origins(self) -> list[str] | None:
        """Return the file of each row, or None if there is only one file."""
        if len(self.paths) == 1:
            return None
        origins = []
        for path, part in zip(self.paths, self.parts, strict=True):
            origins += [str(path)] * len(part.rows)
        return origins


def _read_coded_files(
    files: Sequence[Path], source: options.SourceOf, named: Layout, book: CodeBook | None
) -> tuple[TrainingData, _CodedFiles]:
    """Read and check the files. Return their rows encoded for training, and as they were read."""
    from lithier.formats.corpora import join_corpora, read_corpora
    from lithier.formats.corpus import check_training_texts
    from lithier.model.training_data import TrainingData

    sources = [source(file) for file in files]
    codes = book.taxonomy.titles if book else ()
    parts = read_corpora(sources, named, codes=codes)
    texts = join_corpora(parts)
    names = " and ".join(str(file) for file in files)
    check_training_texts(texts, names, has_book=bool(book and book.texts))
    row_counts = [len(part.rows) for part in parts]
    data = TrainingData.of(texts, zip(sources, row_counts, strict=True))
    return data, _CodedFiles(files, parts, texts)


def _check_outputs(model: Path, suspects: Path | None, inputs: Sequence[Path], validates: bool) -> None:
    from lithier.formats.writer import output_format

    if suspects:
        output_format(suspects, ".csv")
    if suspects and not validates:
        raise LithierError("--suspects comes from a cross-validation. Add --cv 5.")
    if suspects and suspects.resolve() == model.resolve():
        raise LithierError(f"--model and --suspects are both {model}. Name two files.")
    options.check_model_output(model, *inputs)


def _format_book(book: CodeBook, path: Path) -> str:
    layout = book.layout
    tree = book.taxonomy
    sizes = tree.level_sizes()
    n_leaves = sum(not tree.is_inner(code) for code in tree.titles)
    columns = [f"{role} {quoted_list(names)}" for role, names in layout.columns.items()]
    summary = (
        f"{path} has {len(tree.titles):,} codes: {sizes[0]:,} at the top and {n_leaves:,} leaves. "
        f"Its columns: {'; '.join(columns)}."
    )
    if layout.parents == "order" and layout.of("path"):
        summary += " Parents follow from the paths."
    elif layout.parents == "order":
        summary += " Parents follow from the levels."
    elif layout.parents and tree.parents:
        summary += " Parents follow from the codes."
    level_sizes = ", ".join(f"{size:,}" for size in sizes)
    summary += f"\nCodes at each level: {level_sizes}."
    flags = replace(layout, columns={}).flags()
    if flags:
        summary += f" It is read as with {flags}."
    return summary


def _format_training(model: Model, path: Path, is_reviewed: bool) -> str:
    layout = model.layout
    trained_on = model.trained_on
    assert trained_on
    texts = []
    labels = ""
    if trained_on.rows:
        texts.append(f"{trained_on.rows:,} texts ({quoted_list(layout.inputs)})")
        labels = f" ({quoted_list(layout.label_columns)})"
    if trained_on.book and trained_on.book.rows:
        texts.append(f"{trained_on.book.rows:,} texts of the book")
    summary = (
        f"Trained on {' and '.join(texts)} in {len(model.classes):,} classes{labels}, "
        f"and wrote {path} ({path.stat().st_size / 1e6:.1f} MB)."
    )
    weights = model.space.term_weights
    if model.parameters["scheme"] == "auto" and weights:
        length = "long" if weights.scheme == "tfidf" else "short"
        summary += f"\nThe texts are {length}, so their terms are weighted by {weights.name}."
    if 0 < trained_on.rows <= _FEW_TEXTS and not model.parameters["keep_rare_terms"]:
        summary += (
            "\nRare numbers and parts of words are left out, for privacy. With so few texts that can cost "
            "several points: if they are not confidential, give --keep-rare-terms."
        )
    if is_reviewed:
        n_assigned = trained_on.rows - trained_on.rows_by_people
        summary += (
            f"\nPeople labelled {trained_on.rows_by_people:,} of the rows. The other {n_assigned:,} have the "
            "model's own label: they train, but are never taken as truth."
        )
        if model.calibration:
            summary += " The figures below are of people's rows, which may be the hard ones."
    return summary


def _format_validation(validation: Validation, several_labels: bool) -> str:
    measure = "precision at 1" if several_labels else "accuracy"
    return (
        f"Cross-validated {measure}: {validation.accuracy:.4f} "
        f"(95% interval {validation.low:.4f} to {validation.high:.4f}).\n\n"
        "Precision against coverage (see predict --precision)\n"
        + escape.terminal_table(["least probability", "coverage", "precision"], validation.coverage)
    )
