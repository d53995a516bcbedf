"""`predict` on a pipe: each record is answered at once, and a malformed line of JSON or text as an error."""

import csv
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import openpyxl
import pytest

from lithier.text.inputs import MAX_TEXT_LENGTH

PATIENCE = 120  # seconds, after which a process that is waiting for more has failed
JSON, UTF8 = ("--format", "jsonl"), ("--encoding", "utf-8")
OAK, CAFE = b'{"id": 1, "text": "oak"}\n', '{"id": 2, "text": "café"}\n'.encode()
MALFORMED_JSON = [
    b"oak\n",
    b'{"id": 3, "text": "oa\n',
    b"5\n",
    b'"oak"\n',
    b"[1, 2]\n",
    b"[1, 2\n",
    b"[]\n",
    b'{"text": ' + b"[" * 200 + b"]" * 200 + b"}\n",
    b"[" * 20_000 + b"\n",
    b'{"other": "\xff", "text": "oak"}\n',
    b"\xff\xfe\n",
]


@pytest.fixture
def model(lithier, write, tmp_path):
    rows = "text,label\n" + "".join(f"oak a{i},tree\ncafé a{i},drink\ntax a{i},money\n" for i in range(20))
    assert lithier("train", write("train.csv", rows), "--model", tmp_path / "model", "--cv", 2).exit_code == 0
    return tmp_path / "model"


@pytest.fixture
def piped(lithier, model, tmp_path):
    """Send everything through a named pipe in one write."""
    if not hasattr(os, "mkfifo"):
        pytest.skip("needs named pipes")
    os.mkfifo(path := tmp_path / "pipe")

    def call(content, *arguments):
        with ThreadPoolExecutor(1) as writer:
            writer.submit(path.write_bytes, content)
            return lithier("predict", model, path, *arguments)

    return call


@contextmanager
def conversation(model, *arguments):
    """Start `predict`. Its `ask` sends some bytes, and waits for that many lines of output."""
    command = [sys.executable, "-m", "lithier", "predict", model, *arguments]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with ThreadPoolExecutor(1) as waiter, subprocess.Popen(command, **pipes) as process:

        def ask(sent, n_lines=1):
            process.stdin.write(sent)
            process.stdin.flush()
            return [waiter.submit(process.stdout.readline).result(PATIENCE).decode() for _ in range(n_lines)]

        process.ask = ask
        try:
            yield process
            rest, process.messages = process.communicate(timeout=PATIENCE)
            assert rest == b""
        finally:
            process.kill()


def outcomes(lines):
    """Return each JSON record's flag, or else its label."""
    lines = lines.splitlines() if isinstance(lines, str) else lines
    return [record["flag"] or record["label"] for record in map(json.loads, lines)]


def test_each_json_line_is_answered_before_the_next_is_sent(model):
    with conversation(model, *JSON, "--input-format", "jsonl") as process:
        for line in MALFORMED_JSON:  # before the keys are known
            assert outcomes(process.ask(line)) == ["error"]
        assert outcomes(process.ask(b"{}\n")) == ["empty"]
        [sound] = process.ask(CAFE)
        assert (json.loads(sound)["id"], json.loads(sound)["label"]) == (2, "drink")
        for index, line in enumerate([*MALFORMED_JSON, b"[\n", b'[{"text": "oak"}]\n']):
            record = json.loads(*process.ask(line))
            assert record.pop("error").startswith(f"standard input, line {14 + 2 * index}: ")
            assert record == dict.fromkeys(json.loads(sound)) | {"flag": "error"}
            assert process.ask(CAFE) == [sound]
        assert outcomes(process.ask(b'{"id": 4}\n')) == ["empty"]
    assert process.returncode == 1
    assert process.messages.count(b"standard input, line") == 10 and b"24 line(s)" in process.messages


def test_each_csv_row_is_answered_before_the_next_is_sent(model):
    with conversation(model, *JSON) as process:
        assert outcomes(process.ask(b"id,text\n1,tax\n")) == ["money"]
        assert outcomes(process.ask(b'2,tax\n3,"oak\n')) == ["money"]  # the open quote holds back no other
        assert outcomes(process.ask(b'oak"\n')) == ["tree"]
        assert outcomes(process.ask("4,café\n".encode())) == ["drink"]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"2,oak,ash\n", "the cell 'ash' has no column name"),
        (b'2,"oak" and ash\n', "a double quote opens a cell"),
        (b'2,"oak\n', "a double quote opens a cell"),
        (b"2,oak \xff\n", "this is not utf-8"),
    ],
)
def test_a_malformed_csv_record_ends_the_run_after_the_rows_before_it(piped, line, cause):
    result = piped(b"id,text\n1,oak\n" + line + b"3,tax\n", *JSON, *UTF8)
    assert (result.exit_code, outcomes(result.stdout)) == (1, ["tree"])
    assert f"line 3: {cause}" in result.stderr


def test_a_quote_that_is_open_in_the_first_rows_of_a_tsv_pipe_is_waited_for(model):
    with conversation(model, *JSON) as process:
        process.ask(b'id\ttext\n1\t"oak\n', 0)
        time.sleep(2)  # for the rest to come apart, once the process has started
        assert outcomes(process.ask(b'oak"\n2\ttax\n', 2)) == ["tree", "money"]


def test_an_open_quote_in_one_column_is_waited_for_unless_nothing_is_quoted(model):
    with conversation(model, *JSON, "--input-format", "csv") as process:
        assert outcomes(process.ask(b'text\ntax\n"oak\n')) == ["money"]
        process.ask(b"oak\n", 0)
    assert process.returncode == 1 and b"line 3: a double quote" in process.messages
    assert b"--quoting none" in process.messages
    with conversation(model, *JSON, "--input-format", "csv", "--quoting", "none") as process:
        assert outcomes(process.ask(b'text\n"oak\n') + process.ask(b"tax\n")) == ["tree", "money"]


def test_a_bad_byte_in_the_first_line_is_an_error_where_the_encoding_is_named(model):
    with conversation(model, *JSON, *UTF8) as process:
        assert outcomes(process.ask(b"oak \xff\n") + process.ask("café\n".encode())) == ["error", "drink"]


@pytest.mark.parametrize("named", [(), ("--id", "id")])
def test_csv_output_keeps_the_header_that_a_malformed_first_line_got(model, named):
    with conversation(model, *named) as process:
        error, sound = csv.DictReader(process.ask(b'{"id\n', 2) + process.ask(OAK), strict=True)
    assert set(error.values()) == {"", "error"} and sound["label"] == "tree" and None not in sound
    assert sound.get("id") == ("1" if named else None)
    assert (b"'id' is not copied" in process.messages) == (not named)


def test_a_first_record_without_a_text_does_not_hide_the_later_texts(model):
    with conversation(model, *JSON) as process:
        assert outcomes(process.ask(b'{"id": 0}\n') + process.ask(OAK)) == ["empty", "tree"]
    assert process.returncode == 0


def test_a_line_that_only_looks_like_the_start_of_an_array_lets_go_of_the_next(model):
    with conversation(model, *JSON) as process:
        process.ask(b'[{"text": "oak"\n', 0)
        assert outcomes(process.ask(CAFE, 2)) == ["error", "drink"]


@pytest.mark.parametrize("line", MALFORMED_JSON, ids=range(len(MALFORMED_JSON)))
def test_the_lines_that_arrive_with_a_malformed_one_keep_their_answers(piped, line):
    flags = (*JSON, *UTF8, "--input-format", "jsonl", "--top-k", 2, "--explain")
    result = piped(line + OAK + line + CAFE, *flags)
    assert outcomes(result.stdout) == ["error", "tree", "error", "drink"] and result.exit_code == 1
    assert result.stdout.splitlines()[1:4:2] == piped(OAK + CAFE, *flags).stdout.splitlines()


@pytest.mark.parametrize("first", [b'{"text\n', b"{'text': 'oak'}\n", b"{text: 1}\n", b"{\n"])
def test_a_broken_object_shows_the_format(piped, first):
    assert outcomes(piped(first + OAK, *JSON).stdout) == ["error", "tree"]


@pytest.mark.parametrize(
    "content",
    [
        b'[{"text": "oak"}, {"text": "tax"}]',
        b'[{"text": "oak"},\n{"text": "tax"}]\n',
        json.dumps([{"text": "oak"}, {"text": "tax"}], indent=2).encode(),
        "oak é été\ntax à côté\n".encode("cp1252"),
        "oak\ntax\n".encode("utf-16"),
        b'id\ttext\n1\t"oak\n2\ttax\n',
    ],
)
def test_what_a_file_may_hold_is_not_malformed(piped, content):
    result = piped(content, *JSON)
    assert outcomes(result.stdout) == ["tree", "money"] and result.exit_code == 0


@pytest.mark.parametrize(
    "content",
    [
        b"__label__a oak\n__label__a \xff\n__label__b tax\n",
        b"oak\n" + b"x" * (MAX_TEXT_LENGTH + 1) + b"\ntax\n",
    ],
)
def test_other_malformed_lines(piped, content):
    assert outcomes(piped(content, *JSON, *UTF8).stdout) == ["tree", "error", "money"]


def test_a_later_line_is_not_taken_for_a_byte_order_mark(piped):
    found = outcomes(piped(b"oak\n\xff\xfe\ntax\n", *JSON).stdout)
    assert found[::2] == ["tree", "money"]


def test_a_malformed_row_of_arff_ends_the_run(piped):
    result = piped(b"@attribute text string\n@data\noak\n'ash\ntax\n", *JSON, "--input-format", "arff")
    assert result.exit_code == 1 and "line 4: this is not valid ARFF" in result.stderr


def test_a_line_too_long_to_hold(piped, monkeypatch):
    monkeypatch.setattr("lithier.formats.text_file.MAX_LINE_LENGTH", 1000)
    result = piped(b"oak\n" + b"x" * 500_000 + b"\ntax\n", *JSON)
    assert outcomes(result.stdout) == ["tree", "error", "money"] and "line 2: it is past" in result.stderr


def test_a_malformed_header_ends_the_reading(piped):
    result = piped(b"id,text,\xff\n1,oak,x\n", *UTF8)
    assert (result.exit_code, result.stdout) == (1, "") and "line 1: this is not utf-8" in result.stderr


def test_an_output_file_is_written_whole(piped, tmp_path):
    assert piped(b'{"id\n' + OAK, "--out", tmp_path / "out.xlsx").exit_code == 1
    names, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    error, sound = (dict(zip(names, row, strict=True)) for row in rows)
    assert (error["flag"], sound["id"], sound["label"]) == ("error", 1, "tree")
    assert piped(b'{"id\n', "--out", tmp_path / "out.jsonl", "--keep", "town").exit_code == 1
    assert outcomes((tmp_path / "out.jsonl").read_text()) == ["error"]


def test_error_records_are_not_drift(piped):
    result = piped(OAK + b"?\n" * 300, *JSON)
    assert "300 line(s) were malformed" in result.stderr and "mean probability" not in result.stderr


def test_a_file_and_the_other_commands_still_stop(lithier, model, write, tmp_path):
    content, out = b'{"text": "oak", "label": "tree"}\n5\n', tmp_path / "out.csv"
    for result in (
        lithier("predict", model, write("a.jsonl", content), "--out", out),
        lithier("train", "-", "--model", out, input=content),
        lithier("evaluate", model, "-", input=content),
    ):
        assert result.exit_code == 1 and "line 2: expected an object" in result.stderr and not out.exists()


@pytest.mark.parametrize(
    ("first", "outcome"),
    [
        (b'{"ping": true}\n', "empty"),
        (b'{"id": 1, "a": 2, "b": 3}\n', "empty"),
        (b'{"txet": "tax"}\n', "money"),
    ],
)
def test_an_odd_first_record_does_not_spoil_the_later_ones(model, first, outcome):
    with conversation(model, *JSON, "--keep", "town") as process:
        assert outcomes(process.ask(first) + process.ask(OAK)) == [outcome, "tree"]
