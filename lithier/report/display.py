"""Format results for display: numbers and lists, and tables in Markdown, LaTeX and CSV."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from math import isnan
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
from tabulate import tabulate

from lithier import escape
from lithier.report.closeness import Closeness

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
