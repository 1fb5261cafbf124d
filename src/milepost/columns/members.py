"""Rows by id, and which of them are in each group."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta
from milepost.columns.heap import AHEAD
from milepost.columns.native import Ints, Longs, grown, kernel, prefetch
from milepost.columns.records import Layout
from milepost.columns.row_store import RowStore


class Rows:
    def __init__(self, types: Sequence[pa.DataType]) -> None:
        self.layout, self.store = Layout(types), RowStore()

    def update(self, delta: Delta) -> Longs:
        """Gives the ids whose rows really changed."""
        records = self.layout.pack(delta.new_columns, len(delta.new_ids))
        return self.store.revise(delta.new_ids, records, delta.old_ids).changed

    def held(self, ids: Longs) -> Longs:
        self.store.make_room(int(ids.max(initial=0)) + 1)
        return np.compress(self.store.addresses[ids] != 0, ids)

    def read(self, ids: Longs) -> list[pa.Array]:
        return self.layout.unpack(self.store.get(ids))


class Members:
    """A doubly linked list for each group. Links are ids plus one, so that zero means none. Group -1 is no group."""

    def __init__(self) -> None:
        self._groups: Ints = np.zeros(16, np.int32)  # pairs: the first member, and the size
        self._links: Ints = np.zeros(16, np.int32)  # pairs: the next and the previous

    @property
    def bytes(self) -> int:
        return self._groups.nbytes + self._links.nbytes

    def make_room(self, groups: int) -> None:
        self._groups = grown(self._groups, 2 * groups)

    def update(self, groups: Longs, ids: Longs, removed: int) -> None:
        self._links = grown(self._links, 2 * int(ids.max(initial=0)) + 2)
        _update(self._groups, self._links, groups, ids, removed)

    def sizes(self, groups: Longs) -> Longs:
        sizes: Longs = self._groups[2 * groups + 1].astype(np.int64) * (groups >= 0)
        return sizes

    def gather(self, groups: Longs, total: int) -> tuple[Longs, Longs]:
        """Every member of each of the groups: its group's position among them, and its id. `total` is their count."""
        positions, ids = np.empty((2, total), np.int64)
        _gather(self._groups, self._links, groups, positions, ids)
        return positions, ids


@kernel
def _update(heads: Ints, links: Ints, groups: Longs, ids: Longs, removed: int) -> None:
    for row in range(len(ids)):
        coming = min(row + AHEAD, len(ids) - 1)
        prefetch(links, 2 * ids[min(row + 2 * AHEAD, len(ids) - 1)])
        prefetch(heads, 2 * groups[coming])
        prefetch(links, 2 * links[2 * ids[coming]] - 2)
        prefetch(links, 2 * links[2 * ids[coming] + 1] - 2)
        head, own = 2 * groups[row], 2 * ids[row]
        if head < 0:
            continue
        if row < removed:
            following, previous = links[own], links[own + 1]
            if previous:
                links[2 * previous - 2] = following
            else:
                heads[head] = following
            heads[head + 1] -= 1
        else:
            following, previous = heads[head], ids[row] + 1
            links[own], links[own + 1], heads[head] = following, 0, previous
            heads[head + 1] += 1
        if following:
            links[2 * following - 1] = previous


@kernel
def _gather(heads: Ints, links: Ints, groups: Longs, positions: Longs, ids: Longs) -> None:
    count = 0
    for position in range(len(groups)):
        prefetch(heads, 2 * groups[min(position + AHEAD, len(groups) - 1)])
        member = heads[2 * groups[position]] if groups[position] >= 0 else 0
        while member:
            positions[count], ids[count] = position, member - 1
            count += 1
            member = links[2 * member - 2]
