"""Bring a model file of an earlier format version up to date. No other code knows those formats."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import scipy

from lithier.formats.table import Layout
from lithier.hierarchy.graph import svm_starts
from lithier.hierarchy.weights import ColumnMap, WeightEntries, Weights, join, pack
from lithier.model.array_file import Arrays, Header, floats, integers, require
from lithier.model.taxonomy import Taxonomy
from lithier.text.words import Tokeniser


def upgrade_model(header: Header, arrays: Arrays) -> tuple[Header, Arrays]:
    """Return a file's header and arrays in the current format."""
    version = header["format_version"]
    if version == 1:
        header = _header_from_version_1(header)
        arrays = _arrays_from_version_1(arrays)
    if version <= 2:
        header = _header_from_version_2(header)
    if version <= 3:
        header = _header_from_version_3(header)
        arrays = _arrays_from_version_3(arrays)
    if "of_words" in header.get("fingerprints", {}):
        header = header | {"fingerprints": _fingerprints_before_tokenisers(header["fingerprints"])}
    if header["taxonomy"] and "titles" not in header["taxonomy"]:
        header = header | {"taxonomy": _taxonomy_before_titles(header)}
    return header, arrays


def _header_from_version_1(header: Header) -> Header:
    """Upgrade a version 1 header: one text column, only n-gram blocks, and the first tokeniser."""
    text, label = header["columns"]
    same_for_all = {"kind": "ngrams", "column": 0, "tokeniser": Tokeniser.FIRST}
    blocks = [{**settings, **same_for_all} for settings in header["blocks"]]
    layout = Layout((text,), label=label)._asdict()
    return header | {"layout": layout, "blocks": blocks, "sets": None, "taxonomy": None}


def _arrays_from_version_1(arrays: Arrays) -> Arrays:
    """Upgrade version 1 arrays: two branches always shared an SVM, and weights were one matrix by feature."""
    starts = svm_starts(integers(arrays, "child_starts", 2**31), integers(arrays, "class_starts", 2**31))
    require((np.diff(starts) >= 0).all(), "class_starts")
    n_svms = int(starts[-1])
    biases = floats(arrays, "biases", n_svms)
    sizes = integers(arrays, "sizes", n_svms + 1)
    svms = integers(arrays, "svms", n_svms)
    require(sizes.sum() == len(svms), "sizes")
    values = floats(arrays, "weights", len(svms))
    row_starts = np.append(0, np.cumsum(sizes))
    matrix = scipy.sparse.csr_matrix((values, svms, row_starts), shape=(len(sizes), n_svms))
    require(matrix.has_canonical_format, "svms")
    return {**arrays, **weights_from_matrix(matrix, biases, starts)._asdict()}


def weights_from_matrix(
    matrix: scipy.sparse.csr_matrix, biases: np.ndarray, svm_starts: np.ndarray
) -> Weights:
    """Convert a matrix with one row per feature and one column per SVM to `Weights`, without rounding."""
    by_svm = matrix.tocsc()
    by_svm.eliminate_zeros()
    nodes = []
    for first, end in zip(svm_starts[:-1].tolist(), svm_starts[1:].tolist(), strict=True):
        node_matrix = by_svm[:, first:end].tocoo()
        features, columns = np.unique(node_matrix.row.astype(np.uint32), return_inverse=True)
        entries = WeightEntries(
            columns=columns.astype(np.uint32),
            branches=node_matrix.col.astype(np.uint32),
            values=node_matrix.data,
        )
        nodes.append(pack(entries, ColumnMap.plain(features), end - first, rounded=False))
    return join(nodes, biases, svm_starts, matrix.shape[0])


def _header_from_version_2(header: Header) -> Header:
    """Upgrade a version 2 header, in which the scheme `tfidf` was always sublinear."""
    parameters = dict(header["parameters"])
    sublinear = {"sublinear_tf": parameters.get("scheme") == "tfidf"}
    blocks = [{**settings, "sublinear_tf": True} for settings in header["blocks"]]
    return header | {"parameters": parameters | sublinear, "blocks": blocks}


def _header_from_version_3(header: Header) -> Header:
    """Upgrade a header up to version 3, which may not say what the model was trained and calibrated on.

    Any fingerprints were of each training row, as it was written.
    """
    header = {"trained_on": None, "calibrated_on": None} | header
    if not header["trained_on"]:
        return header
    return header | {"fingerprints": {"n_rows": header["trained_on"]["rows"], "tokeniser": None}}


def _arrays_from_version_3(arrays: Arrays) -> Arrays:
    """Upgrade version 3 arrays, in which each known answer counted as a row of its own."""
    if "calibration/right" not in arrays:
        return arrays
    return {**arrays, "calibration/rows": np.arange(len(arrays["calibration/right"]))}


def _fingerprints_before_tokenisers(record: Header) -> Header:
    """Upgrade a record that says only whether its hashes are of words, which were the second tokeniser's."""
    tokeniser = Tokeniser.SECOND if record["of_words"] else None
    return record | {"tokeniser": tokeniser}


def _taxonomy_before_titles(header: Header) -> Header:
    """Upgrade a taxonomy that has no titles, and in which a prefix could end in a separator, as `01.` does.

    The model's record has a column for each such prefix, so they are kept, as explicit parents.
    """
    stored = {**header["taxonomy"], "titles": {}}
    if not stored["levels"]:
        return stored
    tree = Taxonomy.of_levels(stored["levels"])
    lineages = []
    for name in header["classes"]:
        code = str(name)
        prefixes = [code[:length] for length in reversed(tree.levels) if length < len(code)]
        lineages.append([code, *prefixes])
    if all(lineage == tree.lineage(lineage[0]) for lineage in lineages):
        return stored
    return stored | {
        "parents": dict(pair for lineage in lineages for pair in pairwise(lineage)),
        "levels": [],
    }
