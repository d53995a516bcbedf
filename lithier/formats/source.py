"""A file, and what is known of how to read it."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

STDIN = Path("-")

# By preference: a validation folder is the test part only where there is no test folder.
_PART_NAMES = {"train": ["train(ing)?"], "test": ["test(ing)?", "val(id(ation)?)?|dev"]}


class Source(NamedTuple):
    """A path, and what the user or the command has said of how to read it."""

    path: Path
    encoding: str | None = None
    sheet: str | None = None
    format: str | None = None
    header: bool | None = None  # whether the first row names the columns; None leaves it to the reader
    keep_empty: bool = False  # whether an empty row of a table counts as a row
    part: Literal["train", "test"] = "train"  # which half of a split folder is read
    whole: bool = False  # whether all rows are needed before any is used, as in training

    @property
    def name(self) -> str:
        """What messages call it."""
        return "standard input" if self.path == STDIN else str(self.path)

    @property
    def is_live(self) -> bool:
        """Whether its writer may be waiting for the answer to one row before it sends the next."""
        return not self.whole and (self.path == STDIN or not self.path.is_file())


def is_split_folder(path: Path) -> bool:
    """Whether this folder holds a training folder, with a folder for each class, and a test folder."""
    train = part_folder(path, "train")
    return bool(train and part_folder(path, "test") and any(each.is_dir() for each in train.iterdir()))


def part_folder(path: Path, part: str) -> Path | None:
    """The folder inside `path` that is named as this part, such as `train` or `news-Train`."""
    inside = sorted(each for each in path.iterdir() if each.is_dir()) if path.is_dir() else []
    for name in _PART_NAMES[part]:
        for folder in inside:
            if re.fullmatch(rf"(?i)(.*[-_. ])?({name})", folder.name):
                return folder
    return None
