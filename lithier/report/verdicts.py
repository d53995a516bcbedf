"""Show judged claims: as a table, and across a config's variants."""

from collections import Counter

import pandas as pd

from lithier import escape
from lithier.config.cell import BASE
from lithier.report.claims import CLAIM
from lithier.report.comparisons import interval
from lithier.report.display import Grid, Shown, number, p_value

RULES = (
    "An effect is positive where it favours the claim. Intervals and p-values are from the corrected "
    "resampled t-test over the splits or, for a claim on times, from a t-test over the class counts. A claim "
    "to beat a rival is judged by Holm's p; one to be no worse, by whether the interval stays above minus "
    "its margin; one to find features, exactly. An inconclusive verdict does not show that there is no "
    "effect: the interval says how large a one is ruled out."
)


def verdict_grid(tests: pd.DataFrame) -> Grid:
    rows = []
    for _, claim in tests[tests["variant"] == BASE].groupby(CLAIM, sort=False):
        for place, test in enumerate(claim.to_dict("records")):
            other = f" ({test['published_measure']})" * (
                test["published_measure"] not in ("", test["measure"])
            )
            signed = test["kind"] != "finds"
            ours = interval(test["effect"], test["low"], test["high"]) if signed else number(test["effect"])
            head: list[Shown | str] = (
                [title_of(test), Shown(test["verdict"], best=True)] if not place else ["", Shown("")]
            )
            figures = number(test["published"], signed) + other, ours, p_value(test["holm_p"])
            rows.append([*head, test["against"], test["measure"], *map(Shown, figures)])
    return Grid(
        ["claim", "verdict", "against", "measure", "paper's effect", "our effect [95%]", "p (Holm)"], rows
    )


def title_of(test: dict) -> str:
    return f"{test['text']} ({test['on']})" if test["on"] else test["text"]


def tally(tests: pd.DataFrame) -> str:
    counts = Counter(tests[tests["variant"] == BASE].drop_duplicates(CLAIM)["verdict"])
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


def sensitivity_grid(tests: pd.DataFrame) -> Grid:
    """Each test's effect under each variant; a verdict that differs from the base's is bold."""
    cells: dict[tuple[str, str], dict[str, Shown]] = {}
    for test in _with_base(tests).to_dict("records"):
        text = f"{number(test['effect'], signed=True)} {test['verdict']}"
        row = cells.setdefault((title_of(test), test["against"]), {})
        row[test["variant"]] = Shown(text, best=test["verdict"] != test["base_verdict"])
    variants = tests["variant"].unique().tolist()
    rows: list[list[Shown | str]] = [
        [*key, *(row.get(variant, Shown("")) for variant in variants)] for key, row in cells.items()
    ]
    return Grid(["claim", "against", *variants], rows)


def dependence(tests: pd.DataFrame) -> str:
    """In Markdown, which verdicts turn on which variant."""
    lines, steady = [], []
    for _, claim in _with_base(tests).drop_duplicates(CLAIM).groupby(["claim", "on"], sort=False):
        first, changed = claim.iloc[0].to_dict(), claim[claim["verdict"] != claim["base_verdict"]]
        changes = [
            f"{verdict} with {', '.join(group['variant'])}" for verdict, group in changed.groupby("verdict")
        ]
        if changes:
            lines.append(
                "- "
                + escape.markdown(f"{title_of(first)}: {first['base_verdict']}, but {'; '.join(changes)}.")
            )
        else:
            steady.append(f"{title_of(first)} ({first['verdict']})")
    return "\n".join(
        lines + ["- The same under every variant: " + escape.markdown("; ".join(steady)) + "."] * bool(steady)
    )


def _with_base(tests: pd.DataFrame) -> pd.DataFrame:
    base = tests[tests["variant"] == BASE].drop_duplicates(CLAIM)[["claim", "on", "verdict"]]
    return tests.merge(base.rename(columns={"verdict": "base_verdict"}), "left", on=["claim", "on"])
