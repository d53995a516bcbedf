"""A data set from files that the table reader can open."""

import sys
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from lithier.datasets.dataset import Dataset, MissingData, members_of
from lithier.errors import LithierError, some
from lithier.files import checksum
from lithier.tables.features import read_features
from lithier.tables.labelled import check_classes, read_texts
from lithier.tables.plain import files_in
from lithier.tables.reader import Source
from lithier.text.feature_space import count_ngrams
from lithier.text.ngrams import Ngrams


def load_texts(sources: Sequence[Source], text: str | None, label: str | None, longest: int = 1) -> Dataset:
    """A corpus from one file, or from a training and a test file."""
    checksums = _checksums(sources)
    train = read_texts(sources[0], text, label)
    check_classes(train.labels, str(sources[0].path), train.label_column)
    parts = [train, *(read_texts(source, text, label, train[2:]) for source in sources[1:])]
    # Every term is counted: to drop rare ones here would let the test part choose the features.
    texts = [each for part in parts for each in part.texts]
    [(_, counts)] = count_ngrams(texts, [Ngrams(False, 1, longest)], sys.maxsize, n_jobs=-1)
    members = members_of([each for part in parts for each in part.labels])
    return Dataset(counts, members, checksums, _names(sources), len(train.texts) if parts[1:] else None)


def load_table(
    sources: Sequence[Source], target: str | None, categorical: Collection[str] | Literal["all"] = ()
) -> Dataset:
    """A table from one file, or from a training and a test file."""
    checksums = _checksums(sources)
    train = read_features(sources[0], target, categorical)
    if len(sources) == 1:
        return Dataset(train.frame, members_of(train.labels), checksums, _names(sources))
    categories = list(train.frame.select_dtypes("category"))
    test = read_features(sources[1], train.target, categories)
    numeric = set(test.frame.select_dtypes("number"))
    if lacking := [name for name in train.frame if name not in numeric and name not in categories]:
        raise LithierError(f"{sources[1].path} lacks the training file's numeric columns {some(lacking)}.")
    test_frame = test.frame.rename(columns={test.table.columns[test.table.find(n)]: n for n in categories})
    parts = [
        frame.astype(dict.fromkeys(categories, object))
        for frame in (train.frame, test_frame[list(train.frame)])
    ]
    frame = pd.concat(parts, ignore_index=True).astype(dict.fromkeys(categories, "category"))
    members = members_of(np.concatenate([train.labels, test.labels]))
    return Dataset(frame, members, checksums, _names(sources), len(train.labels))


def _checksums(sources: Sequence[Source]) -> dict[str, str]:
    checksums = {}
    for path in (source.path for source in sources):
        if not path.exists():
            raise MissingData(f"{path} does not exist.")
        name = path.name if path.name not in checksums else f"{path.name} (test)"
        checksums[name] = checksum(files_in(path) if path.is_dir() else [path])
    return checksums


def _names(sources: Sequence[Source]) -> str:
    return ", tested on ".join(source.path.name for source in sources)
