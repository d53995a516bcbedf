"""A table as it is shown, in each format."""

from collections.abc import Iterable, Sequence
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
    text: str
    best: bool = False
    worse: bool = False  # significantly so, than the best
    printed: str = ""  # the paper's value


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[Shown | str]]

    def markdown(self) -> str:
        def cell(shown: Shown | str) -> str:
            if isinstance(shown, str):
                return escape.markdown(shown)
            text = escape.markdown(shown.text)
            printed = f" (paper: {escape.markdown(shown.printed)})" * bool(shown.printed)
            return (f"**{text}**" if shown.best else text) + "†" * shown.worse + printed

        rows = [[cell(each) for each in row] for row in self.rows]
        return tabulate(rows, [cell(name) for name in self.header], "github", disable_numparse=True)

    def latex(self, caption: str) -> str:
        def cell(shown: Shown | str) -> str:
            if isinstance(shown, str):
                return escape.latex(shown)
            text = escape.latex(shown.text)
            text = (rf"\textbf{{{text}}}" if shown.best else text) + r"$^\dagger$" * shown.worse
            return (
                rf"\shortstack[r]{{{text}\\(paper: {escape.latex(shown.printed)})}}"
                if shown.printed
                else text
            )

        def page(rows: Sequence[Sequence[Shown | str]]) -> str:
            lines = [" & ".join(map(cell, row)) + r" \\" for row in [self.header, *rows]]
            columns = "".join("l" if isinstance(each, str) else "r" for each in rows[0])
            opening = [r"\begin{table}[htbp]", _LATEX_FONT, rf"\caption{{{escape.latex(caption)}}}"]
            body = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", lines[0], r"\midrule", *lines[1:]]
            return "\n".join([*opening, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""])

        starts = range(0, len(self.rows), _LATEX_ROWS_A_PAGE)
        return _LATEX_HEAD + "\\clearpage\n".join(page(self.rows[i : i + _LATEX_ROWS_A_PAGE]) for i in starts)


def latex_document(tables: Iterable[str]) -> str:
    """A document that shows the tables, each on a page wide enough for it."""
    preamble = r"""\documentclass{article}
\usepackage{booktabs}
\usepackage[paperwidth=42cm,paperheight=42cm,margin=1.5cm]{geometry}
\begin{document}
"""
    return preamble + "".join(f"{table}\\clearpage\n" for table in tables) + "\\end{document}\n"


def as_csv(frame: pd.DataFrame) -> str:
    def cell(value: Any) -> Any:
        return value if not isinstance(value, float) else f"{value:.10g}" if value == value else None

    rows = [frame.columns, *frame.astype(object).itertuples(index=False)]
    return "".join(escape.csv_line(map(cell, row)) for row in rows)


def number(value: float, signed: bool = False) -> str:
    """Four decimals, or two for a large value."""
    sign = "+" * signed
    if value != value:
        return ""
    if abs(value) >= 50:
        return f"{value:{sign}.2f}"
    return f"{value:{sign}.4f}"


def p_value(p: float) -> str:
    return "<0.0001" if p < 0.0001 else number(p)


def label(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
