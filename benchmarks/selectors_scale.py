"""What `select` costs on large tables, and how often `conditional` errs on tables whose truth is known."""

import resource
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import click
import numpy as np
import pandas as pd
from corpora import fetched
from measure import apart, megabytes
from scale import lithier
from tabulate import tabulate

from lithier import ConditionalSelector
from lithier.datasets.catalogue import location
from lithier.experiment.machine import hardware
from lithier.files import write_text

Table = tuple[np.ndarray | pd.DataFrame, np.ndarray]

N_ROWS, N_COLUMNS, N_DRAWS, N_XOR_DRAWS = 100_000, 1000, 200, 20
N_WIDE_ROWS, N_WIDE_COLUMNS, N_DISTINCT = 2000, 20_000, 1_000_000
PAGE = """# Selecting: cost and false discoveries

Written by `python benchmarks/selectors_scale.py`, on {cores} cores of {processor}.

## Cost

A command is timed whole, from the start of its process, with the kernels already compiled. The generated
tables hold uniform numbers, and their class is the XOR of two columns. Peak memory includes the table.
Neither column tells anything alone, so this is the kind of pair that screening can miss.

{costs}

## False discoveries

`ConditionalSelector` at its default rate of 5%, on generated tables.

{errors}
"""

# In each of these, the class is drawn without regard to the columns.
NOISE: dict[str, Callable[[np.random.Generator], Table]] = {
    "2,000 rows of 50 normal columns, 2 classes": lambda random: (
        random.normal(size=(2000, 50)),
        random.integers(2, size=2000),
    ),
    "60 rows of 100 normal columns, 2 classes": lambda random: (
        random.normal(size=(60, 100)),
        random.integers(2, size=60),
    ),
    "300 rows of 20 normal columns, 20 classes": lambda random: (
        random.normal(size=(300, 20)),
        random.integers(20, size=300),
    ),
    "500 rows of 30 flags set in 2%, a class of 4%": lambda random: (
        (random.random((500, 30)) < 0.02).astype(float),
        random.random(500) < 0.04,
    ),
    "400 rows of 15 columns of Zipf categories, 3 unequal classes": lambda random: (
        pd.DataFrame(random.zipf(1.5, size=(400, 15))).astype(str),
        random.choice(3, 400, p=[0.85, 0.1, 0.05]),
    ),
    "600 rows sorted by class, of 5 columns of 600 categories": lambda random: (
        pd.DataFrame(random.integers(600, size=(600, 5))).astype(str),
        np.repeat([0, 1], 300),
    ),
}


def xor_table(n_rows: int, n_columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Uniform numbers, of which the first and the last column decide the class together."""
    X = np.random.default_rng(seed).random((n_rows, n_columns))
    return X, (X[:, 0] > 0.5) ^ (X[:, -1] > 0.5)


def fit(n_rows: int, n_columns: int) -> tuple[float, float, str]:
    """The seconds and peak megabytes of one fit, and the columns that it keeps."""
    ConditionalSelector().fit(*xor_table(100, 5))  # loads the kernels
    X, y = xor_table(n_rows, n_columns)
    start = perf_counter()
    kept = ConditionalSelector().fit(X, y).get_support(indices=True) + 1
    seconds, usage = perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
    return seconds, megabytes(usage), f"keeps the columns {kept.tolist()}" if kept.size else "keeps none"


def write_csv(path: Path, decimals: int) -> None:
    """The large table. Its cells are taken from a million made beforehand, as `to_csv` takes minutes."""
    X, y = xor_table(N_ROWS, N_COLUMNS)
    numbers = np.sort(np.random.default_rng(0).random(N_DISTINCT))
    cells = np.array([f"{number:.{decimals}f}," for number in numbers], "S")
    with path.open("wb") as file:
        file.write(",".join([*(f"x{j}" for j in range(N_COLUMNS)), "class\n"]).encode())
        for row, label in zip(X, y, strict=True):
            file.write(cells[(row * N_DISTINCT).astype(int)].tobytes() + b"%d\n" % label)


def costs(scratch: Path) -> Iterator[list]:
    """The rows of the first table."""
    size = f"{N_ROWS:,} rows by {N_COLUMNS:,}"
    yield [f"`ConditionalSelector.fit`, {size}", *apart(fit, N_ROWS, N_COLUMNS)]
    wide = f"{N_WIDE_ROWS:,} rows by {N_WIDE_COLUMNS:,}, which is screened"
    yield [f"`ConditionalSelector.fit`, {wide}", *apart(fit, N_WIDE_ROWS, N_WIDE_COLUMNS)]
    for decimals in 3, 17:
        apart(write_csv, path := scratch / "large.csv", decimals)
        remark = f"with the check; a CSV of {path.stat().st_size / 1e9:.1f} GB, at {decimals} decimals"
        measured = lithier("select", path, "--method", "conditional")
        yield [f"`select --method conditional`, {size}", *measured, remark]
    for flags in [], ["--no-check"], ["--method", "conditional"]:
        yield [f"`{' '.join(['select', *flags])}`, Madelon", *lithier("select", location("madelon"), *flags)]


def errors() -> Iterator[list]:
    """The rows of the second table."""

    def kept(table: Table) -> list[int]:
        return ConditionalSelector(n_jobs=1).fit(*table).get_support(indices=True).tolist()

    seeds = range(1000, 1000 + N_DRAWS)
    for description, draw in NOISE.items():
        n_wrong = sum(bool(kept(draw(np.random.default_rng(seed)))) for seed in seeds)
        yield [f"Noise: {description}", f"keeps anything in {n_wrong} of {N_DRAWS} draws"]
    sets = [set(kept(xor_table(2000, 500, seed))) for seed in seeds[:N_XOR_DRAWS]]
    n_found, n_others = sum(each >= {0, 499} for each in sets), sum(len(each - {0, 499}) for each in sets)
    yield [
        "An XOR of 2 among 500 columns, 2,000 rows",
        f"finds both in {n_found} of {N_XOR_DRAWS} draws; other columns kept, in all: {n_others}",
    ]


@click.command()
def main() -> None:
    """Measure, and write results/benchmarks/selectors_scale.md."""
    fetched("madelon")
    with TemporaryDirectory() as scratch:
        rows = list(costs(Path(scratch)))
    page = PAGE.format(
        **hardware(),
        costs=tabulate(rows, ["what", "seconds", "peak memory, MB", ""], "pipe", floatfmt=("", ".1f", ".0f")),
        errors=tabulate(errors(), ["table", "result"], "pipe"),
    )
    write_text(Path(__file__).parent.parent / "results" / "benchmarks" / "selectors_scale.md", page)
    click.echo(page)


if __name__ == "__main__":
    main()
