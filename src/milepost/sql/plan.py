"""A live view as a chain of steps. Each step reads the columns that the one before gives."""

from typing import Literal, NamedTuple

import pyarrow as pa

from milepost.columns.ordering import SortColumn
from milepost.errors import Invalid
from milepost.sql.types import Column

Function = Literal["count", "sum", "avg", "min", "max"]


class Expression(NamedTuple):
    sql: str
    type: pa.DataType
    reads: frozenset[int]
    column: int | None = None  # set if it is just that input column, which needs no evaluation


class Projection(NamedTuple):
    source: pa.Schema
    where: Expression | None
    outputs: tuple[Expression, ...]


class Aggregate(NamedTuple):
    function: Function
    argument: int | None  # none for count(*)
    distinct: bool
    type: pa.DataType


class Grouping(NamedTuple):
    """The first `keys` input columns name a group. It gives those, and then the aggregates."""

    inputs: tuple[pa.DataType, ...]
    keys: int
    aggregates: tuple[Aggregate, ...] = ()


class Plan(NamedTuple):
    table: str
    zone: str
    scan: Projection
    steps: tuple[Projection | Grouping, ...]
    types: tuple[pa.DataType, ...]  # of the last step: the view's columns, then any that it only sorts by
    order: tuple[SortColumn, ...]
    offset: int
    limit: int | None
    columns: tuple[Column, ...]
    restore: Projection | None  # gives lists and structs their types back


def not_live(what: str) -> Invalid:
    return Invalid(f"A live view cannot use {what}. One-off SQL can: see `milepost query`.", "not_live")
