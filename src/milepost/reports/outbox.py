"""The frames that wait for one connection. The views' thread puts them in, and the connection takes them out."""

import threading
from collections import deque
from collections.abc import Callable


class Outbox:
    def __init__(self, capacity: int, on_drained: Callable[[], object]) -> None:
        self._capacity, self._on_drained = capacity, on_drained
        self._lock = threading.Lock()
        self._frames: deque[tuple[str, bool]] = deque()
        self._size = 0
        self.congested = False  # from an overflow until the connection has taken all that is left

    def overflows(self) -> bool:
        """If too much waits, drops the frames at the end that new snapshots can stand in for, and says so."""
        if self._size <= self._capacity:
            return False
        with self._lock:
            while self._frames and self._frames[-1][1]:
                self._size -= len(self._frames.pop()[0])
            self.congested = True
        return True

    def put(self, frame: str, replaceable: bool) -> None:
        with self._lock:
            self._frames.append((frame, replaceable))
            self._size += len(frame)

    def take(self) -> str | None:
        with self._lock:
            if not self._frames:
                if self.congested:
                    self.congested = False
                    self._on_drained()
                return None
            frame, _ = self._frames.popleft()
            self._size -= len(frame)
            return frame
