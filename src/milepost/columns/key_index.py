"""Keys of any columns to dense ids, and back. A released id, and the room that its key took, are used again."""

import secrets
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from milepost.columns.heap import AHEAD, fits, free_record, store_record
from milepost.columns.native import (
    LOW_32,
    Addresses,
    Ints,
    Longs,
    folded_product,
    grown,
    inlined,
    kernel,
    load64,
    prefetch,
)
from milepost.columns.records import Layout, length_of, same_record
from milepost.columns.row_store import RowStore

# Secret, so that nobody can choose keys that collide.
_SEED = secrets.randbits(63)

_ID_LIMIT, _SPARE, _SEED_AT = range(3)  # in `KeyIndex._state`


class KeyIndex:
    """Open addressing. A bucket holds 31 bits of hash and the key's address; the key's record is tagged with its id.

    Nulls are equal to each other, as in GROUP BY.
    """

    def __init__(self, types: Sequence[pa.DataType]) -> None:
        self._layout = Layout(types, as_keys=True)
        self._keys = RowStore()
        self._buckets: Longs = np.zeros(16, np.int64)
        self._spare_ids: Ints = np.zeros(8, np.int32)
        self._state: Longs = np.array([0, 0, _SEED], np.int64)

    def __len__(self) -> int:
        return int(self._state[_ID_LIMIT] - self._state[_SPARE])

    @property
    def bytes(self) -> int:
        return self._keys.bytes + self._buckets.nbytes

    @property
    def id_limit(self) -> int:
        """Every id is below this."""
        return int(self._state[_ID_LIMIT])

    def locate(self, columns: Sequence[pa.Array], count: int, add: bool) -> Longs:
        """Each row's id. An unknown key gets a new one if `add`, and else -1."""
        records = self._layout.pack(columns, count)
        ids = np.empty(count, np.int64)
        keys, done = self._keys, 0
        while True:
            tables = self._buckets, keys.heap.words, keys.heap.state, keys.addresses, self._spare_ids, self._state
            done = _locate(*tables, *records, ids, done, add)
            if done == count:
                return ids
            keys.heap.reserve(int(records.words[records.addresses[done]]))
            keys.make_room(self.id_limit + 1)
            if 2 * len(self) >= len(self._buckets):
                buckets = np.zeros(2 * len(self._buckets), np.int64)
                _spread(self._buckets, buckets)
                self._buckets = buckets

    def ids(self) -> Longs:
        return self._keys.ids()

    def keys(self, ids: Longs) -> list[pa.Array]:
        return self._layout.unpack(self._keys.get(ids))

    def release(self, ids: Longs) -> None:
        if not len(ids):
            return
        keys = self._keys
        self._spare_ids = grown(self._spare_ids, int(self._state[_SPARE]) + len(ids))
        _release(self._buckets, keys.heap.words, keys.heap.state, keys.addresses, self._spare_ids, self._state, ids)
        if keys.heap.wasteful:
            self._compact()

    def _compact(self) -> None:
        entries = self._buckets[self._buckets != 0]
        ids = self._keys.heap.words[entries & LOW_32] >> 32
        buckets = np.zeros(16 << (len(entries) // 4).bit_length(), np.int64)
        self._keys.compact()
        _spread(entries & ~LOW_32 | self._keys.addresses[ids], buckets)
        self._buckets = buckets


@inlined
def _hash(words: Longs, address: int, seed: int) -> int:
    mixed = seed >> 1
    word, end = address + 1, address + length_of(words, address)
    while word < end:
        mixed = folded_product(load64(words, 8 * word) ^ seed, mixed ^ 0x2545F4914F6CDD1D)
        word += 1
    return folded_product(mixed, 0x5851F42D4C957F2D) & 0x7FFFFFFF


@kernel
def _locate(
    buckets: Longs,
    words: Longs,
    heap: Longs,
    addresses: Addresses,
    spare_ids: Ints,
    state: Longs,
    source: Longs,
    origins: Addresses,
    ids: Longs,
    start: int,
    add: bool,
) -> int:
    """`ids` holds the hashes of the rows that are still to do."""
    mask, last = len(buckets) - 1, len(ids) - 1
    if start == 0:
        for row in range(len(ids)):
            ids[row] = _hash(source, origins[row], state[_SEED_AT])
    for row in range(start, len(ids)):
        if mask > 1 << 13:
            prefetch(buckets, ids[min(row + 2 * AHEAD, last)] & mask)
            coming = ids[min(row + AHEAD, last)]
            near, next_ = buckets[coming & mask], buckets[(coming + 1) & mask]
            prefetch(words, (near if near >> 32 == coming else next_) & LOW_32)
        hashed, origin = ids[row], origins[row]
        bucket = hashed & mask
        entry = buckets[bucket]
        while entry and not (entry >> 32 == hashed and same_record(words, entry & LOW_32, source, origin)):
            bucket = (bucket + 1) & mask
            entry = buckets[bucket]
        if entry:
            ids[row] = words[entry & LOW_32] >> 32
        elif add:
            crowded = 2 * (state[_ID_LIMIT] - state[_SPARE]) > mask or state[_ID_LIMIT] == len(addresses)
            if crowded or not fits(words, heap, length_of(source, origin)):
                return row
            if state[_SPARE]:
                state[_SPARE] -= 1
                ids[row] = spare_ids[state[_SPARE]]
            else:
                ids[row] = state[_ID_LIMIT]
                state[_ID_LIMIT] += 1
            address = store_record(words, heap, source, origin)
            words[address] |= ids[row] << 32
            addresses[ids[row]] = address
            buckets[bucket] = hashed << 32 | address
        else:
            ids[row] = -1
    return len(ids)


@kernel
def _spread(entries: Longs, buckets: Longs) -> None:
    mask = len(buckets) - 1
    for entry in entries:
        if entry:
            bucket = entry >> 32 & mask
            while buckets[bucket]:
                bucket = (bucket + 1) & mask
            buckets[bucket] = entry


@kernel
def _release(
    buckets: Longs, words: Longs, heap: Longs, addresses: Addresses, spare_ids: Ints, state: Longs, ids: Longs
) -> None:
    mask, last = len(buckets) - 1, len(ids) - 1
    for row in range(len(ids)):
        prefetch(addresses, ids[min(row + 2 * AHEAD, last)])
        prefetch(words, addresses[ids[min(row + AHEAD, last)]])
        address = addresses[ids[row]]
        if not address:
            continue
        hole = _hash(words, address, state[_SEED_AT]) & mask
        while buckets[hole] & LOW_32 != address:
            hole = (hole + 1) & mask
        # Later entries of the run move back into the hole, so that no tombstones pile up.
        bucket = (hole + 1) & mask
        while buckets[bucket]:
            if (bucket - (buckets[bucket] >> 32)) & mask >= (bucket - hole) & mask:
                buckets[hole] = buckets[bucket]
                hole = bucket
            bucket = (bucket + 1) & mask
        buckets[hole] = 0
        free_record(words, heap, address)
        addresses[ids[row]] = 0
        spare_ids[state[_SPARE]] = ids[row]
        state[_SPARE] += 1
