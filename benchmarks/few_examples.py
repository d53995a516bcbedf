"""Train on a few examples a class, and on a code book alone, beside a plain SVM and the class's mean."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
from corpora import fetched, read, text_sets
from scipy import sparse
from sklearn.preprocessing import normalize
from tabulate import tabulate

from lithier import RelaxedHierarchyClassifier, TextClassifier
from lithier.files import write_text
from lithier.formats.source import Source
from lithier.model.code_book.layout import BookLayout
from lithier.model.code_book.reader import read_code_book
from lithier.text.feature_sets import ENGLISH_ENCODER
from lithier.text.inputs import Inputs

Examples = tuple[list[str], list[str]]  # texts and labels

SIZES, N_HELD_OUT, TOP = (1, 2, 5, 10), 2000, 5
ENCODERS = {"with": ENGLISH_ENCODER, "without": None}
BOOK_TEXTS = {
    "titles": {"examples": (), "definition": ()},
    "titles and examples": {"definition": ()},
    "the whole book": {},
}
SYSTEMS = ["lithier", "cosine", "plain SVM", "unblended"]
PAGE = """# Few examples a class

Written by `make few_examples`. Each cell gives the top-1 and the top-5 accuracy, in percent.

| System | Is |
|---|---|
| lithier | `lithier train --keep-rare-terms`, with or without `--embeddings {encoder}` |
| cosine | the nearest class mean by cosine: of the embeddings alone, or without them of lithier's n-grams |
| plain SVM | a flat one-vs-rest SVM on lithier's features |
| unblended | lithier's hierarchy on the same features, without the cosine's share in its margins |

Every system has the rare terms; [dropping them](validation.md#rare-terms) costs most with so few texts.

"Behind" names the systems that lead lithier by more than half a point in either figure.

## The benchmark sets, cut down

{n_held_out:,} random rows of each training file are held out, and a model gets at most the given number of
the other rows for each class. No test file is read. This is one draw, and a figure's standard error is about
a point. The method was chosen on such cuts of the same files.

With embeddings:

{sets_with}

Without:

{sets_without}

## A code book alone

The model is trained on ISCO-08 as the International Labour Organization publishes it, and labels the
vacancy titles of the JobBERT validation set (Decorte et al. 2021), whose labels are noisy. The whole book,
which `lithier train` takes, adds each unit group's definition and tasks. Nothing was chosen on these ads.

With embeddings:

{book_with}

Without:

{book_without}
"""


def cut(texts: list[str], labels: list[str], size: int) -> tuple[Examples, Examples]:
    """At most `size` rows of each class, and the held-out rows, which are the same for every size."""
    order, seen, kept = np.random.default_rng(0).permutation(len(texts)), Counter(), []
    for row in order[N_HELD_OUT:]:
        seen[labels[row]] += 1
        if seen[labels[row]] <= size:
            kept.append(row)
    train, test = (
        ([texts[i] for i in rows], [labels[i] for i in rows]) for rows in (kept, order[:N_HELD_OUT])
    )
    return train, test


def nearest_means(train: sparse.csr_matrix, labels: list[str], test: sparse.csr_matrix) -> np.ndarray:
    """Each test row's best classes, by the cosine to the mean of their training rows."""
    classes, codes = np.unique(labels, return_inverse=True)
    members = sparse.csr_matrix((np.ones(len(codes), np.float32), (codes, np.arange(len(codes)))))
    cosines = (test @ normalize(members @ normalize(train)).T).toarray()
    return classes[np.argsort(-cosines, axis=1, kind="stable")[:, :TOP]]


def rankings(train: Examples, texts: list[str], encoder: str | None) -> Iterator[np.ndarray]:
    """The best classes of each text, under each of `SYSTEMS` that applies."""
    model = TextClassifier(embeddings=encoder, keep_rare_terms=True).fit(*train)
    yield model.predict_top_k(texts, TOP)[0]
    space, labels = model.model_.space, train[1]
    known, new = (space.transform(Inputs.of_texts(part), n_jobs=-1) for part in (train[0], texts))
    columns = space.embedding_columns if encoder else slice(None)
    yield nearest_means(known[:, columns], labels, new[:, columns])
    for split in ("none", "classes") if encoder else ("none",):
        yield RelaxedHierarchyClassifier(split=split).fit(known, labels).predict_top_k(new, TOP)[0]


def compare(train: Examples, test: Examples, encoder: str | None) -> dict[str, str]:
    """A row of a table: each system's accuracies, and the systems that lead lithier."""
    figures = {}
    for system, ranked in zip(SYSTEMS, rankings(train, test[0], encoder), strict=False):
        hits = ranked == np.array(test[1])[:, None]
        figures[system] = 100 * np.array([hits[:, 0].mean(), hits.any(axis=1).mean()])
    leaders = [system for system, pair in figures.items() if (pair - figures["lithier"]).max() > 0.5 + 1e-9]
    cells = {system: "{:.1f}, {:.1f}".format(*pair) for system, pair in figures.items()}
    return cells | {"behind": ", ".join(leaders)}


def book_rows(encoder: str | None) -> Iterator[dict]:
    """ISCO's book on the job ads, for each choice of its texts."""
    data = fetched("isco08", "job_ads")
    book = data["isco08"]
    ads = data["job_ads"] / "ads.csv.gz"
    frame = pd.read_csv(ads, dtype=str, keep_default_na=False)
    for name, columns in BOOK_TEXTS.items():
        texts, labels = map(
            list, zip(*read_code_book(Source(book), BookLayout(columns)).examples(()), strict=True)
        )
        figures = compare((texts, labels), (frame["text"].tolist(), frame["label"].tolist()), encoder)
        yield {"trained on": name, "texts": len(texts), **figures}


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option("--out", type=Path, default="results/benchmarks/few_examples.md", show_default=True)
def main(sets: tuple[str, ...], out: Path) -> None:
    tables = {f"book_{key}": list(book_rows(encoder)) for key, encoder in ENCODERS.items()}
    for folder in text_sets(sets):
        examples = read(folder, "train")
        for size in SIZES:
            for key, encoder in ENCODERS.items():
                row = {"set": folder.name, "examples": size, **compare(*cut(*examples, size), encoder)}
                tables.setdefault(f"sets_{key}", []).append(row)
    shown = {key: tabulate(rows, "keys", "pipe") for key, rows in tables.items()}
    write_text(out, PAGE.format(encoder=ENGLISH_ENCODER, n_held_out=N_HELD_OUT, **shown))


if __name__ == "__main__":
    main()
