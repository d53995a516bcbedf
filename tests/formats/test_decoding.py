import gzip
import io
import lzma
import warnings
import zipfile

import pytest
from openpyxl import Workbook

from lithier import LithierError
from lithier.errors import LithierWarning
from lithier.formats import source, text_file
from lithier.formats.corpus import read_texts
from lithier.formats.source import Source

ROWS = {
    "gbk": [("这家餐厅的菜很好吃，服务也很周到", "满意"), ("等了两个小时还没有上菜，太失望了", "不满")],
    "cp1251": [("поезд опоздал на два часа", "жалоба"), ("спасибо за быструю помощь", "благодарность")],
    "cp1250": [("pociąg spóźnił się o dwie godziny", "zażalenie"), ("dziękuję za szybką pomoc", "pochwała")],
    "cp1252": [("le train est arrivé très en retard", "réclamation"), ("ça coûte 5 €", "à vérifier")],
}


def as_csv(rows):
    return "text,label\n" + "".join(f"{text},{label}\n" for text, label in rows)


@pytest.mark.parametrize("encoding", ROWS)
def test_a_code_page_is_found_and_named_with_a_word(write, encoding):
    rows = ROWS[encoding] * 3
    with pytest.warns(LithierWarning, match=r"is read as (cp125.|gb18030): line 2 then has '.+--encoding"):
        data = read_texts(Source(write("a.csv", as_csv(rows).encode(encoding))))
    assert list(zip(data.texts, data.labels, strict=True)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_unicode_gets_no_warning(write, encoding):
    with warnings.catch_warnings(action="error"):
        data = read_texts(Source(write("a.csv", as_csv(ROWS["cp1252"]).encode(encoding))))
    assert data.labels == ["réclamation", "à vérifier"]


@pytest.mark.parametrize("language", ROWS)
@pytest.mark.parametrize("n_before", [0, 8])
@pytest.mark.parametrize("stray", [b"it\x92s,b\n", "très abîmé,b\n".encode("cp1252"), b"cut \xe6\x97,b\n"])
def test_utf8_with_stray_bytes_is_an_error_with_their_line(
    lithier, write, tmp_path, language, n_before, stray
):
    lines = as_csv(ROWS[language] * 4).encode().splitlines(keepends=True)
    lines.insert(1 + n_before, stray)
    result = lithier("train", write("a.csv", b"".join(lines)), "--model", tmp_path / "model")
    assert result.exit_code == 1
    assert f"a.csv, line {n_before + 2}: this is not utf-8 text" in result.stderr


def test_a_code_page_whose_commonest_label_looks_like_utf8_is_read(write):
    assert "女".encode("gbk").decode()
    content = as_csv([*ROWS["gbk"], *[("nurse", "女")] * 200])
    with pytest.warns(LithierWarning, match="is not UTF-8"):
        assert text_file.read_text(write("a.csv", content.encode("gbk"))) == content


def test_ascii_with_one_byte_of_a_code_page_is_read(write):
    content = as_csv([("it\u2019s broken", "a"), ("it works", "b")])
    with pytest.warns(LithierWarning, match="read as cp1252"):
        assert text_file.read_text(write("a.csv", content.encode("cp1252"))) == content


@pytest.mark.parametrize("name", ["klingon", "hex", "\0"])
def test_an_unknown_encoding(write, name):
    with pytest.raises(LithierError, match="no text encoding"):
        read_texts(Source(write("a.csv", "text,label\na,b\n"), name))


def test_a_folder_names_each_encoding_once(write, tmp_path):
    for number in range(4):
        write(f"texts/{number % 2}/{number}.txt", "le train est arrivé très en retard".encode("cp1252"))
    with pytest.warns(LithierWarning, match="read as cp1252") as told:
        read_texts(Source(tmp_path / "texts"))
    assert len(told) == 1


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [1, 2, 3, 7])
def test_chunks_hold_whole_lines_wherever_the_blocks_are_cut(write, monkeypatch, line_end, size):
    monkeypatch.setattr(source, "BLOCK_BYTES", size)
    lines = [text + line_end for text in ("été", "", "日本語", "x")] + ["last"]
    with text_file.open_text(Source(write("a.txt", "".join(lines)))) as file:
        assert [pair for chunk in file.chunks() for pair in chunk.numbered()] == list(enumerate(lines, 1))


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(source, "MAX_BYTES", 100_000)
    monkeypatch.setattr(text_file, "MAX_LINE_LENGTH", 100_000)
    monkeypatch.setattr(source, "BLOCK_BYTES", 10_000)


@pytest.mark.parametrize(("name", "pack"), [("a.csv.gz", gzip.compress), ("a.csv.xz", lzma.compress)])
def test_a_file_that_unpacks_too_far_is_refused_with_its_line(write, low_limit, name, pack):
    with pytest.raises(LithierError, match=f"{name}, line 3: the file unpacks past the limit"):
        read_texts(Source(write(name, pack(b"text,label\na,b\n" + b"x" * 1_000_000))))


def test_a_large_file_that_shrinks_as_real_ones_do_is_read(write, low_limit):
    content = "text,label\n" + "".join(f"row {number},a\n" for number in range(20_000))
    assert len(read_texts(Source(write("a.csv.gz", gzip.compress(content.encode())))).texts) == 20_000


def test_an_endless_line_is_refused(write, low_limit):
    with pytest.raises(LithierError, match="line 2: it is past the limit"):
        read_texts(Source(write("a.csv", "text,label\n" + "x" * 200_000)))


def test_a_workbook_that_unpacks_too_far_is_refused(write, low_limit):
    Workbook().save(content := io.BytesIO())
    with zipfile.ZipFile(content, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10_000_000)
    with pytest.raises(LithierError, match="unpacks past the limit"):
        read_texts(Source(write("a.xlsx", content.getvalue())))


@pytest.mark.parametrize("word", ["Größe", "Höhe"])
def test_lines_of_ascii_do_not_drown_one_word(write, word):
    content = f"Nr,{word},Preis,class\n" + "".join(f"{n},{n * 7 % 9},{n * 31 % 97},a\n" for n in range(300))
    with pytest.warns(LithierWarning, match=f"read as cp1252: line 1 then has '{word}'"):
        assert text_file.read_text(write("a.csv", content.encode("cp1252"))) == content


@pytest.mark.filterwarnings("ignore:.*is not UTF-8")
@pytest.mark.parametrize(
    ("encoding", "text"),
    [("utf-16-le", "plain words"), ("iso-2022-jp", "屋根から雨が漏れています"), ("utf-8", "日本語")],
)
@pytest.mark.parametrize("n_rows", [3, 30_000])
def test_the_sample_shows_these_wherever_it_is_cut(write, encoding, text, n_rows):
    content = as_csv([(text, "a")] * n_rows)
    assert text_file.read_text(write("a.csv", content.encode(encoding))) == content
