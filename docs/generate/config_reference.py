"""The config reference, from the schema and the registry."""

import inspect
import json
from collections.abc import Iterable

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from tabulate import tabulate

from lithier.config.cells import AXES
from lithier.config.data_keys import FileData, NamedData
from lithier.config.grid import keys_of, names_on
from lithier.config.json_schema import Schema
from lithier.config.schema import (
    OWN_METRICS,
    ClaimSpec,
    Config,
    FigureSpec,
    MetricSpec,
    ReportSpec,
    TableSpec,
    Timing,
    Tuning,
)

_LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def config_page() -> str:
    sections = {
        "The top level": _keys(Config),
        "`dataset`": f"{inspect.getdoc(NamedData)}\n\n{_keys(NamedData)}\n\n"
        f"{inspect.getdoc(FileData)}\n\n{_keys(FileData, NamedData.model_fields)}",
        **{f"`{axis}`": _methods(axis) for axis in AXES[1:]},
        "Each of `metrics`": f"{inspect.getdoc(MetricSpec)}\n\n{_keys(MetricSpec)}",
        "`timing`": _keys(Timing),
        "`tuning`": _keys(Tuning),
        "`report`": _keys(ReportSpec),
        "Each of `tables`": _keys(TableSpec),
        "Each of `figures`": _keys(FigureSpec),
        "Each of `claims`": _keys(ClaimSpec),
    }
    head = (
        "# Config keys\n\nWritten from the schema by `make docs`. "
        "[Studies](studies.md) says how they work together."
    )
    return "\n\n".join([head, *(f"## {title}\n\n{body}" for title, body in sections.items())]) + "\n"


def _keys(model: type[BaseModel], inherited: Iterable[str] = ()) -> str:
    rows = [
        [
            f"`{key}`",
            _default(model, key),
            " ".join(
                filter(None, [" ".join((_field(model, key).description or "").split()), _allowed(each)])
            ),
        ]
        for key, each in model.model_json_schema()["properties"].items()
        if key not in inherited
    ]
    return tabulate(rows, ["key", "default", "meaning"], "github", disable_numparse=True)


def _methods(axis: str) -> str:
    def keys(model: type[BaseModel]) -> str:
        properties = model.model_json_schema()["properties"].items()
        return "<br>".join(
            f"`{key}`: {_default(model, key)} {_allowed(each)}".strip() for key, each in properties
        )

    models = {name: keys_of(axis, name) for name in names_on(axis)}
    rows = [
        [f"`{name}`", str(model.__doc__).replace("*", r"\*"), keys(model)] for name, model in models.items()
    ]
    return tabulate(rows, ["name", "what it is", "keys and defaults"], "github", disable_numparse=True)


def _field(model: type[BaseModel], key: str) -> FieldInfo:
    return next(field for name, field in model.model_fields.items() if key == (field.alias or name))


def _default(model: type[BaseModel], key: str) -> str:
    field = _field(model, key)
    if field.is_required():
        return "required"
    if field.default in (None, "", [], {}) or isinstance(field.default, BaseModel):
        return ""
    return json.dumps(field.default).strip('"')


def _allowed(schema: Schema) -> str:
    schema = schema.get("anyOf", [schema])[0]
    if schema.get("examples") == list(OWN_METRICS):
        return "(a [metric](studies.md#metrics))"
    values = [f"`{value}`" for value in schema.get("enum", [schema.get("const")]) if value]
    limits = [f"{sign} {schema[key]:g}" for key, sign in _LIMITS.items() if key in schema]
    return f"({', '.join(values + limits)})" if values or limits else ""
