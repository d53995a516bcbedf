"""The container of a model: a zip of `model.json` and NumPy arrays. Nothing in it is a pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lithier.errors import LithierError
from lithier.files import atomic
from lithier.model.array_checks import Arrays

Header = dict[str, Any]  # as JSON has it

FORMAT, FORMAT_VERSION = "lithier model", 2
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError),
    *(LookupError, TypeError, ValueError, RuntimeError, MemoryError),
)


def write(path: Path, header: Header, arrays: Mapping[str, np.ndarray]) -> None:
    """Write the file atomically. Equal contents give equal files."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, **header}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


@contextmanager
def opened(path: Path) -> Iterator[tuple[Header, Arrays]]:
    """The file's header and arrays. Whatever goes wrong with them inside the block is reported as damage."""
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise LithierError(f"{path} is not a lithier model. `lithier train` writes one.")
        try:
            with zipfile.ZipFile(stream) as archive:
                yield _header(archive, path), _arrays(archive)
        except LithierError:
            raise
        except _DAMAGE as error:
            raise LithierError(
                f"{path} is cut short or damaged ({error}). Copy or train it again."
            ) from error


def _header(archive: zipfile.ZipFile, path: Path) -> Header:
    header = json.loads(archive.read("model.json")) if "model.json" in archive.namelist() else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise LithierError(f"{path} is not a lithier model. `lithier train` writes one.")
    if header["format_version"] > FORMAT_VERSION:
        raise LithierError(
            f"{path} has format version {header['format_version']}, which is newer than this lithier's "
            f"{FORMAT_VERSION}. Upgrade lithier."
        )
    return header


def _arrays(archive: zipfile.ZipFile) -> Arrays:
    return {
        name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy")
    }
