"""The memory that `train` estimates, beside what it takes, on ordinary and on awkward jobs."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import generated
import numpy as np
from commands import write_csv
from corpora import read, text_sets
from measure import lithier
from tabulate import tabulate

from lithier.experiment.machine import hardware
from lithier.files import write_text

Job = tuple[str, Sequence[str], Sequence[object], str]  # a name, texts, labels and flags
SEVERAL = "--label-separator ;"
PAGE = """# Memory: the estimate of `train`

Written by `make scale`, on {cores} cores. `train` refuses a job whose estimate passes `--max-memory`. A job
takes its peak memory, less the {start:.0f} MB of a training on two texts. The estimate's sizes were set on
jobs like these. A ratio under 1 would be a job that can pass its limit.

{table}
"""


def jobs(naics: Path, reuters: Path, newsgroups: Path) -> Iterator[Job]:
    """The sets as they are, under flags that take memory, and with labels and texts that take most."""
    random, (texts, labels) = np.random.default_rng(0), read(naics, "train")
    for flags in "", "--jobs 8", "--cv 5", "--prune 0", "--delta 0.1", "--no-characters":
        yield "naics", texts, labels, flags
    yield "naics", texts, labels, "--features-per-class 100"
    for flags in "", "--cv 5":
        yield "100 of naics, by sector", texts[:100], [code[:2] for code in labels[:100]], flags
    yield "naics, shuffled labels", texts, random.permutation(labels), ""
    yield "naics, a class a text", texts, range(len(texts)), ""
    yield (
        "naics, with all ancestors",
        texts,
        [";".join(code[:n] for n in range(2, 7)) for code in labels],
        SEVERAL,
    )
    for n in 5, 30:
        drawn = random.choice(labels, (len(texts), n))
        yield f"naics, {n} random labels a text", texts, list(map(";".join, drawn)), SEVERAL
    yield "the same", texts, list(map(";".join, drawn)), f"{SEVERAL} --delta 0.01"
    for folder in newsgroups, reuters:
        texts, labels = read(folder, "train")
        for flags in "", "--jobs 8", "--prune 0":
            yield folder.name, texts, labels, flags
    yield "reuters52, 1,000 random classes", texts, random.integers(1000, size=len(texts)), ""
    for name, first, n_letters in ("Thai", 0x0E01, 45), ("Han", 0x4E00, 4000):
        texts = ["".join(map(chr, row)) for row in first + random.integers(n_letters, size=(3000, 1000))]
        yield f"random {name} characters", texts, random.integers(20, size=len(texts)), ""
    yield "generated, 10,000 classes", *generated.generate(100_000, 10_000), ""


def estimate(arguments: Sequence[object]) -> float:
    """The megabytes that `train` names when it refuses the job."""
    command = [sys.executable, "-m", "lithier", *map(str, arguments), "--max-memory", "0"]
    refusal = subprocess.run(command, capture_output=True, text=True).stderr
    return float(re.findall(r"up to (\S+) GB", refusal)[0]) * 2**30 / 1e6


@click.command(help=__doc__)
@click.option("--out", type=Path, default="results/benchmarks/memory.md", show_default=True)
def main(out: Path) -> None:
    folders = text_sets(("naics", "reuters52", "newsgroups20"))
    with TemporaryDirectory() as scratch:

        def command(texts: Sequence[str], labels: Sequence[object], flags: str) -> list[object]:
            file = write_csv(Path(scratch, "train.csv"), ["text", "label"], zip(texts, labels, strict=True))
            return ["train", file, "--model", Path(scratch, "model"), *flags.split()]

        def peak(arguments: Sequence[object]) -> float:
            lithier(*arguments)  # compiles the kernels that it needs
            return lithier(*arguments).memory

        start, rows = peak(command(["tree feller", "tax adviser"], "ab", "")), []
        for name, texts, labels, flags in jobs(*folders):
            arguments = command(texts, labels, flags)
            taken, estimated = peak(arguments) - start, estimate(arguments)
            rows.append([name, flags and f"`{flags}`", taken, estimated, estimated / taken])
    header = ["texts and labels", "flags", "taken, MB", "estimate, MB", "ratio"]
    table = tabulate(rows, header, "pipe", floatfmt=["", "", ".0f", ".0f", ".2f"])
    write_text(out, PAGE.format(table=table, start=start, **hardware()))


if __name__ == "__main__":
    main()
