"""The generator that the Javadoc of `java.util.Random` specifies. Table V depends on its exact numbers."""

import numpy as np

_MULTIPLIER, _MASK = 0x5DEECE66D, (1 << 48) - 1


class JavaRandom:
    def __init__(self, seed: int) -> None:
        self._state = (seed ^ _MULTIPLIER) & _MASK

    def next_int(self, bound: int) -> int:
        if bound & (bound - 1) == 0:
            return (bound * self._next(31)) >> 31
        while True:
            bits = self._next(31)
            if bits - bits % bound + bound - 1 < 1 << 31:  # else the last, partial run of `bound` numbers
                return bits % bound

    def next_double(self) -> float:
        return ((self._next(26) << 27) + self._next(27)) / (1 << 53)

    def shuffled(self, items: np.ndarray) -> np.ndarray:
        order = list(range(len(items)))
        for last in range(len(order) - 1, 0, -1):
            other = self.next_int(last + 1)
            order[last], order[other] = order[other], order[last]
        return items[order]

    def _next(self, n_bits: int) -> int:
        self._state = (self._state * _MULTIPLIER + 0xB) & _MASK
        return self._state >> (48 - n_bits)
