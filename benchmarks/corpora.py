"""The benchmark sets: `<name>/train.jsonl.gz` and `test.jsonl.gz`, a `{"text", "label"}` object a line."""

import gzip
import json
from collections.abc import Sequence
from pathlib import Path

import click

from lithier.files import data_home

SETS = ("newsgroups20", "reuters52", "banking77", "clinc150", "naics", "onet", "icd10cm")
CHARACTERS_OF_A_LONG_TEXT = 300


def present(names: Sequence[str]) -> tuple[list[Path], list[str]]:
    """The folders of the sets that are there, and the names of those that are not."""
    folders, absent = [], []
    for name in names or SETS:
        folder = Path(name) if Path(name).is_dir() else data_home() / "text" / name
        if all((folder / f"{part}.jsonl.gz").is_file() for part in ("train", "test")):
            folders.append(folder)
        else:
            absent.append(name)
            click.echo(f"Skipping {name}: {folder} lacks train.jsonl.gz or test.jsonl.gz.", err=True)
    if not folders:
        raise click.ClickException("No benchmark set was found. docs/data.md says where to get them.")
    return folders, absent


def read(folder: Path, part: str) -> tuple[list[str], list[str]]:
    """The texts and labels of one of a set's parts, such as `train` or `test`."""
    with gzip.open(folder / f"{part}.jsonl.gz", "rt", encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    return [record["text"] for record in records], [str(record["label"]) for record in records]
