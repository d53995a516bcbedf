"""Finished cells, stored under a hash of everything that their results depend on."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from lithier.config import imported
from lithier.config.axes import AXES, Choice
from lithier.config.plan import Cell
from lithier.datasets.dataset import Dataset
from lithier.experiment.machine import hardware
from lithier.experiment.stages import Outcome
from lithier.files import shipped, write_text

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba")
_NOT_IN_CELLS = ("cli", "model", "report", "_shipped")


@dataclass(frozen=True)
class Cache:
    folder: Path

    def get(self, key: str) -> Outcome | None:
        """None where the entry is absent or damaged, so that the cell runs again."""
        try:
            digest, _, text = self._path(key).read_text("utf-8").partition("\n")
        except (OSError, UnicodeError):
            return None
        return Outcome(*json.loads(text)) if digest == _hash(key + text) else None

    def put(self, key: str, outcome: Outcome) -> None:
        if outcome.error is None:
            text = json.dumps(outcome)
            write_text(self._path(key), f"{_hash(key + text)}\n{text}")

    def _path(self, key: str) -> Path:
        return self.folder / "cells" / key[:2] / key


def key_of(cell: Cell, dataset: Dataset) -> str:
    identity = {
        **{axis: _identity(getattr(cell, axis)) for axis in AXES},
        "label": cell.dataset.label,  # warnings name it
        "split": [cell.seed, cell.repeat, cell.fold],
        "data": [list(dataset.checksums.values()), dataset.titles],
        "code": code_digest(),
        "timing": cell.timing and [cell.timing.documents, cell.timing.runs, hardware()],
    }
    return _hash(json.dumps(identity, sort_keys=True, default=str))


@cache
def code_digest() -> str:
    """Of the source that a cell runs, the printed feature sets, and the numerical libraries' versions."""
    package = Path(__file__).parents[1]
    sources = [
        path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in _NOT_IN_CELLS
    ]
    paths = [*sorted(sources, key=Path.as_posix), *sorted(shipped("data", "published").glob("*.csv"))]
    return _hash("".join([*(path.read_text("utf-8") for path in paths), *map(version, LIBRARIES)]))


def _identity(choice: Choice) -> list[Any]:
    if imported.is_import_path(choice.name):
        return [choice.name, choice.parameters, imported.code_of(choice.name, choice.parameters)]
    # Of a data file, the content counts and the place does not.
    return [
        choice.name,
        {k: v for k, v in choice.parameters.items() if k not in ("path", "test", "optional")},
    ]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:40]
