"""Escape users' text, with one function per output format, so that it is never run or read as markup."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from json.encoder import encode_basestring
from types import SimpleNamespace
from typing import Any

PLAIN_NUMBER = re.compile(r"[+-]?(\d++\.?\d*|\.\d+)([eE][+-]?\d+)?")
WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)(\.0)?")
_MAY_NEED_GUARD = re.compile(r"\0[-=+@\t\r']")  # in cells that each follow a zero
MAY_HAVE_GUARD = re.compile(r"'(?<!\w')[-=+@\t\r]")  # one that ends a word is none
# Beyond ASCII's controls: the C1 controls, line separators, and the marks that reorder the text after them.
_INVISIBLE = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_GREEK_LETTERS = "αβγδεζηθκλμνξπρστφχψωΓΔΘΛΠΣΦΨΩ"  # as in χ² or β, which pdfLaTeX has only as symbols
_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau varphi chi psi "
    "omega Gamma Delta Theta Lambda Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip(_GREEK_LETTERS, _GREEK_NAMES.split(), strict=True))
# A Greek letter is a symbol where it stands alone, and text in a word.
_LATEX_CHARACTER = re.compile(
    r"(?<![\u0370-\u03ff])(?P<symbol>[\u0370-\u03ff])(?![\u0370-\u03ff])|.", re.DOTALL
)
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    # After a row's `\\`, a bare [ or * would be read as its argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
}


def csv_cell(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula.

    A cell that already looks guarded gets one more, so that `unguarded` restores every cell exactly.

    >>> csv_cell("=SUM(A1)"), csv_cell("-1"), csv_cell("'@home")
    ("'=SUM(A1)", '-1', "''@home")
    """
    return "'" + text if _is_formula(text.lstrip("'")) else text


def unguarded(cell: str) -> str:
    """Undo `csv_cell`: return the text that it wrote as this cell.

    >>> unguarded("'=SUM(A1)"), unguarded("'tis")
    ('=SUM(A1)', "'tis")
    """
    return cell[1:] if cell.startswith("'") and _is_formula(cell.lstrip("'")) else cell


def _is_formula(text: str) -> bool:
    return text.startswith(("=", "+", "-", "@", "\t", "\r")) and not PLAIN_NUMBER.fullmatch(text)


def csv_cells(cells: Sequence[Any], guard: Callable[[str], str] = csv_cell) -> Sequence[Any]:
    """Guard the texts of a row or a column. Most need no guard, which one search of all shows."""
    try:
        joined = "\0".join(cells)
    except TypeError:  # some are numbers, or None
        joined = "\0".join([cell for cell in cells if isinstance(cell, str)])
    if not _MAY_NEED_GUARD.search("\0" + joined):
        return cells
    return [guard(cell) if isinstance(cell, str) else cell for cell in cells]


def csv_lines(rows: Iterable[Iterable[object]], delimiter: str = ",") -> list[str]:
    """Return the line of each row of guarded cells, without its end."""
    # The csv module quotes a cell for any character of the line's end. Before Python 3.13 it knows no others,
    # and would leave a lone \r bare. A tab is quoted so that nobody takes it for the delimiter.
    end = "\t\r\n".replace(delimiter, "")
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append), delimiter=delimiter, lineterminator=end).writerows(rows)
    return [line.removesuffix(end) for line in lines]


def csv_line(cells: Iterable[object], delimiter: str = ",") -> str:
    """Guard and format one line of CSV."""
    return csv_lines([csv_cells(list(cells))], delimiter)[0] + "\n"


def terminal(text: str) -> str:
    """Escape control characters, so that the text stays on one line and cannot control the terminal."""
    return re.sub(rf"[\x00-\x1f{_INVISIBLE}]", lambda match: repr(match[0])[1:-1], text)


def terminal_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Format a plain-text table. Strings are not reformatted, even if they look like numbers."""
    from tabulate import tabulate

    def cell(value: Any) -> str:
        return f"{value:.4f}" if isinstance(value, float) else terminal(str(value))

    all_rows = list(rows)
    alignment = None
    if all_rows:
        alignment = ["left" if isinstance(value, str) else "right" for value in all_rows[0]]
    return tabulate(
        [list(map(cell, row)) for row in all_rows], header, disable_numparse=True, colalign=alignment
    )


def json_text(value: Any, indent: int | None = None) -> str:
    r"""Return valid JSON that is safe on a terminal: NaN and infinity become null, controls are escaped.

    >>> print(json_text({"é": [float("nan"), "\x9b"]}))
    {"é": [null, "\u009b"]}
    """
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, indent=indent, default=str)
    except ValueError:
        text = json.dumps(_without_nan(value), ensure_ascii=False, indent=indent, default=str)
    return _with_invisible_escaped(text)


def json_fields(cells: Iterable[Any]) -> list[str]:
    """Return the `json_text` of each cell, or of its `value` if it has one, as a `TypedCell` does."""

    def field(value: Any) -> str:
        return str(value) if type(value) is int else json_text(value)

    # Strings, nulls and ids are nearly all that is written, and `json.dumps` is slow to set up for each.
    fields = [
        encode_basestring(cell)
        if type(cell) is str
        else ("null" if cell is None else field(getattr(cell, "value", cell)))
        for cell in cells
    ]
    joined = "\n".join(fields)
    return _with_invisible_escaped(joined).split("\n") if _may_have_invisible(joined) else fields


def _may_have_invisible(text: str) -> bool:
    return not text.isascii() or "\x7f" in text


def _with_invisible_escaped(text: str) -> str:
    return re.sub(f"[{_INVISIBLE}]", lambda match: f"\\u{ord(match[0]):04x}", text)


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def markdown(text: str) -> str:
    """Escape text as one line of Markdown without markup, for use inside or outside a table."""
    # An underscore between letters or digits is no emphasis, so names such as rh_0.6 stay readable.
    return re.sub(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", terminal(text))


def latex(text: str) -> str:
    """Escape text for the LaTeX tables of `report.display`, which define `\\lithierchar` and use T1."""

    def escape_character(match: re.Match[str]) -> str:
        character = match[0]
        if match["symbol"] in _GREEK:
            return rf"$\{_GREEK[character]}$"
        if character in _LATEX or character.isascii():
            return _LATEX.get(character, character)
        return rf"\lithierchar{{{character}}}{{{ord(character):04X}}}"

    escaped = _LATEX_CHARACTER.sub(escape_character, terminal(text))
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)  # or TeX joins them into a dash or a quotation mark


def figure(text: str) -> str:
    """Keep Matplotlib from reading `$x$` as a formula."""
    return terminal(text).replace("$", r"\$")


def dot(text: str) -> str:
    """Escape text for use inside a double-quoted Graphviz label."""
    return terminal(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
