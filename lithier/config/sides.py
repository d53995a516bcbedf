"""Find the cells on the two sides of a claim, and those among them that are partners.

The functions take a frame with a row for each cell, so that a plan is checked by the rules that its results
are judged by.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cells import (
    ALL,
    AXES,
    BASE,
    METHOD_AXES,
    SIZES,
    Cell,
    accepted_values,
    is_method,
    is_parameter,
    names_among,
)
from lithier.config.schema import ClaimSpec, Filter
from lithier.config.sources import sources_of

SPLIT = ["repeat", "fold"]
METHOD = ["variant", "system", *AXES]  # the columns shared by cells that differ only in their split


class Case(NamedTuple):
    """One test that a claim asks for."""

    on: Filter  # one value for each dimension of `each`
    change: Filter  # how the rival differs from the subject
    subject: pd.DataFrame
    rival: pd.DataFrame


def with_cell_facts(frame: pd.DataFrame, cells: Sequence[Cell]) -> pd.DataFrame:
    """Add to the cells' rows their `system`, their data's `source`, and the axes that are `ignored`.

    Beside set sizes, one that is not set is `ALL`.
    """
    sources = sources_of(cell.dataset for cell in cells)
    sizes = {
        key: frame[key].astype(object).fillna(ALL) for key in SIZES if key in frame and frame[key].hasnans
    }
    return frame.assign(
        **sizes,
        system=[cell.system or "" for cell in cells],
        source=[sources[cell.dataset.label] for cell in cells],
        ignored=[[axis for axis in METHOD_AXES if not getattr(cell, axis).applies] for cell in cells],
    )


def planned_frame(cells: Sequence[Cell]) -> pd.DataFrame:
    """Return a row for one cell of each method on each data set, indexed by its position in `cells`."""
    by_method = {method_of(cell): position for position, cell in enumerate(cells)}
    positions = sorted(by_method.values())
    chosen = [cells[position] for position in positions]
    frame = pd.DataFrame([cell.dimensions() for cell in chosen], positions)
    return with_cell_facts(frame, chosen)


def method_of(cell: Cell) -> tuple[str, ...]:
    """Return a cell's values of `METHOD`."""
    return cell.variant, cell.system or "", *(getattr(cell, axis).label for axis in AXES)


def is_known_in_plan(dimension: str | None) -> bool:
    """Return whether `planned_frame` has this dimension's values."""
    return dimension not in (None, "n_classes", *SPLIT) and not str(dimension).startswith("tuned.")


def as_planned(wanted: Filter) -> Filter:
    """Return the part of a filter that `planned_frame` can answer."""
    return {key: values for key, values in wanted.items() if is_known_in_plan(key)}


def planned_cases(claim: ClaimSpec, planned: pd.DataFrame, variant: str) -> Iterator[Case]:
    """Yield a claim's cases in `planned_frame`. A condition that only the run can answer excludes no cell."""
    known = {key: as_planned(getattr(claim, key)) for key in ("subject", "against", "where")}
    each = [key for key in claim.each if is_known_in_plan(key)]
    return cases_of(claim.model_copy(update={**known, "each": each}), planned, variant)


def having(frame: pd.DataFrame, wanted: Filter) -> pd.DataFrame:
    """Return the rows that match a filter."""
    for key, values in wanted.items():
        if key not in frame:
            return frame[:0]
        frame = frame[frame[key].isin(accepted_values(key, values))]
    return frame


def covered_by(frame: pd.DataFrame, where: Filter, shown: Collection[str]) -> pd.DataFrame:
    """Return a table's or figure's rows. A method that it names stays if it lacks a parameter of `where`."""
    rows = frame
    if "variant" not in (*shown, *where):
        rows = having(frame, {"variant": [BASE]})
    chosen = pd.Series(True, rows.index)
    for key, values in where.items():
        fits = rows.index.isin(having(rows, {key: values}).index)
        if is_method(key) and is_parameter(key) and fits.any():
            fits |= is_baseline(rows, key, shown)
        chosen &= fits
    return rows[chosen]


def is_baseline(rows: pd.DataFrame, parameter: str, shown: Collection[str]) -> np.ndarray:
    """Mark the rows of each method that the shown dimensions name, and that never has this parameter."""
    names = names_among(shown)
    if not names:
        return np.zeros(len(rows), bool)
    return (rows.groupby(names)[parameter].transform("count") == 0).to_numpy()


def cases_of(claim: ClaimSpec, frame: pd.DataFrame, variant: str) -> Iterator[Case]:
    """Yield the claim's case for each value of `each` and each rival, under one variant."""
    compares_variants = "variant" in claim.subject or "variant" in claim.against
    if compares_variants:
        if variant != BASE:  # it is judged once, on the cells of all variants
            return
        rows = frame
    else:
        if variant not in claim.where.get("variant", [variant]):
            return
        rows = having(frame, {"variant": [variant]})
    subject = having(rows, claim.subject_filter(BASE))
    whole = []
    for change in claim.changes() or [{}]:
        changed = having(rows, change)
        wanted = {key: values for key, values in claim.rival(change).items() if not _lacks(changed, key)}
        case = Case(on={}, change=change, subject=subject, rival=having(changed, wanted))
        whole.append(_narrowed(case, claim.where))
    yield from _by_values(whole, claim.each, having(rows, claim.where))


def _by_values(rivals: Sequence[Case], each: Sequence[str], rows: pd.DataFrame) -> Iterator[Case]:
    """Split the rivals' cases by each dimension in turn. Where they have no cells, `rows` has the values."""
    if not each:
        yield from rivals
        return
    dimension, *rest = each
    sides = [side for case in rivals for side in (case.subject, case.rival)]
    values = _values_of(dimension, sides) or _values_of(dimension, [rows])
    if not values:
        yield from _by_values(rivals, rest, rows)
    for value in values:
        on = {dimension: [value]}
        narrowed = [_narrowed(case, on)._replace(on=case.on | on) for case in rivals]
        yield from _by_values(narrowed, rest, rows)


def _narrowed(case: Case, conditions: Filter) -> Case:
    """Apply conditions to both sides. A side that lacks a dimension, as a baseline has no k, stays whole."""

    def narrow(side: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
        applying = [key for key in conditions if not _lacks(side, key) or _lacks(other, key)]
        return having(side, {key: conditions[key] for key in applying})

    return case._replace(subject=narrow(case.subject, case.rival), rival=narrow(case.rival, case.subject))


def _lacks(cells: pd.DataFrame, dimension: str) -> bool:
    """Return whether all these cells are without that parameter, or ignore its axis."""
    if cells.empty or dimension not in cells:
        return False
    axis = dimension.partition(".")[0]
    return bool(cells[dimension].isna().all()) or all(axis in ignored for ignored in cells["ignored"])


def _values_of(dimension: str, sides: Sequence[pd.DataFrame]) -> list:
    columns = [side[dimension] for side in sides if dimension in side and not _lacks(side, dimension)]
    if not columns:
        return []
    return pd.concat(columns).sort_index().dropna().unique().tolist()


def partner_keys(subject: pd.DataFrame, rival: pd.DataFrame) -> list[str]:
    """Return the dimensions in which a cell and its partner on the other side agree.

    They are the axes on which the sides share a label, and on the others what both sides sweep.
    """
    keys = []
    for axis in AXES:
        if axis not in subject:  # printed values have only some
            continue
        if set(subject[axis]) & set(rival[axis]):
            keys.append(axis)
        else:
            parameters = [key for key in subject if key.startswith(f"{axis}.")]
            keys += [key for key in parameters if _are_swept_alike(subject[key], rival[key])]
    return keys


def _are_swept_alike(first: pd.Series, second: pd.Series) -> bool:
    are_swept = all(side.notna().all() and side.nunique() > 1 for side in (first, second))
    return are_swept and bool(set(first) & set(second))


def why_no_partners(claim: ClaimSpec, case: Case) -> str:
    """Say why a planned case compares nothing, or return an empty string if it does."""
    where = claim.where | case.on
    if case.subject.empty:
        return f"no cell has {describe_filter(where | claim.subject)}"
    if claim.kind == "finds":
        return ""
    if case.rival.empty:
        return f"no cell has {describe_filter(where | claim.rival(case.change))}, as its rival would"
    keys = partner_keys(case.subject, case.rival)
    if claim.over and is_known_in_plan(claim.over):
        for name, side in ("subject", case.subject), ("rival", case.rival):
            if side[claim.over].isna().all():
                return f"the cells of its {name} have no {claim.over} to pair on"
        keys = list(dict.fromkeys([claim.over, *keys]))
    subject = set(case.subject[keys].dropna().itertuples(index=False))
    rival = set(case.rival[keys].dropna().itertuples(index=False))
    if keys and subject.isdisjoint(rival):
        return f"no cell of its subject has a rival with the same {', '.join(keys)}"
    return ""


def describe_filter(wanted: Filter) -> str:
    """Put a filter into words, for a message.

    >>> describe_filter({"weighting": ["lib", "lif"], "classifier": ["svm"]})
    'weighting lib or lif and classifier svm'
    """
    conditions = []
    for key, values in wanted.items():
        alternatives = " or ".join(str(value) for value in values)
        conditions.append(f"{key} {alternatives}")
    return " and ".join(conditions)
