"""A table as it is shown, in each format."""

from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from typing import Any, NamedTuple

import pandas as pd
from tabulate import tabulate

from lithier import escape

_LATEX_ROWS_A_PAGE = 40
# A character that pdfLaTeX has no definition for is shown by its code; XeLaTeX and LuaLaTeX set it.
_LATEX_HEAD = r"""% Needs \usepackage{booktabs}.
\providecommand{\lithierchar}[2]{\ifdefined\Umathchar#1\else
  \ifcsname u8:\detokenize{#1}\endcsname#1\else{[}U+#2{]}\fi\fi}
"""
_LATEX_FONT = r"\centering\footnotesize\ifdefined\Umathchar\else\fontencoding{T1}\selectfont\fi"


class Shown(NamedTuple):
    """A value in a table, with its marks. A plain string in its place is a label."""

    text: str
    best: bool = False
    worse: bool = False  # significantly so, than the best
    printed: str = ""  # the paper's value


GridRow = Sequence[Shown | str]


class Grid(NamedTuple):
    """A header and rows, ready to be set."""

    header: Sequence[str]
    rows: Sequence[GridRow]

    def markdown(self) -> str:
        """The table in GitHub's Markdown."""
        header, *rows = ([_in_markdown(cell) for cell in row] for row in [self.header, *self.rows])
        return tabulate(rows, header, "github", disable_numparse=True)

    def latex(self, caption: str, label: str = "") -> str:
        """The table as LaTeX floats, a page of rows each. The first one has the label."""
        pages = [
            self._latex_page(self.rows[first : first + _LATEX_ROWS_A_PAGE], caption, "" if first else label)
            for first in range(0, len(self.rows), _LATEX_ROWS_A_PAGE)
        ]
        return _LATEX_HEAD + "\\clearpage\n".join(pages)

    def _latex_page(self, rows: Sequence[GridRow], caption: str, label: str) -> str:
        header, *lines = (" & ".join(map(_in_latex, row)) + r" \\" for row in [self.header, *rows])
        columns = "".join("l" if isinstance(cell, str) else "r" for cell in rows[0])
        opening = [r"\begin{table}[htbp]", _LATEX_FONT, rf"\caption{{{escape.latex(caption)}}}"]
        if label:
            opening.append(rf"\label{{{label}}}")
        body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *lines]
        return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])


class Built(NamedTuple):
    """A finished table: what its CSV file holds, what is shown, and how to read that."""

    data: pd.DataFrame
    grid: Grid
    legend: str
    summary: str = ""  # what it shows, if a sentence can say so


class Style(NamedTuple):
    """The config's display names, and the decimals of a score."""

    names: Mapping[str, str] = {}
    decimals: int = 4

    def name(self, value: object) -> str:
        """A label, dimension or metric, by its display name if it has one."""
        return self.names.get(str(value), self.names.get(label(value), label(value)))

    def score(self, value: float, signed: bool = False) -> str:
        """A score, or a difference of scores."""
        return number(value, signed, self.decimals)

    def interval(self, effect: float, low: float, high: float) -> str:
        """An effect, with its interval if it has one."""
        effect_text, low_text, high_text = (self.score(each, signed=True) for each in (effect, low, high))
        return f"{effect_text} [{low_text}, {high_text}]" if low_text else effect_text


def _in_markdown(cell: Shown | str) -> str:
    if isinstance(cell, str):
        return escape.markdown(cell)
    text = escape.markdown(cell.text)
    if cell.best:
        text = f"**{text}**"
    if cell.worse:
        text += "†"
    return f"{text} (paper: {escape.markdown(cell.printed)})" if cell.printed else text


def _in_latex(cell: Shown | str) -> str:
    if isinstance(cell, str):
        return escape.latex(cell)
    text = escape.latex(cell.text)
    if cell.best:
        text = rf"\textbf{{{text}}}"
    if cell.worse:
        text += r"$^\dagger$"
    return rf"\shortstack[r]{{{text}\\(paper: {escape.latex(cell.printed)})}}" if cell.printed else text


def latex_document(tables: Iterable[str]) -> str:
    """A document that shows the tables, each on a page wide enough for it."""
    preamble = r"""\documentclass{article}
\usepackage{booktabs}
\usepackage[paperwidth=42cm,paperheight=42cm,margin=1.5cm]{geometry}
\begin{document}
"""
    return preamble + "".join(f"{table}\\clearpage\n" for table in tables) + "\\end{document}\n"


def as_csv(frame: pd.DataFrame) -> str:
    """The frame with ten significant digits, and with no cell that a spreadsheet would run."""

    def cell(value: Any) -> Any:
        if not isinstance(value, float):
            return value
        return None if isnan(value) else f"{value:.10g}"

    rows = [frame.columns, *frame.astype(object).itertuples(index=False)]
    return "".join(escape.csv_line(map(cell, row)) for row in rows)


def number(value: float, signed: bool = False, decimals: int = 4) -> str:
    """A number with so many decimals, or at most two if it is large. NaN is left empty."""
    if isnan(value):
        return ""
    sign = "+" if signed else ""
    return f"{value:{sign}.{min(decimals, 2) if abs(value) >= 50 else decimals}f}"


def p_value(p: float) -> str:
    """A p-value, to four decimals."""
    return "<0.0001" if p < 0.0001 else number(p)


def label(value: object) -> str:
    """A dimension's value as text, with no needless zeros."""
    return f"{value:g}" if isinstance(value, float) else str(value)


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "repeat"), counted(1200, "cell")
    ('1 repeat', '1,200 cells')
    """
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def enumeration(items: Iterable[str], comma: str = ",") -> str:
    """A list in a sentence.

    >>> enumeration("abc")
    'a, b and c'
    """
    *first, last = list(items) or [""]
    return f"{f'{comma} '.join(first)} and {last}" if first else last
