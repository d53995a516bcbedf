"""Expand what stands under each axis of a config into single choices."""

import inspect
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, create_model

from lithier.config import imported, own_files
from lithier.config.choice import TUNED, Choice, DataChoice
from lithier.config.data_keys import TAKES_A_LIST, NamedData, OwnData
from lithier.config.imported import Parameters
from lithier.config.validation import Strict, listed, validate
from lithier.config.yaml_file import Located, Placed, as_written
from lithier.datasets.catalogue import CATALOGUE
from lithier.errors import LithierError, suggest
from lithier.registry import Method, on_axis

METHOD_AXES = ("features", "weighting", "selection", "classifier")
AXES = ("dataset", *METHOD_AXES)
MAX_CANDIDATES = 1000
_SET_BY_THE_RUNNER = ("categorical", "n_jobs")

AnyChoice = TypeVar("AnyChoice", Choice, DataChoice)


def _keys_of(method: Method) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, argument in inspect.signature(method.load(), eval_str=True).parameters.items():
        if name not in _SET_BY_THE_RUNNER:
            kind = Any if argument.annotation is argument.empty else argument.annotation
            fields[name] = kind, ... if argument.default is argument.empty else argument.default
    return create_model(method.name, __base__=Strict, __doc__=method.description(), **fields)


KEYS: dict[str, dict[str, type[BaseModel]]] = {
    "dataset": {**dict.fromkeys(CATALOGUE, NamedData), "file": OwnData},
    **{axis: {name: _keys_of(method) for name, method in on_axis(axis).items()} for axis in METHOD_AXES},
}


def entries(axis: str, written: Any, place: str) -> list[Placed]:
    """What was written under an axis, as mappings that each have one known name."""
    found = []
    for entry in listed(written):
        if not isinstance(entry, Placed):
            entry = Placed({"name": "none" if entry is None else entry}, place)
        if "name" not in entry and "path" not in entry:
            needed = "a `name` or a `path`" if axis == "dataset" else "a `name`"
            raise LithierError(f"{entry.place}: {axis} needs {needed}.")
        for name in listed(entry.get("name", "file")):
            found.append(entry.having("name", name, entry.place_of(["name"])))
            _check_name(axis, found[-1])
    if not found:
        raise LithierError(f"{place}: {axis} is an empty list.")
    return found


def takes(axis: str, entry: Placed, key: str) -> bool:
    """Whether the entry's method or data set has such a key."""
    if key in ("name", "as") or (key == "tune" and axis != "dataset"):
        return True
    if imported.is_import_path(entry["name"]):
        return (axis, key) == ("weighting", imported.RESCALE) or imported.takes(entry["name"], key)
    return key in KEYS[axis][entry["name"]].model_fields


def values_of(entry: Placed) -> dict[str, list]:
    """The values that each key runs through."""
    values = {}
    for key, value in entry.items():
        is_one_value = key in TAKES_A_LIST or imported.is_one_list_of_steps(key, value)
        values[key] = [value] if is_one_value else listed(value)
        if not values[key]:
            raise LithierError(f"{entry.place_of([key])}: {key} is an empty list.")
    return values


def size(entry: Placed) -> int:
    """How many combinations of values the entry has."""
    return prod(map(len, values_of(entry).values()))


def method_choices(axis: str, written: Sequence[Placed]) -> list[Choice]:
    """Each distinct method on an axis."""
    return _told_apart([_method(axis, one) for entry in written for one in _combinations(entry)])


def data_choices(written: Sequence[Placed]) -> list[DataChoice]:
    """Each distinct data set and way to draw from it."""
    return _told_apart([_data(one) for entry in written for one in _combinations(entry)])


def _combinations(entry: Placed) -> Iterator[Placed]:
    values = values_of(entry)
    for combination in product(*values.values()):
        yield Placed(zip(values, combination, strict=True), entry.place, entry.places)


def _data(given: Placed) -> DataChoice:
    name, shown_as = given.pop("name"), given.pop("as", None)
    keys = validate(OwnData if name == "file" else NamedData, given, "dataset")
    if isinstance(keys, OwnData):
        stem, kind = Path(listed(keys.path)[0]).name.partition(".")[0] or name, own_files.kind_of(keys)
    else:
        stem, kind = name, CATALOGUE[name].kind
    label = f"{stem}_{keys.classes}" if keys.classes else stem
    return DataChoice(name, keys.model_dump(), label if shown_as is None else str(shown_as), keys, kind)


def _method(axis: str, given: Placed) -> Choice:
    name, shown_as = given.pop("name"), given.pop("as", None)
    tried = list(_tried(given))
    resolved = [
        _resolved(axis, name, Placed(given | one, given.place, given.places | one.places)) for one in tried
    ]
    parameters = {**resolved[0], **dict.fromkeys(tried[0], TUNED)}
    candidates = tuple({key: each[key] for key in tried[0]} for each in resolved) if tried[0] else ()
    label = _label(name, parameters) if shown_as is None else str(shown_as)
    return Choice(name, parameters, label, candidates)


def _tried(given: Placed) -> Iterator[Placed]:
    """Take `tune` out of an entry, and give each combination of its values; without it, an empty one."""
    place, tune = given.place_of(["tune"]), given.pop("tune", Placed())
    if not isinstance(tune, Placed):
        raise LithierError(f"{place}: `tune` takes parameters and their values, as in `{{C: [0.1, 1]}}`.")
    if size(tune) > MAX_CANDIDATES:
        raise LithierError(f"{place}: `tune` has {size(tune):,} candidates; the limit is {MAX_CANDIDATES:,}.")
    return _combinations(tune)


def _resolved(axis: str, name: str, given: Placed) -> Parameters:
    """The parameters, checked, and for a registered method with its defaults."""
    if not imported.is_import_path(name):
        paths = {key: value for key, value in given.items() if isinstance(value, Located)}
        return validate(KEYS[axis][name], given, axis).model_dump() | paths
    if axis == "weighting" and (norm := given.get(imported.RESCALE)) not in ("l2", "l1", "none", None):
        raise LithierError(f"{given.place_of([imported.RESCALE])}: rescale is l2, l1 or none, not {norm!r}.")
    with _errors_at(given.place):
        Choice(name, given, name).build(axis)
    return dict(given)


def _label(name: str, parameters: Parameters) -> str:
    if name == "printed":
        return parameters["method"]
    if imported.is_import_path(name):
        return name.rpartition(".")[2]
    return f"{name}_{parameters['delta']}" if parameters.get("delta") else name


def _told_apart(choices: Sequence[AnyChoice]) -> list[AnyChoice]:
    """The distinct choices, each labelled also by whatever sets it apart from its namesakes."""
    distinct = {
        json.dumps([each.label, _settings(each)], sort_keys=True, default=str): each for each in choices
    }
    namesakes: dict[str, list[Parameters]] = {}
    for choice in distinct.values():
        namesakes.setdefault(choice.label, []).append(_settings(choice))
    differing = {label: _differing(group) for label, group in namesakes.items()}

    def labelled(choice: AnyChoice) -> AnyChoice:
        values = as_written(_settings(choice))
        marks: list[str] = [f"{key}={values[key]}" for key in differing[choice.label] if key in values]
        return replace(choice, label="_".join([choice.label, *marks]))

    return [labelled(choice) for choice in distinct.values()]


def _settings(choice: Choice | DataChoice) -> Parameters:
    return {"name": choice.name, **choice.parameters}


def _differing(settings: Sequence[Parameters]) -> list[str]:
    keys = dict.fromkeys(key for values in settings for key in values)
    return [key for key in keys if len({repr(values.get(key, ...)) for values in settings}) > 1]


def _check_name(axis: str, entry: Placed) -> None:
    name, place = entry["name"], entry.place_of(["name"])
    if isinstance(name, str) and imported.is_import_path(name) and axis != "dataset":
        with _errors_at(place):
            imported.estimator_class(name)
    elif not isinstance(name, str) or name not in KEYS[axis]:
        own = " For a file of your own, give `path`." if axis == "dataset" else ""
        raise LithierError(f"{place}: there is no {axis} {name!r}. {suggest(str(name), KEYS[axis])}{own}")


@contextmanager
def _errors_at(place: str) -> Iterator[None]:
    try:
        yield
    except LithierError as error:
        raise LithierError(f"{place}: {error}") from error
