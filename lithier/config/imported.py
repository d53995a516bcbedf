"""Build any scikit-learn estimator from its import path. Importing it runs its module's code."""

import inspect
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import Any

from lithier.errors import LithierError, suggest
from lithier.registry import on_axis

Parameters = Mapping[str, Any]  # an estimator's arguments, as the config gives them

NAMED_STEPS = ("steps", "estimators", "transformer_list")  # where scikit-learn takes (name, estimator) pairs
RESCALE = "rescale"  # a key that lithier adds to an imported weighting: the norm to scale rows to


def is_import_path(name: str) -> bool:
    """Return whether a name is an import path rather than a registered method."""
    return "." in name


def estimator_class(path: str) -> type:
    """Return the estimator class at an import path."""
    found = imported_object(path)
    if not (isinstance(found, type) and hasattr(found, "fit") and hasattr(found, "get_params")):
        raise LithierError(f"{path} is not a scikit-learn estimator.")
    return found


def takes(path: str, key: str) -> bool:
    """Return whether the estimator has this parameter. Nested parameters are checked when it is built."""
    parameters = inspect.signature(estimator_class(path)).parameters
    if "__" in key and not parameters.keys().isdisjoint(NAMED_STEPS):
        return True
    takes_any_key = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
    return takes_any_key or key.partition("__")[0] in parameters


def instantiate(path: str, parameters: Parameters) -> Any:
    """Build the estimator, and any that its parameters describe."""
    cls = estimator_class(path)
    signature = inspect.signature(cls).parameters
    for key in parameters:
        if not takes(path, key):
            raise LithierError(f"{path} has no parameter {key!r}. {suggest(key, signature)}")
    direct = {key: _build_value(key, value) for key, value in parameters.items() if "__" not in key}
    nested = {key: _build_value(key, value) for key, value in parameters.items() if "__" in key}
    try:
        estimator = cls(**direct)
        # YAML has no tuples, and scikit-learn insists on one for `ngram_range` and the like.
        tuples = {key for key in direct if key in signature and isinstance(signature[key].default, tuple)}
        tuples |= {key for key, current in estimator.get_params().items() if isinstance(current, tuple)}
        given = direct | nested
        as_tuples = {key: tuple(given[key]) for key in tuples if isinstance(given.get(key), list)}
        return estimator.set_params(**nested | as_tuples)
    except (TypeError, ValueError, AttributeError) as error:
        raise LithierError(f"{path}: {error}") from error


def is_one_list_of_steps(key: str, value: Any) -> bool:
    """Return whether a list contains the steps of one pipeline or ensemble, and so is not a grid axis."""
    if key not in NAMED_STEPS or not isinstance(value, list):
        return False
    return all(_is_estimator(step) or _is_path(step) or _is_named_step(step) for step in value)


def paths_in(key: str, value: Any) -> Iterator[str]:
    """Yield the import paths in a parameter's value, at any depth."""
    if _is_path(value) and (key in ("name", *NAMED_STEPS) or key.endswith(("estimator", "score_func"))):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from paths_in(key, item)
    elif _is_estimator(value):
        for inner_key, item in value.items():
            yield from paths_in(inner_key, item)


def imported_object(path: str) -> Any:
    """Import and return the object at an import path."""
    module, _, name = path.rpartition(".")
    try:
        namespace = import_module(module)
    except (ImportError, TypeError, ValueError) as error:
        raise LithierError(f"{path} cannot be imported: {error}. Install it, or set PYTHONPATH.") from error
    if not hasattr(namespace, name):
        public = [attribute for attribute in dir(namespace) if not attribute.startswith("_")]
        raise LithierError(f"{module} has no {name!r}. {suggest(name, public)}")
    return getattr(namespace, name)


def _build_value(key: str, value: Any) -> Any:
    if is_one_list_of_steps(key, value):
        return _build_steps(value)
    if _is_estimator(value) or (key.endswith("estimator") and _is_path(value)):
        return _build_nested(value)
    if key.endswith("score_func") and isinstance(value, str):
        return imported_object(value)
    if isinstance(value, dict):
        return dict(value)
    return value


def _build_nested(written: str | Parameters) -> Any:
    parameters = {"name": written} if isinstance(written, str) else dict(written)
    name = parameters.pop("name")
    if is_import_path(name):
        return instantiate(name, parameters)
    try:
        return on_axis("classifier")[name].load()(**parameters)
    except TypeError as error:
        raise LithierError(f"{name}: {error}") from error


def _build_steps(written: list) -> list[tuple[str, Any]]:
    """Build (name, estimator) pairs. A step without a name gets its class name in lower case."""
    steps: dict[str, Any] = {}
    for number, step in enumerate(written, 1):
        if _is_named_step(step):
            name, description = step
            estimator = _build_nested(description)
        else:
            estimator = _build_nested(step)
            name = type(estimator).__name__.lower()
        if name in steps:
            name = f"{name}-{number}"
        steps[name] = estimator
    return list(steps.items())


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and is_import_path(value)


def _is_estimator(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    name = value.get("name")
    return isinstance(name, str) and (is_import_path(name) or name in on_axis("classifier"))


def _is_named_step(value: Any) -> bool:
    match value:
        case [str(name), estimator]:
            return not is_import_path(name) and (_is_estimator(estimator) or _is_path(estimator))
    return False
