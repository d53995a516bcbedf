"""Reading Parquet: only what is needed, and nothing that unpacks too far."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lithier.errors import LithierError
from lithier.formats import source
from lithier.formats.reader import open_table
from lithier.formats.source import Source

N_ROWS = 12_345
POOLS = []  # a pool must outlive what it gave


def column(path, name):
    with open_table(Source(path)) as table:
        return table.read([table.find(name)]).columns[0]


@pytest.fixture
def pool():
    """Counts the memory that pyarrow takes."""
    default = pa.default_memory_pool()
    counting = pa.proxy_memory_pool(default)
    POOLS.append(counting)
    pa.set_memory_pool(counting)
    yield counting
    pa.set_memory_pool(default)


def repeated(n_rows, n_bytes=200_000):
    return pa.DictionaryArray.from_arrays(pa.array([0] * n_rows), pa.array(["a" * n_bytes]))


@pytest.mark.parametrize(
    "values",
    [
        repeated(5000),
        pa.DictionaryArray.from_arrays(pa.array([None, *[0] * 5000]), pa.array(["a" * 200_000])),
        pa.ListArray.from_arrays([0, 5000], repeated(5000)),
        pa.StructArray.from_arrays([repeated(5000)], ["inner"]),
    ],
    ids=["plain", "after a null", "in a list", "in a struct"],
)
@pytest.mark.parametrize("is_categorical", [False, True])
def test_a_long_repeated_value_is_refused_before_it_is_expanded(tmp_path, pool, values, is_categorical):
    path = tmp_path / "a.parquet"
    table = pa.table({"text": values, "id": range(len(values))})
    pq.write_table(table, path, compression="zstd", store_schema=is_categorical)
    with pytest.raises(LithierError, match="unpacks past the limit"):
        column(path, "text")
    assert pool.max_memory() < 20_000_000
    assert len(column(path, "id")) == len(values)


def test_a_value_that_is_repeated_as_a_prefix_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 1_000_000)
    path = tmp_path / "a.parquet"
    encoding = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY", "compression": "zstd"}
    pq.write_table(pa.table({"text": ["a" * 10_000] * 2000}), path, **encoding)
    with pytest.raises(LithierError, match="unpacks past the limit"):
        column(path, "text")


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.binary()])
def test_one_long_value_among_short_ones_is_read(tmp_path, kind):
    texts = ["a" * 200_000, *["b"] * 5000]
    pq.write_table(pa.table({"text": pa.array(texts, kind)}), tmp_path / "a.parquet")
    assert column(tmp_path / "a.parquet", "text") == texts


def test_a_large_file_is_not_held_whole(tmp_path):
    path = tmp_path / "a.parquet"
    texts = [f"{number:0200}" for number in range(200_000)]
    pq.write_table(pa.table({"text": texts}), path, compression="none")
    before = pa.total_allocated_bytes()
    with open_table(Source(path)) as table:
        for block in table.blocks:
            assert block.columns[0] == texts[block.lines[0] - 1 : block.lines[-1]]
            assert pa.total_allocated_bytes() - before < path.stat().st_size / 4


def test_columns_line_up_whenever_they_are_asked_for(tmp_path, write):
    path = tmp_path / "a.parquet"
    texts = [f"t{number}" for number in range(N_ROWS)]
    arrays = [pa.array(range(N_ROWS)), pa.array(texts).dictionary_encode(), pa.array(texts)]
    pq.write_table(pa.table(arrays, ["n", "kind", "text"]), path, row_group_size=3000)
    for each in path, write("a.parquet.gz", gzip.compress(path.read_bytes())):
        with open_table(Source(each)) as table:
            blocks = list(table.blocks)
        for block in blocks[1], blocks[2], blocks[0]:
            numbers = [line - 1 for line in block.lines]
            assert block.columns[0] == list(map(str, numbers))
            assert block.columns[1] == block.columns[2] == [texts[number] for number in numbers]


@pytest.mark.filterwarnings("ignore::lithier.errors.LithierWarning")
def test_names_that_repeat_or_have_dots(tmp_path):
    arrays = [pa.array(["p"]), pa.array(["q"]), pa.array([{"b": "r"}]), pa.array(["s"])]
    pq.write_table(pa.table(arrays, ["x", "x", "a", "a.b"]), tmp_path / "a.parquet")
    with open_table(Source(tmp_path / "a.parquet")) as table:
        assert next(table.rows).cells == ["p", "q", '{"b": "r"}', "s"]


def test_a_folder_reads_only_the_needed_columns(tmp_path):
    part = tmp_path / "table" / "year=2020" / "part.parquet"
    part.parent.mkdir(parents=True)
    pq.write_table(pa.table({"huge": repeated(5000), "text": ["t"] * 5000}), part)
    assert column(tmp_path / "table", "text") == ["t"] * 5000
    assert column(tmp_path / "table", "year") == ["2020"] * 5000
