"""Give each code of a book its parent: from a column of parents, or from the way the codes are written."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import pairwise

from lithier.errors import LithierError, quoted_list, warn
from lithier.formats.labels import CODE_SEPARATORS, as_number, spell_like
from lithier.formats.table import fold
from lithier.model.code_book.columns import FLAG
from lithier.model.taxonomy import range_ends

KEEP_ZEROS = "get the book again, and keep its codes as text."
_PLACEHOLDERS = frozenset(["all", "total", "root", "top", "none", "null", "nan", "na", "n/a", "-", "#", "."])
_DIGIT = re.compile("[0-9]")
_LAST_NUMBER = re.compile(r"(\D*+(?:[0-9]+[.\-/])*)([0-9]{1,18})\.?")
# Codes count if so many of the numbers up to the last are in use. It takes more where they look like a tree.
_SHARE_OF_COUNTED, _SHARE_IN_A_TREE = 0.8, 0.95


def check_parents(codes: Sequence[str], cells: Sequence[str], places: Sequence[str]) -> dict[str, str]:
    """Return each code's parent, from one cell a row. It is empty at the top, and otherwise a code."""
    known = set(codes)
    by_prefix = [_prefix_meant(code, cell, known) for code, cell in zip(codes, cells, strict=True)]
    unclear = dict.fromkeys(
        cell for cell, prefix in zip(cells, by_prefix, strict=True) if cell and not prefix
    )
    strangers = [cell for cell in unclear if cell not in known]
    try:
        spellings = spell_like(unclear, known) if strangers else {}
    except LithierError as error:
        raise LithierError(
            f"{places[cells.index(strangers[0])]}: the parent is not a code. {error}"
        ) from None
    missing = [cell for cell in strangers if spellings.get(cell) not in known]
    placeholders = {cell for cell in missing if fold(cell) in _PLACEHOLDERS}
    has_top = any(cell in ("", code) for code, cell in zip(codes, cells, strict=True))
    if len(missing) == 1 and not has_top and re.fullmatch(r"\D{2,}|0+|-1", missing[0]):
        placeholders = set(missing)
    parents: dict[str, str] = {}
    for code, cell, prefix, place in zip(codes, cells, by_prefix, places, strict=False):
        parent = prefix or ("" if cell in placeholders else spellings.get(cell, cell))
        if parent and parent not in known:
            raise LithierError(
                f"{place}: the parent {cell!r} is not a code in this file. Give it a row, with an empty "
                f"parent if it is at the top; or give {FLAG} parent= to derive the parents from the codes."
            )
        parent = "" if parent == code else parent
        if parents.setdefault(code, parent) != parent:
            raise LithierError(
                f"{place}: the code {code!r} already has the parent {parents[code]!r}. Keep one."
            )
    return parents


def _prefix_meant(code: str, cell: str, codes: Collection[str]) -> str:
    """Return any prefix of the code that its parent cell names, even as a number: 11.0 is 011 for 0110."""
    if cell in codes and code.startswith(cell):
        return cell
    number = as_number(cell)
    return next(
        (start for start in _prefixes(code) if number and start in codes and as_number(start) == number), ""
    )


def _prefixes(code: str) -> list[str]:
    """Return the shorter strings that a code starts with, longest first."""
    return [code[:n] for n in range(len(code) - 1, 0, -1)]


def derive_parents(codes: Sequence[str], source: str) -> dict[str, str]:
    """Return each code's parent, or "" at the top, from distinct codes in the order of their book.

    >>> derive_parents(["C", "31-33", "311", "311513"], "book.csv")
    {'C': '', '31-33': 'C', '311': '31-33', '311513': '311'}
    """
    sections = _find_sections(codes)
    others = [code for code in codes if code not in sections]
    ranges = _find_ranges(others)
    plain = [code for code in others if code not in ranges]
    parents = dict.fromkeys(codes, "") | (
        _by_padding(plain) or _by_prefix(plain, source, bool(ranges or sections))
    )
    if ranges:
        parents |= _by_range({code: parents[code] for code in others}, ranges, source)
    if sections:
        parents |= _by_section(parents, sections, source)
    return parents


def _by_prefix(codes: Sequence[str], source: str, is_tree: bool) -> dict[str, str]:
    """Give each code the longest code that it starts with, unless that would cut a word or a number."""
    is_tree = is_tree or _is_in_tree_order(codes)
    known, counted = (
        set(codes),
        _find_counted(codes, source, _SHARE_IN_A_TREE if is_tree else _SHARE_OF_COUNTED),
    )
    # A code with children after a separator is a whole part: beside 1.1, the code 12 is not under 1.
    whole = {code[:n] for code in codes for n in range(1, len(code)) if code[n] in CODE_SEPARATORS}

    def is_above(prefix: str, code: str, may_cut_numbers: bool) -> bool:
        around_cut = code[len(prefix) - 1 : len(prefix) + 1]
        if not _DIGIT.search(code):
            return any(character in CODE_SEPARATORS for character in around_cut.strip())
        is_at_separator = any(character in CODE_SEPARATORS for character in around_cut)
        return is_at_separator or (may_cut_numbers and code not in counted and prefix not in whole)

    def find_parents(may_cut_numbers: bool) -> dict[str, str]:
        starts = {code: (start for start in _prefixes(code) if start in known) for code in codes}
        return {
            code: next((start for start in starts[code] if is_above(start, code, may_cut_numbers)), "")
            for code in codes
        }

    parents = find_parents(may_cut_numbers=True)
    tops, inner = [code for code in codes if not parents[code]], set(parents.values())
    if is_tree or 2 * len(inner.intersection(tops)) >= len(tops):
        return parents
    # In a list such as 1 to 9 and 99, a few codes start with another by chance.
    flat = find_parents(may_cut_numbers=False)
    if apart := [code for code in codes if flat[code] != parents[code]]:
        warn(
            f"{source}: most codes have none under them, so {apart[0]!r} is not put under "
            f"{parents[apart[0]]!r}, and both are classes. If the book is a tree, add a parent column."
        )
    return flat


def _is_in_tree_order(codes: Sequence[str]) -> bool:
    """Return whether a longer code follows the code that it starts with, more than once, as in 1 11 2 21."""
    return sum(later.startswith(code) for code, later in pairwise(codes)) > 1


def _find_counted(codes: Collection[str], source: str, share: float) -> set[str]:
    """Return the codes whose last part counts past 9, as 1.10 and 1.11 do, which are not under 1.1."""
    siblings: dict[str, dict[str, str]] = defaultdict(dict)
    for match in filter(None, map(_LAST_NUMBER.fullmatch, codes)):
        siblings[match[1]][match[2]] = match[0]
    counted: set[str] = set()
    for stem, by_number in siblings.items():
        numbers = enumerate(sorted(set(map(int, by_number)) - {0}), 1)
        n_counted = max((n for n, number in numbers if n >= share * number and number >= 10), default=0)
        has_tens = "10" in by_number or "20" in by_number  # a tree's children are numbered from 1
        if not n_counted or not has_tens or any(number[0] == "0" for number in by_number if number != "0"):
            continue
        if n_counted > len(by_number) / 2:
            counted.update(by_number.values())
        elif not stem and all(str(n) in by_number for n in range(1, 11)):
            raise LithierError(
                f"{source}: the codes run from 1 to 10 and beyond, so their digits do not show the tree. "
                f"Add a parent column, which may be empty; or if 1 stands for 01, {KEEP_ZEROS}"
            )
    return counted


def _by_padding(codes: Sequence[str]) -> dict[str, str]:
    """Return the parents of codes that zeros pad to one length, as 11-0000 and 11-1010. Others get none."""
    if len(set(map(len, codes))) != 1:
        return {}
    if all(code.isdecimal() for code in codes) and int(max(codes)) - int(min(codes)) < len(codes):
        return {}  # they only count

    def parents_with(width: int) -> dict[str, str]:
        by_stem = {code[: max(width, len(code.rstrip("0" + CODE_SEPARATORS)))]: code for code in codes}
        return {
            code: next((by_stem[start] for start in _prefixes(stem) if start in by_stem), "")
            for stem, code in by_stem.items()
        }

    # The widest code at the top tells which zeros are padding: beside 03000, 31000 is not under 30000.
    tops = [code for code, parent in parents_with(1).items() if not parent]
    tops = [code for code in tops if code.endswith("00") or not code.startswith("9")]  # such as 9999, Other
    if not tops or not all(code.endswith("00") for code in tops):
        return {}
    return parents_with(max(len(code.rstrip("0" + CODE_SEPARATORS)) for code in tops))


def _find_ranges(codes: Collection[str]) -> dict[str, tuple[str, str]]:
    """Return the ends of each range. There are none if the dash is a separator, as in 01-01 and 02-01."""
    ranges = {code: ends for code in codes if (ends := range_ends(code))}
    others = [code for code in codes if code not in ranges]
    n_dashed = sum(bool(re.match(r"\w*\d\w*-\w*\d", code)) for code in others)
    n_numeric = sum(low.isdecimal() for low, _ in ranges.values())
    return {} if n_dashed > len(ranges) / 10 or n_numeric > len(others) else ranges


def _by_range(
    parents: Mapping[str, str], ranges: Mapping[str, tuple[str, str]], source: str
) -> dict[str, str]:
    """Put each code under the narrowest range that holds it, unless a prefix is nearer."""
    widths = sorted({len(low) for low, _ in ranges.values()}, reverse=True)

    @cache
    def narrowest(first: str, last: str, but: str) -> str:
        holders = [
            (low, high, code)
            for code, (low, high) in ranges.items()
            if len(low) == len(first) and low <= first and last <= high and code != but
        ]
        if not holders:
            return ""
        ends = max(low for low, _, _ in holders), min(high for _, high, _ in holders)
        if nearest := [code for low, high, code in holders if (low, high) == ends]:
            return nearest[0]
        raise LithierError(
            f"{source}: the ranges {quoted_list(code for _, _, code in holders)} overlap, and each holds "
            f"{but or first!r}. Fix them, or add a parent column."
        )

    nearer = {}
    for code, parent in parents.items():
        first, last = ranges.get(code, (code, code))
        if code in ranges:
            parent = next(
                (start for start in _prefixes(first) if start in parents and last.startswith(start)), ""
            )
        but = code if code in ranges else ""
        holders = (narrowest(first[:n], last[:n], but) for n in widths if len(parent) < n <= len(first))
        nearer[code] = next(filter(None, holders), parent)
    return nearer


def _find_sections(codes: Sequence[str]) -> set[str]:
    """Return the codes of letters, such as C or XIV, in a book whose other codes do not start with them."""
    lettered = {code for code in codes if not _DIGIT.search(code)}
    starts = {_DIGIT.split(code)[0].rstrip(CODE_SEPARATORS) for code in codes if code not in lettered}
    are_prefixes = all(any(start[: n + 1] in lettered for n in range(len(start))) for start in starts)
    return set() if are_prefixes or len(lettered) > len(codes) / 2 else lettered


def _by_section(parents: Mapping[str, str], sections: Collection[str], source: str) -> dict[str, str]:
    """Put each code that has no parent yet under the section above it, if the book is in that order."""
    codes = list(parents)
    has_empty_section = codes[-1] in sections or any(
        code in sections and following in sections for code, following in pairwise(codes)
    )
    is_lone_word = len(sections) == 1 and len(codes[0]) > 1  # such as "unknown"
    if codes[0] not in sections or has_empty_section or is_lone_word:
        lettered = quoted_list((code for code in codes if code in sections), most=5)
        warn(
            f"{source}: no code was put under {lettered}. If they are sections and not classes, put each "
            "above its codes, or add a parent column."
        )
        return {}
    under, section = {}, ""
    for code in codes:
        if code in sections:
            section = code
        elif not parents[code]:
            under[code] = section
    return under
