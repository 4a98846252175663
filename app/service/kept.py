"""Stored values that a process keeps in memory between requests, within one budget."""

import math
import threading
import time
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, ClassVar, Generic, TypeVar
from weakref import WeakSet

from cachetools import RRCache

Key = TypeVar("Key")
Value = TypeVar("Value")


class Kept(Generic[Key, Value]):
    """One of the caches that share the budget. The one unused for longest gives way first.

    Within a cache, chance decides: searches read all of it in turn, so the least recently used
    entry would always be the next one needed.
    """

    # In bytes. Set once, at the process's start.
    budget: ClassVar[float] = math.inf
    _every: ClassVar[WeakSet["Kept[Any, Any]"]] = WeakSet()
    _lock: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self, size_of: Callable[[Value], int]) -> None:
        self._entries: RRCache[Key, Value] = RRCache(math.inf, getsizeof=size_of)
        self._used_at = 0.0
        with self._lock:
            self._every.add(self)

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, keys: Iterable[Key]) -> list[Value | None]:
        with self._lock:
            self._used_at = time.monotonic()
            return list(map(self._entries.get, keys))

    def put(self, entries: Mapping[Key, Value]) -> None:
        """One entry stays even if it exceeds the budget alone."""
        with self._lock:
            self._used_at = time.monotonic()
            self._entries.update(entries)
            caches = sorted(self._every, key=lambda cache: (cache is self, cache._used_at))
            total = sum(cache._entries.currsize for cache in caches)
            for cache in caches:
                total -= cache._entries.currsize
                while (
                    len(cache) > (cache is self) and total + cache._entries.currsize > self.budget
                ):
                    cache._entries.popitem()
                total += cache._entries.currsize

    def retain(self, keys: Container[Key]) -> None:
        with self._lock:
            for key in [key for key in self._entries if key not in keys]:
                del self._entries[key]
