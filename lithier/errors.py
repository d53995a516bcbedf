"""The error and warning types for problems in the user's input, and helpers for their messages."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class LithierError(ValueError):
    """A mistake in the input. The command line prints it as one message, without a traceback."""


class LithierWarning(UserWarning):
    """A problem in the input that the user should know about, but that does not stop the work."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest choice, or else lists all choices.

    >>> suggest("detla", ["beam", "delta"])
    "Did you mean 'delta'?"
    """
    choices = list(choices)
    nearest = get_close_matches(word, choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."


def warn(message: str) -> None:
    """Issue a `LithierWarning`, which the command line prints on standard error."""
    warnings.warn(message, LithierWarning, stacklevel=3)


def quoted_list(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names, and say how many more there are.

    >>> quoted_list("abc", most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [repr(str(name)[:60]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")
