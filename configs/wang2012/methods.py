"""The one method of Wang and Manning (2012) that neither lithier nor scikit-learn has."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import LinearSVC


class NBSVM(ClassifierMixin, BaseEstimator):
    """An SVM on features scaled by naive Bayes' log-count ratios, for two classes.

    Its weights are drawn towards their mean size, and `beta` is the share that stays the SVM's own.
    """

    def __init__(self, alpha=1.0, C=1.0, beta=0.25, random_state=None):
        self.alpha = alpha
        self.C = C
        self.beta = beta
        self.random_state = random_state

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        negative, positive = (self.alpha + X[y == name].sum(axis=0).A1 for name in self.classes_)
        ratios = np.log(positive / positive.sum()) - np.log(negative / negative.sum())
        svm = LinearSVC(C=self.C, max_iter=10_000, random_state=self.random_state)
        svm.fit(X.multiply(ratios).tocsr(), y)
        weights = svm.coef_[0]
        interpolated = (1 - self.beta) * np.abs(weights).mean() + self.beta * weights
        self.weights_ = ratios * interpolated
        self.bias_ = self.beta * svm.intercept_[0]  # to scale the bias too is our reading of the paper
        return self

    def decision_function(self, X):
        return X @ self.weights_ + self.bias_

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]
