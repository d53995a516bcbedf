"""The file in which a run keeps what each cell said of each test document.

It is a compressed NumPy archive. `index` is JSON: the format's version, each cell's dimensions and test set,
and the names of all classes. Cells that share their test documents share `documents_N` and `truth_N`, and
`labels_N` has a row for each of them. Where some are copies of earlier rows, `originals_N` has the first
copy of each.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lithier.config.cell import Dimensions
from lithier.errors import LithierError
from lithier.experiment.manifest import FORMAT_VERSION
from lithier.experiment.results import Results
from lithier.statistics.predictions import Predictions

FILE = "predictions.npz"


class KeptCell(NamedTuple):
    """A cell as the file has it. Its `classes` are those of the whole run."""

    dimensions: Dimensions
    predictions: Predictions
    originals: np.ndarray  # of its documents


def packed(results: Results) -> bytes | None:
    """The file's content; None if no cell has predictions."""
    kept = [(cell, outcome, outcome.predictions) for cell, outcome in results.finished if outcome.predictions]
    if not kept:
        return None
    classes = sorted({name for _, _, predictions in kept for name in predictions.classes})
    codes, narrow = {name: code for code, name in enumerate(classes)}, np.min_scalar_type(len(classes))
    numbers: dict[bytes, int] = {}
    arrays: dict[str, np.ndarray] = {}
    labels: list[list[np.ndarray]] = []
    cells = []
    for cell, outcome, (documents, truth, label, names) in kept:
        recoded = np.array([codes[name] for name in names], narrow)
        originals = results.data[cell.dataset.label].originals[documents].astype(documents.dtype)
        test_set = documents.tobytes() + recoded[truth].tobytes() + originals.tobytes()
        number = numbers.setdefault(test_set, len(numbers))
        if number == len(labels):
            labels.append([])
            arrays |= {f"documents_{number}": documents, f"truth_{number}": recoded[truth]}
            if (originals != documents).any():
                arrays[f"originals_{number}"] = originals
        tuned = {f"tuned.{key}": value for key, value in outcome.tuned.items()}
        dimensions = {**cell.dimensions(), "n_classes": outcome.measures["n_classes"], **tuned}
        cells.append({"dimensions": dimensions, "test_set": number, "row": len(labels[number])})
        labels[number].append(recoded[label])
    arrays |= {f"labels_{number}": np.array(rows) for number, rows in enumerate(labels)}
    index = json.dumps({"format_version": FORMAT_VERSION, "classes": classes, "cells": cells})
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, index=np.frombuffer(index.encode(), np.uint8), **arrays)
    return content.getvalue()


def read(folder: Path) -> list[KeptCell]:
    """The cells of the run that was written to this folder."""
    path = folder / FILE
    if not path.is_file():
        raise LithierError(
            f"{folder} has no {FILE}. Name the folder of one config's results, and run that config "
            "again if the file is not there. Under `protocol: yacob2012` there are no predictions."
        )
    try:
        with np.load(path) as stored:
            return list(_unpacked(dict(stored), path))
    except LithierError:
        raise
    except (ValueError, KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise LithierError(f"{path} is damaged. Run its config again.") from error


def _unpacked(arrays: dict[str, np.ndarray], path: Path) -> Iterator[KeptCell]:
    index = json.loads(arrays["index"].tobytes())
    if index["format_version"] > FORMAT_VERSION:
        raise LithierError(f"{path} was written by a newer lithier. Upgrade, or run its config again.")
    for cell in index["cells"]:
        documents, truth, labels = (
            arrays[f"{key}_{cell['test_set']}"] for key in ("documents", "truth", "labels")
        )
        predictions = Predictions(documents, truth, labels[cell["row"]], index["classes"])
        yield KeptCell(
            cell["dimensions"], predictions, arrays.get(f"originals_{cell['test_set']}", documents)
        )
