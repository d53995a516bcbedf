"""Vary the defaults one at a time on a validation part of each training file. No test file is opened."""

import pickle
from pathlib import Path
from time import process_time

import click
import numpy as np
import pandas as pd
from corpora import CHARACTERS_OF_A_LONG_TEXT, fetched, read, text_sets
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from tabulate import tabulate

from lithier import RelaxedHierarchyClassifier, TextClassifier
from lithier.files import write_text
from lithier.text.estimators import TextVectorizer
from lithier.text.weighting import MIN_WORDS_OF_LONG_TEXT

SUBLINEAR_TFIDF = {"scheme": "tfidf", "sublinear_tf": True}
VECTORIZER = {
    "scheme": ["lib", "lif", "lib_lif"],
    "words": [(1, 1), (1, 2), (1, 3)],
    "characters": [None, (2, 4), (2, 5), (3, 5), (3, 6), (4, 5)],
    "max_terms": [100_000, 500_000],
}
FIELD_SETS = {  # a set, one of its files, and the columns of texts and labels
    "ecoicop": ("ecoicop", "first.csv.gz", "produkt", "kategoria"),
    "job ads": ("job_ads", "ads.csv.gz", "text", "label"),
    "ESCO index": ("job_ads", "index.csv.gz", "text", "label"),
}
TEXTS_PER_CLASS = (None, 5, 2, 1)
LENGTHS, N_FOLDS = (8, 16, 32, 64, 128, None), 5
CLASSIFIER = {
    "C": [0.5, 1, 2, 4],
    "delta": [0.2, 0.4, 0.6, 0.8, 1],
    "beam": [1, 2, 4, 8, 16],
    "leaf_size": [50, 100, 200],
    "prune": [0, 0.02, 0.05, 0.1],
    "tol": [0.01, 0.1, 0.3],
    "features_per_class": [30, 100, 300, 1000],
}
PAGE = """# How the defaults were chosen

Written by `make validate`. Each row changes one setting from the defaults, trains on a random 80% of each
training file, and gives the accuracy in percent on the other 20%. No test file is read. The last three
columns are geometric means over the sets, as ratios to the first row: the processor time to fit and to
predict, both without vectorising and each measured once, and the classifier's size.

{table}

## The weighting, by the length of the texts

The long sets' training texts are cut to their first words, and split into {n_folds} folds. A cell is the
accuracy in percent under TF\\*IDF with sublinear tf, less that under LIB\\*LIF, as a mean over the folds.
"Few texts" trains on one fold and tests on the others. `auto` takes TF\\*IDF from {min_words} words on.

{lengths}

## Rare terms

The table above keeps rare terms, as `TextVectorizer` does. Here a cell is the accuracy in percent of
`lithier train`, less that with `--keep-rare-terms`. It is a mean over the {n_folds} folds of each
training file, which train on all their texts, or on a few of each class. The mean leaves out the field sets.

{rare_terms}

{book}
"""


def changes(choices: dict[str, list], defaults: dict) -> list[dict]:
    """Each value that is not the default, as keyword arguments."""
    return [{name: value} for name, values in choices.items() for value in values if value != defaults[name]]


def measure(features: tuple, labels: tuple, change: dict) -> list[float]:
    """The accuracy, the times to fit and to predict, and the size."""
    start = process_time()
    model = RelaxedHierarchyClassifier(n_jobs=1, **change).fit(features[0], labels[0])
    fitted = process_time()
    accuracy = np.mean(model.predict(features[1]) == labels[1])
    return [100 * accuracy, fitted - start, process_time() - fitted, len(pickle.dumps(model))]


def sweep(all_texts: list[str], all_labels: list[str]) -> dict[str, list[float]]:
    """Those figures for every change, on one set."""
    *texts, known, held_out = train_test_split(all_texts, np.array(all_labels), test_size=0.2, random_state=0)

    def vectorize(change: dict) -> tuple:
        vectorizer = TextVectorizer(**change)
        return vectorizer.fit_transform(texts[0]), vectorizer.transform(texts[1])

    features, labels = vectorize({}), (known, held_out)
    measure(features, labels, {})  # loads the kernels
    rows = {"defaults": measure(features, labels, {})}
    for change in changes(CLASSIFIER, RelaxedHierarchyClassifier().get_params()):
        rows[name_of(change)] = measure(features, labels, change)
    for change in [SUBLINEAR_TFIDF, *changes(VECTORIZER, TextVectorizer().get_params())]:
        rows[name_of(change)] = measure(vectorize(change), labels, {})
    return rows


def lead_of_tfidf(texts: list[str], labels: list[str], n_words: int | None, has_few: bool) -> float:
    """The points by which TF*IDF beats LIB*LIF on the texts' first words."""
    X, y = np.array([" ".join(text.split()[:n_words]) for text in texts], object), np.array(labels)
    folds = [
        fold[::-1] if has_few else fold for fold in KFold(N_FOLDS, shuffle=True, random_state=0).split(X)
    ]
    tfidf, lib_lif = (
        cross_val_score(TextClassifier(**weighting), X, y, cv=folds).mean()
        for weighting in (SUBLINEAR_TFIDF, {"scheme": "lib_lif"})
    )
    return 100 * (tfidf - lib_lif)


def by_length(sets: dict[str, tuple[list[str], list[str]]]) -> str:
    """The table of that lead on the long sets."""
    rows = [
        [
            f"{name}, few texts" if has_few else name,
            *(lead_of_tfidf(texts, labels, n, has_few) for n in LENGTHS),
        ]
        for name, (texts, labels) in sets.items()
        if np.mean(list(map(len, texts))) > CHARACTERS_OF_A_LONG_TEXT
        for has_few in (False, True)
    ]
    return tabulate(rows, ["words", *(str(n or "all") for n in LENGTHS)], "pipe", floatfmt="+.2f")


def cost_of_dropping(texts: list[str], labels: list[str], per_class: int | None) -> float:
    """The points by which a model without rare terms beats one with them."""
    X, y = np.array(texts, object), np.array(labels)
    folds = []
    for train, test in KFold(N_FOLDS, shuffle=True, random_state=0).split(X):
        shuffled = pd.Series(np.random.default_rng(len(folds)).permutation(train))
        few = shuffled.groupby(y[shuffled]).head(per_class or len(train))
        folds.append((np.sort(few), test))
    without, with_rare = (
        cross_val_score(TextClassifier(keep_rare_terms=keeps), X, y, cv=folds).mean()
        for keeps in (False, True)
    )
    return 100 * (without - with_rare)


def by_rare_terms(sets: dict[str, tuple[list[str], list[str]]]) -> str:
    """The table of that difference."""
    rows = []
    for per_class in TEXTS_PER_CLASS:
        costs = {name: cost_of_dropping(*rows_of_set, per_class) for name, rows_of_set in sets.items()}
        mean = np.mean([cost for name, cost in costs.items() if name not in FIELD_SETS])
        rows.append([str(per_class or "all"), *costs.values(), mean])
    return tabulate(rows, ["texts a class", *sets, "mean"], "pipe", floatfmt="+.2f")


def book_alone(sets: dict[str, tuple[list[str], list[str]]]) -> str:
    """A sentence on a model of ISCO's book, whose texts are public."""
    if "ESCO index" not in sets:
        return "ISCO's book was not measured, as the field sets were left out."
    book = fetched("isco08")["isco08"]
    without, with_rare = (
        TextClassifier(taxonomy=book, keep_rare_terms=keeps).fit().score(*sets["ESCO index"])
        for keeps in (False, True)
    )
    return (
        f"ISCO's book alone scores {without:.2%} on the ESCO index, and {with_rare:.2%} with "
        "`--keep-rare-terms`."
    )


def field_sets() -> dict[str, tuple[list[str], list[str]]]:
    """The texts and labels of the field sets."""
    folders = fetched("ecoicop", "job_ads")
    sets = {}
    for name, (source, file, text, label) in FIELD_SETS.items():
        frame = pd.read_csv(folders[source] / file, dtype=str, keep_default_na=False)
        sets[name] = frame[text].tolist(), frame[label].tolist()
    return sets


def name_of(change: dict) -> str:
    """A change as the table shows it."""
    return ", ".join(f"`{name}={value}`" for name, value in change.items())


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option("--out", type=Path, default="results/benchmarks/validation.md", show_default=True)
def main(sets: tuple[str, ...], out: Path) -> None:
    folders = text_sets(sets)
    training = {folder.name: read(folder, "train") for folder in folders} | ({} if sets else field_sets())
    sweeps = [sweep(*part) for part in training.values()]
    figures = np.array([list(rows.values()) for rows in sweeps])  # set, setting, measure
    accuracies = figures[:, :, 0].T
    ratios = np.exp(np.log(figures[:, :, 1:] / figures[:, :1, 1:]).mean(axis=0))
    table = np.column_stack([accuracies, accuracies.mean(axis=1), ratios])
    headers = ["setting", *training, "mean", "fit", "predict", "size"]
    rows = [[name, *row] for name, row in zip(sweeps[0], table, strict=True)]
    facts = {"n_folds": N_FOLDS, "min_words": MIN_WORDS_OF_LONG_TEXT, "lengths": by_length(training)}
    facts |= {"rare_terms": by_rare_terms(training), "book": book_alone(training)}
    write_text(out, PAGE.format(table=tabulate(rows, headers, "pipe", floatfmt=".2f"), **facts))


if __name__ == "__main__":
    main()
