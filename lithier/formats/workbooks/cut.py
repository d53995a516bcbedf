"""Cut a text that is too long for a sheet, and know it again by its mark."""

MAX_CHARACTERS = 32_767  # in a cell of Excel's, which counts UTF-16 units: two for an emoji
CUT_MARK = " [cut by lithier]"


def cut_to_fit(text: str) -> str:
    """Return the text if a cell can hold it, and else its start with the mark."""
    units = text.encode("utf-16-le", "surrogatepass")
    if len(units) <= 2 * MAX_CHARACTERS:
        return text
    start = units[: 2 * (MAX_CHARACTERS - len(CUT_MARK))]
    return start.decode("utf-16-le", "ignore") + CUT_MARK


def is_cut(cell: str) -> bool:
    """Return whether the cell is only the start of a text, which lithier cut to fit a sheet.

    >>> is_cut(cut_to_fit("a" * 32_767)), is_cut(cut_to_fit("a" * 32_768))
    (False, True)
    """
    return cell.endswith(CUT_MARK)
