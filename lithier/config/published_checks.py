"""Find the files of printed values that a config names, and check that they fit its cells."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from lithier.config.cells import AXES, BASE, TUNED, Cell, Dimensions, fits, is_method, is_parameter
from lithier.config.metrics import shares_among
from lithier.config.published import SAVINGS, PublishedTable, comparable, describe_ignored, read_published
from lithier.config.schema import OWN_METRICS, SHARES, ClaimSpec, Config, FigureSpec, TableSpec
from lithier.config.yaml_file import YamlMapping
from lithier.datasets.catalogue import shipped_tables
from lithier.errors import LithierError, quoted_list, suggest, warn
from lithier.formats.table import fold

if TYPE_CHECKING:
    from lithier.statistics.scorers import Scorer

# The columns of which a file needs one, by the kind of table or figure. Other kinds take none.
_NEEDED = {
    "pivot": ("value", "n_features"),
    "ttest": ("t",),
    "change": SAVINGS,
    "features": ("features",),
    "distances": ("features",),
    "cut": ("n_features", "features"),
}
_SUMMARIES = ("total", "mean", "average")  # rows that are no method
_Spec = TableSpec | FigureSpec | ClaimSpec


def load_published(
    config: Config,
    written: YamlMapping,
    folder: Path,
    cells: Sequence[Cell],
    as_written: Sequence[Cell],
    scorers: Mapping[str, "Scorer"],
) -> dict[str, PublishedTable]:
    """Return the files that tables, figures and claims name, by those names.

    The values speak of the data of the cells `as_written`, and not of any that `--set` puts in its place.
    """
    sources = {_source_of(cell) for cell in as_written or cells}
    choices = {id(cell.dataset): cell for cell in cells}.values()
    tables: dict[str, PublishedTable] = {}
    uses, doubts = list(_uses(config)), []
    dimensions = [cell.dimensions() for cell in (*cells, *as_written) if uses and not cell.repeat + cell.fold]
    spoken_of = [
        cell for cell in cells if uses and not cell.repeat + cell.fold and _source_of(cell) in sources
    ]
    running = [cell.dimensions() for cell in spoken_of]
    labels = _labels_by_dimension(dimensions) | {"metric": {*OWN_METRICS, *scorers}}
    for keys, spec, name in uses:
        location = written.location_of([*keys, "published"])
        beside = (Path() if location.startswith("--set") else folder) / Path(name).expanduser()
        # A shipped table is found from anywhere, so that a shipped config can be copied.
        path = beside if beside.is_file() else shipped_tables().get(Path(name).stem)
        if path is None:
            raise LithierError(f"{location}: there is no file {beside}. Its path is relative to the config.")
        is_shipped = path.resolve() in map(Path.resolve, shipped_tables().values())
        if not is_shipped:  # those have only lithier's own metrics
            from lithier.statistics.scorers import scorer_names  # slow to import

            labels["metric"].update(scorer_names())
        datasets = frozenset(
            cell.dataset.label
            for cell in choices
            if _source_of(cell) in sources and (cell.dataset.is_from_paper or not is_shipped)
        )
        if name not in tables:
            table = read_published(path, labels)
            quoted = {} if is_shipped else _methods_not_run(table, labels)
            tables[name] = table._replace(
                datasets=datasets, quoted=quoted, shares=(*SHARES, *shares_among(scorers))
            )
        if isinstance(spec, TableSpec):
            _check_where(spec, tables[name], labels, written.location_of([*keys, "where"]))
        if path == beside:
            _check_rows(tables[name], spec, labels["metric"])
            try:
                doubts += _check(tables[name], spec, dimensions)
                _check_told_apart(tables[name], spec, running)
            except LithierError as error:
                raise LithierError(f"{location}: {error}") from error
    for doubt in dict.fromkeys(doubts):
        warn(doubt)
    return tables


def _labels_by_dimension(cells: Sequence[Dimensions]) -> dict[str, set[str]]:
    labels: dict[str, set[str]] = {}
    for cell in cells:
        for key, value in cell.items():
            if isinstance(value, str):
                labels.setdefault(key, set()).add(value)
    return labels


def _methods_not_run(table: PublishedTable, labels: Mapping[str, set[str]]) -> dict[str, list[str]]:
    keys = [key for key in table.label_columns if is_method(key) and not is_parameter(key) and key in labels]
    not_run = {}
    for key in keys:
        ours = set(map(comparable, ["", *labels[key]]))
        others = [label for label in table.values[key].unique() if comparable(label) not in ours]
        not_run[key] = [label for label in others if fold(label) not in _SUMMARIES]
    return not_run


def _check_where(
    spec: TableSpec, table: PublishedTable, labels: Mapping[str, set[str]], location: str
) -> None:
    """Raise an error if a table's `where` names a method that is neither run nor quoted."""
    for key, wanted in spec.where.items():
        known = [*sorted(labels.get(key, ())), *table.quoted.get(key, ())]
        absent = [name for name in map(str, wanted) if name not in known]
        if absent and is_method(key) and not is_parameter(key):
            raise LithierError(
                f"{location}: no cell has the {key} {absent[0]!r}. {suggest(absent[0], known)}"
            )


def _uses(config: Config) -> Iterator[tuple[list[str], _Spec, str]]:
    for section in "tables", "figures":
        for name, view in getattr(config, section).items():
            if view.published:
                yield [section, name], view, view.published
    for name, claim in config.claims.items():
        yield from ((["claims", name], claim, file) for file in claim.published)


def _source_of(cell: Cell) -> str:
    return repr([cell.dataset.name, *map(cell.dataset.parameters.get, ("path", "sha256", "openml", "test"))])


def _check_rows(table: PublishedTable, spec: _Spec, metrics: Collection[str]) -> None:
    """Raise an error, with its line, for a row whose metric is unknown or whose score is out of scale."""
    for line, metric in table.values.get("metric", pd.Series()).items():
        if not metric:
            raise LithierError(
                f"{table.path}, line {line}: there is no metric. Delete the row if it is a total."
            )
        if metric not in metrics:
            hint = suggest(metric, sorted(metrics))
            raise LithierError(f"{table.path}, line {line}: there is no metric {metric!r}. {hint}")
    if isinstance(spec, ClaimSpec):
        table.in_long_form(spec.metric)
    elif isinstance(spec, TableSpec) and spec.kind == "pivot":
        table.in_long_form(spec.shown_metrics[0])


def _check(table: PublishedTable, spec: _Spec, cells: Sequence[Dimensions]) -> list[str]:
    """Raise an error if the file cannot stand beside this table, figure or claim, and return any warnings."""
    values, name = table.values, table.path.name
    needed: tuple[str, ...]
    if isinstance(spec, ClaimSpec):
        needed = ("n_features", "features") if spec.kind == "finds" else ("value", "n_features", *SAVINGS)
    elif not (needed := _NEEDED.get(spec.kind, ())):
        raise LithierError(f"a {spec.kind} table shows no printed values.")
    if values.empty:
        raise LithierError(f"{name} has no values.")
    if not set(needed) & set(values):
        raise LithierError(
            f"{name} needs a column {needed[0]!r}. It has {quoted_list([*values, *table.ignored], most=30)}."
        )
    tuned = {f"tuned.{key}" for cell in cells for key, value in cell.items() if value == TUNED}
    known = sorted(
        {*(key for cell in cells for key in cell), *tuned, "n_classes", "metric", "class", "baseline"}
    )
    for column in table.label_columns:
        if column not in known:
            raise LithierError(
                f"{name} has a column {column!r}, which results do not. {suggest(column, known)}"
            )
    if isinstance(spec, TableSpec) and spec.kind == "pivot":
        shown = spec.shown_metrics
        if "value" in values and "metric" not in values and len(shown) > 1:
            raise LithierError(f"the table shows several metrics, so {name} needs a column 'metric'.")
        if not set(printed := table.in_long_form(shown[0]).values["metric"].unique()) & set(shown):
            raise LithierError(
                f"{name} has {quoted_list(printed)}, and the table's `metrics` are {quoted_list(shown)}."
            )
    return _check_labels(table, spec, cells)


def _keys_in_both(table: PublishedTable, cells: Sequence[Dimensions]) -> list[str]:
    """Return the file's columns of labels that cells have. They do not know `n_classes` yet."""
    return [key for key in table.label_columns if key != "n_classes" and any(key in cell for cell in cells)]


def _covered_by(spec: _Spec, cells: Sequence[Dimensions]) -> list[Dimensions]:
    where = {key: labels for key, labels in spec.where.items() if key != "n_classes"}
    return [cell for cell in cells if fits(cell, where)]


def _labels_of(row: Dimensions, keys: Sequence[str]) -> tuple[str, ...]:
    return tuple(comparable(row.get(key, "")) for key in keys)


def _check_told_apart(table: PublishedTable, spec: _Spec, cells: Sequence[Dimensions]) -> None:
    """Raise an error if one printed value would stand for several of the cells that run."""
    if "n_classes" in table.values:
        return
    if isinstance(spec, ClaimSpec):
        varied = {*AXES, "system"}
        covered = [cell for cell in _covered_by(spec, cells) if fits(cell, spec.subject)]
    elif isinstance(spec, TableSpec) and spec.kind == "pivot":
        varied = {*spec.rows, *spec.columns}
        covered = _covered_by(spec, cells)
    else:
        return
    keys = _keys_in_both(table, cells)
    base = [cell for cell in covered if cell["variant"] == BASE]
    n_distinct = len({_labels_of(cell, keys) for cell in base})
    for key in sorted(varied - {*keys}):
        if len({(_labels_of(cell, keys), cell.get(key)) for cell in base}) > n_distinct:
            raise LithierError(
                f"the cells differ in {key}, so {table.path.name} needs a column {key!r}, "
                f"or this needs a `where`.{describe_ignored(table.ignored)}"
            )


def _check_labels(table: PublishedTable, spec: _Spec, cells: Sequence[Dimensions]) -> list[str]:
    name = table.path.name
    keys = _keys_in_both(table, cells)
    covered = _covered_by(spec, cells)

    def describe(rows: Sequence[Dimensions], keys: Sequence[str]) -> str:
        distinct = {key: dict.fromkeys(str(row[key]) for row in rows if key in row) for key in keys}
        return "; ".join(f"{key} {quoted_list(found, most=30)}" for key, found in distinct.items())

    printed = [{key: row[key] for key in keys} for _, row in table.values.iterrows()]
    printed_labels = {_labels_of(row, keys) for row in printed}
    covered_labels = {_labels_of(cell, keys) for cell in covered}
    # A study's own systems need not be in print, and those in print need not be run.
    quotes_systems = isinstance(spec, TableSpec) and bool(table.quoted.get("system"))
    if covered and not printed_labels & covered_labels and not quotes_systems:
        raise LithierError(
            f"no row of {name} matches a cell. It has {describe(printed, keys)}. "
            f"The cells have {describe(covered, keys)}."
        )
    # A paper may have methods that the study lacks, so a label is suspect only if missed or nearly right.
    is_covered = covered_labels <= printed_labels or "system" in keys
    doubts = []
    for key in keys:
        ours = {comparable(cell.get(key, "")) for cell in cells}
        if unknown := [
            row
            for row in printed
            if comparable(row[key]) not in ours
            and (
                not is_covered or get_close_matches(str(row[key]).lower(), list(map(str.lower, ours)), 1, 0.8)
            )
        ]:
            doubts.append(
                f"No cell has the {describe(unknown, [key])} of {name}. "
                f"The cells have {describe(cells, [key])}."
            )
    return doubts
