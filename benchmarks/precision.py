"""Check `train --cv 5`: its probabilities, what `predict --precision` accepts, and its suspects."""

from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from corpora import present, read
from sklearn.model_selection import train_test_split
from tabulate import tabulate

from lithier import TextClassifier
from lithier.files import write_text
from lithier.model.evaluation import evaluate
from lithier.text.inputs import Inputs

ASKED = (0.9, 0.95)
LEVELS = {"naics": (2, 3, 4, 5), "icd10cm": (1, 2)}
CHANGED = 0.05
PAGE = """# Known precision

Written by `make precision`. Each model is `lithier train --cv 5` on a set's training file, scored on {part}.

## Probabilities

The calibration error is the mean gap between the best label's probability and how often it is right, over 15
bins. Where the test accuracy lies outside the cross-validation's interval, the test file is not drawn like
the training file, or the final model has gained from the texts that each fold's model lacks.

{probabilities}

## `predict --precision`

"In hindsight" is the largest share of these test rows that any threshold on the probability accepts at the
asked precision. An empty precision was out of reach, and `predict` refuses it.

The precision is known only for texts that are drawn like the training texts. newsgroups20 is split by date,
and clinc150's test file is harder than its training file: the table above shows both falling short of their
cross-validation, and a precision asked of them can be missed by as much.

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


def rows_of(name: str, train: tuple, test: tuple) -> Iterator[tuple[str, list]]:
    classifier = TextClassifier(cv=5, levels=LEVELS.get(name)).fit(*train)
    found, scores = classifier.validation_, scored(classifier, *test, with_tree=False)
    interval = f"{found.accuracy:.3f} [{found.low:.3f}, {found.high:.3f}]"
    yield (
        "probabilities",
        [interval, *(scores[key] for key in ("accuracy", "mean_probability", "calibration_error"))],
    )
    probabilities, right = (
        classifier.predict_proba(test[0]).max(axis=1),
        classifier.predict(test[0]) == test[1],
    )
    for asked in ASKED:
        row = scores["at"].get(asked, {"precision": None, "coverage": 0.0})
        yield (
            "accepted",
            [asked, row["precision"], row["coverage"], in_hindsight(probabilities, right, asked)],
        )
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


HEADERS = {
    "probabilities": ["cross-validated accuracy", "test accuracy", "mean probability", "calibration error"],
    "accepted": ["asked", "precision", "coverage", "in hindsight"],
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
    write_text(out, PAGE.format(part=part, changed=CHANGED, **shown))


if __name__ == "__main__":
    main()
