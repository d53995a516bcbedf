"""Fetching the sets of the catalogue. Every test that may download has a mirror on loopback."""

import gzip
import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

import pandas as pd
import pytest

from lithier import LithierError, fetch, files
from lithier.datasets import download
from lithier.datasets.catalogue import CATALOGUE, RawFile
from lithier.datasets.named_files import rows_digest
from lithier.datasets.recipes import RECIPES
from lithier.datasets.recipes.rows import as_json_lines
from lithier.experiment import cache
from lithier.formats.feature_table import read_features
from lithier.formats.source import Source, read_bytes

TRAIN = [("my card", "card"), ("lost card", "card"), ("a fee", "fee"), ("high fee", "fee")]
TEST = [("new card", "card"), ("what fee", "fee")]
MADE = ["text/banking77/test.jsonl.gz", "text/banking77/train.jsonl.gz"]


def as_csv(examples):
    return "".join(f"{text},{label}\n" for text, label in [("text", "category"), *examples]).encode()


@pytest.fixture
def site(serve, write, tmp_path, monkeypatch):
    """A mirror that is empty but for a small banking77, whose own addresses are on that server too."""
    server = serve(tmp_path / "site")
    monkeypatch.setenv("LITHIER_MIRROR", server.address)
    sources = []
    for name, examples in ("train.csv", TRAIN), ("test.csv", TEST):
        write(f"site/text/banking77/{name}", as_csv(examples))
        write(f"site/second/{name}", as_csv(examples))
        urls = [f"{server.address}/first/{name}", f"{server.address}/second/{name}"]
        sources.append(RawFile(f"text/banking77/{name}", urls, hashlib.sha256(as_csv(examples)).hexdigest()))
    digest = rows_digest([as_json_lines(TRAIN), as_json_lines(TEST)])
    small = CATALOGUE["banking77"]._replace(sources=tuple(sources), rows_sha256=digest)
    monkeypatch.setitem(CATALOGUE, "banking77", small)
    return server


@pytest.fixture
def real_mirror(real_data, serve, monkeypatch):
    server = serve(real_data("../sources/mirror"))
    monkeypatch.setenv("LITHIER_MIRROR", server.address)
    return server


def test_every_set_in_the_mirror_gives_the_known_rows(lithier, real_mirror, real_data, home, stored):
    result = lithier("fetch", "--all")
    assert result.exit_code == 1 and "Error: rcv1, newsgroups20 could not be fetched" in result.stderr
    mirror = real_data("../sources/mirror")
    names = [folder.name for folder in mirror.glob("*/*")]
    assert len(result.stdout.splitlines()) == len(names) == 44
    assert stored() == sorted(file for name in names for file in CATALOGUE[name].files)
    without_a_copy = []
    for file in stored():
        known = real_data(".") / file
        if not known.exists():
            without_a_copy.append(Path(file).parent.name)
        elif file in ("tabular/sonar.csv", "tabular/corral.arff"):  # spelt otherwise, as in 0.02 for 0.0200
            ours = read_features(Source(home / file))
            theirs = read_features(Source(known))
            assert ours.frame.equals(theirs.frame) and ours.labels.tolist() == theirs.labels.tolist()
        elif file == "code_books/naics2022.xlsx":  # the publisher's has one blank row
            ours = pd.read_excel(home / file, dtype=str).dropna(how="all")
            theirs = pd.read_excel(known, dtype=str)
            assert ours.fillna("").values[:, :3].tolist() == theirs.fillna("").values[:, :3].tolist()
        else:
            assert read_bytes(Source(home / file)) == read_bytes(Source(known)), file
    assert without_a_copy == ["customer_reviews", "mpqa", "rt_polarity", "subjectivity"]


def test_a_sentiment_set_has_no_fixed_split(run, real_mirror):
    runs = run("dataset: {name: customer_reviews, folds: 2}\nclassifier: svm").table()
    assert runs["n_test"].sum() == 3771 and runs["accuracy"].min() > 0.7


def test_the_digest_of_newsgroups20_is_that_of_the_known_rows(real_data):
    contents = [read_bytes(Source(real_data(file))) for file in CATALOGUE["newsgroups20"].files]
    assert rows_digest(contents) == CATALOGUE["newsgroups20"].rows_sha256


def test_newsgroups_are_read_from_their_archive_and_nothing_is_extracted(tmp_path):
    posts = {
        "20news-bydate-test/sci.med/5": b"test",
        "20news-bydate-train/sci.med/9": b" caf\xe9\r\n",
        "20news-bydate-train/sci.med/10": b"ten",
        "20news-bydate-train/alt.atheism/7": b"seven",
        "../outside": b"stray",
    }
    path = tmp_path / "inner" / "posts.tar.gz"
    path.parent.mkdir()
    with tarfile.open(path, "w:gz") as archive:
        for name, content in posts.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    train, test = RECIPES["newsgroups20"](path)
    assert train == as_json_lines([("seven", "alt.atheism"), ("ten", "sci.med"), (" café\r\n", "sci.med")])
    assert json.loads(test) == {"text": "test", "label": "sci.med"}
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_the_catalogue_is_whole():
    assert {entry.recipe for entry in CATALOGUE.values()} == {None, *RECIPES}
    for entry in CATALOGUE.values():
        assert bool(entry.recipe) == bool(entry.rows_sha256)


def test_an_edit_of_the_catalogue_changes_the_digest_of_the_code(write, monkeypatch):
    before = cache.code_digest.__wrapped__()
    edited = cache.CATALOGUE_FILE.read_text("utf-8").replace("categorical = true", "categorical = false")
    monkeypatch.setattr(cache, "CATALOGUE_FILE", write("catalogue.toml", edited))
    assert cache.code_digest.__wrapped__() != before


def test_a_run_fetches_once_and_its_report_has_no_path(run, site, stored, tmp_path):
    result = run("dataset: banking77\nclassifier: svm")
    assert result.table()["n_test"].tolist() == [2] and stored() == MADE
    for name in "report.md", "manifest.json":
        assert str(tmp_path) not in (result.out / name).read_text()
    run("dataset: banking77\nclassifier: svm")
    assert site.asked == ["/text/banking77/train.csv", "/text/banking77/test.csv"]


def test_without_a_mirror_the_second_address_follows_the_first(site, home, monkeypatch):
    monkeypatch.delenv("LITHIER_MIRROR")
    assert fetch("banking77") == {"banking77": home / "text/banking77"}
    assert site.asked == ["/first/train.csv", "/second/train.csv", "/first/test.csv", "/second/test.csv"]


def test_the_flag_overrules_the_variable_and_no_other_address_is_tried(lithier, site):
    result = lithier("fetch", "banking77", "--mirror", f"{site.address}/empty/")
    assert result.exit_code == 1 and "404" in result.stderr
    assert site.asked == ["/empty/text/banking77/train.csv"]


def test_one_failure_does_not_stop_the_others(lithier, site, stored):
    result = lithier("fetch", "sonar", "banking77", "iris")
    assert result.exit_code == 1 and result.stderr.startswith("Error: sonar could not be fetched")
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["banking77", "iris"]
    assert "CC BY 4.0" in result.stdout and stored() == MADE


def test_a_bad_checksum_leaves_nothing(lithier, site, write, stored):
    write("site/text/banking77/test.csv", "<html>")
    result = lithier("fetch", "banking77")
    assert result.exit_code == 1 and hashlib.sha256(b"<html>").hexdigest() in result.stderr
    assert result.stderr.count("Error") == 1 and stored() == []


def test_rows_that_are_not_those_on_record_are_refused(site, stored, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "banking77", CATALOGUE["banking77"]._replace(rows_sha256="other"))
    with pytest.raises(LithierError, match="not those on record"):
        fetch("banking77")
    assert stored() == []


def test_a_file_with_no_known_checksum_may_be_anything(lithier, site, write, stored):
    write(f"site/{CATALOGUE['icd10cm'].sources[0].path}", "<html>")
    result = lithier("fetch", "icd10cm")
    assert result.exit_code == 1 and "is not the right file" in result.stderr and stored() == []


def test_an_interrupt_between_two_files_leaves_neither(lithier, site, stored, monkeypatch):
    replace_with = files.replace_with

    def interrupt(scratch, path):
        if path.name == "train.jsonl.gz":
            assert "text/banking77/test.jsonl.gz" in stored()
            raise KeyboardInterrupt
        replace_with(scratch, path)

    monkeypatch.setattr(files, "replace_with", interrupt)
    assert lithier("fetch", "banking77").exit_code == 1 and stored() == []


def test_doing_what_the_message_says_works_offline(lithier, site, stored, monkeypatch):
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    said = lithier("fetch", "banking77").stderr
    train, test = (Path(path) for path in re.findall(r"(?m)^  (.*) from http", said))
    train.parent.mkdir(parents=True)
    train.write_bytes(as_csv(TRAIN))
    test.write_bytes(as_csv(TRAIN))
    said = lithier("fetch", "banking77").stderr
    assert f"{test} is not the right file" in said and str(train) not in said
    test.write_bytes(as_csv(TEST))
    assert lithier("fetch", "banking77").exit_code == 0 and site.asked == []
    assert stored() == ["sources/text/banking77/test.csv", "sources/text/banking77/train.csv", *MADE]


def test_a_placed_file_of_other_rows_is_kept_and_gets_no_test_part_that_it_may_hold(
    lithier, run, site, write, stored
):
    own = gzip.compress(as_json_lines(TRAIN + TEST))
    path = write("lithier-data/text/banking77/train.jsonl.gz", own)
    run("dataset: {name: banking77, folds: 2}", "--until", "fetch")
    assert site.asked == []
    result = lithier("fetch", "banking77")
    assert result.exit_code == 1 and f"{path} is not the file that lithier makes" in result.stderr
    assert "could overlap" in run("dataset: banking77", fails=True).stderr
    assert path.read_bytes() == own and stored() == ["text/banking77/train.jsonl.gz"]


def test_a_set_that_is_partly_there_is_completed(lithier, site, write, stored):
    own = gzip.compress(as_json_lines(TRAIN), compresslevel=1)
    path = write("lithier-data/text/banking77/train.jsonl.gz", own)
    assert lithier("fetch", "banking77").exit_code == 0
    assert path.read_bytes() == own and stored() == MADE


def test_a_config_that_lacks_29_sets_gets_one_message_after_one_wait(lithier, site, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.3)
    result = lithier("fetch", "mhcc_extended", "--mirror", f"{site.address}/silent")
    assert result.exit_code == 1 and len(site.asked) == 1
    assert result.stderr.count("does not answer") == 1 and result.stderr.count(" from https://") == 29


def test_optional_sets_are_left_out_with_one_warning(run, home):
    result = run("dataset: [iris, {name: [sonar, zoo], optional: true}]\nclassifier: svm")
    assert result.stderr.count("Warning") == 1 and "sonar, zoo are absent, and left out" in result.stderr
    assert str(home / "sources/uci_more/zoo/zoo.arff") in result.stderr
    assert str(home) not in (result.out / "report.md").read_text()


def test_a_folder_that_cannot_be_written_is_named_before_any_download(lithier, site, write, monkeypatch):
    monkeypatch.setenv("LITHIER_DATA", str(write("file", "") / "data"))
    result = lithier("fetch", "banking77")
    assert result.exit_code == 1 and "Set LITHIER_DATA" in result.stderr and site.asked == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "or give --all"),
        (["banking77", "sonnar"], "Did you mean 'sonar'?"),
        (["absent.yaml"], "neither a file nor a shipped config"),
        (["banking77", "--mirror", "some/folder"], "starts with http://"),
    ],
)
def test_a_mistake_is_one_message(lithier, site, arguments, message):
    result = lithier("fetch", *arguments)
    assert result.exit_code and message in result.stderr and site.asked == []


def test_a_config_cannot_name_a_code_book(run):
    assert "`lithier fetch isco08`" in run("dataset: isco08", fails=True).stderr


def test_a_set_that_is_named_is_checked_though_it_is_there(lithier, home):
    (home / "tabular").mkdir(parents=True)
    (home / "tabular/sonar.csv").write_text("<html>")
    result = lithier("fetch", "sonar")
    assert result.exit_code == 1 and "sonar.csv" in result.stderr
    assert (home / "tabular/sonar.csv").read_text() == "<html>"


def test_a_config_of_local_files_has_nothing_to_fetch(lithier, write):
    result = lithier("fetch", write("study.yaml", "dataset: {path: absent.csv}"))
    assert (result.exit_code, result.stdout) == (0, "") and "nothing to fetch" in result.stderr
