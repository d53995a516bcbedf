import json

import numpy as np
import pytest

from lithier import LithierError
from lithier.text import embeddings
from lithier.text.embeddings import Encoder, load_encoder
from lithier.text.encoder_files import identify
from lithier.text.feature_sets import ENGLISH_ENCODER

# Each word's vector. Synonyms share one, which n-grams could not know.
WORDS = {
    "[UNK]": (0, 0, 0, 1),
    **dict.fromkeys(["feller", "logger"], (3, 0, 0, 0)),
    **dict.fromkeys(["cook", "chef"], (0, 4, 0, 0)),
    **dict.fromkeys(["judge", "magistrate"], (0, 0, 2, 0)),
    "sea": (1, 1, 1, 9),
}


@pytest.fixture(autouse=True)
def fresh_process(monkeypatch):
    """No test finds the encoders or vectors of another."""
    monkeypatch.delenv("LITHIER_ENCODER", raising=False)
    load_encoder.cache_clear()
    embeddings.forget()


@pytest.fixture
def tiny(write):
    """Write an encoder whose network looks each word up in WORDS, with any further JSON files.

    One that `mixes` adds the largest value in the whole batch, as an 8-bit network's rounding depends on it.
    """
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("tokenizers")

    def save(name="tiny", files=None, mixes=False, words=WORDS):
        last = "peak = ReduceMax(own)\n tokens = Add(own, peak)" if mixes else "tokens = Identity(own)"
        model = onnx.parser.parse_model(f"""
            <ir_version: 8, opset_import: ["": 17]>
            tiny (int64[texts, places] input_ids) => (float[texts, places, 4] tokens)
            <float[{len(words)}, 4] table = {{{", ".join(map(str, np.ravel([*words.values()])))}}}>
            {{ own = Gather(table, input_ids)\n {last} }}""")
        vocabulary = {word: number for number, word in enumerate(words)}
        tokeniser = {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "Whitespace"},
            "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "[UNK]"},
        }
        for file, content in {"tokenizer.json": tokeniser, **(files or {})}.items():
            write(f"{name}/{file}", json.dumps(content))
        return write(f"{name}/onnx/model.onnx", model.SerializeToString()).parents[1]

    return save


@pytest.fixture
def real():
    """The name of the real encoder, or of a file in it. The test is skipped where that is absent."""

    def find(file=""):
        try:
            identify(ENGLISH_ENCODER + file)
        except LithierError as error:
            pytest.skip(f"needs {ENGLISH_ENCODER}{file}, which .ci/run fetches: {error}")
        return ENGLISH_ENCODER + file

    return find


@pytest.fixture
def encoded(monkeypatch):
    """Every text that this process gives an encoder."""
    texts, encode = [], Encoder.encode

    def counted(self, own, n_jobs):
        texts.extend(own)
        return encode(self, own, n_jobs)

    monkeypatch.setattr(Encoder, "encode", counted)
    return texts


@pytest.fixture
def jobs(write):
    """A CSV in which each job has one word, whose synonym never occurs. Every text occurs twice."""
    jobs = {"feller": "11", "cook": "12", "judge": "21"}
    rows = [
        f"{word} no{n % 6},sea no{n % 2},c{n % 2},{code}" for word, code in jobs.items() for n in range(12)
    ]
    return write("jobs.csv", "\n".join(["text,note,channel,label", *rows]))
