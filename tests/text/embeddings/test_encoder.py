import numpy as np
import pytest

from lithier import LithierError
from lithier.files import checksum
from lithier.text import embeddings
from lithier.text.embeddings import load_encoder
from lithier.text.encoder_files import EncoderId, identify

POOLING, GENERAL = "1_Pooling/config.json", "config_sentence_transformers.json"
PROMPT = {"prompts": {"a": "judge "}, "default_prompt_name": "a"}


def encode(model, texts, n_jobs=1):
    return load_encoder(identify(model)).encode(texts, n_jobs)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, (3, 8, 0, 0)),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, (1, 0, 0, 0)),
        ({POOLING: {"pooling_mode_max_tokens": True}}, (3, 4, 0, 0)),
        ({POOLING: {"pooling_mode": "lasttoken"}}, (0, 1, 0, 0)),
        ({POOLING: {"pooling_mode": ["weightedmean"]}}, (3, 20, 0, 0)),
        (
            {
                "sentence_bert_config.json": {"max_seq_length": 2},
                "config.json": {"max_position_embeddings": 9},
            },
            (3, 4, 0, 0),
        ),
        (
            {
                "tokenizer_config.json": {"model_max_length": 1e30},
                "config.json": {"max_position_embeddings": 1},
            },
            (1, 0, 0, 0),
        ),
        ({GENERAL: PROMPT}, (3, 8, 2, 0)),
        ({GENERAL: {"truncate_dim": None}, POOLING: {"include_prompt": False}}, (3, 8, 0, 0)),
    ],
)
def test_pooling_length_and_prompt_follow_the_encoders_files(tiny, files, expected):
    found = encode(tiny(files=files), ["feller cook cook"])[0]
    assert found == pytest.approx(np.divide(expected, np.linalg.norm(expected)))


def test_case_is_kept_unless_the_files_say_otherwise(tiny):
    lowering = tiny("lowering", {"sentence_bert_config.json": {"do_lower_case": True}})
    assert [encode(each, ["COOK"]).argmax() for each in (tiny(), lowering)] == [3, 1]


def test_empty_broken_and_endless_texts(tiny):
    found = encode(tiny(), ["", " \n", "\ud800", "cook " * 1_000_000])
    assert found.tolist() == [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 1], [0, 1, 0, 0]]


@pytest.mark.parametrize("mixes", [False, True])
def test_texts_share_a_batch_unless_the_network_would_mix_them(tiny, mixes):
    encoder, texts = load_encoder(identify(tiny(mixes=mixes))), ["cook", "sea cook", "judge", "sea"]
    [batches] = encoder.batches(texts)
    assert [batch.rows for batch in batches] == ([[0], [2], [3], [1]] if mixes else [[0, 2, 3], [1]])
    assert np.array_equal(encoder.encode(texts, 2), [encoder.encode([text], 1)[0] for text in texts])


@pytest.mark.parametrize("file", ["", "/onnx/model_quantized.onnx"])
def test_a_real_vector_does_not_depend_on_its_batch(real, file):
    texts = [
        f"{verb} {thing}" for verb in ("felling", "cut", "sell") for thing in ("trees", "hair", "old cars")
    ]
    encoder = load_encoder(identify(real(file)))
    assert encoder.mixes_texts == bool(file)
    apart = [encoder.encode([text], 1)[0] for text in texts]
    np.testing.assert_allclose(encoder.encode(texts, 2), apart, atol=1e-6)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({POOLING: {"pooling_mode": ["cls", "mean"]}}, "it pools by 'cls', 'mean'"),
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, "lacks the layers 'Dense'"),
        ({"tokenizer.json": {"model": 3}}, "cannot be run"),
        ({"modules.json": [{"type": "sentence_transformers.models.Pooling"}]}, "has no 1_Pooling"),
        ({"modules.json": [3]}, "settings that cannot be read"),
        ({GENERAL: {"truncate_dim": 2}}, "sets truncate_dim"),
        ({GENERAL: PROMPT, POOLING: {"include_prompt": False}}, "include_prompt: false"),
    ],
)
def test_an_encoder_that_would_be_run_wrongly_is_refused(tiny, files, said):
    with pytest.raises(LithierError, match=said):
        encode(tiny(files=files), ["cook"])


def test_a_stored_models_encoder_runs_as_it_did_in_training(tiny):
    folder = tiny(files={GENERAL: {"truncate_dim": 2}})
    stored = checksum(folder / file for file in ("tokenizer.json", GENERAL, "onnx/model.onnx"))
    assert load_encoder(EncoderId(str(folder), None, "onnx/model.onnx", stored)).width == 4


def test_a_token_that_the_network_lacks_gets_a_message(tiny, write):
    tokeniser = (tiny() / "tokenizer.json").read_text()
    folder = write("tiny/tokenizer.json", tokeniser.replace('"cook": 3', '"cook": 30')).parent
    with pytest.raises(LithierError, match="cannot be run"):
        embeddings.vectors_of(identify(folder), ["cook"], 1)


def test_memory_is_bounded_but_holds_the_latest_call(tiny, encoded, monkeypatch):
    monkeypatch.setattr(embeddings, "_MAX_REMEMBERED", 2)
    identity = identify(tiny())
    for texts in "abca", "cb", "ad", "ab":
        embeddings.vectors_of(identity, list(texts), 1)
    assert "".join(encoded) == "abcdb"


def test_two_encoders_do_not_share_vectors(tiny):
    one, other = identify(tiny()), identify(tiny("other", words={"[UNK]": (1, 0, 0, 0)}))
    assert [embeddings.vectors_of(each, ["cook"], 1)[0].argmax() for each in (one, other)] == [1, 0]
