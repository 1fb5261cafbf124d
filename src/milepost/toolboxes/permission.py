"""What a creator or an architect may deploy: nothing that would show anyone rows or views that are kept from them."""

from collections.abc import Iterator

from milepost.access.users import User
from milepost.definitions.model import Lookup, ObjectRules, Source, Toolbox
from milepost.definitions.names import RESERVED_PREFIX
from milepost.errors import Forbidden
from milepost.sql.syntax import folded
from milepost.toolboxes.differences import differences
from milepost.toolboxes.filter_inputs import as_select, tables_named
from milepost.toolboxes.policy import Policy, admits

_MOST_PROBLEMS = 20

Problems = Iterator[tuple[tuple[str | int, ...], str]]


def check_permission(user: User, source: Source, policy: Policy) -> None:
    if user.is_administrator:
        return
    new = source.toolbox
    old = policy.deployed.toolboxes.get(new.name) or Toolbox(new.name, new.timezone)
    found = [*_of_objects(user, old, new, policy), *_of_readers(user, old, new), *_of_views(user, old, new, policy)]
    if found:
        raise Forbidden("\n".join(f"{source.place(*path)}: {problem}" for path, problem in found[:_MOST_PROBLEMS]))


def _of_objects(user: User, old: Toolbox, new: Toolbox, policy: Policy) -> Problems:
    for name in {**old.objects, **new.objects}:
        before, after = _rules(old, name), _rules(new, name)
        if (old.objects.get(name), before) == (new.objects.get(name), after):
            continue
        path = "objects", name
        if user.role != "architect":
            yield path, f'the object "{name}" would change, and only an architect or an administrator may do that.'
        elif before.row_filter and before.row_filter != after.row_filter:
            yield (*path, "row_filter"), _reserved(f'remove or alter the row filter of "{name}"')
        elif name in policy.filter_inputs.tables:
            yield path, _reserved(f'change "{name}", which a row filter reads')
        elif before.row_filter:
            yield from _of_filtered(name, old, new, policy.filter_inputs.fields[name])
        yield from _of_new_rules(name, before, after)


def _of_new_rules(name: str, before: ObjectRules, after: ObjectRules) -> Problems:
    """A filter's subquery and a lookup read every row, whoever the reader is."""
    if after.row_filter and not before.row_filter and tables_named(as_select(after.row_filter)):
        yield ("objects", name, "row_filter"), _reserved("add a row filter that reads another table")
    for field, rule in after.derived.items():
        is_new = rule != before.derived.get(field)
        if is_new and isinstance(rule, Lookup) and (rule.unfiltered or rule.object.startswith(RESERVED_PREFIX)):
            deed = 'add or alter a lookup that says "unfiltered: true", or that reads a system object'
            yield ("objects", name, "fields", field), _reserved(deed)


def _of_filtered(name: str, old: Toolbox, new: Toolbox, read: set[str]) -> Problems:
    before, after = _fields(old, name), _fields(new, name)
    for field in {**before, **after}:
        if field in read and before.get(field) != after.get(field):
            yield ("objects", name, "fields", field), _reserved(f'change "{name}.{field}", which a row filter reads')
    if old.timezone != new.timezone:
        yield ("timezone",), _reserved(f'change the time zone in which the row filter of "{name}" runs')
    alone = (Toolbox(each.name, objects={name: each.objects[name]}) for each in (old, new))
    if any(change.loses_data for change in differences(*alone)):
        yield ("objects", name), _reserved(f'drop, narrow or rekey stored data of "{name}", which has a row filter')


def _of_readers(user: User, old: Toolbox, new: Toolbox) -> Problems:
    for kind in ("views", "dashboards"):
        for name, before in getattr(old, kind).items():
            after = getattr(new, kind).get(name)
            if not admits(before.readers, user) and (after is None or after.readers != before.readers):
                deed = f'remove or alter the readers of the {kind[:-1]} "{name}", since you are not among them'
                yield (kind, name, "readers"), _reserved(deed)


def _of_views(user: User, old: Toolbox, new: Toolbox, policy: Policy) -> Problems:
    for name, view in old.views.items():
        if name in policy.filter_inputs.tables and (view, old.timezone) != (new.views.get(name), new.timezone):
            yield ("views", name), _reserved(f'change "{name}", which a row filter reads')
    hidden = policy.hidden_views(user)
    for name, view in new.views.items():
        if hidden and (name not in old.views or old.views[name].sql != view.sql):
            named = tables_named(view.sql)
            for other in sorted(other for other in hidden if folded(other) in named):
                yield ("views", name, "sql"), f'view "{name}": you are not a reader of the view "{other}".'
    for name, dashboard in new.dashboards.items():
        before = old.dashboards.get(name)
        granted = {tile.view for tile in before.tiles} if before and before.readers == dashboard.readers else set()
        for position, tile in enumerate(dashboard.tiles):
            if tile.view in hidden and tile.view not in granted:
                problem = f'tile "{tile.title}": you are not a reader of the view "{tile.view}".'
                yield ("dashboards", name, "tiles", position, "view"), problem


def _rules(toolbox: Toolbox, name: str) -> ObjectRules:
    return toolbox.rules.get(name) or ObjectRules(())


def _fields(toolbox: Toolbox, name: str) -> dict[str, object]:
    return {**{field.name: field.type for field in toolbox.objects[name].fields}, **_rules(toolbox, name).derived}


def _reserved(deed: str) -> str:
    return f"only an administrator may {deed}."
