"""Sorts a join's conditions: equal keys, filters of one side, tests of a pair, and filters of the result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from milepost.sql import plan
from milepost.sql.aggregates import comparable
from milepost.sql.logical import NOW, Joined, Relation, symbols_in
from milepost.sql.symbols import Symbols
from milepost.sql.syntax import Node
from milepost.sql.types import is_nested


@dataclass
class JoinParts:
    left_keys: list[Node] = field(default_factory=list)
    right_keys: list[Node] = field(default_factory=list)
    left: list[Node] = field(default_factory=list)
    right: list[Node] = field(default_factory=list)
    residual: list[Node] = field(default_factory=list)
    after: list[Node] = field(default_factory=list)


def split_join(joined: Joined, where: Sequence[Node], symbols: Symbols) -> JoinParts:
    parts, kind = JoinParts(), joined.kind
    for condition in [*joined.conditions, *(where if kind == "inner" else ())]:
        if kind != "full" and _within(condition, joined.right):
            parts.right.append(condition)
        elif kind in ("inner", "semi") and _within(condition, joined.left):
            parts.left.append(condition)
        elif pair := _key_pair(condition, joined, symbols):
            parts.left_keys.append(pair[0])
            parts.right_keys.append(pair[1])
        else:
            (parts.residual if condition in joined.conditions else parts.after).append(condition)
    for condition in () if kind == "inner" else where:
        (parts.left if kind != "full" and _within(condition, joined.left) else parts.after).append(condition)
    if not parts.left_keys:
        raise plan.NotIncremental("a join without an equality between its two sides")
    return parts


def unique_on(step: plan.Step, keys: int) -> bool:
    """Whether the step's first columns are known to tell its rows apart."""
    columns = set(range(keys))
    while isinstance(step, plan.Scan | plan.Project | plan.Renumber):
        if not isinstance(step, plan.Renumber):
            plain = (step.projection.outputs[position].column for position in columns)
            columns = {position for position in plain if position is not None}
        if isinstance(step, plan.Scan):
            return bool(step.object.key) and {step.object.field_names[c] for c in columns} >= set(step.object.key)
        (step,) = step.inputs
    return isinstance(step, plan.Grouping) and columns >= set(range(step.keys))


def _within(node: Node, side: Relation) -> bool:
    return set(symbols_in([node])) <= {*side.symbols, NOW}


def _key_pair(condition: Node, joined: Joined, symbols: Symbols) -> list[Node] | None:
    if condition["type"] != "COMPARE_EQUAL" or NOW in symbols_in([condition]):
        return None
    for pair in ([condition["left"], condition["right"]], [condition["right"], condition["left"]]):
        if all(
            symbols_in([node]) and _within(node, side)
            for node, side in zip(pair, (joined.left, joined.right), strict=True)
        ):
            pair = symbols.unified(pair)
            (kind,) = set(symbols.types_of(pair))
            return None if is_nested(kind) else [comparable(node, kind) for node in pair]
    return None
