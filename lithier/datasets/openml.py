"""A data set of OpenML. scikit-learn fetches it, and it is kept as one ARFF file that needs no network."""

import json
import socket
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.error import HTTPError, URLError

import pandas as pd
import scipy

from lithier.datasets.download import TIMEOUT_SECONDS, Downloader, check_may_download, no_answer
from lithier.errors import LithierError
from lithier.files import data_home, write_text
from lithier.formats.arff import quoted

_HOST = "OpenML"
_MARK = "% lithier: "  # the file's first line, which goes on with its `Facts`
_MAX_SPARSE_CELLS = 50_000_000


class Facts(NamedTuple):
    """What OpenML states of a set, and ARFF has no place for."""

    name: str
    targets: list[str]


@dataclass(frozen=True)
class OpenmlSet:
    """The need for the set with this id."""

    data_id: int

    @property
    def name(self) -> str:
        return f"openml_{self.data_id}"

    @property
    def path(self) -> Path:
        return data_home() / self._relative_path

    def is_met(self) -> bool:
        return self.path.is_file()

    def fetch(self, downloader: Downloader) -> None:
        if downloader.mirrors:
            downloader.download(self._relative_path, [], self.path, _check_mark)
            return
        check_may_download(self.path.parent)
        bunch = _ask_openml(self.data_id, downloader)
        facts = Facts(bunch.details["name"], list(bunch.target_names))
        write_text(self.path, _as_arff(_frame_of(bunch), facts))

    def by_hand(self) -> dict[Path, str]:
        return {self.path: "a machine on which `lithier fetch` has got it"}

    def facts(self) -> Facts:
        """Return the set's name and default targets."""
        facts = _read_facts(self.path)
        if facts is None:
            raise LithierError(
                f"{self.path} was not written by lithier. Delete it, or give it as the config's `path`."
            )
        return facts

    @property
    def _relative_path(self) -> str:
        return f"openml/{self.name}.arff"


def _read_facts(path: Path) -> Facts | None:
    with path.open(encoding="utf-8", errors="replace") as lines:
        first_line = lines.readline()
    try:
        return Facts(**json.loads(first_line.removeprefix(_MARK)))
    except (ValueError, TypeError):
        return None


def _check_mark(path: Path) -> None:
    if _read_facts(path) is None:
        raise LithierError("lithier did not write it")


def _ask_openml(data_id: int, downloader: Downloader) -> Any:
    from sklearn.datasets import fetch_openml  # slow to import

    if _HOST in downloader.silent_hosts:
        raise LithierError(no_answer(_HOST))
    try:
        with TemporaryDirectory(prefix="lithier-") as scratch, _with_timeout(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A network error|Invalid cache")  # one for each of its retries
            # The other parser takes categories for numbers, and fails on `true` and `false`.
            return fetch_openml(data_id=data_id, data_home=scratch, parser="liac-arff")
    except HTTPError as error:
        raise LithierError(f"{_HOST} answers {error.code} {error.reason}") from error
    except (URLError, TimeoutError, ConnectionError) as error:
        downloader.silent_hosts.add(_HOST)
        raise LithierError(no_answer(_HOST)) from error
    except (ValueError, KeyError, EOFError, HTTPException) as error:  # an unknown id, or a broken reply
        cause = str(error).partition(". ")[0].rstrip(".")
        raise LithierError(f"scikit-learn could not read it from {_HOST} ({cause})") from error


@contextmanager
def _with_timeout() -> Iterator[None]:
    """Limit the wait for an answer, for which `fetch_openml` has no argument."""
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(TIMEOUT_SECONDS)
    try:
        yield
    finally:
        socket.setdefaulttimeout(previous)


def _frame_of(bunch: Any) -> pd.DataFrame:
    """Return the features and the targets in one frame, which scikit-learn makes only of a dense set."""
    if not scipy.sparse.issparse(bunch.data):
        return bunch.frame
    n_rows, n_columns = bunch.data.shape
    if n_rows * n_columns > _MAX_SPARSE_CELLS:
        raise LithierError(
            f"its {n_rows:,} sparse rows of {n_columns:,} features are too many for a table. "
            "Save it as an svmlight file, and give that as `path`"
        )
    frame = pd.DataFrame(bunch.data.toarray(), columns=bunch.feature_names)
    for name, values in bunch.categories.items():
        if name in frame:
            codes = frame[name].fillna(-1).astype(int)
            frame[name] = pd.Categorical.from_codes(codes, values)
    if bunch.target_names:
        frame[bunch.target_names] = bunch.target.reshape(n_rows, -1)
    return frame


def _as_arff(frame: pd.DataFrame, facts: Facts) -> str:
    lines = [_MARK + json.dumps(facts._asdict()), f"@RELATION {quoted(facts.name)}"]
    columns = []
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            lines.append(f"@ATTRIBUTE {quoted(name)} NUMERIC")
        else:
            lines.append(f"@ATTRIBUTE {quoted(name)} STRING")  # which is read as categories, or as texts
        columns.append([_token(value) for value in column.tolist()])
    lines.append("@DATA")
    lines += [",".join(row) for row in zip(*columns, strict=True)]
    return "\n".join(lines) + "\n"


def _token(value: object) -> str:
    return "?" if pd.isna(value) else quoted(str(value))
