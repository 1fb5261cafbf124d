"""A priority queue of rows for each group, from which any row can also be removed by its id.

Each is a heap with sixteen children to a node, so nearly every row is a leaf and comes or goes in a step or two.
An entry is two words: a key (see `Ordering.prefixes`) and the row's id. Equal keys are settled by the rows' records.
"""

import numpy as np

from milepost.columns.heap import AHEAD
from milepost.columns.native import Addresses, Bytes, Grid, Ints, Longs, Mask, grown, inlined, kernel, prefetch
from milepost.columns.ordering import compare
from milepost.columns.row_store import RowStore

_START, _SIZE, _ROOM = range(3)  # a line of `_heaps`: where it starts, and the entries that it has and may have
_TOP, _LIVE, _LEFT_BEHIND = range(3)  # in `_state`: words given out, entries in use, and entries copied elsewhere
_LOG_CHILDREN = 4
_HIGHEST = (1 << 63) - 1


class GroupHeaps:
    def __init__(self, tie_rules: Grid, records: RowStore) -> None:
        """Without rules, the records are never read."""
        self._tie_rules, self._records = tie_rules, records
        self._heaps: Grid = np.zeros((4, 3), np.int64)
        self._entries: Longs = np.zeros(64, np.int64)
        self._positions: Ints = np.zeros(8, np.int32)  # by row id
        self._state: Longs = np.zeros(3, np.int64)

    @property
    def bytes(self) -> int:
        return 16 * int(self._state[_LIVE]) + self._positions.nbytes + self._heaps.nbytes

    def make_room(self, groups: int) -> None:
        self._heaps = grown(self._heaps, groups)

    def sizes(self, groups: Longs) -> Longs:
        return self._heaps[:, _SIZE][groups]

    def tops(self, groups: Longs) -> tuple[Longs, Longs, Mask]:
        """The key and id of each group's first row, and whether it has one."""
        filled = self.sizes(groups) > 0
        at = self._heaps[:, _START][groups] * filled
        return self._entries[at], self._entries[at + 1], filled

    def would_lead(self, groups: Longs, ids: Longs, keys: Longs) -> Mask:
        leads = np.empty(len(ids), np.uint8)
        _would_lead(*self._arrays(), groups, ids, keys, leads)
        return leads.view(np.bool_)

    def insert(self, groups: Longs, ids: Longs, keys: Longs) -> None:
        if not len(ids):
            return
        self._positions, done = grown(self._positions, int(ids.max()) + 1), 0
        while (done := _insert(*self._arrays(), groups, ids, keys, done)) < len(ids):
            self._repack()
        top, live, left_behind = self._state.tolist()
        if max(top // 32, 2 * left_behind) > live + len(self._heaps) + (1 << 12):
            self._repack()

    def remove(self, groups: Longs, ids: Longs) -> None:
        _remove(*self._arrays(), groups, ids)

    def pop(self, groups: Longs, counts: Longs, up_to_key: int = _HIGHEST) -> tuple[Longs, Longs, Longs]:
        """Takes out at most so many first rows of each group. Gives their groups, ids and keys."""
        popped = np.empty((3, int(counts.sum())), np.int64)
        count = _pop(*self._arrays(), groups, counts, up_to_key, popped)
        return popped[0, :count], popped[1, :count], popped[2, :count]

    def _arrays(self) -> tuple[Longs, Ints, Grid, Longs, Grid, Longs, Addresses]:
        ties = self._tie_rules, self._records.heap.words, self._records.addresses
        return self._entries, self._positions, self._heaps, self._state, *ties

    def _repack(self) -> None:
        """Moves every heap to a new array, without the gaps."""
        entries = np.empty(20 * int(self._state[_LIVE]) + 8 * len(self._heaps), np.int64)
        _move_all(self._entries, self._heaps, self._state, entries)
        self._entries = entries


@inlined
def _room_for(size: int) -> int:
    """A large heap gets more, since pages that are never touched cost no memory."""
    return size * (4 if size > 1 << 12 else 2)


@inlined
def _move(source: Longs, heaps: Grid, group: int, room: int, state: Longs, target: Longs) -> None:
    for word in range(2 * heaps[group, _SIZE]):
        target[state[_TOP] + word] = source[heaps[group, _START] + word]
    heaps[group, _START], heaps[group, _ROOM] = state[_TOP], room
    state[_TOP] += 2 * room


@kernel
def _move_all(entries: Longs, heaps: Grid, state: Longs, target: Longs) -> None:
    state[_TOP] = state[_LEFT_BEHIND] = 0
    for group in range(len(heaps)):
        _move(entries, heaps, group, _room_for(heaps[group, _SIZE]), state, target)


@inlined
def _wins(ties: Grid, words: Longs, addresses: Addresses, key: int, row: int, other_key: int, other: int) -> bool:
    if key != other_key or not len(ties):
        return key < other_key
    return compare(ties, words, addresses[row], words, addresses[other]) < 0


@inlined
def _settle(
    entries: Longs,
    positions: Ints,
    ties: Grid,
    words: Longs,
    addresses: Addresses,
    start: int,
    size: int,
    hole: int,
    key: int,
    row: int,
) -> None:
    """Moves the hole up or down to where the entry belongs, and puts the entry there."""
    while True:
        other = (hole - 1) >> _LOG_CHILDREN
        at = start + 2 * other
        if hole == 0 or not _wins(ties, words, addresses, key, row, entries[at], entries[at + 1]):
            other, best_key, best_row = hole, key, row
            for child in range((hole << _LOG_CHILDREN) + 1, min((hole + 1 << _LOG_CHILDREN) + 1, size)):
                at = start + 2 * child
                if _wins(ties, words, addresses, entries[at], entries[at + 1], best_key, best_row):
                    other, best_key, best_row = child, entries[at], entries[at + 1]
            if other == hole:
                break
        entries[start + 2 * hole] = entries[start + 2 * other]
        entries[start + 2 * hole + 1] = entries[start + 2 * other + 1]
        positions[entries[start + 2 * hole + 1]] = hole
        hole = other
    entries[start + 2 * hole], entries[start + 2 * hole + 1] = key, row
    positions[row] = hole


@kernel
def _remove(
    entries: Longs,
    positions: Ints,
    heaps: Grid,
    state: Longs,
    ties: Grid,
    words: Longs,
    addresses: Addresses,
    groups: Longs,
    ids: Longs,
) -> None:
    for row in range(len(ids)):
        prefetch(positions, ids[min(row + 2 * AHEAD, len(ids) - 1)])
        coming = min(row + AHEAD, len(ids) - 1)
        start, hole = heaps[groups[coming], _START], positions[ids[coming]]
        prefetch(entries, start + 2 * hole)
        prefetch(entries, start + 2 * (hole - 1 >> _LOG_CHILDREN))

        start, size, hole = heaps[groups[row], _START], heaps[groups[row], _SIZE] - 1, positions[ids[row]]
        heaps[groups[row], _SIZE] = size
        if hole < size:
            last = start + 2 * size
            _settle(entries, positions, ties, words, addresses, start, size, hole, entries[last], entries[last + 1])
    state[_LIVE] -= len(ids)


@kernel
def _insert(
    entries: Longs,
    positions: Ints,
    heaps: Grid,
    state: Longs,
    ties: Grid,
    words: Longs,
    addresses: Addresses,
    groups: Longs,
    ids: Longs,
    keys: Longs,
    first: int,
) -> int:
    for row in range(first, len(ids)):
        group = groups[row]
        size = heaps[group, _SIZE]
        if size == heaps[group, _ROOM]:
            if state[_TOP] + 2 * _room_for(size + 1) > len(entries):
                return row
            _move(entries, heaps, group, _room_for(size + 1), state, entries)
            state[_LEFT_BEHIND] += size
        heaps[group, _SIZE] = size + 1
        state[_LIVE] += 1
        _settle(entries, positions, ties, words, addresses, heaps[group, _START], size + 1, size, keys[row], ids[row])
    return len(ids)


@kernel
def _pop(
    entries: Longs,
    positions: Ints,
    heaps: Grid,
    state: Longs,
    ties: Grid,
    words: Longs,
    addresses: Addresses,
    groups: Longs,
    counts: Longs,
    up_to_key: int,
    popped: Grid,
) -> int:
    count = 0
    for index in range(len(groups)):
        group, end = groups[index], count + counts[index]
        start = heaps[group, _START]
        while count < end and heaps[group, _SIZE] and entries[start] <= up_to_key:
            popped[0, count], popped[1, count], popped[2, count] = group, entries[start + 1], entries[start]
            _remove(
                entries, positions, heaps, state, ties, words, addresses, groups[index:], popped[1, count : count + 1]
            )
            count += 1
    return count


@kernel
def _would_lead(
    entries: Longs,
    positions: Ints,
    heaps: Grid,
    state: Longs,
    ties: Grid,
    words: Longs,
    addresses: Addresses,
    groups: Longs,
    ids: Longs,
    keys: Longs,
    leads: Bytes,
) -> None:
    for row in range(len(ids)):
        at, empty = heaps[groups[row], _START], heaps[groups[row], _SIZE] == 0
        leads[row] = empty or _wins(ties, words, addresses, keys[row], ids[row], entries[at], entries[at + 1])
