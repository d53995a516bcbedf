"""The base of every part of the schema, and pydantic's errors as one message with a place."""

from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from lithier.config.yaml_file import Placed
from lithier.errors import LithierError, suggest


class Strict(BaseModel):
    """Keys that are fixed once read, among which an unknown one is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


Model = TypeVar("Model", bound=BaseModel)


def _as_name(value: Any) -> Any:
    if isinstance(value, bool | float) or value is None:
        raise ValueError("YAML does not read this as a name; put it in quotes")
    return str(value) if isinstance(value, int) else value


def listed(value: Any) -> Any:
    """A list as it is, and any other value as a list of one."""
    return value if isinstance(value, list) else [value]


Name = Annotated[str, BeforeValidator(_as_name)]
Names = Annotated[list[Name], BeforeValidator(listed, json_schema_input_type=str | list[str | int])]


def validate(model: type[Model], values: Placed, what: str = "") -> Model:
    """The values as the model. The first mistake is raised with its place, under the key `what`."""
    try:
        return model.model_validate(values)
    except ValidationError as errors:
        # A misspelt key also leaves one missing, and is the better thing to report.
        error = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
    path = [step for step in error["loc"] if not (isinstance(step, str) and "[" in step)]
    key = ".".join(step for step in [what, *path] if step and isinstance(step, str))
    if error["type"] == "extra_forbidden":
        problem = f"there is no key {key!r}. {suggest(str(path[-1]), _keys(model, path[:-1]))}"
    elif error["type"] == "missing":
        problem = f"the key {key!r} is missing."
    else:
        cause = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        given = "" if isinstance(error["input"], dict) else f" is {error['input']!r}"
        problem = f"{key}{given}: {cause}."
    raise LithierError(f"{values.place_of(path)}: {problem}")


def _keys(model: Any, path: list[str | int]) -> list[str]:
    for step in path:
        if step in model.model_fields:
            model = _model_in(model.model_fields[step].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
