"""The peers as commands, which do what `lithier train` and `lithier predict` do with a CSV file.

    python peer_commands.py PEER train FILE MODEL SETTING    FILE has the columns text and label
    python peer_commands.py PEER predict MODEL FILE OUT      FILE has the columns id and text

SETTING is fastText's number of threads, or scikit-learn's longest n-gram. Imports are timed too, so each
command makes only those that it needs.
"""

import csv
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path

Labeller = Callable[[tuple[str, ...]], tuple[Iterable[str], Iterable[float]]]  # texts to labels and scores

FASTTEXT_TUTORIAL = {"lr": 1.0, "epoch": 25, "wordNgrams": 2, "bucket": 200_000}
_WORD = re.compile(r"\w+")
_ROWS_PER_BATCH = 2000


def fasttext_words(text: str) -> str:
    """A text as fastText is given it: lower-cased words."""
    return " ".join(_WORD.findall(text.lower()))


def train_fasttext(rows: list[list[str]], model: Path, n_threads: int) -> None:
    """Train and save a supervised model with hierarchical softmax."""
    from random import Random

    from fasttext import train_supervised

    Random(0).shuffle(rows)  # its gradient descent reads the file in order
    with (path := model.with_suffix(".txt")).open("w", encoding="utf-8") as stream:
        stream.writelines(f"__label__{label} {fasttext_words(text)}\n" for text, label in rows)
    trained = train_supervised(str(path), loss="hs", thread=n_threads, verbose=0, **FASTTEXT_TUTORIAL)
    trained.save_model(str(model))


def load_fasttext(model: Path) -> Labeller:
    """Load what `train_fasttext` saved."""
    from fasttext import load_model

    trained = load_model(str(model))

    def label(texts: tuple[str, ...]) -> tuple[Iterable[str], Iterable[float]]:
        labels, scores = trained.predict(list(map(fasttext_words, texts)))
        return (best[0].removeprefix("__label__") for best in labels), (best.item() for best in scores)

    return label


def train_pipeline(rows: list[list[str]], model: Path, longest: int) -> None:
    """Train and save a linear SVM on sublinear TF-IDF."""
    import pickle

    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline
    from sklearn.svm import LinearSVC

    pipeline = make_pipeline(
        TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True), LinearSVC(tol=0.1, random_state=0)
    )
    pipeline.fit(*zip(*rows, strict=True))
    with model.open("wb") as stream:
        pickle.dump(pipeline, stream, protocol=5)


def load_pipeline(model: Path) -> Labeller:
    """Load what `train_pipeline` saved."""
    import pickle

    import numpy as np

    with model.open("rb") as stream:
        pipeline = pickle.load(stream)

    def label(texts: tuple[str, ...]) -> tuple[Iterable[str], Iterable[float]]:
        margins = pipeline.decision_function(texts)
        margins = margins if margins.ndim == 2 else np.column_stack([-margins, margins])  # two classes
        return pipeline.classes_[margins.argmax(axis=1)].tolist(), margins.max(axis=1).tolist()

    return label


def read_rows(path: Path | str) -> Iterator[list[str]]:
    """The rows under a CSV file's header."""
    csv.field_size_limit(2**31 - 1)
    with Path(path).open(encoding="utf-8", newline="") as stream:
        yield from islice(csv.reader(stream), 1, None)


def train(peer: str, file: str, model: str, setting: str) -> None:
    """From a file to a model."""
    fit = {"fasttext": train_fasttext, "scikit-learn": train_pipeline}[peer]
    fit(list(read_rows(file)), Path(model), int(setting))


def predict(peer: str, model: str, file: str, out: str) -> None:
    """From a file to labels, a batch at a time."""
    label, rows = (
        {"fasttext": load_fasttext, "scikit-learn": load_pipeline}[peer](Path(model)),
        read_rows(file),
    )
    with Path(out).open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["id", "label", "score"])
        while batch := list(islice(rows, _ROWS_PER_BATCH)):
            ids, texts = zip(*batch, strict=True)
            labels, scores = label(texts)
            writer.writerows(zip(ids, labels, map("{:.6f}".format, scores), strict=True))


if __name__ == "__main__":
    peer, command, *arguments = sys.argv[1:]
    {"train": train, "predict": predict}[command](peer, *arguments)
