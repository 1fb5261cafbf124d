"""A user's SQL, checked and written out, so that it reads nothing but the stored rows of objects.

Views become subqueries, and so do objects with calculated or lookup fields. The rows that a filter leaves to the
reader become a stage: a SELECT that is done before any of the reader's SQL sees a row.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from milepost.definitions.model import Parameter
from milepost.definitions.names import RESERVED_PREFIX
from milepost.definitions.schema import ObjectSchema
from milepost.errors import Forbidden, Invalid, did_you_mean
from milepost.limits import Limits
from milepost.sql.confinement import check_spelling, confined, parse_within
from milepost.sql.derived_fields import derived_select, fields_named
from milepost.sql.inlining import MissingAttribute, parameters_in, with_attributes, with_parameters
from milepost.sql.library import ADMINISTRATOR, Library, Reader
from milepost.sql.syntax import Node, expression, folded, to_sql, walk

_MOST_TABLES = 1000


@dataclass(frozen=True)
class Statement:
    tree: Node
    zone: str
    written: str | None  # the SQL as it came, if nothing in it had to be replaced
    stored: Mapping[str, ObjectSchema]  # by the name that the tree uses, folded
    reads: Mapping[str, set[str]]  # the stored fields that it might use, by object
    stages: Mapping[str, Node]

    @cached_property
    def sql(self) -> str:
        return self.written or to_sql(self.tree)

    @property
    def trees(self) -> list[Node]:
        return [*self.stages.values(), self.tree]

    @property
    def objects(self) -> dict[str, ObjectSchema]:
        return {schema.name: schema for schema in self.stored.values()}

    @property
    def fields(self) -> set[str]:
        return {folded(name) for schema in self.stored.values() for name in schema.field_names}

    def columns_read(self, name: str) -> list[int]:
        """At least one, so that rows can be counted."""
        return [i for i, each in enumerate(self.objects[name].field_names) if each in self.reads[name]] or [0]


@dataclass
class Expansion:
    """Makes one statement. `values` are for its parameters, and for those of the views that it reads."""

    library: Library
    limits: Limits
    reader: Reader = ADMINISTRATOR
    zone: str = "UTC"
    _reads: dict[str, set[str]] = field(default_factory=dict)
    _stages: dict[str, tuple[str, Node]] = field(default_factory=dict)
    _parameters: set[str] = field(default_factory=set)
    _path: list[str] = field(default_factory=list)
    _tables: int = 0
    _plain: bool = True
    _in_filter: bool = False

    def statement(
        self,
        sql: str,
        values: Mapping[str, Any],
        declared: Mapping[str, Parameter] | None = None,
        zone: str | None = None,
    ) -> Statement:
        """With `declared`, the SQL is a deployed view's. Without a zone, it takes that of what it reads."""
        written = parse_within(sql, self.limits)
        self.zone = zone or self._agreed_zone(written)
        hidden = self.reader.hidden_views if declared is None else frozenset()
        inlined = self._inlined(written, values, declared)
        tree = self._expand(inlined, _passed_on(values, declared), self.reader, 0, hidden)
        known = self._parameters if declared is None else set(declared)
        for name in values:
            if folded(name) not in map(folded, known):
                hint = did_you_mean(name, known) or f" It takes: {', '.join(sorted(known)) or 'none'}."
                raise Invalid(f'This SQL has no parameter "{name}".{hint}', "invalid_parameter")
        for each in (tree, *(stage for _, stage in self._stages.values())):
            check_spelling(each, self.limits)
        objects = [self.library.objects[name] for name in self._reads]
        if self._plain:
            stored = {folded(schema.name): schema for schema in objects}
            return Statement(inlined, self.zone, sql if inlined == written else None, stored, self._reads, {})
        stored = {folded(_stored_name(schema.name)): schema for schema in objects}
        return Statement(tree, self.zone, None, stored, self._reads, dict(self._stages.values()))

    def _agreed_zone(self, tree: Node) -> str:
        named = (
            self.library.spellings.get(folded(n["table_name"])) for n in walk(tree) if n.get("type") == "BASE_TABLE"
        )
        zones = {self.library.zone(name) for name in named if name and not name.startswith(RESERVED_PREFIX)}
        return zones.pop() if len(zones) == 1 else "UTC"

    def _inlined(self, tree: Node, values: Mapping[str, Any], declared: Mapping[str, Parameter] | None) -> Node:
        self._parameters.update(parameters_in(tree) if declared is None else declared)
        return with_attributes(
            with_parameters(tree, values, declared, self.zone), self.reader.attributes or {}, self._in_filter
        )

    def _expand(
        self, tree: Node, values: Mapping[str, Any], reader: Reader, depth: int, hidden: frozenset[str] = frozenset()
    ) -> Node:
        def table(source: Node, depth: int) -> Node:
            name = self._look_up(source, reader, hidden)
            if name in self.library.views:
                return _as_subquery(source, self._view(name, values, reader, depth))
            return self._object(source, name, fields_named(tree, self.library.columns(name)), reader, depth)

        return confined(tree, table, self.limits, depth)

    def _look_up(self, source: Node, reader: Reader, hidden: frozenset[str]) -> str:
        self._tables += 1
        if self._tables > _MOST_TABLES:
            raise Invalid(f"With its views written out, the SQL reads over {_MOST_TABLES:,} tables.", "invalid_sql")
        written = ".".join(source["qualified_name"]["path"])
        name = self.library.spellings.get(folded(written)) if written == source["table_name"] else None
        if name is None:
            hint = did_you_mean(source["table_name"], set(self.library.spellings.values()) - hidden)
            raise Invalid(f'There is no table "{written}".{hint or " Define it in a toolbox."}', "unknown_table")
        if name in hidden or (name.startswith(RESERVED_PREFIX) and reader.attributes is not None):
            raise Forbidden(f'You may not read "{name}". Ask an administrator.')
        return name

    def _view(self, name: str, values: Mapping[str, Any], reader: Reader, depth: int) -> Node:
        view, zone = self.library.views[name]
        self._enter(name)
        tree = parse_within(view.sql, self.limits)
        tree = self._expand(
            self._inlined(tree, values, view.parameters), _passed_on(values, view.parameters), reader, depth
        )
        self._leave(zone)
        return tree

    def _object(self, source: Node, name: str, fields: Sequence[str], reader: Reader, depth: int) -> Node:
        schema, rules = self.library.objects[name], self.library.rules.get(name)
        condition = rules.row_filter if rules and reader.attributes is not None else None
        if not rules or (not condition and not rules.derived):
            self._reads.setdefault(name, set()).update(fields)
            return _renamed(source, _stored_name(name))
        # Fields are derived from the rows that the filter leaves, so that no error in one can tell of a hidden row.
        filters_here = bool(condition) and rules.derived.keys().isdisjoint(fields)
        select = derived_select(schema, rules, fields, condition if filters_here else None, self.limits)

        def table(inner: Node, depth: int) -> Node:
            if inner["table_name"] == select.own_rows and condition and not filters_here:
                return self._object(inner, name, select.stored, reader, depth)
            if inner["table_name"] == select.own_rows:
                self._reads.setdefault(name, set()).update(select.stored)
                return _renamed(inner, _stored_name(name))
            other = self._look_up(inner, ADMINISTRATOR, frozenset())
            if other in self.library.views:
                return _as_subquery(inner, self._view(other, {}, ADMINISTRATOR, depth))
            where, columns = select.tree["where_clause"], self.library.columns(other)
            needed = select.lookups.get(inner["alias"]) or fields_named(where, columns)
            return self._object(inner, other, needed, ADMINISTRATOR, depth)

        self._enter(f"{name} ({', '.join(fields)})")
        if filters_here:
            tree = self._filtered(select.tree, table, depth)
        else:
            tree = confined(select.tree, table, self.limits, depth)
        self._leave(schema.timezone if select.has_sql else self.zone)
        if not filters_here:
            return _as_subquery(source, tree)
        stage, _ = self._stages.setdefault(to_sql(tree), (f"{RESERVED_PREFIX}visible_{len(self._stages)}", tree))
        return _renamed(source, stage)

    def _filtered(self, tree: Node, table: Callable[[Node, int], Node], depth: int) -> Node:
        """A missing attribute leaves no rows, wherever the filter or its views use it."""
        path, self._in_filter = list(self._path), True
        try:
            return confined(with_attributes(tree, self.reader.attributes or {}, True), table, self.limits, depth)
        except MissingAttribute:
            self._path = path
            return confined({**tree, "where_clause": expression("false")}, table, self.limits, depth)
        finally:
            self._in_filter = False

    def _enter(self, name: str) -> None:
        if name in self._path:
            raise Invalid(f"These depend on each other: {' -> '.join([*self._path, name])}.", "invalid_sql")
        self._path.append(name)
        self._plain = False

    def _leave(self, zone: str) -> None:
        """One statement has one zone, so SQL that was written for another must not touch a timestamp."""
        name = self._path.pop()
        types = (
            f.type.kind for o, read in self._reads.items() for f in self.library.objects[o].fields if f.name in read
        )
        if zone != self.zone and "timestamp" in types:
            message = (
                f'"{name}" is defined in {zone}, and this SQL runs in {self.zone}. Give their toolboxes one timezone.'
            )
            raise Invalid(message, "invalid_sql")


def _passed_on(values: Mapping[str, Any], declared: Mapping[str, Parameter] | None) -> Mapping[str, Any]:
    defaults = {folded(name): each.default for name, each in (declared or {}).items() if not each.required}
    return defaults | {folded(name): value for name, value in values.items()}


def _stored_name(name: str) -> str:
    return f"{RESERVED_PREFIX}stored_{name}"


def _renamed(source: Node, name: str) -> Node:
    return {
        **source,
        "table_name": name,
        "qualified_name": {"path": [name]},
        "alias": source["alias"] or source["table_name"],
    }


def _as_subquery(source: Node, tree: Node) -> Node:
    kept = {part: source[part] for part in ("sample", "column_name_alias")}
    subquery = {"node": tree, "named_param_map": []}
    return {"type": "SUBQUERY", "alias": source["alias"] or source["table_name"], "subquery": subquery, **kept}
