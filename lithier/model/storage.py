"""Save a model to its file, and load it again.

The kernels trust every index, so loading checks them all. `migration` first brings an older file up to date.
"""

from __future__ import annotations

import math
from dataclasses import asdict, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from lithier.compiled.intrinsics import LANES
from lithier.errors import LithierError, quoted_list
from lithier.formats.table import Layout
from lithier.hierarchy.graph import Graph, svm_starts
from lithier.hierarchy.labels import LabelSets
from lithier.hierarchy.search import padded_branch_count
from lithier.hierarchy.weights import ENTRY, FEATURES_PER_WORD, Weights
from lithier.model import array_file
from lithier.model.array_file import Arrays, Header, floats, integers, open_array_file, require
from lithier.model.calibration import Calibration
from lithier.model.fingerprints import Fingerprints
from lithier.model.migration import upgrade_model
from lithier.model.model import Model
from lithier.model.provenance import InputFile, Provenance
from lithier.model.taxonomy import Taxonomy
from lithier.model.thresholds import OutOfFoldAnswers, SampleAnswers
from lithier.text.blocks import Block, Categories
from lithier.text.embeddings import Embedding, load_encoder
from lithier.text.encoder_files import EncoderId
from lithier.text.features import FeatureSpace
from lithier.text.ngrams import Ngrams, Vocabulary
from lithier.text.weighting import SCHEMES, TermWeights
from lithier.text.words import Tokeniser

_WEIGHT_ARRAYS = ("bitmaps", "entries", "dense", "branches", "values", "biases")
_STATISTICS = ("idf", "document_information", "token_information")


def save_model(path: Path, model: Model) -> None:
    """Write the model as one file, atomically."""
    classes = model.classes.tolist()
    if model.classes.dtype.kind in "mM" or not _are_labels(classes):
        raise LithierError(
            "A model file holds labels that are strings or numbers, "
            f"not {quoted_list(model.classes, most=1)}. "
            "Turn the labels into strings, and train again."
        )
    blocks, arrays = [], model.graph._asdict()
    arrays |= {name: getattr(model.weights, name) for name in _WEIGHT_ARRAYS}
    for number, block in enumerate(model.space.blocks):
        settings, block_arrays = _store_block(block)
        blocks.append({"column": block.extractor.column, **settings})
        arrays |= {f"block{number}/{name}": array for name, array in block_arrays.items()}
    header: Header = {
        "parameters": {key: _as_json(value) for key, value in model.parameters.items()},
        "layout": model.layout._asdict(),
        "classes": classes,
        "blocks": blocks,
        "sets": model.sets and model.sets._asdict(),
        "taxonomy": model.taxonomy and asdict(model.taxonomy),
        "trained_on": model.trained_on and model.trained_on.as_json(),
        "calibrated_on": model.calibrated_on and model.calibrated_on.as_json(),
    }
    if model.fingerprints:
        header["fingerprints"] = {
            "n_rows": model.fingerprints.n_rows,
            "tokeniser": model.fingerprints.tokeniser,
        }
        arrays["fingerprints"] = model.fingerprints.hashes
    if model.calibration and model.known_answers:
        arrays |= {
            "calibration/margins": model.calibration.margins,
            "calibration/log_odds": model.calibration.log_odds,
            "calibration/probabilities": model.known_answers.probabilities,
            "calibration/right": model.known_answers.right,
            "calibration/rows": _narrow(np.unique(model.known_answers.rows, return_inverse=True)[1]),
        }
    array_file.write_array_file(path, header, arrays)


def load_model(path: Path, to_predict: bool = True) -> Model:
    """Read a model. No code in the file is run, and everything that the kernels rely on is checked.

    With `to_predict`, the encoder of a model with embeddings is also loaded and checked now.
    """
    with open_array_file(path) as stored:
        header, arrays = upgrade_model(*stored)
        classes = header["classes"]
        layout = _restore_layout(header["layout"])
        blocks = [
            _restore_block(settings, _arrays_under(arrays, f"block{number}/"), layout)
            for number, settings in enumerate(header["blocks"])
        ]
        parameters = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in dict(header["parameters"]).items()
        }
        require(blocks and type(parameters["beam"]) is int and parameters["beam"] >= 1, "settings")
        require(_are_labels(classes), "classes")
        space = FeatureSpace(blocks)
        graph = _restore_graph(arrays, len(classes))
        weights = _restore_weights(arrays, space.n_features, graph.svm_starts)
        require(len(set(classes)) == len(classes) == len(graph.classes(0)), "classes")
        labels = np.array(classes, object if isinstance(classes[0], str) else None)
        sets, taxonomy = _restore_label_sets(header["sets"]), _restore_taxonomy(header["taxonomy"])
        require(not (sets and taxonomy), "taxonomy")
        for extractor in space.extractors:
            if to_predict and isinstance(extractor, Embedding):
                require(load_encoder(extractor.identity).width == len(extractor), "width of the embedding")
        model = Model(space, graph, weights, labels, parameters, layout, sets, taxonomy)
        model = _restore_provenance(model, header, arrays)
        return (
            _restore_calibration(model, curve) if (curve := _arrays_under(arrays, "calibration/")) else model
        )


def _store_block(block: Block) -> tuple[Header, Arrays]:
    extractor, weights = block.extractor, block.weights
    if isinstance(extractor, Categories):
        return {"kind": "categories", "values": extractor.values}, {}
    if isinstance(extractor, Embedding):
        encoder = extractor.identity._asdict()
        return {
            "kind": "embedding",
            "encoder": encoder,
            "width": len(extractor),
            "length": extractor.length,
        }, {}
    assert isinstance(extractor, Vocabulary) and isinstance(weights, TermWeights)
    settings, arrays = _store_ngrams(extractor, weights)
    return {"kind": "ngrams", **settings}, arrays


def _store_ngrams(vocabulary: Vocabulary, weights: TermWeights) -> tuple[Header, Arrays]:
    """Return the settings and arrays that store a block of n-grams."""
    spellings = np.frombuffer(vocabulary.spellings.encode(), np.uint8)
    arrays = {"keys": vocabulary.keys, "lengths": _narrow(vocabulary.lengths), "spellings": spellings}
    arrays |= {name: getattr(weights, name) for name in _STATISTICS}
    return {
        "scheme": weights.scheme,
        "sublinear_tf": weights.sublinear_tf,
        **vocabulary.ngrams._asdict(),
    }, arrays


def _narrow(counts: np.ndarray) -> np.ndarray:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def _restore_block(settings: Header, arrays: Arrays, layout: Layout) -> Block:
    column = settings["column"]
    require(type(column) is int and 0 <= column < len(layout.inputs), "column")
    if settings["kind"] == "categories":
        return Block(Categories(column, list(_check_strings(settings["values"]))))
    require(settings["kind"] in ("ngrams", "embedding") and column < len(layout.text), "kind of block")
    if settings["kind"] == "embedding":
        return Block(_restore_embedding(settings))
    return _restore_ngrams(settings, arrays, column)


def _restore_ngrams(settings: Header, arrays: Arrays, column: int) -> Block:
    """Restore a block of n-grams from its settings and arrays."""
    tokeniser = Tokeniser(settings["tokeniser"])
    ngrams = Ngrams(
        bool(settings["of_characters"]), int(settings["shortest"]), int(settings["longest"]), tokeniser
    )
    keys, spellings = arrays["keys"], arrays["spellings"].tobytes().decode()
    lengths = integers(arrays, "lengths", len(spellings) + 1)
    require(1 <= ngrams.shortest <= ngrams.longest <= 10 and settings["scheme"] in SCHEMES, "n-gram settings")
    require(
        keys.dtype == np.uint64 and keys.shape == lengths.shape != (0,) and lengths.sum() == len(spellings),
        "terms",
    )
    idf, document_information, token_information = (floats(arrays, name, len(keys)) for name in _STATISTICS)
    return Block(
        Vocabulary(column, ngrams, keys, spellings, lengths),
        TermWeights(
            idf, document_information, token_information, settings["scheme"], bool(settings["sublinear_tf"])
        ),
    )


def _restore_embedding(settings: Header) -> Embedding:
    encoder, width, length = EncoderId(**settings["encoder"]), settings["width"], float(settings["length"])
    name, revision, graph, checksum = encoder
    _check_strings([name, revision or "", graph, checksum])
    require(graph and not Path(graph).anchor and ".." not in Path(graph).parts, "encoder")
    require(type(width) is int and 0 < width < 2**31 and 0 < length < np.inf, "embedding")
    return Embedding(settings["column"], encoder, width, length)


def _restore_layout(stored: Header) -> Layout:
    separator = stored["label_separator"]
    require(stored["text"] and (separator is None or isinstance(separator, str)), "layout")
    label = _check_strings(stored["label"]) if isinstance(stored["label"], list) else str(stored["label"])
    return Layout(_check_strings(stored["text"]), _check_strings(stored["category"]), label, separator)


def _restore_label_sets(stored: Header | None) -> LabelSets | None:
    if stored is None:
        return None
    sets = LabelSets(**stored)
    require(type(sets.most) is int and 0 <= sets.fewest <= sets.most > 0, "sizes of sets")
    return sets


def _restore_taxonomy(stored: Header | None) -> Taxonomy | None:
    if stored is None:
        return None
    parents, titles = dict(stored["parents"]), dict(stored["titles"])
    _check_strings([*parents.values(), *titles.values()])
    levels = Taxonomy.of_levels(stored["levels"]).levels if stored["levels"] else ()
    return replace(Taxonomy.of_parents(parents, titles=titles), levels=levels)


def _restore_provenance(model: Model, header: Header, arrays: Arrays) -> Model:
    def restore_file(stored: Header) -> InputFile:
        file = InputFile(**stored)
        require(type(file.rows) is int and _check_strings([file.name, file.sha256 or ""]), "files")
        return file

    def restore(stored: Header) -> Provenance:
        files, book = (
            tuple(map(restore_file, stored["files"])),
            stored["book"] and restore_file(stored["book"]),
        )
        return Provenance(
            int(stored["rows"]), int(stored["rows_by_people"]), files, book, str(stored["version"])
        )

    trained_on, calibrated_on = (
        restore(header[key]) if header[key] else None for key in ("trained_on", "calibrated_on")
    )
    fingerprints = None
    if (hashes := arrays.get("fingerprints")) is not None:
        require(hashes.dtype == np.uint32 and hashes.ndim == 1, "fingerprints")
        record = header["fingerprints"]
        tokeniser = None if record["tokeniser"] is None else Tokeniser(record["tokeniser"])
        fingerprints = Fingerprints(hashes, int(record["n_rows"]), tokeniser)
    return replace(model, trained_on=trained_on, fingerprints=fingerprints, calibrated_on=calibrated_on)


def _restore_calibration(model: Model, arrays: Arrays) -> Model:
    curve = np.array([arrays["margins"], arrays["log_odds"]], float)
    require(
        curve.ndim == 2 and curve.size and np.isfinite(curve).all() and (np.diff(curve) > 0).all(), "curve"
    )
    kind = SampleAnswers if model.calibrated_on else OutOfFoldAnswers
    rows = integers(arrays, "rows", len(arrays["right"]))
    known = kind(np.array(arrays["probabilities"], np.float32), np.array(arrays["right"], bool), rows)
    n_steps = model.ancestors.nodes.shape[1]
    require(known.probabilities.shape == known.right.shape == (len(rows), n_steps), "record")
    return replace(model, calibration=Calibration(curve[0], curve[1], not model.sets), known_answers=known)


def _restore_graph(arrays: Arrays, n_classes: int) -> Graph:
    """Read the graph, and check its indices."""
    n_nodes = len(arrays["child_starts"]) - 1
    child_nodes = integers(arrays, "child_nodes", n_nodes)
    class_codes = integers(arrays, "class_codes", n_classes)
    child_starts = _restore_starts(arrays, "child_starts", n_nodes, len(child_nodes), fewest=0)
    class_starts = _restore_starts(arrays, "class_starts", n_nodes, len(class_codes), fewest=1)
    parents = np.repeat(np.arange(n_nodes), np.diff(child_starts))
    require((child_nodes > parents).all(), "child_nodes")  # or a search might never end
    graph = Graph(
        child_starts, child_nodes, class_starts, class_codes, svm_starts(child_starts, class_starts)
    )
    stored = integers(arrays, "svm_starts", graph.n_branches.sum() + 1)
    require(len(stored) == n_nodes + 1, "svm_starts")
    graph = graph.with_svm_per_branch(np.diff(stored) == graph.n_branches)
    require(np.array_equal(graph.svm_starts, stored), "svm_starts")
    return graph


def _restore_weights(arrays: Arrays, n_features: int, svm_starts: np.ndarray) -> Weights:
    """Read the weights of a graph with these SVMs, and check their indices. Large arrays are not copied."""
    entries, dense, branches, values = (arrays[name] for name in ("entries", "dense", "branches", "values"))
    require(entries.dtype == ENTRY and entries.ndim == 1 and np.isfinite(entries["scale"]).all(), "entries")
    require(values.dtype in (np.int8, np.float32) and values.ndim == 1 and _are_finite(values), "values")
    require(dense.dtype == values.dtype and dense.shape[1:] == (LANES,) and _are_finite(dense), "dense")
    require(branches.dtype in (np.uint8, np.uint16, np.uint32) and branches.shape == values.shape, "branches")
    require(branches.max(initial=0) < padded_branch_count(svm_starts), "branches")
    node_sizes = _count_entries(arrays["bitmaps"], len(svm_starts) - 1, n_features)
    require(node_sizes.sum() == len(entries), "entries")
    by_node = np.split(entries, np.cumsum(node_sizes)[:-1])
    for node_entries, n_svms in zip(by_node, np.diff(svm_starts), strict=True):
        ends, is_dense = (
            node_entries["start"].astype(np.int64) + node_entries["size"],
            node_entries["size"] == 0,
        )
        limits = np.where(is_dense, len(dense) - math.ceil(n_svms / LANES), len(values))
        require((ends <= limits).all() and (n_svms or not len(node_entries)), "entries")
    biases = floats(arrays, "biases", svm_starts[-1])
    return Weights(arrays["bitmaps"], entries, dense, branches, values, biases, svm_starts, n_features)


def _are_finite(weights: np.ndarray) -> bool:
    """Return whether all weights are finite. Rounded ones always are, which spares a mask of their size."""
    return weights.dtype == np.int8 or bool(np.isfinite(weights).all())


def _count_entries(bitmaps: np.ndarray, n_nodes: int, n_features: int) -> np.ndarray:
    """Count each node's entries, checking that the bitmaps number them without gaps."""
    n_words = -(-n_features // FEATURES_PER_WORD)
    require(bitmaps.dtype == np.uint32 and bitmaps.shape == (n_nodes, n_words, 2), "bitmaps")
    in_last_word = n_features - FEATURES_PER_WORD * (n_words - 1)
    require(int(bitmaps[:, -1, 0].max()) < 2**in_last_word, "bitmaps")
    ends = [0]
    for bitmap in bitmaps:
        sizes = np.bitwise_count(bitmap[:, 0])
        totals = ends[-1] + np.cumsum(sizes, dtype=np.int64)
        require(np.array_equal(bitmap[:, 1], totals - sizes), "bitmaps")
        ends.append(totals[-1])
    return np.diff(ends)


def _restore_starts(arrays: Arrays, name: str, n_nodes: int, total: int, fewest: int) -> np.ndarray:
    starts = integers(arrays, name, total + 1)
    require(len(starts) == n_nodes + 1 > 1 and starts[0] == 0 and starts[-1] == total, name)
    require((np.diff(starts) >= fewest).all(), name)
    return starts


def _check_strings(stored: Any) -> tuple[str, ...]:
    require(isinstance(stored, list | tuple) and all(isinstance(item, str) for item in stored), "names")
    return tuple(stored)


def _are_labels(classes: Any) -> bool:
    return isinstance(classes, list) and all(isinstance(name, str | int | float) for name in classes)


def _arrays_under(arrays: Arrays, folder: str) -> Arrays:
    return {name.removeprefix(folder): arrays[name] for name in arrays if name.startswith(folder)}


def _as_json(value: Any) -> Any:
    """Convert a parameter to JSON types. A random generator is no longer needed, and becomes None."""
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, str | int | float) else None
