"""Which columns of a user's table hold the texts, the categories and the labels."""

from typing import NamedTuple


class Layout(NamedTuple):
    """Columns by name. A reader finds the text and label columns that are left unnamed."""

    text: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    label: str | tuple[str, ...] | None = None  # several are columns of 0 and 1, each named for its label
    label_separator: str | None = None  # what stands between the labels in a cell, if a text may have several

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that a classifier reads, in the order in which it takes them."""
        return self.text + self.category

    @property
    def label_columns(self) -> tuple[str, ...]:
        """The one column of labels, or the several, or none."""
        return (self.label,) if isinstance(self.label, str) else self.label or ()


UNNAMED = Layout()
