"""The dialect of delimited text: what is inferred, the flag for each part, and the strict reading by it."""

import itertools
import json
import sys
import tracemalloc
import warnings

import pytest

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.formats import records, source
from lithier.formats.corpus import read_texts
from lithier.formats.feature_table import read_features
from lithier.formats.reader import open_table
from lithier.formats.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::lithier.errors.LithierWarning")

FILLER = "plain words\tx\n" * 400


def rows_of(path, **options):
    with open_table(Source(path, **options)) as table:
        return [table.columns, *(row.cells for row in table.rows)]


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        ("a^b\n1,2^3\n", {"delimiter": "^"}, [["a", "b"], ["1,2", "3"]]),
        ("a,b\n1,2\n", {"delimiter": "none"}, [["a,b"], ["1,2"]]),
        ("a,b\tc\n1,2\t3\n", {"delimiter": ","}, [["a", "b\tc"], ["1", "2\t3"]]),
        ("a,b\tc\n1,2\t3\n", {"delimiter": r"\t"}, [["a,b", "c"], ["1,2", "3"]]),
        (" a \t b\nx  y \n", {"delimiter": "spaces"}, [["a", "b"], ["x", "y"]]),
        ("sep=;\na;b,c\n1;2,3\n", {"delimiter": ","}, [["a;b", "c"], ["1;2", "3"]]),
        ('a,b\n"x" y,"z\n', {"quoting": "none"}, [["a", "b"], ['"x" y', '"z']]),
        ('a\tb\nx\t"y\nz\tw"\n', {"quoting": "double"}, [["a", "b"], ["x", "y\nz\tw"]]),
        ('"Best" of;2024\nx;y\na,b\nc,d\n', {"header_row": 3}, [["a", "b"], ["c", "d"]]),
        ("x,y\n1,2\n", {"header_row": 2, "header": False}, [["column1", "column2"], ["1", "2"]]),
        ("2019,7\n1,2\n", {"header_row": 1}, [["2019", "7"], ["1", "2"]]),
    ],
)
def test_what_is_declared_is_taken_without_a_warning(write, content, options, rows):
    with warnings.catch_warnings(action="error"):
        assert rows_of(write("a.csv", content), **options) == rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"delimiter": "::"}, "is no delimiter"),
        ({"delimiter": '"'}, "is no delimiter"),
        ({"delimiter": ""}, "is no delimiter"),
        ({"header_row": 2}, "no table starts on line 2"),
        ({"header_row": 9}, "no table starts on line 9"),
    ],
)
def test_a_declaration_that_cannot_hold(write, options, message):
    with pytest.raises(LithierError, match=message):
        rows_of(write("a.csv", "a,b\n\n1,2\n"), **options)


def test_each_part_is_a_flag_and_a_key(lithier, run, write, tmp_path):
    rows = "".join(f'"own{n % 2} any{n}^kind{n % 2}\n' for n in range(20))
    path = write("a.txt", "one^two\ntext^label\n" + rows)
    flags = ["--delimiter", "^", "--quoting", "none", "--header-row", 2]
    assert (
        "20 texts ('text') in 2 classes" in lithier("train", path, *flags, "--model", tmp_path / "m").stdout
    )
    assert not lithier("init", path, *flags, "--out", tmp_path / "a.yaml").exit_code
    written = (tmp_path / "a.yaml").read_text()
    assert all(key in written for key in ('delimiter: "^"', 'quoting: "none"', "header_row: 2"))
    config = "dataset: {path: a.txt, delimiter: ^, quoting: none, header_row: 2}\nclassifier: svm"
    assert run(config).table()[["instances", "accuracy"]].values.tolist() == [[20, 1]]
    assert "should be one character" in run(config.replace("^", "'^^'"), fails=True).stderr


def test_a_declared_dialect_makes_a_table_of_what_would_be_plain_lines(write):
    with open_table(Source(write("a.txt", "id^words\n1^it leaks\n"), delimiter="^"), ["text"]) as table:
        assert table.columns == ["id", "words"]


def test_a_missing_column_names_the_delimiter_that_was_inferred(write):
    with (
        pytest.raises(LithierError, match="read with --delimiter ';'"),
        open_table(Source(write("a.csv", "a;b\n1;2\n"))) as table,
    ):
        table.find("text")


def test_a_stray_quote_anywhere_in_a_tsv_file_means_that_nothing_is_quoted(write, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1000)
    path = write("a.tsv", f'text\tlabel\n"whole"\tx\n{FILLER}"so" she said\ty\n')
    with pytest.warns(LithierWarning, match="--quoting none"):
        texts = read_texts(Source(path)).texts
    assert (texts[0], texts[-1], len(texts)) == ('"whole"', '"so" she said', 402)


def test_a_tsv_file_with_quoted_line_breaks_and_a_stray_quote_is_refused(write):
    with pytest.raises(LithierError, match="line 404: a double quote"):
        rows_of(write("a.tsv", f'text\tlabel\n"two\nlines"\tx\n{FILLER}"so" she said\ty\n'))


@pytest.mark.parametrize("line", ['"so" she said,y\n', '"open,y\nplain,x\n', 'x,"open\n'])
@pytest.mark.parametrize("delimiter", ",;")
def test_broken_quoting_in_csv_is_an_error_that_names_the_flag(write, line, delimiter):
    content = f"text,label\nplain,x\n{line}".replace(",", delimiter)
    with pytest.raises(LithierError, match=r"line 3: a double quote.*--quoting none"):
        rows_of(write("a.csv", content))


def test_backslashes_before_quotes_are_found_late_and_spare_the_others(write):
    content = '"text","label"\n"C:\\new","x"\n' + '"plain","x"\n' * 400 + '"a \\"b\\" c","y"\n'
    texts = read_texts(Source(write("a.csv", content))).texts
    assert (texts[0], texts[-1]) == ("C:\\new", 'a "b" c')


@pytest.mark.parametrize("header", ["label, text", "label,text"])
def test_a_space_before_a_quoted_cell(write, header):
    path = write("a.csv", f'Title\n\n{header}\nx, "one,\nand\ntwo"\ny, three\n')
    assert rows_of(path)[1:] == [["x", "one,\nand\ntwo"], ["y", "three"]]


def test_a_title_of_words_above_quoted_tabs_or_one_column(write):
    rows = '"x"\t"y"\t"class"\n' + '"1"\t"2"\t"a"\n' * 4
    assert rows_of(write("a.tsv", f"Plants of May\n\n{rows}"))[0] == ["x", "y", "class"]
    assert rows_of(write("a.csv", "Calls of May\n\ntext\nit leaks\n")) == [["text"], ["it leaks"]]


@pytest.mark.parametrize("delimiter", ["\t", "\t ", "|", "| "])
@pytest.mark.parametrize(("title", "end"), [("", ""), ("", ","), ("Export,,\n", ""), ('Of "May"\n', "")])
def test_no_row_is_lost_between_two_stray_quotes(write, delimiter, title, end):
    content = f'{title}text,label\n"big box,a\nmiddle,b\nscreen 15",a\nlast,b{end}\n'
    source = Source(write("a.txt", content.replace(",", delimiter)))
    if "|" in delimiter:
        with pytest.raises(LithierError, match=r"give --quoting none; if not, --quoting double"):
            read_texts(source)
        source = source._replace(quoting="none")
    assert read_texts(source).texts == ['"big box', "middle", 'screen 15"', "last"]


@pytest.mark.parametrize(
    ("delimiter", "cell"), [("\t", "Error\n\tat a\n\tat b"), ("|", "hi\nAnn | Boss | Acme")]
)
def test_a_quoted_cell_may_have_the_delimiter_in_its_later_lines(write, delimiter, cell):
    content = f'label,text\na,plain\nb,"{cell}"\na,plain\n'.replace(",", delimiter)
    assert rows_of(write("a.txt", content))[2] == ["b", cell]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_space_before_a_quoted_cell_is_found_late(write, encoding):
    content = "text,label\n" + "plain,x\n" * 400 + 'added, "y, z"\n'
    assert rows_of(write("a.csv", content.encode(encoding)))[-1] == ["added", "y, z"]


def test_quoted_names_above_aligned_rows(write):
    assert rows_of(write("a.txt", '"a" "b"\n1\t2\n13\t4\n')) == [["a", "b"], ["1", "2"], ["13", "4"]]


def test_a_cell_past_the_limit(write, monkeypatch):
    monkeypatch.setattr(records, "MAX_CELL_LENGTH", 1000)
    previous = records.csv.field_size_limit(1000)
    try:
        with pytest.raises(LithierError, match="line 3: a cell is past the limit of 1,000"):
            rows_of(write("a.csv", 'text,label\na,b\n"' + "long\n" * 500 + '",c\n'))
    finally:
        records.csv.field_size_limit(previous)


def peak_bytes(read):
    tracemalloc.start()
    try:
        return read(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [("{0}text,label\n{0}a,b\n{0}c,d\n{0}", 2), ("text\na\n{0}{0}{0}", 1)],
    ids=["anywhere", "after one column"],
)
def test_blank_lines_take_no_memory(write, monkeypatch, content, n_rows):
    monkeypatch.setattr(source, "BLOCK_BYTES", 10_000)
    rows_of(write("warm.csv", "a,b\n1,2\n"))
    path = write("a.csv", content.format("\n" * 100_000))
    rows, peak = peak_bytes(lambda: rows_of(path))
    assert len(rows) == 1 + n_rows
    assert peak < 1_000_000  # a row for each would take 50 MB


def test_a_run_of_blank_lines_is_as_many_rows_where_they_are_kept(write):
    with open_table(Source(write("a.csv", "id,text\n1,a\n\n\n\n2,b\n\n"), keep_empty=True)) as table:
        assert [row.line for row in table.rows] == [2, 3, 4, 5, 6, 7]
    assert rows_of(write("b.csv", "text\na\n\n\nb\n\n")) == [["text"], ["a"], [""], [""], ["b"]]


def test_the_work_on_a_wide_header_grows_as_its_width(write):
    def n_steps(width):
        names = ",".join(f"c{i}" for i in range(width))
        rows = "".join(f"own{n % 2} any{n},kind{n % 2}{',1' * width}\n" for n in range(4))
        path = write("a.csv", f"text,label,{names}\n{rows}")
        steps = itertools.count()
        sys.setprofile(lambda *_: next(steps))
        try:
            assert len(read_texts(Source(path)).texts) == 4
        finally:
            sys.setprofile(None)
        return next(steps)

    assert n_steps(1000) < 11 * n_steps(100)


def test_only_the_needed_keys_of_json_are_read(write):
    lines = [json.dumps({"text": f"word{n}", "label": "ab"[n % 2], f"own{n}": 1}) for n in range(5000)]
    path = write("a.jsonl", "\n".join(lines))
    data, peak = peak_bytes(lambda: read_texts(Source(path)))
    assert data.texts == [f"word{n}" for n in range(5000)]
    assert peak < 30_000_000  # the pointers to all its cells would take 200 MB
    with pytest.raises(LithierError, match="5,002 keys, and its records have so few of them in common"):
        read_features(Source(path))
