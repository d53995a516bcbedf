"""The names that id columns have. The reader asks too, so this module imports nothing slow."""

import re

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid))|.*[a-z](Id|ID)")


def is_id_name(name: str) -> bool:
    """Whether the name is one such as `id`, `ticket_id` or `userId`."""
    return bool(_ID_NAME.fullmatch(name))
