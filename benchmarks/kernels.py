"""How near each kernel comes to this machine's memory bandwidth, on one thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from corpora import read, text_sets
from measure import seconds
from tabulate import tabulate

from lithier import RelaxedHierarchyClassifier
from lithier.compiled.hashing import HashTable
from lithier.compiled.intrinsics import LANES
from lithier.compiled.sparse import CsrArrays, as_matrix
from lithier.experiment.machine import hardware
from lithier.files import write_text
from lithier.hierarchy.search import route
from lithier.hierarchy.solver import SolverSettings, solve
from lithier.hierarchy.training import take_merged
from lithier.hierarchy.unpacking import weight_matrix
from lithier.hierarchy.weights import DENSE_SHARE, ENTRY
from lithier.text.blocks import Block
from lithier.text.features import FeatureSettings, FeatureSpace, fit_features
from lithier.text.inputs import Inputs
from lithier.text.weighting import auto
from lithier.text.words import split_words

HEADER = ["kernel", "unit", "ns a unit", "bytes a unit", "GB/s", "% of bandwidth"]
PAGE = """# The kernels against memory bandwidth

Written by `make bench`, on one core of {processor}.
It copies a large array at {bandwidth:.1f} GB/s, reads and writes together. Each kernel runs over a set's
training texts, with the default features. Its bytes are those that it must read and write, wherever they
are held, so one that works in the cache can pass 100%.
"""


class Job(NamedTuple):
    """One kernel's work."""

    name: str
    unit: str
    n_units: int
    n_bytes: int
    work: Callable[[], object]


def text_jobs(inputs: Inputs, space: FeatureSpace) -> list[Job]:
    """The kernels from texts to features."""
    texts, characters = inputs.columns[0], space.blocks[1].extractor
    split = partial(split_words, texts, characters.ngrams.tokeniser)
    words, n_characters, table = split(), int(inputs.sizes().sum()), HashTable.of(characters.keys)
    find = partial(characters.ngrams.find, words)
    found, n_words = find(), len(words.words.keys)
    look_up = partial(table.find, found.spans.keys)
    tally = partial(found.tally, look_up(), len(characters))
    counts, n_listed = tally(), len(found.spans.keys)
    n_ngrams, n_entries = int(counts.values.sum(dtype=float)), len(counts.values)
    weigh = partial(space.blocks[1].weigh, counts)
    join = partial(FeatureSpace([Block(characters)]).combine, [weigh()])
    return [
        Job("split into words", "character", n_characters, 17 * n_characters + 20 * n_words, split),
        # A key reads a slot of 4 bytes and a key of 8. An n-gram of a distinct word is 20 bytes.
        Job("list the distinct words' n-grams", "word", n_words, 24 * n_words + 24 * n_listed, find),
        Job("look those up", "listed n-gram", n_listed, 24 * n_listed, look_up),
        Job("count", "n-gram", n_ngrams, 4 * n_words + 12 * n_ngrams + 16 * n_entries, tally),
        Job("weigh", "entry", n_entries, 32 * n_entries, weigh),
        Job("scale, join and sort", "entry", n_entries, 60 * n_entries, join),
    ]


def hierarchy_jobs(rows: CsrArrays, labels: np.ndarray) -> list[Job]:
    """The kernels of the root's training, and the search."""
    model = RelaxedHierarchyClassifier().fit(as_matrix(rows), labels)
    merge = partial(take_merged, rows, np.arange(len(labels)))
    merged, signs = merge()[0], np.full((len(model.classes_), LANES), -1, np.float32)
    for lane, classes in enumerate(model.graph_.branches(0)[:LANES]):
        signs[classes, lane] = 1
    one_pass = partial(solve, merged, labels, signs, SolverSettings(model.C, 0.0, 1, False), 0)
    search = partial(route, rows, model.graph_, model.weights_, 1, 1, 1)
    n_entries, n_merged = len(rows.values), len(merged.values)
    return [
        Job("merge columns", "entry", n_entries, 76 * n_entries + 8 * n_merged, merge),
        # An entry's 8 bytes, and its column's 64 of weights, which most rows of a first pass also write.
        Job("the solver's first pass", "entry", n_merged, (8 + 2 * 64) * n_merged, one_pass),
        Job("search, beam 1", "entry", n_entries, searched_bytes(model, rows, search().leaves[:, 0]), search),
    ]


def searched_bytes(model: RelaxedHierarchyClassifier, rows: CsrArrays, leaves: np.ndarray) -> int:
    """What the root and each row's leaf read: the row, a word of the bitmap, an entry and a run a feature."""
    by_svm, matrix, total = weight_matrix(model.weights_).tocsc(), as_matrix(rows), 0
    for node in range(model.graph_.n_nodes):
        first, end = model.graph_.svm_starts[node : node + 2]
        sizes, padded = by_svm[:, first:end].getnnz(axis=1), -(-(end - first) // LANES) * LANES
        runs = np.where(sizes >= padded * DENSE_SHARE, padded, 2 * sizes)
        visitors = matrix[leaves == node] if node else matrix
        total += (16 + np.where(sizes > 0, ENTRY.itemsize + runs, 0)) @ visitors.getnnz(axis=0)
    return int(total)


def table(folder: Path, bandwidth: float) -> str:
    """Every kernel on one set."""
    texts, labels = read(folder, "train")
    inputs = Inputs([texts])
    space, features = fit_features(
        FeatureSettings().count(inputs, -1), auto().chosen(inputs.median_words), -1
    )
    codes, rows = np.unique(labels, return_inverse=True)[1], []
    for job in text_jobs(inputs, space) + hierarchy_jobs(features, codes):
        time = 1e9 * seconds(job.work)
        rate = job.n_bytes / time
        rows.append(
            [job.name, job.unit, time / job.n_units, job.n_bytes / job.n_units, rate, 100 * rate / bandwidth]
        )
    markdown = tabulate(rows, HEADER, "pipe", floatfmt=["", "", ".1f", ".0f", ".1f", ".0f"])
    return f"\n## {folder.name}\n\n{markdown}\n"


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option("--out", type=Path, default="results/benchmarks/kernels.md", show_default=True)
def main(sets: tuple[str, ...], out: Path) -> None:
    folders = text_sets(sets or ("naics", "reuters52"))
    source, target = np.ones((2, 2**25))
    bandwidth = 2 * source.nbytes / seconds(lambda: np.copyto(target, source)) / 1e9
    write_text(
        out,
        PAGE.format(bandwidth=bandwidth, **hardware())
        + "".join(table(folder, bandwidth) for folder in folders),
    )


if __name__ == "__main__":
    main()
