"""Find the cells that each claim of a config compares, and make a finding for each comparison."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from typing import NamedTuple

import pandas as pd

from lithier.config.cells import BASE
from lithier.config.published import PublishedTable
from lithier.config.schema import ClaimSpec, Filter
from lithier.report.display import DisplayNames, label
from lithier.report.effects import describe_kept, lead_in_time, measure_effect, published_effect
from lithier.report.findings import Finding, FindingText, PublishedEffect, measure_of
from lithier.report.frames import SPLIT, describe_mean, having, with_equal_repeats
from lithier.report.t_test import PairedTests, contrast_key, methods_in

_KEYS_OF_THE_RULE = {"kind", "metric", "direction", "against", "mostly", "over", "relative", "margin", "by"}


class _ClaimTest(NamedTuple):
    """One test that a claim asks for."""

    name: str
    claim: ClaimSpec
    variant: str
    on: object  # the value of `each`, or None
    change: Filter  # how the rival differs from the subject


@dataclass(frozen=True)
class ClaimEvaluator:
    """An evaluator of one config's claims on its frame of results."""

    config: str
    frame: pd.DataFrame
    paired_tests: PairedTests
    display_names: DisplayNames
    published: Mapping[str, PublishedTable] = field(default_factory=dict)

    def measure(self, claims: dict[str, ClaimSpec]) -> list[Finding]:
        """Return a finding per variant, claim and rival, without verdicts."""
        return [
            finding
            for variant in self.frame["variant"].unique()
            for name, claim in claims.items()
            for finding in self._measure_claim(name, claim, variant)
        ]

    def _measure_claim(self, name: str, claim: ClaimSpec, variant: str) -> Iterator[Finding]:
        compares_variants = "variant" in claim.subject or "variant" in claim.against
        if variant not in ([BASE] if compares_variants else claim.where.get("variant", [variant])):
            return
        rows = self.frame if compares_variants else having(self.frame, {"variant": [variant]})
        rows = having(rows, claim.where)
        values = rows[claim.each].dropna().unique().tolist() if claim.each in rows else []
        for on in values or [None]:
            selected = rows if on is None else rows[rows[claim.each] == on]
            for change in claim.changes() or [{}]:
                yield self._measure_test(_ClaimTest(name, claim, variant, on, change), selected)

    def _measure_test(self, test: _ClaimTest, rows: pd.DataFrame) -> Finding:
        name, claim, variant, on, change = test
        subject, rival = having(rows, claim.subject_filter(BASE)), having(rows, claim.rival(change))
        cells = with_equal_repeats(rows.loc[subject.index.union(rival.index)])
        subject, rival = (side[side.index.isin(cells.index)] for side in (subject, rival))
        # A hierarchy of one leaf is the flat SVM, so it says nothing of how a hierarchy does.
        compares_classifiers = any(
            key.partition(".")[0] == "classifier" for key in claim.subject | claim.against
        )
        collapsed = cells["collapsed"] & compares_classifiers
        sides = [side[~collapsed[side.index]] for side in (subject, rival)]
        contrast = measure_effect(claim, claim.metric, sides[0], sides[1], self.paired_tests)
        all_collapsed = bool(contrast.differences.empty and collapsed.any())
        if all_collapsed:
            contrast = measure_effect(claim, claim.metric, subject, rival, self.paired_tests)
        tables = [self.published[file] for file in claim.published]
        published = published_effect(claim, tables, subject, rival[:0] if claim.kind == "finds" else rival)
        return Finding(
            self.config,
            variant,
            name,
            on="" if on is None else label(on),
            against="".join(label(value) for [value] in change.values()),
            spec=claim,
            words=self._describe(test, subject, published),
            contrast=contrast,
            cells=cells,
            sides=contrast_key(methods_in(subject), methods_in(rival), claim.metric),
            fingerprint=_fingerprint(claim, subject, rival),
            published=published,
            collapsed=float(collapsed.mean()) if len(cells) else 0.0,
            all_collapsed=all_collapsed,
            lead_in_time=lead_in_time(claim, sides[0], sides[1]),
        )

    def _describe(self, test: _ClaimTest, subject: pd.DataFrame, published: PublishedEffect) -> FindingText:
        claim, display_names = test.claim, self.display_names
        mean = describe_mean(subject, [claim.over] if claim.over else []) if len(subject) else ""
        if claim.over == "dataset" and len(subject):
            mean = ", ".join(filter(None, [f"across {subject['dataset'].nunique()} data sets", mean]))
        return FindingText(
            claim.text or test.name,
            "" if test.on is None else display_names.value(str(claim.each), test.on),
            "".join(display_names.value(key, value) for key, [value] in test.change.items()),
            _describe_measure(claim, display_names.term),
            mean,
            describe_kept(claim, subject, with_truth=True) if claim.kind == "finds" else "",
            display_names.value("variant", test.variant),
            display_names.term(published.measure),
        )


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
