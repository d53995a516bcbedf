"""The container format of a model: a zip file of `model.json` and NumPy arrays, with no pickles.

The arrays are stored uncompressed. The file is not memory-mapped, because overwriting it would then change a
model that is in use.
"""

from __future__ import annotations

import json
import re
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lithier.errors import LithierError
from lithier.files import atomic

Header = dict[str, Any]  # the parsed `model.json`
Arrays = Mapping[str, np.ndarray]
FORMAT = "lithier model"
FORMAT_VERSION = 4
_SIGNATURE = re.compile(rb'PK\x03\x04.{26}model\.json.{0,64}\{"format": "lithier model"', re.DOTALL)
_DAMAGE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, struct.error),
    *(LookupError, TypeError, ValueError, RuntimeError, MemoryError, OverflowError),
    *(SyntaxError, tokenize.TokenError),  # NumPy parses an array's header as Python
)


def write_array_file(path: Path, header: Header, arrays: Arrays) -> None:
    """Write the file atomically. Equal contents give equal files."""
    check_replaceable(path)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, **header}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def check_replaceable(path: Path) -> None:
    """Raise an error if `path` is an existing file that is not a model. A truncated model may be replaced."""
    if not path.is_file():
        return
    with path.open("rb") as stream:
        opening = stream.read(256)
    if opening and not _SIGNATURE.match(opening):
        raise LithierError(
            f"{path} is there already and is not a lithier model, so it is not replaced. "
            "Give the model a name of its own."
        )


@contextmanager
def open_array_file(path: Path) -> Iterator[tuple[Header, Arrays]]:
    """Yield the file's header and arrays. Errors inside the block are reported as a damaged file."""
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise LithierError(f"{path} is not a lithier model. `lithier train` writes one.")
        try:
            with zipfile.ZipFile(stream) as archive:
                yield _read_header(archive, path), _read_arrays(archive)
        except LithierError:
            raise
        except _DAMAGE_ERRORS as error:
            raise LithierError(
                f"{path} is cut short or damaged ({error}). Copy or train it again."
            ) from error


def _read_header(archive: zipfile.ZipFile, path: Path) -> Header:
    header = None
    if "model.json" in archive.namelist():
        header = json.loads(archive.read("model.json"))
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise LithierError(f"{path} is not a lithier model. `lithier train` writes one.")
    if header["format_version"] > FORMAT_VERSION:
        raise LithierError(
            f"{path} has format version {header['format_version']}, which is newer than this lithier's "
            f"{FORMAT_VERSION}. Upgrade lithier."
        )
    return header


def _read_arrays(archive: zipfile.ZipFile) -> Arrays:
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    return {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    require(member.compress_type == zipfile.ZIP_STORED, member.filename)  # or a small file could fill memory
    with archive.open(member) as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
        require(not stream.read(1), member.filename)  # the checksum is verified only at the end
    return np.require(array, requirements="C")


def require(condition: object, what: str) -> None:
    """Unless the condition is true, raise the error that `open_array_file` reports as damage."""
    if not condition:
        raise ValueError(f"invalid {what}")


def integers(arrays: Arrays, name: str, limit: int, dtype: type = np.int64) -> np.ndarray:
    """Return the named array, checking that it contains integers in [0, limit)."""
    array = arrays[name]
    require(array.ndim == 1 and array.dtype.kind in "iu", name)
    require(not array.size or (array.min() >= 0 and array.max() < limit), name)
    return array.astype(dtype)


def floats(arrays: Arrays, name: str, size: int) -> np.ndarray:
    """Return the named array, checking that it contains `size` finite floats."""
    array = arrays[name]
    require(array.shape == (size,) and array.dtype.kind == "f" and np.isfinite(array).all(), name)
    return array.astype(np.float32, copy=False)
