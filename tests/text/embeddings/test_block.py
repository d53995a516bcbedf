"""Embeddings through `train`, `predict`, `TextClassifier` and configs."""

import json
import pickle
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from lithier import LithierError, TextClassifier
from lithier.experiment import workers
from lithier.text import embeddings
from lithier.text.embeddings import load_encoder
from lithier.text.encoder_files import identify
from lithier.text.inputs import Inputs

SYNONYMS = "logger\nchef\nmagistrate\n"


@pytest.fixture
def train(lithier, jobs, tmp_path):
    """Train on `jobs`, and forget the encoder, as a later process would not know it."""

    def call(encoder, *options):
        path = tmp_path / "model.lithier"
        result = lithier("train", jobs, "--model", path, "--text", "text", "--embeddings", encoder, *options)
        assert result.exit_code == 0, result.output
        load_encoder.cache_clear()
        embeddings.forget()
        return path

    return call


def answers(result):
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_synonyms_get_their_label_and_the_embedding_is_one_term(lithier, train, tiny, encoded):
    model = train(tiny())
    encoded.clear()
    rows = answers(lithier("predict", model, "--format", "jsonl", "--explain", input=SYNONYMS))
    assert [row["label"] for row in rows] == ["11", "12", "21"] and encoded == SYNONYMS.split()
    assert all(json.dumps(row).count("(embedding)") == 1 for row in rows)


def test_folds_columns_and_trees_encode_each_text_once(lithier, train, tiny, jobs, encoded):
    model = train(tiny(), "--text", "note", "--category", "channel", "--cv", 3, "--levels", 1)
    table = pd.read_csv(jobs, dtype=str)
    assert sorted(encoded) == sorted({*table["text"], *table["note"]})
    rows = answers(lithier("predict", model, jobs, "--format", "jsonl", "--precision", 0.7))
    assert [row["label"] for row in rows] == table["label"].tolist()


def test_several_labels_with_embeddings_alone(tiny, tmp_path):
    texts, labels = ["feller", "cook", "judge", "feller cook", ""], [["a"], ["b"], ["c"], ["a", "b"], ["c"]]
    fitted = TextClassifier(words=None, characters=None, embeddings=tiny(), C=20).fit(texts * 4, labels * 4)
    fitted.save(tmp_path / "m")
    for model in TextClassifier.load(tmp_path / "m"), pickle.loads(pickle.dumps(fitted)):
        assert [sorted(each) for each in model.predict(["chef", "chef logger"])] == [["b"], ["a", "b"]]
        assert str(model.embeddings) == str(tmp_path / "tiny")


def test_the_weight_is_the_blocks_length(tiny):
    model = TextClassifier(characters=None, embeddings=tiny(), embedding_weight=0.75).fit(
        ["cook", "a"], [0, 1]
    )
    row = model.model_.space.transform(Inputs([["cook"]]), 1).toarray()[0]
    assert row == pytest.approx([0.8, 0, 0, 0.6, 0, 0])
    with pytest.raises(LithierError, match="embedding_weight must be above 0"):
        model.set_params(embedding_weight=0).fit(["cook", "a"], [0, 1])


def test_a_changed_or_moved_encoder_is_found_out_before_any_output(
    lithier, train, tiny, tmp_path, monkeypatch
):
    model = train(folder := tiny())
    shutil.copytree(folder, tmp_path / "copy")
    tiny(files={"1_Pooling/config.json": {"pooling_mode": "cls"}})
    changed = lithier("predict", model, input=SYNONYMS)
    shutil.rmtree(folder)
    missing = lithier("predict", model, input=SYNONYMS)
    assert "has changed since training" in changed.stderr and "is missing" in missing.stderr
    assert changed.exit_code == missing.exit_code == 1 and not changed.stdout + missing.stdout
    assert lithier("inspect", model).exit_code == 0
    monkeypatch.setenv("LITHIER_ENCODER", str(tmp_path / "copy"))
    assert answers(lithier("predict", model, "--format", "jsonl", input="chef\n"))[0]["label"] == "12"


@pytest.mark.parametrize("edit", [('"width": 4', '"width": 3'), ('"onnx/model.onnx"', '"../model.onnx"')])
def test_an_edited_record_of_the_encoder_is_refused(train, tiny, tmp_path, edit):
    with zipfile.ZipFile(train(tiny())) as whole, zipfile.ZipFile(tmp_path / "edited", "w") as edited:
        for name in whole.namelist():
            content = whole.read(name)
            edited.writestr(name, content.decode().replace(*edit) if name == "model.json" else content)
    with pytest.raises(LithierError, match="damaged"):
        TextClassifier.load(tmp_path / "edited")


STUDY = """
dataset: {path: jobs.csv, text: text, folds: 2}
features: {name: embeddings, model: tiny, weight: [1, 2]}
classifier: [svm, {name: lithier.TextClassifier, embeddings: tiny}]
"""


def test_a_study_encodes_once_and_its_workers_never(run, tiny, jobs, encoded, monkeypatch):
    def as_another_process(task, store, work=workers.work):
        embeddings.forget()
        return work(pickle.loads(pickle.dumps(task)), store)

    tiny()
    monkeypatch.setattr(workers, "work", as_another_process)
    assert run(STUDY).table()["accuracy"].tolist() == [1] * 6
    assert sorted(encoded) == sorted(set(pd.read_csv(jobs)["text"]))


def test_a_validation_file_is_encoded_beforehand_too(run, write, tiny, jobs, encoded, monkeypatch):
    def without_encoding(task, store, work=workers.work):
        assert "logger of the sea" in encoded
        n_encoded = len(encoded)
        yield from work(task, store)
        assert len(encoded) == n_encoded

    tiny()
    pd.read_csv(jobs, dtype=str)[:1].assign(text="logger of the sea").to_csv(
        write("dev.csv", ""), index=False
    )
    monkeypatch.setattr(workers, "work", without_encoding)
    study = STUDY.replace("folds: 2", "folds: 2, validation: dev.csv")
    assert "tuned.features.weight" in run(study.replace("weight: [1, 2]", "tune: {weight: [1, 2]}")).table()


def test_cached_cells_are_of_one_encoder(run, tiny, jobs, encoded):
    tiny(), run(STUDY), embeddings.forget(), encoded.clear()
    assert "6 cached" in run(STUDY).stderr and not encoded
    tiny(words={"[UNK]": (1, 0, 0, 0)})
    assert "0 cached" in run(STUDY).stderr and encoded


def test_the_real_encoder_knows_what_ngrams_cannot(lithier, real, write, tmp_path):
    rows = ["text,label", "tree feller,forestry", "tax adviser,finance", "pastry cook,food", "judge,law"]
    model, texts = tmp_path / "m", "lumberjack\naccountant\nbaker\nmagistrate\n"
    lithier("train", write("jobs.csv", "\n".join(rows)), "--model", model, "--embeddings", real())
    found = answers(lithier("predict", model, "--format", "jsonl", input=texts))
    assert [row["label"] for row in found] == ["forestry", "finance", "food", "law"]


def test_without_embeddings_their_libraries_are_not_imported(jobs, tmp_path):
    script = f"""
import sys
from lithier import TextClassifier
TextClassifier().fit(["a", "b"], [0, 1]).save({str(tmp_path / "m")!r})
TextClassifier.load({str(tmp_path / "m")!r}).predict(["a"])
print({{"onnxruntime", "tokenizers", "huggingface_hub"}} & sys.modules.keys())"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_a_manifest_names_the_encoder_by_its_checksum(run, tiny, jobs):
    tiny()
    (encoder,) = json.loads((run(STUDY).out / "manifest.json").read_text())["encoders"]
    assert (encoder["name"], encoder["checksum"]) == ("tiny", identify(tiny()).checksum)


def test_embedding_weight_gives_the_model_that_python_gives(train, tiny, jobs):
    table, encoder, texts = pd.read_csv(jobs, dtype=str), tiny(), SYNONYMS.split()

    def margins(**weight):
        model = TextClassifier(embeddings=encoder, **weight).fit(table["text"], table["label"])
        return model.decision_function(texts).tolist()

    trained = TextClassifier.load(train(encoder, "--embedding-weight", 0.3))
    assert trained.decision_function(texts).tolist() == margins(embedding_weight=0.3) != margins()


@pytest.fixture
def misleading(tiny):
    """One example a class, and texts with one example's rare word but nearer in meaning to another's."""
    words = {"[UNK]": (0, 0, 0, 0), "feller": (9, 1, 1, 1), "cook": (1, 9, 1, 1), "judge": (1, 1, 9, 1)}
    synonyms = {"logger": (9, 6, 1, 1), "chef": (1, 9, 6, 1), "magistrate": (6, 1, 9, 1)}
    texts = ["feller oslo", "cook lima", "judge baku"]
    return tiny(words=words | synonyms), texts, ["logger lima", "chef baku", "magistrate oslo"]


def test_with_one_example_a_class_the_nearest_embedding_outweighs_a_shared_word(misleading):
    encoder, texts, queries = misleading
    model = TextClassifier(embeddings=encoder).fit(texts, [*"abc"])
    assert model.predict(queries).tolist() == [*"abc"]
    model.fit(texts * 16, [*"abc"] * 16)
    assert model.predict(queries).tolist() == [*"bca"]


def test_a_study_blends_as_train_does(run, write, misleading):
    for name, texts in zip(("train", "test"), misleading[1:], strict=True):
        write(f"{name}.csv", "\n".join(["text,label", *map(",".join, zip(texts, "abc", strict=True))]))
    study = """
dataset: {path: train.csv, test: test.csv}
features: {name: embeddings, model: tiny}
weighting: lib_lif
classifier: [wide, svm]
"""
    assert run(study).table()["accuracy"].tolist() == [1, 0]


def test_the_embeddings_columns_are_found_after_selection(tiny):
    model = TextClassifier(embeddings=tiny(), characters=None).fit(["feller", "cook"], [*"ab"]).model_
    assert model.space.embedding_columns.tolist() == [2, 3, 4, 5]
    assert model.space.keeping(np.array([1, 2, 5])).embedding_columns.tolist() == [1, 2]
