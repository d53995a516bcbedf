"""Read several files of labelled texts as one."""

from collections.abc import Sequence
from itertools import chain

from lithier.formats.labelled import LabelledTexts, read_texts
from lithier.formats.layout import Layout
from lithier.formats.reader import Source


def read_each(sources: Sequence[Source], named: Layout) -> list[LabelledTexts]:
    """Each file's texts. In the later files, the columns that the first one had are looked for first."""
    first = read_texts(sources[0], named)
    return [first, *(read_texts(source, named, first.layout) for source in sources[1:])]


def joined(parts: Sequence[LabelledTexts]) -> LabelledTexts:
    """The parts' rows, one after another. If a text of any part has several labels, all get label sets."""
    if len(parts) == 1:
        return parts[0]
    label_sets = None
    if any(part.label_sets for part in parts):
        label_sets = [labels for part in parts for labels in part.label_sets or zip(part.labels)]
    return LabelledTexts(
        [list(chain(*columns)) for columns in zip(*(part.columns for part in parts), strict=True)],
        [label for part in parts for label in part.labels],
        parts[0].layout,
        label_sets,
        [row for part in parts for row in part.rows],
    )
