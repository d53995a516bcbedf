"""A tree of codes, whose leaves are usually a model's classes."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from lithier.compiled import kernel
from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.spelling import CODE_SEPARATORS
from lithier.model.calibration import N_RANKED

MAX_DEPTH = 32
_RANGE = re.compile(r"(\w*\d\w*) ?[-\u2013] ?(\w+)")


@dataclass(frozen=True)
class Taxonomy:
    """A tree of codes, given by each code's parent or by the lengths of the prefixes that are ancestors.

    With both, the parents give the ancestors, and only those of these lengths are kept.
    """

    parents: Mapping[str, str] = field(default_factory=dict)
    levels: tuple[int, ...] = ()  # ascending
    titles: Mapping[str, str] = field(default_factory=dict)  # of every code of a book, even if it is empty

    @staticmethod
    def of_levels(levels: Sequence[int]) -> "Taxonomy":
        """Build a tree of prefixes: with levels 2 and 4, the ancestors of 541110 are 54 and 5411."""
        if not 0 < len(levels) < MAX_DEPTH or not all(isinstance(n, Integral) and n > 0 for n in levels):
            raise LithierError(f"The levels are lengths of prefixes, such as 2 and 4, not {levels!r}.")
        return Taxonomy(levels=tuple(sorted({int(length) for length in levels})))

    @staticmethod
    def of_parents(
        parents: Mapping[str, str],
        locations: Mapping[str, str] | None = None,
        titles: Mapping[str, str] | None = None,
    ) -> "Taxonomy":
        """Build a tree in which codes without a parent are at the top. `locations` are for error messages."""
        stated = {code: parent for code, parent in parents.items() if parent}
        tree = Taxonomy(parents=stated, titles=dict(titles or {}))
        for code in tree.parents:
            lineage = tree.lineage(code)
            prefix = f"{locations[code]}: " if locations else ""
            if code in lineage[1:]:
                cycle = " → ".join(lineage[: lineage.index(code, 1) + 1])
                raise LithierError(f"{prefix}the code {code!r} is its own ancestor ({cycle}). Fix a parent.")
            if len(set(lineage)) > MAX_DEPTH:
                raise LithierError(f"{prefix}the code {code!r} is past the limit of {MAX_DEPTH} levels.")
        return tree

    def with_levels(self, levels: Sequence[int]) -> "Taxonomy":
        """Keep only the ancestors whose code has one of these lengths. A range has the length of its ends.

        A list of codes without a tree gets the prefixes of these lengths.
        """
        wanted = Taxonomy.of_levels(levels).levels
        lengths = {self._length(code) for code in self.codes}
        absent = [length for length in wanted if length not in lengths]
        if self.parents and absent:
            listed = ", ".join(str(length) for length in sorted(lengths))
            raise LithierError(
                f"The levels are lengths of codes, and no code of the taxonomy has the length {absent[0]}. "
                f"Its codes have the length(s) {listed}."
            )
        return replace(self, levels=wanted)

    def with_labels(self, labels: Iterable[str]) -> "Taxonomy":
        """Put each label that the book lacks, such as a retired code, under the nearest code above it."""
        ranges = {}
        for code in self._inner_codes:
            if ends := range_ends(code):
                ranges[code] = ends
        whole = replace(self, levels=())
        added = {}
        for label in labels:
            if label in self.codes or not any(character.isdigit() for character in label):
                continue
            above = [label[:n] for n in range(1, len(label)) if self.is_inner(label[:n])]
            above += [code for code, (low, high) in ranges.items() if low <= label[: len(low)] <= high]
            if above:
                added[label] = max(sorted(above), key=lambda code: len(whole.lineage(code)))
        if added:
            warn(
                f"{len(added):,} label(s) are not in the code book, and are put under the codes that they "
                f"start with: {quoted_list(added, most=5)}."
            )
        return replace(self, parents={**self.parents, **added})

    def lineage(self, code: str) -> list[str]:
        """Return the code and then its ancestors, nearest first."""
        if not self.parents:
            prefixes = (code[:n].rstrip(CODE_SEPARATORS) for n in reversed(self.levels) if n < len(code))
            return [code, *dict.fromkeys(prefix for prefix in prefixes if prefix)]
        codes = [code]
        while codes[-1] in self.parents and len(codes) <= MAX_DEPTH:
            codes.append(self.parents[codes[-1]])
        if self.levels:
            return [code, *(above for above in codes[1:] if self._length(above) in self.levels)]
        return codes

    def is_inner(self, code: str) -> bool:
        """Return whether the code is another's parent. A tree of prefixes alone lists no parents."""
        return code in self._inner_codes

    def level_sizes(self) -> list[int]:
        """Return the number of codes at each depth, the top first."""
        depths = Counter(len(self.lineage(code)) for code in self.codes)
        return [depths[depth] for depth in sorted(depths)]

    def as_book(self, classes: Iterable[str]) -> list[tuple[str, str, str]]:
        """Return each code with its parent and title: a book's in its order, or else those of the classes."""
        parents = dict.fromkeys(self.titles, "")
        if self.titles:
            parents |= self.parents
        else:
            for label in classes:
                downwards = self.lineage(label)[::-1]
                parents |= zip(downwards, ["", *downwards], strict=False)
        return [(code, parent, self.titles.get(code, "")) for code, parent in parents.items()]

    def warn_of_unknown_labels(self, labels: Collection[str]) -> None:
        """Warn about labels that have no place in the tree, and so nothing to fall back to."""
        unknown = [label for label in labels if label not in self.codes and len(self.lineage(label)) == 1]
        if unknown:
            problem = "are not in the code book, and " if self.titles else ""
            warn(
                f"{len(unknown):,} label(s) {problem}have no ancestor in the tree: "
                f"{quoted_list(unknown, most=5)}."
            )

    @cached_property
    def _inner_codes(self) -> frozenset[str]:
        return frozenset(self.parents.values())

    @cached_property
    def codes(self) -> frozenset[str]:
        """Every code of the tree. A tree of prefixes alone lists none."""
        return self._inner_codes.union(self.parents, self.titles)

    def _length(self, code: str) -> int:
        ends = range_ends(code)
        if ends and ends[0] != self.parents.get(code):  # 01-05 under 01 is no range
            return len(ends[0])
        return len(code)


def range_ends(code: str) -> tuple[str, str] | None:
    """Return the ends of a code that can be read as a range.

    >>> range_ends("31-33"), range_ends("A00-A09"), range_ends("11-1011")
    (('31', '33'), ('A00', 'A09'), None)
    """
    match = _RANGE.fullmatch(code)
    if not match:
        return None
    low, high = match.groups()
    if len(low) == len(high) and low <= high:
        return low, high
    return None


class Ancestors(NamedTuple):
    """The ancestors of each class.

    `nodes` has one row per class: the class, its parent and so on, as indices in `names`, padded with -1.
    """

    names: np.ndarray  # the classes, then the other ancestors, and last None, which -1 picks
    nodes: np.ndarray
    is_offered: np.ndarray  # which nodes can be an answer: an ancestor of every class says nothing

    @staticmethod
    def of(classes: Sequence[Any], taxonomy: Taxonomy | None) -> "Ancestors":
        """List each class's ancestors. Without a taxonomy there are none."""
        if taxonomy is None:
            nodes = np.arange(len(classes))[:, None]
            return Ancestors(np.array([*classes, None], object), nodes, np.ones(nodes.shape, bool))
        numbers = {str(name): code for code, name in enumerate(classes)}
        lineages = [taxonomy.lineage(str(name)) for name in classes]
        depth = max(len(lineage) for lineage in lineages)
        nodes = np.full((len(classes), depth), -1)
        for code, lineage in enumerate(lineages):
            nodes[code, : len(lineage)] = [numbers.setdefault(node, len(numbers)) for node in lineage]
        n_classes_below = np.bincount(nodes[nodes >= 0])
        is_offered = (nodes >= 0) & (n_classes_below[nodes] < len(classes))
        is_offered[:, 0] = True
        other_ancestors = list(numbers)[len(classes) :]
        names = np.array([*classes, *other_ancestors, None], object)
        return Ancestors(names, nodes, is_offered)

    def contains(self, best: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Return, per row and step, whether that ancestor of the `best` class contains the `others` class."""
        ancestors = self.nodes[best]
        lineages = self.nodes[others]
        is_in_lineage = (ancestors[:, :, None] == lineages[:, None, :]).any(axis=2)
        return is_in_lineage & (ancestors >= 0)

    def probabilities(self, ranked: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Return, per row and step up from its best class, the total probability of the classes below.

        The best class has only its own, though others be under it. It is NaN where no ancestor is offered.
        """
        if self.nodes.shape[1] == 1:
            return probabilities[:, :1]
        totals = np.zeros((len(ranked), self.nodes.shape[1]))
        counted = np.ascontiguousarray(ranked[:, :N_RANKED])
        _sum_by_ancestor(self.nodes, self.is_offered, counted, probabilities, totals)
        return totals


@kernel
def _sum_by_ancestor(
    nodes: np.ndarray,
    is_offered: np.ndarray,
    ranked: np.ndarray,
    probabilities: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Fill `totals` as `Ancestors.probabilities` says. An unfilled rank has a probability of 0."""
    n_steps = nodes.shape[1]
    for row in range(len(ranked)):
        best = ranked[row, 0]
        totals[row, 0] = probabilities[row, 0]
        for step in range(1, n_steps):
            total = 0.0
            for rank in range(ranked.shape[1]):
                is_below = False
                for other_step in range(n_steps):
                    is_below |= nodes[ranked[row, rank], other_step] == nodes[best, step]
                total += probabilities[row, rank] * is_below
            totals[row, step] = total if is_offered[best, step] else np.nan
