"""Download a file from the first address that has it whole."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from lithier.errors import LithierError
from lithier.files import atomic, check_writable, checksum, is_offline
from lithier.formats.source import BROKEN_ARCHIVE

if TYPE_CHECKING:
    from requests import RequestException, Response

TIMEOUT_SECONDS = 15


class Downloader:
    """The downloads of one command. It waits only once for a host that does not answer."""

    def __init__(self, mirrors: Sequence[str] = ()) -> None:
        self.mirrors = list(mirrors) or os.environ.get("LITHIER_MIRROR", "").split()
        self.silent_hosts: set[str] = set()
        self._hosts_that_answered: set[str] = set()

    def download(
        self, in_mirror: str, urls: Sequence[str], path: Path, check: Callable[[Path], None]
    ) -> None:
        """Download a file from the mirrors or, if there are none, from its own `urls`.

        It is moved to `path` only after it passes `check`.
        """
        from requests import HTTPError, RequestException  # slow to import

        check_may_download(path.parent)
        failures = []
        for url in self._mirror_urls(in_mirror) or urls:
            host = f"the mirror {_host_of(url)}" if self.mirrors else _host_of(url)
            if host in self.silent_hosts:
                failures.append(no_answer(host))
                continue
            try:
                with atomic(path) as scratch:
                    _transfer(url, scratch, path.name)
                    self._hosts_that_answered.add(host)
                    check(scratch)
                return
            except HTTPError as error:
                failures.append(f"{host} answers {error.response.status_code} {error.response.reason}")
            except RequestException as error:
                failures.append(self._note_failure(host, error))
            except (LithierError, *BROKEN_ARCHIVE) as error:
                failures.append(f"{path.name} from {host} is not the right file ({error})")
        raise LithierError("; ".join(dict.fromkeys(failures)))

    def _mirror_urls(self, in_mirror: str) -> list[str]:
        for mirror in self.mirrors:
            if not is_web_address(mirror):
                raise LithierError(
                    f"the mirror {mirror!r} is not an address that starts with http:// or https://"
                )
        return [f"{mirror.rstrip('/')}/{quote(in_mirror)}" for mirror in self.mirrors]

    def _note_failure(self, host: str, error: "RequestException") -> str:
        """Say why a transfer failed, and give up a host that does not answer."""
        import requests

        if isinstance(error, requests.exceptions.SSLError):
            return f"no secure connection to {host} could be made"
        if isinstance(error, requests.exceptions.ChunkedEncodingError):
            return f"the transfer from {host} was cut off"
        if not isinstance(error, requests.ConnectionError | requests.Timeout):
            return f"the transfer from {host} failed ({type(error).__name__})"
        if host in self._hosts_that_answered:  # the fault may be this one file's, so it gets another chance
            self._hosts_that_answered.remove(host)
        else:
            self.silent_hosts.add(host)
        return no_answer(host)


def no_answer(host: str) -> str:
    """Return the cause of a failure for which the network is the likely reason."""
    return f"{host} does not answer"


def is_web_address(url: str) -> bool:
    """Return whether this is an HTTP or HTTPS address with a host.

    >>> is_web_address("https://example.org/a.csv"), is_web_address("example.org/a.csv")
    (True, False)
    """
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)


def check_may_download(folder: Path) -> None:
    """Raise an error if downloads are forbidden, or could not be kept in this folder."""
    if is_offline():
        raise LithierError("LITHIER_OFFLINE forbids downloads")
    check_may_keep(folder)


def check_may_keep(folder: Path) -> None:
    """Raise an error that names LITHIER_DATA if the folder is not writable."""
    check_writable(folder, "Set LITHIER_DATA to a folder that can be written")


def check_sha256(path: Path, expected: str | None) -> None:
    """Raise an error if a checksum is on record, and the file has another."""
    if expected and (found := checksum([path])) != expected:
        raise LithierError(f"its SHA-256 is {found}, and should be {expected}")


def check_placed(path: Path, expected: str | None) -> None:
    """Raise an error if a file that is already on this machine has the wrong checksum."""
    try:
        check_sha256(path, expected)
    except LithierError as error:
        raise LithierError(f"{path} is not the right file ({error}). Delete or replace it") from error


def _host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]  # messages must not show a password


def _transfer(url: str, scratch: Path, name: str) -> None:
    import pooch  # slow to import
    from tqdm import tqdm

    def keep_packed(response: "Response", **_: Any) -> None:
        # Some servers call a .gz file's own compression its Content-Encoding, which would be undone.
        if name.endswith(".gz"):
            response.raw.headers.discard("Content-Encoding")

    with tqdm(desc=name, unit="B", unit_scale=True, total=1, leave=False, disable=None) as bar:
        fetch = pooch.HTTPDownloader(
            progressbar=not bar.disable and bar,
            chunk_size=1 << 16,
            timeout=TIMEOUT_SECONDS,
            headers={"Accept-Encoding": "identity"},  # so that the bar's total matches the bytes received
            hooks={"response": keep_packed},
        )
        fetch(url, str(scratch), None)
