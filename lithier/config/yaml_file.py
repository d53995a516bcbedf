"""Read YAML as people mean it, within limits, and report a mistake with the line that it is on."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from lithier.errors import LithierError, suggest

MAX_CHARACTERS = 200_000
MAX_VALUES = 100_000
_PASTED_SPACES = re.compile(
    r"(?m)(^|:)[ \u00a0-]+"
)  # where a web page leaves no-break spaces, which YAML lacks
Validated = TypeVar("Validated", bound=BaseModel)


class YamlMapping(dict[str, Any]):
    """A mapping that can say where it, and each of its keys, was written."""

    def __init__(self, items: Any = (), place: str = "", places: dict[str, str] | None = None) -> None:
        super().__init__(items)
        self.place, self.places = place, places or {}

    def location_of(self, path: Iterable[str | int] = ()) -> str:
        """The place of the deepest key on this path that was written."""
        place, value = self.place, self
        for step in path:
            if isinstance(value, YamlMapping) and step in value:
                place, value = value.places.get(str(step), place), value[str(step)]
            elif isinstance(value, list) and isinstance(step, int):
                value = value[step]
        return place

    def having(self, key: str, value: Any, place: str) -> "YamlMapping":
        """A copy with this key set, as if it had been written at `place`."""
        return YamlMapping({**self, key: value}, self.place, {**self.places, key: place})


class ResolvedPath(str):
    """A path that holds from anywhere. Labels show it as it was `written`, and so do not vary."""

    written: str

    @staticmethod
    def of(path: str, written: str) -> "ResolvedPath":
        """The path that `written` was found to mean."""
        located = ResolvedPath(path)
        located.written = written
        return located

    def __repr__(self) -> str:
        return repr(self.written)


def as_written(values: Mapping[str, Any]) -> dict[str, Any]:
    """These parameters, with each path as the config has it."""
    return {key: value.written if isinstance(value, ResolvedPath) else value for key, value in values.items()}


class _Loader(yaml.SafeLoader):
    """Scalars as in JSON: 1e-3 is a number, and no, on and 010 are text."""

    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?\.inf",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def parse(text: str, source: str, by_line: bool = True) -> Any:
    """The value that this YAML spells, with each mapping as a `YamlMapping`. Messages name `source`."""

    def place(mark: Any) -> str:
        return f"{source}, line {mark.line + 1}" if by_line and mark else source

    def scalar(node: yaml.ScalarNode) -> Any:
        try:
            return loader.construct_object(node, deep=True)
        except (ValueError, LookupError, AttributeError, TypeError) as error:  # a tag's, as in `!!int x`
            kind = node.tag.rpartition(":")[2]
            raise LithierError(f"{place(node.start_mark)}: {node.value[:40]!r} is no {kind}.") from error

    def build(node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return scalar(node)
        if isinstance(node, yaml.SequenceNode):
            return [build(item) for item in node.value]
        own, merged = YamlMapping(place=place(node.start_mark)), YamlMapping()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise LithierError(f"{place(key.start_mark)}: a key must be a plain name.")
            if key.value in own:
                raise LithierError(
                    f"{place(key.start_mark)}: the key {key.value!r} is given twice. Keep one."
                )
            if key.tag.endswith(":merge") and isinstance(value, yaml.MappingNode):
                merged = build(value)
            else:
                own[key.value], own.places[key.value] = build(value), place(key.start_mark)
        return YamlMapping(merged | own, own.place, merged.places | own.places)

    if len(text) > MAX_CHARACTERS:
        raise LithierError(f"{source} is longer than the limit of {MAX_CHARACTERS:,} characters.")
    try:
        loader = _Loader(_PASTED_SPACES.sub(lambda match: match[0].replace("\u00a0", " "), text))
        root = loader.get_single_node()
        if root is not None and (size := _size(root, {})) > MAX_VALUES:
            raise LithierError(f"{source} expands to {size:,} values, and the limit is {MAX_VALUES:,}.")
        return None if root is None else build(root)
    except yaml.YAMLError as error:
        problem = str(getattr(error, "problem", None) or error)
        if r"'\t'" in problem:
            problem = "it has a tab. Indent with spaces"
        raise LithierError(
            f"{place(getattr(error, 'problem_mark', None))}: invalid YAML: {problem}."
        ) from error
    except LithierError:
        raise
    except (OverflowError, ValueError) as error:  # an escape for no character, such as "\UFFFFFFFF"
        raise LithierError(f"{source}: invalid YAML: {error}.") from error
    except RecursionError:
        raise LithierError(
            f"{source} is nested too deeply, or holds an alias inside its own anchor."
        ) from None


def _size(node: yaml.Node, known: dict[int, int]) -> int:
    """How many values the node has once aliases are written out, without writing them out."""
    if id(node) not in known:
        inside = [] if isinstance(node, yaml.ScalarNode) else node.value
        known[id(node)] = 1 + sum(
            _size(item[1] if isinstance(item, tuple) else item, known) for item in inside
        )
    return known[id(node)]


def listed(value: Any) -> Any:
    """A list as it is, and any other value as a list of one."""
    return value if isinstance(value, list) else [value]


def validate(model: type[Validated], values: YamlMapping, what: str = "") -> Validated:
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
    raise LithierError(f"{values.location_of(path)}: {problem}")


def _keys(model: Any, path: list[str | int]) -> list[str]:
    for step in path:
        if step in model.model_fields:
            model = _model_in(model.model_fields[step].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
