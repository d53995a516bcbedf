"""The folders that lithier uses, and atomic writing of files."""

import codecs
import hashlib
import os
import shutil
import sys
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from platformdirs import user_cache_path, user_data_path

from lithier.errors import LithierError

_BLOCK_BYTES = 1_000_000


def shipped(*parts: str) -> Path:
    """Return a path under `configs/` or `data/`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    in_wheel = package / "_shipped"
    root = in_wheel if in_wheel.is_dir() else package.parent
    return root.joinpath(*parts)


def data_home() -> Path:
    """Return the folder in which corpora are looked for, and to which they are downloaded."""
    return Path(os.environ.get("LITHIER_DATA") or user_data_path("lithier")).expanduser()


def cache_home() -> Path:
    """Return the folder in which finished cells and parsed corpora are cached."""
    return Path(os.environ.get("LITHIER_CACHE") or user_cache_path("lithier")).expanduser()


def is_offline() -> bool:
    """Return whether LITHIER_OFFLINE forbids downloads."""
    return os.environ.get("LITHIER_OFFLINE", "0") not in ("", "0")


def standard_input() -> IO[bytes]:
    """Return standard input as bytes, or raise an error if the process was started without one."""
    if sys.stdin is None:
        raise LithierError("Standard input is closed. Name a file to read.")
    return sys.stdin.buffer


def check_writable(folder: Path, remedy: str = "Write to another folder.") -> None:
    """Raise an error if no file can be created in the folder. Call this before doing expensive work."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))  # noqa: PTH110
    try:
        try_writing_in(nearest)
    except OSError as error:
        raise LithierError(f"Nothing can be written in {folder}: {error.strerror}. {remedy}") from error


def try_writing_in(folder: Path) -> None:
    """Create a file in the folder and remove it, or raise `OSError`.

    On Windows, `tempfile` answers a refusal by trying another name, billions of times (python/cpython#66305).
    """
    probe = _temporary_sibling(folder / "lithier")
    try:
        probe.touch(exist_ok=False)
    finally:
        with suppress(OSError):  # it was not created
            probe.unlink()


def check_not_an_input(output: Path, inputs: Iterable[Path]) -> None:
    """Raise an error if `output` is an input file (by any name), standard input or in an input folder."""
    if not output.is_file():
        return
    for path in inputs:
        with suppress(OSError):  # it is not there, or standard input is no file
            status = os.fstat(standard_input().fileno()) if str(path) == "-" else path.stat()
            if os.path.samestat(status, output.stat()) or path.resolve() in output.resolve().parents:
                raise LithierError(f"{output} is also an input. Write to another file.")


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    """Raise an error, before any work starts, if this file is also an input or cannot be written."""
    check_not_an_input(path, inputs)
    if not is_pipe_or_device(path):
        check_writable(path.resolve().parent)


def check_cache_writable() -> None:
    """Raise an error that names LITHIER_CACHE if the cache folder is not writable."""
    check_writable(cache_home(), "Set LITHIER_CACHE to a folder that can be written.")


def is_pipe_or_device(path: Path) -> bool:
    """Return whether the path is something to write into, and never to replace."""
    return path.exists() and not path.is_file()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds, and is removed otherwise.

    This replaces whatever is there. For a file that people may have worked on, use `outputs.Output`.
    """
    if is_pipe_or_device(path):
        yield path
        return
    with scratch_for(path) as scratch:
        yield scratch
        replace_with(scratch, path)


@contextmanager
def scratch_for(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and remove it afterwards. Errors name `path` in its place."""
    target = _followed(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = _temporary_sibling(target)
    try:
        if target.exists():
            scratch.touch(0o600)  # private, until it is given the old file's mode
        yield scratch
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def replace_with(scratch: Path, path: Path) -> None:
    """Put `scratch` in the place of `path`, in one step. A replaced file keeps its mode."""
    target = _followed(path)
    _copy_mode(target, scratch)
    with may_be_held_open(path):
        scratch.replace(target)


@contextmanager
def may_be_held_open(path: Path) -> Iterator[None]:
    """Say which file to close if access is refused, as Windows does for one that a program has open."""
    try:
        yield
    except PermissionError as error:
        advice = "If it is open in Excel or another program, close it there and try again."
        raise PermissionError(error.errno, f"{error.strerror}. {advice}", str(path)) from error


def create_from(scratch: Path, path: Path) -> None:
    """Give `scratch` the name `path`, or raise `FileExistsError`. Of two processes, only one succeeds."""
    target = _followed(path)
    try:
        os.link(scratch, target)
    except FileExistsError:
        raise
    except OSError:  # FAT and many network shares have no hard links, so an empty file takes the name first
        target.touch(exist_ok=False)
        try:
            scratch.replace(target)
        except OSError:
            target.unlink()
            raise


def _followed(path: Path) -> Path:
    """Return the file that a symbolic link points to, so that writing keeps the link."""
    return path.resolve() if path.is_symlink() else path


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically, without translating line endings."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def mark_for_excel(scratch: Path, path: Path) -> None:
    """Start the content of a .csv or .tsv `path` with a byte-order mark, if it is not all ASCII.

    Without the mark Excel reads UTF-8 as a code page. ASCII needs none, and some programs trip over it.
    """
    if path.suffix.lower() not in (".csv", ".tsv") or _is_ascii(scratch):
        return
    with atomic(scratch) as marked, marked.open("wb") as target, scratch.open("rb") as content:
        target.write(codecs.BOM_UTF8)
        shutil.copyfileobj(content, target)


def _is_ascii(path: Path) -> bool:
    with path.open("rb") as stream:
        while block := stream.read(_BLOCK_BYTES):
            if not block.isascii():
                return False
    return True


def write_all(contents: Mapping[Path, bytes], stale: Collection[Path] = ()) -> None:
    """Write these files and remove the stale ones. After an error or Ctrl-C, restore all of them.

    CSV files are marked for Excel.
    """
    paths = [path.resolve() for path in contents]
    paths += stale
    backups = {path: _temporary_sibling(path) for path in paths if path.is_file()}
    new = [path for path in paths if not path.exists()]
    with ExitStack() as cleanup:
        for path, backup in backups.items():
            cleanup.callback(backup.unlink, missing_ok=True)
            backup.touch(0o600)
            with may_be_held_open(path):
                shutil.copyfile(path, backup)
            _copy_mode(path, backup)
        try:
            with ExitStack() as writing:  # every file is written before any takes its place
                for path, content in contents.items():
                    scratch = writing.enter_context(atomic(path))
                    scratch.write_bytes(content)
                    if not is_pipe_or_device(path):
                        mark_for_excel(scratch, path)
            for path in stale:
                with may_be_held_open(path):
                    path.unlink()
        except BaseException:
            _roll_back(backups, new)
            raise


def _roll_back(backups: Mapping[Path, Path], new: Iterable[Path]) -> None:
    """Put each backup in the place of its file, and remove the new files."""
    for path, backup in backups.items():
        # A file that could not be replaced needs no restoring, and would refuse that too.
        is_intact = path.is_file() and checksum([path]) == checksum([backup])
        if not is_intact:
            backup.replace(path)
    for path in new:
        path.unlink(missing_ok=True)


def _copy_mode(source: Path, target: Path) -> None:
    with suppress(OSError):  # the file is gone, or its file system has no modes
        shutil.copymode(source, target)


def _temporary_sibling(path: Path) -> Path:
    start = path.name[:50]  # a long name leaves no room for more
    return path.with_name(f".{start}.{uuid.uuid4().hex[:8]}.part")


def checksum(paths: Iterable[Path]) -> str:
    """Return the SHA-256 of one file, or of several files' checksums in order."""
    digests = []
    for path in paths:
        with path.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(digests).encode()).hexdigest()
