"""Test whether one classifier's predictions are better than another's, whichever tool made them."""

import re
from collections.abc import Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from lithier import escape
from lithier.errors import LithierError, quoted_list, suggest
from lithier.formats.answers import find_marks, kept_name, mark_for
from lithier.formats.frames import frame_table, is_frame
from lithier.formats.labels import clean_labels, declared_separator, label_sets, refuse_lists
from lithier.formats.layout import id_column
from lithier.formats.mark import ANY_COLUMN
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.spelling import as_number, has_outer_zeros, match_spelling, respell, spelling_changes
from lithier.formats.table import Table
from lithier.statistics.metrics import Predictions, Scores
from lithier.statistics.significance import (
    count_differing,
    paired_test,
    reweighted_scores,
)

METRICS = {"accuracy": "accuracy", "macro_f1": "f1", "mcc": "mcc"}
_OPTIONAL_COLUMNS = ["repeat", "fold", "copy_of"]
_KEY = ["repeat", "id"]

PredictionSource: TypeAlias = str | PathLike | pd.DataFrame | Source


class Comparison(NamedTuple):
    """The scores `a` and `b`, and the `effect` a - b with its 95% interval and two-sided p."""

    metric: str
    a: float
    b: float
    effect: float
    low: float
    high: float
    p: float
    se: float
    se_documents: float
    se_repeats: float
    documents: int
    repeats: int


class _PredictionTable(NamedTuple):
    name: str
    unit: str  # what `position` counts: "line" or "row"
    rows: pd.DataFrame  # indexed by repeat and id, with `truth`, `label` and, for messages, `position`
    has_repeats: bool

    def document(self, key: tuple[str, str]) -> str:
        repeat, name = key
        if self.has_repeats:
            return f"the id {name!r} of repeat {repeat}"
        return f"the id {name!r}"

    def location(self, key: tuple[str, str]) -> str:
        return f"{self.name}, {self.unit} {self.rows['position'][key]}"


def compare(
    a: PredictionSource,
    b: PredictionSource,
    metric: str = "accuracy",
    label_separator: str | None = None,
    truth: str | None = None,
) -> Comparison:
    """Test the difference between two classifiers on the same documents, as `lithier compare` does.

    The test is the documents-and-repeats bootstrap. With one repeat, its result applies only to the two
    models as trained.

    Parameters
    ----------
    a : str, path or DataFrame
        The first classifier's predictions: a file or a data frame with the columns `id`, `truth` and `label`,
        and `repeat` if the documents were tested more than once. Scores are averaged over any `fold`.
    b : str, path or DataFrame
        The second classifier's predictions, in the same form.
    metric : {"accuracy", "macro_f1", "mcc"}, default="accuracy"
        The score to compare.
    label_separator : str or None, default=None
        What separates the labels, if a cell contains a set of them. ``"none"`` says that a cell such as
        ``a;b`` is one class.
    truth : str or None, default=None
        The column of true labels, if `a` and `b` are two outputs of `predict` that kept them.
    """
    if metric not in METRICS:
        raise LithierError(f"There is no metric {metric!r}. {suggest(metric, METRICS)}")
    separator = declared_separator(label_separator) or None
    if separator and metric == "mcc":
        raise LithierError("mcc is defined for one label per document. With several, compare macro_f1.")
    first = _read_predictions(a, "A", separator, truth)
    second = _read_predictions(b, "B", separator, truth)
    _restore_zeros([first, second], separator)
    _check_rows(first, separator)
    _check_rows(second, separator)
    second = _match_spellings(first, second)
    _check_same_documents(first, second)
    second = second._replace(rows=second.rows.reindex(first.rows.index))
    _check_same_truths(first, second)
    if label_separator is None:
        refuse_lists(first.rows["truth"].unique(), first.name)
    return _test_difference(first.rows, second.rows, metric, separator)


def _test_difference(
    first: pd.DataFrame, second: pd.DataFrame, metric: str, separator: str | None
) -> Comparison:
    """Score both sides in each split, as they are and under each draw of weights, and test the gap."""
    splits = _group_by_split(first, second)
    alternating = [predictions for pair in splits.values() for predictions in pair]  # A, B, A, B and so on
    field = Scores._fields.index(METRICS[metric])
    scores = [predictions.scores(separator)[field] for predictions in alternating]
    actual = np.reshape(scores, (-1, 2))
    resampled = reweighted_scores(alternating, separator)[:, field]
    differences = np.column_stack([actual[:, 0] - actual[:, 1], resampled[::2] - resampled[1::2]])

    repeats = np.array([repeat for repeat, _ in splits])
    n_folds = len({fold for _, fold in splits})
    n_tested = max(len(predictions.truth) for predictions in alternating) * n_folds
    estimate = paired_test(differences, repeats, n_tested, count_differing(splits.values(), metric))
    score_a, score_b = actual.mean(axis=0).tolist()
    return Comparison(
        metric=metric,
        a=score_a,
        b=score_b,
        effect=estimate.effect,
        low=estimate.low,
        high=estimate.high,
        p=estimate.p,
        se=estimate.se,
        se_documents=estimate.se_documents,
        se_repeats=estimate.se_repeats,
        documents=first.index.get_level_values("id").nunique(),
        repeats=len(set(repeats)),
    )


def _read_predictions(
    given: PredictionSource, name: str, separator: str | None, truth: str | None
) -> _PredictionTable:
    if is_frame(given):
        unit = "row"
        rows = _read_rows(frame_table(given, name), truth)
    else:
        unit = "line"
        source = given if isinstance(given, Source) else Source(Path(given))
        name = source.name
        with open_table(source) as table:
            rows = _read_rows(table, truth)
    if rows.empty:
        raise LithierError(f"{name} has no rows.")
    has_repeats = "repeat" in rows and rows["repeat"].nunique() > 1
    for column in rows.columns.drop("position"):
        between = separator if column in ("truth", "label") else None
        codes, names = pd.factorize(rows[column])
        rows[column] = np.array([_normalize_cell(cell, between) for cell in names], object)[codes]
    rows["label"] = match_spelling(rows["label"].tolist(), like=rows["truth"].unique())
    if not has_repeats:
        rows = rows.assign(repeat="0")
    return _PredictionTable(name=name, unit=unit, rows=rows.set_index(_KEY), has_repeats=has_repeats)


def _read_rows(table: Table, truth: str | None) -> pd.DataFrame:
    positions = _find_columns(table, truth)
    block = table.read(list(positions.values()))
    return _as_rows(dict(zip(positions, block.columns, strict=True)), block.lines)


def _find_columns(table: Table, truth: str | None) -> dict[str, int]:
    """Return the position of each column to read. Where `truth` is named, the id may be any or none."""
    optional = {column: table.first_of([column]) for column in _OPTIONAL_COLUMNS}
    marks = find_marks(table)
    if truth is None and marks and table.first_of(["truth"]) is None:
        raise LithierError(
            f"{table.source} has no column 'truth'. Name the true labels with --truth. {table.found()}"
        )
    if truth is None:
        positions = {column: table.find(column) for column in ("id", "truth")}
    else:
        positions = {"truth": table.find(kept_name(table, truth))}
        optional["id"] = id_column(table)
    if marks:
        mark = marks[0]
        if len(marks) > 1:
            mark = mark_for(table, marks, truth or ANY_COLUMN, "Keep only one of")
        # A reviewer may have changed `label`.
        positions["label"] = mark.answers["label"] if mark.copy is None else mark.copy
        if "labels" not in mark.answers:  # a row that was not accepted has its best class here
            optional["guess"] = mark.answers.get("guess")
    else:
        positions["label"] = table.find("label")
    answers = [positions["label"], *(position for mark in marks for position in mark.positions)]
    if positions["truth"] in answers:
        raise LithierError(
            f"{table.source}: {truth!r} holds a model's own answers. Predict with --keep and the true labels."
        )
    return positions | {column: position for column, position in optional.items() if position is not None}


def _as_rows(columns: dict[str, list[str]], positions: Sequence[int]) -> pd.DataFrame:
    """Put the columns in a frame. Rows without an id are numbered, as `predict` keeps their order."""
    numbers = [str(number) for number in range(1, len(positions) + 1)]
    if guesses := columns.pop("guess", None):
        columns["label"] = [guess or label for guess, label in zip(guesses, columns["label"], strict=True)]
    return pd.DataFrame({"id": numbers, **columns}, dtype=object).assign(position=np.asarray(positions))


def _normalize_cell(cell: str, separator: str | None) -> str:
    """Return a cell in canonical form, without the formula escapes that pandas keeps from an export."""
    labels = [escape.unguarded(label) for label in _split(cell, separator)]
    return (separator or "").join(sorted(labels))


def _split(cell: str, separator: str | None) -> tuple[str, ...]:
    if separator:
        return label_sets([cell], separator)[cell]
    return clean_labels([cell])


def _labels_in(cells: pd.Series, separator: str | None) -> set[str]:
    return {label for cell in cells.unique() for label in _split(cell, separator)}


def _restore_zeros(sides: Sequence[_PredictionTable], separator: str | None) -> None:
    """Give the truths the zeros that the predictions have, in place, as `evaluate` does.

    The predictions are not all of a model's codes, so a truth that is like one may be another class. A
    spreadsheet drops the zeros of a whole column: truths that still have any are left as they are.
    """
    truths: set[str] = set()
    predicted: set[str] = set()
    for side in sides:
        truths |= _labels_in(side.rows["truth"], separator)
        predicted |= _labels_in(side.rows["label"], separator)
    if any(has_outer_zeros(truth) for truth in truths):
        return
    shortened = {as_number(code) for code in predicted if has_outer_zeros(code)}
    changes = respell(sorted(truths & shortened), predicted, sides[0].name)
    if not changes:
        return
    for side in sides:
        cells = {}
        for cell in side.rows["truth"].unique():
            respelled = sorted(changes.get(label, label) for label in _split(cell, separator))
            cells[cell] = (separator or "").join(respelled)
        side.rows["truth"] = side.rows["truth"].map(cells)


def _match_spellings(first: _PredictionTable, second: _PredictionTable) -> _PredictionTable:
    """Return the second table with its numbers written as in the first, such as 4.0 or 4."""
    truths = first.rows["truth"].unique()
    rows = second.rows.assign(
        truth=match_spelling(second.rows["truth"].tolist(), truths),
        label=match_spelling(second.rows["label"].tolist(), truths),
    )
    if not rows.index.equals(first.rows.index):
        ids = spelling_changes(rows.index.unique("id"), like=first.rows.index.unique("id"))
        rows = rows.rename(index=ids, level="id")
    return second._replace(rows=rows)


def _check_rows(side: _PredictionTable, separator: str | None) -> None:
    """Check the ids, truths and labels. An empty label is allowed: it means that no class was predicted."""
    twice = side.rows.index.duplicated()
    if twice.any():
        raise LithierError(
            f"{side.name} has {side.document(side.rows.index[twice][0])} twice. A file must contain "
            "one method on one data set, with a column `repeat` if documents are tested again. "
            "See `lithier export --where`."
        )
    if separator is None:  # a set of labels may be empty
        is_empty = side.rows["truth"] == ""
        if is_empty.any():
            raise LithierError(f"{side.location(is_empty.idxmax())}: the truth is empty.")
    truths = dict.fromkeys(chain(*label_sets(side.rows["truth"], separator).values()))
    labels = dict.fromkeys(chain(*label_sets(side.rows["label"], separator).values()))
    if labels and truths.keys().isdisjoint(labels):
        raise LithierError(
            f"{side.name}: none of the labels ({quoted_list(labels, most=3)}) is any document's truth "
            f"({quoted_list(truths, most=3)}). Write the classes alike in both columns."
        )


def _check_same_documents(first: _PredictionTable, second: _PredictionTable) -> None:
    for table, other in (first, second), (second, first):
        if table.has_repeats and not other.has_repeats:
            raise LithierError(f"{table.name} has several repeats, and {other.name} has one.")
    for table, other in (first, second), (second, first):
        absent = ~table.rows.index.isin(other.rows.index)
        if absent.any():
            key = table.rows.index[absent][0]
            raise LithierError(
                f"{table.location(key)}: {table.document(key)} is not in {other.name}. "
                "Both must test the same documents."
            )


def _check_same_truths(first: _PredictionTable, second: _PredictionTable) -> None:
    differing = first.rows["truth"] != second.rows["truth"]
    if differing.any():
        key = differing.idxmax()
        truths = (f"{side.rows['truth'][key]!r} ({side.location(key)})" for side in (first, second))
        raise LithierError(f"The truth of {first.document(key)} is both {' and '.join(truths)}.")


def _group_by_split(first: pd.DataFrame, second: pd.DataFrame) -> dict[tuple[str, str], list[Predictions]]:
    """Return both sides' predictions by repeat and fold. Folds count only if both sides have the same."""
    if "fold" not in first or "fold" not in second or not first["fold"].equals(second["fold"]):
        first = first.assign(fold="0")
    # Sums are rounded alike, whatever the order of the files' rows.
    order = first.reset_index().sort_values(_KEY).index
    first = first.iloc[order]
    second = second.iloc[order]
    ids = first.index.get_level_values("id").to_numpy(object)
    for side in first, second:
        if "copy_of" in side:
            ids = np.where(side["copy_of"] == "", ids, side["copy_of"].str.removesuffix(".0"))
    documents = _document_numbers(ids)
    truth = first["truth"].to_numpy()
    labels = [side["label"].to_numpy() for side in (first, second)]
    splits = {}
    for split, rows in first.groupby(["repeat", "fold"]).indices.items():
        splits[split] = [Predictions.of(documents[rows], truth[rows], label[rows]) for label in labels]
    return splits


def _document_numbers(ids: np.ndarray) -> np.ndarray:
    """Number the documents. An export's ids are row numbers from 1, and are kept to get the same weights."""
    codes, names = pd.factorize(ids, sort=True)
    if all(re.fullmatch("[1-9][0-9]{0,8}", name) for name in names):
        return names.astype(int)[codes] - 1
    return codes
