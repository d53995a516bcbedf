"""Measure a claim's effect on two groups of cells: on our results, and likewise on a paper's values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lithier.config.cells import ALL
from lithier.config.published import SAVINGS, PublishedTable, comparable, label_columns, n_features_in
from lithier.config.schema import ClaimSpec
from lithier.config.sides import METHOD, SPLIT
from lithier.config.sources import ACROSS_DATA_SETS
from lithier.report.bootstrap_scores import ACTUAL
from lithier.report.display import pluralize
from lithier.report.findings import PublishedEffect, as_effect, measure_of, sign_of_claim
from lithier.report.frames import published_for
from lithier.report.t_test import NO_CONTRAST, Contrast, PairedTests, SignificanceTest
from lithier.statistics.significance import Estimate, paired, signed_ranks, slope


def measure_effect(
    claim: ClaimSpec, metric: str, subject: pd.DataFrame, rival: pd.DataFrame, paired_tests: PairedTests
) -> Contrast:
    """Test the claim on these two sides."""
    if claim.kind == "finds":
        found = _are_true_sets(claim, subject)
        if found.empty:
            return NO_CONTRAST
        return Contrast(Estimate(found.mean()), SignificanceTest.EXACT, found.to_frame(ACTUAL))
    if metric not in subject or subject[metric].isna().all() or rival[metric].isna().all():
        return NO_CONTRAST
    sign = sign_of_claim(claim, metric)
    if claim.is_ratio_of_times:
        subject = subject.assign(value=sign * np.log(subject[metric].astype(float)))
        rival = rival.assign(value=sign * np.log(rival[metric].astype(float)))
        if claim.kind == "grows":
            return _test_growth_of_times(claim, subject, rival)
        return _test_times(claim, subject, rival)

    subject_values, rival_values = paired_tests.pair(subject, rival, metric, claim.over)
    differences = sign * (subject_values - rival_values)
    if claim.relative:
        differences = differences * (100 / rival_values)
    if claim.kind == "grows":
        return _tested(_slope_of(differences[ACTUAL]), SignificanceTest.SLOPE, differences)
    cells = pd.concat([subject, rival])
    contrast = paired_tests.test_differences(differences, cells, metric, claim.over, claim.relative)
    if not claim.relative and claim.over not in ACROSS_DATA_SETS:
        return contrast._replace(means=(subject_values[ACTUAL].mean(), rival_values[ACTUAL].mean()))
    if claim.kind == "no_worse" and contrast.test is SignificanceTest.SIGNED_RANKS:
        return _ranked_from_margin(contrast, claim.margin_of_effect)
    return contrast


def _ranked_from_margin(contrast: Contrast, margin: float) -> Contrast:
    """Rank the distances from the margin, since a tie is evidence that the subject is no worse."""
    shifted = signed_ranks(contrast.differences[ACTUAL].to_numpy() + margin)
    estimate = contrast.estimate._replace(
        effect=round(shifted.effect - margin, 12),
        low=round(shifted.low - margin, 12),
        high=round(shifted.high - margin, 12),
    )
    return contrast._replace(estimate=estimate)


def at_true_sizes(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> list[pd.DataFrame]:
    """Replace each `train_size` that a claim goes over by the rows that trained, which may be fewer."""
    if claim.over != "dataset.train_size":
        return [subject, rival]
    partnered = subject[subject["dataset"].isin(rival["dataset"])]
    if partnered.empty:
        partnered = subject
    sizes = partnered.groupby(claim.over)["n_train"].mean().round()
    return [side.assign(**{claim.over: side[claim.over].map(sizes)}) for side in (subject, rival)]


def _test_times(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> Contrast:
    """Test the log times in `value`. Each split is timed apart, so their spread holds the clock's noise."""
    contrast = PairedTests().contrast(subject, rival, "value", claim.over)
    if claim.over:
        return contrast
    estimate = paired(contrast.differences[ACTUAL].to_numpy())
    return _tested(estimate, SignificanceTest.TIMES, contrast.differences)


def _test_growth_of_times(claim: ClaimSpec, subject: pd.DataFrame, rival: pd.DataFrame) -> Contrast:
    """Fit a slope to the lead in log times in each split, and test those slopes over the splits."""
    tests = PairedTests()
    rivals = dict(iter(rival.groupby(SPLIT)))
    leads = {}
    for split, rows in subject.groupby(SPLIT):
        if split in rivals:
            lead = tests.contrast(rows, rivals[split], "value", claim.over).differences
            if len(lead):
                leads[split] = lead
    growths = {split: _slope_of(lead[ACTUAL], over_the_range=True) for split, lead in leads.items()}
    if not growths:
        return NO_CONTRAST
    if len(growths) == 1:
        [split] = growths
        return _tested(growths[split], SignificanceTest.SLOPE, leads[split])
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
    if np.isnan(estimate.p):
        test = SignificanceTest.NONE
    return Contrast(estimate, test, differences)


def _slope_of(differences: pd.Series, over_the_range: bool = False) -> Estimate:
    differences = differences.drop(ALL, errors="ignore")
    x = pd.to_numeric(differences.index, errors="coerce").to_numpy(float)
    if over_the_range:
        x = x / (np.ptp(x) or 1)
    return slope(x, differences.to_numpy())


def _with_known_truth(rows: pd.DataFrame) -> pd.DataFrame:
    if "kept" not in rows:
        return rows[:0].assign(kept="", n_features=0)
    return rows[(rows["relevant"] != "") & rows["kept"].notna()]


def _are_true_sets(claim: ClaimSpec, rows: pd.DataFrame) -> pd.Series:
    """Return 1 for each row that keeps the true features, or as many under `n_features`; and else 0."""
    rows = _with_known_truth(rows)
    true_sets = [set(numbers.split()) for numbers in rows["relevant"]]
    if claim.metric == "n_features":
        true_sizes = [len(true) for true in true_sets]
        return (rows["n_features"] == true_sizes).astype(float)
    is_true = [set(kept.split()) == true for kept, true in zip(rows["kept"], true_sets, strict=True)]
    return pd.Series(is_true, rows.index, float)


def describe_kept(claim: ClaimSpec, rows: pd.DataFrame, with_truth: bool = False) -> str:
    """Say what is kept, or, where that differs between the rows, in how many of them it is right."""
    rows = _with_known_truth(rows)
    if not len(rows):
        return ""
    if len(rows.drop_duplicates(["kept", "relevant"])) > 1:
        return f"is right in {_are_true_sets(claim, rows).sum():.0f} of {len(rows)} sets"
    kept = _in_order(rows["kept"].iloc[0])
    true = _in_order(rows["relevant"].iloc[0])
    if claim.metric == "n_features":
        kept = pluralize(int(rows["n_features"].iloc[0]), "feature")
        true = str(len(true.split()))
    elif kept != "none":
        kept = f"columns {kept}"
    if with_truth:
        return f"keeps {kept} (true: {true})"
    return f"keeps {kept}"


def _in_order(numbers: str) -> str:
    return " ".join(sorted(numbers.split(), key=int)) or "none"


def published_effect(
    claim: ClaimSpec, tables: Sequence[PublishedTable], subject: pd.DataFrame, rival: pd.DataFrame
) -> PublishedEffect:
    """Measure the claim on the paper's values. Each of our methods needs one, or they do not compare."""
    methods = pd.concat([subject.assign(is_subject=True), rival.assign(is_subject=False)])
    methods = methods.drop_duplicates([*METHOD, "is_subject"]).assign(repeat=0, fold=0).reset_index(drop=True)
    values = _printed_values(claim, tables, methods)
    if values.empty:
        return PublishedEffect()
    metric = claim.metric
    if not (values["metric"] == metric).any():  # the paper gives its effect in another measure
        metric = values["metric"].iloc[0]
    values = values[values["metric"] == metric].drop_duplicates(["method", "value"]).set_index("method")
    if sorted(values.index) != methods.index.tolist():  # a method has no value, or several
        return PublishedEffect()
    if claim.kind == "finds":
        sets = methods.assign(kept=values["kept"], n_features=values["value"])
        share = _are_true_sets(claim, sets).mean()
        return PublishedEffect(share, measure_of(claim, metric), describe_kept(claim, sets))
    is_subject = methods["is_subject"]
    if is_subject.groupby([values["file"], values["row"]]).nunique().max() > 1:
        return PublishedEffect()  # the paper does not separate the two sides
    methods[metric] = values["value"]
    contrast = measure_effect(claim, metric, methods[is_subject], methods[~is_subject], PairedTests())
    return PublishedEffect(as_effect(claim, contrast.estimate.effect), measure_of(claim, metric))


def _printed_values(
    claim: ClaimSpec, tables: Sequence[PublishedTable], methods: pd.DataFrame
) -> pd.DataFrame:
    """Return what `_look_up` finds in all the tables, with the number of each value's `file`."""
    found = []
    for number, table in enumerate(tables):
        lists_sets = claim.kind == "finds" and "features" in table.values
        if not lists_sets:
            table = table.in_long_form(claim.metric)
        printed = published_for(table, methods)
        if printed is not None:
            found.append(_look_up(claim, printed, methods).assign(file=number))
    if not found:
        return pd.DataFrame()
    return pd.concat(found)


def _look_up(claim: ClaimSpec, printed: pd.DataFrame, methods: pd.DataFrame) -> pd.DataFrame:
    """Return each printed `value` that belongs to a method, with its `metric` and its `row` in the file."""
    keys = [key for key in label_columns(printed) if key != "metric"]
    savings = [name for name in SAVINGS if name in printed]
    if claim.kind == "finds" and "features" in printed:
        sizes = n_features_in(printed)
        printed = printed[keys].assign(metric=claim.metric, value=sizes, kept=printed["features"])
        return _join(methods, printed, keys)
    if claim.relative and savings:
        return _look_up_savings(claim, printed, savings[0], methods, keys)
    if "value" in printed and (claim.kind != "finds" or claim.metric == "n_features"):
        return _join(methods, printed.assign(kept=""), keys)
    return pd.DataFrame()


def _look_up_savings(
    claim: ClaimSpec, printed: pd.DataFrame, column: str, methods: pd.DataFrame, keys: Sequence[str]
) -> pd.DataFrame:
    """Read a saving as the subject's value in shares of the rival's, so that every rival has the value 1."""
    printed = printed.assign(metric=printed.get("metric", claim.metric), value=1 - printed[column] / 100)
    printed = printed[printed["metric"] == claim.metric]
    is_subject = methods["is_subject"]
    if "baseline" in printed:
        baselines = methods.loc[~is_subject, list(claim.against)].stack().map(comparable)
        printed = printed[printed["baseline"].map(comparable).isin(baselines)]
    subjects = _join(methods[is_subject], printed, keys)
    rivals = pd.DataFrame({"method": methods.index[~is_subject], "row": -1})
    return pd.concat([subjects, rivals.assign(metric=claim.metric, value=1.0)])


def _join(methods: pd.DataFrame, printed: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    keys = [key for key in keys if key in methods]
    ours = methods[keys].assign(method=methods.index)
    theirs = printed.assign(row=printed.index)
    if not keys:
        return ours.merge(theirs, "cross")
    return ours.merge(theirs, on=keys)
