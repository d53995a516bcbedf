"""Fetch whatever data is lacking, and say in one message what could not be had."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Protocol

from lithier.datasets.download import Downloader
from lithier.errors import LithierError


class Need(Protocol):
    """Data that must be on this machine: a set of the catalogue, a file at an address, or a set of OpenML."""

    @property
    def name(self) -> str:
        """Its name in messages."""

    @property
    def path(self) -> Path:
        """Its file, or the folder of its files."""

    def is_met(self) -> bool:
        """Return whether it is there."""

    def fetch(self, downloader: Downloader) -> None:
        """Put it in place, or raise a `LithierError` that gives the cause, without a full stop."""

    def by_hand(self) -> dict[Path, str]:
        """Return the files that a user would have to put in place, and where each comes from."""


def obtain(needs: Iterable[Need], downloader: Downloader) -> dict[Need, str]:
    """Fetch those that are lacking. One failure does not stop the others; return the cause of each."""
    lacking = [need for need in dict.fromkeys(needs) if not need.is_met()]
    if not lacking:
        return {}
    from tqdm import tqdm

    failures = {}
    with tqdm(lacking, "fetch", unit="set", leave=False, disable=None) as progress:
        for need in progress:
            try:
                need.fetch(downloader)
            except LithierError as error:
                failures[need] = str(error)
    return failures


def explain(failures: Mapping[Need, str]) -> str:
    """Return one message with the causes of the failures, and with what to put where."""
    names_by_cause = defaultdict(list)
    origins: dict[Path, str] = {}
    for need, cause in failures.items():
        names_by_cause[cause].append(need.name)
        origins |= need.by_hand()
    lines = [
        f"{', '.join(dict.fromkeys(names))} could not be fetched: {cause}."
        for cause, names in names_by_cause.items()
    ]
    lines.append(
        "Put these files in place and try again, or point LITHIER_DATA at a folder that has the data:"
    )
    lines += [f"  {path} from {origin}" for path, origin in origins.items()]
    return "\n".join(lines)
