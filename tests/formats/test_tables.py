"""Headers, separators and empty rows, in CSV files and on sheets."""

import warnings

import pytest
from openpyxl import Workbook
from openpyxl.chart import BarChart

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.formats.corpus import read_texts
from lithier.formats.feature_table import read_features
from lithier.formats.reader import open_table
from lithier.formats.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::lithier.errors.LithierWarning")

PLANTS = [[1.5, 20, -3, "fern"], [2.5, 10, 4, "moss"], [0.5, 30, 5, "fern"], [3.5, 10, 6, "moss"]]
HEADLESS = "roof leaks badly,repair\nlift is stuck,lift\nlift smells odd,lift\nbins are full,waste\n"


def rows_of(path, **options):
    with open_table(Source(path, **options)) as table:
        return [table.columns, *(row.cells for row in table.rows)]


def plants(head, line):
    return head + "".join(line.format(*row, n=n) + "\n" for n, row in enumerate(PLANTS, 1))


def test_a_first_row_that_may_be_data_is_pointed_out_and_the_flag_keeps_it(write):
    path = write("a.csv", HEADLESS)
    with pytest.warns(LithierWarning, match="line 1 is taken as the names.*--no-header"):
        assert read_texts(Source(path)).labels == ["lift", "lift", "waste"]
    with warnings.catch_warnings(action="error"):
        assert read_texts(Source(path, header=False)).labels == ["repair", "lift", "lift", "waste"]


@pytest.mark.parametrize("header", ["wording,kind", "job title,soc code", "Text,Label"])
def test_an_ordinary_header_gets_no_warning(write, header):
    with warnings.catch_warnings(action="error"):
        assert len(read_texts(Source(write("a.csv", f"{header}\n{HEADLESS}"))).texts) == 4


def test_a_header_that_looks_like_data_can_be_insisted_on(write):
    path = write("a.csv", "What is wrong with it?,lift\n" + HEADLESS)
    assert len(rows_of(path)) == 6
    assert rows_of(path, header=True)[0] == ["What is wrong with it?", "lift"]


def test_a_first_row_of_numbers_with_one_missing_is_data(write):
    assert len(rows_of(write("a.csv", plants("7,?,8,moss\n", "{},{},{},{}")))) == 1 + 5


@pytest.mark.parametrize("n_before", [1, 300])
def test_cells_in_unnamed_columns_are_left_out_with_a_warning(write, n_before):
    content = "v1,v2,,\n" + "ham,see you there,,\n" * n_before + "spam,win, now,\n" + "ham,on my way,,\n" * 3
    with pytest.warns(LithierWarning, match=f"line {n_before + 2}: cells in unnamed columns.*' now'"):
        data = read_texts(Source(write("a.csv", content)))
    assert (data.layout.text, data.layout.label, data.texts[n_before]) == (("v2",), "v1", "win")


def test_an_empty_row_is_named_or_kept(write):
    path = write("a.csv", "id,text\n1,a\n,\n3,c\n")
    with pytest.warns(LithierWarning, match="line 3: this empty row is left out.*--keep-empty"):
        assert rows_of(path)[1:] == [["1", "a"], ["3", "c"]]
    assert rows_of(path, keep_empty=True)[1:] == [["1", "a"], ["", ""], ["3", "c"]]


def test_the_header_of_a_second_file_is_no_row(write):
    with pytest.warns(LithierWarning, match="line 3: the header is repeated"):
        assert read_texts(Source(write("a.csv", "text,label\na,b\n" * 2))).labels == ["b", "b"]


@pytest.mark.parametrize(
    "content",
    [
        plants("", "{:6} {:6} {:4}  {}"),
        plants("", "{}\t{}\t{}\t{}").replace("\t10", "\t\t10"),
        plants("a b c class\n", "{} {} {} {}"),
        plants("Survey\n\na b c class\n", "{} {} {} {}"),
        plants('"a" "b" "c" "class"\n', '"{n}" {} {} {} "{}"'),
        plants("a b c class\n", "r{n} {} {} {} {}"),
        plants('"a"\t"b"\t"c"\t"class"\n', '"{n}"\t{}\t{}\t{}\t"{}"'),
        plants('"a" "b" "c" "class"\n', '"{n}" {} {} {} "{}"').replace(".", ","),
    ],
)
def test_tables_with_spaces_or_row_names(write, content):
    data = read_features(Source(write("plants.data", content)))
    assert [[*row, label] for row, label in zip(data.frame.values, data.labels, strict=True)] == PLANTS


def test_r_escapes_a_quote_with_a_backslash(write):
    content = '"text" "label"\n"1" "a \\"b\\" c" "x"\n"2" "d e" "y"\n'
    assert read_texts(Source(write("a.txt", content))).texts == ['a "b" c', "d e"]


@pytest.mark.parametrize("name", ["subject", "job title"])
def test_one_column_of_texts_is_not_split_at_spaces(write, name):
    texts = ["order 12 lost", "order 13 late", "order 14 wet"]
    assert rows_of(write("a.csv", "\n".join([name, *texts]))) == [[name], *([text] for text in texts)]


def test_orange_declares_the_class_the_categories_and_what_is_no_feature(write):
    head = "kind\ta\tb\tnote\tc\nfern moss\tcontinuous\td\ts\tc\nclass\t\t\tmeta\t\n"
    data = read_features(Source(write("a.tab", plants(head, "{3}\t{0}\t{1}\tn{n}\t{2}"))))
    assert (data.target, data.labels.tolist()) == ("kind", ["fern", "moss", "fern", "moss"])
    assert data.frame.dtypes.astype(str).to_dict() == {"a": "float64", "b": "category", "c": "float64"}


def test_rows_of_single_letters_are_not_taken_for_oranges_header(write):
    assert len(rows_of(write("a.tsv", "cap\tclass\nc\td\nm\tw\nc\td\n"))) == 4


def test_oranges_types_need_names_above_them(write):
    assert rows_of(write("a.tsv", "\t\nc\td\n\tclass\n")) == [["c", "d"], ["", "class"]]


def test_a_merged_label_counts_for_each_of_its_rows(tmp_path):
    sheet = (book := Workbook()).active
    for row in [
        ["Faults"],
        ["label", "text"],
        ["roof", "leak"],
        [None, "tile"],
        ["lift", "stuck"],
        [None, "?"],
    ]:
        sheet.append(row)
    for cells in ("A1:B1", "A3:A4", "A5:A9"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    assert read_texts(Source(tmp_path / "a.xlsx")).labels == ["roof", "roof", "lift", "lift"]


def test_a_sheet_with_an_escaped_line_break_and_one_with_a_chart(tmp_path):
    book = Workbook()
    for row in (["text", "label"], ["one_x000D_\ntwo", "a"]):
        book.active.append(row)
    book.create_chartsheet("Plot").add_chart(BarChart())
    book.save(path := tmp_path / "a.xlsx")
    assert read_texts(Source(path, sheet="sheet")).texts == ["one\r\ntwo"]
    with pytest.raises(LithierError, match=r"only a chart on the sheet 'Plot'.*'Sheet'"):
        read_texts(Source(path, sheet="Plot"))


@pytest.mark.parametrize(
    ("train", "test"), [("train", "test"), ("news-Train", "news-Test"), ("train", "val")]
)
def test_a_split_folder_is_read_a_part_at_a_time(write, tmp_path, train, test):
    for name in (f"{train}/roof/1", f"{train}/lift/2", f"{test}/lift/3"):
        write(f"split/{name}", name[-1])
    with pytest.warns(LithierWarning, match=f"Reading {train}/ alone"):
        assert read_texts(Source(tmp_path / "split"))[:2] == ([["2", "1"]], ["lift", "roof"])
    assert read_texts(Source(tmp_path / "split", part="test"))[:2] == ([["3"]], ["lift"])


def test_classes_may_be_named_train_and_test(write, tmp_path):
    write("words/train/1", "rails"), write("words/test/1", "exam")
    assert read_texts(Source(tmp_path / "words")).labels == ["test", "train"]
