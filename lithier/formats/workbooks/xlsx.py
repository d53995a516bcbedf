"""Open .xlsx files. A sheet's XML is searched for what calamine does not tell, and what would overwhelm it.

Parsing that XML in Python takes several times as long as calamine does. The patterns know cells in the plain
form that spreadsheets write, so only a sheet in another form is parsed, and rewritten in that one.
"""

import io
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

from lithier.errors import LithierError
from lithier.formats.source import too_large, unpacked_size_limit
from lithier.formats.workbooks.calamine import Values
from lithier.formats.workbooks.number_formats import Formatted, kind_of
from lithier.formats.workbooks.sheet import Extent, Merged, Sheet, cell_name, place_of

# The built-in formats that matter here, or others of their kind. A file gives only their numbers.
_BUILT_IN_FORMATS = {
    **dict.fromkeys([2, 4, 39, 40], "0.00"),
    **dict.fromkeys([14, 15, 16, 17, 22], "yyyy-mm-dd"),
    **dict.fromkeys([18, 19, 20, 21, 45, 47], "h:mm:ss"),
    46: "[h]:mm:ss",
}
# By the kind of its format, the numbers that calamine misreads.
_MISREAD = {
    "padded": rb"[-+.\d][^<]*",
    "time": rb"[-1-9][^<]*",  # a day or more, which it takes for a date in 1900
    "date": rb"-[^<]+",  # before 1900, which it takes for midnight
}
_NAME = re.compile(r"([A-Za-z]{1,3})([0-9]+)")
_PLAIN_START = rb'<c r="([A-Z]{1,3})(\d+)"'
_UP_TO_NUMBER = rb'(?: t="n")?>(?:<f[^>]*+>(?:[^<]*+</f>)?)?<v>'
_DIGITS_OF_A_FLOAT = 15
_LONG_INTEGER = rb"-?\d{%d,100}" % (_DIGITS_OF_A_FLOAT + 1)
_SHARED_STRING = re.compile(rb't="s"><v>(\d+)')
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})["']""")


class XlsxBook:
    """An open .xlsx file."""

    def __init__(self, content: bytes, archive: ZipFile, source: str) -> None:
        self._archive = archive
        self._source = source
        self._size_limit = unpacked_size_limit(len(content))
        self._parts = {name.replace("\\", "/").lower(): name for name in archive.namelist()}
        main = next(part for _, kind, part in self._links("") if kind == "officeDocument")
        if main.endswith(".bin"):
            raise LithierError(f"{source} is an .xlsb workbook, which is not read. Save it as xlsx or CSV.")
        workbook = ElementTree.fromstring(self._read(main))
        links = list(self._links(main))
        by_id = {link_id: part for link_id, _, part in links}
        by_kind = {kind: part for _, kind, part in links}
        self._sheet_parts: dict[str, str] = {}
        for sheet in workbook.iterfind("{*}sheets/{*}sheet"):
            link_id = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            self._sheet_parts.setdefault(sheet.get("name", ""), by_id.get(link_id, ""))
        settings = workbook.find("{*}workbookPr")
        self._is_from_1904 = settings is not None and settings.get("date1904") in ("1", "true")
        self._formats = _formats_of_styles(self._read(by_kind.get("styles", "xl/styles.xml")))
        strings = self._read(by_kind.get("sharedStrings", "xl/sharedStrings.xml"))
        self._string_sizes = _string_sizes(strings)
        self._values = Values(content)
        self.tabs = self._values.tabs

    def sheet(self, name: str) -> Sheet:
        """Return the sheet, to be read from its start."""
        return self._values.sheet(name, *self._search(name))

    def _search(self, name: str) -> tuple[list[Merged], dict[int, dict[int, Any]]]:
        """Check that the sheet can be held in memory. Return its merged cells and its corrections."""
        xml = self._archive.read(self._parts[self._sheet_parts[name]])
        merged = [
            Merged(_column_of(letters), int(first) - 1, int(last) - 1)
            for letters, first, last in _MERGED.findall(xml)
        ]
        extent = _extent_if_plain(xml)
        if extent is None or not extent.is_readable:  # its furthest cells may have no more than a format
            xml, extent = _in_plain_form(xml)
        extent.check(place_of(self._source, name))
        # The file has a repeated text once, and calamine copies it into each cell.
        if extent.n_filled * max(self._string_sizes) > self._size_limit:
            sizes = (self._string_sizes[int(number)] for number in _SHARED_STRING.findall(xml))
            if sum(sizes) > self._size_limit:
                raise too_large(self._source)
        corrections: dict[int, dict[int, Any]] = defaultdict(dict)
        for letters, row, value in self._misread_cells(xml):
            corrections[_column_of(letters)][int(row) - 1] = value
        return merged, corrections

    def _misread_cells(self, xml: bytes) -> Iterator[tuple[bytes, bytes, Any]]:
        """Yield the column, the row and the true value of each number that calamine would misread."""
        if re.search(b"<v>" + _LONG_INTEGER, xml):
            pattern = _PLAIN_START + rb'(?: s="\d+")?' + _UP_TO_NUMBER + b"(%b)</v>" % _LONG_INTEGER
            for letters, row, digits in re.findall(pattern, xml):
                yield letters, row, int(digits)
        for kind, number_pattern in _MISREAD.items():
            styles = [style for style, each in self._formats.items() if kind_of(each) == kind]
            if not styles:
                continue
            pattern = _PLAIN_START + _style_pattern(styles) + _UP_TO_NUMBER + b"(%b)" % number_pattern
            for match in re.finditer(pattern, xml):
                letters, row, style, text = match.groups(b"0")
                is_long = len(text) > _DIGITS_OF_A_FLOAT and re.fullmatch(_LONG_INTEGER, text)
                number = int(text) if is_long else float(text)
                yield letters, row, Formatted(number, self._formats[style], self._is_from_1904)

    def _read(self, part: str) -> bytes:
        """Return a part of the archive, or nothing if it is absent."""
        name = self._parts.get(part.lower())
        return self._archive.read(name) if name else b""

    def _links(self, part: str) -> Iterator[tuple[str, str, str]]:
        """Yield the id, the kind and the name of each part to which this one refers."""
        folder, name = posixpath.split(part)
        for link in ElementTree.fromstring(self._read(posixpath.join(folder, "_rels", f"{name}.rels"))):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target", "")))
            yield link.get("Id", ""), posixpath.basename(link.get("Type", "")), target.lstrip("/").lower()


def _formats_of_styles(xml: bytes) -> dict[bytes, str]:
    """Return the number format of each style, by its number as a cell gives it."""
    if not xml:
        return {}
    root = ElementTree.fromstring(xml)
    formats = dict(_BUILT_IN_FORMATS)
    for declared in root.iterfind("{*}numFmts/{*}numFmt"):
        formats[int(declared.get("numFmtId", 0))] = declared.get("formatCode", "")
    styles = enumerate(root.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % number: formats.get(int(style.get("numFmtId", 0)), "") for number, style in styles}


def _style_pattern(styles: Collection[bytes]) -> bytes:
    pattern = b'(?: s="(%b)")' % b"|".join(styles)
    return pattern + b"?" if b"0" in styles else pattern  # a cell that names no style has the first


def _string_sizes(xml: bytes) -> list[int]:
    """Return the number of bytes in each shared string, with its markup."""
    prefix = re.search(rb"<((?:\w+:)?)sst\b", xml)
    start = b"<" + (prefix[1] if prefix else b"") + b"si"
    return [len(string) for string in xml.split(start)[1:]] or [0]


def _column_of(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1


def _extent_if_plain(xml: bytes) -> Extent | None:
    """Return the extent of all cells, even empty ones, or None if any is not in the plain form."""
    last = re.compile(_PLAIN_START).match(xml, max(xml.rfind(b"<c "), 0))
    if not last or re.search(rb":c[\s/>]", xml):
        return None
    # A cell in another form gives no letters, as does one far below the last.
    start = rb' r="([A-Z]{1,3}+)\d{1,%d}+"(?: s="\d++")?+(?: t="\w++")?+(?:/>|><(?!v ))' % len(last[2])
    columns = re.findall(rb"<c(?:%b|[\s/>])" % start, xml)
    distinct = set(columns)
    if b"" in distinct:
        return None
    corner = (int(last[2]) - 1, max(_column_of(letters) for letters in distinct))
    return Extent(len(columns), corner, corner)


def _in_plain_form(xml: bytes) -> tuple[bytes, Extent]:
    """Return the filled cells of any sheet in the plain form, with their extent."""
    plain = io.BytesIO()
    extent = Extent()
    for row, column, cell in _filled_cells(xml):
        extent.add(row, column)
        attributes = f'r="{cell_name(row, column)}" s="{cell.get("s", 0)}" t="{cell.get("t", "n")}"'
        plain.write(f"<c {attributes}><v>{cell.findtext('{*}v', '').strip()}</v></c>".encode())
    return plain.getvalue(), extent


def _filled_cells(xml: bytes) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """Yield each with its row and column. A row or a cell that has no name follows the one before."""
    next_row = 0
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        row = int(element.get("r", next_row + 1)) - 1
        next_row = row + 1
        column = -1
        for cell in element.iterfind("{*}c"):
            column += 1
            if "r" in cell.attrib:
                name = _NAME.fullmatch(cell.attrib["r"])
                if not name:
                    raise ValueError(f"a cell is named {cell.attrib['r']!r}")
                row = int(name[2]) - 1
                column = _column_of(name[1].upper().encode())
            if len(cell):
                yield row, column, cell
        element.clear()
