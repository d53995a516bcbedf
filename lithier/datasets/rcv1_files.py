"""Find the files of RCV1-v2, and download the official ones."""

import gzip
import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lithier.datasets.catalogue import CATALOGUE, RawFile, location
from lithier.datasets.download import Downloader
from lithier.errors import LithierError, warn

N_DOCUMENTS = 804_414
TOPIC_NAMES = "rcv1.topics.hier.orig"


class Rcv1Files(NamedTuple):
    """The RCV1 files in a folder, and whether they are the official ones."""

    tokens: list[Path]
    qrels: list[Path]
    official: bool


def official_files() -> dict[str, RawFile]:
    """Return the file of topics and then those of tokens, by their uncompressed names."""
    return {raw.name.removesuffix(".gz"): raw for raw in CATALOGUE["rcv1"].sources if raw.n_documents}


def find_files(folder: Path) -> Rcv1Files | None:
    """Return the official files if all are present, or else any other token and qrels files; never a mix."""
    present = _files_by_name(folder)
    official = official_files()
    if all(name in present for name in official):
        qrels, *tokens = (present[name] for name in official)
        return Rcv1Files(tokens, [qrels], official=True)
    others = {name: path for name, path in present.items() if name not in official}
    tokens = [path for name, path in others.items() if "tokens" in name and name.endswith(".dat")]
    all_qrels = [path for name, path in others.items() if name.endswith(".qrels")]
    topic_qrels = [path for path in all_qrels if "topics" in path.name] or all_qrels
    return Rcv1Files(tokens, topic_qrels, official=False) if tokens and topic_qrels else None


@dataclass(frozen=True)
class Rcv1:
    """The need for RCV1. Any token and qrels files meet it, unless they must be the `official` ones."""

    official: bool = False
    name: str = "rcv1"

    @property
    def path(self) -> Path:
        return location(self.name)

    def is_met(self) -> bool:
        files = find_files(self.path)
        return files is not None and (files.official or not self.official)

    def fetch(self, downloader: Downloader) -> None:
        for raw in self._missing():
            downloader.download(raw.path, raw.urls, self.path / raw.name, partial(_check_official, raw))
        for raw in CATALOGUE[self.name].sources:
            if raw.name == TOPIC_NAMES and not (self.path / raw.name).exists():
                with suppress(LithierError):  # without it, figures show the topics' codes
                    downloader.download(raw.path, raw.urls, self.path / raw.name, _check_topic_names)

    def by_hand(self) -> dict[Path, str]:
        return {self.path / raw.name: raw.urls[0] for raw in self._missing()}

    def _missing(self) -> list[RawFile]:
        present = _files_by_name(self.path)
        return [raw for name, raw in official_files().items() if name not in present]


def _files_by_name(folder: Path) -> dict[str, Path]:
    paths = sorted(
        folder.glob("[!.]*"), key=lambda path: (path.name.removesuffix(".gz"), path.suffix != ".gz")
    )
    return {path.name.removesuffix(".gz"): path for path in paths}


def _check_official(raw: RawFile, path: Path) -> None:
    """Refuse a file with the wrong number of documents. A checksum that differs only warns."""
    _ensure_gzipped(path)
    digest = hashlib.sha256()
    ids = set()
    is_qrels = raw.name.endswith(".qrels.gz")
    with gzip.open(path) as lines:
        for line in lines:
            digest.update(line)
            if is_qrels or line.startswith(b".I "):
                ids.update(line.split()[1:2])
    if digest.hexdigest() == raw.sha256:
        return
    if len(ids) != raw.n_documents:
        raise LithierError(f"it has {len(ids):,} documents, not {raw.n_documents:,}")
    if raw.sha256:
        warn(f"{raw.name} is complete, but its checksum is not the one on record.")


def _check_topic_names(path: Path) -> None:
    if b"child-description" not in path.read_bytes():
        raise LithierError("it names no topics")


def _ensure_gzipped(path: Path) -> None:
    """Compress the file again if it was decompressed in transit."""
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        path.write_bytes(gzip.compress(content, compresslevel=6))
