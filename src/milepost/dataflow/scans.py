"""The scans of one object. They share its deltas, and the statements that evaluate their expressions."""

import time
from collections.abc import Mapping, Sequence
from functools import partial

import pyarrow as pa

from milepost.columns.delta import Delta
from milepost.dataflow.node import Node
from milepost.dataflow.operator import OverBudget
from milepost.limits import Limits
from milepost.sql import plan
from milepost.sql.evaluator import Evaluator

_SCANS_A_STATEMENT = 64  # opening or closing a view prepares its statement again


class Scans:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._statements: list[_Statement] = []
        self._columns: list[int] | None = None

    def __bool__(self) -> bool:
        return bool(self._statements)

    @property
    def columns(self) -> list[int]:
        """The fields that any of them reads."""
        if self._columns is None:
            projections = [_projection(node) for statement in self._statements for node in statement.nodes]
            self._columns = sorted(
                {c for p in projections for each in (p.where, *p.outputs) if each for c in each.reads}
            )
        return self._columns

    def add(self, node: Node) -> None:
        self._columns = None
        for index, statement in enumerate(self._statements):
            ours, theirs = _projection(node), _projection(statement.nodes[0])
            if len(statement.nodes) < _SCANS_A_STATEMENT and (ours.zone, ours.source) == (theirs.zone, theirs.source):
                self._statements[index] = _Statement([*statement.nodes, node])
                return
        self._statements.append(_Statement([node]))

    def remove(self, node: Node) -> None:
        self._columns = None
        others = (_Statement([n for n in s.nodes if n is not node]) if node in s.nodes else s for s in self._statements)
        self._statements = [statement for statement in others if statement.nodes]

    def push(self, columns: Sequence[int], delta: Delta) -> None:
        by_field = dict(zip(columns, delta.columns, strict=True))
        for statement in self._statements:
            start = time.thread_time()
            try:
                deltas = statement.evaluate(by_field, delta)
                if (spent := time.thread_time() - start) > self._limits.max_step_seconds:
                    raise OverBudget
            except Exception:  # find whose expression it was
                for node in statement.nodes:
                    node.run(partial(_evaluate_alone, node, by_field, delta))
                continue
            for node, own in zip(statement.nodes, deltas, strict=True):
                node.seconds += spent / len(deltas)
                node.run(partial(Delta, *own))


class _Statement:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes = nodes
        self._evaluator: Evaluator | None = None

    def evaluate(self, columns: Mapping[int, pa.Array], delta: Delta) -> list[Delta]:
        self._evaluator = self._evaluator or Evaluator([_projection(node) for node in self.nodes])
        return self._evaluator.run(columns, delta)


def _evaluate_alone(node: Node, columns: Mapping[int, pa.Array], delta: Delta) -> Delta:
    return _Statement([node]).evaluate(columns, delta)[0]


def _projection(node: Node) -> plan.Projection:
    assert isinstance(node.step, plan.Scan)
    return node.step.projection
