"""Match labels to the codes that they stand for, where saving or typing has changed their spelling."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from lithier.errors import LithierError, quoted_list, warn
from lithier.escape import WHOLE_NUMBER
from lithier.formats.table import fold

CODE_SEPARATORS = ".,-\u2013_/:;|> "
_INNER_SEPARATORS = re.compile(rf"(?<=[^\W_])[{re.escape(CODE_SEPARATORS)}]++(?=[^\W_])")
_DECIMAL = re.compile(r"([0-9]+)(?:\.([0-9]+))?")


def spelling_changes(labels: Iterable[str], like: Iterable[str]) -> dict[str, str]:
    """Return the new spelling of each label that must change to agree with the labels of another file.

    One empty cell makes pandas write a whole column as 4.0 for 4. So where one side writes all its whole
    numbers with `.0` and the other none, they are the same labels. A side that has both forms means both.

    >>> spelling_changes(["4.0", "2.10"], like=["4", "5"]), spelling_changes(["4"], like=["4.0", "5"])
    ({'4.0': '4'}, {})
    """
    numbers = _whole_numbers(labels)
    endings = {number[2] or "" for number in numbers}
    reference_endings = {number[2] or "" for number in _whole_numbers(like)}
    if len(endings) != 1 or len(reference_endings) != 1 or endings == reference_endings:
        return {}
    (ending,) = reference_endings
    return {number[0]: number[1] + ending for number in numbers}


def _whole_numbers(cells: Iterable[str]) -> list[re.Match[str]]:
    matches = map(WHOLE_NUMBER.fullmatch, set(cells))
    return [match for match in matches if match]


def apply_changes(cells: Sequence[str], changes: Mapping[str, str]) -> list[str]:
    """Return the cells, each in its new spelling if it has one."""
    return list(map(changes.get, cells, cells))


def spell_like(labels: Iterable[str], codes: Collection[str]) -> dict[str, str]:
    """Return the `spelling_changes`, and the code for each label that is a changed form of exactly one code.

    A label may differ in letter case or separators, or lack the zeros that a spreadsheet drops. It is an
    error if several codes fit. Once one label shows a kind of change, labels that are codes are suspect too:
    where 1.11 stands for 01.11, the label 10.5 fits both 10.5 and 10.50.

    >>> spell_like(["j450", "210", "1.1", "other"], ["J45.0", "0210", "01.10"])
    {'j450': 'J45.0', '210': '0210', '1.1': '01.10'}
    """
    distinct = list(dict.fromkeys(labels))
    known = set(codes)
    unknown = [label for label in distinct if label not in known]
    changes = _fitting_codes(distinct, unknown, known) if unknown else {}
    _warn_of_lost_zeros([changes.get(label, label) for label in distinct], known)
    whole = spelling_changes(distinct, like=known)
    return {label: whole[label] for label in unknown if label in whole} | changes


def _fitting_codes(labels: Sequence[str], unknown: Sequence[str], codes: set[str]) -> dict[str, str]:
    """Return the one code that each `unknown` label fits, if any. Raise an error if a label fits several."""
    fits: dict[str, set[str]] = defaultdict(set)
    for codes_of in _ways_to_fit(unknown, codes):
        # A label that only this way explains shows that any label may have been changed in this way.
        shown = next((label for label in unknown if label not in fits and codes_of(label)), None)
        suspect = unknown if shown is None else labels
        for label in suspect:
            fitting = codes_of(label)
            if not fitting:
                continue
            fits[label] |= fitting
            if label in codes:
                fits[label].add(label)
            if len(fits[label]) > 1:
                cause = ""
                if label in codes:
                    cause = f", as {shown!r} shows that the labels were rewritten"
                raise LithierError(
                    f"The label {label!r} fits the codes {quoted_list(sorted(fits[label]))}{cause}. "
                    "Write all labels as their codes; in a spreadsheet, keep that column as text."
                )
    return {label: min(fits[label]) for label in unknown if label in fits}


def respell(labels: Iterable[str], codes: Collection[str], source: str) -> dict[str, str]:
    """Return the changes of `spell_like`, and warn of them unless they only add or drop `.0`."""
    try:
        changes = spell_like(labels, codes)
    except LithierError as error:
        raise LithierError(f"{source}: {error}") from None
    notable = [(old, new) for old, new in changes.items() if old not in (f"{new}.0", new.removesuffix(".0"))]
    if notable:
        old, new = notable[0]
        more = f", and {len(notable) - 1:,} more likewise" if len(notable) > 1 else ""
        warn(f"{source}: the label {old!r} is read as the code {new!r}{more}.")
    return changes


def _ways_to_fit(labels: Collection[str], codes: Collection[str]) -> list[Callable[[str], set[str]]]:
    """Return, for each way in which codes get changed, a function from a label to the codes that it fits."""
    dotted = {code: _dotted(code) for code in codes}

    def way(of_code: Callable[[str], str], of_label: Callable[[str], str] = str) -> Callable[[str], set[str]]:
        index = defaultdict(set)
        for code, text in dotted.items():
            index[of_code(text)].add(code)
        index.pop("", None)
        return lambda label: index.get(of_label(_dotted(label)), set())

    def undotted(text: str) -> str:
        return text.replace(".", "")

    def whole(text: str) -> str:
        number = WHOLE_NUMBER.fullmatch(text)
        return number[1] if number else text

    def without_leading_zeros(text: str) -> str:
        return re.sub(r"^0+(?=[0-9])", "", text)

    def as_undotted_number(text: str) -> str:
        return as_number(undotted(text))

    # The point of 11.0 or 1.1 may be a spreadsheet's, and then the digits are not those of 110 or 11.
    texts = (_dotted(label) for label in labels)
    decimals = [text for text in texts if "." in text and _DECIMAL.fullmatch(text)]
    are_codes_undotted = set(dotted.values()).issuperset(undotted(text) for text in decimals)
    are_numbers = not are_codes_undotted or all(WHOLE_NUMBER.fullmatch(text) for text in decimals)

    def undotted_unless_number(text: str) -> str:
        if are_numbers and _DECIMAL.fullmatch(text):
            return ""
        return undotted(text)

    return [
        way(str),  # j45-0 for J45.0
        way(undotted),  # J450 for J45.0
        way(as_number, whole),  # 1.1 for 01.10, and 11.0 for 11
        way(without_leading_zeros),  # 1.1.1 for 01.1.1
        way(as_undotted_number, whole),  # 111 for 01.11
        way(str, undotted_unless_number),  # J45.0 for J450
    ]


def _dotted(code: str) -> str:
    """Return a code in lower case, with a dot for each separator."""
    return _INNER_SEPARATORS.sub(".", fold(code)).removesuffix(".")


def as_number(code: str) -> str:
    """Return what a spreadsheet makes of a code, such as 1.1 of 01.10, or "" if it is not a number."""
    match = _DECIMAL.fullmatch(code)
    if not match:
        return ""
    whole = match[1].lstrip("0") or "0"
    fraction = (match[2] or "").rstrip("0")
    return f"{whole}.{fraction}" if fraction else whole


def has_outer_zeros(code: str) -> bool:
    """Return whether the code looks like a number, and has zeros that a spreadsheet would drop."""
    return as_number(code) not in ("", code)


def _warn_of_lost_zeros(labels: Collection[str], codes: Collection[str]) -> None:
    """Warn about a label that is a code, but shorter than the other labels by zeros that another code has."""
    if any(has_outer_zeros(label) for label in labels):
        return
    longer = [(as_number(code), code) for code in sorted(codes) if has_outer_zeros(code)]
    given = set(labels)
    beyond_doubt = given.intersection(codes) - {number for number, _ in longer}
    lengths = {len(label) for label in beyond_doubt}
    for label, code in longer:
        if label in given and len(code) in lengths and len(label) not in lengths:
            warn(
                f"The label {label!r} is a code, and is taken as it is. But the other labels are as long as "
                f"{code!r}: if a spreadsheet has dropped its zeros, put them back."
            )
            return


def match_spelling(cells: Sequence[str], like: Iterable[str]) -> list[str]:
    """Return the cells with their `spelling_changes` applied."""
    return apply_changes(cells, spelling_changes(cells, like))
