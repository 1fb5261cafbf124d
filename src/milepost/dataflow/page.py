"""The end of a view: ORDER BY, OFFSET and LIMIT, the page that is shown, and what has changed on it.

It keeps every row of the result by id, so that a row which leaves the page is replaced by the next.
Without ORDER BY, rows stand in order of id.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta
from milepost.columns.native import NO_IDS, Bytes, Longs, Mask, grown
from milepost.columns.ranking import Ranking
from milepost.dataflow.node import Node
from milepost.dataflow.project import Project
from milepost.sql.plan import Plan


class PageChanges(NamedTuple):
    deleted: Longs
    ids: Longs  # inserted and updated, by rising position
    inserted: Mask
    positions: Longs


class Page:
    needs_old_values = False

    def __init__(self, plan: Plan, columns: int, offset: int, limit: int) -> None:
        self.plan, self._columns = plan, range(columns)
        self.root: Node | None = None
        self.failure: Exception | None = None
        size = limit if plan.limit is None else max(min(limit, plan.limit - offset), 0)
        self._ranking = Ranking(plan.root.types, plan.order, plan.offset + offset, plan.offset + offset + size)
        self._restore = Project(plan.restore) if plan.restore else None
        self._shown: Bytes = np.zeros(8, np.uint8)
        self._dirty: Bytes = np.zeros(8, np.uint8)
        self._touched = False
        self.ids: Longs = NO_IDS  # of the page, as of the last call of `changes`
        self.total = 0  # rows in the whole view, likewise

    @property
    def bytes(self) -> int:
        """With all that it reads."""
        return self._ranking.bytes + sum(node.operator.bytes for node in (self.root.upstream() if self.root else ()))

    def fail(self, error: Exception) -> None:
        self.failure = self.failure or error

    def push(self, port: int, delta: Delta) -> None:
        try:
            moved = NO_IDS if self.failure else self._ranking.update(delta)
        except Exception as error:
            self.fail(error)
            return
        self._dirty = grown(self._dirty, self._ranking.id_limit)
        self._dirty[moved] = 1
        self._touched |= len(moved) > 0

    def changes(self) -> PageChanges | None:
        """Since the last call. None if neither the page nor the total has changed."""
        if not self._touched:
            return None
        self._touched = False
        plan, before, ids = self.plan, self.ids, self._ranking.ids()
        shown = self._shown = grown(self._shown, self._ranking.id_limit)
        inserted = shown[ids] == 0
        positions = np.flatnonzero(inserted | self._dirty[ids].view(np.bool_))
        shown[before] = 0
        shown[ids] = 1
        self._dirty[ids] = 0
        deleted = before[shown[before] == 0]
        total = max(self._ranking.rows - plan.offset, 0)
        total = total if plan.limit is None else min(total, plan.limit)
        same = total == self.total and not len(deleted) and not len(positions)
        self.ids, self.total = ids, total
        return None if same else PageChanges(deleted, ids[positions], inserted[positions], positions)

    def read(self, ids: Longs) -> list[pa.Array]:
        columns = self._ranking.read(ids, self._columns)
        return self._restore.evaluate(Delta(columns, ids)).columns if self._restore else columns
