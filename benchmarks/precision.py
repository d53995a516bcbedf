"""Check the probabilities, what `predict --precision` accepts with and without a sample, and the suspects."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, product
from pathlib import Path

import click
import numpy as np
import pandas as pd
from coding_loop import ASKED, DATA_SETS, Rows, in_hindsight, is_refused, sections
from corpora import fetched, read, text_sets
from sklearn.model_selection import train_test_split
from tabulate import tabulate

from lithier import TextClassifier
from lithier.errors import LithierWarning
from lithier.files import data_home, write_text
from lithier.model.drift import REFUSED_UNDER, Drift
from lithier.model.evaluation import evaluate
from lithier.model.thresholds import MAX_ERROR_FACTOR, OutOfFoldAnswers
from lithier.text.inputs import Inputs

LEVELS = {"naics": (2, 3, 4, 5), "icd10cm": (1, 2)}
CHANGED, POINT = 0.05, 0.01
FACTORS, N_DRAWS = (np.inf, 3, 2, 1.5, 1), 5
WITH_DRIFT = ("newsgroups20", "reuters52", "banking77", "clinc150", "naics")
WITH_NEW_CLASSES = ("banking77", "clinc150", "naics")
REFUSED = "refused"
OUT_OF_SCOPE = 0.222  # as in CLINC's own test file
PAGE = """# Known precision

Written by `make precision`. Each model is `lithier train --cv 5` on a set's training file, scored on its test
file. The last two sections add a [checked sample](#with-a-checked-sample) and [review](#rounds-of-review).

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
accepts at that precision. "Of the expected" is the rows' mean probability, as a share of the
cross-validation's. Under {refused_under:g}, `predict` refuses the rows; it refuses {n_refused} of these.

{drift}

The other sets, as they are. An empty precision was out of reach, and `predict` refuses it.

{accepted}

### How sure each answer must be

No row is accepted whose own chance of error is over {max_error_factor:g} times the error allowed. That factor
is chosen on validation data: here the conditions are made of a held-out fifth of each training file, with
{n_draws} draws of the new classes, which count as one. The coverage is the mean over the sets as they are.

{factors}

## Falling back to ancestors

The share of the rows that get a code at a precision of 0.95, and the precision of those codes.

{ancestors}

## Suspects

{changed:.0%} of the training labels are changed at random. The table gives the share of changed labels
among as many of the first suspects.

{suspects}

{coding_loop}"""


def scored(classifier: TextClassifier, texts: list[str], labels: list[str], with_tree: bool) -> dict:
    model = classifier.model_
    if not with_tree:  # the same model, with its record of the classes alone
        known = model.known_answers
        known = OutOfFoldAnswers(known.probabilities[:, :1], known.right[:, :1], known.rows)
        model = replace(model, taxonomy=None, known_answers=known)
    scores = evaluate(model, Inputs([texts]), list(zip(labels)), k=1)
    return scores | {"at": {row["asked"]: row for row in scores["asked_precisions"]}}


def with_out_of_scope(texts: list[str], labels: list[str]) -> Rows:
    queries, none = read(data_home() / "text" / "clinc150", "out_of_scope")
    n_added = int(np.ceil(OUT_OF_SCOPE * len(texts)))
    return texts + queries[:n_added], labels + none[:n_added]


def without_a_tenth_of_the_classes(texts: list[str], labels: list[str], draw: int) -> Rows:
    classes = np.random.default_rng(draw).permutation(sorted(set(labels)))
    kept = ~np.isin(labels, classes[: round(len(classes) / 10)])
    return list(compress(texts, kept)), list(compress(labels, kept))


def conditions(
    name: str, classifier: TextClassifier, train: Rows, test: Rows, n_draws: int
) -> Iterator[tuple[str, TextClassifier, Rows]]:
    """Each condition's name, model and rows. The classifier has been trained on all classes."""
    yield "as it is", classifier, test
    if name in WITH_DRIFT:
        yield "out of scope", classifier, with_out_of_scope(*test)
    for draw in range(n_draws if name in WITH_NEW_CLASSES else 0):
        yield "new classes", TextClassifier(cv=5).fit(*without_a_tenth_of_the_classes(*train, draw)), test


def answers(classifier: TextClassifier, texts: list[str], labels: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The best label's probability, and whether it is right."""
    return classifier.predict_proba(texts).max(axis=1), classifier.predict(texts) == labels


def accepted(classifier: TextClassifier, test: Rows) -> Iterator[list]:
    scores, found = scored(classifier, *test, with_tree=False), answers(classifier, *test)
    batch = classifier.model_.predict(Inputs([test[0]]))
    of_expected = (
        Drift.of(batch).mean_probability / classifier.model_.known_answers.probabilities[:, 0].mean()
    )
    for asked in ASKED:
        row = scores["at"].get(asked, {"precision": None, "coverage": 0.0})
        shortfall = asked - (row["precision"] or asked)
        figures = row["precision"], row["coverage"], in_hindsight(*found, asked)
        missed_by = shortfall if shortfall > POINT else None
        yield [asked, *figures, of_expected, REFUSED if is_refused(batch) else missed_by]


def trials_of_factors(name: str, rows: Rows) -> Iterator[dict]:
    """On a fifth of a training file: for each factor and condition, whether the precision is kept."""
    parts = train_test_split(*rows, test_size=0.2, random_state=0)
    train, held_out = parts[::2], parts[1::2]
    for condition, model, test in conditions(
        name, TextClassifier(cv=5).fit(*train), train, held_out, N_DRAWS
    ):
        probabilities, right = answers(model, *test)
        for factor, asked in product(FACTORS, ASKED):
            sure = probabilities >= model.model_.known_answers.thresholds(asked, factor)[0]
            yield {
                "factor": factor,
                "conditions kept": (right[sure].mean() >= asked - POINT)
                / (N_DRAWS if condition == "new classes" else 1),
                "coverage": sure.mean() if condition == "as it is" else None,
            }


def rows_of(name: str, train: tuple, test: tuple) -> Iterator[tuple[str, list]]:
    classifier = TextClassifier(cv=5, levels=LEVELS.get(name)).fit(*train)
    found, scores = classifier.validation_, scored(classifier, *test, with_tree=False)
    interval = f"{found.accuracy:.3f} [{found.low:.3f}, {found.high:.3f}]"
    yield (
        "probabilities",
        [interval, *(scores[key] for key in ("accuracy", "mean_probability", "calibration_error"))],
    )
    for condition, model, rows in conditions(name, classifier, train, test, n_draws=1):
        for row in accepted(model, rows):
            yield "drift" if name in WITH_DRIFT else "accepted", [condition, *row]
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


ACCEPTED = ["condition", "asked", "precision", "coverage", "in hindsight", "of the expected", "missed by"]
HEADERS = {
    "probabilities": ["cross-validated accuracy", "test accuracy", "mean probability", "calibration error"],
    "drift": ACCEPTED,
    "accepted": ACCEPTED,
    "ancestors": ["`--levels`", "leaves alone", "precision", "with ancestors", "precision"],
    "suspects": ["changed among the first suspects"],
}


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option("--out", type=Path, default="results/benchmarks/precision.md", show_default=True)
def main(sets: tuple[str, ...], out: Path) -> None:
    warnings.simplefilter("ignore", LithierWarning)  # labels that training never met are the point
    tables: dict[str, list] = {key: [] for key in HEADERS}
    trials: list[dict] = []
    fetched(*DATA_SETS)  # before the long part
    for folder in text_sets(sets):
        train, test = read(folder, "train"), read(folder, "test")
        if folder.name in WITH_DRIFT:
            trials += trials_of_factors(folder.name, train)
        for table, row in rows_of(folder.name, train, test):
            tables[table].append([folder.name, *row])
        if folder.name in ("banking77", "clinc150"):
            tables["suspects"].append([folder.name, share_of_changed(*train)])
    shown = {key: tabulate(tables[key], ["set", *HEADERS[key]], "pipe", floatfmt=".3f") for key in HEADERS}
    by_factor = pd.DataFrame(trials, columns=["factor", "conditions kept", "coverage"]).groupby(
        "factor", sort=False
    )
    factors = by_factor.agg({"conditions kept": "sum", "coverage": "mean"})
    shown["factors"] = tabulate(factors, "keys", "pipe", floatfmt=("g", ".1f", ".3f"))
    shown["coding_loop"] = sections()
    n_kept = sum(precision is not None and not miss for *_, precision, _, _, _, miss in tables["drift"])
    counts = {"n_kept": n_kept, "n_conditions": len(tables["drift"]), "n_draws": N_DRAWS}
    counts |= {
        "refused_under": REFUSED_UNDER,
        "n_refused": sum(row[-1] == REFUSED for row in tables["drift"]),
    }
    write_text(
        out,
        PAGE.format(
            changed=CHANGED, share=OUT_OF_SCOPE, max_error_factor=MAX_ERROR_FACTOR, **counts, **shown
        ),
    )


if __name__ == "__main__":
    main()
