import csv
import io
import os
import re
from pathlib import Path
from random import Random

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import settings

from lithier.cli import main

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

CORPORA = os.environ.get("LITHIER_DATA") and Path(os.environ["LITHIER_DATA"]).resolve()


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and pytest-xdist needs the same ids in each process."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test downloads, or touches the user's own folders."""
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    monkeypatch.delenv("LITHIER_MIRROR", raising=False)
    monkeypatch.setenv("LITHIER_DATA", str(tmp_path / "lithier-data"))
    monkeypatch.setenv("LITHIER_CACHE", str(tmp_path / "lithier-cache"))


@pytest.fixture
def real_data():
    """The path of a real corpus under LITHIER_DATA; the test is skipped where it is absent."""

    def find(relative):
        if not CORPORA or not (CORPORA / relative).exists():
            pytest.skip(f"needs {relative} under LITHIER_DATA")
        return CORPORA / relative

    return find


@pytest.fixture
def lithier():
    """Call the real command line. A traceback fails the test."""

    def call(*arguments, input=None):
        return CliRunner().invoke(main, [str(each) for each in arguments], input, catch_exceptions=False)

    return call


@pytest.fixture
def cli(lithier, tmp_path, monkeypatch):
    """Call one command line in the test's folder, and check that it succeeds, or that it `fails`."""
    monkeypatch.chdir(tmp_path)

    def call(line, fails=False):
        result = lithier(*line.split())
        assert bool(result.exit_code) == fails, result.output
        return result

    return call


@pytest.fixture
def write(tmp_path):
    """Write a file, byte for byte, and give its path."""

    def save(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def figures_in():
    """The numbers that a text shows, in order. A test of them leaves the wording free."""

    def read(text):
        numbers = re.findall(r"(?<![\w.])[-+]?\d+(?:,\d{3})*(?:\.\d+)?", text)
        return [float(number.replace(",", "")) for number in numbers]

    return read


@pytest.fixture
def corpus(write):
    """Write a CSV of texts in which each class has its own words, among words that all share."""

    def save(labels=("sport", "food", "law"), per_class=12, name="corpus.csv"):
        random, text = Random(0), io.StringIO()
        rows = [
            [
                " ".join(
                    random.choice([f"own{code}x{random.randrange(6)}", f"any{random.randrange(9)}"])
                    for _ in range(6)
                ),
                label,
            ]
            for _ in range(per_class)
            for code, label in enumerate(labels)
        ]
        csv.writer(text).writerows([["text", "label"], *rows])
        return write(name, text.getvalue())

    return save


@pytest.fixture
def tiny_rcv1(tmp_path):
    """Made-up documents in RCV1's format, under LITHIER_DATA: twelve for each topic of the pool."""
    from lithier.datasets.rcv1 import POOL

    random, documents, qrels = Random(0), [], []
    for number, topic in enumerate(POOL * 12, 1):
        stems = [
            random.choice([topic.lower(), topic[0].lower(), f"w{random.randrange(40)}"]) for _ in range(12)
        ]
        documents.append(f".I {number}\n.W\n{' '.join(stems)}\n\n")
        qrels.append(f"{topic} {number} 1\n")
    (folder := tmp_path / "lithier-data" / "rcv1").mkdir(parents=True)
    (folder / "tiny_tokens.dat").write_text("".join(documents))
    (folder / "tiny.topics.qrels").write_text("".join(qrels))
    return folder


@pytest.fixture
def run(lithier, write, tmp_path):
    """Run a config's text. The result gains `out`, and `table`, which reads a CSV under it."""

    def call(config, *arguments, out="out", fails=False):
        result = lithier("run", write("study.yaml", config), "--out", tmp_path / out, "--jobs", 1, *arguments)
        assert bool(result.exit_code) == fails, result.output
        result.out = tmp_path / out
        result.table = lambda name="runs": pd.read_csv(
            result.out / f"{name}.csv", keep_default_na=False, na_values=""
        )
        return result

    return call
