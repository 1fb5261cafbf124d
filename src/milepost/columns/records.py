"""Arrow columns to packed records, and back.

A record is a whole number of 64-bit words. The first holds its length in words (low half) and a tag (high half).
Then come a bit for each null, a fixed cell for each column, the bytes of all texts, and zeros. A text's cell holds
where it ends. So equal rows are equal words, and a row is one or two cache lines, however many columns it has.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from milepost.columns.native import (
    LOW_32,
    Addresses,
    Bytes,
    Grid,
    Longs,
    bytes_at,
    copy_bytes,
    inlined,
    kernel,
    load8,
    load32,
    load64,
    pasted,
    prefetch,
    store8,
    store32,
    store64,
)

BOOLEAN, INT32, INT64, FLOAT, INT128, INTERVAL, TEXT = range(7)
_CELL_BYTES = (1, 4, 8, 8, 16, 16, 4)

# A line of `Layout.cells`. A text starts where the text in the cell at AFTER ends, or, if that is negative, at -AFTER.
KIND, AT, NULL_BIT, AFTER = range(4)

# A line that describes an Arrow array: each buffer's address and size, then the array's offset.
_VALIDITY, _VALUES, _TEXT, _OFFSET = 0, 2, 4, 6

_SPARE_WORDS = 2  # after the last record, for a short text that is moved as two words
_BLOCK = 128  # rows whose records stay in the nearest cache while each column visits them


class Records(NamedTuple):
    words: Longs
    addresses: Addresses  # of each record's first word


class Layout:
    """Where each column lies in a record. With `as_keys`, floats that SQL calls equal pack to equal words."""

    def __init__(self, types: Sequence[pa.DataType], as_keys: bool = False) -> None:
        self.types, self._as_keys = list(types), as_keys
        self._kinds = [_kind(arrow_type) for arrow_type in types]
        at = 8 + (len(types) + 7) // 8
        self._fixed_bytes = at + sum(_CELL_BYTES[kind] for kind in self._kinds)
        self.cells: Grid = np.empty((len(types), 4), np.int64)
        after = -self._fixed_bytes
        for column, kind in enumerate(self._kinds):
            self.cells[column] = kind, at, 64 + column, after
            after = at if kind == TEXT else after
            at += _CELL_BYTES[kind]

    def pack(self, columns: Sequence[pa.Array], count: int) -> Records:
        if [column.type for column in columns] != self.types or any(len(column) != count for column in columns):
            raise TypeError(f"expected {count} rows of {self.types}")  # the kernels would read past a buffer
        arrays = _describe([(column.buffers(), column.offset) for column in columns])
        addresses = np.empty(count + 1, np.uint32)
        words = np.empty(_measure(arrays, self.cells, self._fixed_bytes, addresses) + _SPARE_WORDS, np.int64)
        _pack(arrays, self.cells, self._as_keys, words, addresses)
        return Records(words, addresses[:count])

    def unpack(self, records: Records, columns: Sequence[int] | None = None) -> list[pa.Array]:
        """The chosen columns, or all. The texts of one column must come to under 2 GiB."""
        chosen = range(len(self.types)) if columns is None else columns
        cells = self.cells if columns is None else self.cells[list(columns)]
        count = len(records.addresses)
        buffers = [
            [pa.allocate_buffer((count + 7) // 8), pa.allocate_buffer((count + 1) * _CELL_BYTES[self._kinds[column]])]
            for column in chosen
        ]
        arrays = _describe([(pair, 0) for pair in buffers])
        nulls, text_bytes = np.zeros((2, len(buffers)), np.int64)
        _unpack_cells(*records, cells, arrays, nulls, text_bytes)
        texts = [(line, text_bytes[line]) for line, column in enumerate(chosen) if self._kinds[column] == TEXT]
        for line, size in texts:
            if size >= 1 << 31:
                raise OverflowError("over 2 GiB of text in one batch")
            buffers[line].append(text := pa.allocate_buffer(size))
            arrays[line, _TEXT], arrays[line, _TEXT + 1] = text.address, size
        if texts:
            _unpack_texts(*records, cells, arrays)
        return [
            pa.Array.from_buffers(self.types[column], count, own, null_count)
            for column, own, null_count in zip(chosen, buffers, nulls.tolist(), strict=True)
        ]


def _kind(arrow_type: pa.DataType) -> int:
    if arrow_type in (pa.string(), pa.binary()):
        return TEXT
    if pa.types.is_decimal128(arrow_type):
        return INT128
    if pa.types.is_interval(arrow_type):
        return INTERVAL
    if pa.types.is_floating(arrow_type):
        return {64: FLOAT}[arrow_type.bit_width]
    return {1: BOOLEAN, 32: INT32, 64: INT64}[arrow_type.bit_width]


def _describe(arrays: Sequence[tuple[list[pa.Buffer | None], int]]) -> Grid:
    lines: list[int] = []
    for buffers, offset in arrays:
        for buffer in buffers:
            lines += (0, 0) if buffer is None else (buffer.address, buffer.size)
        lines += (0, 0, offset) if len(buffers) == 2 else (offset,)
    return np.array(lines, np.int64).reshape(-1, 7)


@inlined
def length_of(words: Longs, address: int) -> int:
    return load32(words, 8 * address)


@inlined
def same_record(words: Longs, address: int, other_words: Longs, other: int) -> bool:
    length = length_of(words, address)
    if length != length_of(other_words, other):
        return False
    difference = 0
    word = 1
    while word < length and not difference:
        difference = load64(words, 8 * (address + word)) ^ load64(other_words, 8 * (other + word))
        word += 1
    return not difference


@inlined
def is_set(array: Longs | Bytes, bit: int) -> bool:
    return load8(array, bit >> 3) >> (bit & 7) & 1 != 0


@inlined
def _valid(validity: Bytes, index: int) -> bool:
    return not len(validity) or is_set(validity, index)


@inlined
def _address(addresses: Addresses, row: int) -> int:
    """Unlike indexing, this has no test for a negative index."""
    return load32(addresses, 4 * row) & LOW_32


@inlined
def _set(array: Longs | Bytes, bit: int) -> None:
    store8(array, bit >> 3, load8(array, bit >> 3) | 1 << (bit & 7))


@inlined
def text_start(words: Longs, base: int, after: int) -> int:
    return -after if after < 0 else load32(words, base + after)


@inlined
def canonical_float(bits: int) -> int:
    """One zero, and one NaN, which is above infinity as in SQL."""
    magnitude = bits & 0x7FFFFFFFFFFFFFFF
    if magnitude > 0x7FF0000000000000:
        return 0x7FF8000000000000
    return bits if magnitude else 0


@pasted
def _buffer(arrays: Grid, column: int, which: int) -> Bytes:
    return bytes_at(arrays[column, which], arrays[column, which + 1])


@inlined
def _copy_cell(kind: int, target: Longs | Bytes, to: int, source: Longs | Bytes, origin: int) -> None:
    if kind == INT32:
        store32(target, to, load32(source, origin))
    else:
        store64(target, to, load64(source, origin))
        store64(target, to + 8, load64(source, origin + 8))


@inlined
def _low_bytes(word: int, count: int) -> int:
    return word & (-1 if count >= 8 else (1 << 8 * max(count, 0)) - 1)


@kernel
def _measure(arrays: Grid, cells: Grid, fixed_bytes: int, addresses: Addresses) -> int:
    count = len(addresses) - 1
    for row in range(count):
        addresses[row] = fixed_bytes + 7
    for column in range(len(cells)):
        if cells[column, KIND] == TEXT:
            validity, ends = _buffer(arrays, column, _VALIDITY), _buffer(arrays, column, _VALUES)
            offset = arrays[column, _OFFSET]
            for row in range(count):
                if _valid(validity, offset + row):
                    addresses[row] += load32(ends, 4 * (offset + row + 1)) - load32(ends, 4 * (offset + row))
    total = 0
    for row in range(count):
        length = addresses[row] >> 3
        addresses[row] = total
        total += length
    addresses[count] = total
    return total


@kernel
def _pack(arrays: Grid, cells: Grid, as_keys: bool, words: Longs, addresses: Addresses) -> None:
    """Short texts are moved as two whole words, which saves a call and a branch that is hard to predict."""
    count = len(addresses) - 1
    for first in range(0, count, _BLOCK):
        last = min(first + _BLOCK, count)
        for word in range(addresses[first], addresses[last] + _SPARE_WORDS):
            store64(words, 8 * word, 0)
        for row in range(first, last):
            words[addresses[row]] = addresses[row + 1] - addresses[row]
        for column in range(len(cells)):
            kind, at, after = cells[column, KIND], cells[column, AT], cells[column, AFTER]
            validity, values = _buffer(arrays, column, _VALIDITY), _buffer(arrays, column, _VALUES)
            text, offset = _buffer(arrays, column, _TEXT), arrays[column, _OFFSET]
            if len(validity):
                for row in range(first, last):
                    if not is_set(validity, offset + row):
                        _set(words, 64 * _address(addresses, row) + 64 + column)
            if kind == TEXT:
                for row in range(first, last):
                    base, origin = 8 * _address(addresses, row), load32(values, 4 * (offset + row))
                    size = load32(values, 4 * (offset + row) + 4) - origin if _valid(validity, offset + row) else 0
                    start = text_start(words, base, after)
                    store32(words, base + at, start + size)
                    if size <= 16 and origin + 16 <= len(text):
                        to = base + start
                        store64(words, to, load64(words, to) | _low_bytes(load64(text, origin), size))
                        store64(words, to + 8, load64(words, to + 8) | _low_bytes(load64(text, origin + 8), size - 8))
                    else:
                        copy_bytes(words, base + start, text, origin, size)
            elif kind == INT64 or kind == FLOAT:  # noqa: SIM109
                for row in range(first, last):
                    value = load64(values, 8 * (offset + row)) if _valid(validity, offset + row) else 0
                    value = canonical_float(value) if as_keys and kind == FLOAT else value
                    store64(words, 8 * _address(addresses, row) + at, value)
            else:
                for row in range(first, last):
                    to, index = 8 * _address(addresses, row) + at, offset + row
                    if kind == BOOLEAN:
                        store8(words, to, _valid(validity, index) and is_set(values, index))
                    elif _valid(validity, index):
                        _copy_cell(kind, words, to, values, _CELL_BYTES[kind] * index)


@inlined
def _unpack_nulls(words: Longs, addresses: Addresses, first: int, last: int, bit: int, validity: Bytes) -> int:
    nulls = 0
    for byte in range(first >> 3, (last + 7) >> 3):
        bits = 0
        for row in range(8 * byte, min(8 * byte + 8, last)):
            null = load8(words, 8 * _address(addresses, row) + (bit >> 3)) >> (bit & 7) & 1
            bits, nulls = bits | null << (row & 7), nulls + null
        store8(validity, byte, ~bits)
    return nulls


@inlined
def _prefetch_block(words: Longs, addresses: Addresses, first: int) -> None:
    for row in range(first, min(first + _BLOCK, len(addresses))):
        prefetch(words, _address(addresses, row) + 1)
        prefetch(words, _address(addresses, row) + 9)


@kernel
def _unpack_cells(words: Longs, addresses: Addresses, cells: Grid, arrays: Grid, nulls: Longs, ends: Longs) -> None:
    for column in range(len(cells)):
        if cells[column, KIND] == TEXT:
            store32(_buffer(arrays, column, _VALUES), 0, 0)
    for first in range(0, len(addresses), _BLOCK):
        last = min(first + _BLOCK, len(addresses))
        _prefetch_block(words, addresses, last)
        early_nulls = 0  # among the first 64 columns, in any row of the block
        for row in range(first, last if len(cells) else first):
            early_nulls |= load64(words, 8 * _address(addresses, row) + 8)
        for column in range(len(cells)):
            kind, at, after = cells[column, KIND], cells[column, AT], cells[column, AFTER]
            validity, values = _buffer(arrays, column, _VALIDITY), _buffer(arrays, column, _VALUES)
            null_bit = cells[column, NULL_BIT]
            if null_bit >= 128 or early_nulls >> (null_bit - 64) & 1:
                nulls[column] += _unpack_nulls(words, addresses, first, last, null_bit, validity)
            else:
                for byte in range(first >> 3, (last + 7) >> 3):
                    store8(validity, byte, -1)
            if kind == TEXT:
                end = ends[column]
                for row in range(first, last):
                    base = 8 * _address(addresses, row)
                    end += load32(words, base + at) - text_start(words, base, after)
                    store32(values, 4 * row + 4, end)
                ends[column] = end
            elif kind == INT64 or kind == FLOAT:  # noqa: SIM109
                for row in range(first, last):
                    store64(values, 8 * row, load64(words, 8 * _address(addresses, row) + at))
            elif kind == BOOLEAN:
                for row in range(first, last):
                    earlier = load8(values, row >> 3) if row & 7 else 0
                    store8(values, row >> 3, earlier | load8(words, 8 * _address(addresses, row) + at) << (row & 7))
            else:
                for row in range(first, last):
                    _copy_cell(kind, values, _CELL_BYTES[kind] * row, words, 8 * _address(addresses, row) + at)


@kernel
def _unpack_texts(words: Longs, addresses: Addresses, cells: Grid, arrays: Grid) -> None:
    """A short text is moved as two whole words, and the next text then overwrites the excess."""
    for first in range(0, len(addresses), _BLOCK):
        last = min(first + _BLOCK, len(addresses))
        _prefetch_block(words, addresses, last)
        for column in range(len(cells)):
            if cells[column, KIND] == TEXT:
                ends, text = _buffer(arrays, column, _VALUES), _buffer(arrays, column, _TEXT)
                after = cells[column, AFTER]
                for row in range(first, last):
                    base, to = 8 * _address(addresses, row), load32(ends, 4 * row)
                    origin, size = base + text_start(words, base, after), load32(ends, 4 * row + 4) - to
                    if size <= 16 and to + 16 <= len(text) and origin + 16 <= 8 * len(words):
                        store64(text, to, load64(words, origin))
                        store64(text, to + 8, load64(words, origin + 8))
                    else:
                        copy_bytes(text, to, words, origin, size)
