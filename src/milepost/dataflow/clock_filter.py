"""A filter whose bound moves with the clock, such as `at > now() - INTERVAL 1 HOUR`.

The bound rises, so each row changes sides at most once. Only rows that the bound has yet to reach are kept, in a heap
by value, and each is freed when it is reached. So time costs nothing until the first of them is due. If the bound ever
falls, as it can at a clock change, the view is built anew.
"""

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of, valid_rows
from milepost.columns.group_heaps import GroupHeaps
from milepost.columns.members import Rows
from milepost.columns.native import Longs
from milepost.columns.ordering import Ordering, SortColumn
from milepost.columns.records import Layout
from milepost.dataflow.operator import Operator, OverBudget, Rebuild
from milepost.dataflow.project import Project
from milepost.formats.arrow_types import TIMESTAMP
from milepost.sql import plan

_SECOND = 1_000_000
_ONLY_GROUP = np.zeros(1, np.int64)

# The times after now at which the bound is looked at, to find the next change: finely for a second, then for a year.
_AHEAD = np.concatenate((np.arange(0, _SECOND, _SECOND // 20), (_SECOND * 1.25 ** np.arange(78)).astype(np.int64)))


class ClockFilter(Operator):
    def __init__(self, step: plan.ClockFilter) -> None:
        self._bound, self._keeps_unreached = Project(step.bound), step.keeps_above
        self._reaches_equal = step.keeps_above != step.inclusive
        self._layout = Layout(step.inputs[0].types[:1])
        self._ordering = Ordering(self._layout, [SortColumn(0)])
        self._rows = Rows(step.types)
        self._unreached = GroupHeaps(self._ordering.rules[:0], self._rows.store)
        self._now: int | None = None
        self._reached: Longs = _AHEAD  # the highest key that the bound has reached, at each of those times

    @property
    def rows(self) -> int:
        return int(self._unreached.sizes(_ONLY_GROUP)[0])

    @property
    def bytes(self) -> int:
        return self._rows.store.bytes + self._unreached.bytes

    def step(self, port: int, delta: Delta) -> Delta:
        values, rows = delta.columns[0], delta._replace(columns=delta.columns[1:])
        keys, known = self._keys(values), valid_rows(values)
        unreached = np.flatnonzero(known & (keys > self._reached[0]))
        waiting = rows.take(unreached)
        groups = np.zeros(len(unreached), np.int64)
        self._unreached.remove(groups, waiting.old_ids)
        self._unreached.insert(groups, waiting.new_ids, keys[unreached[waiting.removed :]])
        self._rows.update(waiting)
        self._plan_wake_up()
        return waiting if self._keeps_unreached else rows.take(np.flatnonzero(known & (keys <= self._reached[0])))

    def advance(self, now: int) -> Delta | None:
        if now == self._now:
            return None
        (bounds,) = self._bound.evaluate(Delta([column_of(TIMESTAMP, now + _AHEAD)], _AHEAD)).columns
        reached = self._keys(bounds) - (not self._reaches_equal)
        if bounds.null_count or np.count_nonzero(np.diff(reached) < 0) > 2:
            raise OverBudget("a bound that does not rise with the clock")
        if self._now is not None and reached[0] < self._reached[0]:
            raise Rebuild
        self._now, self._reached = now, reached
        _, ids, _ = self._unreached.pop(_ONLY_GROUP, self._unreached.sizes(_ONLY_GROUP), int(reached[0]))
        ids, passed = ids.copy(), self._rows.read(ids)
        self._rows.update(Delta(passed, ids, len(ids)))
        self._plan_wake_up()
        return Delta(passed, ids, len(ids) if self._keeps_unreached else 0)

    def _keys(self, values: pa.Array) -> Longs:
        return self._ordering.prefixes(self._layout.pack([values], len(values)))

    def _plan_wake_up(self) -> None:
        """Far ahead it wakes a little early, and looks again."""
        assert self._now is not None
        keys, _, filled = self._unreached.tops(_ONLY_GROUP)
        due = np.flatnonzero((self._reached < self._reached[0]) | (filled & (self._reached >= keys)))
        first = int(due[0]) if len(due) else len(_AHEAD)
        soon = first < len(_AHEAD) and _AHEAD[first] <= _SECOND
        self.wake_at = self._now + int(_AHEAD[first if soon else first - 1])
