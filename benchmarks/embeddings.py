"""Compare the default features with sentence embeddings, alone and beside them."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple

import click
import numpy as np
from corpora import read, text_sets
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from lithier import TextClassifier
from lithier.experiment.machine import hardware
from lithier.files import atomic, cache_home, checksum, write_text
from lithier.text.embeddings import (
    EncodedTexts,
    forget,
    load_encoder,
    open_session,
    remember,
    runtime_version,
    vectors_of,
)
from lithier.text.encoder_files import folder_of, identify
from lithier.text.feature_sets import ENGLISH_ENCODER
from lithier.text.features import EMBEDDING_WEIGHT
from lithier.threads import thread_map

EIGHT_BITS = f"{ENGLISH_ENCODER}/onnx/model_quantized.onnx"
CHARACTERS_OF_A_LONG_TEXT = 300
WEIGHTS = (0.5, 0.7, 1.0, 1.4, 2.0)
COSTS = (10, 100)  # of the logistic regression, whose default of 1 is far too small for rows of length 1
COST = 100
# The regression's work grows with texts times classes, and past this it takes minutes.
MOST_WORK_IF_QUICK, MOST_CLASSES_TO_VARY_COST = 20_000_000, 200

OPENING = f"""# Sentence embeddings

Written by `python benchmarks/embeddings.py`, which `make bench` runs. The encoder is `{ENGLISH_ENCODER}`,
which reads a text's first 128 tokens. It has its full weights, but for the sets of long texts (marked *),
which use its 8-bit file as [the manual](../../docs/guides/embeddings.md) advises.
"""
ACCURACY = """Each model is trained on a set's training file and scored on its test file. "Both" is
`train --embeddings`. The last column is scikit-learn's `LogisticRegression(C={cost})` on the same vectors,
which `--quick` does not run where it takes minutes.

{accuracies}

Times are CPU times, summed over threads, on {processor} with ONNX Runtime {runtime}.
Each is of one run. The texts are encoded once, and that time is added to each system that needs it.
Training, in seconds:

{fits}

Labelling the whole test file, in milliseconds a text:

{predictions}
"""
DEFAULTS = """Accuracy on a fifth of each training file, held out, by the embedding's weight beside
the words and the characters. The default is {weight:g}.
The last columns are the logistic regression's, by its `C`, on the sets with few classes.

{table}
"""
TRAINING = """Wall time in one run on {name}, with {cores} cores of {processor}.
ONNX Runtime alone loads the same file and runs the same batches on as many threads; the texts are tokenised
for it beforehand.

{table}

Training with embeddings takes {ratio:.2f} times as long as the first two together.
"""


class Part(NamedTuple):
    """Texts with their labels, and the CPU seconds that it took to encode them."""

    texts: list[str]
    labels: list[str]
    seconds: float = 0


class Scored(NamedTuple):
    """A system's accuracy, and its CPU seconds to train and CPU milliseconds to label a text."""

    accuracy: float
    fit: float
    predict: float


def encoder_for(folder: Path) -> str:
    """The 8-bit file for a set of long texts, and else the full weights."""
    is_long = np.mean([len(text) for text in read(folder, "train")[0]]) > CHARACTERS_OF_A_LONG_TEXT
    return EIGHT_BITS if is_long else ENGLISH_ENCODER


def shown(folder: Path) -> str:
    """A set's name in a table."""
    return f"{folder.name} *" if encoder_for(folder) == EIGHT_BITS else folder.name


def encoded_part(folder: Path, part: str, model: str) -> Part:
    """A file, with its vectors remembered. They are most of the work, so LITHIER_CACHE keeps them."""
    encoder, (texts, labels) = identify(model), read(folder, part)
    name = f"{checksum([folder / f'{part}.jsonl.gz'])[:16]}-{encoder.checksum[:16]}"
    path = cache_home() / "benchmark-vectors" / name
    load_encoder(encoder)
    if not path.exists():
        start = process_time()
        encoded = EncodedTexts.of(encoder, texts, n_jobs=-1)
        with atomic(path) as scratch:
            scratch.write_bytes(pickle.dumps((encoded, process_time() - start)))
    encoded, seconds = pickle.loads(path.read_bytes())
    remember([encoded])
    return Part(texts, labels, seconds)


def scored(system: Any, train: Part, test: Part, features: Callable = list) -> Scored:
    """Train and test a system on one thread. The parts' times for encoding are added to its own."""
    with threadpool_limits(1):
        start = process_time()
        system.fit(features(train.texts), train.labels)
        fitted = process_time()
        right = system.predict(features(test.texts)) == np.array(test.labels)
        predict = process_time() - fitted + test.seconds
    return Scored(right.mean(), fitted - start + train.seconds, 1e3 * predict / len(right))


def regression(cost: float, model: str, train: Part, test: Part) -> Scored:
    """The usual way to use a frozen encoder."""
    encoder = identify(model)
    system = LogisticRegression(C=cost, max_iter=1000)
    return scored(system, train, test, lambda texts: np.array(vectors_of(encoder, texts, n_jobs=1)))


def scores_on_test(folder: Path, quick: bool) -> list[Scored | None]:
    """The four systems on a set's test file."""
    forget()
    model, ours = encoder_for(folder), partial(TextClassifier, n_jobs=1)
    train, test = (encoded_part(folder, part, model) for part in ("train", "test"))
    is_slow = len(train.labels) * len(set(train.labels)) > MOST_WORK_IF_QUICK
    return [
        scored(ours(), train._replace(seconds=0), test._replace(seconds=0)),
        scored(ours(words=None, characters=None, embeddings=model), train, test),
        scored(ours(embeddings=model), train, test),
        None if quick and is_slow else regression(COST, model, train, test),
    ]


def validation_accuracies(folder: Path) -> list[float]:
    """With no embedding, with each weight, and of the peer with each C. No test file is opened."""
    forget()
    model = encoder_for(folder)
    parts = train_test_split(*encoded_part(folder, "train", model)[:2], test_size=0.2, random_state=0)
    train, held_out = Part(*parts[::2]), Part(*parts[1::2])
    ours = [TextClassifier(n_jobs=1)]
    ours += [TextClassifier(embeddings=model, embedding_weight=each, n_jobs=1) for each in WEIGHTS]
    found = [scored(system, train, held_out) for system in ours]
    if len(set(train.labels)) <= MOST_CLASSES_TO_VARY_COST:
        found += [regression(cost, model, train, held_out) for cost in COSTS]
    return [each.accuracy for each in found]


def accuracy_section(folders: Sequence[Path], quick: bool) -> str:
    """Accuracy and times on the test files."""
    rows = {shown(folder): scores_on_test(folder, quick) for folder in folders}

    def table(field: str, form: str) -> str:
        cells = [[name, *(getattr(each, field, None) for each in own)] for name, own in rows.items()]
        headers = ["set", "default features", "embeddings alone", "both", "logistic regression"]
        return tabulate(cells, headers, "pipe", floatfmt=form, missingval="not run")

    return ACCURACY.format(
        cost=COST,
        runtime=runtime_version(),
        accuracies=table("accuracy", ".4f"),
        fits=table("fit", ".1f"),
        predictions=table("predict", ".3f"),
        **hardware(),
    )


def defaults_section(folders: Sequence[Path]) -> str:
    """The weight and the peer's C, varied."""
    rows = [[shown(folder), *validation_accuracies(folder)] for folder in folders]
    rows.append(["mean", *np.mean([row[1 : 2 + len(WEIGHTS)] for row in rows], axis=0)])
    headers = ["set", "none", *(f"{each:g}" for each in WEIGHTS), *(f"C = {cost}" for cost in COSTS)]
    return DEFAULTS.format(weight=EMBEDDING_WEIGHT, table=tabulate(rows, headers, "pipe", floatfmt=".4f"))


def training_section(folders: Sequence[Path]) -> str:
    """What lithier adds to the cost of the encoder, on naics or else the first set."""
    folder = next((each for each in folders if each.name == "naics"), folders[0])
    model, (texts, labels) = encoder_for(folder), read(folder, "train")
    identity = identify(model)
    files = folder_of(identity)
    batches = [batch for run in load_encoder(identity).batches([*dict.fromkeys(texts)]) for batch in run]
    feeds = [load_encoder(identity).feed(batch.tokens) for batch in batches]
    forget()
    load_encoder.cache_clear()

    def runtime_alone() -> None:
        session = open_session(files, identity.graph)
        thread_map(lambda feed: len(session.run(None, feed)), feeds, n_jobs=-1)

    work = {
        "ONNX Runtime alone": runtime_alone,
        "training on the default features": lambda: TextClassifier().fit(texts, labels),
        "training with embeddings": lambda: TextClassifier(embeddings=model).fit(texts, labels),
    }
    seconds = {name: wall_seconds(each) for name, each in work.items()}
    runtime, default, both = seconds.values()
    table = tabulate(seconds.items(), ["", "seconds"], "pipe", floatfmt=".2f")
    return TRAINING.format(name=folder.name, table=table, ratio=both / (runtime + default), **hardware())


def wall_seconds(work: Callable[[], object]) -> float:
    """How long one run takes."""
    start = perf_counter()
    work()
    return perf_counter() - start


SECTIONS = ("accuracy", "training", "defaults")


@click.command(help=__doc__)
@click.argument("sets", nargs=-1)
@click.option("--out", type=Path, default="results/benchmarks/embeddings.md", show_default=True)
@click.option("--section", type=click.Choice(SECTIONS), help="Write this one, and keep the page's others.")
@click.option("--quick", is_flag=True, help="Leave out the logistic regression where it takes minutes.")
def main(sets: tuple[str, ...], out: Path, section: str | None, quick: bool) -> None:
    folders = text_sets(sets)
    texts, labels = read(folders[0], "train")
    TextClassifier().fit(texts[::10], labels[::10]).predict(texts[:9])  # loads the kernels
    writers = {
        "accuracy": partial(accuracy_section, quick=quick),
        "training": training_section,
        "defaults": defaults_section,
    }
    written = {name: writers[name](folders) for name in ([section] if section else SECTIONS)}
    for old in out.read_text("utf-8").split("\n## ")[1:] if out.exists() else ():
        heading, _, content = old.partition("\n\n")
        written.setdefault(heading.lower(), content)
    parts = [f"\n## {name.capitalize()}\n\n{written[name]}" for name in SECTIONS if name in written]
    write_text(out, OPENING + "".join(parts))


if __name__ == "__main__":
    main()
