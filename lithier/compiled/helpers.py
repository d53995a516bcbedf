"""Compile kernels on the spare cores. numba compiles under a lock, so that takes other processes."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from subprocess import DEVNULL, Popen

from numba.core import event

from lithier.compiled import is_kept
from lithier.threads import count_threads

Rehearsal = Callable[[], None]  # a module's function that calls some kernels


@contextmanager
def compiling_meanwhile(rehearsals: Sequence[Rehearsal], n_jobs: int | None) -> Iterator[None]:
    """If the block has to compile, run a rehearsal on each spare core, to put later kernels in the cache.

    The block never waits for a helper: it compiles whatever it does not find.
    """
    with ExitStack() as stack, event.install_listener("numba:compile", _Helpers(rehearsals, n_jobs, stack)):
        yield


@dataclass(eq=False)
class _Helpers(event.Listener):
    """Starts the helpers when the first compilation does. They end with `stack`."""

    waiting: Sequence[Rehearsal]
    n_jobs: int | None
    stack: ExitStack

    def on_start(self, compiling: event.Event) -> None:
        if not is_kept(compiling.data["dispatcher"]):
            return
        rehearsals, self.waiting = self.waiting[: count_threads(self.n_jobs) - 1], ()
        for rehearsal in rehearsals:
            code = f"from {rehearsal.__module__} import {rehearsal.__name__} as rehearse; rehearse()"
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            helper = Popen(
                [sys.executable, "-P", "-c", code],
                stdin=DEVNULL,
                stdout=DEVNULL,
                stderr=DEVNULL,
                env=environment,
            )
            self.stack.enter_context(helper)
            self.stack.callback(helper.terminate)

    def on_end(self, compiling: event.Event) -> None:
        pass
