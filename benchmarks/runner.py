"""Time one grid in `lithier run` and in scikit-learn's `GridSearchCV`, and the commands that run no cell."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd
import peer_grid
from commands import HERE, write_csv
from corpora import read, text_sets
from measure import Cost, interleaved, lithier, python
from peer_grid import COSTS, N_TERMS, SUBLINEAR
from sklearn.model_selection import StratifiedKFold
from tabulate import tabulate

from lithier.experiment.machine import hardware
from lithier.files import write_text

SET = "reuters52"
MIN_TEXTS_IN_CLASS = 50
N_FOLDS = 5
PATIENCE = 60.0  # seconds
SAME_SCORE = 1e-6  # runs.csv rounds its scores
SAME_ESTIMATORS = {
    "features": "sklearn.feature_extraction.text.CountVectorizer",
    "weighting": {"name": "sklearn.feature_extraction.text.TfidfTransformer", "sublinear_tf": SUBLINEAR},
    "selection": {
        "name": "sklearn.feature_selection.SelectKBest",
        "score_func": "sklearn.feature_selection.chi2",
        "k": N_TERMS,
    },
    "classifier": {"name": "sklearn.svm.LinearSVC", "C": COSTS, "random_state": 0},
}
OWN_ESTIMATORS = {
    "features": "bag_of_words",
    "weighting": {"name": "tfidf", "sublinear_tf": SUBLINEAR},
    "selection": {"name": "chi2", "k": N_TERMS},
    "classifier": {"name": "svm", "C": COSTS},
}
SETTING = ["weighting.sublinear_tf", "selection.k", "classifier.C"]
OURS = "`lithier run`, scikit-learn's estimators"
OURS_WITH_OWN = "`lithier run`, its own estimators"
THEIRS = "`GridSearchCV`, from the texts"
THEIRS_REMEMBERING = "`GridSearchCV`, from the texts, with `Pipeline(memory=...)`"
THEIRS_COUNTED = "`GridSearchCV`, the words counted beforehand"
INTRODUCTION = """# The runner

Written by `make bench`; [the method](../../docs/benchmarks.md#method). On {cores} cores of {processor}, with
scikit-learn {sklearn}. A command is timed from the start of its process. Peak memory is that of its largest
process."""
GRID = """## One grid

{n_settings} settings in {n_folds} folds, on {n_texts:,} texts of {name} in {n_classes} classes: word
counts, TF*IDF, chi-square and a linear SVM. Every row reads the same CSV file, takes its folds from a
column, and uses all cores. No cell is cached. `lithier run` also tests the differences and writes its
report; `GridSearchCV` does not refit the best setting. Counting the words beforehand lets the test folds
into the vocabulary. A speed-up is over {theirs}."""


def write_corpus(path: Path) -> list[str]:
    """Write the training texts of the commoner classes, each with its fold, and return their labels."""
    texts, labels = read(text_sets([SET])[0], "train")
    sizes = Counter(labels)
    corpus = pd.DataFrame({"text": texts, "label": labels, "fold": 0})
    corpus = corpus[corpus["label"].map(sizes) >= MIN_TEXTS_IN_CLASS].reset_index(drop=True)
    folds = StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(corpus, corpus["label"])
    for fold, (_, rows) in enumerate(folds):
        corpus.loc[rows, "fold"] = fold
    write_csv(path, corpus.columns, corpus.itertuples(index=False))
    return corpus["label"].tolist()


def write_config(path: Path, file: Path, methods: Mapping[str, object]) -> Path:
    """Write a config of these methods on the file's folds, and return its path. JSON is YAML too."""
    dataset = {"path": file.name, "text": "text", "label": "label", "fold": "fold"}
    path.write_text(json.dumps({"dataset": dataset, **methods}))
    return path


def cold_run(config: Path, out: Path) -> Cost:
    """The cost of running a config with no cell cached."""
    with TemporaryDirectory() as cache:
        return lithier("run", config, "--out", out, LITHIER_CACHE=cache)


def our_scores(out: Path) -> pd.Series:
    """Each setting's mean accuracy in a folder of results."""
    return pd.read_csv(out / "runs.csv").groupby(SETTING)["accuracy"].mean()


def their_scores(out: Path) -> pd.Series:
    """Each setting's mean accuracy in what `peer_grid.py` wrote."""
    scores = pd.DataFrame(json.loads(out.read_text()), columns=[*SETTING, "accuracy"])
    return scores.set_index(SETTING)["accuracy"].sort_index()


def grid(file: Path, same: Path, own: Path) -> Iterator[str]:
    """The table of the grid, and how far the scores agree. It is an error if they do not."""
    runs = {OURS: same, OURS_WITH_OWN: own}
    modes = {
        THEIRS: peer_grid.FROM_TEXTS,
        THEIRS_REMEMBERING: peer_grid.REMEMBERING,
        THEIRS_COUNTED: peer_grid.COUNTED,
    }
    outs = {name: file.with_name(f"out{number}") for number, name in enumerate([*runs, *modes])}
    jobs = {}
    for name, config in runs.items():
        jobs[name] = partial(cold_run, config, outs[name])
        jobs[name]()  # compiles the kernels
    for name, mode in modes.items():
        jobs[name] = partial(python, HERE / "peer_grid.py", mode, file, outs[name], hardware()["cores"])
    costs = {name: Cost(*cost) for name, cost in interleaved(jobs, PATIENCE).items()}

    scores = {name: our_scores(outs[name]) for name in runs}
    scores |= {name: their_scores(outs[name]) for name in modes}
    differences = (scores[OURS] - scores[THEIRS]).abs()
    if not (differences < SAME_SCORE).all():
        sys.exit(f"Error: the same estimators give different scores:\n{differences}")
    rows = [
        [name, cost.seconds, f"{costs[THEIRS].seconds / cost.seconds:.2f}×", cost.memory, scores[name].max()]
        for name, cost in costs.items()
    ]
    header = ["system", "seconds", "speed-up", "peak memory, MB", "best accuracy"]
    yield tabulate(rows, header, "pipe", floatfmt=["", ".2f", "", ".0f", ".4f"])
    yield (
        f"With scikit-learn's estimators, each of the {len(differences)} settings has the mean accuracy that "
        f"`GridSearchCV` gives it from the texts, to within {SAME_SCORE:f}."
    )


def starting(same: Path, own: Path) -> str:
    """The table of the commands that run no cell."""
    commands = {
        "`list`": ["list"],
        "`run demo --dry-run`": ["run", "demo", "--dry-run"],
        "`run --dry-run`, the grid with lithier's estimators": ["run", own, "--dry-run"],
        "`run --dry-run`, the grid with scikit-learn's": ["run", same, "--dry-run"],
    }
    jobs = {name: partial(lithier, *arguments) for name, arguments in commands.items()}
    jobs["for comparison, `import sklearn.svm`"] = partial(python, "-c", "import sklearn.svm")
    rows = [[name, *cost] for name, cost in interleaved(jobs).items()]
    return tabulate(rows, ["command", "seconds", "peak memory, MB"], "pipe", floatfmt=["", ".2f", ".0f"])


def sections(scratch: Path) -> Iterator[str]:
    """The parts of the page, in order."""
    yield INTRODUCTION.format(sklearn=version("scikit-learn"), **hardware())
    file = scratch / f"{SET}.csv"
    labels = write_corpus(file)
    same = write_config(scratch / "same.yaml", file, SAME_ESTIMATORS)
    own = write_config(scratch / "own.yaml", file, OWN_ESTIMATORS)
    yield GRID.format(
        n_settings=len(SUBLINEAR) * len(N_TERMS) * len(COSTS),
        n_folds=N_FOLDS,
        n_texts=len(labels),
        name=SET,
        n_classes=len(set(labels)),
        theirs=THEIRS,
    )
    yield from grid(file, same, own)
    yield "## Starting"
    yield "To check an estimator that is named by its import path, a dry run has to import it."
    yield starting(same, own)


@click.command(help=__doc__)
@click.option("--out", type=Path, default="results/benchmarks", show_default=True, help="The page's folder.")
def main(out: Path) -> None:
    with TemporaryDirectory() as scratch:
        write_text(out / "runner.md", "\n\n".join(sections(Path(scratch))) + "\n")


if __name__ == "__main__":
    main()
