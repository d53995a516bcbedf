"""The grid of `runner.py` in scikit-learn's `GridSearchCV`: `peer_grid.py MODE CSV_FILE OUT N_JOBS`."""

import csv
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

SUBLINEAR = [False, True]
N_TERMS = [500, 2000, 8000]
COSTS = [0.1, 1, 10]
FROM_TEXTS = "texts"
REMEMBERING = "memory"
COUNTED = "counted"


def search(mode: str, file: Path, n_jobs: int, scratch: str) -> list[list]:
    """Each setting's sublinear tf, number of terms, C and mean accuracy."""
    with file.open(encoding="utf-8", newline="") as stream:
        _, *rows = csv.reader(stream)
    inputs, labels, folds = map(list, zip(*rows, strict=True))
    counter = CountVectorizer(dtype=np.float32)  # as the runner passes counts on
    steps = [TfidfTransformer(), SelectKBest(chi2), LinearSVC(random_state=0)]
    if mode == COUNTED:
        inputs = counter.fit_transform(inputs)
    else:
        steps.insert(0, counter)
    pipeline = make_pipeline(*steps, memory=scratch if mode == REMEMBERING else None)
    grid = {"tfidftransformer__sublinear_tf": SUBLINEAR, "selectkbest__k": N_TERMS, "linearsvc__C": COSTS}
    split = PredefinedSplit(np.array(folds, int))
    found = GridSearchCV(pipeline, grid, cv=split, n_jobs=n_jobs, refit=False).fit(inputs, labels).cv_results_
    settings = zip(found["params"], found["mean_test_score"], strict=True)
    return [[*(setting[key] for key in grid), score] for setting, score in settings]


if __name__ == "__main__":
    mode, file, out, n_jobs = sys.argv[1:]
    with TemporaryDirectory() as scratch:
        scores = search(mode, Path(file), int(n_jobs), scratch)
    Path(out).write_text(json.dumps(scores))
