"""What the row filters go by. Whoever could change that could change which rows they see.

It errs on the side of too much: a name counts wherever it stands, even where a CTE or an alias has taken it.
"""

from collections.abc import Iterable, Mapping

from milepost.definitions.model import Calculation, Lookup, ObjectRules
from milepost.errors import MilepostError
from milepost.sql.derived_fields import fields_named
from milepost.sql.syntax import Node, folded, parse, walk
from milepost.toolboxes.deployed import Deployed


class FilterInputs:
    def __init__(self, deployed: Deployed, rules: Mapping[str, ObjectRules]) -> None:
        self._deployed, self._rules = deployed, rules
        self._known = {folded(name): name for name in (*deployed.objects, *deployed.views)}
        self.tables: set[str] = set()  # the objects and views that a filter reads, by subquery or lookup
        self.fields = {name: self._fields_read(name, own) for name, own in rules.items() if own.row_filter}

    def _fields_read(self, name: str, rules: ObjectRules) -> set[str]:
        """Those that an object's filter uses, directly or through calculations and lookups."""
        found: set[str] = set()
        pending = self._read_by(rules.row_filter or "", name)
        for field in pending:
            rule = None if field in found else rules.derived.get(field)
            found.add(field)
            if isinstance(rule, Calculation):
                pending += self._read_by(rule.sql, name)
            elif rule:
                pending += rule.match.values()
                self._add_tables([rule.object])
        return found

    def _read_by(self, expression: str, name: str) -> list[str]:
        self._add_tables(tables_named(as_select(expression)))
        return fields_named(_parsed(as_select(expression)), self._rules[name].columns)

    def _add_tables(self, names: Iterable[str]) -> None:
        pending = list(names)
        for written in pending:
            if (name := self._known.get(folded(written))) is None or name in self.tables:
                continue
            self.tables.add(name)
            if name in self._deployed.views:
                pending += tables_named(self._deployed.views[name][1].sql)
            elif name in self._rules:
                pending += (rule.object for rule in self._rules[name].derived.values() if isinstance(rule, Lookup))


def tables_named(sql: str) -> set[str]:
    """Folded to one case."""
    return {folded(node["table_name"]) for node in walk(_parsed(sql)) if node.get("type") == "BASE_TABLE"}


def as_select(expression: str) -> str:
    return f"SELECT {expression}"


def _parsed(sql: str) -> Node:
    """SQL that does not parse names nothing. A deploy's later checks refuse it, with its place."""
    try:
        return parse(sql)
    except (MilepostError, RecursionError):
        return {}
