"""Change keys of a config as it is written. `--set`, variants and systems are all lists of such changes."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from lithier.config.cells import AXES, BASE, METHOD_AXES
from lithier.config.data_keys import ORIGIN_KEYS, REMOTE_KEYS
from lithier.config.grid import accepts_key, parse_entries
from lithier.config.schema import Config
from lithier.config.yaml_file import YamlMapping, parse
from lithier.errors import LithierError

OVERRIDE = "--set "


def apply_variants(written: YamlMapping) -> dict[str, YamlMapping]:
    """Return the config as it is, and as each of its variants changes it."""
    variants = {BASE: written}
    for name, changes in written.get("variants", {}).items():
        variants[name] = written
        for key, value in changes.items():
            location = written.location_of(["variants", name, key])
            if name == BASE or key.partition(".")[0] not in AXES:
                raise LithierError(
                    f"{location}: a variant changes {', '.join(AXES)}, and is not named {BASE!r}."
                )
            variants[name] = with_key_set(variants[name], key, value, location)
    return variants


def apply_systems(written: YamlMapping) -> dict[str | None, YamlMapping]:
    """Return the config as each of its systems changes it. Without systems it is one grid, of no name."""
    if not _has_systems(written):
        return {None: written}
    shared = written.with_key("systems", {}, written.location)
    grids: dict[str | None, YamlMapping] = {}
    for name, changes in written["systems"].items():
        grids[name] = shared
        for key, value in changes.items():
            location = written.location_of(["systems", name, key])
            if key.partition(".")[0] not in METHOD_AXES:
                raise LithierError(
                    f"{location}: a system sets {', '.join(METHOD_AXES)}, and not {key!r}. "
                    "All systems run on the config's data."
                )
            grids[name] = with_key_set(grids[name], key, value, location)
    return grids


def _has_systems(written: YamlMapping) -> bool:
    """Return whether there are systems of the right form. The schema rejects any other."""
    systems = written.get("systems")
    if not systems or not isinstance(systems, YamlMapping):
        return False
    return all(isinstance(changes, YamlMapping) for changes in systems.values())


def apply_overrides(written: YamlMapping, overrides: Sequence[str]) -> YamlMapping:
    """Return a copy with each `KEY=VALUE` of `--set` applied. A new `repeats` applies to claims too."""
    keys = {override.partition("=")[0].strip() for override in overrides}
    if "repeats" in keys and "claim_repeats" not in keys:
        written = written.with_key("claim_repeats", None, OVERRIDE)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise LithierError(f"{OVERRIDE}{override}: expected KEY=VALUE, as in classifier.delta=0.6.")
        location = OVERRIDE + override
        value = parse(text, location, by_line=False)
        written = with_key_set(written, key.strip(), value, location)
    return written


def with_key_set(written: YamlMapping, key: str, value: Any, location: str) -> YamlMapping:
    """Return a copy with one dotted key set. Under an axis, it is set in each entry that accepts it."""
    head, _, rest = key.partition(".")
    if head in METHOD_AXES and _has_systems(written):
        return _set_in_systems(written, key, value, location)
    if not rest:
        return written.with_key(head, value, location)
    if head not in AXES:
        return _set_inside(written, head, rest, value, location)
    return _set_in_entries(written, head, rest, value, location)


def _set_in_entries(written: YamlMapping, axis: str, key: str, value: Any, location: str) -> YamlMapping:
    """Set a key in each of an axis's entries that accepts it."""
    entries = axis_entries(written, axis)
    if axis == "dataset" and key in ORIGIN_KEYS:
        entries = [_without_old_origin(entry, key).with_key("name", "file", location) for entry in entries]
    # If no entry accepts the key, set it in all of them, so that validation suggests the nearest key.
    accepts = [accepts_key(axis, entry, key) for entry in entries]
    changed = []
    for entry, accepted in zip(entries, accepts, strict=True):
        if accepted or not any(accepts):
            entry = _without_old_split(entry, key).with_key(key, value, location)
        changed.append(entry)
    return written.with_key(axis, changed, written.location_of([axis]))


def _set_inside(written: YamlMapping, section: str, key: str, value: Any, location: str) -> YamlMapping:
    """Set a key inside a section. Inside one system or variant, it is one more of its changes."""
    inner = written.get(section)
    if not isinstance(inner, YamlMapping):
        inner = YamlMapping()
    name, _, change = key.partition(".")
    if section not in ("systems", "variants") or not change:
        return written.with_key(section, with_key_set(inner, key, value, location), location)
    if name not in inner:
        nearest = get_close_matches(name, inner, n=1, cutoff=0.65)
        if nearest:
            raise LithierError(f"{location}: `{section}` has no {name!r}. Did you mean {nearest[0]!r}?")
    if not isinstance(inner.get(name), YamlMapping):
        written = written.with_key(section, inner.with_key(name, YamlMapping(), location), location)
    return _with_last_change(written, section, name, change, value, location)


def _set_in_systems(written: YamlMapping, key: str, value: Any, location: str) -> YamlMapping:
    """Make a change of method the last one of each system that accepts it, or else of all."""
    axis, _, parameter = key.partition(".")
    reached = []
    for system, grid in apply_systems(written).items():
        if parameter and any(accepts_key(axis, entry, parameter) for entry in axis_entries(grid, axis)):
            reached.append(str(system))
    for name in reached or list(written["systems"]):
        written = _with_last_change(written, "systems", name, key, value, location)
    return written


def _with_last_change(
    written: YamlMapping, section: str, name: str, key: str, value: Any, location: str
) -> YamlMapping:
    """Add a change to one system or variant. A whole axis replaces the earlier changes of its parameters."""
    named = written[section]
    changes = named[name]
    kept = {old: setting for old, setting in changes.items() if old != key and not old.startswith(f"{key}.")}
    changes = changes.with_items(kept).with_key(key, value, location)
    named = named.with_key(name, changes, named.location_of([name]))
    return written.with_key(section, named, written.location_of([section]))


def _without_old_origin(entry: YamlMapping, key: str) -> YamlMapping:
    """Remove what says where the entry's data is, as `key` takes its place."""
    old = {"path", *REMOTE_KEYS}
    if key == "url":
        old.remove("sha256")  # it may have been set first, or the same file may have moved
    return entry.with_items({name: value for name, value in entry.items() if name not in old})


def _without_old_split(entry: YamlMapping, key: str) -> YamlMapping:
    """Remove the entry's split options if `key` sets a new one."""
    ways = ("train_share", "folds", "fold", "test")
    if key not in ways:
        return entry
    return entry.with_items({name: value for name, value in entry.items() if name not in ways})


def axis_entries(written: YamlMapping, axis: str) -> list[YamlMapping]:
    """Return the entries under an axis, or its default."""
    default = [] if axis == "dataset" else Config.model_fields[axis].default
    return parse_entries(axis, written.get(axis, default), written.location_of([axis]))
