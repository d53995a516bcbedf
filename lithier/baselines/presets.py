"""The papers' other classifiers, set up for configs. A function's arguments are the classifier's keys."""

from typing import Any, Self

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics.pairwise import linear_kernel
from sklearn.svm import SVC

from lithier.baselines.network import NetworkClassifier
from lithier.parameters import Count, Positive


class WekaForest(RandomForestClassifier):
    """scikit-learn's forest with WEKA's number of candidates a split, which no `max_features` spells."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees, each split choosing among floor(log2 features) + 1 features."""
        self.max_features = np.shape(X)[1].bit_length()
        return super().fit(X, y, sample_weight)


def libsvm(C: Positive = 1.0, precomputed: bool = False) -> SVC:
    """libsvm's one-vs-one SVM with a linear kernel. `precomputed` fits the same model several times sooner,
    in memory that grows with the square of the rows; it is not for timing.
    """
    return SVC(C=C, kernel=linear_kernel if precomputed else "linear")


def random_forest(trees: Count = 100) -> RandomForestClassifier:
    """A random forest with floor(log2 features) + 1 candidates a split."""
    return WekaForest(trees, criterion="entropy")


def network(epochs: Count = 500, max_hidden: Count | None = None) -> NetworkClassifier:
    """The network of Yacob et al.'s Table V."""
    return NetworkClassifier(epochs, max_hidden)
