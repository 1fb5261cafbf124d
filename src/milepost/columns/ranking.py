"""The rows at a range of ranks in an order, kept as rows come and go.

Only a band around the range is sorted. Rows before it are counted, and rows after it are merely stored, so most
changes cost one comparison. When the range drifts out of the band, one pass over all rows finds a wider one.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta
from milepost.columns.native import NO_IDS, Bytes, Longs, grown
from milepost.columns.ordering import NO_MARK, Ordering, SortColumn, mark
from milepost.columns.records import Layout
from milepost.columns.row_store import RowStore

_ABSENT, _BEFORE, _IN_BAND = 0, 1, 2
_SAMPLE = 2048


class Ranking:
    def __init__(self, types: Sequence[pa.DataType], by: Sequence[SortColumn], first: int, last: int) -> None:
        self.rows = 0
        self._first, self._last = first, last
        self._layout = Layout(types)
        self._ordering = Ordering(self._layout, by)
        self._store = RowStore()
        self._sides: Bytes = np.zeros(8, np.uint8)
        self._band: Longs | None = None  # none while rows are loaded in bulk
        self._before = 0
        self._low = self._high = NO_MARK
        self._slack = 64
        self._random = np.random.default_rng(0)

    @property
    def bytes(self) -> int:
        return self._store.bytes

    @property
    def id_limit(self) -> int:
        return len(self._sides)

    def update(self, delta: Delta) -> Longs:
        """Takes in a delta, and gives the ids whose rows it really changed, added or removed."""
        store, ids = self._store, delta.new_ids
        moved, stored, growth = store.revise(ids, self._layout.pack(delta.new_columns, len(ids)), delta.old_ids)
        self.rows += growth
        self._sides = grown(self._sides, len(store.addresses))
        if self._band is not None and len(moved):
            self._before -= int(np.count_nonzero(self._sides[moved] == _BEFORE))
            self._sides[moved] = _ABSENT
            staying = self._band[self._sides[self._band] == _IN_BAND]
            entering = self._place(stored)
            self._band = self._ordering.merged(store, staying, entering) if len(entering) else staying
            self._trim()
        return moved

    def ids(self) -> Longs:
        """The rows of the range, in order."""
        first, last = min(self._first, self.rows), min(self._last, self.rows)
        if first == last:
            return NO_IDS
        margin = 4
        while self._band is None or not self._before <= first <= last <= self._before + len(self._band):
            self._find_band(first, last, margin)
            margin *= 4
        return self._band[first - self._before : last - self._before]

    def read(self, ids: Longs, columns: Sequence[int]) -> list[pa.Array]:
        return self._layout.unpack(self._store.get(ids), columns)

    def _place(self, ids: Longs) -> Longs:
        """Notes each row's side of the band, and gives those in it, sorted."""
        sides = self._sides[ids] = self._ordering.sides(self._store, ids, self._low, self._high)
        self._before += int(np.count_nonzero(sides == _BEFORE))
        return self._ordering.sorted(self._store, ids[sides == _IN_BAND])

    def _find_band(self, first: int, last: int, margin: int) -> None:
        """Takes its marks from a sample, so it may miss; the caller then asks again with a wider margin."""
        ids = self._store.ids()
        if self._band is not None:  # slack doubles with each pass, which spreads the passes' cost over the changes
            self._slack = min(2 * self._slack, max(self.rows // 8, 64))
        self._slack = max(self._slack, self.rows // 512)
        self._low = self._high = NO_MARK
        if self.rows > _SAMPLE:
            sample = self._ordering.sorted(self._store, ids[self._random.integers(0, len(ids), _SAMPLE)])
            low, high = (max(rank, 0) * _SAMPLE // self.rows for rank in (first - self._slack, last + self._slack))
            low, high = low - margin * int(low**0.5 / 2 + 1), high + margin * int(high**0.5 / 2 + 1)
            self._low = mark(self._store, sample[low]) if low > 0 else NO_MARK
            self._high = mark(self._store, sample[high]) if high < _SAMPLE else NO_MARK
        self._sides[:], self._before = _ABSENT, 0
        self._band = self._place(ids)
        self._trim()

    def _trim(self) -> None:
        assert self._band is not None
        band = self._band
        keep_to = max(self._last - self._before, 0) + self._slack
        if len(band) > keep_to + self._slack:
            self._sides[band[keep_to:]] = _ABSENT
            band, self._high = band[:keep_to], mark(self._store, band[keep_to - 1])
        keep_from = min(self._first - self._before, len(band)) - self._slack
        if keep_from > self._slack:
            self._sides[band[:keep_from]] = _BEFORE
            self._before += keep_from
            band, self._low = band[keep_from:], mark(self._store, band[keep_from])
        self._band = band
