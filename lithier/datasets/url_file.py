"""A file that a config names by its address and checksum."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from lithier.datasets.download import Downloader, check_placed, check_sha256
from lithier.errors import LithierError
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
        address = urlsplit(self.url)
        last_part = unquote(address.fragment or address.path.rpartition("/")[2])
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
        downloader.download(self._relative_path, [self.url], self.path, self._check)

    def by_hand(self) -> dict[Path, str]:
        return {self.path: self.url}

    def _check(self, path: Path) -> None:
        try:
            check_sha256(path, self.sha256)
        except LithierError as error:
            raise LithierError(f"{error}; if it is the file that you mean, correct `sha256`") from error

    @property
    def _relative_path(self) -> str:
        return f"url/{self.sha256[:16]}/{self.name}"
