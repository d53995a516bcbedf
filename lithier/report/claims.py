"""Judge declared claims. An effect is positive where it favours the claim."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lithier.config.cell import BASE
from lithier.config.views import ClaimSpec, Filter
from lithier.datasets.catalogue import CATALOGUE, load_named
from lithier.report.display import label
from lithier.report.frames import SPLIT, having, overlap, pair, printed_beside, sign_of
from lithier.statistics.significance import ALPHA, Estimate, holm, paired, slope

SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_RUN = "supported", "contradicted", "inconclusive", "not run"
CLAIM = ["config", "variant", "claim", "on"]  # what gets one verdict


def measure(config: str, claims: Mapping[str, ClaimSpec], frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each test of each claim in each variant, not yet judged."""
    records = [
        {
            "config": config,
            "variant": variant,
            "claim": name,
            "text": claim.text or name,
            "kind": claim.kind,
            **test,
        }
        for variant, rows in frame.groupby("variant", sort=False)
        for name, claim in claims.items()
        if variant in ([BASE] if _compares_variants(claim) else claim.where.get("variant", [variant]))
        for test in _tests(claim, frame if _compares_variants(claim) else rows)
    ]
    return pd.DataFrame(records)


def _compares_variants(claim: ClaimSpec) -> bool:
    return "variant" in claim.subject or "variant" in claim.against


def judge(tests: pd.DataFrame) -> pd.DataFrame:
    """Add Holm's correction and the verdicts. The tests of one variant are one family."""
    tests = tests.assign(holm_p=tests.groupby("variant")["p"].transform(holm))
    tests["test_verdict"] = [_verdict(test) for test in tests.to_dict("records")]
    tests["verdict"] = tests.groupby(CLAIM, sort=False)["test_verdict"].transform(_of_all)
    return tests


def _verdict(test: dict[str, Any]) -> str:
    if not test["n"]:
        return NOT_RUN
    if test["kind"] == "finds":
        return SUPPORTED if test["effect"] == 1 else CONTRADICTED
    if test["kind"] == "no_worse":
        within, beyond = test["low"] > -test["margin"], test["high"] < -test["margin"]
        return SUPPORTED if within else CONTRADICTED if beyond else INCONCLUSIVE
    if test["holm_p"] < ALPHA:
        return SUPPORTED if test["effect"] > 0 else CONTRADICTED
    return INCONCLUSIVE


def _of_all(verdicts: pd.Series) -> str:
    """A claim must hold against each rival."""
    return (
        CONTRADICTED
        if (verdicts == CONTRADICTED).any()
        else verdicts.iloc[0]
        if verdicts.nunique() == 1
        else INCONCLUSIVE
    )


def _tests(claim: ClaimSpec, frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    values = having(frame, claim.where).get(claim.each or "", pd.Series()).dropna().unique().tolist()
    for on in values or [None]:
        where: Filter = {**claim.where, **({} if on is None else {str(claim.each): [on]})}
        rows = having(frame, where)
        for rival in claim.changes() or [{}]:
            metric = "exact" if claim.kind == "finds" else claim.metric
            subject = having(rows, _subject(claim)).dropna(subset=[metric] if metric in rows else [])
            estimate, n = _ours(claim, metric, subject, having(rows, claim.rival(rival)))
            published, published_measure = _printed(claim, subject, where, rival)
            yield {
                "on": "" if on is None else label(on),
                "against": "".join(label(name) for [name] in rival.values()),
                "measure": _measure(claim, metric),
                "margin": claim.margin if claim.kind == "no_worse" else np.nan,
                "n": n,
                **estimate._asdict(),
                "published": published,
                "published_measure": published_measure,
            }


def _subject(claim: ClaimSpec) -> Filter:
    return {"variant": [BASE], **claim.subject} if "variant" in claim.against else claim.subject


def _measure(claim: ClaimSpec, metric: str) -> str:
    if claim.kind == "finds":
        return "share of sets found exactly"
    measure = f"{metric} saved, %" if claim.relative else metric
    return f"{measure}, per unit of {claim.over}" if claim.kind == "grows" else measure


def _ours(claim: ClaimSpec, metric: str, subject: pd.DataFrame, rival: pd.DataFrame) -> tuple[Estimate, int]:
    if metric not in subject or subject.empty or rival.empty:
        return Estimate(np.nan), 0
    if claim.kind == "finds":
        return Estimate(subject["exact"].mean()), len(subject)
    leads = _leads(claim, metric, pair(subject, rival, [claim.over] if claim.over else SPLIT, metric))
    return _estimate(claim, leads, 0 if claim.over else overlap(subject, rival)), len(leads)


def _leads(claim: ClaimSpec, metric: str, pairs: pd.DataFrame) -> pd.Series:
    leads = sign_of(metric) * (pairs["subject"] - pairs["rival"])
    return 100 * leads / pairs["rival"] if claim.relative else leads


def _estimate(claim: ClaimSpec, leads: pd.Series, shared: float) -> Estimate:
    if claim.kind == "grows":
        return slope(pd.to_numeric(leads.index, errors="coerce").to_numpy(float), leads.to_numpy())
    return paired(leads.to_numpy(), shared)


def _printed(claim: ClaimSpec, ours: pd.DataFrame, where: Filter, rival: Filter) -> tuple[float, str]:
    """The same effect in the paper's tables, and what it is measured in there."""
    tables = [table for name in claim.published if (table := printed_beside(name, ours)) is not None]
    if ours.empty or not tables:
        return np.nan, ""
    table = pd.concat(tables).rename(columns={"method": "selection"})

    def part(wanted: Filter) -> pd.DataFrame:
        wanted = {key.replace("method", "selection"): values for key, values in (where | wanted).items()}
        return having(table, {key: values for key, values in wanted.items() if key in table})

    if claim.kind == "finds":
        sets = part(claim.subject)[["dataset", "features"]].to_numpy()
        return float(np.mean([_is_true_set(*each) for each in sets])), _measure(claim, "")
    if "value" not in table:  # it prints the lead itself
        leads = part({}).set_index(claim.over or table.columns[0])[table.columns[-1]]
        return _estimate(claim, leads, 0).effect, _measure(claim, claim.metric)
    metric = claim.metric if (table["metric"] == claim.metric).any() else table["metric"].iloc[0]
    sides = [part({**claim.subject, **side, "metric": [metric]}) for side in ({}, rival)]
    return _leads(claim, metric, pair(sides[0], sides[1], ["metric"], "value")).mean(), _measure(
        claim, metric
    )


def _is_true_set(dataset: str, features: str) -> bool:
    names = load_named(dataset).X.columns
    return {names[int(number) - 1] for number in features.split()} == set(CATALOGUE[dataset].relevant.split())
