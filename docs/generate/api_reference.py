"""The reference of the Python API, from the signatures and docstrings of what `lithier` exports."""

import inspect
import re
from collections.abc import Callable, Iterator
from dataclasses import is_dataclass
from textwrap import fill
from typing import Any, get_type_hints

import lithier
from lithier.selection.columns import ColumnSelector

_SECTION = re.compile(r"(?P<title>\w+)\n-+\n?(?P<entries>.*)", re.DOTALL)
_ENTRY = re.compile(r"(?m)^([*\w]+) : (.*)")
_IS_OURS = re.compile(r"(?!_|set_\w+_request)")  # public, and not added by scikit-learn
_HEAD = """# Python API

Written from the docstrings by `make docs`. Import each name from `lithier`, which also has `__version__`.
Every estimator follows scikit-learn's conventions, so it has `get_params`, and a transformer `fit_transform`.
A mistake in the input raises `LithierError`. The guides show each call beside its command: see
[Classify texts](../guides/classify.md), [Select features](../guides/select.md) and
[Run a study](../guides/study.md)."""


def api_page() -> str:
    exports = {name: getattr(lithier, name) for name in sorted(lithier.__all__)}
    contents = ", ".join(f"[`{name}`](#{name.lower()})" for name in exports)
    sections = [part for name, export in exports.items() for part in _export(name, export)]
    shared = [
        "## `ColumnSelector`, the base of the column selectors",
        _markdown(ColumnSelector),
        *_methods(ColumnSelector),
    ]
    return "\n\n".join([_HEAD, contents, *sections, *shared]) + "\n"


def _export(name: str, export: Any) -> Iterator[str]:
    yield f"## `{name}`"
    if not (isinstance(export, type) and issubclass(export, Exception)):
        call = fill(name + _signature(export), 110, subsequent_indent="    ")
        yield f"```python\n{call}\n```"
    yield _markdown(export)
    if isinstance(export, type):
        yield from _methods(export)
    elif is_dataclass(result := get_type_hints(export)["return"]) or hasattr(result, "_fields"):
        names = ", ".join(f"`{field}`" for field in get_type_hints(result))
        yield f"It returns a `{result.__name__}`, with {names}. {_markdown(result)}"
        yield from _methods(result)


def _methods(kind: type) -> Iterator[str]:
    """Describe the public methods and properties that the class itself defines."""
    for name in filter(_IS_OURS.match, vars(kind)):
        member = getattr(kind, name)
        if isinstance(member, property):
            yield f"### `{name}`"
            yield _markdown(member)
        elif inspect.isroutine(member):
            yield f"### `{name}{_signature(member)}`"
            yield _markdown(member)


def _signature(function: Callable[..., Any]) -> str:
    """Spell the parameters with their defaults, and without their types."""
    parameters = inspect.signature(function).parameters.values()
    bare = [
        parameter.replace(annotation=parameter.empty) for parameter in parameters if parameter.name != "self"
    ]
    return str(inspect.Signature(bare))


def _markdown(documented: Any) -> str:
    """Convert a docstring in NumPy's style."""
    paragraphs = []
    for paragraph in inspect.getdoc(documented).replace("``", "`").split("\n\n"):
        if section := _SECTION.fullmatch(paragraph):
            paragraphs.append(f"**{section['title']}**")
            paragraph = _ENTRY.sub(r"- `\1` (\2):", section["entries"])
        if paragraph.startswith(">>>"):
            paragraph = f"```pycon\n{paragraph}\n```"
        if paragraph:
            paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)
