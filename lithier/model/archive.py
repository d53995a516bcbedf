"""Save a model to its file, and load one of any format version."""

from dataclasses import asdict
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from lithier.errors import LithierError, some
from lithier.formats.layout import Layout
from lithier.model import array_file
from lithier.model.array_checks import Arrays, require
from lithier.model.array_file import Header
from lithier.model.calibration import Calibration
from lithier.model.lineages import Lineages
from lithier.model.model import Model, SetShape
from lithier.model.stored_parts import restore_hierarchy, restore_ngrams, store_hierarchy, store_ngrams
from lithier.model.taxonomy import Taxonomy
from lithier.model.track_record import TrackRecord
from lithier.text.blocks import Block
from lithier.text.categories import Categories
from lithier.text.embeddings.block import Embedding
from lithier.text.embeddings.encoder import opened
from lithier.text.embeddings.files import Identity
from lithier.text.feature_space import FeatureSpace
from lithier.text.ngrams import Vocabulary


def save(path: Path, model: Model) -> None:
    """Write the model as one file, atomically."""
    classes = model.classes.tolist()
    if model.classes.dtype.kind in "mM" or not _are_labels(classes):
        raise LithierError(
            f"A model file holds labels that are strings or numbers, not {some(model.classes, most=1)}. "
            "Turn the labels into strings, and train again."
        )
    blocks, arrays = [], dict(store_hierarchy(model.graph, model.weights))
    for number, block in enumerate(model.space.blocks):
        settings, own = _store_block(block)
        blocks.append({"column": block.extractor.column, **settings})
        arrays |= {f"block{number}/{name}": array for name, array in own.items()}
    header = {
        "parameters": {key: _as_json(value) for key, value in model.parameters.items()},
        "layout": model.layout._asdict(),
        "classes": classes,
        "blocks": blocks,
        "sets": model.sets and model.sets._asdict(),
        "taxonomy": model.taxonomy and asdict(model.taxonomy),
    }
    if model.calibration and model.track_record:
        arrays |= {
            "calibration/margins": model.calibration.margins,
            "calibration/log_odds": model.calibration.log_odds,
        }
        arrays |= {f"calibration/{name}": array for name, array in model.track_record._asdict().items()}
    array_file.write(path, header, arrays)


def load(path: Path, to_predict: bool = True) -> Model:
    """Read a model. No code in the file is run, and whatever the kernels would trust is checked.

    To predict, a model with embeddings needs its encoder, which is found and checked now.
    """
    with array_file.opened(path) as (header, arrays):
        version, classes = header["format_version"], header["classes"]
        if version == 1:
            header = _from_version_1(header)
        if version <= 2:
            header = _from_version_2(header)
        layout = _layout(header["layout"])
        blocks = [
            _restore_block(settings, _inside(arrays, f"block{number}/"), layout, version)
            for number, settings in enumerate(header["blocks"])
        ]
        parameters = {
            key: tuple(value) if isinstance(value, list) else value
            for key, value in dict(header["parameters"]).items()
        }
        require(blocks and type(parameters["beam"]) is int and parameters["beam"] >= 1, "settings")
        require(_are_labels(classes), "classes")
        space = FeatureSpace(blocks)
        graph, weights = restore_hierarchy(arrays, len(classes), space.n_features, version)
        require(len(set(classes)) == len(classes) == len(graph.classes(0)), "classes")
        labels = np.array(classes, object if isinstance(classes[0], str) else None)
        sets, taxonomy = _sets(header["sets"]), _taxonomy(header["taxonomy"])
        require(not (sets and taxonomy), "taxonomy")
        for extractor, _ in blocks:
            if to_predict and isinstance(extractor, Embedding):
                require(opened(extractor.identity).width == len(extractor), "width of the embedding")
        model = Model(space, graph, weights, labels, parameters, layout, sets, taxonomy)
        return _calibrated(model, stored) if (stored := _inside(arrays, "calibration/")) else model


def _from_version_1(header: Header) -> Header:
    """Version 1 had one column of texts, and blocks of n-grams alone."""
    text, label = header["columns"]
    blocks = [{"kind": "ngrams", "column": 0, **settings} for settings in header["blocks"]]
    layout = Layout((text,), label=label)._asdict()
    return header | {"layout": layout, "blocks": blocks, "sets": None, "taxonomy": None}


def _from_version_2(header: Header) -> Header:
    """Up to version 2, the scheme `tfidf` was sublinear."""
    parameters = dict(header["parameters"])
    sublinear = {"sublinear_tf": parameters.get("scheme") == "tfidf"}
    blocks = [{**settings, "sublinear_tf": True} for settings in header["blocks"]]
    return header | {"parameters": parameters | sublinear, "blocks": blocks}


def _store_block(block: Block) -> tuple[Header, Arrays]:
    extractor, weights = block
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
    assert isinstance(extractor, Vocabulary) and weights
    settings, arrays = store_ngrams(extractor, weights)
    return {"kind": "ngrams", **settings}, arrays


def _restore_block(settings: Header, arrays: Arrays, layout: Layout, version: int) -> Block:
    column = settings["column"]
    require(type(column) is int and 0 <= column < len(layout.inputs), "column")
    if settings["kind"] == "categories":
        return Block(Categories(column, list(_strings(settings["values"]))), None)
    require(settings["kind"] in ("ngrams", "embedding") and column < len(layout.text), "kind of block")
    if settings["kind"] == "embedding":
        return Block(_embedding(settings), None)
    return restore_ngrams(settings, arrays, column, version)


def _embedding(settings: Header) -> Embedding:
    encoder, width, length = Identity(**settings["encoder"]), settings["width"], float(settings["length"])
    name, revision, graph, checksum = encoder
    _strings([name, revision or "", graph, checksum])
    require(graph and not Path(graph).anchor and ".." not in Path(graph).parts, "encoder")
    require(type(width) is int and 0 < width < 2**31 and 0 < length < np.inf, "embedding")
    return Embedding(settings["column"], encoder, width, length)


def _layout(stored: Header) -> Layout:
    separator = stored["label_separator"]
    require(stored["text"] and (separator is None or isinstance(separator, str)), "layout")
    label = _strings(stored["label"]) if isinstance(stored["label"], list) else str(stored["label"])
    return Layout(_strings(stored["text"]), _strings(stored["category"]), label, separator)


def _sets(stored: Header | None) -> SetShape | None:
    if stored is None:
        return None
    sets = SetShape(**stored)
    require(type(sets.most) is int and 0 <= sets.fewest <= sets.most > 0, "sizes of sets")
    return sets


def _taxonomy(stored: Header | None) -> Taxonomy | None:
    if stored is None:
        return None
    if stored["levels"]:
        return Taxonomy.of_levels(stored["levels"])
    parents = dict(stored["parents"])
    return Taxonomy.of_parents(dict(zip(parents, _strings(list(parents.values())), strict=True)))


def _calibrated(model: Model, arrays: Arrays) -> Model:
    curve = np.array([arrays["margins"], arrays["log_odds"]], float)
    require(
        curve.ndim == 2 and curve.size and np.isfinite(curve).all() and (np.diff(curve) > 0).all(), "curve"
    )
    record = TrackRecord(np.array(arrays["probabilities"], np.float32), np.array(arrays["right"], bool))
    n_steps = Lineages.of(model.classes.tolist(), model.taxonomy).nodes.shape[1]
    require(
        record.probabilities.shape == record.right.shape and record.right.shape[1:] == (n_steps,), "record"
    )
    return model._replace(calibration=Calibration(curve[0], curve[1], not model.sets), track_record=record)


def _strings(stored: Any) -> tuple[str, ...]:
    require(isinstance(stored, list | tuple) and all(isinstance(each, str) for each in stored), "names")
    return tuple(stored)


def _are_labels(classes: Any) -> bool:
    return isinstance(classes, list) and all(isinstance(name, str | int | float) for name in classes)


def _inside(arrays: Arrays, folder: str) -> Arrays:
    return {name.removeprefix(folder): arrays[name] for name in arrays if name.startswith(folder)}


def _as_json(value: Any) -> Any:
    """A parameter in plain types. A random generator has done its work, and is not kept."""
    if isinstance(value, list | tuple):
        return [_as_json(each) for each in value]
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, str | int | float) else None
