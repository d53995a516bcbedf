"""Find the cells that each claim of a config compares, and make a finding for each comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

import numpy as np
import pandas as pd

from lithier.config.cells import BASE, Cell
from lithier.config.published import PublishedTable
from lithier.config.schema import ClaimSpec
from lithier.config.sides import (
    SPLIT,
    Case,
    cases_of,
    partner_keys,
    planned_cases,
    planned_frame,
    why_no_partners,
)
from lithier.config.sources import ACROSS_DATA_SETS
from lithier.report.display import DisplayNames, label, pluralize
from lithier.report.effects import (
    at_true_sizes,
    describe_kept,
    lead_in_time,
    measure_effect,
    published_effect,
)
from lithier.report.findings import Finding, FindingText, PublishedEffect, TableMeans, measure_of
from lithier.report.frames import (
    MEANS_OVER_CLASSES,
    describe_mean,
    names_classifiers,
    with_common_splits,
    with_equal_repeats,
)
from lithier.report.t_test import ACTUAL, Contrast, PairedTests, contrast_key, methods_in

_KEYS_OF_THE_RULE = {"kind", "metric", "direction", "against", "mostly", "over", "relative", "margin", "by"}
_SAME_MEAN = 5e-5  # half of the fourth decimal


@dataclass(frozen=True)
class ClaimEvaluator:
    """An evaluator of one config's claims on its frame of results."""

    config: str
    frame: pd.DataFrame
    paired_tests: PairedTests
    display_names: DisplayNames
    published: Mapping[str, PublishedTable] = field(default_factory=dict)
    planned: Sequence[Cell] = ()  # with those that failed or were left out

    def measure(self, claims: dict[str, ClaimSpec]) -> list[Finding]:
        """Return a finding per variant, claim and rival, without verdicts."""
        return [
            self._measure_case(name, claim, variant, case)
            for variant in self.frame["variant"].unique()
            for name, claim in claims.items()
            for case in cases_of(claim, self.frame, variant)
        ]

    def _measure_case(self, name: str, claim: ClaimSpec, variant: str, case: Case) -> Finding:
        on, change, subject, rival = case
        cells = with_equal_repeats(self.frame.loc[subject.index.union(rival.index)])
        subject, rival = (side[side.index.isin(cells.index)] for side in (subject, rival))
        # A hierarchy of one leaf is the flat SVM, so it says nothing of how a hierarchy does.
        compares_classifiers = any(map(names_classifiers, claim.subject | claim.against))
        collapsed = cells["collapsed"] & compares_classifiers
        sides = at_true_sizes(claim, *(side[~collapsed[side.index]] for side in (subject, rival)))
        contrast = measure_effect(claim, claim.metric, sides[0], sides[1], self.paired_tests)
        all_collapsed = bool(contrast.differences.empty and collapsed.any())
        tested = [subject, rival] if all_collapsed else sides
        if all_collapsed:
            contrast = measure_effect(claim, claim.metric, subject, rival, self.paired_tests)
        tables = [self.published[file] for file in claim.published]
        published = published_effect(claim, tables, subject, rival[:0] if claim.kind == "finds" else rival)
        is_explained = variant == BASE  # a report explains no other variant's findings
        is_not_run = contrast.differences.empty
        return Finding(
            self.config,
            variant,
            name,
            on=" ".join(label(value) for [value] in on.values()),
            against=" ".join(label(value) for [value] in change.values()),
            spec=claim,
            words=self._describe(name, claim, variant, case._replace(subject=subject), published),
            contrast=contrast,
            cells=cells,
            sides=contrast_key(methods_in(subject), methods_in(rival), claim.metric),
            fingerprint=_fingerprint(claim, subject, rival),
            published=published,
            collapsed=float(collapsed.mean()) if len(cells) else 0.0,
            all_collapsed=all_collapsed,
            lead_in_time=lead_in_time(claim, sides[0], sides[1]),
            table_means=_table_means(claim, contrast, [subject, rival], tested) if is_explained else None,
            why_not_run=self._why_not_run(claim, case) if is_explained and is_not_run else "",
        )

    def _why_not_run(self, claim: ClaimSpec, case: Case) -> str:
        for planned in planned_cases(claim, self._planned_frame, BASE) if self.planned else ():
            is_this_case = (planned.on, planned.change) == (case.on, case.change)
            if is_this_case and (why := why_no_partners(claim, planned)):
                return why
        if len(self.frame) == len(self.planned) and not case.subject.empty and not case.rival.empty:
            return f"no two of its cells that are partners both have {claim.metric}"
        return "some of its cells did not run"

    @cached_property
    def _planned_frame(self) -> pd.DataFrame:
        return planned_frame(self.planned)

    def _describe(
        self, name: str, claim: ClaimSpec, variant: str, case: Case, published: PublishedEffect
    ) -> FindingText:
        display_names = self.display_names
        rival = [display_names.value(key, value) for key, [value] in case.change.items()]
        return FindingText(
            claim.text or name,
            " at ".join(display_names.value(key, value) for key, [value] in case.on.items()),
            " with ".join(rival),
            _describe_measure(claim, display_names.term),
            _describe_scope(claim, case.subject, case.rival),
            describe_kept(claim, case.subject, with_truth=True) if claim.kind == "finds" else "",
            display_names.value("variant", variant),
            display_names.term(published.measure),
            display_names.conditions(claim.where),
        )


def _describe_scope(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> str:
    """Say what each side is a mean over, other than splits, and how many data sets it is tested across."""
    if subject.empty:
        return ""
    parts = []
    paired_on = [claim.over] if claim.over else []
    if claim.over in ACROSS_DATA_SETS:
        paired_on = ["dataset"]
        parts.append(f"across {pluralize(subject['source'].nunique(), 'data set')}")
        if subject["source"].nunique() < subject["dataset"].nunique():
            parts.append("each as the mean of its samples")
    own_mean = describe_mean(subject, paired_on)
    parts.append(own_mean)
    if claim.kind != "finds" and not rival.empty and describe_mean(rival, paired_on) != own_mean:
        rivals_mean = describe_mean(rival, [*paired_on, *partner_keys(subject, rival)])
        if rivals_mean:
            parts.append(f"against the rival's {rivals_mean}")
    return ", ".join(filter(None, parts))


def _table_means(
    claim: ClaimSpec, contrast: Contrast, whole: Sequence[pd.DataFrame], tested: Sequence[pd.DataFrame]
) -> TableMeans | None:
    """Return the two sides' means as a table has them, if they are not those that were tested."""
    if np.isnan(contrast.means).any():
        return None
    means = _mean_over_splits(whole[0], claim.metric), _mean_over_splits(whole[1], claim.metric)
    if np.allclose(means, contrast.means, rtol=0, atol=_SAME_MEAN):
        return None
    pairs = PairedTests().pair(tested[0], tested[1], claim.metric, claim.over)
    partnered = [side[ACTUAL].mean() for side in pairs]
    by_classes = claim.metric in MEANS_OVER_CLASSES and not np.allclose(
        partnered, contrast.means, rtol=0, atol=_SAME_MEAN
    )
    by_cells = not by_classes or not np.allclose(partnered, means, rtol=0, atol=_SAME_MEAN)
    return TableMeans(means, by_classes, by_cells)


def _mean_over_splits(rows: pd.DataFrame, metric: str) -> float:
    return with_common_splits(rows).groupby(SPLIT)[metric].mean().mean()


def _describe_measure(claim: ClaimSpec, term: Callable[[str], str]) -> str:
    if claim.kind == "grows" and claim.is_ratio_of_times:
        return f"ratio of {term(claim.metric)} at the most {term(str(claim.over))} over that at the least"
    if claim.relative and claim.kind in ("beats", "no_worse"):
        return f"ratio of {term(claim.metric)}"
    return measure_of(claim, claim.metric, term)


def _fingerprint(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> str:
    """Hash the rule, and the keys of each side's first split, which cover settings, data and code."""
    keys = [sorted(side.loc[~side[SPLIT].any(axis=1), "key"]) for side in (subject, rival)]
    return sha256(repr([claim.model_dump(include=_KEYS_OF_THE_RULE), keys]).encode()).hexdigest()[:16]
