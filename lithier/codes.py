"""Encode values as integers without pandas, which training does not import."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def factorize(values: Sequence[Any] | np.ndarray, sort: bool = False) -> tuple[np.ndarray, list[Any]]:
    """Return each value's code, and the distinct values: sorted, or in order of first appearance.

    >>> factorize(["b", "a", "b"])
    (array([0, 1, 0]), ['b', 'a'])
    """
    items = values.tolist() if isinstance(values, np.ndarray) else values
    distinct = sorted(set(items)) if sort else list(dict.fromkeys(items))
    codes = {item: code for code, item in enumerate(distinct)}
    return np.fromiter(map(codes.__getitem__, items), np.intp, len(items)), distinct


def mix_bits(numbers: np.ndarray) -> np.ndarray:
    """Hash each uint64 with the finaliser of SplitMix64."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    numbers = (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return numbers ^ (numbers >> np.uint64(31))
