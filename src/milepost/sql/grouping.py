"""Splits the expressions of a grouped SELECT into keys, aggregates, and what is computed from those."""

from collections.abc import Sequence

from milepost.sql import functions
from milepost.sql.inlining import as_plain_call
from milepost.sql.logical import NOW, Grouped, Relation, symbol_of, symbols_in
from milepost.sql.names import Names, is_variable
from milepost.sql.plan import NotIncremental
from milepost.sql.symbols import Symbols
from milepost.sql.syntax import Node, column, fingerprint, function_name, map_children, walk


class Lifter:
    def __init__(self, names: Names, keys: Sequence[Node], symbols: Symbols) -> None:
        self._names, self._symbols = names, symbols
        self._keys = symbols.define(list({fingerprint(key): key for key in keys}.values()))
        self._aggregates: dict[str, Node] = {}
        self._known = {fingerprint(node): symbol for symbol, node in self._keys.items()}

    def grouped(self, rows: Relation) -> Grouped:
        """Once everything has been lifted."""
        kinds = self._symbols.types_of(list(self._aggregates.values()), scalar=False)
        self._symbols.types.update(zip(self._aggregates, kinds, strict=True))
        return Grouped([*self._keys, *self._aggregates], rows, self._keys, self._aggregates)

    def lift(self, node: Node) -> Node:
        """The expression in terms of the keys and aggregates."""
        if "class" in node and (lifted := self._lift_whole(node)):
            return {**lifted, "alias": node["alias"]}
        node = as_plain_call(node) if function_name(node) else node
        return map_children(node, self.lift)

    def _lift_whole(self, node: Node) -> Node | None:
        if is_variable(node) or node["class"] == "CONSTANT" or symbol_of(node) == NOW:
            return node
        resolved = self._names.resolve(node)
        key = fingerprint(resolved)
        if key not in self._known and function_name(node) in functions.catalog().aggregates:
            self._known[key] = self._symbols.new()
            self._aggregates[self._known[key]] = resolved
        if key in self._known:
            return column(self._known[key])
        if node["class"] not in ("COLUMN_REF", "POSITIONAL_REFERENCE"):
            return None
        if (item := self._names.alias(node)) and fingerprint(item) != fingerprint(node):
            return self.lift(item)
        raise NotIncremental("a column that is neither grouped by nor aggregated")


def group_keys(select: Node, names: Names, others: Sequence[Node]) -> list[Node] | None:
    """None if the SELECT is not grouped. `others` are the expressions that it sorts or qualifies by."""
    for node in (each for item in (*names.items, *others) for each in walk(item) if each.get("class") == "SUBQUERY"):
        names.resolve(node)  # says why not, before the subquery's aggregates are taken for this SELECT's
    if select["group_sets"] not in ([], [list(range(len(select["group_expressions"])))]):
        raise NotIncremental("ROLLUP, CUBE or GROUPING SETS")
    if select["aggregate_handling"] == "FORCE_AGGREGATES":  # GROUP BY ALL
        items = [names.resolve(item) for item in names.items]
        keys = [item for item in items if not has_aggregate([item]) and symbols_in([item])]
        if not keys and not has_aggregate(items):
            raise NotIncremental("GROUP BY ALL with only constants")
        return keys
    if select["group_sets"] or select["having"] or has_aggregate([*names.items, *others]):
        return [names.resolve(names.position(key) or key) for key in select["group_expressions"]]
    return None


def has_aggregate(nodes: Sequence[Node]) -> bool:
    return any(function_name(each) in functions.catalog().aggregates for node in nodes for each in walk(node))
