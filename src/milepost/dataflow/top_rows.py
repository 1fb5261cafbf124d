"""The first N rows of each group. It keeps every row, so that one which leaves the first N is replaced by the next."""

import numpy as np

from milepost.columns.delta import Delta, combined
from milepost.columns.extremes import Split
from milepost.columns.id_sets import without
from milepost.columns.key_index import KeyIndex
from milepost.columns.tally import Tally
from milepost.dataflow.operator import Operator
from milepost.sql import plan


class TopRows(Operator):
    def __init__(self, step: plan.TopRows) -> None:
        self._keys, self._count = step.keys, step.count
        self._index = KeyIndex(step.inputs[0].types[: step.keys])
        self._sizes, self._split = Tally(), Split(step.types, step.order, bare=False)
        self._rows = 0

    @property
    def rows(self) -> int:
        return self._rows

    @property
    def bytes(self) -> int:
        return self._index.bytes + self._split.bytes

    def step(self, port: int, delta: Delta) -> Delta:
        split, rows = self._split, delta._replace(columns=delta.columns[self._keys :])
        groups = self._index.locate(delta.columns[: self._keys], len(delta.ids), add=True)
        touched, _, _, sizes = self._sizes.add(groups, delta.removed, self._index.id_limit)
        self._rows += len(delta.ids) - 2 * delta.removed
        were_in = np.flatnonzero(split.in_front[delta.old_ids])

        split.make_room(self._index.id_limit)
        split.update(groups, rows)
        moved = without(split.cut(touched, np.minimum(sizes, self._count)), delta.new_ids)
        self._index.release(touched[sizes == 0])

        are_in = delta.removed + np.flatnonzero(split.in_front[delta.new_ids])
        moved = moved[np.argsort(split.in_front[moved], kind="stable")]
        others = Delta(split.rows(moved), moved, len(moved) - int(split.in_front[moved].sum()))
        return combined([rows.take(np.concatenate((were_in, are_in))), others])
