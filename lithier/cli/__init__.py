"""The command line: arguments, progress, signals and exit codes. Each command is a module.

A command imports what it needs inside its function, so that `lithier --help` stays quick.
"""

import _thread
import atexit
import gc
import io
import os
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
    *("train", "sample", "calibrate", "predict", "evaluate", "inspect", "select"),
)
_SECONDS_BETWEEN_INTERRUPTS = 0.02
_MMAP_THRESHOLD = 30_000_000
_OBJECTS_BETWEEN_COLLECTIONS = 500_000  # at Python's default, collecting takes a tenth of a short command


class _Commands(click.Group):
    """A command group that imports commands lazily, and reports a user's mistake as one message."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A pipe on Windows has a code page that lacks most letters. Escape those, as stderr does.
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS]  # importing the command `list` hides the built-in here

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"lithier.cli.{cmd_name}").command

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        with _as_one_message():  # --help and --version print here
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        with _as_one_message(), stopping_on_signals(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return super().invoke(ctx)


@contextmanager
def _as_one_message() -> Iterator[None]:
    """Turn the errors that are no fault of lithier's into those that click prints without a traceback."""
    try:
        yield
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
        _drop_unwritable_output()
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise click.ClickException(_printable(message)) from error


def _drop_unwritable_output() -> None:
    """Discard what standard output cannot take, or Python would try again at exit, and report it twice."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _printable(message: object) -> str:
    lines = str(message).split("\n")
    return "\n".join(escape.terminal(line) for line in lines)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {_printable(message)}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lithier")
def main() -> None:
    """Run classification experiments, sort texts into many classes, and select features."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Freeing a large block raises glibc's mmap threshold, so each batch reuses the last one's memory.
    bytes(_MMAP_THRESHOLD)
    atexit.register(gc.freeze)  # otherwise garbage collection takes half a second at exit


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Turn SIGINT and SIGTERM into a KeyboardInterrupt, and raise it repeatedly until the block exits.

    Once is not enough: Python drops an exception raised in a finaliser or a callback from C, and some
    libraries turn it into an ImportError, or swallow it, while they are imported.
    """
    received: list[int] = []

    def stop(number: int, _frame: Any) -> None:
        if not received:
            received.append(number)
            # `threading` takes locks, which a handler must not.
            _thread.start_new_thread(repeat_interrupt, ())
        if number == signal.SIGINT or not _is_stopping():
            raise KeyboardInterrupt

    def repeat_interrupt() -> None:
        time.sleep(_SECONDS_BETWEEN_INTERRUPTS)
        while signal.getsignal(signal.SIGTERM) is stop:
            _thread.interrupt_main(signal.SIGTERM)
            time.sleep(_SECONDS_BETWEEN_INTERRUPTS)

    old_handlers = {number: signal.signal(number, stop) for number in _signals_to_handle()}
    try:
        yield
    finally:
        for number, handler in old_handlers.items():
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
    """Return whether the running code is cleaning up after an interrupt, and so must not be interrupted."""
    error = sys.exception()
    while error is not None and not isinstance(error, KeyboardInterrupt | GeneratorExit):
        error = error.__context__
    return error is not None
