"""Any scikit-learn estimator, by its import path. Importing it runs its module's code."""

import inspect
import sys
from collections.abc import Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from lithier.errors import LithierError, suggest
from lithier.files import checksum


def is_import_path(name: str) -> bool:
    return "." in name


def estimator_class(path: str) -> type:
    found = _imported(path)
    if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "get_params")):
        raise LithierError(f"{path} is not a scikit-learn estimator.")
    return found


def takes(path: str, key: str) -> bool:
    parameters = inspect.signature(estimator_class(path)).parameters
    return key.partition("__")[0] in parameters or any(p.kind == p.VAR_KEYWORD for p in parameters.values())


def instantiate(path: str, parameters: Mapping[str, Any]) -> Any:
    """A value may be another estimator, `{name: path, ...}`, and `score_func` a function's path."""
    kind = estimator_class(path)
    for key in parameters:
        if not takes(path, key):
            raise LithierError(
                f"{path} has no parameter {key!r}. {suggest(key, inspect.signature(kind).parameters)}"
            )
    values = {key: _value(key, value) for key, value in parameters.items()}
    try:
        estimator = kind(**{key: value for key, value in values.items() if "__" not in key})
        return estimator.set_params(**{key: value for key, value in values.items() if "__" in key})
    except (TypeError, ValueError) as error:
        raise LithierError(f"{path}: {error}") from error


def code_of(path: str, parameters: Mapping[str, Any]) -> list[str]:
    """What tells one version of the imported code from another."""
    inner = [code_of(value["name"], value) for value in parameters.values() if _is_estimator(value)]
    function = parameters.get("score_func")
    own = [_version(each) for each in (path, function) if isinstance(each, str)]
    return own + [version for versions in inner for version in versions]


@cache
def _version(path: str) -> str:
    module = sys.modules[_imported(path).__module__]
    release = getattr(sys.modules[module.__name__.partition(".")[0]], "__version__", "")
    file = getattr(module, "__file__", None)
    return f"{release} {checksum([Path(file)]) if file else ''}"


def _is_estimator(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("name"), str) and is_import_path(value["name"])


def _value(key: str, value: Any) -> Any:
    if _is_estimator(value):
        return instantiate(value["name"], {inner: each for inner, each in value.items() if inner != "name"})
    if key == "score_func" and isinstance(value, str):
        return _imported(value)
    return dict(value) if isinstance(value, dict) else value


def _imported(path: str) -> Any:
    module, _, name = path.rpartition(".")
    try:
        namespace = import_module(module)
    except (ImportError, TypeError, ValueError) as error:
        raise LithierError(f"{path} cannot be imported: {error}. Install it, or set PYTHONPATH.") from error
    if not hasattr(namespace, name):
        public = [each for each in dir(namespace) if not each.startswith("_")]
        raise LithierError(f"{module} has no {name!r}. {suggest(name, public)}")
    return getattr(namespace, name)
