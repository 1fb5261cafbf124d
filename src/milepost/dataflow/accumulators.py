"""The aggregate functions. Each keeps a little state for each group, which is all zeros once the group is empty."""

from typing import Protocol

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of, valid_rows
from milepost.columns.extremes import Extremes
from milepost.columns.key_index import KeyIndex
from milepost.columns.native import Longs
from milepost.columns.sums import FloatSums, IntegerSums
from milepost.columns.tally import Tally
from milepost.dataflow.quantile import Quantile
from milepost.dataflow.variance import Variance
from milepost.sql.plan import Aggregate


class Accumulator(Protocol):
    @property
    def bytes(self) -> int: ...

    def make_room(self, groups: int) -> None: ...

    def update(self, groups: Longs, delta: Delta) -> None:
        """The delta has one column, without nulls, and `groups` gives each row's group."""

    def read(self, groups: Longs) -> pa.Array: ...


def accumulator(aggregate: Aggregate, argument: pa.DataType) -> Accumulator:
    inner: Accumulator
    if aggregate.fraction is not None:
        inner = Quantile(argument, aggregate.fraction, between=aggregate.function == "between")
    elif aggregate.function == "count":
        inner = _Count()
    elif aggregate.function in ("min", "max"):
        inner = Extremes(argument, greatest=aggregate.function == "max")
    elif aggregate.function in ("var_pop", "var_samp"):
        inner = Variance(of_sample=aggregate.function == "var_samp")
    else:
        inner = _Sum(aggregate, argument)
    return _Distinct(inner, argument, aggregate.function != "count") if aggregate.distinct else inner


def without_nulls(groups: Longs, delta: Delta) -> tuple[Longs, Delta]:
    (values,) = delta.columns
    if not values.null_count:
        return groups, delta
    return groups[valid_rows(values)], delta.where(values.is_valid())


class _Count:
    def __init__(self) -> None:
        self._tally, self._groups = Tally(), 0

    @property
    def bytes(self) -> int:
        return self._tally.bytes

    def make_room(self, groups: int) -> None:
        self._groups = groups
        self._tally.make_room(groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        self._tally.add(groups, delta.removed, self._groups)

    def read(self, groups: Longs) -> pa.Array:
        return column_of(pa.int64(), self._tally.read(groups))


class _Sum:
    def __init__(self, aggregate: Aggregate, argument: pa.DataType) -> None:
        self._sums = FloatSums() if argument == pa.float64() else IntegerSums(argument)
        self._type, self._average = aggregate.type, aggregate.function == "avg"
        self._unit = 10.0 ** getattr(argument, "scale", 0)

    @property
    def bytes(self) -> int:
        return self._sums.bytes

    def make_room(self, groups: int) -> None:
        self._sums.make_room(groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        self._sums.add(groups, delta.columns[0], delta.removed)

    def read(self, groups: Longs) -> pa.Array:
        sums, counts = self._sums, self._sums.counts(groups)
        if self._average:
            return column_of(self._type, sums.floats(groups) / (np.maximum(counts, 1) * self._unit), counts > 0)
        values = sums.floats(groups) if isinstance(sums, FloatSums) else sums.integers(groups)
        return column_of(self._type, values, counts > 0)


class _Distinct:
    """Counts the rows of each pair of group and value, and passes on the pairs that appear or vanish."""

    def __init__(self, inner: Accumulator, argument: pa.DataType, needs_values: bool) -> None:
        self._inner, self._needs_values = inner, needs_values
        self._pairs, self._tally = KeyIndex([pa.int32(), argument]), Tally()

    @property
    def bytes(self) -> int:
        return self._pairs.bytes + self._tally.bytes + self._inner.bytes

    def make_room(self, groups: int) -> None:
        self._inner.make_room(groups)

    def read(self, groups: Longs) -> pa.Array:
        return self._inner.read(groups)

    def update(self, groups: Longs, delta: Delta) -> None:
        (values,) = delta.columns
        pairs = self._pairs.locate([column_of(pa.int32(), groups.astype(np.int32)), values], len(groups), add=True)
        touched = self._tally.add(pairs, delta.removed, self._pairs.id_limit)
        vanished = np.flatnonzero(touched.after == 0)
        changed = np.concatenate((vanished, np.flatnonzero(touched.before == 0)))
        if len(changed):
            rows = touched.rows[changed]
            columns = [values.take(rows)] if self._needs_values else []
            self._inner.update(groups[rows], Delta(columns, touched.ids[changed], len(vanished)))
            self._pairs.release(touched.ids[vanished])
