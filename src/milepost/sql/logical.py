"""What a SELECT means, before it is decided which operator reads which column.

Every column is a symbol of its own, so expressions can be moved without changing their sense.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from milepost.definitions.schema import ObjectSchema
from milepost.sql.plan import JoinKind, NotIncremental
from milepost.sql.syntax import Node, column, rewrite, walk

SYMBOL_PREFIX = "_milepost_symbol_"
NOW = f"{SYMBOL_PREFIX}now"

_MOST_NODES = 20_000


class Sort(NamedTuple):
    node: Node
    descending: bool
    nulls_first: bool


@dataclass
class Relation:
    symbols: list[str]


@dataclass
class Stored(Relation):
    object: ObjectSchema  # a symbol for each field


@dataclass
class Computed(Relation):
    input: Relation
    definitions: dict[str, Node]


@dataclass
class Filtered(Relation):
    input: Relation
    conditions: list[Node]


@dataclass
class Sealed(Relation):
    """A row filter: nothing of the reader's may be evaluated on the rows that it takes out."""

    input: Relation


@dataclass
class Joined(Relation):
    left: Relation
    right: Relation
    kind: JoinKind
    conditions: list[Node]


@dataclass
class Grouped(Relation):
    input: Relation
    keys: dict[str, Node]
    aggregates: dict[str, Node] = field(default_factory=dict)


@dataclass
class Windowed(Relation):
    input: Relation
    windows: dict[str, Node]


@dataclass
class Limited(Relation):
    input: Relation
    order: list[Sort]
    count: int


@dataclass
class United(Relation):
    branches: list[tuple[Relation, list[Node]]]


def symbol_of(node: Node) -> str | None:
    names = node.get("column_names", ())
    return names[0] if len(names) == 1 and names[0].startswith(SYMBOL_PREFIX) else None


def symbols_in(nodes: Iterable[Node]) -> list[str]:
    return list(dict.fromkeys(name for node in nodes for each in walk(node) if (name := symbol_of(each))))


def references(symbols: Iterable[str]) -> list[Node]:
    return [column(symbol) for symbol in symbols]


def substituted(nodes: Sequence[Node], definitions: Mapping[str, Node]) -> list[Node]:
    def definition(node: Node) -> Node | None:
        found = definitions.get(symbol_of(node) or "")
        return found and {**found, "alias": node["alias"]}

    results = [rewrite(node, definition) for node in nodes]
    if any(sum(1 for _ in walk(result)) > _MOST_NODES for result in results):
        raise NotIncremental("expressions that grow too large when written out")
    return results
