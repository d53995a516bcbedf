"""Let neighbouring cells share a stage that they have in common."""

import warnings
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


class Memo:
    """Each slot holds its latest result alone, which is enough, as cells come in the grid's order."""

    def __init__(self) -> None:
        self._slots: dict[str, tuple[str, Any, list[warnings.WarningMessage]]] = {}

    def get(self, slot: str, key: object, compute: Callable[[], Result]) -> Result:
        """The result for this key. Its warnings are given again, since each cell is cached by itself."""
        if slot not in self._slots or self._slots[slot][0] != repr(key):
            self._slots.pop(slot, None)  # to make room
            with warnings.catch_warnings(record=True) as caught:
                self._slots[slot] = repr(key), compute(), caught
        _, result, caught = self._slots[slot]
        for each in caught:
            warnings.warn(each.message, stacklevel=2)
        return result
