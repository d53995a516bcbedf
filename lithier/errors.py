"""What the user is told when the mistake is theirs to mend."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class LithierError(ValueError):
    """A mistake in the input. The command line prints it as one message, without a traceback."""


class LithierWarning(UserWarning):
    """Something in the input that the user should know of, though the work goes on."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them all.

    >>> suggest("detla", ["beam", "delta"])
    "Did you mean 'delta'?"
    """
    choices = list(choices)
    nearest = get_close_matches(word, choices, n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(choices)}."


def warn(message: str) -> None:
    """Give a `LithierWarning`, which the command line prints on standard error."""
    warnings.warn(message, LithierWarning, stacklevel=3)


def quoted_list(names: Iterable[object], most: int = 8) -> str:
    """The first few names, quoted, and how many more there are.

    >>> quoted_list("abc", most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [repr(str(name)[:60]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")
