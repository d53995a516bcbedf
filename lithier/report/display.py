"""Format results for display: tables in Markdown, LaTeX and CSV, and names for labels and metrics."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import isnan
from pathlib import PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
from tabulate import tabulate

from lithier import escape
from lithier.config.cells import ALL, AXES, NAMES, SIZES, Cell, Choice, DataChoice, is_parameter
from lithier.config.schema import Filter
from lithier.report.closeness import Closeness
from lithier.text.weighting import SCHEMES

OUR_READING = "our reading"  # the name of the base variant, beside the other readings
_LATEX_ROWS_PER_PAGE = 40
_LATEX_LONGEST_LABEL = 45  # characters; a column with a longer one is wrapped
# A character that pdfLaTeX does not define is shown as its code point; XeLaTeX and LuaLaTeX typeset it.
_LATEX_HEAD = r"""% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table is shrunk to fit.
\providecommand{\lithierfit}{\ifdefined\resizebox
  \ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0}
\providecommand{\lithierchar}[2]{\ifdefined\Umathchar#1\else
  \ifcsname u8:\detokenize{#1}\endcsname#1\else{[}U+#2{]}\fi\fi}
"""
_LATEX_FONT = r"\centering\footnotesize\ifdefined\Umathchar\else\fontencoding{T1}\selectfont\fi"
_TERMS = {
    "f1": "F1",
    "micro_f1": "micro F1",
    "mcc": "MCC",
    "rmse": "RMSE",
    "roc_auc": "ROC AUC",
    "n_classes": "classes",
    "n_train": "training rows",
    "n_test": "test rows",
    "n_features": "features kept",
    "recovered": "share of the true features kept",
    "noise_kept": "noise columns kept",
    "evaluations": "SVM evaluations per document",
    "select_seconds": "seconds to select",
    "fit_seconds": "seconds to fit",
    "predict_seconds": "seconds to predict",
    "dataset": "data set",
    "delta": "δ",
    "train_size": "training rows",
    "per_class": "rows per class",
}
_METHODS = {
    **SCHEMES,
    "chi2": "chi-square",
    "ig": "IG",
    "lig": "LIG",
    "mhcc": "MHCC",
    "hwang": "Hwang",
    "zhou": "Zhou",
    "mohammadi": "Mohammadi",
    "rh": "hierarchy",
    "wide": "wide hierarchy",
    "svm": "flat SVM",
    "libsvm": "one-vs-one SVM",
    "naive_bayes": "naive Bayes",
    "bayes_net": "Bayes net",
    "rcv1": "RCV1",
}
_NAMES_OF_NONE = {"weighting": "no weighting", "selection": "all features"}


class TableCell(NamedTuple):
    """A value in a table, with its marks. Labels are plain strings instead."""

    text: str
    best: bool = False
    worse: bool = False  # significantly worse than the best
    printed: str = ""  # the paper's value


class Markdown(str):
    """A label that is Markdown already, such as a link. It is for tables that have no LaTeX form."""


def link(text: str, target: str) -> Markdown:
    """Return a link to a file."""
    return Markdown(f"[{escape.markdown(text)}]({quote(target)})")


def code(text: str) -> Markdown:
    """Return a command as code, for a cell of a table."""
    fence = "`" * (text.count("`") + 1)
    padding = " " if "`" in text else ""
    content = escape.terminal(text).replace("|", r"\|")
    return Markdown(fence + padding + content + padding + fence)


DisplayRow = Sequence[TableCell | str]


class DisplayTable(NamedTuple):
    """A header and rows, ready to be rendered."""

    header: Sequence[str]
    rows: Sequence[DisplayRow]

    @classmethod
    def crossed(
        cls, row_keys: Sequence[str], cells: Mapping[tuple, Mapping[tuple, TableCell]], style: "Style"
    ) -> "DisplayTable":
        """Lay out cells that are given by their row's values of `row_keys`, and then by their column's."""
        columns = list(dict.fromkeys(column for row in cells.values() for column in row))
        is_numeric = all(len(column) == 1 and isinstance(column[0], int | float) for column in columns)
        first_row = next(iter(cells.values()), ())
        if is_numeric and len(columns) > len(first_row):  # no one order was written
            columns.sort()
        header = [style.name(key) for key in row_keys]
        for column in columns:
            heading = ", ".join(style.name(value) for value in column)
            header.append(heading or "value")
        rows: list[DisplayRow] = []
        for key in _sort_nested(list(cells)):
            labels = [style.name(value) for value in key]
            values = [cells[key].get(column, TableCell("")) for column in columns]
            rows.append([*labels, *values])
        return cls(header, rows)

    def without_empty_columns(self) -> "DisplayTable":
        """Return the table without the columns in which no row has anything."""
        blanks = ("", TableCell(""))
        used = [i for i in range(len(self.header)) if any(row[i] not in blanks for row in self.rows)]
        header = [self.header[i] for i in used]
        rows = [[row[i] for i in used] for row in self.rows]
        return DisplayTable(header, rows)

    def markdown(self) -> str:
        """Return the table in GitHub's Markdown."""
        header = [_cell_as_markdown(cell) for cell in self.header]
        rows = [[_cell_as_markdown(cell) for cell in row] for row in self.rows]
        return tabulate(rows, header, "github", disable_numparse=True)

    def latex(self, caption: str, label: str = "") -> str:
        """Return the table as LaTeX floats, one per page of rows. The first one has the label."""
        pages = []
        for first in range(0, len(self.rows), _LATEX_ROWS_PER_PAGE):
            rows = self.rows[first : first + _LATEX_ROWS_PER_PAGE]
            page_label = label if first == 0 else ""
            pages.append(self._latex_page(rows, caption, page_label))
        return _LATEX_HEAD + "\\clearpage\n".join(pages)

    def _latex_page(self, rows: Sequence[DisplayRow], caption: str, label: str) -> str:
        columns = "".join(_latex_alignment(column) for column in zip(*rows, strict=True))
        lines = [r"\begin{table}[htbp]", _LATEX_FONT, rf"\caption{{{escape.latex(caption)}}}"]
        if label:
            lines.append(rf"\label{{{label}}}")
        lines += [
            r"\smallskip\sbox0{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            _row_as_latex(self.header),
            r"\midrule",
            *(_row_as_latex(row) for row in rows),
            r"\bottomrule",
            r"\end{tabular}}\lithierfit",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def _latex_alignment(column: DisplayRow) -> str:
    if not isinstance(column[0], str):
        return "r"
    is_long = any(isinstance(cell, str) and len(cell) > _LATEX_LONGEST_LABEL for cell in column)
    return "p{6cm}" if is_long else "l"


def _sort_nested(keys: list[tuple]) -> list[tuple]:
    """Sort keys by first appearance, keeping those with a common prefix together."""

    def prefixes_of(key: tuple) -> list[tuple]:
        return [key[: i + 1] for i in range(len(key))]

    ranks: dict[tuple, int] = {}
    for key in keys:
        for prefix in prefixes_of(key):
            ranks.setdefault(prefix, len(ranks))
    return sorted(keys, key=lambda key: [ranks[prefix] for prefix in prefixes_of(key)])


def _cell_as_markdown(cell: TableCell | str) -> str:
    if isinstance(cell, Markdown):
        return cell
    if isinstance(cell, str):
        return escape.markdown(cell)
    text = escape.markdown(cell.text)
    if cell.best:
        text = f"**{text}**"
    if cell.worse:
        text += "†"
    if cell.printed:
        text = f"{text} (paper: {escape.markdown(cell.printed)})".lstrip()
    return text


def _row_as_latex(row: DisplayRow) -> str:
    return " & ".join(_cell_as_latex(cell) for cell in row) + r" \\"


def _cell_as_latex(cell: TableCell | str) -> str:
    if isinstance(cell, str):
        return escape.latex(cell)
    text = escape.latex(cell.text)
    if cell.best:
        text = rf"\textbf{{{text}}}"
    if cell.worse:
        text += r"$^\dagger$"
    if not cell.printed:
        return text
    printed = f"(paper: {escape.latex(cell.printed)})"
    if not text:
        return printed
    return rf"\shortstack[r]{{{text}\\{printed}}}"


class ReportTable(NamedTuple):
    """A finished table: the data for its CSV file, the table to display, and its legend."""

    data: pd.DataFrame
    grid: DisplayTable
    legend: str
    closeness: Closeness | None = None  # to the paper's values, if it has any


class Style(NamedTuple):
    """The config's display names, the decimals of a score, and the kinds of its added metrics."""

    names: Mapping[str, str] = {}
    decimals: int = 4
    losses: Collection[str] = ()  # of which less is better
    shares: Collection[str] = ()  # which are at most 1

    def name(self, value: object) -> str:
        """Return the display name of a label, dimension or metric."""
        if str(value) in self.names:
            return self.names[str(value)]
        text = label(value)
        return self.names.get(text, text)

    def score(self, value: float, signed: bool = False) -> str:
        """Format a score, or a difference of scores."""
        return number(value, signed, self.decimals)

    def interval(self, effect: float, low: float, high: float) -> str:
        """Format an effect, with its interval if it has one."""
        text = self.score(effect, signed=True)
        if isnan(low):
            return text
        return f"{text} [{self.score(low, signed=True)}, {self.score(high, signed=True)}]"


def latex_document(tables: Iterable[str]) -> str:
    """Return a LaTeX document that shows each table on a page that is wide enough for it."""
    preamble = r"""\documentclass{article}
\usepackage{booktabs}
\usepackage[paperwidth=42cm,paperheight=42cm,margin=1.5cm]{geometry}
\begin{document}
"""
    return preamble + "".join(f"{table}\\clearpage\n" for table in tables) + "\\end{document}\n"


def as_csv(frame: pd.DataFrame) -> str:
    """Return the frame as CSV, with ten significant digits and with spreadsheet formulas escaped."""

    def cell(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        if isnan(value):
            return None
        return f"{value:.10g}"

    lines = []
    for row in [frame.columns, *frame.astype(object).itertuples(index=False)]:
        lines.append(escape.csv_line([cell(value) for value in row]))
    return "".join(lines)


def number(value: float, signed: bool = False, decimals: int = 4) -> str:
    """Format a number with the given decimals, or at most two if it is large. NaN gives an empty string."""
    if isnan(value):
        return ""
    if abs(value) >= 50:
        decimals = min(decimals, 2)
    sign = "+" if signed else ""
    return f"{value:{sign}.{decimals}f}"


def p_value(p: float) -> str:
    """Format a p-value to four decimals."""
    if p < 0.0001:
        return "<0.0001"
    return number(p)


def label(value: object) -> str:
    """Format a dimension's value, without trailing zeros."""
    if isinstance(value, float):
        return f"{value:g}"
    return str(value)


def pluralize(count: int, noun: str) -> str:
    """Return a count with its noun.

    >>> pluralize(1, "repeat"), pluralize(1200, "cell")
    ('1 repeat', '1,200 cells')
    """
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def paragraphs(parts: Iterable[str]) -> str:
    """Join those of a page's parts that are not empty."""
    return "\n\n".join(part for part in parts if part)


def join_with_and(items: Iterable[str], conjunction: str = "and") -> str:
    """Join items as a list in a sentence.

    >>> join_with_and("abc")
    'a, b and c'
    """
    *first, last = list(items) or [""]
    if not first:
        return last
    return f"{', '.join(first)} {conjunction} {last}"


class DisplayNames:
    """Display names for the dimensions and values of some cells. The config's names take precedence."""

    def __init__(self, style: Style, cells: Sequence[Cell] = ()) -> None:
        self.style = style
        self._choices: dict[tuple[str, Any], Choice | DataChoice] = {}  # by axis and label
        for cell in cells:
            for axis in AXES:
                choice = getattr(cell, axis)
                self._choices[axis, choice.label] = choice

    def for_tables(self) -> Style:
        """Return the style, with a display name for each label whose name the config renames."""
        derived = {
            text: self.value(axis, text)
            for (axis, text), choice in self._choices.items()
            if choice.family in self.style.names
        }
        return self.style._replace(names=derived | dict(self.style.names))

    def term(self, name: str) -> str:
        """Return the display name of a dimension or a metric.

        >>> [DisplayNames(Style()).term(name) for name in ("classifier.delta", "precision_at_1")]
        ['δ', 'precision at 1']
        """
        if name in NAMES and name not in self.style.names:
            name = name.partition(".")[0]
        key = name.rpartition(".")[2]
        return self.style.names.get(name, _TERMS.get(key, key.replace("_", " ")))

    def value(self, dimension: str, value: object, without: Collection[str] = ()) -> str:
        """Return the display name of a dimension's value, omitting the parameters in `without`."""
        if str(value) in self.style.names:
            return self.style.name(value)
        if choice := self._choices.get((dimension, value)):
            return self._describe_choice(dimension, choice, without)
        has_path = dimension == "dataset.name" and "=" in str(value)  # as files of one name do
        if has_path:
            for (axis, _), choice in self._choices.items():
                if axis == "dataset" and choice.family == value:
                    return self._describe_choice("dataset", choice, choice.parameters.keys() - {"path"})
        if dimension in NAMES:
            return self._describe_family(dimension.partition(".")[0], str(value))
        if "." in dimension or dimension == "n_classes":
            return f"{self.term(dimension)} = {label(value)}"
        return label(value).replace("_", " ")

    def conditions(self, where: Filter) -> str:
        """Say which parameters a filter fixes, since no heading shows them.

        >>> DisplayNames(Style()).conditions({"selection.k": [100], "classifier": ["svm"]})
        'k = 100'
        """
        phrases = []
        for key, values in where.items():
            if not is_parameter(key) or len(values) != 1:
                continue
            [value] = values
            if key in SIZES and value in (ALL, "none"):
                phrases.append(self._describe_parameter(key, None))
            else:
                phrases.append(self._describe_parameter(key, value))
        return join_with_and(phrases)

    def _describe_family(self, axis: str, family: str) -> str:
        if family == "none":
            return self.style.names.get(family, _NAMES_OF_NONE.get(axis, family))
        return self.style.names.get(family, _METHODS.get(family, family.replace("_", " ")))

    def _describe_choice(self, axis: str, choice: Choice | DataChoice, without: Collection[str]) -> str:
        """Describe a choice by splitting its label into the method's name and its parameters."""
        stem = choice.label
        details = []
        for key, value in {"name": choice.name, **choice.parameters}.items():
            if f"_{key}={value}" in stem:
                stem = stem.replace(f"_{key}={value}", "", 1)
                if key not in without:
                    details.append(self._describe_parameter(key, value))
        delta = choice.parameters.get("delta")
        if delta and stem == f"{choice.name}_{delta}":
            stem = choice.name
            details.insert(0, self._describe_parameter("delta", delta))
        classes = choice.parameters.get("classes")
        if classes and stem.endswith(f"_{classes}"):
            stem = stem.removesuffix(f"_{classes}")
            details.insert(0, f"{classes} classes")
        name = self._describe_family(axis, stem)
        if details:
            name += f" ({', '.join(details)})"
        return name

    def _describe_parameter(self, key: str, value: object) -> str:
        if value is None and f"dataset.{key.removeprefix('dataset.')}" in SIZES:
            return f"all {self.term(key)}"
        if key not in ("path", "test") or not isinstance(value, str | list):
            return f"{self.term(key)} = {label(value)}"
        # Show only the parts of a path that distinguish it from the other data sets' paths.
        paths = [PurePath(str(choice.parameters.get(key) or value)) for choice in self._choices.values()]
        last_file = value if isinstance(value, str) else value[-1]
        last_path = PurePath(last_file)
        distinctive = [part for part in last_path.parts[1:] if not all(part in path.parts for path in paths)]
        return " ".join(distinctive[-2:]) or last_path.name
