"""Every method of selecting columns, tried and checked on one table."""

from collections.abc import Iterator
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lithier.errors import LithierError, warn
from lithier.registry import Kind, of_kind
from lithier.selection.check import Checked, Folds
from lithier.selection.columns import ColumnSelector, typed_columns
from lithier.selection.logistic import LogisticSelector, count_coefficients

_MOST_COEFFICIENTS = 200  # beyond this, the logistic regressions would take longer than all the rest


class Trial(NamedTuple):
    """One method's result on the whole table, and its check."""

    method: str
    selected: list[str]
    seconds: float  # to select, without the check
    checked: Checked


def make_selector(method: str, n_jobs: int, **settings: Any) -> ColumnSelector:
    """The column selector of this name in the registry. One that has no use for `n_jobs` goes without."""
    selector = of_kind(Kind.COLUMN_SELECTOR)[method].load()(**settings)
    return selector.set_params(n_jobs=n_jobs) if "n_jobs" in selector.get_params() else selector


def contenders(n_jobs: int) -> dict[str, ColumnSelector]:
    """Each column selector at its defaults, and `conditional` also with `smallest`, by name."""
    selectors = {method: make_selector(method, n_jobs) for method in of_kind(Kind.COLUMN_SELECTOR)}
    return selectors | {"conditional --smallest": make_selector("conditional", n_jobs, smallest=True)}


def compare(
    selectors: dict[str, ColumnSelector], frame: pd.DataFrame, labels: np.ndarray, n_jobs: int
) -> Iterator[Trial]:
    """Each selector's trial, all on the same folds. One that cannot take the table is named in a warning."""
    folds = Folds(frame, labels, n_jobs=n_jobs)
    for method, selector in selectors.items():
        try:
            _refuse_if_slow(selector, frame, labels)
            masks = folds.select(selector)  # first, so that loading compiled code is not timed
            start = perf_counter()
            selector.fit(frame, labels)
            seconds = perf_counter() - start
        except LithierError as error:
            warn(f"{method} is left out. {error}")
            continue
        selected = frame.columns[selector.ranking_[: selector.n_features_]].tolist()
        yield Trial(method, selected, seconds, folds.score(masks, selector.support_))


def _refuse_if_slow(selector: ColumnSelector, frame: pd.DataFrame, labels: np.ndarray) -> None:
    if not isinstance(selector, LogisticSelector):
        return
    columns = [each for each in typed_columns(frame) if not (each.is_id() or each.is_constant())]
    if (n_coefficients := count_coefficients(columns, len(set(labels)))) > _MOST_COEFFICIENTS:
        raise LithierError(
            f"It has {n_coefficients:,} coefficients here, and past {_MOST_COEFFICIENTS} it is too slow to "
            "compare. --method runs it alone."
        )
