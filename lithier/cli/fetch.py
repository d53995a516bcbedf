"""`lithier fetch`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click


@click.command("fetch")
@click.argument("wanted", metavar="[NAME | CONFIG]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Fetch every data set that `lithier list` shows.")
@click.option(
    "--mirror",
    "mirrors",
    metavar="URL",
    multiple=True,
    help="Download only from this base URL; may be repeated.  [default: LITHIER_MIRROR]",
)
def command(wanted: Sequence[str], everything: bool, mirrors: Sequence[str]) -> None:
    """Download the data sets that LITHIER_DATA lacks, and check them.

    Give the NAME of a data set that `lithier list` shows, or a CONFIG for all its data.
    """
    if not wanted and not everything:
        raise click.UsageError("Name a data set or a config, or give --all. `lithier list` shows the names.")
    from lithier.study.fetch import FetchFailed, fetch

    try:
        paths = fetch(*wanted, all=everything, mirror=mirrors)
    except FetchFailed as error:
        _show(error.paths)
        raise
    _show(paths)
    if not paths:
        click.echo("There is nothing to fetch: all the data is given by `path`.", err=True)


def _show(paths: Mapping[str, Path]) -> None:
    from lithier.datasets.catalogue import CATALOGUE

    for name, path in paths.items():
        if entry := CATALOGUE.get(name):
            click.echo(f"{name} ({entry.credit}; {entry.terms}): {path}")
        else:
            click.echo(f"{name}: {path}")
