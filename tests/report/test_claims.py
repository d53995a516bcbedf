from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lithier.config.schema import ClaimSpec
from lithier.report import details, sensitivity
from lithier.report.claims import ClaimEvaluator
from lithier.report.display import Style
from lithier.report.display_names import DisplayNames
from lithier.report.effect_figures import effects_plot, readings_plot
from lithier.report.figures import BLUE
from lithier.report.findings import PublishedEffect, as_frame, judge
from lithier.report.readings import describe_readings, with_readings
from lithier.report.t_test import PairedTests
from lithier.report.verdicts import verdict_table

WOBBLE = np.array([-0.002, 0.002] * 5)


def judged(*frames, **claim):
    spec = ClaimSpec.model_validate({"subject": {"classifier": "a"}, "against": {"classifier": "b"}, **claim})
    evaluator = ClaimEvaluator(
        "config", pd.concat(frames, ignore_index=True), PairedTests(), DisplayNames(Style())
    )
    return judge(evaluator.measure({"claim": spec}))


def verdict(*frames, **claim):
    return judged(*frames, **claim)[0].verdict


def stated(findings):
    """The rows of the table of verdicts, as plain text."""
    return [[getattr(cell, "text", cell) for cell in row] for row in verdict_table({"": findings}).rows]


def test_the_corrected_t_finds_a_planted_effect_and_invents_none(results):
    random = np.random.default_rng(0)

    def simulated(effect):
        """Ten splits whose overlap correlates their differences, as Nadeau and Bengio model it."""
        level = random.normal(0.8, 0.05, 10)
        noise = 0.01 * (np.sqrt(0.3) * random.normal() + np.sqrt(0.7) * random.normal(size=10))
        return results(a=level + effect + noise, b=level)

    def share(expected, effect, trials):
        return np.mean([verdict(simulated(effect)) == expected for _ in range(trials)])

    assert share("supported", 0.03, 15) > 0.9 and share("contradicted", -0.03, 15) > 0.9
    assert share("supported", 0, 100) <= 0.05


@pytest.mark.parametrize("metric", ["f1", "error"])
@pytest.mark.parametrize(
    ("loss", "expected"), [(0.002, "supported"), (0.01, "inconclusive"), (0.02, "contradicted")]
)
def test_no_worse_goes_by_the_margin(results, metric, loss, expected):
    assert verdict(results(a=0.8 - loss + WOBBLE, b=[0.8] * 10), kind="no_worse", metric=metric) == expected


@pytest.mark.parametrize(
    ("loss", "margin", "expected"),
    [
        (0.004, "1%", "supported"),
        (0.012, "1%", "contradicted"),
        (0.02, "5%", "supported"),
        (0.02, "0.5%", "contradicted"),
    ],
)
def test_a_relative_margin_is_a_share_of_the_rivals_value(results, loss, margin, expected):
    frame = results(a=0.8 - loss + WOBBLE / 10, b=[0.8] * 10)
    assert verdict(frame, kind="no_worse", relative=True, margin=margin) == expected


@pytest.mark.parametrize(
    ("third", "expected"), [(0.7, "supported"), (0.8, "inconclusive"), (0.9, "contradicted")]
)
def test_the_best_must_beat_each_rival(results, third, expected):
    frame = results(a=0.8 + WOBBLE, b=[0.7] * 10, c=[third] * 10)
    assert {each.verdict for each in judged(frame, against={"classifier": ["b", "c"]})} == {expected}


@pytest.mark.parametrize(
    ("seconds", "slope", "expected"),
    [
        ([9, 8.1, 7, 6.1, 5], 2, "supported"),
        ([9, 8, 7, 6, 5], 2, "supported"),
        ([5, 6, 7], -2, "contradicted"),
        ([9, 9, 9, 9, 9], 0, "inconclusive"),
    ],
)
def test_a_lead_that_grows_even_in_a_straight_line(results, seconds, slope, expected):
    frame = results(a=seconds, b=[10] * len(seconds)).rename(columns={"f1": "evaluations"})
    frame = frame.assign(n_classes=10 + 5 * frame["repeat"], repeat=0)
    [found] = judged(frame, kind="grows", over="n_classes", relative=True, metric="evaluations")
    assert (found.estimate.effect, found.verdict) == (pytest.approx(slope), expected)


def test_too_little_evidence_is_no_verdict(results):
    assert verdict(results(a=[0.9], b=[0.1])) == "inconclusive"
    assert verdict(results(a=[0.5, 0.6], b=[0.5, 0.6])) == "inconclusive"
    assert verdict(results(a=[0.9, 0.8])) == "not run"


def test_equal_scores_on_few_documents_do_not_show_that_one_is_no_worse(results):
    frame = results(a=[0.9, 0.8] * 5, b=[0.9, 0.8] * 5)
    assert verdict(frame, kind="no_worse") == "inconclusive"
    assert verdict(frame.assign(n_test=400), kind="no_worse") == "supported"


def test_only_cells_with_a_partner_are_compared(results):
    unmatched = results(b=[0.3] * 10).assign(weighting="poor")
    assert judged(results(a=0.9 + WOBBLE, b=0.9 - WOBBLE), unmatched)[0].estimate.effect == 0


@pytest.mark.parametrize(("n", "expected"), [(2, "inconclusive"), (10, "supported")])
def test_equal_differences_are_judged_by_the_sign_test(results, n, expected):
    [found] = judged(results(a=[0.9] * n, b=[0.8] * n))
    assert (found.estimate.p, found.verdict) == (2.0 ** (1 - n), expected)


def test_a_claim_can_compare_variants(results):
    frames = results(a=[0.5, 0.6]), results("deep", a=[0.7, 0.9])
    [found] = judged(*frames, subject={"variant": "deep"}, against={"variant": "base"})
    assert found.estimate.effect == 0.25


@pytest.mark.parametrize(
    ("printed", "size", "share"), [(0.023, "smaller", 0), (0.005, "consistent", 0.5), (-0.01, "larger", 1)]
)
def test_our_effect_beside_the_papers(results, printed, size, share):
    [found] = judged(results(a=0.804 + WOBBLE, b=[0.8] * 10))
    row = as_frame([replace(found, published=PublishedEffect(printed, "f1"))]).iloc[0]
    assert (row["published_effect"], row["share_reaching"], row["negligible"]) == (size, share, True)
    assert replace(found, published=PublishedEffect(printed, "rmse")).published_effect == ""


def test_a_verdicts_row_has_its_own_units(results, figures_in):
    [found] = judged(results(a=0.8 + WOBBLE, b=[0.8] * 10), text="A wins")
    found = replace(found, published=PublishedEffect(0.023, "f1"))
    [[claim, verdict, ours, theirs]] = stated([found])
    assert (found.verdict, found.negligible, found.published_effect) == ("inconclusive", True, "smaller")
    assert claim == "A wins" and verdict.startswith(found.verdict)
    assert "under" in verdict and figures_in(verdict) == [1]
    assert figures_in(ours) == [0, 95, -0.35, 0.35] and figures_in(theirs) == [2.3]
    assert "points" in ours and "points" in theirs and "less" in theirs


def test_collapsed_hierarchies_do_not_count(results):
    frame = results(a=[0.8] * 5 + [0.7, 0.71, 0.69, 0.7, 0.7], b=[0.8] * 10)
    partly = frame.assign(collapsed=(frame["classifier"] == "a") & (frame["repeat"] < 5))
    [found] = judged(partly, kind="no_worse")
    assert (found.estimate.effect, found.verdict) == (pytest.approx(-0.1), "contradicted")
    assert verdict(partly[partly["repeat"] < 5], kind="no_worse") == "inconclusive"


def test_across_data_sets_the_test_is_wilcoxons_and_the_legend_says_so(results):
    frames = [
        results(a=[0.5 + i / 100], b=[0.5]).assign(dataset=f"d{i}", source=f"d{i}") for i in range(1, 8)
    ]
    findings = judged(*frames, over="dataset")
    assert findings[0].estimate.p == 2 / 2**7 and findings[0].verdict == "supported"
    assert "Wilcoxon" in details.legend(findings) and "corrected resampled" not in details.legend(findings)


def test_a_long_claim_is_wrapped_whole_in_the_figure(results):
    text = "a claim that goes on and on " * 4
    shown = effects_plot(judged(results(a=[0.9, 0.8], b=[0.7, 0.7]), text=text)).axes[0].get_yticklabels()[0]
    assert "\n" in shown.get_text() and shown.get_text().split() == text.split()


def test_which_variant_turns_a_verdict_and_which_shifts_an_effect(results):
    ahead, behind = 0.8 + WOBBLE, [0.7] * 10
    findings = judged(
        results(a=ahead, b=behind),
        results("same", a=ahead[::-1], b=behind),
        results("turned", a=behind, b=ahead),
    )
    shifts = sensitivity.shifts_of(findings, PairedTests())
    assert shifts[2].contrast.estimate.effect == pytest.approx(-0.2)
    assert sensitivity.shifts_in_words(shifts) == "- claim, against b: +10.00, but -10.00 with turned."
    read = with_readings(findings, sensitivity.shifts_frame(shifts))
    assert describe_readings(read[:1]) == "the same under 1 of 2; contradicted with turned"
    assert as_frame(read).loc[0, ["readings", "readings_holding", "turned_by"]].tolist() == [2, 1, "turned"]
    assert [text.get_text() for text in readings_plot({"": read}).axes[0].texts] == [
        "+10.00",
        "+10.00",
        "-10.00",
    ]


def test_a_reading_with_too_few_repeats_turns_a_verdict_only_if_it_shifts_the_effect(results):
    [main] = judged(results(a=0.81 + WOBBLE, b=[0.8] * 10))
    few = judged(
        results(a=[0.812, 0.808, 0.81], b=[0.8] * 3),
        results("noisy", a=[0.83, 0.79, 0.81], b=[0.8] * 3),
        results("stronger", a=[0.8621, 0.7999, 0.85], b=[0.8] * 3),
        results("level", a=[0.8021, 0.7979, 0.8], b=[0.8] * 3),
        results("idle", a=[0.812, 0.808, 0.81], b=[0.8] * 3).assign(key=["basea0"] * 3 + ["baseb0"] * 3),
    )
    read = with_readings([main], sensitivity.shifts_frame(sensitivity.shifts_of(few, PairedTests())))
    outcomes = {reading.variant: reading.outcome for reading in read[0].readings}
    assert outcomes == {"noisy": "undecided", "stronger": "undecided", "level": "turns"}
    assert not read[0].depends_on_reading


def under_readings(results, leads_by_set):
    """A claim on each data set. Each has its lead under the base, and then under each reading."""
    frames = [
        results(f"reading_{i}" if i else "base", a=0.8 + lead / 20 + WOBBLE * (i + 1), b=[0.8] * 10).assign(
            dataset=name
        )
        for name, leads in leads_by_set.items()
        for i, lead in enumerate(leads)
    ]
    findings = judged(
        *(frame.assign(key=frame["key"] + frame["dataset"]) for frame in frames), each="dataset"
    )
    return with_readings(findings, sensitivity.shifts_frame(sensitivity.shifts_of(findings, PairedTests())))


@pytest.mark.parametrize(
    ("leads", "depends"),
    [
        ({"d": [1, 1, 1, -1]}, False),
        ({"d": [1, 1, 1, -1, -1]}, True),
        ({"d": [1, 0, 0, 1]}, True),
        ({"d": [1, -1, 1, 1], "e": [1, 1, -1, 1]}, True),  # each of two readings turns one case
        ({"d": [1, -1, 1, 1], "e": [1, -1, 1, 1]}, False),
    ],
)
def test_a_verdict_that_half_of_the_readings_turn_says_so_first(results, leads, depends):
    read = under_readings(results, leads)
    [[_, words, _, readings]] = stated(read)
    assert words.startswith("depends on the reading") == depends and words.endswith("supported")
    assert set(as_frame(read).query("variant == 'base'")["depends_on_reading"]) == {depends}
    assert "reading 1" in readings or "reading 3" in readings


@pytest.mark.parametrize(
    ("leads", "expected"),
    [([1, 1, 1, -1, -1], "supported"), ([1, 1, 0, -1, -1], "inconclusive"), ([1, 1, -1, -1], "contradicted")],
)
def test_mostly_needs_more_than_half_and_gives_one_verdict(results, leads, expected):
    frames = [
        results(a=0.8 + lead / 20 + WOBBLE, b=[0.8] * 10).assign(dataset=f"d{i}", source=f"d{i}")
        for i, lead in enumerate(leads)
    ]
    findings = judged(*frames, each="dataset", mostly=True)
    assert {finding.verdict for finding in findings} == {expected} and len(stated(findings)) == 1


def test_a_claim_can_be_that_a_size_is_larger(results):
    frame = results(a=[7, 8] * 5, b=[5] * 10).rename(columns={"f1": "depth"})
    assert (verdict(frame, metric="depth"), verdict(frame, metric="depth", direction="higher")) == (
        "contradicted",
        "supported",
    )


def timed(results, ratios, n_classes=10):
    rival = np.linspace(1, 3, len(ratios))  # the machine's speed differs between the splits
    frame = results(a=rival * ratios, b=rival).rename(columns={"f1": "predict_seconds"})
    return frame.assign(n_classes=n_classes, dataset=f"d{n_classes}")


TIMES = {"metric": "predict_seconds", "relative": True}


def test_times_are_tested_as_log_ratios_and_shown_as_ratios(results):
    ratios = np.array([0.4, 0.5, 0.625, 0.5])
    [found] = judged(timed(results, ratios), **TIMES)
    oracle = stats.ttest_1samp(np.log(ratios), 0)
    assert found.estimate[:3] == pytest.approx(
        [50, *(100 - 100 * np.exp(oracle.confidence_interval())[::-1])]
    )
    assert found.estimate.p == pytest.approx(oracle.pvalue) and found.verdict == "supported"
    assert stated([found])[0][2] == "0.500 times as long (95% interval 0.374 to 0.668)"


@pytest.mark.parametrize(
    ("ratio", "expected"), [(0.7, "supported"), (0.8, "inconclusive"), (1.3, "contradicted")]
)
def test_a_time_within_the_drift_of_a_machine_decides_nothing(results, ratio, expected):
    [found] = judged(timed(results, ratio + WOBBLE), **TIMES)
    assert found.estimate.p < 1e-6 and found.verdict == expected


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        (0.85 + WOBBLE, "supported"),
        (0.9 + 5 * WOBBLE, "inconclusive"),
        (0.95 + WOBBLE, "contradicted"),  # a saving, but not the one that is claimed
        (1.15 + WOBBLE, "contradicted"),
    ],
)
def test_a_claimed_saving_is_judged_in_its_own_terms(results, ratios, expected):
    assert verdict(timed(results, ratios), by="10%", **TIMES) == expected


@pytest.mark.parametrize(
    ("by", "expected"), [(0.02, "supported"), (0.05, "inconclusive"), (0.07, "contradicted")]
)
def test_a_claimed_gain_in_a_score_is_too(results, by, expected):
    assert verdict(results(a=0.85 + WOBBLE, b=[0.8] * 10), by=by) == expected


@pytest.mark.parametrize("claim", [{"by": "10%"}, {"by": 0.1, **TIMES}, {"by": 0.1, "kind": "no_worse"}])
def test_a_claimed_size_needs_its_unit_and_a_claim_to_beat(results, claim):
    with pytest.raises(ValueError, match="`by` is"):
        judged(results(a=[0.9], b=[0.8]), **claim)


def test_to_be_slower_in_every_run_contradicts_a_claim_on_time(results):
    slower = np.array([1.1, 1.12, 1.08, 1.11, 1.09, 1.1])
    assert verdict(timed(results, slower), **TIMES) == "contradicted"
    assert verdict(timed(results, np.append(slower, [1.1, 0.99])), **TIMES) == "inconclusive"
    with_outlier = np.array(
        [1.01] * 5 + [9]
    )  # which the t-test cannot tell from chance, and the sign test can
    assert verdict(timed(results, with_outlier), **TIMES) == "contradicted"
    assert verdict(timed(results, slower[:1]), **TIMES) == "inconclusive"
    # There is no lead that could grow.
    frames = [timed(results, np.roll(slower, size), size) for size in (10, 15, 20)]
    assert verdict(*frames, kind="grows", over="n_classes", **TIMES) == "contradicted"
    frames = [timed(results, 1 / np.roll(slower, size), size) for size in (10, 15, 20)]
    assert verdict(*frames, kind="grows", over="n_classes", **TIMES) == "inconclusive"


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        ([1.15, 1.05, 0.93], "inconclusive"),
        ([3, 2, 1.5], "contradicted"),
        ([3, 2, 1.0], "inconclusive"),
        ([3, 2, 0.9], "supported"),
    ],
)
def test_a_lead_that_grows_must_be_there_at_the_end(results, ratios, expected):
    frames = [timed(results, ratio + np.roll(WOBBLE, i), 10 * i) for i, ratio in enumerate(ratios, 1)]
    assert verdict(*frames, kind="grows", over="n_classes", **TIMES) == expected


def test_a_lead_in_time_grows_by_the_change_in_the_ratio_over_the_range(results):
    noise = np.array([1.02, 1 / 1.02, 1, 1])
    frames = [timed(results, 0.5**i * noise**i, 10 + 10 * i) for i in range(3)]
    [found] = judged(*frames, kind="grows", over="n_classes", **TIMES)
    assert (found.estimate.effect, found.estimate.df, found.verdict) == (pytest.approx(75), 3, "supported")


def test_a_row_says_so_if_the_papers_own_figure_goes_against_its_claim(results):
    [found] = judged(results(a=0.8 + WOBBLE, b=[0.8] * 10))
    rows = [stated([replace(found, published=PublishedEffect(effect, "f1"))])[0] for effect in (-0.02, 0.02)]
    assert ["against" in row[3] for row in rows] == [True, False]


def test_two_readings_of_one_name_are_counted_apart(results, figures_in):
    [found] = (finding for finding in under_readings(results, {"d": [1, 1, -1]}) if finding.readings)
    renamed = replace(found, readings=tuple(reading._replace(name="twin") for reading in found.readings))
    assert figures_in(describe_readings([renamed])) == [1, 2]


def test_a_verdict_says_that_its_effect_is_negligible(results, figures_in):
    [small] = judged(results(a=0.805 + WOBBLE / 10, b=[0.8] * 10), section="3.1")
    [large] = judged(results(a=0.85 + WOBBLE / 10, b=[0.8] * 10))
    assert [(found.verdict, found.negligible) for found in (small, large)] == [
        ("supported", True),
        ("supported", False),
    ]
    [[claim, verdict, *_]] = stated([small])
    assert "§3.1" in claim
    assert verdict.startswith("supported") and "under" in verdict
    assert figures_in(verdict) == [1]  # the margin, in points
    assert stated([large])[0][1] == "supported"


def test_a_mean_over_data_sets_is_named(results, figures_in):
    frames = [results(a=0.9 + WOBBLE, b=[0.8] * 10).assign(dataset=name, source=name) for name in "de"]
    [mean] = judged(*frames)
    apart = judged(*frames, each="dataset")
    assert figures_in(mean.title) == [2] and "data sets" in mean.title
    assert [found.title for found in apart] == ["claim: d", "claim: e"]


def test_the_figure_colours_each_row_by_its_own_test(results):
    frame = results(a=0.8 + WOBBLE, b=[0.7] * 10, c=[0.8] * 10)
    findings = judged(frame, against={"classifier": ["b", "c"]})
    assert [finding.test_verdict for finding in findings] == ["supported", "inconclusive"]
    dots = [line for line in effects_plot(findings).axes[0].lines if line.get_marker() in "os"]
    assert [dot.get_color() for dot in dots] == [BLUE, "dimgrey"]


def test_the_figure_of_readings_does_too(results):
    frames = [
        results(name, a=0.8 + WOBBLE * i, b=[0.7] * 10, c=[0.9] * 10) for i, name in ((1, "base"), (2, "v"))
    ]
    findings = judged(*frames, against={"classifier": ["b", "c"]})
    read = with_readings(findings, sensitivity.shifts_frame(sensitivity.shifts_of(findings, PairedTests())))
    fills = [patch.get_facecolor() for patch in readings_plot({"": read}).axes[0].patches]
    assert {finding.verdict for finding in read} == {"contradicted"}
    assert fills[0] == fills[1] != fills[2] == fills[3]


def test_across_data_sets_a_tie_is_evidence_of_being_no_worse(results):
    losses = [0] * 20 + [0.02, 0.021, 0.022, 0.023, 0.024, 0.025]
    frames = [
        results(a=[0.8 - loss], b=[0.8]).assign(dataset=f"d{i}", source=f"d{i}")
        for i, loss in enumerate(losses)
    ]
    [found] = judged(*frames, kind="no_worse", over="dataset")
    assert found.estimate.effect == found.estimate.high == 0 and found.verdict != "contradicted"


def test_means_that_differ_by_a_collapsed_cell_are_not_put_down_to_the_classes(results):
    frame = results(a=[0.9, 0.8, 0.4], b=[0.7, 0.6, 0.5])
    [finding] = judged(frame.assign(collapsed=frame["f1"] == 0.4))
    assert finding.contrast.means == pytest.approx((0.85, 0.65))
    assert finding.table_means.means == pytest.approx((0.7, 0.6))
    assert finding.table_means.differ_by_cells and not finding.table_means.differ_by_classes
