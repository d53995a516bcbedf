"""Each Python call gives what its command gives, on the same rows."""

import csv
import io
import json
import warnings
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from lithier import LithierError, TextClassifier
from lithier.cli import main

CODES = ["030", "031", "040", "041", "110", "111"]
BOOK = {
    "code": ["0", "1", *CODES],
    "parent": ["", "", *(code[0] for code in CODES)],
    "title": ["Land", "Sea", *(f"Trade {code}, of kind{code}" for code in CODES)],
}
WORDS = ["red", "blue", "größe", "日本", "c++", "a,b", 'say "no"', "two\nlines", "=sum"]
FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "mapping": dict}


class Job(NamedTuple):
    seed: int
    form: str
    has_category: bool
    tree: str | None
    has_sets: bool
    cv: int | None

    def rows(self, n_rows, part):
        """Columns of texts and labels, with the flaws that real ones have."""
        random = Random(f"{self.seed} {part}")
        columns = {"text": [], "desk": [], "label": []}
        for row in range(n_rows):
            codes = [CODES[row % len(CODES)], *random.sample(CODES, self.has_sets * random.randrange(2))]
            words = [f"kind{code}" for code in codes if random.random() < 0.9]
            words += [*random.sample(WORDS, 2), f"w{random.randrange(50)}"]
            if part != "train" and random.random() < 0.3:
                codes = [code.lstrip("0") for code in codes]
            labels = [code + random.choice(["", "", " ", "\u00a0"]) for code in codes]
            is_unlabelled = part != "sample" and random.random() < 0.05
            columns["text"].append(None if random.random() < 0.05 else " ".join(words))
            columns["desk"].append(random.choice(["north", "south"]))
            columns["label"].append(None if is_unlabelled else labels if self.has_sets else labels[0])
        return columns

    def arguments(self, rows):
        names = ["text", "desk"] if self.has_category else ["text"]
        return FRAMES[self.form]({name: rows[name] for name in names}), rows["label"]

    def train_both(self, folder):
        """Write the command's model, and return Python's."""
        rows = self.rows(150, "train")
        flags = ["--text", "text", "--label", "label"]
        parameters = {"cv": self.cv}
        if self.cv:
            flags += ["--cv", self.cv]
        if self.has_category:
            flags += ["--category", "desk"]
            parameters["category"] = ["desk"]
        if self.tree == "book":
            pd.DataFrame(BOOK).to_csv(folder / "book.csv", index=False)
            flags += ["--taxonomy", folder / "book.csv"]
            parameters["taxonomy"] = (pl.DataFrame if self.form == "polars" else pd.DataFrame)(BOOK)
        elif self.tree == "levels":
            flags += ["--levels", "1,2"]
            parameters["levels"] = (1, 2)
        command("train", save(folder / "train.jsonl", rows), "--model", folder / "model", *flags)
        return TextClassifier(**parameters).fit(*self.arguments(rows))


@st.composite
def jobs(draw):
    tree = draw(st.sampled_from([None, "book", "levels"]))
    return Job(
        seed=draw(st.integers(0, 1000)),
        form=draw(st.sampled_from(list(FRAMES))),
        has_category=draw(st.booleans()),
        tree=tree,
        has_sets=tree is None and draw(st.booleans()),
        cv=draw(st.sampled_from([None, 3])),
    )


def save(path, columns):
    records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def command(*arguments):
    result = CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)
    if result.exit_code:
        raise LithierError(result.stderr.rpartition("Error: ")[2].strip())
    return result.stdout


def outcome(call):
    try:
        return call()
    except LithierError as error:
        return f"refused: {error}"


def cells_of_output(text):
    return [[cell.removeprefix("'") for cell in row] for row in csv.reader(io.StringIO(text))]


def cells_of_frame(frame):
    rows = frame.astype(object).to_numpy().tolist()
    return [list(frame), *(["" if pd.isna(cell) else str(cell) for cell in row] for row in rows)]


def without_files(description):
    """A description, less what Python has no file for."""
    for key in "trained_on", "calibrated_on":
        if description[key]:
            description[key] |= {"files": None, "book": (description[key]["book"] or {}).get("rows")}
    return description


def as_flags(options):
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        flags += [flag] if value is True else [flag, value]
    return flags


PRECISIONS = st.sampled_from([0.6, 0.8, 0.999])
PREDICT_OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "precision": PRECISIONS,
        "top_k": st.integers(1, 8),
        "explain": st.just(True),
        "threshold": st.sampled_from([0.5, 0.95]),
        "prefix": st.just("job_"),
    },
)
EVALUATE_OPTIONS = st.fixed_dictionaries({}, optional={"precision": PRECISIONS, "top_k": st.integers(1, 8)})


@settings(max_examples=60)
@given(jobs(), st.booleans(), PREDICT_OPTIONS, EVALUATE_OPTIONS, st.integers(0, 4))
def test_python_and_the_commands_agree(job, calibrates, to_predict, to_evaluate, n_terms):
    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        folder = Path(scratch)
        path = folder / "model"
        model = job.train_both(folder)
        if calibrates:
            sample = job.rows(120, "sample")
            printed = command(
                "calibrate", path, save(folder / "sample.jsonl", sample), "--out", path, "--json"
            )
            report = model.calibrate(*job.arguments(sample)).calibration_
            assert json.loads(printed)["accuracy"] == report.accuracy
            assert json.loads(printed)["precisions"] == [reach._asdict() for reach in report.precisions]

        rows = job.rows(40, "test")
        file = save(folder / "test.jsonl", rows)
        X, y = job.arguments(rows)
        written = outcome(lambda: cells_of_output(command("predict", path, file, *as_flags(to_predict))))
        assert outcome(lambda: cells_of_frame(model.predict_table(X, **to_predict))) == written

        printed = outcome(
            lambda: json.loads(command("evaluate", path, file, "--json", *as_flags(to_evaluate)))
        )
        assert outcome(lambda: model.evaluate(X, y, **to_evaluate)) == printed
        assert model.score(X, y) == pytest.approx(
            json.loads(command("evaluate", path, file, "--json"))["accuracy"]
        )

        described = json.loads(command("inspect", path, "--format", "json", "--terms", n_terms))
        assert TextClassifier.load(path).describe(n_terms) == described
        assert without_files(model.describe(n_terms)) == without_files(described)

        table = model.predict_table(X)
        if job.has_sets:
            assert [";".join(labels) for labels in model.predict(X)] == table["labels"].tolist()
        else:
            assert model.predict(X).tolist() == table["label"].tolist()
