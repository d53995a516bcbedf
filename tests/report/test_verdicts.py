import numpy as np
import pandas as pd
import pytest
from errata import recomputed_t_tests
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from lithier.config.views import ClaimSpec, TableSpec
from lithier.report.charts import effects
from lithier.report.claims import judge, measure
from lithier.report.pivot import pivot
from lithier.report.verdicts import dependence
from lithier.statistics.significance import holm, paired


def results(variant="base", **scores):
    rows = [
        {"classifier": name, "repeat": i, "f1": f1}
        for name, each in scores.items()
        for i, f1 in enumerate(each)
    ]
    fixed = {
        "dataset": "d",
        "features": "f",
        "weighting": "w",
        "selection": "s",
        "fold": 0,
        "split": "holdout",
        "paper": "",
    }
    return pd.DataFrame(rows).assign(
        variant=variant, n_train=70, n_test=30, error=lambda f: 1 - f["f1"], **fixed
    )


def judged(frame, **claim):
    spec = ClaimSpec.model_validate({"subject": {"classifier": "a"}, "against": {"classifier": "b"}, **claim})
    return judge(measure("config", {"claim": spec}, frame))


def simulated(random, effect):
    """Ten splits whose overlap correlates their differences, as Nadeau and Bengio model it."""
    level = random.normal(0.8, 0.05, 10)
    noise = 0.01 * (np.sqrt(0.3) * random.normal() + np.sqrt(0.7) * random.normal(size=10))
    return results(a=level + effect + noise, b=level)


def test_the_printed_scores_give_20_of_the_21_printed_t_values():
    tests = recomputed_t_tests()
    decimals = [len(str(t).partition(".")[2]) for t in tests["published"]]
    wrong = tests[(tests["t"] - tests["published"]).abs() > 10.0 ** -np.array(decimals)]
    assert len(tests) == 21
    assert wrong[["weighting", "published", "t"]].round(4).to_numpy().tolist() == [["lif", 10.519, 10.5109]]


def test_the_plain_test_is_scipys_and_the_corrected_one_worked_by_hand():
    oracle, plain = stats.ttest_1samp([1, 2, 4, 5], 0), paired([1, 2, 4, 5])
    assert (plain.t, plain.p, plain.low) == pytest.approx(
        (oracle.statistic, oracle.pvalue, oracle.confidence_interval().low)
    )
    assert paired([1, 2, 4, 5], overlap=3 / 7).t == pytest.approx(3 / np.sqrt((1 / 4 + 3 / 7) * 10 / 3))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
def test_holm_agrees_with_statsmodels(p):
    assert holm(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_a_planted_effect_is_found_and_none_is_invented():
    random = np.random.default_rng(0)

    def share(verdict, effect, trials):
        return np.mean([judged(simulated(random, effect))["verdict"][0] == verdict for _ in range(trials)])

    assert share("supported", 0.03, 30) > 0.9
    assert share("contradicted", -0.03, 30) > 0.9
    assert share("supported", 0, 400) <= 0.05


@pytest.mark.parametrize("metric", ["f1", "error"])
@pytest.mark.parametrize(
    ("loss", "verdict"), [(0.002, "supported"), (0.01, "inconclusive"), (0.02, "contradicted")]
)
def test_no_worse_goes_by_the_margin(metric, loss, verdict):
    frame = results(a=0.8 - loss + np.array([-0.002, 0.002] * 5), b=[0.8] * 10)
    assert judged(frame, kind="no_worse", metric=metric)["verdict"][0] == verdict


@pytest.mark.parametrize(
    ("third", "verdict"), [(0.7, "supported"), (0.8, "inconclusive"), (0.9, "contradicted")]
)
def test_the_best_must_beat_each_rival(third, verdict):
    frame = results(a=0.8 + np.array([-0.002, 0.002] * 5), b=[0.7] * 10, c=[third] * 10)
    assert set(judged(frame, against={"classifier": ["b", "c"]})["verdict"]) == {verdict}


def test_a_lead_that_grows():
    frame = results(a=[9, 8.1, 7, 6.1, 5], b=[10] * 5).assign(
        n_classes=lambda f: 10 + 5 * f["repeat"], repeat=0
    )
    test = judged(
        frame.rename(columns={"f1": "predict_seconds"}),
        kind="grows",
        over="n_classes",
        relative=True,
        metric="predict_seconds",
    )
    assert (test["effect"][0], test["verdict"][0]) == (pytest.approx(2), "supported")


def test_a_long_claim_is_wrapped_whole_in_the_figure():
    text = "a claim that goes on and on " * 4
    figure = effects(judged(results(a=[0.9, 0.8], b=[0.7, 0.7]), text=text))
    shown = figure.axes[0].get_yticklabels()[0].get_text()
    assert "\n" in shown
    assert shown.split() == [*text.split(), "[vs", "b]"]


def test_too_little_evidence_is_no_verdict():
    assert judged(results(a=[0.9], b=[0.1]))["verdict"][0] == "inconclusive"
    assert judged(results(a=[0.5, 0.6], b=[0.5, 0.6]))["verdict"][0] == "inconclusive"
    assert judged(results(a=[0.9, 0.8]))["verdict"][0] == "not run"


def test_the_report_says_which_variant_turns_a_verdict():
    ahead, behind = 0.8 + np.array([-0.002, 0.002] * 5), [0.7] * 10
    frames = [
        results(a=ahead, b=behind),
        results("same", a=ahead, b=behind),
        results("turned", a=behind, b=ahead),
    ]
    assert dependence(judged(pd.concat(frames))) == "- claim: supported, but contradicted with turned."


def test_a_table_marks_the_best_and_the_significantly_worse():
    wobble = np.array([-0.002, 0.002] * 5)
    built = pivot(
        TableSpec(columns=["classifier"]), results(a=0.7 + wobble, b=[0.8] * 10, c=0.7999 + wobble), None
    )
    assert (
        r"0.7000 $\pm$ 0.0021$^\dagger$ & \textbf{0.8000 $\pm$ 0.0000} & 0.7999 $\pm$ 0.0021 \\"
        in built.grid.latex("")
    )


def test_only_cells_with_a_partner_are_compared():
    wobble = np.array([-0.002, 0.002] * 5)
    frames = [results(a=0.9 + wobble, b=0.9 - wobble), results(b=[0.3] * 10).assign(weighting="poor")]
    assert judged(pd.concat(frames))["effect"][0] == 0


@pytest.mark.parametrize(("n", "verdict"), [(2, "inconclusive"), (10, "supported")])
def test_equal_differences_are_judged_by_the_sign_test(n, verdict):
    test = judged(results(a=[0.9] * n, b=[0.8] * n))
    assert (test["p"][0], test["verdict"][0]) == (2.0 ** (1 - n), verdict)


def test_a_claim_can_compare_variants():
    frame = pd.concat([results(a=[0.5, 0.6]), results("deep", a=[0.7, 0.9])])
    test = judged(frame, subject={"variant": "deep"}, against={"variant": "base"})
    assert test["effect"].tolist() == [0.25]
