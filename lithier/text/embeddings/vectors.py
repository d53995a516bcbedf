"""Encode each distinct text once: a process remembers its vectors, and can hand them to another."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lithier.text.embeddings.encoder import encode
from lithier.text.embeddings.files import Identity

# Past this many vectors, only those of the latest call are kept. So all folds of a training set find theirs,
# however large it is, and a stream of texts to label takes bounded memory.
_MOST_REMEMBERED = 100_000
_DIGEST_BYTES = 16
_remembered: dict[bytes, np.ndarray] = {}  # by the digest of the encoder and the text


class Encoded(NamedTuple):
    """The vectors of some texts, in a form that is quick to send to a worker."""

    identity: Identity
    digests: np.ndarray  # a row of bytes for each vector
    vectors: np.ndarray

    @staticmethod
    def of(identity: Identity, texts: Sequence[str], n_jobs: int | None) -> "Encoded":
        """Encode the texts here."""
        found = _found(identity, dict(zip(_digests(identity, texts), texts, strict=True)), n_jobs)
        digests = np.frombuffer(b"".join(found), np.uint8).reshape(-1, _DIGEST_BYTES)
        return Encoded(identity, digests, np.array([*found.values()]))


def remember(encoded: Iterable[Encoded]) -> None:
    """Let this process use vectors that were made elsewhere. For those texts it needs no encoder."""
    pairs = (zip(np.asarray(each.digests), np.asarray(each.vectors), strict=True) for each in encoded)
    _remember({bytes(digest): vector for own in pairs for digest, vector in own})


def vectors_of(identity: Identity, texts: Sequence[str], n_jobs: int | None) -> list[np.ndarray]:
    """Each text's vector. Only those that this process does not remember are encoded."""
    digests = _digests(identity, texts)
    found = _found(identity, dict(zip(digests, texts, strict=True)), n_jobs)
    return [found[digest] for digest in digests]


def forget() -> None:
    """Let go of every remembered vector."""
    _remembered.clear()


def _found(identity: Identity, texts: dict[bytes, str], n_jobs: int | None) -> dict[bytes, np.ndarray]:
    found = {digest: vector for digest in texts if (vector := _remembered.get(digest)) is not None}
    if new := [digest for digest in texts if digest not in found]:
        encoded = encode(identity, [texts[digest] for digest in new], n_jobs)
        found.update(zip(new, map(np.copy, encoded), strict=True))  # a view would keep all the others alive
        _remember(found)
    return found


def _remember(vectors: dict[bytes, np.ndarray]) -> None:
    if len(_remembered) > _MOST_REMEMBERED:
        forget()
    _remembered.update(vectors)


def _digests(identity: Identity, texts: Sequence[str]) -> list[bytes]:
    spelled = ((identity.checksum + text).encode(errors="surrogatepass") for text in texts)
    return [hashlib.blake2b(each, digest_size=_DIGEST_BYTES).digest() for each in spelled]
