"""Selectors that differ only in how many terms they keep share their scores, and no others do."""

import sys

import pytest

# `Unshared` is a subclass, so it does all its own work. Both functions note each matrix that they score.
SCORERS = """
from sklearn.feature_selection import SelectKBest, chi2

SCORED = []

class Unshared(SelectKBest):
    pass

def best(X, y):
    SCORED.append(("best", X.toarray().tobytes()))
    return chi2(X, y)[0]

def worst(X, y):
    SCORED.append(("worst", X.toarray().tobytes()))
    return -chi2(X, y)[0]
"""
GRID = """
dataset: {{name: newsgroups, classes: 3, per_class: 12, folds: 2}}
repeats: 2
features: {{name: bag_of_words, min_df: [2, 3]}}
weighting: {{name: tfidf, sublinear_tf: [false, true]}}
selection: {{name: {selector}, score_func: [scorers.best, scorers.worst], {sizes}}}
classifier: naive_bayes
tuning: {{folds: 2}}
"""
N_MATRICES = 2**5  # folds, repeats, features, weightings and functions


@pytest.fixture
def scored(write, tmp_path, monkeypatch):
    write("scorers.py", SCORERS)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("scorers").SCORED
    del sys.modules["scorers"]


@pytest.mark.parametrize(
    ("sizes", "n_calls"),
    [("k: [5, 40]", N_MATRICES), ("tune: {k: [5, 40]}", 3 * N_MATRICES)],
    ids=["swept", "tuned"],
)
def test_each_matrix_is_scored_once_and_gives_the_results_of_no_sharing(run, scored, sizes, n_calls):
    shared = run(GRID.format(selector="sklearn.feature_selection.SelectKBest", sizes=sizes)).table()
    calls = list(scored)
    scored.clear()
    alone = run(GRID.format(selector="scorers.Unshared", sizes=sizes), out="alone").table()
    assert len(calls) == n_calls < len(scored)
    assert set(calls) == set(scored)
    names = ["selection", "selection.name"]
    assert shared.drop(columns=names).equals(alone.drop(columns=names))
