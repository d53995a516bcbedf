import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import pytest
from openpyxl import Workbook

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.formats.corpus import read_texts
from lithier.formats.feature_table import read_features
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import Layout

pytestmark = pytest.mark.filterwarnings("ignore:.*is not UTF-8")

CLEAN = "text,label\ncosts £5 here,money\nnull,NA\ncafé au lait,None\n"
EXPECTED = ([["costs £5 here", "null", "café au lait"]], ["money", "NA", "None"])


def workbook(*sheets):
    book, content = Workbook(), io.BytesIO()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def zipped(name, text):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(name, text)
    return content.getvalue()


GRID = list(csv.reader(io.StringIO(CLEAN)))
RECORDS = [{"text": text, "label": label} for text, label in GRID[1:]]
SAVED = {
    "clean.csv": CLEAN,
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "excel.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows.csv": CLEAN.encode("cp1252"),
    "semicolons.csv": CLEAN.replace(",", ";"),
    "declared.csv": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs.csv": CLEAN.replace(",", "\t"),
    "crlf.CSV": CLEAN.replace("\n", "\r\n").strip(),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "title.csv": "Survey of 2024\n\n" + CLEAN,
    "wide title.csv": "Export,2024-01-31\n\n" + CLEAN,
    "padded title.csv": "Survey of 2024,\n,\n" + CLEAN,
    "gaps.csv": CLEAN.replace("\nnull", "\n\n,\n  \nnull") + ",\n\n",
    "header.csv": CLEAN.replace("text,label", " Text,Label "),
    "trailing.csv": CLEAN.replace("\n", ",\n"),
    "index.csv": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "unusual names.csv": CLEAN.replace("text,label", "wording,kind"),
    "a.csv.gz": gzip.compress(CLEAN.encode("cp1252")),
    "a.csv.bz2": bz2.compress(CLEAN.encode()),
    "a.tsv.xz": lzma.compress(CLEAN.replace(",", "\t").encode()),
    "a.zip": zipped("inner.csv", CLEAN),
    "a.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "a.json": json.dumps(RECORDS, indent=2),
    "a.xlsx": workbook(GRID),
    "notes first.xlsx": workbook([["Notes"]], [["Title"], [], *[[None, *row] for row in GRID]]),
    "fasttext.train": "".join(f"__label__{label} {text}\n" for text, label in GRID[1:]),
    "a.arff": "@relation r\n@attribute text string\n@attribute label {money,NA,None}\n@data\n"
    + "".join(f"'{text}',{label}\n" for text, label in GRID[1:]),
}


def rows_of(path):
    with open_table(Source(path)) as table:
        return [table.columns, *(row.cells for row in table.rows)]


@pytest.mark.filterwarnings("ignore:.*the table starts on line")
@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_as_the_clean_one(write, name):
    assert read_texts(Source(write(name, SAVED[name])))[:2] == EXPECTED


def test_windows_1252_is_found_after_megabytes_of_ascii(write):
    path = write(
        "late.csv", ("text,label\n" + "plain words,a\n" * 200_000 + "it costs £5,b\n").encode("cp1252")
    )
    assert read_texts(Source(path)).texts[-1] == "it costs £5"


def test_a_named_encoding_overrides(write):
    assert read_texts(Source(write("a.csv", "text,label\nдом,a\n".encode("cp1251")), "cp1251")).texts == [
        "дом"
    ]


def test_a_folder_a_class(write, tmp_path):
    (
        write("texts/a/1.txt", "£1".encode("cp1252")),
        write("texts/b/deep/2", "two"),
        write("texts/a/.DS_Store", "x"),
    )
    assert read_texts(Source(tmp_path / "texts"))[:2] == ([["£1", "two"]], ["a", "b"])


def test_labels_that_look_like_numbers_stay_apart(write):
    labels = ["001", "1", "2.1", "2.10"]
    assert (
        read_texts(Source(write("a.csv", "text,label\n" + "".join(f"x,{each}\n" for each in labels)))).labels
        == labels
    )
    lines = "".join(f'{{"text": "x", "label": {each}}}\n' for each in labels[1:])
    assert read_texts(Source(write("a.jsonl", lines))).labels == labels[1:]


def test_only_an_empty_label_is_missing(write):
    with pytest.warns(LithierWarning, match="1 row.*no label.*line 3"):
        assert read_texts(Source(write("a.csv", "text,label\na,?\nb,\nc,nan\n"))).labels == ["?", "nan"]


def test_a_long_cell_with_line_breaks_is_read_whole(write):
    text = "line, one\n" * 20_000
    assert read_texts(Source(write("a.csv", f'text,label\n"{text}",a\nb,b\n'))).texts == [text, "b"]


@pytest.mark.parametrize("last", ["three", 'three"', '"three'])
@pytest.mark.parametrize("line", ["{text}\tx\n", "x\t{text}\n"])
def test_a_lone_quote_in_a_tsv_swallows_no_rows(write, line, last):
    texts = ['"one', "two", last]
    content = line.replace("x\t", "label\t").replace("\tx", "\tlabel").format(text="text") + "".join(
        line.format(text=t) for t in texts
    )
    assert read_texts(Source(write("a.tsv", content))).texts == texts


def test_a_file_without_a_header_loses_no_row(write):
    with pytest.warns(LithierWarning, match="holds data"):
        data = read_texts(
            Source(write("sms.tsv", "ham\tsee you at the station\nspam\twin a prize\nham\tok then\n"))
        )
    assert data.labels == ["ham", "spam", "ham"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "text,label\n", "has no rows"),
        ("a.csv", "text,label\na,b\nc,d,e\nf,g\n", "line 3: the cell 'e' has no column name"),
        ("a.csv", 'text,label\na,b\n"c,d,e\n', "line 3: a double quote"),
        ("a.csv", "one,two,three\nab,cd,ef\ngh,ij,kl\n", "--text.*'one', 'two', 'three'"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": \n', "line 2: this is not JSON"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "damaged"),
        ("a.csv.bz2", CLEAN, "damaged"),
        ("a.xlsx", CLEAN, "damaged"),
        ("a.xls", CLEAN, "damaged"),
        ("a.xlsb", CLEAN, "Save it as CSV"),
        (
            "a.arff",
            "@relation r\n@attribute text string\n@attribute label {a}\n@data\nx,b\n",
            "line 5.*nominal",
        ),
    ],
)
def test_a_faulty_file_gets_its_cause(write, name, content, message):
    with pytest.raises(LithierError, match=message):
        read_texts(Source(write(name, content)))


def test_a_column_that_is_not_there(write):
    with pytest.raises(LithierError, match=r"no column 'lable'\. Did you mean 'label'.*'text', 'label'"):
        read_texts(Source(write("a.csv", CLEAN)), Layout(label="lable"))


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", "?", "0.25"],
        ["1234,5", "-2", "NA", "0,25"],
        ["1.234,5", "(2)", "", ",25"],
        ["1,234.50", "2-", "#N/A", "2.5e-1"],
        ["1\u00a0234,5 €", "−2", "n/a", "0,25"],
    ],
)
def test_numbers_as_people_type_them(write, cells):
    path = write("a.csv", "x;class\n" + "".join(f"{cell};{i % 2}\n" for i, cell in enumerate(cells)))
    assert np.array_equal(read_features(Source(path)).frame["x"], [1234.5, -2, np.nan, 0.25], equal_nan=True)


def test_other_columns_settle_an_ambiguous_number_or_else_the_user_is_told(write):
    assert read_features(Source(write("a.csv", "x;y;class\n1.234;0,5;a\n950;2;b\n"))).frame["x"].tolist() == [
        1234,
        950,
    ]
    with pytest.warns(LithierWarning, match="line 2: '1,234'.*two ways; it is 1234"):
        read_features(Source(write("a.csv", 'x,class\n"1,234",a\n950,b\n')))


@pytest.mark.parametrize(
    "dates", ["1970-01-02 1970-01-31", "2/1/1970 31/1/1970", "1/2/1970 1/31/1970", "2-Jan-70 31-Jan-70"]
)
def test_dates_are_days(write, dates):
    path = write("a.csv", "day,class\n{},a\n{},b\n,b\n".format(*dates.split()))
    assert np.array_equal(read_features(Source(path)).frame["day"], [1, 30, np.nan], equal_nan=True)


def test_dates_that_can_be_read_in_two_ways_are_named(write):
    with pytest.warns(LithierWarning, match="line 2: '01/02/2024'.*day first"):
        read_features(Source(write("a.csv", "day,class\n01/02/2024,a\n03/02/2024,b\n")))


def test_a_stray_word_among_numbers_is_named(write):
    with pytest.warns(LithierWarning, match="line 3: 'about 2' in the column 'x'"):
        frame = read_features(Source(write("a.csv", "x,class\n1,a\nabout 2,b\n3,a\n"))).frame
    assert frame["x"].isna().tolist() == [False, True, False]


def test_arff_with_quoted_commas_and_sparse_rows(write):
    head = "% note\n@RELATION r\n@ATTRIBUTE 'a b' integer\n"
    head += "@attribute c {'x, y',z}\n@attribute class {p,q}\n@data\n"
    assert rows_of(write("a.arff", head + "1.5,'x, y',q\n{1 z}\n?,z,p\n")) == [
        ["a b", "c", "class"],
        ["1.5", "x, y", "q"],
        ["0", "z", "p"],
        ["", "z", "p"],
    ]


@pytest.mark.parametrize(
    ("name", "shape"),
    [("weather.nominal", (14, 5)), ("ReutersCorn-test", (604, 2)), ("Enron.sparse", (1702, 1054))],
)
def test_real_arff_files(real_data, name, shape):
    header, *rows = rows_of(real_data(f"arff/{name}.arff"))
    assert (len(rows), len(header)) == shape
