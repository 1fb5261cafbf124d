"""Exact medians and percentiles. Each group's values are kept in two heaps that meet at the wanted rank."""

from fractions import Fraction

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of, widened, words_of
from milepost.columns.extremes import Split
from milepost.columns.id_sets import distinct
from milepost.columns.native import Floats, Longs
from milepost.columns.ordering import SortColumn
from milepost.dataflow.exact import exact_product, exact_sum


class Quantile:
    """Gives the value at the rank, or with `between` the point between two, rounded as DuckDB rounds it."""

    def __init__(self, arrow_type: pa.DataType, fraction: Fraction, between: bool) -> None:
        self._split = Split([arrow_type], [SortColumn(0)], bare=True)
        self._fraction, self._between = fraction, between

    @property
    def bytes(self) -> int:
        return self._split.bytes

    def make_room(self, groups: int) -> None:
        self._split.make_room(groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        self._split.update(groups, delta)
        touched = distinct(groups)
        sizes = self._split.sizes(touched)
        if self._between:
            ranks = np.floor((sizes - 1) * float(self._fraction)).astype(np.int64) + 1
        else:
            ranks = -(-sizes * self._fraction.numerator // self._fraction.denominator)
        self._split.cut(touched, np.minimum(np.maximum(ranks, 1), sizes))

    def read(self, groups: Longs) -> pa.Array:
        below = self._split.last_of_front(groups)
        if not self._between:
            return below
        low, high = _as_floats(below), _as_floats(self._split.first_of_back(groups))
        sizes = self._split.sizes(groups)
        share = ((sizes - 1) * float(self._fraction) % 1).astype(np.float64)
        with np.errstate(all="ignore"):
            step, step_rest = exact_product(high - low, share)
            point, point_rest = exact_sum(low, step)
            point += point_rest + step_rest
            point = np.where(share == 0, low, np.where(np.isfinite(point), point, low * (1 - share) + high * share))
        if not pa.types.is_decimal(below.type):
            return column_of(pa.float64(), point, sizes > 0)
        units = np.where(share == 0, words_of(below)[::2], point.astype(np.int64))
        return column_of(below.type, widened(units), sizes > 0)


def _as_floats(column: pa.Array) -> Floats:
    """A decimal as its count of smallest units. What a null gives has no meaning."""
    words = words_of(column)
    return (
        words.view(np.float64)
        if column.type == pa.float64()
        else words[:: column.type.bit_width // 64].astype(np.float64)
    )
