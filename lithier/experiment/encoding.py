"""Encode a study's texts once, before its cells are handed to the workers."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from lithier.config import imported
from lithier.config.cell import Cell
from lithier.config.choice import Choice
from lithier.datasets.dataset import Dataset
from lithier.errors import LithierError
from lithier.experiment.partition import make_split, split_key
from lithier.model.text_classifier import TextClassifier
from lithier.text.embeddings.block import texts_of
from lithier.text.embeddings.files import Identity, identify
from lithier.text.embeddings.vectors import Encoded
from lithier.text.inputs import Inputs


class Encoders:
    """The encoders that a plan's cells name. All are found at once, so that a missing one stops the run."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        choices = {id(choice): choice for cell in cells for choice in (cell.features, cell.classifier)}
        self._names = {key: _names_in(choice) for key, choice in choices.items()}
        names = dict.fromkeys(name for own in self._names.values() for name in own)
        self.identities = {name: identify(name) for name in names}

    def of(self, cell: Cell) -> dict[str, Identity]:
        """A cell's encoders, by the names that it gives them."""
        names = self._names[id(cell.features)] + self._names[id(cell.classifier)]
        return {name: self.identities[name] for name in names}

    def with_vectors(self, dataset: Dataset, cells: Sequence[Cell]) -> Dataset:
        """The data set with the vectors of the rows that these cells draw from it."""
        encoded = {}
        for name, identity in self.identities.items():
            rows = _rows_drawn(dataset, [cell for cell in cells if name in self.of(cell)])
            if len(rows) and isinstance(dataset.X, Inputs):
                encoded[name] = Encoded.of(identity, texts_of(dataset.X.take(rows)), n_jobs=-1)
        return replace(dataset, encoded=encoded)


def _names_in(choice: Choice) -> list[str]:
    """On the `features` axis, or in a `TextClassifier` however deeply it is wrapped."""
    if choice.name == "embeddings":
        return [each.parameters["model"] for each in choice.settled()]
    if not imported.is_import_path(choice.name):
        return []
    built = [imported.instantiate(each.name, each.parameters) for each in choice.settled()]
    inner = [part for each in built if hasattr(each, "get_params") for part in each.get_params().values()]
    ours = [each for each in built + inner if isinstance(each, TextClassifier)]
    return [os.fspath(each.embeddings) for each in ours if each.embeddings]


def _rows_drawn(dataset: Dataset, cells: Sequence[Cell]) -> np.ndarray:
    drawn = np.zeros(dataset.n_rows, bool)
    for cell in {split_key(cell): cell for cell in cells}.values():
        with suppress(LithierError):  # the cell will report that
            split = make_split(dataset, cell)
            drawn[split.train.rows] = drawn[split.test.rows] = True
    return np.flatnonzero(drawn)
