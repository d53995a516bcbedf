"""Keep a baseline in a table of a sweep: a named method that lacks the swept parameter."""

from collections.abc import Sequence

import pandas as pd

from lithier.config.cells import is_method, is_parameter
from lithier.config.sides import is_baseline

NO_VALUE = "n/a"


def lacked_parameters(rows: pd.DataFrame, shown: Sequence[str]) -> list[str]:
    """Return the parameters among these dimensions that some method, named by the others, lacks."""
    parameters = [key for key in shown if is_method(key) and is_parameter(key)]
    return [key for key in parameters if is_baseline(rows, key, shown).any()]


def with_baselines(rows: pd.DataFrame, key: str, shown: Sequence[str], repeat: bool) -> pd.DataFrame:
    """Give the methods without this parameter each of its values, or else `NO_VALUE`."""
    is_lacking = is_baseline(rows, key, shown)
    values = rows[key].dropna().unique().tolist() if repeat else [NO_VALUE]
    copies = [rows[is_lacking].assign(**{key: value}) for value in values]
    return pd.concat([rows[~is_lacking], *copies], ignore_index=True)
