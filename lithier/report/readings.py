"""Count under how many readings each verdict holds. A reading is a variant that changes a claim's cells.

The variants are a config's own, or those of the sensitivity study that it names. Either way they come as the
frame of `sensitivity.csv`, whose fingerprints show whether they vary the same cells, data and code.
"""

import json
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isnan
from pathlib import Path

import pandas as pd

from lithier.config.cells import BASE
from lithier.config.finding import read_config
from lithier.config.migration import upgrade_config
from lithier.config.plan import Plan
from lithier.config.schema import Config
from lithier.config.yaml_file import validate
from lithier.errors import LithierError
from lithier.report.display import join_with_and
from lithier.report.findings import (
    HOLDS,
    INCONCLUSIVE,
    NOT_RUN,
    SUPPORTED,
    TURNS,
    UNDECIDED,
    Finding,
    Reading,
    by_claim,
    cases_alike,
    in_base_variant,
)
from lithier.statistics.significance import ALPHA

ABSENT = "absent"
STALE = "stale"
_PROBLEM_PHRASES = {ABSENT: "not run here", STALE: "out of date"}
_NUMBERS = ["effect", "shift", "shift_p", "runs"]
_TEXTS = ["variant", "reading", "claim", "test_verdict", "verdict", "applies", "base_fingerprint"]


def stored_readings(plan: Plan, parent: Path) -> pd.DataFrame | None:
    """Return the effects of the study that a plan names for its readings, from its folder in `parent`."""
    name = plan.config.report.readings
    if not name:
        return None
    effects = stored_effects(parent / name)
    if effects is None or plan.path is None:
        return effects
    files = [plan.path.with_name(f"{name}.{suffix}") for suffix in ("yaml", "yml")]
    found = [file for file in files if file.is_file()]
    if found and _has_other_variants(found[0], parent / name):
        return effects.assign(base_fingerprint="")  # they then fit no claim, which makes them stale
    return effects


def _has_other_variants(config_file: Path, folder: Path) -> bool:
    """Return whether a config's `variants` or `only` differ from those of the run in its folder."""
    try:
        config = json.loads((folder / "manifest.json").read_text("utf-8"))["config"]
        recorded = {"variants": config["variants"], "only": config["only"]}
    except (OSError, ValueError, KeyError, TypeError):
        return False  # no record to compare with
    try:
        with warnings.catch_warnings(action="ignore"):  # they are for a run of that config
            current = validate(Config, upgrade_config(read_config(config_file)))
    except LithierError:
        return True  # it was valid when it ran
    return current.model_dump(include=set(recorded)) != recorded


def stored_effects(folder: Path) -> pd.DataFrame | None:
    """Return the effects that a sensitivity study wrote to its folder, or None if there are none."""
    try:
        stored = pd.read_csv(folder / "tables/sensitivity.csv", dtype=str, keep_default_na=False)
    except (OSError, ValueError):
        return None
    stored = stored.reindex(columns=[*_TEXTS, *_NUMBERS], fill_value="")  # an older file is then stale
    numbers = {name: pd.to_numeric(stored[name], errors="coerce") for name in _NUMBERS}
    return stored.assign(**numbers)


def with_readings(findings: Sequence[Finding], effects: pd.DataFrame | None) -> list[Finding]:
    """Add each reading in `effects` to the base variant's findings. None marks the readings as absent."""
    base = []
    for tests in by_claim(in_base_variant(findings)):
        base += _claim_with_readings(tests, effects)
    others = [finding for finding in findings if finding.variant != BASE]
    return _mark_dependence(base) + others


def _mark_dependence(findings: Sequence[Finding]) -> list[Finding]:
    """Mark the verdicts that half or more of their readings turn, for any case that they are stated for."""
    dependent = set()
    for cases in cases_alike(findings):
        by_variant = _by_variant([tests[0] for tests in cases])
        n_turning = sum(_outcome_for_all(readings) == TURNS for readings in by_variant.values())
        if n_turning and 2 * n_turning >= len(by_variant):
            dependent |= {id(finding) for tests in cases for finding in tests}
    return [replace(finding, depends_on_reading=id(finding) in dependent) for finding in findings]


def _claim_with_readings(tests: Sequence[Finding], effects: pd.DataFrame | None) -> list[Finding]:
    """Add the readings to the tests of one claim, or else say why there are none."""
    if effects is None:
        return _with_problem(tests, ABSENT)
    if tests[0].verdict == NOT_RUN:
        return _with_problem(tests, "")
    fingerprints = [finding.fingerprint for finding in tests]
    if not set(fingerprints) <= set(effects["base_fingerprint"]):
        if (effects["claim"] == tests[0].claim).any():
            return _with_problem(tests, STALE)
        return _with_problem(tests, "")  # the study does not test this claim

    effects = effects[effects["base_fingerprint"].isin(fingerprints)]
    effects = effects.drop_duplicates(["variant", "base_fingerprint"])
    findings = list(tests)
    for variant, rows in effects.groupby("variant", sort=False):
        rows = rows.set_index("base_fingerprint").reindex(fingerprints)
        verdict = rows["verdict"].iloc[0]
        is_changed = (rows["applies"].astype(str) == "True").any()
        if not is_changed or rows["verdict"].isna().any() or verdict == NOT_RUN:
            continue
        outcome = _outcome(tests[0], rows)
        for index, row in enumerate(rows.itertuples()):
            reading = Reading(
                variant=str(variant),
                name=row.reading,
                effect=row.effect,
                test_verdict=row.test_verdict,
                verdict=verdict,
                outcome=outcome,
            )
            findings[index] = replace(findings[index], readings=(*findings[index].readings, reading))
    return findings


def _with_problem(tests: Sequence[Finding], problem: str) -> list[Finding]:
    return [replace(finding, readings_problem=problem) for finding in tests]


def _outcome(finding: Finding, rows: pd.DataFrame) -> str:
    """Say what a reading does to a verdict. One that is lost only for lack of repeats is not turned."""
    verdict = rows["verdict"].iloc[0]
    if rows["effect"].isna().all():
        return UNDECIDED
    if verdict == finding.verdict:
        return HOLDS
    is_against = rows["shift"] < 0 if finding.verdict == SUPPORTED else rows["shift"] > 0
    is_shifted = (is_against & (rows["shift_p"] < ALPHA / len(rows))).any()
    has_fewer_repeats = rows["runs"].iloc[0] < len(finding.contrast.runs)
    if verdict == INCONCLUSIVE and has_fewer_repeats and not is_shifted:
        return UNDECIDED
    return TURNS


def _by_variant(cases: Sequence[Finding]) -> dict[str, list[Reading]]:
    by_variant: dict[str, list[Reading]] = {}
    for case in cases:
        for reading in case.readings:
            by_variant.setdefault(reading.variant, []).append(reading)
    return by_variant


def _outcome_for_all(readings: Sequence[Reading]) -> str:
    """Say what one reading does to a verdict that is stated for several cases."""
    outcomes = {reading.outcome for reading in readings}
    if TURNS in outcomes:
        return TURNS
    if UNDECIDED in outcomes:
        return UNDECIDED
    return HOLDS


def describe_readings(cases: Sequence[Finding]) -> str:
    """Say how many readings give all these cases the same verdict, and what the others give."""
    by_variant = _by_variant(cases)
    turning: dict[str, list[str]] = {}
    collapsing = []
    n_holding = n_unsure = 0
    for readings in by_variant.values():
        name = readings[0].name
        outcome = _outcome_for_all(readings)
        if outcome == HOLDS:
            n_holding += 1
        elif outcome == TURNS:
            turning.setdefault(_describe_turn(readings), []).append(name)
        elif all(isnan(reading.effect) for reading in readings):
            collapsing.append(name)
        else:
            n_unsure += 1
    parts = []
    if by_variant:
        parts.append(f"the same under {n_holding} of {len(by_variant)}")
    # With "and", two readings would read as one that makes both changes.
    parts += [f"{verdict} with {join_with_and(names, 'or')}" for verdict, names in turning.items()]
    if n_unsure:
        parts.append(f"too few repeats to tell under {n_unsure}")
    if collapsing:
        parts.append(f"no hierarchy forms with {join_with_and(collapsing, 'or')}")
    parts += dict.fromkeys(_PROBLEM_PHRASES[case.readings_problem] for case in cases if case.readings_problem)
    return "; ".join(parts)


def _describe_turn(readings: Sequence[Reading]) -> str:
    turned = [reading.verdict for reading in readings if reading.outcome == TURNS]
    verdicts = " or ".join(sorted(set(turned)))
    if len(turned) < len(readings):
        return f"partly {verdicts}"
    return verdicts


def describe_problems(findings: Iterable[Finding], study: str) -> list[str]:
    """Return a sentence for readings that are absent, and one for those that are stale."""
    causes = {
        ABSENT: "it has not been run into this folder",
        STALE: "it was run with other variants, settings, data or code",
    }
    problems = dict.fromkeys(finding.readings_problem for finding in findings if finding.readings_problem)
    return [
        f"The readings of {study} are {problem}: {causes[problem]}. "
        "Run it together with the configs that name it."
        for problem in problems
    ]
