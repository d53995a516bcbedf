"""Run lithier beside its peers. A SET is a name under $LITHIER_DATA/text, or a folder of that layout."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import numpy as np
from corpora import CHARACTERS_OF_A_LONG_TEXT, read, text_sets
from measure import PATIENCE, Measured, apart, measure, seconds
from systems import ON_FEATURES, ON_TEXT, PEERS, Pecos
from tabulate import tabulate

from lithier.experiment.machine import hardware
from lithier.files import write_all

Table = Mapping[str, Mapping[str, Measured]]  # by set and system

ON_OUR_FEATURES = {f"{name} on our features": make for name, make in PEERS.items()}
# Their time grows with texts times classes. Each is left out where that passes its limit.
FLAT = ("fastText, softmax", "LinearSVC on our features")
LIMITS = dict.fromkeys(FLAT, 20_000_000)
QUICK_LIMITS = {FLAT[0]: 0, FLAT[1]: 3_000_000, "Omikuji on our features": 0, "LinearSVC": 50_000_000}
QUICK_PATIENCE = 1.5
HEADER = ["system", "accuracy", "macro F1", "fit, s", "predict, µs a text", "model, MB", "peak memory, MB"]
FORMATS = ["", ".4f", ".4f", ".3f", ".2f", ".1f", ".0f"]
INTRODUCTIONS = {
    "features.md": (
        "# On identical features\n\nSublinear TF-IDF of word 1-2-grams from scikit-learn (1-grams for long "
        "texts). Vectorising is not counted."
    ),
    "raw_text.md": (
        "# From raw text\n\nTimes and sizes include vectorising. A peer on our features is charged the time "
        "and size of our vectoriser, but not its memory. Where texts times classes pass 20 million, "
        "fastText's softmax and LinearSVC are left out for time; `--everything` runs them."
    ),
}


class Plan(NamedTuple):
    """How much to run, and with what."""

    limits: Mapping[str, int]
    quick: bool
    pecos: Path | None  # the Python that has libpecos


class Cost(NamedTuple):
    """What vectorising adds to a system's figures."""

    fit: float = 0
    predict: float = 0
    size: float = 0


def prepare(folder: Path, kind: str, path: Path) -> Cost:
    """Store a set as `text`, as `tfidf`, or in `ours` features; and say what our features cost."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    from lithier import TextVectorizer

    (train, train_labels), (test, test_labels) = read(folder, "train"), read(folder, "test")
    codes = {label: code for code, label in enumerate(dict.fromkeys([*sorted(train_labels), *test_labels]))}
    parts, cost = [train, test], Cost()
    if kind != "text":
        longest = 1 if np.mean([len(text) for text in train]) > CHARACTERS_OF_A_LONG_TEXT else 2
        tfidf = TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True, dtype=np.float32)
        vectorizer = tfidf if kind == "tfidf" else TextVectorizer()
        parts = [
            part.sorted_indices() for part in (vectorizer.fit_transform(train), vectorizer.transform(test))
        ]
    if kind == "ours":
        fit = seconds(lambda: vectorizer.fit_transform(train))
        predict = 1e6 * seconds(lambda: vectorizer.transform(test)) / len(test)
        cost = Cost(fit, predict, len(pickle.dumps(vectorizer)) / 1e6)
    labels = [np.array([codes[label] for label in part]) for part in (train_labels, test_labels)]
    path.write_bytes(pickle.dumps([*parts, *labels]))
    return cost


def run(folder: Path, kind: str, systems: Mapping[str, Callable], plan: Plan) -> dict[str, Measured]:
    """The rows of these systems on one set, in one kind of input."""
    labels, rows = read(folder, "train")[1], {}
    with TemporaryDirectory() as scratch:
        cost = apart(prepare, folder, kind, data := Path(scratch, "data"))
        for name, make in systems.items():
            python = plan.pecos if make is Pecos else Path(sys.executable)
            if python and len(labels) * len(set(labels)) <= plan.limits.get(name, np.inf):
                row = measure(python, make, data, QUICK_PATIENCE if plan.quick else PATIENCE)
                rows[name] = row._replace(
                    fit=row.fit + cost.fit, predict=row.predict + cost.predict, size=row.size + cost.size
                )
                click.echo(
                    f"{folder.name}, {kind}, {name}: {[round(each, 4) for each in rows[name]]}", err=True
                )
    return rows


def summary(table: Table) -> str:
    """For each set, lithier against the peer that is best at each thing."""
    rows = []
    for name, systems in table.items():
        ours = systems["lithier"]
        peers = {system: row for system, row in systems.items() if not system.startswith("lithier")}
        best = max(peers, key=lambda peer: peers[peer].accuracy)
        lead = 100 * (ours.accuracy - peers[best].accuracy)
        cells = [name, f"{ours.accuracy:.4f}", f"{lead:+.2f} ({best})"]
        for cost in "fit", "predict":
            quickest = min(peers, key=lambda peer: getattr(peers[peer], cost))
            cells.append(f"{getattr(peers[quickest], cost) / getattr(ours, cost):.1f}× ({quickest})")
        rows.append(cells)
    header = ["set", "lithier's accuracy", "points over the best peer", "fit speed-up", "predict speed-up"]
    return tabulate(rows, header, "github", disable_numparse=True)


def pecos_version(python: Path) -> str | None:
    """The version of libpecos that this Python has, if it has one."""
    if not python.exists():
        return None
    code = "from importlib.metadata import version; print(version('libpecos'))"
    return subprocess.run([python, "-c", code], capture_output=True, text=True).stdout.strip() or None


def page(introduction: str, table: Table, plan: Plan) -> bytes:
    """A whole page of Markdown."""
    peers = [f"{name} {version(name)}" for name in ("scikit-learn", "napkinxc", "omikuji", "fasttext-wheel")]
    peers.append(f"libpecos {pecos_version(plan.pecos)}" if plan.pecos else "no libpecos")
    remarks = [
        "Written by `make bench`; [the method](../../docs/benchmarks.md#method).",
        "On {cores} cores of {processor}, with {peers}.".format(peers=", ".join(peers), **hardware()),
    ]
    if plan.quick:
        remarks.append(
            "This is the quick form: runs of over 1.5 s are not repeated, and the slowest peers are left out."
        )
    explanation = "A speed-up is the time of the quickest peer over lithier's, so one under 1 is a loss."
    parts = [introduction, " ".join(remarks), explanation, summary(table)]
    for name, systems in table.items():
        rows = [[system, *row] for system, row in systems.items()]
        parts += [f"## {name}", tabulate(rows, HEADER, "pipe", floatfmt=FORMATS)]
    return ("\n\n".join(parts) + "\n").encode()


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option(
    "--out", type=Path, help="The pages' folder.  [default: results/benchmarks; with --quick, build]"
)
@click.option("--quick", is_flag=True, help="Make fewer repeats, and leave out the slowest peers.")
@click.option("--everything", is_flag=True, help="Run the slowest peers on the largest sets too.")
@click.option("--page", "pages", type=click.Choice(list(INTRODUCTIONS)), multiple=True, help="Run only this.")
@click.option("--pecos", type=Path, default=".venv/pecos/bin/python", help="The Python that has libpecos.")
def main(
    sets: tuple[str, ...],
    out: Path | None,
    quick: bool,
    everything: bool,
    pages: tuple[str, ...],
    pecos: Path,
) -> None:
    folders = text_sets(sets)
    limits = QUICK_LIMITS if quick else LIMITS
    plan = Plan({} if everything else limits, quick, pecos if pecos_version(pecos) else None)
    if not plan.pecos:
        click.echo(f"Skipping PECOS: {pecos} does not have libpecos.", err=True)
    metrics = {
        "features.md": lambda folder: run(folder, "tfidf", ON_FEATURES, plan),
        "raw_text.md": lambda folder: (
            run(folder, "text", ON_TEXT, plan) | run(folder, "ours", ON_OUR_FEATURES, plan)
        ),
    }
    for name in pages or metrics:  # a page is written as soon as it is whole
        table = {folder.name: metrics[name](folder) for folder in folders}
        pages_folder = out or Path("build" if quick else "results/benchmarks")
        write_all({pages_folder / name: page(INTRODUCTIONS[name], table, plan)})


if __name__ == "__main__":
    main()
