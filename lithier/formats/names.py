"""What people call their columns."""

import re
from collections.abc import Iterable

from lithier.formats.table import fold

TEXT_NAMES = (
    *("text", "content", "body", "document", "sentence", "description", "message", "review", "comment"),
    *("utterance", "query", "question", "abstract", "tweet", "title"),
)
LABEL_NAMES = ("label", "class", "target", "category", "intent", "topic", "labels", "tag", "class-att")
_OTHER_NAMES = ("id", "name", "code", "type", "date", "number", "group", "subject", "summary", "answer")


def count_known(cells: Iterable[str]) -> int:
    """How many different usual names are among these cells."""
    return len({fold(cell.strip().strip('"')) for cell in cells} & {*TEXT_NAMES, *LABEL_NAMES, "id"})


def sounds_like_name(cell: str) -> bool:
    """Whether the cell is a word or two that end as the names of columns do, such as `job title`."""
    words = re.split(r"[\s_]+", fold(cell))
    return len(words) <= 2 and words[-1] in (*TEXT_NAMES, *LABEL_NAMES, *_OTHER_NAMES)
