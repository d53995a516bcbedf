"""The recipes of tables of features."""

import gzip
from collections.abc import Sequence
from pathlib import Path

from lithier.datasets.recipes.rows import as_csv

_SONAR_CLASSES = {"Rock": "R", "Mine": "M"}  # as UCI has them


def as_it_is(path: Path) -> list[bytes]:
    """The file, unchanged."""
    return [path.read_bytes()]


def arff_rows(path: Path) -> list[bytes]:
    """The rows of a dense ARFF file of numbers, with the class last."""
    data = path.read_text("utf-8").partition("\n@data")[2]
    rows = []
    for line in data.splitlines():
        if line.strip() and not line.startswith("%"):
            *features, label = line.strip().split(",")
            rows.append([*features, _SONAR_CLASSES.get(label, label)])
    return [_with_numbered_columns(rows)]


def corral(path: Path) -> list[bytes]:
    """PMLB's table as ARFF, with `class` in place of `target`."""
    header, *rows = gzip.decompress(path.read_bytes()).decode().splitlines()
    names = header.replace("target", "class").split("\t")
    lines = ["@RELATION corral"]
    lines += [f"@ATTRIBUTE {name} integer" for name in names]
    lines.append("@DATA")
    lines += [row.replace("\t", ",") for row in rows]
    return [("\n".join(lines) + "\n").encode()]


def madelon(train: Path, train_labels: Path, validation: Path, validation_labels: Path) -> list[bytes]:
    """The training rows, and then the validation rows."""
    rows = []
    for features, labels in (train, train_labels), (validation, validation_labels):
        lines = features.read_text("utf-8").splitlines()
        classes = labels.read_text("utf-8").split()
        rows += [[*line.split(), label] for line, label in zip(lines, classes, strict=True)]
    return [_with_numbered_columns(rows)]


def _with_numbered_columns(rows: Sequence[Sequence[str]]) -> bytes:
    names = [f"f{number}" for number in range(len(rows[0]) - 1)]
    return as_csv([*names, "class"], rows)
