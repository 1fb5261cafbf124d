"""Variance, from the exact sums of the values and of their squares.

The usual formula loses every digit when values are large and close together. Here the sums are exact and the
subtraction is done with twice a float's precision, so taking a value out leaves no trace of it.
"""

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of, words_of
from milepost.columns.native import Floats, Longs
from milepost.columns.sums import FloatSums
from milepost.dataflow.exact import exact_product


class Variance:
    def __init__(self, of_sample: bool) -> None:
        self._values, self._squares = FloatSums(), FloatSums()
        self._lost_degrees = int(of_sample)

    @property
    def bytes(self) -> int:
        return self._values.bytes + self._squares.bytes

    def make_room(self, groups: int) -> None:
        self._values.make_room(groups)
        self._squares.make_room(groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        values = words_of(delta.columns[0]).view(np.float64)
        self._values.add(groups, delta.columns[0], delta.removed)
        with np.errstate(all="ignore"):
            for part in exact_product(values, values):
                self._squares.add(groups, column_of(pa.float64(), part), delta.removed)

    def read(self, groups: Longs) -> pa.Array:
        counts = self._values.counts(groups).astype(np.float64)
        defined = counts > self._lost_degrees
        with np.errstate(all="ignore"):
            (total, total_rest), (squares, squares_rest) = (
                _read_twice(s, groups) for s in (self._values, self._squares)
            )
            (first, first_rest), (second, second_rest) = exact_product(counts, squares), exact_product(total, total)
            rest = (first_rest - second_rest) + (counts * squares_rest - 2 * total * total_rest)
            spread = np.where(counts > 1, (first - second) + rest, 0)
            spread[spread < first * 2.0**-100] = 0  # below what is known, so the values are all equal
            variances = spread / (counts * (counts - self._lost_degrees))
        if not np.isfinite(variances[defined]).all():
            raise OverflowError("a variance is out of range")
        return column_of(pa.float64(), variances, defined)


def _read_twice(sums: FloatSums, groups: Longs) -> tuple[Floats, Floats]:
    """Each sum as a float, and what that float leaves out."""
    rounded = sums.floats(groups)
    column = column_of(pa.float64(), rounded)
    sums.add(groups, column, removed=len(groups))
    rest = sums.floats(groups)
    sums.add(groups, column, removed=0)
    return rounded, rest
