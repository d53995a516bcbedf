"""The tests of all pairs at once give what the test of each pair gives."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from lithier.config.plan import make_plan
from lithier.config.sides import SPLIT
from lithier.report.bootstrap_scores import BootstrapScores
from lithier.report.frames import for_reports
from lithier.report.t_test import PairedTests
from lithier.statistics.metrics import Predictions
from lithier.statistics.significance import count_differing_by_pair, holm
from lithier.study.run import RunOptions, run_study

KNN = {"name": "sklearn.neighbors.KNeighborsClassifier", "n_neighbors": [1, 2, 9, 10, 70]}
TWIN = KNN | {"n_neighbors": 9, "as": "twin"}


@pytest.mark.parametrize(
    ("changes", "test"),
    [
        ({"dataset": {"name": "wine", "folds": 3}, "repeats": 2}, None),
        ({"dataset": {"name": "wine", "folds": 3}, "repeats": 2}, "bootstrap"),
        ({"dataset": "iris"}, None),
        ({"dataset": "iris"}, "corrected_t"),
        ({"dataset": ["iris", "wine"], "selection": ["none", "mhcc"], "repeats": 3}, "bootstrap"),
    ],
)
def test_each_p_is_that_of_its_pair_alone(changes, test):
    [results] = run_study([make_plan({"classifier": [KNN, TWIN]} | changes)], {}, RunOptions(1)).results
    rows, tests = for_reports(results), PairedTests(BootstrapScores(results, test))
    if "selection" not in changes:  # as if some cells had failed
        rows = rows[(rows["classifier.n_neighbors"] != 2) | (rows["repeat"] != 1)]
    methods = list(rows.groupby("classifier").indices.values())
    for metric in "accuracy", "f1", "mcc":
        p, _ = tests.test_all_pairs(rows, methods, metric)
        for a, b in permutations(range(len(methods)), 2):
            sides = [rows.iloc[methods[side]] for side in (a, b)]
            first, second = (tests.means(side, metric, SPLIT) for side in sides)
            alone = tests.test_differences(first - second, pd.concat(sides), metric, None).estimate.p
            assert p[a, b] == pytest.approx(alone, rel=1e-7, nan_ok=True), (metric, a, b)


def test_a_dagger_marks_what_holms_correction_over_all_pairs_leaves():
    config = {"dataset": {"name": "wine", "folds": 5}, "classifier": KNN | {"n_neighbors": [1, 9, 125, 140]}}
    study = run_study([make_plan(config)], {}, RunOptions(1))
    table = study.reports[0].render().files["tables/scores.csv"].decode().splitlines()
    sides = [side for _, side in for_reports(study.results[0]).groupby("classifier", sort=False)]
    pairs = [(a, b) for a in range(4) for b in range(a)]
    adjusted = holm([PairedTests().contrast(sides[a], sides[b], "f1").estimate.p for a, b in pairs])
    best = np.argmax([side["f1"].mean() for side in sides])
    worse = {a + b - best for (a, b), p in zip(pairs, adjusted, strict=True) if p < 0.05 and best in (a, b)}
    marks = [line.endswith("True") for line in table if ",f1," in line]
    assert worse and set(np.flatnonzero(marks)) == worse


def test_differing_documents_by_hand():
    def split(documents, labels):
        return [Predictions.of(np.array(documents), np.array(list("aaa")), np.array(list(labels)))]

    methods = [
        {0: split([0, 1, 2], first), 1: split([2, 3, 4], second)}
        for first, second in [("aab", "aaa"), ("aac", "aaa"), ("baa", "bab")]
    ]
    assert count_differing_by_pair(methods, "accuracy").tolist() == [[0, 0, 3], [0, 0, 3], [3, 3, 0]]
    assert count_differing_by_pair(methods, "f1").tolist() == [[0, 1, 3], [1, 0, 3], [3, 3, 0]]
