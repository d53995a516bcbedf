"""Run a sentence encoder on ONNX Runtime, so that a text's vector does not depend on its batch."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from lithier.errors import LithierError, some
from lithier.text.embeddings.files import Identity, folder_of, weight_files
from lithier.text.embeddings.settings import POOLINGS, Settings
from lithier.threads import thread_stream

_TOKENS_A_BATCH = 512  # more is no quicker, as a layer's output then leaves the processor's cache
_TEXTS_SORTED_AT_ONCE = 20_000
_MOST_CHARACTERS_A_TOKEN = 100  # so that no time goes on the part of a long text that is cut anyway
_POOLED_OUTPUT = "sentence_embedding"
_PROBES = ("the tree", "of money", "a day in the sea", "no law on the war")


class Batch(NamedTuple):
    """Texts with the same number of tokens, so that none is padded."""

    rows: list[int]
    tokens: np.ndarray  # by text and place


class Encoder:
    """A tokeniser and a network. Each batch runs on one thread, so their number does not change a vector."""

    def __init__(self, folder: Path, graph: str) -> None:
        self.settings = Settings.read(folder)
        self._tokeniser, self._session = _tokeniser(self.settings), open_session(folder, graph)
        outputs = [each.name for each in self._session.get_outputs()]
        self._output = _POOLED_OUTPUT if _POOLED_OUTPUT in outputs else outputs[0]
        self._inputs = [each.name for each in self._session.get_inputs()]
        if self.settings.later_layers and self._output != _POOLED_OUTPUT:
            raise LithierError(f"its ONNX file lacks the layers {some(self.settings.later_layers)}")
        self.width, self.mixes_texts = self._probe()

    def encode(self, texts: Sequence[str], n_jobs: int | None) -> np.ndarray:
        """A float32 row of length 1 for each text, and of zeros for an empty one."""
        from tqdm import tqdm

        vectors = np.zeros((len(texts), self.width), np.float32)
        with tqdm(desc="encoding", total=len(texts), unit="text", delay=1, leave=False, disable=None) as bar:
            for batches in self.batches(texts):
                encoded = thread_stream(lambda batch: self._run(batch.tokens), batches, n_jobs)
                for batch, own in zip(batches, encoded, strict=True):
                    vectors[batch.rows] = own
                    bar.update(len(own))
        return vectors

    def batches(self, texts: Sequence[str]) -> Iterator[list[Batch]]:
        """The batches of each run of texts. A network that mixes texts gets one at a time."""
        for first in range(0, len(texts), _TEXTS_SORTED_AT_ONCE):
            by_length = defaultdict(list)
            for row, text in enumerate(texts[first : first + _TEXTS_SORTED_AT_ONCE], first):
                if text.strip() and (tokens := self._tokens(text)):
                    by_length[len(tokens)].append((row, np.array(tokens, np.int64)))
            batches = []
            for length, members in by_length.items():
                size = 1 if self.mixes_texts else max(1, _TOKENS_A_BATCH // length)
                for at in range(0, len(members), size):
                    rows, arrays = zip(*members[at : at + size], strict=True)
                    batches.append(Batch([*rows], np.array(arrays)))
            yield batches

    def feed(self, tokens: np.ndarray) -> dict[str, np.ndarray]:
        """What the network asks for, of a batch's tokens."""
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
            "position_ids": np.ones_like(tokens).cumsum(axis=1) - 1,
        }
        return {name: known[name] for name in self._inputs if name in known}

    def _tokens(self, text: str) -> list[int]:
        text = self.settings.prompt + text.strip()[: self.settings.longest * _MOST_CHARACTERS_A_TOKEN]
        text = text.encode(errors="replace").decode()  # the tokeniser refuses half a surrogate pair
        return self._tokeniser.encode(text.lower() if self.settings.lower_case else text).ids

    def _run(self, tokens: np.ndarray) -> np.ndarray:
        vectors = self._session.run([self._output], self.feed(tokens))[0].astype(np.float32, copy=False)
        if self._output != _POOLED_OUTPUT:
            if vectors.ndim != 3:
                raise LithierError(f"its output {self._output!r} is not a vector for each token")
            vectors = POOLINGS[self.settings.pooling](vectors)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)

    def _probe(self) -> tuple[int, bool]:
        """The width of a vector, and whether it changes with the other texts of the batch.

        It does in most 8-bit networks, which round each layer's input to the range of the whole batch.
        """
        texts = [self._tokens(text) for text in _PROBES]
        tokens = np.array([np.resize(each, max(map(len, texts))) for each in texts], np.int64)
        together, apart = self._run(tokens), np.vstack([self._run(each[None]) for each in tokens])
        return together.shape[1], not np.allclose(together, apart, rtol=0, atol=1e-6)


@lru_cache(maxsize=2)
def opened(identity: Identity) -> Encoder:
    """The encoder, checked against its checksum and ready to run."""
    folder = folder_of(identity)
    with _faults_of(identity):
        return Encoder(folder, identity.graph)


def encode(identity: Identity, texts: Sequence[str], n_jobs: int | None) -> np.ndarray:
    """As `Encoder.encode`, with one message for a network that fails on these texts."""
    encoder = opened(identity)
    with _faults_of(identity):
        return encoder.encode(texts, n_jobs)


@contextmanager
def _faults_of(identity: Identity) -> Iterator[None]:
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
    """Of ONNX Runtime, on which a vector's last bits depend."""
    return _runtime().__version__


def _runtime() -> ModuleType:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or it would report its use to its makers
    import onnxruntime

    return onnxruntime


def _tokeniser(settings: Settings) -> Any:
    from tokenizers import Tokenizer

    tokeniser = Tokenizer.from_str(settings.tokeniser)
    # Version 1 has this step. Transformers, which a user may have beside us, still needs version 0.
    return tokeniser.compile() if hasattr(tokeniser, "compile") else tokeniser


def open_session(folder: Path, graph: str) -> Any:
    """ONNX Runtime's session for a file. A run takes one thread, and several may go on at once."""
    options = _runtime().SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # errors are raised, and need not be printed too
    # ONNX Runtime opens no weights through a link to another folder, as the Hub's client keeps them.
    # Handing them over takes more memory, so it is done only then.
    files = weight_files(folder, graph)
    if files and any((folder / file).resolve() != folder.resolve() / file for file in [graph, *files]):
        contents = [np.fromfile(folder / file, np.uint8) for file in files]
        locations = [posixpath.relpath(file, posixpath.dirname(graph) or ".") for file in files]
        options.add_external_initializers_from_files_in_memory(locations, contents, [*map(len, contents)])
    return _runtime().InferenceSession(folder / graph, options, providers=["CPUExecutionProvider"])
