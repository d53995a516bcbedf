import shlex
from pathlib import Path

import click

from lithier.cli import options
from lithier.errors import LithierError


@click.command("init")
@click.argument("file", type=click.Path(exists=True, path_type=Path), required=False)
@click.option(
    "--out", type=options.FILE, help="The config to write; - prints it.  [default: FILE's name, with .yaml]"
)
@options.text
@options.label
@click.option("--target", metavar="COL", help="The class column of a table of features.")
@click.option("--encoding", help="The text encoding.  [default: UTF-8, UTF-16 or Windows-1252]")
@click.option("--sheet", help="The sheet of a workbook.  [default: the first with a table]")
@click.option("--force", is_flag=True, help="Replace the config if it exists.")
def command(
    file: Path | None,
    out: Path | None,
    text: str | None,
    label: str | None,
    target: str | None,
    encoding: str | None,
    sheet: str | None,
    force: bool,
) -> None:
    """Write a commented config for your corpus or table, which runs as it is.

    Without a FILE, it is an example on embedded data.
    """
    from lithier.config.template import example, template
    from lithier.files import write_text
    from lithier.formats.reader import Source

    out = out or Path(f"{(file and file.absolute().name.partition('.')[0]) or 'experiment'}.yaml")
    options.refuse_to_overwrite(out, *[file] if file else [])
    if out.exists() and not force:
        raise LithierError(f"{out} exists. Name another with --out, or replace it with --force.")
    config = template(Source(file, encoding, sheet), out.parent, text, label, target) if file else example()
    if str(out) == "-":
        click.echo(config.encode(), nl=False)
    else:
        write_text(out, config)
        click.echo(f"Wrote {out}. Next: lithier run {shlex.quote(str(out))}")
