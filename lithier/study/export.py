"""A run's predictions and confusion matrices, as CSV."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lithier import escape
from lithier.config.axes import AXES
from lithier.errors import LithierError, suggest
from lithier.report import kept_predictions
from lithier.report.display import label
from lithier.report.kept_predictions import KeptCell

_METHOD = (*AXES, "variant")


def chosen_cells(folder: Path, conditions: Sequence[str]) -> list[KeptCell]:
    """The run's cells that fit each `DIMENSION=VALUE`. Several values of one dimension are alternatives."""
    cells, wanted = kept_predictions.read(folder), dict[str, list[str]]()
    for condition in conditions:
        key, equals, value = condition.partition("=")
        if not equals:
            raise LithierError(f"--where {condition}: write it as DIMENSION=VALUE, as in classifier=svm.")
        key = "selection" if key == "method" else key
        _check_exists(key, value, cells)
        wanted.setdefault(key, []).append(value)
    cells = [cell for cell in cells if all(_spellings(cell, key) & set(wanted[key]) for key in wanted)]
    if not cells:
        raise LithierError(f"No cell of {folder} has all of {', '.join(conditions)}.")
    return cells


def _spellings(cell: KeptCell, key: str) -> set[str]:
    return {str(cell.dimensions[key]), label(cell.dimensions[key])} if key in cell.dimensions else set()


def _check_exists(key: str, value: str, cells: Sequence[KeptCell]) -> None:
    if not any(key in cell.dimensions for cell in cells):
        known = dict.fromkeys(name for cell in cells for name in cell.dimensions)
        raise LithierError(f"The results have no {key!r}. {suggest(key, known)}")
    if not any(value in _spellings(cell, key) for cell in cells):
        values = dict.fromkeys(str(cell.dimensions[key]) for cell in cells if key in cell.dimensions)
        raise LithierError(f"No cell has the {key} {value!r}. {suggest(value, values)}")


def prediction_lines(cells: Sequence[KeptCell]) -> Iterator[str]:
    """The header, and then each cell's lines: one for each test document, whose `id` is its row from 1.

    If any document is a copy of an earlier one, `copy_of` has the id of the first.
    """
    keys = [*_varying(cells), "repeat", "fold"]
    has_copies = any((cell.originals != cell.predictions.documents).any() for cell in cells)
    yield escape.csv_line([*keys, "id", "truth", "label", *["copy_of"] * has_copies])
    names = [escape.csv_line([name]).removesuffix("\n") for name in cells[0].predictions.classes]
    for dimensions, (documents, truth, given, _), originals in cells:
        start = escape.csv_line(dimensions[key] for key in keys).removesuffix("\n")
        columns = (each.tolist() for each in (documents + 1, truth, given, originals + 1))
        lines = []
        for row, true, said, original in zip(*columns, strict=True):
            end = f",{original if original != row else ''}" if has_copies else ""
            lines.append(f"{start},{row},{names[true]},{names[said]}{end}\n")
        yield "".join(lines)


def confusion_lines(cells: Sequence[KeptCell]) -> Iterator[str]:
    """The header, and then each method's confusion matrix over all its splits: a line an entry above 0."""
    keys, classes = _varying(cells), cells[0].predictions.classes
    yield escape.csv_line([*keys, "truth", "label", "count"])
    methods: dict[tuple, list[np.ndarray]] = {}
    for dimensions, predictions, _ in cells:
        entries = predictions.truth.astype(np.int64) * len(classes) + predictions.label
        methods.setdefault(tuple(dimensions[key] for key in keys), []).append(entries)
    for method, splits in methods.items():
        for entry, count in zip(*np.unique(np.concatenate(splits), return_counts=True), strict=True):
            truth, given = divmod(int(entry), len(classes))
            yield escape.csv_line([*method, classes[truth], classes[given], int(count)])


def _varying(cells: Sequence[KeptCell]) -> list[str]:
    return [key for key in _METHOD if len({cell.dimensions[key] for cell in cells}) > 1]
