"""How often do the tests' 95% intervals cover the truth? Writes results/benchmarks/calibration.md.

Many small corpora are drawn from a large one, and the same study runs on each. The true effect of a contrast
is its mean over them, and the true standard error its spread.
"""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pandas as pd
from corpora import fetched
from joblib import Parallel, delayed
from tabulate import tabulate

from lithier.config.plan import make_plan
from lithier.datasets.dataset import Dataset
from lithier.experiment.cache import Cache, key_of
from lithier.experiment.fetch import load_dataset
from lithier.experiment.results import DatasetInfo, Results
from lithier.experiment.split import class_pool, draw
from lithier.experiment.workers import Task, work
from lithier.files import cache_home, write_text
from lithier.report.bootstrap_scores import BootstrapScores
from lithier.report.frames import for_reports
from lithier.report.t_test import PairedTests
from lithier.statistics.splits import rows_by_class

INTRODUCTION = """# How often the intervals hold the truth

Written by `make calibrate`. It draws {corpora} small data sets from each large one, and runs the same study
on each. A contrast's true effect is its mean over them, and its true standard error their spread, widened
for the rows that they share.

- **RCV1** (the sample): 80 documents for each of the 30 topics. A repeat draws 10 topics and trains on 70%.
  Seven contrasts in F1, among δ, the flat SVM, weights and selectors.
- **Diabetes and Breast Cancer**: 50 rows per class, in 5-fold cross-validation. Four contrasts in accuracy,
  among the network with all features, MHCC's or Hwang's, and a decision tree.

`cover` is the share of the 95% intervals that hold the truth. The ratio of the standard errors is the mean
over the contrasts, followed by the least and the most. The half-width is the median. These corpora are
smaller than the real studies', and the contrasts share their runs, so the coverage is less certain than the
number of intervals suggests."""


class Design(NamedTuple):
    """A study, the size of the small corpora that it runs on, and the numbers of repeats to judge it at."""

    config: Mapping[str, Any]
    per_class: int
    metric: str
    repeats: tuple[int, ...]


def _on_a_table(name: str) -> Design:
    config = {
        "dataset": {"name": name, "folds": 5},
        "selection": ["none", "mhcc", "hwang"],
        "classifier": ["network", "sklearn.tree.DecisionTreeClassifier"],
        "only": [{"classifier": "network"}, {"selection": "none"}],
    }
    return Design(config, 50, "accuracy", (1, 5))


_ON_RCV1 = {
    "dataset": {"name": "rcv1", "classes": 10},
    "weighting": ["tfidf", "lib", "lif"],
    "selection": {"name": ["chi2", "lig"], "k": 2000},
    "classifier": [{"name": "rh", "delta": [0.6, 1.0]}, "svm"],
    "only": [
        {"weighting": "tfidf", "selection": "chi2"},
        {"classifier": "rh_0.6", "selection": "chi2"},
        {"classifier": "rh_0.6", "weighting": "tfidf"},
    ],
}
DESIGNS = {
    "rcv1": Design(_ON_RCV1, 80, "f1", (1, 10, 30)),
    "diabetes": _on_a_table("diabetes"),
    "breast_cancer": _on_a_table("breast_cancer"),
}
_METHOD = ["weighting", "selection", "classifier"]


def small_corpus(whole: Dataset, per_class: int, number: int) -> Dataset:
    """A draw of documents from each class. Each keeps the one class that it was drawn for."""
    random = np.random.default_rng([number, per_class])
    rows, labels = draw(whole, class_pool(whole, None, None), None, per_class, False, random)
    X = whole.X.iloc[rows].reset_index(drop=True) if isinstance(whole.X, pd.DataFrame) else whole.X[rows]
    checksums = whole.checksums | {"draw": f"{number} of {per_class}"}
    alone = np.arange(len(rows))
    return replace(
        whole, X=X, members=rows_by_class(labels), checksums=checksums, originals=alone, groups=alone
    )


def run_on(design: Design, corpus: Dataset, seed: int) -> Results:
    """The design's study on one corpus. Cells are cached, as in `lithier run`."""
    plan, cache = (
        make_plan({**design.config, "repeats": max(design.repeats), "seed": seed}),
        Cache(cache_home()),
    )
    cells = {key_of(cell, corpus, encoders=()): cell for cell in plan.cells}
    outcomes = {key: found for key in cells if (found := cache.get(key))}
    waiting = {key: cell for key, cell in cells.items() if key not in outcomes}
    outcomes.update(work(Task(corpus, waiting, "evaluate"), cache))
    if errors := [outcome.error for outcome in outcomes.values() if outcome.error]:
        raise RuntimeError(errors[0])
    used = DatasetInfo(corpus.description, corpus.checksums, "", False, corpus.originals)
    finished = [(cell, outcomes[key]) for key, cell in cells.items()]
    return Results(plan, {plan.cells[0].dataset.label: used}, finished=finished, keys=list(cells))


def intervals(design: Design, results: Results) -> Iterator[dict[str, Any]]:
    """Each test's estimate for each pair of methods that differ in one thing."""
    frame = for_reports(results)
    for test, evidence in (
        ("bootstrap", PairedTests(BootstrapScores(results, "bootstrap"))),
        ("corrected t", PairedTests(BootstrapScores(results, "corrected_t"))),
    ):
        for repeats in design.repeats:
            rows = frame[frame["repeat"] < repeats]
            for (one, subject), (other, rival) in combinations(rows.groupby(_METHOD), 2):
                if sum(a != b for a, b in zip(one, other, strict=True)) == 1:
                    estimate = evidence.contrast(subject, rival, design.metric).estimate
                    yield {"test": test, "repeats": repeats, "pair": (one, other), **estimate._asdict()}


def calibrate(design: Design, n_corpora: int, jobs: int) -> pd.DataFrame:
    """A row for each test and number of repeats."""
    whole = load_dataset(make_plan(design.config).cells[0].dataset)
    corpora = (small_corpus(whole, design.per_class, number) for number in range(n_corpora))
    found = Parallel(jobs)(delayed(_intervals_on)(design, corpus, i) for i, corpus in enumerate(corpora))
    estimates = pd.DataFrame([each for own in found for each in own]).dropna(subset="se")
    # The small corpora share documents, and each has a part in the mean, so they lie nearer to it than
    # independent ones lie to the truth. Their distances are stretched to undo both.
    shared = np.mean([design.per_class / len(whole.members[name]) for name in class_pool(whole, None, None)])
    stretch = np.sqrt(n_corpora / (n_corpora - 1) / (1 - shared))
    truth = estimates.groupby(["test", "repeats", "pair"])["effect"].transform("mean")
    estimates["miss"] = stretch * (estimates["effect"] - truth)
    return estimates.groupby(["test", "repeats"]).apply(_summary).reset_index()


def _intervals_on(design: Design, corpus: Dataset, seed: int) -> list[dict[str, Any]]:
    return list(intervals(design, run_on(design, corpus, seed)))


def _summary(estimates: pd.DataFrame) -> pd.Series:
    half_width, pair = (estimates["high"] - estimates["low"]) / 2, estimates["pair"]
    covers = estimates["miss"].abs() <= half_width
    ratios = estimates["se"].groupby(pair).mean() / np.sqrt((estimates["miss"] ** 2).groupby(pair).mean())
    return pd.Series(
        {
            "intervals": len(estimates),
            "cover": covers.mean(),
            "worst contrast": covers.groupby(pair).mean().min(),
            "se / true se": ratios.mean(),
            "least": ratios.min(),
            "most": ratios.max(),
            "half-width": half_width.median(),
        }
    )


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(DESIGNS)))
@click.option("--corpora", default=60, show_default=True, help="How many small corpora are drawn from each.")
@click.option("--jobs", default=-1, help="Worker processes.  [default: all cores]")
@click.option("--out", type=Path, default="results/benchmarks/calibration.md", show_default=True)
def main(names: tuple[str, ...], corpora: int, jobs: int, out: Path) -> None:
    fetched(*(DESIGNS[name].config for name in names or DESIGNS))
    tables = {}
    for name in names or DESIGNS:
        print(f"{name}: {corpora} small corpora", file=sys.stderr)
        tables[name] = calibrate(DESIGNS[name], corpora, jobs)
    table = pd.concat(tables, names=["data"]).reset_index("data")
    formats = ("", "", "g", "g", ".1%", ".0%", ".2f", ".2f", ".2f", ".4f")
    shown = tabulate(table, "keys", "github", floatfmt=formats, showindex=False)
    usual = np.where(table["data"] == "rcv1", "bootstrap", "corrected t")
    most = table.groupby("data")["repeats"].transform("max")
    pooled = table[(table["test"] == usual) & (table["repeats"] == most)]
    cover, count = np.average(pooled["cover"], weights=pooled["intervals"]), pooled["intervals"].sum()
    total = f"Each set's default test, at its most repeats, covers in {cover:.1%} of {count:.0f} intervals."
    write_text(out, f"{INTRODUCTION.format(corpora=corpora)}\n\n{shown}\n\n{total}\n")


if __name__ == "__main__":
    main()
