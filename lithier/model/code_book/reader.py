"""Read a code book as it is published: its tree, its titles, and the texts that train each code."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lithier.errors import LithierError, warn
from lithier.formats.labels import has_outer_zeros
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import RowBlock, Table, clean, fold
from lithier.model.code_book.columns import FLAG, ROLES, find_columns
from lithier.model.code_book.parents import KEEP_ZEROS, check_parents, derive_parents
from lithier.model.taxonomy import Taxonomy

_BULLET = re.compile(r"(?:[-\u2013\u2014*.]+\s+|[•·▪◦]\s*|-(?=[^\W\d])|\(?(?:[a-z]|\d{1,2})\)\s+)+")
_HEADING_END = re.compile(r"(:|\s[-\u2013\u2014]+|--)$")
_OPENING = re.compile(r"(?i)^(?:[\w-]+ ){0,10}?(?:includes?|examples?)(?: [\w-]+){0,5} ?:\s*")
_EXCLUSIONS = re.compile(
    r"(?i)cross-references?\b|(?:[\w-]+ ){0,5}(?:exclu[ds](?!iv)\w+|classified elsewhere)[\w ]{0,30}(?::|--)"
)
_SENTENCE_END = re.compile(r"(?<=[.;])\s+")
_FOOTNOTE_MARK = re.compile(r"(?<=[a-z)])\s?T$")  # on the titles in the US Census Bureau's NAICS files
_MIN_ROWS_PER_CODE_OF_INDEX = 1.5


class CodeBook(NamedTuple):
    """A tree of codes with titles, and what its file says about each code."""

    taxonomy: Taxonomy
    texts: dict[str, list[str]]  # by code: the title, each example and each definition
    columns: dict[str, tuple[str, ...]]  # those taken, by role; there is no parent where it was derived

    def examples(self, labels: Collection[str]) -> list[tuple[str, str]]:
        """Return the texts to train on, each with its class. No class gets the same text twice.

        A text trains its code if that is a label or a leaf. If the tree is deeper than most labels, it
        trains the label above it; one vague label does not take the place of the leaves under it. An inner
        code does not become a class.
        """
        tree, given = replace(self.taxonomy, levels=()), set(labels)
        lowest = given - {above for label in given for above in tree.lineage(label)[1:]}
        if 2 * sum(map(tree.is_inner, given)) < len(given):
            lowest = set()
        examples: dict[tuple[str, str], tuple[str, str]] = {}
        for code, texts in self.texts.items():
            label = next((node for node in tree.lineage(code) if node in lowest), code)
            if label in given or not tree.is_inner(label):
                for text in texts:
                    examples.setdefault((fold(text), label), (text, label))
        return list(examples.values())


def read_code_book(source: Source, named: Mapping[str, str | Sequence[str]] | None = None) -> CodeBook:
    """Read a table of codes. `named` gives columns by role, where an empty name means that there is none."""
    table, rows = _read_table(source, has_named_columns=any((named or {}).values()))
    if not rows:
        raise LithierError(f"{table.source} has no codes.")
    cells = {name: list(map(clean, column)) for name, column in zip(table.columns, rows.columns, strict=True)}
    columns = find_columns(table, cells, named or {})
    places = [f"{table.source}, line {line}" for line in rows.lines]
    # With a column for each level, one of them is filled in each row.
    codes = [
        " ".join(filter(None, row)) for row in zip(*map(cells.__getitem__, columns["code"]), strict=True)
    ]
    codes = _without_footnotes(codes, list(cells.values()), places)
    cells = {name: column[: len(codes)] for name, column in cells.items()}
    locations: dict[str, str] = {}
    for code, place in zip(codes, places, strict=False):
        if not code:
            raise LithierError(f"{place}: the code is empty. Fill it in, or delete the row.")
        locations.setdefault(code, place)

    if "title" in columns and "title" not in (named or {}) and _is_index(codes, cells[columns["title"][0]]):
        columns["examples"] = columns.pop("title") + columns.get("examples", ())
    row_titles = _clean_titles(cells[columns["title"][0]]) if "title" in columns else [""] * len(codes)
    titles = _titles_by_code(codes, row_titles, places, has_parents="parent" in columns)
    if "parent" in columns:
        parents = check_parents(codes, _parent_codes(codes, cells, columns), places)
    else:
        parents = derive_parents(list(locations), table.source)
    taxonomy = Taxonomy.of_parents(parents, locations, titles)

    texts: dict[str, list[str]] = {code: [] for code in locations}
    for row, code in enumerate(codes):
        examples = [
            text for name in columns.get("examples", ()) for text in _split_examples(cells[name][row])
        ]
        texts[code] += [
            row_titles[row],
            # An inner code may list the codes under it, where a leaf lists examples.
            *(text for text in examples if code not in taxonomy.lineage(text.split()[0].rstrip(".:"))[1:]),
            *(" ".join(_lines(cells[name][row])) for name in columns.get("definition", ())),
        ]
    distinct = {code: list(dict.fromkeys(filter(None, found))) for code, found in texts.items() if any(found)}
    return CodeBook(taxonomy, distinct, columns)


def _read_table(source: Source, has_named_columns: bool) -> tuple[Table, RowBlock]:
    """Read all rows. The first code's row passes for the header if that is missing or has gaps."""
    source = source._replace(whole=True, keep_empty=False)
    with open_table(source) as table:
        rows = table.read(range(len(table.columns)))
    if not rows or has_named_columns or source.header is not None or table.first_of(ROLES) is not None:
        return table, rows
    shapes = {_shape(cell) for column in rows[:200].columns for cell in column}
    code = next((name for name in table.columns if "0" in _shape(name) and _shape(name) in shapes), None)
    if code is None:
        return table, rows
    warn(f"{source.name}: {code!r} looks like a code and not a name, so the columns are named by number.")
    with open_table(source._replace(header=False)) as table:
        all_rows = table.read(range(len(table.columns)))
    return table, all_rows[max(0, all_rows.lines.index(rows.lines[0]) - 1) :]


def _shape(cell: str) -> str:
    """Return the pattern of a code, such as A00.0 for J45.9."""
    return re.sub("[A-Z]", "A", re.sub("[0-9]", "0", cell.strip()))


def _without_footnotes(
    codes: list[str], columns: Sequence[Sequence[str]], places: Sequence[str]
) -> list[str]:
    """Drop the last rows if they have no code, or only a sentence where the other rows have a code."""

    def is_footnote(row: int) -> bool:
        is_alone = sum(bool(column[row]) for column in columns) == 1
        return not codes[row] or (" " in codes[row] and is_alone)

    end = len(codes)
    while end and is_footnote(end - 1):
        end -= 1
    if end in (0, len(codes)) or (any(codes[end:]) and any(" " in code for code in codes[:end])):
        return codes
    warn(f"{places[end]}: the table ends above this line; what follows has no code, and is left out.")
    return codes[:end]


def _parent_codes(
    codes: Sequence[str], cells: Mapping[str, list[str]], columns: Mapping[str, tuple[str, ...]]
) -> list[str]:
    """Return each row's parent. In a database's export, `parent_id` names a row by `id`, not by its code."""
    (name,) = columns["parent"]
    ids = next((column for other, column in cells.items() if fold(other) == "id"), None)
    if ids is None or not fold(name).endswith("id"):
        return cells[name]
    code_of = dict(zip(ids, codes, strict=True))
    return [code_of.get(parent) or code_of.get(parent.removesuffix(".0"), parent) for parent in cells[name]]


def _clean_titles(cells: Sequence[str]) -> list[str]:
    titles = [_without_bullet(" ".join(cell.split())) for cell in cells]
    if sum(bool(re.search("[a-z)]T$", title)) for title in titles) > len(titles) / 10:
        return [_FOOTNOTE_MARK.sub("", title) for title in titles]
    return titles


def _is_index(codes: Sequence[str], titles: Sequence[str]) -> bool:
    """Return whether the titles are in fact entries of an index, which has several for a code."""
    entries = {(code, title) for code, title in zip(codes, titles, strict=True) if title}
    return len(entries) >= _MIN_ROWS_PER_CODE_OF_INDEX * len(set(codes))


def _titles_by_code(
    codes: Sequence[str], row_titles: Sequence[str], places: Sequence[str], has_parents: bool
) -> dict[str, str]:
    """Return each code's first title. A number with two may have been two codes, such as 011 and 11."""
    titles = dict.fromkeys(codes, "")
    # Two such codes would have different parents, which is an error of its own.
    may_lack_zeros = not (has_parents or any(map(has_outer_zeros, titles)) or _is_index(codes, row_titles))
    for code, title, place in zip(codes, row_titles, places, strict=False):
        if title and titles[code] not in ("", title) and may_lack_zeros and re.fullmatch(r"[\d.]+", code):
            raise LithierError(
                f"{place}: the code {code!r} already has the title {titles[code][:60]!r}. If one of the two "
                f"has lost a zero, {KEEP_ZEROS} If the file is an index, give {FLAG} examples=COL."
            )
        titles[code] = titles[code] or title
    return titles


def _split_examples(cell: str) -> list[str]:
    """Split a list that has an item on each line, or else semicolons or bars between its items."""
    items = _lines(cell)
    if "\n" not in cell:
        items = [part for item in items for part in re.split(r"[;|](?![^()]*\))", item)]
    return list(filter(None, (item.strip(" ;:,") for item in items)))


def _lines(cell: str) -> list[str]:
    """Return a cell's lines without headings and bullets, up to any list of what the code excludes."""
    lines = [" ".join(line.split()) for line in cell.splitlines() if line.strip()]
    kept = []
    for line in lines:
        starts = [0, *(end.end() for end in _SENTENCE_END.finditer(line))]
        cut = next((start for start in starts if _EXCLUSIONS.match(line, start)), None)
        line = line[:cut].rstrip()
        is_heading = _HEADING_END.search(line) and not _BULLET.match(line) and len(line.split()) <= 15
        if not is_heading and line != "NULL":
            kept.append(_without_bullet(_OPENING.sub("", line)))
        if cut is not None:
            break
    return list(filter(None, kept))


def _without_bullet(line: str) -> str:
    return line[bullet.end() :] if (bullet := _BULLET.match(line)) else line
