"""From raw text to labels: the features and the many-class hierarchy as one estimator."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Integral, Real
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from lithier.errors import LithierError, warn
from lithier.formats.layout import Layout
from lithier.hierarchy.classifier import RelaxedHierarchyClassifier, check_count
from lithier.hierarchy.decisions import MOST_RANKED, decision_values
from lithier.model import archive
from lithier.model.answers import Answers
from lithier.model.cross_validation import Folds, cross_validate
from lithier.model.labels import Labels
from lithier.model.lineages import Lineages
from lithier.model.memory import check_memory
from lithier.model.model import Model, NotCalibrated
from lithier.model.python_rows import Rows, inputs_of, layout_of
from lithier.model.taxonomy import Taxonomy, read_taxonomy
from lithier.text.embeddings.encoder import opened
from lithier.text.embeddings.files import Identity, identify
from lithier.text.feature_space import FeatureSpace
from lithier.text.features import EMBEDDING_WEIGHT, Features
from lithier.text.inputs import Inputs

_NOT_SAVED = ("n_jobs", "max_memory", "taxonomy")  # these are of one machine; the tree itself is saved
_FEWEST_TO_NAME = 3  # different texts; what fewer hold, such as a name or a password, is kept as a hash


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Sort texts of any script into many classes. This is what `lithier train` fits and saves.

    X is a list of texts, or a DataFrame, each of whose columns gets features of its own. y has a label for
    each row. For several labels a row, give lists of labels or a matrix of 0 and 1; `predict` then returns
    the same form.

    Parameters
    ----------
    words, characters, scheme, sublinear_tf, max_terms : as in `TextVectorizer`.
    delta, beam, C, prune, features_per_class, n_jobs, random_state : as in `RelaxedHierarchyClassifier`.
    category : the names of a DataFrame's columns that hold short codes, and not texts.
    embeddings : a sentence encoder, whose vector for each text joins the features: a name on the Hugging Face
        Hub, such as ``"Xenova/all-MiniLM-L6-v2"``, or a folder. It needs the `embeddings` extra.
    embedding_weight : the length of that vector, where the words and the characters each have length 1.
    cv : the folds of a cross-validation, for `predict_proba`, `predict(precision=)` and `validation_`.
    taxonomy : a tree of codes: a file of codes, parents and titles, or a mapping of each code to its parent.
    levels : a tree by prefixes instead; with ``(2, 4)``, 54 and 5411 are the ancestors of 541110.
    max_memory : in GB; a job that would need more is refused at once. By default, what is free.

    Attributes
    ----------
    classes_ : the labels.
    model_ : the fitted features, hierarchy and weights.
    validation_ : with `cv`, the `accuracy` with its `low` and `high` ends, `coverage` and `suspects`.

    >>> model = TextClassifier().fit(["tree feller", "tax adviser"], ["forestry", "finance"])
    >>> model.predict(["felling trees"]).tolist()
    ['forestry']
    """

    def __init__(
        self,
        *,
        words: tuple[int, int] | None = (1, 2),
        characters: tuple[int, int] | None = (3, 5),
        scheme: str = "lib_lif",
        sublinear_tf: bool = False,
        max_terms: int = 500_000,
        category: Sequence[str] | None = None,
        embeddings: str | PathLike | None = None,
        embedding_weight: float = EMBEDDING_WEIGHT,
        delta: float = 0.6,
        beam: int = 4,
        C: float = 2.0,
        prune: float = 0.02,
        features_per_class: int | None = None,
        cv: int | None = None,
        taxonomy: str | PathLike | Mapping[str, str] | None = None,
        levels: Sequence[int] | None = None,
        max_memory: float | None = None,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.words = words
        self.characters = characters
        self.scheme = scheme
        self.sublinear_tf = sublinear_tf
        self.max_terms = max_terms
        self.category = category
        self.embeddings = embeddings
        self.embedding_weight = embedding_weight
        self.delta = delta
        self.beam = beam
        self.C = C
        self.prune = prune
        self.features_per_class = features_per_class
        self.cv = cv
        self.taxonomy = taxonomy
        self.levels = levels
        self.max_memory = max_memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Rows, y: Any) -> Self:
        """Train on the rows. With `cv`, that many more models are trained to judge this one."""
        layout = layout_of(X, self.category)
        inputs = inputs_of(X, layout)
        labels = Labels.of(y, len(inputs))
        self._hierarchy().check_parameters()
        encoder = self._encoder()
        n_dense = opened(encoder).width * inputs.n_texts if encoder else 0
        check_memory(inputs, self.characters is not None, self.max_memory, n_dense)
        folds = self._folds(inputs, labels)
        taxonomy, titles = self._tree(labels)
        if titles:
            texts, codes = zip(*titles, strict=True)
            inputs, labels = _with_more_texts(inputs, texts), labels.extended(codes)
        features = Features(
            self.words, self.characters, self.max_terms, encoder, self.embedding_weight, _FEWEST_TO_NAME
        )
        fit = partial(self._fit, layout, features)
        self.model_ = fit(inputs, labels)._replace(taxonomy=taxonomy)
        if folds is not None:
            self.model_, self.validation_ = cross_validate(
                self.model_, fit, inputs, labels, folds, self.n_jobs
            )
        elif hasattr(self, "validation_"):
            del self.validation_
        return self

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted; for a matrix of labels, the numbers of its columns."""
        return self.model_.classes

    def predict(self, X: Rows, precision: float | None = None) -> Any:
        """Return each row's best label, or its set of labels.

        With `precision`, a label that is not sure enough gives way to an ancestor that is, or else to None.
        """
        model = self._model()
        thresholds = None if precision is None else model.thresholds(precision)
        answers = Answers.of(model, inputs_of(X, model.layout), 1, self.n_jobs)
        ranked = answers.routes.classes
        if thresholds is None:
            return self._sets(ranked, answers.chosen) if model.sets else self.classes_[ranked[:, 0]]
        lineages = Lineages.of(self.classes_.tolist(), model.taxonomy)
        steps = answers.accepted(lineages, thresholds)
        if model.sets:
            return self._sets(ranked, steps >= 0)
        nodes = np.where(steps[:, 0] >= 0, lineages.nodes[ranked[:, 0], steps[:, 0]], -1)
        return np.array([*lineages.names, None], object)[nodes]

    def score(self, X: Rows, y: Any, sample_weight: Any = None) -> float:
        """Return the share of rows that get their label or, with several labels a row, exactly their set."""
        sets = self._model().sets
        if not sets or sets.form != "lists":
            return super().score(X, y, sample_weight)
        right = [set(given) == set(true) for given, true in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def predict_top_k(self, X: Rows, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's k best labels and their scores; None and 0 where the beam reached fewer."""
        check_count("k", k)
        model = self._model()
        routes = model.search(inputs_of(X, model.layout), k, self.n_jobs).routes
        return np.append(self.classes_.astype(object), [None])[routes.classes], routes.scores

    def decision_function(self, X: Rows) -> np.ndarray:
        """Return each row's margin for each class, as `RelaxedHierarchyClassifier` does."""
        model = self._model()
        routes = model.search(inputs_of(X, model.layout), MOST_RANKED, self.n_jobs).routes
        return decision_values(routes, len(self.classes_), exclusive=not model.sets)

    @property
    def predict_proba(self) -> Callable[[Rows], np.ndarray]:
        """`predict_proba(X)` returns each row's probability for each class. It exists only with `cv`.

        With one label a row, the chance that none of the ranked classes is right is spread over the others.
        """
        if not (self.model_.calibration if hasattr(self, "model_") else self.cv):
            raise NotCalibrated
        return self._probabilities

    def save(self, path: str | PathLike) -> None:
        """Write one file of JSON and arrays, atomically."""
        archive.save(Path(path), self._model())

    @classmethod
    def load(cls, path: str | PathLike) -> Self:
        """Read a saved model. No code in the file is run, and every index in it is checked."""
        model, classifier = archive.load(Path(path)), cls()
        classifier.model_ = model
        tree = model.taxonomy and dict(model.taxonomy.parents)
        return _configured(classifier, model.parameters | {"taxonomy": tree or None})

    def _fit(self, layout: Layout, features: Features, inputs: Inputs, labels: Labels) -> Model:
        space, matrix = FeatureSpace.fit(features, self.scheme, self.sublinear_tf, inputs, self.n_jobs)
        hierarchy = self._hierarchy().fit(matrix, labels.y)
        parameters = {key: value for key, value in self.get_params().items() if key not in _NOT_SAVED}
        classes = labels.classes[hierarchy.classes_]
        return Model(space, hierarchy.graph_, hierarchy.weights_, classes, parameters, layout, labels.sets)

    def _encoder(self) -> Identity | None:
        if self.embeddings is None:
            return None
        if not isinstance(self.embeddings, str | PathLike) or not self.embeddings:
            raise LithierError(f"embeddings must be an encoder's name or folder, not {self.embeddings!r}.")
        if not isinstance(self.embedding_weight, Real) or not 0 < float(self.embedding_weight) < np.inf:
            raise LithierError(f"embedding_weight must be above 0, not {self.embedding_weight!r}.")
        if self.features_per_class:
            warn("features_per_class ranks features by their presence, so it drops an embedding's first.")
        return identify(self.embeddings)

    def _hierarchy(self) -> RelaxedHierarchyClassifier:
        return _configured(RelaxedHierarchyClassifier(), self.get_params())

    def _folds(self, inputs: Inputs, labels: Labels) -> Folds | None:
        if self.cv is None:
            return None
        if not isinstance(self.cv, Integral) or self.cv < 2:
            raise LithierError(f"cv must be a whole number of 2 or more, not {self.cv!r}.")
        return Folds.of(inputs, labels, int(self.cv), check_random_state(self.random_state))

    def _tree(self, labels: Labels) -> tuple[Taxonomy | None, list[tuple[str, str]]]:
        """The tree of codes, if there is one, and its titles with the classes that they train."""
        titles: dict[str, str] = {}
        if self.taxonomy is not None and self.levels is not None:
            raise LithierError("Give the tree of codes by a taxonomy or by levels, not both.")
        if self.levels is not None:
            tree = Taxonomy.of_levels(np.ravel(self.levels).tolist())
        elif isinstance(self.taxonomy, Mapping):
            pairs = ((code, parent) for code, parent in self.taxonomy.items() if pd.notna(parent))
            tree = Taxonomy.of_parents({str(code): str(parent) for code, parent in pairs})
        elif self.taxonomy is not None:
            tree, titles = read_taxonomy(Path(fspath(self.taxonomy)))
        else:
            return None, []
        if labels.sets:
            raise LithierError("A tree of codes goes with one label a text. Leave it out.")
        names = dict.fromkeys(map(str, labels.classes))
        tree.warn_of_strangers(names)
        return tree, tree.titled_classes(titles, names)

    def _model(self) -> Model:
        """With the beam as it is now, since it may be changed after training."""
        check_is_fitted(self, "model_")
        check_count("beam", self.beam)
        return self.model_._replace(parameters=self.model_.parameters | {"beam": self.beam})

    def _sets(self, ranked: np.ndarray, chosen: np.ndarray) -> Any:
        """The chosen classes of each row, in the form that training was given its labels in."""
        form = self.model_.sets and self.model_.sets.form
        if form == "lists":
            return [self.classes_[row[own]].tolist() for row, own in zip(ranked, chosen, strict=True)]
        entries = np.ones(chosen.sum(), int), (np.nonzero(chosen)[0], ranked[chosen])
        indicators = sparse.csr_matrix(entries, shape=(len(ranked), len(self.classes_)))
        return indicators if form == "sparse" else indicators.toarray()

    def _probabilities(self, X: Rows) -> np.ndarray:
        model = self._model()
        routes, *_, ranked = Answers.of(model, inputs_of(X, model.layout), 1, self.n_jobs)
        assert ranked is not None
        reached = routes.classes >= 0
        probabilities = np.zeros((len(ranked), len(self.classes_)))
        if not self.model_.sets:
            # No class that was not ranked may pass one that was, so what is then left over goes to all alike.
            left, n_others = 1 - ranked.sum(axis=1), len(self.classes_) - reached.sum(axis=1)
            each = np.minimum(left / np.maximum(n_others, 1), np.where(reached, ranked, 1).min(axis=1))
            probabilities += each[:, None]
            ranked = ranked + ((left - each * n_others) / reached.sum(axis=1))[:, None]
        probabilities[np.nonzero(reached)[0], routes.classes[reached]] = ranked[reached]
        return probabilities

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _with_more_texts(inputs: Inputs, texts: Sequence[str]) -> Inputs:
    """With further rows, which have these texts in the first column and nothing in the others."""
    first, *others = inputs.columns
    return Inputs([[*first, *texts], *(column + [""] * len(texts) for column in others)], inputs.n_texts)


def _configured(estimator: Any, parameters: Mapping[str, Any]) -> Any:
    """The estimator, with those of the parameters that it has."""
    return estimator.set_params(
        **{key: parameters[key] for key in estimator.get_params() if key in parameters}
    )
