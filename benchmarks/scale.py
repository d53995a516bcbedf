"""How time and memory grow with the input, and how long the command line takes to answer."""

import gzip
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import click
import numpy as np
from measure import apart, megabytes, seconds
from tabulate import tabulate

from lithier.experiment.machine import hardware
from lithier.files import data_home, write_text

N_CLASSES, N_WORDS, OFFICIAL_SIZE = 10_000, 100_000, 804_414
PAGE = """# Scale and latency

Written by `make scale`, on {cores} cores of {processor}. A command is timed whole, from the start of its
process, with the kernels already compiled. The generated texts have 3 to 9 made-up words each, half of them
from their class's own 20 and half from a Zipf distribution over {n_words:,}; they show cost, not accuracy.

{table}
"""


def lithier(*arguments: object, **environment: str) -> tuple[float, float]:
    """The seconds and peak megabytes of one command."""
    start = perf_counter()
    command = [sys.executable, "-m", "lithier", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | environment)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise click.ClickException(f"{' '.join(command)} failed.")
    return perf_counter() - start, megabytes(usage)


def generate(path: Path, n_texts: int) -> int:
    random = np.random.default_rng(0)
    syllables = [c + v for c in "bcdfghjklmnprstvwz" for v in "aeiou"]
    words = np.array(
        ["".join(random.choice(syllables, random.integers(2, 5))) for _ in range(N_WORDS)], object
    )
    own, labels = random.integers(N_WORDS, size=(N_CLASSES, 20)), np.arange(n_texts) % N_CLASSES
    zipf = 1 / np.arange(1, N_WORDS + 1)
    common = random.choice(N_WORDS, (n_texts, 9), p=zipf / zipf.sum())
    chosen = np.where(
        random.random(common.shape) < 0.5,
        own[labels[:, None], random.integers(20, size=common.shape)],
        common,
    )
    texts = [
        " ".join(row[:size]) for row, size in zip(words[chosen], random.integers(3, 10, n_texts), strict=True)
    ]
    path.write_text(
        "text,label\n" + "".join(f"{text},c{label}\n" for text, label in zip(texts, labels, strict=True))
    )
    return sum(map(len, texts))


def training(scratch: Path) -> Iterator[list]:
    first = 0.0
    for n_texts, flags in (100_000, []), (1_000_000, []), (1_000_000, ["--no-characters"]):
        n_characters = apart(generate, scratch / "texts.csv", n_texts)
        if not first:
            lithier(
                "train", scratch / "texts.csv", "--model", scratch / "model", "--no-characters"
            )  # compiles
        time, memory = lithier("train", scratch / "texts.csv", "--model", scratch / "model", *flags)
        first = first or time
        remark = (
            f"{time / first:.1f}× the first row's time; {1e6 * memory / n_characters:.0f} bytes a character"
        )
        yield [
            f"`{' '.join(['train', *flags])}`, {n_texts:,} generated texts in {N_CLASSES:,} classes",
            time,
            memory,
            remark,
        ]


def latency(scratch: Path) -> Iterator[list]:
    lithier("train", data_home() / "text/naics/train.jsonl.gz", "--model", scratch / "model")
    (scratch / "line.txt").write_text("roofing contractors\n")
    commands = {
        "`predict`, one line, the naics model": ["predict", scratch / "model", scratch / "line.txt"],
        "`--help`": ["--help"],
    }
    for name, arguments in commands.items():
        times, memories = zip(*(lithier(*arguments) for _ in range(5)), strict=True)
        yield [name, median(times), max(memories), "the median of five"]


def repeat_rcv1(folder: Path) -> None:
    from lithier.datasets.rcv1_files import find_files
    from lithier.formats.streams import open_bytes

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
    apart(repeat_rcv1, scratch / "rcv1")
    for state in "parsing", "from the cache":
        costs = lithier(
            "run", "rcv1_delta", "--until", "fetch", LITHIER_DATA=str(scratch), LITHIER_CACHE=str(scratch)
        )
        yield [f"`run --until fetch`, RCV1 documents repeated to {OFFICIAL_SIZE:,}", *costs, state]


def time_mhcc(copies: int) -> float:
    import pandas as pd

    from lithier import MHCCSelector

    frame = pd.concat([pd.read_csv(data_home() / "tabular/madelon.csv.gz")] * copies)
    labels = frame.pop("class")
    # Exact copies would make chance differences significant, and so change the work as well as its size.
    noise = np.random.default_rng(0).normal(size=frame.shape) * frame.std().to_numpy() * (copies > 1)
    X = (frame + noise).round()
    return seconds(lambda: MHCCSelector().fit(X, labels))


def selection(_: Path) -> Iterator[list]:
    once, tenfold = apart(time_mhcc, 1), apart(time_mhcc, 10)
    yield ["`MHCCSelector.fit`, Madelon", once, None, "2,600 rows by 500"]
    yield [
        "`MHCCSelector.fit`, ten noisy copies of Madelon",
        tenfold,
        None,
        f"{tenfold / once:.1f}× the time",
    ]


@click.command(help=__doc__)
@click.option("--out", type=Path, default="docs/benchmarks/scale.md", show_default=True)
def main(out: Path) -> None:
    rows = []
    for part, needed in (training, ""), (latency, "text/naics"), (reading, "rcv1"), (selection, "tabular"):
        if needed and not (data_home() / needed).exists():
            click.echo(f"Skipping {part.__name__}: {needed} is not under LITHIER_DATA.", err=True)
            continue
        with TemporaryDirectory() as scratch:
            rows += part(Path(scratch))
    table = tabulate(rows, ["what", "seconds", "peak memory, MB", ""], "pipe", floatfmt=["", ".2f", ".0f"])
    write_text(out, PAGE.format(table=table, n_words=N_WORDS, **hardware()))


if __name__ == "__main__":
    main()
