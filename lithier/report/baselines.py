"""Keep a baseline in a table of a sweep: a named method that lacks the swept parameter."""

from collections.abc import Sequence

import pandas as pd

from lithier.config.cells import NAMES, is_method, is_parameter

NO_VALUE = "n/a"


def names_among(keys: Sequence[str]) -> list[str]:
    """Return the dimensions that name a method whatever its parameters."""
    return [key for key in keys if is_method(key) and key in ("system", *NAMES)]


def lacked_parameters(rows: pd.DataFrame, shown: Sequence[str]) -> list[str]:
    """Return the parameters among these dimensions that some method, named by the others, lacks."""
    parameters = [key for key in shown if is_method(key) and is_parameter(key)]
    return [key for key in parameters if names_among(shown) and _is_lacking(rows, key, shown).any()]


def with_baselines(rows: pd.DataFrame, key: str, shown: Sequence[str], repeat: bool) -> pd.DataFrame:
    """Give the methods without this parameter each of its values, or else `NO_VALUE`."""
    is_lacking = _is_lacking(rows, key, shown)
    values = rows[key].dropna().unique().tolist() if repeat else [NO_VALUE]
    copies = [rows[is_lacking].assign(**{key: value}) for value in values]
    return pd.concat([rows[~is_lacking], *copies], ignore_index=True)


def _is_lacking(rows: pd.DataFrame, key: str, shown: Sequence[str]) -> pd.Series:
    return rows.groupby(names_among(shown))[key].transform("count") == 0
