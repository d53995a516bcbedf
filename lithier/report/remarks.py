"""Say what a run settled that its config left open, or could not do as the config says."""

import numpy as np
import pandas as pd

from lithier.experiment.results import Results
from lithier.registry import Kind, of_kind
from lithier.statistics.scorers import positive_class
from lithier.text.weighting import name_of


def remarks(results: Results, frame: pd.DataFrame) -> list[str]:
    """Return the sentences for a report's notes."""
    return [*_chosen_weightings(frame), *_positive_classes(results), *_sizes_beyond_the_data(results, frame)]


def _chosen_weightings(frame: pd.DataFrame) -> list[str]:
    """Say what `weighting: auto` stood for on each data set."""
    if "chosen_weighting" not in frame:
        return []
    by_set = frame.dropna(subset="chosen_weighting").groupby("dataset", sort=False)["chosen_weighting"]
    notes = []
    for dataset, schemes in by_set:
        first, *others = (name_of(scheme, sublinear_tf=True) for scheme in schemes.unique())
        chosen = first
        if others:
            chosen = f"{first} in some splits, and {others[0]} in others"
        notes.append(f"On {dataset}, the weighting auto chose {chosen}.")
    return notes


def _positive_classes(results: Results) -> list[str]:
    """Say which of two classes each metric that depends on it took for the positive one."""
    notes: dict[str, None] = {}
    for name, scorer in results.plan.scorers.items():
        if not scorer.has_positive_class:
            continue
        for cell, result in results.finished:
            if results.data[cell.dataset.label].multilabel:
                continue
            classes = result.predictions.classes if result.predictions else []
            if len(classes) == result.metrics["n_classes"] == 2 and name in result.added_metrics:
                positive = positive_class(classes, scorer.pos_label)
                notes[f"For {name} on {cell.dataset.family}, the positive class is {positive}."] = None
    return list(notes)


def _sizes_beyond_the_data(results: Results, frame: pd.DataFrame) -> list[str]:
    """Say where a selector was asked for more features than there are, and so selects nothing."""
    if "selection.k" not in frame or "n_features" not in frame:
        return []
    k = pd.to_numeric(frame["selection.k"], errors="coerce")
    # Another selector's k may be anything, such as a number of standard deviations.
    is_count = [cell.selection.name in of_kind(Kind.TERM_SELECTOR) for cell, _ in results.finished]
    short = frame.assign(k=k)[(k > frame["n_features"]) & np.array(is_count)]
    return [
        f"On {name}, a k of {rows['k'].min():,.0f} is more than the features of some training parts, "
        f"which have as few as {rows['n_features'].min():,.0f}. There all are kept."
        for name, rows in short.groupby("dataset.name", sort=False)
    ]
