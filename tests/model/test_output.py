import io

import pytest

from lithier.errors import LithierError
from lithier.formats import source
from lithier.formats.reader import open_table
from lithier.formats.table import RowBlock, Table
from lithier.model.answer_columns import AnswerColumns
from lithier.model.output import PredictionWriter
from lithier.model.storage import load_model, save_model


@pytest.fixture
def model(lithier, corpus, tmp_path):
    assert lithier("train", corpus(), "--model", tmp_path / "model").exit_code == 0
    return load_model(tmp_path / "model")


def table_of(texts):
    """One block for each text, which is taken only when the block is read."""
    blocks = (RowBlock([number], [[str(number)], [text]]) for number, text in enumerate(texts))
    return Table("rows", ["id", "text"], blocks)


def ids_in(stream):
    return [int(line.split(",")[0]) for line in stream.getvalue().splitlines()[1:]]


@pytest.mark.parametrize(("n_jobs", "most_unwritten"), [(1, 0), (2, 2)])
def test_reading_stays_a_few_batches_ahead_of_writing(model, n_jobs, most_unwritten):
    stream, unwritten = io.StringIO(), []

    def texts():
        for n_read in range(30):
            unwritten.append(n_read - len(ids_in(stream)))
            yield "own0x1"

    PredictionWriter(AnswerColumns(model), n_jobs=n_jobs).write(table_of(texts()), [1], [0], stream)
    assert ids_in(stream) == list(range(30))
    assert max(unwritten) <= most_unwritten


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_rows_before_an_unreadable_one_are_written(model, n_jobs):
    def texts():
        yield from ["own0x1"] * 3
        raise LithierError("unreadable")

    with pytest.raises(LithierError, match="unreadable"):
        PredictionWriter(AnswerColumns(model), n_jobs=n_jobs).write(
            table_of(texts()), [1], [0], stream := io.StringIO()
        )
    assert ids_in(stream) == [0, 1, 2]


def test_a_large_file_comes_in_blocks_of_half_a_megabyte(write):
    path = write("a.csv", "id,text\n" + f"1,{'a' * 997}\n" * 1200)
    with open_table(source.Source(path, in_small_blocks=True)) as table:
        assert list(map(len, table.blocks)) == [500, 501, 199]


@pytest.mark.parametrize("in_small_blocks", [False, True])
def test_a_key_in_the_first_four_megabytes_is_a_column(write, in_small_blocks):
    lines = f'{{"text": "{"a" * 987}"}}\n' * 3900 + '{"text": "b", "note": "late"}\n'
    with open_table(source.Source(write("a.jsonl", lines), in_small_blocks=in_small_blocks)) as table:
        assert table.columns == ["text", "note"]
        assert table.read([1]).columns == [[""] * 3900 + ["late"]]


def test_a_file_on_standard_input_has_its_late_keys_and_one_record_for_a_bad_line(model, lithier, tmp_path):
    save_model(tmp_path / "model", model)
    line = f'{{"text": "{"a" * 987}"}}\n'
    result = lithier(
        "predict", tmp_path / "model", input=line * 900 + "{\n" + '{"text": "b", "id": "late"}\n'
    )
    assert result.stdout.splitlines()[-1].startswith("late,") and "1 line(s) were malformed" in result.stderr
