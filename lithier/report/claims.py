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
from lithier.report.bootstrap_scores import ACTUAL
from lithier.report.display import label, pluralize
from lithier.report.display_names import DisplayNames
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
from lithier.report.t_test import Contrast, PairedTests, contrast_key, methods_in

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
        findings = []
        for variant in self.frame["variant"].unique():
            for name, claim in claims.items():
                for case in cases_of(claim, self.frame, variant):
                    findings.append(self._measure_case(name, claim, variant, case))
        return findings

    def _measure_case(self, name: str, claim: ClaimSpec, variant: str, case: Case) -> Finding:
        cells = with_equal_repeats(self.frame.loc[case.subject.index.union(case.rival.index)])
        subject = case.subject[case.subject.index.isin(cells.index)]
        rival = case.rival[case.rival.index.isin(cells.index)]

        # A hierarchy of one leaf is the flat SVM, so it says nothing of how a hierarchy does.
        compares_classifiers = any(names_classifiers(key) for key in claim.subject | claim.against)
        collapsed = cells["collapsed"] & compares_classifiers
        tested_subject, tested_rival = at_true_sizes(
            claim, subject[~collapsed[subject.index]], rival[~collapsed[rival.index]]
        )
        contrast = measure_effect(claim, claim.metric, tested_subject, tested_rival, self.paired_tests)
        lead = lead_in_time(claim, tested_subject, tested_rival)
        all_collapsed = bool(contrast.differences.empty and collapsed.any())
        if all_collapsed:
            tested_subject = subject
            tested_rival = rival
            contrast = measure_effect(claim, claim.metric, subject, rival, self.paired_tests)

        table_means = None
        why_not_run = ""
        if variant == BASE:  # a report explains no other variant's findings
            table_means = _table_means(claim, contrast, subject, rival, tested_subject, tested_rival)
            if contrast.differences.empty:
                why_not_run = self._why_not_run(claim, case)

        published = self._published_effect(claim, subject, rival)
        share_collapsed = float(collapsed.mean()) if len(cells) else 0.0
        return Finding(
            config=self.config,
            variant=variant,
            claim=name,
            on=" ".join(label(value) for [value] in case.on.values()),
            against=" ".join(label(value) for [value] in case.change.values()),
            spec=claim,
            words=self._describe(name, claim, variant, case._replace(subject=subject), published),
            contrast=contrast,
            cells=cells,
            sides=contrast_key(methods_in(subject), methods_in(rival), claim.metric),
            fingerprint=_fingerprint(claim, subject, rival),
            published=published,
            collapsed=share_collapsed,
            all_collapsed=all_collapsed,
            lead_in_time=lead,
            table_means=table_means,
            why_not_run=why_not_run,
        )

    def _published_effect(
        self, claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame
    ) -> PublishedEffect:
        tables = [self.published[file] for file in claim.published]
        if claim.kind == "finds":  # it is judged against the truth, and has no rival
            rival = rival[:0]
        return published_effect(claim, tables, subject, rival)

    def _why_not_run(self, claim: ClaimSpec, case: Case) -> str:
        if self.planned:
            for planned in planned_cases(claim, self._planned_frame, BASE):
                if planned.on != case.on or planned.change != case.change:
                    continue
                if why := why_no_partners(claim, planned):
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
        names = self.display_names
        on = [names.value(key, value) for key, [value] in case.on.items()]
        rival = [names.value(key, value) for key, [value] in case.change.items()]
        kept = ""
        if claim.kind == "finds":
            kept = describe_kept(claim, case.subject, with_truth=True)
        return FindingText(
            claim=claim.text or name,
            on=" at ".join(on),
            rival=" with ".join(rival),
            measure=_describe_measure(claim, names.term),
            mean=_describe_scope(claim, case.subject, case.rival),
            kept=kept,
            variant=names.value("variant", variant),
            published_measure=names.term(published.measure),
            conditions=names.conditions(claim.where),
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
    if own_mean:
        parts.append(own_mean)
    if claim.kind != "finds" and not rival.empty and describe_mean(rival, paired_on) != own_mean:
        rivals_mean = describe_mean(rival, [*paired_on, *partner_keys(subject, rival)])
        if rivals_mean:
            parts.append(f"against the rival's {rivals_mean}")
    return ", ".join(parts)


def _table_means(
    claim: ClaimSpec,
    contrast: Contrast,
    subject: pd.DataFrame,
    rival: pd.DataFrame,
    tested_subject: pd.DataFrame,
    tested_rival: pd.DataFrame,
) -> TableMeans | None:
    """Return the two sides' means as a table has them, if they are not those that were tested."""
    if np.isnan(contrast.means).any():
        return None
    means = _mean_over_splits(subject, claim.metric), _mean_over_splits(rival, claim.metric)
    if _are_same(means, contrast.means):
        return None
    pairs = PairedTests().pair(tested_subject, tested_rival, claim.metric, claim.over)
    partnered = [side[ACTUAL].mean() for side in pairs]
    by_classes = claim.metric in MEANS_OVER_CLASSES and not _are_same(partnered, contrast.means)
    by_cells = not by_classes or not _are_same(partnered, means)
    return TableMeans(means, differ_by_classes=by_classes, differ_by_cells=by_cells)


def _are_same(means: Sequence[float], others: Sequence[float]) -> bool:
    return np.allclose(means, others, rtol=0, atol=_SAME_MEAN)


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
    rule = claim.model_dump(include=_KEYS_OF_THE_RULE)
    keys = []
    for side in subject, rival:
        is_first_split = ~side[SPLIT].any(axis=1)
        keys.append(sorted(side.loc[is_first_split, "key"]))
    return sha256(repr([rule, keys]).encode()).hexdigest()[:16]
