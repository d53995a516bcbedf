"""Open .ods files. Their XML is parsed for what calamine does not tell, and what would overwhelm it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from lithier.formats.source import too_large, unpacked_size_limit
from lithier.formats.workbooks.calamine import Values
from lithier.formats.workbooks.number_formats import Formatted
from lithier.formats.workbooks.sheet import Extent, Merged, Sheet, password_error, place_of

_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
_WITH_ZEROS = re.compile(r"-?(0[0-9]+([.,][0-9]+)?|[0-9]+[.,][0-9]*0)")  # such as 001 or 10,50
# LibreOffice may write a rounding error as PT5000H0-1M59.999999997S.
_DURATION = re.compile(r"(-?)PT(\d{1,9})H0?(-?\d\d?)M(\d\d?(?:\.\d+)?)S")


class OdsBook:
    """An open .ods file. All its sheets are checked, since calamine reads them all at once."""

    def __init__(self, content: bytes, archive: ZipFile, source: str) -> None:
        if b"encryption-data" in archive.read("META-INF/manifest.xml"):
            raise password_error(source)
        self._source = source
        self._bytes_left = unpacked_size_limit(len(content))
        self._extents: dict[str, Extent] = defaultdict(Extent)
        self._merged: dict[str, list[Merged]] = defaultdict(list)
        self._corrections: dict[str, dict[int, dict[int, Any]]] = defaultdict(lambda: defaultdict(dict))
        with archive.open("content.xml") as xml:
            self._is_from_1904 = _counts_from_1904(xml)
            xml.seek(0)
            for name, rows, columns, cell in _filled_cells(xml):
                self._note(name, rows, columns, cell)
        for name, extent in self._extents.items():
            extent.check(place_of(source, name))
        self._values = Values(content)
        self.tabs = self._values.tabs

    def sheet(self, name: str) -> Sheet:
        """Return the sheet, to be read from its start."""
        return self._values.sheet(name, self._merged[name], self._corrections[name])

    def _note(self, name: str, rows: range, columns: range, cell: Element) -> None:
        """Take note of a cell, which stands for all those in these rows and columns."""
        n_cells = len(rows) * len(columns)
        self._extents[name].add(rows[-1], columns[-1], n_cells)
        n_spaces = sum(_count(spaces, _TEXT + "c") for spaces in cell.iter(_TEXT + "s"))
        n_characters = len("".join(cell.itertext())) + len(cell.get(_OFFICE + "string-value", ""))
        # A cell is counted as if it were written out, as it is in an .xlsx file.
        self._bytes_left -= n_cells * (n_characters + n_spaces + len("<c><v></v></c>"))
        if self._bytes_left < 0:
            self._extents[name].check(place_of(self._source, name))
            raise too_large(self._source)
        n_rows_spanned = _count(cell, _TABLE + "number-rows-spanned")
        if n_rows_spanned > 1:
            self._merged[name].append(Merged(columns[0], rows[0], rows[0] + n_rows_spanned - 1))
        value = _true_value(cell)
        if isinstance(value, Formatted):
            value = value._replace(is_from_1904=self._is_from_1904)
        if value is not None:
            for column in columns:
                self._corrections[name][column].update(dict.fromkeys(rows, value))


def _counts_from_1904(xml: IO[bytes]) -> bool:
    """Return whether day 0 is in that year, as the settings before the first sheet say."""
    for _, element in iterparse(xml, ["start"]):
        if element.tag in (_TABLE + "null-date", _TABLE + "table"):
            return element.get(_TABLE + "date-value", "").startswith("1904")
    return False


def _filled_cells(xml: IO[bytes]) -> Iterator[tuple[str, range, range, Element]]:
    """Yield each filled cell, after its sheet's name and the rows and columns over which it is repeated."""
    name = ""
    rows = range(0)
    for event, element in iterparse(xml, ["start", "end"]):
        if event == "start" and element.tag == _TABLE + "table":
            name = element.get(_TABLE + "name", "")
            rows = range(0)
        elif event == "end" and element.tag == _TABLE + "table-row":
            rows = range(rows.stop, rows.stop + _count(element, _TABLE + "number-rows-repeated"))
            columns = range(0)
            for cell in element:
                columns = range(columns.stop, columns.stop + _count(cell, _TABLE + "number-columns-repeated"))
                if any(key.startswith(_OFFICE) for key in cell.attrib):
                    yield name, rows, columns, cell
            element.clear()


def _count(element: Element, attribute: str) -> int:
    return max(1, int(element.get(attribute, 1)))


def _true_value(cell: Element) -> Any:
    """Return the cell's value if calamine would misread it, and else None."""
    kind = cell.get(_OFFICE + "value-type")
    if kind == "float":
        return _number_with_zeros(cell)
    if kind == "time":
        return _duration(cell)
    if kind == "string" and cell.find(f"{_TEXT}p//{_TEXT}tab") is not None:  # it drops these, joining words
        return _shown(cell)
    return None


def _number_with_zeros(cell: Element) -> Formatted | None:
    """The file holds each number as it was shown, too, with the decimal sign of its language."""
    shown = _shown(cell)
    if not _WITH_ZEROS.fullmatch(shown):
        return None
    with_point = shown.replace(",", ".")
    number = float(cell.get(_OFFICE + "value", "nan"))
    if f"{float(with_point):.15g}" != f"{number:.15g}":  # it was rounded, or the sign is one of thousands
        return None
    return Formatted(number, re.sub("[0-9]", "0", with_point.removeprefix("-")))


def _duration(cell: Element) -> timedelta | Formatted | None:
    """Return a time that is no time of day."""
    parts = _DURATION.fullmatch(cell.get(_OFFICE + "time-value", ""))
    if not parts:
        return None
    duration = timedelta(hours=int(parts[2]), minutes=int(parts[3]), seconds=float(parts[4]))
    if parts[1]:
        return -duration
    if not duration.days:
        return None
    counts_hours = re.match(r"\d{3}", _shown(cell))  # a time of day has two digits for them
    return Formatted(duration / timedelta(days=1), "[h]:mm:ss" if counts_hours else "h:mm:ss")


def _shown(cell: Element) -> str:
    for element in cell.iter():
        if element.tag == _TEXT + "s":
            element.text = " " * _count(element, _TEXT + "c")
        elif element.tag == _TEXT + "tab":
            element.text = "\t"
        elif element.tag == _TEXT + "line-break":
            element.text = "\n"
    return "\n".join("".join(paragraph.itertext()) for paragraph in cell.findall(_TEXT + "p"))
