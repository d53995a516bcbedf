"""The cache of finished cells, keyed by a hash of their parameters, seed, data and code."""

import ast
import hashlib
import io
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
from lithier.datasets.catalogue import CATALOGUE_FILE
from lithier.datasets.dataset import Dataset
from lithier.experiment.machine import hardware
from lithier.experiment.results import CellResult
from lithier.files import atomic, checksum, shipped
from lithier.statistics.metrics import ClassScores, Predictions
from lithier.statistics.scorers import Scorer
from lithier.text.embeddings import runtime_version
from lithier.text.encoder_files import EncoderId

_LOCATION_KEYS = ("path", "url", "test", "validation", "optional")  # a file's content matters, not its place
LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba")
_PACKAGES_NOT_RUN_BY_CELLS = ("cli", "study", "report", "_shipped")


@dataclass(frozen=True)
class Cache:
    """A folder with one file per cell: a checksum, the result as a JSON line, and its arrays."""

    folder: Path

    def get(self, key: str) -> CellResult | None:
        """Return the stored result, or None if it is missing or damaged, so that the cell runs again."""
        try:
            digest, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        if digest.decode("latin-1") != _hash(key.encode() + content):
            return None
        return _deserialize(content)

    def put(self, key: str, result: CellResult) -> None:
        """Store a result, unless it is a failure."""
        if result.error is None:
            content = _serialize(result)
            with atomic(self._path(key)) as scratch:
                scratch.write_bytes(_hash(key.encode() + content).encode() + b"\n" + content)

    def _path(self, key: str) -> Path:
        return self.folder / "cells" / key[:2] / key


def key_of(cell: Cell, dataset: Dataset, encoders: Iterable[EncoderId]) -> str:
    """Return the hash of the cell's parameters, seed, data, code and sentence encoders."""
    drawn = {key: value for key, value in cell.dataset.parameters.items() if key not in _LOCATION_KEYS}
    timing = None
    if cell.timing:
        timing = [cell.timing.documents, cell.timing.runs, hardware()]
    tuning: list[object] | bool = False
    if cell.is_tuned:
        tuning = [cell.tuning.model_dump(), scorer_identity(cell.tuning_scorer)]
    identity = {
        **{axis: _method_identity(getattr(cell, axis)) for axis in METHOD_AXES},
        "dataset": [
            cell.dataset.name,
            drawn,
            dataset.n_train,
            dataset.validation is not None,
            list(dataset.checksums.values()),
            dataset.titles,
        ],
        "labels": [cell.dataset.label, cell.selection.label],  # warnings name them
        "split": [cell.seed, cell.repeat, cell.fold],
        "code": code_digest(),
        "encoders": [[encoder.checksum, runtime_version()] for encoder in encoders],
        "timing": timing,
        "tuning": tuning,
        "keeps": cell.keeps,
    }
    return _hash(json.dumps(identity, sort_keys=True, default=str).encode())


def scorer_identity(scorer: Scorer | None) -> list[object]:
    """Return a metric's settings, with a digest of its code."""
    if scorer is None or not imported.is_import_path(scorer.target):
        return [scorer]
    return [scorer, imported_digest(scorer.target)]


def _method_identity(choice: Choice) -> list[object]:
    """Return a method's parameters, with digests of the code and taxonomies that they refer to."""
    settings = {"name": choice.name, **choice.parameters}, *choice.candidates
    code = sorted(imported_digest(path) for path in choice.import_paths())
    files = [file for key, value in choice.written_values() for file in taxonomies_in(key, value)]
    return [settings, code, [checksum([file]) for file in files]]


def _serialize(result: CellResult) -> bytes:
    shapes = {method: [scores.classes, len(scores.values)] for method, scores in result.class_scores.items()}
    record = vars(result) | {"predictions": None, "class_scores": shapes}
    parts = [scores.values.astype("<f8").tobytes() for scores in result.class_scores.values()]
    if result.predictions:
        documents, truth, label, classes = result.predictions
        record["predictions"] = classes
        parts.append(zlib.compress(np.array([documents, truth, label], "<u4").tobytes(), level=1))
    return b"".join([json.dumps(record).encode(), b"\n", *parts])


def _deserialize(content: bytes) -> CellResult:
    stream = io.BytesIO(content)
    record = json.loads(stream.readline())
    for method, (classes, n_rows) in record["class_scores"].items():
        values = np.frombuffer(stream.read(8 * n_rows * len(classes)), "<f8")
        record["class_scores"][method] = ClassScores(classes, values.reshape(n_rows, len(classes)))
    if classes := record["predictions"]:
        documents, truth, label = np.frombuffer(zlib.decompress(stream.read()), "<u4").reshape(3, -1)
        record["predictions"] = Predictions(documents, truth, label, classes).compact()
    return CellResult(**record)


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:40]


@cache
def code_digest() -> str:
    """Hash the lithier source that cells run, the catalogue, the published tables and libraries' versions."""
    package = Path(__file__).parents[1]
    sources = [
        path
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] not in _PACKAGES_NOT_RUN_BY_CELLS
    ]
    published = sorted(shipped("data", "published").glob("*.csv"))
    paths = [*sorted(sources, key=Path.as_posix), CATALOGUE_FILE, *published]
    texts = [path.read_text("utf-8") for path in paths]
    versions = [version(library) for library in LIBRARIES]
    return _hash("".join(texts + versions).encode())


def imported_digest(path: str) -> list[str]:
    """Hash the code behind an import path: the module that it names, and the one that defines the object."""
    modules = path.rpartition(".")[0], imported_object(path).__module__
    return [_module_digest(sys.modules[name]) for name in modules]


@cache  # a module is imported once per process, so later edits to its files have no effect
def _module_digest(module: ModuleType) -> str:
    """Return a module's version and checksum. For a user's module, the checksum covers its imports too."""
    package = module.__name__.partition(".")[0]
    release = getattr(sys.modules[package], "__version__", "")
    file = getattr(module, "__file__", None)
    if not file or package == "lithier":
        return str(release)
    files = [Path(file)]
    if not _is_installed(files[0]):
        depth = module.__name__.count(".")
        if hasattr(module, "__path__"):  # a package's file is inside its folder
            depth += 1
        root = files[0].parents[depth]
        roots = [root, *(Path(entry) for entry in sys.path if not _is_installed(Path(entry)))]
        for source in files:  # the list grows during the loop
            for found in _files_imported_by(source, roots):
                if found not in files:
                    files.append(found)
    return f"{release} {checksum(files)}"


def _files_imported_by(file: Path, roots: list[Path]) -> Iterator[Path]:
    """Yield the source files that this file may import, including from inside functions."""
    with suppress(SyntaxError, ValueError):  # a compiled module has no statements to read
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _files_for_module(alias.name, roots)
            elif isinstance(node, ast.ImportFrom):
                folders = roots
                if node.level:  # a relative import
                    folders = list(file.parents[node.level - 1 : node.level])
                for alias in node.names:
                    yield from _files_for_module(f"{node.module or ''}.{alias.name}", folders)


def _files_for_module(name: str, roots: list[Path]) -> Iterator[Path]:
    """Yield the files that an import runs: for `a.b`, these are `a/__init__.py` and `a/b.py`."""
    parts = [part for part in name.split(".") if part.isidentifier()]
    if parts[:1] == ["lithier"]:  # `code_digest` covers it
        return
    for folder in roots:
        for part in parts:
            folder /= part
            for path in folder.with_suffix(".py"), folder / "__init__.py":
                if path.is_file():
                    yield path


def _is_installed(path: Path) -> bool:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(path.resolve().is_relative_to(Path(library).resolve()) for library in libraries)
