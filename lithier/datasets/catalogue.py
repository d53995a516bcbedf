"""The data sets that a config can name."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from lithier.datasets.dataset import Dataset, MissingData
from lithier.datasets.own import load_table, load_texts
from lithier.datasets.rcv1 import load_rcv1
from lithier.datasets.rcv1_files import find_files
from lithier.files import data_home, shipped
from lithier.formats.reader import Source


class Entry(NamedTuple):
    description: str
    file: str
    embedded: bool = True
    is_text: bool = False
    categorical: bool = False
    relevant: str = ""
    paper: str | None = None  # the paper whose printed numbers may stand beside results on it


def _uci(name: str, description: str, relevant: str = "") -> Entry:
    return Entry(
        description, f"uci/{name}.csv", categorical=bool(relevant), relevant=relevant, paper="yacob2012"
    )


_MADELON = "f28 f48 f64 f105 f128 f153 f241 f281 f318 f336 f338 f378 f433 f442 f451 f453 f455 f472 f475 f493"
CATALOGUE = {
    "rcv1": Entry("RCV1-v2 news stories (Lewis et al. 2004)", "rcv1", False, is_text=True, paper="du2018"),
    "newsgroups": Entry("20 Newsgroups (Lang 1995), as bags of words", "newsgroups.csv.xz", is_text=True),
    "iris": _uci("iris", "Iris (Fisher 1936)"),
    "thyroid": _uci("thyroid", "New Thyroid (Coomans 1983)"),
    "diabetes": _uci("diabetes", "Pima Indians Diabetes (Smith et al. 1988)"),
    "breast_cancer": _uci("breast_cancer", "Wisconsin Breast Cancer (Wolberg and Mangasarian 1990)"),
    "wine": _uci("wine", "Wine (Aeberhard and Forina)"),
    "monk1": _uci("monk1", "MONK's problem 1, training file (Thrun et al. 1991)", "a1 a2 a5"),
    "monk2": _uci("monk2", "MONK's problem 2, training file (Thrun et al. 1991)", "a1 a2 a3 a4 a5 a6"),
    "monk3": _uci("monk3", "MONK's problem 3, training file (Thrun et al. 1991)", "a2 a4 a5"),
    "corral": Entry(
        "CorrAL (from PMLB)", "tabular/corral.arff", False, categorical=True, relevant="A0 A1 B0 B1"
    ),
    "madelon": Entry("Madelon (Guyon 2003)", "tabular/madelon.csv.gz", False, relevant=_MADELON),
    "sonar": Entry("Sonar (UCI)", "tabular/sonar.csv", False),
    "ionosphere": Entry("Ionosphere (UCI)", "tabular/ionosphere.csv", False),
}


def location(name: str) -> Path:
    entry = CATALOGUE[name]
    return (shipped("data") if entry.embedded else data_home()) / entry.file


def is_present(name: str) -> bool:
    return bool(find_files(location(name))) if name == "rcv1" else location(name).exists()


def load_named(name: str, categorical: list[str] | str | None = None) -> Dataset:
    entry, path = CATALOGUE[name], location(name)
    if name == "rcv1":
        return load_rcv1(path)
    if not path.exists():
        raise MissingData(f"{name} is not embedded. Put it at {path}; docs/data.md gives its source.")
    if entry.is_text:
        dataset = load_texts([Source(path)], "text", "label")
    else:
        default = "all" if entry.categorical else ()
        dataset = load_table([Source(path)], "class", default if categorical is None else categorical)
    return replace(dataset, description=entry.description, relevant=tuple(entry.relevant.split()))
