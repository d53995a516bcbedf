"""The schema of configs as a JSON Schema, for editors."""

import json
from collections.abc import Iterable
from typing import Any

from lithier.config.cells import AXES
from lithier.config.data_keys import ONE_VALUE_KEYS, ORIGIN_KEYS, Address
from lithier.config.grid import keys_of, names_on
from lithier.config.schema import Config

Schema = dict[str, Any]


def json_schema() -> str:
    """Return the schema as JSON, with every method of the registry."""
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()}
    schema["$defs"]["Address"] = Address.model_json_schema()
    for axis in AXES:
        schema["$defs"][axis] = {"anyOf": list(_entry_schemas(axis))}
        schema["properties"][axis] |= _allow_list({"$ref": f"#/$defs/{axis}"})
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


def _entry_schemas(axis: str) -> Iterable[Schema]:
    """Yield a schema for each form that an entry on the axis may take."""
    yield {"enum": [name for name in names_on(axis) if name != "file"]}
    names_by_keys: dict[str, list[str]] = {}  # names with the same keys can share a list
    for name in names_on(axis):
        names_by_keys.setdefault(repr(keys_of(axis, name).model_fields), []).append(name)
    for names in names_by_keys.values():
        yield _mapping_schema(axis, names)
    if axis != "dataset":
        path = {"type": "string", "pattern": r"\.", "description": "A scikit-learn estimator's import path."}
        yield path
        yield {"type": "object", "properties": {"name": _allow_list(path)}, "required": ["name"]}


def _mapping_schema(axis: str, names: list[str]) -> Schema:
    """Return the schema of an entry that has one of these names, and the keys that they share."""
    method_schema = keys_of(axis, names[0]).model_json_schema()
    keys = {}
    for key, key_schema in method_schema["properties"].items():
        keys[key] = key_schema if key in ONE_VALUE_KEYS else _allow_list(key_schema)
    if axis != "dataset":
        keys["tune"] = {"type": "object", "propertyNames": {"enum": list(keys)}}
    required: Schema = {"required": [*method_schema.get("required", []), "name"]}
    if names == ["file"]:
        required = {"anyOf": [{"required": [key]} for key in ORIGIN_KEYS]}
    return {
        "type": "object",
        "properties": {"name": _allow_list({"enum": names}), "as": {"type": "string"}, **keys},
        **required,
        "additionalProperties": False,
    }


def _allow_list(schema: Schema) -> Schema:
    described: Schema = {key: schema[key] for key in ("description", "default") if key in schema}
    bare = {key: value for key, value in schema.items() if key not in (*described, "title")}
    return {"anyOf": [bare, {"type": "array", "items": bare, "minItems": 1}], **described}
