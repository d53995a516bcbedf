"""Where lithier keeps things, and the one way in which it writes them."""

import hashlib
import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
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


def check_cache_writable() -> None:
    """Refuse a cache folder that cannot be written, naming the variable that moves it."""
    check_writable(cache_home(), "Set LITHIER_CACHE to a folder that can be written.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` once the block has ended well, and is removed otherwise."""
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        yield path
        return
    path = path.resolve() if path.is_symlink() else path
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield scratch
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


def write_all(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write every file before any takes its place, so that a full disk leaves the old set whole."""
    with ExitStack() as stack:
        for name, content in contents.items():
            stack.enter_context(atomic(folder / name)).write_bytes(content)


def checksum(paths: Iterable[Path]) -> str:
    """The SHA-256 of one file, or of several files' checksums in order."""
    digests = []
    for path in paths:
        with path.open("rb") as stream:
            digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()
