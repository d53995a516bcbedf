"""Run lithier beside its peers. A SET is a name under $LITHIER_DATA/text, or a folder of that layout."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from corpora import present, read
from measure import Measured, apart, measure, prepare
from systems import ON_FEATURES, ON_TEXT, PEERS
from tabulate import tabulate

from lithier.experiment.machine import hardware
from lithier.files import write_all

Table = Mapping[str, Mapping[str, Measured]]  # by set and system

ON_OUR_FEATURES = {f"{name} on our features": make for name, make in PEERS.items() if "1 tree" not in name}
# Their time grows with texts times classes; past this, each takes several minutes.
SLOW, MOST_TEXTS_BY_CLASSES = ("fastText, softmax", "LinearSVC on our features"), 50_000_000
HEADER = ["system", "accuracy", "macro F1", "fit, s", "predict, µs a text", "model, MB", "peak memory, MB"]
FORMATS = ["", ".4f", ".4f", ".2f", ".1f", ".1f", ".0f"]
INTRODUCTIONS = {
    "features.md": (
        "# On identical features\n\nSublinear TF-IDF of word 1-2-grams from scikit-learn (1-grams for long "
        "texts). Vectorising is not counted."
    ),
    "raw_text.md": (
        "# From raw text\n\nTimes and sizes include vectorising. A peer on our features is charged the time "
        "and size of our vectoriser, but not its memory. Where texts times classes pass 50 million, "
        "fastText's softmax and LinearSVC are left out for time; `--everything` runs them."
    ),
}


def run(folder: Path, kind: str, systems: Mapping) -> dict[str, Measured]:
    with TemporaryDirectory() as scratch:
        path, rows = Path(scratch, "data"), {}
        cost = apart(prepare, folder, kind, path)
        for name, make in systems.items():
            rows[name] = apart(measure, make, path, cost)
            click.echo(
                f"{folder.name}, {kind}, {name}: {[round(float(each), 4) for each in rows[name]]}", err=True
            )
    return rows


def from_text(folder: Path, everything: bool) -> dict[str, Measured]:
    labels = read(folder, "train")[1]
    skipped = () if everything or len(labels) * len(set(labels)) <= MOST_TEXTS_BY_CLASSES else SLOW
    on_text, on_ours = (
        {name: make for name, make in systems.items() if name not in skipped}
        for systems in (ON_TEXT, ON_OUR_FEATURES)
    )
    return run(folder, "text", on_text) | run(folder, "ours", on_ours)


def summary(table: Table) -> str:
    rows = []
    for name, systems in table.items():
        ours = systems["lithier"]
        peers = {system: row for system, row in systems.items() if not system.startswith("lithier")}
        best = max(peers, key=lambda peer: peers[peer].accuracy)
        cells = [
            name,
            f"{ours.accuracy:.4f}",
            f"{100 * (ours.accuracy - peers[best].accuracy):+.2f} ({best})",
        ]
        for cost in "fit", "predict":
            quickest = min(peers, key=lambda peer: getattr(peers[peer], cost))
            cells.append(f"{getattr(peers[quickest], cost) / getattr(ours, cost):.1f}× ({quickest})")
        rows.append(cells)
    header = ["set", "lithier's accuracy", "points over the best peer", "fit speed-up", "predict speed-up"]
    return tabulate(rows, header, "github", disable_numparse=True)


def page(introduction: str, table: Table, absent: list[str]) -> bytes:
    peers = ", ".join(
        f"{name} {version(name)}" for name in ("scikit-learn", "napkinxc", "omikuji", "fasttext-wheel")
    )
    parts = [
        introduction,
        "Written by `make bench`; [the method](README.md). On {cores} cores of {processor}, with ".format(
            **hardware()
        )
        + f"{peers}."
        + f" Absent, and so skipped: {', '.join(absent)}." * bool(absent),
        "A speed-up is the time of the quickest peer over lithier's, so one under 1 is a loss.",
        summary(table),
    ]
    for name, systems in table.items():
        rows = [[system, *row] for system, row in systems.items()]
        parts += [f"## {name}", tabulate(rows, HEADER, "pipe", floatfmt=FORMATS)]
    return ("\n\n".join(parts) + "\n").encode()


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option("--out", type=Path, default="docs/benchmarks", show_default=True)
@click.option("--everything", is_flag=True, help="Run the slowest peers on the largest sets too.")
@click.option("--page", "pages", type=click.Choice(list(INTRODUCTIONS)), multiple=True, help="Run only this.")
def main(sets: tuple[str, ...], out: Path, everything: bool, pages: tuple[str, ...]) -> None:
    folders, absent = present(sets)
    measures = {
        "features.md": lambda folder: run(folder, "tfidf", ON_FEATURES),
        "raw_text.md": lambda folder: from_text(folder, everything),
    }
    # A page is written as soon as it is whole, since the slower one takes half an hour.
    for name in pages or measures:
        table = {folder.name: measures[name](folder) for folder in folders}
        write_all(out, {name: page(INTRODUCTIONS[name], table, absent)})


if __name__ == "__main__":
    main()
