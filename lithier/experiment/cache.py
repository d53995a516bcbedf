"""Finished cells, stored under a hash of everything that their results depend on."""

import hashlib
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lithier.config import imported
from lithier.config.axes import METHOD_AXES
from lithier.config.cell import Cell
from lithier.config.choice import Choice
from lithier.config.paths import taxonomies_in
from lithier.datasets.dataset import Dataset
from lithier.experiment.code_digest import code_digest, imported_digest
from lithier.experiment.machine import hardware
from lithier.experiment.outcome import Outcome
from lithier.experiment.tuning import is_tuned
from lithier.files import atomic, checksum
from lithier.statistics.predictions import Predictions
from lithier.text.embeddings.encoder import runtime_version
from lithier.text.embeddings.files import Identity

_PLACES = ("path", "test", "optional")  # of a data file, the content counts and the place does not


@dataclass(frozen=True)
class Cache:
    """A file a cell: a checksum, the outcome as a line of JSON, and the compressed predictions."""

    folder: Path

    def get(self, key: str) -> Outcome | None:
        """The stored outcome; None where it is absent or damaged, so that the cell runs again."""
        try:
            digest, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return _decoded(content) if digest.decode("latin-1") == _hash(key.encode() + content) else None

    def put(self, key: str, outcome: Outcome) -> None:
        """Store an outcome, unless it is a failure."""
        if outcome.error is None:
            content = _encoded(outcome)
            with atomic(self._path(key)) as scratch:
                scratch.write_bytes(_hash(key.encode() + content).encode() + b"\n" + content)

    def _path(self, key: str) -> Path:
        return self.folder / "cells" / key[:2] / key


def key_of(cell: Cell, dataset: Dataset, encoders: Iterable[Identity]) -> str:
    """The hash of the cell's parameters, seed, data, code and sentence encoders."""
    drawn = {key: value for key, value in cell.dataset.parameters.items() if key not in _PLACES}
    identity = {
        **{axis: _identity(getattr(cell, axis)) for axis in METHOD_AXES},
        "dataset": [
            cell.dataset.name,
            drawn,
            dataset.n_train,
            list(dataset.checksums.values()),
            dataset.titles,
        ],
        "labels": [cell.dataset.label, cell.selection.label],  # warnings name them
        "split": [cell.seed, cell.repeat, cell.fold],
        "code": code_digest(),
        "encoders": [[each.checksum, runtime_version()] for each in encoders],
        "timing": cell.timing and [cell.timing.documents, cell.timing.runs, hardware()],
        "tuning": is_tuned(cell) and cell.tuning.model_dump(),
    }
    return _hash(json.dumps(identity, sort_keys=True, default=str).encode())


def _identity(choice: Choice) -> list[object]:
    """A method's parameters, with the code that they import and the taxonomy that they name."""
    settings = {"name": choice.name, **choice.parameters}, *choice.candidates
    items = [item for each in settings for item in each.items()]
    code = sorted(imported_digest(path) for key, value in items for path in imported.paths_in(key, value))
    files = [file for key, value in items for file in taxonomies_in(key, value)]
    return [settings, code, [checksum([file]) for file in files]]


def _encoded(outcome: Outcome) -> bytes:
    record, codes = vars(outcome) | {"predictions": None}, b""
    if outcome.predictions:
        *arrays, record["predictions"] = outcome.predictions
        codes = zlib.compress(np.array(arrays, "<u4").tobytes(), 1)
    return json.dumps(record).encode() + b"\n" + codes


def _decoded(content: bytes) -> Outcome:
    line, _, codes = content.partition(b"\n")
    record = json.loads(line)
    if classes := record["predictions"]:
        documents, truth, label = np.frombuffer(zlib.decompress(codes), "<u4").reshape(3, -1)
        record["predictions"] = Predictions(documents, truth, label, classes).narrowed()
    return Outcome(**record)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:40]
