"""Tell which of a config's data sets are one source, cut, sampled or renamed in several ways.

A test across data sets needs independent ones, so it counts each source once.
"""

import filecmp
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lithier.config.cells import DataChoice
from lithier.config.data_keys import FileData, files_of
from lithier.datasets.catalogue import location

ACROSS_DATA_SETS = ("dataset", "dataset.name")  # to pair on one of these is to pair on the sources


class _File(NamedTuple):
    path: Path
    sheet: str | None = None

    def has_rows_of(self, other: "_File") -> bool:
        if self.sheet != other.sheet:
            return False
        if self.path == other.path:
            return True
        are_files = self.path.is_file() and other.path.is_file()
        return are_files and filecmp.cmp(self.path, other.path, shallow=False)


def sources_of(datasets: Iterable[DataChoice]) -> dict[str, str]:
    """Return the name of each data set's source, by its label. Those that share a file have one source."""
    by_label = {dataset.label: dataset for dataset in datasets}
    by_files: dict[frozenset[_File], list[str]] = {}
    for label, dataset in by_label.items():
        by_files.setdefault(_files_of(dataset), []).append(label)

    joined: dict[frozenset[_File], list[str]] = {}
    for files, labels in by_files.items():
        linked = [known for known in joined if _share_a_file(files, known)]
        earlier = [label for known in linked for label in joined.pop(known)]
        joined[files.union(*linked)] = earlier + labels

    sources: dict[str, str] = {}
    for labels in joined.values():
        name = " + ".join(dict.fromkeys(by_label[label].family for label in labels))
        if len(labels) == 1 or name in sources.values():
            name = labels[0]
        sources |= dict.fromkeys(labels, name)
    return sources


def _files_of(dataset: DataChoice) -> frozenset[_File]:
    if not isinstance(dataset.keys, FileData):
        return frozenset([_File(location(dataset.name).resolve())])
    parts = files_of(dataset.keys).sources
    return frozenset(_File(part.path.resolve(), part.sheet) for part in parts)


def _share_a_file(first: Iterable[_File], second: frozenset[_File]) -> bool:
    return any(file.has_rows_of(other) for file in first for other in second)
