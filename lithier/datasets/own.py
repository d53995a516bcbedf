"""A data set from files that the table reader can open."""

import hashlib
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal

from lithier.datasets.dataset import Dataset, MissingData, members_of
from lithier.files import checksum
from lithier.formats.feature_table import read_features
from lithier.formats.labelled import count_classes, read_texts
from lithier.formats.layout import Layout
from lithier.formats.plain import files_in
from lithier.formats.reader import Source
from lithier.text.inputs import Inputs
from lithier.text.ngrams import Ngrams, count_ngrams


def load_texts(sources: Sequence[Source], text: str | None, label: str | None, longest: int = 1) -> Dataset:
    """A corpus from one file, or from a training and a test file."""
    checksums = _checksums(sources)
    train = read_texts(sources[0], named := Layout((text,) if text else (), label=label))
    count_classes(train.labels, str(sources[0].path), str(train.layout.label))
    parts = [train, *(read_texts(source, named, train.layout) for source in sources[1:])]
    # Every term is counted: to drop rare ones here would let the test part choose the features.
    texts = [each for part in parts for each in part.texts]
    [(_, counts)] = count_ngrams(
        Inputs.of_texts(texts), 0, [Ngrams(False, 1, longest)], sys.maxsize, n_jobs=-1
    )
    members = members_of([each for part in parts for each in part.labels])
    return Dataset(counts, members, checksums, _names(sources), len(train.texts) if parts[1:] else None)


def load_table(
    sources: Sequence[Source], target: str | None, categorical: Collection[str] | Literal["all"] = ()
) -> Dataset:
    """A table from one file, or from a training and a test file."""
    checksums = _checksums(sources)
    table = read_features(sources[0], target, categorical, *sources[1:])
    n_train = table.n_train if sources[1:] else None
    return Dataset(table.frame, members_of(table.labels), checksums, _names(sources), n_train)


def _checksums(sources: Sequence[Source]) -> dict[str, str]:
    checksums = {}
    for path in (source.path for source in sources):
        if not path.exists():
            raise MissingData(f"{path} does not exist.")
        name = path.name if path.name not in checksums else f"{path.name} (test)"
        checksums[name] = _of_folder(path) if path.is_dir() else checksum([path])
    return checksums


def _of_folder(folder: Path) -> str:
    """The files' places count too, as they are the labels."""
    listing = [(path.relative_to(folder).as_posix(), checksum([path])) for path in files_in(folder)]
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def _names(sources: Sequence[Source]) -> str:
    return ", tested on ".join(source.path.name for source in sources)
