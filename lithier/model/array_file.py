"""The container of a model: a zip of `model.json` and NumPy arrays. Nothing in it is a pickle.

The arrays are stored uncompressed and aligned, so that a model is opened by one read of its file, without
further copies. It is not mapped: copying another file over it would then change a model that is in use.
"""

from __future__ import annotations

import io
import json
import math
import os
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

Header = dict[str, Any]  # as JSON has it
FORMAT, FORMAT_VERSION = "lithier model", 3
_OPENING = re.compile(rb'PK\x03\x04.{26}model\.json.{0,64}\{"format": "lithier model"', re.DOTALL)
_ALIGNMENT = 64
_LOCAL_HEADER = struct.Struct("<26xHH")  # before a member: it ends in the sizes of its name and extra fields
_EXTRA_FIELD, _PADDING_ID, _ZIP64_SIZE = struct.Struct("<HH"), 0xD935, 20
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, struct.error),
    *(LookupError, TypeError, ValueError, RuntimeError, MemoryError, OverflowError),
    *(SyntaxError, tokenize.TokenError),  # NumPy parses an array's header as Python
)
Arrays = Mapping[str, np.ndarray]


def write_array_file(path: Path, header: Header, arrays: Mapping[str, np.ndarray]) -> None:
    """Write the file atomically. Equal contents give equal files."""
    check_replaceable(path)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, **header}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(_aligned(f"{name}.npy", archive.start_dir), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def check_replaceable(path: Path) -> None:
    """Refuse to put a model in the place of any file but a model, even one that is cut short."""
    if path.is_file():
        with path.open("rb") as stream:
            if (opening := stream.read(256)) and not _OPENING.match(opening):
                raise LithierError(
                    f"{path} is there already and is not a lithier model, so it is not replaced. "
                    "Give the model a name of its own."
                )


@contextmanager
def open_array_file(path: Path) -> Iterator[tuple[Header, Arrays]]:
    """The file's header and arrays. Whatever goes wrong with them inside the block is reported as damage."""
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise LithierError(f"{path} is not a lithier model. `lithier train` writes one.")
        try:
            with zipfile.ZipFile(stream) as archive:
                yield _header(archive, path), _arrays(archive, stream)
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


def _aligned(name: str, offset: int) -> zipfile.ZipInfo:
    """A member that starts at this offset, with an extra field that pads its header to the alignment."""
    unpadded = _LOCAL_HEADER.size + len(name.encode()) + _EXTRA_FIELD.size + _ZIP64_SIZE
    padding = -(offset + unpadded) % _ALIGNMENT
    member = zipfile.ZipInfo(name)
    member.extra = _EXTRA_FIELD.pack(_PADDING_ID, padding) + bytes(padding)
    return member


def _arrays(archive: zipfile.ZipFile, stream: io.BufferedReader) -> Arrays:
    content = _read_aligned(stream)
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    return {member.filename.removesuffix(".npy"): _array(_bytes_of(member, content)) for member in members}


def _read_aligned(stream: io.BufferedReader) -> memoryview:
    """The whole file, at an address that keeps its arrays aligned."""
    room = np.empty(os.fstat(stream.fileno()).st_size + _ALIGNMENT, np.uint8)
    content = room[-room.ctypes.data % _ALIGNMENT :].data
    stream.seek(0)
    return content[: stream.readinto(content)]


def _bytes_of(member: zipfile.ZipInfo, content: memoryview) -> memoryview:
    """A member's part of the file, if it matches its checksum."""
    name_size, extra_size = _LOCAL_HEADER.unpack_from(content, member.header_offset)
    start = member.header_offset + _LOCAL_HEADER.size + name_size + extra_size
    own = content[start : start + member.file_size]
    require(member.compress_type == zipfile.ZIP_STORED and zlib.crc32(own) == member.CRC, member.filename)
    return own


def _array(content: memoryview) -> np.ndarray:
    """A view of an `.npy` file's array, or a copy if it is not aligned."""
    header = io.BytesIO(content[:4096])
    require(np.lib.format.read_magic(header) == (1, 0), "version of an array")
    shape, by_columns, dtype = np.lib.format.read_array_header_1_0(header)
    require(not dtype.hasobject, "array: it is a pickle")
    array = np.frombuffer(content, dtype, math.prod(shape), header.tell())
    return np.require(array.reshape(shape, order="F" if by_columns else "C"), requirements=["ALIGNED", "C"])


def require(holds: object, what: str) -> None:
    """Raise the error that `open_array_file` reports as damage."""
    if not holds:
        raise ValueError(f"invalid {what}")


def integers(arrays: Arrays, name: str, limit: int, dtype: type = np.int64) -> np.ndarray:
    """An array of whole numbers from 0 to below `limit`."""
    array = arrays[name]
    require(array.ndim == 1 and array.dtype.kind in "iu", name)
    require(not array.size or (array.min() >= 0 and array.max() < limit), name)
    return array.astype(dtype)


def floats(arrays: Arrays, name: str, size: int) -> np.ndarray:
    """An array of so many finite numbers."""
    array = arrays[name]
    require(array.shape == (size,) and array.dtype.kind == "f" and np.isfinite(array).all(), name)
    return array.astype(np.float32, copy=False)
