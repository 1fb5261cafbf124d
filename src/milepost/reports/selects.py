"""From what a reader asks for to a checked statement, or to a plan."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any, NamedTuple

from milepost.definitions.model import Parameter
from milepost.definitions.names import RESERVED_PREFIX
from milepost.definitions.schema import ObjectSchema
from milepost.engine.rejects import REJECTS
from milepost.limits import Limits
from milepost.sql.inlining import with_parameters
from milepost.sql.plan import Plan
from milepost.sql.planner import plan_view
from milepost.sql.statement import Statement
from milepost.sql.syntax import Node, to_sql

_KEPT_PLANS = 1024


class Select(NamedTuple):
    """SQL and its parameters' values. A named view also brings their declarations, and its toolbox's zone."""

    sql: str
    values: Mapping[str, Any]
    declared: Mapping[str, Parameter] | None = None
    zone: str | None = None

    def bind(self, schemas: Mapping[str, ObjectSchema], limits: Limits) -> tuple[Statement, Node, str]:
        statement = Statement.check(self.sql, readable(schemas), limits)
        zone = self.zone or statement.zone
        return statement, with_parameters(statement, self.values, self.declared, zone), zone


class LiveSelect(NamedTuple):
    sql: str  # with its parameters written in, and spelled one way, so that equal views are found equal
    schema: ObjectSchema
    plan: Plan

    @classmethod
    def of(cls, select: Select, schemas: Mapping[str, ObjectSchema], limits: Limits) -> "LiveSelect":
        statement, tree, zone = select.bind(schemas, limits)
        plan = plan_view(statement, tree, zone)
        return cls(to_sql(tree), statement.tables[plan.table], plan)


class Plans:
    """Remembers recent plans: every viewer of a dashboard asks for the same ones."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._recent: OrderedDict[str, LiveSelect] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, select: Select, schemas: Mapping[str, ObjectSchema]) -> LiveSelect:
        key = repr(select)
        with self._lock:
            live = self._recent.pop(key, None)
        if live is None or schemas.get(live.schema.name) != live.schema:
            live = LiveSelect.of(select, schemas, self._limits)
        with self._lock:
            self._recent[key] = live
            if len(self._recent) > _KEPT_PLANS:
                self._recent.popitem(last=False)
        return live


def readable(schemas: Mapping[str, ObjectSchema]) -> dict[str, ObjectSchema]:
    """Of the system objects, only the rejects can be named from outside."""
    return {name: s for name, s in schemas.items() if name == REJECTS.name or not name.startswith(RESERVED_PREFIX)}
