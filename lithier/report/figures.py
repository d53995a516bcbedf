"""Render figures as files, and draw the diagram of critical differences.

Characters that Matplotlib's font lacks, such as Chinese ones, are taken from an installed font.
"""

import io
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from lithier import escape
from lithier.config.schema import FigureSpec
from lithier.errors import quoted_list, warn
from lithier.outputs import Output
from lithier.report.display import DisplayNames
from lithier.report.ranks import rank_methods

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


def critical_difference(spec: FigureSpec, rows: pd.DataFrame, display_names: DisplayNames) -> Figure:
    """Draw each method at its mean rank. A bar joins methods of which no two differ significantly."""
    scores, ranks, _ = rank_methods(rows, spec.x, spec.y, display_names.style)
    order = np.argsort(ranks.ranks, kind="stable")
    means = ranks.ranks[order]
    groups = _indistinguishable_runs(ranks.differ()[np.ix_(order, order)])
    n_methods = len(order)
    depth = len(groups) + n_methods + 1
    figure = Figure(figsize=(6.4, 0.28 * depth + 0.8))
    axes = figure.subplots()
    for level, (first, last) in enumerate(groups, 1):
        axes.plot(means[[first, last]] + [-0.02, 0.02], [level, level], color="black", linewidth=4)
    for rank, method in enumerate(order):
        level = depth - 1 - rank
        name = display_names.value(spec.x, scores.columns[method])
        axes.plot([means[rank], means[rank], n_methods], [0, level, level], color="dimgrey", linewidth=1)
        axes.text(n_methods, level, f" {escape.figure(name)} ({means[rank]:.2f})", va="center")
    axes.set(xlim=(1, n_methods), xticks=range(1, n_methods + 1), ylim=(depth, 0), yticks=[])
    axes.spines[["left", "right", "bottom"]].set_visible(False)
    axes.xaxis.tick_top()
    title = f"mean rank in {display_names.term(spec.y)} over {len(scores)} data sets"
    axes.set_title(escape.figure(title), size=10)
    axes.set_xlabel(
        "A bar joins methods that do not differ significantly (Friedman; Wilcoxon with Holm).", size=8
    )
    return figure


def _indistinguishable_runs(differ: np.ndarray) -> list[tuple[int, int]]:
    """Return the first and last index of each maximal run of methods in which no two differ.

    >>> _indistinguishable_runs(np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]], bool))
    [(0, 1), (1, 2)]
    """
    runs = []
    reached = 0
    for first in range(len(differ)):
        last = max(
            end for end in range(first, len(differ)) if not differ[first : end + 1, first : end + 1].any()
        )
        if last > max(first, reached):
            runs.append((first, last))
            reached = last
    return runs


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
