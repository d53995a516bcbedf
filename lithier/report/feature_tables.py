"""Tables of what selectors did: the features that each kept, and the sums behind MHCC's cut."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from lithier.config.published import n_features_in
from lithier.config.schema import TableSpec
from lithier.config.sides import SPLIT
from lithier.report import closeness
from lithier.report.display import (
    DisplayRow,
    DisplayTable,
    ReportTable,
    Style,
    TableCell,
    join_with_and,
    label,
)
from lithier.report.t_test import PairedTests

_PUBLISHED_COLUMNS = {"features": "published", "n_features": "published_n_features"}
_EMPTY = "no feature is kept"
_UNLISTED = "no set to list: the columns are new ones, or terms"


def feature_sets(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, paired_tests: PairedTests, style: Style
) -> ReportTable:
    """Tabulate the features that each method kept in the first split, beside the paper's if it has them."""
    row_keys = [key for key in spec.rows if key != "features"]
    column_keys = [key for key in spec.columns if key != "features"]
    if not row_keys and not column_keys:
        row_keys = ["dataset"]
        column_keys = ["selection"]
    keys = [*row_keys, *column_keys]
    first_splits = rows.dropna(subset="n_features").drop_duplicates(keys).reset_index(drop=True)
    keeps_all = first_splits["selection"] == "none"
    data = first_splits[[*keys, "n_features"]].assign(features=first_splits.get("kept"))
    legend = _describe_order(first_splits[data["features"].notna() & ~keeps_all], style)
    if rows[SPLIT].to_numpy().any():
        legend += " These are the sets of the first split."
    nearness = None
    if printed is not None and "features" in printed and "selection" in set(keys) & set(printed):
        data = _with_printed_sets(data, printed, keys)
        nearness = closeness.of_sets(data["features"], data["published"])
    data["ranked"] = first_splits.get("ranked")
    sets = zip(data["features"], data["n_features"], strict=True)
    data["note"] = [_feature_set_note(features, n_features) for features, n_features in sets]
    if "selection" in keys:
        data["features"] = data["features"].mask(keeps_all, "")  # as the paper leaves it
    return ReportTable(data, _sets_grid(data, row_keys, column_keys, style), legend, nearness)


def _with_printed_sets(data: pd.DataFrame, printed: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    shared = [key for key in keys if key in printed]
    printed = printed.assign(n_features=n_features_in(printed))[[*shared, *_PUBLISHED_COLUMNS]]
    data = data.merge(printed.rename(columns=_PUBLISHED_COLUMNS), "left", on=shared)
    pairs = zip(data["features"], data["published"], strict=True)
    return data.assign(overlap=[_jaccard(ours, theirs) for ours, theirs in pairs])


def _describe_order(sets: pd.DataFrame, style: Style) -> str:
    """Say how the listed features are ordered, since not every selector ranks them."""
    if "ranked" not in sets or not sets["ranked"].astype(bool).any():
        return "Features are numbered from 1, and listed in the order of the columns."
    ranked = sets["ranked"].astype(bool)
    if ranked.all():
        return "Features are numbered from 1, best first."
    unranked = join_with_and(style.name(name) for name in sets.loc[~ranked, "selection"].unique())
    return f"Features are numbered from 1, best first; but for {unranked}, in the order of the columns."


def _feature_set_note(features: object, n_features: int) -> str:
    if n_features == 0:
        return _EMPTY
    if not isinstance(features, str):
        return _UNLISTED
    return ""


def _sets_grid(
    data: pd.DataFrame, row_keys: Sequence[str], column_keys: Sequence[str], style: Style
) -> DisplayTable:
    """Give each method two columns: the number of features that it keeps, and their list."""
    cells: dict[tuple, dict[tuple, TableCell]] = {}
    for row in data.to_dict("records"):
        line = cells.setdefault(tuple(row[key] for key in row_keys), {})
        method = tuple(row[key] for key in column_keys)
        size, features = _set_cells(row)
        line[*method, "kept"] = size
        line[*method, "features"] = features
    return DisplayTable.crossed(row_keys, cells, style).without_empty_columns()


def _set_cells(row: Mapping[str, Any]) -> tuple[TableCell, TableCell]:
    size = TableCell(label(row["n_features"]))
    features = TableCell(row["features"])
    if row["note"]:
        features = TableCell(f"({row['note']})")
    if pd.isna(row.get("published")):
        return size, features
    return (
        size._replace(printed=label(row["published_n_features"])),
        features._replace(printed=row["published"]),
    )


def _jaccard(kept: object, published: object) -> float:
    if not isinstance(kept, str) or not isinstance(published, str) or not published:
        return np.nan
    ours = set(kept.split())
    theirs = set(published.split())
    return len(ours & theirs) / len(ours | theirs)


def distances(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, paired_tests: PairedTests, style: Style
) -> ReportTable:
    """Tabulate MHCC's ranking in the one cell of `rows`, with the differences that it accumulates."""
    cell = rows.iloc[0]
    outline = cell["outline"]
    data = pd.DataFrame(
        {
            "rank": np.arange(1, len(outline["ranking"]) + 1),
            "feature": outline["numbers"],
            "name": outline["ranking"],
            "information": outline["information"],
        }
    )
    data["difference"] = pd.Series(np.diff(outline["distances"], prepend=0))
    data["distance"] = pd.Series(outline["distances"], dtype=float)
    nearness = None
    if printed is not None:
        listed = printed["features"].iloc[0].split()
        order = pd.to_numeric(pd.Series(listed, dtype=object), errors="coerce")
        data["published"] = order
        our_ranks = order.map(data.set_index("feature")["rank"])
        nearness = closeness.of_counts(our_ranks, data["rank"], "ranks")
    header = ["ranked feature", "name", "mutual information", "difference", "Manhattan distance"]
    grid = DisplayTable(header, [_distance_row(row, style) for row in data.to_dict("records")])
    rows_used = "the first split's training rows"
    if cell["split"] == "yacob2012":
        rows_used = "all rows"
    sign = ""
    if cell.get("selection.differences") == "absolute":
        sign = ", without its sign"
    legend = (
        f"{style.name(cell['selection'])} on {rows_used} of {style.name(cell['dataset'])}. Features are "
        "numbered from 1, best first. A difference is the feature's information less the next one's, in "
        f"bits{sign}. A distance is the sum of the differences so far."
    )
    return ReportTable(data, grid, legend, nearness)


def _distance_row(row: Mapping[str, Any], style: Style) -> DisplayRow:
    feature = TableCell(str(row["feature"]))
    if pd.notna(row.get("published")):
        feature = feature._replace(printed=label(row["published"]))
    numbers = [TableCell(style.score(row[key])) for key in ("information", "difference", "distance")]
    return [feature, str(row["name"]), *numbers]
