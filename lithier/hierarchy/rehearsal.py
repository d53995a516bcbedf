"""Tiny trainings, which compile the hierarchy's kernels with the types that a real training gives them."""

import numpy as np

from lithier.compiled.sparse import CsrArrays
from lithier.hierarchy.building import build_hierarchy
from lithier.hierarchy.labels import Documents, Labels
from lithier.hierarchy.settings import HierarchySettings
from lithier.hierarchy.training import train_hierarchy


def rehearse_training() -> None:
    """Train a flat model, and then build a graph. A real training needs the two in the other order."""
    train_hierarchy(*_examples(), HierarchySettings(n_jobs=1))
    rehearse_building()


def rehearse_building() -> None:
    """Build a graph of two levels."""
    build_hierarchy(Documents.of(*_examples()), HierarchySettings(leaf_size=2, n_jobs=1), seed=0)


def _examples() -> tuple[CsrArrays, Labels]:
    """Return two rows of each of four classes, with a feature for each class."""
    codes = np.arange(8) // 2
    rows = CsrArrays(np.arange(9, dtype=np.uint64), codes.astype(np.uint32), np.ones(8, np.float32), 4)
    return rows, Labels.of_single(codes)


REHEARSALS = (rehearse_training, rehearse_building)
