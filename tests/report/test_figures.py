"""Figures of a metric: what is drawn, where, and with which intervals."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from matplotlib.container import BarContainer
from scipy import stats

from lithier.config.schema import FigureSpec
from lithier.report.display import Style
from lithier.report.display_names import DisplayNames
from lithier.report.figures import render
from lithier.report.frames import NothingToShow
from lithier.report.metric_plots import learning_curve, lines_plot

KS = [50, 100, 300, 1000]
SWEEP = {"x": "selection.k", "lines": "system"}
NAMES = DisplayNames(Style())


def study(corpora=("a",), sizes=(70,), ks=KS, repeats=4):
    """Two systems that sweep k, and one without it. A training part has 700 rows."""
    methods = [*product(["mine", "chi2"], ks), ("encoder", np.nan)]
    rows = pd.DataFrame(
        {
            "dataset": f"{corpus}_train_size={size}" if len(sizes) > 1 else corpus,
            "dataset.name": corpus,
            "source": corpus,
            "dataset.train_size": size or np.nan,
            "n_train": min(size or 700, 700),
            "system": system,
            "selection": "none" if system == "encoder" else f"{system}_k={k}",
            "selection.k": k,
            "repeat": repeat,
        }
        for corpus, size, (system, k), repeat in product(corpora, sizes, methods, range(repeats))
    )
    same = {"features": "f", "weighting": "w", "classifier": "c", "variant": "base", "for_claims": False}
    scores = np.random.default_rng(0).normal(0.7, 0.01, len(rows))
    return rows.assign(**same, fold=0, split="holdout", n_test=30, n_train_uncut=70, f1=scores)


def plot(rows, **keys):
    return lines_plot(FigureSpec(**keys), rows, NAMES)


def legend(figure):
    [only] = figure.legends
    return [text.get_text() for text in only.get_texts()]


def tick_labels(axes):
    return [text.get_text() for text in axes.get_xticklabels()]


def curves(axes):
    return [container.lines[0] for container in axes.containers]


def levels(axes):
    """The lines that span a panel's width."""
    return [line for line in axes.lines if line.get_transform() is axes.get_yaxis_transform()]


def look(line):
    return line.get_color(), line.get_linestyle(), line.get_marker()


def intervals(container):
    [bars] = container.lines[2]
    return np.array([segment[:, 1] for segment in bars.get_segments()])


def expected_interval(values, overlap):
    error = np.sqrt((1 / len(values) + overlap) * np.var(values, ddof=1))
    return stats.t.interval(0.95, len(values) - 1, np.mean(values), error)


def assert_ticks_apart(figure):
    render(figure, ["png"])
    for axes in figure.axes:
        texts = [text for text in axes.get_xticklabels() if text.get_text()]
        angle = np.radians(texts[0].get_rotation())
        if not angle:
            assert not any(
                a.get_window_extent().overlaps(b.get_window_extent()) for a, b in combinations(texts, 2)
            )
            continue
        left, right = axes.transData.transform([(0, 0), (1, 0)])[:, 0]
        for text in texts:
            text.set_rotation(0)
            assert text.get_window_extent().height <= (right - left) * np.sin(angle)


def test_a_sweep_is_joined_lines_with_corrected_intervals_and_ticks_at_its_values():
    rows = study(ks=[300, 50, 1000, 100])
    figure, explanation = plot(rows, **SWEEP)
    [axes] = figure.axes
    assert axes.get_xscale() == "log" and sorted(map(int, tick_labels(axes))) == KS
    for system, container in zip(["mine", "chi2"], axes.containers, strict=True):
        by_k = rows[rows["system"] == system].groupby("selection.k")["f1"]
        line = container.lines[0]
        assert list(line.get_xdata()) == KS and line.get_linestyle() != "None"
        assert list(line.get_ydata()) == pytest.approx(by_k.mean().tolist())
        assert intervals(container) == pytest.approx(
            np.array([expected_interval(f1, 30 / 70) for _, f1 in by_k])
        )
    assert "95% intervals" in explanation and "corrected" in explanation


def test_a_line_without_the_parameter_is_horizontal_with_its_interval():
    rows = study()
    figure, explanation = plot(rows, **SWEEP)
    scores = rows.loc[rows["system"] == "encoder", "f1"]
    [level] = levels(figure.axes[0])
    [band] = figure.axes[0].patches
    assert level.get_ydata() == pytest.approx([scores.mean()] * 2)
    assert (band.get_y(), band.get_y() + band.get_height()) == pytest.approx(
        expected_interval(scores, 30 / 70)
    )
    assert legend(figure) == ["mine", "chi2", "encoder"] and "no k is a horizontal line" in explanation


def test_cells_without_the_parameter_are_never_averaged_into_a_curve():
    figure, explanation = plot(study(), x="selection.k")
    assert not levels(figure.axes[0]) and "Cells without k are left out" in explanation


def test_the_further_repeats_of_claims_count_only_if_all_that_is_drawn_has_them():
    rows = study()
    rows = rows.assign(for_claims=rows["repeat"] >= 2)
    rows = rows[(rows["system"] != "encoder") | ~rows["for_claims"]]
    at_50 = rows[rows["selection.k"] == 50]
    first = curves(plot(rows, x="selection.k").figure.axes[0])[0].get_ydata()[0]
    assert first == pytest.approx(at_50["f1"].mean())
    first = curves(plot(rows, **SWEEP).figure.axes[0])[0].get_ydata()[0]
    assert first == pytest.approx(at_50["f1"][:2].mean())


@pytest.mark.parametrize(("metric", "overlap"), [("fit_seconds", 0), ("nodes", 30 / 70)])
def test_times_get_a_plain_interval_and_counts_a_corrected_one(metric, overlap):
    rows = study().rename(columns={"f1": metric})
    figure, explanation = plot(rows, **SWEEP, y=metric)
    first = intervals(figure.axes[0].containers[0])[0]
    assert first == pytest.approx(expected_interval(rows[metric][:4], overlap))
    assert ("corrected" in explanation) == bool(overlap)


def test_repeats_on_a_fixed_test_part_have_a_plain_interval():
    rows = study().assign(split="fixed")
    figure, explanation = plot(rows, **SWEEP)
    assert intervals(figure.axes[0].containers[0])[0] == pytest.approx(expected_interval(rows["f1"][:4], 0))
    assert "repeats alone" in explanation


@pytest.mark.parametrize("rows", [study(repeats=1), study().assign(split="fixed", f1=0.7)])
def test_one_split_or_repeats_that_are_alike_have_no_interval(rows):
    figure, explanation = plot(rows, **SWEEP)
    [axes] = figure.axes
    assert not axes.collections and not axes.patches and "no intervals" in explanation


def test_panels_fit_a_page_and_share_a_legend_and_the_look_of_each_line():
    rows = study("abcde")
    rows = rows[(rows["dataset"] != "a") | (rows["system"] != "mine")]
    figure, _ = plot(rows, **SWEEP, panels="dataset.name")
    assert [axes.get_title() for axes in figure.axes] == list("abcde")
    assert figure.get_figwidth() <= 6.5 and figure.axes[0].get_subplotspec().get_geometry()[:2] == (2, 3)
    assert sorted(legend(figure)) == ["chi2", "encoder", "mine"] and figure.get_supylabel() == "F1"
    [chi2] = curves(figure.axes[0])
    mine, chi2_again = curves(figure.axes[1])
    assert look(chi2) == look(chi2_again) != look(mine)


def test_a_line_without_the_parameter_of_the_panels_is_in_each():
    rows = study(sizes=[50, 100])
    figure, _ = plot(rows, x="dataset.train_size", lines="system", panels="selection.k")
    assert [len(curves(axes)) for axes in figure.axes] == [3] * 4
    figure, _ = plot(rows, x="dataset.train_size", panels="selection.k")  # where it would be averaged in
    assert figure.axes[-1].get_title() == "no k"


def test_too_many_panels_are_left_out():
    with pytest.raises(NothingToShow, match="49 panels"):
        plot(study(list(map(str, range(49))), ks=[1], repeats=1), x="system", panels="dataset")


def test_a_mean_counts_what_is_behind_one_point(figures_in):
    rows = study("abc", [50, 100])
    figure, _ = plot(rows, **SWEEP, panels="dataset.train_size")
    assert figures_in(figure.axes[0].get_ylabel()) == [3]  # data sets, and not their six samples
    figure, _ = plot(rows, x="dataset.train_size", lines="system", panels="dataset.name")
    assert figure.axes[0].get_ylabel() == "F1"
    counts = {entry.split()[0]: figures_in(entry) for entry in legend(figure)}
    assert counts == {"mine": [4], "chi2": [4], "encoder": []}


def test_categories_are_bars_from_zero_or_else_unjoined_points():
    rows = study("abc", ks=[50])
    [axes] = plot(rows, x="dataset", lines="system").figure.axes
    assert [line.get_linestyle() for line in curves(axes)] == ["None"] * 3
    assert len({line.get_marker() for line in curves(axes)}) == 3

    rows.loc[rows["dataset"] == "b", "f1"] -= 0.4
    [axes] = plot(rows, x="dataset", lines="system").figure.axes
    groups = [container for container in axes.containers if isinstance(container, BarContainer)]
    means = rows[rows["system"] == "mine"].groupby("dataset")["f1"].mean()
    assert [bar.get_height() for bar in groups[0]] == pytest.approx(means.tolist())
    assert axes.get_ylim()[0] == 0 and len({group[0].get_hatch() for group in groups}) == 3
    assert not plot(rows, x="dataset", lines="system", log=True).figure.axes[0].patches


@pytest.mark.parametrize("panels", [[], ["system"]])
@pytest.mark.parametrize(
    "names",
    [
        [f"Wisconsin Diagnostic Breast Cancer, version {i}" for i in range(10)],
        [f"newsgroups (6 classes, training rows = {30 * 2**i})" for i in range(8)],
        [f"WWWMMM{i}" for i in range(9)],
        [f"set {i}" for i in range(50)],
    ],
)
def test_the_labels_of_categories_never_overlap(names, panels):
    figure, _ = plot(study(names, ks=[50], repeats=1), x="dataset", panels=panels)
    assert [label.replace("\n", " ") for label in tick_labels(figure.axes[0])] == names
    assert_ticks_apart(figure)


@pytest.mark.parametrize(
    "ks", [[50, 100, 1000, 1010], [1000 * 2**i for i in range(12)], range(1000, 21000, 1000)]
)
def test_the_labels_of_numbers_never_overlap(ks):
    assert_ticks_apart(plot(study("abc", ks=ks, repeats=1), **SWEEP, panels="dataset").figure)


def test_a_word_among_numbers_stands_apart_on_the_right():
    [axes] = plot(study(ks=["tuned", 50, 100]), **SWEEP).figure.axes
    joined, apart = curves(axes)[:2]
    assert list(joined.get_xdata()) == [50, 100] and apart.get_linestyle() == "None"
    assert axes.get_xticks()[tick_labels(axes).index("tuned")] == apart.get_xdata()[0] > 100


def test_a_size_that_is_too_large_or_none_is_at_the_true_size():
    figure, _ = plot(study(sizes=[100, 5000, None], ks=[50]), x="dataset.train_size", lines="system")
    [axes] = figure.axes
    assert [list(line.get_xdata()) for line in curves(axes)] == [[100, 700]] * 3
    assert tick_labels(axes) == ["100", "700"] and axes.get_ylabel() == "F1"


def test_a_curve_whose_corpora_change_along_it_says_so():
    rows = study("ab", [50, 100])
    uneven = rows[rows["dataset"] != "a_train_size=100"]
    usual = plot(rows, x="dataset.train_size").explanation
    said = plot(uneven, x="dataset.train_size").explanation
    [further] = set(said.rstrip(".").split(". ")) - set(usual.rstrip(".").split(". "))
    assert "data sets" in further


def test_the_learning_curve_tells_systems_and_their_sweeps_apart():
    def drawn(ks):
        rows = study("ab", [50, 100], ks)
        return learning_curve(rows.assign(dataset=rows["dataset.name"]), NAMES).figure

    figure = drawn(KS)
    assert [axes.get_title() for axes in figure.axes] == ["a", "b"]
    assert legend(figure) == [*(f"{system}, k = {k}" for system in ("mine", "chi2") for k in KS), "encoder"]
    in_grey = [look(line)[1:] for line in curves(figure.axes[0])]
    assert len(set(in_grey)) == 9

    figure = drawn([*KS, 3000])  # eleven lines are too many for a panel
    assert legend(figure) == ["mine", "chi2", "encoder"] and len(figure.axes) == 10


def test_a_config_gives_its_panels_and_the_report_explains_them(run, corpus, monkeypatch):
    figures = []
    monkeypatch.setattr("lithier.report.figures.render", lambda figure, formats: figures.append(figure) or {})
    corpus(name="north/texts.csv")
    corpus(name="south/texts.csv", per_class=13)
    config = """
        dataset: {path: [north/texts.csv, south/texts.csv]}
        selection: [{name: [chi2, ig, lig], k: [3, 6, 12]}, none]
        classifier: naive_bayes
        repeats: 2
        variants: {half: {dataset.train_share: 0.5}}
        figures:
          by_k: {x: selection.k, lines: selection.name, panels: dataset.name}
          by_variant: {x: selection.name, panels: variant}
        """
    report = (run(config).out / "report.md").read_text("utf-8")
    by_k, by_variant = figures
    assert [axes.get_title() for axes in by_k.axes] == ["texts (north)", "texts (south)"]
    assert legend(by_k) == ["chi-square", "IG", "LIG", "all features"]
    assert [list(line.get_xdata()) for line in curves(by_k.axes[0])] == [[3, 6, 12]] * 3
    assert [axes.get_title() for axes in by_variant.axes] == ["base", "half"]
    assert report.count("95% intervals of the mean") == 2


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ("x: classifier, panels: datset", "Did you mean 'dataset'"),
        ("x: classifier, panels: classifier", "cannot go by it too"),
        ("kind: hierarchy, panels: dataset", "a hierarchy figure has no `panels`"),
    ],
)
def test_mistaken_panels_are_refused(run, figure, message):
    assert message in run(f"dataset: iris\nfigures: {{f: {{{figure}}}}}", fails=True).stderr
