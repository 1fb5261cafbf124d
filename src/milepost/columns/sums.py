"""Exact sums by group. Taking a value out leaves no trace of it, for floats too.

A sum is a row of limbs, each worth 2^32 times the one before. A limb is 64 bits wide and takes 32 from each value,
so no carry is needed until a sum is read. Floats use only the limbs that the values seen so far reach.
"""

import math

import numpy as np
import pyarrow as pa

from milepost.columns.delta import words_of
from milepost.columns.heap import AHEAD
from milepost.columns.native import LOW_32, ArrowLongs, Floats, Grid, Longs, grown, inlined, kernel, prefetch

_COUNT, _NANS, _INFINITIES, _MINUS_INFINITIES = range(4)
_LEAST_EXPONENT = -1074


class _Sums:
    _cells: Grid

    @property
    def bytes(self) -> int:
        return self._cells.nbytes

    def make_room(self, groups: int) -> None:
        self._cells = grown(self._cells, groups)

    def counts(self, groups: Longs) -> Longs:
        return self._cells[:, _COUNT][groups]


class IntegerSums(_Sums):
    """Of 64-bit or 128-bit integers, such as decimals without their point."""

    def __init__(self, arrow_type: pa.DataType) -> None:
        self._cells = np.zeros((4, 1 + arrow_type.bit_width // 32), np.int64)

    def add(self, groups: Longs, values: pa.Array, removed: int) -> None:
        _add_integers(self._cells, groups, words_of(values), removed)

    def floats(self, groups: Longs) -> Floats:
        return _as_floats(self._cells, groups, 1, 0)

    def integers(self, groups: Longs) -> Grid:
        """Each sum as two words, low then high."""
        sums = np.empty((len(groups), 2), np.int64)
        if not _read_integers(self._cells, groups, sums):
            raise OverflowError("a sum does not fit in 128 bits")
        return sums


class FloatSums(_Sums):
    def __init__(self) -> None:
        self._cells = np.zeros((4, 4), np.int64)
        self._lowest_limb = 0

    def add(self, groups: Longs, values: pa.Array, removed: int) -> None:
        bits = words_of(values)
        done = _add_floats(self._cells, self._lowest_limb, groups, bits, removed, 0)
        if done < len(groups):
            self._reach(bits[done:])
            _add_floats(self._cells, self._lowest_limb, groups, bits, removed, done)

    def floats(self, groups: Longs) -> Floats:
        return _as_floats(self._cells, groups, 4, _LEAST_EXPONENT + 32 * self._lowest_limb)

    def _reach(self, bits: Longs) -> None:
        exponents = bits[bits << 1 != 0] >> 52 & 0x7FF
        limbs = np.maximum(exponents[exponents < 0x7FF] - 1, 0) >> 5
        width = self._cells.shape[1] - 4
        present = self._lowest_limb if width else int(limbs.min())
        lowest, highest = min(present, int(limbs.min())), max(present + width, int(limbs.max()) + 3)
        cells = np.zeros((len(self._cells), 4 + highest - lowest), np.int64)
        cells[:, :4] = self._cells[:, :4]
        cells[:, 4 + present - lowest :][:, :width] = self._cells[:, 4:]
        self._cells, self._lowest_limb = cells, lowest


def _as_floats(cells: Grid, groups: Longs, first_limb: int, exponent: int) -> Floats:
    sums = np.empty(len(groups), np.float64)
    _read_floats(cells, groups, first_limb, exponent, sums)
    return sums


@kernel
def _add_integers(cells: Grid, groups: Longs, words: ArrowLongs, removed: int) -> None:
    wide = cells.shape[1] == 5
    for row in range(len(groups)):
        group, weight = groups[row], -1 if row < removed else 1
        cells[group, _COUNT] += weight
        top, limb = words[row], 1
        if wide:
            cells[group, 1] += weight * (words[2 * row] & LOW_32)
            cells[group, 2] += weight * (words[2 * row] >> 32 & LOW_32)
            top, limb = words[2 * row + 1], 3
        cells[group, limb] += weight * (top & LOW_32)
        cells[group, limb + 1] += weight * (top >> 32)


@kernel
def _add_floats(cells: Grid, lowest_limb: int, groups: Longs, values: ArrowLongs, removed: int, start: int) -> int:
    for row in range(start, len(groups)):
        prefetch(cells, groups[min(row + AHEAD, len(groups) - 1)] * cells.shape[1] + 4)
        group, bits, weight = groups[row], values[row], -1 if row < removed else 1
        exponent, digits = bits >> 52 & 0x7FF, bits & (1 << 52) - 1
        if exponent == 0x7FF:
            cells[group, _NANS if digits else _MINUS_INFINITIES if bits < 0 else _INFINITIES] += weight
        elif exponent or digits:
            if exponent:
                digits, exponent = digits | 1 << 52, exponent - 1
            limb, shift = 4 + (exponent >> 5) - lowest_limb, exponent & 31
            if limb < 4 or limb + 3 > cells.shape[1]:
                return row
            sign, upper = -weight if bits < 0 else weight, digits >> (32 - shift)
            cells[group, limb] += sign * (digits << shift & LOW_32)
            cells[group, limb + 1] += sign * (upper & LOW_32)
            cells[group, limb + 2] += sign * (upper >> 32)
        cells[group, _COUNT] += weight
    return len(groups)


@inlined
def _power_of_two(exponent: int) -> float:
    return float(np.int64(exponent + 1023 << 52).view(np.float64))


@kernel
def _read_floats(cells: Grid, groups: Longs, first_limb: int, exponent: int, sums: Floats) -> None:
    for row in range(len(groups)):
        prefetch(cells, groups[min(row + AHEAD, len(groups) - 1)] * cells.shape[1] + 4)
        group, carry = groups[row], 0
        for limb in range(first_limb, cells.shape[1]):
            carry = (carry + cells[group, limb]) >> 32
        sign, carry = -1 if carry < 0 else 1, 0
        # The magnitude's digits are added from the lowest up, so a sum that a float can hold comes out exactly.
        running, total, top = 0.0, 0.0, 0
        for limb in range(first_limb, cells.shape[1] + 1):
            carry += sign * cells[group, limb] if limb < cells.shape[1] else 0
            running = running / (1 << 32) + (carry & LOW_32)
            if carry & LOW_32:
                total, top = running, exponent + 32 * (limb - first_limb)
            carry >>= 32
        sums[row] = sign * total * _power_of_two(top >> 1) * _power_of_two(top - (top >> 1))
        if first_limb > _NANS:
            if cells[group, _NANS] or (cells[group, _INFINITIES] and cells[group, _MINUS_INFINITIES]):
                sums[row] = math.nan
            elif cells[group, _INFINITIES] or cells[group, _MINUS_INFINITIES]:
                sums[row] = math.inf if cells[group, _INFINITIES] else -math.inf


@kernel
def _read_integers(cells: Grid, groups: Longs, sums: Grid) -> bool:
    for row in range(len(groups)):
        carry = 0
        sums[row, 0] = sums[row, 1] = 0
        for limb in range(4):
            carry += cells[groups[row], 1 + limb] if 1 + limb < cells.shape[1] else 0
            sums[row, limb >> 1] |= (carry & LOW_32) << 32 * (limb & 1)
            carry >>= 32
        if carry != sums[row, 1] >> 63:
            return False
    return True
