"""Find installed fonts for the characters that Matplotlib's own font lacks, such as Chinese ones."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from lithier.errors import some, warn


def borrow_fonts(figure: Figure) -> bool:
    """Let the figure's texts fall back on fonts that have their characters, and say whether any do.

    A character that no installed font has gets a warning.
    """
    texts = figure.findobj(Text)
    characters = frozenset(each for text in texts for each in text.get_text() if not each.isascii())
    families, lacking = _fonts_for(characters)
    if lacking:
        warn(
            f"No installed font has {some(sorted(lacking))}, so figures show boxes in their place. "
            "Install one that does, such as Noto Sans for that script, and run again."
        )
    for text in texts if families else ():
        text.set_fontfamily(["sans-serif", *families])
    return bool(families)


@cache
def _fonts_for(characters: frozenset[str]) -> tuple[tuple[str, ...], frozenset[str]]:
    """The families to fall back on, and the characters that are still lacking."""
    usual = font_manager.findfont(font_manager.FontProperties(family=["sans-serif"]))
    families, lacking = [], _lacking_in(FT2Font(usual), characters)
    # The folders are searched, as Matplotlib's cached list misses a font that was installed after it.
    for path in sorted(font_manager.findSystemFonts()) if lacking else ():
        with suppress(OSError, RuntimeError, NotImplementedError):  # a damaged font, or one of bitmaps
            font = FT2Font(path)
            if (still := _lacking_in(font, lacking)) != lacking and "LastResort" not in font.postscript_name:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                lacking = still
    return tuple(families), lacking


def _lacking_in(font: FT2Font, characters: frozenset[str]) -> frozenset[str]:
    return frozenset(each for each in characters if not font.get_char_index(ord(each)))
