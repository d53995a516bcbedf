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


def template(source: Source, folder: Path, named: Layout, declared: TableColumns) -> str:
    """Return a config in `folder` for a user's file. The whole file is read, so that errors surface now."""
    target, categorical, numeric, group = declared
    keys: dict[str, object] = {"path": _relative_path(folder, source.path)}
    if not target and format_of(source) == "svmlight":
        matrix = read_svmlight([source])
        if categorical:
            keys["categorical"] = categorical
        else:
            matrix.check_classes(source.name)
        sizes = Counter(matrix.labels)
        study = (
            _MATRIX_STUDY._replace(metrics="micro_f1, f1, precision_at_1")
            if matrix.label_sets
            else _MATRIX_STUDY
        )
    elif (
        named.inputs
        or len(named.label_columns) > 1
        or (not target and not numeric and is_corpus(source, group))
    ):
        [texts] = read_corpora([source], named, group)
        sizes = count_classes(texts.all_labels, str(source.path), str(texts.layout.label))
        study = _text_study(len(sizes))
        keys |= {key: _columns_value(names) for key, names in texts.layout._asdict().items() if names}
        if named.label_separator == "":
            keys["label_separator"] = NO_SEPARATOR
        if texts.label_sets:
            study = study._replace(metrics="micro_f1, f1, precision_at_1")
    else:
        target = target or next(iter(named.label_columns), None)
        table = read_features(source, target, categorical, group=group, numeric=numeric)
        study, sizes = _TABLE_STUDY, Counter(table.labels)
        keys |= {"target": table.target, "categorical": categorical}
        if numeric:
            keys["numeric"] = numeric
        if table.group:
            group = table.group.column
    if group is not None:
        keys["group"] = group
    reading = {key: getattr(source, key) for key in (*DECLARED, "format", "predicted")}
    keys |= {key: value for key, value in reading.items() if value is not None}
    if is_split_folder(source.path):
        split, repeats = "# With none of them, the folder's own test half is used.", 1
    elif sizes.total() > _MAX_ROWS_TO_CROSS_VALIDATE:
        split, repeats = "train_share: 0.7", 5
    else:
        split, repeats = f"folds: {max(2, min(_FOLDS, max(sizes.values())))}", 2
    return _fill_template(source.path.name, keys, study, split, repeats)


def _relative_path(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.absolute(), folder.resolve())).as_posix()
    except ValueError:  # on Windows, no relative path leads to another drive
        return path.absolute().as_posix()


def _columns_value(names: str | tuple[str, ...]) -> object:
    """Return column names as one config value. Several are nested, since a plain list is a grid axis."""
    if isinstance(names, str):
        return names
    return names[0] if len(names) == 1 else [list(names)]


def _fill_template(
    title: str, keys: Mapping[str, object], study: _StudyParts, split: str, repeats: int
) -> str:
    dataset = "\n".join(f"  {key}: {_quoted(value)}{_COMMENTS.get(key, '')}" for key, value in keys.items())
    return _CONFIG.format(title=_quoted(title), dataset=dataset, split=split, repeats=repeats, study=study)


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # YAML reads JSON
