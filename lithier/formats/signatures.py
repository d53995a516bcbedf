"""The programs whose files are known by a signature in their first rows, and what those rows declare."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from lithier.formats.table import Row, clean

_TYPE = re.compile(r"|c|continuous|d|discrete|s|string|text|t|time")
_FLAG = re.compile(r"c|class|m|meta|i|ignore|w|weight|\S+=\S*")
_PREFIXED = re.compile(r"([cmiw][CDST]?|[CDST][cmiw]?)#(\S.*)", re.DOTALL)  # a role, a type or both
_UNDER_QUALTRICS_NAMES = {"ResponseId": "Response ID", "StartDate": "Start Date"}
_SURVEYMONKEY_START = ["RespondentID", "CollectorID"]
_SURVEYMONKEY_SOLE_ANSWERS = ("", "Response", "Open-Ended Response")
_PRODIGY_KEYS = {"_input_hash", "_task_hash", "answer"}
ACCEPTED = "accept"  # the verdict on a row whose label stands


class DeclaredColumns(NamedTuple):
    """What the file declares about its columns, by name. `Table` has the same fields."""

    nominal: frozenset[str] = frozenset()
    target: str | None = None
    not_features: frozenset[str] = frozenset()
    verdicts: str | None = None


class DeclaredHeader(NamedTuple):
    """A header in a particular program's format."""

    names: Row
    last_line: int  # on which its last row starts
    columns: DeclaredColumns = DeclaredColumns()


def declared_header(rows: Sequence[Row], kind: str) -> DeclaredHeader | None:
    """Return the header that a file's first three rows declare. `kind` is `tabs`, `grid` or `records`."""
    if not rows or not rows[0].filled():
        return None
    for signature in SIGNATURES:
        if kind not in signature.kinds:
            continue
        if header := signature.parse(rows):
            return header
    return None


def _parse_orange_rows(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Parse Orange's three-row header of names, types and roles."""
    if len(rows) < 3:
        return None
    positions = range(len(rows[0].cells))
    types = [rows[1].cell_at(position).strip() for position in positions]
    roles = [rows[2].cell_at(position).split() for position in positions]
    flags = [flag for role in roles for flag in role]
    # In place of a type, a column may list its categories with spaces between.
    lists = [kind for kind in types if not _TYPE.fullmatch(kind)]
    are_flags = all(_FLAG.fullmatch(flag) for flag in flags)
    are_lists = all(" " in kind for kind in lists)
    if not (any(types) and are_flags and are_lists):
        return None
    has_full_words = any(len(word) > 1 for word in [*flags, *types] if word not in lists)
    if not has_full_words and (lists or all(roles)):  # rows of data may have single letters too
        return None
    are_nominal = [kind in ("d", "discrete", *lists) for kind in types]
    return DeclaredHeader(rows[0], rows[2].line, _declared_columns(rows[0].cells, are_nominal, roles))


def _parse_orange_prefixes(rows: Sequence[Row], least_letters: int) -> DeclaredHeader | None:
    """Parse Orange's one-row header, with names such as cD#kind for a discrete class."""
    row = rows[0]
    prefixes = []
    names = []
    for cell in row.cells:
        if match := _PREFIXED.fullmatch(cell.strip()):
            prefixes.append(match[1])
            names.append(match[2])
        else:
            prefixes.append("")
            names.append(cell)
    if len(set("".join(prefixes))) < least_letters:
        return None
    are_nominal = ["D" in prefix for prefix in prefixes]
    roles = [list(prefix) for prefix in prefixes]
    declared = _declared_columns(names, are_nominal, roles)
    return DeclaredHeader(Row(row.line, names), row.line, declared)


def _declared_columns(
    names: Sequence[str], are_nominal: Sequence[bool], roles: Sequence[list[str]]
) -> DeclaredColumns:
    def having(*wanted: str) -> list[str]:
        return [clean(name) for name, role in zip(names, roles, strict=True) if set(role) & set(wanted)]

    nominal = [clean(name) for name, is_nominal in zip(names, are_nominal, strict=True) if is_nominal]
    target, *other_targets = having("c", "class") or [""]
    aside = [*other_targets, *having("m", "meta", "i", "ignore", "w", "weight")]
    return DeclaredColumns(nominal=frozenset(nominal), target=target or None, not_features=frozenset(aside))


def _parse_qualtrics(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Parse Qualtrics's header: a row of names, one of questions and, in a CSV file, one of import ids."""
    names, *below = rows
    for row in below:
        if row.filled() and all(row.cells[position].startswith('{"ImportId":') for position in row.filled()):
            return DeclaredHeader(names, row.line)
    expected = (_UNDER_QUALTRICS_NAMES.get(name) for name in names.cells)
    if below and any(wording == below[0].cell_at(position) for position, wording in enumerate(expected)):
        return DeclaredHeader(names, below[0].line)
    return None


def _parse_surveymonkey(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Parse SurveyMonkey's header: a row of questions, over one of the options where a question has any."""
    if len(rows) < 2 or [cell.replace(" ", "") for cell in rows[0].cells[:2]] != _SURVEYMONKEY_START:
        return None
    questions, options = rows[:2]
    if any(options.cell_at(i) not in ("", questions.cells[i]) for i in (0, 1)):  # it is a respondent's row
        return None
    names = []
    question = ""
    for position in range(max(len(questions.cells), len(options.cells))):
        question = questions.cell_at(position) or question
        option = options.cell_at(position)
        if option in (*_SURVEYMONKEY_SOLE_ANSWERS, question):
            names.append(questions.cell_at(position))
        else:
            names.append(f"{question} - {option}")
    return DeclaredHeader(Row(questions.line, names), options.line)


def _parse_prodigy(rows: Sequence[Row]) -> DeclaredHeader | None:
    """Know Prodigy's records, in which `accept` has the labels that were chosen among several."""
    keys = rows[0]
    if not _PRODIGY_KEYS.issubset(keys.cells):
        return None
    target = "accept" if "accept" in keys.cells else None
    return DeclaredHeader(keys, keys.line, DeclaredColumns(target=target, verdicts="answer"))


class Signature(NamedTuple):
    """How a program's files are known."""

    kinds: tuple[str, ...]  # of the files that it writes
    parse: Callable[[Sequence[Row]], DeclaredHeader | None]


SIGNATURES = (
    Signature(("tabs",), _parse_orange_rows),
    Signature(("tabs",), partial(_parse_orange_prefixes, least_letters=1)),
    # Outside Orange's own format, one letter is too little: a column may be named S#1 or C#9.
    Signature(("grid",), partial(_parse_orange_prefixes, least_letters=2)),
    Signature(("tabs", "grid"), _parse_qualtrics),
    Signature(("tabs", "grid"), _parse_surveymonkey),
    Signature(("tabs", "grid", "records"), _parse_prodigy),
)
