"""Read CSV, TSV and space-separated tables: settle the dialect once, then read strictly by it."""

import csv
import re
import shlex
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from lithier.errors import LithierError, warn
from lithier.formats.grid import table_from_grid
from lithier.formats.records import NO_DELIMITER, SPACES, Dialect, read_grid
from lithier.formats.source import inner_path
from lithier.formats.table import Table, count_usual_names
from lithier.formats.text_file import Chunk, TextFile
from lithier.formats.values import is_number

DELIMITERS = "\t;,|"  # in order of preference: the one that is rarer in prose and numbers wins a tie
_NAMED_DELIMITERS = {"tab": "\t", "space": " ", "spaces": SPACES, "none": NO_DELIMITER}
_SAMPLE_LINES = 300
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[ \t]*[\r\n]+')  # Excel's first line
_QUOTED_NAMES = re.compile(r'"[^"]*"( +"[^"]*")+')  # as R writes them
_PERFECT_FIT = 2
_QUOTES = {"none": "its double quotes are part of the texts", "backslash": '\\" is a quote inside a cell'}


def read_delimited(file: TextFile) -> Table:
    """Read a table by the dialect that the user or the file declares, and by inference for the rest."""
    source = file.source
    dialect, first_line = infer_dialect(file)
    if dialect.quoting in _QUOTES and not source.quoting:
        reading = _QUOTES[dialect.quoting]
        warn(f"{source.name} is read as if {reading}. Say so with --quoting {dialect.quoting}.")
    grid = read_grid(_chunks_from_line(file.chunks(), first_line), dialect, source.name)
    table = table_from_grid(grid, source, dialect.delimiter[0])
    if source.delimiter or dialect.delimiter == ",":
        return table
    names = {delimiter: name for name, delimiter in _NAMED_DELIMITERS.items()}
    as_typed = shlex.quote(names.get(dialect.delimiter, dialect.delimiter))
    return replace(table, inferred=f"--delimiter {as_typed}")


def declared_delimiter(given: str) -> str:
    r"""Return the delimiter that a flag or a key gives.

    >>> declared_delimiter("tab"), declared_delimiter(r"\t"), declared_delimiter(", ")
    ('\t', '\t', ', ')
    """
    if given == r"\t":
        return "\t"
    if given not in _NAMED_DELIMITERS and not re.fullmatch(r'[^"\\\r\n\0] ?', given):
        raise LithierError(
            f"{given!r} is no delimiter. Give one character, and a space after it if the file has one; or "
            f"one of {', '.join(_NAMED_DELIMITERS)}."
        )
    return _NAMED_DELIMITERS.get(given, given)


def infer_dialect(file: TextFile) -> tuple[Dialect, int]:
    """Return the file's dialect, and the line from which it holds."""
    source = file.source
    first_line = source.header_row or 1
    n_rows_needed = 1 if source.header is False else 2

    def has_enough(arrived: Chunk) -> bool:
        return len(_sample([arrived], first_line)) >= n_rows_needed

    sample = _sample(file.preview(has_enough), first_line)
    stated = _DECLARED.match(file.opening().text)
    if stated and first_line == 1:
        first_line = 2
    if source.delimiter is not None:
        delimiter = declared_delimiter(source.delimiter)
    elif stated:
        delimiter = stated[1]
    else:
        delimiter = _infer_delimiter(sample, source.quoting)
        if delimiter in list(DELIMITERS) and _has_spaces_after(delimiter, sample, file):
            delimiter += " "
    if source.quoting:
        return Dialect(delimiter, source.quoting, trusts_quotes=True), first_line
    return _infer_quoting(file, delimiter, first_line), first_line


def _sample(chunks: Iterable[Chunk], first_line: int) -> list[str]:
    """Return the first lines that are not blank."""
    lines = (line for chunk in _chunks_from_line(chunks, first_line) for line in chunk.filled_lines())
    return list(islice(lines, _SAMPLE_LINES))


def _chunks_from_line(chunks: Iterable[Chunk], line: int) -> Iterator[Chunk]:
    for chunk in chunks:
        if chunk.first_line >= line:
            yield chunk
        else:
            above = chunk.first_lines(line - chunk.first_line)
            n_above = sum(len(text) for text in above)
            yield Chunk(line, chunk.text[n_above:])


def _infer_delimiter(sample: list[str], quoting: str | None) -> str:
    """Return the delimiter that gives most rows the same number of cells."""
    first = "".join(sample[:1])
    second = "".join(sample[1:2])
    if count_usual_names([first]) and not count_usual_names(re.split(f"[{DELIMITERS}]", second)):
        return NO_DELIMITER  # a header of one name, above texts that may contain any separator
    if _QUOTED_NAMES.fullmatch(first.strip()):
        return " " if second.startswith('"') else SPACES

    text = "".join(sample)
    fits = {}
    for delimiter in DELIMITERS:
        dialects = _possible_dialects(delimiter, quoting, text)
        fits[delimiter] = max(_score_split(_sample_rows(sample, dialect)) for dialect in dialects)
    best = max(fits, key=fits.__getitem__)
    rival = best if fits[best] else None
    if fits[best] < _PERFECT_FIT and _is_spaced(sample, rival):
        return SPACES
    return rival or NO_DELIMITER


def _possible_dialects(delimiter: str, declared: str | None, text: str) -> list[Dialect]:
    """Return the standard dialect of this delimiter, and the others that would read the text otherwise."""
    dialects = [Dialect(delimiter, declared or "double")]
    if f'{delimiter} "' in text:
        dialects.append(Dialect(delimiter + " ", declared or "double"))
    if not declared and '\\"' in text:
        dialects.append(Dialect(delimiter, "backslash"))
    if not declared and '"' in text and _may_be_unquoted(delimiter):
        dialects.append(Dialect(delimiter, "none"))
    return dialects


def _sample_rows(sample: list[str], dialect: Dialect) -> list[list[str]]:
    rows = []
    with suppress(csv.Error):  # a wrong delimiter, or the sample's end, breaks the quoting
        for row in dialect.reader(sample):
            if any(map(str.strip, row)):
                rows.append(row)
    return rows


def _score_split(rows: list[list[str]]) -> float:
    """Score a split: the share of rows with the most common width, plus 1 if the first row is among them.

    The score is 0 if the rows are not a table.
    """
    if not rows:
        return 0
    counts = Counter(len(row) for row in rows)
    width = max(counts, key=lambda width: (counts[width], width))
    is_first_split = len(rows[0]) > 1
    if width == 1:
        return 0.01 if is_first_split else 0
    share = counts[width] / len(rows)
    if len(rows[0]) == width:
        return share + 1
    # Without the header's support, it takes more to tell a table under a title from commas in prose.
    if is_first_split or share >= 0.6:
        return share
    return 0


def _is_spaced(sample: list[str], rival: str | None) -> bool:
    """Return whether spaces separate cells, as in UCI's tables, rather than the words of a text."""
    rows = _sample_rows(sample, Dialect(SPACES))
    body = rows[len(rows) // 2 :]
    widths = {len(row) for row in body}
    if len(rows) < 3 or len(widths) > 1 or len(body[0]) < 2:
        return False
    if rival and _sample_rows(sample, Dialect(rival))[-len(body) :] == body:  # tabs, below a title of words
        return False
    width = len(body[0])
    # There may be a title above the table, and R writes no name for its column of row names.
    n_irregular = max((number for number, row in enumerate(rows, 1) if len(row) != width), default=0)
    numbers_by_column = [sum(is_number(cell) for cell in column) for column in zip(*body, strict=True)]
    n_numeric = sum(n_numbers > len(body) / 2 for n_numbers in numbers_by_column)
    if rival and (n_irregular > 1 or len(rows[0]) not in (width, width - 1)):
        return False
    if rival or n_irregular:
        return n_numeric >= max(2, width / 2)
    return width >= 3 and (n_numeric > 0 or len(rows) >= 10)


def _has_spaces_after(delimiter: str, sample: list[str], file: TextFile) -> bool:
    """Return whether spaces follow the delimiter: in all of the first row, or before any opening quote."""
    if not any(" " in line for line in sample) and not file.may_contain(f'{delimiter} "'):
        return False  # without parsing the sample four times, which is slow on a wide table
    plain = Dialect(delimiter)
    spaced = Dialect(delimiter + " ")
    if _n_sound_lines(sample, spaced) < _n_sound_lines(sample, plain):
        return False
    rows = _sample_rows(sample, plain)
    later_names = rows[0][1:] if rows else []
    if later_names and all(name.startswith(" ") for name in later_names):
        return True
    if _stripped(_sample_rows(sample, spaced)) != _stripped(rows):
        return True
    for line in _lines_with_spaced_quote(file, delimiter):
        cells = _sample_rows([line], spaced)
        if cells and _stripped(cells) != _stripped(_sample_rows([line], plain)):
            return True
    return False


def _lines_with_spaced_quote(file: TextFile, delimiter: str) -> Iterator[str]:
    opening = f'{delimiter} "'
    if not file.may_contain(opening):
        return
    for chunk in file.preview():
        if re.search(re.escape(opening) + '(?!")', chunk.text):  # two are a quote inside a quoted cell
            yield from (line for line in chunk.lines() if opening in line)


def _n_sound_lines(sample: list[str], dialect: Dialect) -> int:
    reader = dialect.reader(sample)
    with suppress(csv.Error):
        deque(reader, maxlen=0)
    return reader.line_num


def _stripped(rows: list[list[str]]) -> list[list[str]]:
    return [[cell.strip() for cell in row] for row in rows]


def _may_be_unquoted(delimiter: str) -> bool:
    """Return whether such files are written without quoting. In CSV proper, a stray quote is a fault."""
    return delimiter[0] not in (",", ";", NO_DELIMITER)


def _infer_quoting(file: TextFile, delimiter: str, first_line: int) -> Dialect:
    """Return the standard quoting, unless it breaks and another one reads the whole file."""

    def chunks() -> Iterator[Chunk]:
        return _chunks_from_line(file.preview(), first_line)

    def reads_whole(dialect: Dialect) -> bool:
        with suppress(LithierError):
            deque(read_grid(chunks(), dialect, ""), maxlen=0)
            return True
        return False

    is_tsv = inner_path(file.source.path).suffix.lower() == ".tsv"
    may_be_unquoted = _may_be_unquoted(delimiter) or (is_tsv and delimiter == NO_DELIMITER)
    standard = Dialect(delimiter)
    if not file.may_contain('"'):
        return standard
    may_be_escaped = file.may_contain("\\") and any('\\"' in chunk.text for chunk in chunks())
    if not (may_be_unquoted or may_be_escaped):
        return standard
    if file.source.is_pipe:  # a quote that is still open is no evidence
        next(file.preview(lambda arrived: not _ends_in_open_quote(arrived, standard)))
    escaped = Dialect(delimiter, "backslash")
    # This reading mostly fails on an early line, which spares a pass over the whole file.
    may_be_escaped = may_be_escaped and reads_whole(escaped)
    if not (may_be_unquoted or may_be_escaped):
        return standard
    # TSV is often unquoted, so there a quote that swallows rows is a stray one. Elsewhere it is refused.
    if reads_whole(standard._replace(trusts_quotes=delimiter[0] != "\t")):
        return standard
    if may_be_escaped:
        return escaped
    unquoted = Dialect(delimiter, "none")
    if may_be_unquoted and _are_whole_rows_unquoted(chunks(), unquoted):
        return unquoted
    return standard  # whose error names the line


def _ends_in_open_quote(chunk: Chunk, dialect: Dialect) -> bool:
    try:
        deque(dialect.reader(chunk.lines()), maxlen=0)
    except csv.Error as error:
        return "end of data" in str(error)
    return False


def _are_whole_rows_unquoted(chunks: Iterable[Chunk], unquoted: Dialect) -> bool:
    """Return whether no line of the table could be the first or the last of a quoted cell's several.

    Such a line has a quote at the edge of a cell, and another width than most.
    """
    first_seen: dict[int, int] = {}  # by width: the number of the first such line
    last_quoted: dict[int, int] = {}  # and of the last with such a quote
    widths: Counter[int] = Counter()
    lines = (line for chunk in chunks for line in chunk.filled_lines())
    with suppress(csv.Error):
        for number, cells in enumerate(unquoted.reader(lines)):
            widths[len(cells)] += 1
            first_seen.setdefault(len(cells), number)
            if any(cell.startswith('"') or cell.endswith('"') for cell in cells):
                last_quoted[len(cells)] = number
        usual = max(widths, key=widths.__getitem__)
        return all(number < first_seen[usual] for width, number in last_quoted.items() if width != usual)
    return False
