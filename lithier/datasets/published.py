"""The papers' tables, as printed."""

from typing import Literal

import pandas as pd

from lithier.files import shipped


def published_names() -> list[str]:
    """The names of the printed tables, such as `du2018_table2`."""
    return sorted(path.stem for path in shipped("data", "published").glob("*.csv"))


def published(name: str) -> pd.DataFrame:
    """One printed table."""
    return pd.read_csv(
        shipped("data", "published", f"{name}.csv"), dtype={"features": str}, keep_default_na=False
    )


def printed_features(dataset: str, method: str) -> list[int]:
    """The positions, from 0, of the features that Yacob et al. print."""
    sets = pd.concat([published("yacob2012_table3"), published("yacob2012_table4")]).set_index(
        ["dataset", "method"]
    )
    return [int(number) - 1 for number in sets["features"][dataset, method].split()]


def printed(method: Literal["zhou", "hwang", "mohammadi", "mhcc"]) -> str:
    """On the eight sets of Yacob et al., the features that the paper prints for a method."""
    return method
