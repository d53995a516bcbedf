"""Read a file of a paper's printed values."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from math import nan
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lithier.config.cells import AXES
from lithier.config.schema import SHARES
from lithier.errors import LithierError, quoted_list
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import clean, fold
from lithier.formats.values import is_missing, parse_number

SAVINGS = ("time_reduction_percent", "reduction_percent")
SPREAD = "±"  # the column of what a printed value has after that sign
_PLUS_MINUS = re.compile(r"±|\+/?-|\\pm")
_NUMBERS = ("value", "df", "t", "p", "n_features", *SAVINGS)
_KNOWN_COLUMNS: tuple[str, ...] = (
    *_NUMBERS,
    *AXES,
    "variant",
    "n_classes",
    "tuned",
    "metric",
    "class",
    "baseline",
)
_OTHER_HEADINGS = {"method": "selection", "classes": "n_classes", "quantity": "metric"}


class PublishedTable(NamedTuple):
    """A paper's printed values, under the names that results use and by their lines. Labels are text."""

    path: Path
    values: pd.DataFrame
    headings: dict[str, str]  # the file's own words for dimensions and metrics, where they are not ours
    ignored: list[str]  # the columns that mean nothing to a report, such as a page
    datasets: frozenset[str] = frozenset()  # the labels of the data sets that the values speak of
    quoted: Mapping[str, Sequence[str]] = {}  # by column, the labels of methods that no cell has
    shares: Sequence[str] = SHARES  # the metrics that may be in percent

    @property
    def label_columns(self) -> list[str]:
        """The columns that say which cell a value belongs to."""
        return label_columns(self.values)

    def in_long_form(self, metric: str) -> "PublishedTable":
        """Return a table of scores or sizes with `metric` and `value`; `metric` is the default one.

        A score is in percent if most of the file's values of it are above 1.
        """
        values = self.values
        if "value" not in values and "n_features" in values:
            values = values[self.label_columns].assign(metric="n_features", value=values["n_features"])
        if "value" not in values:
            return self
        values = values.assign(metric=values.get("metric", metric))
        is_share = values["metric"].isin(self.shares)
        in_percent = is_share & (values.groupby("metric")["value"].transform("median") > 1)
        scale = pd.Series(1, values.index).mask(in_percent, 100)
        too_large = values.index[is_share & (values["value"] > scale)]
        if not too_large.empty:
            line = too_large[0]
            raise LithierError(
                f"{self.path}, line {line}: the score {values['value'][line]:g} stands among others up to "
                f"{scale[line]}. Correct it, delete the row if it is a total, or write % after each score."
            )
        for name in {"value", SPREAD}.intersection(values):
            values[name] = values[name].mask(in_percent, (values[name] / 100).round(12))
        return self._replace(values=values)


def label_columns(values: pd.DataFrame) -> list[str]:
    """Return the columns of labels. `features` is the kept ones in a table of sets, and else the axis."""
    lists_sets = "value" not in values and "t" not in values and not set(SAVINGS) & set(values)
    figures = [*_NUMBERS, SPREAD]
    if lists_sets:
        figures.append("features")
    return [name for name in values if name not in figures]


def n_features_in(values: pd.DataFrame) -> pd.Series:
    """Return the size of each printed set of features: the paper's own count, if it gives one."""
    if "n_features" in values:
        return values["n_features"]
    return values["features"].str.split().str.len()


def comparable(label: object) -> str:
    """Return a label in a form in which a file's spelling equals a config's.

    >>> comparable("1.0") == comparable(1), comparable("TRUE") == comparable(True)
    (True, True)
    """
    text = str(label)
    with suppress(ValueError):
        return repr(float(text))
    if text.lower() in ("true", "false"):
        return text.lower()
    return text


def _respelled(printed: pd.Series, ours: Collection[str]) -> pd.Series:
    """Spell each label as the only one of ours that it equals but for case and joining signs, if any.

    >>> _respelled(pd.Series(["TF-IDF", "Naive Bayes", "BERT"]), ["tfidf", "naive_bayes"]).tolist()
    ['tfidf', 'naive_bayes', 'BERT']
    """

    def loose(label: str) -> str:
        return re.sub(r"(?<=\w)[\s_*-]+(?=\w)", "", label.casefold().replace("_", " "))

    alike: dict[str, list[str]] = {}
    for label in ours:
        alike.setdefault(loose(label), []).append(label)
    spellings = {key: labels[0] for key, labels in alike.items() if len(labels) == 1}
    exact = set(printed)  # beside which another spelling is another thing
    spellings = {key: label for key, label in spellings.items() if label not in exact}
    return printed.map(lambda label: spellings.get(loose(label), label))


def read_published(path: Path, labels: Mapping[str, Collection[str]] | None = None) -> PublishedTable:
    """Read a file of printed values. Scores may be in percent, and a row without a number is skipped.

    `labels` are the config's, by dimension, which the file may spell in its own way.
    """
    labels = labels or {}
    known = _KNOWN_COLUMNS
    if "system" in labels:
        known = (*known, "system")
    cells, headings, ignored = _read_cells(path, known)
    values = _parse_cells(cells, path)
    if "metric" in values:
        metrics = values["metric"].map(fold)
        headings |= {_OTHER_HEADINGS[name]: name for name in metrics if name in _OTHER_HEADINGS}
        values["metric"] = metrics.replace(_OTHER_HEADINGS)
    if numbers := [name for name in values if name in (*_NUMBERS, SPREAD)]:
        values = values.dropna(subset=numbers, how="all")

    keys = label_columns(values)
    respelled = {key: _respelled(values[key], labels[key]) for key in keys if key in labels}
    values = values.assign(**respelled)
    if keys:
        repeated = values.index[values[keys].map(comparable).duplicated()]
        if not repeated.empty:
            raise LithierError(
                f"{path}, line {repeated[0]}: an earlier row has the same {', '.join(keys)}. "
                f"Add a column for the dimension or metric in which they differ.{describe_ignored(ignored)}"
            )
    return PublishedTable(path=path, values=values, headings=headings, ignored=ignored)


def _read_cells(path: Path, known: Collection[str]) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """Return the `known` columns as text, the file's own headings for them, and the other columns' names."""
    with open_table(Source(path, header=True)) as table:
        names = [clean(name) for name in table.columns]
        block = table.read(range(len(table.columns)))
    names = [name if "." in name else fold(name) for name in names]
    ours = [_OTHER_HEADINGS.get(name, name) for name in names]
    headings = {new: old for new, old in zip(ours, names, strict=True) if new != old}
    cells = pd.DataFrame(dict(zip(ours, block.columns, strict=True)), list(block.lines), dtype=object)

    ignored = [name for name in ours if name.partition(".")[0] not in known]
    used = [name for name in ours if name not in ignored]
    if len(set(used)) < len(used):
        raise LithierError(f"{path} names a column twice. {table.found()}")
    for name in ignored:
        if nearest := get_close_matches(name, set(known) - set(used), n=1, cutoff=0.8):
            raise LithierError(f"{path} has a column {name!r}. Did you mean {nearest[0]!r}?")
    return cells.drop(columns=ignored), headings, ignored


def _parse_cells(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Parse the numbers and clean the labels. A value's spread gets its own column, and 5% becomes 0.05."""
    values = cells.copy()
    if "value" in values and values["value"].str.contains(_PLUS_MINUS).any():
        parts = values["value"].str.split(_PLUS_MINUS, n=1, expand=True).fillna("")
        values["value"] = parts[0].str.strip()
        values[SPREAD] = parts[1].str.strip()
    for name in values:
        if name in (*_NUMBERS, SPREAD):
            values[name] = _parse_numbers(values[name], path)
        else:
            values[name] = values[name].map(clean)
    for name in {"value", SPREAD}.intersection(values):
        values[name] /= [100 if "%" in cell else 1 for cell in cells["value"]]
    return values


def describe_ignored(columns: Sequence[str]) -> str:
    """Return a sentence on the columns that mean nothing to a report, if there are any."""
    if not columns:
        return ""
    return f" These columns name none, and are ignored: {quoted_list(columns)}."


def _parse_numbers(cells: pd.Series, path: Path) -> list[float]:
    parsed = {line: parse_number(cell) for line, cell in cells.items() if not is_missing(cell)}
    for numbers in zip(*parsed.values(), strict=True):  # with decimal points, and then with commas
        if None not in numbers:
            by_line = dict(zip(parsed, numbers, strict=True))
            return [by_line.get(line, nan) for line in cells.index]
    unreadable = [line for line, number in parsed.items() if number.point is None]
    if unreadable:
        line = unreadable[0]
        raise LithierError(f"{path}, line {line}: the {cells.name} {cells[line]!r} is not a number.")
    return [nan] * len(cells)
