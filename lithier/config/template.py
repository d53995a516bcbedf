"""Write a commented starter config for a user's file."""

import json
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from lithier.formats.corpora import read_corpora
from lithier.formats.feature_table import read_features
from lithier.formats.labels import NO_SEPARATOR, count_classes
from lithier.formats.layout import is_corpus
from lithier.formats.reader import format_of
from lithier.formats.source import DECLARED, Source, is_split_folder
from lithier.formats.svmlight import read_svmlight
from lithier.formats.table import Layout

_FOLDS = 5
_MAX_ROWS_TO_CROSS_VALIDATE = 20_000
_MAX_CLASSES_FOR_THE_PAPERS_SPLIT = 30
_MULTILABEL_METRICS = "micro_f1, f1, precision_at_1"
_COMMENTS = {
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
repeats: {repeats}  # each repeat draws new splits; the tests pair the splits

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


class _StudyParts(NamedTuple):
    """The parts of the config that differ between a corpus and a table."""

    methods: str
    rows: str
    compared: str
    metrics: str
    by_class_title: str
    by_class_where: str
    claims: str


def _text_study(n_classes: int) -> _StudyParts:
    if n_classes <= _MAX_CLASSES_FOR_THE_PAPERS_SPLIT:
        rivals = "{name: rh, delta: [0.6, 1.0]}  # the hierarchy of Du et al.\n  - svm"
    else:
        rivals = "{name: wide, delta: 1.0, random_state: 0}  # the same, with each class in one group"
    methods = f"""\
# `lithier train` fits these features and the first classifier, with `weighting: auto`: one of these two.
features: {{name: words_and_characters, keep_rare_terms: false}}  # or words, or the papers' bag_of_words
weighting: [{{name: tfidf, sublinear_tf: true}}, lib_lif]
selection: none  # or, say, {{name: [chi2, lig], k: 2000}}
classifier:
  - {{name: wide, delta: 0.6, random_state: 0}}
  - {rivals}
  # Any scikit-learn estimator, by its import path. Such a config runs that code.
  # - {{name: sklearn.linear_model.RidgeClassifier, alpha: [0.1, 1]}}
"""
    return _StudyParts(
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


_TABLE_STUDY = _StudyParts(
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
_MATRIX_STUDY = _TABLE_STUDY._replace(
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
    """Return a config for the embedded newsgroups."""
    keys = {"name": "newsgroups", "classes": 5, "per_class": 200}
    return _fill_template("newsgroups", keys, _text_study(5), f"folds: {_FOLDS}", repeats=2)


class TableColumns(NamedTuple):
    """What the user says of a table of features. A corpus may have a `group` too."""

    target: str | None
    categorical: list[str] | Literal["all"]
    numeric: list[str]
    group: str | None


class _Contents(NamedTuple):
    """What a user's file turned out to hold."""

    keys: dict[str, object]  # for `dataset`
    study: _StudyParts
    class_sizes: Counter
    group: str | None


def template(source: Source, folder: Path, named: Layout, declared: TableColumns) -> str:
    """Return a config in `folder` for a user's file. The whole file is read, so that errors surface now."""
    keys: dict[str, object] = {"path": _relative_path(folder, source.path)}
    if not declared.target and format_of(source) == "svmlight":
        contents = _read_matrix(source, declared)
    elif _holds_texts(source, named, declared):
        contents = _read_texts(source, named, declared)
    else:
        contents = _read_table(source, named, declared)
    keys |= contents.keys
    if contents.group is not None:
        keys["group"] = contents.group
    reading = {key: getattr(source, key) for key in (*DECLARED, "format", "predicted")}
    keys |= {key: value for key, value in reading.items() if value is not None}
    split, repeats = _split_and_repeats(source, contents.class_sizes)
    return _fill_template(source.path.name, keys, contents.study, split, repeats)


def _holds_texts(source: Source, named: Layout, declared: TableColumns) -> bool:
    if named.inputs or len(named.label_columns) > 1:
        return True
    return not declared.target and not declared.numeric and is_corpus(source, declared.group)


def _read_matrix(source: Source, declared: TableColumns) -> _Contents:
    matrix = read_svmlight([source])
    keys: dict[str, object] = {}
    if declared.categorical:
        keys["categorical"] = declared.categorical
    else:
        matrix.check_classes(source.name)
    study = _MATRIX_STUDY
    if matrix.label_sets:
        study = study._replace(metrics=_MULTILABEL_METRICS)
    return _Contents(keys, study, Counter(matrix.labels), declared.group)


def _read_texts(source: Source, named: Layout, declared: TableColumns) -> _Contents:
    [texts] = read_corpora([source], named, declared.group)
    sizes = count_classes(texts.all_labels, str(source.path), str(texts.layout.label))
    keys = {key: _columns_value(names) for key, names in texts.layout._asdict().items() if names}
    if named.label_separator == "":
        keys["label_separator"] = NO_SEPARATOR
    study = _text_study(len(sizes))
    if texts.label_sets:
        study = study._replace(metrics=_MULTILABEL_METRICS)
    return _Contents(keys, study, sizes, declared.group)


def _read_table(source: Source, named: Layout, declared: TableColumns) -> _Contents:
    target = declared.target or next(iter(named.label_columns), None)
    table = read_features(
        source, target, declared.categorical, group=declared.group, numeric=declared.numeric
    )
    keys: dict[str, object] = {"target": table.target, "categorical": declared.categorical}
    if declared.numeric:
        keys["numeric"] = declared.numeric
    group = table.group.column if table.group else declared.group
    return _Contents(keys, _TABLE_STUDY, Counter(table.labels), group)


def _split_and_repeats(source: Source, class_sizes: Counter) -> tuple[str, int]:
    """Return the config's line on how to split, and its number of repeats."""
    if is_split_folder(source.path):
        return "# With none of them, the folder's own test half is used.", 1
    if class_sizes.total() > _MAX_ROWS_TO_CROSS_VALIDATE:
        return "train_share: 0.7", 5
    largest_class = max(class_sizes.values())
    n_folds = max(2, min(_FOLDS, largest_class))
    return f"folds: {n_folds}", 2


def _relative_path(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.absolute(), folder.resolve())).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return path.absolute().as_posix()


def _columns_value(names: str | tuple[str, ...]) -> object:
    """Return column names as one config value. Several are nested, since a plain list is a grid axis."""
    if isinstance(names, str):
        return names
    if len(names) == 1:
        return names[0]
    return [list(names)]


def _fill_template(
    title: str, keys: Mapping[str, object], study: _StudyParts, split: str, repeats: int
) -> str:
    dataset = "\n".join(f"  {key}: {_quoted(value)}{_COMMENTS.get(key, '')}" for key, value in keys.items())
    return _CONFIG.format(title=_quoted(title), dataset=dataset, split=split, repeats=repeats, study=study)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # YAML reads JSON
