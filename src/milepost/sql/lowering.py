"""From the logical form to operators. Each is asked for just the columns that are needed, and filters move down."""

from collections.abc import Sequence

import pyarrow as pa

from milepost.columns.ordering import SortColumn
from milepost.sql import logical, plan
from milepost.sql.aggregates import Accumulators, RareAggregate, comparable
from milepost.sql.clock_conditions import clock_conditions, reads_clock, refuse_clock
from milepost.sql.inputs import Inputs
from milepost.sql.joins import split_join, unique_on
from milepost.sql.logical import NOW, Relation, Sort, references, substituted, symbol_of, symbols_in
from milepost.sql.plan import NotIncremental, Step, dense
from milepost.sql.symbols import Symbols
from milepost.sql.syntax import Node, column, expression, expression_sql, fingerprint, text_constant
from milepost.sql.types import carrier, sql_type
from milepost.sql.windows import shared_partition, top_rows

_COLLATIONS = {"nocase": "lower($x)", "noaccent": "strip_accents($x)", "nfc": "nfc_normalize($x)", "binary": "$x"}
_COLLATIONS |= {"c": "$x", "posix": "$x"}
_KEEPS_ROWS = ("min", "max", "ranked", "between")

Nodes = Sequence[Node]


class Lowering:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols

    def lower(self, relation: Relation, outputs: Nodes, where: Nodes = ()) -> Step:
        """A step that gives the outputs of the rows that meet the conditions, which are tested in order."""
        match relation:
            case logical.Computed(_, rows, definitions):
                return self.lower(rows, substituted(outputs, definitions), substituted(where, definitions))
            case logical.Filtered(_, rows, conditions):
                return self.lower(rows, outputs, [*conditions, *where])
            case logical.Sealed(_, rows) if _is_one_projection(rows):
                return self.lower(rows, outputs, where)
            case logical.Joined():
                return self._join(relation, outputs, where)
        return self._filter(relation, outputs, where)

    def ordered(self, outputs: Nodes, order: Sequence[Sort]) -> tuple[list[Node], tuple[SortColumn, ...]]:
        """The outputs, with hidden columns added where none will do to sort by."""
        outputs, columns = list(outputs), []
        for sort in order:
            node = self._sort_key(sort.node)
            if fingerprint(node) not in map(fingerprint, outputs):
                outputs.append(node)
            position = [fingerprint(output) for output in outputs].index(fingerprint(node))
            columns.append(SortColumn(position, sort.descending, sort.nulls_first))
        return outputs, tuple(columns)

    def _sort_key(self, node: Node) -> Node:
        if node["class"] == "COLLATE":
            key: Node = node["child"]
            for name in node["collation"].lower().split("."):
                key = expression(_COLLATIONS.get(name, "icu_sort_key($x, $name)"), x=key, name=text_constant(name))
            return key
        (kind,) = self._symbols.types_of([node])
        if carrier(kind).keeps_order:
            return comparable(node, kind, normalise=False)
        return expression("CASE WHEN $x IS NOT NULL THEN create_sort_key($x, 'ASC NULLS LAST') END", x=node)

    def _filter(self, relation: Relation, outputs: Nodes, where: Nodes) -> Step:
        if any(map(reads_clock, where)):
            return self._clock_filter(relation, outputs, where, [c for c in where if not reads_clock(c)])
        refuse_clock(outputs)
        if isinstance(relation, logical.Stored):
            return self._scan(relation, outputs, where)
        needed = symbols_in([*outputs, *where])
        match relation:
            case logical.Grouped():
                return self._group(relation, outputs, where)
            case logical.Windowed():
                return self._window(relation, outputs, where)
            case logical.Limited(_, rows, order, count):
                step = self._top_rows(rows, [], order, count, needed)
            case logical.United(symbols, branches):
                steps = tuple(self.lower(rows, [nodes[symbols.index(s)] for s in needed]) for rows, nodes in branches)
                step = plan.Union(steps, steps[0].types)
            case logical.Sealed(_, rows):
                step = self.lower(rows, references(needed))
        return self._project(step, needed, outputs, where)

    def _scan(self, stored: logical.Stored, outputs: Nodes, where: Nodes) -> Step:
        fields = stored.object.fields
        inputs = Inputs(stored.object.field_names, [carrier(sql_type(f.type)) for f in fields], self._symbols.zone)
        local = substituted([*outputs, *where], dict(zip(stored.symbols, inputs.references, strict=True)))
        projection = inputs.project(local[len(outputs) :], inputs.typed(local[: len(outputs)]))
        return plan.Scan((), projection.types, stored.object, projection)

    def _project(self, step: Step, given: Sequence[str], outputs: Nodes, where: Nodes) -> Step:
        """`given` are the symbols of the step's first columns."""
        refuse_clock([*outputs, *where])
        if not where and [symbol_of(node) for node in outputs] == list(given) and len(given) == len(step.types):
            return step
        projection = self._projection(given, outputs, where)
        return plan.Project((step,), projection.types, projection)

    def _projection(self, given: Sequence[str], outputs: Nodes, where: Nodes) -> plan.Projection:
        inputs, local = self._symbols.over(given, [*outputs, *where])
        return inputs.project(local[len(outputs) :], inputs.typed(local[: len(outputs)]))

    def _clock_filter(self, relation: Relation, outputs: Nodes, where: Nodes, before: Nodes) -> Step:
        """The conditions in `before` are tested first, and the others by the clock."""
        tests = [test for c in where if c not in before for test in clock_conditions(c, self._symbols)]
        needed = [symbol for symbol in symbols_in(outputs) if symbol != NOW]
        step = self.lower(relation, [*(test.value for test in tests), *references(needed)], before)
        for test in tests:
            bound = self._projection([NOW], [test.bound], ())
            step = plan.ClockFilter((step,), step.types[1:], bound, test.keeps_above, test.inclusive)
        return self._project(step, needed, outputs, ())

    def _join(self, joined: logical.Joined, outputs: Nodes, where: Nodes) -> Step:
        parts = split_join(joined, where, self._symbols)
        if any(map(reads_clock, parts.after)):
            before = [c for c in where if c not in parts.after or not reads_clock(c)]
            return self._clock_filter(joined, outputs, where, before)
        refuse_clock([*parts.residual, *outputs])
        needed = symbols_in([*outputs, *parts.after, *parts.residual])
        sides = [[symbol for symbol in needed if symbol in side.symbols] for side in (joined.left, joined.right)]
        left = dense(self.lower(joined.left, [*parts.left_keys, *references(sides[0])], parts.left))
        right = dense(self.lower(joined.right, [*parts.right_keys, *references(sides[1])], parts.right))
        keys, both = len(parts.left_keys), [*sides[0], *sides[1]]
        condition = self._projection(both, (), parts.residual) if parts.residual else None
        given = sides[0] if joined.kind in ("semi", "anti") else both
        types = (*left.types[keys:], *right.types[keys:])[: len(given)]
        step = plan.Join((left, right), types, joined.kind, keys, condition, unique_on(right, keys))
        return self._project(step, given, outputs, parts.after)

    def _keys(self, nodes: Nodes) -> list[Node]:
        return [comparable(node, kind) for node, kind in zip(nodes, self._symbols.types_of(nodes), strict=True)]

    def _group(self, grouped: logical.Grouped, outputs: Nodes, where: Nodes) -> Step:
        needed, keys = symbols_in([*outputs, *where]), self._keys(list(grouped.keys.values()))
        calls = {symbol: call for symbol, call in grouped.aggregates.items() if symbol in needed}
        accumulators = Accumulators(self._symbols, len(keys))
        try:
            definitions = {symbol: accumulators.express(call) for symbol, call in calls.items()}
            # Equal intervals are spelled in several ways, so a group shows that of one of its rows.
            spelled = {s: key for s, key in grouped.keys.items() if self._symbols.types[s] == "INTERVAL"}
            definitions |= {s: accumulators.express(expression("min($x)", x=key)) for s, key in spelled.items()}
        except RareAggregate:
            if not keys:
                raise NotIncremental("a rare aggregate, and no GROUP BY to confine it") from None
            results = {symbol: expression("any_value($x)", x=key) for symbol, key in grouped.keys.items()} | calls
            read = symbols_in(results.values())
            step = self._regroup(self.lower(grouped.input, [*keys, *references(read)]), len(keys), read, results, False)
            return self._project(step, list(results), outputs, where)
        rows, aggregates = self.lower(grouped.input, [*keys, *accumulators.arguments.values()]), accumulators.aggregates
        rows = dense(rows) if any(aggregate.function in _KEEPS_ROWS for aggregate in aggregates) else rows
        types = (*rows.types[: len(keys)], *(aggregate.type for aggregate in aggregates))
        step = plan.Grouping((rows,), types, len(keys), tuple(aggregates))
        given = [*grouped.keys, *aggregates.values()]
        return self._project(step, given, substituted(outputs, definitions), substituted(where, definitions))

    def _window(self, windowed: logical.Windowed, outputs: Nodes, where: Nodes) -> Step:
        needed = symbols_in([*outputs, *where])
        windows = {symbol: call for symbol, call in windowed.windows.items() if symbol in needed}
        if not windows:
            return self.lower(windowed.input, outputs, where)
        results = {symbol: windows.get(symbol, column(symbol)) for symbol in needed}
        keys, read = self._keys(shared_partition(list(windows.values()))), symbols_in(results.values())
        if top := top_rows(windows, where):
            step = self._top_rows(windowed.input, keys, *top, read)
            step = self._project(step, read, [*keys, *references(read)], ())
        elif keys:
            step = self.lower(windowed.input, [*keys, *references(read)])
        else:
            raise NotIncremental("window functions without a PARTITION BY in common")
        return self._project(self._regroup(step, len(keys), read, results, True), needed, outputs, where)

    def _top_rows(self, rows: Relation, keys: Nodes, order: Sequence[Sort], count: int, needed: Sequence[str]) -> Step:
        outputs, columns = self.ordered(references(needed), order)
        step = dense(self.lower(rows, [*keys, *outputs]))
        return plan.TopRows((step,), step.types[len(keys) :], len(keys), columns, count)

    def _regroup(self, rows: Step, keys: int, read: Sequence[str], results: dict[str, Node], by_row: bool) -> Step:
        refuse_clock(list(results.values()))
        inputs, local = self._symbols.over(read, list(results.values()))
        carriers = self._symbols.carriers(list(results))
        listed = "".join(
            f", {each.there.format(expression_sql(node))}" for node, each in zip(local, carriers, strict=True)
        )
        sql = (
            f"SELECT _milepost_row{listed} FROM input"
            if by_row
            else f"SELECT _milepost_group{listed} FROM input GROUP BY 1"
        )
        source = pa.schema([("_milepost_group", pa.int64()), ("_milepost_row", pa.int64()), *inputs.schema])
        types = tuple(each.arrow_type for each in carriers)
        return plan.Regroup((dense(rows),), types, keys, source, sql, self._symbols.zone, by_row)


def _is_one_projection(relation: Relation) -> bool:
    """Then a row filter's conditions come first in it, and guard all that follows."""
    if isinstance(relation, logical.Filtered) and any(map(reads_clock, relation.conditions)):
        return False
    if isinstance(relation, logical.Filtered | logical.Computed):
        return _is_one_projection(relation.input)
    return isinstance(relation, logical.Stored)
