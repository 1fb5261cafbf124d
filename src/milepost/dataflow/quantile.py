"""Exact medians and percentiles. Each group's values are kept in two heaps that meet at the wanted rank."""

from fractions import Fraction

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta
from milepost.columns.extremes import Split
from milepost.columns.native import Longs
from milepost.columns.ordering import SortColumn


class Quantile:
    """Gives the value at the rank, or with `between` the lower of the two that SQL interpolates between."""

    def __init__(self, arrow_type: pa.DataType, fraction: Fraction, between: bool) -> None:
        self.split = Split([arrow_type], [SortColumn(0)], bare=True)
        self._fraction, self._between = fraction, between

    @property
    def bytes(self) -> int:
        return self.split.bytes

    def make_room(self, groups: int) -> None:
        self.split.make_room(groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        self.split.update(groups, delta)
        touched = np.unique(groups)
        sizes = self.split.sizes(touched)
        if self._between:
            ranks = np.floor((sizes - 1) * float(self._fraction)).astype(np.int64) + 1
        else:
            ranks = -(-sizes * self._fraction.numerator // self._fraction.denominator)
        self.split.cut(touched, np.minimum(np.maximum(ranks, 1), sizes))

    def read(self, groups: Longs) -> pa.Array:
        return self.split.last_of_front(groups)


class NextValue:
    """The value after a quantile's, which keeps it."""

    bytes = 0

    def __init__(self, quantile: Quantile) -> None:
        self._split = quantile.split

    def make_room(self, groups: int) -> None:
        pass

    def update(self, groups: Longs, delta: Delta) -> None:
        pass

    def read(self, groups: Longs) -> pa.Array:
        return self._split.first_of_back(groups)
