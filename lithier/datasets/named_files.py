"""Make the files of a named set: get its raw files, check them, and put them through its recipe."""

import gzip
import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lithier.datasets.catalogue import CATALOGUE, CatalogueEntry, RawFile
from lithier.datasets.download import Downloader, check_may_keep, check_placed, check_sha256
from lithier.datasets.needs import Need
from lithier.datasets.rcv1_files import Rcv1
from lithier.errors import LithierError
from lithier.files import checksum, data_home, write_all
from lithier.formats.source import Source, read_bytes


def need_to_load(name: str, with_test: bool = True) -> Need:
    """Return what a study needs of a named set, which may be less than all its files."""
    if name == "rcv1":
        return Rcv1()
    entry = CATALOGUE[name]
    if entry.test and with_test:
        return NamedFiles(name, (entry.file, entry.test))
    return NamedFiles(name, (entry.file,))


def need_of_whole(name: str) -> Need:
    """Return the need for all the files of a named set."""
    if name == "rcv1":
        return Rcv1()
    return NamedFiles(name, CATALOGUE[name].files)


@dataclass(frozen=True)
class NamedFiles:
    """The need for these files of a set. If one is absent, all those that the set lacks are made."""

    name: str
    files: tuple[str, ...]

    @property
    def entry(self) -> CatalogueEntry:
        return CATALOGUE[self.name]

    @property
    def path(self) -> Path:
        return self.entry.folder / os.path.commonpath(self.entry.files)

    def is_met(self) -> bool:
        return all((self.entry.folder / file).exists() for file in self.files)

    def fetch(self, downloader: Downloader) -> None:
        entry = self.entry
        if not entry.sources:
            raise LithierError("it comes with lithier, and is gone. Install lithier again")
        check_may_keep(entry.folder)
        with TemporaryDirectory(prefix="lithier-") as scratch:
            raw_paths = [_get_raw(raw, Path(scratch), downloader) for raw in entry.sources]
            contents = _follow_recipe(entry, raw_paths)
        paths = [entry.folder / file for file in entry.files]
        _write_missing(dict(zip(paths, contents, strict=True)))

    def by_hand(self) -> dict[Path, str]:
        lacking = [raw for raw in self.entry.sources if not _is_in_place(raw)]
        if lacking:
            return {_place_of(raw): raw.urls[0] for raw in lacking}
        paths = [self.entry.folder / file for file in self.files]
        return {path: "a machine that has it" for path in paths if not path.exists()}


def rows_digest(contents: Sequence[bytes]) -> str:
    """Return the digest of a set's files, uncompressed, since zlib does not promise its bytes."""
    digests = [hashlib.sha256(content).hexdigest() for content in contents]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()


def _place_of(raw: RawFile) -> Path:
    """Return where a user may put a raw file. These files are only ever read."""
    return data_home() / "sources" / raw.path


def _is_in_place(raw: RawFile) -> bool:
    return _place_of(raw).is_file() and checksum([_place_of(raw)]) == raw.sha256


def _get_raw(raw: RawFile, scratch: Path, downloader: Downloader) -> Path:
    placed = _place_of(raw)
    if placed.is_file():
        check_placed(placed, raw.sha256)
        return placed
    downloaded = scratch / raw.name
    downloader.download(raw.path, raw.urls, downloaded, partial(check_sha256, expected=raw.sha256))
    return downloaded


def _follow_recipe(entry: CatalogueEntry, raw_paths: Sequence[Path]) -> list[bytes]:
    from lithier.datasets.recipes import RECIPES  # imports the readers of workbooks and archives

    contents = RECIPES[str(entry.recipe)](*raw_paths)
    if rows_digest(contents) != entry.rows_sha256:
        raise LithierError(
            f"the rows made from {raw_paths[0].name} are not those on record. "
            "Its publisher may have changed it, or this version of NumPy shuffles in another way"
        )
    return contents


def _write_missing(contents: dict[Path, bytes]) -> None:
    """Write all the files that are not there, or none of them."""
    missing = {}
    for path, content in contents.items():
        if path.exists():
            _refuse_if_different(path, content)
        elif path.suffix == ".gz":
            missing[path] = gzip.compress(content, compresslevel=6, mtime=0)
        else:
            missing[path] = content
    for path in missing:
        check_may_keep(path.parent)
    write_all(missing)


def _refuse_if_different(path: Path, content: bytes) -> None:
    """Raise an error if a placed file is not the recipe's. It may hold the rows that would be added."""
    with suppress(LithierError):  # a damaged file differs too
        if read_bytes(Source(path)) == content:
            return
    raise LithierError(
        f"{path} is not the file that lithier makes, so the rest of the set could overlap with it. "
        "Add your own other files beside it, or move it away"
    )
