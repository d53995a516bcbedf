"""`TextClassifier`: training and prediction as a scikit-learn estimator, over lists and data frames."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from lithier import escape
from lithier.errors import LithierError
from lithier.formats.labels import LabelSet, check_all_labelled, check_shared_labels
from lithier.formats.lines import Column, values_of
from lithier.hierarchy.search import MAX_RANKED, decision_values, label_matrix, top_labels
from lithier.hierarchy.settings import check_count
from lithier.model.answer_columns import AnswerColumns
from lithier.model.checked_sample import calibrate_model
from lithier.model.description import Description, describe
from lithier.model.drift import MIN_ROWS, Drift
from lithier.model.evaluation import Evaluation, evaluate
from lithier.model.given_labels import GivenLabels
from lithier.model.given_texts import model_inputs, training_inputs
from lithier.model.model import Answers, Model, NotCalibrated
from lithier.model.storage import load_model, save_model
from lithier.model.training import TrainingSettings, check_settings, load_book, train_model
from lithier.model.training_data import TrainingData
from lithier.text.inputs import Inputs

TextInput: TypeAlias = Any  # see `given_texts`


class TextClassifier(ClassifierMixin, BaseEstimator, TrainingSettings):
    """Classify texts of any script into many classes. This is what `lithier train` fits and saves.

    X is a list or series of texts, or a data frame of pandas or Polars, in which each column gets its own
    features. A mapping of names to columns, a list of rows as mappings, or one such row serves as a frame. A
    missing text is an empty one.

    y has one label per row. For multi-label data, give lists of labels or a 0/1 matrix; `predict` then
    returns the same form. Labels are read as in a file: without the space around them, and spelled as the
    model's codes are. A row whose label is empty or missing is left out, with a warning.

    Parameters
    ----------
    words, characters, scheme, sublinear_tf, max_terms : as in `TextVectorizer`.
    delta, beam, C, prune, features_per_class, n_jobs, random_state : as in `RelaxedHierarchyClassifier`.
    keep_rare_terms : keep the rare character n-grams and numbers, from which a saved model gives away names
        and card numbers. It is for texts that are not confidential, and helps most with few of them.
    category : the names of a DataFrame's columns that contain categories (short codes) instead of texts.
    embeddings : a sentence encoder, whose vector for each text is added to the features: a name on the
        Hugging Face Hub, such as ``"Xenova/all-MiniLM-L6-v2"``, or a folder. Needs the `embeddings` extra.
    embedding_weight : the norm of that vector; the word and the character features each have norm 1.
    cv : the number of cross-validation folds, for `predict_proba`, `predict(precision=)` and `validation_`.
    taxonomy : a tree of codes: a code book as a file or a data frame, whose texts train too; or a mapping of
        codes to parents.
    taxonomy_columns : the book's columns by role, as in ``{"code": "hscode"}``, or with a column for each
        level ``{"code": ["Major", "Minor"]}``. None says that a role has no column. Default: detected.
    taxonomy_sheet : the name of the book's sheet. Default: the first with a table.
    taxonomy_header_row : the line that names the book's columns, from 1, or 0 for none. Default: detected.
    parents : the rule that nests a book's codes: ``"prefix"``, ``"segments"``, ``"zeros"``, ``"order"`` or
        ``"none"``. Default: what the book states, or else the only rule that fits.
    levels : the lengths of the ancestors; with ``(2, 4)``, those of 541110 are 54 and 5411.
    max_memory : in GB; training that would need more raises an error at once. Default: what is free.

    Attributes
    ----------
    classes_ : the labels.
    scheme_ : the scheme that weights the terms.
    model_ : the fitted features, hierarchy and weights.
    validation_ : with `cv`, the `accuracy` with its interval (`low`, `high`), `coverage` and `suspects`.
    calibration_ : after `calibrate`, the sample's `accuracy`, and what is accepted at the usual `precisions`.
    titles_ : the title of each code of the book.

    >>> model = TextClassifier().fit(["tree feller", "tax adviser"], ["forestry", "finance"])
    >>> model.predict(["tree surgeon"]).tolist()
    ['forestry']
    >>> model.predict_table(["tax office"], explain=True)[["label", "terms"]]
         label terms
    0  finance   tax
    """

    def fit(self, X: TextInput | None = None, y: Any = None, *, assigned: Any = None) -> Self:
        """Train the model. With `cv`, that many additional models are trained to calibrate it.

        With a code book, X and y may be left out. `assigned` has a model's answer for each row, or None. A
        label that still equals it trains, but the cross-validation does not take it as truth. With a book,
        a label that replaces an answer must be a code, another row's label or ``"none"``.
        """
        check_settings(self)
        book = load_book(self)
        if X is None and y is None:
            data = TrainingData.empty()
            rows = np.arange(0)
        elif X is None or y is None:
            raise LithierError("Give both the texts and their labels, or with a code book neither.")
        else:
            inputs, layout = training_inputs(X, self.category)
            labels = GivenLabels.of(y, len(inputs))
            is_assigned = np.zeros(len(inputs), bool)
            if assigned is not None:
                is_assigned = labels.are_assigned(GivenLabels.of(assigned, len(inputs)), book)
            rows = labels.labelled_rows()
            data = TrainingData(inputs.take(rows), labels.encoded(rows), layout, is_assigned[rows])
        self.model_, validation = train_model(data, self, book)
        for name in {"validation_", "calibration_"}.intersection(vars(self)):
            delattr(self, name)
        if validation:
            self.validation_ = validation.among(rows)
        return self

    def calibrate(self, X: TextInput, y: Any) -> Self:
        """Fit the probabilities and thresholds to a random sample of the real work that a person labelled.

        `predict(precision=)` then holds on that work with 90% confidence. A label that is not a class counts
        as an error.
        """
        inputs, label_sets, _ = self._test_rows(X, y, is_sample=True)
        self._check_shared(label_sets)
        self.model_, self.calibration_ = calibrate_model(
            self._model(), inputs, label_sets, n_jobs=self.n_jobs
        )
        return self

    @property
    def scheme_(self) -> str | None:
        """The scheme that weights the terms, if there are any. It is never ``"auto"``."""
        return weights.scheme if (weights := self.model_.space.term_weights) else None

    @property
    def titles_(self) -> Mapping[str, str]:
        """The title of each code of the book."""
        return self.model_.titles

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted; for a matrix of labels, the numbers of its columns."""
        return self.model_.classes

    def predict(self, X: TextInput, precision: float | None = None) -> Any:
        """Return each row's best label, or its set of labels.

        With `precision`, a row gets the most specific code (its label or an ancestor) that meets the
        precision, or else None. A batch that is far from the texts of a cross-validation is refused.
        """
        model = self._model()
        if precision is None:
            model = model.uncalibrated
        answers = self._answers(X, AnswerColumns(model, precision=precision))
        sets = self.model_.sets
        if not sets and precision is None:
            return self.classes_[answers.routes.classes[:, 0]]
        if not sets:
            return self.model_.ancestors.names[answers.label_nodes]
        if sets.form == "lists":
            return answers.label_sets()
        matrix = label_matrix(answers.routes, answers.steps >= 0, len(self.classes_))
        return matrix if sets.form == "sparse" else matrix.toarray()

    def predict_table(
        self,
        X: TextInput,
        precision: float | None = None,
        top_k: int = 1,
        explain: bool = False,
        threshold: float = 0.0,
        prefix: str = "",
    ) -> pd.DataFrame:
        """Return the columns that `lithier predict` writes to CSV, as a DataFrame of pandas.

        The other arguments are that command's flags. A missing answer is None, or NaN among numbers, and an
        empty list is "". No column of X is copied, but the index of a pandas frame or series is kept.
        """
        asked = AnswerColumns(self._model(), "csv", top_k, precision, threshold, explain, prefix)
        answers = self._answers(X, asked)
        if precision is None:  # with one, `_answers` has warned
            Drift.of(answers).warn_if_less_sure(answers.model)
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else pd.RangeIndex(len(answers.inputs))
        columns = [_as_series(column, index) for column in asked.of(answers)]
        return pd.DataFrame(dict(zip(asked.names, columns, strict=True)))

    def evaluate(self, X: TextInput, y: Any, precision: float | None = None, top_k: int = 5) -> Evaluation:
        """Return the scores that `lithier evaluate --json` prints. The other arguments are its flags."""
        inputs, label_sets, _ = self._test_rows(X, y)
        self._check_shared(label_sets)
        return evaluate(self._model(), inputs, label_sets, top_k, self.n_jobs, precision)

    def describe(self, terms: int = 5) -> Description:
        """Return what `lithier inspect --format json` prints, with so many top terms for each branch."""
        return json.loads(escape.json_text(describe(self._model(), terms)))

    def score(self, X: TextInput, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy; for multi-label data, the share of rows whose label set is exactly right."""
        inputs, label_sets, rows = self._test_rows(X, y)
        answers = self._model().uncalibrated.predict(inputs, n_jobs=self.n_jobs)
        Drift.of(answers).warn_of_categories(answers.model)
        weights = None
        if sample_weight is not None:
            check_consistent_length(y, sample_weight)
            weights = np.asarray(sample_weight)[rows]
        return float(np.average(answers.are_exact(label_sets), weights=weights))

    def predict_top_k(self, X: TextInput, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's k best labels and their scores, with None and 0 if the beam reached fewer."""
        check_count("k", k)
        routes = self._answers(X, AnswerColumns(self._model().uncalibrated, top_k=k)).routes
        return top_labels(routes, self.classes_, k)

    def decision_function(self, X: TextInput) -> np.ndarray:
        """Return each row's margin for each class, as `RelaxedHierarchyClassifier` does."""
        routes = self._answers(X, AnswerColumns(self._model(), top_k=MAX_RANKED)).routes
        return decision_values(routes, len(self.classes_), exclusive=not self.model_.sets)

    @property
    def predict_proba(self) -> Callable[[TextInput], np.ndarray]:
        """`predict_proba(X)` returns each row's probability for each class. It needs `cv` or `calibrate`.

        For single-label data, the probability that no ranked class is right is spread over the other classes.
        """
        if not (self.model_.calibration if hasattr(self, "model_") else self.cv):
            raise NotCalibrated
        return self._probabilities

    def save(self, path: str | PathLike) -> None:
        """Write one file of JSON and arrays, atomically."""
        save_model(Path(path), self._model())

    @classmethod
    def load(cls, path: str | PathLike) -> Self:
        """Read a saved model. No code in the file is run, and every index in it is checked.

        It has a book's tree, but not its texts: to fit it again on those, set `taxonomy` to the book.
        """
        model = load_model(Path(path))
        known = cls().get_params()
        classifier = cls(**{name: value for name, value in model.parameters.items() if name in known})
        if model.taxonomy and model.taxonomy.parents:
            classifier.taxonomy = dict(model.taxonomy.parents)
        classifier.model_ = model
        return classifier

    def _model(self) -> Model:
        """Return the model with the current `beam`, which may be changed after training."""
        if not hasattr(self, "model_"):  # the check itself takes as long as a short text does
            check_is_fitted(self, "model_")
        check_count("beam", self.beam)
        if self.beam != self.model_.parameters["beam"]:
            self.model_ = replace(self.model_, parameters=self.model_.parameters | {"beam": self.beam})
        return self.model_

    def _answers(self, X: TextInput, asked: AnswerColumns) -> Answers:
        model = asked.model
        answers = asked.answer(model_inputs(X, model.layout), self.n_jobs)
        if model.layout.category:
            Drift.of(answers).warn_of_categories(model)
        if asked.precision is not None and len(answers.inputs) >= MIN_ROWS:
            drift = Drift.of(answers)
            drift.refuse_if_far(model)
            drift.warn_if_less_sure(model)
        return answers

    def _test_rows(
        self, X: TextInput, y: Any, is_sample: bool = False
    ) -> tuple[Inputs, list[LabelSet], np.ndarray]:
        """Return the rows that have a true label, their labels and their positions. A sample's all must."""
        model = self._model()
        inputs = model_inputs(X, model.layout)
        has_lists = model.sets is not None and model.sets.form == "lists"
        labels = GivenLabels.of(y, len(inputs), may_be_matrix=not has_lists)
        if is_sample:
            check_all_labelled(labels.cells, labels.sets, range(len(inputs)), "y", unit="row")
        rows = labels.labelled_rows()
        return inputs.take(rows), labels.spelled_like(model, rows), rows

    def _check_shared(self, label_sets: list[LabelSet]) -> None:
        check_shared_labels(list(chain.from_iterable(label_sets)), sorted(self.model_.codes), "y")

    def _probabilities(self, X: TextInput) -> np.ndarray:
        answers = self._answers(X, AnswerColumns(self._model()))
        routes, ranked = answers.routes, answers.probabilities
        reached = routes.classes >= 0
        probabilities = np.zeros((len(ranked), len(self.classes_)))
        if not self.model_.sets:
            # An unranked class must not outscore a ranked one, so any excess is shared equally by the ranked.
            remainder, n_others = 1 - ranked.sum(axis=1), len(self.classes_) - reached.sum(axis=1)
            per_other = np.minimum(
                remainder / np.maximum(n_others, 1), np.where(reached, ranked, 1).min(axis=1)
            )
            probabilities += per_other[:, None]
            ranked = ranked + ((remainder - per_other * n_others) / reached.sum(axis=1))[:, None]
        probabilities[np.nonzero(reached)[0], routes.classes[reached]] = ranked[reached]
        return probabilities

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags


def _as_series(column: Column, index: pd.Index) -> pd.Series:
    if isinstance(column, np.ndarray):
        return pd.Series(column.round(6), index)
    return pd.Series(values_of(column), index, object)  # or None would turn labels such as 7 into floats
