"""Nest codes by the way they are written, strictly by one rule."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise

from lithier.errors import LithierError, quoted_list
from lithier.formats.spelling import CODE_SEPARATORS
from lithier.model.code_book.names import SECTION, has_digit
from lithier.model.taxonomy import range_ends

Ends = tuple[str, str]
_PADDING = "0" + CODE_SEPARATORS


def nest(
    codes: Sequence[str], rule: str, source: str, levels: Mapping[str, int] | None = None
) -> dict[str, str]:
    """Return each code's parent, or "" at the top, from distinct codes in the order of their book.

    Ranges and lettered sections count under every rule but `none`. With `levels`, a prefix counts only if it
    is on a level above.

    >>> nest(["C", "31-33", "311", "311513"], "prefix", "book.csv")
    {'C': '', '31-33': 'C', '311': '31-33', '311513': '311'}
    """
    parents = dict.fromkeys(codes, "")
    if rule == "none":
        return parents
    sections, ranges, plain = _by_kind(codes)
    if rule == "zeros":
        parents |= by_zeros(plain, levels)
    else:
        parents |= by_prefix(plain, whole_segments=rule == "segments", levels=levels)
    if ranges:
        others = {code: parent for code, parent in parents.items() if code not in sections}
        parents |= _by_range(others, ranges, source)
    if sections and stand_above_codes(sections, codes):
        parents |= _by_section(parents, sections)
    return parents


def plain_codes(codes: Sequence[str]) -> list[str]:
    """Return the codes that are neither sections nor ranges."""
    _, _, plain = _by_kind(codes)
    return plain


def _by_kind(codes: Sequence[str]) -> tuple[set[str], dict[str, Ends], list[str]]:
    """Return the sections, the ranges with their ends, and the other codes."""
    sections = find_sections(codes)
    others = [code for code in codes if code not in sections]
    ranges = _find_ranges(others)
    return sections, ranges, [code for code in others if code not in ranges]


def prefixes(code: str) -> Iterator[str]:
    """Yield the shorter strings that a code starts with, longest first."""
    return (code[:n] for n in range(len(code) - 1, 0, -1))


def by_prefix(
    codes: Sequence[str], whole_segments: bool, levels: Mapping[str, int] | None = None
) -> dict[str, str]:
    """Give each code the longest code that it starts with. With `whole_segments`, 2.1 is not above 2.11."""
    known = set(codes)

    def is_above(start: str, code: str) -> bool:
        if start not in known or (levels and levels[start] >= levels[code]):
            return False
        return not whole_segments or _ends_segment(start, code)

    parents = {}
    for code in codes:
        above = (start for start in prefixes(code) if is_above(start, code))
        parents[code] = next(above, "")
    return parents


def _ends_segment(start: str, code: str) -> bool:
    around_cut = code[len(start) - 1 : len(start) + 1]
    if not has_digit(code):
        around_cut = around_cut.strip()  # a space is part of a phrase, as in "car wash"
    return any(character in CODE_SEPARATORS for character in around_cut)


def by_zeros(codes: Sequence[str], levels: Mapping[str, int] | None = None) -> dict[str, str]:
    """Give each code the one of its length that it starts with, but for zeros: 11-1000 for 11-1010."""

    def parents_with(width: int) -> dict[str, str]:
        stems = {code: code[: max(width, len(code.rstrip(_PADDING)))] for code in codes}
        by_stem = {(stem, len(code)): code for code, stem in stems.items()}
        parents = {}
        for code, stem in stems.items():
            above = [by_stem[start, len(code)] for start in prefixes(stem) if (start, len(code)) in by_stem]
            if levels:
                above = [other for other in above if levels[other] < levels[code]]
            parents[code] = next(iter(above), "")
        return parents

    # The widest code at the top tells which zeros are padding: beside 03000, 31000 is not under 30000.
    tops = [code for code, parent in parents_with(1).items() if not parent and code.endswith("00")]
    widths = [len(code.rstrip(_PADDING)) for code in tops]
    return parents_with(max([1, *widths]))


def _find_ranges(codes: Collection[str]) -> dict[str, Ends]:
    """Return the ends of each range. There are none if the dash is a separator, as in 01-01 and 02-01."""
    ranges = {}
    for code in codes:
        if ends := range_ends(code):
            ranges[code] = ends
    others = [code for code in codes if code not in ranges]
    n_dashed = sum(bool(re.match(r"(?=\w*\d)\w++-\w*\d", code)) for code in others)
    n_numeric = sum(low.isdecimal() for low, _ in ranges.values())
    if n_dashed > len(ranges) / 10 or n_numeric > len(others):
        return {}
    return ranges


def _by_range(parents: Mapping[str, str], ranges: Mapping[str, Ends], source: str) -> dict[str, str]:
    """Put each code under the narrowest range that holds it, unless a prefix is nearer."""
    nearer = dict(parents)
    for code, (low, high) in ranges.items():
        starts = (start for start in prefixes(low) if start in parents and high.startswith(start))
        nearer[code] = next(starts, "")
    prefix_lengths = {code: len(parent) for code, parent in nearer.items()}
    for width in sorted({len(low) for low, _ in ranges.values()}):  # a range of longer codes is nearer
        spans = {}
        for code in parents:
            first, last = ranges.get(code, (code, code))
            if prefix_lengths[code] < width <= len(first):
                spans[code] = (first[:width], last[:width])
        of_width = {code: ends for code, ends in ranges.items() if len(ends[0]) == width}
        nearer |= _narrowest(spans, of_width, source)
    return nearer


def _narrowest(spans: Mapping[str, Ends], ranges: Mapping[str, Ends], source: str) -> dict[str, str]:
    """Return the narrowest range around each span that has one, in one sweep from the lowest code."""
    waiting = sorted(ranges, key=ranges.__getitem__, reverse=True)
    reached: list[str] = []
    found = {}
    for code in sorted(spans, key=spans.__getitem__):
        first, last = spans[code]
        while waiting and ranges[waiting[-1]][0] <= first:
            reached.append(waiting.pop())
        reached = [other for other in reached if ranges[other][1] >= first]
        holders = [other for other in reached if ranges[other][1] >= last and other != code]
        if not holders:
            continue
        low = max(ranges[holder][0] for holder in holders)
        high = min(ranges[holder][1] for holder in holders)
        nearest = [holder for holder in holders if ranges[holder] == (low, high)]
        if not nearest:
            raise LithierError(
                f"{source}: the ranges {quoted_list(holders)} overlap, and each holds {code!r}. Fix them, "
                "add a parent column, or give --parents none."
            )
        found[code] = nearest[0]
    return found


def find_sections(codes: Sequence[str]) -> set[str]:
    """Return the codes of letters, such as C or XIV, in a book whose other codes do not start with them."""
    lettered = {code for code in codes if not has_digit(code) or SECTION.fullmatch(code)}
    starts = {re.split("[0-9]", code)[0].rstrip(CODE_SEPARATORS) for code in codes if code not in lettered}
    are_prefixes = all(any(start[: n + 1] in lettered for n in range(len(start))) for start in starts)
    if are_prefixes or len(lettered) > len(codes) / 2:
        return set()
    return lettered


def stand_above_codes(sections: Collection[str], codes: Sequence[str]) -> bool:
    """Return whether the book opens with a section, and each section is followed by codes."""
    is_lone_word = len(sections) == 1 and len(codes[0]) > 1 and not SECTION.fullmatch(codes[0])
    if codes[0] not in sections or codes[-1] in sections or is_lone_word:
        return False
    return not any(code in sections and following in sections for code, following in pairwise(codes))


def _by_section(parents: Mapping[str, str], sections: Collection[str]) -> dict[str, str]:
    """Put each code that has no parent yet under the section above it."""
    under = {}
    section = ""
    for code, parent in parents.items():
        if code in sections:
            section = code
        elif not parent:
            under[code] = section
    return under
