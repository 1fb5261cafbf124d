"""Records by row id."""

from typing import NamedTuple

import numpy as np

from milepost.columns.heap import AHEAD, Heap, free_record, store_record
from milepost.columns.native import Addresses, Bytes, Longs, copy_bytes, grown, kernel, prefetch
from milepost.columns.records import Records, same_record


class Revision(NamedTuple):
    changed: Longs  # the ids whose rows were really added, changed or removed
    stored: Longs  # those of them that have a row now
    growth: int


class RowStore:
    """Ids should be dense: it keeps an address for each, up to the highest.

    `put` and `take_out` give the addresses of the records that they displace. Those stay readable until
    the caller frees them.
    """

    def __init__(self) -> None:
        self.heap = Heap()
        self.addresses: Addresses = np.zeros(8, np.uint32)
        self._staying: Bytes = np.zeros(0, np.uint8)  # scratch for `revise`, which leaves it all zeros

    @property
    def bytes(self) -> int:
        return self.heap.used_bytes + self.addresses.nbytes

    def make_room(self, ids: int) -> None:
        self.addresses = grown(self.addresses, ids)

    def put(self, ids: Longs, records: Records) -> tuple[Addresses, Addresses]:
        """Stores the records in order, and gives each id's address before and after."""
        self.heap.reserve(len(records.words))
        before, after = np.empty(len(ids), np.uint32), np.empty(len(ids), np.uint32)
        _put(self.heap.words, self.heap.state, self.addresses, ids, *records, before, after)
        return before, after

    def revise(self, ids: Longs, records: Records, leaving: Longs) -> Revision:
        """For a store that no other thread reads: writes over old records, and drops those of `leaving` alone."""
        self.make_room(_id_limit(ids, leaving))
        self._staying = grown(self._staying, len(self.addresses))
        self.heap.reserve(len(records.words))
        changed = np.empty(len(ids) + len(leaving), np.int64)
        tables = self.heap.words, self.heap.state, self.addresses
        stored, count, growth = _revise(*tables, ids, *records, leaving, self._staying, changed)
        if self.heap.wasteful:
            self.compact()
        return Revision(changed[:count], changed[:stored], growth)

    def take_out(self, ids: Longs) -> Addresses:
        """The ids must differ."""
        before = self.addresses[ids]
        self.addresses[ids] = 0
        return before

    def get(self, ids: Longs) -> Records:
        return Records(self.heap.words, self.addresses[ids])

    def ids(self) -> Longs:
        return np.flatnonzero(self.addresses)

    def compact(self) -> None:
        """Moves the records to a new heap, without the gaps."""
        ids, old = self.ids(), self.heap
        heap = Heap()
        heap.reserve(old.used_bytes // 8)
        scratch = np.empty(len(ids), np.uint32)
        _put(heap.words, heap.state, self.addresses, ids, old.words, self.addresses[ids], scratch, scratch)
        self.heap = heap


@kernel
def _id_limit(ids: Longs, more: Longs) -> int:
    highest = 0
    for row_id in ids:
        highest = max(highest, row_id)
    for row_id in more:
        highest = max(highest, row_id)
    return highest + 1


@kernel
def _put(
    words: Longs,
    state: Longs,
    addresses: Addresses,
    ids: Longs,
    source: Longs,
    origins: Addresses,
    before: Addresses,
    after: Addresses,
) -> None:
    last = len(ids) - 1
    for row in range(len(ids)):
        prefetch(addresses, ids[min(row + 2 * AHEAD, last)])
        before[row] = addresses[ids[row]]
        after[row] = addresses[ids[row]] = store_record(words, state, source, origins[row])


@kernel
def _revise(
    words: Longs,
    state: Longs,
    addresses: Addresses,
    ids: Longs,
    source: Longs,
    origins: Addresses,
    leaving: Longs,
    staying: Bytes,
    changed: Longs,
) -> tuple[int, int, int]:
    """Lists in `changed` the ids that have a new record, then those that have lost theirs."""
    count, growth, last = 0, 0, len(ids) - 1
    for row in range(len(ids)):
        prefetch(addresses, ids[min(row + 2 * AHEAD, last)])
        prefetch(words, addresses[ids[min(row + AHEAD, last)]] + 1)
        address, origin = addresses[ids[row]], origins[row]
        staying[ids[row]] = 1
        if not address:
            addresses[ids[row]] = store_record(words, state, source, origin)
            growth += 1
        elif same_record(words, address, source, origin):
            continue
        elif words[address] == source[origin]:
            copy_bytes(words, 8 * address, source, 8 * origin, 8 * source[origin])
        else:
            free_record(words, state, address)
            addresses[ids[row]] = store_record(words, state, source, origin)
        changed[count] = ids[row]
        count += 1
    stored = count
    for row_id in leaving:
        if addresses[row_id] and not staying[row_id]:
            free_record(words, state, addresses[row_id])
            addresses[row_id], changed[count] = 0, row_id
            count += 1
    for row_id in ids:
        staying[row_id] = 0
    return stored, count, growth - (count - stored)
