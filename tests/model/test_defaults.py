"""The weighting that follows the texts, and the estimate of memory."""

import json
import re
from random import Random

import numpy as np
import pandas as pd
import pytest

from lithier import LeastInformationTransformer, LithierError, TextClassifier, TextVectorizer


def texts_of(n_words, n_texts=60, seed=0):
    """Texts in three classes, whose words overlap enough that a model makes mistakes."""
    random, labels = Random(seed), [index % 3 for index in range(n_texts)]
    words = ((f"w{random.randrange(60) + 3 * label}" for _ in range(n_words)) for label in labels)
    return list(map(" ".join, words)), [f"class{label}" for label in labels]


def as_csv(texts, labels):
    return "\n".join(["text,label", *map(",".join, zip(texts, labels, strict=True))])


@pytest.mark.parametrize(("n_words", "scheme"), [(24, "lib_lif"), (25, "tfidf")])
def test_auto_is_the_weighting_that_it_names(n_words, scheme):
    texts, labels = texts_of(n_words)
    chosen, named = TextVectorizer(), TextVectorizer(scheme=scheme, sublinear_tf=True)
    assert (chosen.fit_transform(texts) != named.fit_transform(texts)).nnz == 0
    assert chosen.scheme_ == TextClassifier().fit(texts, labels).scheme_ == scheme


def test_the_median_row_decides_by_the_words_of_all_its_texts():
    short, labels = texts_of(13)
    assert TextClassifier().fit([*short[1:], "word " * 5000], labels).scheme_ == "lib_lif"
    assert TextClassifier().fit(pd.DataFrame({"a": short, "b": short}), labels).scheme_ == "tfidf"
    assert TextVectorizer().fit(["是的" * 20, "不是" * 20]).scheme_ == "tfidf"


def test_counts_have_no_auto():
    with pytest.raises(LithierError, match="Unknown scheme 'auto'"):
        LeastInformationTransformer("auto").fit([[1, 2]])


def test_train_says_what_it_chose_and_the_model_keeps_it(lithier, write, tmp_path):
    path, model = write("long.csv", as_csv(*texts_of(30))), tmp_path / "model"
    assert (
        "long, so their terms are weighted by TF*IDF with" in lithier("train", path, "--model", model).stdout
    )
    assert TextClassifier.load(model).scheme_ == "tfidf"
    for flags, name in (
        (["lif"], "LIF"),
        (["tfidf"], "TF*IDF"),
        (["tfidf", "--sublinear-tf"], "TF*IDF with sublinear tf"),
    ):
        assert "so their" not in lithier("train", path, "--model", model, "--weighting", *flags).stdout
        assert f"Terms are weighted by {name}.\n" in lithier("inspect", model).stdout
    assert "Add --weighting tfidf" in lithier("train", path, "--model", model, "--sublinear-tf").stderr


@pytest.mark.parametrize(("n_words", "scheme"), [(8, "lib_lif"), (150, "tfidf")])
def test_a_study_with_auto_scores_as_train_does(lithier, run, write, tmp_path, n_words, scheme):
    train, test = (
        write("train.csv", as_csv(*texts_of(n_words))),
        write("test.csv", as_csv(*texts_of(8, 600, 1))),
    )
    lithier("train", train, "--model", tmp_path / "model")
    accuracy = json.loads(lithier("evaluate", tmp_path / "model", test, "--json").stdout)["accuracy"]
    study = """
dataset: {path: train.csv, test: test.csv}
features: {name: words_and_characters, keep_rare_terms: false}
weighting: auto
classifier: {name: wide, random_state: 0}
"""
    [row] = (result := run(study)).table().itertuples()
    assert f"auto chose {'TF' if scheme == 'tfidf' else 'LIB'}" in (result.out / "report.md").read_text()
    assert (
        row.chosen_weighting == scheme and row.accuracy == pytest.approx(accuracy, abs=1e-6) and accuracy < 1
    )


def test_a_row_of_counts_is_as_long_as_their_sum(run, write):
    for name, count in ("short", 12), ("long", 13):
        write(f"{name}.svm", "".join(f"{i % 2} {i % 2 + 1}:{count} {i + 3}:{count}\n" for i in range(20)))
    runs = run("dataset: [{path: short.svm}, {path: long.svm}]\nweighting: auto\nclassifier: svm").table()
    assert dict(zip(runs["dataset"], runs["chosen_weighting"], strict=True)) == {
        "short": "lib_lif",
        "long": "tfidf",
    }


def estimate(texts, labels, **settings):
    with pytest.raises(LithierError, match="max-memory") as refusal:
        TextClassifier(max_memory=0, **settings).fit(texts, labels)
    return float(re.search(r"up to (\S+) GB", str(refusal.value))[1])


def test_the_estimate_of_memory_follows_what_takes_it():
    random = np.random.default_rng(0)
    words = np.array(["".join(map(chr, row)) for row in random.integers(97, 123, (2000, 7))])
    texts, labels = list(map(" ".join, random.choice(words, (20_000, 8)))), np.arange(20_000) % 1000
    plain = estimate(texts, labels)
    assert estimate(texts, labels, characters=None) < plain < estimate(texts, labels, cv=5)
    assert estimate(texts, labels, prune=0) > 2 * plain > 1.9 * estimate(texts, labels, prune=0.019)
    assert estimate(texts, labels, delta=0.01) > plain > 5 * estimate(texts[:100], labels[:100])
    assert estimate(texts, random.integers(1000, size=(20_000, 20)).tolist()) > 1.5 * plain
    assert (
        estimate(["".join(map(chr, row)) for row in random.integers(97, 123, (20_000, 63))], labels)
        > 1.5 * plain
    )
    TextClassifier(max_memory=1.01 * plain).fit(texts, labels)


def test_the_estimate_of_a_small_cross_validation_counts_the_libraries_that_it_loads():
    texts, labels = texts_of(5)
    TextClassifier(max_memory=0.05).fit(texts, labels)
    with pytest.raises(LithierError, match="max-memory"):
        TextClassifier(max_memory=0.05, cv=3).fit(texts, labels)


@pytest.mark.parametrize("texts", [["", "a"], ["!", "?"], ["w" * 900_000, "a"], ["a", "b c"]])
def test_odd_texts_have_an_estimate(texts):
    assert 0 < estimate(texts, ["x", "y"]) < 1
