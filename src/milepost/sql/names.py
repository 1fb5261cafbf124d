"""What the names in one SELECT mean: stars, columns, aliases and positions.

DuckDB has bound the statement already, so every name does mean something. One that is not understood here
makes the view a rerun.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from milepost.sql.inlining import as_plain_call
from milepost.sql.logical import symbol_of
from milepost.sql.plan import NotIncremental
from milepost.sql.syntax import Node, expression_sql, folded, function_name, integer_constant, map_children, walk

_VARIABLE_PREFIX = "_milepost_variable_"


class Named(NamedTuple):
    table: str
    name: str
    node: Node
    bare: bool = True  # false for what only `table.name` reaches, such as the two columns of a USING


class Names:
    def __init__(
        self, columns: Sequence[Named], select_list: Sequence[Node] = (), outer: "Names | None" = None
    ) -> None:
        self._columns, self._outer = columns, outer
        self._aliases: dict[str, Node] = {}
        expanded = [pair for written in select_list for pair in self._expand(written)]
        self.items = [item for _, item in expanded]
        self._names = [name for name, _ in expanded]
        self._aliases = {folded(item["alias"]): item for item in self.items if item["alias"]}
        # In ORDER BY, a bare name may also be that of a selected column which would be ambiguous in FROM.
        self._selected = {folded(name): item for name, item in reversed(expanded) if name} | self._aliases

    def output_names(self) -> list[str]:
        return [name or expression_sql(item) for name, item in zip(self._names, self.items, strict=True)]

    def resolve(self, node: Node) -> Node:
        """The same expression in terms of symbols."""
        match node.get("class"):
            case "COLUMN_REF":
                return {**self._reference(node), "alias": node["alias"]}
            case "POSITIONAL_REFERENCE" if all(each.bare for each in self._columns):
                return self._columns[int(node["index"]) - 1].node
            case "STAR" | "POSITIONAL_REFERENCE":
                raise NotIncremental("COLUMNS, or * inside an expression")
            case "SUBQUERY":
                raise NotIncremental("a subquery other than in FROM, or as IN or EXISTS in WHERE")
            case "FUNCTION":
                node = as_plain_call(node)
                if function_name(node) == "count" and [a["expression"]["class"] for a in node["arguments"]] == ["STAR"]:
                    raise NotIncremental("count of a star with a table's name")
        return map_children(node, self.resolve)

    def alias(self, node: Node) -> Node | None:
        """The item of the select list that a bare name stands for."""
        return self._aliases.get(_bare_name(node))

    def selected(self, node: Node) -> Node | None:
        return self.position(node) or self._selected.get(_bare_name(node))

    def position(self, node: Node) -> Node | None:
        """The item of the select list that a number stands for."""
        number = node["index"] if node["class"] == "POSITIONAL_REFERENCE" else integer_constant(node)
        return None if number is None else self.items[number - 1]

    def _reference(self, node: Node) -> Node:
        *qualifier, name = map(folded, node["column_names"])
        if symbol_of(node) or is_variable(node):
            return node
        for each in self._columns:
            if folded(each.name) == name and (qualifier == [each.table] if qualifier else each.bare):
                return each.node
        if not qualifier and any(each.table == name for each in self._columns):
            raise NotIncremental("a table's name as a value")
        if qualifier in ([], ["alias"]) and name in self._aliases:
            others = Names(self._columns, (), self._outer)
            others._aliases = {alias: item for alias, item in self._aliases.items() if alias != name}
            return others.resolve(self._aliases[name])
        if self._outer:
            return self._outer._reference(node)
        raise NotIncremental(f'"{".".join(node["column_names"])}", which is not a plain column')

    def _expand(self, item: Node) -> Iterator[tuple[str, Node]]:
        stars = [node for node in walk(item) if node.get("class") == "STAR"]
        if any(star["columns"] or star["expr"] for star in stars):
            raise NotIncremental("COLUMNS, or the star of an expression")
        if item["class"] != "STAR":
            yield item["alias"] or item.get("column_names", [""])[-1], item
            return
        table, excluded = folded(item["relation_name"]), {("", folded(name)) for name in item["exclude_list"]}
        excluded |= {(folded(each["table"]), folded(each["column"])) for each in item["qualified_exclude_list"]}
        if table and all(each.table != table for each in self._columns):
            raise NotIncremental("the star of a struct")
        replaced = {folded(entry["key"]): entry["value"] for entry in item["replace_list"]}
        renamed = {folded(entry["key"]["column"]): entry["value"] for entry in item["rename_list"]}
        for each in self._columns:
            key = folded(each.name)
            if (each.table == table if table else each.bare) and not excluded & {("", key), (each.table, key)}:
                alias = renamed.get(key, each.name if key in replaced else "")
                yield alias or each.name, {**replaced.get(key, each.node), "alias": alias}


def alias_growth(tree: Node) -> int:
    """How many nodes writing out the aliases would add. `a + a AS b, b + b AS c, ...` doubles at each step."""
    growth = 0
    for select in (node for node in walk(tree) if "select_list" in node):
        sizes: dict[str, int] = {}
        for item in select["select_list"]:
            added = [sizes.get(_bare_name(node), 0) for node in walk(item)]
            sizes |= {folded(item["alias"]): len(added) + sum(added)} if item["alias"] else {}
            growth += sum(added)
    return growth


def with_own_variables(node: Node, bound: frozenset[str] = frozenset()) -> Node:
    """Renames lambda variables, so that none can hide a field in an expression that is moved into its body."""
    if node.get("class") == "LAMBDA":
        bound |= _lambda_variables(node)
    node = as_plain_call(node) if bound and function_name(node) else node
    if "column_names" in node and (name := folded(node["column_names"][0])) in bound:
        return {**node, "column_names": [_VARIABLE_PREFIX + name, *node["column_names"][1:]]}
    return map_children(node, lambda child: with_own_variables(child, bound))


def is_variable(node: Node) -> bool:
    """Of a lambda, once `with_own_variables` has renamed them."""
    return "column_names" in node and bool(node["column_names"][0].startswith(_VARIABLE_PREFIX))


def _lambda_variables(node: Node) -> frozenset[str]:
    """None for `a -> b`, which is the JSON operator."""
    if node["syntax_type"] != "LAMBDA_KEYWORD":
        return frozenset()
    return frozenset(folded(each["column_names"][0]) for each in walk(node["lhs"]) if "column_names" in each)


def _bare_name(node: Node) -> str:
    return folded(node["column_names"][0]) if len(node.get("column_names", ())) == 1 else ""
