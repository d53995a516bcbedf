"""Refuse a training job that would not fit, before it starts."""

import psutil

from lithier.errors import LithierError

# Peak bytes for each character of text, a little above what `make scale` shows for a million texts.
_BYTES_A_CHARACTER = {True: 140, False: 55}  # with character n-grams, and without


def check_memory(n_characters: int, with_characters: bool, limit_gb: float | None) -> None:
    needed = n_characters * _BYTES_A_CHARACTER[with_characters] / 2**30
    allowed = psutil.virtual_memory().available / 2**30 if limit_gb is None else limit_gb
    if needed > allowed:
        remedy = ", or --no-characters, which needs far less" * with_characters
        raise LithierError(
            f"Training on {n_characters:,} characters needs about {needed:.3g} GB of memory, and "
            f"{allowed:.3g} GB is {'free' if limit_gb is None else 'allowed'}. "
            f"Use fewer or shorter texts{remedy}; or raise --max-memory."
        )
