"""SQL's order on records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from milepost.columns.heap import AHEAD
from milepost.columns.native import Addresses, Bytes, Grid, Longs, inlined, kernel, load8, load32, load64, prefetch
from milepost.columns.records import (
    AFTER,
    AT,
    BOOLEAN,
    FLOAT,
    INT32,
    INT64,
    INT128,
    INTERVAL,
    KIND,
    NULL_BIT,
    TEXT,
    Layout,
    Records,
    canonical_float,
    is_set,
    text_start,
)
from milepost.columns.row_store import RowStore

_DIRECTION, _NULL_SIDE = 4, 5  # after a line of `Layout.cells`
_LOWEST, _HIGHEST = -(1 << 63), (1 << 63) - 1
_MICROS_A_DAY = 86_400_000_000


class SortColumn(NamedTuple):
    column: int
    descending: bool = False
    nulls_first: bool = False

    def reversed(self) -> "SortColumn":
        return SortColumn(self.column, not self.descending, not self.nulls_first)


class Mark(NamedTuple):
    """A place in an order: a copy of the row that stood there."""

    words: Longs
    id: int


NO_MARK = Mark(np.empty(0, np.int64), -1)


class Ordering:
    """A total order on the rows of a store: by the sort columns, then by id."""

    def __init__(self, layout: Layout, by: Sequence[SortColumn]) -> None:
        lines = [[*layout.cells[s.column], -1 if s.descending else 1, -1 if s.nulls_first else 1] for s in by]
        self.rules: Grid = np.array(lines, np.int64).reshape(-1, 6)

    def sorted(self, store: RowStore, ids: Longs) -> Longs:
        if not len(self.rules):
            return np.sort(ids)
        ids, spare = ids.copy(), np.empty_like(ids)
        return spare if _sort(self.rules, store.heap.words, store.addresses, ids, spare) else ids

    def merged(self, store: RowStore, ids: Longs, more: Longs) -> Longs:
        """Both must be sorted."""
        merged = np.empty(len(ids) + len(more), np.int64)
        _merge_few(self.rules, store.heap.words, store.addresses, ids, more, merged)
        return merged

    def sides(self, store: RowStore, ids: Longs, low: Mark, high: Mark) -> Bytes:
        """1 for a row before `low`, 3 for one after `high`, and else 2."""
        sides = np.empty(len(ids), np.uint8)
        _sides(self.rules, store.heap.words, store.addresses, ids, *low, *high, sides)
        return sides

    def prefixes(self, records: Records) -> Longs:
        """From the first sort column: numbers whose order never contradicts the rows'."""
        prefixes = np.empty(len(records.addresses), np.int64)
        _prefixes(self.rules, *records, prefixes)
        return prefixes


def mark(store: RowStore, row_id: int) -> Mark:
    address = int(store.addresses[row_id])
    return Mark(store.heap.words[address : address + store.heap.words[address]].copy(), int(row_id))


def float_bits(prefixes: Longs) -> Longs:
    """Gives back the floats that these are the prefixes of."""
    return np.where(prefixes < 0, prefixes ^ _HIGHEST, prefixes)


@inlined
def _prefix(rules: Grid, rule: int, words: Longs, base: int) -> int:
    """The value as one word. It is exact, but for texts and 128-bit numbers."""
    kind, at = rules[rule, KIND], base + rules[rule, AT]
    if kind == INT64:
        return load64(words, at)
    if kind == FLOAT:
        bits = canonical_float(load64(words, at))
        return bits ^ _HIGHEST if bits < 0 else bits
    if kind == INT128:
        low, high = load64(words, at), load64(words, at + 8)
        return low if high == low >> 63 else (_LOWEST if high < 0 else _HIGHEST)
    if kind == INT32:
        return load32(words, at)
    if kind == BOOLEAN:
        return load8(words, at)
    if kind == INTERVAL:
        return (30 * load32(words, at) + load32(words, at + 4)) * _MICROS_A_DAY + load64(words, at + 8) // 1000
    prefix, start, end = 0, base + text_start(words, base, rules[rule, AFTER]), base + load32(words, at)
    for byte in range(start, start + 7):
        prefix = prefix << 8 | (load8(words, byte) & 0xFF if byte < end else 0)
    return prefix


@inlined
def _compare_cells(rules: Grid, rule: int, words: Longs, base: int, other_words: Longs, other: int) -> int:
    kind, at = rules[rule, KIND], rules[rule, AT]
    if kind == TEXT:
        start, other_start = (
            text_start(words, base, rules[rule, AFTER]),
            text_start(other_words, other, rules[rule, AFTER]),
        )
        left, right = load32(words, base + at) - start, load32(other_words, other + at) - other_start
        for byte in range(min(left, right)):
            own, theirs = (
                load8(words, base + start + byte) & 0xFF,
                load8(other_words, other + other_start + byte) & 0xFF,
            )
            if own != theirs:
                return own - theirs
    elif kind == INT128:
        left, right = load64(words, base + at + 8), load64(other_words, other + at + 8)
        if left == right:
            left, right = load64(words, base + at) ^ _LOWEST, load64(other_words, other + at) ^ _LOWEST
    else:
        left, right = _prefix(rules, rule, words, base), _prefix(rules, rule, other_words, other)
    return int(left > right) - int(left < right)


@kernel
def compare(rules: Grid, words: Longs, address: int, other_words: Longs, other: int) -> int:
    """Negative if the first record comes first, and zero for a tie."""
    for rule in range(len(rules)):
        null = is_set(words, 64 * address + rules[rule, NULL_BIT])
        other_null = is_set(other_words, 64 * other + rules[rule, NULL_BIT])
        if null or other_null:
            order: int = (int(null) - int(other_null)) * rules[rule, _NULL_SIDE]
        else:
            order = _compare_cells(rules, rule, words, 8 * address, other_words, 8 * other) * rules[rule, _DIRECTION]
        if order:
            return order
    return 0


@inlined
def _precedes(rules: Grid, words: Longs, addresses: Addresses, left: int, right: int) -> bool:
    order = compare(rules, words, addresses[left], words, addresses[right])
    return order < 0 or (order == 0 and left < right)


@kernel
def _sort(rules: Grid, words: Longs, addresses: Addresses, ids: Longs, spare: Longs) -> bool:
    """A merge sort between two arrays. True if it ends in `spare`."""
    count, width, swapped = len(ids), 1, False
    while width < count:
        for first in range(0, count, 2 * width):
            middle, last = min(first + width, count), min(first + 2 * width, count)
            left, right = first, middle
            for to in range(first, last):
                if right == last or (left < middle and _precedes(rules, words, addresses, ids[left], ids[right])):
                    spare[to] = ids[left]
                    left += 1
                else:
                    spare[to] = ids[right]
                    right += 1
        ids, spare, swapped = spare, ids, not swapped
        width *= 2
    return swapped


@kernel
def _merge_few(rules: Grid, words: Longs, addresses: Addresses, ids: Longs, more: Longs, merged: Longs) -> None:
    """Searches for the place of each of `more`, so that most of `ids` is moved without being read."""
    done = 0
    for index in range(len(more) + 1):
        low, high = done, len(ids)
        while index < len(more) and low < high:
            middle = (low + high) >> 1
            if _precedes(rules, words, addresses, ids[middle], more[index]):
                low = middle + 1
            else:
                high = middle
        for position in range(done, high):
            merged[position + index] = ids[position]
        done = high
        if index < len(more):
            merged[done + index] = more[index]


@kernel
def _sides(
    rules: Grid,
    words: Longs,
    addresses: Addresses,
    ids: Longs,
    low: Longs,
    low_id: int,
    high: Longs,
    high_id: int,
    sides: Bytes,
) -> None:
    for row in range(len(ids)):
        prefetch(words, addresses[ids[min(row + AHEAD, len(ids) - 1)]] + 1)
        address = addresses[ids[row]]
        if len(high) and (compare(rules, words, address, high, 0) or ids[row] - high_id) > 0:
            sides[row] = 3
        elif len(low) and (compare(rules, words, address, low, 0) or ids[row] - low_id) < 0:
            sides[row] = 1
        else:
            sides[row] = 2


@kernel
def _prefixes(rules: Grid, words: Longs, addresses: Addresses, prefixes: Longs) -> None:
    flip = -1 if rules[0, _DIRECTION] < 0 else 0
    for row in range(len(addresses)):
        if is_set(words, 64 * addresses[row] + rules[0, NULL_BIT]):
            prefixes[row] = _LOWEST if rules[0, _NULL_SIDE] < 0 else _HIGHEST
        else:
            prefixes[row] = _prefix(rules, 0, words, 8 * addresses[row]) ^ flip
