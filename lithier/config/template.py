"""A commented config to start from, fitted to a file."""

import json
import os
from collections import Counter
from pathlib import Path

from lithier.formats.feature_table import read_features
from lithier.formats.labelled import count_classes, is_corpus, read_texts
from lithier.formats.layout import Layout
from lithier.formats.reader import Source

_FOLDS = 5
_MOST_ROWS_TO_CROSS_VALIDATE = 20_000
_MOST_CLASSES_FOR_THE_PAPERS_SPLIT = 30

_CONFIG = """\
# Under dataset, weighting, selection and classifier, every list is an axis of the grid.
# `lithier list` names the methods; `lithier list --schema` prints a JSON Schema for your editor.
title: {title}

dataset:
{dataset}
  # One way to split: `folds: 5`, `train_share: 0.7`, or `test:` and a second file.
  {split}
repeats: {repeats}  # each repeat splits anew; the tests pair the splits

{methods}
tables:
  scores:
    title: Scores
    rows: [{rows}, metric]
    columns: {compared}
    metrics: [{metrics}]
  by_class:
    title: {by_class_title}
    where: {{{by_class_where}}}
    rows: class
    columns: {compared}

# Declare a claim before you look. The report judges it: supported, contradicted or inconclusive.
claims:
{claims}"""

_OF_TEXTS = {
    "methods": """\
weighting: [tfidf, lib_lif]
selection: none  # or, say, {{name: [chi2, lig], k: 2000}}
classifier:
  - {{name: {hierarchy}, delta: [0.6, 1.0]}}  # rh is the paper's hierarchy, wide the one for many classes
  - svm
  # Any scikit-learn estimator, by its import path. Such a config runs that code.
  # - {{name: sklearn.naive_bayes.ComplementNB, alpha: [0.1, 1]}}
""",
    "rows": "weighting",
    "compared": "classifier",
    "metrics": "accuracy, precision, recall, f1",
    "by_class_title": "F1 by class, with LIB*LIF",
    "by_class_where": "weighting: lib_lif",
    "claims": """\
  least_information:
    text: LIB*LIF beats TF*IDF
    subject: {weighting: lib_lif}
    against: {weighting: tfidf}
""",
}
_OF_TABLES = {
    "methods": """\
selection: [none, mhcc, hwang, zhou, mohammadi]
classifier:
  # Any scikit-learn estimator, by its import path. Such a config runs that code.
  - {{name: sklearn.linear_model.LogisticRegression, C: 10, max_iter: 1000}}
  # - random_forest
""",
    "rows": "classifier",
    "compared": "selection",
    "metrics": "accuracy, f1, n_features",
    "by_class_title": "F1 by class",
    "by_class_where": "",
    "claims": """\
  nothing_lost:
    text: MHCC does no worse than all features
    kind: no_worse
    subject: {selection: mhcc}
    against: {selection: none}
""",
}


def example() -> str:
    return _filled("newsgroups", {"name": "newsgroups", "classes": 5, "per_class": 200}, _OF_TEXTS, [200] * 5)


def template(source: Source, folder: Path, text: str | None, label: str | None, target: str | None) -> str:
    """`folder` is where the config will be. The whole file is read, so that its faults show now."""
    keys: dict[str, object] = {
        "path": Path(os.path.relpath(source.path.absolute(), folder.resolve())).as_posix()
    }
    if text or (not target and is_corpus(source)):
        texts = read_texts(source, Layout((text,) if text else (), label=label))
        kind, sizes = _OF_TEXTS, count_classes(texts.labels, str(source.path), str(texts.layout.label))
        keys |= {"text": texts.layout.text[0], "label": texts.layout.label}
    else:
        table = read_features(source, target or label)
        kind, sizes = _OF_TABLES, Counter(table.labels)
        keys |= {"target": table.target, "categorical": []}
    keys |= {key: value for key in ("encoding", "sheet") if (value := getattr(source, key))}
    return _filled(source.path.name, keys, kind, list(sizes.values()))


def _filled(title: str, keys: dict[str, object], kind: dict[str, str], class_sizes: list[int]) -> str:
    remarks = {
        "path": "relative to this file",
        "categorical": "the columns whose numbers stand for categories, or all",
    }
    lines = [
        f"  {key}: {_quoted(value)}" + f"  # {remarks.get(key)}" * (key in remarks)
        for key, value in keys.items()
    ]
    n_folds = max(2, min(_FOLDS, max(class_sizes)))
    large = sum(class_sizes) > _MOST_ROWS_TO_CROSS_VALIDATE
    hierarchy = "rh" if len(class_sizes) <= _MOST_CLASSES_FOR_THE_PAPERS_SPLIT else "wide"
    return _CONFIG.format(
        **kind | {"methods": kind["methods"].format(hierarchy=hierarchy)},
        title=_quoted(title),
        dataset="\n".join(lines),
        split="train_share: 0.7" if large else f"folds: {n_folds}",
        repeats=5 if large else 2,
    )


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)  # YAML reads JSON
