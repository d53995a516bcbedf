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
from lithier.model.thresholds import KnownAnswers, OutOfFoldAnswers, SampleAnswers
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
    if model.classes.dtype.kind in "mM" or not _are_labels(model.classes.tolist()):
        raise LithierError(
            "A model file holds labels that are strings or numbers, "
            f"not {quoted_list(model.classes, most=1)}. "
            "Turn the labels into strings, and train again."
        )
    arrays = model.graph._asdict()
    arrays |= {name: getattr(model.weights, name) for name in _WEIGHT_ARRAYS}
    blocks = []
    for number, block in enumerate(model.space.blocks):
        settings, block_arrays = _store_block(block)
        blocks.append({"column": block.extractor.column, **settings})
        arrays |= {f"block{number}/{name}": array for name, array in block_arrays.items()}
    if model.fingerprints:
        arrays["fingerprints"] = model.fingerprints.hashes
    if model.calibration and model.known_answers:
        arrays |= _store_calibration(model.calibration, model.known_answers)
    array_file.write_array_file(path, _make_header(model, blocks), arrays)


def load_model(path: Path, to_predict: bool = True) -> Model:
    """Read a model. No code in the file is run, and everything that the kernels rely on is checked.

    With `to_predict`, the encoder of a model with embeddings is also loaded and checked now.
    """
    with open_array_file(path) as stored:
        header, arrays = upgrade_model(*stored)
        model = _restore_model(header, arrays)
        if to_predict:
            _check_encoders(model.space)
        model = _restore_provenance(model, header, arrays)
        calibration_arrays = _arrays_under(arrays, "calibration/")
        if calibration_arrays:
            model = _restore_calibration(model, calibration_arrays)
        return model


def _make_header(model: Model, blocks: list[Header]) -> Header:
    """Return what `model.json` holds, given the settings of each block of features."""
    header: Header = {
        "parameters": {key: _as_json(value) for key, value in model.parameters.items()},
        "layout": model.layout._asdict(),
        "classes": model.classes.tolist(),
        "blocks": blocks,
        "sets": None,
        "taxonomy": None,
        "trained_on": None,
        "calibrated_on": None,
    }
    if model.sets:
        header["sets"] = model.sets._asdict()
    if model.taxonomy:
        header["taxonomy"] = asdict(model.taxonomy)
    if model.trained_on:
        header["trained_on"] = model.trained_on.as_json()
    if model.calibrated_on:
        header["calibrated_on"] = model.calibrated_on.as_json()
    if model.fingerprints:
        header["fingerprints"] = {
            "n_rows": model.fingerprints.n_rows,
            "tokeniser": model.fingerprints.tokeniser,
        }
    return header


def _store_calibration(calibration: Calibration, known: KnownAnswers) -> Arrays:
    _, rows = np.unique(known.rows, return_inverse=True)
    return {
        "calibration/margins": calibration.margins,
        "calibration/log_odds": calibration.log_odds,
        "calibration/probabilities": known.probabilities,
        "calibration/right": known.right,
        "calibration/rows": _narrow(rows),
    }


def _store_block(block: Block) -> tuple[Header, Arrays]:
    extractor = block.extractor
    weights = block.weights
    if isinstance(extractor, Categories):
        return {"kind": "categories", "values": extractor.values}, {}
    if isinstance(extractor, Embedding):
        settings = {
            "kind": "embedding",
            "encoder": extractor.identity._asdict(),
            "width": len(extractor),
            "length": extractor.length,
        }
        return settings, {}
    assert isinstance(extractor, Vocabulary) and isinstance(weights, TermWeights)
    settings, arrays = _store_ngrams(extractor, weights)
    return {"kind": "ngrams", **settings}, arrays


def _store_ngrams(vocabulary: Vocabulary, weights: TermWeights) -> tuple[Header, Arrays]:
    """Return the settings and arrays that store a block of n-grams."""
    spellings = np.frombuffer(vocabulary.spellings.encode(), np.uint8)
    arrays = {"keys": vocabulary.keys, "lengths": _narrow(vocabulary.lengths), "spellings": spellings}
    arrays |= {name: getattr(weights, name) for name in _STATISTICS}
    settings = {"scheme": weights.scheme, "sublinear_tf": weights.sublinear_tf, **vocabulary.ngrams._asdict()}
    return settings, arrays


def _narrow(counts: np.ndarray) -> np.ndarray:
    """Return the counts in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def _restore_model(header: Header, arrays: Arrays) -> Model:
    """Restore all of a model but its provenance and its calibration."""
    classes = header["classes"]
    layout = _restore_layout(header["layout"])
    blocks = []
    for number, settings in enumerate(header["blocks"]):
        block_arrays = _arrays_under(arrays, f"block{number}/")
        blocks.append(_restore_block(settings, block_arrays, layout))
    parameters = dict(header["parameters"])
    for key, value in parameters.items():
        if isinstance(value, list):
            parameters[key] = tuple(value)
    require(blocks and type(parameters["beam"]) is int and parameters["beam"] >= 1, "settings")
    require(_are_labels(classes), "classes")

    space = FeatureSpace(blocks)
    graph = _restore_graph(arrays, len(classes))
    weights = _restore_weights(arrays, space.n_features, graph.svm_starts)
    require(len(set(classes)) == len(classes) == len(graph.classes(0)), "classes")
    dtype = object if isinstance(classes[0], str) else None
    labels = np.array(classes, dtype)
    sets = _restore_label_sets(header["sets"])
    taxonomy = _restore_taxonomy(header["taxonomy"])
    require(not (sets and taxonomy), "taxonomy")
    return Model(
        space=space,
        graph=graph,
        weights=weights,
        classes=labels,
        parameters=parameters,
        layout=layout,
        sets=sets,
        taxonomy=taxonomy,
    )


def _check_encoders(space: FeatureSpace) -> None:
    for extractor in space.extractors:
        if isinstance(extractor, Embedding):
            require(load_encoder(extractor.identity).width == len(extractor), "width of the embedding")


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
        of_characters=bool(settings["of_characters"]),
        shortest=int(settings["shortest"]),
        longest=int(settings["longest"]),
        tokeniser=tokeniser,
    )
    keys = arrays["keys"]
    spellings = arrays["spellings"].tobytes().decode()
    lengths = integers(arrays, "lengths", len(spellings) + 1)
    require(1 <= ngrams.shortest <= ngrams.longest <= 10 and settings["scheme"] in SCHEMES, "n-gram settings")
    require(keys.dtype == np.uint64 and keys.shape == lengths.shape, "terms")
    require(len(keys) > 0 and lengths.sum() == len(spellings), "terms")
    statistics = {name: floats(arrays, name, len(keys)) for name in _STATISTICS}
    vocabulary = Vocabulary(column, ngrams, keys, spellings, lengths)
    weights = TermWeights(
        idf=statistics["idf"],
        document_information=statistics["document_information"],
        token_information=statistics["token_information"],
        scheme=settings["scheme"],
        sublinear_tf=bool(settings["sublinear_tf"]),
    )
    return Block(vocabulary, weights)


def _restore_embedding(settings: Header) -> Embedding:
    encoder = EncoderId(**settings["encoder"])
    width = settings["width"]
    length = float(settings["length"])
    name, revision, graph, checksum = encoder
    _check_strings([name, revision or "", graph, checksum])
    require(graph and not Path(graph).anchor and ".." not in Path(graph).parts, "encoder")
    require(type(width) is int and 0 < width < 2**31 and 0 < length < np.inf, "embedding")
    return Embedding(settings["column"], encoder, width, length)


def _restore_layout(stored: Header) -> Layout:
    separator = stored["label_separator"]
    require(stored["text"] and (separator is None or isinstance(separator, str)), "layout")
    label = stored["label"]
    label = _check_strings(label) if isinstance(label, list) else str(label)
    text = _check_strings(stored["text"])
    category = _check_strings(stored["category"])
    return Layout(text=text, category=category, label=label, label_separator=separator)


def _restore_label_sets(stored: Header | None) -> LabelSets | None:
    if stored is None:
        return None
    sets = LabelSets(**stored)
    require(type(sets.most) is int and 0 <= sets.fewest <= sets.most > 0, "sizes of sets")
    return sets


def _restore_taxonomy(stored: Header | None) -> Taxonomy | None:
    if stored is None:
        return None
    parents = dict(stored["parents"])
    titles = dict(stored["titles"])
    _check_strings([*parents.values(), *titles.values()])
    levels = Taxonomy.of_levels(stored["levels"]).levels if stored["levels"] else ()
    return replace(Taxonomy.of_parents(parents, titles=titles), levels=levels)


def _restore_provenance(model: Model, header: Header, arrays: Arrays) -> Model:
    return replace(
        model,
        trained_on=_restore_rows(header["trained_on"]),
        calibrated_on=_restore_rows(header["calibrated_on"]),
        fingerprints=_restore_fingerprints(header, arrays),
    )


def _restore_rows(stored: Header | None) -> Provenance | None:
    """Restore the record of the rows of a training or a calibration."""
    if not stored:
        return None
    files = tuple(_restore_file(file) for file in stored["files"])
    book = stored["book"]
    if book:
        book = _restore_file(book)
    return Provenance(
        rows=int(stored["rows"]),
        rows_by_people=int(stored["rows_by_people"]),
        files=files,
        book=book,
        version=str(stored["version"]),
    )


def _restore_file(stored: Header) -> InputFile:
    file = InputFile(**stored)
    require(type(file.rows) is int, "files")
    _check_strings([file.name, file.sha256 or ""])
    return file


def _restore_fingerprints(header: Header, arrays: Arrays) -> Fingerprints | None:
    hashes = arrays.get("fingerprints")
    if hashes is None:
        return None
    require(hashes.dtype == np.uint32 and hashes.ndim == 1, "fingerprints")
    stored = header["fingerprints"]
    tokeniser = None
    if stored["tokeniser"] is not None:
        tokeniser = Tokeniser(stored["tokeniser"])
    return Fingerprints(hashes, int(stored["n_rows"]), tokeniser)


def _restore_calibration(model: Model, arrays: Arrays) -> Model:
    curve = np.array([arrays["margins"], arrays["log_odds"]], float)
    require(curve.ndim == 2 and curve.size, "curve")
    require(np.isfinite(curve).all() and (np.diff(curve) > 0).all(), "curve")
    kind = SampleAnswers if model.calibrated_on else OutOfFoldAnswers
    rows = integers(arrays, "rows", len(arrays["right"]))
    probabilities = np.array(arrays["probabilities"], np.float32)
    right = np.array(arrays["right"], bool)
    known = kind(probabilities, right, rows)
    n_steps = model.ancestors.nodes.shape[1]
    require(known.probabilities.shape == known.right.shape == (len(rows), n_steps), "record")
    calibration = Calibration(margins=curve[0], log_odds=curve[1], exclusive=not model.sets)
    return replace(model, calibration=calibration, known_answers=known)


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
        child_starts=child_starts,
        child_nodes=child_nodes,
        class_starts=class_starts,
        class_codes=class_codes,
        svm_starts=svm_starts(child_starts, class_starts),
    )
    stored = integers(arrays, "svm_starts", graph.n_branches.sum() + 1)
    require(len(stored) == n_nodes + 1, "svm_starts")
    graph = graph.with_svm_per_branch(np.diff(stored) == graph.n_branches)
    require(np.array_equal(graph.svm_starts, stored), "svm_starts")
    return graph


def _restore_weights(arrays: Arrays, n_features: int, svm_starts: np.ndarray) -> Weights:
    """Read the weights of a graph with these SVMs, and check their indices. Large arrays are not copied."""
    entries = arrays["entries"]
    dense = arrays["dense"]
    branches = arrays["branches"]
    values = arrays["values"]
    require(entries.dtype == ENTRY and entries.ndim == 1 and np.isfinite(entries["scale"]).all(), "entries")
    require(values.dtype in (np.int8, np.float32) and values.ndim == 1 and _are_finite(values), "values")
    require(dense.dtype == values.dtype and dense.shape[1:] == (LANES,) and _are_finite(dense), "dense")
    require(branches.dtype in (np.uint8, np.uint16, np.uint32) and branches.shape == values.shape, "branches")
    require(branches.max(initial=0) < padded_branch_count(svm_starts), "branches")
    node_sizes = _count_entries(arrays["bitmaps"], len(svm_starts) - 1, n_features)
    require(node_sizes.sum() == len(entries), "entries")
    by_node = np.split(entries, np.cumsum(node_sizes)[:-1])
    for node_entries, n_svms in zip(by_node, np.diff(svm_starts), strict=True):
        ends = node_entries["start"].astype(np.int64) + node_entries["size"]
        is_dense = node_entries["size"] == 0
        limits = np.where(is_dense, len(dense) - math.ceil(n_svms / LANES), len(values))
        require((ends <= limits).all() and (n_svms or not len(node_entries)), "entries")
    biases = floats(arrays, "biases", svm_starts[-1])
    return Weights(
        bitmaps=arrays["bitmaps"],
        entries=entries,
        dense=dense,
        branches=branches,
        values=values,
        biases=biases,
        svm_starts=svm_starts,
        n_features=n_features,
    )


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
    """Convert a parameter to JSON types. A random generator, which only training needs, becomes None."""
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, str | int | float) else None
