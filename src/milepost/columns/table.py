"""The rows of one object or derived table. One thread edits it, and then commits or rolls back."""

import weakref
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from milepost.columns.id_sets import distinct
from milepost.columns.key_index import KeyIndex
from milepost.columns.native import Addresses, Longs, Mask
from milepost.columns.records import Layout
from milepost.columns.row_store import RowStore
from milepost.columns.versions import Edits, TableSnapshot, Version, parts


class Table:
    def __init__(self, schema: pa.Schema, key: Sequence[str] = ()) -> None:
        self.schema, self.key = schema, tuple(key)
        self.rows = 0
        self.edits: list[Edits] = []  # since the last commit
        self._layout = Layout(schema.types)
        self._store = RowStore()
        self._index = KeyIndex([schema.field(name).type for name in key]) if key else None
        self._id_limit = 0
        self._maybe_unused: list[Longs] = []  # ids whose keys are released at the commit, if they have no row then
        self._version = Version(schema, self._layout, self._store.heap)
        self._displaced: deque[tuple[weakref.ref[Version], Addresses]] = deque()

    @property
    def bytes(self) -> int:
        return self._store.heap.used_bytes

    def locate(self, rows: pa.RecordBatch, add: bool = True) -> Longs:
        """The id for each row: its key's, or without a key the next free one. See `KeyIndex.locate`."""
        if self._index is None:
            ids = np.arange(self._id_limit, self._id_limit + len(rows))
            self.make_room(self._id_limit + len(rows))
            return ids
        ids = self._index.locate([rows.column(name) for name in self.key], len(rows), add)
        self.make_room(self._index.id_limit)
        if add:
            self._maybe_unused.append(ids)
        return ids

    def make_room(self, id_limit: int) -> None:
        self._store.make_room(id_limit)
        self._id_limit = max(self._id_limit, id_limit)

    def holds(self, ids: Longs) -> Mask:
        held: Mask = (self._store.addresses[ids] != 0) & (ids >= 0)
        return held

    def parts(self, ids: Longs) -> Iterator[slice]:
        """Cuts the ids into runs that are small enough to read at once."""
        return parts(self._store.heap, self._store.addresses[ids])

    def read(self, ids: Longs, columns: Sequence[int] | None = None) -> list[pa.Array]:
        """Every id must be held."""
        return self._layout.unpack(self._store.get(ids), columns)

    def put(self, ids: Longs, columns: Sequence[pa.Array]) -> None:
        before, after = self._store.put(ids, self._layout.pack(columns, len(ids)))
        self.rows += len(ids) - int(np.count_nonzero(before))
        self.edits.append(Edits(self._version, ids, before, after))

    def remove(self, ids: Longs) -> None:
        ids = distinct(ids[self.holds(ids)])
        self.rows -= len(ids)
        self.edits.append(Edits(self._version, ids, self._store.take_out(ids), np.zeros(len(ids), np.uint32)))
        self._maybe_unused.append(ids)

    def roll_back(self, keep: int = 0) -> None:
        """Undoes all but the first `keep` edits. Nobody else has seen them, so their records are freed at once."""
        while len(self.edits) > keep:
            _, ids, before, after = self.edits.pop()
            _, earliest = np.unique(ids, return_index=True)
            self._store.addresses[ids[earliest]] = before[earliest]
            self._store.heap.free(after)
            self.rows += int(np.count_nonzero(before)) - int(np.count_nonzero(after))
            if (
                self._index is None
                and len(ids)
                and not before.any()
                and ids[-1] == self._id_limit - 1 == ids[0] + len(ids) - 1
            ):
                self._id_limit = int(ids[0])  # they were appended

    def commit(self) -> list[Edits]:
        """Ends the edits and gives them, for other threads to read."""
        edits, self.edits = self.edits, []
        if edits:
            self._displaced.extend((weakref.ref(self._version), edit.before) for edit in edits)
            self._version = Version(self.schema, self._layout, self._store.heap)
        if self._index is not None:
            for ids in self._maybe_unused:
                self._index.release(ids[self._store.addresses[ids] == 0])
        self._maybe_unused.clear()
        self.reclaim()
        return edits

    def reclaim(self) -> bool:
        """Frees the records that no reader can reach any more, and says whether that was all. Not amid edits."""
        while self._displaced and self._displaced[0][0]() is None:
            self._store.heap.free(self._displaced.popleft()[1])
        if self._store.heap.wasteful:
            self._store.compact()
            self._displaced.clear()  # their readers keep the old heap alive
            self._version = Version(self.schema, self._layout, self._store.heap)
        return not self._displaced

    def snapshot(self) -> TableSnapshot:
        """Amid edits it shows them too, and then lasts only until they are rolled back."""
        return TableSnapshot(self._version, self._store.addresses[: self._id_limit].copy(), self.rows)
