"""On what share of one RCV1 split's test documents does the flat `smo` agree with WEKA's own SMO?

WEKA runs at its defaults, and needs Java. docs/methods/papers.md gives the figure.
"""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from corpora import fetched
from scipy import sparse

from lithier.config.plan import make_plan
from lithier.experiment.fetch import load_dataset
from lithier.experiment.split import make_split
from lithier.experiment.train import make_problem, train
from lithier.experiment.vectorize import Vectorizer

CONFIG = {
    "dataset": {"name": "rcv1", "classes": 10, "per_class": 500, "train_share": 0.7},
    "weighting": {"name": "tfidf", "norm": "none"},
    "selection": {"name": "chi2", "k": 2000},
    "classifier": {"name": "svm", "solver": "smo"},
    "repeats": 1,
    "seed": 0,
}
# A line of `-p 0`: the row's number, then its true and predicted classes as number:name.
PREDICTION = re.compile(r"^ *\d+ +\d+:\S* +(\d+):", re.MULTILINE)


def write_arff(path: Path, rows: sparse.csr_matrix, labels: np.ndarray, classes: np.ndarray) -> None:
    """Write sparse ARFF, with the class last and every digit of the values."""
    n_columns = rows.shape[1]
    lines = ["@relation rcv1", *(f"@attribute t{column} numeric" for column in range(n_columns))]
    lines += [f"@attribute class {{{','.join(classes)}}}", "@data"]
    for row, label in zip(rows.sorted_indices(), labels, strict=True):
        entries = [*zip(row.indices.tolist(), row.data.tolist(), strict=True), (n_columns, label)]
        lines.append("{" + ",".join(f"{column} {value}" for column, value in entries) + "}")
    path.write_text("\n".join(lines) + "\n")


def run_weka(jar: Path, *arguments: str | Path) -> str:
    """The output of one of WEKA's classes."""
    done = subprocess.run(["java", "-cp", jar, *arguments], capture_output=True, text=True)
    if done.returncode or not done.stdout.strip():  # WEKA reports most errors with a status of 0
        raise click.ClickException(f"WEKA failed: {done.stderr.strip()}")
    return done.stdout


@click.command(help=__doc__)
@click.option(
    "--jar",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default="/usr/share/java/weka.jar",
    help="WEKA's jar. The default is where Debian's `weka` package puts it.",
)
def main(jar: Path) -> None:
    if not shutil.which("java"):
        raise click.ClickException("WEKA needs `java`, which is not on the PATH.")
    version = run_weka(jar, "weka.core.Version").split()[0]
    (cell,) = make_plan(CONFIG).cells
    fetched(CONFIG)
    dataset = load_dataset(cell.dataset)
    split = make_split(dataset, cell)
    problem = make_problem(cell, Vectorizer(dataset, split).vectorize(cell), dataset, split)
    train(problem)
    ours, classes = problem.classifier.predict(problem.test), problem.classifier.classes_
    truth = split.test.labels.astype(str)

    with TemporaryDirectory() as folder:
        training, test = Path(folder, "train.arff"), Path(folder, "test.arff")
        write_arff(training, problem.train, problem.labels, classes)
        write_arff(test, problem.test, truth, classes)
        output = run_weka(jar, "weka.classifiers.functions.SMO", "-t", training, "-T", test, "-p", "0")
    theirs = classes[[int(number) - 1 for number in PREDICTION.findall(output)]]
    if len(theirs) != len(ours):
        raise click.ClickException(f"WEKA gave {len(theirs):,} predictions for {len(ours):,} documents.")
    same = ours == theirs
    click.echo(f"WEKA {version} agrees on {same.sum():,} of {len(same):,} documents: {same.mean():.2%}.")
    click.echo(f"Accuracy: {np.mean(ours == truth):.4f} here, and {np.mean(theirs == truth):.4f} in WEKA.")


if __name__ == "__main__":
    main()
