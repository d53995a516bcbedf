"""The settings of the hierarchy that a config can name. A function's arguments are the classifier's keys."""

from functools import partial
from typing import Literal

from lithier.hierarchy.classifier import RelaxedHierarchyClassifier
from lithier.parameters import Count, Positive, Seed, Share

# The paper's SVMs are solved to the end; the many-class path stops sooner and prunes.
_as_in_the_paper = partial(RelaxedHierarchyClassifier, beam=1, prune=0, max_passes=100, n_jobs=1)


def rh(
    delta: Share = 0.6, C: Positive = 1.0, shared: Literal["drop", "both"] = "drop", max_nodes: Count = 2000
) -> RelaxedHierarchyClassifier:
    """The relaxed hierarchy of Du et al.: split by documents, one path, no pruning."""
    return _as_in_the_paper(delta, split="documents", C=C, shared=shared, max_nodes=max_nodes)


def wide(
    delta: Share = 0.6,
    C: Positive = 2.0,
    beam: Count = 4,
    features_per_class: Count | None = None,
    random_state: Seed | None = None,
) -> RelaxedHierarchyClassifier:
    """The many-class hierarchy of `lithier train`. Without a `random_state` it gets the cell's seed."""
    return RelaxedHierarchyClassifier(
        delta, C=C, beam=beam, features_per_class=features_per_class, n_jobs=1, random_state=random_state
    )


def svm(C: Positive = 1.0) -> RelaxedHierarchyClassifier:
    """A flat one-vs-rest linear SVM, with the hierarchy's solver."""
    return _as_in_the_paper(split="none", C=C)
