"""Time the reader against `pandas.read_csv(dtype=str)`, and write results/benchmarks/reading.md."""

import csv
import gc
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice, product
from pathlib import Path
from random import Random

import pandas as pd
from corpora import fetched
from tabulate import tabulate

from lithier.experiment.machine import hardware
from lithier.files import shipped, write_text
from lithier.formats.corpus import read_texts
from lithier.formats.feature_table import read_features
from lithier.formats.reader import open_table
from lithier.formats.source import Source

N_ROWS = 1_000_000
N_TIMINGS = 3
PAGE = Path(__file__).parents[1] / "results" / "benchmarks" / "reading.md"
INTRODUCTION = """# Reading CSV

Written by `make bench`, on one core of {processor}. Each time is the least of three. The texts are those of
banking77, and the numbers those of the Pima diabetes table, both repeated. The ratio is to
`pandas.read_csv(dtype=str)`, so one over 1 is a loss. Python's csv module splits the cells: unlike pandas,
it lets lithier name a short row or a stray quote, and its line."""


def text_rows() -> Iterator[list[str]]:
    """banking77's training rows, shuffled and repeated. A number makes each text distinct."""
    data = read_texts(Source(fetched("banking77")["banking77"] / "train.jsonl.gz"))
    pairs = list(zip(data.texts, data.labels, strict=True))
    Random(0).shuffle(pairs)
    yield ["text", "label"]
    yield from ([f"{text} {number}", label] for number, (text, label) in enumerate(cycle(pairs)))


def number_rows() -> Iterator[list[str]]:
    """The rows of the Pima diabetes table, repeated."""
    with open_table(Source(shipped("data", "uci", "diabetes.csv"))) as table:
        yield table.columns
        yield from cycle(row.cells for row in table.rows)


def written(path: Path, rows: Iterator[list[str]], n_rows: int) -> Source:
    """A CSV file of the header and this many rows."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(islice(rows, n_rows + 1))
    return Source(path)


def read_cells(source: Source) -> object:
    """Every cell as a string, which is what pandas is asked for."""
    with open_table(source) as table:
        return table.read(range(len(table.columns)))


def read_with_pandas(source: Source) -> object:
    """The yardstick."""
    return pd.read_csv(source.path, dtype=str)


def seconds(read: Callable[[Source], object], source: Source) -> float:
    """The time of one reading, without the time to free what was read."""
    gc.collect()
    start = time.perf_counter()
    _kept = read(source)
    return time.perf_counter() - start


def measurements(folder: Path) -> Iterator[list[object]]:
    """A row for each file and way to read it. Each time is the least of a few, which are taken in turn."""
    for name, rows, readers in (
        ("texts", text_rows, [read_cells, read_texts]),
        ("numbers", number_rows, [read_cells, read_features]),
    ):
        small, large = (written(folder / f"{n}.csv", rows(), n) for n in (N_ROWS // 10, N_ROWS))
        jobs = [(read_with_pandas, large), *product(readers, (small, large))]
        rounds = [{job: seconds(*job) for job in jobs} for _ in range(N_TIMINGS)]
        least = {job: min(times[job] for times in rounds) for job in jobs}
        for read in readers:
            ours, yardstick = least[read, large], least[read_with_pandas, large]
            yield [name, read.__name__, ours, yardstick, ours / yardstick, ours / least[read, small]]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        header = ["1,000,000 rows of", "by", "seconds", "pandas", "ratio", "against 100,000 rows"]
        table = tabulate(measurements(Path(scratch)), header, "github", floatfmt=".2f")
    write_text(PAGE, f"{INTRODUCTION.format(**hardware())}\n\n{table}\n")
