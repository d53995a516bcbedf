"""Find the files of RCV1-v2, or download them from the first mirror that has them complete."""

import gzip
import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lithier.datasets.dataset import MissingData
from lithier.errors import LithierError, warn
from lithier.files import atomic
from lithier.formats.source import BROKEN_ARCHIVE

MIRRORS = (  # the best attested first
    "http://www.ai.mit.edu/projects/jmlr/papers/volume5/lewis04a/",
    "https://jmlr.csail.mit.edu/papers/volume5/lewis04a/",
    "https://www.jmlr.org/papers/volume5/lewis04a/",
)
N_DOCUMENTS = 804_414
TOPIC_NAMES = "rcv1.topics.hier.orig"
_TIMEOUT_SECONDS = 15


class RemoteFile(NamedTuple):
    """One official file, under its uncompressed name."""

    folder: str
    name: str
    n_documents: int
    sha256: str | None = None  # of the uncompressed file; known from only one third party
    elsewhere: tuple[str, ...] = ()


def _tokens(part: str, n_documents: int, sha256: str) -> RemoteFile:
    return RemoteFile("a12-token-files", f"lyrl2004_tokens_{part}.dat", n_documents, sha256)


OFFICIAL = (
    RemoteFile(
        "a08-topic-qrels",
        "rcv1-v2.topics.qrels",
        N_DOCUMENTS,
        elsewhere=("https://ndownloader.figshare.com/files/5976048",),
    ),
    _tokens("train", 23_149, "7671361f75776fd1e6503ea73e78bcd4179bb332c1a8297ebed102f4eb1b31c0"),
    _tokens("test_pt0", 199_328, "b8c319839c75def02becf5afea42d9007cd3b9dd0b9f7ec191d627cb64e165a9"),
    _tokens("test_pt1", 199_339, "a6a9244e93449985aec0371c1f0d9e73a9f5a2cb651859474efd213550e733b4"),
    _tokens("test_pt2", 199_576, "d1a07c68a636bb5638552d3facb13a6ff58115653b55d8318bca1252a9c43193"),
    _tokens("test_pt3", 183_022, "9a70be1a2ec0ecd554fa97eacc87cf99d086843495683289d12f99911b00a14e"),
)


class Rcv1Files(NamedTuple):
    """The RCV1 files in a folder, and whether they are the official ones."""

    tokens: list[Path]
    qrels: list[Path]
    official: bool


def find_files(folder: Path) -> Rcv1Files | None:
    """Return the official files if all are present, or else any other token and qrels files; never a mix."""
    present = _files_by_name(folder)
    if all(remote.name in present for remote in OFFICIAL):
        qrels, *tokens = (present[remote.name] for remote in OFFICIAL)
        return Rcv1Files(tokens, [qrels], official=True)
    others = {name: path for name, path in present.items() if all(name != remote.name for remote in OFFICIAL)}
    tokens = [path for name, path in others.items() if "tokens" in name and name.endswith(".dat")]
    all_qrels = [path for name, path in others.items() if name.endswith(".qrels")]
    topic_qrels = [path for path in all_qrels if "topics" in path.name] or all_qrels
    return Rcv1Files(tokens, topic_qrels, official=False) if tokens and topic_qrels else None


def fetch_rcv1(folder: Path, mirrors: Sequence[str] = ()) -> Rcv1Files:
    """Download the official files that are missing, from the given mirrors or else the known ones."""
    missing = [remote for remote in OFFICIAL if remote.name not in _files_by_name(folder)]
    bases = [base.rstrip("/") + "/" for base in mirrors or MIRRORS]
    for done, remote in enumerate(missing):
        urls = [f"{base}{remote.folder}/{remote.name}.gz" for base in bases]
        try:
            if os.environ.get("LITHIER_OFFLINE", "0") not in ("", "0"):
                raise LithierError("LITHIER_OFFLINE forbids downloads.")
            _download_official(remote, urls if mirrors else [*urls, *remote.elsewhere], folder)
        except LithierError as error:
            wanted = "".join(f"\n  {bases[0]}{file.folder}/{file.name}.gz" for file in missing[done:])
            raise MissingData(
                f"RCV1 is not complete in {folder}. {error}\n"
                f"Put these files there, gzipped or not, or point LITHIER_DATA at a folder whose rcv1/ "
                f"has them:{wanted}"
            ) from error
    if missing and not (folder / TOPIC_NAMES).exists():
        with suppress(LithierError):  # without it, figures show the topics' codes
            urls = [f"{base}a02-orig-topics-hierarchy/{TOPIC_NAMES}" for base in bases]
            download(urls, folder / TOPIC_NAMES, _check_topic_names)
    qrels, *tokens = (_files_by_name(folder)[remote.name] for remote in OFFICIAL)
    return Rcv1Files(tokens, [qrels], official=True)


def _files_by_name(folder: Path) -> dict[str, Path]:
    paths = sorted(
        folder.glob("[!.]*"), key=lambda path: (path.name.removesuffix(".gz"), path.suffix != ".gz")
    )
    return {path.name.removesuffix(".gz"): path for path in paths}


def _download_official(remote: RemoteFile, urls: Sequence[str], folder: Path) -> None:
    def check(path: Path) -> None:
        digest, ids = hashlib.sha256(), set()
        with gzip.open(path) as lines:
            for line in lines:
                digest.update(line)
                if line.startswith(b".I ") or remote.name.endswith(".qrels"):
                    ids.update(line.split()[1:2])
        if digest.hexdigest() == remote.sha256:
            return
        if len(ids) != remote.n_documents:
            raise LithierError(f"it has {len(ids):,} documents, not {remote.n_documents:,}")
        if remote.sha256:
            warn(f"{remote.name} is complete, but its checksum is not the one on record.")

    download(urls, folder / f"{remote.name}.gz", check)


def _check_topic_names(path: Path) -> None:
    if b"child-description" not in path.read_bytes():
        raise LithierError("it names no topics")


def download(urls: Sequence[str], path: Path, check: Callable[[Path], None]) -> None:
    """Download from the first URL that works. The file is moved to `path` only after it passes `check`."""
    import pooch  # slow to import
    from requests import HTTPError, RequestException
    from tqdm import tqdm

    failures = []
    for url in urls:
        bar = tqdm(
            desc=path.name, unit="B", unit_scale=True, total=1, leave=False, disable=not sys.stderr.isatty()
        )
        # Ask for no transfer compression, so that the progress bar's total matches the bytes received.
        fetch = pooch.HTTPDownloader(
            not bar.disable and bar,
            1 << 16,
            timeout=_TIMEOUT_SECONDS,
            headers={"Accept-Encoding": "identity"},
        )
        try:
            with bar, atomic(path) as scratch:
                fetch(url, str(scratch), None)
                if path.suffix == ".gz":
                    _ensure_gzipped(scratch)
                check(scratch)
            return
        except HTTPError as error:
            failures.append(f"{url}: {error.response.status_code} {error.response.reason}")
        except RequestException as error:
            failures.append(f"{url}: {type(error).__name__}")
        except (LithierError, *BROKEN_ARCHIVE) as error:
            failures.append(f"{url}: {error}")
    raise LithierError("The download failed:" + "".join(f"\n  {failure}" for failure in failures))


def _ensure_gzipped(path: Path) -> None:
    """Compress the file again if it was decompressed in transit, as when a server sets Content-Encoding."""
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        path.write_bytes(gzip.compress(content, compresslevel=6))
