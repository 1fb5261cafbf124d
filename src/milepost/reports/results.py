"""A viewset's page as the protocol spells it, whether operators keep it or it is rerun."""

import itertools
from collections import defaultdict
from itertools import repeat
from typing import Protocol

import msgspec
import numpy as np

from milepost.columns.native import Longs
from milepost.dataflow.page import Page
from milepost.reports.selects import LiveSelect
from milepost.sql.worker import Answer

_KINDS = np.array(["update", "insert"], object)

Record = tuple[object, ...]


class Result(Protocol):
    @property
    def total(self) -> int: ...

    def records(self) -> list[Record] | None:
        """What has changed since the last call. None if nothing has, not even the total."""

    def rows(self) -> list[Record]:
        """With their ids, as of the last call of `records`."""


class KeptResult:
    def __init__(self, page: Page, select: LiveSelect) -> None:
        self.page, self._select, self._ordered = page, select, select.ordered

    @property
    def total(self) -> int:
        return self.page.total

    def records(self) -> list[Record] | None:
        if (changes := self.page.changes()) is None:
            return None
        parts = [_KINDS[changes.inserted.view(np.uint8)].tolist(), changes.ids.tolist(), self._values(changes.ids)]
        if self._ordered:
            parts.append(changes.positions.tolist())
        return [*zip(repeat("delete"), changes.deleted.tolist()), *zip(*parts, strict=True)]

    def rows(self) -> list[Record]:
        return list(zip(self.page.ids.tolist(), self._values(self.page.ids), strict=True))

    def _values(self, ids: Longs) -> list[Record]:
        if not len(ids):
            return []
        arrays, zone = zip(self._select.columns, self.page.read(ids), strict=True), self._select.statement.zone
        return list(zip(*(column.values(array, zone) for column, array in arrays), strict=True))


class RerunResult:
    """Compares each answer with the last. A row keeps its id for as long as an equal row is there."""

    def __init__(self, ordered: bool) -> None:
        self.total, self._ordered = 0, ordered
        self.answer: Answer | None = None  # one that has not been compared yet
        self._held: list[tuple[int, bytes]] = []
        self._ids = itertools.count()

    def records(self) -> list[Record] | None:
        answer, self.answer = self.answer, None
        if answer is None:
            return None
        places = defaultdict(list)
        for place, (row_id, row) in reversed(list(enumerate(self._held))):
            places[row].append((place, row_id))
        held, records, last_place = [], list[Record](), -1
        for position, row in enumerate(answer.rows.splitlines()):
            place, row_id = places[row].pop() if places[row] else (-1, next(self._ids))
            held.append((row_id, row))
            if place < 0 or (self._ordered and place < last_place):
                record = "insert" if place < 0 else "update", row_id, msgspec.Raw(row), position
                records.append(record if self._ordered else record[:3])
            else:
                last_place = place
        records[:0] = [("delete", row_id) for left in places.values() for _, row_id in left]
        same = not records and answer.total == self.total
        self._held, self.total = held, answer.total
        return None if same else records

    def rows(self) -> list[Record]:
        return [(row_id, msgspec.Raw(row)) for row_id, row in self._held]
