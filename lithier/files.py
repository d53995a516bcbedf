"""Where lithier keeps things, and the one way in which it writes them."""

import hashlib
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from platformdirs import user_cache_path, user_data_path

from lithier.errors import LithierError


def shipped(*parts: str) -> Path:
    """A path under `configs/` or `data/`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    in_wheel = package / "_shipped"
    return (in_wheel if in_wheel.is_dir() else package.parent).joinpath(*parts)


def data_home() -> Path:
    """Where corpora are looked for and downloaded to."""
    return Path(os.environ.get("LITHIER_DATA") or user_data_path("lithier")).expanduser()


def cache_home() -> Path:
    """Where finished cells and parsed corpora are kept."""
    return Path(os.environ.get("LITHIER_CACHE") or user_cache_path("lithier")).expanduser()


def check_writable(folder: Path, remedy: str = "Write to another folder.") -> None:
    """Refuse a folder that no file could be made in, before any work is spent on what was to go there."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.exists(each))  # noqa: PTH110
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise LithierError(f"Nothing can be written in {folder}: {error.strerror}. {remedy}") from error


def check_not_an_input(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse to replace an input: a file by any name, standard input as `-`, or a file in an input folder."""
    for path in inputs if output.is_file() else ():
        with suppress(OSError):  # it is not there, or standard input is no file
            status = os.fstat(sys.stdin.fileno()) if str(path) == "-" else path.stat()
            if os.path.samestat(status, output.stat()) or path.resolve() in output.resolve().parents:
                raise LithierError(f"{output} is also an input. Write to another file.")


def check_cache_writable() -> None:
    """Refuse a cache folder that cannot be written, naming the variable that moves it."""
    check_writable(cache_home(), "Set LITHIER_CACHE to a folder that can be written.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has ended well, and is removed otherwise.

    A file that is replaced keeps its mode, and nobody else can read the new content before it has that.
    """
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        yield path
        return
    path = path.resolve() if path.is_symlink() else path
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _beside(path)
    try:
        if replaces := path.exists():
            scratch.touch(0o600)
        yield scratch
        if replaces:
            _copy_mode(path, scratch)
        scratch.replace(path)
    except OSError as error:
        if error.errno and error.filename in (None, str(scratch)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with its line ends as they are, all or nothing."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_all(contents: Mapping[Path, bytes], stale: Collection[Path] = ()) -> None:
    """Write these files and remove the stale ones; or, after an error or Ctrl-C, leave all as they were."""
    paths = [*map(Path.resolve, contents), *stale]
    backups = {path: _beside(path) for path in paths if path.is_file()}
    new = [path for path in paths if not path.exists()]
    with ExitStack() as tidying:
        for path, backup in backups.items():
            tidying.callback(backup.unlink, missing_ok=True)
            backup.touch(0o600)
            shutil.copyfile(path, backup)
            _copy_mode(path, backup)
        try:
            with ExitStack() as writing:  # every file is written before any takes its place
                for path, content in contents.items():
                    writing.enter_context(atomic(path)).write_bytes(content)
            for path in stale:
                path.unlink()
        except BaseException:
            for path, backup in backups.items():
                backup.replace(path)
            for path in new:
                path.unlink(missing_ok=True)
            raise


def _copy_mode(source: Path, target: Path) -> None:
    with suppress(OSError):  # the file is gone, or its file system has no modes
        shutil.copymode(source, target)


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")


def checksum(paths: Iterable[Path]) -> str:
    """The SHA-256 of one file, or of several files' checksums in order."""
    digests = []
    for path in paths:
        with path.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
