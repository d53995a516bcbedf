"""`TextClassifier`: training and prediction as a scikit-learn estimator, over lists and data frames."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from lithier.errors import LithierError, quoted_list
from lithier.formats.labels import check_shared_labels
from lithier.formats.reviewed import comparable, refuse_slips
from lithier.formats.spelling import respell, spell_like
from lithier.formats.table import Layout
from lithier.hierarchy.labels import Labels
from lithier.hierarchy.search import MAX_RANKED, decision_values, label_matrix, top_labels
from lithier.hierarchy.settings import check_count
from lithier.model.checked_sample import calibrate_model
from lithier.model.code_book.reader import CodeBook
from lithier.model.drift import Drift
from lithier.model.model import Answers, Model, NotCalibrated
from lithier.model.storage import load_model, save_model
from lithier.model.training import TrainingSettings, load_book, train_model
from lithier.model.training_data import TrainingData
from lithier.statistics.metrics import indicators
from lithier.text.inputs import Inputs

TextInput: TypeAlias = Iterable[str] | pd.DataFrame
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


class TextClassifier(ClassifierMixin, BaseEstimator, TrainingSettings):
    """Classify texts of any script into many classes. This is what `lithier train` fits and saves.

    X is a list of texts, or a DataFrame in which each column gets its own features. y has one label per row.
    For multi-label data, give lists of labels or a 0/1 matrix; `predict` then returns the same form.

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
    taxonomy : a tree of codes: a code book's file, whose texts train too, or a mapping of codes to parents.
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
    """

    def fit(self, X: TextInput | None = None, y: Any = None, assigned: Any = None) -> Self:
        """Train the model. With `cv`, that many additional models are trained to calibrate it.

        With a code book, X and y may be left out. `assigned` has a model's answer for each row, or None. A
        label that still equals it trains, but the cross-validation does not take it as truth. With a book,
        a label that replaces an answer must be a code, another row's label or ``"none"``.
        """
        book = load_book(self)
        if X is None and y is None:
            data = TrainingData.empty()
        elif X is None or y is None:
            raise LithierError("Give both the texts and their labels, or with a code book neither.")
        else:
            layout = _infer_layout(X, self.category)
            inputs = _extract_inputs(X, layout)
            y = y if hasattr(y, "ndim") else list(y)
            labels = _encode_labels(y, len(inputs))
            is_assigned = np.zeros(len(inputs), bool)
            if assigned is not None:
                given = _as_label_sets(y, len(inputs))
                is_assigned = _are_assigned(given, _as_label_sets(assigned, len(inputs)), book)
            data = TrainingData(inputs, labels, layout, is_assigned)
        self.model_, validation = train_model(data, self, book)
        for name in {"validation_", "calibration_"}.intersection(vars(self)):
            delattr(self, name)
        if validation:
            self.validation_ = validation
        return self

    def calibrate(self, X: TextInput, y: Any) -> Self:
        """Fit the probabilities and thresholds to a random sample of the real work that a person labelled.

        `predict(precision=)` then holds on that work with 90% confidence. A label that is not a class counts
        as an error.
        """
        model = self._model()
        inputs = _extract_inputs(X, model.layout)
        label_sets = _as_label_sets(y, len(inputs))
        if not all(map(all, label_sets)):
            raise LithierError("Every row of a checked sample needs a label. Give 'none' where no code fits.")
        changes = respell(chain.from_iterable(label_sets), model.codes, "y")
        label_sets = [list(map(changes.get, labels, labels)) for labels in label_sets]
        check_shared_labels(list(chain.from_iterable(label_sets)), sorted(model.codes), "y")
        self.model_, self.calibration_ = calibrate_model(model, inputs, label_sets, n_jobs=self.n_jobs)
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
        answers = self._answers(X, precision=precision)
        if not (sets := self.model_.sets):
            return self.classes_[answers.routes.classes[:, 0]] if precision is None else answers.labels()
        if sets.form == "lists":
            return answers.label_sets()
        matrix = label_matrix(answers.routes, answers.steps >= 0, len(self.classes_))
        return matrix if sets.form == "sparse" else matrix.toarray()

    def score(self, X: TextInput, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy; for multi-label data, the share of rows whose label set is exactly right."""
        check_is_fitted(self, "model_")
        sets, tree = self.model_.sets, self.model_.taxonomy
        if tree and self.classes_.dtype == object:  # `fit` spells the labels as the tree does
            labels = np.ravel(y).tolist()
            y = list(map(spell_like(labels, tree.codes).get, labels, labels))
        if not sets or sets.form != "lists":
            return super().score(X, y, sample_weight)
        right = [set(given) == set(true) for given, true in zip(self.predict(X), y, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def predict_top_k(self, X: TextInput, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's k best labels and their scores, with None and 0 if the beam reached fewer."""
        check_count("k", k)
        routes = self._answers(X, k).routes
        return top_labels(routes, self.classes_, k)

    def decision_function(self, X: TextInput) -> np.ndarray:
        """Return each row's margin for each class, as `RelaxedHierarchyClassifier` does."""
        routes = self._answers(X, MAX_RANKED).routes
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
        check_is_fitted(self, "model_")
        check_count("beam", self.beam)
        return replace(self.model_, parameters=self.model_.parameters | {"beam": self.beam})

    def _answers(self, X: TextInput, k: int = 1, precision: float | None = None) -> Answers:
        model = self._model()
        thresholds = None if precision is None else model.thresholds(precision)
        answers = model.predict(_extract_inputs(X, model.layout), k, self.n_jobs).accepting(thresholds)
        if model.layout.category:
            Drift.of(answers).warn_of_categories(model)
        if precision is not None:
            Drift.of(answers).refuse_if_far(model)
        return answers

    def _probabilities(self, X: TextInput) -> np.ndarray:
        answers = self._answers(X)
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


def _infer_layout(X: TextInput, category: str | Sequence[str] | None) -> Layout:
    """Treat a frame's columns as texts, except for those named in `category`. A list is one text column."""
    categories = (category,) if isinstance(category, str) else tuple(map(str, category or ()))
    if not isinstance(X, pd.DataFrame):
        if categories:
            raise LithierError("With `category`, give the rows as a DataFrame that has those columns.")
        return Layout(("text",), label="label")
    texts = tuple(str(name) for name in X.columns if str(name) not in categories)
    if not texts:
        raise LithierError("The rows need a column of texts beside the categories.")
    return Layout(texts, categories, "label")


def _extract_inputs(X: TextInput, layout: Layout) -> Inputs:
    """Extract the layout's columns by name. In a frame, a missing cell is an empty text."""
    if not isinstance(X, pd.DataFrame):
        if len(layout.inputs) > 1:
            raise LithierError(f"Give the rows as a DataFrame with the columns {quoted_list(layout.inputs)}.")
        return Inputs.of_texts(X)
    frame = X.rename(columns=str)
    names = list(frame.columns) if frame.shape[1] == len(layout.inputs) == 1 else layout.inputs
    if wrong := [name for name in names if list(frame.columns).count(name) != 1]:
        raise LithierError(
            f"The rows need one column {quoted_list(wrong)}. They have {quoted_list(frame.columns)}."
        )
    return Inputs.of_columns((map(_as_text, frame[name].tolist()) for name in names), len(layout.text))


def _as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if pd.isna(cell):
        return ""
    # One missing cell turns a column of whole numbers into floats, and the code 7 must stay 7.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _encode_labels(y: Any, n_texts: int) -> Labels:
    """Encode a label for each text, a collection of labels for each text, or a matrix of 0 and 1."""
    wrong_form = LithierError(f"There are {n_texts:,} texts, and each needs one label, or a list of them.")
    is_array = hasattr(y, "ndim")
    rows = y if is_array else np.asarray(list(y), object)
    if not rows.ndim or rows.shape[0] != n_texts:
        raise wrong_form
    if sparse.issparse(rows):
        return Labels.of_indicators(rows)
    if rows.ndim == 1 and _are_lists_of_one_length(rows):
        rows, is_array = np.asarray([list(row) for row in rows], object), False  # like a list of lists
    rows = np.asarray(rows)
    if rows.ndim == 2 and rows.shape[1] > 1 and ((rows == 0) | (rows == 1)).all():
        return Labels.of_indicators(rows.astype(np.int8))
    if is_array and rows.shape[1:] == (1,):  # a column, as `frame[["label"]]` is
        rows = rows[:, 0]
    elif all(isinstance(row, _COLLECTIONS) for row in rows):
        return Labels.of_lists(rows.tolist())
    types = set(map(type, rows))
    if pd.isna(rows).any() or any(issubclass(kind, _COLLECTIONS) for kind in types):
        raise wrong_form
    is_text = any(issubclass(kind, str) for kind in types)
    if rows.dtype == object or is_text:
        rows = rows.astype(object) if is_text else np.asarray(rows.tolist())
    labels = Labels.of_single(rows)
    check_classification_targets(labels.classes.repeat(3))  # all-unique labels would look like regression
    return labels


def _as_label_sets(y: Any, n_texts: int) -> list[list[str]]:
    """Return each row's labels as text, from any form that `fit` takes. A missing label is an empty one."""
    rows = y if hasattr(y, "ndim") else list(y)
    if getattr(rows, "ndim", 1) == 2 or _is_matrix(rows):
        labels = _encode_labels(rows, n_texts)
        matrix = labels.y if labels.sets else indicators(labels.y, len(labels.classes))
        rows = np.split(labels.classes[matrix.indices], matrix.indptr[1:-1])
    if len(rows) != n_texts:
        raise LithierError(f"There are {n_texts:,} texts, and {len(rows):,} labels.")
    return [list(map(_as_text, row if isinstance(row, _COLLECTIONS) else [row])) for row in rows]


def _is_matrix(rows: Any) -> bool:
    """Return whether the rows are lists of 0 and 1, which `fit` takes for a matrix of labels."""
    return _are_lists_of_one_length(rows) and all(len(row) > 1 and set(row) <= {0, 1} for row in rows)


def _are_assigned(given: list[list[str]], answers: list[list[str]], book: CodeBook | None) -> np.ndarray:
    """Mark the rows whose labels are a model's answers. Refuse a change that fits no code of the book."""
    pairs = zip(given, answers, strict=True)
    is_assigned = np.array([comparable(labels) == comparable(answer) for labels, answer in pairs])
    if book:
        changed = {row for row, answer in enumerate(answers) if any(answer) and not is_assigned[row]}
        others = (labels for row, labels in enumerate(given) if row not in changed)
        typed = {f"row {row}": label for row in sorted(changed) for label in given[row]}
        known = book.taxonomy.codes.union(*others, *answers, spell_like(typed.values(), book.taxonomy.codes))
        refuse_slips(typed, known, "y")
    return is_assigned


def _are_lists_of_one_length(cells: Any) -> bool:
    return (
        all(isinstance(cell, list | tuple | np.ndarray) for cell in cells) and len(set(map(len, cells))) == 1
    )
