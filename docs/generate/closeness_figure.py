"""The README's figure: each score in results/ against the one that its paper prints."""

from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lithier.report.figures import render

_DU_TABLES = [2, 3, 5, 6, 7, 8]  # those that print scores
_CLOSE = 0.02


def closeness_figure(results: Path) -> bytes:
    figure = Figure((8, 3.9), layout="constrained")
    left, right = figure.subplots(1, 2)

    files = [next(results.glob(f"*/tables/du2018_table{number}.csv")) for number in _DU_TABLES]
    scores = pd.concat(pd.read_csv(file) for file in files)
    is_svm = scores["classifier"].str.match("rh_|svm")
    _draw(left, {"hierarchy or SVM": scores[is_svm], "Bayes or forest": scores[~is_svm]})
    left.set_title("Du et al.: precision, recall and F1")

    from_printed = pd.read_csv(results / "mhcc/tables/yacob2012_table5_printed_sets.csv")
    from_ours = pd.read_csv(results / "mhcc/tables/yacob2012_table5.csv")
    _draw(right, {"with the printed features": from_printed, "with those that we select": from_ours})
    right.set_title("Yacob et al.: RMSE")
    return render(figure, ["png"])["png"]


def _draw(axes: Axes, groups: dict[str, pd.DataFrame]) -> None:
    scores = pd.concat(groups.values())[["published", "value"]]
    low = scores.min(axis=None) - _CLOSE
    high = scores.max(axis=None) + _CLOSE
    below = [low - _CLOSE, high - _CLOSE]
    above = [low + _CLOSE, high + _CLOSE]
    axes.fill_between([low, high], below, above, color="0.87", label="within 2 points")
    for (name, rows), marker in zip(groups.items(), "ox", strict=True):
        axes.scatter(rows["published"], rows["value"], s=14, marker=marker, alpha=0.7, label=name)
    axes.set(xlim=(low, high), ylim=(low, high), xlabel="the paper's", ylabel="ours")
    axes.legend(frameon=False)
