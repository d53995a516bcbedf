"""Time every path at a usual size and at ten times that, and write results/benchmarks/paths.md.

With the names of some SECTIONS, only print those.
"""

import shlex
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import NamedTuple

import click
import paths_inputs as inputs
from measure import Cost, interleaved, lithier, python
from tabulate import tabulate

from lithier import LithierError, LithierWarning, TextClassifier
from lithier.experiment.machine import hardware
from lithier.files import write_text
from lithier.text.encoder_files import identify
from lithier.text.feature_sets import ENGLISH_ENCODER

PAGE = Path(__file__).resolve().parent.parent / "results" / "benchmarks" / "paths.md"
GROWTH = 10
PATIENCE_IF_USUAL = 0.5  # seconds, after which a path is not run again
PATIENCE_IF_LARGE = 2.5
PATIENCE_FOR_RATIOS = 4.0
N_SINGLE_TEXTS = 500
SAMPLE_SIZES = (1000, 10_000)
PRELUDE = """import lithier
import pandas as pd


def load():
    return lithier.TextClassifier.load("model.lithier")


def read(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def split(file, label="label"):
    rows = read(file)
    return rows["text"], rows[label]


def table():
    rows = pd.read_csv("table.csv")
    return rows.drop(columns="class"), rows["class"]
"""
INTRODUCTION = """# Every path

Written by `make bench` (`python benchmarks/paths.py`), on {cores} cores of {processor}. To print one section,
give the name in its heading, as in `python benchmarks/paths.py short`.

Each path runs at a usual size and at ten times that. It is timed from the start of its process, with the
kernels already compiled, so imports and reading count, and a quick path grows by much less than ten. The
paths of a section take turns. At the usual size a figure is mostly of one run. At the larger one it is the
median of up to five, of which none starts after {patience:g} seconds, or {ratio_patience:g} where ratios are
shown. Memory is the peak of the largest process.

Most texts are the job titles of `job_ads`: vacancies and ESCO's index, shuffled together, with the codes of
ISCO-08. No path's speed was tuned on those, on banking77 or on Page Blocks; some was on newsgroups20 and on
the wide table.

A path in Python follows these lines:

```python
{prelude}```"""


class Section(NamedTuple):
    """Paths that share their files. A path is a command that starts with `lithier `, or a line of Python."""

    title: str
    sizes: str
    write_files: Callable[[int], None]
    paths: Sequence[str]
    has_ratios: bool = False  # to the first path


PREDICT = "lithier predict model.lithier"
OPTIONS_OF_PREDICT = (
    f"{PREDICT} work.csv --out out.csv",
    f"{PREDICT} work.csv --out out.jsonl",
    f"{PREDICT} work.jsonl --out out.csv",
    f"{PREDICT} work.jsonl --out out.jsonl --keep-all",
    f"{PREDICT} work.csv --out out.csv --keep-all --keep-empty --prefix new_",
    f"{PREDICT} work.csv --out out.csv --threshold 0.5",
    f"{PREDICT} work.csv --out out.csv --precision 0.8",
    f"{PREDICT} work.csv --out out.csv --top-k 5",
    f"{PREDICT} work.jsonl --out out.jsonl --top-k 5",
    f"{PREDICT} work.csv --out out.csv --explain",
    f"{PREDICT} work.jsonl --out out.jsonl --explain",
    "lithier evaluate model.lithier work.csv --label truth --precision 0.8",
)
TRAIN = "lithier train --model out.lithier"
SECTIONS = {
    "train": Section(
        "Training, calibrating and inspecting",
        "3,000 and 30,000 job titles to train on, and a model of each. The checked sample has 1,000 and "
        "10,000 rows. `book.csv` has 1,000 and 10,000 generated codes.",
        inputs.training,
        [
            f"{TRAIN} train.csv",
            f"{TRAIN} train.csv --taxonomy isco08.xlsx",
            f"{TRAIN} --taxonomy book.csv --levels 1,2,3",
            f"{TRAIN} train.csv --cv 5 --suspects out.csv",
            f"{TRAIN} two_labels.csv --label-separator ';'",
            "lithier calibrate model.lithier checked.csv --out out.lithier",
            "lithier inspect model.lithier",
            "lithier run train.yaml --force",
            "lithier.TextClassifier().fit(*split('train.csv')).save('out.lithier')",
            "lithier.TextClassifier(taxonomy='isco08.xlsx', cv=5).fit(*split('train.csv'))",
            "load().calibrate(*split('checked.csv'))",
            "load().describe()",
        ],
    ),
    "short": Section(
        "The options of `predict` on short texts",
        "20,000 and 200,000 held-out job titles. The model is of 30,000 others and the book, and is "
        "calibrated. The last column is the time at the larger size, over that of the first row.",
        inputs.short_texts,
        OPTIONS_OF_PREDICT,
        has_ratios=True,
    ),
    "long": Section(
        "The options of `predict` on long texts",
        "5,000 and 50,000 test posts of newsgroups20, with a calibrated model. The last column is as above.",
        inputs.long_texts,
        OPTIONS_OF_PREDICT,
        has_ratios=True,
    ),
    "around": Section(
        "Workbooks, samples, comparisons, and predicting from Python",
        "20,000 and 200,000 job titles, with the model of the short texts.",
        inputs.around_predict,
        [
            f"{PREDICT} work.xlsx --out out.csv",
            f"{PREDICT} work.csv --out out.xlsx",
            "lithier sample work.csv --rows 1000 --out out.xlsx",
            "lithier compare a.csv b.csv",
            "lithier.compare(read('a.csv'), read('b.csv'), metric='macro_f1')",
            "load().predict(read('work.csv')['text'])",
            "load().predict_table(read('work.csv'), precision=0.8, top_k=5, explain=True)",
            "load().evaluate(*split('work.csv', 'truth'))",
        ],
    ),
    "embeddings": Section(
        "Sentence embeddings",
        "300 and 3,000 job titles.",
        inputs.embeddings,
        [
            f"{TRAIN} train.csv --embeddings {ENGLISH_ENCODER}",
            f"{PREDICT} work.csv --out out.csv",
            "lithier run study.yaml --force",
            f"lithier.TextClassifier(embeddings='{ENGLISH_ENCODER}').fit(*split('train.csv'))",
        ],
    ),
    "run": Section(
        "Studies",
        "1,000 and 10,000 queries of banking77. The study has 12 cells and a claim, and without `--force` "
        "it finds them cached. `grid.yaml` has 300 and 3,000 cells.",
        inputs.studies,
        [
            "lithier list",
            "lithier init train.csv --out out.yaml",
            "lithier run grid.yaml --dry-run",
            "lithier run study.yaml --force",
            "lithier run study.yaml",
            "lithier export results/study --out out.csv",
            "lithier.run('study.yaml', force=True)",
        ],
    ),
    "wide": Section(
        "Selecting from a wide table",
        "200 rows by 2,000 and by 20,000 columns of normal numbers, of which five decide the class.",
        inputs.wide_table,
        [
            "lithier select table.csv",
            "lithier select table.csv --method mhcc",
            "lithier.AutoSelector().fit(*table())",
        ],
    ),
    "select": Section(
        "Selecting from a long table",
        "500 and 5,000 rows of UCI's Page Blocks, of 10 columns. The study selects by `auto` and by `mhcc`, "
        "in 3 folds.",
        inputs.long_table,
        [
            "lithier select table.csv --out out.csv --plot out.png",
            "lithier select table.csv --method conditional --smallest --no-check",
            "lithier select table.csv --compare",
            "lithier run study.yaml --force",
            "lithier.check_selection(lithier.AutoSelector(), *table())",
        ],
    ),
}
ONE_TEXT = "one"
NAMES = (*SECTIONS, ONE_TEXT)


def cost_of(path: str, folder: Path) -> Cost:
    """The cost of one run of a path, on the files in a folder."""
    for output in folder.glob("out.*"):
        output.unlink()  # or it would first be read, to protect any labels that people gave
    cache = str(folder / "cache")
    with chdir(folder):
        if path.startswith("lithier "):
            return lithier(*shlex.split(path)[1:], LITHIER_CACHE=cache)
        return python("-c", PRELUDE + path, LITHIER_CACHE=cache)


def costs_at(scale: int, section: Section, patience: float) -> list[Cost]:
    """The cost of each path of a section, at one size."""
    with TemporaryDirectory() as folder:
        with chdir(folder):
            section.write_files(scale)
        jobs = {path: partial(cost_of, path, Path(folder)) for path in section.paths}
        if scale == 1:
            for job in jobs.values():
                job()  # compiles the kernels
        return [Cost(*figures) for figures in interleaved(jobs, patience).values()]


def growth_table(section: Section) -> str:
    """The seconds and the memory of each path at both sizes."""
    usual_costs = costs_at(1, section, PATIENCE_IF_USUAL)
    large_costs = costs_at(GROWTH, section, PATIENCE_FOR_RATIOS if section.has_ratios else PATIENCE_IF_LARGE)
    header = ["path", "seconds", "at ten times", "growth", "peak memory, MB", "at ten times", "growth"]
    if section.has_ratios:
        header.append("over plain `predict`")
    rows = []
    for path, usual, large in zip(section.paths, usual_costs, large_costs, strict=True):
        row = [f"`{path}`", usual.seconds, large.seconds, large.seconds / usual.seconds]
        row += [usual.memory, large.memory, large.memory / usual.memory]
        if section.has_ratios:
            row.append(large.seconds / large_costs[0].seconds)
        rows.append(row)
    return tabulate(rows, header, "pipe", floatfmt=["", ".2f", ".2f", ".1f", ".0f", ".0f", ".1f", ".2f"])


def time_singly(model: TextClassifier, texts: Sequence[str], precision: float | None) -> list[float]:
    """The seconds of a call of `predict` for each text, as the one figure of a run."""
    start = perf_counter()
    for text in texts:
        model.predict([text], precision=precision)
    return [perf_counter() - start]


def single_text_rows(book: str, model: TextClassifier, held_out: inputs.Rows) -> Iterator[list]:
    """A row for each size of the checked sample."""
    texts = [text for text, _ in held_out[-N_SINGLE_TEXTS:]]
    for n_checked in SAMPLE_SIZES:
        model.calibrate(*inputs.columns(held_out[:n_checked]))
        jobs = {
            "without": partial(time_singly, model, texts, None),
            "with": partial(time_singly, model, texts, 0.8),
        }
        for job in jobs.values():
            job()  # warms up
        [plain], [precise] = interleaved(jobs).values()
        yield [book, n_checked, 1e6 * plain / len(texts), 1e6 * precise / len(texts), precise / plain]


def single_text() -> str:
    """The section on one text from Python."""
    train, held_out = inputs.job_titles()
    small = TextClassifier(taxonomy=str(inputs.data("isco08"))).fit(*inputs.columns(train))
    large = TextClassifier(levels=inputs.LEVELS).fit(*inputs.columns(inputs.generated_rows(100_000, 10_000)))
    rows = [
        *single_text_rows("ISCO-08: 436 unit groups", small, held_out),
        *single_text_rows("generated: 10,000 codes", large, inputs.generated_rows(11_000, 10_000, seed=1)),
    ]
    header = ["book", "checked rows", "`predict([text])`, µs", "with `precision=0.8`, µs", "ratio"]
    return (
        f"## One text from Python (`{ONE_TEXT}`)\n\nThe mean of {N_SINGLE_TEXTS} calls, each with another "
        "text, in a process that has made such calls before.\n\n"
        + tabulate(rows, header, "pipe", floatfmt=["", "", ".0f", ".0f", ".2f"], intfmt=",")
    )


def section_text(name: str) -> str:
    """One section of the page."""
    click.echo(f"Timing the section {name}.", err=True)
    if name == ONE_TEXT:
        return single_text()
    section = SECTIONS[name]
    heading = f"## {section.title} (`{name}`)"
    if section.write_files is inputs.embeddings:
        try:
            identify(ENGLISH_ENCODER)
        except LithierError as error:
            return f"{heading}\n\nNot measured. {error}"
    return f"{heading}\n\n{section.sizes}\n\n{growth_table(section)}"


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(NAMES))
def main(sections: tuple[str, ...]) -> None:
    warnings.simplefilter("ignore", LithierWarning)
    parts = [
        INTRODUCTION.format(
            prelude=PRELUDE, patience=PATIENCE_IF_LARGE, ratio_patience=PATIENCE_FOR_RATIOS, **hardware()
        )
    ]
    for name in sections or NAMES:
        parts.append(section_text(name))
        click.echo(parts[-1] + "\n")
    if not sections:
        write_text(PAGE, "\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
