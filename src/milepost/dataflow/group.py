"""GROUP BY, and DISTINCT, which is a grouping without aggregates.

It keeps each group's key, count of rows and accumulators, and frees them when the group's last row goes.
Without keys there is one group, which stays even when it has no rows. A group's id is its row's id.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of
from milepost.columns.key_index import KeyIndex
from milepost.columns.native import NO_IDS, Longs
from milepost.columns.tally import Tally
from milepost.dataflow.accumulators import accumulator, without_nulls
from milepost.dataflow.operator import Operator
from milepost.sql.plan import Grouping

_ONLY_GROUP = np.zeros(1, np.int64)


class Group(Operator):
    can_replay = True

    def __init__(self, step: Grouping) -> None:
        types = step.inputs[0].types
        self._keys = step.keys
        self._index = KeyIndex(types[: step.keys]) if step.keys else None
        self._rows = Tally()
        self._aggregates = [
            (None, 0) if each.argument is None else (accumulator(each, types[each.argument]), each.argument)
            for each in step.aggregates
        ]
        self._make_room(1)

    @property
    def rows(self) -> int:
        return 1 if self._index is None else len(self._index)

    @property
    def bytes(self) -> int:
        keys = 0 if self._index is None else self._index.bytes
        return keys + self._rows.bytes + sum(each.bytes for each, _ in self._aggregates if each)

    def start(self) -> Delta | None:
        return next(self.replay()) if self._index is None else None

    def replay(self) -> Iterator[Delta]:
        ids = _ONLY_GROUP if self._index is None else self._index.ids()
        yield Delta(self._read(ids, self._rows.read(ids)), ids)

    def step(self, port: int, delta: Delta) -> Delta:
        index, count = self._index, len(delta.ids)
        groups = np.zeros(count, np.int64) if index is None else index.locate(delta.columns[: self._keys], count, True)
        id_limit = 1 if index is None else index.id_limit
        self._make_room(id_limit)
        ids, _, before, after = self._rows.add(groups, delta.removed, id_limit)
        had, has = (before > 0) | (index is None), (after > 0) | (index is None)
        emptied = ids[~has]
        if not self._aggregates:
            had, has = had & ~has, has & ~had
        old_ids, new_ids = ids[had], ids[has]
        old = self._read(old_ids, before[had]) if self.gives_old_values else None
        for each, argument in self._aggregates:
            if each:
                each.update(*without_nulls(groups, delta.select([argument])))
        new = self._read(new_ids, after[has])
        if index is not None:
            index.release(emptied)
        if old is None:
            return Delta(new, new_ids, 0, old_ids)
        columns = [pa.concat_arrays(sides) for sides in zip(old, new, strict=True)]
        return Delta(columns, np.concatenate((old_ids, new_ids)), len(old_ids), NO_IDS)

    def _make_room(self, groups: int) -> None:
        for each, _ in self._aggregates:
            if each:
                each.make_room(groups)

    def _read(self, ids: Longs, counts: Longs) -> list[pa.Array]:
        keys = [] if self._index is None else self._index.keys(ids)
        return keys + [each.read(ids) if each else column_of(pa.int64(), counts) for each, _ in self._aggregates]
