"""What other threads read of a table: its rows at one commit, and its edits since.

Both are addresses into the table's heap, where a record never changes. Each holds a pin, and the table frees
no record that a pinned version can reach. So neither copies a row, and the writer never waits for a reader.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta
from milepost.columns.heap import Heap
from milepost.columns.native import LOW_32, Addresses, Ints, Longs, kernel
from milepost.columns.records import Layout, Records

_CHUNK_ROWS = 1 << 15
_CHUNK_WORDS = 1 << 21


class Version:
    """The pin: a table watches it through a weak reference."""

    def __init__(self, schema: pa.Schema, layout: Layout, heap: Heap) -> None:
        self.schema, self.layout, self.heap = schema, layout, heap


class Edits(NamedTuple):
    """Row by row, in order: the id, and its address before and after. 0 means no row."""

    version: Version
    ids: Longs
    before: Addresses
    after: Addresses

    def reversed(self) -> "Edits":
        return Edits(self.version, self.ids[::-1].copy(), self.after[::-1].copy(), self.before[::-1].copy())


class TableSnapshot(NamedTuple):
    version: Version
    addresses: Addresses  # by id
    rows: int

    def deltas(self, columns: Sequence[int] | None = None) -> Iterator[Delta]:
        """All rows as inserts, in order of id, in chunks that fit a cache."""
        heap, layout = self.version.heap, self.version.layout
        for first in range(0, len(self.addresses), _CHUNK_ROWS):
            block = self.addresses[first : first + _CHUNK_ROWS]
            present = np.flatnonzero(block)
            addresses = block[present]
            for part in parts(heap, addresses):
                yield Delta(layout.unpack(Records(heap.words, addresses[part]), columns), first + present[part])

    def batches(self, columns: Sequence[int] | None = None) -> Iterator[pa.RecordBatch]:
        schema = self.schema(columns)
        return (pa.RecordBatch.from_arrays(delta.columns, schema=schema) for delta in self.deltas(columns))

    def schema(self, columns: Sequence[int] | None = None) -> pa.Schema:
        schema = self.version.schema
        return schema if columns is None else pa.schema([schema.field(column) for column in columns])


def net_deltas(history: Sequence[Edits], columns: Sequence[int] | None = None) -> Iterator[Delta]:
    """What a run of edits comes to: each id's first old row and last new one, in chunks."""
    first = 0
    while first < len(history):
        version, last = history[first].version, first + 1
        while last < len(history) and history[last].version.heap is version.heap:
            last += 1
        ids, before, after = _net(history[first:last])
        for part in parts(version.heap, before, after):
            old, new = before[part] != 0, after[part] != 0
            addresses = np.concatenate((before[part][old], after[part][new]))
            if len(addresses):
                rows = version.layout.unpack(Records(version.heap.words, addresses), columns)
                yield Delta(rows, np.concatenate((ids[part][old], ids[part][new])), int(np.count_nonzero(old)))
        first = last


def _net(history: Sequence[Edits]) -> tuple[Longs, Addresses, Addresses]:
    ids = np.concatenate([edits.ids for edits in history])
    before = np.concatenate([edits.before for edits in history])
    after = np.concatenate([edits.after for edits in history])
    count = _consolidate(ids, before, after, np.zeros(4 << len(ids).bit_length(), np.int32))
    return ids[:count], before[:count], after[:count]


def parts(heap: Heap, *sides: Addresses) -> Iterator[slice]:
    """Cuts by rows and, where rows are large, by bytes."""
    count = len(sides[0])
    for first in range(0, count, _CHUNK_ROWS):
        last = min(first + _CHUNK_ROWS, count)
        if heap.longest * (last - first) <= _CHUNK_WORDS * 8:
            yield slice(first, last)
            continue
        lengths = sum(heap.words[side[first:last]] & LOW_32 for side in sides)
        cuts = first + np.flatnonzero(np.diff(np.cumsum(lengths) // _CHUNK_WORDS)) + 1
        yield from map(slice, [first, *cuts], [*cuts, last])


@kernel
def _consolidate(ids: Longs, before: Addresses, after: Addresses, seen: Ints) -> int:
    """Keeps one edit for each id, in place. `seen` is a hash table of positions, plus one."""
    mask, count = len(seen) - 1, 0
    for row in range(len(ids)):
        bucket = (ids[row] * 0x2545F4914F6CDD1D >> 32) & mask
        while seen[bucket] and ids[seen[bucket] - 1] != ids[row]:
            bucket = (bucket + 1) & mask
        if seen[bucket]:
            after[seen[bucket] - 1] = after[row]
        else:
            ids[count], before[count], after[count] = ids[row], before[row], after[row]
            count += 1
            seen[bucket] = count
    return count
