"""`lithier init`."""

import shlex
from pathlib import Path
from typing import Literal

import click

from lithier.cli import options
from lithier.formats.table import Layout
from lithier.outputs import Output


@click.command("init")
@click.argument("file", type=click.Path(exists=True, path_type=Path), required=False)
@click.option(
    "--out", type=options.FILE, help="The config to write; - prints it.  [default: FILE's name, with .yaml]"
)
@options.columns
@click.option("--target", metavar="COL", help="The class column of a table of features.")
@options.categorical
@options.numeric
@options.group
@click.option("--overwrite", "--force", is_flag=True, help="Replace the config if it exists.")
@options.reading_texts
def command(
    file: Path | None,
    out: Path | None,
    named: Layout,
    target: str | None,
    categorical: list[str] | Literal["all"],
    numeric: list[str],
    group: str | None,
    overwrite: bool,
    source: options.SourceOf,
) -> None:
    """Write a commented, ready-to-run config for your corpus or table.

    Without a FILE, write an example that uses embedded data.
    """
    from lithier.config.template import TableColumns, example, template

    out = out or _default_config_file(file)
    inputs = [file] if file else []
    output = Output(out, inputs, overwrite=overwrite, must_be_new=True)
    if file:
        declared = TableColumns(target=target, categorical=categorical, numeric=numeric, group=group)
        config = template(source(file), out.parent, named, declared)
    else:
        config = example()
    output.write(config.encode())
    if not output.is_stdout:
        click.echo(f"Wrote {out}. Next: lithier run {shlex.quote(str(out))}")


def _default_config_file(file: Path | None) -> Path:
    stem = ""
    if file:
        stem = file.absolute().name.partition(".")[0]
    return Path(f"{stem or 'experiment'}.yaml")
