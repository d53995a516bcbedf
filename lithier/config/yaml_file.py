"""Read YAML as people mean it, within limits, and remember where each key stood."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import yaml

from lithier.errors import LithierError

MAX_CHARACTERS = 200_000
MAX_VALUES = 100_000
_PASTED_SPACES = re.compile(
    r"(?m)(^|:)[ \u00a0-]+"
)  # where a web page leaves no-break spaces, which YAML lacks


class Placed(dict[str, Any]):
    """A mapping that can say where it, and each of its keys, was written."""

    def __init__(self, items: Any = (), place: str = "", places: dict[str, str] | None = None) -> None:
        super().__init__(items)
        self.place, self.places = place, places or {}

    def place_of(self, path: Iterable[str | int] = ()) -> str:
        """The place of the deepest key on this path that was written."""
        place, value = self.place, self
        for step in path:
            if isinstance(value, Placed) and step in value:
                place, value = value.places.get(str(step), place), value[str(step)]
            elif isinstance(value, list) and isinstance(step, int):
                value = value[step]
        return place

    def having(self, key: str, value: Any, place: str) -> "Placed":
        """A copy with this key set, as if it had been written at `place`."""
        return Placed({**self, key: value}, self.place, {**self.places, key: place})


class Located(str):
    """A path that holds from anywhere. Labels show it as it was `written`, and so do not vary."""

    written: str

    @staticmethod
    def of(path: str, written: str) -> "Located":
        """The path that `written` was found to mean."""
        located = Located(path)
        located.written = written
        return located

    def __repr__(self) -> str:
        return repr(self.written)


def as_written(values: Mapping[str, Any]) -> dict[str, Any]:
    """These parameters, with each path as the config has it."""
    return {key: value.written if isinstance(value, Located) else value for key, value in values.items()}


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
    """The value that this YAML spells, with each mapping as a `Placed`. Messages name `source`."""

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
        own, merged = Placed(place=place(node.start_mark)), Placed()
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
        return Placed(merged | own, own.place, merged.places | own.places)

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
