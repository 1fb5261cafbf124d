"""The checks of calculated fields, lookups and row filters."""

from collections.abc import Iterator

from milepost.definitions.model import Calculation, Lookup, Toolbox
from milepost.errors import Invalid, MilepostError, did_you_mean
from milepost.limits import Limits
from milepost.reports.selects import LiveSelect, Select
from milepost.sql.database import quoted
from milepost.sql.derived_fields import parse_expression
from milepost.sql.grouping import has_aggregate
from milepost.sql.inlining import instant, with_clock
from milepost.sql.library import Library, Reader
from milepost.sql.syntax import arguments, folded, function_name, walk

Path = tuple[str | int, ...]


def rule_problems(toolbox: Toolbox, library: Library, limits: Limits) -> Iterator[tuple[Path, str]]:
    """Each rule is checked by itself first, so that SQL is made only of sound ones."""
    problems = []
    for stage in (_check_alone, _check_in_sql):
        for name, rules in toolbox.rules.items():
            for field in (*rules.derived, *([None] if rules.row_filter else [])):
                try:
                    stage(name, field, library, limits)
                except MilepostError as error:
                    path = ("objects", name, "fields", field) if field else ("objects", name, "row_filter")
                    what = f'field "{field}"' if field else "the row filter"
                    problems.append((path, f'{what} of "{name}": {error.message}'))
        if problems:
            break
    yield from problems


def _check_alone(name: str, field: str | None, library: Library, limits: Limits) -> None:
    rule = library.rules[name].derived.get(field or "")
    if isinstance(rule, Lookup):
        _check_lookup(name, rule, library)
    elif isinstance(rule, Calculation):
        node = parse_expression(rule.sql, limits)
        beyond_row = any(n.get("class") in ("SUBQUERY", "WINDOW", "PARAMETER") for n in walk(node))
        if (
            beyond_row
            or has_aggregate([node])
            or any(function_name(n) in ("user_attribute", "unnest") for n in walk(node))
        ):
            raise Invalid("a calculation can use only the other fields of its row. For more, use a lookup or a view.")
        if with_clock(node, set(map(folded, library.columns(name))), instant(0)) is not node:
            raise Invalid("a calculation cannot read the clock. Use now() in a view.")


def _check_lookup(name: str, lookup: Lookup, library: Library) -> None:
    if lookup.object not in library.objects:
        raise Invalid(f'there is no object "{lookup.object}".{did_you_mean(lookup.object, library.objects)}')
    for owner, fields in ((lookup.object, [lookup.field, *lookup.match]), (name, list(lookup.match.values()))):
        for field in fields:
            if field not in library.columns(owner):
                raise Invalid(f'"{owner}" has no field "{field}".{did_you_mean(field, library.columns(owner))}')
    key, rules = library.objects[lookup.object].key, library.rules.get(lookup.object)
    if not key or not set(key) <= lookup.match.keys():
        needed = f"its whole key: {', '.join(key)}" if key else "its key, and it has none"
        raise Invalid(f'to find one row of "{lookup.object}", "match" must name {needed}.')
    if rules and rules.row_filter and not lookup.unfiltered:
        raise Invalid(
            f'"{lookup.object}" has a row filter, and this would show its values to every reader of "{name}".'
            " If that is meant, add `unfiltered: true`."
        )


def _check_in_sql(name: str, field: str | None, library: Library, limits: Limits) -> None:
    if field:
        select = Select(f"SELECT {quoted(field)} FROM {quoted(name)}", {})
    else:
        condition = parse_expression(library.rules[name].row_filter or "", limits)
        calls = (arguments(node) for node in walk(condition) if function_name(node) == "user_attribute")
        attributes = {(given[0].get("literal") or {}).get("text", ""): "" for given in calls if given}
        select = Select(f"SELECT count(*) FROM {quoted(name)}", {}, reader=Reader(attributes))
    LiveSelect.of(select, library, limits)
