"""Users' text stays text: one function for each place where it is shown."""

import re
from collections.abc import Iterable

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[,"\t\r\n]')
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
    "δ": r"$\delta$",
    "±": r"$\pm$",
}


def csv_cell(text: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run.

    >>> csv_cell("=SUM(A1)"), csv_cell("-1")
    ("'=SUM(A1)", '-1')
    """
    runs = text.startswith(("=", "+", "-", "@", "\t", "\r")) and not _PLAIN_NUMBER.fullmatch(text)
    return "'" + text if runs else text


def csv_line(cells: Iterable[object], delimiter: str = ",") -> str:
    """The csv module leaves a lone carriage return unquoted where lines end in a line feed."""
    texts = [csv_cell(cell) if isinstance(cell, str) else "" if cell is None else str(cell) for cell in cells]
    quoted = ('"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text for text in texts)
    return delimiter.join(quoted) + "\n"


def terminal(text: str) -> str:
    """One line, with control characters spelt out so that none can move the cursor or set a colour."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda match: repr(match[0])[1:-1], text)


def markdown(text: str) -> str:
    # An underscore between letters or digits is no emphasis, so names such as rh_0.6 stay readable.
    return re.sub(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", terminal(text))


def latex(text: str) -> str:
    """For the tables of `report.display`, which define `\\lithierchar` and use the T1 encoding."""

    def other(character: str) -> str:
        return character if character.isascii() else rf"\lithierchar{{{character}}}{{{ord(character):04X}}}"

    return "".join(_LATEX.get(character) or other(character) for character in terminal(text)).replace(
        "--", "-{}-"
    )


def figure(text: str) -> str:
    """Keep Matplotlib from reading `$x$` as a formula."""
    return terminal(text).replace("$", r"\$")


def dot(text: str) -> str:
    """The inside of a double-quoted Graphviz label."""
    return terminal(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
