import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from lithier.formats.corpus import read_texts
from lithier.formats.reader import open_table
from lithier.formats.source import Source

pytestmark = pytest.mark.filterwarnings("ignore::lithier.errors.LithierWarning")
PATIENCE = 30  # seconds, after which a reader that is waiting for more has failed


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input, and a thread for the other end."""
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, ThreadPoolExecutor(1) as thread, os.fdopen(writing, "wb", 0) as writer:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield writer, thread


def batches(**options):
    with open_table(Source(Path("-"), **options), headers=["text", "subject"]) as table:
        table.peek()
        yield from table.batches([0], 1000, 1_000_000)


@pytest.mark.parametrize(
    ("exchanges", "options"),
    [
        ({"one\n": ["one"], "\n": [""], "café\r\n": ["café"]}, {}),
        ({'{"text": "one"}\n': ["one"], '{"text": "two"}\n': ["two"]}, {}),
        ({"id,text\n1,one\n": ["1", "one"], '2,"a\nb"\n': ["2", "a\nb"], "3,c\n": ["3", "c"]}, {}),
        ({"1\tone\n": ["1", "one"], "2\ttwo\n": ["2", "two"]}, {"header": False}),
        ({"text\none\n": ["one"], "\n": [""]}, {"format": "csv"}),
        ({"__label__a one\n": ["one", "a"], "two\n": ["two", ""]}, {}),
    ],
)
def test_each_row_is_given_before_the_next_line_is_written(pipe, exchanges, options):
    writer, thread = pipe
    arriving = batches(**options)
    for sent, cells in exchanges.items():
        answer = thread.submit(next, arriving)
        for byte in sent.encode():
            writer.write(bytes([byte]))
        assert [row.cells for row in answer.result(PATIENCE)] == [cells]
    writer.close()
    assert thread.submit(list, arriving).result(PATIENCE) == []


def test_rows_that_have_arrived_together_share_a_batch(pipe):
    writer, _ = pipe
    writer.write(b"word\n" * 800)
    writer.close()
    assert list(map(len, batches())) == [800]


def test_training_reads_a_pipe_as_it_reads_a_file(pipe):
    writer, thread = pipe
    data = thread.submit(read_texts, Source(Path("-")))
    for line in ("Faults in May\n", "\n", "text;label\n", "le toit a été abîmé;toit\n"):
        writer.write(line.encode("cp1252"))
    writer.close()
    assert data.result(PATIENCE).texts == ["le toit a été abîmé"]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("Faults in May\n\nid,text\n1,leak\n", ["id", "text"]),
        ("id, text\n1, leak\n", ["id", "text"]),
        ("text, please\ncall me\n", ["text"]),
        ("call me\ntext,please\n", ["text"]),
    ],
)
def test_a_table_is_told_from_plain_lines_by_its_header(write, content, columns):
    with open_table(Source(write("a.txt", content)), headers=["text"]) as table:
        assert table.columns == columns


@pytest.mark.parametrize(
    ("limits", "sizes"), [((6, 11), [6]), ((5, 11), [3, 3]), ((6, 4), [3, 1, 2]), ((6, 1), [1] * 6)]
)
def test_batches_keep_within_both_limits(write, limits, sizes):
    with open_table(Source(write("a.txt", "a\nb\nc\nlonger\nd\ne\n"), format="lines")) as table:
        assert list(map(len, table.batches([0], *limits))) == sizes
