"""The names that id columns have. The reader asks too, so this module imports nothing slow."""

import re

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid))|.*[a-z](Id|ID)")
_POSSIBLE_ID_NAME = re.compile(
    r"(?i).*(id|index)|id[\W_].*|(row|case|record)?[\W_]?(n[or]\.?|num|number)?|unnamed: 0|column1"
)
_SERIAL_NAME = re.compile(
    r"(?i:.*(number|nummer|#)|(.*[\W_])?(n[or]\.?|num|key|serial))|.*[a-z](No|Nr|Num|Key)"
)


def is_id_name(name: str) -> bool:
    """Whether the name is one such as `id`, `ticket_id` or `userId`."""
    return bool(_ID_NAME.fullmatch(name))


def may_be_id_name(name: str) -> bool:
    """Whether ids are often so named, but measures may be too: `userid`, `index`, `No.`, or no name."""
    return bool(_POSSIBLE_ID_NAME.fullmatch(name))


def may_be_serial_name(name: str) -> bool:
    """Whether serial numbers are so named, as `order_no` is. So is `atomic_number`, so it is a mere hint."""
    return bool(_SERIAL_NAME.fullmatch(name))
