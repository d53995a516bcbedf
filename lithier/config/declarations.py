"""Read a method's description and keys from its source. Importing it, with scikit-learn, takes a second."""

import ast
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from lithier.registry import Method


class Argument(NamedTuple):
    """An argument's type, and its default, which is `...` if it has none."""

    annotation: Any
    default: Any


def description_of(method: Method) -> str:
    """Return the first paragraph of a method's docstring, on one line."""
    _, definition = _definition_of(method)
    docstring = ast.get_docstring(definition) or ""
    return " ".join(docstring.partition("\n\n")[0].split())


def arguments_of(method: Method) -> dict[str, Argument]:
    """Return the arguments of a method's function, or those of its class."""
    module, definition = _definition_of(method)
    if isinstance(definition, ast.ClassDef):
        return _constructor_arguments(module, definition) or {}
    return _arguments(module, definition)


class _Module(dict):
    """The global names of one of lithier's modules. Each is evaluated from the source when it is needed."""

    def __init__(self, name: str) -> None:
        spec = find_spec(name)
        assert spec and spec.origin, name
        self.name = name
        self.statements: dict[str, ast.stmt] = {}
        for statement in ast.parse(Path(spec.origin).read_bytes()).body:
            match statement:
                case ast.FunctionDef(name=bound) | ast.ClassDef(name=bound) | ast.Assign([ast.Name(bound)]):
                    self.statements[bound] = statement
                case ast.ImportFrom(names=aliases):
                    self.statements |= {alias.name: statement for alias in aliases}

    def locate(self, name: str) -> tuple["_Module", ast.stmt | None]:
        """Follow lithier's own imports to the module that binds a name, and its statement there."""
        statement = self.statements.get(name)
        match statement:
            case ast.ImportFrom(module=str(origin)) if origin.startswith("lithier."):
                return _module(origin).locate(name)
        return self, statement

    def evaluate(self, expression: ast.expr) -> Any:
        return eval(ast.unparse(expression), {}, self)

    def __missing__(self, name: str) -> Any:
        module, statement = self.locate(name)
        match statement:
            case None:
                raise KeyError(name)  # so Python looks among its built-in names
            case ast.Assign(value=value):
                return module.evaluate(value)
            case ast.ImportFrom(module=str(origin)):
                return getattr(import_module(origin), name)
        return getattr(import_module(module.name), name)


_module = cache(_Module)


def _definition_of(method: Method) -> tuple[_Module, ast.FunctionDef | ast.ClassDef]:
    path, _, name = method.target.partition(":")
    module, definition = _module(f"lithier.{path}").locate(name)
    assert isinstance(definition, ast.FunctionDef | ast.ClassDef), method.target
    return module, definition


def _constructor_arguments(module: _Module, cls: ast.ClassDef) -> dict[str, Argument] | None:
    """Return those of the first `__init__` in the class, or in its bases within lithier."""
    for statement in cls.body:
        if isinstance(statement, ast.FunctionDef) and statement.name == "__init__":
            return _arguments(module, statement)
    for base in cls.bases:
        origin, parent = module.locate(ast.unparse(base))
        if isinstance(parent, ast.ClassDef):
            inherited = _constructor_arguments(origin, parent)
            if inherited:
                return inherited
    return None


def _arguments(module: _Module, function: ast.FunctionDef) -> dict[str, Argument]:
    written = function.args
    n_required = len(written.args) - len(written.defaults)
    defaults = [*[None] * n_required, *written.defaults, *written.kw_defaults]
    arguments = {}
    for argument, default in zip([*written.args, *written.kwonlyargs], defaults, strict=True):
        if argument.arg == "self":
            continue
        annotation = module.evaluate(argument.annotation) if argument.annotation else Any
        value = module.evaluate(default) if default else ...
        arguments[argument.arg] = Argument(annotation, value)
    return arguments
