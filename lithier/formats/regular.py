"""Split delimited text with pandas, where it is regular enough for that.

pandas is quick, but it mends short rows and stray quotes in silence, and tells no line numbers. So it gets
only text in which all rows have one width, and each quote is at the edge of a cell or doubled.
"""

import io
from array import array

import numpy as np
import pandas as pd

from lithier.formats.decoding import Chunk
from lithier.formats.table import RowBlock

_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'
_MOST_COLUMNS_FOR_PANDAS = 100  # it pays for each column of each chunk, and NumPy's reader does not


def split_regular(chunk: Chunk, delimiter: str) -> tuple[RowBlock, Chunk] | None:
    """The chunk's whole records and the text after them, or None if a record needs a closer look."""
    content = chunk.text.encode(errors="replace")
    if not delimiter.isascii() or b"\0" in content or chunk.text[0] == "\ufeff":
        return None  # pandas would drop these characters
    codes = np.frombuffer(content, np.uint8)
    breaks, quotes = np.flatnonzero(codes == _LINE_FEED), _quotes(codes, ord(delimiter))
    if quotes is None or np.count_nonzero(codes == _RETURN) != np.count_nonzero(codes[breaks - 1] == _RETURN):
        return None
    last_lines = np.flatnonzero(_are_outside(breaks, quotes))
    marks = np.flatnonzero(codes == ord(delimiter))
    separators = marks[_are_outside(marks, quotes)]
    widths = np.diff(np.searchsorted(separators, breaks[last_lines]), prepend=0) + 1
    # Two stray quotes in a TSV file can look like one cell that holds the rows between them.
    may_hide_rows = delimiter == "\t" and len(last_lines) < len(breaks) and len(separators) < len(marks)
    if not len(widths) or np.ptp(widths) or may_hide_rows:
        return None
    end = breaks[last_lines[-1]] + 1
    columns = _columns(content[:end], delimiter, widths[0])
    if widths[0] == 1 and "" in columns[0]:  # pandas cannot tell a blank line from ""
        return None
    starts = array("q", (chunk.first_line + np.append(0, last_lines + 1)).astype(np.int64).tobytes())
    return RowBlock(starts[:-1], columns), Chunk(starts[-1], content[end:].decode())


def _quotes(codes: np.ndarray, mark: int) -> np.ndarray | None:
    """The positions of the quotes that open and close cells in turn, or None if they are not so tidy."""
    quotes = np.flatnonzero(codes == _QUOTE)
    before = np.where(quotes > 0, codes[quotes - 1], _LINE_FEED)
    if not np.isin(before, [mark, _LINE_FEED]).any():
        follow_spaced_mark = (before == ord(" ")) & (codes[quotes - 2] == mark)
        return None if follow_spaced_mark.any() else quotes[:0]  # no cell opens with one, so all are text
    after, edges = codes.take(quotes + 1, mode="clip"), [mark, _QUOTE, _LINE_FEED, _RETURN]
    return quotes if np.isin(before[::2], edges).all() and np.isin(after[1::2], edges).all() else None


def _are_outside(positions: np.ndarray, quotes: np.ndarray) -> np.ndarray:
    return np.searchsorted(quotes, positions) & 1 == 0


def _columns(content: bytes, delimiter: str, width: int) -> list[list[str]]:
    if width > _MOST_COLUMNS_FOR_PANDAS:
        cells = np.loadtxt(
            io.BytesIO(content),
            dtype=object,
            delimiter=delimiter,
            quotechar='"',
            comments=None,
            ndmin=2,
            encoding="utf-8",
        )
        return cells.T.tolist()
    frame = pd.read_csv(
        io.BytesIO(content),
        sep=delimiter,
        names=range(width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        low_memory=False,
    )
    return frame.to_numpy().T.tolist()
