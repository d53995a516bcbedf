"""Fetch data ahead of its use. `lithier fetch` calls `fetch`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from lithier.config.data_keys import needs_of
from lithier.config.finding import shipped_configs
from lithier.config.plan import data_of
from lithier.datasets.catalogue import CATALOGUE
from lithier.datasets.data_files import MissingData
from lithier.datasets.download import Downloader
from lithier.datasets.named import load_named
from lithier.datasets.named_files import need_of_whole
from lithier.datasets.needs import Need, explain, obtain
from lithier.datasets.rcv1_files import Rcv1
from lithier.errors import LithierError, suggest

Wanted = str | PathLike | Mapping[str, Any]


class FetchFailed(MissingData):
    """Some data could not be fetched. `paths` has the rest."""

    paths: dict[str, Path]


def fetch(*wanted: Wanted, all: bool = False, mirror: str | Sequence[str] = ()) -> dict[str, Path]:
    """Download and check the data sets that are absent, and return each set's file or folder by its name.

    If a set cannot be had, `LithierError` is raised after the others are fetched, and says what to put where.

    Parameters
    ----------
    *wanted : str, path or mapping
        The name of a data set, or a config as `run` takes it. A set that is given by its name is also read,
        to check any files that were already there.
    all : bool, default=False
        Whether to add every named set.
    mirror : str or sequence of str, default=()
        A base URL, or several, and by default LITHIER_MIRROR. With one, no other address is tried.
    """
    needs = [need for each in wanted for need in _needs_of(each)]
    if all:
        needs += [need_of_whole(name) for name, entry in CATALOGUE.items() if entry.sources]
    mirrors = [mirror] if isinstance(mirror, str) else mirror
    failures = obtain(needs, Downloader(mirrors))
    paths: dict[str, Path] = {}
    for need in needs:
        if need not in failures and need.path not in paths.values():
            name = need.name
            if name in paths:  # two addresses can end in one name
                name += f" ({len(paths) + 1})"
            paths[name] = need.path
    if failures:
        error = FetchFailed(explain(failures))
        error.paths = paths
        raise error
    for each in wanted:
        if isinstance(each, str) and each in CATALOGUE and CATALOGUE[each].kind:
            load_named(each)  # a user may have put its files in place, and then nothing has checked them
    return paths


def _needs_of(wanted: Wanted) -> list[Need]:
    if wanted == "rcv1":
        return [Rcv1(official=True)]  # a sample does for a config, but whoever names the corpus wants it all
    if isinstance(wanted, str):
        if wanted in CATALOGUE:
            return [need_of_whole(wanted)]
        names = [*CATALOGUE, *shipped_configs()]
        if wanted not in names and not Path(wanted).suffix and not Path(wanted).is_file():
            raise LithierError(f"There is no data set or config {wanted!r}. {suggest(wanted, names)}")
    return [need for name, keys in data_of(wanted) for need in needs_of(name, keys)]
