"""`lithier fetch`."""

from collections.abc import Sequence

import click

from lithier.errors import LithierError, suggest


@click.command("fetch")
@click.argument("dataset")
@click.option(
    "--mirror",
    "mirrors",
    metavar="URL",
    multiple=True,
    help="Download only from this base URL; may be repeated.",
)
def command(dataset: str, mirrors: Sequence[str]) -> None:
    """Download a data set's missing files into LITHIER_DATA, and check them."""
    from lithier.datasets.catalogue import CATALOGUE, load_named, location
    from lithier.datasets.download import fetch_rcv1

    if dataset not in CATALOGUE:
        raise LithierError(f"There is no data set {dataset!r}. {suggest(dataset, CATALOGUE)}")
    if dataset == "rcv1":
        fetch_rcv1(location(dataset), mirrors)
    click.echo(f"{load_named(dataset).description}: {location(dataset)}")
