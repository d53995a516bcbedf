"""Choose the rule that gives codes their parents, by the way they are written. Where two fit, refuse."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.spelling import CODE_SEPARATORS
from lithier.model.code_book.layout import BookLayout, undecided
from lithier.model.code_book.names import has_digit, mostly
from lithier.model.code_book.nesting import (
    by_prefix,
    by_zeros,
    find_sections,
    nest,
    plain_codes,
    stand_above_codes,
)
from lithier.model.code_book.parents import KEEP_ZEROS

_LAST_NUMBER = re.compile(r"(\D*+(?:[0-9]+[.\-/])*)([0-9]{1,18})\.?")
# Codes count if so many of the numbers that they pass are in use. It takes more where they look like a tree.
_SHARE_IN_A_COUNT = 0.8
_SHARE_IN_A_TREE = 0.95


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
    has_groups = len(plain) < len(codes)  # sections or ranges
    rule = _prefix_or_segments(plain, has_groups, source)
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
            raise choose_from(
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
    by_rule = by_prefix(codes, whole_segments=rule != "prefix")
    n_by_rule = sum(bool(parent) for parent in by_rule.values())
    if len(nested) > n_by_rule and mostly(tops, lambda top: top.endswith("00")):
        raise choose_from(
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
    share = _SHARE_IN_A_TREE if is_tree else _SHARE_IN_A_COUNT
    counted = _counted_past_nine(codes, source, share)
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
        other_rule = "segments" if any(by_segments.values()) else "none"
        raise choose_from(
            f"{source}: {code!r} could be under {parents[code]!r}, which it starts with, or beside it.",
            ["prefix", other_rule],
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
            raise choose_from(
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


def choose_from(problem: str, rules: Sequence[str]) -> LithierError:
    """Return an error that offers each of these rules."""
    return undecided(problem, [BookLayout(parents=rule) for rule in rules])
