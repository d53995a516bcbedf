"""Which columns of a user's table hold the texts, the categories and the labels."""

from typing import NamedTuple


class Layout(NamedTuple):
    """Columns by name. A reader finds the text and label columns that are left unnamed."""

    text: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    label: str | None = None
    label_separator: str | None = None  # what stands between the labels in a cell, if a text may have several

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a classifier reads, in the order in which it takes them."""
        return self.text + self.category


UNNAMED = Layout()
