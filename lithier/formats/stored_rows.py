"""All of a table's rows, held compactly and given back a column at a time."""

from array import array

from lithier.formats.table import Table

_JOINT = "\0"


class StoredRows:
    """The cells of a CSV file are joined into long strings, since a string for each takes 60 bytes more."""

    def __init__(self, table: Table) -> None:
        self.lines = array("q")
        self._pieces: list[list[str | list[str]]] = [[] for _ in table.columns]
        for block in filter(None, table.blocks):
            self.lines.extend(block.lines)
            for pieces, cells in zip(self._pieces, block.columns, strict=True):
                pieces.append(_joined(cells) if table.delimiter else cells)

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, place: int) -> list[str]:
        """The cells of one column, each as it was read."""
        cells: list[str] = []
        for piece in self._pieces[place]:
            cells += piece.split(_JOINT) if isinstance(piece, str) else piece
        return cells

    def clear(self) -> None:
        """Free the cells, which can take more memory than the numbers that were read from them."""
        self._pieces.clear()


def _joined(cells: list[str]) -> str | list[str]:
    joined = _JOINT.join(cells)
    return joined if joined.count(_JOINT) == len(cells) - 1 else cells
