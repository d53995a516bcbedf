"""A table of the features that each method keeps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lithier.config.views import TableSpec
from lithier.report.display import Built, Grid, GridRow, Shown, Style, enumeration, label, number
from lithier.report.evidence import Evidence
from lithier.report.frames import SPLIT

_PRINTED = {"features": "published", "n_features": "published_n_features"}
_EMPTY, _UNLISTED = "no feature is kept", "no set to list: the columns are new ones, or terms"


def feature_sets(
    spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None, evidence: Evidence, style: Style
) -> Built:
    """The first split's kept set of each method, beside the paper's if there is one."""
    keys = [key for key in [*spec.rows, *spec.columns] if key != "features"] or ["dataset", "method"]
    firsts = rows.dropna(subset="n_features").drop_duplicates(keys).reset_index(drop=True)
    data = firsts[[*keys, "n_features"]].assign(features=firsts.get("kept"))
    legend = _order(firsts[data["features"].notna() & (firsts["selection"] != "none")], style)
    if rows[SPLIT].to_numpy().any():
        legend += " These are the sets of the first split."
    if printed is not None and {"dataset", "method", "features"} <= set(data) & set(printed):
        data = data.merge(printed.rename(columns=_PRINTED), "left", on=["dataset", "method"])
        data = data[[*keys, "n_features", "features", *_PRINTED.values()]]
        data["overlap"] = list(map(_jaccard, data["features"], data["published"]))
        legend += " The overlap is the number of features in both sets over the number in either."
    data["ranked"] = firsts.get("ranked")
    data["note"] = list(map(_note, data["features"], data["n_features"]))
    if {"method", "selection"} & set(keys):
        data["features"] = data["features"].mask(firsts["selection"] == "none", "")  # as the paper leaves it
    header = [*map(style.name, keys), "kept", "features"]
    if "published" in data:
        header += ["paper: kept", "paper: features", "overlap"]
    return Built(data, Grid(header, [_shown(row, keys, style) for _, row in data.iterrows()]), legend)


def _order(sets: pd.DataFrame, style: Style) -> str:
    """What the order of the listed features means. Not every selector ranks them."""
    ranked = sets["ranked"].astype(bool) if "ranked" in sets else pd.Series(False, sets.index)
    if not ranked.any():
        return "Features are numbered from 1, and listed in the order of the columns."
    if ranked.all():
        return "Features are numbered from 1, best first."
    unranked = enumeration(map(style.name, sets.loc[~ranked, "selection"].unique()))
    return f"Features are numbered from 1, best first; but for {unranked}, in the order of the columns."


def _note(features: object, n_features: int) -> str:
    if n_features == 0:
        return _EMPTY
    return "" if isinstance(features, str) else _UNLISTED


def _shown(row: pd.Series, keys: Sequence[str], style: Style) -> GridRow:
    features = f"({row['note']})" if row["note"] else row["features"]
    ours: GridRow = [*(style.name(row[key]) for key in keys), Shown(label(row["n_features"])), features]
    if "published" not in row:
        return ours
    if pd.isna(row["published"]):
        return [*ours, Shown(""), "", Shown("")]
    overlap = Shown(number(row["overlap"], decimals=2))
    return [*ours, Shown(label(row["published_n_features"])), row["published"], overlap]


def _jaccard(ours: object, theirs: object) -> float:
    if not isinstance(ours, str) or not isinstance(theirs, str) or not theirs:
        return np.nan
    first, second = set(ours.split()), set(theirs.split())
    return len(first & second) / len(first | second)
