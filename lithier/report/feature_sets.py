"""A table of the features that each method keeps."""

import numpy as np
import pandas as pd

from lithier.config.views import TableSpec
from lithier.report.display import Grid, Shown, label
from lithier.report.pivot import Built


def feature_sets(spec: TableSpec, rows: pd.DataFrame, printed: pd.DataFrame | None) -> Built:
    keys = [*spec.rows, *spec.columns] or ["dataset", "method"]
    rows = rows.drop(columns="features").rename(columns={"kept": "features"})
    data = rows.dropna(subset="features").drop_duplicates(keys)[[*keys, "n_features", "features"]]
    legend = "Features are numbered from 1, best first."
    if rows[["repeat", "fold"]].to_numpy().any():
        legend += " These are the sets of the first split."
    if printed is not None and {"dataset", "method", "features"} <= set(data) & set(printed):
        names = {"features": "published", "n_features": "published_n_features"}
        data = data.merge(printed.rename(columns=names), "left", on=["dataset", "method"])
        data = data[[*keys, "n_features", "features", *names.values()]]
        data["overlap"] = [_jaccard(*sets) for sets in zip(data["features"], data["published"], strict=True)]
        legend += " The overlap is the number of features in both sets over the number in either."
    for method in {"method", "selection"} & set(keys):
        data["features"] = data["features"].mask(data[method] == "none", "")  # as the paper leaves it

    def shown(row: dict) -> list[Shown | str]:
        ours: list[Shown | str] = [
            *(label(row[key]) for key in keys),
            Shown(label(row["n_features"])),
            row["features"],
        ]
        if "published" not in row:
            return ours
        if pd.isna(row["published"]):
            return [*ours, Shown(""), "", Shown("")]
        overlap = "" if np.isnan(row["overlap"]) else f"{row['overlap']:.2f}"
        return [*ours, Shown(label(row["published_n_features"])), row["published"], Shown(overlap)]

    header = [
        *keys,
        "kept",
        "features",
        *["paper: kept", "paper: features", "overlap"] * ("published" in data),
    ]
    return Built(data, Grid(header, [shown(row) for row in data.to_dict("records")]), legend)


def _jaccard(ours: str, theirs: str | float) -> float:
    if not isinstance(theirs, str) or not theirs:
        return np.nan
    first, second = set(ours.split()), set(theirs.split())
    return len(first & second) / len(first | second)
