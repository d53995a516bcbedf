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
from commands import HERE, unpack, write_csv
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

Written by `make bench`; [the method](README.md#the-runner). On {cores} cores of {processor}, with
scikit-learn {sklearn}. A command is timed from the start of its process."""

Environment = Mapping[str, str]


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


def cold_run(config: Path, out: Path, environment: Environment) -> Cost:
    """The cost of running a config with no cell cached."""
    with TemporaryDirectory() as cache:
        return lithier("run", config, "--out", out, LITHIER_CACHE=cache, **environment)


def our_scores(out: Path) -> pd.Series:
    """Each setting's mean accuracy in a folder of results."""
    return pd.read_csv(out / "runs.csv").groupby(SETTING)["accuracy"].mean()


def their_scores(out: Path) -> pd.Series:
    """Each setting's mean accuracy in what `peer_grid.py` wrote."""
    scores = pd.DataFrame(json.loads(out.read_text()), columns=[*SETTING, "accuracy"])
    return scores.set_index(SETTING)["accuracy"].sort_index()


def grid(file: Path, same: Path, own: Path, earlier: Mapping[str, Environment]) -> str:
    """The table of the grid. It is an error if the same estimators give different scores."""
    runs = {OURS: (same, {}), OURS_WITH_OWN: (own, {})}
    for revision, environment in earlier.items():
        runs[f"{OURS}, at {revision}"] = same, environment
        runs[f"{OURS_WITH_OWN}, at {revision}"] = own, environment
    modes = {
        THEIRS: peer_grid.FROM_TEXTS,
        THEIRS_REMEMBERING: peer_grid.REMEMBERING,
        THEIRS_COUNTED: peer_grid.COUNTED,
    }
    outs = {name: file.with_name(f"out{number}") for number, name in enumerate([*runs, *modes])}
    jobs = {}
    for name, (config, environment) in runs.items():
        jobs[name] = partial(cold_run, config, outs[name], environment)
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
    return tabulate(rows, header, "pipe", floatfmt=["", ".2f", "", ".0f", ".4f"])


def starting(same: Path, own: Path, earlier: Mapping[str, Environment]) -> str:
    """The table of the commands that run no cell."""
    commands = {
        "`list`": ["list"],
        "`run demo --dry-run`": ["run", "demo", "--dry-run"],
        "`run --dry-run`, the grid with lithier's estimators": ["run", own, "--dry-run"],
        "`run --dry-run`, the grid with scikit-learn's": ["run", same, "--dry-run"],
    }
    rows = []
    for command, arguments in commands.items():
        jobs = {
            name: partial(lithier, *arguments, **environment)
            for name, environment in {"": {}, **earlier}.items()
        }
        now, *before = (Cost(*cost) for cost in interleaved(jobs).values())
        rows.append([command, *now])
        for cost in before:
            rows[-1] += [cost.seconds, f"{cost.seconds / now.seconds:.2f}×"]
    header = ["command", "seconds", "peak memory, MB"]
    for revision in earlier:
        header += [f"seconds at {revision}", "speed-up"]
    return tabulate(rows, header, "pipe", floatfmt=["", ".2f", ".0f", ".2f", ""])


def sections(revision: str | None, scratch: Path) -> Iterator[str]:
    """The parts of the page, in order."""
    yield INTRODUCTION.format(sklearn=version("scikit-learn"), **hardware())
    earlier = {}
    if revision and (release := unpack(revision, scratch / "release")):
        earlier[revision] = release.environment
    elif revision:
        yield f"Not compared with {revision}, as git does not have that revision."

    file = scratch / f"{SET}.csv"
    labels = write_corpus(file)
    same = write_config(scratch / "same.yaml", file, SAME_ESTIMATORS)
    own = write_config(scratch / "own.yaml", file, OWN_ESTIMATORS)
    yield (
        f"## One grid\n\n{len(SUBLINEAR) * len(N_TERMS) * len(COSTS)} settings in {N_FOLDS} folds, on "
        f"{len(labels):,} texts of {SET} in {len(set(labels))} classes. A speed-up is over {THEIRS}. "
        "With scikit-learn's estimators, the runner gives each setting the score that it has there."
    )
    yield grid(file, same, own, earlier)
    yield "## Starting"
    yield starting(same, own, earlier)


@click.command(help=__doc__)
@click.option("--out", type=Path, default="docs/benchmarks", show_default=True, help="The page's folder.")
@click.option("--against", metavar="REVISION", help="Also time lithier as it was at this git revision.")
def main(out: Path, against: str | None) -> None:
    with TemporaryDirectory() as scratch:
        write_text(out / "runner.md", "\n\n".join(sections(against, Path(scratch))) + "\n")


if __name__ == "__main__":
    main()
