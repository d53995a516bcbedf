"""The named data sets, as `data/catalogue.toml` lists them, and the printed tables that come with lithier."""

import tomllib
from pathlib import Path
from typing import Any, Literal, NamedTuple

from lithier.datasets.data_files import DataKind
from lithier.files import data_home, shipped

CATALOGUE_FILE = shipped("data", "catalogue.toml")


class RawFile(NamedTuple):
    """A file as it is published."""

    path: str  # in a mirror
    urls: list[str]
    sha256: str | None = None
    n_documents: int | None = None

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        return self.path.rpartition("/")[2]


class CatalogueEntry(NamedTuple):
    """A named data set. The head of the catalogue's file explains the fields."""

    description: str
    credit: str
    terms: str
    file: str
    test: str | None = None
    others: tuple[str, ...] = ()
    kind: DataKind | None = None
    target: str | None = None
    categorical: bool = False
    relevant: tuple[str, ...] = ()
    is_from_paper: bool = False
    copies: Literal["together", "ignore"] = "together"
    recipe: str | None = None
    rows_sha256: str | None = None
    sources: tuple[RawFile, ...] = ()

    @property
    def folder(self) -> Path:
        """The folder to which the set's files are relative."""
        return data_home() if self.sources else shipped("data")

    @property
    def files(self) -> tuple[str, ...]:
        """All the set's files, in the order in which its recipe makes them."""
        return tuple(file for file in (self.file, self.test, *self.others) if file)


def _entry(written: dict[str, Any]) -> CatalogueEntry:
    fields = dict(written)
    if "kind" in written:
        fields["kind"] = DataKind[written["kind"].upper()]
    fields["others"] = tuple(written.get("others", ()))
    fields["relevant"] = tuple(written.get("relevant", ()))
    fields["sources"] = tuple(RawFile(**source) for source in written.get("sources", ()))
    return CatalogueEntry(**fields)


CATALOGUE = {
    name: _entry(written) for name, written in tomllib.loads(CATALOGUE_FILE.read_text("utf-8")).items()
}


def location(name: str) -> Path:
    """Return the expected path of a data set's first file, or of RCV1's folder."""
    entry = CATALOGUE[name]
    return entry.folder / entry.file


def shipped_tables() -> dict[str, Path]:
    """Return the printed tables that come with lithier, by the stem of their file."""
    return {path.stem: path for path in sorted(shipped("data", "published").glob("*.csv"))}


def printed_features(dataset: str, method: str) -> list[int]:
    """Return the zero-based positions of the features that a shipped table gives for a method."""
    import pandas as pd  # slow to import

    tables = pd.concat(pd.read_csv(path, dtype=str) for path in shipped_tables().values())
    [features] = tables.loc[
        (tables["dataset"] == dataset) & (tables["method"] == method), "features"
    ].dropna()
    return [int(number) - 1 for number in features.split()]


def printed(method: Literal["zhou", "hwang", "mohammadi", "mhcc"]) -> str:
    """The features that Yacob et al. report for a method, on their eight data sets."""
    return method
