"""Train a text classifier. `lithier train` and `TextClassifier.fit` both call `train_model`.

Nothing here imports scikit-learn or pandas, which take longer to load than most models take to fit.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from lithier.errors import LithierError, warn
from lithier.formats.source import Source
from lithier.formats.table import Layout, Table, distinct_names, is_missing_value
from lithier.hierarchy.labels import Labels
from lithier.hierarchy.settings import HierarchySettings, random_generator
from lithier.hierarchy.training import train_hierarchy
from lithier.model.code_book.layout import BookLayout
from lithier.model.code_book.reader import CodeBook, read_code_book
from lithier.model.cross_validation import Folds, Validation, cross_validate, folds_of_texts
from lithier.model.fingerprints import Fingerprints
from lithier.model.memory import Job
from lithier.model.model import Model
from lithier.model.provenance import InputFile, Provenance
from lithier.model.taxonomy import Taxonomy
from lithier.model.training_data import TrainingData
from lithier.text.embeddings import load_encoder
from lithier.text.encoder_files import EncoderId, identify
from lithier.text.features import EMBEDDING_WEIGHT, FeatureSettings, fit_features
from lithier.text.inputs import Inputs
from lithier.text.rare_terms import RareTerms
from lithier.text.weighting import AUTO, Weighting, check_scheme

# The settings that say how to read a code book, and their flags.
_BOOK_FLAGS = {
    "taxonomy_columns": "--taxonomy-column",
    "taxonomy_sheet": "--taxonomy-sheet",
    "taxonomy_header_row": "--taxonomy-header-row",
    "parents": "--parents",
}
# These belong to one machine or file. The tree itself is stored.
_NOT_STORED = ("n_jobs", "max_memory", "taxonomy", *_BOOK_FLAGS)


@dataclass(eq=False, repr=False, kw_only=True)  # `TextClassifier` gets scikit-learn's eq and repr
class TrainingSettings:
    """How to train a model. `TextClassifier` documents each setting."""

    words: tuple[int, int] | None = FeatureSettings.words
    characters: tuple[int, int] | None = FeatureSettings.characters
    scheme: str = AUTO
    sublinear_tf: bool = False
    max_terms: int = FeatureSettings.max_terms
    keep_rare_terms: bool = False
    category: Sequence[str] | None = None
    embeddings: str | PathLike | None = None
    embedding_weight: float = EMBEDDING_WEIGHT
    delta: float = HierarchySettings.delta
    beam: int = HierarchySettings.beam
    C: float = HierarchySettings.C
    prune: float = HierarchySettings.prune
    features_per_class: int | None = None
    cv: int | None = None
    taxonomy: Any = None
    taxonomy_columns: Mapping[str, str | Sequence[str] | None] | None = None
    taxonomy_sheet: str | None = None
    taxonomy_header_row: int | None = None
    parents: str | None = None
    levels: Sequence[int] | None = None
    max_memory: float | None = None
    n_jobs: int | None = -1
    random_state: Any = 0


def check_settings(settings: TrainingSettings) -> None:
    """Raise an error if a setting would be ignored. Each is named by its flag, and then as in Python."""
    check_scheme(settings.scheme)
    if settings.sublinear_tf and settings.scheme != "tfidf":
        raise LithierError(
            "--sublinear-tf is a form of TF*IDF. Add --weighting tfidf; in Python, sublinear_tf needs "
            "scheme='tfidf'."
        )
    if settings.embeddings is None and settings.embedding_weight != EMBEDDING_WEIGHT:
        raise LithierError(
            "--embedding-weight is the weight of an encoder's vectors. Add --embeddings MODEL; in Python, "
            "embedding_weight needs embeddings."
        )
    for name, flag in _BOOK_FLAGS.items():
        if getattr(settings, name) not in (None, {}) and isinstance(settings.taxonomy, Mapping | None):
            raise LithierError(
                f"{flag} says how to read a code book, but no book is given. Add --taxonomy BOOK; in Python, "
                f"{name} needs a book as taxonomy."
            )


def train_model(
    data: TrainingData, settings: TrainingSettings, book: CodeBook | None
) -> tuple[Model, Validation | None]:
    """Train a model. With `settings.cv`, also cross-validate it and return the validation results.

    The caller has passed `check_settings` before reading any file, and has the `book` from `load_book`.
    """
    hierarchy = _hierarchy_settings(settings)
    features = _feature_settings(settings)

    # Place the labels in the tree of codes, and add the book's texts to the rows.
    if book:
        book = book.with_zeros_of(data.class_names)
    taxonomy = _make_taxonomy(book, settings)
    data, positions = data.fitted_to_tree(taxonomy)
    if taxonomy:
        if book and book.codes_show_parents:
            taxonomy = taxonomy.with_labels(data.class_names)
        taxonomy.warn_of_unknown_labels(data.class_names)
    examples = book.examples(data.class_names) if book else []
    inputs, labels = data.with_examples(examples)

    # Check the memory and plan the folds before the long work starts.
    job = Job(
        inputs=inputs,
        labels=labels,
        features=features,
        hierarchy=hierarchy,
        n_dense=_embedding_width(features) * inputs.n_text_columns,
        cross_validates=settings.cv is not None,
    )
    job.check_memory(settings.max_memory)
    weighting = Weighting(settings.scheme, settings.sublinear_tf).chosen(inputs.median_words)
    labelled_by_people = np.flatnonzero(~data.is_assigned)
    folds = _make_folds(inputs, labels, labelled_by_people, settings)
    book_file = _describe_book(settings.taxonomy, len(examples)) if book else None

    fitter = _ModelFitter(
        inputs=inputs,
        n_coded=len(data.inputs),
        layout=data.layout,
        features=features,
        weighting=weighting,
        hierarchy=hierarchy,
        parameters=_stored_parameters(settings),
        n_jobs=settings.n_jobs,
    )
    model = fitter.fit(np.arange(len(inputs)), labels)

    # Record what the model was trained on.
    trained_on = Provenance(
        rows=len(data.inputs), rows_by_people=len(labelled_by_people), files=data.files, book=book_file
    )
    fingerprints = Fingerprints.of(inputs, data.file_numbers(positions), settings.n_jobs)
    model = replace(model, taxonomy=taxonomy, trained_on=trained_on, fingerprints=fingerprints)
    _warn_of_unused_categories(model)

    if not folds:
        return model, None
    model, validation = cross_validate(model, fitter.fit, inputs, labels, folds, settings.n_jobs)
    return model, validation.renumbered(positions)


@dataclass(frozen=True)
class _ModelFitter:
    """Fits a model to some of the rows: to all of them, and in a cross-validation to each fold's."""

    inputs: Inputs  # the coded rows, and then a book's texts
    n_coded: int
    layout: Layout
    features: FeatureSettings
    weighting: Weighting
    hierarchy: HierarchySettings
    parameters: dict[str, Any]
    n_jobs: int | None

    def fit(self, chosen: np.ndarray, labels: Labels) -> Model:
        """Train on the rows at these ascending positions, which have these labels."""
        texts = self.inputs
        if len(chosen) != len(texts):
            texts = texts.take(chosen)
        n_public = int(np.sum(chosen >= self.n_coded))
        counted = self.features.count(texts, self.n_jobs, n_public)
        space, rows = fit_features(counted, self.weighting, self.n_jobs)
        del counted  # as large as the matrix, and the solver needs the room
        graph, weights = train_hierarchy(
            rows, labels, self.hierarchy, embedding_columns=space.embedding_columns
        )
        return Model(
            space=space,
            graph=graph,
            weights=weights,
            classes=labels.classes,
            parameters=self.parameters,
            layout=self.layout,
            sets=labels.sets,
        )


def _embedding_width(features: FeatureSettings) -> int:
    if isinstance(features.encoder, EncoderId):
        return load_encoder(features.encoder).width
    return 0


def _stored_parameters(settings: TrainingSettings) -> dict[str, Any]:
    names = sorted(field.name for field in fields(TrainingSettings))
    return {name: getattr(settings, name) for name in names if name not in _NOT_STORED}


def _describe_book(taxonomy: Any, n_texts: int) -> InputFile:
    if isinstance(taxonomy, str | PathLike):
        return InputFile.of(Source(Path(taxonomy)), n_texts)
    return InputFile("a data frame", None, n_texts)


def _warn_of_unused_categories(model: Model) -> None:
    used = {extractor.column for extractor in model.space.extractors}
    for column, name in enumerate(model.layout.category, len(model.layout.text)):
        if column not in used:
            warn(
                f"The column {name!r} is not used. It is empty, or holds only rare or long numbers, which "
                "are left out unless you give --keep-rare-terms."
            )


def _hierarchy_settings(settings: TrainingSettings) -> HierarchySettings:
    hierarchy = HierarchySettings(
        delta=settings.delta,
        beam=settings.beam,
        C=settings.C,
        prune=settings.prune,
        features_per_class=settings.features_per_class,
        n_jobs=settings.n_jobs,
        random_state=settings.random_state,
    )
    hierarchy.check_parameters()
    return hierarchy


def _feature_settings(settings: TrainingSettings) -> FeatureSettings:
    name = settings.embeddings
    weight = settings.embedding_weight
    encoder = None
    if name is not None:
        if not isinstance(name, str | PathLike) or not name:
            raise LithierError(f"embeddings must be an encoder's name or folder, not {name!r}.")
        if not isinstance(weight, Real) or not 0 < float(weight) < np.inf:
            raise LithierError(f"embedding_weight must be above 0, not {weight!r}.")
        if settings.features_per_class:
            warn("features_per_class ranks features by their presence, so it drops an embedding's first.")
        encoder = identify(name)
    rare_terms = RareTerms(are_dropped=not settings.keep_rare_terms, are_hashed=True)
    return FeatureSettings(
        words=settings.words,
        characters=settings.characters,
        max_terms=settings.max_terms,
        encoder=encoder,
        embedding_weight=weight,
        rare_terms=rare_terms,
    )


def _make_folds(
    inputs: Inputs, labels: Labels, tested: np.ndarray, settings: TrainingSettings
) -> Folds | None:
    if settings.cv is None:
        return None
    if not isinstance(settings.cv, Integral) or settings.cv < 2:
        raise LithierError(f"cv must be a whole number of 2 or more, not {settings.cv!r}.")
    if not len(tested):
        raise LithierError(
            "A cross-validation needs rows that people labelled, and there are none. "
            "Train without it, and give `calibrate` a checked sample."
        )
    random = random_generator(settings.random_state)
    return folds_of_texts(inputs, labels, tested, int(settings.cv), random)


def load_book(settings: TrainingSettings, source: Callable[[Path], Source] = Source) -> CodeBook | None:
    """Read the code book, if `settings.taxonomy` is a file or a data frame."""
    if isinstance(settings.taxonomy, Mapping | None):
        return None
    if not isinstance(settings.taxonomy, str | PathLike):
        return read_code_book(_book_in_frame(settings), _declared_layout(settings))
    path = Path(fspath(settings.taxonomy))
    file = source(path)._replace(sheet_flag="--taxonomy-sheet")
    if settings.taxonomy_sheet is not None:
        file = file._replace(sheet=str(settings.taxonomy_sheet))
    return read_code_book(file, _declared_layout(settings))


def _book_in_frame(settings: TrainingSettings) -> Table:
    from lithier.formats.frames import frame_table, is_frame  # slow to import

    if not is_frame(settings.taxonomy):
        raise LithierError(
            "taxonomy must be a code book's file or data frame, or a mapping of each code to its parent."
        )
    if settings.taxonomy_sheet is not None or settings.taxonomy_header_row is not None:
        raise LithierError("taxonomy_sheet and taxonomy_header_row are for a file, and not for a data frame.")
    table = frame_table(settings.taxonomy, "taxonomy")
    return replace(table, columns=distinct_names(table.columns, table.source))


def _declared_layout(settings: TrainingSettings) -> BookLayout:
    row = settings.taxonomy_header_row
    if row is not None and (not isinstance(row, Integral) or row < 0):
        raise LithierError(f"taxonomy_header_row must be a line's number, or 0 for none, not {row!r}.")
    return BookLayout(_declared_columns(settings.taxonomy_columns), settings.parents, row)


def _declared_columns(named: object) -> dict[str, tuple[str, ...]]:
    if named is None:
        return {}
    if not isinstance(named, Mapping):
        raise LithierError(
            f"taxonomy_columns must map each role to a column, as {{'code': 'Key'}} does, not be {named!r}."
        )
    columns: dict[str, tuple[str, ...]] = {}
    for role, names in named.items():
        if names is None:
            names = ()
        elif isinstance(names, str) or not isinstance(names, Iterable):
            names = (names,)
        given = tuple(names)
        if not isinstance(role, str) or not all(isinstance(name, str) for name in given):
            raise LithierError(
                "taxonomy_columns must give each role a column's name, a list of names, or None for no "
                f"column. For {role!r} it has {named[role]!r}."
            )
        columns[role] = given
    return columns


def _make_taxonomy(book: CodeBook | None, settings: TrainingSettings) -> Taxonomy | None:
    """Return the tree of codes that a book, a mapping of parents or the levels give, if any does."""
    levels = None
    if settings.levels is not None:
        levels = np.ravel(settings.levels).tolist()
    if book:
        tree = book.taxonomy
    elif isinstance(settings.taxonomy, Mapping):
        pairs = settings.taxonomy.items()
        parents = {str(code): str(parent) for code, parent in pairs if not is_missing_value(parent)}
        tree = Taxonomy.of_parents(parents)
    elif levels is not None:
        return Taxonomy.of_levels(levels)
    else:
        return None
    if levels is not None:
        tree = tree.with_levels(levels)
    return tree
