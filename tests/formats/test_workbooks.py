"""Reading .xlsx, .xls and .ods, as openpyxl, XlsxWriter and LibreOffice save them."""

import io
import re
import shutil
import subprocess
import tracemalloc
import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from lithier.errors import LithierError
from lithier.formats import source
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.workbooks import calamine

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning", "ignore::lithier.errors.LithierWarning")

SMALL_XLS = Path(__file__).parents[2] / "fuzz" / "seed.xls"
SHEET = "xl/worksheets/sheet1.xml"
SHOWN = [
    (1.1, "00.00", "01.10"),
    (1, "000", "001"),
    (-2.5, "0.00", "-2.50"),
    (1.504, "0.00", "1.504"),
    (1234, "#,##0", "1234"),
    (7, "General", "7"),
    (0.5, "0%", "0.5"),
    (datetime(2020, 1, 2), "yyyy-mm-dd", "2020-01-02"),
    (datetime(2020, 1, 2, 3, 4, 5), "yyyy-mm-dd h:mm", "2020-01-02 03:04:05"),
    (datetime(1815, 12, 10), "yyyy-mm-dd", "1815-12-10"),
    (time(6), "h:mm", "06:00:00"),
    (datetime(2024, 3, 5, 9), "hh:mm", "2024-03-05 09:00:00"),
    (1.5, "h:mm:ss", "1 day, 12:00:00"),
    (timedelta(hours=36), "[h]:mm", "1 day, 12:00:00"),
    (timedelta(hours=9000), "[h]:mm:ss", "375 days, 0:00:00"),
    (timedelta(hours=5000), "[h]:mm:ss", "208 days, 8:00:00"),
    ("#N/A", "General", ""),
    (" two  spaces\nand a line ", "General", " two  spaces\nand a line "),
    ("007", "@", "007"),
]


def rows_of(path, **options):
    with open_table(Source(path, **options)) as table:
        return [row.cells for row in table.rows]


def new_book(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def fifty_rows():
    return new_book([["text", "label"], *([f"text {n}", "ab"[n % 2]] for n in range(50))])


@pytest.fixture
def saved(tmp_path):
    """Save a book as xlsx, and through LibreOffice if a suffix is given."""

    def save(book, suffix=None):
        path = tmp_path / "book.xlsx"
        book.save(path)
        if not suffix:
            return path
        program = shutil.which("soffice") or pytest.skip("needs LibreOffice")
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        command = [program, profile, "--headless", "--convert-to", suffix, "--outdir", tmp_path / "out", path]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        return tmp_path / "out" / f"book.{suffix}"

    return save


def edit(path, part, change):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name).decode()) if name == part else old.read(name))
    return path


def ods(path, rows, manifest=""):
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    table = f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest>{manifest}</manifest>")
        archive.writestr("content.xml", f"<office:document {spaces}>{table}</office:document>")
    return path


def ods_row(shown, attributes='office:value-type="string"', repeats=1):
    cell = f"<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>"
    return f'<table:table-row table:number-rows-repeated="{repeats}">{cell}</table:table-row>'


def book_of_shown(epoch=None):
    book = new_book([["id", "value"]])
    book.epoch = epoch or book.epoch
    for number, (value, number_format, _) in enumerate(SHOWN, 2):
        book.active.append([f"r{number}", value])
        book.active.cell(number, 2).number_format = number_format
    return book


@pytest.mark.parametrize("suffix", [None, "xlsx", "xls", "ods"])
@pytest.mark.parametrize("epoch", [None, CALENDAR_MAC_1904], ids=["1900", "1904"])
def test_cells_are_read_as_they_are_shown(saved, suffix, epoch):
    rows = rows_of(saved(book_of_shown(epoch), suffix))
    assert [value for _, value in rows] == [shown for *_, shown in SHOWN]


@pytest.mark.parametrize(
    "change",
    [
        lambda xml: re.sub(r' r="\w+"', "", xml),
        lambda xml: re.sub(r'<c (r="\w+") ([^>]*[^/])>', r"<c \2 \1>", xml),
        lambda xml: xml.replace('"', "'").replace("<v>", "\n  <v>"),
        lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    ],
    ids=["no names", "another order", "indented", "a prefix"],
)
def test_any_form_of_the_xml_gives_the_same_cells(saved, change):
    path = edit(saved(book_of_shown()), SHEET, change)
    assert [value for _, value in rows_of(path)] == [shown for *_, shown in SHOWN]


def test_long_integers_booleans_and_the_results_of_formulas(tmp_path):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("a_x0041_ & b")
        sheet.write_column(0, 0, ["value", 42, True])
        sheet.write_formula(3, 0, "=1+1", book.add_format({"num_format": "000"}), 2)
    edit(path, SHEET, lambda xml: xml.replace(">42<", ">12345678901234567891<"))
    assert rows_of(path) == [["12345678901234567891"], ["TRUE"], ["002"]]


@pytest.mark.parametrize("suffix", [None, "xls", "ods"])
def test_merged_cells_hidden_sheets_and_a_table_away_from_the_corner(saved, suffix):
    book = new_book([[], [None, "code", "text"], [None, 1, "a"], [None, None, "b"], [], [None, None, "c"]])
    book.active["B3"].number_format = "00"
    book.active.merge_cells("B3:B5")
    hidden = book.create_sheet("old", 0)
    hidden.append(["code", "text"])
    hidden.append(["9", "z"])
    hidden.sheet_state = "hidden"
    book.active = 1
    path = saved(book, suffix)
    with open_table(Source(path)) as table:
        assert [row[:2] for row in table.rows] == [(3, ["01", "a"]), (4, ["01", "b"]), (6, ["", "c"])]
    assert rows_of(path, sheet="OLD") == [["9", "z"]]


def test_blocks_keep_lines_formats_and_empty_rows(saved):
    book = new_book([["code", "text"]])
    lines = [*range(2, 5003), *range(16_000, 16_003)]
    for line in lines:
        book.active.cell(line, 1, line).number_format = "000000"
        book.active.cell(line, 2, "t")
    book.active["B20000"] = "#N/A"
    path = saved(book)
    with open_table(Source(path)) as table:
        assert [(row.line, row.cells[0]) for row in table.rows] == [(line, f"{line:06}") for line in lines]
    assert len(rows_of(path, keep_empty=True)) == lines[-1] - 1


@pytest.mark.parametrize(
    ("suffix", "cell"),
    [(None, "XFD1048576"), (None, "Z1048576"), (None, "A1048576"), ("ods", "XFD1048576"), ("xls", "IV65536")],
)
def test_a_stray_cell_is_named(saved, suffix, cell):
    book = fifty_rows()
    book.active[cell] = "oops"
    path = saved(book, suffix)
    tracemalloc.start()
    try:
        with pytest.raises(LithierError, match=f"the sheet 'Sheet' .* {cell}"):
            rows_of(path)
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


def test_a_stray_cell_out_of_order_is_named(saved):
    path = edit(saved(fifty_rows()), SHEET, lambda xml: xml.replace('r="B9"', 'r="BZ999999"'))
    with pytest.raises(LithierError, match="BZ999999"):
        rows_of(path)


def test_a_far_cell_with_only_a_format_is_nothing(saved):
    book = fifty_rows()
    book.active["XFD1048576"].number_format = "0.00"
    assert len(rows_of(saved(book))) == 50


def test_a_repeated_text_is_refused_before_it_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 1_000_000)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["a" * 30_000] * 1000)
    for path in tmp_path / "a.xlsx", ods(tmp_path / "a.ods", ods_row("a" * 30_000, repeats=1000)):
        with pytest.raises(LithierError, match="unpacks past the limit"):
            rows_of(path)


def test_ods_keeps_tabs_and_knows_a_decimal_comma_from_one_of_thousands(tmp_path):
    rows = [
        ods_row("value"),
        ods_row('a<text:tab/>b <text:s text:c="2"/>c'),
        ods_row("01,10", 'office:value-type="float" office:value="1.1"', repeats=2),
        ods_row("1,000", 'office:value-type="float" office:value="1000"'),
        ods_row("WAHR", 'office:value-type="boolean" office:boolean-value="true"'),
    ]
    path = ods(tmp_path / "a.ods", "".join(rows))
    assert rows_of(path) == [["a\tb   c"], ["01.10"], ["01.10"], ["1000"], ["TRUE"]]


def test_the_kind_is_told_by_the_content(write):
    assert rows_of(write("a.xlsx", SMALL_XLS.read_bytes())) == rows_of(SMALL_XLS) != []


def test_a_password_is_named(write, tmp_path):
    content = SMALL_XLS.read_bytes()
    xls = content.replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x00\x00")  # the record FILEPASS
    xlsx = content.replace("Workbook".encode("utf-16-le") + bytes(16), "EncryptedPackage".encode("utf-16-le"))
    for path in write("a.xls", xls), write("a.xlsx", xlsx), ods(tmp_path / "a.ods", "", "<encryption-data/>"):
        with pytest.raises(LithierError, match="protected by a password"):
            rows_of(path)


def test_damage_is_one_message(saved, write, tmp_path):
    cut_short = edit(saved(fifty_rows()), SHEET, lambda xml: xml[:2000])
    for path in cut_short, write("a.xls", SMALL_XLS.read_bytes()[:2000]), ods(tmp_path / "a.ods", "<a>"):
        with pytest.raises(LithierError, match="is damaged, or not a workbook"):
            rows_of(path)


def test_a_panic_is_damage(saved, monkeypatch):
    def panic(*_):
        raise type("PanicException", (BaseException,), {})("index out of bounds")

    monkeypatch.setattr(calamine.Values, "sheet", panic)
    with pytest.raises(LithierError, match=r"damaged.*out of bounds"):
        rows_of(saved(fifty_rows()))


def test_an_empty_sheet(saved):
    with pytest.raises(LithierError, match="is empty"):
        rows_of(saved(new_book([])))


def test_a_stray_cell_on_another_sheet(tmp_path):
    book = fifty_rows()
    notes = book.create_sheet("Notes")
    notes["A1"] = "Ask Ann"
    notes["A60000"] = "stray"
    book.save(tmp_path / "a.xlsx")
    assert len(rows_of(tmp_path / "a.xlsx")) == 50
    notes["XFD60000"] = "too far to be loaded"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(LithierError, match=r"XFD60000.*choose it with --sheet"):
        rows_of(tmp_path / "a.xlsx")
    assert len(rows_of(tmp_path / "a.xlsx", sheet="Sheet")) == 50
