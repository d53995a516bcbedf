"""The rows that a model is trained on: people's labels, a model's own, and the texts of a code book."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lithier.errors import LithierError, warn
from lithier.formats.corpus import LabelledTexts
from lithier.formats.source import Source
from lithier.formats.spelling import respell
from lithier.formats.table import UNNAMED, Layout
from lithier.hierarchy.labels import Labels
from lithier.model.provenance import InputFile
from lithier.model.taxonomy import Taxonomy
from lithier.text.inputs import Inputs


class TrainingData(NamedTuple):
    """Labelled rows. Beside a code book they may have one class, or there may be none."""

    inputs: Inputs
    labels: Labels
    layout: Layout
    is_assigned: np.ndarray  # whether each row's label is a model's own
    files: tuple[InputFile, ...] = ()

    @staticmethod
    def of(texts: LabelledTexts, files: Iterable[tuple[Source, int]]) -> "TrainingData":
        """Wrap the texts that were read from some files, each of which gave a number of rows."""
        inputs = Inputs.of_columns(texts.columns, len(texts.layout.text))
        labels = Labels.of_lists(texts.label_sets) if texts.label_sets else encode_labels(texts.labels)
        is_assigned = np.zeros(len(inputs), bool)
        if texts.is_assigned:
            is_assigned = np.array(texts.is_assigned, bool)
        input_files = tuple(InputFile.of(source, n_rows) for source, n_rows in files)
        return TrainingData(
            inputs=inputs,
            labels=labels,
            layout=texts.model_layout,
            is_assigned=is_assigned,
            files=input_files,
        )

    @staticmethod
    def empty(named: Layout = UNNAMED) -> "TrainingData":
        """Return no rows, for a model that is to read one column of texts."""
        if len(named.text) > 1 or named.category:
            raise LithierError("A code book alone trains one column of texts. For more, give coded rows too.")
        layout = Layout(text=named.text or ("text",), label=named.label or "label")
        return TrainingData(Inputs([[]]), encode_labels([]), layout, np.zeros(0, bool))

    @property
    def class_names(self) -> list[str]:
        """The classes as text, which is how a tree of codes has them."""
        return [str(label) for label in self.labels.classes]

    def file_numbers(self, positions: np.ndarray) -> np.ndarray:
        """Return the number of the file that each of these rows was read from."""
        file_ends = np.cumsum([file.rows for file in self.files])
        return np.searchsorted(file_ends, positions, "right")

    def fitted_to_tree(self, tree: Taxonomy | None) -> tuple["TrainingData", np.ndarray]:
        """Return the rows with their labels spelled as in the tree, and the positions that they had.

        An ancestor that a model gave in place of a class must not become one, so its rows are left out.
        """
        positions = np.arange(len(self.inputs))
        if not tree:
            return self, positions
        if self.labels.sets:
            raise LithierError("A tree of codes needs one label per text. Leave it out.")
        labels = self.labels
        if labels.classes.dtype == object:
            changes = respell(labels.classes.tolist(), tree.codes, "y")
            if changes:
                labels = encode_labels([changes.get(label, label) for label in labels.classes[labels.y]])
        data = self._replace(labels=labels)

        left_out = data._has_assigned_ancestor(tree)
        if not left_out.any():
            return data, positions
        warn(f"{left_out.sum():,} row(s) still have the model's ancestor, and are left out.")
        kept = positions[~left_out]
        data = data._replace(
            inputs=self.inputs.take(kept),
            labels=encode_labels(labels.classes[labels.y[kept]]),
            is_assigned=self.is_assigned[kept],
        )
        return data, kept

    def _has_assigned_ancestor(self, tree: Taxonomy) -> np.ndarray:
        """Mark the rows whose label is an ancestor that no person gave to any row."""
        names = self.class_names
        ancestors = {code for name in names for code in tree.lineage(name)[1:]}
        is_inner = np.array([name in ancestors or tree.is_inner(name) for name in names], bool)
        is_given_by_people = np.bincount(self.labels.y[~self.is_assigned], minlength=len(names)) > 0
        return (is_inner & ~is_given_by_people)[self.labels.y]

    def with_examples(self, examples: Sequence[tuple[str, str]]) -> tuple[Inputs, Labels]:
        """Return the rows and then a book's texts, which fill the first column and leave the others empty."""
        inputs = self.inputs
        labels = self.labels
        if not examples and not len(inputs):
            raise LithierError("There is nothing to train on. Give coded rows, or a code book with titles.")
        if not examples and len(labels.classes) > 1:
            return inputs, labels
        if examples and labels.classes.dtype != object:
            raise LithierError("To train on a code book, give the labels as strings, as its codes are.")
        first, *others = inputs.columns
        book_texts = [text for text, _ in examples]
        book_codes = [code for _, code in examples]
        columns = [[*first, *book_texts]]
        for cells in others:
            columns.append(cells + [""] * len(examples))
        all_labels = [*labels.classes[labels.y], *book_codes]
        return Inputs(columns, inputs.n_text_columns), Labels.of_single(all_labels)


def encode_labels(labels: Sequence[str] | np.ndarray) -> Labels:
    """Encode labels that may be too few to train on by themselves."""
    distinct = set(labels)
    if len(distinct) > 1:
        return Labels.of_single(labels)
    return Labels(np.array(list(distinct), object), np.zeros(len(labels), np.intp))
