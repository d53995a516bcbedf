"""Make Ctrl-C and SIGTERM stop a command for certain, and let it tidy up on the way."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SECONDS_BETWEEN_TRIES = 0.02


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
