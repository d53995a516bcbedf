"""How time and memory grow with the input, and how long the command line takes to answer."""

import gzip
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import click
import generated
import numpy as np
from corpora import fetched, read
from measure import apart, lithier, seconds
from tabulate import tabulate

from lithier.experiment.machine import hardware
from lithier.files import data_home, write_text

OFFICIAL_SIZE = 804_414
JOBS = [  # texts, classes and flags. A prediction's cost is compared with that of the first.
    (20_000, 1_000, []),
    (100_000, 10_000, []),
    (1_000_000, 10_000, []),
    (1_000_000, 10_000, ["--no-characters"]),
    (2_000_000, 100_000, []),
]
N_QUERIES, LINE = 50_000, "roofing contractors\n"
METHOD = """Written by `make scale`, on {cores} cores of {processor}. A command is timed whole, from the start
of its process, with the kernels already compiled."""
SCALE = """# Many texts and classes

{method}

The generated texts have 3 to 9 made-up words each, half of them from their class's own 20 and half from a
Zipf distribution over {n_words:,}. They show cost; their accuracy shows only that the model has learned.
Prediction is of {n_queries:,} new texts at once, from Python, with the model loaded from its file.

{table}
"""
LATENCY = "# Latency, and other commands\n\n{method}\n\n{table}\n"
TRAINING_HEADER = ["texts", "classes", "flags", "`train`, s", "peak memory, MB", "bytes a character"]
TRAINING_HEADER += ["model, MB", "accuracy", "predict, µs a text", "ratio to the first"]


def time_predictions(path: Path, n_classes: int) -> tuple[float, float]:
    """A model's accuracy on new generated texts, and its microseconds a text."""
    from lithier import TextClassifier

    model, (texts, labels) = TextClassifier.load(path), generated.generate(N_QUERIES, n_classes, seed=1)
    accuracy = np.mean(model.predict(texts) == [f"c{label}" for label in labels])
    return accuracy, 1e6 * seconds(lambda: model.predict(texts)) / N_QUERIES


def training(scratch: Path) -> str:
    """The table of `train` and of prediction on generated texts."""
    texts, model, rows = scratch / "texts.csv", scratch / "model", []
    for n_texts, n_classes, flags in JOBS:
        n_characters = apart(generated.write, texts, n_texts, n_classes)
        if not rows:
            lithier("train", texts, "--model", model)  # compiles
        time, memory = lithier("train", texts, "--model", model, *flags)
        accuracy, predict = apart(time_predictions, model, n_classes)
        costs = time, memory, 1e6 * memory / n_characters, model.stat().st_size / 1e6
        first = rows[0][-2] if rows else predict
        rows.append([n_texts, n_classes, " ".join(flags), *costs, accuracy, predict, predict / first])
    formats = ["", "", "", ".1f", ".0f", ".0f", ".0f", ".3f", ".1f", ".1f"]
    return tabulate(rows, TRAINING_HEADER, "pipe", floatfmt=formats, intfmt=",")


def latency(scratch: Path) -> Iterator[list]:
    """One line through a new process and through an open pipe, with a model of naics."""
    folder, model = data_home() / "text/naics", scratch / "model"
    (scratch / "line.txt").write_text(LINE)
    lithier("train", folder / "train.jsonl.gz", "--model", model)
    runs = [lithier("predict", model, scratch / "line.txt") for _ in range(11)]
    yield ["`predict`, one line, the naics model", *np.median(runs, axis=0), "the median of 11"]
    yield ["`predict`, a line through an open pipe", time_pipe(model), None, "the median of 1,000"]
    yield ["`--help`", *np.median([lithier("--help") for _ in range(5)], axis=0), "the median of 5"]


def time_pipe(model: Path) -> float:
    """The median seconds from writing a line to reading its answer."""
    command, times = [sys.executable, "-m", "lithier", "predict", model, "--format", "jsonl"], []
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        for text in read(data_home() / "text/naics", "test")[0][:1000]:
            start = perf_counter()
            print(text, file=process.stdin)
            json.loads(process.stdout.readline())
            times.append(perf_counter() - start)
    return median(times)


def repeat_rcv1(folder: Path) -> None:
    """Write RCV1's documents again and again, to the size of the official corpus."""
    from lithier.datasets.rcv1_files import find_files
    from lithier.formats.source import open_bytes

    files = find_files(data_home() / "rcv1")
    with open_bytes(files.tokens[0]) as tokens, open_bytes(files.qrels[0]) as qrels:
        documents = [document.split(b"\n", 1) for document in tokens.read().split(b".I ")[1:]]
        topics: dict[bytes, list[bytes]] = {}
        for topic, number, _ in map(bytes.split, qrels):
            topics.setdefault(number, []).append(topic)
    folder.mkdir()
    with (
        gzip.open(folder / "big_tokens.dat.gz", "wb", 1) as tokens,
        (folder / "big.qrels").open("wb") as qrels,
    ):
        for new in range(OFFICIAL_SIZE):
            old, body = documents[new % len(documents)]
            tokens.write(b".I %d\n%s" % (new, body))
            qrels.writelines(b"%s %d 1\n" % (topic, new) for topic in topics.get(old.strip(), ()))


def reading(scratch: Path) -> Iterator[list]:
    """Parsing a corpus of that size, and opening it again."""
    apart(repeat_rcv1, scratch / "rcv1")
    for state in "parsing", "from the cache":
        costs = lithier(
            "run", "rcv1_delta", "--until", "fetch", LITHIER_DATA=str(scratch), LITHIER_CACHE=str(scratch)
        )
        yield [f"`run --until fetch`, RCV1 documents repeated to {OFFICIAL_SIZE:,}", *costs, state]


def time_mhcc(copies: int) -> float:
    """The seconds to select from so many copies of Madelon."""
    import pandas as pd

    from lithier import MHCCSelector

    frame = pd.concat([pd.read_csv(data_home() / "tabular/madelon.csv.gz")] * copies)
    labels = frame.pop("class")
    # Exact copies would make chance differences significant, and so change the work as well as its size.
    noise = np.random.default_rng(0).normal(size=frame.shape) * frame.std().to_numpy() * (copies > 1)
    X = (frame + noise).round()
    return seconds(lambda: MHCCSelector().fit(X, labels))


def selection(_: Path) -> Iterator[list]:
    """How MHCC's time grows with the rows."""
    once, tenfold = apart(time_mhcc, 1), apart(time_mhcc, 10)
    yield ["`MHCCSelector.fit`, Madelon", once, None, "2,600 rows by 500"]
    yield [
        "`MHCCSelector.fit`, ten noisy copies of Madelon",
        tenfold,
        None,
        f"{tenfold / once:.1f}× the time",
    ]


def commands(scratch: Path) -> str:
    """The table of everything but training."""
    fetched({"dataset": ["naics", "rcv1", "madelon"]})
    rows = [*latency(scratch), *reading(scratch), *selection(scratch)]
    return tabulate(rows, ["what", "seconds", "peak memory, MB", ""], "pipe", floatfmt=["", ".3g", ".0f"])


@click.command(help=__doc__)
@click.option("--out", type=Path, default="results/benchmarks", show_default=True)
@click.option("--page", type=click.Choice(["latency.md", "scale.md"]), help="Run only this.")
def main(out: Path, page: str | None) -> None:
    pages = {"latency.md": (LATENCY, commands), "scale.md": (SCALE, training)}
    facts = {"method": METHOD.format(**hardware()), "n_words": generated.N_WORDS, "n_queries": N_QUERIES}
    for name in [page] if page else pages:
        template, measure = pages[name]
        with TemporaryDirectory() as scratch:
            write_text(out / name, template.format(table=measure(Path(scratch)), **facts))


if __name__ == "__main__":
    main()
