"""The one source of time, in microseconds since 1970."""

import time
from typing import Protocol


class Clock(Protocol):
    def now(self) -> int: ...

    def seconds_until(self, moment: int) -> float | None:
        """How long to sleep, or None if waiting will not bring that moment."""


class SystemClock:
    def now(self) -> int:
        return time.time_ns() // 1000

    def seconds_until(self, moment: int) -> float | None:
        return max(moment - self.now(), 0) / 1e6


class ManualClock:
    """Stands still. The engine's time is the later of this and its last commit's, so a tick moves it on."""

    def now(self) -> int:
        return 0

    def seconds_until(self, moment: int) -> float | None:
        return None
