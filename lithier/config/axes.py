"""Expand what stands under `dataset`, `weighting`, `selection` or `classifier` into single choices."""

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, create_model

from lithier.config import imported
from lithier.config.data_keys import TAKES_A_LIST, NamedData, OwnData
from lithier.config.validation import Strict, listed, validate
from lithier.config.yaml_file import Placed
from lithier.datasets.catalogue import CATALOGUE
from lithier.errors import LithierError, suggest
from lithier.registry import Method, on_axis

AXES = ("dataset", "weighting", "selection", "classifier")


def _keys_of(method: Method) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (each.annotation, ... if each.default is each.empty else each.default)
        for name, each in inspect.signature(method.load()).parameters.items()
        if name not in ("categorical", "n_jobs")
    }
    return create_model(method.name, __base__=Strict, __doc__=method.description(), **fields)


KEYS: dict[str, dict[str, type[BaseModel]]] = {
    "dataset": {**dict.fromkeys(CATALOGUE, NamedData), "file": OwnData},
    **{axis: {name: _keys_of(method) for name, method in on_axis(axis).items()} for axis in AXES[1:]},
}


class Choice(NamedTuple):
    """One value of an axis, with every parameter resolved."""

    name: str
    parameters: dict[str, Any]
    label: str

    def build(self, axis: str) -> Any:
        if imported.is_import_path(self.name):
            return imported.instantiate(self.name, self.parameters)
        return on_axis(axis)[self.name].load()(**self.parameters)


def entries(axis: str, written: Any, place: str) -> list[Placed]:
    """What was written, as mappings that each have one known name."""
    found = []
    for item in listed(written):
        entry = (
            item if isinstance(item, Placed) else Placed({"name": "none" if item is None else item}, place)
        )
        if "name" not in entry and "path" not in entry:
            raise LithierError(f"{entry.place}: {axis} needs a `name`{' or a `path`' * (axis == 'dataset')}.")
        for name in listed(entry.get("name", "file")):
            found.append(entry.having("name", name, entry.place_of(["name"])))
            _check_name(axis, found[-1])
    if not found:
        raise LithierError(f"{place}: {axis} is an empty list.")
    return found


def takes(axis: str, entry: Placed, key: str) -> bool:
    if key in ("name", "as"):
        return True
    if imported.is_import_path(entry["name"]):
        return imported.takes(entry["name"], key)
    return key in KEYS[axis][entry["name"]].model_fields


def grid(entry: Placed) -> dict[str, list]:
    """The values that each key runs through."""
    values = {key: [value] if key in TAKES_A_LIST else listed(value) for key, value in entry.items()}
    for key in values:
        if not values[key]:
            raise LithierError(f"{entry.place_of([key])}: {key} is an empty list.")
    return values


def size(entry: Placed) -> int:
    return prod(map(len, grid(entry).values()))


def choices(axis: str, written: Sequence[Placed]) -> list[Choice]:
    """Each distinct combination, labelled by its name and whatever sets it apart from its namesakes."""
    distinct = {
        json.dumps(choice, sort_keys=True, default=str): choice
        for entry in written
        for choice in _expand(axis, entry)
    }
    namesakes: dict[str, list[Choice]] = {}
    for choice in distinct.values():
        namesakes.setdefault(choice.label, []).append(choice)
    differing = {label: _differing(group) for label, group in namesakes.items()}

    def labelled(choice: Choice) -> Choice:
        values = {"name": choice.name, **choice.parameters}
        marks = [f"{key}={values[key]}" for key in differing[choice.label] if key in values]
        return choice._replace(label="_".join([choice.label, *marks]))

    return [labelled(choice) for choice in distinct.values()]


def _differing(group: Sequence[Choice]) -> list[str]:
    settings = [{"name": choice.name, **choice.parameters} for choice in group]
    keys = dict.fromkeys(key for values in settings for key in values)
    return [key for key in keys if len({repr(values.get(key, ...)) for values in settings}) > 1]


def _expand(axis: str, entry: Placed) -> Iterator[Choice]:
    values = grid(entry)
    for combination in product(*values.values()):
        given = Placed(zip(values, combination, strict=True), entry.place, entry.places)
        name, shown_as = given.pop("name"), given.pop("as", None)
        if imported.is_import_path(name):
            parameters = dict(given)
            _placed(lambda: imported.instantiate(name, given), entry.place)  # noqa: B023
        else:
            parameters = validate(KEYS[axis][name], given, axis).model_dump()
        yield Choice(name, parameters, _label(name, parameters) if shown_as is None else str(shown_as))


def _label(name: str, parameters: dict[str, Any]) -> str:
    if name == "printed":
        return parameters["method"]
    if imported.is_import_path(name):
        return name.rpartition(".")[2]
    stem = Path(parameters["path"]).name.partition(".")[0] or name if name == "file" else name
    number = parameters.get("delta") or parameters.get("classes")
    return f"{stem}_{number}" if number else stem


def _check_name(axis: str, entry: Placed) -> None:
    name, place = entry["name"], entry.place_of(["name"])
    if isinstance(name, str) and imported.is_import_path(name) and axis in ("selection", "classifier"):
        _placed(lambda: imported.estimator_class(name), place)
    elif not isinstance(name, str) or name not in KEYS[axis]:
        own = " For a file of your own, give `path`." * (axis == "dataset")
        raise LithierError(f"{place}: there is no {axis} {name!r}. {suggest(str(name), KEYS[axis])}{own}")


def _placed(check: Callable[[], object], place: str) -> None:
    try:
        check()
    except LithierError as error:
        raise LithierError(f"{place}: {error}") from error
