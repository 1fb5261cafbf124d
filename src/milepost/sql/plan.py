"""A live view as a tree of operators. Plans are values: equal ones give equal rows, and so can share their state."""

from dataclasses import dataclass, fields
from fractions import Fraction
from functools import cached_property
from typing import Literal, NamedTuple

import pyarrow as pa

from milepost.columns.ordering import SortColumn
from milepost.definitions.schema import ObjectSchema

Types = tuple[pa.DataType, ...]
Function = Literal["count", "sum", "avg", "min", "max", "var_pop", "var_samp", "ranked", "between"]
JoinKind = Literal["inner", "left", "full", "semi", "anti"]


class NotIncremental(Exception):
    """The view must be rerun. The text completes "because it has ..."."""


class Expression(NamedTuple):
    sql: str
    type: pa.DataType
    reads: frozenset[int]
    column: int | None = None  # set if it is just that input column, which needs no evaluation


class Projection(NamedTuple):
    source: pa.Schema
    zone: str
    where: Expression | None
    outputs: tuple[Expression, ...]

    @property
    def types(self) -> Types:
        return tuple(output.type for output in self.outputs)


class Aggregate(NamedTuple):
    """`ranked` is the value at a fraction of the group; `between` interpolates between the two nearest."""

    function: Function
    argument: int | None  # none for count(*)
    distinct: bool
    type: pa.DataType
    fraction: Fraction | None = None


@dataclass(frozen=True, eq=False)
class Step:
    inputs: tuple["Step", ...]
    types: Types

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Step) and hash(self) == hash(other) and self._parts == other._parts)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _parts(self) -> tuple[object, ...]:
        return type(self), *(getattr(self, field.name) for field in fields(self))

    @cached_property
    def _hash(self) -> int:
        return hash(self._parts)

    @property
    def sparse(self) -> bool:
        """True if its row ids may be far more than its rows."""
        return False


@dataclass(frozen=True, eq=False)
class Scan(Step):
    object: ObjectSchema
    projection: Projection

    @property
    def sparse(self) -> bool:
        return self.projection.where is not None


@dataclass(frozen=True, eq=False)
class Project(Step):
    projection: Projection

    @property
    def sparse(self) -> bool:
        return self.inputs[0].sparse


@dataclass(frozen=True, eq=False)
class Renumber(Step):
    pass


@dataclass(frozen=True, eq=False)
class Grouping(Step):
    """The first `keys` input columns name a group. It gives those, and then the aggregates."""

    keys: int
    aggregates: tuple[Aggregate, ...]


@dataclass(frozen=True, eq=False)
class Join(Step):
    """The first `keys` columns of each input must be equal. It gives the other columns of both."""

    kind: JoinKind
    keys: int
    condition: Projection | None  # what else must hold of a pair
    unique: bool  # no two rows of the right input have the same key


@dataclass(frozen=True, eq=False)
class Union(Step):
    @property
    def sparse(self) -> bool:
        return any(step.sparse for step in self.inputs)


@dataclass(frozen=True, eq=False)
class TopRows(Step):
    """Keeps the first `count` rows of each group. The first `keys` columns name it, and are not given."""

    keys: int
    order: tuple[SortColumn, ...]
    count: int

    @property
    def sparse(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Regroup(Step):
    """Runs a SELECT over all rows of each touched group. The first `keys` columns name it, and are not read."""

    keys: int
    source: pa.Schema  # of the table `input`: the group, the row's id, and the other columns
    sql: str  # gives an id first: the row's if `by_row`, else the group's
    zone: str
    by_row: bool


@dataclass(frozen=True, eq=False)
class ClockFilter(Step):
    """Keeps the rows whose first column, which is not given, is beyond a bound that follows the clock."""

    bound: Projection  # from the time to the bound
    keeps_above: bool
    inclusive: bool

    @property
    def sparse(self) -> bool:
        return True


class Plan(NamedTuple):
    root: Step  # gives the view's columns, then any that it only sorts by
    order: tuple[SortColumn, ...]
    offset: int
    limit: int | None
    restore: Projection | None  # gives lists and structs their types back


def dense(step: Step) -> Step:
    """For an operator that keeps something for each id."""
    return Renumber((step,), step.types) if step.sparse else step
