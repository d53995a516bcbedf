import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lithier import escape
from lithier.formats.lines import delimited_lines, json_lines
from lithier.formats.table import TypedCell

CELLS = st.text("a1,\t\"'=-@\r\n%é\x9b\u2028", max_size=4)
ROWS = st.lists(st.tuples(CELLS, CELLS), min_size=1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scores_are_written_as_python_rounds_them(dtype):
    random = np.random.default_rng(0)
    ties = (random.integers(0, 10**6, 2000) + 0.5) / 1e6
    edges = [0, 1, 0.5, 0.12, 1e-7, 1e-6, 9.94e-5, 9.96e-5, 1e-4, 0.9999996, 1 / 128, -0.25, 12.3456789]
    scores = np.concatenate([random.random(5000), random.random(2000) ** 9, ties, edges]).astype(dtype)
    assert list(delimited_lines([scores], ",")) == [str(round(score, 6)) for score in scores.tolist()]


def test_missing_values_numbers_and_formulas():
    columns = [[None, -3, "-3", "-x"], np.array([np.nan, 0.5, 0.000012, 1])]
    assert list(delimited_lines(columns, "\t")) == ["\t", "-3\t0.5", "-3\t1.2e-05", "'-x\t1.0"]


def test_a_lone_carriage_return_and_a_tab_are_quoted():
    assert delimited_lines([["a\rb", "a\tb"], ["c", None]], ",") == ['"a\rb",c', '"a\tb",']
    assert delimited_lines([["a\rb", "a\tb"], ["c,d", None]], "\t") == ['"a\rb"\tc,d', '"a\tb"\t']


def test_an_empty_cell_alone_is_no_blank_line():
    assert delimited_lines([["", "a"]], ",") == ['""', "a"]


def test_json_keeps_the_types_of_stored_cells():
    cells = [TypedCell.of("7", 7), TypedCell.of("true", True), TypedCell.of("", float("nan")), "7", ["\x9b"]]
    assert list(json_lines(["100%"], [cells])) == [
        f'{{"100%": {value}}}' for value in ("7", "true", "null", '"7"', r'["\u009b"]')
    ]


@settings(derandomize=True)
@given(ROWS, st.sampled_from(",\t"))
def test_the_csv_module_reads_back_each_guarded_cell(rows, delimiter):
    text = "\n".join(delimited_lines(list(zip(*rows, strict=True)), delimiter))
    read = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True)
    assert list(read) == [list(map(escape.csv_cell, row)) for row in rows]


@settings(derandomize=True)
@given(ROWS)
def test_the_json_module_reads_back_each_row(rows):
    lines = list(json_lines(["a", "%s"], list(zip(*rows, strict=True))))
    assert list(map(json.loads, lines)) == [{"a": first, "%s": second} for first, second in rows]
    assert all(map(str.isprintable, lines))
