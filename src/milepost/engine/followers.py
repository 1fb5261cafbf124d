"""Published commits, for threads other than the writer."""

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

from milepost.columns.versions import Edits, TableSnapshot
from milepost.definitions.schema import ObjectSchema


class Commit(NamedTuple):
    number: int
    time: int
    edits: Mapping[str, list[Edits]]
    reshaped: frozenset[str]  # tables that were made, dropped or redefined: their edits do not follow from before
    size: int  # about how many bytes it keeps in memory


class Snapshot(NamedTuple):
    commit: int
    time: int
    tables: Mapping[str, TableSnapshot]
    schemas: Mapping[str, ObjectSchema]

    def holds(self, objects: Mapping[str, ObjectSchema]) -> bool:
        """Whether it has their rows, and they are still defined so."""
        return all(name in self.tables and self.schemas.get(name) == schema for name, schema in objects.items())


class Follower:
    """A bounded queue. The writer never waits for it: when it is full it is emptied, and its reader is told."""

    def __init__(self, capacity: int, wake: Callable[[], object], missed: bool) -> None:
        self._capacity, self._wake = capacity, wake
        self._lock = threading.Lock()
        self._commits: list[Commit] = []
        self._size = 0
        self._missed = missed

    @property
    def size(self) -> int:
        return self._size

    def publish(self, commit: Commit) -> None:
        with self._lock:
            first = not self._commits
            if self._size > self._capacity:
                self._commits, self._size, self._missed = [], 0, True
            self._commits.append(commit)
            self._size += commit.size
        if first:
            self._wake()

    def take(self, up_to: int | None = None) -> tuple[list[Commit], bool]:
        """The waiting commits, and whether any before them were missed. If so, start again from a snapshot."""
        with self._lock:
            later = [] if up_to is None else [commit for commit in self._commits if commit.number > up_to]
            taken = self._commits[: len(self._commits) - len(later)], self._missed
            self._commits, self._size, self._missed = later, sum(commit.size for commit in later), False
        if later:
            self._wake()
        return taken
