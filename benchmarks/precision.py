"""Check `train --cv 5`: its probabilities, what `predict --precision` accepts, and its suspects."""

from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import click
import numpy as np
from corpora import present, read
from sklearn.model_selection import train_test_split
from tabulate import tabulate

from lithier import TextClassifier
from lithier.files import data_home, write_text
from lithier.model.evaluation import evaluate
from lithier.text.inputs import Inputs

ASKED = (0.9, 0.95)
LEVELS = {"naics": (2, 3, 4, 5), "icd10cm": (1, 2)}
CHANGED = 0.05
WITH_DRIFT = ("newsgroups20", "reuters52", "banking77", "clinc150", "naics")
WITH_NEW_CLASSES = ("banking77", "clinc150", "naics")
OUT_OF_SCOPE = 0.222  # as in CLINC's own test file
PAGE = """# Known precision

Written by `make precision`. Each model is `lithier train --cv 5` on a set's training file, scored on {part}.

## Probabilities

The calibration error is the mean gap between the best label's probability and how often it is right, over 15
bins. Where the test accuracy lies outside the cross-validation's interval, the test file is not drawn like
the training file, or the final model has gained from the texts that each fold's model lacks.

{probabilities}

## `predict --precision`

A model is asked for a precision of 0.9 and of 0.95 under three conditions:

- **as it is**: the rows are those of the set. newsgroups20 is split by date, so it has drift of its own.
- **out of scope**: CLINC's first out-of-scope queries are added, {share:.1%} as many as the set's rows
  and at most 1,000. Every answer to one is wrong.
- **new classes**: the model is trained without a random tenth of the classes, whose rows it then gets wrong.

**{n_kept} of the {n_conditions} rows are at most a point below the precision asked.** The others say by how
much they miss it. "In hindsight" is the largest share of the rows that any threshold on the probability
accepts at that precision.

{drift}

The other sets, as they are. An empty precision was out of reach, and `predict` refuses it.

{accepted}

## Falling back to ancestors

The share of the rows that get a code at a precision of 0.95, and the precision of those codes.

{ancestors}

## Suspects

{changed:.0%} of the training labels are changed at random. The table gives the share of changed labels
among as many of the first suspects.

{suspects}
"""


def in_hindsight(probabilities: np.ndarray, right: np.ndarray, asked: float) -> float:
    n_accepted = np.arange(1, len(right) + 1)
    precisions = np.cumsum(right[np.argsort(-probabilities)]) / n_accepted
    return n_accepted[precisions >= asked].max(initial=0) / len(right)


def scored(classifier: TextClassifier, texts: list[str], labels: list[str], with_tree: bool) -> dict:
    model = classifier.model_
    if not with_tree:  # the same model, with its record of the classes alone
        record = model.track_record._make(array[:, :1] for array in model.track_record)
        model = model._replace(taxonomy=None, track_record=record)
    scores = evaluate(model, Inputs([texts]), list(zip(labels)), k=1)
    return scores | {"at": {row["asked"]: row for row in scores["asked_precisions"]}}


def with_out_of_scope(texts: list[str], labels: list[str]) -> tuple[list[str], list[str]]:
    queries, none = read(data_home() / "text" / "clinc150", "out_of_scope")
    n_added = int(np.ceil(OUT_OF_SCOPE * len(texts)))
    return texts + queries[:n_added], labels + none[:n_added]


def without_a_tenth_of_the_classes(texts: list[str], labels: list[str]) -> tuple[list[str], list[str]]:
    classes = np.random.default_rng(0).permutation(sorted(set(labels)))
    kept = ~np.isin(labels, classes[: round(len(classes) / 10)])
    return list(compress(texts, kept)), list(compress(labels, kept))


def accepted(
    condition: str, classifier: TextClassifier, texts: list[str], labels: list[str]
) -> Iterator[list]:
    scores = scored(classifier, texts, labels, with_tree=False)
    probabilities, right = classifier.predict_proba(texts).max(axis=1), classifier.predict(texts) == labels
    for asked in ASKED:
        row = scores["at"].get(asked, {"precision": None, "coverage": 0.0})
        shortfall = asked - (row["precision"] or asked)
        figures = row["precision"], row["coverage"], in_hindsight(probabilities, right, asked)
        yield [condition, asked, *figures, shortfall if shortfall > 0.01 else None]


def rows_of(name: str, train: tuple, test: tuple) -> Iterator[tuple[str, list]]:
    classifier = TextClassifier(cv=5, levels=LEVELS.get(name)).fit(*train)
    found, scores = classifier.validation_, scored(classifier, *test, with_tree=False)
    interval = f"{found.accuracy:.3f} [{found.low:.3f}, {found.high:.3f}]"
    yield (
        "probabilities",
        [interval, *(scores[key] for key in ("accuracy", "mean_probability", "calibration_error"))],
    )
    table = "drift" if name in WITH_DRIFT else "accepted"
    yield from ((table, row) for row in accepted("as it is", classifier, *test))
    if name in WITH_DRIFT:
        yield from ((table, row) for row in accepted("out of scope", classifier, *with_out_of_scope(*test)))
    if name in WITH_NEW_CLASSES:
        partial = TextClassifier(cv=5).fit(*without_a_tenth_of_the_classes(*train))
        yield from ((table, row) for row in accepted("new classes", partial, *test))
    if name in LEVELS:
        leaves, tree = scores["at"][0.95], scored(classifier, *test, with_tree=True)["at"][0.95]
        figures = [row[key] for row in (leaves, tree) for key in ("coverage", "precision")]
        yield "ancestors", [",".join(map(str, LEVELS[name])), *figures]


def share_of_changed(texts: list[str], labels: list[str]) -> float:
    random = np.random.default_rng(0)
    codes = np.unique(labels, return_inverse=True)[1]
    changed = random.permutation(len(codes))[: round(CHANGED * len(codes))]
    codes[changed] = (codes[changed] + random.integers(1, codes.max() + 1, len(changed))) % (codes.max() + 1)
    suspects = TextClassifier(cv=5).fit(texts, codes).validation_.suspects[: len(changed)]
    return np.isin([suspect.row for suspect in suspects], changed).sum() / len(changed)


ACCEPTED = ["condition", "asked", "precision", "coverage", "in hindsight", "missed by"]
HEADERS = {
    "probabilities": ["cross-validated accuracy", "test accuracy", "mean probability", "calibration error"],
    "drift": ACCEPTED,
    "accepted": ACCEPTED,
    "ancestors": ["`--levels`", "leaves alone", "precision", "with ancestors", "precision"],
    "suspects": ["changed among the first suspects"],
}


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option("--out", type=Path, default="docs/benchmarks/precision.md", show_default=True)
@click.option(
    "--validation", is_flag=True, help="Score a fifth of each training file, and open no test file."
)
def main(sets: tuple[str, ...], out: Path, validation: bool) -> None:
    tables: dict[str, list] = {key: [] for key in HEADERS}
    for folder in present(sets)[0]:
        train = read(folder, "train")
        if validation:
            parts = train_test_split(*train, test_size=0.2, random_state=0)
            train, test = parts[::2], parts[1::2]
        else:
            test = read(folder, "test")
        for table, row in rows_of(folder.name, train, test):
            tables[table].append([folder.name, *row])
        if folder.name in ("banking77", "clinc150"):
            tables["suspects"].append([folder.name, share_of_changed(*train)])
    shown = {key: tabulate(tables[key], ["set", *HEADERS[key]], "pipe", floatfmt=".3f") for key in HEADERS}
    part = "a fifth of that file, held out" if validation else "its test file"
    n_kept = sum(precision is not None and not miss for *_, precision, _, _, miss in tables["drift"])
    counts = {"n_kept": n_kept, "n_conditions": len(tables["drift"])}
    write_text(out, PAGE.format(part=part, changed=CHANGED, share=OUT_OF_SCOPE, **counts, **shown))


if __name__ == "__main__":
    main()
