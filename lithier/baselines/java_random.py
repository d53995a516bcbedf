"""The generator that the Javadoc of `java.util.Random` specifies. Table V depends on its exact numbers."""

import numpy as np

_MULTIPLIER, _MASK = 0x5DEECE66D, (1 << 48) - 1


class JavaRandom:
    """Gives the numbers that Java's generator gives from the same seed."""

    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def next_int(self, bound: int) -> int:
        """A whole number from 0 to below the bound."""
        if bound & (bound - 1) == 0:
            return (bound * self._next(31)) >> 31
        while True:
            bits = self._next(31)
            if bits - bits % bound + bound - 1 < 1 << 31:  # else the last, partial run of `bound` numbers
                return bits % bound

    def next_double(self) -> float:
        """A number from 0 to below 1."""
        return ((self._next(26) << 27) + self._next(27)) / (1 << 53)

    def shuffled(self, items: np.ndarray) -> np.ndarray:
        """A copy in random order, made by swaps from the last place to the second."""
        order = list(range(len(items)))
        for last in range(len(order) - 1, 0, -1):
            other = self.next_int(last + 1)
            order[last], order[other] = order[other], order[last]
        return items[order]

    def _next(self, n_bits: int) -> int:
        self._state = (self._state * _MULTIPLIER + 0xB) & _MASK
        return self._state >> (48 - n_bits)
