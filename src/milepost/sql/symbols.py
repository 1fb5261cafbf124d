"""The symbols of one plan, and their types."""

import itertools
from collections.abc import Sequence

from milepost.sql.inputs import Inputs
from milepost.sql.logical import NOW, SYMBOL_PREFIX, substituted, symbol_of, symbols_in
from milepost.sql.syntax import Node, expression
from milepost.sql.types import TIMESTAMPTZ, Carrier, carrier


class Symbols:
    def __init__(self, zone: str) -> None:
        self.zone = zone
        self.types = {NOW: TIMESTAMPTZ}
        self._numbers = itertools.count()

    def new(self, duckdb_type: str | None = None) -> str:
        symbol = f"{SYMBOL_PREFIX}{next(self._numbers)}"
        if duckdb_type:
            self.types[symbol] = duckdb_type
        return symbol

    def define(self, nodes: Sequence[Node], scalar: bool = True) -> dict[str, Node]:
        """A new symbol for each expression."""
        return {self.new(kind): node for kind, node in zip(self.types_of(nodes, scalar), nodes, strict=True)}

    def types_of(self, nodes: Sequence[Node], scalar: bool = True) -> list[str]:
        if all(map(symbol_of, nodes)):
            return [self.types[symbol_of(node) or ""] for node in nodes]
        inputs, local = self.over(symbols_in(nodes), nodes)
        return [output.carrier.duckdb_type for output in inputs.typed(local, scalar)]

    def over(self, symbols: Sequence[str], nodes: Sequence[Node]) -> tuple[Inputs, list[Node]]:
        """The input of a step that is given these symbols, and the expressions in its terms."""
        inputs = Inputs.after(self.carriers(symbols), self.zone)
        return inputs, substituted(nodes, dict(zip(symbols, inputs.references, strict=True)))

    def carriers(self, symbols: Sequence[str]) -> list[Carrier]:
        return [carrier(self.types[symbol]) for symbol in symbols]

    def unified(self, nodes: Sequence[Node]) -> list[Node]:
        """Each cast to the type in which SQL would compare or unite them."""
        kinds = self.types_of(nodes)
        if len(set(kinds)) == 1:
            return list(nodes)
        listed = {f"x{position}": node for position, node in enumerate(nodes)}
        (common,) = self.types_of([expression(f"coalesce({', '.join(f'${name}' for name in listed)})", **listed)])
        cast = f"CAST($x AS {common})"
        return [node if kind == common else expression(cast, x=node) for node, kind in zip(nodes, kinds, strict=True)]
