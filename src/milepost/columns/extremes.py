"""The least or the greatest value of each group, kept as rows come and go.

Each group is a heap with sixteen children to a node, so nearly every row is a leaf and comes or goes in a step or
two. An entry is two words: the value's prefix (see `Ordering.prefixes`) and its row's id. For 64-bit types the
prefix is the value. Other values are also kept by row id, to settle ties and to be read.
"""

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of
from milepost.columns.heap import AHEAD
from milepost.columns.native import Addresses, Grid, Ints, Longs, grown, inlined, kernel, prefetch
from milepost.columns.ordering import Ordering, SortColumn, compare, float_bits
from milepost.columns.records import FLOAT, INT64, KIND, Layout
from milepost.columns.row_store import RowStore

_START, _SIZE, _ROOM = range(
    3
)  # a line of `_heaps`: where in `_entries` it starts, and entries that it has and may have
_TOP, _LIVE, _LEFT_BEHIND = range(3)  # in `_state`: words given out, entries in use, and entries copied elsewhere
_LOG_CHILDREN = 4


class Extremes:
    def __init__(self, arrow_type: pa.DataType, greatest: bool) -> None:
        self._type, self._greatest = arrow_type, greatest
        self._layout = Layout([arrow_type])
        self._ordering = Ordering(self._layout, [SortColumn(0, descending=greatest)])
        self._exact = self._layout.cells[0, KIND] in (INT64, FLOAT)
        self._tie_rules = self._ordering.rules[:0] if self._exact else self._ordering.rules
        self._values = RowStore()
        self._heaps: Grid = np.zeros((4, 3), np.int64)
        self._entries: Longs = np.zeros(64, np.int64)
        self._positions: Ints = np.zeros(8, np.int32)  # by row id
        self._state: Longs = np.zeros(3, np.int64)

    def make_room(self, groups: int) -> None:
        self._heaps = grown(self._heaps, groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        """The delta has one column, without nulls."""
        values, removed, ids = self._values, delta.removed, delta.new_ids
        id_limit = int(ids.max(initial=0)) + 1
        self._positions = grown(self._positions, id_limit)
        _remove(*self._arrays(), groups[:removed], delta.ids[:removed])
        records = self._layout.pack(delta.new_columns, len(ids))
        if not self._exact:
            values.revise(ids, records, delta.ids[:removed])
        prefixes, done = self._ordering.prefixes(records), 0
        while (done := _insert(*self._arrays(), groups[removed:], ids, prefixes, done)) < len(ids):
            self._repack()
        top, live, left_behind = self._state.tolist()
        if max(top // 16, 2 * left_behind) > live + len(self._heaps) + (1 << 12):
            self._repack()

    def read(self, groups: Longs) -> pa.Array:
        filled = self._heaps[groups, _SIZE] > 0
        tops = self._heaps[groups, _START] * filled
        if not self._exact:
            (values,) = self._layout.unpack(self._values.get(self._entries[tops[filled] + 1]))
            return values if filled.all() else values.take(column_of(pa.int64(), np.cumsum(filled) - 1, filled))
        prefixes = ~self._entries[tops] if self._greatest else self._entries[tops]
        return column_of(self._type, float_bits(prefixes) if self._type == pa.float64() else prefixes, filled)

    def _arrays(self) -> tuple[Longs, Ints, Grid, Longs, Grid, Longs, Addresses]:
        ties = self._tie_rules, self._values.heap.words, self._values.addresses
        return self._entries, self._positions, self._heaps, self._state, *ties

    def _repack(self) -> None:
        """Moves every heap to a new array, with room to double. Room that is never used costs no memory."""
        entries = np.empty(10 * int(self._state[_LIVE]) + 2 * len(self._heaps), np.int64)
        _move_all(self._entries, self._heaps, self._state, entries)
        self._entries = entries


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
        _move(entries, heaps, group, 2 * heaps[group, _SIZE], state, target)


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
            if state[_TOP] + 4 * size + 2 > len(entries):
                return row
            _move(entries, heaps, group, 2 * size + 1, state, entries)
            state[_LEFT_BEHIND] += size
        heaps[group, _SIZE] = size + 1
        state[_LIVE] += 1
        _settle(entries, positions, ties, words, addresses, heaps[group, _START], size + 1, size, keys[row], ids[row])
    return len(ids)
