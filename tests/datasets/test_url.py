"""A config that names its files by address and checksum."""

import gzip
import hashlib
import json
import re
from pathlib import Path

import jsonschema
import pytest

import lithier as package
from lithier.config.json_schema import json_schema
from lithier.config.plan import make_plan
from lithier.datasets.catalogue import location
from lithier.datasets.data_files import DataKind

IRIS = location("iris").read_bytes()
SHA256 = "a" * 64


@pytest.fixture
def site(serve, tmp_path):
    return serve(tmp_path / "site")


@pytest.fixture
def publish(site, write):
    """Put a file on the server, and give the keys that name it."""

    def put(name, content):
        write(f"site/{name}", content)
        return {"url": f"{site.address}/{name}", "sha256": hashlib.sha256(content).hexdigest()}

    return put


def config(dataset, **others):
    return json.dumps({"dataset": dataset, "classifier": "svm", **others})


def test_it_runs_as_the_same_file_on_disk_does_and_then_offline(run, publish, write, tmp_path, monkeypatch):
    keys = publish("iris.csv", IRIS)
    remote = run(config(keys, selection="mhcc"))
    write("iris.csv", IRIS)
    local = run(config({"path": "iris.csv"}, selection="mhcc"), out="local")
    assert list(remote.table()) == list(local.table())
    assert remote.table()[["dataset", "f1"]].equals(local.table()[["dataset", "f1"]])
    manifest = (remote.out / "manifest.json").read_text()
    assert keys["url"] in manifest and str(tmp_path) not in manifest
    assert '"url"' not in (local.out / "manifest.json").read_text()
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    assert "1 cached" in run(config(keys, selection="mhcc")).stderr


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("encoded/iris.csv.gz", gzip.compress(IRIS), DataKind.TABLE),
        ("texts.csv", b"text,label\nsome words,a\nother words,b\n", DataKind.TEXTS),
        ("download", b"1 1:0.5 3:1\n2 2:1\n", DataKind.MATRIX),
    ],
)
def test_the_plan_knows_the_kind_of_data(publish, name, content, kind):
    [cell] = make_plan({"dataset": publish(name, content), "classifier": "svm"}).cells
    assert cell.dataset.kind is kind


def test_a_stated_kind_needs_no_download_to_plan(run, publish, site):
    assert "1 cells" in run(config(publish("iris.csv", IRIS) | {"target": "class"}), "--dry-run").stdout
    assert site.asked == []


def test_fetch_gets_a_config_with_a_test_file(lithier, run, publish, corpus, write, tmp_path, monkeypatch):
    keys = publish("a/rows.csv", corpus().read_bytes())
    keys["test"] = publish("b/rows.csv", corpus(per_class=2).read_bytes())
    jsonschema.validate({"dataset": keys}, json.loads(json_schema()))
    assert len(lithier("fetch", write("shared.yaml", config(keys))).stdout.splitlines()) == 2
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    result = run(config(keys))
    assert result.table()[["n_train", "n_test"]].values.tolist() == [[36, 6]]
    manifest = json.loads((result.out / "manifest.json").read_text())
    assert manifest["config"]["dataset"][0]["test"] == keys["test"]


def test_set_puts_an_address_in_and_does_not_fetch_what_it_replaces(publish, site):
    keys = publish("iris.csv", IRIS)
    overrides = [f"dataset.sha256={keys['sha256']}", f"dataset.url={keys['url']}"]
    for written in "wine", {"path": "absent.csv"}, {"openml": 1}, publish("other.csv", b"a,b"):
        study = package.run({"dataset": written, "classifier": "svm"}, overrides=overrides, jobs=1)
        assert study.runs["dataset"].tolist() == ["iris"]
    assert site.asked == ["/iris.csv"]


def test_offline_one_message_covers_the_config_and_can_be_followed(run, publish, monkeypatch):
    keys = publish("iris.csv", IRIS)
    monkeypatch.setenv("LITHIER_OFFLINE", "1")
    said = run(config([keys, "sonar"], selection="mhcc"), fails=True).stderr
    assert "iris.csv, sonar could not be fetched" in said and "corpus" not in said
    path = Path(re.findall(r"(?m)^  (.*) from http", said)[0])
    path.parent.mkdir(parents=True)
    path.write_bytes(IRIS[:-1])
    assert "is not the right file" in run(config(keys), fails=True).stderr
    path.write_bytes(IRIS)
    assert len(run(config(keys, selection="mhcc")).table()) == 1


def test_two_files_of_one_name_are_told_apart_without_their_addresses(publish):
    first, second = publish("a/iris.csv", IRIS), publish("b/iris.csv", IRIS + b"\n")
    first["url"] += "?token=secret"
    labels = [choice.label for choice in make_plan({"dataset": [first, second]}).choices("dataset")]
    assert labels == [f"iris_sha256={keys['sha256'][:8]}" for keys in (first, second)]


def test_a_fragment_names_a_file_whose_address_does_not(run, publish):
    keys = publish("download", gzip.compress(IRIS))
    keys["url"] += "?id=3#flowers.csv.gz"
    assert run(config(keys)).table()[["dataset", "instances"]].values.tolist() == [["flowers", 150]]


def test_a_wrong_checksum_shows_the_right_one_and_keeps_nothing(run, publish, stored):
    keys = publish("iris.csv", IRIS)
    assert keys["sha256"] in run(config(keys | {"sha256": SHA256}), fails=True).stderr
    assert stored() == []


@pytest.mark.parametrize("absent", [{"url": "http://127.0.0.1/a.csv", "sha256": SHA256}, {"path": "a.csv"}])
def test_no_kind_is_guessed_for_an_optional_file_that_is_absent(run, absent):
    result = run(config(["iris", absent | {"optional": True}], selection="mhcc"))
    assert "a is absent, and left out" in result.stderr and result.table()["dataset"].tolist() == ["iris"]


def test_a_mirror_stands_in_for_the_address(publish, site, write):
    keys = publish("iris.csv", IRIS)
    write(f"site/copy/url/{keys['sha256'][:16]}/iris.csv", IRIS)
    [path] = package.fetch({"dataset": keys}, mirror=f"{site.address}/copy").values()
    assert path.read_bytes() == IRIS and "/iris.csv" not in site.asked


def test_an_address_cannot_name_a_place_on_disk(publish, site, home):
    keys = publish("iris.csv", IRIS) | {"url": f"{site.address}/..%2F..%2Firis.csv"}
    [path] = package.fetch({"dataset": keys}).values()
    assert path.resolve().parents[1] == (home / "url").resolve()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"url": "http://127.0.0.1/a.csv"}, "`url` needs `sha256`"),
        ({"url": "http://me:secret@127.0.0.1/a.csv", "sha256": SHA256}, "no password"),
        ({"url": "a.csv", "sha256": SHA256}, "give `path`"),
        ({"url": "http://127.0.0.1/a.csv", "sha256": "abc"}, "64 hexadecimal digits"),
        ({"path": "a.csv", "sha256": SHA256}, "checksum of a `url`"),
        ({"path": "a.csv", "openml": 61}, "not both"),
        ({"path": "a.csv", "test": {"url": "http://127.0.0.1/b.csv"}}, "'dataset.test.sha256' is missing"),
        ({"path": "a.csv", "test": {"url": "http://127.0.0.1/b.csv", "sha": SHA256}}, "mean 'sha256'"),
        ({"openml": "iris"}, "valid integer"),
    ],
)
def test_a_mistake_is_one_message(run, keys, message):
    assert message in run(config(keys), fails=True).stderr


def test_folds_and_a_validation_file_are_downloaded(run, publish, corpus):
    header, *rows = corpus().read_text().splitlines()
    with_folds = [f"{header},cv", *(f"{row},{number % 4}" for number, row in enumerate(rows))]
    keys = publish("a/rows.csv", "\n".join(with_folds).encode()) | {"text": "text", "fold": "cv"}
    keys["validation"] = publish("b/rows.csv", corpus(per_class=2).read_bytes())
    result = run(config(keys, classifier={"name": "svm", "tune": {"C": [1, 2]}}))
    assert result.table()["n_test"].tolist() == [9, 9, 9, 9]
    manifest = json.loads((result.out / "manifest.json").read_text())
    assert manifest["config"]["dataset"][0]["validation"] == keys["validation"]
    assert manifest["data"]["rows"]["sha256"]["rows.csv (validation)"] == keys["validation"]["sha256"]
