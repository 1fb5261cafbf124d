"""Counts attempts at a password, in bounded memory."""

import hashlib
import ipaddress
import math
from collections import OrderedDict
from typing import NamedTuple

_CAPACITY = 50_000


class _Window(NamedTuple):
    ends: int
    attempts: int


class Throttle:
    """Allows each key so many attempts, in a window that starts at its first. Times are in microseconds."""

    def __init__(self, attempts: int, seconds: int, capacity: int = _CAPACITY) -> None:
        self._attempts, self._length, self._capacity = attempts, seconds * 10**6, capacity
        self._windows: OrderedDict[bytes, _Window] = OrderedDict()  # the first to end comes first

    def __len__(self) -> int:
        return len(self._windows)

    def seconds_to_wait(self, key: str, now: int) -> int:
        window = self._windows.get(_digest(key))
        spent = window is not None and window.attempts >= self._attempts
        return max(math.ceil((window.ends - now) / 10**6), 0) if window and spent else 0

    def count(self, key: str, now: int) -> None:
        windows = self._windows
        while windows and next(iter(windows.values())).ends <= now:
            windows.popitem(last=False)
        ends, attempts = windows.get(digest := _digest(key), _Window(now + self._length, 0))
        windows[digest] = _Window(ends, attempts + 1)
        if len(windows) > self._capacity:
            windows.popitem(last=False)

    def refund(self, key: str) -> None:
        """Takes back one attempt, which succeeded."""
        if window := self._windows.get(digest := _digest(key)):
            self._windows[digest] = window._replace(attempts=window.attempts - 1)
            if window.attempts <= 1:
                del self._windows[digest]

    def clear(self, key: str) -> None:
        self._windows.pop(_digest(key), None)


def network_of(address: str) -> str:
    """One IPv6 host commands a whole /64, so that counts as one address."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or int(parsed) >> 64)


def _digest(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=16).digest()
