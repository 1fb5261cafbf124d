"""What the names in a SELECT over one table mean: stars, fields, aliases and positions.

DuckDB has bound the statement already, so every name does mean something.
"""

from collections.abc import Iterator, Sequence

from milepost.sql.inlining import as_plain_call
from milepost.sql.plan import not_live
from milepost.sql.statement import folded
from milepost.sql.syntax import Node, column, function_name, integer_constant, map_children, walk


class Names:
    def __init__(self, select: Node, fields: Sequence[str]) -> None:
        source = select["from_table"]
        self._table = folded(source["alias"] or source["table_name"])
        self._fields = {folded(name): name for name in fields}
        self._aliases: dict[str, Node] = {}
        self.items = [item for written in select["select_list"] for item in self._expand(written)]
        self._aliases = {folded(item["alias"]): item for item in self.items if item["alias"]}

    def resolve(self, node: Node, bound: frozenset[str] = frozenset()) -> Node:
        """The same expression in terms of fields alone, spelled as they are defined. `bound` are lambda variables."""
        match node.get("class"):
            case "COLUMN_REF":
                return {**self._reference(node, bound), "alias": node["alias"]}
            case "POSITIONAL_REFERENCE":
                return column(list(self._fields.values())[node["index"] - 1])
            case "STAR":
                raise not_live("COLUMNS, or * inside an expression")
            case "LAMBDA":
                bound |= lambda_variables(node)
            case "FUNCTION":
                node = as_plain_call(node)
        return map_children(node, lambda child: self.resolve(child, bound))

    def alias(self, node: Node) -> Node | None:
        """The item of the select list that a bare name stands for."""
        return self._aliases.get(folded(node["column_names"][0])) if len(node.get("column_names", ())) == 1 else None

    def position(self, node: Node) -> Node | None:
        """The item of the select list that a number stands for."""
        number = node["index"] if node["class"] == "POSITIONAL_REFERENCE" else integer_constant(node)
        return None if number is None else self.items[number - 1]

    def _reference(self, node: Node, bound: frozenset[str]) -> Node:
        *qualifier, name = map(folded, node["column_names"])
        if folded(node["column_names"][0]) in bound:
            return node
        if qualifier in ([], [self._table]) and name in self._fields:
            return column(self._fields[name])
        if qualifier in ([], ["alias"]) and name in self._aliases:
            return self.resolve(self._aliases[name])
        raise not_live(f'"{".".join(node["column_names"])}" in this way')

    def _expand(self, item: Node) -> Iterator[Node]:
        if item["class"] != "STAR" or item["columns"] or item["expr"]:
            yield item
            return
        excluded = {*map(folded, item["exclude_list"]), *(folded(e["column"]) for e in item["qualified_exclude_list"])}
        replaced = {folded(entry["key"]): entry["value"] for entry in item["replace_list"]}
        renamed = {folded(entry["key"]["column"]): entry["value"] for entry in item["rename_list"]}
        for key, name in self._fields.items():
            if key not in excluded:
                yield {**replaced.get(key, column(name)), "alias": renamed.get(key, name if key in replaced else "")}


def lambda_variables(node: Node) -> frozenset[str]:
    """None for `a -> b`, which is the JSON operator."""
    if node["syntax_type"] != "LAMBDA_KEYWORD":
        return frozenset()
    return frozenset(folded(each["column_names"][0]) for each in walk(node["lhs"]) if "column_names" in each)


def calls(node: Node, names: frozenset[str]) -> bool:
    return any(function_name(each) in names for each in walk(node))
