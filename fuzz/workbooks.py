"""Sound workbooks and Parquet files, which the targets for those formats change a little at a time."""

import io
import zipfile
from datetime import date, time
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter

_ODS_ROWS = """<table:table-row>
<table:table-cell office:value-type="string"><text:p>text</text:p></table:table-cell>
<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>
<table:table-cell office:value-type="string"><text:p>label</text:p></table:table-cell>
</table:table-row><table:table-row table:number-rows-repeated="2">
<table:table-cell office:value-type="string"><text:p>a<text:tab/>b<text:s text:c="2"/></text:p>
</table:table-cell>
<table:table-cell office:value-type="time" office:time-value="PT36H00M00S"/>
<table:table-cell office:value-type="float" office:value="1.1" table:number-rows-spanned="3">
<text:p>01.10</text:p></table:table-cell><table:table-cell table:number-columns-repeated="99"/>
</table:table-row><table:table-row>
<table:table-cell office:value-type="boolean" office:boolean-value="true"/>
<table:table-cell office:value-type="date" office:date-value="2020-01-02"/><table:covered-table-cell/>
</table:table-row>"""


@cache
def xlsx() -> bytes:
    """Two sheets, with shared strings, formats, a formula and a merged cell."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        padded = book.add_format({"num_format": "00.00"})
        sheet.write_row(0, 0, ["text", "x", "label"])
        sheet.write_column(1, 0, ["a b", 'c,"d"\r\né', True, "=1+1"])
        sheet.write_column(1, 1, [date(2020, 1, 2), -3], book.add_format({"num_format": 14}))
        sheet.write_column(3, 1, [time(6), 1.5], book.add_format({"num_format": "h:mm"}))
        sheet.merge_range("C2:C3", 1.1, padded)
        sheet.write_column(3, 2, ["q", 10**15])
        book.add_worksheet().write(0, 0, "notes")
    return content.getvalue()


@cache
def xls() -> bytes:
    """Much the same, as LibreOffice saved it."""
    return Path(__file__).with_name("seed.xls").read_bytes()


@cache
def ods() -> bytes:
    """A sheet with repeated rows, a duration, a tab and a merged cell."""
    spaces = [
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    ]
    table = f'<office:spreadsheet><table:table table:name="S">{_ODS_ROWS}</table:table></office:spreadsheet>'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f"<o {' '.join(spaces)}>{table}</o>".replace("\n", ""))
    return content.getvalue()


@cache
def parquet() -> bytes:
    """Two row groups of texts, numbers, categories and lists. Uncompressed, so that changes reach them."""
    columns = {
        "text": ["a b", "é" * 40, None],
        "x": [1.5, None, 3],
        "day": [date(2020, 1, 2)] * 3,
        "tags": [["p", "q"], [], None],
        "label": pa.array(["p", "q", "p"]).dictionary_encode(),
    }
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, row_group_size=2, compression="none")
    return content.getvalue()


SOUND_FILES = {"xlsx": xlsx, "xls": xls, "ods": ods, "parquet": parquet}
