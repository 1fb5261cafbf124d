"""From what a reader asks for to a checked statement, or to a plan."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from milepost.definitions.model import Parameter
from milepost.definitions.names import RESERVED_PREFIX
from milepost.definitions.schema import ObjectSchema
from milepost.limits import Limits
from milepost.sql.inlining import instant, with_clock
from milepost.sql.library import ADMINISTRATOR as ADMINISTRATOR
from milepost.sql.library import Library
from milepost.sql.library import Reader as Reader
from milepost.sql.plan import NotIncremental, Plan
from milepost.sql.planner import describe_statement, plan_view, refuse_volatile
from milepost.sql.refining import Filter as Filter
from milepost.sql.refining import Sort as Sort
from milepost.sql.refining import refined
from milepost.sql.statement import Expansion, Statement
from milepost.sql.syntax import to_sql, walk
from milepost.sql.types import Column

_KEPT_PLANS = 1024
_READABLE_SYSTEM_OBJECTS = ("milepost_rejects", "milepost_audit")


class Select(NamedTuple):
    """SQL and its parameters' values. A named view also brings their declarations, and its toolbox's zone."""

    sql: str
    values: Mapping[str, Any]
    declared: Mapping[str, Parameter] | None = None
    zone: str | None = None
    reader: Reader = ADMINISTRATOR
    order: Sequence[Sort] = ()
    filters: Sequence[Filter] = ()

    def bind(self, library: Library, limits: Limits) -> Statement:
        statement = Expansion(library, limits, self.reader).statement(self.sql, self.values, self.declared, self.zone)
        if not self.order and not self.filters:
            return statement
        columns = [Column.of(*each) for each in describe_statement(statement)]
        return replace(statement, tree=refined(statement.tree, columns, self.order, self.filters), written=None)


class LiveSelect(NamedTuple):
    statement: Statement
    key: tuple[object, ...]  # equal for equal views, however they were spelled
    columns: tuple[Column, ...]
    plan: Plan | None
    reason: str | None  # why there is no plan

    @classmethod
    def of(cls, select: Select, library: Library, limits: Limits) -> "LiveSelect":
        statement = select.bind(library, limits)
        refuse_volatile(statement)
        described = describe_statement(statement)
        key = (*map(to_sql, statement.trees), statement.zone, *statement.stored.values())
        columns = tuple(Column.of(*each) for each in described)
        try:
            return cls(statement, key, columns, plan_view(statement, [kind for _, kind in described]), None)
        except NotIncremental as why:
            return cls(statement, key, columns, None, str(why))
        except (LookupError, ValueError, RecursionError):  # DuckDB has bound it, so a rerun is still right
            logging.getLogger(__name__).exception("The planner did not understand a view")
            return cls(statement, key, columns, None, "a shape that the planner does not know")

    @property
    def sql(self) -> str:
        return self.statement.sql

    @property
    def ordered(self) -> bool:
        """A SELECT that only picks from an ordered subquery keeps its order, so a rerun always gives positions."""
        return (
            bool(self.plan.order)
            if self.plan
            else any(n.get("type") == "ORDER_MODIFIER" and n["orders"] for n in walk(self.statement.tree))
        )

    @property
    def reads_clock(self) -> bool:
        return any(with_clock(tree, self.statement.fields, instant(0)) is not tree for tree in self.statement.trees)


class Plans:
    """Remembers recent plans: every viewer of a dashboard asks for the same ones."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._recent: OrderedDict[str, tuple[Library, LiveSelect]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, select: Select, library: Library) -> LiveSelect:
        key = repr(select)
        with self._lock:
            known = self._recent.pop(key, None)
        live = known[1] if known and known[0] is library else LiveSelect.of(select, library, self._limits)
        with self._lock:
            self._recent[key] = library, live
            if len(self._recent) > _KEPT_PLANS:
                self._recent.popitem(last=False)
        return live


def readable(schemas: Mapping[str, ObjectSchema]) -> dict[str, ObjectSchema]:
    """Most system objects cannot be named from outside."""
    return {n: s for n, s in schemas.items() if n in _READABLE_SYSTEM_OBJECTS or not n.startswith(RESERVED_PREFIX)}
