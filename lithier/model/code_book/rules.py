"""Choose the rule that gives a book's codes their parents. Where two rules fit, refuse."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.labels import CODE_SEPARATORS
from lithier.model.code_book.entries import Entry
from lithier.model.code_book.layout import BookLayout, undecided
from lithier.model.code_book.names import has_digit
from lithier.model.code_book.nesting import (
    by_prefix,
    by_zeros,
    find_sections,
    nest,
    plain_codes,
    stand_above_codes,
)
from lithier.model.code_book.parents import KEEP_ZEROS, by_order, first_levels

_BY_DIGITS = ("prefix", "zeros")
_LAST_NUMBER = re.compile(r"(\D*+(?:[0-9]+[.\-/])*)([0-9]{1,18})\.?")
# Codes count if so many of the numbers up to the last are in use. It takes more where they look like a tree.
_SHARE_OF_COUNTED = 0.8
_SHARE_IN_A_TREE = 0.95
_MAX_RESIDUAL_CODES = 3  # such as 1.98 and 1.99, beyond the count


def rule_for_levels(entries: Sequence[Entry], layout: BookLayout, source: str) -> str:
    """Choose for a book that states each code's level: the order of its rows, or else its prefixes."""
    levels = first_levels(entries)
    codes = list(levels)
    in_order: dict[str, str] = {}
    for entry, parent in by_order(entries):
        in_order.setdefault(entry.code, parent)
    if not layout.of("level"):
        if nested := _nested_in_a_column(levels):
            return _rule_for_mixed_column(codes, in_order, nested, source)
        top = min(levels.values())
        first_in_row = {entry.row: entry.level for entry in reversed(entries)}
        if set(first_in_row.values()) == {top}:
            return "order"  # each row names all of its code's ancestors

    ranks = {level: rank for rank, level in enumerate(sorted(set(levels.values())))}
    depths = {code: ranks[level] for code, level in levels.items()}
    steps = [later - earlier for earlier, later in pairwise(depths.values())]
    opens_at_top = depths[codes[0]] == 0
    is_sorted_by_level = min(steps, default=0) >= 0 and 0 in steps[: _last_rise(steps)]
    may_be_tree_order = opens_at_top and not is_sorted_by_level
    skips_a_level = max(steps, default=0) > 1

    trees = {rule: nest(codes, rule, source, levels if layout.of("level") else None) for rule in _BY_DIGITS}
    for rule, tree in trees.items():
        is_complete = all(depths.get(tree[code], -1) == depths[code] - 1 for code in codes)
        if is_complete and tree != in_order and (skips_a_level or not may_be_tree_order):
            return rule
        if is_complete and tree == in_order:
            return "order"
    stray = _out_of_place(trees["prefix"], in_order, depths)
    if may_be_tree_order and not stray:
        if layout.of("level") and _look_alike(depths):
            raise _choose_from(
                f"{source}: the codes look alike, so {layout.of('level')[0]!r} could be their level in a "
                "tree, or another kind of level.",
                ["order", "none"],
            )
        return "order"

    if stray:
        problem = (
            f"{stray!r} stands below {in_order[stray]!r}, but starts with {trees['prefix'][stray]!r}. The "
            "tree could follow the order of the rows, or the codes."
        )
    else:
        problem = "the rows do not seem to be in the order of the tree, and not every code shows its parent."
    rules = [rule for rule, tree in trees.items() if any(tree.values())]
    if opens_at_top and not (is_sorted_by_level and stray):
        rules.insert(0, "order")
    raise _choose_from(f"{source}: {problem} A parent column would settle it.", [*rules, "none"])


def _look_alike(depths: Mapping[str, int]) -> bool:
    """Return whether the codes are numbers of one length, and no zeros mark those at the top."""
    tops = [code for code, depth in depths.items() if depth == 0]
    are_numbers = all(code.isdecimal() for code in depths)
    has_one_length = len({len(code) for code in depths}) == 1
    return are_numbers and has_one_length and not all(code.endswith("0") for code in tops)


def _last_rise(steps: Sequence[int]) -> int:
    return max((index for index, step in enumerate(steps) if step > 0), default=0)


def _out_of_place(
    by_digits: Mapping[str, str], in_order: Mapping[str, str], depths: Mapping[str, int]
) -> str:
    """Return a code that stands away from its prefix, on a level where every code has one just above."""
    without_prefix = set()
    for code, parent in by_digits.items():
        if not has_digit(parent) or depths[parent] != depths[code] - 1:
            without_prefix.add(depths[code])
    with_prefix = (code for code in by_digits if depths[code] not in without_prefix)
    return next((code for code in with_prefix if by_digits[code] != in_order[code]), "")


def _nested_in_a_column(levels: Mapping[str, int]) -> list[tuple[str, str]]:
    """Return the codes of one column that follow a code that they start with, each after that code."""
    return [
        (code, later)
        for code, later in pairwise(levels)
        if levels[code] == levels[later] and later.startswith(code) and has_digit(code)
    ]


def _rule_for_mixed_column(
    codes: Sequence[str], in_order: Mapping[str, str], nested: Sequence[tuple[str, str]], source: str
) -> str:
    """Choose where one column may hold several levels, as beside a column of sections."""
    tree = nest(codes, "prefix", source)
    agrees = all(
        parent == in_order[code] or in_order.get(parent) == in_order[code] for code, parent in tree.items()
    )
    if agrees and len(nested) > 1:
        return rule_for_codes(codes, source)
    code, later = nested[0]
    raise _choose_from(
        f"{source}: {later!r} is in the same column as {code!r}. It could be beside it, or under it.",
        ["order", "prefix"],
    )


def rule_for_codes(codes: Sequence[str], source: str) -> str:
    """Choose for a book that has only its codes, which are distinct and in its order."""
    plain = plain_codes(codes)
    if pair := _nested_by_zeros(plain):
        without_zeros = "prefix" if any(nest(codes, "prefix", source).values()) else "none"
        raise _choose_from(
            f"{source}: only zeros would nest the codes. {pair[1]!r} could be the parent of {pair[0]!r}, or "
            'a class beside it, such as "other".',
            ["zeros", without_zeros],
        )
    warn_of_loose_sections(codes, source)
    rule = _prefix_or_segments(plain, len(plain) < len(codes), source)
    return rule if any(nest(codes, rule, source).values()) else "none"


def warn_of_loose_sections(codes: Sequence[str], source: str) -> None:
    """Warn of codes of letters that have no numbered codes under them."""
    sections = find_sections(codes)
    if sections and not stand_above_codes(sections, codes):
        lettered = quoted_list((code for code in codes if code in sections), most=5)
        warn(
            f"{source}: no code was put under {lettered}. If they are sections and not classes, put each "
            "above its codes, or add a parent column."
        )


def _nested_by_zeros(codes: Sequence[str]) -> tuple[str, str] | None:
    """Return a code and its parent, if the codes have one length and those at the top end in zeros."""
    if len({len(code) for code in codes}) != 1:
        return None
    matches = [match for code in codes if (match := _LAST_NUMBER.fullmatch(code))]
    numbers = [int(match[2]) for match in matches]
    has_one_stem = len(matches) == len(codes) and len({match[1] for match in matches}) == 1
    if has_one_stem and max(numbers) - min(numbers) < len(codes):
        return None  # they only count
    parents = by_zeros(codes)
    tops = [code for code, parent in parents.items() if not parent]
    if not all(code.endswith("00") or code.startswith("9") for code in tops):  # such as 9999, Other
        return None
    return next((pair for pair in parents.items() if pair[1].endswith("00")), None)


def _prefix_or_segments(codes: Sequence[str], has_groups: bool, source: str) -> str:
    """Choose whether a parent may end inside a number or a word, as 01.1 does in 01.11."""
    parents = by_prefix(codes, whole_segments=False)
    by_segments = by_prefix(codes, whole_segments=True)
    cuts = {code: parent for code, parent in parents.items() if parent != by_segments[code]}
    if not cuts:
        return "prefix"
    is_tree = has_groups or sum(later.startswith(code) for code, later in pairwise(codes)) > 1
    counted = _find_counted(codes, source, _SHARE_IN_A_TREE if is_tree else _SHARE_OF_COUNTED)
    # A code with children after a separator is a whole part: beside 1.1, the code 12 is not under 1.
    whole = {code[:n] for code in codes for n in range(1, len(code)) if code[n] in CODE_SEPARATORS}
    by_chance = [code for code in cuts if code in counted or cuts[code] in whole or _is_word_or_link(code)]
    if len(by_chance) == len(cuts):
        return "segments"
    tops = {code for code in codes if not parents[code]}
    if not is_tree and 2 * len(tops.intersection(parents.values())) < len(tops):
        # In a list such as 1 to 9 and 99, a few codes start with another by chance.
        code = next(iter(cuts))
        warn(
            f"{source}: most codes have none under them, so {code!r} is not put under {cuts[code]!r}, and "
            "both are classes. If the book is a tree, give --parents prefix."
        )
        return "segments"
    doubtful = by_chance or _tenth_children(cuts, by_segments) or [c for c in cuts if not has_digit(c)]
    if doubtful:
        code = doubtful[0]
        raise _choose_from(
            f"{source}: {code!r} could be under {cuts[code]!r}, which it starts with, or beside it.",
            ["prefix", "segments" if any(by_segments.values()) else "none"],
        )
    return "prefix"


def _is_word_or_link(code: str) -> bool:
    return "://" in code or not (has_digit(code) or code.isupper())


def _tenth_children(cuts: Mapping[str, str], by_segments: Mapping[str, str]) -> list[str]:
    """Return the codes such as 2.1.11, if they could as well count on from 2.1.1 and an undivided 2.1.2."""
    if not all(re.search(r"[.\-/][12][0-9]$", code) for code in cuts):
        return []
    divided = set(cuts.values())
    with_undivided = {
        parent for code, parent in by_segments.items() if code not in divided and code not in cuts
    }
    return [code for code in cuts if by_segments[code] in with_undivided]


def _find_counted(codes: Collection[str], source: str, share: float) -> set[str]:
    """Return the codes whose last part counts past 9, as 1.10 and 1.11 do, which are not under 1.1."""
    siblings: dict[str, dict[str, str]] = defaultdict(dict)
    for code in codes:
        if match := _LAST_NUMBER.fullmatch(code):
            siblings[match[1]][match[2]] = code
    counted: set[str] = set()
    for stem, by_number in siblings.items():
        numbers = enumerate(sorted({int(number) for number in by_number} - {0}), 1)
        n_counted = max((n for n, number in numbers if n >= share * number and number >= 10), default=0)
        has_tens = "10" in by_number or "20" in by_number  # a tree's children are numbered from 1
        if not n_counted or not has_tens or any(number[0] == "0" for number in by_number if number != "0"):
            continue
        if stem and "0" in by_number:  # A00.0 is a decimal, where a count would start at 1
            continue
        in_count = [code for number, code in by_number.items() if int(number) * share <= n_counted]
        if stem and len(by_number) - len(in_count) > _MAX_RESIDUAL_CODES:
            counted.update(in_count)
        elif n_counted > len(by_number) / 2:
            counted.update(by_number.values())
        elif not stem and all(str(n) in by_number for n in range(1, 11)):
            raise _choose_from(
                f"{source}: the codes run from 1 to 10 and beyond, so their digits do not show the tree. "
                f"A parent column would; or if 1 stands for 01, {KEEP_ZEROS}",
                ["none", "prefix"],
            )
    return counted


def _choose_from(problem: str, rules: Sequence[str]) -> LithierError:
    return undecided(problem, [BookLayout(parents=rule) for rule in rules])
