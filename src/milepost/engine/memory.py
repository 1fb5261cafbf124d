"""Whether the machine has room for more rows."""

import time
from pathlib import Path

import psutil

from milepost.errors import Unavailable
from milepost.limits import Limits

_CONTROL_GROUP = Path("/sys/fs/cgroup")


class MemoryGuard:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._short, self._checked_at = False, -1.0

    def check(self) -> None:
        if time.monotonic() > self._checked_at + 0.1:
            self._short, self._checked_at = _free_bytes() < self._limits.min_free_memory_bytes, time.monotonic()
        if self._short:
            raise out_of_memory(f"free memory is under {self._limits.describe('min_free_memory_bytes')}")


def out_of_memory(detail: str) -> Unavailable:
    return Unavailable(f"The server is short of memory: {detail}. Delete rows, or add memory.", "out_of_memory")


def _free_bytes() -> int:
    free = psutil.virtual_memory().available
    limit = _CONTROL_GROUP / "memory.max"  # a container's own limit
    if limit.exists() and (most := limit.read_text().strip()) != "max":
        used = dict(line.split() for line in (_CONTROL_GROUP / "memory.stat").read_text().splitlines())
        return min(free, int(most) - int(used["anon"]))
    return free
