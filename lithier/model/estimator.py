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
    words : tuple of (int, int) or None, default=(1, 2)
        The shortest and the longest word n-gram, from 1 to 10, or None for no words.
    characters : tuple of (int, int) or None, default=(3, 5)
        The shortest and the longest character n-gram, from 1 to 10, or None for none. They stay within a word
        and the space on each side of it.
    scheme : {"auto", "tfidf", "lib", "lif", "lib_lif"}, default="auto"
        How terms are weighted; `LeastInformationTransformer` gives the formulas. ``"auto"`` is ``"tfidf"``
        with sublinear tf where the median training text has 25 words or more, and else ``"lib_lif"``.
    sublinear_tf : bool, default=False
        Use 1 + ln tf in place of tf. It needs ``scheme="tfidf"``.
    max_terms : int, default=500000
        The most n-grams that each block of words or characters keeps: those of highest document frequency.
    keep_rare_terms : bool, default=False
        Keep the rare character n-grams and numbers, from which a saved model gives away names and card
        numbers. It is for texts that are not confidential, and helps most with few of them.
    category : list of str or None, default=None
        The names of a data frame's columns that contain categories (short codes) instead of texts.
    embeddings : str, path or None, default=None
        A sentence encoder, whose vector for each text is added to the features: a name on the Hugging Face
        Hub, such as ``"Xenova/all-MiniLM-L6-v2"``, or a folder. It needs the `embeddings` extra.
    embedding_weight : float, default=1.4
        The norm of that vector; the word and the character features each have norm 1.
    delta : float, default=0.6
        In (0, 1]. A smaller value lets more classes join several groups of classes; 1 shares none.
    beam : int, default=4
        How many groups of similar classes a text may visit. It may be changed after `fit`.
    C : float, default=2.0
        The SVMs' cost of a margin error.
    prune : float, default=0.02
        Weights of at most this size are dropped, and the others are stored in 8 bits. 0 gives the exact SVMs.
    features_per_class : int or None, default=None
        If given, each node keeps this many features for each of its classes, chosen by information gain.
    cv : int or None, default=None
        The number of cross-validation folds, for `predict_proba`, `predict(precision=)` and `validation_`.
    taxonomy : str, path, data frame, mapping or None, default=None
        A tree of codes: a code book as a file or a data frame, whose texts train too; or a mapping of codes
        to parents.
    taxonomy_columns : mapping or None, default=None
        The book's columns by role, as in ``{"code": "hscode"}``, or with a column for each level
        ``{"code": ["Major", "Minor"]}``. None as a role's value says that it has no column. By default they
        are detected.
    taxonomy_sheet : str or None, default=None
        The name of the book's sheet. By default it is the first with a table.
    taxonomy_header_row : int or None, default=None
        The line that names the book's columns, from 1, or 0 for none. By default it is detected.
    parents : {"prefix", "segments", "zeros", "order", "none"} or None, default=None
        The rule that nests a book's codes. By default it is what the book states, or else the only rule that
        fits.
    levels : sequence of int or None, default=None
        The lengths of the ancestors; with ``(2, 4)``, those of 541110 are 54 and 5411.
    max_memory : float or None, default=None
        In GB. Training that would need more raises an error at once. By default it is the free memory.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all cores. The model is the same for any number.
    random_state : int, RandomState or None, default=0
        Seeds the clustering, the solver's order of rows and the folds of `cv`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted; for a matrix of labels, the numbers of its columns.
    scheme_ : str or None
        The scheme that weights the terms, if there are any. It is never ``"auto"``.
    model_ : Model
        The fitted features, hierarchy and weights.
    validation_ : Validation
        With `cv`, the `accuracy` with its interval (`low`, `high`), `coverage` and `suspects`.
    calibration_ : SampleReport
        After `calibrate`, the sample's `accuracy`, and what is accepted at the usual `precisions`.
    titles_ : mapping of str to str
        The title of each code of the book.

    Examples
    --------

    >>> model = TextClassifier().fit(["tree feller", "tax adviser"], ["forestry", "finance"])
    >>> model.predict(["tree surgeon"]).tolist()
    ['forestry']
    >>> model.predict_table(["tax office"], explain=True)[["label", "terms"]]
         label terms
    0  finance   tax
    """

    def fit(self, X: TextInput | None = None, y: Any = None, *, assigned: Any = None) -> Self:
        """Train the model. With `cv`, that many additional models are trained to calibrate it.

        Parameters
        ----------
        X : texts, data frame or None, default=None
            The training texts. With a code book, X and y may both be left out.
        y : labels, lists of labels, 0/1 matrix or None, default=None
            The label, or the labels, of each row.
        assigned : labels or None, default=None
            A model's answer for each row, or None where it gave none. A label that still equals it trains,
            but the cross-validation does not take it as truth. With a book, a label that replaces an answer
            must be a code, another row's label or ``"none"``.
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
            self.validation_ = validation.renumbered(rows)
        return self

    def calibrate(self, X: TextInput, y: Any) -> Self:
        """Fit the probabilities and thresholds to a random sample of the real work that a person labelled.

        `predict(precision=)` then holds on that work with 90% confidence.

        Parameters
        ----------
        X : texts or data frame
            The texts of the sample.
        y : labels, lists of labels or 0/1 matrix
            The true labels, which every row must have. A label that is not a class counts as an error.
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
        weights = self.model_.space.term_weights
        return weights.scheme if weights else None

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

        Parameters
        ----------
        X : texts or data frame
            The texts to classify.
        precision : float or None, default=None
            A share, such as 0.95. A row then gets the most specific code (its label or an ancestor) that
            meets it, or else None. It needs `cv` or `calibrate`, and a batch that is far from the texts of a
            cross-validation is refused.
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
        if sets.form == "sparse":
            return matrix
        return matrix.toarray()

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

        A missing answer is None, or NaN among numbers, and an empty list is "". No column of X is copied, but
        the index of a pandas frame or series is kept.

        Parameters
        ----------
        X : texts or data frame
            The texts to classify.
        precision : float or None, default=None
            Accept only the answers that keep this precision, as in `predict`, and flag the other rows.
        top_k : int, default=1
            How many of the best labels to give, each with its score.
        explain : bool, default=False
            Add the terms that count most for the best label.
        threshold : float, default=0.0
            Give no label whose score is below this.
        prefix : str, default=""
            The text to put before the name of each column.
        """
        asked = AnswerColumns(
            self._model(),
            "csv",
            top_k=top_k,
            precision=precision,
            threshold=threshold,
            explain=explain,
            prefix=prefix,
        )
        answers = self._answers(X, asked)
        if precision is None:  # with one, `_answers` has warned
            Drift.of(answers).warn_if_less_sure(answers.model)
        has_index = isinstance(X, pd.DataFrame | pd.Series)
        index = X.index if has_index else pd.RangeIndex(len(answers.inputs))
        columns = [_as_series(column, index) for column in asked.of(answers)]
        return pd.DataFrame(dict(zip(asked.names, columns, strict=True)))

    def evaluate(self, X: TextInput, y: Any, precision: float | None = None, top_k: int = 5) -> Evaluation:
        """Return the scores that `lithier evaluate --json` prints.

        Parameters
        ----------
        X : texts or data frame
            The test texts.
        y : labels, lists of labels or 0/1 matrix
            Their true labels.
        precision : float or None, default=None
            Also score the answers that are accepted at this precision.
        top_k : int, default=5
            How many of the best labels the top-k scores count.
        """
        inputs, label_sets, _ = self._test_rows(X, y)
        self._check_shared(label_sets)
        return evaluate(self._model(), inputs, label_sets, top_k, self.n_jobs, precision)

    def describe(self, terms: int = 5) -> Description:
        """Return what `lithier inspect --format json` prints.

        Parameters
        ----------
        terms : int, default=5
            How many top terms to list for each branch.
        """
        return json.loads(escape.json_text(describe(self._model(), terms)))

    def score(self, X: TextInput, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy; for multi-label data, the share of rows whose label set is exactly right.

        Parameters
        ----------
        X : texts or data frame
            The test texts.
        y : labels, lists of labels or 0/1 matrix
            Their true labels.
        sample_weight : array-like of shape (n_samples,) or None, default=None
            The weight of each row. By default the rows count equally.
        """
        inputs, label_sets, rows = self._test_rows(X, y)
        answers = self._model().uncalibrated.predict(inputs, n_jobs=self.n_jobs)
        Drift.of(answers).warn_of_categories(answers.model)
        weights = None
        if sample_weight is not None:
            check_consistent_length(y, sample_weight)
            weights = np.asarray(sample_weight)[rows]
        return float(np.average(answers.are_exact(label_sets), weights=weights))

    def predict_top_k(self, X: TextInput, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's k best labels and their scores, with None and 0 if the beam reached fewer.

        Parameters
        ----------
        X : texts or data frame
            The texts to classify.
        k : int, default=5
            How many labels to rank.
        """
        check_count("k", k)
        routes = self._answers(X, AnswerColumns(self._model().uncalibrated, top_k=k)).routes
        return top_labels(routes, self.classes_, k)

    def decision_function(self, X: TextInput) -> np.ndarray:
        """Return each row's margin for each class, as `RelaxedHierarchyClassifier` does.

        Parameters
        ----------
        X : texts or data frame
            The texts to classify.
        """
        routes = self._answers(X, AnswerColumns(self._model(), top_k=MAX_RANKED)).routes
        return decision_values(routes, len(self.classes_), exclusive=not self.model_.sets)

    @property
    def predict_proba(self) -> Callable[[TextInput], np.ndarray]:
        """`predict_proba(X)` returns each row's probability for each class. It needs `cv` or `calibrate`.

        For single-label data, the probability that no ranked class is right is spread over the other classes.

        Parameters
        ----------
        X : texts or data frame
            The texts to classify.
        """
        has_probabilities = self.model_.calibration if hasattr(self, "model_") else self.cv
        if not has_probabilities:
            raise NotCalibrated
        return self._probabilities

    def save(self, path: str | PathLike) -> None:
        """Write one file of JSON and arrays, atomically.

        Parameters
        ----------
        path : str or path
            The file to write. A file that is there already is replaced only if it is a model, or empty.
        """
        save_model(Path(path), self._model())

    @classmethod
    def load(cls, path: str | PathLike) -> Self:
        """Read a saved model. No code in the file is run, and every index in it is checked.

        It has a book's tree, but not its texts: to fit it again on those, set `taxonomy` to the book.

        Parameters
        ----------
        path : str or path
            A file that `save` or `lithier train` wrote.
        """
        model = load_model(Path(path))
        known = cls().get_params()
        parameters = {name: value for name, value in model.parameters.items() if name in known}
        classifier = cls(**parameters)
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
        labels = list(chain.from_iterable(label_sets))
        check_shared_labels(labels, sorted(self.model_.codes), "y")

    def _probabilities(self, X: TextInput) -> np.ndarray:
        answers = self._answers(X, AnswerColumns(self._model()))
        classes = answers.routes.classes
        ranked = answers.probabilities
        reached = classes >= 0
        probabilities = np.zeros((len(ranked), len(self.classes_)))
        if not self.model_.sets:
            # An unranked class must not outscore a ranked one, so any excess is shared equally by the ranked.
            n_ranked = reached.sum(axis=1)
            n_others = len(self.classes_) - n_ranked
            remainder = 1 - ranked.sum(axis=1)
            lowest_ranked = np.where(reached, ranked, 1).min(axis=1)
            per_other = np.minimum(remainder / np.maximum(n_others, 1), lowest_ranked)
            probabilities += per_other[:, None]
            excess = remainder - per_other * n_others
            ranked = ranked + (excess / n_ranked)[:, None]
        probabilities[np.nonzero(reached)[0], classes[reached]] = ranked[reached]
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
