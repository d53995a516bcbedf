"""Finished cells, stored under a hash of everything that they depend on: parameters, seed, data and code."""

import ast
import hashlib
import json
import site
import sys
import sysconfig
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

import numpy as np

from lithier.config import imported
from lithier.config.cells import METHOD_AXES, Cell, Choice
from lithier.config.imported import imported_object
from lithier.config.plan import taxonomies_in
from lithier.datasets.dataset import Dataset
from lithier.experiment.results import CellResult, hardware
from lithier.files import atomic, checksum, shipped
from lithier.statistics.metrics import Predictions
from lithier.text.embeddings import runtime_version
from lithier.text.encoder_files import EncoderId

_PLACES = ("path", "test", "optional")  # of a data file, the content counts and the place does not
LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba")
_NOT_IN_CELLS = ("cli", "study", "report", "_shipped")


@dataclass(frozen=True)
class Cache:
    """A file a cell: a checksum, the outcome as a line of JSON, and the compressed predictions."""

    folder: Path

    def get(self, key: str) -> CellResult | None:
        """The stored outcome; None where it is absent or damaged, so that the cell runs again."""
        try:
            digest, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return _deserialize(content) if digest.decode("latin-1") == _hash(key.encode() + content) else None

    def put(self, key: str, result: CellResult) -> None:
        """Store an outcome, unless it is a failure."""
        if result.error is None:
            content = _serialize(result)
            with atomic(self._path(key)) as scratch:
                scratch.write_bytes(_hash(key.encode() + content).encode() + b"\n" + content)

    def _path(self, key: str) -> Path:
        return self.folder / "cells" / key[:2] / key


def key_of(cell: Cell, dataset: Dataset, encoders: Iterable[EncoderId]) -> str:
    """The hash of the cell's parameters, seed, data, code and sentence encoders."""
    drawn = {key: value for key, value in cell.dataset.parameters.items() if key not in _PLACES}
    identity = {
        **{axis: _identity(getattr(cell, axis)) for axis in METHOD_AXES},
        "dataset": [
            cell.dataset.name,
            drawn,
            dataset.n_train,
            list(dataset.checksums.values()),
            dataset.titles,
        ],
        "labels": [cell.dataset.label, cell.selection.label],  # warnings name them
        "split": [cell.seed, cell.repeat, cell.fold],
        "code": code_digest(),
        "encoders": [[each.checksum, runtime_version()] for each in encoders],
        "timing": cell.timing and [cell.timing.documents, cell.timing.runs, hardware()],
        "tuning": cell.is_tuned and cell.tuning.model_dump(),
    }
    return _hash(json.dumps(identity, sort_keys=True, default=str).encode())


def _identity(choice: Choice) -> list[object]:
    """A method's parameters, with the code that they import and the taxonomy that they name."""
    settings = {"name": choice.name, **choice.parameters}, *choice.candidates
    items = [item for each in settings for item in each.items()]
    code = sorted(imported_digest(path) for key, value in items for path in imported.paths_in(key, value))
    files = [file for key, value in items for file in taxonomies_in(key, value)]
    return [settings, code, [checksum([file]) for file in files]]


def _serialize(result: CellResult) -> bytes:
    record, codes = vars(result) | {"predictions": None}, b""
    if result.predictions:
        *arrays, record["predictions"] = result.predictions
        codes = zlib.compress(np.array(arrays, "<u4").tobytes(), 1)
    return json.dumps(record).encode() + b"\n" + codes


def _deserialize(content: bytes) -> CellResult:
    line, _, codes = content.partition(b"\n")
    record = json.loads(line)
    if classes := record["predictions"]:
        documents, truth, label = np.frombuffer(zlib.decompress(codes), "<u4").reshape(3, -1)
        record["predictions"] = Predictions(documents, truth, label, classes).compact()
    return CellResult(**record)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:40]


@cache
def code_digest() -> str:
    """Of lithier's source that cells run, the printed feature sets, and the numerical libraries' versions."""
    package = Path(__file__).parents[1]
    sources = [
        path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in _NOT_IN_CELLS
    ]
    paths = [*sorted(sources, key=Path.as_posix), *sorted(shipped("data", "published").glob("*.csv"))]
    content = "".join([*(path.read_text("utf-8") for path in paths), *map(version, LIBRARIES)])
    return hashlib.sha256(content.encode()).hexdigest()[:40]


def imported_digest(path: str) -> list[str]:
    """Of the code behind an import path: the module that it names, and the one that defines the object."""
    modules = path.rpartition(".")[0], imported_object(path).__module__
    return [_module_digest(sys.modules[name]) for name in modules]


@cache  # a module is run once in a process, so later edits of its files do not count there
def _module_digest(module: ModuleType) -> str:
    """An installed package has a version. The user's own code has none, so all that it imports is read."""
    package = module.__name__.partition(".")[0]
    release, file = getattr(sys.modules[package], "__version__", ""), getattr(module, "__file__", None)
    if not file or package == "lithier":
        return str(release)
    files = [Path(file)]
    if not _is_installed(files[0]):
        root = files[0].parents[module.__name__.count(".") + hasattr(module, "__path__")]
        roots = [root, *(Path(each) for each in sys.path if not _is_installed(Path(each)))]
        for each in files:  # grows as it is walked
            files += [found for found in dict.fromkeys(_files_imported_by(each, roots)) if found not in files]
    return f"{release} {checksum(files)}"


def _files_imported_by(file: Path, roots: list[Path]) -> Iterator[Path]:
    """The source files that any import statement of this one may run, inside functions too."""
    with suppress(SyntaxError, ValueError):  # a compiled module has no statements to read
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _files_along(alias.name, roots)
            elif isinstance(node, ast.ImportFrom):
                folders = file.parents[node.level - 1 : node.level] if node.level else roots
                for alias in node.names:
                    yield from _files_along(f"{node.module or ''}.{alias.name}", list(folders))


def _files_along(name: str, roots: list[Path]) -> Iterator[Path]:
    """To import `a.b` is to run `a/__init__.py` and then `a/b.py`."""
    parts = [part for part in name.split(".") if part.isidentifier()]
    for folder in roots if parts[:1] != ["lithier"] else ():
        for part in parts:
            folder /= part
            yield from (
                path for path in (folder.with_suffix(".py"), folder / "__init__.py") if path.is_file()
            )


def _is_installed(path: Path) -> bool:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(path.resolve().is_relative_to(Path(library).resolve()) for library in libraries)
