"""Gives dense ids to the rows that pass a filter, so that what follows takes memory for those rows alone.

It keeps a pair of ids for each such row, until the row goes.
"""

import pyarrow as pa

from milepost.columns.delta import Delta, column_of
from milepost.columns.id_sets import without
from milepost.columns.key_index import KeyIndex
from milepost.dataflow.operator import Operator


class Renumber(Operator):
    def __init__(self) -> None:
        self._index = KeyIndex([pa.int64()])

    @property
    def rows(self) -> int:
        return len(self._index)

    @property
    def bytes(self) -> int:
        return self._index.bytes

    def step(self, port: int, delta: Delta) -> Delta:
        ids = self._index.locate([column_of(pa.int64(), delta.ids)], len(delta.ids), add=True)
        if delta.removed:
            self._index.release(without(ids[: delta.removed], ids[delta.removed :]))
        return delta._replace(ids=ids)
