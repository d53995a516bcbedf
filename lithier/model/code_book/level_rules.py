"""Choose the rule that gives codes their parents, in a book that states their levels. In doubt, refuse."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, pairwise
from operator import methodcaller

from lithier.errors import LithierError
from lithier.model.code_book.code_rules import choose_from, nested_in_column
from lithier.model.code_book.entries import Entry
from lithier.model.code_book.layout import BookLayout
from lithier.model.code_book.names import has_digit, mostly
from lithier.model.code_book.nesting import (
    nest,
    prefixes,
)
from lithier.model.code_book.parents import by_order, first_levels

Tree = Mapping[str, str]  # each code's parent, or "" at the top


def rule_for_levels(entries: Sequence[Entry], layout: BookLayout, declared: BookLayout, source: str) -> str:
    """Choose for a book that states each code's level. The readings that fit those levels must agree."""
    levels = first_levels(entries)
    has_numbers = bool(layout.of("level"))
    in_order = {entry.code: parent for entry, parent in reversed(list(by_order(entries)))}
    if not has_numbers:
        _check_one_level_in_each_column(levels, in_order, source)
        first_in_row = {entry.row: entry.level for entry in reversed(entries)}
        if len(set(first_in_row.values())) == 1:
            return "order"  # each row names all of its code's ancestors

    ranks = sorted(set(levels.values()))
    depths = {code: ranks.index(level) for code, level in levels.items()}
    trees = {}
    if _may_be_tree_order(list(depths.values())):
        trees["order"] = in_order
    stated_levels = levels if has_numbers else None
    for rule in ("prefix", "zeros"):
        trees[rule] = nest(list(levels), rule, source, stated_levels)
    rules = [rule for rule, tree in trees.items() if any(tree.values())]
    unexplained = {rule: _levels_unexplained(tree, depths) for rule, tree in trees.items()}
    if _is_excerpt(trees["prefix"], depths):
        unexplained["prefix"] = set()
    fitting = [rule for rule in trees if rule == "order" or not unexplained[rule]]
    if not fitting:
        raise choose_from(
            f"{source}: the rows do not seem to be in the order of the tree, and not every code shows its "
            "parent. A parent column would settle it.",
            [*rules, "none"],
        )
    chosen = trees[fitting[0]]
    for rule, tree in trees.items():
        # A reading that explains only some levels, as prefixes do below sections, has a say on those.
        moved = [
            code for code in levels if depths[code] not in unexplained[rule] and tree[code] != chosen[code]
        ]
        if moved:
            raise _two_places(moved[0], chosen, tree, [*rules, "none"], source)
    if fitting[0] != "order":
        return fitting[0]

    shown = {code for code, parent in in_order.items() if _shows_parent(code, parent, trees)}
    _check_not_sorted(in_order, depths, [*rules, "none"], source)
    _check_no_strays(trees, depths, shown, source)
    if has_numbers and not declared.of("level"):
        _check_levels_are_depths(in_order, depths, shown, layout.of("level")[0], source)
    return "order"


def _shows_parent(code: str, parent: str, trees: Mapping[str, Tree]) -> bool:
    """Return whether a code is written as one under this parent is."""
    if not parent:
        return False
    return code.startswith(parent) or parent in (trees["prefix"][code], trees["zeros"][code])


def _check_not_sorted(parents: Tree, depths: Mapping[str, int], rules: Sequence[str], source: str) -> None:
    """Refuse if all codes of a level stand in one run, and the last takes children that do not show it."""
    runs = [(depth, list(codes)) for depth, codes in groupby(depths, depths.__getitem__)]
    n_runs = Counter(depth for depth, _ in runs)
    for depth, run in runs:
        if n_runs[depth] > 1 or len(run) == 1:
            continue
        last = run[-1]
        children = [code for code in depths if parents[code] == last]
        starts_with_last = methodcaller("startswith", last.rstrip("0.-") or "0")
        if children and not mostly(children, starts_with_last):
            raise choose_from(
                f"{source}: the rows seem to be sorted: the codes from {run[0]!r} to {last!r} stand "
                "together, and only the last would have any under it. Put each code below its parent, or add "
                "a parent column.",
                rules,
            )


def _check_no_strays(
    trees: Mapping[str, Tree], depths: Mapping[str, int], shown: Collection[str], source: str
) -> None:
    """Refuse if most codes of a level start with their parent and one does not, whose own may be missing."""
    parents = trees["order"]
    for depth in sorted(set(depths.values()) - {0}):
        codes = [code for code in depths if depths[code] == depth]
        strays = [code for code in codes if code not in shown]
        if strays and mostly(codes, lambda code: code.startswith(parents[code])):
            raise _two_places(strays[0], parents, trees["prefix"], ["order", "prefix", "none"], source)


def _check_levels_are_depths(
    parents: Tree, depths: Mapping[str, int], shown: Collection[str], column: str, source: str
) -> None:
    """Refuse if only the order of the rows speaks for a tree, since a level may be one of support."""
    shapes = _shapes_by_depth(depths)

    def differs_from_parent(code: str) -> bool:
        return code in shown or _shape(code) not in shapes[depths[parents[code]]]

    children = [code for code in depths if parents[code]]
    if children and not mostly(children, differs_from_parent):
        raise choose_from(
            f"{source}: the codes look alike, so {column!r} could be their level in a tree, or another kind "
            "of level.",
            ["order", "none"],
        )


def _is_excerpt(parents: Tree, depths: Mapping[str, int]) -> bool:
    """Return whether prefixes nest some codes, and the others start as a code of the level above would."""
    if not any(parents.values()):
        return False
    shapes = _shapes_by_depth(depths)
    for code, depth in depths.items():
        parent_depth = depths.get(parents[code], -1)
        if parent_depth == depth - 1:
            continue
        if parent_depth >= depth or not any(_shape(start) in shapes[depth - 1] for start in prefixes(code)):
            return False
    return True


def _shape(code: str) -> str:
    """Return the way a code is written. The length of a word says nothing.

    >>> _shape("C10.2"), _shape("VPN") == _shape("MAIL")
    ('A99.9', True)
    """
    shape = re.sub(r"[^\W\d_]", "A", code)
    shape = re.sub("A{3,}", "AAA", shape)
    return re.sub(r"\d", "9", shape)


def _shapes_by_depth(depths: Mapping[str, int]) -> dict[int, set[str]]:
    shapes = defaultdict(set)
    for code, depth in depths.items():
        shapes[depth].add(_shape(code))
    return shapes


def _two_places(code: str, one: Tree, other: Tree, rules: Sequence[str], source: str) -> LithierError:

    def place(tree: Tree) -> str:
        return f"under {tree[code]!r}" if tree[code] else "at the top"

    return choose_from(
        f"{source}: {code!r} could be {place(one)}, or {place(other)}. A parent column would settle it.",
        rules,
    )


def _levels_unexplained(parents: Tree, depths: Mapping[str, int]) -> set[int]:
    """Return the depths at which some code's parent is not on the level just above."""
    return {depths[code] for code, parent in parents.items() if depths.get(parent, -1) != depths[code] - 1}


def _may_be_tree_order(depths: Sequence[int]) -> bool:
    """Return whether the rows open at the top, and are not sorted by level."""
    deepest = max(depths)
    inner = [depth for depth in depths if depth < deepest]
    is_sorted_by_level = list(depths) == sorted(depths) and len(set(inner)) < len(inner)
    return depths[0] == 0 and not is_sorted_by_level


def _check_one_level_in_each_column(levels: Mapping[str, int], parents: Tree, source: str) -> None:
    """Refuse if a code starts with the one before it in its column, or with any that has the same parent."""
    pairs = [
        (code, later)
        for code, later in pairwise(levels)
        if levels[code] == levels[later] and later.startswith(code) and has_digit(code)
    ]
    for level in sorted(set(levels.values()))[1:]:
        nested = nested_in_column([code for code in levels if levels[code] == level])
        pairs += [(start, code) for code, start in nested.items() if parents[code] == parents[start]]
    if pairs:
        code, later = pairs[0]
        raise choose_from(
            f"{source}: {later!r} is in the same column as {code!r}. It could be beside it, or under it.",
            ["order", "prefix"],
        )
