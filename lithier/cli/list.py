"""`lithier list`."""

import click


@click.command("list")
@click.option("--schema", is_flag=True, help="Print the JSON Schema of configs instead, for an editor.")
def command(schema: bool) -> None:
    """Show the shipped configs, the data sets and the methods."""
    from tabulate import tabulate

    from lithier.config.declarations import description_of
    from lithier.config.finding import read_config, shipped_configs
    from lithier.datasets.catalogue import CATALOGUE
    from lithier.datasets.named_files import need_to_load
    from lithier.registry import METHODS

    if schema:
        from lithier.config.json_schema import json_schema

        click.echo(json_schema().encode(), nl=False)
        return
    datasets: dict[str, str] = {}
    other_data: dict[str, str] = {}
    for name, entry in CATALOGUE.items():
        section = datasets if entry.kind else other_data
        section[name] = entry.description
        if not need_to_load(name).is_met():
            section[name] += " [absent]"
    sections = {
        "config": {name: read_config(path)["title"] for name, path in shipped_configs().items()},
        "dataset": datasets,
        "other data, to fetch": other_data,
    }
    for method in METHODS:
        sections.setdefault(method.kind.axis, {})[method.name] = description_of(method)
    click.echo("\n\n".join(tabulate(rows.items(), [heading, ""]) for heading, rows in sections.items()))
