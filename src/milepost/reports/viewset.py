"""A running view, and its messages. Each is serialised once, whatever the number of viewers."""

import time
from collections import deque
from typing import Literal, NamedTuple

import msgspec

from milepost.reports.results import Result
from milepost.reports.selects import LiveSelect

_HISTORY_LISTS, _HISTORY_BYTES = 1024, 1 << 20


class Wanted(NamedTuple):
    select: LiveSelect
    offset: int
    limit: int

    @property
    def key(self) -> object:
        return self.select.key, self.offset, self.limit


class Viewset:
    def __init__(self, viewset_id: str, wanted: Wanted) -> None:
        self.id, self.wanted = viewset_id, wanted
        self.tables = frozenset(wanted.select.statement.objects)
        self.reads_clock, self._ordered = wanted.select.reads_clock, wanted.select.ordered
        self.reason = wanted.select.reason  # why it is rerun
        self.result: Result | None = None  # none while it is being built, and after a failure
        self.behind_at: int | None = None  # the commit that its rows are of, if that is not the latest step's
        self.failure: str | None = None
        self.retry_at: float | None = None
        self.changed_since_build = False
        self.build_seconds = 0.0
        self.index = -1
        self.message: bytes | None = None  # what this step has for a viewer who was up to date
        self.viewers = 0
        self.unused_since = time.monotonic()
        self._history: deque[bytes] = deque()
        self._history_bytes = 0
        self._snapshot: bytes | None = None  # the rows at the present index

    @property
    def mode(self) -> Literal["incremental", "rerun"]:
        return "incremental" if self.reason is None else "rerun"

    @property
    def stale(self) -> bool:
        return self.result is None or self.behind_at is not None

    def adopt(self, result: Result, commit: int) -> None:
        """Starts from a new result, whose row ids have nothing to do with any before."""
        result.records()
        self.result, self.failure, self._snapshot = result, None, None
        self.index += 1
        self._history.clear()
        self._history_bytes = 0
        self.message = self.snapshot(commit)

    def advance(self, commit: int, even_if_unchanged: bool = False) -> None:
        assert self.result
        if (records := self.result.records()) is None and not even_if_unchanged:
            return
        records = records or []
        message = self._encode("changes", commit, since=self.index, index=self.index + 1, records=records)
        self.index, self.message, self._snapshot = self.index + 1, message, None
        self._history.append(message)
        self._history_bytes += len(message)
        while len(self._history) > _HISTORY_LISTS or self._history_bytes > _HISTORY_BYTES:
            self._history_bytes -= len(self._history.popleft())

    def snapshot(self, commit: int) -> bytes:
        assert self.result
        if self._snapshot is None:
            self._snapshot = msgspec.json.encode(self.result.rows())
        page = {"offset": self.wanted.offset, "ordered": self._ordered, "columns": self.wanted.select.columns}
        return self._encode("snapshot", commit, index=self.index, **page, rows=msgspec.Raw(self._snapshot))

    def since(self, index: int) -> list[bytes] | None:
        """The change lists after that index, if they are all still kept."""
        missed = self.index - index
        return list(self._history)[len(self._history) - missed :] if 0 <= missed <= len(self._history) else None

    def _encode(self, kind: str, commit: int, **fields: object) -> bytes:
        assert self.result
        commit = commit if self.behind_at is None else self.behind_at
        return msgspec.json.encode(
            {"type": kind, "viewset": self.id, "commit": commit, "total": self.result.total, **fields}
        )
