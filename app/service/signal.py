"""Wakes threads that would otherwise find out by polling the database."""

import threading


class Signal:
    """Read `count` before looking at the database, and no notice in between is missed."""

    def __init__(self) -> None:
        self.count = 0
        self._condition = threading.Condition()

    def notify(self) -> None:
        with self._condition:
            self.count += 1
            self._condition.notify_all()

    def wait(self, seen: int, timeout: float | None) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self.count != seen, timeout)
