"""Parse YAML with JSON-like scalars and size limits, and report each mistake with its line."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from lithier.errors import LithierError, suggest

MAX_CHARACTERS = 200_000
MAX_VALUES = 100_000
# Text pasted from a web page has no-break spaces here, which YAML does not treat as white space.
_PASTED_SPACES = re.compile(r"(?m)(^|:)[ \u00a0-]+")
Validated = TypeVar("Validated", bound=BaseModel)


class YamlMapping(dict[str, Any]):
    """A mapping that records where it, and each of its keys, was written."""

    def __init__(
        self, items: Any = (), location: str = "", key_locations: dict[str, str] | None = None
    ) -> None:
        super().__init__(items)
        self.location = location
        self.key_locations = key_locations or {}

    def location_of(self, path: Iterable[str | int] = ()) -> str:
        """Return the location of the deepest key on this path that was written."""
        location = self.location
        value: Any = self
        for step in path:
            if isinstance(value, YamlMapping) and step in value:
                location = value.key_locations.get(str(step), location)
                value = value[str(step)]
            elif isinstance(value, list) and isinstance(step, int):
                value = value[step]
        return location

    def with_key(self, key: str, value: Any, location: str) -> "YamlMapping":
        """Return a copy with this key set, as if it had been written at `location`."""
        return YamlMapping({**self, key: value}, self.location, {**self.key_locations, key: location})

    def with_items(self, items: Any) -> "YamlMapping":
        """Return a mapping of other items, as if they had been written where this one was."""
        return YamlMapping(items, self.location, self.key_locations)


class ResolvedPath(str):
    """A resolved path that remembers how it was `written`, so that labels do not depend on the folder."""

    written: str

    @staticmethod
    def of(path: str, written: str) -> "ResolvedPath":
        """Return `path`, recording that it was resolved from `written`."""
        resolved = ResolvedPath(path)
        resolved.written = written
        return resolved

    def __repr__(self) -> str:
        return repr(self.written)


def as_written(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters with each path as it was written in the config."""
    paths = {key: value.written for key, value in values.items() if isinstance(value, ResolvedPath)}
    return {**values, **paths}


class _Loader(yaml.SafeLoader):
    """A loader that reads scalars as JSON does: 1e-3 is a number, and no, on and 010 are text."""

    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9_]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?|[-+]?\.inf",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


class _Document:
    """One text of YAML, from which values are built that know where they were written."""

    def __init__(self, text: str, source: str, by_line: bool) -> None:
        self._text = _PASTED_SPACES.sub(lambda match: match[0].replace("\u00a0", " "), text)
        self._source = source
        self._by_line = by_line

    def locate(self, mark: Any) -> str:
        if self._by_line and mark:
            return f"{self._source}, line {mark.line + 1}"
        return self._source

    def read(self) -> Any:
        loader = _Loader(self._text)
        root = loader.get_single_node()
        if root is None:
            return None
        size = _expanded_size(root, {})
        if size > MAX_VALUES:
            raise LithierError(f"{self._source} expands to {size:,} values, and the limit is {MAX_VALUES:,}.")
        return self._build(root, loader)

    def _build(self, node: yaml.Node, loader: _Loader) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return self._build_scalar(node, loader)
        if isinstance(node, yaml.SequenceNode):
            return [self._build(item, loader) for item in node.value]
        mapping = YamlMapping(location=self.locate(node.start_mark))
        merged = []
        for key, value in node.value:
            location = self.locate(key.start_mark)
            if not isinstance(key, yaml.ScalarNode):
                raise LithierError(f"{location}: a key must be a plain name.")
            if key.value in mapping:
                raise LithierError(f"{location}: the key {key.value!r} is given twice. Keep one.")
            built = self._build(value, loader)
            if key.tag.endswith(":merge") and all(isinstance(item, YamlMapping) for item in listed(built)):
                merged += listed(built)
            else:
                mapping[key.value] = built
                mapping.key_locations[key.value] = location
        for other in merged:  # an earlier mapping's keys win
            key_locations = other.key_locations | mapping.key_locations
            mapping = YamlMapping(other | mapping, mapping.location, key_locations)
        return mapping

    def _build_scalar(self, node: yaml.ScalarNode, loader: _Loader) -> Any:
        try:
            return loader.construct_object(node, deep=True)
        except (ValueError, LookupError, AttributeError, TypeError) as error:  # a bad tag, as in `!!int x`
            location = self.locate(node.start_mark)
            kind = node.tag.rpartition(":")[2]
            raise LithierError(f"{location}: {node.value[:40]!r} is not a valid {kind}.") from error


def parse(text: str, source: str, by_line: bool = True) -> Any:
    """Parse YAML, with each mapping as a `YamlMapping`. Error messages name `source`."""
    if len(text) > MAX_CHARACTERS:
        raise LithierError(f"{source} is longer than the limit of {MAX_CHARACTERS:,} characters.")
    document = _Document(text, source, by_line)
    try:
        return document.read()
    except yaml.YAMLError as error:
        location = document.locate(getattr(error, "problem_mark", None))
        problem = str(getattr(error, "problem", None) or error)
        if r"'\t'" in problem:
            problem = "it has a tab. Indent with spaces"
        raise LithierError(f"{location}: invalid YAML: {problem}.") from error
    except LithierError:
        raise
    except (OverflowError, ValueError) as error:  # an invalid escape, such as "\UFFFFFFFF"
        raise LithierError(f"{source}: invalid YAML: {error}.") from error
    except RecursionError:
        raise LithierError(
            f"{source} is nested too deeply, or contains an alias inside its own anchor."
        ) from None


def _expanded_size(node: yaml.Node, known: dict[int, int]) -> int:
    """Count the values that the node has after expanding aliases, without expanding them."""
    if id(node) not in known:
        if isinstance(node, yaml.MappingNode):
            inside = [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            inside = node.value
        else:
            inside = []
        known[id(node)] = 1 + sum(_expanded_size(item, known) for item in inside)
    return known[id(node)]


def listed(value: Any) -> Any:
    """Return a list unchanged, and wrap any other value in a list."""
    if isinstance(value, list):
        return value
    return [value]


def validate(model: type[Validated], values: YamlMapping, what: str = "") -> Validated:
    """Validate the values with the model. Report the first error and its location, under the key `what`."""
    try:
        return model.model_validate(values)
    except ValidationError as errors:
        # A misspelt key also causes a missing key, and is the more useful error to report.
        error = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
    # A step with a bracket names a member of a union, and no key.
    path = [step for step in error["loc"] if not (isinstance(step, str) and "[" in step)]
    key = ".".join(step for step in [what, *path] if step and isinstance(step, str))
    if error["type"] == "extra_forbidden":
        problem = f"there is no key {key!r}. {suggest(str(path[-1]), _keys_at(model, path[:-1]))}"
    elif error["type"] == "missing":
        problem = f"the key {key!r} is missing."
    else:
        cause = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        if isinstance(error["input"], dict):
            problem = f"{key}: {cause}."
        else:
            problem = f"{key} is {error['input']!r}: {cause}."
    raise LithierError(f"{values.location_of(path)}: {problem}")


def _keys_at(model: Any, path: list[str | int]) -> list[str]:
    for step in path:
        if step in model.model_fields:
            model = _model_in(model.model_fields[step].annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> Any:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    for argument in get_args(annotation):
        if model := _model_in(argument):
            return model
    return None
