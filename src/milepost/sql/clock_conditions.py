"""Conditions that compare a row's value with something that only the clock moves, such as `now() - INTERVAL 1 HOUR`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from milepost.sql.database import as_user_errors, cursor
from milepost.sql.logical import NOW, symbol_of, symbols_in
from milepost.sql.plan import NotIncremental
from milepost.sql.symbols import Symbols
from milepost.sql.syntax import Node, arguments, expression, expression_sql, function_name
from milepost.sql.types import TIMESTAMPTZ

# Whether the left side must be above the right, and whether equal will do.
_COMPARISONS = {
    "COMPARE_GREATERTHAN": [(True, False)],
    "COMPARE_GREATERTHANOREQUALTO": [(True, True)],
    "COMPARE_LESSTHAN": [(False, False)],
    "COMPARE_LESSTHANOREQUALTO": [(False, True)],
    "COMPARE_EQUAL": [(True, True), (False, True)],
}
_OTHER_USE = "a use of the clock other than comparing a row's value with it"


class ClockCondition(NamedTuple):
    value: Node
    bound: Node
    keeps_above: bool
    inclusive: bool


def reads_clock(node: Node) -> bool:
    return NOW in symbols_in([node])


def refuse_clock(nodes: Sequence[Node]) -> None:
    if any(map(reads_clock, nodes)):
        raise NotIncremental(_OTHER_USE)


def clock_conditions(condition: Node, symbols: Symbols) -> Iterator[ClockCondition]:
    if condition["type"] == "COMPARE_BETWEEN":
        sides = [
            (condition["input"], condition["lower"], True, True),
            (condition["input"], condition["upper"], False, True),
        ]
    else:
        sides = [(condition["left"], condition["right"], *test) for test in _COMPARISONS.get(condition["type"], ())]
    if not sides:
        raise NotIncremental(_OTHER_USE)
    for left, right, above, inclusive in sides:
        if symbols_in([left]) in ([], [NOW]):
            left, right, above = right, left, not above
        if reads_clock(left):
            left, right, above = _from_difference(left, right, above, symbols)
        if reads_clock(left) or symbols_in([right]) not in ([], [NOW]):
            raise NotIncremental(_OTHER_USE)
        value, bound = symbols.unified([left, right])
        if symbols.types_of([value])[0] not in (TIMESTAMPTZ, "TIMESTAMP", "DATE", "BIGINT", "DOUBLE"):
            raise NotIncremental(_OTHER_USE)
        yield ClockCondition(value, bound, above, inclusive)


def _from_difference(difference: Node, span: Node, above: bool, symbols: Symbols) -> tuple[Node, Node, bool]:
    """`now() - t > span` as `t < now() - span`. They differ for spans of a day, where a day is not 24 hours."""
    terms = arguments(difference) if function_name(difference) == "-" else []
    if symbols_in([span]) or symbols.types_of([*terms, span]) != [TIMESTAMPTZ, TIMESTAMPTZ, "INTERVAL"]:
        raise NotIncremental(_OTHER_USE)
    sql = expression_sql(span)
    with as_user_errors(), cursor() as session:
        ((seconds, months),) = session.execute(f"SELECT epoch({sql}), 12 * year({sql}) + month({sql})").fetchall()
    if seconds is None or months or (abs(seconds) > 21 * 3600 and symbols.zone != "UTC"):
        raise NotIncremental("a difference from now() of about a day or more; write `t < now() - INTERVAL ...` instead")
    if symbol_of(terms[0]) == NOW:
        return terms[1], expression("$now - $span", now=terms[0], span=span), not above
    if symbol_of(terms[1]) == NOW:
        return terms[0], expression("$now + $span", now=terms[1], span=span), above
    raise NotIncremental(_OTHER_USE)
