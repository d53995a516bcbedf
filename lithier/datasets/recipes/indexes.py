"""The recipes that make a classification task of a coding index."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from lithier.datasets.recipes.rows import Example, as_json_lines, read_records, read_sheet
from lithier.errors import LithierError
from lithier.formats.source import BROKEN_ARCHIVE

_TABULAR_LIST = re.compile(r"(?i)(.*/)?icd10cm?[-_]tabular[^/]*\.xml")


def naics(path: Path) -> list[bytes]:
    """The activities that have an industry code. The others only refer to another entry."""
    rows = [row for row in read_sheet(path) if str(row["NAICS22"]).isdecimal()]
    return split_index((row["INDEX ITEM DESCRIPTION"], str(row["NAICS22"])) for row in rows)


def onet(path: Path) -> list[bytes]:
    """The job titles, with their occupation codes."""
    rows = read_records(path, delimiter="\t")
    return split_index((row["Alternate Title"], row["O*NET-SOC Code"]) for row in rows)


def icd10cm(path: Path) -> list[bytes]:
    """Each diagnosis's description and inclusion terms, with its three-character category."""
    examples = []
    for diagnosis in _read_tabular_list(path).iter("diag"):
        category = diagnosis.findtext("name", "")[:3]
        elements = [*diagnosis.findall("desc"), *diagnosis.findall("inclusionTerm/note")]
        examples += [(element.text or "", category) for element in elements]
    return split_index(examples)


def _read_tabular_list(path: Path) -> ElementTree.Element:
    """Read the XML from the archive. No checksum is known for that, so it may be any file."""
    try:
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                if _TABULAR_LIST.fullmatch(name):
                    with archive.open(name) as stream:
                        return ElementTree.parse(stream).getroot()
    except (*BROKEN_ARCHIVE, ElementTree.ParseError, RuntimeError) as error:
        raise LithierError(f"{path.name} is not the right file ({error})") from error
    raise LithierError(f"{path.name} is not the right file (it has no XML of the tabular list)")


def split_index(examples: Iterable[Example]) -> list[bytes]:
    """Drop the texts that have several labels, and the repeats of others. Then split 80/20 at random."""
    firsts: dict[str, Example] = {}
    labels = defaultdict(set)
    for written, label in examples:
        text = " ".join(written.split())
        firsts.setdefault(text.lower(), (text, label))
        labels[text.lower()].add(label)
    kept = [example for key, example in firsts.items() if len(labels[key]) == 1]
    shuffled = [kept[row] for row in np.random.default_rng(0).permutation(len(kept))]
    n_train = len(kept) * 4 // 5
    return [as_json_lines(shuffled[:n_train]), as_json_lines(shuffled[n_train:])]
