"""Read WEKA's ARFF format, dense or sparse, with WEKA's tokenising rules."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from lithier.errors import LithierError, warn
from lithier.formats.table import QUOTED_STRING, Row, RowBlock, Table, cell_of, distinct_names, in_blocks
from lithier.formats.text_file import TextFile

# Commas count as white space. A % starts a comment, though one that ends a bare word, as in 50%, is kept.
_TOKEN = re.compile(QUOTED_STRING + r"""|%.*|[^\0- ,{}'"%]++(?:%(?=[,}]|\s*$))?|[{}'"]""", re.DOTALL)
_QUOTED_OR_NOTHING = re.compile(QUOTED_STRING + r"|%.*|(?<![^,])(?=\s*(,|$))")
_NEEDS_TOKENS = re.compile(r"""[\0- {}'"%]""")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_TO_ESCAPES = str.maketrans({"\n": r"\n", "\r": r"\r", "\t": r"\t", "\\": r"\\", "'": r"\'"})
# The fields of Java's SimpleDateFormat. A longer run of a letter means what the longest one here means.
_JAVA_FIELDS = {
    **{"y": "%Y", "yy": "%y", "yyy": "%Y", "d": "%d", "D": "%j"},
    **{"M": "%m", "MM": "%m", "MMM": "%b", "MMMM": "%B"},
    **{"E": "%a", "EEEE": "%A", "a": "%p", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "SSS": "%f"},
    **{"Z": "%z", "X": "%z"},
}
_JAVA_PART = re.compile(r"'((?:[^']|'')*+)'|([A-Za-z])\2*|.", re.DOTALL)


class _Attribute(NamedTuple):
    name: str
    is_numeric: bool
    values: dict[str, None] | None = None  # of a nominal attribute, in order
    is_string: bool = False
    date_format: str | None = None  # of a date attribute that declares one, for `strptime`

    def cell(self, token: str) -> str:
        if token in ("?", ""):
            return ""
        text = _unquote(token)
        if self.values is not None and text not in self.values:
            raise ValueError(f"{text[:40]!r} is not among the nominal values of {self.name!r}")
        if self.date_format:
            return datetime.strptime(text, self.date_format).isoformat(" ").removesuffix(" 00:00:00")
        return cell_of(float(text)) if self.is_numeric else text

    def default(self) -> str:
        """Return the value of this attribute in a sparse row that omits it."""
        return cell_of(0) if self.is_numeric else next(iter(self.values or [""]))


def read_arff(file: TextFile) -> Table:
    """Read an ARFF file. Dates become ISO text, and instance weights are ignored."""
    source = file.source
    lines = chain.from_iterable(chunk.numbered() for chunk in file.chunks())
    attributes = _parse_header(lines, source.name)
    names = distinct_names([attribute.name for attribute in attributes], source.name)
    nominal = frozenset(
        name
        for name, attribute in zip(names, attributes, strict=True)
        if attribute.values is not None or attribute.is_string
    )
    blocks = map(RowBlock.of, in_blocks(_parse_rows(lines, attributes, source.name)))
    return Table(source.name, names, blocks, nominal=nominal)


def quoted(text: str) -> str:
    r"""Quote a name or value for ARFF, if necessary.

    >>> print(quoted("plain"), quoted("?"), quoted("{e}"), quoted(r"it's C:\data"))
    plain '?' '{e}' 'it\'s C:\\data'
    """
    return text if re.fullmatch(r"[\w.+-]+", text, re.ASCII) else f"'{text.translate(_TO_ESCAPES)}'"


def _parse_header(lines: Iterator[tuple[int, str]], source: str) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        try:
            keyword, *rest = _tokenise(line) or ["@relation"]
            if keyword.lower() == "@attribute":
                attributes.append(_parse_attribute(rest))
            elif keyword.lower() == "@data" and attributes:
                return attributes
            elif keyword.startswith("@") and keyword.lower() != "@relation":
                raise ValueError(f"expected @attribute, not {keyword[:40]!r}")
        except ValueError as error:
            raise _syntax_error(source, number, error) from error
    raise LithierError(f"{source} is not valid ARFF: it has no @attribute lines followed by @data.")


def _parse_attribute(tokens: Sequence[str]) -> _Attribute:
    if len(tokens) < 2:
        raise ValueError("an attribute needs a name and a type")
    name = _unquote(tokens[0])
    kind = tokens[1].lower()
    if kind == "{" and "}" in tokens[2:]:
        return _Attribute(name, False, dict.fromkeys(map(_unquote, tokens[2 : tokens.index("}", 2)])))
    if re.match(r"(numeric|real|integer)\b", kind):  # a range may follow, which WEKA ignores
        return _Attribute(name, True)
    if kind == "string":
        return _Attribute(name, False, is_string=True)
    if kind == "date":  # without a format it is ISO already
        return _Attribute(
            name, False, date_format=from_java_pattern(_unquote(tokens[2])) if tokens[2:] else None
        )
    raise ValueError(f"the type of {name!r} must be numeric, string, date, or a list of values in braces")


def _parse_rows(
    lines: Iterator[tuple[int, str]], attributes: Sequence[_Attribute], source: str
) -> Iterator[Row]:
    defaults = [attribute.default() for attribute in attributes]
    has_weights = False
    for number, line in lines:
        try:
            tokens = _split_row(line.strip(), len(attributes))
            if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
                if not has_weights:
                    warn(f"{source}, line {number}: the weights of instances are left out.")
                tokens = tokens[:-3]
                has_weights = True
            if tokens:
                is_sparse = tokens[0] == "{"
                cells = (
                    _parse_sparse_row(tokens, attributes, defaults)
                    if is_sparse
                    else _parse_dense_row(tokens, attributes)
                )
                yield Row(number, cells)
        except ValueError as error:
            raise _syntax_error(source, number, error) from error


def _split_row(line: str, n_attributes: int) -> list[str]:
    is_plain = line and line.count(",") + 1 == n_attributes and not _NEEDS_TOKENS.search(line)
    tokens = line.split(",") if is_plain else _tokenise(line)
    if 0 < len(tokens) < n_attributes and tokens[0] != "{":  # some programs write nothing for a missing value
        return _tokenise(_QUOTED_OR_NOTHING.sub(lambda match: match[0] or "?", line))
    return tokens


def _parse_dense_row(tokens: Sequence[str], attributes: Sequence[_Attribute]) -> list[str]:
    if len(tokens) != len(attributes):
        raise ValueError(f"it has {len(tokens)} values for {len(attributes)} attributes")
    return list(map(_Attribute.cell, attributes, tokens))


def _parse_sparse_row(
    tokens: Sequence[str], attributes: Sequence[_Attribute], defaults: Sequence[str]
) -> list[str]:
    if tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError("a sparse row is pairs of an index and a value, in braces")
    cells = list(defaults)
    for index, token in zip(map(int, tokens[1:-1:2]), tokens[2:-1:2], strict=True):
        if not 0 <= index < len(cells):
            raise ValueError(f"there is no attribute with the index {index}")
        cells[index] = attributes[index].cell(token)
    return cells


def _tokenise(line: str) -> list[str]:
    tokens = []
    for match in _TOKEN.finditer(line):
        if match[0] in ("'", '"'):
            raise ValueError("a quote is not closed")
        if not match[0].startswith("%"):
            tokens.append(match[0])
    return tokens


def _unquote(token: str) -> str:
    def unescaped(match: re.Match[str]) -> str:
        if match[1][0] in "01234567":
            return chr(int(match[1], 8))
        # Before any other letter, as in 'C:\data', the backslash was meant.
        return _ESCAPED.get(match[1], match[0] if match[1].isalnum() else match[1])

    return re.sub(r"\\([0-7]{1,3}|.)", unescaped, token[1:-1]) if token[0] in "'\"" else token


def _syntax_error(source: str, line: int, error: ValueError) -> LithierError:
    return LithierError(f"{source}, line {line}: this is not valid ARFF ({str(error)[:200]}).")


def from_java_pattern(pattern: str) -> str | None:
    """Convert a WEKA date format for `strptime`. Return None if it has a field that `strptime` lacks.

    >>> from_java_pattern("MM/dd/yyyy'T'HH"), from_java_pattern("yyyy-ww")
    ('%m/%d/%YT%H', None)
    """
    parts = []
    fields = set()
    for match in _JAVA_PART.finditer(pattern):
        if not match[2]:
            literal = match[0] if match[1] is None else match[1].replace("''", "'") or "'"
            parts.append(literal.replace("%", "%%"))
            continue
        known = [field for run, field in _JAVA_FIELDS.items() if match[0].startswith(run)]
        if not known or known[-1] in fields:
            return None
        fields.add(known[-1])
        parts.append(known[-1])
    return "".join(parts)
