"""The class and the types of a table of features."""

from datetime import time, timedelta

import pytest
from openpyxl import Workbook

from lithier import LithierError
from lithier.formats.feature_table import read_features
from lithier.formats.source import Source
from lithier.formats.writer import write_columns
from lithier.outputs import Output


@pytest.fixture
def column(write):
    """The numbers that these cells of a CSV file are."""

    def read(cells, delimiter=";"):
        rows = [f"{cell}{delimiter}{'ab'[n % 2]}\n" for n, cell in enumerate(cells)]
        return (
            read_features(Source(write("a.csv", f"x{delimiter}class\n" + "".join(rows)))).frame["x"].tolist()
        )

    return read


def sheet(path, values, number_format):
    book = Workbook()
    book.active.append(["x", "class"])
    for line, value in enumerate(values, 2):
        book.active.append([value, "ab"[line % 2]])
        book.active.cell(line, 1).number_format = number_format
    book.save(path)
    return Source(path)


@pytest.mark.parametrize("number_format", ["h:mm:ss", "[h]:mm"])
def test_times_and_durations_in_a_workbook_are_days(tmp_path, number_format):
    source = sheet(tmp_path / "a.xlsx", [time(6), timedelta(hours=36), time(18)], number_format)
    assert read_features(source).frame["x"].tolist() == [0.25, 1.5, 0.75]


def test_times_and_durations_as_text_are_days(column):
    cells = [
        "6:00",
        "06:00:00.0",
        "12:00 AM",
        "6:00 pm",
        "36:00:00",
        "1 days 12:00:00",
        "-1 day, 18:00:00",
        "-6:00",
    ]
    assert column(cells) == [0.25, 0.25, 0, 0.75, 1.5, 1.5, -0.25, -0.25]


def test_a_format_pads_a_number_and_never_rounds_it(tmp_path):
    data = read_features(sheet(tmp_path / "a.xlsx", [1.5, 1.504, -2, 0.1 + 0.2], "00.00"))
    write_columns(Output(tmp_path / "b.xlsx"), data.table, data.rows, data.table.columns)
    assert data.rows.column(0) == ["01.50", "1.504", "-02.00", "00.30"]
    assert read_features(Source(tmp_path / "b.xlsx")).rows.column(0)[:2] == ["01.50", "1.504"]
    assert data.frame["x"].tolist() == [1.5, 1.504, -2, 0.3]


@pytest.mark.parametrize("cells", [["01/02/2024", "02/01/2024"], ["1.234", "950"], ["1,234", "950"]])
def test_two_readings_that_order_the_rows_differently_are_refused(column, cells):
    with pytest.raises(LithierError, match=r"line 2: .* can be read in two ways"):
        column(cells)


@pytest.mark.parametrize(
    ("pattern", "dates"),
    [
        ("MM/dd/yyyy", ["01/02/1970", "02/01/1970"]),
        ("yyyyMMdd", ["19700102", "19700201"]),
        ("d MMM yy 'at' h a", ["2 Jan 70 at 12 AM", "1 Feb 70 at 12 AM"]),
    ],
)
def test_the_date_format_that_arff_declares_is_used(write, pattern, dates):
    head = f'@relation r\n@attribute day date "{pattern}"\n'
    head += "@attribute ref string\n@attribute class {{a,b}}\n@data\n"
    frame = read_features(Source(write("a.arff", head + "'{}',01,a\n'{}',1,b\n".format(*dates)))).frame
    assert frame["day"].tolist() == [1, 31] and frame["ref"].tolist() == ["01", "1"]
    with pytest.raises(LithierError, match=r"line 6: .*does not match"):
        read_features(Source(write("a.arff", head + "soon,1,a\n")))


@pytest.mark.filterwarnings("ignore:.*are not features")
@pytest.mark.parametrize(("name", "delimiter"), [("a.tab", "\t"), ("a.csv", ",")])
def test_oranges_header_of_one_line(write, name, delimiter):
    content = "C#depth,cD#plant,m#note,i#copy,D#bed,C# level\n1,fern,x,0,1,1\n2,moss,y,1,2,1\n"
    data = read_features(Source(write(name, content.replace(",", delimiter))))
    assert (data.target, data.labels.tolist()) == ("plant", ["fern", "moss"])
    assert data.frame.dtypes.astype(str).to_dict() == {
        "depth": "float64",
        "bed": "category",
        "C# level": "float64",
    }


def test_a_hash_in_an_ordinary_name_stays(write):
    assert list(read_features(Source(write("a.csv", "S#1,S#2,class\n1,2,a\n3,4,b\n"))).frame) == [
        "S#1",
        "S#2",
    ]


@pytest.mark.parametrize("header", ["category,x,sold", "sold,x,customer"])
def test_a_doubtful_class_column_must_be_named(write, header):
    cells = {"category": "c{1}", "x": "{0}.5", "sold": "s{1}", "customer": "name{0}"}
    line = ",".join(map(cells.get, header.split(","))) + "\n"
    source = Source(write("a.csv", header + "\n" + "".join(line.format(n, n % 2) for n in range(20))))
    with pytest.raises(LithierError, match="--target"):
        read_features(source)
    assert read_features(source, "sold").target == "sold"
