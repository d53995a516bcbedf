"""Measure the claims that a config declares, in our results and in the paper's tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from lithier.config.cell import BASE
from lithier.config.views import ClaimSpec, Filter
from lithier.datasets.catalogue import CATALOGUE, load_named
from lithier.report.display import label
from lithier.report.evidence import (
    ACTUAL,
    NO_CONTRAST,
    Contrast,
    Evidence,
    Procedure,
    methods_in,
    sides_of,
)
from lithier.report.findings import Finding, Phrases, Printed, measure_of
from lithier.report.frames import having, on_equal_terms, printed_beside, sign_of
from lithier.report.wording import Wording
from lithier.statistics.significance import Estimate, slope


class _Question(NamedTuple):
    """One test that a claim asks for."""

    name: str
    claim: ClaimSpec
    variant: str
    on: object  # the value of `each`, or None
    change: Filter  # what sets the rival apart


@dataclass(frozen=True)
class Examiner:
    """Puts the claims of one config to its frame of results."""

    config: str
    frame: pd.DataFrame
    evidence: Evidence
    wording: Wording

    def measure(self, claims: dict[str, ClaimSpec]) -> list[Finding]:
        """A finding for each rival of each claim in each variant, not yet judged."""
        return [
            finding
            for variant in self.frame["variant"].unique()
            for name, claim in claims.items()
            for finding in self._findings(name, claim, variant)
        ]

    def _findings(self, name: str, claim: ClaimSpec, variant: str) -> Iterator[Finding]:
        compares_variants = "variant" in claim.subject or "variant" in claim.against
        if variant not in ([BASE] if compares_variants else claim.where.get("variant", [variant])):
            return
        rows = self.frame if compares_variants else having(self.frame, {"variant": [variant]})
        rows = having(rows, claim.where)
        values = rows[claim.each].dropna().unique().tolist() if claim.each in rows else []
        for on in values or [None]:
            own = rows if on is None else rows[rows[claim.each] == on]
            for change in claim.changes() or [{}]:
                yield self._finding(_Question(name, claim, variant, on, change), own)

    def _finding(self, question: _Question, rows: pd.DataFrame) -> Finding:
        name, claim, variant, on, change = question
        subject, rival = having(rows, claim.own_cells(BASE)), having(rows, claim.rival(change))
        cells = on_equal_terms(rows.loc[subject.index.union(rival.index)])
        subject, rival = (side[side.index.isin(cells.index)] for side in (subject, rival))
        # A hierarchy of one leaf is the flat SVM, so it says nothing of how a hierarchy does.
        is_of_classifiers = any(
            key.partition(".")[0] == "classifier" for key in claim.subject | claim.against
        )
        collapsed = cells["collapsed"] & is_of_classifiers
        contrast = self._contrast(claim, *(side[~collapsed[side.index]] for side in (subject, rival)))
        is_void = bool(contrast.leads.empty and collapsed.any())
        return Finding(
            self.config,
            variant,
            name,
            on="" if on is None else label(on),
            against="".join(label(value) for [value] in change.values()),
            spec=claim,
            words=self._words(question),
            contrast=self._contrast(claim, subject, rival) if is_void else contrast,
            cells=cells,
            sides=sides_of(methods_in(subject), methods_in(rival), claim.metric),
            printed=_printed(claim, subject, rival),
            collapsed=float(collapsed.mean()) if len(cells) else 0.0,
            is_void=is_void,
        )

    def _contrast(self, claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> Contrast:
        metric = "exact" if claim.kind == "finds" else claim.metric
        if metric not in subject or subject[metric].isna().all() or rival[metric].isna().all():
            return NO_CONTRAST
        if claim.kind == "finds":
            found = subject[metric].dropna()
            return Contrast(Estimate(found.mean()), Procedure.EXACT, found.to_frame(ACTUAL))
        leads = _leads(claim, metric, *self.evidence.pair(subject, rival, metric, claim.over))
        if claim.kind == "grows":
            estimate = _slope_of(leads[ACTUAL])
            return Contrast(estimate, Procedure.NONE if np.isnan(estimate.p) else Procedure.SLOPE, leads)
        return self.evidence.judge(leads, pd.concat([subject, rival]), metric, claim.over, claim.relative)

    def _words(self, question: _Question) -> Phrases:
        claim, wording = question.claim, self.wording
        return Phrases(
            claim.text or question.name,
            "" if question.on is None else wording.value(str(claim.each), question.on),
            "".join(wording.value(key, value) for key, [value] in question.change.items()),
            measure_of(claim, claim.metric, wording.term),
        )


def _leads(claim: ClaimSpec, metric: str, subject: pd.DataFrame, rival: pd.DataFrame) -> pd.DataFrame:
    leads = sign_of(metric) * (subject - rival)
    return 100 * leads / rival if claim.relative else leads


def _slope_of(leads: pd.Series) -> Estimate:
    return slope(pd.to_numeric(leads.index, errors="coerce").to_numpy(float), leads.to_numpy())


def _printed(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> Printed:
    """The same effect in the rows of the paper's tables that match our cells."""
    tables = [table for name in claim.published if (table := printed_beside(name, subject)) is not None]
    if not tables:
        return Printed()
    table = pd.concat(tables, ignore_index=True).rename(columns={"method": "selection"})
    ours, theirs = (_matching(table, side) for side in (subject, rival))
    if ours.empty:
        return Printed()
    if claim.kind == "finds":
        exact = list(map(_is_true_set, ours["dataset"], ours["features"]))
        return Printed(float(np.mean(exact)), measure_of(claim, ""))
    if "value" not in table:  # it prints the lead itself
        leads = ours.set_index(table.columns[0])[table.columns[-1]]
        effect = _slope_of(leads).effect if claim.kind == "grows" else leads.mean()
        return Printed(effect, measure_of(claim, claim.metric))
    if theirs.empty or ours.index.isin(theirs.index).any():  # the paper does not tell the two sides apart
        return Printed()
    metric = claim.metric if (table["metric"] == claim.metric).any() else table["metric"].iloc[0]
    sides = (side[side["metric"] == metric].assign(repeat=0, fold=0) for side in (ours, theirs))
    values = Evidence().pair(next(sides), next(sides), "value")
    return Printed(_leads(claim, metric, *values)[ACTUAL].mean(), measure_of(claim, metric))


def _matching(table: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    keys = [key for key in ("dataset", "n_classes", "weighting", "selection", "classifier") if key in table]
    return having(table, {key: cells[key].unique().tolist() for key in keys})


def _is_true_set(dataset: str, features: str) -> bool:
    names = load_named(dataset).table.columns
    return {names[int(number) - 1] for number in features.split()} == set(CATALOGUE[dataset].relevant.split())
