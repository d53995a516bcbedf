import gzip

import numpy as np
import pytest

from lithier import LithierError
from lithier.datasets import rcv1
from lithier.datasets.catalogue import CATALOGUE, RawFile
from lithier.datasets.rcv1 import POOL, load_rcv1
from lithier.datasets.rcv1_files import find_files, official_files
from lithier.experiment.split import draw
from lithier.statistics.splits import holdout, make_folds

TOKENS = ".I 7\n.W\nbank bank\nrate\n\n.I 9\n.W\nrate oil\n\n"
QRELS = "C11 7 1\nCCAT 7 1\nM11 9 1\nC11 9 1\n"


@pytest.fixture
def mirror(serve, tmp_path, write, monkeypatch):
    """A server on loopback, with two small files in the place of the official ones."""
    for folder in "good", "dropped", "encoded":
        write(f"site/{folder}/q/official.qrels.gz", gzip.compress(QRELS.encode()))
        write(f"site/{folder}/t/official_tokens.dat.gz", gzip.compress(TOKENS.encode()))
    address = serve(tmp_path / "site").address
    sources = tuple(
        RawFile(path, [f"{address}/good/{path}"], sha256, n_documents=2)
        for path, sha256 in [("q/official.qrels.gz", None), ("t/official_tokens.dat.gz", "0" * 64)]
    )
    monkeypatch.setitem(CATALOGUE, "rcv1", CATALOGUE["rcv1"]._replace(sources=sources))
    return address


@pytest.mark.parametrize(
    "pack",
    [lambda text: ("", text.replace("\n", "\r\n")), lambda text: (".gz", gzip.compress(text.encode()))],
)
def test_tokens_and_topics_are_read(write, pack):
    for name, text in ("a_tokens.dat", TOKENS), ("a.qrels", QRELS):
        suffix, content = pack(text)
        folder = write(f"rcv1/{name}{suffix}", content).parent
    data = load_rcv1(folder)
    assert data.X.toarray().tolist() == [[2, 1, 0], [0, 1, 1]]
    assert {topic: rows.tolist() for topic, rows in data.members.items()} == {
        "C11": [0, 1],
        "CCAT": [0],
        "M11": [1],
    }
    assert data.description.startswith("a sample")


def test_parsing_happens_once_unless_the_cache_is_damaged(tiny_rcv1, tmp_path, monkeypatch):
    first = load_rcv1(tiny_rcv1)
    [cached] = (tmp_path / "lithier-cache").rglob("*.npz")
    cached.write_bytes(cached.read_bytes()[:500])
    assert (load_rcv1(tiny_rcv1).X != first.X).nnz == 0
    monkeypatch.delattr(rcv1, "_read_tokens")
    assert (load_rcv1(tiny_rcv1).X != first.X).nnz == 0


@pytest.mark.parametrize(
    ("tokens", "qrels", "message"),
    [
        ("<html>", QRELS, "line 1"),
        (TOKENS * 2, QRELS, "7 occurs twice"),
        (TOKENS, "C11 x 1", "line 1"),
        (TOKENS, "C11 1 1", "none of"),
    ],
)
def test_faulty_files_are_named(write, tokens, qrels, message):
    write("rcv1/a_tokens.dat", tokens)
    with pytest.raises(LithierError, match=message):
        load_rcv1(write("rcv1/a.qrels", qrels).parent)


def test_official_files_are_used_only_when_all_are_there(tiny_rcv1):
    for name in official_files():
        assert [path.name for path in find_files(tiny_rcv1).tokens] == ["tiny_tokens.dat"]
        (tiny_rcv1 / f"{name}.gz").touch()
    assert find_files(tiny_rcv1).official and len(find_files(tiny_rcv1).tokens) == 5


def test_fetch_passes_over_bad_mirrors_and_warns_of_a_checksum(lithier, mirror, tmp_path):
    mirrors = [
        part for folder in ("absent", "dropped", "good") for part in ("--mirror", f"{mirror}/{folder}")
    ]
    result = lithier("fetch", "rcv1", *mirrors)
    assert result.exit_code == 0 and "checksum" in result.stderr
    assert sorted(path.name for path in (tmp_path / "lithier-data/rcv1").iterdir()) == [
        "official.qrels.gz",
        "official_tokens.dat.gz",
    ]


@pytest.mark.parametrize(
    "content", [gzip.compress(TOKENS.encode())[:-12], b"<html>", gzip.compress(b".I 7\n.W\na\n")]
)
def test_a_broken_download_leaves_nothing_and_the_next_gets_the_rest(
    lithier, mirror, write, tmp_path, content
):
    write("site/good/t/official_tokens.dat.gz", content)
    result = lithier("fetch", "rcv1")
    assert result.exit_code == 1 and "official_tokens.dat.gz" in result.stderr
    assert [path.name for path in (tmp_path / "lithier-data/rcv1").iterdir()] == ["official.qrels.gz"]
    write("site/good/t/official_tokens.dat.gz", gzip.compress(TOKENS.encode()))
    (tmp_path / "site/good/q/official.qrels.gz").unlink()
    assert lithier("fetch", "rcv1").exit_code == 0


def test_a_server_may_call_the_compression_its_content_encoding(lithier, mirror, tmp_path):
    assert lithier("fetch", "rcv1", "--mirror", f"{mirror}/encoded").exit_code == 0
    assert gzip.decompress((tmp_path / "lithier-data/rcv1/official.qrels.gz").read_bytes()).decode() == QRELS


def test_a_sample_does_for_a_config_but_not_for_the_name(lithier, mirror, tiny_rcv1):
    assert lithier("fetch", "rcv1_delta").exit_code == 0 and not find_files(tiny_rcv1).official
    assert lithier("fetch", "rcv1").exit_code == 0 and find_files(tiny_rcv1).official


def test_the_fetch_stage_downloads(run, mirror):
    assert "2 documents" in run("dataset: {name: rcv1, pool: [C11, M11]}", "--until", "fetch").stdout


def test_offline_one_message_says_which_files_go_where(lithier, tmp_path):
    result = lithier("run", "rcv1_delta", "--out", tmp_path / "out")
    assert result.exit_code == 1 and result.stderr.count("Error") == 1 and not (tmp_path / "out").exists()
    assert str(tmp_path / "lithier-data" / "rcv1") in result.stderr
    assert all(name in result.stderr for name in official_files())


def test_a_draw_takes_the_rarest_topic_first_and_no_document_twice(write):
    write("rcv1/a_tokens.dat", TOKENS)
    data = load_rcv1(write("rcv1/a.qrels", QRELS).parent)
    assert draw(data, ["C11", "M11"], 2, 2, False, np.random.default_rng(0)).labels.tolist() == ["C11", "M11"]
    assert draw(data, ["C11", "M11"], 2, 2, True, np.random.default_rng(0)).labels.tolist() == ["C11"]


def test_splits_are_stratified_and_a_single_example_trains():
    labels = np.array(["a"] * 10 + ["b"] * 20 + ["c"], object)
    assert labels[holdout(labels, 0.7, np.random.default_rng(0))].tolist() == ["a"] * 3 + ["b"] * 6
    folds = make_folds(labels, 5, np.random.default_rng(0))
    assert all(labels[folds[fold]].tolist() == ["a"] * 2 + ["b"] * 4 for fold in range(5))


def test_the_real_sample_gives_the_reference_level(real_data, run, monkeypatch):
    monkeypatch.setenv("LITHIER_DATA", str(real_data("rcv1").parent))
    runs = run("dataset: {name: rcv1, per_class: 500}\nselection: chi2\nclassifier: [rh, svm]").table()
    assert runs["n_classes"].tolist() == [len(POOL)] * 2
    assert runs["f1"].tolist() == pytest.approx([0.6878, 0.6937], abs=0.02)  # of a scikit-learn prototype
