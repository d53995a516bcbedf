"""The `kernel` decorator, which compiles a function with numba, releases the GIL and caches on disk.

The other modules of this package contain the building blocks of the kernels in `text` and `hierarchy`.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import caching, event, runtime
from numba.extending import register_jitable

from lithier.files import try_writing_in

_NOTICE_CACHED = "lithier is compiling its kernels, which takes some seconds, once after an install."
_NOTICE_UNCACHED = (
    "lithier is compiling its kernels, and has no folder to keep them in. "
    "Set NUMBA_CACHE_DIR to one that can be written, and later runs will start sooner."
)
_notices: dict[object, str] = {}  # what to say if a kernel has to be compiled


def kernel(function: Callable[..., Any] | None = None, allocates: bool = False, **options: Any) -> Any:
    """Compile a function when it is first called. Use as `@kernel`, or with options for `numba.njit`.

    Unless it `allocates`, a kernel is given all its arrays. It then counts no references, and compiles
    sooner.
    """
    if function is None:
        return partial(kernel, allocates=allocates, **options)
    compiled = njit(nogil=True, no_cfunc_wrapper=True, _nrt=allocates, **options)(function)
    try:
        compiled._cache, _notices[compiled] = _Cache(function, allocates), _NOTICE_CACHED
    except RuntimeError:  # neither the install nor the user's home can be written
        _notices[compiled] = _NOTICE_UNCACHED
    return compiled


def is_kept(function: object) -> bool:
    """Return whether this is a kernel whose compiled code is kept on disk."""
    return _notices.get(function) == _NOTICE_CACHED


def inner(function: Callable[..., Any]) -> Any:
    """Make a function part of each kernel that calls it, with that kernel's options."""
    return register_jitable(forceinline=True)(function)


class _Locator:
    """Replaces numba's test of a cache folder, which on Windows hangs in a forbidden one."""

    get_cache_path: Callable[[], str]

    def ensure_cache_path(self) -> None:
        folder = Path(self.get_cache_path())
        folder.mkdir(parents=True, exist_ok=True)
        try_writing_in(folder)


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = tuple(
        type(locator.__name__, (_Locator, locator), {})
        for locator in caching.CompileResultCacheImpl._locator_classes
    )


class _Cache(caching.FunctionCache):
    """Like numba's `cache=True`, but without importing its whole compiler, which takes a third of a second.

    numba watches only a kernel's own file, although imported helpers and constants are compiled into the
    kernel. So the cache files are named after a digest of all those sources.
    """

    _impl_class = _CacheImpl

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self.allocates = allocates
        digest = _digest_of_sources(Path(function.__code__.co_filename).parent)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, source_stamp=digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        if self.allocates:
            runtime.rtsys.initialize(context)  # all that compiled code needs
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _CacheFiles(caching.IndexDataCacheFile):
    """A file for each signature, named after it. In numba's index, two processes can take one number."""

    def save(self, key: Any, data: Any) -> None:
        self._save_data(self._name(key), data)

    def load(self, key: Any) -> Any:
        # A crash or a full disk can leave a file empty or cut short. Compiling again replaces it.
        with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):
            return self._load_data(self._name(key))

    def _name(self, key: Any) -> str:
        signature, processor, _ = key
        identity = repr([self._source_stamp, self._version, list(map(str, signature)), processor])
        return self._data_name(int(hashlib.sha256(identity.encode()).hexdigest()[:16], 16))


@cache
def _digest_of_sources(package: Path) -> str:
    """Hash the source of a package and of this one. Kernels call only kernels from those two."""
    sources = sorted({*package.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]


class _Notice(event.Listener):
    """Tells the user, once, why a run is slow to start. numba reports each function that is not cached."""

    is_given = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.is_given and (notice := _notices.get(compiling.data["dispatcher"])):
            self.is_given = True
            if sys.__stderr__:
                print(notice, file=sys.__stderr__)

    def on_end(self, compiling: event.Event) -> None:
        pass


NOTICE = _Notice()
event.register("numba:compile", NOTICE)
