"""A running view, and its messages. Each is serialised once, whatever the number of viewers."""

import time
from collections import deque
from itertools import repeat
from typing import NamedTuple

import msgspec
import numpy as np

from milepost.columns.native import Longs
from milepost.dataflow.graph import Chain
from milepost.dataflow.page import PageChanges
from milepost.reports.selects import LiveSelect

_HISTORY_LISTS, _HISTORY_BYTES = 1024, 1 << 20
_KINDS = np.array(["update", "insert"], object)


class Wanted(NamedTuple):
    select: LiveSelect
    offset: int
    limit: int

    @property
    def key(self) -> object:
        return self.select.sql, self.select.schema, self.select.plan.zone, self.offset, self.limit


class Viewset:
    def __init__(self, viewset_id: str, wanted: Wanted) -> None:
        self.id, self.wanted = viewset_id, wanted
        self.table = wanted.select.plan.table
        self.chain: Chain | None = None  # none while it is being built, and after a failure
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

    def adopt(self, chain: Chain, commit: int) -> None:
        """Starts from a newly built chain, whose row ids have nothing to do with any before."""
        chain.page.changes()
        self.chain, self.failure, self._snapshot = chain, None, None
        self.index += 1
        self._history.clear()
        self._history_bytes = 0
        self.message = self.snapshot(commit)

    def advance(self, commit: int) -> None:
        assert self.chain
        changes = self.chain.page.changes()
        if changes is None:
            return
        message = self._change_list(changes, commit)
        self.index, self.message, self._snapshot = self.index + 1, message, None
        self._history.append(message)
        self._history_bytes += len(message)
        while len(self._history) > _HISTORY_LISTS or self._history_bytes > _HISTORY_BYTES:
            self._history_bytes -= len(self._history.popleft())

    def snapshot(self, commit: int) -> bytes:
        assert self.chain
        if self._snapshot is None:
            page = self.chain.page
            self._snapshot = msgspec.json.encode(list(zip(page.ids.tolist(), self._rows(page.ids), strict=True)))
        plan = self.wanted.select.plan
        return self._encode(
            "snapshot",
            index=self.index,
            commit=commit,
            offset=self.wanted.offset,
            ordered=bool(plan.order),
            columns=plan.columns,
            rows=msgspec.Raw(self._snapshot),
        )

    def since(self, index: int) -> list[bytes] | None:
        """The change lists after that index, if they are all still kept."""
        missed = self.index - index
        return list(self._history)[len(self._history) - missed :] if 0 <= missed <= len(self._history) else None

    def _change_list(self, changes: PageChanges, commit: int) -> bytes:
        parts = [_KINDS[changes.inserted.view(np.uint8)].tolist(), changes.ids.tolist(), self._rows(changes.ids)]
        if self.wanted.select.plan.order:
            parts.append(changes.positions.tolist())
        records = [*zip(repeat("delete"), changes.deleted.tolist()), *zip(*parts, strict=True)]
        return self._encode("changes", since=self.index, index=self.index + 1, commit=commit, records=records)

    def _rows(self, ids: Longs) -> list[tuple[object, ...]]:
        assert self.chain
        if not len(ids):
            return []
        plan = self.wanted.select.plan
        arrays = zip(plan.columns, self.chain.page.read(ids), strict=True)
        return list(zip(*(column.values(array, plan.zone) for column, array in arrays), strict=True))

    def _encode(self, kind: str, **fields: object) -> bytes:
        assert self.chain
        return msgspec.json.encode({"type": kind, "viewset": self.id, "total": self.chain.page.total, **fields})
