"""Choose the rule that gives a book's codes their parents. Where two rules fit, refuse."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby, pairwise
from operator import methodcaller

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.labels import CODE_SEPARATORS
from lithier.model.code_book.entries import Entry
from lithier.model.code_book.layout import BookLayout, undecided
from lithier.model.code_book.names import has_digit, mostly
from lithier.model.code_book.nesting import (
    by_prefix,
    by_zeros,
    find_sections,
    nest,
    plain_codes,
    prefixes,
    stand_above_codes,
)
from lithier.model.code_book.parents import KEEP_ZEROS, by_order, first_levels

Tree = Mapping[str, str]  # each code's parent, or "" at the top
_LAST_NUMBER = re.compile(r"(\D*+(?:[0-9]+[.\-/])*)([0-9]{1,18})\.?")
# Codes count if so many of the numbers that they pass are in use. It takes more where they look like a tree.
_SHARE_IN_A_COUNT = 0.8
_SHARE_IN_A_TREE = 0.95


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
    for rule in ("prefix", "zeros"):
        trees[rule] = nest(list(levels), rule, source, levels if has_numbers else None)
    rules = [rule for rule, tree in trees.items() if any(tree.values())]
    unexplained = {rule: _levels_unexplained(tree, depths) for rule, tree in trees.items()}
    if _is_excerpt(trees["prefix"], depths):
        unexplained["prefix"] = set()
    fitting = [rule for rule in trees if rule == "order" or not unexplained[rule]]
    if not fitting:
        raise _choose_from(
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
        if children and not mostly(children, methodcaller("startswith", last.rstrip("0.-") or "0")):
            raise _choose_from(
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
        raise _choose_from(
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
    letters = re.sub(r"[^\W\d_]", "A", code)
    return re.sub(r"\d", "9", re.sub("A{3,}", "AAA", letters))


def _shapes_by_depth(depths: Mapping[str, int]) -> dict[int, set[str]]:
    shapes = defaultdict(set)
    for code, depth in depths.items():
        shapes[depth].add(_shape(code))
    return shapes


def _two_places(code: str, one: Tree, other: Tree, rules: Sequence[str], source: str) -> LithierError:
    places = [f"under {tree[code]!r}" if tree[code] else "at the top" for tree in (one, other)]
    return _choose_from(
        f"{source}: {code!r} could be {places[0]}, or {places[1]}. A parent column would settle it.", rules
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
        raise _choose_from(
            f"{source}: {later!r} is in the same column as {code!r}. It could be beside it, or under it.",
            ["order", "prefix"],
        )


def nested_in_column(cells: Sequence[str]) -> dict[str, str]:
    """Return each code that starts with another of its column, with that one, unless they only count."""
    codes = [cell for cell in dict.fromkeys(cells) if has_digit(cell)]
    counted: set[str] = set()
    for numbers in _numbers_by_stem(codes).values():
        if 10 in numbers.values() and _is_count(numbers.values(), _SHARE_IN_A_COUNT):
            counted.update(numbers)
    starts = by_prefix(codes, whole_segments=False)
    return {code: start for code, start in starts.items() if start and code not in counted}


def rule_for_codes(codes: Sequence[str], source: str) -> str:
    """Choose for a book that has only its codes, which are distinct and in its order."""
    plain = plain_codes(codes)
    _check_leading_zeros(plain, source)
    rule = _prefix_or_segments(plain, len(plain) < len(codes), source)
    if not any(nest(codes, rule, source).values()):
        rule = "none"
    _check_trailing_zeros(plain, rule, source)
    warn_of_loose_sections(codes, source)
    return rule


def _check_leading_zeros(codes: Sequence[str], source: str) -> None:
    """Refuse a book in which a spreadsheet has made numbers of 01 and 01.1, but not of 01.1.1."""
    known = set(codes)
    for code in codes:
        top, dot, _ = code.partition(".")
        if dot and top not in known and top.lstrip("0") in known:
            raise _choose_from(
                f"{source}: {code!r} is not under {top.lstrip('0')!r}. If that has lost a zero, {KEEP_ZEROS}",
                ["segments", "prefix"],
            )


def _check_trailing_zeros(codes: Sequence[str], rule: str, source: str) -> None:
    """Refuse if zeros would nest more codes than `rule` does, under tops such as 100 and 200."""
    siblings = list(_numbers_by_stem(codes).values())
    if len(siblings) == 1 and _is_count(siblings[0].values(), _SHARE_IN_A_COUNT):
        return
    parents = by_zeros(codes)
    nested = [code for code in codes if parents[code]]
    tops = [code for code in codes if not parents[code]]
    n_by_rule = sum(bool(parent) for parent in by_prefix(codes, rule != "prefix").values())
    if len(nested) > n_by_rule and mostly(tops, lambda top: top.endswith("00")):
        raise _choose_from(
            f"{source}: only zeros would nest the codes. {parents[nested[0]]!r} could be the parent of "
            f'{nested[0]!r}, or a class beside it, such as "other".',
            ["zeros", rule],
        )


def warn_of_loose_sections(codes: Sequence[str], source: str) -> None:
    """Warn of codes of letters that have no numbered codes under them."""
    sections = find_sections(codes)
    if sections and not stand_above_codes(sections, codes):
        lettered = quoted_list((code for code in codes if code in sections), most=5)
        warn(
            f"{source}: no code was put under {lettered}. If they are sections and not classes, put each "
            "above its codes, or add a parent column."
        )


def _prefix_or_segments(codes: Sequence[str], has_groups: bool, source: str) -> str:
    """Choose whether a parent may end inside a number or a word, as 01.1 does in 01.11."""
    parents = by_prefix(codes, whole_segments=False)
    by_segments = by_prefix(codes, whole_segments=True)
    cuts = [code for code in codes if parents[code] != by_segments[code]]
    if not cuts:
        return "prefix"
    is_tree = has_groups or sum(later.startswith(code) for code, later in pairwise(codes)) > 1
    counted = _counted_past_nine(codes, source, _SHARE_IN_A_TREE if is_tree else _SHARE_IN_A_COUNT)
    # A code with children after a separator is a whole part: beside 1.1, the code 12 is not under 1.
    whole = {code[:n] for code in codes for n in range(1, len(code)) if code[n] in CODE_SEPARATORS}
    by_chance = [code for code in cuts if code in counted or parents[code] in whole or _is_word_or_link(code)]
    if by_chance == cuts:
        return "segments"

    code = (by_chance or cuts)[0]
    tops = {top for top in codes if not parents[top]}
    if not is_tree and 2 * len(tops.intersection(parents.values())) < len(tops):
        # In a list such as 1 to 9 and 99, a few codes start with another by chance.
        warn(
            f"{source}: most codes have none under them, so {code!r} is not put under {parents[code]!r}, and "
            "both are classes. If the book is a tree, give --parents prefix."
        )
        return "segments"
    n_nested = sum(bool(parent) for parent in parents.values())
    # Where most parents end at a separator, 2.1.11 may be the eleventh child of 2.1.
    may_count = 2 * len(cuts) < n_nested and all(re.search(r"[.\-/][12][0-9]$", cut) for cut in cuts)
    if by_chance or may_count or not has_digit(code):
        raise _choose_from(
            f"{source}: {code!r} could be under {parents[code]!r}, which it starts with, or beside it.",
            ["prefix", "segments" if any(by_segments.values()) else "none"],
        )
    return "prefix"


def _is_word_or_link(code: str) -> bool:
    return "://" in code or not (has_digit(code) or code.isupper())


def _counted_past_nine(codes: Collection[str], source: str, share: float) -> set[str]:
    """Return the codes whose last part counts past 9, as 1.10 and 1.11 do, which are not under 1.1."""
    counted: set[str] = set()
    for stem, numbers in _numbers_by_stem(codes).items():
        is_decimal = f"{stem}01" in numbers or (stem and f"{stem}0" in numbers)  # as A00.0 is
        has_tens = not {10, 20}.isdisjoint(numbers.values())  # a tree's children are numbered from 1
        if is_decimal or not has_tens:
            continue
        if _is_count(numbers.values(), share):
            counted.update(numbers)
        elif all(f"{stem}{number}" in numbers for number in range(1, 11)):
            raise _choose_from(
                f"{source}: the codes run from {stem}1 to {stem}10 and beyond, so their digits do not show "
                f"the tree. A parent column would; or if 1 stands for 01, {KEEP_ZEROS}",
                ["segments", "prefix"],
            )
    return counted


def _numbers_by_stem(codes: Collection[str]) -> dict[str, dict[str, int]]:
    """Group the codes by what stands before their last number, and give each that number."""
    siblings: dict[str, dict[str, int]] = defaultdict(dict)
    for code in codes:
        if match := _LAST_NUMBER.fullmatch(code):
            siblings[match[1]][code] = int(match[2])
    return siblings


def _is_count(numbers: Collection[int], share: float) -> bool:
    """Return whether few numbers are skipped. The last few may stand apart, as 98 and 99 often do."""
    ascending = sorted(numbers)
    kept = ascending[: len(ascending) - len(ascending) // 4]
    return len(kept) >= share * (kept[-1] - kept[0] + 1)


def _choose_from(problem: str, rules: Sequence[str]) -> LithierError:
    return undecided(problem, [BookLayout(parents=rule) for rule in rules])
