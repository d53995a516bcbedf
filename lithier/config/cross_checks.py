"""Mistakes that no single key shows, found before anything runs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from lithier.config.axes import AXES
from lithier.config.schema import Config
from lithier.config.yaml_file import Placed
from lithier.datasets.published import published_names
from lithier.errors import LithierError, suggest


def check_names(config: Config, written: Placed, cells: Sequence[Mapping[str, Any]], strict: bool) -> None:
    """Every dimension, label and printed table that the config refers to must exist."""
    known = [*sorted({key for cell in cells for key in cell}), "n_classes", "method"]
    labels = {axis: list(dict.fromkeys(cell[axis] for cell in cells)) for axis in (*AXES, "variant")}
    labels["method"] = labels["selection"]
    for path, names in _dimensions_used(config):
        place, in_layout = written.place_of(path), path[0] == "tables" and path[-1] in ("rows", "columns")
        allowed = [*known, "metric", "quantity", "class"] if in_layout else known
        for name in filter(None, names):
            if name not in allowed and (strict or name.partition(".")[0] not in AXES):
                raise LithierError(f"{place}: results have no {name!r}. {suggest(name, allowed)}")
            if strict and isinstance(names, dict) and name in labels and path[0] != "only":
                for value in sorted(set(map(str, names[name])) - set(labels[name])):
                    raise LithierError(
                        f"{place}: no cell has the {name} {value!r}. {suggest(value, labels[name])}"
                    )
    for section, taken in ("tables", ("verdicts", "sensitivity")), ("figures", ("effects",)):
        for name in set(taken) & getattr(config, section).keys() if config.claims else ():
            raise LithierError(
                f"{written.place_of([section, name])}: the claims use the name {name!r}. Choose another."
            )
    printed = {
        ("tables", name): [table.published] for name, table in config.tables.items() if table.published
    }
    printed |= {("claims", name): claim.published for name, claim in config.claims.items()}
    for where, tables in printed.items():
        for table in set(tables) - set(published_names()):
            place = written.place_of([*where, "published"])
            raise LithierError(
                f"{place}: there is no printed table {table!r}. {suggest(table, published_names())}"
            )


def _dimensions_used(config: Config) -> Iterator[tuple[list[str], Collection[str | None]]]:
    for each in config.only:
        yield ["only"], each
    if config.timing:
        yield ["timing", "where"], config.timing.where
    for section in "tables", "figures", "claims":
        for name, spec in getattr(config, section).items():
            for key in (
                "where",
                "rows",
                "columns",
                "pairs",
                "x",
                "lines",
                "subject",
                "against",
                "each",
                "over",
            ):
                is_unused = key == "x" and getattr(spec, "kind", None) != "lines"
                value = None if is_unused else getattr(spec, key, None)
                yield [section, name, key], value if isinstance(value, list | dict) else [value]
