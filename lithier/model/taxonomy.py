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
    """Given by each code's parent, or by the lengths of the prefixes that are a code's ancestors."""

    parents: Mapping[str, str] = field(default_factory=dict)
    levels: tuple[int, ...] = ()  # rising

    @staticmethod
    def of_levels(levels: Sequence[int]) -> "Taxonomy":
        """The tree of codes such as 541110, whose ancestors at the levels 2 and 4 are 54 and 5411."""
        if not 0 < len(levels) < MAX_DEPTH or not all(isinstance(n, Integral) and n > 0 for n in levels):
            raise LithierError(f"The levels are lengths of prefixes, such as 2 and 4, not {levels!r}.")
        return Taxonomy(levels=tuple(sorted({int(length) for length in levels})))

    @staticmethod
    def of_parents(parents: Mapping[str, str], places: Mapping[str, str] | None = None) -> "Taxonomy":
        """The tree in which a code with no parent is at the top. An error starts with its code's place."""
        tree = Taxonomy({code: parent for code, parent in parents.items() if parent})
        for code in tree.parents:
            above = tree.lineage(code)
            place = f"{places[code]}: " if places else ""
            if code in above[1:]:
                cycle = " → ".join(above[: above.index(code, 1) + 1])
                raise LithierError(f"{place}the code {code!r} is its own ancestor ({cycle}). Mend a parent.")
            if len(set(above)) > MAX_DEPTH:
                raise LithierError(f"{place}the code {code!r} is past the limit of {MAX_DEPTH} levels.")
        return tree

    def lineage(self, code: str) -> list[str]:
        """The code and then its ancestors, nearest first."""
        codes = [code, *(code[:length] for length in reversed(self.levels) if length < len(code))]
        while codes[-1] in self.parents and len(codes) <= MAX_DEPTH:
            codes.append(self.parents[codes[-1]])
        return codes

    def title_examples(self, titles: Mapping[str, str], labels: Collection[str]) -> list[tuple[str, str]]:
        """The titles that serve as training texts, each with its class.

        A title counts for its own code if that is a label or a leaf. Where the tree goes deeper than the
        labels do, it counts for the label above it. An inner code does not become a class.
        """
        inner = set(self.parents.values())
        lowest = set(labels) - {above for label in labels for above in self.lineage(label)[1:]}
        found = []
        for code, title in titles.items():
            if label := next((each for each in self.lineage(code) if each in lowest), None):
                found.append((title, label))
            elif code in labels or code not in inner:
                found.append((title, code))
        return found

    def warn_of_unknown_labels(self, labels: Collection[str]) -> None:
        """Name the labels that have no ancestor, and so nothing to fall back to."""
        inner = set(self.parents.values())
        if strangers := [each for each in labels if len(self.lineage(each)) == 1 and each not in inner]:
            warn(
                f"{len(strangers):,} label(s) have no ancestor in the tree: {quoted_list(strangers, most=5)}."
            )


def read_taxonomy(path: Path) -> tuple[Taxonomy, dict[str, str]]:
    """The tree in a table of codes, parents and optional titles; and the titles by code."""
    parents: dict[str, str] = {}
    places: dict[str, str] = {}
    titles: dict[str, str] = {}
    with open_table(Source(path)) as table:
        at_code, at_parent, at_title = _columns(table)
        for line, cells in table.rows:
            code, parent, place = (
                clean(cells[at_code]),
                clean(cells[at_parent]),
                f"{table.source}, line {line}",
            )
            if not code:
                raise LithierError(f"{place}: the code is empty.")
            if parents.setdefault(code, parent) != parent:
                raise LithierError(
                    f"{place}: the code {code!r} has had the parent {parents[code]!r}. Keep one."
                )
            places.setdefault(code, place)
            if at_title is not None and cells[at_title].strip():
                titles.setdefault(code, cells[at_title])
    if not parents:
        raise LithierError(f"{path} has no codes.")
    for code, parent in parents.items():
        if parent and parent not in parents:
            raise LithierError(
                f"{places[code]}: the parent {parent!r} is no code of this file. "
                "Give it a row, with an empty parent if it is at the top."
            )
    return Taxonomy.of_parents(parents, places), titles


def _columns(table: Table) -> tuple[int, int, int | None]:
    """By their names where those are the usual ones, and else in the order code, parent, title."""
    named = [
        table.first_of(["code", "id", "label"]),
        table.first_of(["parent", "parent_code", "parent code", "parent_id", "parent id"]),
        table.first_of(["title", "name", "description"]),
    ]
    others = (place for place in range(len(table.columns)) if place not in named)
    code, parent, title = (next(others, None) if place is None else place for place in named)
    if code is None or parent is None:
        raise LithierError(f"{table.source} needs the columns `code` and `parent`. {table.found()}")
    return code, parent, title if named[2] is not None or len(table.columns) == 3 else None


class Ancestors(NamedTuple):
    """`nodes` has a row a class: the class, its parent and so on, as positions in `names`, and then -1."""

    names: np.ndarray  # the classes, then the other ancestors, and last None, which -1 picks
    nodes: np.ndarray

    @staticmethod
    def of(classes: Sequence[Any], taxonomy: Taxonomy | None) -> "Ancestors":
        """Without a taxonomy, each class stands alone."""
        if taxonomy is None:
            return Ancestors(np.array([*classes, None], object), np.arange(len(classes))[:, None])
        numbers = {str(name): code for code, name in enumerate(classes)}
        lineages = [taxonomy.lineage(str(name)) for name in classes]
        nodes = np.full((len(classes), max(map(len, lineages))), -1)
        for code, lineage in enumerate(lineages):
            nodes[code, : len(lineage)] = [numbers.setdefault(each, len(numbers)) for each in lineage]
        return Ancestors(np.array([*classes, *list(numbers)[len(classes) :], None], object), nodes)

    def holds(self, best: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each row and step, whether that ancestor of its `best` class has its other class under it."""
        ancestors = self.nodes[best]
        return (ancestors[:, :, None] == self.nodes[others][:, None, :]).any(axis=2) & (ancestors >= 0)

    def probabilities(self, ranked: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """For each row and step up from its best class, the summed probability of the classes under it."""
        if self.nodes.shape[1] == 1:
            return probabilities[:, :1]
        best, total = ranked[:, 0], np.zeros((len(ranked), self.nodes.shape[1]))
        for place in range(min(ranked.shape[1], N_RANKED)):
            total += probabilities[:, place, None] * self.holds(best, ranked[:, place])
        return np.where(self.nodes[best] >= 0, total, np.nan)
