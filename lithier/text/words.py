"""Cut a text of any script into words."""

import unicodedata

# Scripts whose characters are words or syllables and stand without spaces: Han, hiragana, katakana.
_UNSPACED = ((0x3040, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))
_ZERO_WIDTH_SPACE = 0x200B


class _Spacing(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if (category == "Cf" and code != _ZERO_WIDTH_SPACE) or 0xFE00 <= code <= 0xFE0F:
            self[code] = ""  # joiners, soft hyphens and variation selectors change no word
        elif category in ("Sc", "So") or any(low <= code <= high for low, high in _UNSPACED):
            self[code] = f" {character} "
        else:
            self[code] = character if category[0] in "LMN" else " "
        return self[code]


_SPACING = _Spacing()


def spaced_words(text: str) -> str:
    """The text's words, case-folded, with one space between them.

    A word is a run of letters, marks and digits. A Han or kana character, a currency sign and a symbol
    such as an emoji are each a word by themselves.

    >>> spaced_words("हिन्दी भाषा: Vitamin-C 是的!")
    'हिन्दी भाषा vitamin c 是 的'
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_SPACING).split())
