"""Random SELECTs with exactly one right answer, over the objects of `rows.py`."""

from typing import NamedTuple

from tests.generated.expressions import COMPARISONS, NUMBERS, Scope, Term, ordering
from tests.generated.rows import OBJECTS

JOINS = ["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN"]
MOST_SCANS = 4  # roughly, for one query: joins of few distinct values multiply


class Relation(NamedTuple):
    sql: str
    columns: list[Term]
    scans: int = 1


TABLES = [
    Relation(name, [Term(field, kind.partition("(")[0]) for field, kind in {"id": "integer", **fields}.items()])
    for name, fields in OBJECTS.items()
]


class Grammar:
    """It reuses its earlier subqueries, so that views which are open together share parts of their plans."""

    def __init__(self, rng):
        self.rng, self._earlier = rng, []
        self._scans = self._names = 0

    def query(self):
        self._scans = self._names = 0
        if self._chance(0.04):
            return self._without_operator()
        if self._chance(0.2):
            return self._grouped(self.rng.choice([0, 1, 2]), [], outermost=True).sql
        if self._chance(0.03):
            return f"SELECT * {self._from(1, [])[0]}"
        if self._chance(0.06):
            return self._unaliased()
        relation = self._select(self.rng.choice([0, 1, 1, 2, 3]), [])
        return relation.sql + (self._page(relation.columns) if self._chance(0.3) else "")

    def _chance(self, share):
        return self.rng.random() < share

    def _name(self, prefix):
        self._names += 1
        return f"{prefix}{self._names}"

    def _page(self, columns):
        limit = self.rng.choice(["", " LIMIT 1", " LIMIT 3", " LIMIT 8", " LIMIT 3 OFFSET 2", " OFFSET 1"])
        return f" ORDER BY {ordering(self.rng, [column.sql for column in columns])}{limit}"

    def _unaliased(self):
        """Columns that name themselves, ordered by others too, which are not shown."""
        rest, scope = self._from(1, [])
        shown = [term.sql for term in scope.values(1, 3)]
        by = [Term(sql, "any") for sql in dict.fromkeys(shown + [term.sql for term in scope.values(1, 2)])]
        return f"SELECT {', '.join(shown)} {rest}{self._page(by)}"

    def _relation(self, terms, rest, distinct=False):
        items = ", ".join(f"{term.sql} AS c{number}" for number, term in enumerate(terms))
        columns = [Term(f"c{number}", term.kind) for number, term in enumerate(terms)]
        return Relation(f"SELECT {'DISTINCT ' * distinct}{items} {rest}", columns)

    def _select(self, depth, ctes):
        if depth and self._chance(0.2):
            inner, name = self._subquery(depth - 1, ctes), self._name("w")
            body = self._select(depth - 1, [*ctes, inner._replace(sql=name)])
            rest = f", {body.sql.removeprefix('WITH ')}" if body.sql.startswith("WITH ") else f" {body.sql}"
            return body._replace(sql=f"WITH {name} AS {inner.sql}{rest}")
        shapes = [self._plain, self._grouped, self._union, self._top, self._windowed]
        return self.rng.choices(shapes, [8, 7, 2, 2, 1])[0](depth, ctes)

    def _subquery(self, depth, ctes):
        fitting = [earlier for earlier in self._earlier[-12:] if self._scans + earlier.scans <= MOST_SCANS]
        if fitting and self._chance(0.3):
            relation = self.rng.choice(fitting)
            self._scans += relation.scans
            return relation
        before, relation = self._scans, self._select(depth, ctes)
        page = self._page(relation.columns) if self._chance(0.06) else ""
        relation = Relation(f"({relation.sql}{page})", relation.columns, self._scans - before)
        if not ctes:
            self._earlier.append(relation)
        return relation

    def _source(self, depth, ctes, alias):
        if ctes and self._chance(0.7):
            relation = self.rng.choice(ctes)
            self._scans += max(relation.scans - 1, 1)
        elif depth and self._scans < MOST_SCANS and self._chance(0.55):
            relation = self._subquery(depth - 1, ctes)
        else:
            relation = self.rng.choice(TABLES)
            self._scans += 1
        columns = [Term(f"{alias}.{name}", kind) for name, kind in relation.columns]
        return f"{relation.sql} AS {alias}", Scope(self.rng, columns)

    def _from(self, depth, ctes):
        """FROM and WHERE, and the columns that they give."""
        sql, scope = self._source(depth, ctes, "a")
        aliases = "bc"[: self.rng.choice([0, 0, 0, 1, 1, 1, 2]) if self._scans < MOST_SCANS else 0]
        conditions = []
        for alias in aliases:
            (source, other), join = self._source(depth, ctes, alias), self.rng.choice(JOINS)
            condition, merged = self._join_condition(scope, other, may_use=alias == "b")
            if join == "JOIN" and not merged and alias == aliases[-1] and self._chance(0.2):
                sql += f"{self.rng.choice([',', ' CROSS JOIN'])} {source}"
                conditions.append(condition.removeprefix("ON "))
            else:
                sql += f" {join} {source} {condition}"
            if join not in ("SEMI JOIN", "ANTI JOIN"):
                scope = Scope(self.rng, scope.columns + other.columns + (merged if aliases == "b" else []))
        conditions += [scope.condition()] if self._chance(0.3) else []
        if scope.of_kind("timestamp") and self._chance(0.17):
            conditions.append(scope.clock_window())
        if self._scans < MOST_SCANS and self._chance(0.13):
            conditions.append(self._membership(depth, ctes, scope))
        self.rng.shuffle(conditions)
        return f"FROM {sql}{' WHERE ' * bool(conditions)}{' AND '.join(conditions)}", scope

    def _join_condition(self, scope, other, may_use):
        """ON or USING, and the columns that USING merges."""
        common = [Term(name[2:], kind) for name, kind in scope.columns if (f"b.{name[2:]}", kind) in other.columns]
        if may_use and common and self._chance(0.25):
            merged = self.rng.sample(common, min(len(common), self.rng.choice([1, 1, 2])))
            return f"USING ({', '.join(column.sql for column in merged)})", merged
        parts = [scope.link(other, ["="] * 30 + ["IS NOT DISTINCT FROM"])]
        further = [scope.link(other), scope.link(other, COMPARISONS), scope.condition(), other.condition()]
        parts += self.rng.sample(further, self.rng.choice([0, 0, 0, 1, 1, 2]))
        return f"ON {' AND '.join(parts)}", []

    def _membership(self, depth, ctes, scope):
        source, inner = self._source(depth, ctes, "i")
        conditions = [inner.condition()] if self._chance(0.4) else []
        value = inner.value()
        if scope.of_kind(value.kind) and self._chance(0.4):
            test = f"{scope.value(value.kind).sql} {self.rng.choice(['IN', 'IN', 'IN', 'NOT IN'])} (SELECT {value.sql}"
        else:
            test = f"{self.rng.choice(['EXISTS', 'NOT EXISTS'])} (SELECT 1"
            conditions += [scope.link(inner)] + [scope.link(inner, COMPARISONS)] * self._chance(0.3)
        return f"{test} FROM {source}{' WHERE ' * bool(conditions)}{' AND '.join(conditions)})"

    def _plain(self, depth, ctes, kinds=None):
        rest, scope = self._from(depth, ctes)
        terms = [scope.value(kind) for kind in kinds] if kinds else scope.values(2, 4)
        return self._relation(terms, rest, distinct=self._chance(0.15))

    def _grouped(self, depth, ctes, outermost=False):
        """Only the outermost SELECT has aggregates that round, and nothing is compared with them."""
        rest, scope = self._from(depth, ctes)
        keys = scope.values(1, 2) if self._chance(0.8) else []
        aggregates = [scope.aggregate(inexact=outermost) for _ in range(self.rng.randint(1, 3))]
        if keys:
            spellings = [[key.sql for key in keys], [str(number + 1) for number in range(len(keys))], ["ALL"]]
            rest += f" GROUP BY {', '.join(self.rng.choice(spellings))}"
        if self._chance(0.2):
            rest += f" HAVING {scope.aggregate().sql} IS NOT NULL" if self._chance(0.3) else " HAVING count(*) > 1"
        if keys and "GROUP BY ALL" not in rest and self._chance(0.15):
            order = f"{scope.aggregate().sql} DESC, {ordering(self.rng, [key.sql for key in keys])}"
            place = f"row_number() OVER (PARTITION BY {keys[0].sql} ORDER BY {order})"
            if self._chance(0.6):
                rest += f" QUALIFY {place} <= 2"
            else:
                aggregates.append(Term(place, "integer"))
        relation = self._relation(keys + aggregates, rest)
        if outermost and keys and self._chance(0.3):
            return relation._replace(sql=relation.sql + self._page(relation.columns[: len(keys)]))
        return relation

    def _union(self, depth, ctes, operators=("UNION", "UNION ALL")):
        first = self.rng.choice([self._plain, self._plain, self._grouped])(max(depth - 1, 0), ctes)
        sql, kinds = first.sql, [column.kind for column in first.columns]
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            narrower = ["integer" if kind in NUMBERS and self._chance(0.3) else kind for kind in kinds]
            sql += f" {self.rng.choice(operators)} {self._plain(max(depth - 1, 0), ctes, narrower).sql}"
        return first._replace(sql=sql)

    def _window(self, depth, ctes):
        """Values, and a window over them in which only rows with the same values tie."""
        rest, scope = self._from(depth, ctes)
        terms = scope.values(2, 4)
        names = [term.sql for term in terms]
        split = self.rng.choice([1, 1, 2]) if len(names) > 2 else 1
        return terms, rest, f"PARTITION BY {', '.join(names[:split])}", ordering(self.rng, names[split:] or names)

    def _top(self, depth, ctes):
        terms, rest, partition, order = self._window(depth, ctes)
        function = self.rng.choice(["row_number"] * 5 + ["rank", "dense_rank"])
        place = f"{function}() OVER ({partition} ORDER BY {order})"
        bound = self.rng.choice(["= 1", "<= 1", "<= 2", "< 3", "<= 3", "= 2"])
        if self._chance(0.35):
            return self._relation(terms, f"{rest} QUALIFY {place} {bound}")
        terms.append(Term(place, "integer"))
        if self._chance(0.3):
            return self._relation(terms, f"{rest} QUALIFY {place} {bound}")
        inner = self._relation(terms, rest)
        shown = inner.columns[: self.rng.choice([-1, None])]
        return self._relation(shown, f"FROM ({inner.sql}) AS r WHERE r.{inner.columns[-1].sql} {bound}")

    def _windowed(self, depth, ctes):
        terms, rest, partition, order = self._window(depth, ctes)
        (value, kind), ordered = self.rng.choice(terms), f"{partition} ORDER BY {order}"
        total = "sum" if kind in NUMBERS else "max"
        calls = [
            Term(f"count(*) OVER ({partition})", "integer"),
            Term(f"{total}({value}) OVER ({partition})", kind),
            Term(f"{total}({value}) OVER ({ordered})", kind),
            Term(f"{self.rng.choice(['rank', 'dense_rank'])}() OVER ({ordered})", "integer"),
        ]
        # These tell tied rows apart, so two of them might do so in different ways.
        by_position = [
            Term(f"{self.rng.choice(['lag', 'lead', 'first_value'])}({value}) OVER ({ordered})", kind),
            Term(f"{total}({value}) OVER ({ordered} ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)", kind),
            Term(f"{self.rng.choice(['row_number()', 'ntile(2)'])} OVER ({ordered})", "integer"),
        ]
        calls.append(self.rng.choice(by_position))
        return self._relation(terms + self.rng.choices(calls, [1, 1, 1, 1, 3], k=self.rng.choice([1, 2])), rest)

    def _without_operator(self):
        """Shapes that have to be rerun."""
        if self._chance(0.35):
            return self._union(1, [], ("EXCEPT", "INTERSECT", "EXCEPT ALL")).sql
        rest, scope = self._from(1, [])
        terms = scope.values(1, 2)
        if self._chance(0.5):
            rollup = f"{rest} GROUP BY ROLLUP ({', '.join(term.sql for term in terms)})"
            return self._relation([*terms, scope.aggregate()], rollup).sql
        source, inner = self._source(0, [], "i")
        where = f" WHERE {scope.link(inner)}" if self._chance(0.5) else ""
        scalar = (
            f"(SELECT {self.rng.choice(['min', 'count'])}({self.rng.choice(inner.columns).sql}) FROM {source}{where})"
        )
        return self._relation([*terms, Term(scalar, "any")], rest).sql
