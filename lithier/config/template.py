"""A commented config to start from, fitted to a file."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from lithier.formats.corpus import is_corpus, read_texts
from lithier.formats.feature_table import read_features
from lithier.formats.labels import count_classes
from lithier.formats.reader import format_of
from lithier.formats.source import Source, is_split_folder
from lithier.formats.svmlight import read_svmlight
from lithier.formats.table import Layout

_FOLDS = 5
_MAX_ROWS_TO_CROSS_VALIDATE = 20_000
_MAX_CLASSES_FOR_THE_PAPERS_SPLIT = 30
_REMARKS = {
    "path": "  # relative to this file",
    "categorical": "  # the columns whose numbers stand for categories, or all",
}

_CONFIG = """\
# Under dataset, features, weighting, selection and classifier, every list is an axis of the grid.
# `lithier list` names the methods; `lithier list --schema` prints a JSON Schema for your editor.
title: {title}

dataset:
{dataset}
  # One way to split: `folds: 5`, `train_share: 0.7`, or `test:` and a second file.
  {split}
repeats: {repeats}  # each repeat splits anew; the tests pair the splits

{study.methods}
tables:
  scores:
    title: Scores
    rows: [{study.rows}, metric]
    columns: {study.compared}
    metrics: [{study.metrics}]
  by_class:
    title: {study.by_class_title}
    where: {{{study.by_class_where}}}
    rows: class
    columns: {study.compared}

# Declare a claim before you look. The report judges it: supported, contradicted or inconclusive.
claims:
{study.claims}"""


class _Study(NamedTuple):
    """The parts of the config that differ between a corpus and a table."""

    methods: str
    rows: str
    compared: str
    metrics: str
    by_class_title: str
    by_class_where: str
    claims: str


def _of_texts(n_classes: int) -> _Study:
    if n_classes <= _MAX_CLASSES_FOR_THE_PAPERS_SPLIT:
        rivals = "{name: rh, delta: [0.6, 1.0]}  # the hierarchy of Du et al.\n  - svm"
    else:
        rivals = "{name: wide, delta: 1.0, random_state: 0}  # the same, with each class in one group"
    methods = f"""\
# These features, lib_lif and the first classifier are the model that `lithier train` fits.
features: words_and_characters  # or words, or bag_of_words as in the papers
weighting: [{{name: tfidf, sublinear_tf: true}}, lib_lif]
selection: none  # or, say, {{name: [chi2, lig], k: 2000}}
classifier:
  - {{name: wide, delta: 0.6, random_state: 0}}
  - {rivals}
  # Any scikit-learn estimator, by its import path. Such a config runs that code.
  # - {{name: sklearn.linear_model.RidgeClassifier, alpha: [0.1, 1]}}
"""
    return _Study(
        methods,
        rows="weighting",
        compared="classifier",
        metrics="accuracy, precision, recall, f1",
        by_class_title="F1 by class, with LIB*LIF",
        by_class_where="weighting: lib_lif",
        claims="""\
  least_information:
    text: LIB*LIF beats TF*IDF
    subject: {weighting: lib_lif}
    against: {weighting: tfidf}
""",
    )


_OF_TABLES = _Study(
    methods="""\
selection: [none, mhcc, hwang, zhou, mohammadi]
classifier:
  # Any scikit-learn estimator, by its import path. Such a config runs that code.
  - {name: sklearn.linear_model.LogisticRegression, C: 10, max_iter: 1000}
  # - random_forest
""",
    rows="classifier",
    compared="selection",
    metrics="accuracy, f1, n_features",
    by_class_title="F1 by class",
    by_class_where="",
    claims="""\
  nothing_lost:
    text: MHCC does no worse than all features
    kind: no_worse
    subject: {selection: mhcc}
    against: {selection: none}
""",
)
_OF_MATRICES = _OF_TABLES._replace(
    methods="""\
weighting: {name: none, norm: l2}  # the file's values, in rows of unit length
classifier: {name: wide, delta: [0.6, 1.0]}
""",
    rows="weighting",
    compared="classifier",
    claims="""\
  relaxing:
    text: Relaxing the hierarchy helps
    subject: {classifier: wide_0.6}
    against: {classifier: wide_1.0}
""",
)


def example() -> str:
    """A config for the embedded newsgroups."""
    keys = {"name": "newsgroups", "classes": 5, "per_class": 200}
    return _filled("newsgroups", keys, _of_texts(5), f"folds: {_FOLDS}", repeats=2)


def template(
    source: Source, folder: Path, named: Layout, target: str | None, categorical: list[str] | Literal["all"]
) -> str:
    """A config in `folder` for a user's file. The whole file is read, so that its faults show now."""
    keys: dict[str, object] = {"path": _path_from(folder, source.path)}
    if not target and format_of(source) == "svmlight":
        matrix = read_svmlight([source])
        if categorical:
            keys["categorical"] = categorical
        else:
            matrix.check_classes(source.name)
        sizes = Counter(matrix.labels)
        study = (
            _OF_MATRICES._replace(metrics="micro_f1, f1, precision_at_1")
            if matrix.label_sets
            else _OF_MATRICES
        )
    elif named.inputs or len(named.label_columns) > 1 or (not target and is_corpus(source)):
        texts = read_texts(source, named)
        sizes = count_classes(texts.all_labels, str(source.path), str(texts.layout.label))
        study = _of_texts(len(sizes))
        keys |= {key: _one_value(names) for key, names in texts.layout._asdict().items() if names}
        if texts.label_sets:
            study = study._replace(metrics="micro_f1, f1, precision_at_1")
    else:
        table = read_features(source, target or next(iter(named.label_columns), None), categorical)
        study, sizes = _OF_TABLES, Counter(table.labels)
        keys |= {"target": table.target, "categorical": categorical}
    reading = {key: getattr(source, key) for key in ("format", "header", "encoding", "sheet")}
    keys |= {key: value for key, value in reading.items() if value is not None}
    if is_split_folder(source.path):
        split, repeats = "# With none of them, the folder's own test half is used.", 1
    elif sizes.total() > _MAX_ROWS_TO_CROSS_VALIDATE:
        split, repeats = "train_share: 0.7", 5
    else:
        split, repeats = f"folds: {max(2, min(_FOLDS, max(sizes.values())))}", 2
    return _filled(source.path.name, keys, study, split, repeats)


def _path_from(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.absolute(), folder.resolve())).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return path.absolute().as_posix()


def _one_value(names: str | tuple[str, ...]) -> object:
    """Several columns stand in a list inside a list, since a plain list would be an axis."""
    if isinstance(names, str):
        return names
    return names[0] if len(names) == 1 else [list(names)]


def _filled(title: str, keys: Mapping[str, object], study: _Study, split: str, repeats: int) -> str:
    dataset = "\n".join(f"  {key}: {_quoted(value)}{_REMARKS.get(key, '')}" for key, value in keys.items())
    return _CONFIG.format(title=_quoted(title), dataset=dataset, split=split, repeats=repeats, study=study)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # YAML reads JSON
