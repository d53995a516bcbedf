"""The benchmark sets: `<name>/train.jsonl.gz` and `test.jsonl.gz`, a `{"text", "label"}` object a line."""

import gzip
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from measure import apart

import lithier
from lithier.files import data_home

SETS = ("newsgroups20", "reuters52", "banking77", "clinc150", "naics", "onet", "icd10cm")
CHARACTERS_OF_A_LONG_TEXT = 300


def fetched(*wanted: str | Mapping) -> dict[str, Path]:
    """What `lithier.fetch` returns. Data that cannot be had ends the benchmark with one message."""
    try:
        return apart(_fetch, wanted)  # what it imports would count in the peak memory of later processes
    except lithier.LithierError as error:
        sys.exit(f"Error: {error}")


def _fetch(wanted: Sequence[str | Mapping]) -> dict[str, Path]:
    return lithier.fetch(*wanted)


def text_sets(names: Sequence[str]) -> list[Path]:
    """The folders of these sets, or of all seven. A name may also be a folder, here or beside theirs."""
    names = names or SETS
    fetched(*({"dataset": name} for name in names if name in SETS and not Path(name).is_dir()))
    folders = [Path(name) if Path(name).is_dir() else data_home() / "text" / name for name in names]
    for folder in folders:
        if not all((folder / f"{part}.jsonl.gz").is_file() for part in ("train", "test")):
            sys.exit(f"Error: {folder} lacks train.jsonl.gz or test.jsonl.gz.")
    return folders


def read(folder: Path, part: str) -> tuple[list[str], list[str]]:
    """The texts and labels of one of a set's parts, such as `train` or `test`."""
    with gzip.open(folder / f"{part}.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    return [record["text"] for record in records], [str(record["label"]) for record in records]
