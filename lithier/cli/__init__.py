"""The command line: arguments, progress and exit codes. A module a command.

A command imports what it needs inside its function, so that `lithier --help` stays quick.
"""

import atexit
import gc
import io
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from lithier import escape
from lithier.cli.signals import stopping_on_signals
from lithier.errors import LithierError

COMMANDS = (
    *("run", "compare", "export", "init", "list", "fetch"),
    *("train", "predict", "evaluate", "inspect", "select"),
)


class _Commands(click.Group):
    """Imports only the command that is called, and turns a user's mistake into one message."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A pipe on Windows has a code page that lacks most letters. Those are spelt out, as on stderr.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"lithier.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with stopping_on_signals(), warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except LithierError as error:
            raise click.ClickException(_printable(error)) from error
        except MemoryError as error:
            detail = f" ({_printable(error)})" if str(error) else ""
            raise click.ClickException(
                f"There is not enough memory{detail}. Use fewer rows or --jobs, or a larger machine."
            ) from error
        except BrokenPipeError:
            raise  # click ends quietly, as `lithier predict ... | head` expects
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(_printable(message)) from error


def _printable(message: object) -> str:
    return "\n".join(map(escape.terminal, str(message).split("\n")))


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {_printable(message)}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lithier")
def main() -> None:
    """Run classification experiments, sort texts into many classes, and select features."""
    atexit.register(gc.freeze)  # or the last collection spends half a second on the libraries' objects
