"""Set lithier's selectors beside Boruta, ReliefF and mRMR, and write results/benchmarks/selectors.md."""

import warnings
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from time import process_time
from typing import NamedTuple

import click
import numpy as np
import pandas as pd
from boruta import BorutaPy
from corpora import fetched
from mrmr import mrmr_classif
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from skrebate import ReliefF
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from lithier import ConditionalSelector, MHCCSelector
from lithier.datasets.catalogue import CATALOGUE, location
from lithier.experiment.machine import hardware
from lithier.files import write_text
from lithier.formats.feature_table import read_features
from lithier.formats.source import Source

SETS = ("monk1", "monk2", "monk3", "corral", "madelon", "sonar", "ionosphere")
N_FOLDS, N_SHUFFLED = 3, 100
PAGE = Path(__file__).parent.parent / "results" / "benchmarks" / "selectors.md"
OPENING = """# Selectors beside Boruta, ReliefF and mRMR

Written by `make bench` (`python benchmarks/selectors_compared.py`), on {processor}, with {versions}.

Each set but Madelon, which has 480 noise columns of its own, gets {n_shuffled} shuffled copies of its
columns. Every method selects inside each of {n_folds} folds, and the figures are means over the folds.
Accuracy is that of a random forest of 100 trees; on the small sets a few points are within chance.
Stability is the Jaccard overlap of two folds' sets. A time is the processor time of one selection on one
thread, with lithier's kernels compiled beforehand.

Boruta has the settings of its README: a forest of depth 5 with balanced classes, and as many trees as it
chooses. ReliefF has 10 neighbours, and mRMR its defaults, the F statistic over correlation. Those two only
rank, so **they are told how many to keep**: the true number where it is known, and else as many as
`conditional` kept. Categories reach all three as codes.
"""


class Table(NamedTuple):
    """A set with its shuffled copies, typed for lithier and as plain numbers for the others."""

    frame: pd.DataFrame
    numbers: np.ndarray
    classes: np.ndarray
    true: set[int]  # empty where the true features are not known
    noise: set[int]

    def part(self, rows: np.ndarray) -> "Table":
        """These rows alone."""
        return self._replace(
            frame=self.frame.iloc[rows], numbers=self.numbers[rows], classes=self.classes[rows]
        )


class Result(NamedTuple):
    """One method on one fold."""

    kept: set[int]
    accuracy: float
    seconds: float


def _boruta(table: Table, _: int) -> np.ndarray:
    forest = RandomForestClassifier(class_weight="balanced", max_depth=5)
    selector = BorutaPy(forest, n_estimators="auto", random_state=0)
    return np.flatnonzero(selector.fit(table.numbers, table.classes).support_)


def _relief(table: Table, k: int) -> np.ndarray:
    return ReliefF(k, n_neighbors=10).fit(table.numbers, table.classes).top_features_[:k]


def _mrmr(table: Table, k: int) -> np.ndarray:
    X, y = pd.DataFrame(table.numbers), pd.Series(table.classes)
    return np.array(mrmr_classif(X, y, k, n_jobs=1, show_progress=False))


def _ours(selector: MHCCSelector | ConditionalSelector) -> Callable[[Table, int], np.ndarray]:
    return lambda table, _: selector.fit(table.frame, table.classes).get_support(indices=True)


# Each takes the training part and a number to keep, which only the rankers use.
METHODS = {
    "all columns": lambda table, _: np.arange(table.frame.shape[1]),
    "mhcc": _ours(MHCCSelector()),
    "conditional": _ours(ConditionalSelector(n_jobs=1)),
    "conditional, smallest": _ours(ConditionalSelector(smallest=True, n_jobs=1)),
    "Boruta": _boruta,
    "ReliefF": _relief,
    "mRMR": _mrmr,
}


def load(name: str) -> Table:
    """A set of the catalogue, with noise columns."""
    entry, random = CATALOGUE[name], np.random.default_rng(0)
    data = read_features(Source(location(name)), "class", "all" if entry.categorical else ())
    frame, (n_rows, width) = data.frame, data.frame.shape
    true = set(frame.columns.get_indexer(entry.relevant).tolist())
    if name == "madelon":
        noise = set(range(width)) - true
    else:
        sources = enumerate(random.integers(width, size=N_SHUFFLED))
        copies = {f"shuffled {i}": frame.iloc[random.permutation(n_rows), j].array for i, j in sources}
        frame, noise = frame.join(pd.DataFrame(copies)), set(range(width, width + N_SHUFFLED))
    numbers = frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    return Table(frame, numbers.to_numpy(float), pd.factorize(data.labels)[0], true, noise)


def run_fold(train: Table, test: Table) -> dict[str, Result]:
    """Every method's choice on the training part, and a forest's accuracy with it."""
    k = len(train.true) or max(1, len(METHODS["conditional"](train, 0)))
    results = {}
    for name, select in METHODS.items():
        start = process_time()
        kept = np.sort(select(train, k)).astype(int)
        seconds = process_time() - start
        model = RandomForestClassifier(random_state=0) if kept.size else DummyClassifier()
        accuracy = model.fit(train.numbers[:, kept], train.classes).score(test.numbers[:, kept], test.classes)
        results[name] = Result(set(kept.tolist()), accuracy, seconds)
    return results


def summarise(table: Table, folds: list[dict[str, Result]]) -> Iterator[dict[str, str]]:
    """A row of the page for each method."""
    our_seconds = np.mean([fold["conditional"].seconds for fold in folds])
    for name in METHODS:
        sets, accuracies, seconds = zip(*(fold[name] for fold in folds), strict=True)
        overlaps = [len(a & b) / len(a | b) if a | b else 1 for a, b in combinations(sets, 2)]
        row = {"method": name, "kept": f"{np.mean([len(kept) for kept in sets]):.1f}"}
        if table.true:
            row[f"true, of {len(table.true)}"] = f"{np.mean([len(kept & table.true) for kept in sets]):.1f}"
        row["noise"] = f"{np.mean([len(kept & table.noise) for kept in sets]):.1f}"
        row["accuracy"] = f"{np.mean(accuracies):.3f}"
        if name != "all columns":
            row["stability"] = f"{np.mean(overlaps):.2f}"
            row["seconds"] = f"{np.mean(seconds):.2f}"
            row["× conditional's"] = f"{np.mean(seconds) / our_seconds:.1f}"
        yield row


def section(name: str) -> str:
    """One set's heading and table."""
    table = load(name)
    splits = StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(table.numbers, table.classes)
    rows = list(summarise(table, [run_fold(table.part(train), table.part(test)) for train, test in splits]))
    alignment = ["left", *["right"] * (len(rows[-1]) - 1)]
    grid = tabulate(rows, "keys", "pipe", disable_numparse=True, colalign=alignment)
    return f"## {CATALOGUE[name].description}\n\n{grid}\n"


@click.command()
@click.argument("sets", nargs=-1, type=click.Choice(SETS))
def main(sets: tuple[str, ...]) -> None:
    """Run all sets and write the page; or run the named SETS and only print them."""
    fetched(*(sets or SETS))
    versions = ", ".join(f"{name} {version(name)}" for name in ("Boruta", "skrebate", "mrmr-selection"))
    processor = hardware()["processor"]
    parts = [OPENING.format(processor=processor, versions=versions, n_shuffled=N_SHUFFLED, n_folds=N_FOLDS)]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        METHODS["conditional, smallest"](load("monk1"), 0)  # loads the kernels
        for name in sets or SETS:
            parts.append(section(name))
            click.echo(parts[-1])
    if not sets:
        write_text(PAGE, "\n".join(parts))


if __name__ == "__main__":
    main()
