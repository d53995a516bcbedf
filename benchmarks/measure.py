"""Measure one system on one set. Each measurement has a process of its own, so that its memory shows."""

import os
import pickle
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from corpora import read

_RUNS = 3
_SECONDS_FOR_REPEATS = 8
_CHARACTERS_OF_A_LONG_TEXT = 300


class Cost(NamedTuple):
    fit: float = 0  # seconds
    predict: float = 0  # microseconds a document
    size: float = 0  # MB


class Measured(NamedTuple):
    accuracy: float
    macro_f1: float
    fit: float
    predict: float
    size: float
    memory: float


def apart(work: Callable, *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def seconds(work: Callable[[], object]) -> float:
    """The median of three runs; of more where they are very quick, and of fewer where they are slow."""
    times: list[float] = []
    while sum(times) < 1 or (len(times) < _RUNS and sum(times) < _SECONDS_FOR_REPEATS):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


def prepare(folder: Path, kind: str, path: Path) -> Cost:
    """Store a set as `text`, as `tfidf`, or in `ours` features; and say what our features cost."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    from lithier import TextVectorizer

    (train, train_labels), (test, test_labels) = read(folder, "train"), read(folder, "test")
    codes = {label: code for code, label in enumerate(dict.fromkeys([*sorted(train_labels), *test_labels]))}
    parts, cost = [train, test], Cost()
    if kind != "text":
        longest = 1 if np.mean([len(text) for text in train]) > _CHARACTERS_OF_A_LONG_TEXT else 2
        tfidf = TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True, dtype=np.float32)
        vectorizer = tfidf if kind == "tfidf" else TextVectorizer()
        parts = [
            vectorizer.fit_transform(train).sorted_indices(),
            vectorizer.transform(test).sorted_indices(),
        ]
    if kind == "ours":
        fit, predict = (
            seconds(lambda: vectorizer.fit_transform(train)),
            seconds(lambda: vectorizer.transform(test)),
        )
        cost = Cost(fit, 1e6 * predict / len(test), len(pickle.dumps(vectorizer)) / 1e6)
    labels = [np.array([codes[label] for label in part]) for part in (train_labels, test_labels)]
    path.write_bytes(pickle.dumps([*parts, *labels]))
    return cost


def measure(make: Callable, path: Path, before: Cost) -> Measured:
    from joblib.externals.loky import get_reusable_executor
    from sklearn.metrics import f1_score

    for stream in 1, 2:  # the peers' progress bars
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    train, test, train_labels, test_labels = pickle.loads(path.read_bytes())
    with TemporaryDirectory() as folder:
        system = make(Path(folder))
        data = system.training_input(train, train_labels)
        system.warm_up(*data)
        fit = seconds(lambda: (vars(system).pop("model", None), system.fit(*data)))
        system.save()
        queries = system.test_input(test)
        predicted = np.array(system.predict(queries))
        predict = 1e6 * seconds(lambda: system.predict(queries)) / len(test_labels)
        costs = np.add([fit, predict, system.size() / 1e6], before).tolist()
    get_reusable_executor().shutdown()  # joblib's idle workers would keep this process from ending
    scores = (
        np.mean(predicted == test_labels),
        f1_score(test_labels, predicted, average="macro", zero_division=0),
    )
    return Measured(*scores, *costs, megabytes(resource.getrusage(resource.RUSAGE_SELF)))


def megabytes(usage: Any) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
