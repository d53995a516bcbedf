"""The files that commands write for people, and the one rule for replacing them.

People correct these files, so one is replaced only while it is exactly as lithier left it. The checksum of
each is noted, by its path, in the cache folder. Models and results folders have rules of their own.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from lithier.errors import LithierError
from lithier.files import (
    cache_home,
    check_destination,
    checksum,
    create_from,
    is_pipe_or_device,
    mark_for_excel,
    may_be_held_open,
    replace_with,
    scratch_for,
    write_text,
)

_NO_CACHE = (OSError, RuntimeError)  # the second, where the user has no home folder


class Output:
    """A file to write, or `-` for standard output. Writers take this in place of a path.

    Make it before the work starts: that raises an error if the file is one of the `inputs`, cannot be
    written, or may not be replaced. With `overwrite`, any other file may be. Without it, only an empty file
    or lithier's own unchanged one may be, and with `must_be_new` none.
    """

    def __init__(
        self, path: Path, inputs: Iterable[Path] = (), *, overwrite: bool = False, must_be_new: bool = False
    ) -> None:
        self.path = path
        self._overwrite = overwrite
        self._must_be_new = must_be_new
        if self.is_stdout:
            if sys.stdout is None:
                raise LithierError("Standard output is closed. Name a file to write.")
            return
        check_destination(path, inputs)
        if path.is_file():
            self._check_replaceable()

    def __str__(self) -> str:
        return "standard output" if self.is_stdout else str(self.path)

    @property
    def is_stdout(self) -> bool:
        """Whether the path is `-`."""
        return str(self.path) == "-"

    @contextmanager
    def open(self, exact: bool = False) -> Iterator[IO[bytes]]:
        """Yield a stream for the content. A file takes its name only if the block succeeds.

        A .csv or .tsv file is marked for Excel, unless `exact` asks for these bytes alone.
        """
        if self.is_stdout:
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif is_pipe_or_device(self.path):
            with self.path.open("wb") as stream:
                yield stream
        else:
            with scratch_for(self.path) as scratch:
                with scratch.open("wb") as stream:
                    yield stream
                if not exact:
                    mark_for_excel(scratch, self.path)
                self._put_in_place(scratch)

    def write(self, content: bytes) -> None:
        """Write the whole content."""
        with self.open() as stream:
            stream.write(content)

    def _put_in_place(self, scratch: Path) -> None:
        written = checksum([scratch])  # once it has its name, someone may change it
        try:
            create_from(scratch, self.path)
        except FileExistsError:
            self._check_replaceable()  # again, since it may have been saved during the work
            replace_with(scratch, self.path)
        if not self._must_be_new:  # such a file is a person's from the start
            with suppress(*_NO_CACHE):
                write_text(self._note(), written)

    def _check_replaceable(self) -> None:
        if self._overwrite:
            return
        remedy = "Write to another file, or replace it with --overwrite."
        if self._must_be_new:
            raise LithierError(f"{self.path} exists, and may hold someone's work. {remedy}")
        if self.path.stat().st_size == 0:
            return
        noted = self._noted_checksum()
        if noted is None:
            raise LithierError(f"{self.path} exists, and lithier has no record of writing it. {remedy}")
        with may_be_held_open(self.path):
            present = checksum([self.path])
        if present != noted:
            raise LithierError(f"{self.path} has changed since lithier wrote it. {remedy}")

    def _noted_checksum(self) -> str | None:
        with suppress(*_NO_CACHE):
            return self._note().read_text("ascii", "replace")
        return None

    def _note(self) -> Path:
        """Return the file that holds the checksum of what was last written to this path."""
        name = hashlib.sha256(os.fsencode(self.path.resolve())).hexdigest()
        return cache_home() / "written" / name
