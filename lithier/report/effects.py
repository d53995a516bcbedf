"""Measure a claim's effect on two groups of cells: on our results, and likewise on a paper's values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lithier.config.cells import ALL
from lithier.config.published import SAVINGS, PublishedTable, comparable, label_columns, n_features_in
from lithier.config.schema import ClaimSpec
from lithier.config.sides import METHOD, SPLIT
from lithier.config.sources import ACROSS_DATA_SETS
from lithier.report.display import pluralize
from lithier.report.findings import PublishedEffect, as_effect, measure_of, sign_of_claim
from lithier.report.frames import published_for
from lithier.report.t_test import ACTUAL, NO_CONTRAST, Contrast, PairedTests, SignificanceTest
from lithier.statistics.significance import Estimate, paired, signed_ranks, slope


def measure_effect(
    claim: ClaimSpec, metric: str, subject: pd.DataFrame, rival: pd.DataFrame, paired_tests: PairedTests
) -> Contrast:
    """Test the claim on these two sides."""
    if claim.kind == "finds":
        found = _are_true_sets(claim, subject)
        exact = Contrast(Estimate(found.mean()), SignificanceTest.EXACT, found.to_frame(ACTUAL))
        return exact if len(found) else NO_CONTRAST
    if metric not in subject or subject[metric].isna().all() or rival[metric].isna().all():
        return NO_CONTRAST
    sign = sign_of_claim(claim, metric)
    if claim.is_ratio_of_times:
        logarithms = (
            side.assign(value=sign * np.log(side[metric].astype(float))) for side in (subject, rival)
        )
        return _compare_times(claim, *logarithms)
    subject_values, rival_values = paired_tests.pair(subject, rival, metric, claim.over)
    differences = sign * (subject_values - rival_values) * (100 / rival_values if claim.relative else 1)
    if claim.kind == "grows":
        return _tested(_slope_of(differences[ACTUAL]), SignificanceTest.SLOPE, differences)
    contrast = paired_tests.test_differences(
        differences, pd.concat([subject, rival]), metric, claim.over, claim.relative
    )
    if not claim.relative and claim.over not in ACROSS_DATA_SETS:
        return contrast._replace(means=(subject_values[ACTUAL].mean(), rival_values[ACTUAL].mean()))
    if claim.kind != "no_worse" or contrast.test is not SignificanceTest.SIGNED_RANKS:
        return contrast
    # A tie is evidence that the subject is no worse, so the ranks are of the distances from the margin.
    margin = claim.margin_of_effect
    effect, low, high = (
        round(end - margin, 12) for end in signed_ranks(contrast.differences[ACTUAL].to_numpy() + margin)[:3]
    )
    return contrast._replace(estimate=contrast.estimate._replace(effect=effect, low=low, high=high))


def at_true_sizes(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> list[pd.DataFrame]:
    """Replace each `train_size` that a claim goes over by the rows that trained, which may be fewer."""
    if claim.over != "dataset.train_size":
        return [subject, rival]
    partnered = subject[subject["dataset"].isin(rival["dataset"])]
    sizes = (subject if partnered.empty else partnered).groupby(claim.over)["n_train"].mean().round()
    return [side.assign(**{claim.over: side[claim.over].map(sizes)}) for side in (subject, rival)]


def _compare_times(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> Contrast:
    """Test the log times in `value`. Each split is timed apart, so their spread holds the clock's noise."""
    tests = PairedTests()
    if claim.kind != "grows":
        contrast = tests.contrast(subject, rival, "value", claim.over)
        differences = contrast.differences
        return (
            contrast
            if claim.over
            else _tested(paired(differences[ACTUAL].to_numpy()), SignificanceTest.TIMES, differences)
        )
    rivals = dict(iter(rival.groupby(SPLIT)))
    leads = {
        split: tests.contrast(rows, rivals[split], "value", claim.over).differences
        for split, rows in subject.groupby(SPLIT)
        if split in rivals
    }
    growths = {
        split: _slope_of(lead[ACTUAL], over_the_range=True) for split, lead in leads.items() if len(lead)
    }
    if len(growths) < 2:
        return next(
            (_tested(growths[split], SignificanceTest.SLOPE, leads[split]) for split in growths), NO_CONTRAST
        )
    effects = pd.Series({split: growth.effect for split, growth in growths.items()}).rename_axis(SPLIT)
    return _tested(paired(effects.to_numpy()), SignificanceTest.TIMES, effects.to_frame(ACTUAL))


def lead_in_time(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> Contrast:
    """Test a ratio of times over the splits. For a lead that grows, test it at the most of `over`."""
    if not claim.is_ratio_of_times or subject.empty or rival.empty:
        return NO_CONTRAST
    if claim.kind == "grows":
        sizes = pd.to_numeric(subject[claim.over], errors="coerce")
        subject = subject[sizes == sizes.max()]
        rival = rival[rival[claim.over].isin(subject[claim.over])]
    over_the_splits = claim.model_copy(update={"kind": "beats", "over": None})
    return measure_effect(over_the_splits, claim.metric, subject, rival, PairedTests())


def _tested(estimate: Estimate, test: SignificanceTest, differences: pd.DataFrame) -> Contrast:
    return Contrast(estimate, SignificanceTest.NONE if np.isnan(estimate.p) else test, differences)


def _slope_of(differences: pd.Series, over_the_range: bool = False) -> Estimate:
    differences = differences.drop(ALL, errors="ignore")
    x = pd.to_numeric(differences.index, errors="coerce").to_numpy(float)
    return slope(x / (np.ptp(x) or 1) if over_the_range else x, differences.to_numpy())


def _with_known_truth(rows: pd.DataFrame) -> pd.DataFrame:
    return (
        rows[(rows["relevant"] != "") & rows["kept"].notna()]
        if "kept" in rows
        else rows[:0].assign(kept="", n_features=0)
    )


def _are_true_sets(claim: ClaimSpec, rows: pd.DataFrame) -> pd.Series:
    """Return 1 for each row that keeps the true features, or as many under `n_features`; and else 0."""
    rows = _with_known_truth(rows)
    true_sets = [set(numbers.split()) for numbers in rows["relevant"]]
    if claim.metric == "n_features":
        return (rows["n_features"] == list(map(len, true_sets))).astype(float)
    return pd.Series(
        [set(kept.split()) == true for kept, true in zip(rows["kept"], true_sets, strict=True)],
        rows.index,
        float,
    )


def describe_kept(claim: ClaimSpec, rows: pd.DataFrame, with_truth: bool = False) -> str:
    """Say what is kept, or, where that differs between the rows, in how many of them it is right."""
    rows = _with_known_truth(rows)
    if len(rows.drop_duplicates(["kept", "relevant"])) != 1:
        return f"is right in {_are_true_sets(claim, rows).sum():.0f} of {len(rows)} sets" if len(rows) else ""
    kept, true = (
        " ".join(sorted(rows[key].iloc[0].split(), key=int)) or "none" for key in ("kept", "relevant")
    )
    if claim.metric == "n_features":
        kept = pluralize(int(rows["n_features"].iloc[0]), "feature")
        true = str(len(true.split()))
    elif kept != "none":
        kept = f"columns {kept}"
    return f"keeps {kept} (true: {true})" if with_truth else f"keeps {kept}"


def published_effect(
    claim: ClaimSpec, tables: Sequence[PublishedTable], subject: pd.DataFrame, rival: pd.DataFrame
) -> PublishedEffect:
    """Measure the claim on the paper's values. Each of our methods needs one, or they do not compare."""
    methods = pd.concat([subject.assign(is_subject=True), rival.assign(is_subject=False)])
    methods = methods.drop_duplicates([*METHOD, "is_subject"]).assign(repeat=0, fold=0).reset_index(drop=True)
    lists_sets = [claim.kind == "finds" and "features" in table.values for table in tables]
    tables = [
        table if as_it_is else table.in_long_form(claim.metric)
        for table, as_it_is in zip(tables, lists_sets, strict=True)
    ]
    found = [
        _look_up(claim, printed, methods).assign(file=number)
        for number, table in enumerate(tables)
        if (printed := published_for(table, methods)) is not None
    ]
    if not found or (values := pd.concat(found)).empty:
        return PublishedEffect()
    metric = claim.metric if (values["metric"] == claim.metric).any() else values["metric"].iloc[0]
    values = values[values["metric"] == metric].drop_duplicates(["method", "value"]).set_index("method")
    if sorted(values.index) != methods.index.tolist():  # a method has no value, or several
        return PublishedEffect()
    if claim.kind == "finds":
        sets = methods.assign(kept=values["kept"], n_features=values["value"])
        return PublishedEffect(
            _are_true_sets(claim, sets).mean(), measure_of(claim, metric), describe_kept(claim, sets)
        )
    if methods["is_subject"].groupby([values["file"], values["row"]]).nunique().max() > 1:
        return PublishedEffect()  # the paper does not separate the two sides
    methods[metric] = values["value"]
    sides = methods[methods["is_subject"]], methods[~methods["is_subject"]]
    effect = measure_effect(claim, metric, *sides, PairedTests()).estimate.effect
    return PublishedEffect(as_effect(claim, effect), measure_of(claim, metric))


def _look_up(claim: ClaimSpec, printed: pd.DataFrame, methods: pd.DataFrame) -> pd.DataFrame:
    """Return each printed `value` that belongs to a method, with its `metric` and its `row` in the file."""
    keys = [key for key in label_columns(printed) if key != "metric"]
    if claim.kind == "finds" and "features" in printed:
        sizes = n_features_in(printed)
        printed = printed[keys].assign(metric=claim.metric, value=sizes, kept=printed["features"])
    elif saved := [name for name in SAVINGS if name in printed and claim.relative]:
        # A saving gives the subject's value as a share of the rival's, which is 1 for every rival.
        printed = printed.assign(
            metric=printed.get("metric", claim.metric), value=1 - printed[saved[0]] / 100
        )
        printed = printed[printed["metric"] == claim.metric]
        if "baseline" in printed:
            baselines = methods.loc[~methods["is_subject"], list(claim.against)].stack().map(comparable)
            printed = printed[printed["baseline"].map(comparable).isin(baselines)]
        found = _join(methods[methods["is_subject"]], printed, keys)
        rivals = pd.DataFrame({"method": methods.index[~methods["is_subject"]], "row": -1})
        return pd.concat([found, rivals.assign(metric=claim.metric, value=1.0)])
    elif "value" in printed and (claim.kind != "finds" or claim.metric == "n_features"):
        printed = printed.assign(kept="")
    else:
        return pd.DataFrame()
    return _join(methods, printed, keys)


def _join(methods: pd.DataFrame, printed: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    keys = [key for key in keys if key in methods]
    ours, theirs = methods[keys].assign(method=methods.index), printed.assign(row=printed.index)
    return ours.merge(theirs, on=keys) if keys else ours.merge(theirs, "cross")
