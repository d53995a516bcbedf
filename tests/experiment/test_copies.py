"""No row is tested on a model that has met its copy."""

from itertools import product
from random import Random

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from lithier.files import shipped
from lithier.selection.columns import typed_columns
from lithier.statistics.splits import copies_of_rows, copies_of_texts, copies_of_vectors

MEMORY = "classifier: {name: sklearn.neighbors.KNeighborsClassifier, n_neighbors: 1}\n"
SVG = "report: {figure_formats: svg}\n"


def at_random(header, cells):
    """Eighty rows whose labels are random, each three times, with an id of its own."""
    random = Random(0)
    rows = [f"{cells(random)},{random.choice('abcd')}" for _ in range(80)] * 3
    return "\n".join([f"id,{header}", *(f"{number},{row}" for number, row in enumerate(rows))])


def words(random):
    return " ".join("".join(random.choices("abcdefg", k=3)) for _ in range(5))


def numbers(random):
    return ",".join(f"{random.random():.3f}" for _ in range(3))


@pytest.mark.parametrize("split", ["folds: 3", "train_share: 0.6"])
@pytest.mark.parametrize(("header", "cells"), [("text,label", words), ("x,y,z,class", numbers)])
def test_random_labels_score_at_chance(run, write, header, cells, split):
    write("data.csv", at_random(header, cells))
    result = run(f"dataset: {{path: data.csv, {split}}}\n{MEMORY}{SVG}")
    runs = result.table()
    assert "160 in data.csv" in (result.out / "report.md").read_text()
    assert runs["accuracy"].mean() < 0.45 and not runs["n_test_copies"].any()


def copies_in(frame):
    return copies_of_rows([column.values for column in typed_columns(frame)], len(frame))


def test_tuning_keeps_copies_together_and_a_fixed_test_file_says_how_many_cross(run, write):
    """One neighbour is best only for copies. Ten of them find the class that most rows have."""
    random = Random(1)
    rows = [f"{numbers(random)},{random.choice('aaabc')}" for _ in range(150)]
    write("train.csv", "\n".join(["x,y,z,class", *rows * 3]))
    write("test.csv", "\n".join(["x,y,z,class", *rows[:7], "2,2,2,a"]))
    tuned = MEMORY.replace("n_neighbors: 1", "tune: {n_neighbors: [1, 60]}")
    result = run(f"dataset: {{path: train.csv, test: test.csv}}\ntuning: {{metric: accuracy}}\n{tuned}{SVG}")
    assert result.table()[["tuned.classifier.n_neighbors", "n_test"]].to_numpy().tolist() == [[60, 8]]
    assert "a copy in training are 7 of 8 in train" in (result.out / "report.md").read_text()


def test_an_id_does_not_tell_the_class_of_a_sorted_table(run, write):
    random = Random(0)
    write(
        "data.csv", "\n".join(["id,x,y,z,class", *(f"{i},{numbers(random)},{i // 50}" for i in range(200))])
    )
    result = run(f"dataset: {{path: data.csv}}\nclassifier: sklearn.tree.DecisionTreeClassifier\n{SVG}")
    assert result.table()["accuracy"][0] < 0.45 and "'id' is set aside" in result.stderr


def test_which_texts_are_copies():
    others = [f"other {letter}" for letter in "abcdefghij"]
    texts = ["pay 12 now", "pay 999 now", "ref x1y", "ref x2y", "b12 low", "b12 high", "", "", *others]
    assert copies_of_texts(texts).tolist()[:8] == [0, 0, 1, 1, 2, 3, 4, 5]
    assert copies_of_texts(["error 404", "error 500", "error 404"]).tolist() == [0, 1, 0]


@pytest.mark.parametrize("name", ["iris", "monk2"])
def test_a_table_has_equal_rows_by_nature_until_it_is_repeated(name):
    frame = pd.read_csv(shipped("data", "uci", f"{name}.csv")).drop(columns="class")
    assert len(set(copies_in(frame))) == len(frame)
    assert len(set(copies_in(pd.concat([frame] * 3)))) == len(frame.drop_duplicates())
    few_categories = pd.DataFrame(np.random.default_rng(0).integers(3, size=(500, 3)))
    assert len(set(copies_in(few_categories))) == 500
    assert len(set(copies_in(few_categories[[0] * 12].set_axis(range(12), axis=1)))) == 500


@pytest.mark.parametrize("n_rows", [150, 600])
def test_indicators_of_categories_are_equal_by_nature_too(n_rows):
    categories = pd.DataFrame(np.random.default_rng(0).integers(6, size=(n_rows, 2))).astype(str)
    assert len(set(copies_in(pd.get_dummies(categories)))) == n_rows


def test_a_common_case_among_rows_that_all_differ_is_no_copy():
    random = np.random.default_rng(0)
    usage = random.random((500, 3)) * (random.random((500, 1)) < 0.4)
    frame = pd.DataFrame(usage).assign(plan=random.integers(3, size=500))
    assert len(set(copies_in(frame))) == 500


def test_copies_are_found_among_small_categories_and_in_uneven_numbers():
    random = np.random.default_rng(0)
    small = pd.DataFrame(random.integers(3, size=(300, 5)))
    assert len(set(copies_in(pd.concat([small] * 3)))) == len(small.drop_duplicates())
    for rows in random.random((100, 2)), random.integers(2, size=(100, 30)):
        uneven = pd.DataFrame(np.repeat(rows, random.integers(1, 6, 100), axis=0)).assign(constant=0)
        assert len(set(copies_in(uneven))) == 100
    design = pd.DataFrame(list(product([0, 1], repeat=4)) * 3)
    assert len(set(copies_in(design))) == 48


def test_equal_vectors_are_copies_unless_they_are_empty():
    assert copies_of_vectors(sparse.csr_matrix([[1, 2], [0, 0], [1, 2], [0, 0]])).tolist() == [0, 1, 0, 2]
