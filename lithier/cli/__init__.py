"""The command line: arguments, progress, signals and exit codes. Each command is a module.

A command imports what it needs inside its function, so that `lithier --help` stays quick.
"""

import _thread
import atexit
import gc
import io
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from lithier import __version__, escape
from lithier.errors import LithierError

COMMANDS = (
    *("run", "compare", "export", "init", "list", "fetch"),
    *("train", "predict", "evaluate", "inspect", "select"),
)
_SECONDS_BETWEEN_TRIES = 0.02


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
@click.version_option(__version__, prog_name="lithier")
def main() -> None:
    """Run classification experiments, sort texts into many classes, and select features."""
    atexit.register(gc.freeze)  # or the last collection spends half a second on the libraries' objects


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Turn either signal into a KeyboardInterrupt, and raise it again for as long as the work goes on.

    One is not enough: Python drops an exception that arises in a finaliser or a callback from C, and some
    libraries turn it into an ImportError, or swallow it, while they are imported.
    """
    received: list[int] = []

    def stop(number: int, _frame: Any) -> None:
        if not received:
            received.append(number)
            _thread.start_new_thread(insist, ())  # `threading` takes locks, which a handler must not
        if number == signal.SIGINT or not _is_stopping():
            raise KeyboardInterrupt

    def insist() -> None:
        time.sleep(_SECONDS_BETWEEN_TRIES)
        while signal.getsignal(signal.SIGTERM) is stop:
            _thread.interrupt_main(signal.SIGTERM)
            time.sleep(_SECONDS_BETWEEN_TRIES)

    before = {number: signal.signal(number, stop) for number in _signals_to_handle()}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if received:
            raise KeyboardInterrupt


def _signals_to_handle() -> list[signal.Signals]:
    if threading.current_thread() is not threading.main_thread():
        return []
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # as a shell arranges for a background job
        return [signal.SIGTERM]
    return [signal.SIGTERM, signal.SIGINT]


def _is_stopping() -> bool:
    """Whether the code that is running is tidying up after an interrupt, which must not be cut short."""
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt | GeneratorExit):
        error = error.__context__
    return error is not None
