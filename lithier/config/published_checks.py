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
    uses = list(_uses(config))
    if not uses:
        return {}
    sources = {_source_of(cell) for cell in as_written or cells}
    first_splits = [cell for cell in cells if _is_first_split(cell)]
    running = [cell.dimensions() for cell in first_splits if _source_of(cell) in sources]
    dimensions = [cell.dimensions() for cell in (*cells, *as_written) if _is_first_split(cell)]
    labels = _labels_by_dimension(dimensions) | {"metric": {*OWN_METRICS, *scorers}}
    by_dataset = {id(cell.dataset): cell for cell in cells}
    spoken_of = [cell.dataset for cell in by_dataset.values() if _source_of(cell) in sources]

    tables: dict[str, PublishedTable] = {}
    doubts = []
    for keys, spec, name in uses:
        location = written.location_of([*keys, "published"])
        base = Path() if location.startswith("--set") else folder
        beside = base / Path(name).expanduser()
        path = _find_file(name, beside, location)
        is_shipped = any(path.resolve() == shipped.resolve() for shipped in shipped_tables().values())
        if not is_shipped:  # those have only lithier's own metrics
            from lithier.statistics.scorers import scorer_names  # slow to import

            labels["metric"].update(scorer_names())
        if name not in tables:
            table = read_published(path, labels)
            datasets = frozenset(data.label for data in spoken_of if data.is_from_paper or not is_shipped)
            quoted = {} if is_shipped else _methods_not_run(table, labels)
            tables[name] = table._replace(
                datasets=datasets, quoted=quoted, shares=(*SHARES, *shares_among(scorers))
            )
        if isinstance(spec, TableSpec):
            _check_where(spec, tables[name], labels, written.location_of([*keys, "where"]))
        if path == beside:
            _check_rows(tables[name], spec, labels["metric"])
            try:
                _check_columns(tables[name], spec, dimensions)
                doubts += _check_labels(tables[name], spec, dimensions)
                _check_told_apart(tables[name], spec, running)
            except LithierError as error:
                raise LithierError(f"{location}: {error}") from error
    for doubt in dict.fromkeys(doubts):
        warn(doubt)
    return tables


def _is_first_split(cell: Cell) -> bool:
    return cell.repeat == 0 and cell.fold == 0


def _find_file(name: str, beside: Path, location: str) -> Path:
    """Return the file beside the config, or else a shipped table, so that a shipped config can be copied."""
    if beside.is_file():
        return beside
    shipped = shipped_tables().get(Path(name).stem)
    if shipped is None:
        raise LithierError(f"{location}: there is no file {beside}. Its path is relative to the config.")
    return shipped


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
        ours = {comparable(label) for label in ["", *labels[key]]}
        others = [label for label in table.values[key].unique() if comparable(label) not in ours]
        not_run[key] = [label for label in others if fold(label) not in _SUMMARIES]
    return not_run


def _check_where(
    spec: TableSpec, table: PublishedTable, labels: Mapping[str, set[str]], location: str
) -> None:
    """Raise an error if a table's `where` names a method that is neither run nor quoted."""
    for key, wanted in spec.where.items():
        known = [*sorted(labels.get(key, ())), *table.quoted.get(key, ())]
        absent = [str(name) for name in wanted if str(name) not in known]
        if absent and is_method(key) and not is_parameter(key):
            raise LithierError(
                f"{location}: no cell has the {key} {absent[0]!r}. {suggest(absent[0], known)}"
            )


def _uses(config: Config) -> Iterator[tuple[list[str], _Spec, str]]:
    """Yield each place that names a file: its keys in the config, its spec, and the file's name."""
    for section in "tables", "figures":
        for name, view in getattr(config, section).items():
            if view.published:
                yield [section, name], view, view.published
    for name, claim in config.claims.items():
        for file in claim.published:
            yield ["claims", name], claim, file


def _source_of(cell: Cell) -> str:
    origin = [cell.dataset.parameters.get(key) for key in ("path", "sha256", "openml", "test")]
    return repr([cell.dataset.name, *origin])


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
    # `in_long_form` checks the scale.
    if isinstance(spec, ClaimSpec):
        table.in_long_form(spec.metric)
    elif isinstance(spec, TableSpec) and spec.kind == "pivot":
        table.in_long_form(spec.shown_metrics[0])


def _needed_columns(spec: _Spec) -> tuple[str, ...]:
    """Return the columns of which the file needs one."""
    if not isinstance(spec, ClaimSpec):
        return _NEEDED.get(spec.kind, ())
    if spec.kind == "finds":
        return "n_features", "features"
    return "value", "n_features", *SAVINGS


def _check_columns(table: PublishedTable, spec: _Spec, cells: Sequence[Dimensions]) -> None:
    """Raise an error if the file's columns do not suit this table, figure or claim."""
    values = table.values
    name = table.path.name
    needed = _needed_columns(spec)
    if not needed:
        raise LithierError(f"a {spec.kind} table shows no printed values.")
    if values.empty:
        raise LithierError(f"{name} has no values.")
    if not set(needed) & set(values):
        raise LithierError(
            f"{name} needs a column {needed[0]!r}. It has {quoted_list([*values, *table.ignored], most=30)}."
        )
    tuned = {f"tuned.{key}" for cell in cells for key, value in cell.items() if value == TUNED}
    keys = {key for cell in cells for key in cell}
    known = sorted({*keys, *tuned, "n_classes", "metric", "class", "baseline"})
    for column in table.label_columns:
        if column not in known:
            raise LithierError(
                f"{name} has a column {column!r}, which results do not. {suggest(column, known)}"
            )
    if isinstance(spec, TableSpec) and spec.kind == "pivot":
        shown = spec.shown_metrics
        if "value" in values and "metric" not in values and len(shown) > 1:
            raise LithierError(f"the table shows several metrics, so {name} needs a column 'metric'.")
        printed = table.in_long_form(shown[0]).values["metric"].unique()
        if set(printed).isdisjoint(shown):
            raise LithierError(
                f"{name} has {quoted_list(printed)}, and the table's `metrics` are {quoted_list(shown)}."
            )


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
    """Raise an error if no row matches a cell, and return warnings on labels that may be misspelt."""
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
        unknown = [row for row in printed if comparable(row[key]) not in ours]
        if is_covered:
            lowered = [label.lower() for label in ours]
            unknown = [
                row for row in unknown if get_close_matches(str(row[key]).lower(), lowered, n=1, cutoff=0.8)
            ]
        if unknown:
            doubts.append(
                f"No cell has the {describe(unknown, [key])} of {name}. "
                f"The cells have {describe(cells, [key])}."
            )
    return doubts
