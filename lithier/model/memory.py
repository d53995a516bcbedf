"""Refuse a training job that would not fit, before it starts."""

import psutil

from lithier.errors import LithierError
from lithier.text.inputs import Inputs

# Peak bytes for each character of text, a little above what `make scale` shows for a million texts.
_WITH_CHARACTERS, _WITH_WORDS_ALONE = 65, 30
# In text with no spaces every character n-gram may be new, and each costs a place in the census.
_MORE_IF_UNSPACED, _LONGEST_WORD = 190, 30
# The vocabulary and the weights grow fastest at first.
_MORE_AT_FIRST, _FIRST_CHARACTERS = 70, 5_000_000
_BYTES_A_DENSE_VALUE = 32


def check_memory(inputs: Inputs, with_characters: bool, limit_gb: float | None, n_dense: int = 0) -> None:
    """Raise if training would take more than the limit, which by default is what is free.

    `n_dense` is how many dense values each row has besides, as from an embedding.
    """
    n_characters = int(inputs.sizes().sum())
    if with_characters:
        for_texts = n_characters * _WITH_CHARACTERS + _count_unspaced(inputs) * _MORE_IF_UNSPACED
    else:
        for_texts = n_characters * _WITH_WORDS_ALONE
    for_texts += min(n_characters, _FIRST_CHARACTERS) * _MORE_AT_FIRST
    needed = (for_texts + len(inputs) * n_dense * _BYTES_A_DENSE_VALUE) / 2**30
    allowed = psutil.virtual_memory().available / 2**30 if limit_gb is None else limit_gb
    if needed > allowed:
        remedy = ", or --no-characters, which needs far less" if with_characters else ""
        raise LithierError(
            f"Training on {n_characters:,} characters needs about {needed:.3g} GB of memory, and "
            f"{allowed:.3g} GB is {'free' if limit_gb is None else 'allowed'}. "
            f"Use fewer or shorter texts{remedy}; or raise --max-memory."
        )


def _count_unspaced(inputs: Inputs) -> int:
    """About how many characters lie in runs that are too long to be words."""
    texts = (text for column in inputs.columns[: inputs.n_texts] for text in column)
    return sum(max(0, len(text) - _LONGEST_WORD * (text.count(" ") + 1)) for text in texts)
