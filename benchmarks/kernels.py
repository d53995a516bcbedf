"""How near each kernel comes to this machine's memory bandwidth, on one thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from corpora import present, read
from measure import seconds
from tabulate import tabulate

from lithier import RelaxedHierarchyClassifier
from lithier.compiled.intrinsics import LANES
from lithier.compiled.sparse import CsrArrays, as_csr_arrays, as_matrix
from lithier.experiment.machine import hardware
from lithier.files import write_text
from lithier.hierarchy.search import route
from lithier.hierarchy.solver import SolverSettings, solve
from lithier.hierarchy.training import take_merged
from lithier.hierarchy.weights import ENTRY
from lithier.text.blocks import Block
from lithier.text.features import FeatureSettings, FeatureSpace, fit_features
from lithier.text.inputs import Inputs
from lithier.text.ngrams import learn_terms
from lithier.text.weighting import Weighting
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
    words, n_characters = split(), int(inputs.sizes().sum())
    counts = characters.count(words)
    n_ngrams, n_entries = int(counts.values.sum(dtype=float)), len(counts.values)
    read_words, weighted = 4 * len(words.codes), space.blocks[1].weigh(counts)
    learn = partial(learn_terms, words, characters.ngrams, len(characters), 3)
    return [
        Job("split into words", "character", n_characters, 5 * n_characters + 2 * read_words, split),
        # An n-gram reads a slot of 4 bytes and a key of 8, and then updates 8 bytes or 4.
        Job("learn the vocabulary", "n-gram", n_ngrams, read_words + 28 * n_ngrams, learn),
        Job(
            "count",
            "n-gram",
            n_ngrams,
            read_words + 20 * n_ngrams + 8 * n_entries,
            partial(characters.count, words),
        ),
        Job("weigh", "entry", n_entries, 20 * n_entries, partial(space.blocks[1].weigh, counts)),
        Job(
            "scale and join",
            "entry",
            n_entries,
            32 * n_entries,
            partial(FeatureSpace([Block(characters)]).combine, [weighted]),
        ),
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
    by_svm, matrix, total = model.weights_.matrix().tocsc(), as_matrix(rows), 0
    for node in range(model.graph_.n_nodes):
        first, end = model.graph_.svm_starts[node : node + 2]
        sizes, padded = by_svm[:, first:end].getnnz(axis=1), -(-(end - first) // LANES) * LANES
        runs = np.where(sizes >= padded / 4, padded, 2 * sizes)
        visitors = matrix[leaves == node] if node else matrix
        total += (16 + np.where(sizes > 0, ENTRY.itemsize + runs, 0)) @ visitors.getnnz(axis=0)
    return int(total)


def table(folder: Path, bandwidth: float) -> str:
    """Every kernel on one set."""
    texts, labels = read(folder, "train")
    space, matrix = fit_features(FeatureSettings().count(Inputs([texts]), -1), Weighting("lib_lif"), -1)
    codes, rows = np.unique(labels, return_inverse=True)[1], []
    for job in text_jobs(Inputs([texts]), space) + hierarchy_jobs(as_csr_arrays(matrix), codes):
        time = 1e9 * seconds(job.work)
        rate = job.n_bytes / time
        rows.append(
            [job.name, job.unit, time / job.n_units, job.n_bytes / job.n_units, rate, 100 * rate / bandwidth]
        )
    markdown = tabulate(rows, HEADER, "pipe", floatfmt=["", "", ".1f", ".0f", ".1f", ".0f"])
    return f"\n## {folder.name}\n\n{markdown}\n"


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option("--out", type=Path, default="docs/benchmarks/kernels.md", show_default=True)
def main(sets: tuple[str, ...], out: Path) -> None:
    folders, _ = present(sets or ("naics", "reuters52"))
    source, target = np.ones((2, 2**25))
    bandwidth = 2 * source.nbytes / seconds(lambda: np.copyto(target, source)) / 1e9
    write_text(
        out,
        PAGE.format(bandwidth=bandwidth, **hardware()) + "".join(table(each, bandwidth) for each in folders),
    )


if __name__ == "__main__":
    main()
