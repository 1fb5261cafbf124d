"""Inner, left, full, semi and anti joins on equal keys, with any further condition.

A change on one side meets the other side as it stands, so the two sides' changes may come in any order.
It keeps each side's rows, listed by key, and for a side whose unmatched rows matter, each row's count of matches.
A key is freed when neither side has it. A null key matches nothing.

Where a left row has at most one row in the result, that row has its id. Otherwise each pair is given one.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from milepost.columns.delta import Delta, combined, valid_rows
from milepost.columns.key_index import KeyIndex
from milepost.columns.members import Members, Rows
from milepost.columns.native import LOW_32, Ints, Longs, grown
from milepost.columns.tally import Tally
from milepost.dataflow.operator import Operator, OverBudget, Rebuild
from milepost.dataflow.project import Project
from milepost.dataflow.renumber import Renumber
from milepost.limits import Limits
from milepost.sql import plan

_LEFT, _RIGHT = 0, 1
_REPLAY_ROWS = 1 << 15


class _Side:
    def __init__(self, types: Sequence[pa.DataType], counts_matches: bool) -> None:
        self.types, self.rows, self.members = types, Rows(types), Members()
        self.keys: Ints = np.zeros(8, np.int32)  # by row id
        self.matches = Tally() if counts_matches else None
        self.count = 0

    def update(self, keys: Longs, delta: Delta) -> None:
        self.members.update(keys, delta.ids, delta.removed)
        self.rows.update(delta)
        self.keys = grown(self.keys, len(self.rows.store.addresses))
        self.keys[delta.new_ids] = keys[delta.removed :]
        self.count += len(delta.ids) - 2 * delta.removed
        if self.matches:
            self.matches.make_room(len(self.keys))


class Join(Operator):
    can_replay = True

    def __init__(self, step: plan.Join, limits: Limits) -> None:
        left, right = (each.types for each in step.inputs)
        self._kind, self._keys, self._unique, self._limits = step.kind, step.keys, step.unique, limits
        self._index = KeyIndex(left[: step.keys])
        self._sides = _Side(left[step.keys :], step.kind != "inner"), _Side(right[step.keys :], step.kind == "full")
        self._condition = Project(step.condition) if step.condition else None
        self._gives_pairs = step.kind not in ("semi", "anti")
        self._pair_ids = Renumber() if self._gives_pairs and (step.kind == "full" or not step.unique) else None

    @property
    def rows(self) -> int:
        return sum(side.count for side in self._sides)

    @property
    def bytes(self) -> int:
        sides = sum(side.rows.store.bytes + side.members.bytes + side.keys.nbytes for side in self._sides)
        return sides + self._index.bytes + (self._pair_ids.bytes if self._pair_ids else 0)

    def step(self, port: int, delta: Delta) -> Delta:
        own, other = self._sides[port], self._sides[1 - port]
        keys = self._locate(delta)
        rows = delta._replace(columns=delta.columns[self._keys :])
        parts, partners, matches = self._meet(port, rows, keys)
        own.update(keys, rows)
        if own.matches:
            own.matches.write(rows.new_ids, matches[rows.removed :])
        if other.matches:
            ids, _, before, after = other.matches.add(partners.ids, partners.removed, len(other.keys))
            gained, lost = ids[(before == 0) & (after > 0)], ids[(before > 0) & (after == 0)]
            old, new = (lost, gained) if self._kind == "semi" else (gained, lost)
            ids = np.concatenate((old, new))
            parts.append(self._alone(1 - port, Delta(other.rows.read(ids), ids, len(old))))
        if port == _RIGHT and self._unique and own.members.sizes(keys).max(initial=0) > 1:
            raise Rebuild  # a key has moved to another row, and its two halves came in different chunks
        left = keys[: delta.removed]
        self._index.release(left[(left >= 0) & (own.members.sizes(left) + other.members.sizes(left) == 0)])
        return self._numbered(parts)

    def replay(self) -> Iterator[Delta]:
        for port, side in enumerate(self._sides[: 1 + (self._kind == "full")]):
            held = side.rows.store.ids()
            if port == _RIGHT and side.matches:
                held = held[side.matches.read(held) == 0]
            for first in range(0, len(held), _REPLAY_ROWS):
                ids = held[first : first + _REPLAY_ROWS]
                parts, _, _ = self._meet(port, Delta(side.rows.read(ids), ids), side.keys[ids].astype(np.int64))
                yield self._numbered(parts)

    def _locate(self, delta: Delta) -> Longs:
        columns = delta.columns[: self._keys]
        if any(column.null_count for column in columns):
            known = np.flatnonzero(np.logical_and.reduce([valid_rows(column) for column in columns]))
            keys = np.full(len(delta.ids), -1)
            keys[known] = self._index.locate([column.take(known) for column in columns], len(known), add=True)
        else:
            keys = self._index.locate(columns, len(delta.ids), add=True)
        for side in self._sides:
            side.members.make_room(self._index.id_limit)
        return keys

    def _meet(self, port: int, rows: Delta, keys: Longs) -> tuple[list[Delta], Delta, Longs]:
        """What these rows give in the result, the other side's rows that they match, and how many each matches."""
        own, other = self._sides[port], self._sides[1 - port]
        sizes = other.members.sizes(keys)
        if not self._gives_pairs and not self._condition and port == _LEFT:
            return [self._alone(port, rows.take(np.flatnonzero((sizes > 0) == (self._kind == "semi"))))], rows, sizes
        if (total := int(sizes.sum())) > self._limits.max_step_rows:
            raise OverBudget(f"a join that one change gave more pairs than {self._limits.describe('max_step_rows')}")
        positions, partners = other.members.gather(keys, total)
        pairs = rows if total == len(keys) and sizes.all() else rows.take(positions)
        columns = [pairs.columns, other.rows.read(partners)]
        pairs = Delta([*columns[port], *columns[1 - port]], pairs.ids, pairs.removed)
        if self._condition:
            kept = self._condition.evaluate(pairs._replace(ids=np.arange(total))).ids
            pairs, positions, partners = pairs.take(kept), positions[kept], partners[kept]
            sizes = np.bincount(positions, minlength=len(keys))
        ids = (pairs.ids, partners) if port == _LEFT else (partners, pairs.ids)
        parts = [pairs._replace(ids=self._id_of(*ids))] if self._gives_pairs else []
        if own.matches:
            parts.append(self._alone(port, rows.take(np.flatnonzero((sizes > 0) == (self._kind == "semi")))))
        return parts, Delta([], partners, pairs.removed), sizes

    def _alone(self, port: int, rows: Delta) -> Delta:
        if not self._gives_pairs:
            return rows
        nulls = [pa.nulls(len(rows.ids), arrow_type) for arrow_type in self._sides[1 - port].types]
        if port == _LEFT:
            return Delta([*rows.columns, *nulls], self._id_of(rows.ids, -1), rows.removed)
        return Delta([*nulls, *rows.columns], self._id_of(-1, rows.ids), rows.removed)

    def _id_of(self, left: Longs | int, right: Longs | int) -> Longs:
        return np.asarray(left << 32 | right & LOW_32 if self._pair_ids else left, np.int64)

    def _numbered(self, parts: Sequence[Delta]) -> Delta:
        return self._pair_ids.step(0, combined(parts)) if self._pair_ids else combined(parts)
