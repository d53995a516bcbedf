"""The files that `paths.py` times. Each function writes a section's, at a scale, into the current folder."""

import json
import shutil
from collections.abc import Sequence
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import generated
import numpy as np
import pandas as pd
import yaml
from commands import write_csv, write_xlsx
from corpora import fetched, read

from lithier import TextClassifier
from lithier.formats.feature_table import read_features
from lithier.formats.source import Source
from lithier.text.feature_sets import ENGLISH_ENCODER

Rows = Sequence[tuple[str, str]]  # texts and their labels
N_TRAINING_ROWS = 30_000  # of the job titles; the others are held out
LEVELS = (1, 2, 3)  # of the generated codes, which have four digits


@cache
def data(name: str) -> Path:
    """A data set's file or folder."""
    return fetched(name)[name].resolve()


def shuffled(rows: Rows) -> Rows:
    """The rows in a fixed random order, so that the first of them are a sample."""
    return [rows[i] for i in np.random.default_rng(0).permutation(len(rows))]


@cache
def job_titles() -> tuple[Rows, Rows]:
    """The vacancies and ESCO's index together, as rows to train on and held-out rows."""
    rows = []
    for name in "ads.csv.gz", "index.csv.gz":
        frame = pd.read_csv(data("job_ads") / name, dtype=str, keep_default_na=False)
        rows += zip(frame["text"], frame["label"], strict=True)
    rows = shuffled(rows)
    return rows[:N_TRAINING_ROWS], rows[N_TRAINING_ROWS:]


def text_set(name: str, part: str) -> Rows:
    """One part of a benchmark set."""
    return shuffled(list(zip(*read(data(name), part), strict=True)))


def generated_rows(n_rows: int, n_codes: int, seed: int = 0) -> Rows:
    """Made-up texts with codes of four digits."""
    texts, codes = generated.generate(n_rows, n_codes, seed)
    return [(text, f"{code:04}") for text, code in zip(texts, codes, strict=True)]


def columns(rows: Rows) -> tuple[list[str], list[str]]:
    """The texts, and the labels."""
    return [text for text, _ in rows], [label for _, label in rows]


@cache
def job_model() -> TextClassifier:
    """A model of the job titles and their book, calibrated on 1,000 held-out rows."""
    train, held_out = job_titles()
    model = TextClassifier(taxonomy=str(data("isco08"))).fit(*columns(train))
    return model.calibrate(*columns(held_out[:1000]))


@cache
def newsgroups_model() -> TextClassifier:
    """A model of the posts, calibrated on 1,000 test rows."""
    model = TextClassifier().fit(*columns(text_set("newsgroups20", "train")))
    return model.calibrate(*columns(text_set("newsgroups20", "test")[:1000]))


def write_labelled(name: str, rows: Rows) -> None:
    """Write texts and labels as CSV."""
    write_csv(Path(name), ["text", "label"], rows)


def write_config(name: str, **config: object) -> None:
    """Write a config with these keys."""
    Path(name).write_text(yaml.safe_dump(config))


def write_work(rows: Rows, n_rows: int) -> list[tuple[int, str, str]]:
    """Write so many rows to label, as CSV and JSON Lines, and return them. Repeats lie far apart."""
    header = ("id", "text", "truth")
    work = [(number, *row) for number, row in enumerate(islice(cycle(rows), n_rows))]
    write_csv(Path("work.csv"), header, work)
    with Path("work.jsonl").open("w", encoding="utf-8") as lines:
        lines.writelines(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in work)
    return work


def training(scale: int) -> None:
    """Rows to train on, with one label and with two; two books; a checked sample; and a model."""
    train, held_out = job_titles()
    rows = train[: 3000 * scale]
    write_labelled("train.csv", rows)
    write_labelled("two_labels.csv", [(text, f"{code};group {code[0]}") for text, code in rows])
    write_labelled("checked.csv", held_out[: 1000 * scale])
    shutil.copy(data("isco08"), "isco08.xlsx")
    n_codes = 1000 * scale
    book = sorted((code, title) for title, code in generated_rows(n_codes, n_codes))
    write_csv(Path("book.csv"), ["code", "title"], book)
    TextClassifier(taxonomy="isco08.xlsx").fit(*columns(rows)).save("model.lithier")
    dataset = {"path": "train.csv", "test": "checked.csv", "text": "text", "label": "label"}
    write_config("train.yaml", dataset=dataset, classifier="lithier.TextClassifier", repeats=1)


def short_texts(scale: int) -> None:
    """Job titles to label, and their model."""
    job_model().save("model.lithier")
    write_work(job_titles()[1], 20_000 * scale)


def long_texts(scale: int) -> None:
    """Posts to label, and their model."""
    newsgroups_model().save("model.lithier")
    write_work(text_set("newsgroups20", "test"), 5000 * scale)


def around_predict(scale: int) -> None:
    """Job titles to label, also as a workbook, and two systems' answers to compare."""
    job_model().save("model.lithier")
    work = write_work(job_titles()[1], 20_000 * scale)
    write_xlsx(Path("work.xlsx"), [("id", "text", "truth"), *work], is_inline=False)
    ids, texts, truths = zip(*work, strict=True)
    for name, n_characters in ("a.csv", None), ("b.csv", 20):
        labels = job_model().predict([text[:n_characters] for text in texts])
        write_csv(Path(name), ["id", "truth", "label"], zip(ids, truths, labels, strict=True))


def embeddings(scale: int) -> None:
    """Job titles to train on and to label, and a model with the encoder."""
    train, held_out = job_titles()
    write_labelled("train.csv", train[: 300 * scale])
    write_work(held_out, 300 * scale)
    TextClassifier(embeddings=ENGLISH_ENCODER).fit(*columns(train[:300])).save("model.lithier")
    dataset = {"path": "train.csv", "text": "text", "label": "label"}
    write_config("study.yaml", dataset=dataset, features="embeddings", classifier="wide", repeats=1)


def studies(scale: int) -> None:
    """Queries, a study of them with a claim, and a grid of many cells."""
    write_labelled("train.csv", text_set("banking77", "train")[: 1000 * scale])
    dataset = {"path": "train.csv", "text": "text", "label": "label", "folds": 3}
    write_config(
        "study.yaml",
        dataset=dataset,
        weighting=["tfidf", "lib_lif"],
        classifier=["wide", "naive_bayes"],
        repeats=1,
        claims={"better": {"subject": {"classifier.name": "wide"}, "against": {"classifier": "naive_bayes"}}},
    )
    sizes = list(range(1, 100 * scale + 1))
    write_config(
        "grid.yaml", dataset=dataset, selection={"name": "chi2", "k": sizes}, classifier="svm", repeats=1
    )


def wide_table(scale: int) -> None:
    """Normal numbers, whose class is the sign of the sum of the first five."""
    numbers = np.random.default_rng(0).normal(size=(200, 2000 * scale))
    classes = (numbers[:, :5].sum(axis=1) > 0).astype(int)
    header = [f"x{column}" for column in range(numbers.shape[1])]
    rows = ([*row, label] for row, label in zip(numbers.round(4).tolist(), classes, strict=True))
    write_csv(Path("table.csv"), [*header, "class"], rows)


def long_table(scale: int) -> None:
    """Rows of Page Blocks, and a study that selects from them."""
    table = read_features(Source(data("page_blocks")))
    frame = table.frame.assign(**{"class": table.labels})
    frame.sample(500 * scale, random_state=0).to_csv("table.csv", index=False)
    dataset = {"path": "table.csv", "target": "class", "folds": 3}
    write_config(
        "study.yaml", dataset=dataset, selection=["auto", "mhcc"], classifier="naive_bayes", repeats=1
    )
