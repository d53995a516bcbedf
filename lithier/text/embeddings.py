"""Sentence embeddings from a frozen encoder on ONNX Runtime, as one more block of features.

A process encodes each distinct text once, and a text's vector does not depend on its batch.
"""

from __future__ import annotations

import hashlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from lithier.compiled.sparse import CsrArrays
from lithier.errors import LithierError, quoted_list
from lithier.text.blocks import Extractor
from lithier.text.encoder_files import POOLINGS, EncoderId, EncoderSettings, folder_of, weight_files
from lithier.text.inputs import Inputs
from lithier.text.terms import Terms
from lithier.threads import thread_stream

# Beyond this many vectors, only those of the latest call are kept. So all folds of a training set hit the
# cache, however large the set is, and labelling a stream of texts takes bounded memory.
_MAX_REMEMBERED = 100_000
_DIGEST_BYTES = 16
_remembered: dict[bytes, np.ndarray] = {}  # by the digest of the encoder and the text
_TOKENS_PER_BATCH = 512  # more is no faster, because a layer's output then exceeds the processor's cache
_TEXTS_SORTED_AT_ONCE = 20_000
_MAX_CHARACTERS_PER_TOKEN = 100  # so that no time is spent on text that is truncated anyway
_POOLED_OUTPUT = "sentence_embedding"
_PROBES = ("the tree", "of money", "a day in the sea", "no law on the war")


class Embedding(Extractor):
    """A feature for each dimension of a frozen encoder. `length` is its weight beside the other blocks."""

    def __init__(self, column: int, identity: EncoderId, width: int, length: float) -> None:
        self.column = column
        self.identity = identity
        self.width = width
        self.length = length

    @staticmethod
    def of(inputs: Inputs, identity: EncoderId, length: float, n_jobs: int | None) -> list[Embedding]:
        """Encode the texts now, and return one block per text column."""
        width = len(vectors_of(identity, texts_of(inputs), n_jobs)[0])
        return [Embedding(column, identity, width, length) for column in range(inputs.n_text_columns)]

    def __len__(self) -> int:
        return self.width

    def prepare(self, inputs: Inputs, n_jobs: int | None) -> None:
        """Encode the texts of all rows and columns together, which fills the encoder's batches."""
        vectors_of(self.identity, texts_of(inputs), n_jobs)

    def extract(self, inputs: Inputs) -> CsrArrays:
        """Return each text's vector. An empty text gives an empty row."""
        vectors = np.array(vectors_of(self.identity, inputs.columns[self.column], n_jobs=1))
        filled = vectors.any(axis=1)
        starts = np.append(0, np.cumsum(filled) * self.width).astype(np.uint64)
        columns = np.tile(np.arange(self.width, dtype=np.uint32), filled.sum())
        return CsrArrays(starts, columns, vectors[filled].ravel(), self.width)

    def term(self, feature: int) -> str:
        """Return the same name for all dimensions, since none has a meaning of its own."""
        return "(embedding)"

    def terms_in(self, inputs: Inputs, column_name: str) -> Terms:
        """Return one term, which has all dimensions."""
        dimensions = np.arange(self.width)[None, :]
        return Terms.one_in_each_row(np.zeros(len(inputs), int), [self.term(0)], dimensions, self.width)


def texts_of(inputs: Inputs) -> list[str]:
    """Return all cells of the free-text columns."""
    return [*chain.from_iterable(inputs.columns[: inputs.n_text_columns])]


class EncodedTexts(NamedTuple):
    """The vectors of some texts, in a form that is quick to send to a worker."""

    identity: EncoderId
    digests: np.ndarray  # a row of bytes for each vector
    vectors: np.ndarray

    @staticmethod
    def of(identity: EncoderId, texts: Sequence[str], n_jobs: int | None) -> EncodedTexts:
        """Encode the texts in this process."""
        by_digest = dict(zip(_digests(identity, texts), texts, strict=True))
        found = _look_up_or_encode(identity, by_digest, n_jobs)
        digests = np.frombuffer(b"".join(found), np.uint8).reshape(-1, _DIGEST_BYTES)
        return EncodedTexts(identity, digests, np.array([*found.values()]))


def remember(encoded: Iterable[EncodedTexts]) -> None:
    """Cache vectors that were computed elsewhere, so that this process needs no encoder for those texts."""
    vectors = {}
    for part in encoded:
        for digest, vector in zip(np.asarray(part.digests), np.asarray(part.vectors), strict=True):
            vectors[bytes(digest)] = vector
    _remember(vectors)


def vectors_of(identity: EncoderId, texts: Sequence[str], n_jobs: int | None) -> list[np.ndarray]:
    """Return each text's vector. Only texts that this process has not cached are encoded."""
    digests = _digests(identity, texts)
    found = _look_up_or_encode(identity, dict(zip(digests, texts, strict=True)), n_jobs)
    return [found[digest] for digest in digests]


def forget() -> None:
    """Clear the cache of vectors."""
    _remembered.clear()


def _look_up_or_encode(
    identity: EncoderId, texts: dict[bytes, str], n_jobs: int | None
) -> dict[bytes, np.ndarray]:
    found = {}
    new = []
    for digest in texts:
        vector = _remembered.get(digest)
        if vector is None:
            new.append(digest)
        else:
            found[digest] = vector
    if new:
        encoded = encode(identity, [texts[digest] for digest in new], n_jobs)
        for digest, vector in zip(new, encoded, strict=True):
            found[digest] = vector.copy()  # a view would keep all the others alive
        _remember(found)
    return found


def _remember(vectors: dict[bytes, np.ndarray]) -> None:
    if len(_remembered) > _MAX_REMEMBERED:
        forget()
    _remembered.update(vectors)


def _digests(identity: EncoderId, texts: Sequence[str]) -> list[bytes]:
    keys = ((identity.checksum + text).encode(errors="surrogatepass") for text in texts)
    return [hashlib.blake2b(key, digest_size=_DIGEST_BYTES).digest() for key in keys]


class Batch(NamedTuple):
    """Texts with the same number of tokens, so that none is padded."""

    rows: list[int]
    tokens: np.ndarray  # one row per text


class Encoder:
    """A tokeniser and a network. Each batch runs on one thread, so the thread count changes no vector."""

    def __init__(self, folder: Path, graph: str) -> None:
        self.settings = EncoderSettings.read(folder)
        self._tokeniser = _tokeniser(self.settings)
        self._session = open_session(folder, graph)
        outputs = [node.name for node in self._session.get_outputs()]
        self._output = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else outputs[0]
        self._inputs = [node.name for node in self._session.get_inputs()]
        if self.settings.later_layers and self._output != _POOLED_OUTPUT:
            raise LithierError(f"its ONNX file lacks the layers {quoted_list(self.settings.later_layers)}")
        self.width, self.mixes_texts = self._probe()

    def encode(self, texts: Sequence[str], n_jobs: int | None) -> np.ndarray:
        """Return one float32 row of unit length per text, and zeros for an empty text."""
        from tqdm import tqdm

        vectors = np.zeros((len(texts), self.width), np.float32)
        with tqdm(desc="encoding", total=len(texts), unit="text", delay=1, leave=False, disable=None) as bar:
            for batches in self.batches(texts):
                encoded = thread_stream(lambda batch: self._run(batch.tokens), batches, n_jobs)
                for batch, batch_vectors in zip(batches, encoded, strict=True):
                    vectors[batch.rows] = batch_vectors
                    bar.update(len(batch_vectors))
        return vectors

    def batches(self, texts: Sequence[str]) -> Iterator[list[Batch]]:
        """Yield the batches of each chunk of texts. If texts affect each other, batches have size 1."""
        for first in range(0, len(texts), _TEXTS_SORTED_AT_ONCE):
            by_length = defaultdict(list)
            for row, text in enumerate(texts[first : first + _TEXTS_SORTED_AT_ONCE], first):
                if not text.strip():
                    continue
                tokens = self._tokens(text)
                if tokens:
                    by_length[len(tokens)].append((row, np.array(tokens, np.int64)))
            batches = []
            for length, members in by_length.items():
                size = 1 if self.mixes_texts else max(1, _TOKENS_PER_BATCH // length)
                for start in range(0, len(members), size):
                    rows, arrays = zip(*members[start : start + size], strict=True)
                    batches.append(Batch([*rows], np.array(arrays)))
            yield batches

    def feed(self, tokens: np.ndarray) -> dict[str, np.ndarray]:
        """Return the network's inputs for a batch of tokens."""
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.ones_like(tokens).cumsum(axis=1) - 1,
        }
        return {name: known[name] for name in self._inputs if name in known}

    def _tokens(self, text: str) -> list[int]:
        text = self.settings.prompt + text.strip()[: self.settings.longest * _MAX_CHARACTERS_PER_TOKEN]
        text = text.encode(errors="replace").decode()  # the tokeniser refuses half a surrogate pair
        if self.settings.lower_case:
            text = text.lower()
        return self._tokeniser.encode(text).ids

    def _run(self, tokens: np.ndarray) -> np.ndarray:
        vectors = self._session.run([self._output], self.feed(tokens))[0].astype(np.float32, copy=False)
        if self._output != _POOLED_OUTPUT:
            if vectors.ndim != 3:
                raise LithierError(f"its output {self._output!r} is not a vector for each token")
            vectors = POOLINGS[self.settings.pooling](vectors)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def _probe(self) -> tuple[int, bool]:
        """Return the vector width, and whether a vector depends on the other texts in its batch.

        It does in most 8-bit networks, which round each layer's input to the range of the whole batch.
        """
        texts = [self._tokens(text) for text in _PROBES]
        longest = max(len(ids) for ids in texts)
        tokens = np.array([np.resize(ids, longest) for ids in texts], np.int64)
        together = self._run(tokens)
        apart = np.vstack([self._run(ids[None]) for ids in tokens])
        return together.shape[1], not np.allclose(together, apart, rtol=0, atol=1e-6)


@lru_cache(maxsize=2)
def load_encoder(identity: EncoderId) -> Encoder:
    """Load the encoder, after verifying its checksum."""
    folder = folder_of(identity)
    with _reporting_errors(identity):
        return Encoder(folder, identity.graph)


def encode(identity: EncoderId, texts: Sequence[str], n_jobs: int | None) -> np.ndarray:
    """Call `Encoder.encode`, turning any failure of the network into a `LithierError`."""
    encoder = load_encoder(identity)
    with _reporting_errors(identity):
        return encoder.encode(texts, n_jobs)


@contextmanager
def _reporting_errors(identity: EncoderId) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # ONNX Runtime's and the tokeniser's errors have no narrower base
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise LithierError(
            f"The encoder {identity.name} cannot be run: {cause}. Use another, or export this one again."
        ) from error


def runtime_version() -> str:
    """Return the version of ONNX Runtime, on which a vector's last bits depend."""
    return _runtime().__version__


def _runtime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it would send usage data
    import onnxruntime

    return onnxruntime


def _tokeniser(settings: EncoderSettings) -> Any:
    from tokenizers import Tokenizer

    tokeniser = Tokenizer.from_str(settings.tokeniser)
    # Version 1 needs this step. Version 0 is supported because Transformers, if installed, requires it.
    if hasattr(tokeniser, "compile"):
        return tokeniser.compile()
    return tokeniser


def open_session(folder: Path, graph: str) -> Any:
    """Open an ONNX Runtime session. Each run uses one thread, and several runs may be concurrent."""
    options = _runtime().SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised, and need not be printed too
    # ONNX Runtime does not follow links to weights in another folder, which is how the Hub's client stores
    # them. Passing the weights in memory takes more memory, so it is done only in that case.
    files = weight_files(folder, graph)
    if files and any((folder / file).resolve() != folder.resolve() / file for file in [graph, *files]):
        contents = [np.fromfile(folder / file, np.uint8) for file in files]
        locations = [posixpath.relpath(file, posixpath.dirname(graph) or ".") for file in files]
        sizes = [len(content) for content in contents]
        options.add_external_initializers_from_files_in_memory(locations, contents, sizes)
    return _runtime().InferenceSession(folder / graph, options, providers=["CPUExecutionProvider"])
