"""The first rows of each group in some order: its least value, its top ten, or those below its median."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of, widened
from milepost.columns.group_heaps import GroupHeaps
from milepost.columns.native import Bytes, Longs, grown
from milepost.columns.ordering import Ordering, SortColumn, float_bits
from milepost.columns.records import FLOAT, INT64, KIND, Layout
from milepost.columns.row_store import RowStore


def _is_small_decimal(arrow_type: pa.DataType) -> bool:
    return bool(pa.types.is_decimal(arrow_type) and arrow_type.precision <= 18)


class _Ordered:
    """With `bare`, rows are one column without nulls. If that fits in 64 bits, its key is enough."""

    def __init__(self, types: Sequence[pa.DataType], by: Sequence[SortColumn], bare: bool) -> None:
        self._layout, self._rows = Layout(types), RowStore()
        self._ordering, self._descending = Ordering(self._layout, by), by[0].descending
        self._keys_suffice = bare and (self._layout.cells[0, KIND] in (INT64, FLOAT) or _is_small_decimal(types[0]))

    def _heaps(self, by: Sequence[SortColumn]) -> GroupHeaps:
        return GroupHeaps(Ordering(self._layout, () if self._keys_suffice else by).rules, self._rows)

    def _store(self, delta: Delta) -> Longs:
        """Once the old rows are out of the heaps. Gives the new rows' keys."""
        records = self._layout.pack(delta.new_columns, len(delta.new_ids))
        if not self._keys_suffice:
            self._rows.revise(delta.new_ids, records, delta.old_ids)
        return self._ordering.prefixes(records)

    def _first_values(self, heaps: GroupHeaps, groups: Longs, flipped: bool = False) -> pa.Array:
        keys, ids, filled = heaps.tops(groups)
        if not self._keys_suffice:
            (values,) = self._layout.unpack(self._rows.get(ids[filled]))
            return values if filled.all() else values.take(column_of(pa.int64(), np.cumsum(filled) - 1, filled))
        keys, (arrow_type,) = ~keys if self._descending != flipped else keys, self._layout.types
        keys = float_bits(keys) if arrow_type == pa.float64() else keys
        return column_of(arrow_type, widened(keys) if _is_small_decimal(arrow_type) else keys, filled)


class Extremes(_Ordered):
    def __init__(self, arrow_type: pa.DataType, greatest: bool) -> None:
        by = [SortColumn(0, descending=greatest)]
        super().__init__([arrow_type], by, bare=True)
        self._all = self._heaps(by)

    @property
    def bytes(self) -> int:
        return self._all.bytes + self._rows.bytes

    def make_room(self, groups: int) -> None:
        self._all.make_room(groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        self._all.remove(groups[: delta.removed], delta.ids[: delta.removed])
        self._all.insert(groups[delta.removed :], delta.new_ids, self._store(delta))

    def read(self, groups: Longs) -> pa.Array:
        return self._first_values(self._all, groups)


class Split(_Ordered):
    """Each group as a front and a back: two heaps whose tops meet, so moving the cut costs a row at a time."""

    def __init__(self, types: Sequence[pa.DataType], by: Sequence[SortColumn], bare: bool) -> None:
        super().__init__(types, by, bare)
        self._front, self._back = self._heaps([column.reversed() for column in by]), self._heaps(by)
        self.in_front: Bytes = np.zeros(8, np.uint8)  # by row id

    @property
    def bytes(self) -> int:
        return self._front.bytes + self._back.bytes + self._rows.bytes

    def make_room(self, groups: int) -> None:
        self._front.make_room(groups)
        self._back.make_room(groups)

    def sizes(self, groups: Longs) -> Longs:
        return self._front.sizes(groups) + self._back.sizes(groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        """Keeps every front before its back. Call `cut` next."""
        old_groups, old_ids, ids = groups[: delta.removed], delta.ids[: delta.removed], delta.new_ids
        front = self.in_front[old_ids].view(np.bool_)
        self._front.remove(old_groups[front], old_ids[front])
        self._back.remove(old_groups[~front], old_ids[~front])
        self.in_front[old_ids] = 0
        groups, keys = groups[delta.removed :], self._store(delta)
        front = self._back.would_lead(groups, ids, keys)
        self._front.insert(groups[front], ids[front], ~keys[front])
        self._back.insert(groups[~front], ids[~front], keys[~front])
        self.in_front = grown(self.in_front, int(ids.max(initial=0)) + 1)
        self.in_front[ids] = front

    def cut(self, groups: Longs, front_sizes: Longs) -> Longs:
        """Gives the ids of the rows that changed sides. No group may be named twice."""
        excess, moved = self._front.sizes(groups) - front_sizes, []
        for source, target, counts in ((self._front, self._back, excess), (self._back, self._front, -excess)):
            own, ids, keys = source.pop(groups, np.maximum(counts, 0))
            target.insert(own, ids, ~keys)
            self.in_front[ids] = target is self._front
            moved.append(ids)
        return np.concatenate(moved)

    def last_of_front(self, groups: Longs) -> pa.Array:
        return self._first_values(self._front, groups, flipped=True)

    def first_of_back(self, groups: Longs) -> pa.Array:
        return self._first_values(self._back, groups)

    def rows(self, ids: Longs) -> list[pa.Array]:
        return self._layout.unpack(self._rows.get(ids))
