"""Tell one version of the code that a cell runs from another."""

import ast
import hashlib
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import ModuleType

from lithier.config.imported import imported_object
from lithier.files import checksum, shipped

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "numba")
_NOT_IN_CELLS = ("cli", "study", "report", "_shipped")


@cache
def code_digest() -> str:
    """Of lithier's source that cells run, the printed feature sets, and the numerical libraries' versions."""
    package = Path(__file__).parents[1]
    sources = [
        path for path in package.rglob("*.py") if path.relative_to(package).parts[0] not in _NOT_IN_CELLS
    ]
    paths = [*sorted(sources, key=Path.as_posix), *sorted(shipped("data", "published").glob("*.csv"))]
    content = "".join([*(path.read_text("utf-8") for path in paths), *map(version, LIBRARIES)])
    return hashlib.sha256(content.encode()).hexdigest()[:40]


def imported_digest(path: str) -> list[str]:
    """Of the code behind an import path: the module that it names, and the one that defines the object."""
    modules = path.rpartition(".")[0], imported_object(path).__module__
    return [_module_digest(sys.modules[name]) for name in modules]


@cache  # a module is run once in a process, so later edits of its files do not count there
def _module_digest(module: ModuleType) -> str:
    """An installed package has a version. The user's own code has none, so all that it imports is read."""
    package = module.__name__.partition(".")[0]
    release, file = getattr(sys.modules[package], "__version__", ""), getattr(module, "__file__", None)
    if not file or package == "lithier":
        return str(release)
    files = [Path(file)]
    if not _is_installed(files[0]):
        root = files[0].parents[module.__name__.count(".") + hasattr(module, "__path__")]
        roots = [root, *(Path(each) for each in sys.path if not _is_installed(Path(each)))]
        for each in files:  # grows as it is walked
            files += [found for found in dict.fromkeys(_files_imported_by(each, roots)) if found not in files]
    return f"{release} {checksum(files)}"


def _files_imported_by(file: Path, roots: list[Path]) -> Iterator[Path]:
    """The source files that any import statement of this one may run, inside functions too."""
    with suppress(SyntaxError, ValueError):  # a compiled module has no statements to read
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                for alias in node.names:
                    yield from _files_along(alias.name, roots)
            elif isinstance(node, ast.ImportFrom):
                folders = file.parents[node.level - 1 : node.level] if node.level else roots
                for alias in node.names:
                    yield from _files_along(f"{node.module or ''}.{alias.name}", list(folders))


def _files_along(name: str, roots: list[Path]) -> Iterator[Path]:
    """To import `a.b` is to run `a/__init__.py` and then `a/b.py`."""
    parts = [part for part in name.split(".") if part.isidentifier()]
    for folder in roots if parts[:1] != ["lithier"] else ():
        for part in parts:
            folder /= part
            yield from (
                path for path in (folder.with_suffix(".py"), folder / "__init__.py") if path.is_file()
            )


def _is_installed(path: Path) -> bool:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(path.resolve().is_relative_to(Path(library).resolve()) for library in libraries)
