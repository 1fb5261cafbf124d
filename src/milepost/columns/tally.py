"""A count of rows for each dense id."""

from typing import NamedTuple

import numpy as np

from milepost.columns.heap import AHEAD
from milepost.columns.native import Grid, Ints, Longs, grown, kernel, prefetch


class Touched(NamedTuple):
    """The ids that a delta named, each once."""

    ids: Longs
    rows: Longs  # the first row of the delta that named it
    before: Longs
    after: Longs


class Tally:
    def __init__(self) -> None:
        self._cells: Ints = np.zeros(16, np.int32)  # pairs: the count, and its position + 1 among the touched

    @property
    def bytes(self) -> int:
        return self._cells.nbytes

    def make_room(self, id_limit: int) -> None:
        self._cells = grown(self._cells, 2 * id_limit)

    def add(self, ids: Longs, removed: int, id_limit: int) -> Touched:
        """Takes one away for each of the first `removed` ids, and adds one for each other."""
        self.make_room(id_limit)
        touched = np.empty((4, min(len(ids), id_limit)), np.int64)
        count = _add(self._cells, ids, removed, touched)
        return Touched(*touched[:, :count])

    def write(self, ids: Longs, counts: Longs) -> None:
        self._cells[2 * ids] = counts

    def read(self, ids: Longs) -> Longs:
        return self._cells[2 * ids].astype(np.int64)


@kernel
def _add(cells: Ints, ids: Longs, removed: int, touched: Grid) -> int:
    count, last = 0, len(ids) - 1
    for row in range(len(ids)):
        prefetch(cells, 2 * ids[min(row + AHEAD, last)])
        cell = 2 * ids[row]
        if not cells[cell + 1]:
            touched[0, count], touched[1, count], touched[2, count] = ids[row], row, cells[cell]
            count += 1
            cells[cell + 1] = count
        cells[cell] += -1 if row < removed else 1
    for index in range(count):
        cell = 2 * touched[0, index]
        touched[3, index] = cells[cell]
        cells[cell + 1] = 0
    return count
