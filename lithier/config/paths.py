"""The keys of a config that name files, which are relative to the config."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lithier.config.loading import OVERRIDE
from lithier.config.yaml_file import Located, Placed

_OF_DATA = ("path", "test")
_OF_METHODS = ("taxonomy", "embeddings", "model")  # these are taken as paths only where one exists


def with_paths_located(entry: Placed, folder: Path, axis: str) -> Placed:
    """With paths that hold from anywhere. One typed on the command line is relative to where it was typed."""
    keys = _OF_DATA if axis == "dataset" else _OF_METHODS

    def located(key: str, value: Any, base: Path) -> Any:
        if isinstance(value, list):
            return [located(key, each, base) for each in value]
        if isinstance(value, Placed):
            return of_mapping(value, base)
        if not isinstance(value, str) or _own_name(key) not in keys:
            return value
        path = base / Path(value).expanduser()
        if axis == "dataset":
            return str(path)
        return Located.of(str(path), value) if path.exists() else value

    def of_mapping(mapping: Placed, base: Path) -> Placed:
        values = {
            key: located(str(key), value, Path() if mapping.place_of([key]).startswith(OVERRIDE) else base)
            for key, value in mapping.items()
        }
        return Placed(values, mapping.place, mapping.places)

    return of_mapping(entry, folder)


def taxonomies_in(key: str, value: Any) -> Iterator[Path]:
    """The files of code trees that a parameter names, however deeply."""
    if isinstance(value, list):
        for each in value:
            yield from taxonomies_in(key, each)
    elif isinstance(value, dict):
        for inner, each in value.items():
            yield from taxonomies_in(str(inner), each)
    elif isinstance(value, str) and _own_name(key) == "taxonomy" and Path(value).is_file():
        yield Path(value)


def _own_name(key: str) -> str:
    """A parameter's name without those of the estimators around it, as in `estimator__taxonomy`."""
    return key.rpartition("__")[2]
