"""What people call their columns."""

import re
from collections.abc import Iterable

from lithier.formats.table import fold

TEXT_NAMES = (
    *("text", "content", "body", "document", "sentence", "description", "message", "review", "comment"),
    *("utterance", "query", "question", "abstract", "tweet", "title"),
)
LABEL_NAMES = ("label", "class", "target", "category", "intent", "topic", "labels", "tag", "class-att")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid))|.*[a-z](Id|ID)")


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name))


def count_known(cells: Iterable[str]) -> int:
    """How many different usual names are among these cells."""
    return len({fold(cell.strip().strip('"')) for cell in cells} & {*TEXT_NAMES, *LABEL_NAMES, "id"})
