"""A tree of codes, whose leaves are usually a model's classes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.reader import open_table
from lithier.formats.source import Source
from lithier.formats.table import Table, clean
from lithier.model.calibration import N_RANKED

MAX_DEPTH = 32


@dataclass(frozen=True)
class Taxonomy:
    """A tree of codes, given by each code's parent or by the lengths of the prefixes that are ancestors."""

    parents: Mapping[str, str] = field(default_factory=dict)
    levels: tuple[int, ...] = ()  # ascending

    @staticmethod
    def of_levels(levels: Sequence[int]) -> "Taxonomy":
        """Build a tree of prefixes: with levels 2 and 4, the ancestors of 541110 are 54 and 5411."""
        if not 0 < len(levels) < MAX_DEPTH or not all(isinstance(n, Integral) and n > 0 for n in levels):
            raise LithierError(f"The levels are lengths of prefixes, such as 2 and 4, not {levels!r}.")
        return Taxonomy(levels=tuple(sorted({int(length) for length in levels})))

    @staticmethod
    def of_parents(parents: Mapping[str, str], locations: Mapping[str, str] | None = None) -> "Taxonomy":
        """Build a tree in which codes without a parent are at the top. `locations` are for error messages."""
        tree = Taxonomy({code: parent for code, parent in parents.items() if parent})
        for code in tree.parents:
            lineage = tree.lineage(code)
            prefix = f"{locations[code]}: " if locations else ""
            if code in lineage[1:]:
                cycle = " → ".join(lineage[: lineage.index(code, 1) + 1])
                raise LithierError(f"{prefix}the code {code!r} is its own ancestor ({cycle}). Fix a parent.")
            if len(set(lineage)) > MAX_DEPTH:
                raise LithierError(f"{prefix}the code {code!r} is past the limit of {MAX_DEPTH} levels.")
        return tree

    def lineage(self, code: str) -> list[str]:
        """Return the code and then its ancestors, nearest first."""
        codes = [code, *(code[:length] for length in reversed(self.levels) if length < len(code))]
        while codes[-1] in self.parents and len(codes) <= MAX_DEPTH:
            codes.append(self.parents[codes[-1]])
        return codes

    def title_examples(self, titles: Mapping[str, str], labels: Collection[str]) -> list[tuple[str, str]]:
        """Return the titles that serve as training texts, each with its class.

        A title trains its own code if that is a label or a leaf. If the tree is deeper than the labels, it
        trains the label above it. An inner code does not become a class.
        """
        inner = set(self.parents.values())
        lowest = set(labels) - {above for label in labels for above in self.lineage(label)[1:]}
        examples = []
        for code, title in titles.items():
            if label := next((node for node in self.lineage(code) if node in lowest), None):
                examples.append((title, label))
            elif code in labels or code not in inner:
                examples.append((title, code))
        return examples

    def warn_of_unknown_labels(self, labels: Collection[str]) -> None:
        """Warn about labels that have no ancestor, and so nothing to fall back to."""
        inner = set(self.parents.values())
        if unknown := [label for label in labels if len(self.lineage(label)) == 1 and label not in inner]:
            warn(f"{len(unknown):,} label(s) have no ancestor in the tree: {quoted_list(unknown, most=5)}.")


def read_taxonomy(path: Path) -> tuple[Taxonomy, dict[str, str]]:
    """Read a table of codes, parents and optional titles. Return the tree, and the titles by code."""
    parents: dict[str, str] = {}
    locations: dict[str, str] = {}
    titles: dict[str, str] = {}
    with open_table(Source(path)) as table:
        code_column, parent_column, title_column = _find_columns(table)
        for line, cells in table.rows:
            code, parent = clean(cells[code_column]), clean(cells[parent_column])
            location = f"{table.source}, line {line}"
            if not code:
                raise LithierError(f"{location}: the code is empty.")
            if parents.setdefault(code, parent) != parent:
                raise LithierError(
                    f"{location}: the code {code!r} already has the parent {parents[code]!r}. Keep one."
                )
            locations.setdefault(code, location)
            if title_column is not None and cells[title_column].strip():
                titles.setdefault(code, cells[title_column])
    if not parents:
        raise LithierError(f"{path} has no codes.")
    for code, parent in parents.items():
        if parent and parent not in parents:
            raise LithierError(
                f"{locations[code]}: the parent {parent!r} is not a code in this file. "
                "Give it a row, with an empty parent if it is at the top."
            )
    return Taxonomy.of_parents(parents, locations), titles


def _find_columns(table: Table) -> tuple[int, int, int | None]:
    """Find the code, parent and title columns by their usual names, or else take them in that order."""
    named = [
        table.first_of(["code", "id", "label"]),
        table.first_of(["parent", "parent_code", "parent code", "parent_id", "parent id"]),
        table.first_of(["title", "name", "description"]),
    ]
    others = (column for column in range(len(table.columns)) if column not in named)
    code, parent, title = (next(others, None) if column is None else column for column in named)
    if code is None or parent is None:
        raise LithierError(f"{table.source} needs the columns `code` and `parent`. {table.found()}")
    return code, parent, title if named[2] is not None or len(table.columns) == 3 else None


class Ancestors(NamedTuple):
    """The ancestors of each class.

    `nodes` has one row per class: the class, its parent and so on, as indices in `names`, padded with -1.
    """

    names: np.ndarray  # the classes, then the other ancestors, and last None, which -1 picks
    nodes: np.ndarray

    @staticmethod
    def of(classes: Sequence[Any], taxonomy: Taxonomy | None) -> "Ancestors":
        """List each class's ancestors. Without a taxonomy there are none."""
        if taxonomy is None:
            return Ancestors(np.array([*classes, None], object), np.arange(len(classes))[:, None])
        numbers = {str(name): code for code, name in enumerate(classes)}
        lineages = [taxonomy.lineage(str(name)) for name in classes]
        nodes = np.full((len(classes), max(map(len, lineages))), -1)
        for code, lineage in enumerate(lineages):
            nodes[code, : len(lineage)] = [numbers.setdefault(node, len(numbers)) for node in lineage]
        return Ancestors(np.array([*classes, *list(numbers)[len(classes) :], None], object), nodes)

    def contains(self, best: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return, per row and step, whether that ancestor of the `best` class contains the `others` class."""
        ancestors = self.nodes[best]
        return (ancestors[:, :, None] == self.nodes[others][:, None, :]).any(axis=2) & (ancestors >= 0)

    def probabilities(self, ranked: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Return, per row and step up from its best class, the total probability of the classes below."""
        if self.nodes.shape[1] == 1:
            return probabilities[:, :1]
        best, total = ranked[:, 0], np.zeros((len(ranked), self.nodes.shape[1]))
        for rank in range(min(ranked.shape[1], N_RANKED)):
            total += probabilities[:, rank, None] * self.contains(best, ranked[:, rank])
        return np.where(self.nodes[best] >= 0, total, np.nan)
