"""The table of the named data sets that lithier can fetch, from the catalogue."""

from urllib.parse import urlsplit

from tabulate import tabulate

from lithier.datasets.catalogue import CATALOGUE, CatalogueEntry
from lithier.escape import markdown

_HEAD = """# The catalogue

Written from [catalogue.toml](../../data/catalogue.toml) by `make docs`. [Data sets](data-sets.md) says how
they are fetched. The files are under `LITHIER_DATA`. A `.jsonl.gz` file has the keys `text` and `label`, and
a table's class is its last column. A config gives the files under `field/` as its `path`.

"From" names the hosts, or the repositories on GitHub. Many are a third party's copy, and the publisher is in
the credit."""


def catalogue_page() -> str:
    rows = [_row(name, entry) for name, entry in CATALOGUE.items() if entry.sources]
    table = tabulate(rows, ["name", "content", "credit and terms", "files", "from"], "github")
    return f"{_HEAD}\n\n{table}\n"


def _row(name: str, entry: CatalogueEntry) -> list[str]:
    credit = markdown(f"{entry.credit}; {entry.terms}")
    files = ", ".join(f"`{file}`" for file in entry.files)
    hosts = dict.fromkeys(_host(url) for source in entry.sources for url in source.urls)
    return [f"`{name}`", markdown(entry.description), credit, files, markdown(", ".join(hosts))]


def _host(url: str) -> str:
    address = urlsplit(url)
    if "github" not in address.netloc:
        return address.netloc.removeprefix("www.")
    folders = address.path.removeprefix("/media").split("/")
    return "/".join(folders[1:3])
