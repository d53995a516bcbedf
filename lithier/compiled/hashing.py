"""64-bit hashes, and a hash table that numbers them. They identify n-grams and a node's columns."""

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.intrinsics import prefetch

SEED = np.uint64(0xCBF29CE484222325)  # the hash of the empty sequence


@kernel(inline="always")
def extend(key: np.uint64, item: int) -> np.uint64:
    """Extend a sequence's hash by one item. Stored models contain these hashes, so this must not change."""
    mixed = (key ^ np.uint64(item)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(29))


@kernel(inline="always")
def empty_slots(n_keys: int) -> np.ndarray:
    """Return an empty table for `n_keys` keys, in which at least half of the slots will stay free.

    A slot contains a key's number plus one, or 0 if it is free.
    """
    size = 2
    while size < 2 * n_keys:
        size *= 2
    return np.zeros(size, np.uint32)


@kernel(inline="always")
def find_slot(slots: np.ndarray, keys: np.ndarray, key: np.uint64) -> np.uint64:
    """Return the key's slot, or else the free slot where it belongs. `keys` is indexed by key number."""
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot] and keys[np.uint32(slots[slot] - 1)] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel(inline="always")
def fetch_keys(slots: np.ndarray, keys: np.ndarray, wanted: np.ndarray) -> None:
    """Prefetch what `find_slot` will read for each record's `key`, so that the cache misses overlap."""
    mask = np.uint64(len(slots) - 1)
    for i in range(len(wanted)):
        prefetch(slots, wanted[i].key & mask)
    for i in range(len(wanted)):
        prefetch(keys, np.int64(slots[wanted[i].key & mask]) - 1)


@kernel
def slots_of(keys: np.ndarray, capacity: int) -> np.ndarray:
    """Build the table of these keys, with space for `capacity` keys in total."""
    slots = empty_slots(capacity)
    for i in range(len(keys)):
        slots[find_slot(slots, keys, keys[i])] = i + 1
    return slots


@kernel
def number(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys in order of appearance.

    Returns each key's number, and the position at which each number first appears.
    """
    slots, distinct = empty_slots(len(keys)), np.empty(len(keys), np.uint64)
    numbers, first_positions = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int64)
    n_distinct = 0
    for i in range(len(keys)):
        slot = find_slot(slots, distinct, keys[i])
        if not slots[slot]:
            distinct[n_distinct], first_positions[n_distinct] = keys[i], i
            n_distinct += 1
            slots[slot] = n_distinct
        numbers[i] = slots[slot] - 1
    return numbers, first_positions[:n_distinct]
