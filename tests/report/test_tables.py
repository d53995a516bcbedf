import numpy as np
import pandas as pd
from errata import errata_page, recomputed_t_tests

from lithier.config.schema import FigureSpec, TableSpec
from lithier.report.critical_difference import critical_difference
from lithier.report.display import Style
from lithier.report.display_names import DisplayNames
from lithier.report.pivot import pivot
from lithier.report.ranks import rank_table
from lithier.report.t_test import PairedTests

WOBBLE = np.array([-0.002, 0.002] * 5)


def test_the_printed_scores_give_20_of_the_21_printed_t_values():
    tests = recomputed_t_tests()
    decimals = [len(str(t).partition(".")[2]) for t in tests["published"]]
    wrong = tests[(tests["t"] - tests["published"]).abs() > 10.0 ** -np.array(decimals)]
    assert len(tests) == 21
    assert wrong[["weighting", "published", "t"]].round(4).to_numpy().tolist() == [["lif", 10.519, 10.5109]]


def test_the_errata_set_tables_2_and_3_side_by_side():
    assert ["rh_0.6", "0.7685", "0.8255"] in [
        line.replace("|", "").split() for line in errata_page().splitlines()
    ]


def test_a_table_marks_the_best_and_the_significantly_worse(results):
    frame = results(a=0.7 + WOBBLE, b=[0.8] * 10, c=0.7999 + WOBBLE)
    built = pivot(TableSpec(columns=["classifier"]), frame, None, PairedTests(), Style())
    row = r"0.7000 $\pm$ 0.0021$^\dagger$ & \textbf{0.8000 $\pm$ 0.0000} & 0.7999 $\pm$ 0.0021 \\"
    assert row in built.grid.latex("") and "corrected resampled t-test" in built.legend


def test_ranks_across_data_sets_leave_out_a_collapsed_hierarchy(results):
    frames = [
        results(a=[0.9], b=[0.5 + i % 2 / 50], c=[0.51]).assign(dataset=f"d{i}", source=f"d{i}")
        for i in range(9)
    ]
    frame = pd.concat([frames[0].assign(collapsed=[True, False, False]), *frames[1:]], ignore_index=True)
    built = rank_table(TableSpec(kind="ranks", columns=["classifier"]), frame, None, PairedTests(), Style())
    assert built.data["mean_rank"].tolist() == [1, 1, 2.5] and built.data["holm_p"].tolist()[::2] == [
        6 / 256,
        1,
    ]
    assert "collapsed: d0." in built.legend
    [axes] = critical_difference(FigureSpec(x="classifier"), frame, DisplayNames(Style())).axes
    bars = [line.get_xdata().round(1).tolist() for line in axes.lines if line.get_linewidth() > 2]
    assert bars == [[2.5, 2.5]] and axes.texts[0].get_text() == " a (1.00)"
