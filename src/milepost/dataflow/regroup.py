"""The general operator: runs one SELECT over all rows of the groups that a change touches, and gives the difference.

It serves window functions and the aggregates that have no accumulator. It keeps the rows that it is given, listed by
group, and the rows that it gave. Both go with their group.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, column_of, combined, words_of
from milepost.columns.id_sets import among, distinct
from milepost.columns.key_index import KeyIndex
from milepost.columns.members import Members, Rows
from milepost.dataflow.operator import Operator, OverBudget
from milepost.limits import Limits
from milepost.sql import plan
from milepost.sql.evaluator import Prepared


class Regroup(Operator):
    can_replay = True

    def __init__(self, step: plan.Regroup, limits: Limits) -> None:
        types = step.inputs[0].types
        self._keys, self._by_row, self._limits = step.keys, step.by_row, limits
        self._index, self._members = KeyIndex(types[: step.keys]), Members()
        self._inputs, self._outputs = Rows(types[step.keys :]), Rows(step.types)
        self._select = Prepared(step.sql, step.source, step.zone)
        self._count = 0

    @property
    def rows(self) -> int:
        return self._count

    @property
    def bytes(self) -> int:
        return self._index.bytes + self._members.bytes + self._inputs.store.bytes + self._outputs.store.bytes

    def step(self, port: int, delta: Delta) -> Delta:
        groups = self._index.locate(delta.columns[: self._keys], len(delta.ids), add=True)
        self._members.make_room(self._index.id_limit)
        self._members.update(groups, delta.ids, delta.removed)
        self._inputs.update(delta._replace(columns=delta.columns[self._keys :]))
        self._count += len(delta.ids) - 2 * delta.removed

        touched = distinct(groups)
        sizes = self._members.sizes(touched)
        if (total := int(sizes.sum())) > self._limits.max_step_rows:
            raise OverBudget(f"groups so large that one change touched over {self._limits.describe('max_step_rows')}")
        positions, ids = self._members.gather(touched, total)
        numbers = (column_of(pa.int64(), each) for each in (touched[positions], ids))
        new_ids, *columns = self._select.run([*numbers, *self._inputs.read(ids)])
        new = Delta(columns, words_of(new_ids).copy() if total else ids)
        self._index.release(touched[sizes == 0])

        old_ids = self._outputs.held(distinct(np.concatenate((delta.old_ids, ids))) if self._by_row else touched)
        old = Delta(self._outputs.read(old_ids), old_ids, len(old_ids))
        changed = self._outputs.update(new._replace(dropped=old_ids))
        return combined([side.take(np.flatnonzero(among(side.ids, changed))) for side in (old, new)])

    def replay(self) -> Iterator[Delta]:
        ids = self._outputs.store.ids()
        yield Delta(self._outputs.read(ids), ids)
