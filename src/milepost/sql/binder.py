"""A SELECT's syntax tree, to its logical form."""

from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import NamedTuple

from milepost.errors import Invalid
from milepost.sql.aggregates import comparable
from milepost.sql.database import as_user_errors, cursor
from milepost.sql.grouping import Lifter, group_keys
from milepost.sql.logical import (
    Computed,
    Filtered,
    Grouped,
    Joined,
    Limited,
    Relation,
    Sealed,
    Sort,
    Stored,
    United,
    Windowed,
    references,
    symbol_of,
)
from milepost.sql.names import Named, Names
from milepost.sql.plan import JoinKind, NotIncremental
from milepost.sql.statement import Statement
from milepost.sql.symbols import Symbols
from milepost.sql.syntax import (
    Node,
    column,
    conjuncts,
    expression,
    expression_sql,
    fingerprint,
    folded,
    rewrite,
    sort_direction,
    walk,
)
from milepost.sql.types import sql_type

_KINDS: dict[str, JoinKind] = {"INNER": "inner", "LEFT": "left", "RIGHT": "left", "FULL": "full", "OUTER": "full"}
_KINDS |= {"SEMI": "semi", "ANTI": "anti"}
_MOST_SELECTS = 200


class Query(NamedTuple):
    """Its columns and order are symbols of its relation."""

    relation: Relation
    names: list[str]
    columns: list[Node]
    order: list[Sort]
    offset: int = 0
    limit: int | None = None


class Source(NamedTuple):
    relation: Relation
    columns: list[Named]
    order: Sequence[Sort] = ()


class Cte(NamedTuple):
    definition: Node
    visible: Mapping[str, "Cte"]


class Binder:
    def __init__(self, statement: Statement, stages: Mapping[str, Node], symbols: Symbols) -> None:
        self._statement, self._stages, self._symbols = statement, stages, symbols
        self._selects = 0

    def query(self, node: Node, ctes: Mapping[str, Cte]) -> Query:
        self._selects += 1
        if self._selects > _MOST_SELECTS:
            raise NotIncremental(f"over {_MOST_SELECTS} SELECTs, once its CTEs are written out")
        for cte in node["cte_map"]["map"]:
            ctes = {**ctes, folded(cte["key"]): Cte(cte["value"], ctes)}
        modifiers = {modifier["type"]: modifier for modifier in node["modifiers"]}
        if node["type"] == "SELECT_NODE":
            query = self._select(node, modifiers, ctes)
        elif node.get("setop_type") == "UNION":
            query = self._union(node, modifiers, ctes)
        else:
            raise NotIncremental("EXCEPT, INTERSECT, UNION BY NAME or a recursive CTE")
        offset, limit = _range(modifiers.get("LIMIT_MODIFIER"))
        return query._replace(offset=offset, limit=limit)

    def _select(self, select: Node, modifiers: Mapping[str, Node], ctes: Mapping[str, Cte]) -> Query:
        source = self._source(select["from_table"], ctes)
        names = Names(source.columns, select["select_list"])
        relation = self._where(source.relation, select["where_clause"], names, ctes)
        sorts = _sorts(modifiers.get("ORDER_MODIFIER"), names)
        others = [*(sort.node for sort in sorts), *filter(None, [select["qualify"]])]
        if (keys := group_keys(select, names, others)) is None:
            nodes = [names.resolve(node) for node in (*names.items, *others)]
        else:
            lifter = Lifter(names, keys, self._symbols)
            nodes = [lifter.lift(node) for node in (*names.items, *others)]
            having = conjuncts(lifter.lift(select["having"])) if select["having"] else []
            relation = _filtered(lifter.grouped(relation), having)
        relation, nodes = self._windows(relation, nodes)
        if select["qualify"]:
            relation = _filtered(relation, conjuncts(nodes.pop()))
        relation, columns = self._computed(relation, nodes[: len(names.items)])
        same = dict(zip(map(fingerprint, nodes), columns, strict=False))
        order = [
            s._replace(node=same.get(fingerprint(n), n)) for s, n in zip(sorts, nodes[len(columns) :], strict=True)
        ]
        query = Query(relation, names.output_names(), columns, order)
        if distinct := modifiers.get("DISTINCT_MODIFIER"):
            if distinct["distinct_on_targets"]:
                raise NotIncremental("DISTINCT ON")
            return self._distinct(query)
        return query if order or keys is not None else query._replace(order=list(source.order))

    def _union(self, union: Node, modifiers: Mapping[str, Node], ctes: Mapping[str, Cte]) -> Query:
        branches = [self._subquery(child, ctes) for child in union["children"]]
        by_column = [self._symbols.unified(nodes) for nodes in zip(*(b.columns for b in branches), strict=True)]
        symbols = list(self._symbols.define([nodes[0] for nodes in by_column]))
        rows = zip((branch.relation for branch in branches), map(list, zip(*by_column, strict=True)), strict=True)
        columns, titles = references(symbols), branches[0].names
        names = Names([], [{**node, "alias": title} for node, title in zip(columns, titles, strict=True)])
        order = [s._replace(node=names.resolve(s.node)) for s in _sorts(modifiers.get("ORDER_MODIFIER"), names)]
        query = Query(United(symbols, list(rows)), titles, columns, order)
        return query if union["setop_all"] else self._distinct(query)

    def _distinct(self, query: Query) -> Query:
        keys = self._symbols.define(query.columns)
        lifted = {fingerprint(node): column(symbol) for symbol, node in keys.items()}
        if any(fingerprint(sort.node) not in lifted for sort in query.order):
            raise NotIncremental("DISTINCT with an order by something that it does not select")
        order = [sort._replace(node=lifted[fingerprint(sort.node)]) for sort in query.order]
        return Query(Grouped(list(keys), query.relation, keys), query.names, references(keys), order)

    def _subquery(self, node: Node, ctes: Mapping[str, Cte]) -> Query:
        query = self.query(node, ctes)
        if query.limit is None and not query.offset:
            return query
        if query.offset or query.limit is None or not query.order:
            raise NotIncremental("a subquery with OFFSET, or with LIMIT but no ORDER BY")
        return query._replace(relation=Limited(query.relation.symbols, query.relation, query.order, query.limit))

    def _source(self, source: Node, ctes: Mapping[str, Cte]) -> Source:
        if source["type"] == "JOIN":
            return self._join(source, ctes)
        titles = list(source.get("column_name_alias", ()))
        if source["type"] == "SUBQUERY":
            query = self._subquery(source["subquery"]["node"], ctes)
        elif source["type"] != "BASE_TABLE":
            raise NotIncremental("VALUES, PIVOT, a table function or a SELECT without FROM")
        elif cte := ctes.get(folded(source["table_name"])):
            query = self._subquery(cte.definition["query_node"], cte.visible)
            titles += cte.definition["aliases"][len(titles) :]
        elif stage := self._stages.get(source["table_name"]):
            query = self._subquery(stage, {})
            query = query._replace(relation=Sealed(query.relation.symbols, query.relation))
        else:
            schema = self._statement.stored[folded(source["table_name"])]
            symbols = [self._symbols.new(sql_type(field.type)) for field in schema.fields]
            query = Query(Stored(symbols, schema), schema.field_names, references(symbols), [])
        titles = _made_distinct([*titles, *query.names[len(titles) :]][: len(query.columns)])
        table = folded(source["alias"] or source.get("table_name", ""))
        return Source(
            query.relation, [Named(table, *pair) for pair in zip(titles, query.columns, strict=True)], query.order
        )

    def _join(self, join: Node, ctes: Mapping[str, Cte]) -> Source:
        if join["ref_type"] not in ("REGULAR", "CROSS") or join["join_type"] not in _KINDS or join["alias"]:
            raise NotIncremental(f"a join that is {join['ref_type'].lower()}, or has a name")
        left, right, kind = self._source(join["left"], ctes), self._source(join["right"], ctes), join["join_type"]
        both = [*left.columns, *right.columns]
        conditions = list(conjuncts(Names(both).resolve(join["condition"]))) if join["condition"] else []
        for name in dict.fromkeys(map(folded, join["using_columns"])):
            first, second = [index for index, each in enumerate(both) if each.bare and folded(each.name) == name]
            ours, theirs = both[first].node, both[second].node
            conditions.append(expression("$a = $b", a=ours, b=theirs))
            if len(set(self._symbols.types_of([ours, theirs]))) > 1:
                raise NotIncremental("USING with columns of different types; write the join with ON")
            merged = {"RIGHT": theirs, "FULL": expression("coalesce($a, $b)", a=ours, b=theirs)}
            both[first], both[second] = both[first]._replace(bare=False), both[second]._replace(bare=False)
            both.insert(first, Named("", both[first].name, merged.get("FULL" if kind == "OUTER" else kind, ours)))
        first_side, second_side = (right, left) if kind == "RIGHT" else (left, right)
        joined = _joined(first_side.relation, second_side.relation, _KINDS[kind], conditions)
        return Source(joined, both[: -len(right.columns)] if kind in ("SEMI", "ANTI") else both)

    def _where(self, relation: Relation, where: Node | None, names: Names, ctes: Mapping[str, Cte]) -> Relation:
        for condition in conjuncts(where) if where else ():
            negated = condition["type"] == "OPERATOR_NOT"
            test = condition["children"][0] if negated else condition
            if test.get("subquery_type") == "EXISTS":
                inner, conditions = self._correlated(test["subquery"]["node"], names, ctes)
                relation = _joined(relation, inner, "anti" if negated else "semi", conditions)
            elif test.get("subquery_type") == "ANY" and test["comparison_type"] == "COMPARE_EQUAL" and not negated:
                listed = self._subquery(test["subquery"]["node"], ctes)
                if len(listed.columns) > 1:
                    raise NotIncremental("IN with several columns")
                equal = expression("$a = $b", a=names.resolve(test["child"]), b=listed.columns[0])
                relation = _joined(relation, listed.relation, "semi", [equal])
            else:
                relation = _filtered(relation, conjuncts(names.resolve(condition)))
        return relation

    def _correlated(self, select: Node, outer: Names, ctes: Mapping[str, Cte]) -> tuple[Relation, list[Node]]:
        plain = select["type"] == "SELECT_NODE" and all(
            item["class"] in ("CONSTANT", "STAR", "COLUMN_REF") and not item["alias"] for item in select["select_list"]
        )
        extras = ("modifiers", "group_sets", "having", "qualify")
        if not plain or select["cte_map"]["map"] or any(select[part] for part in extras):
            raise NotIncremental("an EXISTS with more than FROM and WHERE")
        source, where = self._source(select["from_table"], ctes), select["where_clause"]
        return source.relation, list(conjuncts(Names(source.columns, (), outer).resolve(where))) if where else []

    def _windows(self, relation: Relation, nodes: list[Node]) -> tuple[Relation, list[Node]]:
        found = {fingerprint(each): each for node in nodes for each in walk(node) if each.get("class") == "WINDOW"}
        if not found:
            return relation, nodes
        windows = self._symbols.define(list(found.values()), scalar=False)
        symbols = dict(zip(found, references(windows), strict=True))
        nodes = [rewrite(node, lambda n: symbols[fingerprint(n)] if n["class"] == "WINDOW" else None) for node in nodes]
        return Windowed([*relation.symbols, *windows], relation, windows), nodes

    def _computed(self, relation: Relation, nodes: Sequence[Node]) -> tuple[Relation, list[Node]]:
        definitions = self._symbols.define([node for node in nodes if not symbol_of(node)])
        for symbol, node in definitions.items():
            comparable(node, self._symbols.types[symbol])  # a collation would be lost on the way to the next operator
        fresh = iter(definitions)
        columns = references(symbol_of(node) or next(fresh) for node in nodes)
        return Computed([*relation.symbols, *definitions], relation, definitions), columns


def _made_distinct(names: Sequence[str]) -> list[str]:
    """As DuckDB names the columns of a subquery: the second `id` is `id_1`."""
    taken: dict[str, str] = {}
    for name in names:
        candidates = chain([name], (f"{name}_{number}" for number in count(1)))
        free = next(each for each in candidates if folded(each) not in taken)
        taken[folded(free)] = free
    return list(taken.values())


def _filtered(relation: Relation, conditions: Sequence[Node]) -> Relation:
    return Filtered(relation.symbols, relation, list(conditions))


def _joined(left: Relation, right: Relation, kind: JoinKind, conditions: list[Node]) -> Joined:
    return Joined([*left.symbols, *right.symbols], left, right, kind, conditions)


def _sorts(modifier: Node | None, names: Names) -> list[Sort]:
    sorts = []
    for order in modifier["orders"] if modifier else ():
        written = order["expression"]
        direction = sort_direction(order)
        if written["class"] == "STAR" and written["columns"] and not written["expr"]:  # ORDER BY ALL
            sorts += [Sort(item, *direction) for item in names.items]
        elif written["class"] == "COLLATE" and (item := names.selected(written["child"])):
            sorts.append(Sort({**written, "child": item}, *direction))
        else:
            sorts.append(Sort(names.selected(written) or written, *direction))
    return sorts


def _range(modifier: Node | None) -> tuple[int, int | None]:
    if modifier is None:
        return 0, None
    if modifier["limit_type"] != "ROW_COUNT" or any(
        n.get("class") in ("SUBQUERY", "COLUMN_REF") for n in walk(modifier)
    ):
        raise NotIncremental("a LIMIT that is not a constant number of rows")
    parts = [expression_sql(modifier[key]) if modifier[key] else "NULL" for key in ("offset", "limit")]
    with as_user_errors(), cursor() as session:
        ((offset, limit),) = session.execute("SELECT CAST({} AS BIGINT), CAST({} AS BIGINT)".format(*parts)).fetchall()
    if min(offset or 0, limit or 0) < 0:
        raise Invalid("LIMIT and OFFSET cannot be negative.", "invalid_sql")
    return offset or 0, limit
