"""Render figures as files.

Characters that Matplotlib's font lacks, such as Chinese ones, are taken from an installed font.
"""

import io
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from lithier.errors import quoted_list, warn
from lithier.outputs import Output

_DPI = 110
BLUE = "#0072b2"
ORANGE = "#d55e00"
LineStyle = Mapping[str, Any]  # the keyword arguments of a Matplotlib line
# Without a date in the metadata, a rerun gives identical files.
_NO_DATE: dict[str, dict] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def render(figure: Figure, formats: Sequence[str]) -> dict[str, bytes]:
    """Render the figure as the content of a file of each format. It is laid out once for all of them."""
    # Publishers ask for TrueType (42) in a PDF, but a fallback font may not be one.
    font_type = 3 if borrow_fonts(figure) else 42
    files = {}
    settings = matplotlib.rc_context({"pdf.fonttype": font_type, "svg.hashsalt": "lithier"})
    with settings, warnings.catch_warnings(action="ignore"):  # missing glyphs were reported above
        figure.set_dpi(_DPI)
        figure.draw_without_rendering()
        figure.set_layout_engine(None)
        box = figure.get_tightbbox().padded(0.1)
        for kind in formats:
            content = io.BytesIO()
            figure.savefig(content, format=kind, dpi=_DPI, bbox_inches=box, metadata=_NO_DATE.get(kind))
            files[kind] = content.getvalue()
    return files


def save_figure(output: Output, figure: Figure) -> None:
    """Write a figure in the format given by the file's extension."""
    [content] = render(figure, [output.path.suffix[1:].lower()]).values()
    output.write(content)


def borrow_fonts(figure: Figure) -> bool:
    """Add fallback fonts for characters that the default font lacks, and return whether any were added.

    Warn of characters that no installed font has.
    """
    texts = figure.findobj(Text)
    characters = frozenset(char for text in texts for char in text.get_text() if not char.isascii())
    families, missing = _fonts_for(characters)
    if missing:
        warn(
            f"No installed font has {quoted_list(sorted(missing))}, so figures show boxes in their place. "
            "Install one that does, such as Noto Sans for that script, and run again."
        )
    if not families:
        return False
    for text in texts:
        text.set_fontfamily(["sans-serif", *families])
    return True


@cache
def _fonts_for(characters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """Return the font families to fall back on, and the characters that none of them has."""
    usual = font_manager.findfont(font_manager.FontProperties(family=["sans-serif"]))
    missing = _missing_from(FT2Font(usual), characters)
    if not missing:
        return (), missing
    families = []
    # The folders are searched, as Matplotlib's cached list misses a font that was installed after it.
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError, NotImplementedError):  # a damaged or bitmap font
            font = FT2Font(path)
            still_missing = _missing_from(font, missing)
            if still_missing != missing and "LastResort" not in font.postscript_name:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing = still_missing
    return tuple(families), missing


def _missing_from(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(char for char in characters if not font.get_char_index(ord(char)))
