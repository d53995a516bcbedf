"""Store each cell's predictions in a file, and export them as CSV.

The file is a compressed NumPy archive. `index` is JSON: the format's version, each cell's dimensions and test
set, and the names of all classes. Cells that share their test documents share `documents_N` and `truth_N`,
and `labels_N` has one row per cell. If some documents are copies of earlier rows, `originals_N` gives
the first copy of each document. A cell whose metrics needed scores has `decision_function_M` or
`predict_proba_M`, where M is its position, with a column for each class that its `scores` list.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lithier import escape
from lithier.config.cells import AXES, Dimensions
from lithier.errors import LithierError, suggest
from lithier.experiment.results import FORMAT_VERSION, Results
from lithier.report.display import label
from lithier.statistics.metrics import ClassScores, Predictions

PREDICTIONS_FILE = "predictions.npz"
_SCORE_COLUMNS = {"decision_function": "score", "predict_proba": "probability"}
_METHOD_KEYS = (*AXES, "system", "variant")  # in the order of runs.csv


class StoredCell(NamedTuple):
    """A cell as stored in the file. Its class names are those of the whole run."""

    dimensions: Dimensions
    predictions: Predictions
    originals: np.ndarray  # the first copy of each test document
    class_scores: Mapping[str, ClassScores]


def pack_predictions(results: Results) -> bytes | None:
    """Return the content of the predictions file, or None if no cell has predictions."""
    kept = [(cell, result, result.predictions) for cell, result in results.finished if result.predictions]
    if not kept:
        return None
    classes = sorted({name for _, _, predictions in kept for name in predictions.classes})
    codes = {name: code for code, name in enumerate(classes)}
    dtype = np.min_scalar_type(len(classes))
    numbers: dict[bytes, int] = {}  # of the distinct test sets
    arrays: dict[str, np.ndarray] = {}
    labels: list[list[np.ndarray]] = []  # by test set, and then by cell
    cells: list[dict[str, object]] = []
    for cell, result, (documents, truth, predicted, names) in kept:
        recoded = np.array([codes[name] for name in names], dtype)
        originals = results.data[cell.dataset.label].originals[documents].astype(documents.dtype)
        test_set = documents.tobytes() + recoded[truth].tobytes() + originals.tobytes()
        number = numbers.setdefault(test_set, len(numbers))
        is_new = number == len(labels)
        if is_new:
            labels.append([])
            arrays[f"documents_{number}"] = documents
            arrays[f"truth_{number}"] = recoded[truth]
            if (originals != documents).any():
                arrays[f"originals_{number}"] = originals

        tuned = {f"tuned.{key}": value for key, value in result.tuned.items()}
        dimensions = {**cell.dimensions(), "n_classes": result.metrics["n_classes"], **tuned}
        record = {"dimensions": dimensions, "test_set": number, "row": len(labels[number])}
        if result.class_scores:
            record["scores"] = {method: scores.classes for method, scores in result.class_scores.items()}
        for method, scores in result.class_scores.items():
            arrays[f"{method}_{len(cells)}"] = scores.values
        cells.append(record)
        labels[number].append(recoded[predicted])

    arrays |= {f"labels_{number}": np.array(rows) for number, rows in enumerate(labels)}
    index = json.dumps({"format_version": FORMAT_VERSION, "classes": classes, "cells": cells})
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, index=np.frombuffer(index.encode(), np.uint8), **arrays)
    return content.getvalue()


def read_predictions(folder: Path) -> list[StoredCell]:
    """Read the cells of the run that was written to this folder."""
    path = folder / PREDICTIONS_FILE
    if not path.is_file():
        raise LithierError(
            f"{folder} has no {PREDICTIONS_FILE}. Name the folder of one config's results, and run that "
            "config again if the file is not there. "
            "Under `protocol: yacob2012` there are no predictions."
        )
    try:
        with np.load(path) as stored:
            return list(_unpack_cells(dict(stored), path))
    except LithierError:
        raise
    except (ValueError, KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise LithierError(f"{path} is damaged. Run its config again.") from error


def _unpack_cells(arrays: dict[str, np.ndarray], path: Path) -> Iterator[StoredCell]:
    index = json.loads(arrays["index"].tobytes())
    if index["format_version"] > FORMAT_VERSION:
        raise LithierError(f"{path} was written by a newer lithier. Upgrade, or run its config again.")
    for position, cell in enumerate(index["cells"]):
        number = cell["test_set"]
        documents = arrays[f"documents_{number}"]
        predictions = Predictions(
            documents=documents,
            truth=arrays[f"truth_{number}"],
            label=arrays[f"labels_{number}"][cell["row"]],
            classes=index["classes"],
        )
        originals = arrays.get(f"originals_{number}", documents)
        class_scores = {
            method: ClassScores(classes, arrays[f"{method}_{position}"])
            for method, classes in cell.get("scores", {}).items()
        }
        yield StoredCell(cell["dimensions"], predictions, originals, class_scores)


def chosen_cells(folder: Path, conditions: Sequence[str]) -> list[StoredCell]:
    """Return the cells that match every `DIMENSION=VALUE`. Values of the same dimension are alternatives."""
    cells = read_predictions(folder)
    wanted: dict[str, set[str]] = {}
    for condition in conditions:
        key, equals, value = condition.partition("=")
        if not equals:
            raise LithierError(f"--where {condition}: write it as DIMENSION=VALUE, as in classifier=svm.")
        _check_exists(key, value, cells)
        wanted.setdefault(key, set()).add(value)
    for key, values in wanted.items():
        cells = [cell for cell in cells if _spellings(cell, key) & values]
    if not cells:
        raise LithierError(f"No cell of {folder} has all of {', '.join(conditions)}.")
    return cells


def _spellings(cell: StoredCell, key: str) -> set[str]:
    if key not in cell.dimensions:
        return set()
    value = cell.dimensions[key]
    return {str(value), label(value)}


def _check_exists(key: str, value: str, cells: Sequence[StoredCell]) -> None:
    if not any(key in cell.dimensions for cell in cells):
        known = dict.fromkeys(name for cell in cells for name in cell.dimensions)
        raise LithierError(f"The results have no {key!r}. {suggest(key, known)}")
    if not any(value in _spellings(cell, key) for cell in cells):
        values = dict.fromkeys(str(cell.dimensions[key]) for cell in cells if key in cell.dimensions)
        raise LithierError(f"No cell has the {key} {value!r}. {suggest(value, values)}")


def prediction_lines(cells: Sequence[StoredCell]) -> Iterator[str]:
    """Yield the CSV header, then each cell's lines: one per test document, whose `id` is its row from 1.

    If any document is a copy of an earlier one, `copy_of` has the id of the first. Any scores come last.
    """
    keys = [*_varying_axes(cells), "repeat", "fold"]
    has_copies = any((cell.originals != cell.predictions.documents).any() for cell in cells)
    score_columns = _score_columns(cells)
    header = [*keys, "id", "truth", "label"]
    if has_copies:
        header.append("copy_of")
    header += [f"{_SCORE_COLUMNS[method]}:{name}" for method, name in score_columns]
    yield escape.csv_line(header)

    names = np.array(escape.csv_cells(cells[0].predictions.classes), object)
    for cell in cells:
        documents, truth, predicted, _ = cell.predictions
        dimensions = escape.csv_cells([cell.dimensions[key] for key in keys])
        columns = [[value] * len(documents) for value in dimensions]
        columns += [(documents + 1).tolist(), names[truth].tolist(), names[predicted].tolist()]
        if has_copies:
            copied = (cell.originals + 1).astype(object)
            copied[cell.originals == documents] = None
            columns.append(copied.tolist())
        columns += _scores(cell, score_columns)
        yield "".join(line + "\n" for line in escape.csv_lines(zip(*columns, strict=True)))


def _score_columns(cells: Sequence[StoredCell]) -> list[tuple[str, str]]:
    """Return each method and class that any cell has scores of."""
    columns: set[tuple[str, str]] = set()
    for cell in cells:
        for method, scores in cell.class_scores.items():
            columns.update((method, name) for name in scores.classes)
    return sorted(columns)


def _scores(cell: StoredCell, columns: Sequence[tuple[str, str]]) -> list[list]:
    """Return each column of scores in full. One that the cell lacks is empty."""
    by_column = {
        (method, name): scores.values[:, position]
        for method, scores in cell.class_scores.items()
        for position, name in enumerate(scores.classes)
    }
    blank = [None] * len(cell.originals)
    values = []
    for key in columns:
        if key in by_column:
            values.append(by_column[key].tolist())
        else:
            values.append(blank)
    return values


def confusion_lines(cells: Sequence[StoredCell]) -> Iterator[str]:
    """Yield the CSV header, then each method's confusions over all splits, one line per non-zero count."""
    keys = _varying_axes(cells)
    classes = cells[0].predictions.classes
    yield escape.csv_line([*keys, "truth", "label", "count"])
    methods: dict[tuple, list[np.ndarray]] = {}
    for cell in cells:
        method = tuple(cell.dimensions[key] for key in keys)
        # One number for each pair of a true and a predicted class.
        pairs = cell.predictions.truth.astype(np.int64) * len(classes) + cell.predictions.label
        methods.setdefault(method, []).append(pairs)
    for method, splits in methods.items():
        pairs, counts = np.unique(np.concatenate(splits), return_counts=True)
        for pair, count in zip(pairs, counts, strict=True):
            truth, predicted = divmod(int(pair), len(classes))
            yield escape.csv_line([*method, classes[truth], classes[predicted], int(count)])


def _varying_axes(cells: Sequence[StoredCell]) -> list[str]:
    return [key for key in _METHOD_KEYS if len({cell.dimensions.get(key) for cell in cells}) > 1]
