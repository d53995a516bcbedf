"""A file that a config names by its address and checksum."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lithier.datasets.download import Downloader, check_placed, check_sha256
from lithier.files import checksum, data_home

_MAX_NAME_CHARACTERS = 60


@dataclass(frozen=True)
class UrlFile:
    """The need for such a file. It is kept under its checksum, so two files of one name do not meet."""

    url: str
    sha256: str

    @property
    def name(self) -> str:
        """The end of the address, as a name that any file system takes. It shows the file's format."""
        last_part = unquote(urlsplit(self.url).path.rpartition("/")[2])
        safe = re.sub(r"[^\w.-]", "_", last_part)
        return safe[-_MAX_NAME_CHARACTERS:].strip(".") or "data"

    @property
    def path(self) -> Path:
        return data_home() / self._relative_path

    def is_met(self) -> bool:
        return self.path.is_file() and checksum([self.path]) == self.sha256

    def fetch(self, downloader: Downloader) -> None:
        if self.path.is_file():
            check_placed(self.path, self.sha256)
            return
        check = partial(check_sha256, expected=self.sha256)
        downloader.download(self._relative_path, [self.url], self.path, check)

    def by_hand(self) -> dict[Path, str]:
        return {self.path: self.url}

    @property
    def _relative_path(self) -> str:
        return f"url/{self.sha256[:16]}/{self.name}"
