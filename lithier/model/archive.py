"""A model's file: a zip of `model.json` and NumPy arrays. Nothing in it is a pickle."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lithier.errors import LithierError
from lithier.files import atomic
from lithier.hierarchy.classifier import RelaxedHierarchyClassifier
from lithier.hierarchy.graph import Graph
from lithier.model.checks import checked_graph, checked_weights, floats, integers, require
from lithier.text.ngrams import Ngrams, Vocabulary
from lithier.text.vectorizer import Block, TextVectorizer
from lithier.text.weighting import SCHEMES, LeastInformationTransformer

FORMAT, FORMAT_VERSION = "lithier model", 1
_STATISTICS = ("idf", "document_information", "token_information")
_OF_THE_MACHINE = ("n_jobs", "max_memory")
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    MemoryError,
)


class Parts(NamedTuple):
    parameters: dict[str, Any]
    vectorizer: TextVectorizer
    hierarchy: RelaxedHierarchyClassifier
    columns: list[str]


def save(path: Path, parts: Parts) -> None:
    hierarchy, blocks = parts.hierarchy, parts.vectorizer.blocks_
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "parameters": {key: value for key, value in parts.parameters.items() if key not in _OF_THE_MACHINE},
        "columns": parts.columns,
        "classes": hierarchy.classes_.tolist(),
        "blocks": [
            {"scheme": block.weighting.scheme, **block.vocabulary.ngrams._asdict()} for block in blocks
        ],
    }
    rows, biases = hierarchy.weights_
    arrays = {name: getattr(hierarchy.graph_, name) for name in Graph._fields if name != "svm_starts"}
    arrays |= {
        "sizes": _narrow(np.diff(rows.starts)),
        "svms": _narrow(rows.columns),
        "weights": rows.values,
        "biases": biases,
    }
    for number, (vocabulary, weighting) in enumerate(blocks):
        spellings = np.frombuffer(vocabulary.spellings.encode(), np.uint8)
        own = {"keys": vocabulary.keys, "lengths": _narrow(vocabulary.lengths), "spellings": spellings}
        own |= {name: getattr(weighting, f"{name}_") for name in _STATISTICS}
        arrays |= {f"block{number}/{name}": array for name, array in own.items()}
    # ZipInfo's fixed date makes equal models equal files.
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header, default=_plain))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: Path) -> Parts:
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise LithierError(f"{path} is not a lithier model. `lithier train` writes one.")
        try:
            with zipfile.ZipFile(stream) as archive:
                return _parts(_header(archive, path), archive)
        except LithierError:
            raise
        except (*_DAMAGE, OSError) as error:
            raise LithierError(
                f"{path} is cut short or damaged ({error}). Copy or train it again."
            ) from error


def _header(archive: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    header = json.loads(archive.read("model.json")) if "model.json" in archive.namelist() else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise LithierError(f"{path} is not a lithier model. `lithier train` writes one.")
    if header["format_version"] > FORMAT_VERSION:
        raise LithierError(
            f"{path} has format version {header['format_version']}, which is newer than this lithier's "
            f"{FORMAT_VERSION}. Upgrade lithier."
        )
    return header


def _parts(header: dict[str, Any], archive: zipfile.ZipFile) -> Parts:
    arrays = {
        name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    vectorizer, hierarchy, classes = TextVectorizer(), RelaxedHierarchyClassifier(), header["classes"]
    vectorizer.blocks_ = [
        _block(kind, arrays, f"block{number}/") for number, kind in enumerate(header["blocks"])
    ]
    require(bool(vectorizer.blocks_) and [type(name) for name in header["columns"]] == [str, str], "header")
    require(
        isinstance(classes, list) and all(isinstance(name, str | int | float) for name in classes), "classes"
    )
    hierarchy.classes_ = np.array(classes, object if isinstance(classes[0], str) else None)
    hierarchy.n_features_in_ = sum(len(block.vocabulary) for block in vectorizer.blocks_)
    hierarchy.graph_ = checked_graph(arrays, len(classes))
    hierarchy.weights_ = checked_weights(
        arrays, hierarchy.n_features_in_, int(hierarchy.graph_.svm_starts[-1])
    )
    parameters = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in dict(header["parameters"]).items()
    }
    return Parts(parameters, vectorizer, hierarchy, header["columns"])


def _block(kind: dict[str, Any], arrays: dict[str, np.ndarray], prefix: str) -> Block:
    ngrams = Ngrams(bool(kind["of_characters"]), int(kind["shortest"]), int(kind["longest"]))
    keys, spellings = arrays[f"{prefix}keys"], arrays[f"{prefix}spellings"].tobytes().decode()
    lengths = integers(arrays, f"{prefix}lengths", len(spellings) + 1)
    require(1 <= ngrams.shortest <= ngrams.longest <= 10 and kind["scheme"] in SCHEMES, "n-gram settings")
    require(
        keys.dtype == np.uint64 and keys.shape == lengths.shape and lengths.sum() == len(spellings) > 0,
        "terms",
    )
    weighting = LeastInformationTransformer(kind["scheme"], sublinear_tf=True)
    weighting.n_features_in_ = len(keys)
    for name in _STATISTICS:
        setattr(weighting, f"{name}_", floats(arrays, prefix + name, len(keys)))
    return Block(Vocabulary(ngrams, keys, spellings, lengths), weighting)


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def _plain(value: Any) -> Any:
    """A NumPy number as Python's. A random generator has done its work, and is not kept."""
    return value.item() if isinstance(value, np.generic) else None
