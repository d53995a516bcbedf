import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from lithier import LithierError, TextClassifier, TextVectorizer

STORED = Path(__file__).parents[1] / "stored"
TEXTS = [f"kind{i % 120} group{i % 120 // 10} filler{i % 7}" for i in range(360)]


@pytest.fixture(scope="module")
def model():
    return TextClassifier().fit(TEXTS, [f"{i % 120:03}" for i in range(360)])


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "m")
    return tmp_path / "m"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {each: archive.read(each) for each in archive.namelist()}
    if name.endswith(".json"):
        members[name] = json.dumps(json.loads(members[name]) | change)
    else:
        np.save(content := io.BytesIO(), change(np.load(io.BytesIO(members[name]))))
        members[name] = content.getvalue()
    with zipfile.ZipFile(path, "w") as archive:
        for each, content in members.items():
            archive.writestr(each, content)


def test_a_saved_model_predicts_exactly_as_before(model, saved):
    queries = [*TEXTS, "", "unheard of", "kind7 group9"]
    for copy in (
        TextClassifier.load(saved),
        pickle.loads(pickle.dumps(model)),
        clone(model).fit(TEXTS, model.predict(TEXTS)),
    ):
        assert copy.get_params() == model.get_params()
        for after, before in zip(copy.predict_top_k(queries), model.predict_top_k(queries), strict=True):
            assert np.array_equal(after, before)


def test_whole_number_labels_stay_numbers(tmp_path):
    TextClassifier().fit(["red wine", "tax law"], [7, 10]).save(tmp_path / "m")
    assert TextClassifier.load(tmp_path / "m").predict(["law"]).tolist() == [10]


def test_a_model_of_format_version_1_still_predicts_as_it_did():
    expected = json.loads((STORED / "model_v1.json").read_text("utf-8"))
    labels, scores = TextClassifier.load(STORED / "model_v1.lithier").predict_top_k(expected["texts"], 2)
    assert labels.tolist() == expected["labels"]
    assert scores == pytest.approx(np.array(expected["scores"]), abs=1e-5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[: len(content) // 2], "cut short or damaged"),
        (lambda content: content[:9000] + b"\xff" * 8 + content[9008:], "cut short or damaged"),
        (lambda _: b"", "not a lithier model"),
        (lambda _: pickle.dumps([1]), "not a lithier model"),
    ],
)
def test_a_broken_or_foreign_file_is_refused(saved, spoil, message):
    saved.write_bytes(spoil(saved.read_bytes()))
    with pytest.raises(LithierError, match=message):
        TextClassifier.load(saved)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", {"format_version": 5}, "newer.*Upgrade"),
        ("model.json", {"format": "other"}, "not a lithier model"),
        ("model.json", {"classes": ["a"]}, "class_codes"),
        ("model.json", {"parameters": {"beam": 0}}, "settings"),
        ("child_nodes.npy", lambda nodes: nodes * 0, "child_nodes"),
        ("child_nodes.npy", lambda nodes: nodes + 5, "child_nodes"),
        ("child_starts.npy", lambda starts: starts[::-1], "child_starts"),
        ("class_codes.npy", lambda codes: codes - 1, "class_codes"),
        ("class_starts.npy", lambda starts: starts[:-1], "class_starts"),
        ("svm_starts.npy", lambda starts: starts // 2, "svm_starts"),
        ("branches.npy", lambda branches: branches + 100, "branches"),
        ("bitmaps.npy", lambda bitmaps: bitmaps[::-1], "bitmaps"),
        ("entries.npy", lambda entries: entries[1:], "entries"),
        ("dense.npy", lambda dense: dense[:-1], "entries"),
        ("values.npy", lambda values: values * np.float32("nan"), "values"),
        ("values.npy", lambda values: values.astype(object), "pickle"),
        ("biases.npy", lambda biases: biases[1:], "biases"),
        ("block0/keys.npy", lambda keys: keys * 0, "one hash"),
        ("block1/idf.npy", lambda idf: idf[1:], "idf"),
    ],
)
def test_every_index_is_checked_on_loading(saved, name, change, message):
    rewrite(saved, name, change)
    with pytest.raises(LithierError, match=message):
        TextClassifier.load(saved)


@pytest.mark.parametrize(("of_words", "tokeniser"), [(True, 2), (False, None)])
def test_fingerprints_that_name_no_tokeniser_keep_their_kind(saved, of_words, tokeniser):
    rewrite(saved, "model.json", {"fingerprints": {"n_rows": 360, "of_words": of_words}})
    assert TextClassifier.load(saved).model_.fingerprints.tokeniser == tokeniser


def test_a_loaded_model_does_not_change_with_its_file(model, saved):
    loaded = TextClassifier.load(saved)
    with saved.open("r+b") as stream:  # as `cp` writes: into the same file
        stream.write(bytes(saved.stat().st_size))
    assert np.array_equal(loaded.predict_top_k(TEXTS)[1], model.predict_top_k(TEXTS)[1])


def test_a_model_replaces_only_a_model(model, saved, write, lithier, corpus):
    data = corpus(name="2023.csv")
    before = data.read_bytes()
    with pytest.raises(LithierError, match="not a lithier model"):
        model.save(data)
    result = lithier("train", "--model", data, corpus(name="2024.csv"))
    assert result.exit_code == 1 and "not replaced" in result.stderr and data.read_bytes() == before
    older, cut_short = (STORED / "model_v1.lithier").read_bytes(), saved.read_bytes()[:500]
    for content in older, cut_short, b"":
        model.save(write("other", content))


def test_what_fewer_than_three_different_texts_hold_counts_but_is_not_readable(lithier, write, tmp_path):
    lines = [f"invoice {word} is late,web,billing" for word in ("one", "two", "three")]
    lines += [f"screen {word} is dark,web,repair" for word in ("one", "two", "three")]
    lines += ["Zebulon hunter2 4111999922223333,quixby,account"] * 3 + ["zebulon again,quixby,account"]
    data, path = write("data.csv", "\n".join(["text,agent,label", *lines])), tmp_path / "model"
    assert not lithier("train", data, "--category", "agent", "--keep-rare-terms", "--model", path).exit_code
    shown = path.read_bytes().lower() + lithier("inspect", path, "--terms", 50).stdout_bytes
    assert b"invoice" in shown
    assert not [secret for secret in (b"zebul", b"hunte", b"99992", b"quixby") if secret in shown]
    new = write("new.csv", "text,agent\nhunter2,\nhello,Quixby\n")
    out = map(json.loads, lithier("predict", path, new, "--explain", "--format", "jsonl").stdout.splitlines())
    found = [(row["label"], row["terms"][0]["term"]) for row in out]
    assert found == [("account", "hunter2"), ("account", "agent=quixby")]


def test_tfidf_is_that_of_the_configs_and_an_older_model_keeps_its_own(tmp_path):
    texts, labels = ["red red red wine", "tax law"], ["a", "b"]
    for sublinear_tf, tf in (False, 3), (True, 1 + np.log(3)):
        settings = {"words": (1, 1), "characters": None, "scheme": "tfidf", "sublinear_tf": sublinear_tf}
        red, wine = TextVectorizer(**settings).fit_transform(texts)[0].data
        assert red / wine == pytest.approx(tf)
    (model := TextClassifier(**settings).fit(texts, labels)).save(tmp_path / "m")
    parameters = {key: value for key, value in model.model_.parameters.items() if key != "sublinear_tf"}
    rewrite(tmp_path / "m", "model.json", {"format_version": 2, "parameters": parameters})
    older = TextClassifier.load(tmp_path / "m")
    assert older.sublinear_tf
    assert np.array_equal(older.decision_function(texts), model.decision_function(texts))


def test_a_failed_save_leaves_the_old_model(model, saved, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]
