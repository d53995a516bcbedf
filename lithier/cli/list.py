import inspect

import click


@click.command("list")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of configs instead, for an editor.")
def command(schema: bool) -> None:
    """Show the shipped configs, the data sets and the methods."""
    from tabulate import tabulate

    from lithier.config.loading import read, shipped_configs
    from lithier.config.methods import METHODS
    from lithier.datasets.catalogue import CATALOGUE, is_present
    from lithier.files import shipped

    if schema:
        click.echo(shipped("configs", "lithier.schema.json").read_text("utf-8"), nl=False)
        return
    sections = {
        "config": {name: read(path)["title"] for name, path in shipped_configs().items()},
        "dataset": {
            name: entry.description + " [absent]" * (not is_present(name))
            for name, entry in CATALOGUE.items()
        },
        **{
            axis: {name: inspect.getdoc(each) for name, each in named.items()}
            for axis, named in METHODS.items()
        },
    }
    click.echo("\n\n".join(tabulate(rows.items(), [heading, ""]) for heading, rows in sections.items()))
