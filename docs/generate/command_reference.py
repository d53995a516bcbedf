"""The reference of the commands, from their help."""

import inspect

import click
from tabulate import tabulate

from lithier.cli import COMMANDS, main
from lithier.escape import markdown


def command_page() -> str:
    context = click.Context(main, info_name="lithier")
    head = (
        "# Commands\n\nWritten from `lithier COMMAND --help` by `make docs`. Results go to standard output,\n"
        "and progress and warnings to standard error. A mistake in the input ends in one message and a\n"
        "non-zero exit status."
    )
    contents = ", ".join(f"[`{name}`](#lithier-{name})" for name in COMMANDS)
    sections = [_command(main.get_command(context, name), context) for name in COMMANDS]
    return "\n\n".join([head, contents, *sections]) + "\n"


def _command(command: click.Command, parent: click.Context) -> str:
    context = click.Context(command, parent, command.name)
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    rows = [["`" + flags.replace("|", r"\|") + "`", _meaning(text)] for flags, text in records]
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    table = tabulate(rows, ["option", "meaning"], "github", disable_numparse=True)
    return f"## `lithier {command.name}`\n\n    {usage}\n\n{inspect.cleandoc(command.help)}\n\n{table}"


def _meaning(help_text: str) -> str:
    return " ".join(markdown(help_text).replace(r"\`", "`").split())
