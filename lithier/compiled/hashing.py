"""64-bit hashes, and a hash table that numbers them. They identify words, n-grams and a node's columns."""

from typing import NamedTuple

import numpy as np

from lithier.compiled import inner, kernel
from lithier.compiled.intrinsics import prefetch

SEED = np.uint64(0xCBF29CE484222325)  # the hash of the empty sequence
_AHEAD = 12  # how many keys before its turn each of a key's two reads is prefetched


@inner
def extend(key: np.uint64, item: int) -> np.uint64:
    """Extend a sequence's hash by one item. Stored models contain these hashes, so this must not change."""
    mixed = (key ^ np.uint64(item)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(29))


class HashTable(NamedTuple):
    """Distinct keys, and more slots than keys. A free slot holds 0.

    A slot holds a key's number plus one. Its spare bits hold some of the key's, so that a search seldom reads
    a wrong key.
    """

    keys: np.ndarray
    slots: np.ndarray

    @staticmethod
    def of(keys: np.ndarray) -> "HashTable":
        """Build the table of these keys, each once, in order of appearance."""
        return _build(keys, 2 * len(keys))[0]

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Return each key's number, or `len(self.keys)` if it is not in the table."""
        numbers = np.empty(len(keys), np.uint32)
        _find_or_add(self, len(self.keys), keys, numbers, np.empty(0, np.int64))
        return numbers


def number(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys in order of appearance.

    Returns each key's number, and the position at which each number first appears.

    >>> number(np.array([7, 3, 7, 5], np.uint64))
    (array([0, 1, 0, 2], dtype=uint32), array([0, 1, 3]))
    """
    return _build(keys, len(keys) + len(keys) // 4)[1:]  # enough, and most keys are repeats


def _build(keys: np.ndarray, min_slots: int) -> tuple[HashTable, np.ndarray, np.ndarray]:
    table = HashTable(np.empty(len(keys), np.uint64), np.zeros(1 << min_slots.bit_length(), np.uint32))
    numbers, firsts = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int64)
    n_distinct = _find_or_add(table, 0, np.require(keys, requirements=["C", "W"]), numbers, firsts)
    return table._replace(keys=table.keys[:n_distinct]), numbers, firsts[:n_distinct]


@kernel
def _find_or_add(
    table: HashTable, n_known: int, keys: np.ndarray, numbers: np.ndarray, firsts: np.ndarray
) -> int:
    """Write each key's number, adding new keys while the table has room. Return how many it then holds."""
    known, slots = table
    mask, one, last = np.uint64(len(slots) - 1), np.uint64(1), len(keys) - 1
    for i in range(len(keys)):
        prefetch(slots, keys[np.uint64(min(i + 2 * _AHEAD, last))] & mask)
        prefetch(known, np.int64(slots[keys[np.uint64(min(i + _AHEAD, last))] & mask] & mask) - 1)
        key = keys[i]
        slot, tag = key & mask, (key >> np.uint64(32)) & ~mask
        while slots[slot] and (slots[slot] & ~mask != tag or known[(slots[slot] & mask) - one] != key):
            slot = (slot + one) & mask
        numbers[i] = np.int64(slots[slot] & mask) - 1 if slots[slot] else n_known
        if n_known < len(known) and not slots[slot]:
            known[n_known], firsts[n_known] = key, i
            n_known += 1
            slots[slot] = tag | np.uint64(n_known)
    return n_known
