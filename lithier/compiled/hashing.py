"""64-bit hashes, and a table that numbers them. N-grams are known by these, and so are a node's columns."""

import numpy as np

from lithier.compiled import kernel
from lithier.compiled.intrinsics import prefetch

SEED = np.uint64(0xCBF29CE484222325)  # the hash of nothing


@kernel(inline="always")
def extend(key: np.uint64, item: int) -> np.uint64:
    """The hash of a sequence with one more item. Stored models hold such hashes, so this must not change."""
    mixed = (key ^ np.uint64(item)) * np.uint64(0x9E3779B97F4A7C15)
    return mixed ^ (mixed >> np.uint64(29))


@kernel(inline="always")
def empty_slots(n_keys: int) -> np.ndarray:
    """A table for so many keys. A slot holds a key's number plus one, or 0; at least half stay free."""
    size = 2
    while size < 2 * n_keys:
        size *= 2
    return np.zeros(size, np.uint32)


@kernel(inline="always")
def find_slot(slots: np.ndarray, keys: np.ndarray, key: np.uint64) -> np.uint64:
    """The slot that holds the key, or else the free one where it belongs. `keys` has them by number."""
    mask = np.uint64(len(slots) - 1)
    slot = key & mask
    while slots[slot] and keys[np.uint32(slots[slot] - 1)] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@kernel(inline="always")
def fetch_keys(slots: np.ndarray, keys: np.ndarray, wanted: np.ndarray) -> None:
    """Bring into the cache what `find_slot` will read for each record's `key`, so that all wait at once."""
    mask = np.uint64(len(slots) - 1)
    for i in range(len(wanted)):
        prefetch(slots, wanted[i].key & mask)
    for i in range(len(wanted)):
        prefetch(keys, np.int64(slots[wanted[i].key & mask]) - 1)


@kernel
def slots_of(keys: np.ndarray, room: int) -> np.ndarray:
    """The table of these keys, with room for so many in all."""
    slots = empty_slots(room)
    for place in range(len(keys)):
        slots[find_slot(slots, keys, keys[place])] = place + 1
    return slots


@kernel
def number(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct keys as they come. Gives each key's number, and each number's first place."""
    slots, distinct = empty_slots(len(keys)), np.empty(len(keys), np.uint64)
    numbers, firsts = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int64)
    n_distinct = 0
    for place in range(len(keys)):
        slot = find_slot(slots, distinct, keys[place])
        if not slots[slot]:
            distinct[n_distinct], firsts[n_distinct] = keys[place], place
            n_distinct += 1
            slots[slot] = n_distinct
        numbers[place] = slots[slot] - 1
    return numbers, firsts[:n_distinct]
