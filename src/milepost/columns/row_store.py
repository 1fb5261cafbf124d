"""Records by row id."""

import numpy as np

from milepost.columns.heap import AHEAD, Heap, store_record
from milepost.columns.native import Addresses, Longs, grown, kernel, prefetch
from milepost.columns.records import Records, same_record


class RowStore:
    """Ids should be dense: it keeps an address for each, up to the highest.

    `put` and `take_out` give the addresses of the records that they displace. Those stay readable until
    the caller frees them.
    """

    def __init__(self) -> None:
        self.heap = Heap()
        self.addresses: Addresses = np.zeros(8, np.uint32)

    def make_room(self, ids: int) -> None:
        self.addresses = grown(self.addresses, ids)

    def put(self, ids: Longs, records: Records, skip_equal: bool = False) -> tuple[Addresses, Addresses]:
        """Stores the records in order, and gives each id's address before and after."""
        self.heap.reserve(len(records.words))
        before, after = np.empty(len(ids), np.uint32), np.empty(len(ids), np.uint32)
        _put(self.heap.words, self.heap.state, self.addresses, ids, *records, skip_equal, before, after)
        return before, after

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
        _put(heap.words, heap.state, self.addresses, ids, old.words, self.addresses[ids], False, scratch, scratch)
        self.heap = heap


@kernel
def _put(
    words: Longs,
    state: Longs,
    addresses: Addresses,
    ids: Longs,
    source: Longs,
    origins: Addresses,
    skip_equal: bool,
    before: Addresses,
    after: Addresses,
) -> None:
    last = len(ids) - 1
    for row in range(len(ids)):
        prefetch(addresses, ids[min(row + 2 * AHEAD, last)])
        if skip_equal:
            prefetch(words, addresses[ids[min(row + AHEAD, last)]])
        address = addresses[ids[row]]
        before[row] = address
        if not (skip_equal and address and same_record(words, address, source, origins[row])):
            addresses[ids[row]] = store_record(words, state, source, origins[row])
        after[row] = addresses[ids[row]]
