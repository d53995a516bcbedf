"""A model's file: a zip of `model.json` and NumPy arrays. Nothing in it is a pickle."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from lithier.errors import LithierError
from lithier.files import atomic
from lithier.hierarchy.graph import Graph
from lithier.model.array_checks import checked_graph, checked_weights, floats, integers, require
from lithier.model.model import Model
from lithier.text.feature_space import Block, FeatureSpace
from lithier.text.information import SCHEMES, TermWeights
from lithier.text.ngrams import Ngrams, Vocabulary

FORMAT, FORMAT_VERSION = "lithier model", 1
_STATISTICS = ("idf", "document_information", "token_information")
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


def save(path: Path, model: Model) -> None:
    blocks = model.space.blocks
    header = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "parameters": model.parameters,
        "columns": model.columns,
        "classes": model.classes.tolist(),
        "blocks": [{"scheme": block.weights.scheme, **block.vocabulary.ngrams._asdict()} for block in blocks],
    }
    rows, biases = model.weights
    arrays = {name: getattr(model.graph, name) for name in Graph._fields if name != "svm_starts"}
    arrays |= {
        "sizes": _narrow(np.diff(rows.starts)),
        "svms": _narrow(rows.columns),
        "weights": rows.values,
        "biases": biases,
    }
    for number, (vocabulary, weighting) in enumerate(blocks):
        spellings = np.frombuffer(vocabulary.spellings.encode(), np.uint8)
        own = {"keys": vocabulary.keys, "lengths": _narrow(vocabulary.lengths), "spellings": spellings}
        own |= {name: getattr(weighting, name) for name in _STATISTICS}
        arrays |= {f"block{number}/{name}": array for name, array in own.items()}
    # ZipInfo's fixed date makes equal models equal files.
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(header, default=_plain))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: Path) -> Model:
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise LithierError(f"{path} is not a lithier model. `lithier train` writes one.")
        try:
            with zipfile.ZipFile(stream) as archive:
                return _model(_header(archive, path), archive)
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


def _model(header: dict[str, Any], archive: zipfile.ZipFile) -> Model:
    arrays = {
        name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name), allow_pickle=False)
        for name in archive.namelist()
        if name.endswith(".npy")
    }
    space = FeatureSpace([_block(kind, arrays, f"block{i}/") for i, kind in enumerate(header["blocks"])])
    classes, (text, label) = header["classes"], map(str, header["columns"])
    settings = {
        key: tuple(each) if isinstance(each, list) else each
        for key, each in dict(header["parameters"]).items()
    }
    require(space.blocks and type(settings["beam"]) is int and settings["beam"] >= 1, "settings")
    require(
        isinstance(classes, list) and all(isinstance(name, str | int | float) for name in classes), "classes"
    )
    graph = checked_graph(arrays, len(classes))
    weights = checked_weights(arrays, space.n_features, int(graph.svm_starts[-1]))
    labels = np.array(classes, object if isinstance(classes[0], str) else None)
    return Model(space, graph, weights, labels, settings, (text, label))


def _block(kind: dict[str, Any], arrays: dict[str, np.ndarray], prefix: str) -> Block:
    ngrams = Ngrams(bool(kind["of_characters"]), int(kind["shortest"]), int(kind["longest"]))
    keys, spellings = arrays[f"{prefix}keys"], arrays[f"{prefix}spellings"].tobytes().decode()
    lengths = integers(arrays, f"{prefix}lengths", len(spellings) + 1)
    require(1 <= ngrams.shortest <= ngrams.longest <= 10 and kind["scheme"] in SCHEMES, "n-gram settings")
    require(
        keys.dtype == np.uint64 and keys.shape == lengths.shape and lengths.sum() == len(spellings) > 0,
        "terms",
    )
    idf, of_documents, of_tokens = (floats(arrays, prefix + name, len(keys)) for name in _STATISTICS)
    return Block(
        Vocabulary(ngrams, keys, spellings, lengths),
        TermWeights(idf, of_documents, of_tokens, kind["scheme"]),
    )


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def _plain(value: Any) -> Any:
    """A NumPy number as Python's. A random generator has done its work, and is not kept."""
    return value.item() if isinstance(value, np.generic) else None
