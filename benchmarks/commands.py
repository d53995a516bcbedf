"""Time whole commands beside peers. A SET is a name under $LITHIER_DATA/text, or a folder of that layout."""

import csv
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import generated
import xlsxwriter
from corpora import CHARACTERS_OF_A_LONG_TEXT, read, text_sets
from measure import Cost, interleaved, lithier, python
from peer_commands import read_rows
from tabulate import tabulate

from lithier.experiment.machine import hardware
from lithier.files import write_text

HERE = Path(__file__).resolve().parent
OURS, FASTTEXT, PIPELINE = "lithier", "fastText", "scikit-learn"
N_SHORT_ROWS, N_LONG_ROWS = 200_000, 50_000
N_MANY_ROWS = 2_000_000
MANY_ROWS_SETS = ("naics", "onet", "icd10cm")
MANY_ROWS_PATIENCE = 40.0
PIPELINE_LIMIT = 20_000_000  # texts times classes
FIRST_RUN_PATIENCE = 25.0  # seconds
WORKBOOK_PATIENCE = 30.0
WORKBOOK_SET = "naics"
LARGE_MODEL = 100_000, 10_000  # texts and classes
ROWS_TO_EXPLAIN = {"generated": 20_000, "newsgroups20": 2000}
ROWS_TO_GROW = {"naics": (3000, 20_000, 100_000), "newsgroups20": (5000,)}
INTRODUCTION = """# Whole commands

Written by `make bench`; [the method](../../docs/benchmarks.md#method). On {cores} cores of {processor}, with
fastText {fasttext} and scikit-learn {sklearn}. A command is timed from the start of its process.
`train` reads one CSV file and saves a model. `predict` reads a CSV file of ids and texts, and writes one of
ids, labels and scores. That file is all of the set's texts, training and test, repeated in order, so that
repeats lie far apart. Accuracy is that of the labels which `predict` wrote for the test file. fastText has
its hierarchical softmax, and scikit-learn has word 1-2-grams, or 1-grams for long texts.

A speed-up is the other's time over lithier's, so one under 1 is a loss."""


class Files(NamedTuple):
    """A set as CSV files, in a folder that also takes the models and the outputs."""

    folder: Path
    n_rows: int  # of the file to label
    is_long: bool
    texts_times_classes: int

    def model(self, system: str) -> Path:
        """Where a system keeps its model."""
        return self.folder / f"{system.replace('/', ' ')}.model"


class Lithier(NamedTuple):
    """The commands of one version of lithier, which the environment selects."""

    environment: Mapping[str, str]

    def train(self, file: Path, model: Path) -> Cost:
        """From a file to a model."""
        return lithier("train", file, "--model", model, **self.environment)

    def predict(self, model: Path, file: Path, out: Path) -> Cost:
        """From a file to labels."""
        out.unlink(missing_ok=True)  # or it would first be read, to protect any labels that people gave
        return lithier("predict", model, file, "--out", out, **self.environment)

    def with_cache(self, folder: Path | str) -> "Lithier":
        """The same version, with its compiled kernels in this folder."""
        return Lithier({**self.environment, "NUMBA_CACHE_DIR": str(folder)})


class Peer(NamedTuple):
    """The commands of a peer in `peer_commands.py`."""

    name: str
    setting: int

    def train(self, file: Path, model: Path) -> Cost:
        """From a file to a model."""
        return python(HERE / "peer_commands.py", self.name, "train", file, model, self.setting)

    def predict(self, model: Path, file: Path, out: Path) -> Cost:
        """From a file to labels."""
        return python(HERE / "peer_commands.py", self.name, "predict", model, file, out)


class Row(NamedTuple):
    """One system on one set."""

    accuracy: float
    train: Cost
    predict: Cost


def unpack(revision: str, folder: Path) -> Lithier | None:
    """The version at a revision of this repository, if git has it."""
    archive = subprocess.run(["git", "archive", revision], cwd=HERE.parent, capture_output=True)
    if archive.returncode:
        return None
    folder.mkdir()
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return Lithier({"PYTHONPATH": str(folder)}).with_cache(folder / "kernels")


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence]) -> Path:
    """Write a CSV file, and return its path."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(header)
        writer.writerows(rows)
    return path


def write_xlsx(path: Path, rows: Iterable[Sequence], is_inline: bool) -> Path:
    """Write a workbook, with its strings in the cells or in a table of their own, and return its path."""
    with xlsxwriter.Workbook(path, {"constant_memory": is_inline, "strings_to_formulas": False}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return path


def to_label(folder: Path, n_rows: int | None = None) -> Path:
    """Write a file of ids and texts: the test texts, or all texts repeated in order to `n_rows`."""
    parts = ["train.csv", "test.csv"] if n_rows else ["test.csv"]
    texts = [text for part in parts for text, _ in read_rows(folder / part)]
    rows = enumerate(islice(cycle(texts), n_rows or len(texts)))
    return write_csv(folder / "to_label.csv", ["id", "text"], rows)


def write_set(folder: Path, train: tuple[Sequence, Sequence], test: tuple[Sequence, Sequence]) -> Files:
    """Write the texts and labels of a set's two parts."""
    folder.mkdir()
    for name, part in ("train.csv", train), ("test.csv", test):
        write_csv(folder / name, ["text", "label"], zip(*part, strict=True))
    texts, labels = train
    is_long = mean(map(len, texts)) > CHARACTERS_OF_A_LONG_TEXT
    return Files(folder, N_LONG_ROWS if is_long else N_SHORT_ROWS, is_long, len(texts) * len(set(labels)))


def whole_commands(files: Files, versions: Mapping[str, Lithier]) -> dict[str, Row]:
    """Each system's `train` and `predict` on one set."""
    click.echo(f"Timing the commands on {files.folder.name}.", err=True)
    systems: dict[str, Lithier | Peer] = {**versions, FASTTEXT: Peer("fasttext", hardware()["cores"])}
    if files.texts_times_classes <= PIPELINE_LIMIT:
        systems[PIPELINE] = Peer("scikit-learn", 1 if files.is_long else 2)
    file, out = files.folder / "train.csv", files.folder / "labels.csv"
    trainings = {name: partial(system.train, file, files.model(name)) for name, system in systems.items()}
    for name in versions:
        trainings[name]()  # compiles the kernels that this set needs
    train = interleaved(trainings)

    truth, accuracy = [label for _, label in read_rows(files.folder / "test.csv")], {}
    file = to_label(files.folder)
    for name, system in systems.items():
        system.predict(files.model(name), file, out)
        accuracy[name] = mean(row[1] == label for row, label in zip(read_rows(out), truth, strict=True))

    file = to_label(files.folder, files.n_rows)
    predict = interleaved(
        {name: partial(system.predict, files.model(name), file, out) for name, system in systems.items()}
    )
    return {name: Row(accuracy[name], Cost(*train[name]), Cost(*predict[name])) for name in systems}


def summary(table: Mapping[str, Mapping[str, Row]]) -> str:
    """For each set, lithier against fastText."""
    rows = []
    for name, systems in table.items():
        ours, theirs = systems[OURS], systems[FASTTEXT]
        rows.append([name, ours.accuracy, theirs.accuracy])
        for our_cost, their_cost in (ours.train, theirs.train), (ours.predict, theirs.predict):
            rows[-1] += [our_cost.seconds, f"{their_cost.seconds / our_cost.seconds:.2f}×"]
    header = ["set", "accuracy", "fastText's", "`train`, s", "speed-up over fastText"]
    header += ["`predict`, s", "speed-up over fastText"]
    return tabulate(rows, header, "pipe", floatfmt=["", ".4f", ".4f", ".2f", "", ".2f", ""])


def set_section(files: Files, systems: Mapping[str, Row]) -> str:
    """The table of one set."""
    header = ["system", "accuracy", "train, s", "peak memory, MB"]
    header += [f"predict {files.n_rows:,} rows, s", "peak memory, MB"]
    rows = [[name, row.accuracy, *row.train, *row.predict] for name, row in systems.items()]
    table = tabulate(rows, header, "pipe", floatfmt=["", ".4f", ".2f", ".0f", ".2f", ".0f"])
    if PIPELINE not in systems:
        table += (
            f"\n\nscikit-learn is left out: its time grows with texts times classes, which here pass "
            f"{PIPELINE_LIMIT:,}, and it keeps a weight for every term and class."
        )
    return f"## {files.folder.name}\n\n{table}"


def many_rows(sets: Iterable[Files], versions: Mapping[str, Lithier]) -> str:
    """The section on `predict` of a file so long that starting hardly counts."""
    systems = {**versions, FASTTEXT: Peer("fasttext", hardware()["cores"])}
    rows = []
    for files in sets:
        click.echo(f"Timing {N_MANY_ROWS:,} rows of {files.folder.name}.", err=True)
        file = to_label(files.folder, N_MANY_ROWS)
        out = files.folder / "labels.csv"
        jobs = {
            name: partial(system.predict, files.model(name), file, out) for name, system in systems.items()
        }
        costs = {name: Cost(*cost) for name, cost in interleaved(jobs, MANY_ROWS_PATIENCE).items()}
        for name, cost in costs.items():
            speed_up = None if name == OURS else f"{cost.seconds / costs[OURS].seconds:.2f}×"
            rows.append([files.folder.name, name, *cost, speed_up])
    header = ["set", "system", "`predict`, s", "peak memory, MB", "lithier's speed-up"]
    table = tabulate(rows, header, "pipe", floatfmt=["", "", ".2f", ".0f", ""])
    return f"## {N_MANY_ROWS:,} rows\n\n{table}"


def first_run(files: Files, versions: Mapping[str, Lithier]) -> str:
    """The section on `train` with no kernel compiled, and on the `predict` that follows it."""
    model, file = files.folder / "first.model", to_label(files.folder)

    def run(installed: Lithier) -> tuple[float, ...]:
        with TemporaryDirectory() as cache:
            fresh = installed.with_cache(cache)
            train = fresh.train(files.folder / "train.csv", model)
            return *train, *fresh.predict(model, file, files.folder / "labels.csv")

    costs = interleaved(
        {name: partial(run, installed) for name, installed in versions.items()}, FIRST_RUN_PATIENCE
    )
    header = ["version", "first `train`, s", "peak memory, MB", "first `predict`, s", "peak memory, MB"]
    rows = [[name, *cost] for name, cost in costs.items()]
    return (
        f"## The first run\n\nOn {files.folder.name}, with an empty `NUMBA_CACHE_DIR`, as after an install. "
        f"`predict` follows `train`, and labels the test file.\n\n"
        + tabulate(rows, header, "pipe", floatfmt=["", ".1f", ".0f", ".1f", ".0f"])
    )


def warm_row(files: Files, versions: Mapping[str, Lithier]) -> list:
    """Both versions' accuracies and seconds in `TextClassifier` on one set, with the speed-ups."""
    command = [sys.executable, HERE / "warm.py", files.folder / "train.csv", files.folder / "test.csv"]
    start = partial(subprocess.Popen, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def ask(process: subprocess.Popen, step: str) -> list[float]:
        print(step, file=process.stdin, flush=True)
        return list(map(float, process.stdout.readline().split()))

    with ExitStack() as stack:
        processes = {
            name: stack.enter_context(start(env=os.environ | installed.environment))
            for name, installed in versions.items()
        }
        medians = []
        for step in "fit", "predict":
            jobs = {name: partial(ask, process, step) for name, process in processes.items()}
            for job in jobs.values():
                job()  # warms up
            medians.append(interleaved(jobs).values())
    ([fit], [old_fit]), ((predict, accuracy), (old_predict, old_accuracy)) = medians
    fits = fit, old_fit, f"{old_fit / fit:.2f}×"
    predictions = 1000 * predict, 1000 * old_predict, f"{old_predict / predict:.2f}×"
    return [files.folder.name, accuracy, old_accuracy, *fits, *predictions]


def warm(sets: Iterable[Files], versions: Mapping[str, Lithier], revision: str) -> str:
    """The section that compares two versions from Python."""
    header = [
        "set",
        "accuracy",
        revision,
        "fit, s",
        revision,
        "speed-up",
        "predict, ms",
        revision,
        "speed-up",
    ]
    rows = [warm_row(files, versions) for files in sets]
    return (
        "## Warm, from raw text\n\n`TextClassifier().fit` on the training texts and `.predict` on the test "
        f"texts, after a first call of each. This version and {revision} take turns.\n\n"
        + tabulate(rows, header, "pipe", floatfmt=["", ".4f", ".4f", ".3f", ".3f", "", ".1f", ".1f", ""])
    )


def memory_rows(files: Files) -> Iterator[list]:
    """The peak memory of the commands that read one model, each beside that of a plain `predict`."""
    name, model = files.folder.name, files.model(OURS)

    def predict(n_rows: int, *flags: str) -> tuple[str, Cost]:
        cost = lithier("predict", model, to_label(files.folder, n_rows), *flags)
        return f"`{' '.join(['predict', *flags])}`, {n_rows:,} rows", cost

    groups = []
    if n_rows := ROWS_TO_EXPLAIN.get(name):
        groups.append(
            [predict(n_rows), predict(n_rows, "--explain"), ("`inspect`", lithier("inspect", model))]
        )
    for n_rows in ROWS_TO_GROW.get(name, ()):
        groups.append([predict(n_rows), predict(10 * n_rows)])
    for group in groups:
        plain = group[0][1]
        for command, cost in group:
            ratio = None if cost is plain else cost.memory / plain.memory
            yield [f"{name}, {model.stat().st_size / 1e6:.0f} MB", command, *cost, ratio]


def memory(sets: Iterable[Files], scratch: Path) -> str:
    """The section on memory, with a large model of generated texts."""
    texts, codes = generated.generate(*LARGE_MODEL)
    large = write_set(scratch / "generated", (texts, [f"c{code}" for code in codes]), ([], []))
    lithier("train", large.folder / "train.csv", "--model", large.model(OURS))
    rows = [row for files in (large, *sets) for row in memory_rows(files)]
    return (
        "## Memory\n\nOne run of each command. A ratio is to the peak of the plain `predict` above it. "
        "The generated model is of {:,} made-up texts in {:,} classes.\n\n".format(*LARGE_MODEL)
        + tabulate(
            rows,
            ["model", "command", "seconds", "peak memory, MB", "ratio"],
            "pipe",
            floatfmt=["", "", ".2f", ".0f", ".2f"],
        )
    )


def workbooks(files: Files, versions: Mapping[str, Lithier], revision: str) -> str:
    """The section that compares two versions' `predict` from a workbook, to one, and with neither."""
    click.echo(f"Timing workbooks on {files.folder.name}.", err=True)
    texts = cycle(text for text, _ in read_rows(files.folder / "train.csv"))
    rows = [(number, f"{next(texts)} {number}") for number in range(N_SHORT_ROWS)]
    plain = write_csv(files.folder / "distinct.csv", ["id", "text"], rows)
    shared = write_xlsx(files.folder / "shared.xlsx", [("id", "text"), *rows], is_inline=False)
    inline = write_xlsx(files.folder / "inline.xlsx", [("id", "text"), *rows], is_inline=True)
    cases = {
        "from a workbook with shared strings, as spreadsheets save it": (shared, "labels.csv"),
        "from a workbook with inline strings, as programs stream it": (inline, "labels.csv"),
        "to a workbook": (plain, "labels.xlsx"),
        "from CSV to CSV": (plain, "labels.csv"),
    }
    for name, installed in versions.items():
        installed.train(files.folder / "train.csv", files.model(name))
        installed.predict(files.model(name), plain, files.folder / "labels.csv")  # compiles the kernels
    table = []
    for case, (file, out) in cases.items():
        jobs = {
            name: partial(installed.predict, files.model(name), file, files.folder / out)
            for name, installed in versions.items()
        }
        new, old = (Cost(*cost) for cost in interleaved(jobs, WORKBOOK_PATIENCE).values())
        table.append(
            [case, new.seconds, old.seconds, f"{old.seconds / new.seconds:.2f}×", new.memory, old.memory]
        )
    header = ["`predict`", "seconds", revision, "speed-up", "peak memory, MB", revision]
    return (
        f"## Workbooks\n\n{N_SHORT_ROWS:,} rows of an id and a text of {files.folder.name}, which a number "
        "makes distinct.\n\n" + tabulate(table, header, "pipe", floatfmt=["", ".2f", ".2f", "", ".0f", ".0f"])
    )


def workbooks_alone(names: Sequence[str], revision: str, scratch: Path) -> str:
    """That section, for the first of these sets. It needs no peer."""
    folder = text_sets(names or [WORKBOOK_SET])[0]
    release = unpack(revision, scratch / "release")
    if not release:
        sys.exit(f"Error: git does not have the revision {revision}.")
    files = write_set(scratch / folder.name, read(folder, "train"), read(folder, "test"))
    return workbooks(files, {OURS: Lithier({}), revision: release}, revision)


def sections(names: Sequence[str], revision: str | None, scratch: Path) -> Iterator[str]:
    """The parts of the page, in order."""
    folders = text_sets(names)
    yield INTRODUCTION.format(
        fasttext=version("fasttext-wheel"), sklearn=version("scikit-learn"), **hardware()
    )
    versions = {OURS: Lithier({})}
    if revision and (release := unpack(revision, scratch / "release")):
        versions[f"{OURS} at {revision}"] = release
    elif revision:
        click.echo(remark := f"Not compared with {revision}, as git does not have that revision.", err=True)
        yield remark

    sets = {
        folder.name: write_set(scratch / folder.name, read(folder, "train"), read(folder, "test"))
        for folder in folders
    }
    table = {name: whole_commands(files, versions) for name, files in sets.items()}
    yield summary(table)
    yield from map(set_section, sets.values(), table.values())
    if with_many_rows := [sets[name] for name in MANY_ROWS_SETS if name in sets]:
        yield many_rows(with_many_rows, versions)
    yield first_run(sets.get("naics", sets[folders[0].name]), versions)
    if len(versions) > 1:
        yield warm(sets.values(), versions, revision)
        yield workbooks(sets.get(WORKBOOK_SET, sets[folders[0].name]), versions, revision)
    yield memory(sets.values(), scratch)


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option(
    "--out", type=Path, help="The page's folder.  [default: results/benchmarks; with --against, build]"
)
@click.option("--against", metavar="REVISION", help="Also time lithier as it was at this git revision.")
@click.option("--workbooks", "is_alone", is_flag=True, help="Only print the section on workbooks.")
def main(sets: tuple[str, ...], out: Path | None, against: str | None, is_alone: bool) -> None:
    if is_alone and not against:
        raise click.UsageError("--workbooks needs --against.")
    with TemporaryDirectory() as scratch:
        if is_alone:
            click.echo(workbooks_alone(sets, against, Path(scratch)))
            return
        folder = out or Path("build" if against else "results/benchmarks")
        write_text(folder / "commands.md", "\n\n".join(sections(sets, against, Path(scratch))) + "\n")


if __name__ == "__main__":
    main()
