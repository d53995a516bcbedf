"""Find a config, read it, and apply changes to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lithier.config import axes
from lithier.config.schema import Config
from lithier.config.yaml_file import Placed, parse
from lithier.errors import LithierError, suggest
from lithier.files import shipped
from lithier.formats.decoding import read_text

OVERRIDE = "--set "


def shipped_configs() -> dict[str, Path]:
    """The configs that come with lithier, by name."""
    return {path.stem: path for path in sorted(shipped("configs").glob("*.yaml"))}


def find(name: str) -> Path:
    """The file of that name, or else the shipped config."""
    if Path(name).is_file():
        return Path(name)
    configs = shipped_configs()
    bare = name.removeprefix("configs/").removesuffix(".yaml")
    if bare not in configs:
        raise LithierError(f"{name} is neither a file nor a shipped config. {suggest(bare, configs)}")
    return configs[bare]


def read(path: Path) -> Placed:
    """The mapping that a config file holds."""
    written = parse(read_text(path), str(path))
    if not isinstance(written, Placed):
        raise LithierError(
            f"{path} must hold keys, such as `dataset: newsgroups`. `lithier init` writes a config."
        )
    return written


def overridden(written: Placed, overrides: Sequence[str]) -> Placed:
    """A copy with each `KEY=VALUE` of `--set` applied. A new `repeats` holds for the claims' cells too."""
    keys = {override.partition("=")[0].strip() for override in overrides}
    if "repeats" in keys and "claim_repeats" not in keys:
        written = written.having("claim_repeats", None, OVERRIDE)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise LithierError(f"{OVERRIDE}{override}: expected KEY=VALUE, as in classifier.delta=0.6.")
        place = OVERRIDE + override
        written = changed(written, key.strip(), parse(text, place, by_line=False), place)
    return written


def changed(written: Placed, key: str, value: Any, place: str) -> Placed:
    """A copy with one dotted key set. Under an axis, it is set in each entry that takes it."""
    head, _, rest = key.partition(".")
    if not rest:
        return written.having(head, value, place)
    if head not in axes.AXES:
        inner = written.get(head)
        return written.having(
            head, changed(inner if isinstance(inner, Placed) else Placed(), rest, value, place), place
        )
    found = axis_entries(written, head)
    if key == "dataset.path":
        found = [entry.having("name", "file", place) for entry in found]
    # If none takes it, all get it, and validation names the nearest key.
    takers = [axes.takes(head, entry, rest) for entry in found]
    found = [
        _one_split(entry, rest).having(rest, value, place) if taken or not any(takers) else entry
        for entry, taken in zip(found, takers, strict=True)
    ]
    return written.having(head, found, written.place_of([head]))


def axis_entries(written: Placed, axis: str) -> list[Placed]:
    """The entries under an axis, or its default."""
    default = [] if axis == "dataset" else Config.model_fields[axis].default
    return axes.entries(axis, written.get(axis, default), written.place_of([axis]))


def _one_split(entry: Placed, key: str) -> Placed:
    """A new way to split replaces the old one."""
    ways = ("train_share", "folds", "test")
    kept = {name: value for name, value in entry.items() if key not in ways or name not in ways}
    return Placed(kept, entry.place, entry.places)
