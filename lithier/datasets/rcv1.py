"""Load RCV1-v2 from the LYRL2004 token and qrels files, which are parsed once, as a stream, and cached."""

import re
import zipfile
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from lithier.datasets.data_files import MissingData
from lithier.datasets.dataset import Dataset
from lithier.datasets.rcv1_files import N_DOCUMENTS, TOPIC_NAMES, Rcv1Files, find_files
from lithier.errors import LithierError, warn
from lithier.files import atomic, cache_home, checksum
from lithier.formats.source import Source
from lithier.formats.text_file import open_text, read_text

# The paper names no topics. None of these is an ancestor of another.
POOL = (
    *("C11", "C13", "C151", "C152", "C171", "C172", "C181", "C21", "C24", "C31", "C33", "C41", "C42"),
    *("E12", "E211", "E212", "E51", "G15", "GCRIM", "GDIP", "GDIS", "GPOL", "GSPO", "GVIO"),
    *("M11", "M12", "M131", "M132", "M141", "M142"),
)
_DOCUMENTS_PER_BATCH = 5000
_ID = re.compile(r"[0-9]{1,18}")


def load_rcv1(folder: Path) -> Dataset:
    """Load the term counts and topics from this folder."""
    files = find_files(folder)
    if not files:
        raise MissingData(f"{folder} has no token and qrels files. `lithier fetch rcv1` gets them.")
    paths = [*files.tokens, *files.qrels]
    arrays = _load_or_parse(files, cache_home() / "rcv1" / f"{checksum([Path(__file__), *paths])[:32]}.npz")
    counts = sparse.csr_matrix((arrays["counts"], arrays["terms"], arrays["starts"]))
    members = dict(
        zip(arrays["topics"].tolist(), np.split(arrays["members"], arrays["ends"][:-1]), strict=True)
    )
    n_documents = counts.shape[0]
    description = f"a sample of RCV1-v2 (Lewis et al. 2004), {n_documents:,} of its {N_DOCUMENTS:,} documents"
    if files.official and n_documents == N_DOCUMENTS:
        description = f"RCV1-v2 (Lewis et al. 2004), all {N_DOCUMENTS:,} documents"
    elif files.official or n_documents >= N_DOCUMENTS:
        description = f"{n_documents:,} documents in RCV1-v2's format, which are not the official corpus"
        warn(f"{folder} contains {description}.")
    checksums = {path.name: checksum([path]) for path in paths}
    return Dataset(
        counts, members, checksums, description, pool=POOL, titles=_read_titles(folder / TOPIC_NAMES)
    )


def _load_or_parse(files: Rcv1Files, path: Path) -> dict[str, np.ndarray]:
    with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), np.load(path) as stored:
        return dict(stored)
    ids, counts = _read_tokens(files.tokens)
    members = _read_qrels(files.qrels, ids)
    arrays = {
        "counts": counts.data,
        "terms": counts.indices,
        "starts": counts.indptr,
        "topics": np.array(list(members)),
        "members": np.concatenate(list(members.values())),
        "ends": np.cumsum([len(rows) for rows in members.values()]),
    }
    with atomic(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **arrays)
    return arrays


def _read_tokens(paths: Sequence[Path]) -> tuple[pd.Index, sparse.csr_matrix]:
    numbers: dict[str, int] = defaultdict(count().__next__)
    documents = (document for path in paths for document in _read_documents(path))
    ids = []
    parts = []
    while batch := list(islice(documents, _DOCUMENTS_PER_BATCH)):
        ids += [number for number, _ in batch]
        terms = np.fromiter((numbers[stem] for _, stems in batch for stem in stems), np.int32)
        starts = np.cumsum([0, *(len(stems) for _, stems in batch)], dtype=np.int32)
        part = sparse.csr_matrix((np.ones(len(terms), np.uint16), terms, starts), (len(batch), 2**31 - 1))
        part.sum_duplicates()
        parts.append(part.copy())  # the copy frees the memory of the duplicates
    index = pd.Index(ids)
    if not numbers:
        raise LithierError(f"{paths[0]} contains no documents.")
    if index.has_duplicates:
        raise LithierError(f"The document {index[index.duplicated()][0]} occurs twice in {paths[0].parent}.")
    return index, sparse.vstack(parts, format="csr")


def _read_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the words of each non-empty line."""
    with open_text(Source(path)) as file:
        for chunk in file.chunks():
            yield from ((number, words) for number, line in chunk.numbered() if (words := line.split()))


def _read_documents(path: Path) -> Iterator[tuple[int, list[str]]]:
    number = None
    stems = list[str]()
    for line, words in _read_lines(path):
        if words[0] == ".I" and len(words) == 2 and _ID.fullmatch(words[1]):
            if number is not None:
                yield number, stems
            number = int(words[1])
            stems = []
        elif number is None or words[0] == ".I":
            raise LithierError(f"{path}, line {line}: expected a document's start, such as '.I 2286'.")
        elif words != [".W"]:
            stems += words
    if number is not None:
        yield number, stems


def _read_qrels(paths: Sequence[Path], ids: pd.Index) -> dict[str, np.ndarray]:
    listed: dict[str, array[int]] = defaultdict(lambda: array("q"))
    for path in paths:
        for line, words in _read_lines(path):
            if len(words) != 3 or not _ID.fullmatch(words[1]):
                raise LithierError(f"{path}, line {line}: expected a topic, an id and 1, as in 'E11 2286 1'.")
            if words[2] != "0":
                listed[words[0]].append(int(words[1]))
    found = {topic: np.unique(ids.get_indexer(np.array(topic_ids))) for topic, topic_ids in listed.items()}
    members = {topic: rows[rows >= 0] for topic, rows in sorted(found.items()) if rows[-1] >= 0}
    if not members:
        raise LithierError(f"{paths[0]} gives a topic to none of the documents in the token files.")
    return members


def _read_titles(path: Path) -> dict[str, str]:
    text = read_text(path) if path.exists() else ""
    return {
        code: title.strip().capitalize()
        for code, title in re.findall(r"child: (\S+)\s+child-\w+: (.*)", text)
    }
