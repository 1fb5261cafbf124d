"""Random well-typed expressions. None can raise an error, and all but the `INEXACT` aggregates are free of rounding."""

from typing import NamedTuple

from tests.generated.rows import TEXTS


class Term(NamedTuple):
    sql: str
    kind: str


NUMBERS = ("integer", "float", "decimal")
LITERALS = {
    "integer": ["0", "1", "2", "3"],
    "float": ["0.5::DOUBLE", "1::DOUBLE", "-0.25::DOUBLE"],
    "decimal": ["0.00", "1.00", "2.50"],
    "text": [f"'{text}'" for text in TEXTS],
    "boolean": ["true", "false"],
    "date": ["DATE '2026-03-29'"],
    "timestamp": ["TIMESTAMPTZ '2026-03-28 22:00:00+00'"],
}
# In a form, {same} is another value of the kind that it gives, and {integer} and the like one of that kind.
FORMS = {
    "integer": ["({same} + {integer})", "({same} % 2)", "abs({same})", "(-{same})", "length({text})"],
    "float": ["({same} + {float})", "({same} * 2)", "({same} - {integer})", "floor({same})"],
    "decimal": ["({same} + {decimal})", "({same} * 3)", "({same} - 1.25)", "abs({same})"],
    "text": ["upper({same})", "({same} || {text})", "left({same}, 1)", "CAST({integer} AS TEXT)"],
    "boolean": ["(NOT {same})", "({integer} > 1)", "({text} IS NULL)"],
    "date": ["({same} + 1)", "CAST({timestamp} AS DATE)"],
    "timestamp": ["date_trunc('hour', {same})", "date_trunc('day', {same})", "({same} + INTERVAL 1 HOUR)"],
}
ANY_KIND = ["coalesce({same}, {literal})", "nullif({same}, {literal})", "CASE WHEN {boolean} THEN {same} END"]
CLOCK_WINDOWS = [
    "{time} {op} now() - {span}",
    "now() - {span} {op} {time}",
    "{time} + {span} {op} now()",
    "{time} {op} now()",
    "{time} {op} now() + {span}",
    "{time} BETWEEN now() - {span} AND now()",
]
SPANS = ["INTERVAL 30 MINUTE", "INTERVAL 1 HOUR", "INTERVAL '2 hours'", "INTERVAL 5400 SECOND"]
ORDERINGS = ["<", "<=", ">", ">="]
COMPARISONS = [*ORDERINGS, "=", "<>", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]
DIRECTIONS = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]

ALL = tuple(LITERALS)
# The call, the kinds that it takes, and the kind that it gives, where that is another.
EXACT = [
    *[("count(*)", ALL, "integer"), ("sum({0})", NUMBERS, None)] * 3,
    ("count({0})", ALL, "integer"),
    ("count(DISTINCT {0})", ALL, "integer"),
    ("sum(DISTINCT {0})", NUMBERS, None),
    ("min({0})", ALL, None),
    ("max({0})", ALL, None),
    ("max(DISTINCT {0})", ALL, None),
    ("median({0})", ("integer", "float"), "float"),
    ("median({0})", ("decimal",), None),
    ("quantile_disc({0}, {fraction})", ALL, None),
]
RARE = [
    ("bool_and({0})", ("boolean",), None),
    ("bool_or({0} > 1)", NUMBERS, "boolean"),
    ("string_agg({0}, '|' ORDER BY {0})", ("text",), None),
    ("first({0} ORDER BY {0} DESC)", ALL, None),
]
INEXACT = [
    ("avg({0})", NUMBERS, "float"),
    ("avg({0})", ("timestamp",), None),
    ("avg({0} - TIMESTAMPTZ '2026-03-28 00:00:00+00')", ("timestamp",), "interval"),
    ("avg(DISTINCT {0})", NUMBERS, "float"),
    ("quantile_cont({0}, {fraction})", NUMBERS, "float"),
    ("quantile_cont({0}, {fraction})", NUMBERS, "float"),
    *[(f"{name}({{0}})", NUMBERS, "float") for name in ("stddev", "stddev_pop", "variance", "var_pop")],
]


class Scope:
    """The columns that an expression may name."""

    def __init__(self, rng, columns):
        self.rng, self.columns = rng, columns

    def of_kind(self, *kinds):
        return [column for column in self.columns if column.kind in kinds]

    def __getitem__(self, kind):
        """For `format_map`: a column of that kind, or a literal where there is none."""
        return self.rng.choice([column.sql for column in self.of_kind(kind)] or LITERALS[kind])

    def value(self, kind=None):
        column = self.rng.choice(self.of_kind(kind or self.rng.choice(self.columns).kind) or [None])
        if column is None:
            return Term(f"({self[kind]})", kind)
        if self.rng.random() < 0.75:
            return column
        form = self.rng.choice(FORMS[column.kind] + ANY_KIND)
        form = form.replace("{same}", column.sql).replace("{literal}", self.rng.choice(LITERALS[column.kind]))
        return Term(form.format_map(self), column.kind)

    def values(self, least, most):
        """Different values, each of which names a column."""
        drawn = dict.fromkeys(self.value() for _ in range(self.rng.randint(least, most)))
        named = [term for term in drawn if any(column.sql in term.sql for column in self.columns)]
        return named or self.columns[:least]

    def condition(self):
        rng, (sql, kind) = self.rng, self.value()
        literal = rng.choice(LITERALS[kind])
        match rng.randrange(10):
            case 0:
                return f"{sql} IS {rng.choice(['', 'NOT ', 'NOT '])}NULL"
            case 1:
                return f"{sql} {rng.choice(['IN', 'NOT IN'])} ({literal}, {rng.choice(LITERALS[kind])})"
            case 2 | 3:
                return f"({self.condition()} OR {self.condition()})"
            case 4:
                return f"{sql} {rng.choice(COMPARISONS)} {self[kind]}"
        return f"{sql} {rng.choice(COMPARISONS)} {literal}"

    def clock_window(self):
        form, op, span = map(self.rng.choice, (CLOCK_WINDOWS, ORDERINGS, SPANS))
        return form.format(time=self["timestamp"], op=op, span=span)

    def link(self, other, operators=("=",)):
        """A comparison between a value here and one in the other scope, now and then of two types of number."""
        rng = self.rng
        shared = [column.kind for column in self.columns if other.of_kind(column.kind)]
        if not shared:
            return f"({self.value().sql} IS NULL) = ({other.value().sql} IS NULL)"
        kind = theirs = rng.choice(shared)
        if kind in NUMBERS and rng.random() < 0.1:
            theirs = rng.choice(other.of_kind(*NUMBERS)).kind
        left, right = rng.sample([self.value(kind).sql, other.value(theirs).sql], 2)
        return f"{left} {rng.choice(operators)} {right}"

    def aggregate(self, inexact=False):
        rng = self.rng
        keys = [column.sql for column in self.columns if column.sql.endswith(".id")]
        if keys and rng.random() < 0.04:
            key = rng.choice(keys)
            sql, kind = rng.choice([column for column in self.columns if column.sql.startswith(key[:-2])])
            return Term(f"{rng.choice(['arg_max', 'arg_min'])}({sql}, {key})", kind)
        choices = RARE if rng.random() < 0.07 else INEXACT if inexact and rng.random() < 0.4 else EXACT
        form, takes, gives = rng.choice(choices)
        if not self.of_kind(*takes):
            return Term("count(*)", "integer")
        argument = self.value(rng.choice(self.of_kind(*takes)).kind)
        sql = form.format(argument.sql, fraction=rng.choice([0, 0.1, 0.25, 0.5, 0.9, 0.95, 1]))
        return Term(
            sql + (f" FILTER (WHERE {self.condition()})" if rng.random() < 0.15 else ""), gives or argument.kind
        )


def ordering(rng, names):
    """By all of them, so that only rows which nothing tells apart can tie."""
    return ", ".join(name + rng.choice(DIRECTIONS) for name in rng.sample(names, len(names)))
