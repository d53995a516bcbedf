"""Where the printed tables disagree with themselves, recomputed from `data/published`."""

import pandas as pd

from lithier.config.published import read_published
from lithier.config.schema import TableSpec
from lithier.datasets.catalogue import CATALOGUE, shipped_tables
from lithier.datasets.named import load_named
from lithier.report.comparisons import ttest
from lithier.report.display import DisplayTable, Style
from lithier.report.t_test import PairedTests

_HIERARCHIES = ["rh_0.4", "rh_0.6", "rh_0.8", "rh_1.0"]
_ROUNDING = 1e-4  # scores are printed to four decimals
_WINS_IN_THE_TEXT = {"zhou": "", "hwang": "3", "mohammadi": "1", "mhcc": "3"}

_PAGE = """# Errata of the printed tables

Written by `make docs` from the files in `data/published`, which hold the tables as printed.

## Du et al. 2018

These F1 values exceed the harmonic mean of the precision and recall printed beside them. No averaging over
classes allows that.

{impossible}

Of the {n_tests} t values in Tables 4 and 9, {n_agreeing} follow from Tables 3 and 5 to 8. The rest:

{t_values}

Tables 2 and 3 print different F1 values for what seems to be one setting: the hierarchy on 10 topics, with
TF*IDF and chi-square. The paper gives no reason. It states neither Table 2's weights and selection nor
Table 3's topics, so one of those may have differed.

{twice}

Sections 5.2.4 and 6 say that the hierarchy keeps higher precision and recall than the SVM. With the usual
weights Table 3 prints the opposite; it has both higher only under {ahead}.

{svm}

Equation 11 has an "=" where its last "+" belongs.

## Yacob et al. 2012

These counts differ from the lists printed beside them.

{counts}

The rows of Table V in which each method has the lowest error:

{wins}

The sets printed for MHCC, beside the features that define each MONK problem:

{monks}
"""


def errata_page() -> str:
    """The text of docs/methods/errata.md."""
    tests = recomputed_t_tests()
    # A t value agrees if it is within one unit of its last printed digit.
    unit = tests["published"].map(lambda t: 10.0 ** -len(f"{t:.4f}".rstrip("0").partition(".")[2]))
    wrong = tests[(tests["t"] - tests["published"]).abs() > unit]
    rows = [
        [t.table, f"{t.weighting}, {t.metric}", f"{t.published:g}", f"{t.t:.4f}"] for t in wrong.itertuples()
    ]
    return _PAGE.format(
        impossible=_impossible_f1().markdown(),
        n_tests=len(tests),
        n_agreeing=len(tests) - len(wrong),
        t_values=DisplayTable(["table", "test", "printed t", "recomputed t"], rows).markdown(),
        twice=_printed_twice().markdown(),
        svm=_against_the_svm().markdown(),
        ahead=_ahead_of_the_svm(),
        counts=_miscounted().markdown(),
        wins=_wins().markdown(),
        monks=_monks().markdown(),
    )


def published(name: str) -> pd.DataFrame:
    """A shipped table's values."""
    return read_published(shipped_tables()[name]).values


def _against_the_svm() -> DisplayTable:
    scores = _wide("du2018_table3").set_index(["weighting", "classifier"]).loc["tfidf"]
    rows = [
        [metric, f"{ours:.4f}", f"{theirs:.4f}", f"{ours - theirs:+.4f}"]
        for metric in ("precision", "recall", "f1")
        for ours, theirs in [scores.loc[["rh_0.6", "svm"], metric]]
    ]
    return DisplayTable(["with TF*IDF", "hierarchy (δ = 0.6)", "SVM", "difference"], rows)


def _ahead_of_the_svm() -> str:
    scores = _wide("du2018_table3").set_index(["classifier", "weighting"])[["precision", "recall"]]
    is_ahead = (scores.loc["rh_0.6"] > scores.loc["svm"]).all(axis=1)
    return " and ".join(f"`{name}`" for name in is_ahead.index[is_ahead])


def recomputed_t_tests() -> pd.DataFrame:
    """Tables 4 and 9, by the code that makes ours, from the printed scores."""

    def table(number: int, sources: range, **layout: object) -> pd.DataFrame:
        scores = pd.concat(_wide(f"du2018_table{source}") for source in sources)
        scores = scores[scores["classifier"].isin(_HIERARCHIES)].reset_index(drop=True)
        scores = scores.assign(repeat=0, fold=0, split="fixed", for_claims=False)
        spec = TableSpec.model_validate({"kind": "ttest", "pairs": "classifier", **layout})
        built = ttest(spec, scores, published(f"du2018_table{number}"), PairedTests(), Style())
        return built.data.assign(table=str(number))

    weighting = table(4, range(3, 4), rows="metric", columns="weighting", baseline="tfidf")
    selection = table(9, range(5, 9), rows=["weighting", "metric"], columns="selection", baseline="ig")
    return pd.concat([weighting, selection], ignore_index=True)


def _wide(name: str) -> pd.DataFrame:
    table = published(name)
    keys = [key for key in table if key not in ("metric", "value")]
    return table.pivot(index=keys, columns="metric", values="value").reset_index()


def _impossible_f1() -> DisplayTable:
    rows = []
    for number in 2, 3, 5, 6, 7, 8:
        for row in _wide(f"du2018_table{number}").to_dict("records"):
            most = 2 / (1 / row["precision"] + 1 / row["recall"])
            if row["f1"] > most + _ROUNDING:
                cell = ", ".join(
                    value for key, value in row.items() if isinstance(value, str) and key != "n_classes"
                )
                rows.append([str(number), cell, f"{row['f1']:.4f}", f"{most:.4f}"])
    return DisplayTable(["table", "cell", "printed F1", "at most"], rows)


def _printed_twice() -> DisplayTable:
    first = _wide("du2018_table2").set_index(["dataset", "classifier"])["f1"]["rcv1_10"]
    second = _wide("du2018_table3").set_index(["weighting", "classifier"])["f1"]["tfidf"]
    rows = [[name, f"{first[name]:.4f}", f"{second[name]:.4f}"] for name in _HIERARCHIES]
    return DisplayTable(["classifier", "Table 2", "Table 3"], rows)


def _miscounted() -> DisplayTable:
    sets = pd.concat(published(f"yacob2012_table{number}") for number in (3, 4, 6))
    rows = [
        [row.dataset, row.selection, f"{row.n_features:g}", row.features]
        for row in sets.itertuples()
        if row.features and row.n_features != len(row.features.split())
    ]
    return DisplayTable(["data set", "method", "printed count", "printed features"], rows)


def _wins() -> DisplayTable:
    errors = published("yacob2012_table5")
    wins = errors[errors["value"] == errors.groupby("dataset")["value"].transform("min")]
    rows = [
        [method, str((wins["selection"] == method).sum()), said] for method, said in _WINS_IN_THE_TEXT.items()
    ]
    return DisplayTable(["method", "in the table", "in the paper's text"], rows)


def _monks() -> DisplayTable:
    rows = []
    for row in published("yacob2012_table4").itertuples():
        if row.selection == "mhcc" and CATALOGUE[row.dataset].relevant:
            data = load_named(row.dataset)
            true = " ".join(str(data.X.columns.get_loc(name) + 1) for name in data.relevant)
            rows.append([row.dataset, " ".join(sorted(row.features.split())), true])
    return DisplayTable(["problem", "printed", "true"], rows)
